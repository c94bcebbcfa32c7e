// The outline: the tree as lines that fit a budget, each with a reference and a locator.
import { Mistake, clip, hold, matches } from '../dom.js';
import { operations } from '../main.js';
import { STATES } from '../roles.js';
import { NotYet, quietFor } from '../watch.js';
import { locatorFor, locatorForRows, nth } from './locate.js';
import { isStruck, nodesOf } from './tree.js';
import { isPassword } from './view.js';

// Tried in turn until the outline fits.
const DETAIL = [
  { rows: 3, text: 300, margins: true, onlyLongLists: true },
  { rows: 3, text: 160, margins: true },
  { rows: 3, text: 120, margins: false },
  { rows: 2, text: 60, margins: false },
];
const MARGINS = ['banner', 'navigation', 'contentinfo', 'complementary'];

// An estimate that errs high: 3 ASCII characters to a token, and a token for any other.
const tokensIn = text => Math.ceil((text.length + 2 * text.replace(/[ -~]/g, '').length + 1) / 3);

function statesOf({ element, role }) {
  const states = ['checked', 'selected', 'expanded', 'disabled'].filter(state => STATES[state](element) === true);
  if (role === 'heading') states.push(`h${STATES.level(element)}`);
  if (isStruck(element)) states.push('struck out');
  if (element.localName === 'select') states.push(`options: ${clip(Array.from(element.options, option => option.label).join(' | '), 160)}`);
  if (element.localName === 'input' && role === 'textbox' && element.type !== 'text') states.push(element.type);
  const showsValue = matches(element, 'input, textarea, select') && !['button', 'checkbox', 'radio'].includes(role) ;
  if (showsValue && element.value && !isPassword(element)) states.push(`value: ${JSON.stringify(clip(element.value, 60))}`);
  if (role === 'link' && element.getAttribute('href')) states.push(clip(element.getAttribute('href').replace(/\s/g, ''), 60));
  return states.length > 0 ? ` [${states.join(', ')}]` : '';
}

class Writer {
  lines = [];
  frames = [];
  tokens = 0;
  // The node at which the budget ran out.
  cut = null;

  constructor(detail, { budget, prefix, scope }, known) {
    Object.assign(this, { detail, budget, prefix, scope, known });
  }

  once(key, make) {
    if (!this.known.has(key)) this.known.set(key, make());
    return this.known.get(key);
  }

  add(node, depth, text) {
    const line = `${' '.repeat(depth)}${text}`;
    this.tokens += tokensIn(line);
    if (this.tokens > this.budget) this.cut ??= node;
    else this.lines.push(line);
  }

  rowsCode(node) {
    return this.once(node.rows, () => locatorForRows(node.rows));
  }

  locate(node, row) {
    return this.once(node, () => {
      if (node.rows) return nth(this.rowsCode(node), node.index).code;
      if (!row) return locatorFor(node.element).code;
      return this.locate(row) + (node.element === row.element ? '' : `.${locatorFor(node.element, row.element).code}`);
    });
  }

  write(nodes, depth, row) {
    for (const node of nodes) {
      if (this.cut) return;
      const ref = `${this.prefix}e${node.number}`;
      const foldable = this.detail.onlyLongLists ? node.isList && node.rows.length > 12 : node.rows?.length > this.detail.rows + 1;
      const folded = foldable && node.index >= this.detail.rows;
      if (folded && node.index === this.detail.rows) {
        this.add(node, depth, `… ${node.rows.length - node.index} more (expand ${ref}); all ${node.rows.length} @ ${this.scope}.${this.rowsCode(node).code}`);
      }
      if (folded) continue;
      const code = `${this.scope}.${this.locate(node, row)}`;
      const saysItself = node.text && code.startsWith(`${this.scope}.getByRole('${node.role}', { name: `) && !code.includes(').');
      const label = saysItself ? '' : ` ${node.role}${node.text && ` ${JSON.stringify(clip(node.text, this.detail.text))}`}`;
      const closed = !this.detail.margins && MARGINS.includes(node.role) && node.children.length > 0;
      this.add(node, depth, `${ref}${label}${statesOf(node)} @ ${code}${closed ? ` … (expand ${ref})` : ''}`);
      if (node.role === 'iframe' && !this.cut) this.frames.push({ element: hold(node.element), scope: `${code}.contentFrame()`, prefix: `${ref}.` });
      if (!closed) this.write(node.children, depth + 1, node.rows ? node : row);
    }
  }
}

// References count nodes in document order, so that they hold from one load to the next.
function numberAll(nodes, all = []) {
  for (const node of nodes) {
    node.number = all.push(node);
    node.siblings = nodes;
    numberAll(node.children, all);
  }
  return all;
}

// Those of the last outline, by their numbers.
export const outlined = { nodes: [] };

operations.outline = (_, request) => {
  const hiddenTexts = [];
  const top = document.body ? nodesOf(document.body, hiddenTexts) : [];
  const all = numberAll(top);
  outlined.nodes = all;
  const start = request.expand && all[Number(request.expand.slice(1)) - 1];
  if (request.expand && !start) throw new Mistake(`The outline has no ${request.prefix}${request.expand}. Take the outline again for today's references.`);
  const known = new Map();
  let writer;
  for (const detail of start ? [{ rows: Infinity, text: 1000, margins: true }] : DETAIL) {
    writer = new Writer(detail, { ...request, budget: request.budget - 20 }, known);
    writer.write(start ? start.siblings.slice(start.siblings.indexOf(start), start.rows || start.children.length === 0 ? undefined : start.siblings.indexOf(start) + 1) : top, 0);
    if (!writer.cut) break;
  }
  const { lines, frames, cut, tokens } = writer;
  if (cut) lines.push(`… ${all.length - cut.number + 1} more (expand ${request.prefix}e${cut.number})`);
  return { title: document.title, text: lines.join('\n'), tokens, frames, hidden: hiddenTexts.join('\n').slice(0, 200_000) };
};

operations.settled = (_, ms) => (quietFor() >= ms && performance.now() >= ms ? null : new NotYet('the page keeps changing'));
