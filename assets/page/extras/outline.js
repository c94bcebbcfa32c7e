// The outline: the tree as lines that fit a budget, each with a reference, and for a script's writer a locator.
import { Mistake, clip, hold, matches } from '../dom.js';
import { operations } from '../main.js';
import { NotYet, quietFor } from '../watch.js';
import { detailsOf } from './details.js';
import { locatorFor, locatorForRows, nth } from './locate.js';
import { numberNodes } from './references.js';
import { nodesOf } from './tree.js';

const WHOLE = { rows: Infinity, text: 1000, margins: true };
// Tried in turn until the outline fits. If none does, the last is cut off.
const DETAIL = [
  { rows: 3, text: 1000, margins: true, longList: 40 },
  { rows: 3, text: 300, margins: true, longList: 12 },
  { rows: 3, text: 300, margins: false, longList: 12 },
  { rows: 3, text: 160, margins: false },
  { rows: 3, text: 160, margins: false, preamble: 0.15 },
];
const MARGINS = ['banner', 'navigation', 'contentinfo', 'complementary'];
// In nodes. What follows the page's heading this closely is about it, however much it looks like a list.
const NEAR_HEADING = 120;
const MOST_FOUND = 30;

// An estimate that errs high: 3 ASCII characters to a token, and a token for any other.
const tokensIn = text => Math.ceil((text.length + 2 * text.replace(/[ -~]/g, '').length + 1) / 3);
const holds = (outer, inner) => Boolean(inner) && outer.order <= inner.order && inner.order < outer.end;
const ancestorsOf = node => (node.parent ? [node.parent, ...ancestorsOf(node.parent)] : []);

// The heading that names the page, or else the start of its main part. A site's name may be an h1 too.
function leadOf(all) {
  const wordsIn = text => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const title = new Set(wordsIn(document.title));
  const score = node => {
    const [own, around] = [wordsIn(node.text), ancestorsOf(node).map(outer => outer.role)];
    const shared = own.filter(word => title.has(word)).length;
    const isApart = around.some(role => MARGINS.includes(role) || role === 'listitem' || role === 'link');
    return (2 * shared) / (own.length + title.size || 1) + (matches(node.element, 'h1') ? 0.6 : 0) - (isApart ? 0.4 : 0);
  };
  const named = all.filter(node => node.text.length > 2 && (node.role === 'heading' || (node.role === 'text' && node.text.length > 12 && node.text.length < 200 && document.title.includes(node.text))));
  const [best] = named.map(node => [node, score(node)]).filter(([, points]) => points > 0.45).sort((a, b) => b[1] - a[1]);
  return best?.[0] ?? all.find(node => node.role === 'main');
}

class Writer {
  // Each with its locator, and without.
  lines = [];
  bareLines = [];
  frames = [];
  tokens = 0;
  // The node at which the budget ran out.
  cut = null;
  hasSkipped = false;

  // `page` is what all tries share. `shows` chooses the nodes that get a line.
  constructor(detail, page, shows = () => true) {
    Object.assign(this, { detail, shows }, page);
  }

  once(key, make) {
    if (!this.known.has(key)) this.known.set(key, make());
    return this.known.get(key);
  }

  // A line with no bare form is for the script's writer alone.
  add(node, depth, bare, full) {
    const [indent, counted] = [' '.repeat(depth), this.reader === 'writer' ? full() : bare];
    this.tokens += counted === null ? 0 : tokensIn(indent + counted);
    if (this.tokens > this.budget) return void (this.cut ??= node);
    if (bare !== null) this.bareLines.push(indent + bare);
    this.lines.push(() => indent + full());
  }

  rowsCode(node) {
    return this.once(node.rows, () => locatorForRows(node.rows));
  }

  locate(node, row) {
    return this.once(node, () => {
      if (node.rows) return nth(this.rowsCode(node), node.index).code;
      // What is searched for is wanted for itself, and not for its place in a list.
      if (!row || (this.detail.isSearch && node.role !== 'text')) return locatorFor(node.element, document, node.role === 'text').code;
      return this.locate(row) + (node.element === row.element ? '' : `.${locatorFor(node.element, row.element).code}`);
    });
  }

  isFolded(node) {
    const { rows, longList } = this.detail;
    const isNearLead = this.lead && node.end > this.lead.order && node.order < this.lead.order + NEAR_HEADING;
    const isLong = longList || isNearLead ? node.isList && node.rows.length > (longList ?? 12) : node.rows?.length > rows + 1;
    return isLong && node.index >= rows && !holds(node, this.lead);
  }

  // Menus come first on a page, and must not use up the budget before its content.
  isPreamble(node) {
    const isDialog = [node, ...ancestorsOf(node)].some(each => each.role.endsWith('dialog'));
    return this.lead && node.end <= this.lead.order - 8 && this.tokens > this.budget * (isDialog ? 0.4 : this.detail.preamble);
  }

  write(nodes, depth, row) {
    const foldedLists = new Set();
    for (const node of nodes) {
      if (this.cut) return;
      const ref = `${this.prefix}e${node.number}`;
      const all = () => `all ${node.rows.length} @ ${this.scope}.${this.rowsCode(node).code}`;
      if (!this.shows(node)) {
        this.write(node.children, depth, node.rows ? node : row);
      } else if (this.detail.preamble && this.isPreamble(node)) {
        const text = `… ${this.lead.order - node.order} more before the content (expand ${ref})`;
        if (!this.hasSkipped) this.add(node, depth, text, () => text);
        this.hasSkipped = true;
      } else if (this.isFolded(node)) {
        const text = `… ${node.rows.length - node.index} more (expand ${ref})`;
        if (!foldedLists.has(node.rows)) this.add(node, depth, text, () => `${text}; ${all()}`);
        foldedLists.add(node.rows);
      } else {
        if (node.index === 0 && node.isList && node.rows.length < 3 && !row) this.add(node, depth, null, all);
        this.writeNode(node, depth, row, ref);
      }
    }
  }

  writeNode(node, depth, row, ref) {
    const label = ` ${node.role}${node.text && ` ${JSON.stringify(clip(node.text, this.detail.text))}`}`;
    const closed = !this.detail.margins && MARGINS.includes(node.role) && node.children.length > 0 && !holds(node, this.lead);
    const [details, more, code] = [detailsOf(node), closed ? ` … (expand ${ref})` : '', () => `${this.scope}.${this.locate(node, row)}`];
    const saysItself = () => code() === `${this.scope}.getByRole('${node.role}', { name: '${node.text}' })`;
    // An agent needs no line for what only groups a single node.
    const isNeedless = node.isPart || (!node.text && !details && node.children.length === 1 && ['listitem', 'item', 'list', 'form'].includes(node.role));
    this.add(node, depth, isNeedless ? null : `${ref}${label}${details}${more}`, () => `${ref}${saysItself() ? '' : label}${details} @ ${code()}${more}`);
    if (node.role === 'iframe' && !this.cut) this.frames.push({ element: hold(node.element), scope: `${code()}.contentFrame()`, prefix: `${ref}.` });
    // Under a line that is left out, they would seem to be inside the line before it.
    const indent = isNeedless && this.reader !== 'writer' ? 0 : 1;
    if (!closed) this.write(node.children, depth + indent, node.rows ? node : row);
  }
}

// From a reference on: the rest of its list, all of a margin, or else the rest of the page.
function expansion(all, top, page, reference) {
  const start = all.find(node => `e${node.number}` === reference);
  if (!start) throw new Mistake(`The outline has no ${page.prefix}${reference}. Take the outline again for today's references.`);
  const end = MARGINS.includes(start.role) || start.role === 'iframe' ? start.end : start.index > 0 ? all.findLast(node => node.rows === start.rows).end : all.length;
  const writer = new Writer(WHOLE, page, node => node.order >= start.order && node.order < end);
  writer.write(top, 0);
  if (start.role !== 'iframe') writer.cut ??= all[end];
  return writer;
}

// The nodes that have the words, each with its row or the nodes beside it.
function search(all, top, page, words) {
  const wanted = words.toLowerCase().split(/\s+/);
  const found = all.filter(node => !node.isPart && (line => wanted.every(word => line.includes(word)))(`${node.role} ${node.text}${detailsOf(node)}`.toLowerCase()));
  const contextOf = node => {
    const row = [node, ...ancestorsOf(node)].find(each => each.rows && each.end - each.order > 1 && each.end - each.order <= 16);
    return row ? all.slice(row.order, row.end) : all.slice(Math.max(0, node.order - 1), node.order + 3);
  };
  const shown = new Set(found.slice(0, MOST_FOUND).flatMap(contextOf));
  const writer = new Writer({ ...WHOLE, isSearch: true }, page, node => shown.has(node) || node.role === 'iframe');
  const count = found.length > MOST_FOUND ? `${found.length} matches; these are the first ${MOST_FOUND}` : `${found.length} ${found.length === 1 ? 'match' : 'matches'}`;
  writer.add(null, 0, count, () => count);
  writer.write(top, 0);
  return writer;
}

function overview(all, top, page) {
  const product = operations.product();
  const preview = product && `The product data says: ${clip(JSON.stringify(product).replaceAll(/https?:\/\/schema\.org\//g, ''), 300)}`;
  // A dialog that covers the page is often last in it.
  const modal = all.find(node => node.role.endsWith('dialog') && matches(node.element, ':modal, [aria-modal=true]'));
  let writer;
  for (const detail of DETAIL) {
    writer = new Writer(detail, { ...page, lead: modal ?? leadOf(all) });
    if (preview) writer.add(null, 0, preview, () => preview.replace('says', 'that page.product() gives'));
    writer.write(top, 0);
    if (!writer.cut) break;
  }
  return writer;
}

// The page's nodes, in document order and as a tree.
function outlineNodes(hiddenTexts = []) {
  const top = document.body ? nodesOf(document.body, hiddenTexts, true) : [];
  return { all: numberNodes(top), top };
}

// `reader` is whose form has to fit the budget. The checker's has no locators at all, which are slow to work out.
operations.outline = (_, { budget, prefix, scope, expand, find, reader }) => {
  const hiddenTexts = [];
  const { all, top } = outlineNodes(hiddenTexts);
  const page = { budget: budget - 20, prefix, scope, reader, known: new Map() };
  const { lines, bareLines, frames, cut, tokens } = expand ? expansion(all, top, page, expand) : find ? search(all, top, page, find) : overview(all, top, page);
  const rest = cut ? [`… ${all.length - cut.order} more (expand ${prefix}e${cut.number})`] : [];
  const text = reader === 'checker' ? '' : [...lines.map(line => line()), ...rest].join('\n');
  return { title: document.title, text, bare: [...bareLines, ...rest].join('\n'), tokens, frames, hidden: hiddenTexts.join('\n').slice(0, 200_000) };
};

// The main text from the page's own heading on, as menus that are not marked as such come before that.
operations.content = () => {
  const [text, lead] = [operations.readable(), leadOf(outlineNodes().all)];
  const lines = text.split('\n');
  const isLead = line => line.replace(/\]\([^)]*\)|[#*[\s]/g, '').toLowerCase() === lead.text.replace(/[#*[\s]/g, '').toLowerCase();
  const [asHeading, asText] = lead?.text ? [lines.findIndex(line => line.startsWith('#') && isLead(line)), lines.findIndex(isLead)] : [0, 0];
  const start = Math.max(0, asHeading >= 0 ? asHeading : asText);
  const before = lines.slice(0, start).join('\n').trim();
  return before.length < 300 ? text : `${lines.slice(start).join('\n')}\n\n[Above the heading, the page has:]\n\n${before}`;
};

operations.settled = (_, ms) => (quietFor() >= ms && performance.now() >= ms ? null : new NotYet('the page keeps changing'));
