// The page's accessibility tree without its wrappers: what can be read or acted on, and what groups it.
import { clip, drawnChildren, isFrame, isVisible, matches, parentOf, secretFields, shownText, squeeze, styleOf } from '../dom.js';
import { nameOf } from '../names.js';
import { roleOf, words } from '../roles.js';
import { isDraggable, isListened, looksClickable } from './clickable.js';
import { CONTROLS, stableClasses } from './locate.js';
import { joinSentences } from './sentences.js';

const GROUPS = words('alert alertdialog article banner complementary contentinfo dialog form grid list listitem main menu menubar navigation radiogroup region row search status table tablist tabpanel tree');
const PHRASING = 'b, i, em, strong, u, small, sub, sup, br, abbr, mark, code, span';

export const isUndrawn = element => ['script', 'style', 'noscript', 'template'].includes(element.localName) || styleOf(element).display === 'none';
export const isFaded = element => styleOf(element).opacity === '0' && !matches(element, 'input') && element.getAnimations().length === 0;
export const isStruck = element => styleOf(element).textDecorationLine.includes('line-through');

// Text that people cannot see is where instructions to a model get planted.
export function isConcealed(element) {
  const [style, box] = [styleOf(element), element.getBoundingClientRect()];
  const offPage = box.right + scrollX < 0 || box.bottom + scrollY < 0;
  return style.visibility !== 'visible' || parseFloat(style.fontSize) < 2 || style.color === 'rgba(0, 0, 0, 0)' || offPage;
}

// Markup inside a sentence that says nothing of its own.
const isPlainPhrase = element =>
  matches(element, PHRASING) && !matches(element, '[id], [role], [data-testid], [itemprop]') && !isListened(element) && !looksClickable(element) && !element.firstElementChild &&
  stableClasses(element).length === 0 && !isUndrawn(element) && !isConcealed(element) && !isStruck(element) && !/\d/.test(element.textContent);

export const kindOf = element => [CSS.escape(element.localName), ...stableClasses(element).slice(0, 1)].join('.');

// Marks runs of siblings of one kind as rows, so that they can be folded.
function markRows(branches, isForModel) {
  for (const same of Map.groupBy(branches.filter(branch => branch.element), branch => kindOf(branch.element)).values()) {
    const listed = ['listitem', 'row', 'article', 'option'].includes(roleOf(same[0].element));
    // A page's sections share a class too, but not their shape.
    const shapes = Map.groupBy(same, branch => branch.nodes.slice(0, 3).map(node => node.role).join());
    const alike = stableClasses(same[0].element).length > 0 && same[0].nodes.length > 1 && (!isForModel || [...shapes.values()].some(each => each.length * 2 > same.length));
    // A list that has one row today will have more.
    const holder = parentOf(same[0].element);
    const isNamedList = same.length === branches.length && /(list|results|items|rows|feed|entries)(\b|_)/i.test(`${holder?.getAttribute('id')} ${holder?.getAttribute('class')}`);
    const isShort = isForModel && (listed || (alike && isNamedList)) && !holder?.closest('thead');
    if (same.length < (isShort ? 1 : listed || alike ? 3 : 13)) continue;
    const rows = same.map(branch => branch.element);
    same.forEach((branch, index) => {
      if (branch.nodes.length > 1 || branch.nodes[0].element !== branch.element) {
        branch.nodes = [{ element: branch.element, role: 'item', text: '', children: branch.nodes }];
      }
      Object.assign(branch.nodes[0], { rows, index, isList: listed || alike });
    });
  }
}

function contentsOf(element, hiddenTexts, isForModel) {
  let branches = [];
  let text = '';
  const flush = () => {
    if (squeeze(text) && isConcealed(element)) hiddenTexts.push(text);
    else branches.push({ text, nodes: /[\p{L}\p{N}]/u.test(text) ? [{ element, role: 'text', text: squeeze(text), children: [] }] : [] });
    text = '';
  };
  for (const child of drawnChildren(element)) {
    if (child.nodeType === Node.TEXT_NODE) text += child.data;
    else if (child.nodeType === Node.COMMENT_NODE) hiddenTexts.push(child.data);
    else if (child.nodeType !== Node.ELEMENT_NODE) continue;
    else if (isPlainPhrase(child)) text += child.localName === 'br' ? ' ' : child.textContent;
    else {
      flush();
      branches.push({ element: child, nodes: nodesOf(child, hiddenTexts, isForModel) });
    }
  }
  flush();
  if (isForModel) branches = joinSentences(element, branches);
  markRows(branches.filter(branch => branch.nodes.length > 0), isForModel);
  return branches.flatMap(branch => branch.nodes);
}

const isControlNode = node => CONTROLS.has(node.role) || node.role === 'clickable' || node.children.some(isControlNode);
const wordsOfNodes = nodes => nodes.map(node => node.text).filter(Boolean).join(' ');

// A node for a control with no role, or null. A listener on what holds other controls is there for those.
function asClickable(element, role, children) {
  const isSmall = children.length < 5 && children.every(child => child.role === 'text' || child.role === 'img') && !children.some(isControlNode);
  if (matches(element, 'body, label') || !isVisible(element) || (GROUPS.has(role) && !['listitem', 'row', 'article'].includes(role))) return null;
  // A swatch or a square of a board has nothing in it, and the listener is often its parent's.
  const isTile = element.childNodes.length === 0 && styleOf(element).backgroundColor !== 'rgba(0, 0, 0, 0)' && Math.min(element.clientWidth, element.clientHeight) >= 10 && isListened(parentOf(element));
  if (isSmall && (isTile || looksClickable(element) || (isListened(element) && wordsOfNodes(children).length < 200))) {
    return { element, role: 'clickable', text: wordsOfNodes(children) || (isConcealed(element) ? '' : clip(squeeze(shownText(element)), 20)), children: [] };
  }
  if (children.length === 1 && CONTROLS.has(children[0].role) && !isDraggable(element)) return null;
  const isCard = looksClickable(element) || (isListened(element) && children.length < 12 && !children.some(child => child.rows || CONTROLS.has(child.role)));
  return isCard ? { element, role: 'clickable', text: '', children } : null;
}

// A node is {element, role, text, children}, and a row also has {rows, index, isList}.
// For a model, sentences are joined, and controls with no role are found.
export function nodesOf(element, hiddenTexts, isForModel = false) {
  if (isUndrawn(element) || isFaded(element) || (styleOf(element).display !== 'contents' && !element.checkVisibility())) {
    if (!matches(element, 'script, style')) hiddenTexts.push(element.textContent);
    return [];
  }
  const role = roleOf(element);
  const leaf = (kind, text, children = []) => (isVisible(element) ? [{ element, role: kind, text, children }] : []);
  if (isFrame(element)) return leaf('iframe', element.title);
  const isDrawing = isForModel && element.localName === 'svg' && [...element.querySelectorAll('*')].some(part => part.localName === 'text' || isListened(part));
  if (role === 'img' && !isDrawing) {
    const isPressed = isForModel && (isListened(element) || looksClickable(element));
    return isPressed || nameOf(element) ? leaf(isPressed ? 'clickable' : role, nameOf(element)) : [];
  }
  if (isForModel && element.localName === 'canvas') return leaf('canvas', nameOf(element));
  if (isForModel && element.isContentEditable && element !== document.body) return leaf('textbox', nameOf(element));
  if (matches(element, 'input, textarea, select') || secretFields.has(element)) return leaf(role ?? 'textbox', nameOf(element));
  const field = element.localName === 'label' && element.control;
  // A styled checkbox is a label with its input hidden.
  if (isForModel && field && !isVisible(field) && matches(field, '[type=checkbox], [type=radio], [type=file]')) {
    return leaf(roleOf(field), squeeze(shownText(element))).map(node => ({ ...node, field }));
  }
  if (field && !element.contains(field) && (isVisible(field) || !isForModel)) return [];
  const children = contentsOf(element, hiddenTexts, isForModel);
  const onlyText = children.every(child => ['text', 'img', 'clickable'].includes(child.role) && (role === 'heading' ? child.role !== 'clickable' && !child.children.some(isControlNode) : true));
  if ((CONTROLS.has(role) && role !== 'listbox') || role === 'heading' || element.localName === 'summary') {
    const isPlain = onlyText && children.length < 3;
    return leaf(role ?? 'summary', nameOf(element) || (isPlain && isForModel ? wordsOfNodes(children) : ''), isPlain ? [] : children);
  }
  if (field && element.contains(field)) return children.flatMap(child => (child.role === 'text' ? child.children.filter(isControlNode) : child));
  const clickable = isForModel && asClickable(element, role, children);
  if (clickable) return [clickable];
  if (element.localName === 'form' && children.length > 0) return [{ element, role: 'form', text: '', children }];
  if (children.length === 0 || !(GROUPS.has(role) || role === 'listbox')) return children;
  if (children.length === 1 && children[0].element === element) return [{ ...children[0], role }];
  return [{ element, role, text: role === 'row' ? '' : nameOf(element), children }];
}
