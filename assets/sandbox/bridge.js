// The worker's line to the daemon. Nothing here is trusted: the daemon checks every call again.

const { parse, stringify } = JSON;
const SCRIPT = 'script.js:';
const pending = new Map();
// Messages that arrived while a synchronous call waited for its own.
const deferred = [];
let lastId = 0;
let onEvent = () => {};
let holds = 0;

// The hooks that the Playwright part of the prelude sets, for a script that needs it.
export const extension = {};

// A program goes on for as long as it waits for something. Gives the function that ends this wait.
export function hold() {
  let isHeld = ++holds;
  return () => {
    if (isHeld) holds--;
    isHeld = false;
  };
}

export const isWaiting = () => holds > 0;

export class Failure extends Error {
  constructor(fault, line) {
    super(fault.message);
    this.name = fault.wait ? 'TimeoutError' : 'Error';
    Object.defineProperty(this, 'fault', { value: { ...fault, line: fault.line ?? line } });
    extension.lastFailure = this;
  }
}

export function lineIn(stack) {
  const at = String(stack).indexOf(SCRIPT);
  return at < 0 ? null : parseInt(stack.slice(at + SCRIPT.length), 10) || null;
}

export const currentLine = () => lineIn(new Error().stack);

// Half of a surrogate pair, as slice() can leave, is not text that the daemon can read.
export function send(report) {
  const text = stringify(report);
  const whole = (_, value) => (typeof value === 'string' ? value.toWellFormed() : value);
  native.send(text.includes('\\ud') ? stringify(report, whole) : text);
}

// `step` is the call as the script spelled it, for the log and for errors.
export function call(request, step = null, line = currentLine()) {
  const begin = () => new Promise((resolve, reject) => {
    const id = ++lastId;
    send({ call: { id, line, step, call: request } });
    pending.set(id, { resolve, reject, line, release: request.isTimer ? null : hold() });
  });
  return step && extension.beforeStep ? extension.beforeStep(step, line).then(begin) : begin();
}

export function callNow(request) {
  const id = ++lastId;
  send({ call: { id, line: null, step: null, call: request } });
  for (;;) {
    const message = parse(native.receive());
    if (message.id !== id) deferred.push(message);
    else if (message.error) throw new RangeError(message.error.message);
    else return message.value;
  }
}

export function listen(handler) {
  onEvent = handler;
}

function deliver(message) {
  if (message.event) return onEvent(message.event);
  const { resolve, reject, line, release } = pending.get(message.id);
  release?.();
  pending.delete(message.id);
  return message.error ? reject(new Failure(message.error, line)) : resolve(message.value);
}

export const receive = text => deliver(parse(text));

export function deliverDeferred() {
  if (deferred.length === 0) return false;
  deliver(deferred.shift());
  return true;
}
