// Runs in the page's own world, on the agent's pages alone. The browser cannot pause a WebSocket's message as it can a
// request, so errand's isolated world is asked before each is sent.
{
  const { send } = WebSocket.prototype;
  const held = [];
  WebSocket.prototype.send = function (data) {
    const asking = new CustomEvent('errand-socket', { cancelable: true, detail: JSON.stringify([this.url, typeof data === 'string' ? data.slice(0, 4000) : '']) });
    if (this.readyState !== WebSocket.OPEN || (dispatchEvent(asking) && held.length === 0)) return send.call(this, data);
    held.push([this, data]);
  };
  addEventListener('errand-socket-verdict', ({ detail: isAllowed }) => {
    for (const [socket, data] of held.splice(0)) if (isAllowed) send.call(socket, data);
  });
}
