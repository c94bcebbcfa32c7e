// Describes an element by all that might outlive a redesign.
import { childrenOf, clip, closest, isTextless, matches, memo, parentOf, selectAll, squeeze, styleOf, textOf } from './dom.js';
import { labelsOf, nameOf } from './names.js';
import { query } from './query.js';
import { roleOf } from './roles.js';

const HEADINGS = 'h1, h2, h3, h4, h5, h6, [role=heading]';
const MARGINS = { navigation: 'nav', complementary: 'aside', banner: 'header', contentinfo: 'footer' };
const SUGGESTIONS = /related|recommend|similar|suggest|also|up-?sell|cross-?sell|alternative/i;
const FORMER = /(^|[^a-z])(was|old|former|previous|before|compare|strike|struck|rrp|msrp)([^a-z]|$)/i;
const LONGEST_LABEL = 40;
const MOST_RIVALS = 8;

// Tags that touch in the markup still part their words.
export const spacedText = memo(element => {
  const parts = [];
  const walker = document.createTreeWalker(element.shadowRoot ?? element, NodeFilter.SHOW_TEXT);
  while (parts.length < 60 && walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    if (data.trim() && (!parentElement || textOf(parentElement))) parts.push(data);
  }
  return clip(squeeze(parts.length > 0 ? parts.join(' ') : textOf(element)), 200);
});

const stepTo = memo(element => {
  let place = 1;
  for (let at = element.previousElementSibling; at; at = at.previousElementSibling) if (at.localName === element.localName) place++;
  return `/${element.localName}[${place}]`;
});
const xpathOf = memo(element => (element ? xpathOf(parentOf(element)) + stepTo(element) : ''));
const idPathOf = memo(element => (!element ? '' : element.getAttribute('id') ? `id("${element.getAttribute('id')}")` : idPathOf(parentOf(element)) + stepTo(element)));
const headingsIn = memo(root => [...selectAll(root, HEADINGS)]);

function headingBefore(element) {
  const before = heading => heading.compareDocumentPosition(element) === Node.DOCUMENT_POSITION_FOLLOWING;
  const heading = headingsIn(element.getRootNode()).findLast(before);
  const { host } = element.getRootNode();
  return heading ? clip(spacedText(heading), 80) : host ? headingBefore(host) : '';
}

function columnAndRow(cell) {
  const [row, top] = [cell.parentElement, cell.closest('table')?.rows[0]];
  const column = top && top !== row && top.querySelector('td') === null ? top.cells[cell.cellIndex] : null;
  return [column, cell.cellIndex > 0 && row.cells[0]].filter(Boolean).map(spacedText).join(' ');
}

// The last few words before it, within its own corner of the page. Other figures, such as an old price, are passed over.
function wordsBefore(element) {
  for (let at = element, depth = 0; at && at !== document.body && depth < 4; at = parentOf(at), depth++) {
    if (at.localName === 'td' && at.parentElement?.cells) return columnAndRow(at);
    for (let node = at.previousSibling; node; node = node.previousSibling) {
      const isElement = node.nodeType === Node.ELEMENT_NODE;
      const text = isElement ? (isTextless(node) ? '' : spacedText(node)) : node.nodeType === Node.TEXT_NODE ? squeeze(node.data) : '';
            const isOwnFigure = isElement && /^\d[^:]*$/.test(text) && !styleOf(node).display.startsWith('inline');
      if (isOwnFigure || !/\p{L}{2}/u.test(text)) continue;
      const standsApart = isElement && (matches(node, `${HEADINGS}, button, nav, header`) || node.querySelector(HEADINGS));
      return standsApart || text.length > LONGEST_LABEL || /\p{Sc}/u.test(text) ? '' : text;
    }
    // As in "120 stars".
    const after = depth === 0 && /^[\d.,\s]+k?$/.test(textOf(at)) ? spacedText(parentOf(at)).replace(spacedText(at), '').trim() : '';
    if (/^\p{L}[\p{L} ]{1,20}$/u.test(after) && !parentOf(at).querySelector(HEADINGS)) return after;
  }
  return '';
}

// A card is a corner of the page about something else: it leads there, and the page's own heading is not in it.
function marginOf(element) {
  const margin = closest(element, at => MARGINS[roleOf(at)]);
  if (margin) return MARGINS[roleOf(margin)];
  const isAside = at => !at.querySelector('h1') && (SUGGESTIONS.test(`${at.getAttribute('class')} ${at.getAttribute('id')}`) || (textOf(at).length < 200 && at.querySelector(matches(at, 'a[href]') ? 'img, h2, h3, h4' : ':scope > a[href] img')));
  return closest(element, at => at !== document.body && at !== document.documentElement && isAside(at)) ? 'card' : '';
}

export function fingerprintOf(element) {
  const attribute = name => clip(element.getAttribute(name) ?? '', 200);
  const { x, y, width, height } = element.getBoundingClientRect();
  const [text, role] = [spacedText(element), roleOf(element) ?? ''];
  const around = closest(parentOf(element), at => spacedText(at) !== text);
  return {
    ...Object.fromEntries(['id', 'name', 'class', 'alt', 'type', 'title', 'placeholder'].map(name => [name, attribute(name)])),
    tag: element.localName,
    href: typeof element.href === 'string' ? clip(element.href, 300) : '',
    text,
    neighbor_text: around ? spacedText(around) : '',
    xpath: xpathOf(element),
    id_xpath: idPathOf(element),
    box: [x + scrollX, y + scrollY, width, height].map(Math.round),
    role,
    accessible_name: role && element.childElementCount < 10 ? clip(nameOf(element), 100) : '',
    mark: attribute('data-testid') || attribute('itemprop'),
    label: clip((element.labels && squeeze(labelsOf(element)[0] ?? '')) || wordsBefore(element), 80),
    heading: headingBefore(element),
    margin: marginOf(element),
    font_size: parseFloat(styleOf(element).fontSize) || 0,
    struck: FORMER.test(attribute('class')) || Boolean(closest(element, at => styleOf(at).textDecorationLine.includes('line-through'))),
  };
}

// The nearest other values of its sort, figures or words.
function rivalsOf(element) {
  const isFigure = each => /\d/.test(textOf(each));
  const rivals = [];
  let budget = 300;
  const gather = other => {
    if (budget-- <= 0 || rivals.length >= MOST_RIVALS || !textOf(other).trim()) return;
    const hasOwnText = [...other.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
    if (hasOwnText && isFigure(other) === isFigure(element)) rivals.push(other);
    childrenOf(other).forEach(gather);
  };
  for (let at = element; parentOf(at) && at !== document.body && budget > 0 && rivals.length < MOST_RIVALS; at = parentOf(at)) {
    for (const other of childrenOf(parentOf(at))) if (other !== at) gather(other);
  }
  return rivals.map(rival => ({ ...fingerprintOf(rival), neighbor_text: '', id_xpath: '' }));
}

export const landmarkOf = found => ({ element: fingerprintOf(found[0]), count: found.length, texts: found.slice(0, 20).map(spacedText) });

// A fingerprint is never worth a failed step, so whatever goes wrong gives none.
export function traceOf({ steps, read }) {
  try {
    const found = query(steps);
    return found.length === 0 ? null : { ...landmarkOf(found), rivals: read ? rivalsOf(found[0]) : [] };
  } catch {
    return null;
  }
}
