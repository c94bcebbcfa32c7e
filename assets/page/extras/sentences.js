// Joins the inline parts of a sentence into one node of the outline, with its links and values under it.
import { drawnChildren, matches, secretFields, selectAll, squeeze, styleOf } from '../dom.js';
import { isConcealed, isFaded, isStruck, isUndrawn } from './tree.js';

const isInline = element =>
  ['inline', 'contents'].includes(styleOf(element).display) &&
  [element, ...selectAll(element, '*')].every(part => !matches(part, 'input, select, textarea, button, iframe, svg, canvas') && /^(inline|contents|none)/.test(styleOf(part).display));

// Raised cents follow the whole number with no space in the markup.
const joinTexts = parts => parts.reduce((text, part) => (/\d$/.test(text) && /^\d/.test(part) ? `${text} ${part}` : text + part), '');

function inlineText(element) {
  if (element.localName === 'br') return ' ';
  if (isUndrawn(element) || isFaded(element) || isConcealed(element) || secretFields.has(element)) return '';
  const textOfChild = child => (child.nodeType === Node.ELEMENT_NODE ? inlineText(child) : child.nodeType === Node.TEXT_NODE ? child.data : '');
  const text = joinTexts(drawnChildren(element).map(textOfChild));
  return isStruck(element) && text.trim() ? `~~${text.trim()}~~` : text;
}

function sentenceOf(holder, run) {
  const nodes = run.flatMap(branch => branch.nodes);
  const text = squeeze(joinTexts(run.map(branch => (branch.element ? inlineText(branch.element) : branch.text))));
  const hasOwnWords = run.some(branch => !branch.element && branch.nodes.length > 0 && /\p{L}/u.test(branch.text));
  if (nodes.length < 2 || !(hasOwnWords || (nodes.every(node => node.role === 'text') && text.length < 200))) return run;
  // A script may have to read a value by itself. An agent has it in the sentence already.
  const partOf = node => (node.role !== 'text' ? [node] : node.element !== holder && /\d/.test(node.text) ? [{ ...node, isPart: true }] : []);
  return [{ nodes: [{ element: holder, role: 'text', text, children: nodes.flatMap(partOf) }] }];
}

// A branch is a child element with its nodes, or a text with its node if it has one.
export function joinSentences(holder, branches) {
  const joined = [];
  let run = [];
  for (const branch of branches) {
    if (!branch.element || branch.nodes.length === 0 || isInline(branch.element)) {
      run.push(branch.element && branch.nodes.length === 0 && !isInline(branch.element) ? { text: ' ', nodes: [] } : branch);
      continue;
    }
    joined.push(...sentenceOf(holder, run), branch);
    run = [];
  }
  return joined.concat(sentenceOf(holder, run));
}
