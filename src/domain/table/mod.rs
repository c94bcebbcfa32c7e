//! CSV, in and out.

mod layout;
mod lines;

use std::io::Cursor;

pub use layout::{ReadOptions, Table};
pub use lines::{Line, SAMPLE_BYTES, delimiter_of, lines_in};
use serde_json::Value;

use super::{Fault, Inputs, text};

pub const MOST_ROWS: usize = 1000;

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

/// The rows of a CSV with a header, as inputs. A row that stands twice is taken once.
pub fn rows_in(csv: &str) -> Result<Vec<Inputs>, Fault> {
    let bad = |why: String| Fault::usage(format!("The inputs cannot be read: {why}. Give a CSV with a header line."));
    let Table { mut header, rows: lines } = Table::read(Cursor::new(csv.to_owned()), ReadOptions::default())?;
    while header.pop_if(|name| name.is_empty()).is_some() {}
    if header.iter().enumerate().any(|(at, key)| key.is_empty() || header.iter().take(at).any(|other| other == key)) {
        return Err(bad("a column has no name, or the name of another".into()));
    }
    let mut rows = Vec::new();
    for line in lines {
        let line = line?;
        if line.used_width() == 0 {
            continue;
        }
        if line.cells.len() < header.len() || line.used_width() > header.len() {
            let (number, cells) = (line.number, text::count(line.cells.len(), "cell"));
            return Err(bad(format!("line {number} has {cells} where the header has {}", header.len())));
        }
        let row: Inputs = header.iter().enumerate().map(|(at, key)| (key.clone(), line.cell(at).into())).collect();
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

    /// The header and the rows, with bars between the lines.
    fn table_in(csv: &str) -> Result<String, Fault> {
        let Table { header, rows } = Table::read(Cursor::new(csv.to_owned()), ReadOptions::default())?;
        let lines = [Ok::<_, Fault>(header)].into_iter().chain(rows.map(|row| Ok(row?.cells)));
        Ok(lines.map(|cells| Ok(cells?.join(" "))).collect::<Result<Vec<_>, Fault>>()?.join("|"))
    }

    #[test]
    fn what_stands_around_a_table_is_left_out() {
        for csv in [
            "Stock report,\n,\nitem,mass\ntea,2\nrice,3\n",
            "Stock, May\r\n\r\nitem;mass\r\ntea;2\r\nrice;\"3\"\r\n",
            "Stock report\ritem\tmass\rtea\t2\rrice\t3",
            "# Exported: 1 May\n# By Ada, in Oslo\nitem,mass\ntea,2\n# more\nrice,3",
            "Exported,2024-05-01\nBy,Ada\n\nitem,mass\ntea,2\nrice,3",
            "item,mass\n,kg\ntea,2\nrice,3\nTotal,5\n,\n",
            "item,mass,\ntea,2,\nSubtotal,2,\nitem,mass,\nrice,3,\nSubtotal,3,\nGrand total:,5,",
            "```csv\nitem, mass\ntea, 2\n\nrice, 3\n```",
        ] {
            assert_eq!(table_in(csv).unwrap(), "item mass|tea 2|rice 3", "{csv}");
        }
        assert_eq!(table_in("a;b\nx;1.000,5\ny;2,25\nSumme;1.002,75").unwrap(), "a b|x 1.000,5|y 2,25");
        assert_eq!(table_in("Prices, May\n\na;b\nx;1,20\ny;2,50").unwrap(), "a b|x 1,20|y 2,50");
    }

    #[test]
    fn rows_that_only_look_like_that_are_kept() {
        for csv in [
            "#,item\n1,tea\n2,rice",
            "# of bags,item\n1,tea\n2,rice",
            "tag\n#tea\n#rice\ntotal",
            "colour,name\n#fff,white\n#000,black",
            ",mass\n0,2\n1,3",
            "firm,price\nShell,30\nTotal,60\nBP,5",
            "firm,land\nShell,UK\nTotal,France",
            "item,size\nhat,m\ncoat,l",
            "item,mass\ntea,n/a\nrice,3",
            "land,2023,2024\nPeru,1,2",
            "query\na;b\nc",
        ] {
            assert_eq!(table_in(csv).unwrap(), csv.replace(',', " ").replace('\n', "|"));
        }
    }

    #[test]
    fn a_line_that_can_be_read_in_two_ways_is_named() {
        for (csv, number, doubt) in [
            ("Parcels\n\nparcel\nAB1\nCD2", 1, "a title"),
            ("Parcels\n\"\"\nparcel\nAB1\nCD2", 1, "a title"),
            ("name\nSmith, Jo\nDoe, Al", 1, "a title"),
            ("# By Ada, in Oslo\nitem,shop\ntea,Kim", 1, "a comment"),
            ("item,mass\r\n\r\n\"t\r\nea\",2\r\nrice,3\r\n\r\nTotal,9", 7, "a total"),
            ("item,mass\ntea,2\nrice,3\n,5", 4, "a total"),
            ("item,mass\nname,kg\ntea,2", 2, "units"),
            ("item,mass\ntea,2\n\nCounted by Ada,", 4, "a note"),
        ] {
            let message = table_in(csv).unwrap_err().message;
            assert!(message.starts_with(&format!("Line {number} ")) && message.contains(doubt), "{csv}: {message}");
        }
    }
}
