// Accessible names, after the W3C's name computation.
import { childrenOf, drawnChildren, elementsIn, memo, secretFields, squeeze, styleOf, textOf } from './dom.js';
import { isAriaHidden, roleOf, words } from './roles.js';

const FROM_CONTENT = words('button cell checkbox columnheader gridcell heading link menuitem menuitemcheckbox menuitemradio option radio row rowheader switch tab tooltip treeitem');
const FROM_CONTENT_WITHIN = words('caption code contentinfo definition deletion emphasis generic insertion list listitem mark none paragraph presentation region rowgroup strong subscript superscript table term time');
const NAMELESS = words('caption code definition deletion emphasis generic insertion mark paragraph presentation strong subscript superscript term time');
const CAPTIONS = { __proto__: null, fieldset: 'legend', figure: 'figcaption', table: 'caption' };

function labellers(element, attribute = 'aria-labelledby') {
  const ids = element.getAttribute(attribute)?.split(/\s+/).filter(Boolean) ?? [];
  return ids.map(id => element.getRootNode().getElementById?.(id)).filter(Boolean);
}

// The texts that getByLabel looks at.
export function labelsOf(element) {
  const named = labellers(element);
  if (named.length > 0) return named.map(textOf);
  const label = element.getAttribute('aria-label');
  return label?.trim() ? [label] : Array.from(element.labels ?? [], textOf);
}

function generated(element, pseudo) {
  const { content, display, visibility } = getComputedStyle(element, pseudo);
  if (['none', 'normal', ''].includes(content) || display === 'none' || visibility === 'hidden') return '';
  const spoken = content.replace(/url\("(?:[^"\\]|\\.)*"\)/g, '').split(/(?<=^|["\s])\/ (?=")/).at(-1);
  const text = [...spoken.matchAll(/"((?:[^"\\]|\\.)*)"/g)].map(found => found[1].replace(/\\(.)/g, '$1')).join('');
  return display === 'inline' ? text : ` ${text} `;
}

// What a control says when it sits inside another element's name.
function controlValue(element, role, walk) {
  if (secretFields.has(element) || element.type === 'password') return '';
  if (role === 'textbox') return element.value ?? element.textContent;
  if (role === 'combobox' || role === 'listbox') {
    const chosen = element.selectedOptions ?? elementsIn(element).filter(option => option.getAttribute('aria-selected') === 'true');
    return element.localName === 'input' ? element.value : Array.from(chosen, option => alternative(option, walk)).join(' ');
  }
  if (['progressbar', 'scrollbar', 'slider', 'spinbutton', 'meter'].includes(role)) {
    return element.getAttribute('aria-valuetext') ?? element.getAttribute('aria-valuenow') ?? element.getAttribute('value') ?? '';
  }
  return role === 'menu' ? '' : null;
}

function nativeName(element, walk) {
  const attribute = name => (element.getAttribute(name)?.trim() ? element.getAttribute(name) : null);
  const of = other => alternative(other, { ...walk, referenced: true, hidden: walk.hidden || isAriaHidden(other) });
  const tag = element.localName;
  if (tag === 'input' && ['button', 'submit', 'reset'].includes(element.type)) {
    return attribute('value') ?? { submit: 'Submit', reset: 'Reset' }[element.type] ?? attribute('title') ?? '';
  }
  if (element.labels?.length > 0 && !walk.labelledBy) return Array.from(element.labels, of).filter(Boolean).join(' ');
  if (tag === 'input' && element.type === 'image') return attribute('alt') ?? attribute('title') ?? 'Submit';
  if (tag === 'input' && element.type === 'file') return 'Choose File';
  if (['input', 'textarea', 'select'].includes(tag)) return attribute('title') ?? attribute('placeholder') ?? '';
  if (tag === 'img' || tag === 'area') return attribute('alt') ?? attribute('title') ?? '';
  const captionTag = element instanceof SVGElement ? 'title' : CAPTIONS[tag];
  const caption = captionTag && childrenOf(element).find(child => child.localName === captionTag);
  return caption ? of(caption) : null;
}

function contentName(element, walk) {
  const parts = drawnChildren(element).map(child => {
    if (child.nodeType !== Node.ELEMENT_NODE) return child.nodeType === Node.TEXT_NODE ? child.data : '';
    const text = alternative(child, walk);
    return child.localName !== 'br' && ['inline', 'contents'].includes(styleOf(child).display) ? text : ` ${text} `;
  });
  return generated(element, '::before') + parts.join('') + generated(element, '::after');
}

function alternative(element, walk) {
  if (walk.seen.has(element) || ['script', 'style'].includes(element.localName) || (!walk.hidden && isAriaHidden(element))) return '';
  if (!walk.labelledBy) {
    const follow = other => alternative(other, { ...walk, labelledBy: true, referenced: true, hidden: walk.hidden || isAriaHidden(other) });
    const name = labellers(element).map(follow).join(' ');
    if (name.trim()) return name;
  }
  walk.seen.add(element);
  const [role, within] = [roleOf(element), element !== walk.target];
  const value = within ? controlValue(element, role, walk) : null;
  if (value !== null) return value;
  if (element.getAttribute('aria-label')?.trim()) return element.getAttribute('aria-label');
  const decorative = role === 'presentation' || role === 'none';
  const own = decorative ? null : nativeName(element, walk);
  if (own !== null) return own;
  if (walk.referenced || FROM_CONTENT.has(role) || element.localName === 'summary' || (within && (!role || FROM_CONTENT_WITHIN.has(role)))) {
    const content = secretFields.has(element) ? '' : contentName(element, walk);
    if (within ? content : content.trim()) return content;
  }
  return (!decorative && element.getAttribute('title')) || '';
}

export const nameOf = memo(element => {
  if (NAMELESS.has(roleOf(element))) return '';
  return squeeze(alternative(element, { target: element, seen: new Set(), hidden: isAriaHidden(element) }));
});

export function descriptionOf(element) {
  const follow = other => alternative(other, { target: element, seen: new Set(), labelledBy: true, referenced: true, hidden: isAriaHidden(other) });
  if (element.hasAttribute('aria-describedby')) return squeeze(labellers(element, 'aria-describedby').map(follow).join(' '));
  return squeeze(element.getAttribute('aria-description') ?? element.getAttribute('title') ?? '');
}
