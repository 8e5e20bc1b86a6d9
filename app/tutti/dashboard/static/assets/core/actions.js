// Changing something through the service.

import { useLayoutEffect, useRef, useState } from "./preact.js";
import { refreshAll } from "./resources.js";
import { toastProblem } from "./toasts.js";

/** Return a function that says whether the component is still on the page. */
export function useIsShown() {
  const shown = useRef(true);
  useLayoutEffect(() => () => (shown.current = false), []);
  return () => shown.current;
}

/**
 * Wrap an async function, and return `{run, busy, error}`. `run` does nothing while it is busy.
 *
 * After a success the page's resources load again, unless `refresh` is false. `onDone(result)` is
 * called only if the component is still shown, so it is the place to navigate from. A failure
 * that comes after the user has left becomes a toast.
 */
export function useAction(perform, { onDone, refresh = true } = {}) {
  const [state, setState] = useState({ busy: false });
  const running = useRef(false); // A second click can come before the next render.
  const isShown = useIsShown();

  const run = async (...values) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      const result = await perform(...values);
      setState({ busy: false });
      if (isShown()) onDone?.(result);
      if (refresh) refreshAll();
    } catch (error) {
      setState({ busy: false, error });
      if (!isShown()) toastProblem(error);
    } finally {
      running.current = false;
    }
  };
  return { ...state, run };
}
