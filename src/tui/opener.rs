//! Opens a link in the user's own browser.

use url::Url;

/// It does nothing over SSH or with no display, where the link that is shown has to do.
pub fn open_in_browser(url: &Url) {
    if std::env::var_os("SSH_CONNECTION").is_none() && crate::daemon::environment().has_display() {
        let _ = open::that_detached(url.as_str());
    }
}
