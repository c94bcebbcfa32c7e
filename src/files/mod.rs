//! Reads the files that a user hands to either front end.

mod changedetection;
mod mcp;
mod package;

use std::{
    fs::File,
    io::{Cursor, Read, stdin},
    path::{Path, PathBuf},
};

pub use mcp::{read_servers, server_of_command, servers_in_words, variables_in};
pub use package::{Package, read_package};
use url::Url;

use crate::domain::{
    Fault, Inputs, encoding, parse_address,
    table::{self, ReadOptions, Table},
};

const LARGEST_FILE: u64 = 16 << 20;
const MOST_ADDRESSES: usize = 500;
const ADDRESS_COLUMNS: &[&str] = &["url", "urls", "address", "addresses", "link", "links", "website"];

fn unreadable(path: &Path, why: &str) -> Fault {
    Fault::usage(format!("Cannot read {}: {why}.", path.display()))
}

fn text_from(source: impl Read, path: &Path) -> Result<String, Fault> {
    let mut bytes = Vec::new();
    source
        .take(LARGEST_FILE + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(path, &format!("{error}. Check the file")))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(unreadable(path, "it is larger than 16 MB. Check that it is the right file"));
    }
    encoding::decode_unicode(&bytes).map_err(|why| unreadable(path, why))
}

/// `-` is stdin.
pub fn read_text(path: &Path) -> Result<String, Fault> {
    if path == Path::new("-") {
        return text_from(stdin(), path);
    }
    text_from(File::open(path).map_err(|error| unreadable(path, &format!("{error}. Check the path")))?, path)
}

pub fn read_rows(path: &Path) -> Result<Vec<Inputs>, Fault> {
    table::rows_in(&read_text(path)?)
}

/// The addresses in a table that has a column for them, with the numbers of their lines.
fn address_column(text: &str) -> Result<Option<Vec<(String, u64)>>, Fault> {
    let is_address = |name: &String| ADDRESS_COLUMNS.contains(&name.to_lowercase().as_str());
    let Ok(table) = Table::read(Cursor::new(text.to_owned()), ReadOptions::default()) else { return Ok(None) };
    // A lone column is read by lines, since its addresses may have commas.
    let column = table.header.iter().position(is_address).filter(|_| table.header.len() > 1);
    let cells = |column| table.rows.map(|row| row.map(|row| (row.cell(column).into(), row.number))).collect();
    column.map(cells).transpose()
}

/// Without comments after `#`, a heading, and the quotes and the padding that a spreadsheet adds.
fn address_lines(text: &str) -> Vec<(String, u64)> {
    let lines = text.lines().map(|line| line.split(" #").next().unwrap_or_default().trim()).zip(1..);
    let lines: Vec<_> = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with(['#', '`'])).collect();
    let padding: &[char] = if lines.iter().all(|(line, _)| line.ends_with([',', ';'])) { &[',', ';'] } else { &[] };
    let cells = lines.into_iter().map(|(line, number)| (line.trim_end_matches(padding).trim_matches('"'), number));
    let cells = cells.skip_while(|(cell, _)| ADDRESS_COLUMNS.contains(&cell.to_lowercase().as_str()));
    cells.map(|(cell, number)| (cell.into(), number)).collect()
}

/// One to a line, or a table's column of them. Repeats are passed over.
pub fn read_addresses(path: &Path) -> Result<Vec<Url>, Fault> {
    let (text, mut addresses) = (read_text(path)?, Vec::new());
    let given = address_column(&text)?.unwrap_or_else(|| address_lines(&text));
    for (address, number) in given.into_iter().filter(|(address, _)| !address.is_empty()) {
        let on_line = |why: String| Fault::usage(format!("Line {number} of {}: {why}", path.display()));
        if address.contains('\t') || address.contains(", ") {
            return Err(on_line("it has more than an address. Add a header line, with a column named url.".into()));
        }
        let url = parse_address(&address).map_err(|fault| on_line(fault.message))?;
        if !addresses.contains(&url) {
            addresses.push(url);
        }
        if addresses.len() > MOST_ADDRESSES {
            return Err(unreadable(path, &format!("it has more than {MOST_ADDRESSES} addresses. Split it")));
        }
    }
    if addresses.is_empty() {
        Err(unreadable(path, "it has no addresses. Put one on each line"))
    } else {
        Ok(addresses)
    }
}

/// A file of tasks, as text. Of a changedetection.io backup, that is its settings and watches as one JSON object.
pub fn read_tasks(path: &Path) -> Result<String, Fault> {
    let mut start = [0; 2];
    // Only a real file can be looked into and then read again.
    let archive = Some(path).filter(|path| path.is_file()).and_then(|path| File::open(path).ok());
    match archive.filter(|mut file| file.read_exact(&mut start).is_ok() && start == *b"PK") {
        Some(archive) => changedetection::read_backup(archive, path).map(|backup| backup.to_string()),
        None => read_text(path),
    }
}

/// A program's whole path, since the daemon has another working folder and may have another PATH.
pub fn find_program(name: &Path) -> Result<String, Fault> {
    let folders = match name.components().count() {
        1 => std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect(),
        _ => vec![std::env::current_dir().unwrap_or_default()],
    };
    let is_program = |file: &PathBuf| file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok();
    let found =
        folders.iter().map(|folder| folder.join(name)).find(is_program).and_then(|file| std::path::absolute(file).ok());
    let missing = || Fault::usage(format!("There is no program {}. Install it, or give its path.", name.display()));
    found.map(|file| file.to_string_lossy().into_owned()).ok_or_else(missing)
}

pub fn find_workspace(folder: &Path) -> Result<PathBuf, Fault> {
    let missing = || Fault::usage(format!("The workspace {} is not a folder. Create it first.", folder.display()));
    folder.canonicalize().ok().filter(|folder| folder.is_dir()).ok_or_else(missing)
}

/// The full path of a file that the daemon is to write.
pub fn place_for_output(file: &Path) -> Result<PathBuf, Fault> {
    let bad = || Fault::usage(format!("Cannot write {}. Give a file in a folder that is there.", file.display()));
    let place = file.canonicalize().or_else(|_| std::path::absolute(file)).map_err(|_| bad())?;
    let is_file = place.metadata().map_or(true, |metadata| metadata.is_file());
    Some(place).filter(|place| is_file && place.parent().is_some_and(Path::is_dir)).ok_or_else(bad)
}

#[cfg(test)]
#[test]
fn addresses_are_read_from_a_list_or_a_table() {
    use serde_json::json;

    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |text: &str| std::fs::write(&file, text).map(|()| read_addresses(file.path())).unwrap();
    for text in [
        "# shops\na.test/x?n=1,2 # tea\n\nb.test",
        "URL\na.test/x?n=1,2\nb.test",
        "\"a.test/x?n=1,2\";\nb.test;\n;",
        "Shops,\n,\nname,url\nTea,\"a.test/x?n=1,2\"\nRice,b.test",
    ] {
        assert_eq!(json!(read(text).unwrap()), json!(["https://a.test/x?n=1,2", "https://b.test/"]), "{text}");
    }
    assert!(read("b.test\na.test/x\tTea").unwrap_err().message.starts_with("Line 2"));
}
