// ARIA roles and states, as the HTML accessibility mappings give them.
import { closest, drawnChildren, isVisible, matches, memo, parentOf, shadowOf, styleOf } from './dom.js';

export const words = text => new Set(text.split(' '));

const ROLES = words('alert alertdialog application article banner blockquote button caption cell checkbox code columnheader combobox complementary contentinfo definition deletion dialog directory document emphasis feed figure form generic grid gridcell group heading img insertion link list listbox listitem log main mark marquee math meter menu menubar menuitem menuitemcheckbox menuitemradio navigation none note option paragraph presentation progressbar radio radiogroup region row rowgroup rowheader scrollbar search searchbox separator slider spinbutton status strong subscript superscript switch tab table tablist tabpanel term textbox time timer toolbar tooltip tree treegrid treeitem');
const INPUT_ROLES = { button: 'button', checkbox: 'checkbox', file: 'button', hidden: null, image: 'button', number: 'spinbutton', radio: 'radio', range: 'slider', reset: 'button', submit: 'button' };
const SECTIONS = 'article:not([role]), aside:not([role]), main:not([role]), nav:not([role]), section:not([role]), [role=article], [role=complementary], [role=main], [role=navigation], [role=region]';
const GLOBAL_ARIA = '[aria-label], [aria-labelledby], [aria-describedby], [aria-controls], [aria-current], [aria-live], [aria-owns], [aria-hidden]';

const isNamed = element => matches(element, '[aria-label], [aria-labelledby]');
const ifLinked = element => (element.hasAttribute('href') ? 'link' : null);
const unlessInSection = role => element => (closest(element, at => matches(at, SECTIONS)) ? null : role);
const inGrid = cell => ['grid', 'treegrid'].includes(cell.closest('table')?.getAttribute('role'));

function inputRole(input) {
  if (Object.hasOwn(INPUT_ROLES, input.type)) return INPUT_ROLES[input.type];
  if (input.list && ['email', 'search', 'tel', 'text', 'url'].includes(input.type)) return 'combobox';
  return input.type === 'search' ? 'searchbox' : 'textbox';
}

function headerRole(cell) {
  if (cell.scope) return cell.scope.startsWith('col') ? 'columnheader' : 'rowheader';
  const neighbours = [cell.previousElementSibling, cell.nextElementSibling].filter(Boolean);
  if (neighbours.length === 0) return cell.closest('table')?.rows.length <= 1 ? null : 'columnheader';
  const holdsData = other => other.localName === 'td' && (other.textContent.trim() || other.children.length > 0);
  return neighbours.some(holdsData) ? 'rowheader' : 'columnheader';
}

const IMPLICIT = {
  __proto__: null,
  a: ifLinked, area: ifLinked, article: 'article', aside: 'complementary', blockquote: 'blockquote', button: 'button', caption: 'caption',
  code: 'code', datalist: 'listbox', dd: 'definition', del: 'deletion', details: 'group', dfn: 'term', dialog: 'dialog', dt: 'term',
  em: 'emphasis', fieldset: 'group', figure: 'figure', footer: unlessInSection('contentinfo'), header: unlessInSection('banner'),
  form: element => (isNamed(element) ? 'form' : null), section: element => (isNamed(element) ? 'region' : null),
  h1: 'heading', h2: 'heading', h3: 'heading', h4: 'heading', h5: 'heading', h6: 'heading', hr: 'separator', html: 'document',
  img: image => (image.getAttribute('alt') === '' && !image.title && !image.matches(`${GLOBAL_ARIA}, [tabindex]`) ? 'presentation' : 'img'),
  input: inputRole, ins: 'insertion', li: 'listitem', main: 'main', mark: 'mark', math: 'math', menu: 'list', meter: 'meter',
  nav: 'navigation', ol: 'list', optgroup: 'group', option: 'option', output: 'status', p: 'paragraph', progress: 'progressbar',
  search: 'search', select: select => (select.multiple || select.size > 1 ? 'listbox' : 'combobox'), strong: 'strong', sub: 'subscript',
  sup: 'superscript', svg: 'img', table: 'table', tbody: 'rowgroup', td: cell => (inGrid(cell) ? 'gridcell' : 'cell'), textarea: 'textbox',
  tfoot: 'rowgroup', th: headerRole, thead: 'rowgroup', time: 'time', tr: 'row', ul: 'list',
};
const OWNED_BY = { __proto__: null, li: 'ol ul', dd: 'dl div', dt: 'dl div', tbody: 'table', thead: 'table', tfoot: 'table', tr: 'table tbody thead tfoot', td: 'tr', th: 'tr' };

const explicitRole = element => element.getAttribute('role')?.split(/\s+/).find(role => ROLES.has(role));

function isPresentational(element) {
  const focusable = 'a[href], button:enabled, input:enabled, select:enabled, textarea:enabled, [tabindex]';
  return ['none', 'presentation'].includes(explicitRole(element)) && !matches(element, `${GLOBAL_ARIA}, ${focusable}`);
}

export const roleOf = memo(element => {
  const explicit = explicitRole(element);
  if (explicit && (isPresentational(element) || !['none', 'presentation'].includes(explicit))) return explicit;
  for (let at = element; OWNED_BY[at.localName]?.split(' ').includes(parentOf(at)?.localName); ) {
    at = parentOf(at);
    if (isPresentational(at)) return 'presentation';
  }
  const implicit = IMPLICIT[element.localName] ?? null;
  return typeof implicit === 'function' ? implicit(element) : implicit;
});

const isInHiddenTree = memo(element => {
  if (element.parentElement && shadowOf(element.parentElement) && !element.assignedSlot) return true;
  if (styleOf(element).display === 'none' || element.getAttribute('aria-hidden')?.toLowerCase() === 'true') return true;
  return Boolean(parentOf(element)) && isInHiddenTree(parentOf(element));
});

export function isAriaHidden(element) {
  if (['script', 'style', 'noscript', 'template'].includes(element.localName)) return true;
  const style = styleOf(element);
  if (style.display === 'contents' && element.localName !== 'slot') {
    return !drawnChildren(element).some(child => (child.nodeType === Node.ELEMENT_NODE ? !isAriaHidden(child) : isVisible(child)));
  }
  const drawnByOthers = element.localName === 'slot' || (element.localName === 'option' && element.closest('select'));
  return (!drawnByOthers && !(element.checkVisibility() && style.visibility === 'visible')) || isInHiddenTree(element);
}

const CHECKABLE = words('checkbox menuitemcheckbox menuitemradio option radio switch treeitem');
const DISABLEABLE = words('application button checkbox columnheader combobox grid gridcell group link listbox menu menubar menuitem menuitemcheckbox menuitemradio option radio radiogroup row rowheader scrollbar searchbox separator slider spinbutton switch tab tablist textbox toolbar tree treegrid treeitem');
const threeWay = value => (value === 'mixed' ? 'mixed' : value === 'true');

// Each gives undefined where the state does not apply.
export const STATES = {
  checked(element) {
    if (matches(element, 'input[type=checkbox], input[type=radio]')) return element.indeterminate ? 'mixed' : element.checked;
    return CHECKABLE.has(roleOf(element)) ? threeWay(element.getAttribute('aria-checked')) : undefined;
  },
  pressed: element => threeWay(element.getAttribute('aria-pressed')),
  selected: element => (element.localName === 'option' ? element.selected : element.getAttribute('aria-selected') === 'true'),
  expanded(element) {
    if (element.localName === 'details') return element.open;
    return element.hasAttribute('aria-expanded') ? element.getAttribute('aria-expanded') === 'true' : undefined;
  },
  level: element => Number(/^h([1-6])$/.exec(element.localName)?.[1] ?? element.getAttribute('aria-level')),
  disabled(element) {
    if (matches(element, ':disabled:not(fieldset)')) return true;
    const marked = DISABLEABLE.has(roleOf(element)) && closest(element, at => /^(true|false)$/i.test(at.getAttribute('aria-disabled')));
    return Boolean(marked) && marked.getAttribute('aria-disabled').toLowerCase() === 'true';
  },
};
