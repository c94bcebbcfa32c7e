//! A script's files, which never leave their folder.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
};

use serde_json::Value;
use sha2::Sha256;

use crate::{
    domain::{Fault, FaultKind, encoding, table::cell, text},
    workspace::{Place, Workspace, digest_of},
};

/// A workspace, or a run's own folder.
#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    /// errand's own folders, unless it is one of them.
    pub forbidden: Vec<PathBuf>,
    /// Where it is noted what scripts have written. None for a run's own folder, where nothing is the user's.
    pub ledger: Option<PathBuf>,
}

fn failed(path: &str) -> impl Fn(io::Error) -> Fault {
    move |error| Fault::script(format!("Cannot use the file {path:?}: {error}."))
}

impl Folder {
    fn workspace(&self) -> io::Result<Workspace> {
        fs::create_dir_all(&self.path)?;
        Workspace::open(&self.path, &self.forbidden)
    }

    fn place_for(&self, path: &str) -> io::Result<Place> {
        let workspace = self.workspace()?;
        workspace.make_room_for(path)?;
        workspace.place(path)
    }

    /// With its full path.
    pub fn open(&self, path: &str) -> Result<(File, PathBuf), Fault> {
        let place = self.workspace().and_then(|workspace| workspace.place(path)).map_err(failed(path))?;
        Ok((place.open().map_err(failed(path))?, self.path.join(place.path)))
    }

    /// Where the digest of what a script last wrote there is.
    fn record_of(&self, place: &Place) -> Option<PathBuf> {
        Some(self.ledger.as_ref()?.join(&text::checksum(&self.path.join(&place.path).to_string_lossy())[..32]))
    }

    /// Without `overwrite`, it replaces only what a script has written and no one has changed since.
    pub fn write(&self, path: &str, content: &[u8], overwrite: bool) -> Result<(), Fault> {
        let place = self.place_for(path).map_err(failed(path))?;
        let (record, old) = (self.record_of(&place), place.digest().ok());
        if !overwrite && record.as_ref().zip(old).is_some_and(|(record, old)| fs::read(record).ok() != Some(old)) {
            return Err(Fault::script(format!(
                "{path:?} is there already, and is not as a script left it. To replace it, pass {{overwrite: true}}."
            )));
        }
        let note = |record: PathBuf| {
            fs::create_dir_all(self.ledger.iter().collect::<PathBuf>()).and(fs::write(record, place.digest()?))
        };
        place.replace(&mut &*content).and_then(|()| record.map_or(Ok(()), note)).map_err(failed(path))
    }

    /// Without `overwrite`, a file that is there with other content stays, and this one gets a number: last week's
    /// report is not this week's. Returns its full path.
    pub fn keep(&self, path: &str, mut content: impl Read + Seek, overwrite: bool) -> Result<PathBuf, Fault> {
        let mut keep = || {
            let (digest, mut place) = (digest_of::<Sha256>(&mut content)?, self.place_for(path)?);
            content.rewind()?;
            if overwrite || self.ledger.is_none() {
                return place.replace(&mut content).map(|()| place.path);
            }
            let (stem, extension) = (Path::new(path).with_extension(""), Path::new(path).extension());
            for number in 2.. {
                if place.metadata().is_err() || place.digest()? == digest {
                    break;
                }
                let extension = extension.map(|extension| format!(".{}", extension.display())).unwrap_or_default();
                place = self.place_for(&format!("{}-{number}{extension}", stem.display()))?;
            }
            place.metadata().map(drop).or_else(|_| place.create(&mut content, None)).map(|()| place.path)
        };
        keep().map(|kept| self.path.join(kept)).map_err(failed(path))
    }

    /// Moves a download in, under a safe form of the site's name that no other file has.
    pub fn adopt(&self, file: &Path, suggested: &str) -> Result<PathBuf, Fault> {
        let safe: String =
            suggested.chars().map(|c| if c.is_alphanumeric() || matches!(c, '.' | '-') { c } else { '_' }).collect();
        let safe: Vec<char> = safe.trim_start_matches(['.', '-', '_']).chars().collect();
        // The end is kept, for its extension.
        let name: String =
            if safe.is_empty() { "download".into() } else { safe[safe.len().saturating_sub(60)..].iter().collect() };
        let numbered = (2..).map(|number| self.path.join(format!("{number}-{name}")));
        let place =
            [self.path.join(&name)].into_iter().chain(numbered).find(|place| !place.exists()).unwrap_or_default();
        fs::create_dir_all(&self.path).and_then(|()| fs::rename(file, &place)).map(|()| place).map_err(failed(&name))
    }

    pub fn append_csv(&self, path: &str, rows: &[Value]) -> Result<(), Fault> {
        let mut file = self.place_for(path).and_then(|place| place.open_to_append()).map_err(failed(path))?;
        let bad = |error: csv::Error| failed(path)(error.into());
        let mut header: Vec<String> =
            csv::Reader::from_reader(&file).headers().map_err(bad)?.iter().map(str::to_owned).collect();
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
        let gap: &[u8] = if ends_mid_line(&file).map_err(failed(path))? { b"\n" } else { b"" };
        file.write_all(&[gap, &lines].concat()).map_err(failed(path))
    }
}

fn ends_mid_line(file: &File) -> io::Result<bool> {
    let mut last = [b'\n'];
    if let Some(at) = file.metadata()?.len().checked_sub(1) {
        std::os::unix::fs::FileExt::read_exact_at(file, &mut last, at)?;
    }
    Ok(last != [b'\n'])
}

pub fn read_text((mut file, path): (File, PathBuf), memory_mb: usize) -> Result<String, Fault> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if file.metadata().map_err(failed(&name))?.len() > (memory_mb as u64).saturating_mul(1 << 19) {
        return Err(
            FaultKind::Limit.because(format!("{name} does not fit in the script's memory. Raise limits.memory_mb."))
        );
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(failed(&name))?;
    Ok(encoding::decode(&bytes).text.into_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn csv_rows_follow_the_header_and_stay_text() {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder { path: root.path().into(), forbidden: Vec::new(), ledger: None };
        folder.append_csv("t.csv", &[json!({"name": "=1+1", "price": -2})]).unwrap();
        folder.append_csv("t.csv", &[json!({"price": 3, "name": "a, \"b\""})]).unwrap();
        assert!(folder.append_csv("t.csv", &[json!({"other": 1})]).is_err());
        assert_eq!(
            fs::read_to_string(root.path().join("t.csv")).unwrap(),
            "name,price\n'=1+1,-2\n\"a, \"\"b\"\"\",3\n"
        );
    }
}
