//! Where browsers are usually installed.

use std::path::{Path, PathBuf};

use super::BrowserError;

/// The headless shell opens a page several times faster than a full browser, so it comes first.
const SHELLS: &[&str] = &["chromium-headless-shell", "chrome-headless-shell"];
const FULL: &[&str] = &[
    "chromium",
    "google-chrome-stable",
    "google-chrome",
    "chromium-browser",
    "microsoft-edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const FOLDERS: &[&str] = &["/usr/bin", "/usr/local/bin", "/snap/bin", "/opt/homebrew/bin"];

/// The chosen browser, or else the best that is installed. A `window` rules out the headless shell.
pub fn find_browser(chosen: Option<&Path>, window: bool) -> Result<PathBuf, BrowserError> {
    let is_shell = |path: &&Path| path.to_string_lossy().replace('_', "-").contains("headless-shell");
    match chosen.filter(|path| !(window && is_shell(path))) {
        Some(path) => look_up(path).ok_or_else(|| BrowserError::Missing(path.display().to_string())),
        None => {
            let names = SHELLS.iter().filter(|_| !window).chain(FULL);
            names.filter_map(|name| look_up(Path::new(name))).next().ok_or(BrowserError::NotFound)
        }
    }
}

fn look_up(name: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(FOLDERS.iter().map(PathBuf::from));
    folders.map(|folder| folder.join(name)).find(|path| path.is_file())
}
