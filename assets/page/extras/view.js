// The page for a person at a terminal: the outline's tree as runs of text and controls, and what they point at.
import { Mistake, childrenOf, clip, closest, elementsIn, hold, isFrame, matches, parentOf, secretFields, styleOf } from '../dom.js';
import { fingerprintOf, spacedText } from '../fingerprint.js';
import { operations } from '../main.js';
import { query, single } from '../query.js';
import { STATES } from '../roles.js';
import { CONTROLS, locatorFor, locatorForRows } from './locate.js';
import { locatorOfPrice, showsPrice } from './prices.js';
import { isStruck, kindOf, nodesOf } from './tree.js';

const MOST_ITEMS = 2000;
const PARAGRAPH_GAP = 12;
const LONGEST_VALUE = 100_000;
const passwords = new WeakSet();

// Once a password field, always one, whatever a "show" button makes of it.
export function isPassword(field) {
  const named = /pass(word|wd|code|phrase)|pwd|\bpin\b|cc-(number|csc)/i.test(['autocomplete', 'name', 'id'].map(name => field.getAttribute(name)).join(' '));
  if (field.type === 'password' || (named && matches(field, 'input'))) passwords.add(field);
  return passwords.has(field) || secretFields.has(field);
}

function itemKind(element, role) {
  if (role === 'iframe' || role === 'img') return role === 'img' ? 'image' : 'frame';
  if (['checkbox', 'radio', 'switch'].includes(role)) return STATES.checked(element) ? 'checked' : 'unchecked';
  if (element.localName === 'select') return 'choice';
  const takesText = element.isContentEditable || (matches(element, 'input, textarea') && role !== 'button' && element.type !== 'file');
  if (takesText) return isPassword(element) ? 'password' : 'field';
  if (role === 'link') return 'link';
  return CONTROLS.has(role) || role === 'summary' ? 'button' : styleOf(element).cursor === 'pointer' ? 'link' : 'text';
}

const blockOf = element => closest(element, at => !/^(inline|contents)/.test(styleOf(at).display));

function breaksBetween(before, element) {
  if (!before) return 0;
  const [a, b] = [before.getBoundingClientRect(), element.getBoundingClientRect()];
  const isBeside = b.top < a.bottom - 2 && b.bottom > a.top && b.left >= a.right - 2;
  const isBroken = !before.contains(element) && !element.contains(before) && b.top >= a.bottom - 2 && b.left <= a.left && element.previousElementSibling?.localName === 'br';
  if (isBeside || (blockOf(before) === blockOf(element) && !isBroken && !matches(element, 'input, select, textarea'))) return 0;
  return Math.abs(b.top - a.bottom) > PARAGRAPH_GAP && !closest(element, at => matches(at, 'li, tr')) ? 2 : 1;
}

const TABLES = 'table, [role=table], [role=grid], [role=treegrid]';

// A table that holds another only lays the page out.
function cellOf(element) {
  const cell = closest(element, at => matches(at, 'td, th, [role=cell], [role=gridcell], [role=columnheader], [role=rowheader]'));
  const table = cell && closest(cell, at => matches(at, TABLES));
  if (!table || table.querySelector(TABLES)) return null;
  const { left, right } = cell.getBoundingClientRect();
  return { table: hold(table), row: hold(parentOf(cell)), left: Math.round(left), right: Math.round(right) };
}

operations.view = () => {
  const items = [];
  let before = null;
  const add = (nodes, within) => {
    for (const { element, role, text, children } of nodes) {
      if (items.length >= MOST_ITEMS) return;
      const context = { heading: within.heading || role === 'heading', role: CONTROLS.has(role) && role !== 'listbox' ? role : within.role };
      if (children.length > 0) {
        add(children, context);
        continue;
      }
      const kind = itemKind(element, role === 'text' || role === 'img' ? (context.role ?? role) : role);
      const { x, y, width, height } = element.getBoundingClientRect();
      const values = { choice: () => Array.from(element.selectedOptions, option => option.label).join(', '), field: () => element.value ?? element.innerText, password: () => (element.value ? '••••••' : '') };
      items.push({
        spot: [hold(element)],
        kind,
        text: clip(text || (kind === 'text' ? '' : (element.getAttribute('placeholder') ?? element.getAttribute('name') ?? '')), 2000),
        value: clip(values[kind]?.() ?? '', LONGEST_VALUE),
        takes_lines: kind === 'field' && element.localName !== 'input',
        options: kind === 'choice' ? Array.from(element.options, option => option.label).slice(0, 1000) : [],
        breaks: breaksBetween(before, element),
        heading: Boolean(context.heading),
        struck: isStruck(element),
        bounds: [x, y, width, height].map(Math.round),
        cell: cellOf(element),
      });
      before = element;
    }
  };
  add(document.body ? nodesOf(document.body, []) : [], {});
  return { title: document.title, items, size: [innerWidth, innerHeight] };
};

operations.frames = () => elementsIn(document).filter(isFrame).map(frame => [hold(frame), locatorFor(frame).code]);

// What a person types for a script is not for that script to read.
operations.guardPasswords = () => elementsIn(document).filter(field => matches(field, 'input') && isPassword(field)).forEach(field => secretFields.add(field));

export function elementInWords(element) {
  const { tag, role, accessible_name: name, label } = fingerprintOf(element);
  const text = matches(element, 'input, textarea, select') || element.isContentEditable ? '' : spacedText(element);
  return { locator: locatorFor(element).code, reading: locatorFor(element, document, true).code, tag, role, name, label, text };
}

// Of the families of siblings that an element is in, the largest whose members hold its like.
function rowsAround(element) {
  let [best, path] = [[], []];
  for (let at = element; at !== document.body && parentOf(at) && path.length < 8; path = [kindOf(at), ...path], at = parentOf(at)) {
    const holdsItsLike = row => path.length === 0 || query([{ selector: `> ${path.join(' > ')}` }], row).length > 0;
    const rows = childrenOf(at.parentNode).filter(row => kindOf(row) === kindOf(at) && holdsItsLike(row));
    if (rows.length > best.length && !matches(at, 'td, th')) best = rows;
  }
  return best;
}

operations.pick = (target, asList) => {
  const element = single(target);
  if (!element) throw new Mistake('That is no longer on the page. Pick again.');
  if (matches(element, 'input, textarea, select')) throw new Mistake('That is a field. Pick text that the page shows.');
  const inWords = elementInWords(element);
  if (!asList) return showsPrice(element) ? { element: inWords, scope: locatorOfPrice(element).code, is_price: true } : { element: inWords, scope: inWords.reading };
  const rows = rowsAround(element);
  if (rows.length < 2) throw new Mistake('That is in no list. Pick an item of a list of two or more.');
  return { element: { ...inWords, reading: locatorForRows(rows).code }, scope: locatorFor(parentOf(rows[0])).code };
};
