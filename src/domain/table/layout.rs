//! Finds the table in a file that people have laid out: under titles and comments, without its units and totals.

use std::io::Read;

use super::lines::{Line, is_figure, lines_in};
use crate::domain::{Fault, text::shorten};

/// The header is looked for in this many lines.
const OPENING_LINES: usize = 60;
const MOST_TITLE_LINES: usize = 12;
const TOTALS: &str = "total|totals|grand total|subtotal|sub-total|sum|summe|gesamt|gesamtsumme|zwischensumme|totale|\
    totaal|totalt|summa|suma|somme|sous-total|razem|celkem|yhteensä|toplam|итого|всего|合計|合计|总计|합계";
const UNITS: &str = "%|‰|°|°c|°f|k|mg|g|kg|t|lb|lbs|oz|µm|mm|cm|m|km|in|ft|mi|m2|m²|m3|m³|ml|l|ms|s|sec|min|h|hours|days|\
    years|w|kw|wh|kwh|mwh|v|a|hz|pa|hpa|kpa|bar|psi|mph|kb|mb|gb|tb|pcs|ppm|$|€|£|¥|₹|usd|eur|gbp|chf|jpy|cad|aud|kr";
const TITLE_OR_HEADER: &str = "may be a title or the header. Remove the title, or else the empty line below the header";

#[derive(Clone, Copy, Default)]
pub struct ReadOptions {
    /// It is guessed by default.
    pub delimiter: Option<u8>,
    /// The first line is the header, and every other is a row.
    pub is_raw: bool,
    /// A line that may be a title, a comment, units or a total is taken for one. By default it is an error.
    pub skips_unclear: bool,
    /// Follows the advice of an error about the layout.
    pub further_advice: &'static str,
}

pub struct Table {
    pub header: Vec<String>,
    pub rows: Box<dyn Iterator<Item = Result<Line, Fault>>>,
}

impl Table {
    /// The rows are read as they are asked for.
    pub fn read(input: impl Read + 'static, options: ReadOptions) -> Result<Self, Fault> {
        let mut lines = lines_in(input, options.delimiter, options.is_raw)?;
        if options.is_raw {
            let header = lines.next().transpose()?.map(|line| line.cells).unwrap_or_default();
            return Ok(Self { header, rows: Box::new(lines) });
        }
        let mut lines = lines.filter(|line| !line.as_ref().is_ok_and(is_code_fence));
        let mut opening: Vec<Line> = lines.by_ref().take(OPENING_LINES).collect::<Result<_, _>>()?;
        let unclear = move |Unclear(number, start, what): Unclear| {
            let further = options.further_advice;
            Fault::usage(format!("Line {number} of the table ({:?}) {what}.{further}", shorten(&start, 40)))
        };
        for count_leading in [leading_comments, find_header] {
            let count = loop {
                match count_leading(&opening) {
                    Err(Unclear(number, ..)) if options.skips_unclear => opening.retain(|line| line.number != number),
                    count => break count.map_err(unclear)?,
                }
            };
            opening.drain(..count);
        }
        if opening.is_empty() {
            return Ok(Self { header: Vec::new(), rows: Box::new(lines) });
        }
        let widest = opening.iter().map(Line::used_width).max().unwrap_or(0);
        let names = opening.remove(0);
        if has_units(&opening).or_else(|doubt| if options.skips_unclear { Ok(true) } else { Err(unclear(doubt)) })? {
            opening.remove(0);
        }
        let header: Vec<String> = names.cells.iter().take(widest.max(1)).map(|name| name.trim().into()).collect();
        let mut body = Body {
            is_spaced: header.len() > 1 && names.cells[1..header.len()].iter().all(|name| name.starts_with(' ')),
            sums: vec![Sums::default(); header.len()],
            header: header.clone(),
            follows_total: false,
        };
        let mut lines = opening.into_iter().map(Ok).chain(lines).peekable();
        let rows = std::iter::from_fn(move || {
            loop {
                let row = lines.next()?.and_then(|line| match body.take(line, lines.peek().is_none()) {
                    Err(_) if options.skips_unclear => Ok(None),
                    row => row.map_err(unclear),
                });
                if let Some(row) = row.transpose() {
                    return Some(row);
                }
            }
        });
        Ok(Self { header, rows: Box::new(rows) })
    }
}

/// A line that can be read in two ways: its number, its first text, and the doubt with its remedy.
struct Unclear(u64, String, &'static str);

fn unclear(line: &Line, what: &'static str) -> Unclear {
    Unclear(line.number, line.filled().next().map_or("", |(_, cell)| cell).into(), what)
}

fn is_one_of(words: &str, cell: &str) -> bool {
    let cell = cell.trim_end_matches(':').trim().to_lowercase();
    words.split('|').any(|word| word == cell)
}

fn is_code_fence(line: &Line) -> bool {
    line.cells.len() == 1 && line.cell(0).strip_prefix("```").is_some_and(|rest| rest.chars().all(char::is_alphabetic))
}

fn holds_figures(lines: &[Line], column: usize) -> bool {
    let cells = || lines.iter().map(|line| line.cell(column)).filter(|cell| !cell.is_empty());
    cells().filter(|cell| is_figure(cell)).count() * 2 > cells().count()
}

/// Whether the first line shows itself to be a header, by having only words, and some of them over figures.
fn starts_with_header(lines: &[Line]) -> bool {
    let [first, rest @ ..] = lines else { return false };
    !first.has_figures() && first.filled().any(|(column, _)| holds_figures(rest, column))
}

/// How many there are. A header may begin with `#` too.
fn leading_comments(lines: &[Line]) -> Result<usize, Unclear> {
    let count = lines.iter().take_while(|line| line.cell(0).starts_with('#') || line.cell(0).starts_with("//")).count();
    let is_spaced = |line: &Line| line.cell(0).trim_start_matches(['#', '/']).starts_with(' ');
    let width = lines.get(count).or(lines.last()).map_or(0, |line| line.cells.len());
    let fits = |line: &Line| match width {
        1 => line.cells.len() == 1 && !is_spaced(line) && line.cell(0).len() > 1,
        _ => line.cells.len() == width && line.filled().count() > 1,
    };
    match lines[..count].iter().position(fits) {
        Some(at) if !is_spaced(&lines[at]) => Ok(at),
        Some(_) if starts_with_header(&lines[count..]) => Ok(count),
        Some(at) if lines.get(count).is_none_or(Line::has_figures) => Ok(at),
        Some(at) => Err(unclear(&lines[at], "may be a comment or the header. Remove the line, or its #")),
        None => Ok(count),
    }
}

fn find_header(lines: &[Line]) -> Result<usize, Unclear> {
    let Some(first) = lines.first() else { return Ok(0) };
    let lines_with = |width: usize| (lines.iter().filter(|line| line.used_width() == width).count(), width);
    let usual = lines.iter().map(|line| lines_with(line.used_width())).max().map_or(0, |(_, width)| width);
    let is_padded = first.cells.len() > 1 && lines.iter().any(|line| line.used_width() > 1);
    let width = usual.max(if is_padded { 2 } else { 1 });
    // The column of the rows' own names often has none.
    let is_full = |line: &Line| line.used_width() >= width && (1..width).all(|column| !line.cell(column).is_empty());
    let at = lines.iter().take(MOST_TITLE_LINES).position(is_full).unwrap_or(0);
    let header = &lines[at];
    if at > 0 {
        let are_titles = lines[..at].iter().all(|line| line.filled().count() == 1);
        let is_set_apart = header.follows_gap && (are_titles || !header.has_figures());
        if !is_set_apart && !starts_with_header(&lines[at..]) {
            if !are_titles {
                return Ok(0);
            } else if !is_padded || header.has_figures() {
                return Err(unclear(
                    first,
                    "may be a title, or a header that lacks names. Remove it, or name every column",
                ));
            }
        }
    }
    // A spreadsheet of one column writes its empty lines as it does empty values.
    if let [title, gap, name, value, ..] = &lines[at..]
        && width == 1
        && gap.used_width() == 0
        && !name.has_figures()
    {
        let has_digits = |line: &Line| line.cell(0).contains(|c: char| c.is_ascii_digit());
        if title.cell(0).contains(' ') || !has_digits(name) && has_digits(value) {
            return Err(unclear(title, TITLE_OR_HEADER));
        }
    }
    // In a narrow table, a title or "Exported, 1 May" is as wide as the header, and only an empty line sets it apart.
    let after_gap = (at + 1..lines.len().min(MOST_TITLE_LINES)).find(|next| lines[*next].follows_gap);
    let is_block = |next: &usize| lines.get(next + 1).is_some_and(|line| !line.follows_gap);
    let Some(next) = after_gap.filter(|next| width <= 2 && is_block(next) && !lines[*next].has_figures()) else {
        return Ok(at);
    };
    let is_detail = |line: &Line| line.cell(0).ends_with(':') || width == 2 && line.has_figures();
    if is_detail(header) && (header.cell(0).ends_with(':') || starts_with_header(&lines[next..])) {
        Ok(next)
    } else if width == 1 && next == at + 1
        || starts_with_header(&lines[next..]) && !starts_with_header(&lines[at..next])
    {
        Err(unclear(header, TITLE_OR_HEADER))
    } else {
        Ok(at)
    }
}

/// Whether the first of the rows gives the units of the figures below it.
fn has_units(rows: &[Line]) -> Result<bool, Unclear> {
    let [first, rest @ ..] = rows else { return Ok(false) };
    let is_bracketed = |cell: &str| cell.starts_with(['(', '[']) && cell.ends_with([')', ']']) && !is_figure(cell);
    let is_unit = |cell: &str| is_bracketed(cell) || cell.split('/').all(|part| is_one_of(UNITS, part));
    let (over_figures, others): (Vec<_>, Vec<_>) = first.filled().partition(|(column, _)| holds_figures(rest, *column));
    if first.has_figures() || !over_figures.iter().any(|(_, cell)| is_unit(cell)) {
        return Ok(false);
    }
    let is_label = |cell: &str| is_bracketed(cell) || is_one_of("unit|units|-", cell);
    match others.iter().all(|(_, cell)| is_label(cell)) {
        true => Ok(true),
        false => Err(unclear(first, "may give units or be a row. Remove it, or if it is a row, move it down")),
    }
}

/// The value of a cell with a decimal point, and with a decimal comma.
fn values_of(cell: &str) -> [Option<f64>; 2] {
    ['.', ','].map(|point| {
        let kept = cell.chars().filter(|c| c.is_ascii_digit() || *c == '-' || *c == point);
        is_figure(cell).then(|| kept.map(|c| if c == ',' { '.' } else { c }).collect::<String>().parse().ok())?
    })
}

/// Those of a column, in both readings of its numbers.
#[derive(Clone, Default)]
struct Sums {
    all: [f64; 2],
    since_subtotal: [f64; 2],
    count: usize,
}

impl Sums {
    fn add(&mut self, cell: &str) {
        let values = values_of(cell);
        self.count += usize::from(values != [None; 2]);
        for (at, value) in values.into_iter().enumerate() {
            self.all[at] += value.unwrap_or(0.0);
            self.since_subtotal[at] += value.unwrap_or(0.0);
        }
    }

    fn is_given_by(&self, cell: &str) -> bool {
        let is_sum = |at: usize, value: f64| {
            [self.all[at], self.since_subtotal[at]].iter().any(|sum| (sum - value).abs() < 0.011)
        };
        self.count > 0
            && values_of(cell).iter().enumerate().any(|(at, value)| value.is_some_and(|value| is_sum(at, value)))
    }
}

/// What is known of the lines below the header.
struct Body {
    header: Vec<String>,
    /// A space follows each delimiter.
    is_spaced: bool,
    sums: Vec<Sums>,
    follows_total: bool,
}

impl Body {
    /// None for a line that is no row.
    fn take(&mut self, mut line: Line, is_last: bool) -> Result<Option<Line>, Unclear> {
        let (width, first) = (self.header.len(), line.cell(0));
        let is_comment = match width {
            1 => first.starts_with("# "),
            _ => {
                first.starts_with("# ") && line.cells.len() != width || first.starts_with('#') && line.cells.len() == 1
            }
        };
        let repeats_header =
            width > 1 && self.header.iter().enumerate().all(|(column, name)| line.cell(column) == name);
        if is_comment || repeats_header {
            return Ok(None);
        }
        let words: Vec<&str> = line.filled().map(|(_, cell)| cell).filter(|cell| !is_figure(cell)).collect();
        let adds_up = |(column, cell): (usize, &str)| self.sums.get(column).is_some_and(|sums| sums.is_given_by(cell));
        let is_named_total = width > 1 && matches!(words[..], [word] if is_one_of(TOTALS, word));
        if is_named_total && line.filled().any(adds_up) {
            self.sums.iter_mut().for_each(|sums| sums.since_subtotal = [0.0; 2]);
            self.follows_total = true;
            return Ok(None);
        }
        let is_bare_total = || {
            let has_rows = self.sums.iter().any(|sums| sums.count > 1);
            has_rows && first.is_empty() && words.is_empty() && line.used_width() > 0 && line.filled().all(adds_up)
        };
        let is_note = width > 1 && line.used_width() == 1 && first.contains(' ');
        if is_last && (is_named_total || is_bare_total()) {
            return Err(unclear(&line, "may be a total or a row. Remove it, or if it is a row, move it up"));
        } else if is_last && is_note && (line.follows_gap || self.follows_total) {
            return Err(unclear(&line, "may be a note or a row. Remove it, or if it is a row, move it up"));
        }
        self.follows_total = false;
        self.sums.iter_mut().enumerate().for_each(|(column, sums)| sums.add(line.cell(column)));
        line.cells.truncate(line.used_width().max(width));
        if self.is_spaced {
            line.cells.iter_mut().for_each(|cell| *cell = cell.trim_start().into());
        }
        Ok(Some(line))
    }
}
