//! A CSV that is watched: all of its lines, and the table among them.

use std::io::Cursor;

use serde_json::Value;

use super::value::{self, Found};
use crate::domain::{
    Fault,
    table::{Line, ReadOptions, SAMPLE_BYTES, Table, delimiter_of, lines_in},
    text::{one_line, pattern},
};

const SAMPLE_ROWS: usize = 200;

pub struct Csv {
    lines: Vec<Line>,
    /// The index of the header in `lines`.
    header_at: usize,
    header: Vec<String>,
    /// Without units, comments and totals.
    rows: Vec<Line>,
    has_semicolons: bool,
}

impl Csv {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let lines: Vec<Line> = lines_in(text.as_bytes(), None, false)?.collect::<Result<_, _>>()?;
        // The file is someone else's, so its user cannot be asked to correct a line.
        let options = ReadOptions { skips_unclear: true, ..ReadOptions::default() };
        let Table { header, rows } = Table::read(Cursor::new(text.to_owned()), options)?;
        let is_header = |line: &Line| header.iter().enumerate().all(|(column, name)| line.cell(column) == name);
        let header_at = lines.iter().position(is_header).unwrap_or(0);
        let has_semicolons = delimiter_of(&text[..text.floor_char_boundary(SAMPLE_BYTES as usize)]) == b';';
        Ok(Self { lines, header_at, header, rows: rows.collect::<Result<_, _>>()?, has_semicolons })
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.lines.iter().map(|line| one_line(&cells_of(line).join(" | ")))
    }

    /// An object for each row. A column with no name of its own goes by its number.
    pub fn records(&self) -> Value {
        let name_of = |column: usize| match self.header.get(column) {
            Some(name) if !name.is_empty() && !self.header[..column].contains(name) => name.clone(),
            _ => format!("column {}", column + 1),
        };
        let record = |row: &Line| -> Value {
            cells_of(row).into_iter().enumerate().map(|(column, cell)| (name_of(column), cell)).collect()
        };
        self.rows.iter().map(record).collect()
    }

    /// The records, unless the file may have no header. Its first line is then an item too, and names nothing.
    pub fn items(&self) -> Value {
        match self.lines.get(self.header_at).filter(|first| first.has_figures()) {
            Some(first) => [first].into_iter().chain(&self.rows).map(|row| cells_of(row).join(" | ")).collect(),
            None => self.records(),
        }
    }

    /// A total can be asked for too, and so can a line above the table such as "Updated, 1 May".
    pub fn value(&self, label: &str) -> Result<Found, Fault> {
        let find = |lines: &[Line]| value::in_csv(&lines.iter().map(cells_of).collect::<Vec<_>>(), label);
        let (above, table) = self.lines.split_at(self.header_at);
        let mut found = find(table).or_else(|fault| find(above).map_err(|_| fault))?;
        if self.has_decimal_commas()
            && let Value::String(cell) = &mut found.value
        {
            *cell = unambiguous(cell);
        }
        Ok(found)
    }

    /// By the figures that can be read in only one way, and else by the semicolons that go with such commas.
    fn has_decimal_commas(&self) -> bool {
        let count = |mark: &str| {
            let decimal = pattern(&format!(
                r"^\D{{0,4}}(?:\d+{mark}\d\d?|0{mark}\d+|\d{{1,3}}(?:\D\d{{3}})+{mark}\d\d?)\D{{0,4}}$"
            ));
            self.rows.iter().take(SAMPLE_ROWS).flat_map(Line::filled).filter(|(_, cell)| decimal.is_match(cell)).count()
        };
        (count(","), self.has_semicolons) > (count(r"\."), false)
    }
}

fn cells_of(line: &Line) -> Vec<String> {
    line.cells.iter().map(|cell| cell.trim().into()).collect()
}

/// Outside its file, 1,659 would be read as over a thousand, and 1.250 as a little over one.
fn unambiguous(cell: &str) -> String {
    let thousands = pattern(r"^(\D*[1-9]\d{0,2})\.(\d{3}\D*)$").replace(cell, "$1$2");
    pattern(r"^(\D*[1-9]\d{0,2},\d{3})(\D*)$").replace(&thousands, "${1}0$2").into()
}
