//! `sqlite3`. SQLite opens no file: a database is read into memory, and written back whole through the journal.

use std::collections::BTreeMap;

use rusqlite::{
    Batch, Connection, MAIN_DB,
    fallible_iterator::FallibleIterator,
    ffi,
    hooks::{AuthAction, AuthContext, Authorization},
    params_from_iter,
    types::ValueRef,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    call::{Call, Done, at},
    tables::{TableFormat, read_table, write_rows},
    writing::require_free,
};
use crate::domain::{Fault, FaultKind, table::Table};

/// Where the header says that a database keeps a write-ahead log, which one in memory cannot.
const LOG_MODE: std::ops::Range<usize> = 18..20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sql {
    /// One statement or several. If one fails, none is kept.
    sql: String,
    /// A database, which is made if it is missing. Left out, an empty one in memory.
    path: Option<String>,
    /// Temporary tables, each by name with the path of its CSV. What is piped in is the table `input`.
    #[serde(default)]
    tables: BTreeMap<String, String>,
    #[serde(default)]
    to: TableFormat,
    /// Keep the CSVs' titles, comments, units and totals, which are left out by default.
    #[serde(default)]
    raw: bool,
}

fn failed(error: rusqlite::Error) -> Fault {
    let why = match error.sqlite_error_code() {
        Some(rusqlite::ErrorCode::AuthorizationForStatementDenied) => "it cannot attach or write another file".into(),
        _ => error.to_string(),
    };
    FaultKind::Tool.because(format!("sqlite3 failed, and nothing was changed: {why}."))
}

fn authorize(context: AuthContext) -> Authorization {
    match context.action {
        // VACUUM attaches a database with no file.
        AuthAction::Attach { filename: "" } => Authorization::Allow,
        AuthAction::Attach { .. } | AuthAction::Unknown { code: ffi::SQLITE_ATTACH, .. } => Authorization::Deny,
        AuthAction::Pragma { pragma_name, .. } if pragma_name.to_lowercase().ends_with("_directory") => {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }
}

/// None if it is not there yet.
fn read_database(call: &mut Call, path: &str) -> Result<Option<Vec<u8>>, Fault> {
    if require_free(call, path).is_ok() {
        return Ok(None);
    }
    let workspace = call.workspace()?;
    let is_unfinished = |suffix| {
        workspace.place(format!("{path}{suffix}")).and_then(|place| place.metadata()).is_ok_and(|file| file.len() > 0)
    };
    if ["-wal", "-journal"].into_iter().any(is_unfinished) {
        let why = format!("{path:?} has changes in a log beside it. Close the program that is using it.");
        return Err(FaultKind::Tool.because(why));
    }
    call.bytes(Some(path)).map(Some)
}

/// A number is one only if nothing is lost by it, so that 007 and a long id stay text.
fn is_number(cell: &str) -> bool {
    let is_whole = cell.parse::<i64>().is_ok_and(|whole| whole.to_string() == cell);
    let is_real = |real: f64| cell.trim_end_matches('0').trim_end_matches('.') == real.to_string();
    is_whole || cell.contains('.') && cell.parse().is_ok_and(is_real)
}

/// A blank cell is NULL, and a column that has only numbers is numeric.
fn import(database: &Connection, name: &str, Table { header, rows }: Table) -> Done {
    let lines = rows.collect::<Result<Vec<_>, _>>()?;
    let bad = |why: String| FaultKind::Tool.because(format!("The CSV for the table {name} {why}."));
    if header.is_empty() {
        return Err(bad("is empty".into()));
    }
    if let Some(line) = lines.iter().find(|line| line.used_width() > header.len()) {
        return Err(bad(format!("has more cells in row {} than it has headings", line.number)));
    }
    let rows: Vec<Vec<String>> = lines.into_iter().map(|line| line.cells).collect();
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let column = |(at, heading): (usize, &String)| {
        let is_taken = heading.is_empty() || header[..at].iter().any(|other| other.eq_ignore_ascii_case(heading));
        let is_numeric = rows.iter().filter_map(|row| row.get(at)).all(|cell| cell.is_empty() || is_number(cell));
        let name = if is_taken { format!("{heading}_{}", at + 1) } else { heading.clone() };
        format!("{} {}", quoted(&name), if is_numeric { "NUMERIC" } else { "TEXT" })
    };
    let (columns, places) =
        (header.iter().enumerate().map(column).collect::<Vec<_>>().join(","), vec!["?"; header.len()].join(","));
    database.execute(&format!("CREATE TEMP TABLE {} ({columns})", quoted(name)), []).map_err(failed)?;
    let mut insert =
        database.prepare(&format!("INSERT INTO temp.{} VALUES ({places})", quoted(name))).map_err(failed)?;
    for row in &rows {
        let cells = (0..header.len()).map(|at| row.get(at).filter(|cell| !cell.is_empty()));
        insert.execute(params_from_iter(cells)).map_err(failed)?;
    }
    Ok(())
}

fn cell(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(whole) => whole.into(),
        ValueRef::Real(real) => real.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => hex::encode(bytes).into(),
    }
}

pub fn run(call: &mut Call, Sql { sql, path, tables, to, raw }: Sql) -> Done {
    let mut database = Connection::open_in_memory().map_err(failed)?;
    let mut old = path.as_deref().map(|path| read_database(call, path)).transpose()?.flatten();
    let log_mode = old.as_mut().and_then(|old| old.get_mut(LOG_MODE)).map(|mode| {
        let was = mode.to_vec();
        mode.fill(1);
        was
    });
    if let Some(old) = old.as_ref().filter(|old| !old.is_empty()) {
        database.deserialize_read_exact(MAIN_DB, &old[..], old.len(), false).map_err(failed)?;
    }
    let piped = call.has_piped().then_some(("input", None));
    for (name, path) in tables.iter().map(|(name, path)| (name.as_str(), Some(path.as_str()))).chain(piped) {
        import(&database, name, read_table(call, path, None, raw)?)?;
    }
    database.authorizer(Some(authorize)).map_err(failed)?;
    let mut statements = Batch::new(&database, &sql);
    while let Some(mut statement) = statements.next().map_err(failed)? {
        let header: Vec<String> = statement.column_names().map(str::to_owned).collect();
        let cells = |row: &rusqlite::Row| (0..header.len()).map(|at| row.get_ref(at).map(cell)).collect();
        let mut rows = statement.query_map([], cells).map_err(failed)?.map(|row| row.map_err(failed));
        match header.is_empty() {
            true => rows.try_for_each(|row| row.map(drop))?,
            false => write_rows(call, to, &header, rows)?,
        }
    }
    let Some(path) = path else { return Ok(()) };
    if !database.is_autocommit() {
        return Err(FaultKind::Tool.because("Nothing was changed: the transaction is still open. End it with COMMIT."));
    }
    let has_pages = database.pragma_query_value(None, "page_count", |row| row.get::<_, i64>(0)).map_err(failed)? > 0;
    let mut new = if has_pages { database.serialize(MAIN_DB).map_err(failed)?.to_vec() } else { Vec::new() };
    if new == old.as_deref().unwrap_or_default() {
        return Ok(());
    }
    log_mode.zip(new.get_mut(LOG_MODE)).into_iter().for_each(|(was, mode)| mode.copy_from_slice(&was));
    let what = format!("{} the database {path:?}.", if old.is_some() { "Change" } else { "Create" });
    call.change_quietly(&what, |workspace, journal| {
        match old {
            Some(_) => journal.replace(workspace, &path, &mut &new[..]),
            None => journal.create(workspace, &path, &mut &new[..], None),
        }
        .map_err(at(&path))
    })
}
