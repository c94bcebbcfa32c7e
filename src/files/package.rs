//! A tool package's ZIP. Nothing is unpacked to the disk, and its sizes are counted, not believed.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use crate::domain::encoding;

const LARGEST: u64 = 50 << 20;
const LARGEST_MODULE: u64 = 20 << 20;
const LARGEST_MANIFEST: u64 = 1 << 20;
const MOST_FILES: usize = 100;

pub struct Package {
    pub manifest: String,
    pub module: Vec<u8>,
}

/// The error is its cause.
pub fn read_package(path: &Path) -> Result<Package, String> {
    let open = || File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
    let (size, file) = open().map_err(|error| format!("{} cannot be read: {error}", path.display()))?;
    if size > LARGEST {
        return Err("it is larger than 50 MiB".into());
    }
    let damaged = |error: &dyn std::fmt::Display| format!("it is not a whole ZIP: {error}");
    let mut archive = zip::ZipArchive::new(file).map_err(|error| damaged(&error))?;
    let (mut manifests, mut modules, mut files, mut room) = (Vec::new(), Vec::new(), 0, LARGEST);
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| damaged(&error))?;
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        if name.starts_with('/') || name.get(1..3) == Some(":/") || name.split('/').any(|part| part == "..") {
            return Err(format!("its entry {name:?} has an absolute path, or .. in it"));
        }
        files += usize::from(!entry.is_dir());
        if files > MOST_FILES {
            return Err(format!("it has more than {MOST_FILES} files"));
        }
        let (found, most) = match name.rsplit('/').next().unwrap_or_default() {
            // macOS adds one of these for each file.
            file if file.starts_with("._") => (None, LARGEST),
            "manifest.json" => (Some(&mut manifests), LARGEST_MANIFEST),
            file if file.ends_with(".wasm") => (Some(&mut modules), LARGEST_MODULE),
            _ => (None, LARGEST),
        };
        let mut content = Vec::new();
        let size = io::copy(&mut entry.take(most.min(room) + 1), &mut content).map_err(|error| damaged(&error))?;
        if size > most {
            return Err(format!("{name} unpacks to more than {} MiB", most >> 20));
        }
        room = room.checked_sub(size).ok_or("it unpacks to more than 50 MiB")?;
        if let Some(found) = found.into_iter().next() {
            found.push(content)
        }
    }
    let only = |found: Vec<Vec<u8>>, what: &str| {
        let [only] =
            found.try_into().map_err(|all: Vec<_>| format!("it must hold one {what}, and has {}", all.len()))?;
        Ok::<_, String>(only)
    };
    let manifest = encoding::decode_unicode(&only(manifests, "manifest.json")?)
        .map_err(|why| format!("in manifest.json, {why}"))?;
    Ok(Package { manifest, module: only(modules, ".wasm file")? })
}
