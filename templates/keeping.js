// Keeps a sheet's answers in the browser, and tells whether the same person is still there.

// After this long without a key, a tap or a scroll, someone else may have sat down.
const AWAY_MILLISECONDS = 30 * 60 * 1000;
// What the browser would not store, for as long as the page is open.
const unstored = new Map();

// A sandboxed frame, or a browser that blocks cookies, throws at the mere mention of its storage.
function storage(kind, prefix) {
  return {
    get(name) {
      try {
        return unstored.get(kind + prefix + name) ?? window[kind].getItem(prefix + name) ?? "";
      } catch {
        return "";
      }
    },
    // Returns whether it will outlast the page.
    set(name, value) {
      try {
        if (value) window[kind].setItem(prefix + name, value);
        else window[kind].removeItem(prefix + name);
        unstored.delete(kind + prefix + name);
        return true;
      } catch {
        unstored.set(kind + prefix + name, value);
        return false;
      }
    },
  };
}

// `onAway` is called once nobody has used the page for a while, and on coming back to it with the Back button.
function watchPresence(onAway) {
  let seen = Date.now();
  // The clock is read, because timers stand still while a computer sleeps.
  const isAway = () => {
    if (Date.now() - seen < AWAY_MILLISECONDS) return false;
    seen = Date.now();
    onAway();
    return true;
  };
  for (const type of ["keydown", "pointerdown", "input", "wheel"]) {
    addEventListener(type, () => isAway() || (seen = Date.now()), { capture: true, passive: true });
  }
  setInterval(isAway, 5000);
  document.addEventListener("visibilitychange", isAway);
  addEventListener("pageshow", (event) => event.persisted && onAway());
}
