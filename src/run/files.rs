//! A script's files, which never leave their folder.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Component, Path, PathBuf},
};

use serde_json::Value;

use crate::domain::{Fault, FaultKind, table::cell, text};

/// A workspace, or a run's own folder.
#[derive(Clone)]
pub struct Folder(pub PathBuf);

fn failed(path: &str) -> impl Fn(io::Error) -> Fault {
    move |error| Fault::script(format!("Cannot use the file {path:?}: {error}."))
}

impl Folder {
    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let outside = || io::Error::other("it is outside the folder that the script may use");
        fs::create_dir_all(&self.0)?;
        let root = self.0.canonicalize()?;
        let mut at = root.clone();
        for part in Path::new(path).components().filter(|part| *part != Component::CurDir) {
            let Component::Normal(name) = part else { return Err(outside()) };
            at.push(name);
            if at.is_symlink() {
                at = at.canonicalize().ok().filter(|target| target.starts_with(&root)).ok_or_else(outside)?;
            }
        }
        Ok(at)
    }

    pub fn existing(&self, path: &str) -> Result<PathBuf, Fault> {
        let file = self.resolve(path).map_err(failed(path))?;
        if file.is_file() { Ok(file) } else { Err(failed(path)(io::Error::other("there is no such file"))) }
    }

    fn open(&self, path: &str, options: &mut OpenOptions) -> io::Result<(File, PathBuf)> {
        let file = self.resolve(path)?;
        file.parent().map(fs::create_dir_all).transpose()?;
        Ok((options.create(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(&file)?, file))
    }

    pub fn write(&self, path: &str, content: &[u8]) -> Result<PathBuf, Fault> {
        let (mut file, place) = self.open(path, File::options().write(true).truncate(true)).map_err(failed(path))?;
        file.write_all(content).map(|()| place).map_err(failed(path))
    }

    pub fn copy_in(&self, from: &Path, path: &str) -> Result<(), Fault> {
        let copy =
            || io::copy(&mut File::open(from)?, &mut self.open(path, File::options().write(true).truncate(true))?.0);
        copy().map(drop).map_err(failed(path))
    }

    /// Moves a download in, under a safe form of the site's name that no other file has.
    pub fn adopt(&self, file: &Path, suggested: &str) -> Result<PathBuf, Fault> {
        let safe: String =
            suggested.chars().map(|c| if c.is_alphanumeric() || matches!(c, '.' | '-') { c } else { '_' }).collect();
        let safe: Vec<char> = safe.trim_start_matches(['.', '-', '_']).chars().collect();
        // The end is kept, for its extension.
        let name: String =
            if safe.is_empty() { "download".into() } else { safe[safe.len().saturating_sub(60)..].iter().collect() };
        let numbered = (2..).map(|number| self.0.join(format!("{number}-{name}")));
        let place = [self.0.join(&name)].into_iter().chain(numbered).find(|place| !place.exists()).unwrap_or_default();
        fs::create_dir_all(&self.0).and_then(|()| fs::rename(file, &place)).map(|()| place).map_err(failed(&name))
    }

    pub fn append_csv(&self, path: &str, rows: &[Value]) -> Result<(), Fault> {
        let (mut file, place) = self.open(path, File::options().append(true)).map_err(failed(path))?;
        let bad = |error: csv::Error| failed(path)(error.into());
        let mut header: Vec<String> = csv::Reader::from_path(&place)
            .and_then(|mut old| old.headers().cloned())
            .map_err(bad)?
            .iter()
            .map(str::to_owned)
            .collect();
        let mut lines = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
        for row in rows {
            let cells: Vec<String> = match row {
                Value::Object(fields) => {
                    if header.is_empty() {
                        header = fields.keys().map(|key| cell(&key.as_str().into())).collect();
                        lines.write_record(&header).map_err(bad)?;
                    }
                    if let Some(key) = fields.keys().find(|key| !header.contains(&cell(&key.as_str().into()))) {
                        return Err(Fault::script(format!(
                            "{path} has no column {key:?}; it has {}.",
                            text::list(&header)
                        )));
                    }
                    let under = |column: &String| fields.iter().find(|(key, _)| cell(&key.as_str().into()) == *column);
                    header
                        .iter()
                        .map(|column| under(column).map(|(_, value)| cell(value)).unwrap_or_default())
                        .collect()
                }
                Value::Array(values) => values.iter().map(cell).collect(),
                other => vec![cell(other)],
            };
            lines.write_record(cells).map_err(bad)?;
        }
        let lines = lines.into_inner().map_err(|error| failed(path)(error.into_error()))?;
        let gap: &[u8] = if ends_mid_line(&place).map_err(failed(path))? { b"\n" } else { b"" };
        file.write_all(&[gap, &lines].concat()).map_err(failed(path))
    }
}

fn ends_mid_line(file: &Path) -> io::Result<bool> {
    let (file, mut last) = (File::open(file)?, [b'\n']);
    if let Some(at) = file.metadata()?.len().checked_sub(1) {
        std::os::unix::fs::FileExt::read_exact_at(&file, &mut last, at)?;
    }
    Ok(last != [b'\n'])
}

pub fn read_text(file: &Path, memory_mb: usize) -> Result<String, Fault> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    if fs::metadata(file).map_err(failed(&name))?.len() > (memory_mb as u64).saturating_mul(1 << 19) {
        return Err(
            FaultKind::Limit.because(format!("{name} does not fit in the script's memory. Raise limits.memory_mb."))
        );
    }
    let bytes = fs::read(file).map_err(failed(&name))?;
    // Exports that are not Unicode are nearly always Windows-1252.
    let usual = if std::str::from_utf8(&bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    Ok(usual.decode(&bytes).0.into_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_path_leaves_the_folder() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder(root.path().join("inside"));
        folder.write("a/b.txt", b"x").unwrap();
        std::os::unix::fs::symlink(root.path(), folder.0.join("up")).unwrap();
        std::os::unix::fs::symlink(root.path().join("new"), folder.0.join("dangling")).unwrap();
        for path in ["../x", "a/../../x", "up/x", "dangling", root.path().join("x").to_str().unwrap()] {
            assert!(folder.write(path, b"x").is_err(), "{path}");
        }
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }

    #[test]
    fn csv_rows_follow_the_header_and_stay_text() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder(root.path().into());
        folder.append_csv("t.csv", &[json!({"name": "=1+1", "price": -2})]).unwrap();
        folder.append_csv("t.csv", &[json!({"price": 3, "name": "a, \"b\""})]).unwrap();
        assert!(folder.append_csv("t.csv", &[json!({"other": 1})]).is_err());
        assert_eq!(
            fs::read_to_string(root.path().join("t.csv")).unwrap(),
            "name,price\n'=1+1,-2\n\"a, \"\"b\"\"\",3\n"
        );
    }
}
