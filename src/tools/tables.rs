//! `csvtool`, and rows written as CSV, TSV or JSON.

use std::io::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::call::{Call, Done, broken};
use crate::domain::{
    Fault,
    table::{ReadOptions, Table},
    text,
};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TableFormat {
    #[default]
    Csv,
    Tsv,
    Json,
}

/// With no `delimiter`, it is guessed.
pub fn read_table(call: &mut Call, path: Option<&str>, delimiter: Option<char>, is_raw: bool) -> Result<Table, Fault> {
    let wide = || Fault::usage("The delimiter must be one ASCII character.");
    let delimiter = delimiter.map(|c| u8::try_from(c).ok().filter(u8::is_ascii).ok_or_else(wide)).transpose()?;
    let further_advice = " With \"raw\": true, the first line is the header and every other is a row.";
    Table::read(call.reader(path)?, ReadOptions { delimiter, is_raw, further_advice, skips_unclear: false })
}

/// JSON is an array of objects, one to a line.
pub fn write_rows(
    call: &mut Call,
    format: TableFormat,
    header: &[String],
    rows: impl Iterator<Item = Result<Vec<Value>, Fault>>,
) -> Done {
    if format == TableFormat::Json {
        call.copy_to_output(&b"["[..])?;
        for (at, row) in rows.enumerate() {
            // A cell with no heading, or with the heading of another, is kept under its number.
            let mut object = Map::new();
            for (column, cell) in row?.into_iter().enumerate() {
                let name = header.get(column).filter(|name| !object.contains_key(*name));
                object.insert(name.cloned().unwrap_or_else(|| (column + 1).to_string()), cell);
            }
            write!(call.output, "{}{}", if at == 0 { "" } else { ",\n" }, Value::Object(object)).map_err(broken)?;
        }
        return call.say("]");
    }
    let delimiter = if format == TableFormat::Tsv { b'\t' } else { b',' };
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(&mut call.output);
    let spell = |cell: Value| match cell {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    };
    for row in [Ok(header.iter().map(|name| json!(name)).collect())].into_iter().chain(rows) {
        writer.write_record(row?.into_iter().map(spell)).map_err(|error| broken(error.into()))?;
    }
    writer.flush().map_err(broken)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Csv {
    path: Option<String>,
    /// By heading, or by number from 1; all by default.
    columns: Vec<String>,
    /// It is guessed by default.
    delimiter: Option<char>,
    to: TableFormat,
    /// Give only the headings and the number of rows.
    describe: bool,
    /// Keep titles, comments, units and totals, which are left out by default.
    raw: bool,
}

pub fn csv(call: &mut Call, Csv { path, columns, delimiter, to, describe, raw }: Csv) -> Done {
    let Table { header, mut rows } = read_table(call, path.as_deref(), delimiter, raw)?;
    if describe {
        let count = rows.try_fold(0_u64, |count, row| row.map(|_| count + 1))?;
        return call.say(json!({"columns": header, "rows": count}).to_string());
    }
    let place_of = |wanted: &String| {
        let numbered = wanted.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let none = || Fault::usage(format!("There is no column {wanted:?}. There are {}.", text::list(&header)));
        header.iter().position(|name| name == wanted).or(numbered.filter(|at| *at < header.len())).ok_or_else(none)
    };
    let places: Vec<usize> = columns.iter().map(place_of).collect::<Result<_, _>>()?;
    let pick = |row: Vec<String>| match &places[..] {
        [] => row,
        _ => places.iter().map(|at| row.get(*at).cloned().unwrap_or_default()).collect(),
    };
    write_rows(
        call,
        to,
        &pick(header.clone()),
        rows.map(|row| Ok(pick(row?.cells).into_iter().map(Value::from).collect())),
    )
}
