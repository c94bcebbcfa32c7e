// Reads the price that applies now in an element, and spells a locator for a price that was picked.
import { closest, drawnChildren, parentOf, preview, squeeze, styleOf, textOf } from '../dom.js';
import { operations } from '../main.js';
import { missing } from '../pointer.js';
import { single } from '../query.js';
import { NotYet } from '../watch.js';
import { locatorFor, locatorWithin } from './locate.js';
import { isStruck } from './tree.js';

const SIGN = String.raw`\p{Sc}|(?:USD|EUR|GBP|CHF|SEK|NOK|DKK|PLN|CZK|CAD|AUD|JPY|INR|kr|Rs|Rp|RM|TL|Ft|lei)(?![a-z])|zł|Kč|руб|грн|円|元|원`;
const NUMBER = String.raw`\d(?:[\d.,'’]| \d{3}\b)*`;
const AMOUNT = String.raw`(?<![a-z])(?:[A-Z]{0,2}\$|${SIGN})\.? ?${NUMBER}(?: [A-Z]{3}\b)?|${NUMBER}(?:[–-]* ?(?:${SIGN})|:?[–-](?![ \d]*\d))`;
// Marks where raised cents begin.
const CENTS = '\ue000';
// Stands for an amount that is struck out: the words before it, such as "Was", are about that one.
const STRUCK = '\ue001';
const HAS_AMOUNT = new RegExp(AMOUNT, 'u');
const PRICE_WORD = /price|preis|prix|precio|prezzo|prijs|pris|cena|amount/i;
const NOT_THE_PRICE = /(^|[^a-z])(old|was|before|list|compare|rrp|msrp|uvp|statt|original|save|savings?|discount|shipping|delivery|versand\w*|livraison|frakt|verzend\w*|env[ií]o|spedizione|postage|fee|cart|basket|over|instal?lments?|unit|coupon|warranty)([^a-z]|$)/i;

const marks = element => ['id', 'class', 'itemprop', 'data-testid'].map(name => element.getAttribute(name) ?? '').join(' ').replace(/([a-z])([A-Z])/g, '$1 $2');
const lineage = element => (element ? [element, ...lineage(parentOf(element))] : []);

// What the eye reads: not what is struck out or is there for screen readers, and with raised cents as decimals.
function seenText(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeType === Node.TEXT_NODE ? node.data : '';
  const [style, { width, height }] = [styleOf(node), node.getBoundingClientRect()];
  const clipped = style.position === 'absolute' && (width <= 1 || height <= 1 || style.opacity === '0');
  if (style.display === 'none' || style.visibility !== 'visible' || clipped) return '';
  if (isStruck(node)) return /\d/.test(textOf(node)) ? STRUCK : '';
  const text = drawnChildren(node).map(seenText).join('');
  if (/^\s*\d\d\s*$/.test(text) && (node.localName === 'sup' || /fraction|cents|decimal/i.test(marks(node)))) return CENTS + text.trim();
  return style.display.startsWith('inline') ? text : ` ${text} `;
}

// The first amount in an element that is not called an old price, a saving or a fee.
function currentPrice(element) {
  const text = squeeze(seenText(element).replace(new RegExp(`[.,]?\\s*${CENTS}`, 'g'), '.'));
  let from = 0;
  for (const found of text.matchAll(new RegExp(AMOUNT, 'gu'))) {
    const lead = text.slice(Math.max(from, found.index - 20), found.index).split(STRUCK).at(-1);
    from = found.index + found[0].length;
    if (!NOT_THE_PRICE.test(lead) && !/^ ?off\b/i.test(text.slice(from))) return found[0];
  }
  const rest = text.replaceAll(STRUCK, '').trim();
  return /^\d[\d.,\s]*$/.test(rest) ? rest : null;
}

operations.price = target => {
  const element = single(target);
  return element ? (currentPrice(element) ?? new NotYet(`${preview(element)} shows no price`)) : missing();
};

// A sale swaps the markup inside a shop's price box, so it is the whole box that is watched.
function boxAround(element, heading) {
  let box = element;
  for (const at of lineage(element).slice(1, 7)) {
    if (at.contains(heading) || at.querySelector('button') || currentPrice(at) !== currentPrice(element)) break;
    if (PRICE_WORD.test(marks(at)) || box.closest('ins')) box = at;
  }
  return box;
}

// Found from the product's own part of the page, so that a neighbour's price can never stand in for it.
export function locatorOfPrice(element) {
  const heading = document.querySelector('h1');
  const box = boxAround(element, heading);
  const product = heading && closest(parentOf(box), at => at.contains(heading));
  return product && product !== document.body ? locatorWithin(product, box) : locatorFor(box);
}

export const showsPrice = element => textOf(element).length < 60 && HAS_AMOUNT.test(currentPrice(element) ?? '');
