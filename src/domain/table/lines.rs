//! Splits a CSV into lines of cells.

use std::io::{Cursor, Read};

use crate::domain::{Fault, encoding};

/// The delimiter is guessed from this much of a file.
pub const SAMPLE_BYTES: u64 = 1 << 16;
const SAMPLE_LINES: usize = 50;

/// A line that is not empty. A quoted cell may make it several.
pub struct Line {
    pub number: u64,
    pub cells: Vec<String>,
    /// An empty line, or one of bare delimiters, comes before it.
    pub follows_gap: bool,
}

impl Line {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }

    /// The cells that have text, by column.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(|cell| cell.trim()).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    /// Spreadsheets pad a line with empty cells.
    pub fn used_width(&self) -> usize {
        self.filled().last().map_or(0, |(column, _)| column + 1)
    }

    pub fn has_figures(&self) -> bool {
        self.filled().any(|(_, cell)| is_figure(cell))
    }
}

/// A number, an amount, a date or a time.
pub fn is_figure(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(char::is_alphabetic)
}

/// The comma of `pear;2,50` is a decimal one, and is not counted.
fn delimiters_in(line: &str, sign: u8) -> usize {
    let count = |text: &str| text.bytes().filter(|byte| *byte == sign).count();
    if sign != b',' || !line.contains([';', '\t']) {
        return count(line);
    }
    line.split([';', '\t']).filter(|cell| count(cell) > 1 || !is_figure(cell)).map(count).sum()
}

/// Spreadsheets in much of Europe write semicolons. The delimiter is what most lines have equally often, since the
/// first line may be a title.
pub fn delimiter_of(sample: &str) -> u8 {
    let unquoted: String = sample.split('"').step_by(2).collect::<Vec<_>>().join("x");
    let is_row = |line: &&str| !line.trim().is_empty() && !line.starts_with("# ") && !line.starts_with("```");
    let lines: Vec<&str> = unquoted.split(['\n', '\r']).filter(is_row).take(SAMPLE_LINES).collect();
    let fit = |sign: &u8| {
        let counts: Vec<usize> = lines.iter().map(|line| delimiters_in(line, *sign)).collect();
        let lines_with = |count: &usize| (counts.iter().filter(|other| *other == count).count(), *count);
        let (usual, count) = counts.iter().filter(|count| **count > 0).map(lines_with).max().unwrap_or_default();
        let is_in_first = counts.first().is_some_and(|count| *count > 0);
        let is_plausible = is_in_first || usual >= 2 && usual * 2 >= lines.len();
        is_plausible.then_some((
            if is_in_first && usual * 2 < lines.len() { lines.len() / 2 } else { usual },
            is_in_first,
            count,
        ))
    };
    b",;\t".iter().copied().filter(|sign| fit(sign).is_some()).max_by_key(fit).unwrap_or(b',')
}

/// With no `delimiter`, it is guessed. Lines of bare delimiters are left out, unless it `keeps_blank` ones.
pub fn lines_in(
    mut input: impl Read,
    delimiter: Option<u8>,
    keeps_blank: bool,
) -> Result<impl Iterator<Item = Result<Line, Fault>>, Fault> {
    let unreadable = |error: &dyn std::error::Error| Fault::usage(format!("The table cannot be read: {error}."));
    let mut sample = Vec::new();
    input.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample).map_err(|error| unreadable(&error))?;
    // The reader counts lines rightly only if it has one kind of line end.
    let end = if sample.contains(&b'\r') && !sample.contains(&b'\n') { b'\r' } else { b'\n' };
    // Excel reads such a line, so some programs write it.
    if sample.starts_with(b"sep=") {
        sample.drain(..sample.iter().position(|byte| *byte == end).unwrap_or(0));
    }
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter.unwrap_or_else(|| delimiter_of(&String::from_utf8_lossy(&sample))))
        .terminator(csv::Terminator::Any(end))
        .has_headers(false)
        .flexible(true)
        .from_reader(Cursor::new(sample).chain(input).chain(Cursor::new([end])));
    let (mut record, mut last_read, mut last_given) = (csv::ByteRecord::new(), 0, 0);
    Ok(std::iter::from_fn(move || {
        loop {
            match reader.read_byte_record(&mut record) {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => return Some(Err(unreadable(&error))),
            }
            let inner = record.as_slice().iter().filter(|byte| **byte == b'\n').count() as u64;
            let number = reader.position().line().saturating_sub(1 + inner).max(last_read + 1);
            last_read = number + inner;
            let mut cells: Vec<String> = record.iter().map(|cell| encoding::decode(cell).text.into_owned()).collect();
            let is_empty_line = cells == ["\r"];
            if let Some(last) = cells.last_mut().filter(|last| last.ends_with('\r')) {
                last.pop();
            }
            let line = Line { number, cells, follows_gap: number > last_given + 1 };
            // `""` is how a table of one column has an empty value.
            if !is_empty_line && (keeps_blank || line.used_width() > 0 || line.cells == [""]) {
                last_given = last_read;
                return Some(Ok(line));
            }
        }
    }))
}
