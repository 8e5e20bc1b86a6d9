// Changing something through the service.

import { useLayoutEffect, useRef, useState } from "./preact.js";
import { refreshAll } from "./resources.js";
import { toastProblem } from "./toasts.js";

/**
 * Wrap an async function, and return `{run, busy, error}`. `run` does nothing while it is busy.
 *
 * After a success the page's resources load again, unless `refresh` is false. `onDone(result)` is
 * called only if the component is still shown, so it is the place to navigate from. A failure
 * that comes after the user has left becomes a toast.
 */
export function useAction(perform, { onDone, refresh = true } = {}) {
  const [state, setState] = useState({ busy: false });
  const live = useRef({ shown: true, busy: false }).current;
  useLayoutEffect(() => () => (live.shown = false), []);

  const run = async (...values) => {
    if (live.busy) return;
    live.busy = true;
    setState({ busy: true });
    try {
      const result = await perform(...values);
      setState({ busy: false });
      if (live.shown) onDone?.(result);
      if (refresh) refreshAll();
    } catch (error) {
      setState({ busy: false, error });
      if (!live.shown) toastProblem(error);
    } finally {
      live.busy = false;
    }
  };
  return { ...state, run };
}
