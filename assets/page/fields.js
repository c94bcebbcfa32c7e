// Readies fields for typing, chooses options, and keeps secrets and the clipboard to this run.
import { Mistake, activeElement, elementsIn, forget, hold, isFrame, matches, preview, secretFields, squeeze } from './dom.js';
import { control, isDisabled, missing, unready } from './pointer.js';
import { single } from './query.js';
import { NotYet } from './watch.js';

const TYPED = ['text', 'email', 'number', 'password', 'search', 'tel', 'url'];
const SET_DIRECTLY = ['color', 'date', 'datetime-local', 'month', 'range', 'time', 'week'];

let typingSecret = false;
let clipboard = '';

let announcing = false;
export const isAnnouncing = () => announcing;

function announce(field) {
  announcing = true;
  field.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  field.dispatchEvent(new Event('change', { bubbles: true }));
  announcing = false;
}

export function isEditable(element) {
  const field = control(element);
  if (!matches(field, 'input, textarea, select, [aria-readonly], [role=textbox]') && !field.isContentEditable) {
    throw new Mistake(`${preview(field)} is not an input, a textarea or an editable element.`);
  }
  return !isDisabled(field) && !field.hasAttribute('readonly') && field.getAttribute('aria-readonly') !== 'true';
}

function selectContents(field) {
  field.focus();
  if (field.select) field.select();
  else getSelection().selectAllChildren(field);
}

export const holdsSecret = element => [...secretFields].some(field => field.contains(element) || (element.contains(field) && field.textContent));

// Chromium has one clipboard for all runs, so nothing is ever put on it or taken from it.
function onClipboardEvent(event) {
  if (!event.isTrusted) return;
  const field = activeElement();
  const touchesSecret = [...secretFields].some(each => each === field || getSelection().containsNode(each, true));
  if (event.type === 'dragstart' && !touchesSecret) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (event.type !== 'paste' && (touchesSecret || field?.type === 'password')) return;
  const clipboardData = new DataTransfer();
  if (event.type === 'paste') clipboardData.setData('text/plain', clipboard);
  const usual = event.composedPath()[0].dispatchEvent(new ClipboardEvent(event.type, { clipboardData, bubbles: true, cancelable: true, composed: true }));
  if (event.type === 'paste') {
    if (usual && clipboard) document.execCommand('insertText', false, clipboard);
    return;
  }
  const copied = usual ? String(getSelection()) : clipboardData.getData('text/plain');
  if (copied) errandCopied(copied);
  if (usual && event.type === 'cut') document.execCommand('delete');
}

const onCopyButton = event => errandCopied(String(event.detail));

// The secrets that this run has typed on this site. Going back, or a "show password" button, puts one in a new field.
export const typedSecrets = [];

export function markSecretFields() {
  if (typedSecrets.length === 0) return;
  for (const field of elementsIn(document)) {
    if (matches(field, 'input, textarea') && typedSecrets.some(secret => field.value.includes(secret))) secretFields.add(field);
  }
  forget();
}

// A page may move the focus from box to box while a code is typed.
const onTyping = () => (typingSecret ? secretFields.add(activeElement()) : markSecretFields());

export function listenToFields() {
  if (attended) return;
  for (const type of ['copy', 'cut', 'paste', 'dragstart']) addEventListener(type, onClipboardEvent, { capture: true });
  for (const type of ['keydown', 'beforeinput', 'input']) addEventListener(type, onTyping, { capture: true });
  addEventListener('errand-clipboard', onCopyButton);
}

function optionMatches(option, { any, value, label, index }) {
  const labelled = text => squeeze(option.label) === squeeze(text);
  if (any !== undefined) return option.value === any || labelled(any);
  return (value === undefined || option.value === value) && (label === undefined || labelled(label)) && (index === undefined || option.index === index);
}

export const fieldOperations = {
  // True if the text is still to be typed. A secret goes in here, in one step, so that no other frame can take the focus first.
  fill(target, text, { force, secret }) {
    const element = single(target);
    if (!element) return missing();
    const field = control(element);
    const problem = force ? null : unready(element, { enabled: true });
    if (problem) return problem;
    if (!isEditable(field) && !force) return new NotYet(`${preview(field)} is read-only`);
    const type = field.localName === 'input' ? field.type : field.localName === 'select' ? 'select' : 'text';
    if (!TYPED.includes(type) && !SET_DIRECTLY.includes(type)) throw new Mistake(`${preview(field)} cannot be filled.`);
    if (type === 'number' && Number.isNaN(Number(text))) throw new Mistake(`${preview(field)} takes only numbers.`);
    if (secret) secretFields.add(field);
    selectContents(field);
    if (SET_DIRECTLY.includes(type)) {
      field.value = text.trim();
      if (field.value !== (type === 'color' ? text.trim().toLowerCase() : text.trim())) throw new Mistake(`That is not a value for a ${type} field.`);
      announce(field);
      return false;
    }
    if (!activeElement()?.contains(field) || activeElement() === document.body && !field.isContentEditable) {
      if (!activeElement()?.matches('input, textarea') || field.closest('[inert]') || document.querySelector(':modal')?.contains(field) === false) {
        return new NotYet(`${preview(field)} cannot take the focus`, true);
      }
    }
    if (!secret) return true;
    typingSecret = true;
    document.execCommand('insertText', false, text);
    typingSecret = false;
    return false;
  },

  focus(target) {
    const element = single(target);
    if (!element) return missing();
    const hadFocus = activeElement() === element;
    element.focus();
    if (!hadFocus && element.localName === 'input' && element.selectionStart !== null) element.setSelectionRange(0, 0);
    return null;
  },

  blur(target) {
    const element = single(target);
    if (!element) return missing();
    element.blur();
    return null;
  },

  hasFocus: () => document.hasFocus(),

  focusedFrame() {
    const active = activeElement();
    if (isFrame(active)) return { frame: hold(active) };
    return active && matches(active, 'input, textarea, select, button, a') ? 'field' : 'unknown';
  },

  typingSecret(_, on) {
    typingSecret = on;
    return !isFrame(activeElement()) && document.hasFocus();
  },

  setClipboard(_, text) {
    clipboard = text;
    return null;
  },

  select(target, wanted, force) {
    const element = single(target);
    if (!element) return missing();
    const list = control(element);
    if (list.localName !== 'select') throw new Mistake(`${preview(list)} is not a <select>. Click it, then click the option.`);
    const problem = force ? null : unready(list, { enabled: true });
    if (problem) return problem;
    const options = [...list.options];
    const matching = wanted.map(each => options.find(option => optionMatches(option, each)));
    const chosen = list.multiple ? matching : matching.filter(Boolean).slice(0, 1);
    if (chosen.includes(undefined) || (wanted.length > 0 && chosen.length === 0)) {
      return new NotYet(`there is no such option among ${JSON.stringify(options.slice(0, 20).map(option => option.label))}`);
    }
    if (!force && chosen.some(option => option.matches(':disabled'))) return new NotYet('the option is disabled');
    list.selectedIndex = -1;
    for (const option of chosen) option.selected = true;
    announce(list);
    return chosen.map(option => option.value);
  },

  fileInput(target, count) {
    const element = single(target);
    if (!element) return missing();
    const field = control(element);
    if (field.type !== 'file') throw new Mistake(`${preview(field)} is not a file input.`);
    if (count > 1 && !field.multiple) throw new Mistake(`${preview(field)} takes one file.`);
    if (count === 0) {
      field.value = '';
      announce(field);
    }
    return hold(field);
  },
};
