//! CSV, in and out.

use serde_json::Value;

use super::{Fault, Inputs, text};

const MOST_ROWS: usize = 1000;

/// A value as a cell. Text that a spreadsheet would take for a formula gets a leading quote.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text)
            if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) =>
        {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Objects as CSV, with a column for every key that any of them has.
pub fn to_csv(records: &[serde_json::Map<String, Value>]) -> String {
    let mut columns = serde_json::Map::new();
    columns.extend(records.iter().flat_map(|record| record.keys()).map(|key| (key.clone(), Value::Null)));
    let header = columns.keys().map(|key| cell(&key.as_str().into())).collect();
    let rows =
        records.iter().map(|record| columns.keys().map(|key| record.get(key).map(cell).unwrap_or_default()).collect());
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Memory takes every write, and all rows have one length.
    std::iter::once(header)
        .chain(rows)
        .take(if columns.is_empty() { 0 } else { usize::MAX })
        .for_each(|row: Vec<String>| drop(writer.write_record(row)));
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// Spreadsheets in much of Europe write semicolons.
pub fn delimiter_of(csv: &str) -> u8 {
    let first_line = csv.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let unquoted: String = first_line.split('"').step_by(2).collect();
    b"\t;,".iter().copied().max_by_key(|sign| unquoted.bytes().filter(|byte| byte == sign).count()).unwrap_or(b',')
}

/// The rows of a CSV with a header, as inputs. A row that stands twice is taken once.
pub fn rows_in(csv: &str) -> Result<Vec<Inputs>, Fault> {
    let bad = |why: String| Fault::usage(format!("The inputs cannot be read: {why}. Give a CSV with a header line."));
    // Excel reads such a line, so some programs write it.
    let csv = csv.strip_prefix("sep=").and_then(|rest| rest.split_once('\n')).map_or(csv, |(_, rest)| rest);
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter_of(csv))
        .trim(csv::Trim::All)
        .flexible(true)
        .from_reader(csv.as_bytes());
    let mut header = reader.headers().map_err(|error| bad(error.to_string()))?.clone();
    header.truncate(used_width(&header));
    if header.iter().enumerate().any(|(at, key)| key.is_empty() || header.iter().take(at).any(|other| other == key)) {
        return Err(bad("a column has no name, or the name of another".into()));
    }
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(|error| bad(error.to_string()))?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        if record.len() < header.len() || used_width(&record) > header.len() {
            let line = record.position().map_or(0, csv::Position::line);
            return Err(bad(format!("line {line} has {} cells where the header has {}", record.len(), header.len())));
        }
        let row: Inputs = header.iter().zip(&record).map(|(key, value)| (key.into(), value.into())).collect();
        if !rows.contains(&row) {
            rows.push(row);
        }
        if rows.len() > MOST_ROWS {
            return Err(Fault::usage(format!("A task takes up to {MOST_ROWS} rows. Split the file.")));
        }
    }
    match &rows[..] {
        [] => Err(bad("there are no rows".into())),
        [.., last] if csv.matches('"').count() % 2 == 1 && last.values().any(|cell| cell.contains('\n')) => {
            Err(bad("a quote is never closed".into()))
        }
        _ => Ok(rows),
    }
}

/// Spreadsheets pad a line with empty cells.
fn used_width(line: &csv::StringRecord) -> usize {
    line.len() - line.iter().rev().take_while(|cell| cell.is_empty()).count()
}

/// Numbers and booleans become their text.
pub fn inputs_in(fields: serde_json::Map<String, serde_json::Value>) -> Result<Inputs, Fault> {
    use serde_json::Value;
    let input = |(key, value): (String, Value)| match value {
        Value::String(text) => Ok((key, text)),
        Value::Number(_) | Value::Bool(_) => Ok((key, value.to_string())),
        _ => Err(Fault::usage(format!("The input {:?} must be text or a number.", super::text::shorten(&key, 80)))),
    };
    fields.into_iter().map(input).collect()
}

/// Reads `city=Oslo`.
pub fn input_in(text: &str) -> Result<(String, String), Fault> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty()).map(|(key, value)| (key.into(), value.into()));
    pair.ok_or_else(|| Fault::usage(format!("{text:?} is not an input. Give one like city=Oslo.")))
}

/// A row in a few words.
pub fn row_label(row: &Inputs) -> String {
    text::shorten(&text::one_line(&row.values().map(String::as_str).collect::<Vec<_>>().join(", ")), 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_read_as_spreadsheets_write_them() {
        for csv in [
            "city,note\nOslo,\"a, b\"\n\n,\nOslo,\"a, b\"",
            "city;note\nOslo; a, b\n",
            "sep=;\ncity;note;\nOslo; a, b;\n",
            "city\tnote\nOslo\ta, b",
        ] {
            assert_eq!(rows_in(csv).unwrap().iter().map(row_label).collect::<Vec<_>>(), ["Oslo, a, b"], "{csv}");
        }
        for (csv, cause) in [("a,b\n1", "line 2"), ("a,a\n1,2", "name"), ("a", "no rows"), ("a\n\"1\n2\n", "quote")] {
            assert!(rows_in(csv).unwrap_err().message.contains(cause), "{csv}");
        }
    }
}
