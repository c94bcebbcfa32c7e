// What the agent points at: finding it by reference, by position or by focus, and saying what pressing it would do.
import { Mistake, activeElement, clip, closest, elementsIn, hold, isFrame, matches, parentOf, selectAll, shadowOf, squeeze, textOf } from '../dom.js';
import { operations } from '../main.js';
import { nameOf } from '../names.js';
import { elementAt } from '../pointer.js';
import { single } from '../query.js';
import { roleOf } from '../roles.js';
import { CONTROLS } from './locate.js';
import { outlined } from './outline.js';
import { elementInWords } from './view.js';

const SUBMITTERS = 'button:not([type=button], [type=reset]), input:is([type=submit], [type=image])';
const NOT_FOR_TEXT = '[type=submit], [type=image], [type=button], [type=reset], [type=checkbox], [type=radio], [type=file]';

// The outline that the model was shown. A later one numbers the nodes afresh.
let pinned = [];
operations.pin = () => void (pinned = outlined.nodes);

operations.indicate = (_, { reference, point }) => {
  const element = reference ? pinned[Number(reference.slice(1)) - 1]?.element : point ? elementAt({ x: point[0], y: point[1] }) : (activeElement() ?? document.body);
  if (!element?.isConnected) throw new Mistake(point ? 'Nothing is at that position.' : `${reference} is not on the page as it is now.`);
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
    const place = closest(pressed, at => matches(at, 'tr, li, dialog, form, article, [role=row], [role$=dialog]'));
  const action = form && (pressed.getAttribute('formaction') ?? form.getAttribute('action') ?? '');
  return {
    element: elementInWords(element),
    label: matches(pressed, 'body, html') ? '' : labelOf(pressed),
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
    button: button ? labelOf(button) : '',
  };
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
