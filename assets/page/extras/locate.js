// The locator generator: the sturdiest locator that finds an element and nothing else.
import { childrenOf, closest, elementsIn, isVisible, matches, parentOf, squeeze, styleOf, textOf } from '../dom.js';
import { labelsOf, nameOf } from '../names.js';
import { query } from '../query.js';
import { isListened } from './clickable.js';
import { STATES, isAriaHidden, roleOf, words } from '../roles.js';

export const CONTROLS = words('button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider spinbutton switch tab textbox treeitem');
const ROLES_ALONE = words('article banner complementary contentinfo dialog main navigation search status alert table list form');

export const quote = text => `'${text.replace(/['\\]/g, '\\$&').replace(/\s/g, char => (char === ' ' ? char : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`))}'`;

// Build tools make names like css-1x2y3z and :r1:, which change with each release.
const isGenerated = name => /\d{3}|[a-z]\d[a-z\d]*\d|^(css|sc|jsx|svelte|ember|radix)-|[_-][a-zA-Z]*\d[a-zA-Z]+\w*$|[^\w-]|^\d/.test(name);
const isStyling = name => /^(is-|has-|js-)?(active|selected|open|hover|focus|visible|hidden|odd|even|first|last|flex|grid|row|col|block|clearfix)$|(on-?sale|sold-?out|in-?stock)$|^-?([mp][trblxy]?|w|h|gap|col|bg|font|text|border|rounded|items|justify|d)-/.test(name);

export const stableClasses = element => [...element.classList].filter(name => !isGenerated(name) && !isStyling(name));

export const css = selector => ({ code: `locator(${quote(selector)})`, steps: [{ selector }], selector });
const by = (method, text, step) => ({ code: `${method}(${quote(text)})`, steps: [step] });

function byRole(role, name, exact) {
  const code = `getByRole(${quote(role)}, { name: ${quote(name)}${exact ? ', exact: true' : ''} })`;
  return { code, steps: [{ role, options: { name: { text: name, exact } } }] };
}

const byText = text => ({ code: `getByText(${quote(text)}, { exact: true })`, steps: [{ text: { text, exact: true } }] });
const isPressable = element => isListened(element) || styleOf(element).cursor === 'pointer';

// The longest part of a name that has no figure, as "Issues" of "Issues 12".
const withoutFigures = name => (/\d/.test(name) ? (name.split(/[\s(#$€£¥]*\d[\d.,:%k]*[\s)]*/).sort((a, b) => b.length - a.length).find(part => /\p{L}{3}/u.test(part))?.trim() ?? '') : name);
// A figure in brackets, or in an element of its own, counts something.
const hasCount = (element, name) => /\(\d+\)/.test(name) || (withoutFigures(name) !== '' && childrenOf(element).some(child => /^\d[\d.,k+]*$/.test(squeeze(textOf(child)))));

function* byStructure(element) {
  const tag = CSS.escape(element.localName);
  const id = element.getAttribute('id');
  // In #item-12, the number is a record's or a position.
  if (id && !isGenerated(id) && !/[-_]\d+$/.test(id)) yield css(`#${id}`);
  for (const name of ['data-test', 'data-qa', 'data-cy', 'itemprop', 'name']) {
    if (/^[\w.:-]+$/.test(element.getAttribute(name) ?? '')) yield css(`${tag}[${name}="${element.getAttribute(name)}"]`);
  }
  const classes = stableClasses(element).slice(0, 4);
  for (const name of classes) yield css(`.${name}`);
  if (classes.length > 1) yield css(`${tag}.${classes.join('.')}`);
}

// Locators for an element, best first. What is there to be read is not found by its text, which will change.
function* candidates(element, inRow, isRead) {
  const [role, testId] = [isAriaHidden(element) ? null : roleOf(element), element.getAttribute('data-testid')];
  if (testId) yield by('getByTestId', testId, { attribute: 'data-testid', value: { text: testId, exact: true } });
  // In a row, a link's text is that row's own, where a button's is the same in all.
  const name = role && !isRead && !['row', 'cell', 'gridcell', 'heading'].includes(role) && !(inRow && ['link', 'img'].includes(role)) ? nameOf(element) : '';
  // A dropdown's name may be what is chosen in it.
  const isValue = role === 'combobox' && (element.selectedOptions?.[0]?.label ?? squeeze(textOf(element))).length > 0 && name.includes(element.selectedOptions?.[0]?.label ?? squeeze(textOf(element)));
  const isNamed = name && name.length <= 60 && !isValue;
  if (isNamed && withoutFigures(name)) yield byRole(role, withoutFigures(name), false);
  if (isNamed && !/\d/.test(name)) yield byRole(role, name, true);
  // Things that a script makes clickable have only their words.
  const ownText = squeeze(textOf(element));
  if (!isRead && !inRow && !CONTROLS.has(role) && ownText && ownText.length <= 60 && !/\d/.test(ownText) && isPressable(element)) yield byText(ownText);
  if (matches(element, 'input, textarea, select')) {
    const [label, hint] = [squeeze(labelsOf(element)[0] ?? ''), element.getAttribute('placeholder')];
    if (label && label.length <= 60 && !isValue) yield by('getByLabel', label, { label: { text: label } });
    if (hint) yield by('getByPlaceholder', hint, { attribute: 'placeholder', value: { text: hint } });
  }
  // Where figures tell it from its neighbours, as in "Page 2", they are its name.
  if (isNamed && /\d/.test(name) && !hasCount(element, name)) yield* [byRole(role, name, false), byRole(role, name, true)];
  const path = !isRead && !inRow && role === 'link' && element.getAttribute('href');
  if (/^[\w./:-]{2,80}$/.test(path || '') && !/\d/.test(path)) yield css(`a[href="${path}"]`);
  yield* byStructure(element);
  if (role === 'heading') {
    const level = STATES.level(element);
    yield { code: `getByRole('heading', { level: ${level} })`, steps: [{ role, options: { level } }] };
  }
  if (ROLES_ALONE.has(role) || CONTROLS.has(role)) yield by('getByRole', role, { role, options: {} });
  if (!['div', 'span'].includes(element.localName)) yield css(CSS.escape(element.localName));
  // The words before a value, such as "Price:", outlive the value.
  const lead = /^[^\d$€£¥:@]{3,40}(?::|(?=[\d$€£¥]))/.exec(squeeze(textOf(element)))?.[0].trim();
  if (lead && !inRow && !CONTROLS.has(role) && element.childElementCount < 2) yield by('getByText', lead, { text: { text: lead } });
}

export function within(outer, inner) {
  if (outer.selector && inner.selector) return css(`${outer.selector} ${inner.selector}`);
  return { code: `${outer.code}.${inner.code}`, steps: [...outer.steps, ...inner.steps] };
}

function findsOnly(locator, element, scope) {
  const found = query(locator.steps, scope);
  return found.length === 1 && found[0] === element;
}

function directLocator(element, scope, isRead) {
  for (const candidate of candidates(element, scope !== document, isRead)) if (findsOnly(candidate, element, scope)) return candidate;
  return null;
}

function pathStep(element) {
  const twins = childrenOf(element.parentNode).filter(other => other.localName === element.localName);
  return CSS.escape(element.localName) + (twins.length > 1 ? `:nth-of-type(${twins.indexOf(element) + 1})` : '');
}

export function pathTo(element, holder) {
  const path = [];
  for (let at = element; at && at !== holder; at = parentOf(at)) path.unshift(pathStep(at));
  return `${holder ? '> ' : ''}${path.join(' > ')}`;
}

// The words by which a person would know a row, without its times and counts.
function* namesOfRow(row, except) {
  const leaves = elementsIn(row).filter(each => each.childElementCount === 0 && !except.contains(each) && isVisible(each));
  const texts = [...leaves.filter(leaf => leaf.closest('a, th, h1, h2, h3, h4')), ...leaves].map(leaf => squeeze(textOf(leaf)));
  yield* texts.filter(text => /\p{L}{2}/u.test(text) && text.length <= 80 && !/\d.*\bago\b|^\W*\d/.test(text)).slice(0, 8);
}

// For one of several controls of one name: any of them if they all lead to one address, or else the one in its row.
function amongNamesakes(element) {
  const role = roleOf(element);
  const [name, text] = [CONTROLS.has(role) ? nameOf(element) : '', squeeze(textOf(element))];
  const named = name && name.length <= 60 ? byRole(role, name, true) : text && text.length <= 60 && isPressable(element) ? byText(text) : null;
  const namesakes = named ? query(named.steps) : [];
  if (role === 'link' && namesakes.includes(element) && namesakes.every(other => other.href === element.href)) return { ...named, code: `${named.code}.first()`, steps: [...named.steps, { nth: 0 }] };
  if (!CONTROLS.has(role) && !isPressable(element)) return null;
  for (let row = parentOf(element), depth = 0; row && row !== document.body && depth < 8; row = parentOf(row), depth++) {
    const twins = childrenOf(row.parentNode).filter(other => other.localName === row.localName && stableClasses(other)[0] === stableClasses(row)[0]);
    const inner = twins.length > 1 && !matches(row, 'td, th') && (named && findsOnly(named, element, row) ? named : directLocator(element, row));
    for (const words of inner ? namesOfRow(row, element) : []) {
      const rows = locatorForRows(twins);
      const filtered = { code: `${rows.code}.filter({ hasText: ${quote(words)} })`, steps: [...rows.steps, { hasText: { text: words } }] };
      if (findsOnly(within(filtered, inner), element, document)) return within(filtered, inner);
    }
  }
  return null;
}

// Gives {code, steps}: the locator as a script spells it, and as query() takes it.
export function locatorFor(element, scope = document, isRead = false) {
  const direct = directLocator(element, scope, isRead);
  if (direct) return direct;
  const namesake = scope === document && !isRead && amongNamesakes(element);
  if (namesake && namesake.code.endsWith('.first()')) return namesake;
  let anchor = null;
  const holder = closest(parentOf(element), at => at === scope || (anchor = directLocator(at, scope)));
  const inner = anchor && directLocator(element, holder, isRead);
  if (inner || namesake) return namesake || within(anchor, inner);
  const exact = anchor ? within(anchor, css(pathTo(element, holder))) : css(pathTo(element, holder));
  const index = query(exact.steps, scope).indexOf(element);
  return findsOnly(exact, element, scope) ? exact : nth(exact, index);
}

export const locatorWithin = (outer, element) => within(locatorFor(outer), locatorFor(element, outer));

export const nth = (locator, index) => ({ code: `${locator.code}.nth(${index})`, steps: [...locator.steps, { nth: index }] });

// A locator for all of several siblings of one kind.
export function locatorForRows(rows) {
  const [first] = rows;
  const shared = stableClasses(first).filter(name => rows.every(row => row.classList.contains(name))).slice(0, 2);
  const kind = [CSS.escape(first.localName), ...shared].join('.');
  // A bare tag that happens to have one match today may well have others tomorrow.
  if (query([{ selector: kind }]).length === rows.length && (shared.length > 0 || rows.length > 2)) return css(kind);
  return within(locatorFor(parentOf(first)), css(`> ${kind}`));
}

function selectorOfStep({ selector, role, options, attribute, value, text, nth: index }) {
  const name = options?.name ? `[name=${JSON.stringify(options.name.text)}${options.name.exact ? 's' : 'i'}]` : '';
  if (role) return `role=${role}${name}${options.level ? `[level=${options.level}]` : ''}`;
  if (attribute) return `[${attribute}=${JSON.stringify(value.text)}]`;
  return selector ?? (text ? `text=${text.text}` : index === undefined ? null : `nth=${index}`);
}

// The same locator as one selector, if it can be written as one.
export function selectorOf({ steps }) {
  const parts = steps.map(selectorOfStep);
  return parts.includes(null) ? null : parts.join(' >> ');
}
