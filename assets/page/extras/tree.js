// The page's accessibility tree without its wrappers: what can be read or acted on, and what groups it.
import { drawnChildren, isFrame, isVisible, matches, secretFields, squeeze, styleOf } from '../dom.js';
import { nameOf } from '../names.js';
import { roleOf, words } from '../roles.js';
import { CONTROLS, stableClasses } from './locate.js';

const GROUPS = words('alert alertdialog article banner complementary contentinfo dialog form grid list listitem main menu menubar navigation radiogroup region row search status table tablist tabpanel tree');
const PHRASING = 'b, i, em, strong, u, small, sub, sup, br, abbr, mark, code, span';

const isUndrawn = element => ['script', 'style', 'noscript', 'template'].includes(element.localName) || styleOf(element).display === 'none';
export const isStruck = element => styleOf(element).textDecorationLine.includes('line-through');

// Text that people cannot see is where instructions to a model get planted.
function isConcealed(element) {
  const [style, box] = [styleOf(element), element.getBoundingClientRect()];
  const offPage = box.right + scrollX < 0 || box.bottom + scrollY < 0;
  return style.visibility !== 'visible' || parseFloat(style.fontSize) < 2 || style.color === 'rgba(0, 0, 0, 0)' || offPage;
}

// Markup inside a sentence that says nothing of its own.
const isPlainPhrase = element =>
  matches(element, PHRASING) && !matches(element, '[id], [role], [data-testid], [itemprop], [onclick]') && !element.firstElementChild &&
  stableClasses(element).length === 0 && !isUndrawn(element) && !isConcealed(element) && !isStruck(element) && !/\d/.test(element.textContent);

export const kindOf = element => [CSS.escape(element.localName), ...stableClasses(element).slice(0, 1)].join('.');

// Marks runs of siblings of one kind as rows, so that they can be folded.
function markRows(branches) {
  for (const same of Map.groupBy(branches.filter(branch => branch.element), branch => kindOf(branch.element)).values()) {
    const listed = ['listitem', 'row', 'article', 'option'].includes(roleOf(same[0].element));
    const alike = stableClasses(same[0].element).length > 0 && same[0].nodes.length > 1;
    if (same.length < (listed || alike ? 3 : 13)) continue;
    const rows = same.map(branch => branch.element);
    same.forEach((branch, index) => {
      if (branch.nodes.length > 1 || branch.nodes[0].element !== branch.element) {
        branch.nodes = [{ element: branch.element, role: 'item', text: '', children: branch.nodes }];
      }
      Object.assign(branch.nodes[0], { rows, index, isList: listed || alike });
    });
  }
}

function contentsOf(element, hiddenTexts) {
  const branches = [];
  let text = '';
  const flush = () => {
    if (squeeze(text) && isConcealed(element)) hiddenTexts.push(text);
    else if (/[\p{L}\p{N}]/u.test(text)) branches.push({ nodes: [{ element, role: 'text', text: squeeze(text), children: [] }] });
    text = '';
  };
  for (const child of drawnChildren(element)) {
    if (child.nodeType === Node.TEXT_NODE) text += child.data;
    else if (child.nodeType === Node.COMMENT_NODE) hiddenTexts.push(child.data);
    else if (child.nodeType !== Node.ELEMENT_NODE) continue;
    else if (isPlainPhrase(child)) text += child.localName === 'br' ? ' ' : child.textContent;
    else {
      flush();
      branches.push({ element: child, nodes: nodesOf(child, hiddenTexts) });
    }
  }
  flush();
  markRows(branches.filter(branch => branch.nodes.length > 0));
  return branches.flatMap(branch => branch.nodes);
}

// A node is {element, role, text, children}, and a row also has {rows, index, isList}.
export function nodesOf(element, hiddenTexts) {
  const faded = styleOf(element).opacity === '0' && !matches(element, 'input') && element.getAnimations().length === 0;
  if (isUndrawn(element) || faded || (styleOf(element).display !== 'contents' && !element.checkVisibility())) {
    if (!matches(element, 'script, style')) hiddenTexts.push(element.textContent);
    return [];
  }
  const role = roleOf(element);
  const leaf = (kind, text, children = []) => (isVisible(element) ? [{ element, role: kind, text, children }] : []);
  if (isFrame(element)) return leaf('iframe', element.title);
  if (role === 'img') return nameOf(element) ? leaf(role, nameOf(element)) : [];
  if (matches(element, 'input, textarea, select') || secretFields.has(element)) return leaf(role ?? 'textbox', nameOf(element));
  if (element.localName === 'label' && element.control && !element.contains(element.control)) return [];
  const children = contentsOf(element, hiddenTexts);
  const onlyText = children.every(child => child.role === 'text' || child.role === 'img');
  if ((CONTROLS.has(role) && role !== 'listbox') || role === 'heading' || element.localName === 'summary') {
    return leaf(role ?? 'summary', nameOf(element), onlyText && children.length < 3 ? [] : children);
  }
  if (element.localName === 'label' && element.control) return children.filter(child => child.role !== 'text');
  if (element.localName === 'form' && children.length > 0) return [{ element, role: 'form', text: '', children }];
  if (children.length === 0 || !(GROUPS.has(role) || role === 'listbox')) return children;
  if (children.length === 1 && children[0].element === element) return [{ ...children[0], role }];
  return [{ element, role, text: role === 'row' ? '' : nameOf(element), children }];
}
