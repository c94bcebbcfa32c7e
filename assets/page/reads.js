// What a locator can ask of its elements.
import { Mistake, activeElement, hold, isFrame, isVisible, matches, preview, secretFields, selectAll, shownText, squeeze, styleOf, textOf } from './dom.js';
import { holdsSecret, isEditable } from './fields.js';
import { control, isChecked, isDisabled, missing } from './pointer.js';
import { query, single } from './query.js';
import { roleOf } from './roles.js';
import { NotYet } from './watch.js';

function readable(element) {
  if (secretFields.size > 0 && holdsSecret(element)) throw new Mistake('A field that holds a secret cannot be read.');
  return element;
}

function attribute(element, name) {
  return (/^(id|class|name|type|aria-invalid)$/.test(name) ? element : readable(element)).getAttribute(name);
}

// Waits for the element, then reads it.
const ofOne = read => (target, ...args) => {
  const element = single(target);
  return element ? read(element, ...args) : missing();
};

function extractField(row, field) {
  const [, selector, name] = /^(.*?)(?:@([\w:-]+))?$/s.exec(String(field).trim());
  const [element] = selector ? query([{ selector }], row) : [row];
  if (!element) return null;
  if (!name) return squeeze(shownText(readable(element)));
  const value = attribute(element, name);
  return value !== null && (name === 'href' || name === 'src') ? (URL.parse(value, element.baseURI)?.href ?? value) : value;
}

// The cells of each row, with a cell that spans repeated in every place that it covers.
function gridOf(table) {
  const withRole = (scope, roles) => [...selectAll(scope, '*')].filter(element => roles.includes(roleOf(element)));
  const rows = [...(table.rows ?? withRole(table, ['row']))];
  const grid = rows.map(() => []);
  rows.forEach((row, y) => {
    let x = 0;
    for (const cell of row.cells ?? withRole(row, ['cell', 'gridcell', 'columnheader', 'rowheader'])) {
      while (grid[y][x]) x++;
      for (const line of grid.slice(y, y + (cell.rowSpan || 1))) for (let i = 0; i < (cell.colSpan ?? 1); i++) line[x + i] = cell;
    }
  });
  return grid.filter(row => row.length > 0);
}

function tableOf(element) {
  const table = matches(element, 'table, [role=table], [role=grid]') ? element : element.querySelector('table, [role=table], [role=grid]');
  if (!table) throw new Mistake(`${preview(element)} is not a table.`);
  const grid = gridOf(readable(table));
  const text = cell => (cell ? squeeze(shownText(cell)) : '');
  const isHeading = cell => cell.localName === 'th' || cell.closest('thead') || roleOf(cell) === 'columnheader';
  const isHeader = row => row.some(isHeading) && row.every(cell => isHeading(cell) || !text(cell));
  const header = [];
  while (grid.length > 0 && isHeader(grid[0])) header.push(grid.shift());
  if (header.length === 0) return grid.map(row => Array.from(row, text));
  const keys = [];
  for (let x = 0; x < Math.max(...[...header, ...grid.slice(0, 100)].map(row => row.length)); x++) {
    const key = [...new Set(header.map(row => text(row[x])))].filter(Boolean).join(' ') || `column ${x + 1}`;
    keys.push(keys.includes(key) ? `${key} ${x + 1}` : key);
  }
  return grid.map(row => Object.fromEntries(keys.map((key, x) => [key, text(row[x])])));
}

function shareInView(element) {
  const { left, top, right, bottom, width, height } = element.getBoundingClientRect();
  const [across, down] = [Math.min(right, innerWidth) - Math.max(left, 0), Math.min(bottom, innerHeight) - Math.max(top, 0)];
  return across > 0 && down > 0 ? (across * down) / (width * height) : 0;
}

// What only expect() asks.
const PROPERTIES = {
  __proto__: null,
  text: element => textOf(readable(element)),
  isEmpty: element => (matches(element, 'input, textarea') ? !readable(element).value : !squeeze(readable(element).textContent)),
  isIndeterminate: element => control(element).indeterminate === true,
  classes: element => element.getAttribute('class') ?? '',
  isFocused: element => element === activeElement(),
  values: element => Array.from(control(element).selectedOptions ?? [], option => option.value),
  style: (element, name) => styleOf(readable(element)).getPropertyValue(name),
  shareInView,
};

export const readOperations = {
  property: ofOne((element, name, argument) => PROPERTIES[name](element, argument)),
  allTexts: ({ steps }) => query(steps).map(PROPERTIES.text),
  count: ({ steps }) => query(steps).length,
  allTextContents: ({ steps }) => query(steps).map(element => readable(element).textContent),
  allInnerTexts: ({ steps }) => query(steps).map(element => shownText(readable(element))),
  extract: ({ steps }, fields) => query(steps).map(row => Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, extractField(row, field)]))),
  isVisible: target => (element => Boolean(element) && isVisible(element))(single(target)),
  isHidden: target => !readOperations.isVisible(target),
  textContent: ofOne(element => readable(element).textContent),
  innerText: ofOne(element => shownText(readable(element))),
  innerHTML: ofOne(element => readable([...secretFields].find(field => element.contains(field) && field.getAttribute('value')) ?? element).innerHTML),
  getAttribute: ofOne(attribute),
  isChecked: ofOne(isChecked),
  isEnabled: ofOne(element => !isDisabled(element)),
  isDisabled: ofOne(isDisabled),
  isEditable: ofOne(isEditable),
  table: ofOne(tableOf),
  title: () => document.title,

  inputValue: ofOne(element => {
    const field = control(element);
    if (!matches(field, 'input, textarea, select')) throw new Mistake(`${preview(field)} is not an input, a textarea or a select.`);
    return readable(field).value;
  }),

  boundingBox: ofOne(element => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.checkVisibility() ? { x, y, width, height } : null;
  }),

  frameElement: ofOne(element => {
    if (!isFrame(element)) throw new Mistake(`${preview(element)} is not an iframe.`);
    return hold(element);
  }),

  waitFor(target, state) {
    const element = single(target);
    if (!element) return state === 'hidden' || state === 'detached' ? null : missing();
    if (state === 'attached' || state === (isVisible(element) ? 'visible' : 'hidden')) return null;
    return new NotYet(`${preview(element)} is ${state === 'visible' ? 'not visible' : 'still there'}`);
  },
};
