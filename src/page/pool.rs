//! The browser's life: one Chromium for all runs, started on demand and closed when idle.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{sync::Mutex, time::Instant};

use super::{Setup, TabId, Visit, Wait};
use crate::{
    browser::{Browser, Launch, find_browser},
    config::ConfigHandle,
    domain::{Fault, Limits, PageOptions},
};

pub struct Browsers {
    scratch: PathBuf,
    config: ConfigHandle,
    current: Mutex<Option<Current>>,
}

struct Current {
    browser: Arc<Browser>,
    /// A blank visit, opened ahead.
    spare: Option<Visit>,
    last_used: Instant,
}

impl Browsers {
    pub fn new(scratch: PathBuf, config: ConfigHandle) -> Self {
        Self { scratch, config, current: Mutex::new(None) }
    }

    pub fn is_installed(&self, program: Option<&Path>) -> bool {
        find_browser(program, false).is_ok()
    }

    async fn start(&self, launch: Launch) -> Result<Browser, Fault> {
        let config = self.config.clone();
        Ok(Browser::start(launch, &self.scratch, move || limits_in(&config).browser_memory_mb).await?)
    }

    pub async fn visit(&self, program: Option<&Path>, setup: Setup) -> Result<Visit, Fault> {
        let setup = Setup { download_mb: Some(limits_in(&self.config).download_mb), ..setup };
        let launch = Launch { program: find_browser(program, false)?, window: None };
        // A browser can die between two runs without errand having heard of it yet.
        match self.try_visit(&launch, setup.clone()).await {
            Err((Some(browser), _)) => {
                self.current.lock().await.take_if(|current| Arc::ptr_eq(&current.browser, &browser));
                self.try_visit(&launch, setup).await
            }
            outcome => outcome,
        }
        .map_err(|(_, fault)| fault)
    }

    /// A failure names the browser that it happened in, if that was an old one.
    async fn try_visit(&self, launch: &Launch, setup: Setup) -> Result<Visit, (Option<Arc<Browser>>, Fault)> {
        let mut slot = self.current.lock().await;
        slot.take_if(|current| !current.browser.is_of(launch) || !current.browser.is_usable());
        let is_old = slot.is_some();
        let current = match &mut *slot {
            Some(current) => current,
            None => {
                let browser = self.start(launch.clone()).await.map_err(|fault| (None, fault))?;
                slot.insert(Current { browser: Arc::new(browser), spare: None, last_used: Instant::now() })
            }
        };
        current.last_used = Instant::now();
        let needs_no_setup = !setup.attended
            && !setup.sees_requests
            && PageOptions { fetch: None, pace: None, keep_consent: false, ..setup.options.clone() }
                == PageOptions::default();
        if let Some(spare) = current.spare.take_if(|_| needs_no_setup).filter(|spare| spare.failure().is_none()) {
            spare.assign(setup);
            return Ok(spare);
        }
        let browser = current.browser.clone();
        drop(slot);
        Visit::open(browser.clone(), setup).await.map_err(|fault| (is_old.then_some(browser), fault))
    }

    /// A browser of its own, with a window on the given display.
    pub async fn window(&self, program: Option<&Path>, display: BTreeMap<String, String>) -> Result<Visit, Fault> {
        let launch = Launch { program: find_browser(program, true)?, window: Some(display) };
        Visit::open(Arc::new(self.start(launch).await?), Setup { attended: true, in_window: true, ..Setup::default() })
            .await
    }

    /// Opens a visit for the next run, if the browser is up.
    pub async fn warm(&self) {
        let mut slot = self.current.lock().await;
        slot.take_if(|current| !current.browser.is_usable());
        if let Some(current) = slot.as_mut().filter(|current| current.spare.is_none()) {
            current.spare = Visit::open(current.browser.clone(), Setup::default()).await.ok();
            if let Some(spare) = &current.spare {
                let wait = Wait::new(TabId::default(), 1000);
                let _ =
                    wait.clone().bound(Duration::ZERO, spare.read(wait, None, "warmUp", &serde_json::json!([]))).await;
            }
        }
    }

    /// Lets go of a browser that is idle or has grown. Runs that are using it keep it until they end. False if there was none.
    pub async fn close_idle(&self, limits: &Limits) -> bool {
        let browser = {
            let Ok(mut slot) = self.current.try_lock() else { return true };
            let Some(current) = slot.as_mut() else { return false };
            if Arc::strong_count(&current.browser) > 1 + usize::from(current.spare.is_some()) {
                current.last_used = Instant::now();
            }
            if current.last_used.elapsed() > Duration::from_secs(limits.browser_idle_seconds) {
                return slot.take().is_some();
            }
            current.browser.clone()
        };
        let measured = browser.clone();
        if tokio::task::spawn_blocking(move || measured.memory_mb()).await.unwrap_or(0) > limits.browser_memory_mb {
            self.current.lock().await.take_if(|current| Arc::ptr_eq(&current.browser, &browser));
        }
        true
    }

    /// The running browser's name and version.
    pub async fn product(&self) -> Option<String> {
        self.current.lock().await.as_ref().map(|current| current.browser.product.clone())
    }

    pub async fn close(&self) {
        self.current.lock().await.take();
    }
}

fn limits_in(config: &ConfigHandle) -> Limits {
    config.current().map(|config| config.limits).unwrap_or_default()
}
