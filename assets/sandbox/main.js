// Builds `context`, starts the script, and reports how it ends.
import { Failure, call, extension, isWaiting, lineIn, listen, send } from './bridge.js';
import { reportCallbackErrors } from './globals.js';
import { setLocale } from './locale.js';
import { SecretHandle, spellCall, text } from './locator.js';
import { openFirstPage, pageEvent } from './page.js';

let ended = false;
const unhandled = new Map();

function contextOf({ url, inputs, state }) {
  const file = (name, path, operation) => call({ op: 'file', path: text(path, 'A path'), operation }, `files.${spellCall(name, [path])}`);
  const rowsOf = rows => (Array.isArray(rows) && rows.every(row => typeof row === 'object' && row !== null) ? rows : [rows]);
  return {
    url,
    inputs,
    state,
    notify: async message => void (await call({ op: 'notify', text: typeof message === 'object' ? JSON.stringify(message) : String(message) })),
    parsePrice: value => (value === null || value === undefined ? null : JSON.parse(native.parsePrice(String(value).toWellFormed()))),
    secret: name => new SecretHandle(name, false),
    totp: name => new SecretHandle(name, true),
    ask: async question => call({ op: 'ask', text: text(question, 'A question') }, spellCall('ask', [question])),
    handOver: async reason => void (await call({ op: 'handOver', text: text(reason, 'A reason') }, spellCall('handOver', [reason]))),
    files: {
      read: async path => file('read', path, 'read'),
      write: async (path, content, { overwrite = false } = {}) => void (await file('write', path, { write: { content: text(content, 'The content'), overwrite } })),
      appendCsv: async (path, rows) => void (await file('appendCsv', path, { appendCsv: rowsOf(rows) })),
    },
  };
}

function faultOf(error) {
  if (error instanceof Failure) return error.fault;
  const line = error instanceof Error ? lineIn(error.stack) : null;
  if (/^Maximum call stack|^stack overflow/.test(error?.message)) {
    return { kind: 'limit', line, message: 'The script ran out of stack: a function calls itself too deeply.' };
  }
  const plain = error instanceof Error && error.name === 'Error';
  const message = plain ? error.message : typeof error === 'object' && !(error instanceof Error) ? JSON.stringify(error) : String(error);
  return { kind: 'script', line, message: String(message).slice(0, 4000) };
}

export function fail(error) {
  if (!ended) send({ failed: faultOf(error) });
  ended = true;
}

// JSON would silently turn these into {}.
function storable(_, value) {
  if (value instanceof Promise) throw new TypeError('The result or the state holds a promise. Put await before it.');
  if (value instanceof Set) return [...value];
  return value instanceof Map ? Object.fromEntries(value) : value;
}

// `outcome` gives the result, or throws.
function end(context, outcome) {
  try {
    const [result, { state }] = [outcome(), context];
    extension.beforeEnd?.();
    if (typeof state !== 'object' || state === null || Array.isArray(state)) throw new TypeError('context.state must stay an object.');
    if (!ended) send({ done: { result: null, ...JSON.parse(JSON.stringify({ result, state }, storable)) } });
    ended = true;
  } catch (error) {
    fail(error);
  }
}

// `script` takes the names that a Playwright file expects. Its body gives the function to run, or null if there is none.
export async function start(script, jobText, hasEntry) {
  try {
    const job = JSON.parse(jobText);
    setLocale(job.locale, job.time_zone);
    listen(pageEvent);
    reportCallbackErrors(fail);
    const [page, context] = [openFirstPage(), contextOf(job)];
    const run = await script(extension.prepare?.(page, context, hasEntry, outcome => end(context, outcome)) ?? {})();
    const result = await (run ?? extension.runFile)(page, context);
    end(context, () => result);
  } catch (error) {
    fail(error);
  }
}

export function rejected(promise, reason, isHandled) {
  if (isHandled) unhandled.delete(promise);
  else unhandled.set(promise, reason);
}

// The script has done all that it can without a reply. True if this has given it more to do.
export function idle() {
  for (const reason of unhandled.values()) fail(reason);
  const { onIdle } = extension;
  if (!onIdle || isWaiting()) return false;
  extension.onIdle = null;
  onIdle();
  return true;
}
