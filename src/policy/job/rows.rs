//! The rows of a job with `--columns`. Code checks and writes them, so that the file is as it was asked for.

use std::path::Path;

use serde_json::Value;
use url::Url;

use crate::domain::{Fault, JobSettings, Row, table, text};

const MISSING: &str = "(missing)";

/// In the order of the columns, with null for what is missing, and with its source.
pub fn check(given: Row, columns: &[String], source: &Url) -> Result<Row, Fault> {
    let mut row: Row = columns.iter().map(|column| (column.clone(), Value::Null)).collect();
    for (name, value) in given {
        let unknown = || Fault::usage(format!("There is no column {name:?}. There are {}.", text::list(columns)));
        let column = columns.iter().find(|column| column.to_lowercase() == name.to_lowercase()).ok_or_else(unknown)?;
        row[column] = match value {
            Value::Array(_) | Value::Object(_) => {
                return Err(Fault::usage(format!("{name} must be one text or number.")));
            }
            Value::String(text)
                if ["", "-", "n/a", "unknown", "null", MISSING].contains(&&*text.trim().to_lowercase()) =>
            {
                Value::Null
            }
            value => value,
        };
    }
    if row.values().all(Value::is_null) {
        return Err(Fault::usage("A row has nothing in it. Leave it out."));
    }
    row.insert(JobSettings::SOURCE.into(), source.as_str().into());
    Ok(row)
}

/// As JSON or JSON lines, by the file's extension, and else as CSV.
pub fn spell(rows: &[Row], columns: &[String], file: &Path) -> String {
    match file.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "json" => format!("{:#}\n", serde_json::json!(rows)),
        Some(extension) if extension == "jsonl" => {
            rows.iter().map(|row| format!("{}\n", serde_json::json!(row))).collect()
        }
        _ if rows.is_empty() => {
            let header: Row =
                columns.iter().cloned().chain([JobSettings::SOURCE.into()]).map(|name| (name, "".into())).collect();
            table::to_csv(&[header]).split_inclusive('\n').take(1).collect()
        }
        _ => {
            let marked = |row: &Row| {
                row.iter()
                    .map(|(name, value)| (name.clone(), if value.is_null() { MISSING.into() } else { value.clone() }))
                    .collect()
            };
            table::to_csv(&rows.iter().map(marked).collect::<Vec<_>>())
        }
    }
}
