// What a line of the outline says of its element in brackets: its state, its value and where it leads.
import { activeElement, clip, matches, secretFields, shownText, squeeze } from '../dom.js';
import { STATES } from '../roles.js';
import { hintsOf, isDraggable, placeOf } from './clickable.js';
import { CONTROLS } from './locate.js';
import { isStruck } from './tree.js';
import { isPassword } from './view.js';

const isCurrent = element => !['false', null].includes(element.getAttribute('aria-current')) || /(^|[\s-])(active|current|selected)(\s|$)/.test(element.getAttribute('class'));

function valueDetails(field, role) {
  const details = [];
  if (field.localName === 'select') details.push(`options: ${clip(Array.from(field.options, option => option.label).join(' | '), 400)}`);
  if (field.localName === 'input' && role === 'textbox' && field.type !== 'text') details.push(field.type);
  if (role === 'slider') details.push(`${field.getAttribute('aria-valuemin') ?? (field.min || 0)} to ${field.getAttribute('aria-valuemax') ?? (field.max || 100)}`);
  if (['button', 'checkbox', 'radio'].includes(role)) return details;
  const native = field.localName === 'select' ? Array.from(field.selectedOptions, option => option.label).join(', ') : matches(field, 'input, textarea') ? field.value : null;
  const value = native ?? field.getAttribute('aria-valuetext') ?? field.getAttribute('aria-valuenow') ?? (field.isContentEditable ? field.innerText.trim() : '');
  if (value) details.push(isPassword(field) || secretFields.has(field) ? 'filled' : `value: ${JSON.stringify(clip(value, field.localName === 'textarea' ? 1000 : 100))}`);
  return details;
}

export function detailsOf({ element, role, text, children, field = element }) {
  const isControl = CONTROLS.has(role) || role === 'clickable';
  const says = name => field.getAttribute(name) === 'true';
  const states = {
    checked: STATES.checked(field) === true,
    selected: STATES.selected(field) === true,
    pressed: STATES.pressed(field) === true,
    expanded: STATES.expanded(field) === true,
    collapsed: STATES.expanded(field) === false,
    'opens a menu': !['false', null].includes(element.getAttribute('aria-haspopup')),
    disabled: STATES.disabled(field) === true,
    'read-only': field.hasAttribute('readonly') || says('aria-readonly'),
    invalid: says('aria-invalid'),
    focused: isControl && activeElement() === field,
    current: (isControl || role === 'listitem') && isCurrent(element) && STATES.selected(field) !== true,
    'struck out': isStruck(element),
    [`h${STATES.level(element)}`]: role === 'heading',
  };
  const details = Object.keys(states).filter(state => states[state]);
  if (isControl) details.push(...valueDetails(field, role));
  const isField = matches(field, 'input:not([type=button], [type=submit]), textarea, select') || field.isContentEditable;
  // A custom dropdown's name is often a tooltip, where people go by the words on it.
  const shown = isControl && !isField && children.length === 0 && !secretFields.has(element) ? squeeze(shownText(element)) : '';
  if (shown && !text.toLowerCase().includes(shown.toLowerCase()) && element.hasAttribute('aria-label')) details.push(`shows: ${JSON.stringify(clip(shown, 60))}`);
  const isNameless = !/[\p{L}\p{N}]/u.test(text) && !children.some(child => child.text || child.children.length > 0);
  if (isControl && isField && isNameless && (field.name || field.id)) details.push(`name: ${clip(field.name || field.id, 40)}`);
  if (isControl && !isField && (isNameless || element instanceof SVGTextElement)) details.push(...hintsOf(element));
  if (role === 'canvas' || (isControl && isDraggable(element))) details.push(role === 'canvas' ? placeOf(element) : `draggable, ${placeOf(element)}`);
  const target = role === 'link' && element.getAttribute('href')?.replace(/\s/g, '');
  if (target && target !== '#') details.push(clip(target.replace(location.origin, ''), 60));
  return details.length > 0 ? ` [${details.join(', ')}]` : '';
}
