// The DOM as a user sees it: through open shadow roots, and without what is hidden.

// Fields that a secret was typed into. Their contents cannot be read, matched or copied.
export const secretFields = new Set();

export class Mistake extends Error {}

const memos = [];

// Remembers answers until forget(), which is called before the page can change again.
export function memo(compute) {
  const answers = new Map();
  memos.push(answers);
  return key => {
    if (!answers.has(key)) answers.set(key, compute(key));
    return answers.get(key);
  };
}

export function forget() {
  for (const answers of memos) if (answers.size > 0) answers.clear();
}

export const squeeze = text => text.replace(/[\u200b\u00ad]/g, '').replace(/\s+/g, ' ').trim();
export const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text);

// A form's fields hide its own members of the same name, such as `children`.
const member = (node, name) => (node instanceof HTMLFormElement ? Reflect.get(Element.prototype, name, node) : node[name]);
export const matches = (element, selector) => member(element, 'matches').call(element, selector);
export const selectAll = (scope, selector) => member(scope, 'querySelectorAll').call(scope, selector);
export const childrenOf = element => [...member(element, 'children')];
export const shadowOf = element => member(element, 'shadowRoot');
export const parentOf = element => member(element, 'parentElement') ?? element.parentNode?.host ?? null;

export const styleOf = memo(element => getComputedStyle(element));

export function closest(element, test) {
  for (let at = element; at; at = parentOf(at)) if (test(at)) return at;
  return null;
}

// The nodes that are drawn inside an element.
export function drawnChildren(element) {
  const assigned = element.localName === 'slot' ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : [...(shadowOf(element) ?? element).childNodes];
}

// A scope and the shadow roots under it.
export const rootsIn = memo(scope => {
  const roots = [scope];
  if (shadowOf(scope)) roots.push(...rootsIn(shadowOf(scope)));
  const all = selectAll(scope, '*');
  for (let i = 0, count = all.length; i < count; i++) {
    const root = shadowOf(all[i]);
    if (root) roots.push(...rootsIn(root));
  }
  return roots;
});

export const elementsIn = memo(scope => rootsIn(scope).flatMap(root => [...selectAll(root, '*')]));

export function inDocumentOrder(elements) {
  const trail = element => (element ? [...trail(element.getRootNode().host), element] : []);
  const trails = [...new Set(elements)].map(trail);
  trails.sort((a, b) => {
    const at = a.findIndex((element, depth) => element !== b[depth]);
    if (at < 0 || !b[at]) return a.length - b.length;
    return a[at].compareDocumentPosition(b[at]) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1;
  });
  return trails.map(each => each.at(-1));
}

function boxOfText(node) {
  const range = document.createRange();
  range.selectNode(node);
  return range.getBoundingClientRect();
}

export function isVisible(node) {
  const hasArea = box => box.width > 0 && box.height > 0;
  if (node.nodeType === Node.TEXT_NODE) return hasArea(boxOfText(node));
  if (node.nodeType !== Node.ELEMENT_NODE) return false;
  const style = styleOf(node);
  if (style.display === 'contents') return drawnChildren(node).some(isVisible);
  return node.checkVisibility() && style.visibility === 'visible' && hasArea(node.getBoundingClientRect());
}

export const isTextless = element => ['script', 'noscript', 'style'].includes(element.localName) || Boolean(document.head?.contains(element));

export const textOf = memo(node => {
  if (node.nodeType === Node.ELEMENT_NODE && (isTextless(node) || secretFields.has(node))) return '';
  if (node.localName === 'input' && ['submit', 'button'].includes(node.type)) return node.value;
  let text = '';
  for (let child = node.firstChild; child; child = child.nextSibling) {
    if (child.nodeType === Node.TEXT_NODE) text += child.data;
    else if (child.nodeType === Node.ELEMENT_NODE) text += textOf(child);
  }
  return shadowOf(node) ? text + textOf(shadowOf(node)) : text;
});

export const shownText = element => element.innerText ?? element.textContent;

export function activeElement() {
  let active = document.activeElement;
  while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
  return active;
}

export const isFrame = element => ['iframe', 'frame', 'object', 'embed'].includes(element?.localName);

// An element as an error message shows it.
export function preview(element) {
  const shown = ['id', 'class', 'role', 'name', 'type', 'aria-label', 'href'].filter(name => element.hasAttribute(name));
  const attributes = shown.map(name => ` ${name}="${clip(element.getAttribute(name), 40)}"`).join('');
  return `<${element.localName}${attributes}>${clip(squeeze(textOf(element)), 40)}</${element.localName}>`;
}

// Numbers by which the daemon names an element between two calls.
const held = new Map();
const numbers = new WeakMap();
// Each document starts elsewhere, so that a number of the last one names nothing here.
let lastNumber = Math.floor(Math.random() * 2 ** 30);

export function hold(element) {
  if (!numbers.has(element)) {
    numbers.set(element, ++lastNumber);
    held.set(lastNumber, new WeakRef(element));
  }
  return numbers.get(element);
}

export const heldElement = number => held.get(number)?.deref();
