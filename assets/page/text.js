// Matching elements by their text.
import { isTextless, shadowOf, squeeze, textOf } from './dom.js';

// A pattern is {text, exact} or a RegExp's {source, flags}.
export function tester(pattern) {
  if (pattern.source !== undefined) {
    const expression = new RegExp(pattern.source, pattern.flags);
    return text => expression.test(text);
  }
  const wanted = squeeze(pattern.text);
  if (pattern.exact) return text => squeeze(text) === wanted;
  const lower = wanted.toLowerCase();
  return text => squeeze(text).toLowerCase().includes(lower);
}

// True of the smallest element that holds the text.
export function ownsText(element, test) {
  if (isTextless(element) || !test(textOf(element))) return false;
  if (shadowOf(element) && test(textOf(shadowOf(element)))) return false;
  for (let child = element.firstElementChild; child; child = child.nextElementSibling) {
    if (!isTextless(child) && test(textOf(child))) return false;
  }
  return true;
}

// True if one run of text directly in the element is exactly this.
export function hasTextNode(element, text) {
  if (textOf(element) === '') return text === '' && !isTextless(element);
  const runs = [''];
  for (const child of element.childNodes) {
    if (child.nodeType === Node.TEXT_NODE) runs[runs.length - 1] += child.data;
    else if (child.nodeType === Node.ELEMENT_NODE) runs.push('');
  }
  if (element.localName === 'input') runs.push(textOf(element));
  return runs.some(run => squeeze(run) === squeeze(text));
}

export const unquote = text => (/^(["']).*\1$/s.test(text) ? text.slice(1, -1).replace(/\\(.)/gs, '$1') : text);
