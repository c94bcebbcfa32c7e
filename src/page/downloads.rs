//! A visit's downloads, and the limit on their size.

use std::path::PathBuf;

use super::{
    Visit,
    model::{DownloadState, Model},
};
use crate::{
    browser::cdp::browser::CancelDownloadParams,
    domain::{Fault, FaultKind},
};

impl Model {
    /// `bytes` is the announced size, or what has arrived if that is more. None if the download is another visit's.
    pub(super) fn note_download(&mut self, id: &str, state: &str, bytes: f64) -> Option<Option<CancelDownloadParams>> {
        let is_counted = |state| matches!(state, DownloadState::InProgress | DownloadState::Complete);
        let others = self.downloads.iter().filter(|other| other.id != id && is_counted(other.state));
        let total = bytes + others.map(|other| other.bytes).sum::<f64>();
        let is_over_limit = self.setup.download_mb.is_some_and(|mb| total / f64::from(1 << 20) > mb as f64);
        let download = self.downloads.iter_mut().find(|download| download.id == id)?;
        if download.state != DownloadState::InProgress {
            return Some(None);
        }
        download.bytes = bytes;
        download.state = match state {
            _ if is_over_limit => DownloadState::TooLarge,
            "inProgress" => DownloadState::InProgress,
            "completed" => DownloadState::Complete,
            _ => DownloadState::Broken,
        };
        Some(is_over_limit.then(|| CancelDownloadParams::new(id)))
    }
}

impl Visit {
    /// Each download's id, and whether the script caused it.
    pub fn downloads(&self) -> Vec<(String, bool)> {
        self.tracker
            .model()
            .downloads
            .iter()
            .filter(|download| !download.is_read)
            .map(|download| (download.id.clone(), download.was_requested))
            .collect()
    }

    /// Waits for a download, and returns the name that the site suggests and the file that it arrived in.
    pub async fn downloaded(&self, id: &str) -> Result<(String, PathBuf), Fault> {
        let elsewhere = || {
            Fault::script(
                "A browser on another machine takes no downloads. Wait for it with page.waitForEvent('download'), and the run stays here.",
            )
        };
        let folder = self.tracker.browser.download_folder().ok_or_else(elsewhere)?;
        let ended = |model: &Model| match model
            .downloads
            .iter()
            .find(|download| download.id == id)
            .map(|found| (found.state, &found.name))
        {
            Some((DownloadState::InProgress, _)) => None,
            Some((DownloadState::Complete, name)) => Some(Ok(name.clone())),
            Some((DownloadState::TooLarge, _)) => Some(Err(FaultKind::Limit.because(format!(
                "The download was stopped, as a run may download {} MB. Raise limits.download_mb.",
                model.setup.download_mb.unwrap_or_default()
            )))),
            Some((DownloadState::Broken, _)) | None => {
                Some(Err(FaultKind::Navigation.because("The download broke off.")))
            }
        };
        Ok((self.tracker.until(ended).await?, folder.join(id)))
    }
}
