// The page as the readers take it: its drawn tree, with what styles and layout say of each element.
import { drawnChildren, hold, isFrame, isVisible, matches, secretFields, styleOf } from '../dom.js';
import { operations } from '../main.js';
import { missing } from '../pointer.js';
import { query } from '../query.js';
import { NotYet, nextFrame, pause, quietFor } from '../watch.js';

// The same bits as in src/reader/document.rs.
const FLAG = { hidden: 1, block: 2, struck: 4, floating: 8, picked: 16, chosen: 32, disabled: 64 };
const KEPT_ATTRIBUTE = /^(id|class|role|alt|title|lang|rel|for|type|name|property|content|datetime|colspan|placeholder|item(prop|type|scope)|aria-(label|busy|current)|data-(test-?id|test|qa))$/;
const SKIPPED_TAGS = new Set(['style', 'noscript', 'template', 'link', 'base']);
const OPAQUE_TAGS = new Set(['svg', 'textarea', 'video', 'audio', 'canvas', 'iframe', 'object']);
const MOST_SCROLL_STEPS = 30;
const GROWTH_MS = 700;

const isData = script => /json/i.test(script.type);

// Text that is there for screen readers alone.
function isClipped(element, style) {
  if (style.position !== 'absolute' || matches(element, 'input, select')) return false;
  const box = element.getBoundingClientRect();
  return (style.overflow !== 'visible' && (box.width <= 1 || box.height <= 1)) || box.right + scrollX < -500 || (style.clip !== 'auto' && box.width <= 1);
}

function flagsOf(element, style, isInHidden) {
  const isFolded = element.parentNode?.localName === 'details' && !element.parentNode.open && element.localName !== 'summary';
  const isHidden = isInHidden || isFolded || style.display === 'none' || isClipped(element, style);
  const says = name => element.getAttribute(name) === 'true';
  return (isHidden && FLAG.hidden) | (!/^(inline|contents|ruby)/.test(style.display) && FLAG.block) |
    (style.textDecorationLine.includes('line-through') && FLAG.struck) | (style.position === 'fixed' && FLAG.floating) |
    ((element.checked === true || element.selected === true || ['aria-checked', 'aria-selected', 'aria-pressed'].some(says)) && FLAG.chosen) |
    ((matches(element, ':disabled, [disabled]') || says('aria-disabled')) && FLAG.disabled);
}

function attributesOf(element, tag, isShown) {
  const kept = {};
  for (const name of Element.prototype.getAttributeNames.call(element)) if (KEPT_ATTRIBUTE.test(name)) kept[name] = element.getAttribute(name);
  if (element.hasAttribute('href')) kept.href = typeof element.href === 'string' ? element.href : element.getAttribute('href');
  if (tag === 'option' || (tag === 'input' && ['radio', 'checkbox'].includes(element.type))) kept.value = element.value;
  if (tag === 'img') {
    // A lazy picture has its final address in data-src, whether or not it has loaded.
    const address = element.getAttribute('data-src') || element.getAttribute('src');
    const source = address ? URL.parse(address, element.baseURI) : null;
    kept.src = source?.protocol.startsWith('http') ? source.href : '';
    kept.width = element.getAttribute('width') ?? (element.naturalWidth ? String(element.width) : '');
  }
  if (isShown && isFrame(element) && isVisible(element)) Object.assign(kept, { frame: String(hold(element)), src: element.src ?? '', width: String(element.clientWidth) });
  return kept;
}

// A node is [depth, tag, text, flags, font size, attributes], in document order. A text node has no tag.
function flatten(picked) {
  const nodes = [];
  const pending = [[document.documentElement, 0, false, false]];
  while (pending.length > 0) {
    const [node, depth, isInHidden, isInvisible] = pending.pop();
    if (node.nodeType === Node.TEXT_NODE) nodes.push([depth, '', node.data, isInHidden || isInvisible ? FLAG.hidden : 0, 0, {}]);
    if (node.nodeType !== Node.ELEMENT_NODE || secretFields.has(node)) continue;
    const tag = node instanceof HTMLFormElement ? 'form' : node.localName;
    if (tag === 'script' ? !/ld\+json/i.test(node.type) : SKIPPED_TAGS.has(tag) && !matches(node, 'link[itemprop], link[rel=canonical], link[rel=next]')) continue;
    const style = isInHidden ? { display: 'none', textDecorationLine: '' } : styleOf(node);
    const flags = flagsOf(node, style, isInHidden) | (picked.has(node) && FLAG.picked);
    const isHidden = Boolean(flags & FLAG.hidden);
    nodes.push([depth, tag, '', flags, parseFloat(style.fontSize) || 0, attributesOf(node, tag, !isHidden)]);
    if (tag === 'input' && ['submit', 'button'].includes(node.type)) nodes.push([depth + 1, '', node.value, flags & FLAG.hidden, 0, {}]);
    if (OPAQUE_TAGS.has(tag)) continue;
    for (const child of drawnChildren(node).reverse()) pending.push([child, depth + 1, isHidden, style.visibility !== 'visible']);
  }
  return nodes;
}

// Whether anything can change the page once it has loaded.
operations.isScripted = () => [...document.scripts].some(script => !isData(script)) || document.querySelector('iframe, frame, [onload], meta[http-equiv=refresh i]') !== null;

// The nodes are passed on as text, so that only the reader's process parses them.
operations.document = target => {
  const picked = new Set(target ? query(target.steps) : []);
  if (target && picked.size === 0) return missing();
  const nodes = document.documentElement ? flatten(picked) : [];
  const frames = nodes.flatMap(node => (node[5].frame ? [Number(node[5].frame)] : []));
  return { url: location.href, nodes: JSON.stringify(nodes.map(node => (node[2].isWellFormed() ? node : node.with(2, node[2].toWellFormed())))), frames, at: performance.now() };
};

operations.changedSince = (_, at) => (performance.now() - quietFor() > at + 1 || performance.now() < at ? null : new NotYet('the page has not changed'));

// Brings all of the page into view, and lets it grow at its end up to `rounds` times.
operations.scrollThrough = async (_, rounds) => {
  const [start, height] = [scrollY, () => document.scrollingElement?.scrollHeight ?? 0];
  if (height() <= innerHeight) return null;
  for (let [top, round] = [0, 0]; round < rounds; round++) {
    const end = height();
    const step = Math.max(innerHeight * 0.9, (end - top) / MOST_SCROLL_STEPS);
    for (; top < end; top += step) {
      scrollTo({ top: top + step, behavior: 'instant' });
      await nextFrame();
      await nextFrame();
    }
    const deadline = performance.now() + GROWTH_MS;
    while (height() <= end && performance.now() < deadline) await pause(50);
    if (height() <= end) break;
    top = end - innerHeight;
  }
  scrollTo({ top: start, behavior: 'instant' });
  return null;
};
