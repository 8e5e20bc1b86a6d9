// Who is signed in. The key is kept for this tab only.

import { Store } from "./store.js";

const STORED_KEY = "tutti.key";

/** `caller` is the service's answer to `whoami`. `refused` is set once it has answered 401. */
export const session = new Store({ key: sessionStorage.getItem(STORED_KEY) });

/** Start again with a key, whose owner is not yet known. */
export function signIn(key) {
  sessionStorage.setItem(STORED_KEY, key);
  session.set({ key });
}

/** Forget the key. Loading the page again also forgets the drafts and uploads made under it. */
export function signOut() {
  sessionStorage.removeItem(STORED_KEY);
  location.reload();
}

/** Whether the caller may use the routes that need `role`: "predict", "train" or "admin". */
export const can = (role) => session.value.caller.roles.includes(role);
