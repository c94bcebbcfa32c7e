// Finds where to point at an element, and makes sure that the press lands on it or on nothing.
import { Mistake, forget, heldElement, hold, isFrame, isVisible, matches, parentOf, preview, styleOf } from './dom.js';
import { single } from './query.js';
import { STATES } from './roles.js';
import { NotYet, disturb, isStill, nextFrame } from './watch.js';

const PRESS_EVENTS = ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'];
const FIELDS = 'input, textarea, select, button, a, [role=link], [role=button], [role=checkbox], [role=radio]';

// While set, the first press decides: it either hits `target`, or it and all that follow are swallowed.
let trap = null;

function spring(event) {
  if (!trap || !event.isTrusted) return;
  const path = event.composedPath();
  trap.verdict ??= path.includes(trap.target) ? 'hit' : `${path[0].nodeType === Node.ELEMENT_NODE ? preview(path[0]) : 'the page'} got in the way`;
  if (trap.verdict === 'hit') return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

// What has come under the resting pointer since it last moved, such as a menu that opened there.
let underRestingPointer = null;
let lastSeen = null;

function notePointer(event) {
  if (!event.isTrusted) return;
  underRestingPointer = event.type === 'mouseover' && lastSeen ? event.composedPath() : null;
  lastSeen = { x: event.clientX, y: event.clientY, element: event.target };
}

// The browser reports such a hover only after a delay, so the page is also checked for one that is still to come.
function needsNudge(target) {
  if (underRestingPointer) return !underRestingPointer.includes(target);
  const under = lastSeen?.element.isConnected && document.elementFromPoint(lastSeen.x, lastSeen.y);
  return Boolean(under) && under !== lastSeen.element && !target.contains(under);
}

export function listenForPresses() {
  for (const type of ['mouseover', 'mousemove']) addEventListener(type, notePointer, { capture: true, passive: true });
  for (const type of PRESS_EVENTS) addEventListener(type, spring, { capture: true });
}

function arm(target, element) {
  trap = { target, element };
}

// A label stands for its control.
export function control(element) {
  return matches(element, FIELDS) || element.isContentEditable ? element : (element.closest('label')?.control ?? element);
}

export function isDisabled(element) {
  return STATES.disabled(control(element.closest('button, [role=button], [role=checkbox], [role=radio]') ?? element));
}

export function isChecked(element) {
  const checked = STATES.checked(control(element));
  if (checked === undefined) throw new Mistake(`${preview(element)} is not a checkbox or a radio button.`);
  return checked === true;
}

export const missing = () => Object.assign(new NotYet('no element matches'), { missing: true });

export function unready(element, { enabled }) {
  if (!isVisible(element)) return new NotYet(`${preview(element)} is not visible`);
  return enabled && isDisabled(element) ? new NotYet(`${preview(element)} is disabled`) : null;
}

function pointOn(element, position) {
  if (position) {
    const { left, top } = element.getBoundingClientRect();
    return { x: left + element.clientLeft + position.x, y: top + element.clientTop + position.y };
  }
  const contents = document.createRange();
  contents.selectNodeContents(element);
  for (const box of (styleOf(element).display === 'contents' ? contents : element).getClientRects()) {
    const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (right > left && (right - left) * (bottom - top) > 0.99) return { x: (left + right) / 2, y: (top + bottom) / 2 };
  }
  return null;
}

export function elementAt({ x, y }) {
  let found = document.elementFromPoint(x, y);
  for (let deeper; (deeper = found?.shadowRoot?.elementFromPoint(x, y)) && deeper !== found; ) found = deeper;
  return found;
}

// Slotted text is hit as its host, though it is drawn inside the slot.
function slotOfTextAt(host, { x, y }) {
  const range = document.createRange();
  const isAtPoint = node => {
    range.selectNodeContents(node);
    return [...range.getClientRects()].some(box => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom);
  };
  const texts = [...host.childNodes].filter(node => node.nodeType === Node.TEXT_NODE && node.assignedSlot);
  // The space between two lines of it belongs to no box of the text.
  const beneath = () => texts.length > 0 && host.shadowRoot.elementsFromPoint(x, y).find(each => each.getRootNode() === host.shadowRoot);
  return texts.find(isAtPoint)?.assignedSlot ?? beneath();
}

function receives(target, point) {
  const hit = elementAt(point);
  for (let at = (hit?.shadowRoot && slotOfTextAt(hit, point)) || hit; at; at = at.assignedSlot ?? parentOf(at)) if (at === target) return true;
  return false;
}

// Null if the pointer would reach the target at the place that `locate` gives, after scrolling if that helps.
function obstacle(target, element, locate) {
  const reaches = () => locate() && receives(target, locate());
  if (reaches()) return null;
  for (const block of ['center', 'end', 'start']) {
    element.scrollIntoView({ block, inline: block, behavior: 'instant' });
    disturb();
    if (reaches()) return new NotYet('the page was scrolling');
  }
  element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
  const cover = locate() && elementAt(locate());
  return cover ? new NotYet(`${preview(cover)} covers it`, true) : new NotYet(`${preview(element)} is outside the viewport`);
}

function reveal(element, position) {
  const point = pointOn(element, position);
  const { top, bottom, left, right } = element.getBoundingClientRect();
  const inView = point && top >= 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth;
  // A frame may itself be out of view.
  if (inView && window === window.top) return;
  if (!inView && point && receives(element, point)) return;
  element.scrollIntoView({ block: inView ? 'nearest' : 'center', inline: 'nearest', behavior: 'instant' });
  disturb();
}

export async function aimAt(element, { position, force, presses, checked, trapped }) {
  if (checked !== undefined && isChecked(element) === checked) return { done: true };
  if (checked === false && control(element).type === 'radio') throw new Mistake('A radio button cannot be unchecked. Check another one.');
  const problem = force ? null : unready(element, { enabled: presses });
  if (problem) return problem;
  reveal(element, position);
  if (!force && !(await isStill(element))) {
    return new NotYet(element.isConnected ? `${preview(element)} is moving` : 'the element keeps being replaced');
  }
  forget();
  const target = matches(element, FIELDS) ? element : (element.closest('button, a, [role=button], [role=link]') ?? element);
  const blocked = force ? null : (unready(element, { enabled: presses }) ?? obstacle(target, element, () => pointOn(element, position)));
  const point = pointOn(element, position);
  if (blocked || !point) return blocked ?? new NotYet(`${preview(element)} is outside the viewport`);
  const hit = elementAt(point);
  // A press on a frame is delivered inside it, where no trap is set.
  if (trapped) arm(force || isFrame(hit) ? window : target, element);
  return { ...point, frame: isFrame(hit) ? hold(hit) : null, scroll: [scrollX, scrollY], nudge: needsNudge(target) };
}

// Where a frame's content starts, and how far it is scaled.
function insideOf(frame) {
  const [box, style] = [frame.getBoundingClientRect(), styleOf(frame)];
  const scale = box.width / frame.offsetWidth || 1;
  const x = box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scale;
  return { x, y: box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scale, scale };
}

export const pointerOperations = {
  aim(target, options) {
    const element = single(target);
    return element ? aimAt(element, options) : missing();
  },

  // Carries a point out of a frame. Should the press stray into this document, it is swallowed.
  async aimThrough(_, number, inner, { force, trapped }) {
    const frame = heldElement(number);
    if (!frame?.isConnected) return new NotYet('the frame is gone');
    // The browser routes input by what was last drawn.
    await nextFrame();
    if (!force && !(await isStill(frame))) return new NotYet('the frame is moving');
    const locate = () => (({ x, y, scale }) => ({ x: x + inner.x * scale, y: y + inner.y * scale }))(insideOf(frame));
    const blocked = force ? null : obstacle(frame, frame, locate);
    if (trapped && !blocked) arm(null, frame);
    return blocked ?? locate();
  },

  insideOf: (_, number) => insideOf(heldElement(number)),

  disarm(_, patient) {
    if (patient && trap && !trap.verdict) return new NotYet('the press has not arrived');
    const { verdict = null, element } = trap ?? { verdict: 'hit' };
    trap = null;
    const checked = element?.isConnected ? STATES.checked(control(element)) : undefined;
    return { verdict, checked: checked === undefined ? null : checked === true };
  },

  scrollIntoViewIfNeeded(target) {
    const element = single(target);
    if (!element?.checkVisibility()) return element ? new NotYet(`${preview(element)} is not displayed`) : missing();
    element.scrollIntoViewIfNeeded(true);
    disturb();
    return nextFrame().then(() => null);
  },

  async scroll(_, pixels) {
    const scrolls = element => element.scrollHeight > element.clientHeight + 1 && /auto|scroll/.test(styleOf(element).overflowY);
    // Apps often scroll a pane and leave the document as it is.
    let pane = document.scrollingElement.scrollHeight > innerHeight + 1 ? null : elementAt({ x: innerWidth / 2, y: innerHeight / 2 });
    while (pane && !scrolls(pane)) pane = parentOf(pane);
    (pane ?? window).scrollBy({ top: pixels, behavior: 'instant' });
    return pointerOperations.drawn();
  },

  async drawn() {
    disturb();
    await nextFrame();
    await nextFrame();
    return null;
  },
};
