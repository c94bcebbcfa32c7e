// Tells the daemon what a person does. It listens only where one is at the page, and hears only real input.
import { closest, forget, hold, isVisible, matches, styleOf } from '../dom.js';
import { isAnnouncing } from '../fields.js';
import { roleOf } from '../roles.js';
import { CONTROLS } from './locate.js';
import { elementInWords, isPassword } from './view.js';

const TOGGLES = 'input[type=checkbox], input[type=radio]';
const BUTTONS = 'input:is([type=submit], [type=button], [type=reset], [type=image])';
const SLIP = 6;

const targetOf = event => event.composedPath().find(node => node instanceof Element);
const takesText = element => element.isContentEditable || (matches(element, 'input, textarea') && !matches(element, `${TOGGLES}, ${BUTTONS}, [type=file]`));

function report(deed, element, described = element && elementInWords(element)) {
  errandRecorded(JSON.stringify({ deed, element: described, key: element ? hold(element) : 0, secret: Boolean(element) && isPassword(element) }));
}

// None where the click only leads to typing or choosing, which are heard by themselves.
function clickedIn(element) {
  const pointsAlone = at => styleOf(at).cursor === 'pointer' && (!at.parentElement || styleOf(at.parentElement).cursor !== 'pointer');
  const meant = closest(element, at => CONTROLS.has(roleOf(at)) || matches(at, 'label, summary, a, input, select') || pointsAlone(at)) ?? element;
  const field = meant.control ?? meant;
  const isHeardElsewhere = (takesText(field) && !field.readOnly) || matches(field, 'select, select option') || (matches(field, TOGGLES) && isVisible(field));
  return isHeardElsewhere || matches(meant, 'html, body') ? null : meant;
}

let pressed = null;
const firstSeen = new WeakMap();

const recorders = {
  // Described now, since the page may change or go as soon as it hears of the press.
  mousedown(event) {
    const element = event.button === 0 && clickedIn(targetOf(event));
    pressed = element && { element, described: elementInWords(element), x: event.screenX, y: event.screenY };
  },
  mouseup(event) {
    if (pressed && Math.hypot(event.screenX - pressed.x, event.screenY - pressed.y) < SLIP) {
      report(event.detail === 2 ? 'double_click' : 'click', pressed.element, pressed.described);
    }
    pressed = null;
  },
  input(event) {
    const field = targetOf(event);
    if (!takesText(field)) return;
    if (!firstSeen.has(field)) firstSeen.set(field, elementInWords(field));
    const isCode = field.getAttribute('autocomplete') === 'one-time-code';
    report(isCode ? 'code' : { fill: field.value ?? field.innerText }, field, firstSeen.get(field));
  },
  change(event) {
    const field = targetOf(event);
    if (matches(field, TOGGLES) && isVisible(field)) report({ check: field.checked }, field);
    if (matches(field, 'select')) report({ choose: Array.from(field.selectedOptions, option => option.label) }, field);
  },
  keydown(event) {
    const [element, { key }] = [targetOf(event), event];
    const isPage = matches(element, 'html, body');
    const screens = { PageDown: 1, PageUp: -1, ' ': isPage ? 1 : 0 }[key];
    if (screens && !takesText(element)) return report({ scroll: Math.round(screens * innerHeight * 0.9) });
    if (event.isComposing || matches(element, `select, ${TOGGLES}`) || (key === 'Enter' && matches(element, 'textarea'))) return;
    const works = ['Enter', 'Escape'].includes(key) || (!isPage && (['ArrowDown', 'ArrowUp'].includes(key) || (key === ' ' && !takesText(element))));
    if (works) report({ press: key === ' ' ? 'Space' : key }, isPage ? null : element, firstSeen.get(element));
  },
  wheel: event => report({ scroll: Math.round(event.deltaY) }),
};

function record(event) {
  // errand itself chooses options and sets dates for a person at a terminal.
  if (!event.isTrusted && !isAnnouncing()) return;
  forget();
  recorders[event.type](event);
}

if (attended) for (const type of Object.keys(recorders)) addEventListener(type, record, { capture: true, passive: true });
