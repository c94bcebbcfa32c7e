// The only code that runs in the page's own world: it sends a copy button's text to the run's clipboard.
if (globalThis.Clipboard) {
  const [Notice, send, promise] = [CustomEvent, dispatchEvent.bind(window), Promise.resolve()];
  Clipboard.prototype.writeText = text => {
    send(new Notice('errand-clipboard', { detail: String(text) }));
    return promise;
  };
}
