// Notices when the page changes, so that waits wake at once and a calm page is not waited on at all.
import { closest, forget, rootsIn } from './dom.js';

const FRAME_MS = 16;
// Properties, layout and media queries change with no mutation; a slow look catches those.
const BACKSTOP_MS = 100;

const watched = new WeakSet();
let sleepers = [];
let watchingSince = null;
// What has happened since an element was last seen to be still: 0 nothing, 1 text has changed, 2 elements have.
let unrest = 1;
let lastChange = 0;

function noticed(records) {
  if (records.length === 0) return;
  const movesThings = record => record.type === 'attributes' || [...record.removedNodes, ...record.addedNodes].some(node => node.nodeType === Node.ELEMENT_NODE);
  unrest = Math.max(unrest, records.some(movesThings) ? 2 : 1);
  lastChange = performance.now();
  for (const wake of sleepers.splice(0)) wake();
}

const observer = new MutationObserver(noticed);

function watch(roots) {
  watchingSince ??= performance.now();
  for (const root of roots.filter(each => !watched.has(each))) {
    watched.add(root);
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  }
}

document.addEventListener('DOMContentLoaded', () => watch([document]));

export function disturb() {
  unrest = 2;
}

export const pause = ms => new Promise(done => setTimeout(done, ms));
export const quietFor = () => performance.now() - lastChange;

// A frame that is off screen may get no animation frames.
export const nextFrame = () => new Promise(done => { requestAnimationFrame(done); setTimeout(done, BACKSTOP_MS); });

function nextChange(ms) {
  return new Promise(done => {
    sleepers.push(done);
    setTimeout(() => {
      sleepers = sleepers.filter(wake => wake !== done);
      done();
    }, Math.min(ms, BACKSTOP_MS));
  });
}

export class NotYet {
  constructor(reason, covered = false) {
    this.reason = reason;
    this.covered = covered;
  }
}

// Repeats an attempt until it gives something other than NotYet, or the time is up.
export async function until(attempt, ms) {
  const end = performance.now() + ms;
  for (;;) {
    forget();
    const started = performance.now();
    let answer = attempt();
    const cost = performance.now() - started;
    if (answer instanceof Promise) answer = await answer;
    if (!(answer instanceof NotYet) || performance.now() >= end) return answer;
    watch(rootsIn(document));
    await nextChange(end - performance.now());
    // Lets the page finish its task, and keeps a costly locator from starving a busy page.
    await pause(Math.min(cost * 2, BACKSTOP_MS));
  }
}

function animationsOf(element) {
  const moves = ({ playState, effect }) => playState === 'running' && closest(element, at => at === effect?.target);
  return [...new Set([element.getRootNode(), document])].flatMap(root => root.getAnimations()).filter(moves);
}

// Whether an element keeps its place. It looks for as many frames as recent changes call for, which may be none.
export async function isStill(element) {
  watch(rootsIn(document));
  noticed(observer.takeRecords());
  const animations = animationsOf(element);
  if (animations.length > 0) disturb();
  const place = () => JSON.stringify(element.getBoundingClientRect());
  const [before, started] = [place(), performance.now()];
  // Frames can come in quick succession, and a page that has just loaded has not been watched for long.
  const timeLeft = () => (unrest > 1 ? started : watchingSince) + FRAME_MS - performance.now();
  for (let frames = 0; frames < unrest || timeLeft() > 0; frames++) {
    await (frames < unrest ? nextFrame() : pause(Math.ceil(timeLeft())));
    if (!element.isConnected || place() !== before) {
      disturb();
      return false;
    }
  }
  // An animation shows no movement in the frame that starts it.
  if (unrest > 1 && animationsOf(element).some(animation => animation.pending || !animations.includes(animation))) return false;
  if (lastChange < started) unrest = 0;
  return true;
}
