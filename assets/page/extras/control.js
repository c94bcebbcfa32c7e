// What the agent points at: finding it by reference, by position or by focus, and saying what pressing it would do.
import { Mistake, activeElement, clip, closest, elementsIn, hold, isFrame, isVisible, matches, parentOf, secretFields, selectAll, shadowOf, squeeze, textOf } from '../dom.js';
import { operations } from '../main.js';
import { nameOf } from '../names.js';
import { elementAt } from '../pointer.js';
import { query, single } from '../query.js';
import { roleOf } from '../roles.js';
import { iconOf } from './clickable.js';
import { CONTROLS, locatorFor } from './locate.js';
import { elementOf } from './references.js';
import { elementInWords } from './view.js';

const SUBMITTERS = 'button:not([type=button], [type=reset]), input:is([type=submit], [type=image])';
const NOT_FOR_TEXT = '[type=submit], [type=image], [type=button], [type=reset], [type=checkbox], [type=radio], [type=file]';

// How to find the element that was pointed at last, should the page draw it anew between two presses of a row.
let lastSteps = [];

operations.indicate = (_, { reference, point, isAgain }) => {
  const redrawn = isAgain ? query(lastSteps) : [];
  const element = redrawn.length === 1 ? redrawn[0] : reference ? elementOf(reference) : point ? elementAt({ x: point[0], y: point[1] }) : (activeElement() ?? document.body);
  if (!element) throw new Mistake('Nothing is at that position.');
  if (reference && !isAgain && !isFrame(element)) lastSteps = locatorFor(element).steps;
  const { x, y } = element.getBoundingClientRect();
  return { held: hold(element), isFrame: isFrame(element), point: point && [point[0] - x - element.clientLeft, point[1] - y - element.clientTop] };
};

function labelOf(element) {
  const parts = [nameOf(element), squeeze(textOf(element)), element.getAttribute('title')];
  return clip([...new Set(parts.filter(Boolean))].join(' '), 200);
}

const isControl = element => CONTROLS.has(roleOf(element)) || matches(element, 'a, button, input, select, textarea, label, summary, [onclick]');

// A click lands on the middle of its target, which for a group is whatever is there.
function pressedIn(element, isAimed) {
  if (!isAimed) element.scrollIntoViewIfNeeded?.();
  const { x, y, width, height } = element.getBoundingClientRect();
  const middle = isAimed ? element : elementAt({ x: x + width / 2, y: y + height / 2 });
  const hit = middle && closest(middle, at => at === element) ? middle : element;
  const control = closest(hit, isControl);
  return control?.control ?? control ?? hit;
}

operations.control = (target, isAimed) => {
  const element = single(target);
  if (!element) throw new Mistake('That is no longer on the page.');
  const pressed = pressedIn(element, isAimed);
  const [form, link] = [pressed.form, matches(pressed, 'a[href]') && typeof pressed.href === 'string' && pressed.href];
  const isField = pressed.isContentEditable || (matches(pressed, 'input, textarea') && !matches(pressed, NOT_FOR_TEXT));
  const fields = form ? [...selectAll(form, 'input, textarea')].filter(field => field.type !== 'hidden' && !matches(field, NOT_FOR_TEXT)) : [pressed];
  const about = field => ['type', 'name', 'id', 'role', 'placeholder', 'aria-label', 'autocomplete'].map(name => field.getAttribute(name) ?? '').join(' ');
  const searches = field => /search|query|filter|\bq\b|such|recherch|busca|søk|sök|検索|搜索/i.test(about(field)) || closest(field, at => roleOf(at) === 'search');
  const button = form && [...selectAll(form, SUBMITTERS)][0];
  const typed = (form ? fields : elementsIn(document).filter(each => matches(each, 'input, textarea') && !matches(each, NOT_FOR_TEXT))).filter(isVisible);
  const place = closest(pressed, at => matches(at, 'tr, li, dialog, form, article, [role=row], [role$=dialog]'));
  const action = form && (pressed.getAttribute('formaction') ?? form.getAttribute('action') ?? '');
  return {
    element: elementInWords(element),
    label: matches(pressed, 'body, html') ? '' : labelOf(pressed),
    icon: matches(pressed, 'body, html') ? '' : iconOf(pressed),
    handles: [pressed, parentOf(pressed), ...selectAll(pressed, '*')].filter(Boolean).slice(0, 8).flatMap(each => ['id', 'class', 'name', 'data-testid', 'src'].map(name => each.getAttribute(name) ?? '')).join(' '),
    address: link || form ? (URL.parse(link || action, document.baseURI)?.href ?? null) : null,
    around: place ? clip(squeeze(place.innerText), 160) : '',
    isLink: Boolean(link),
    isField,
    takesLines: isField && pressed.localName !== 'input',
    submits: Boolean(form) && (isField || matches(pressed, SUBMITTERS)),
    posts: Boolean(form) && /post/i.test(pressed.getAttribute('formmethod') ?? form.getAttribute('method')),
    isSearch: fields.length === 1 && (isField || Boolean(form)) && Boolean(searches(fields[0])),
    takesCard: Boolean(form) && fields.some(field => /\bcc-|card.?num|\bcv[cv]\b|\biban\b/i.test(about(field))),
    signsIn: typed.some(field => secretFields.has(field)) && typed.length <= 3 && typed.filter(field => field.type === 'password').length <= 1 && !typed.some(field => field.localName === 'textarea'),
    hasForm: Boolean(form),
    button: button ? labelOf(button) : '',
  };
};

// The messages that `assets/page/sockets.js` is holding back, each as [address, text]. Null while none are held.
let heldMessages = null;
addEventListener('errand-socket', event => {
  if (heldMessages) event.preventDefault();
  heldMessages?.push(JSON.parse(event.detail));
});

operations.holdMessages = () => (heldMessages ??= []);
operations.releaseMessages = (_, isAllowed) => {
  heldMessages = null;
  dispatchEvent(new CustomEvent('errand-socket-verdict', { detail: isAllowed }));
};

// All of the page that an action could be meant to change. Only a digest of it is kept.
operations.gist = () => {
  const stateOf = element => [
    element.checked, element.selectedIndex, element.open, element.scrollTop || undefined, matches(element, 'input, textarea') ? element.value : undefined,
    ...['aria-expanded', 'aria-selected', 'aria-checked', 'aria-pressed', 'src'].map(name => element.getAttribute(name)),
    shadowOf(element) ? textOf(element) : undefined,
  ].join('');
  return `${document.body?.innerText}${elementsIn(document).map(stateOf).join('')}`;
};
