// Turns one row's cells, which the agent points at, into a way to read every row of the list.
import { Mistake, childrenOf, closest, parentOf } from '../dom.js';
import { operations } from '../main.js';
import { readOperations } from '../reads.js';
import { locatorFor, locatorForRows, pathTo } from './locate.js';
import { elementOf } from './references.js';
import { kindOf } from './tree.js';

const siblingsLike = row => childrenOf(parentOf(row) ?? row).filter(other => kindOf(other) === kindOf(row));

// `examples` has a reference for each column, with @ and a name where it is an attribute that is wanted.
operations.rowsLike = (_, examples) => {
  const cells = Object.entries(examples).map(([column, example]) => {
    const [reference, attribute] = example.trim().split('@');
    return { column, element: elementOf(reference), ending: attribute ? `@${attribute}` : '' };
  });
  const around = closest(cells[0].element, at => cells.every(({ element }) => closest(element, each => each === at)));
  const readerOf = row => {
    const selectorOfCell = ({ element }) => (element === row ? '' : (locatorFor(element, row, true).selector ?? pathTo(element, row)));
    const [locator, fields] = [locatorForRows(siblingsLike(row)), Object.fromEntries(cells.map(cell => [cell.column, selectorOfCell(cell) + cell.ending]))];
    return { locator: locator.code, fields, rows: readOperations.extract(locator, fields).filter(each => Object.values(each).some(Boolean)) };
  };
  // A row is the nearest element around the cells that has siblings with such cells. A table's cell is no row.
  const row = closest(around, at => at !== document.body && at.localName !== 'html' && !['td', 'th'].includes(at.localName) && siblingsLike(at).length > 1 && readerOf(at).rows.length > 1);
  if (!row && around === document.body) throw new Mistake('Those are not in one row. Point at the cells of a single row.');
  return readerOf(row ?? around);
};
