// Controls that have no role: what a script listens to, or what looks as if it did. And words for those that have none.
import { clip, matches, parentOf, selectAll, squeeze, styleOf } from '../dom.js';
import { stableClasses } from './locate.js';

// Only the browser knows of listeners, so the daemon tells this world of them before each outline.
const listened = () => (globalThis.listenedElements instanceof WeakSet ? globalThis.listenedElements : null);
const hasCursor = (element, cursors) => cursors.includes(styleOf(element).cursor) && styleOf(element).cursor !== (parentOf(element) && styleOf(parentOf(element)).cursor);

export const isListened = element => Boolean(listened()?.has(element)) || matches(element, '[onclick], [onmousedown]');
export const isDraggable = element => element.getAttribute('draggable') === 'true' || hasCursor(element, ['move', 'grab']) || /draggable|sortable-handle/.test(element.getAttribute('class'));
export const looksClickable = element => hasCursor(element, ['pointer']) || isDraggable(element) || matches(element, '[tabindex]:not([tabindex^="-"])');

const fileName = address => /([^/?#"]+)\.\w{3,4}(?:[?#")]|$)/.exec(address?.startsWith('data:') || address?.includes('"data:') ? '' : (address ?? ''))?.[1];

export function iconOf(element) {
  const parts = [element, ...selectAll(element, '*')].slice(0, 5);
  const said = parts.flatMap(part => ['aria-label', 'title', 'alt', 'data-tooltip', 'data-tooltip-content'].map(name => part.getAttribute(name))).find(Boolean);
  const drawn = parts.flatMap(part => [part.localName === 'use' && part.href.baseVal.split('#').at(-1), fileName(part.getAttribute('src')), fileName(styleOf(part).backgroundImage), fileName(styleOf(part).content)]);
  const marked = parts.flatMap(part => [part.getAttribute('id'), part.getAttribute('name'), part.getAttribute('data-testid'), ...stableClasses(part).reverse()]);
  // The name of a sheet of icons says nothing, and nor does a class that another spells out further.
  const names = [...new Set([...drawn, ...marked])].filter(name => name && !/\d+x\d+|sprite/.test(name));
  return clip(squeeze(said ?? names.filter(name => !names.some(other => other.startsWith(`${name}-`))).join(' ')), 70);
}

export function placeOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return `${Math.round(width)}x${Math.round(height)} at ${Math.round(x + scrollX)},${Math.round(y + scrollY)}`;
}

// For a control with no name: what its icon, its markup or its colour says of it.
export function hintsOf(element) {
  const isShape = element instanceof SVGGeometryElement || element instanceof SVGTextElement;
  const colour = isShape ? (element.getAttribute('fill') ?? styleOf(element).fill) : element.childElementCount === 0 && !matches(element, 'button, input') && styleOf(element).backgroundColor;
  const hasColour = colour && !['rgba(0, 0, 0, 0)', 'none'].includes(colour);
  const icon = iconOf(element);
  return [isShape && element.localName, icon && `icon: ${icon}`, hasColour && colour.replaceAll(' ', ''), (isShape || hasColour || /slider/.test(icon) || matches(element, 'svg, canvas') || element.clientHeight > 60) && placeOf(element)].filter(Boolean);
}
