// References such as e12. An element keeps its number for as long as it is in the document.
import { Mistake } from '../dom.js';
import { operations } from '../main.js';

// An element may have several nodes, as when blocks divide its text.
const numbersOf = new WeakMap();
const referenced = new Map();
let isShown = false;

// The first outline counts in document order, so its references hold from one load to the next. Gives all nodes.
export function numberNodes(top) {
  const [all, counts] = [[], new Map()];
  const visit = (node, parent) => {
    const own = numbersOf.get(node.element) ?? [];
    const nth = counts.get(node.element) ?? 0;
    own[nth] ??= referenced.size + 1;
    numbersOf.set(node.element, own);
    counts.set(node.element, nth + 1);
    referenced.set(own[nth], new WeakRef(node.element));
    Object.assign(node, { number: own[nth], parent, order: all.push(node) - 1 });
    node.children.forEach(child => visit(child, node));
    node.end = all.length;
  };
  top.forEach(node => visit(node, null));
  return all;
}

// Until the model has been shown this document, a reference from it can only mean an element of the last one.
operations.pin = () => void (isShown = true);

export function elementOf(reference) {
  const element = isShown && referenced.get(Number(reference.slice(1)))?.deref();
  if (!element?.isConnected) throw new Mistake(`${reference} is not on the page as it is now.`);
  return element;
}
