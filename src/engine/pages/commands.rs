//! The commands that open, show and ask about live pages.

use std::{sync::Arc, time::Duration};

use url::Url;

use crate::{
    domain::*,
    engine::{Caller, Engine, caller::ProgressReporter},
    lock::Lock,
    protocol::{PageInput, PageSpec, PageView, Pick},
    run::{LivePage, RunSpec},
};

impl Engine {
    /// A run's page has the id of the run, and a job's page that of the job.
    pub(in crate::engine) async fn live_page(&self, id: PageId) -> Result<Arc<LivePage>, Fault> {
        let of_run = || self.runs.get(u64::from(id).into())?.live_page();
        let of_job = || self.jobs.handle(u64::from(id).into()).ok()?.live_page.locked().clone();
        let own = self.pages.get(id).await.ok();
        own.or_else(of_run)
            .or_else(of_job)
            .or_else(|| self.access.live_page(id))
            .ok_or_else(|| FaultKind::NotFound.because("That page is closed."))
    }

    pub(in crate::engine) async fn open_page(
        &self,
        url: Url,
        login: Option<Name>,
        window: bool,
        record: bool,
        caller: &Caller,
    ) -> Result<PageId, Fault> {
        if window && !caller.environment.has_display() {
            return Err(Fault::usage(
                "There is no display for a browser window. Do it in a terminal instead, or use `errand login URL --import FILE`.",
            ));
        }
        let (browser, display) =
            (self.config()?.browser(&caller.environment), window.then(|| caller.environment.desktop()));
        let live_page = self.runner.open_live_page(browser.as_deref(), display, login).await?;
        if record {
            live_page.record(Some(url.clone())).await?;
        }
        if window {
            live_page.visit().start_at(&url)?
        } else {
            live_page.touch(PageInput::Go(url)).await?
        }
        let id = self.store().new_id();
        self.pages.open(id, live_page).await;
        Ok(id)
    }

    /// A run goes from page to page when it has rows or is mended, and has none before it has started.
    pub(in crate::engine) async fn look_at(
        &self,
        id: PageId,
        seen: &str,
        picture: bool,
    ) -> Result<Box<PageView>, Fault> {
        loop {
            let is_running = self.runs.get(u64::from(id).into()).is_some_and(|run| !run.ended.is_cancelled())
                || self.jobs.handle(u64::from(id).into()).is_ok();
            let pause = tokio::time::sleep(Duration::from_millis(100));
            match self.live_page(id).await {
                Ok(live_page) => {
                    let replaced = async {
                        while self.live_page(id).await.is_ok_and(|current| Arc::ptr_eq(&current, &live_page)) {
                            tokio::time::sleep(Duration::from_millis(100)).await;
                        }
                    };
                    tokio::select! {
                        view = live_page.look(seen, picture) => if !(view.closed && is_running) { return Ok(Box::new(view)) },
                        () = replaced => {}
                    }
                }
                Err(fault) if !is_running => return Err(fault),
                Err(_) => {}
            }
            pause.await;
        }
    }

    pub(in crate::engine) async fn mark_read(&self, id: PageId, pick: &Pick) -> Result<(), Fault> {
        let live_page = self.live_page(id).await?;
        let (_, add_read) = live_page.pick(pick).await?;
        live_page.change_recording(|recording| {
            add_read(recording);
            Ok(())
        })
    }

    /// Answers in Markdown, from a live page or from an address.
    pub(in crate::engine) async fn answer_question(
        &self,
        question: &str,
        about: Result<PageId, PageSpec>,
        caller: &Caller,
    ) -> Result<String, Fault> {
        let (config, reporter) = (self.config()?, ProgressReporter::new(self, caller));
        let models = self.models(&config, &reporter);
        models.choose(Purpose::Answer, None)?;
        let snapshot = match about {
            Ok(page) => self.pages.get(page).await?.scene(&config.limits, false).await?.snapshot,
            Err(mut page) => {
                self.complete_grants(&mut page.grants).await?;
                let spec = RunSpec { page, browser: config.browser(&caller.environment), limits: config.limits };
                self.runner.look(&spec, Default::default(), false).await?
            }
        };
        models.answer(question, &snapshot).await
    }
}
