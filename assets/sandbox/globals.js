// The globals that QuickJS lacks, and the removal of those that run text as code.
import { call, extension, hold, send } from './bridge.js';

export function inspect(value) {
  if (typeof value !== 'object' || value === null || value instanceof Error || value instanceof RegExp || value instanceof URL) return String(value);
  const listed = (_, part) => (part instanceof Map || part instanceof Set ? [...part] : Number.isNaN(part) ? 'NaN' : part);
  try {
    return JSON.stringify(value, listed);
  } catch {
    return String(value);
  }
}

function print(level) {
  return (...values) => {
    const [first, ...rest] = values;
    const filled = typeof first === 'string' ? first.replace(/%[sdifoOj]/g, mark => (rest.length > 0 ? inspect(rest.shift()) : mark)) : first;
    const line = values.length > 0 ? [filled, ...rest].map(inspect).join(' ') : '';
    send({ log: line.slice(0, 8000) });
    extension.onConsole?.(level, line, values);
  };
}
globalThis.console = Object.fromEntries(['log', 'info', 'warn', 'error', 'debug', 'table', 'dir', 'trace'].map(level => [level, print(level)]));
for (const name of ['time', 'timeLog', 'timeEnd', 'group', 'groupEnd']) globalThis.console[name] = () => {};

const timers = new Map();
let lastTimer = 0;
let onCallbackError = () => {};

export function reportCallbackErrors(handler) {
  onCallbackError = handler;
}

// An error in a callback has no caller to catch it, so it ends the run, as it would in Node.
export async function runCallback(callback, ...values) {
  try {
    await callback(...values);
  } catch (error) {
    onCallbackError(error);
  }
}

const duration = ms => Math.max(0, Math.round(ms) || 0);

export const sleep = (ms, step) => call({ op: 'sleep', ms: duration(ms) }, step);

// Unlike a sleep it keeps no program going, since what it times may be over long before.
export const timer = ms => call({ op: 'sleep', ms: duration(ms), isTimer: true });

globalThis.clearTimeout = id => {
  timers.get(id)?.();
  timers.delete(id);
};

globalThis.setTimeout = (callback, ms, ...values) => {
  const id = ++lastTimer;
  timers.set(id, hold());
  timer(ms).then(() => {
    timers.get(id)?.();
    if (timers.delete(id)) runCallback(callback, ...values);
  });
  return id;
};

globalThis.structuredClone = function clone(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Date) return new Date(value);
  if (value instanceof Map) return new Map(clone([...value]));
  if (value instanceof Set) return new Set(clone([...value]));
  if (Array.isArray(value)) return value.map(item => clone(item));
  return Object.fromEntries(clone(Object.entries(value)));
};

function refuseCode() {
  throw new EvalError('A script cannot make code from text.');
}

for (const kind of [function () {}, async function () {}, function* () {}, async function* () {}]) {
  Object.defineProperty(Object.getPrototypeOf(kind), 'constructor', { value: refuseCode, writable: false, configurable: false });
}
for (const name of ['eval', 'Function', 'Proxy', 'Reflect', 'SharedArrayBuffer', 'Atomics']) delete globalThis[name];
// Call sites would hand out the prelude's functions.
Object.defineProperty(Error, 'prepareStackTrace', { value: undefined, configurable: false });
Error.stackTraceLimit = 16;
