// The one entry point of errand's isolated world. The extras add their operations when they are first needed.
import { Mistake, forget } from './dom.js';
import { fieldOperations, listenToFields, markSecretFields } from './fields.js';
import { traceOf } from './fingerprint.js';
import { listenForPresses, pointerOperations } from './pointer.js';
import { readOperations } from './reads.js';
import { NotYet, until } from './watch.js';

export const operations = { __proto__: null, ...readOperations, ...pointerOperations, ...fieldOperations };

// A blank page that waits for its run draws and finds a little, so that fonts are loaded and this code is compiled.
operations.warmUp = async () => {
  document.body.innerHTML = '<h1>a</h1><ul><li><a href="#">b</a> <b>c</b></ul><label>d <input></label><button>e</button>';
  const text = { text: 'b' };
  for (const step of [{ selector: 'li > a' }, { text }, { role: 'link', options: { name: text } }]) {
    await operations.aim({ steps: [step, { nth: 0 }] }, { presses: true });
  }
  document.body.replaceChildren();
};

let listenedRoot;

// First before the page's own listeners, and again whenever document.open() may have removed them.
function listen() {
  if (listenedRoot === document.documentElement) return;
  listenedRoot = document.documentElement;
  listenForPresses();
  listenToFields();
}
listen();

function attempt(name, target, args) {
  listen();
  markSecretFields();
  return operations[name](target, ...args);
}

const whole = (_, value) => (typeof value === 'string' ? value.toWellFormed() : value);

globalThis.errand = async request => {
  const { name, target, args, ms, probes } = JSON.parse(request);
  if (!operations[name]) return '"unloaded"';
  let answer;
  try {
    const value = await until(() => attempt(name, target, args), ms);
    if (value instanceof NotYet) answer = { waiting: value };
    else answer = probes ? { traced: [value ?? null, probes.map(traceOf)] } : { value: value ?? null };
  } catch (error) {
    answer = { mistake: error instanceof Mistake ? error.message : String(error) };
  }
  forget();
  const text = JSON.stringify(answer);
  return text.includes('\\ud') ? JSON.stringify(answer, whole) : text;
};
