// Says so when a lost connection may have swallowed something that the user confirmed.
// NiceGUI reloads a page that was cut off for long, so the warning is kept in the tab's storage.

window.connection = (() => {
  const KEY = "herdtag-unanswered";
  const ANSWER_WITHIN_MS = 8000; // a dead socket can look open for much longer
  let timer, dismiss;

  function warn() {
    const message = sessionStorage.getItem(KEY);
    if (!message) return;
    dismiss?.();
    const actions = [{ label: "OK", color: "dark", handler: forget }];
    dismiss = Quasar.Notify.create({ type: "warning", message, timeout: 0, position: "top", actions });
  }

  function forget() {
    clearTimeout(timer);
    sessionStorage.removeItem(KEY);
    dismiss?.();
  }

  // Offline, socket.io would hold the event back, and deliver it when nobody expects it, or never.
  function send(what, emit) {
    forget();
    if (!window.socket.connected || !navigator.onLine) {
      sessionStorage.setItem(KEY, `${what}: not done, since the server could not be reached.`);
      return warn();
    }
    sessionStorage.setItem(KEY, `${what}: the server did not answer, so check whether it was done.`);
    timer = setTimeout(warn, ANSWER_WITHIN_MS);
    emit();
  }

  addEventListener("load", () => {
    window.socket.on("disconnect", warn);
    warn();
  });
  document.addEventListener("visibilitychange", () => emitEvent("hidden", document.hidden));
  return { send, answered: forget };
})();
