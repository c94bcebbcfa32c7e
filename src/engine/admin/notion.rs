//! Keeps the lessons and Notion the same, in the background. Each move is committed as it is made, so that whatever is
//! cut off is still owed.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{Mutex, Notify};

use crate::{
    domain::*,
    engine::{Engine, timer::sleep_toward},
    notion::{
        Notion,
        sync::{self, Move, NotionRow},
    },
    protocol::NotionView,
    store::{Changes, Store},
};

const EVERY: SignedDuration = SignedDuration::from_mins(15);
const FIRST_RETRY: SignedDuration = SignedDuration::from_secs(5);

#[derive(Default)]
pub struct NotionSync {
    changed: Notify,
    turn: Mutex<()>,
}

impl NotionSync {
    pub fn wake(&self) {
        self.changed.notify_one();
    }
}

fn link_to(changes: &mut Changes, id: LessonId, page: String, teaching: &LessonContent) {
    changes.put_synced(id, Some(&Synced { page, level: teaching.level, digest: teaching.digest() }));
}

impl Engine {
    pub(in crate::engine) async fn sync_regularly(self: Arc<Self>) {
        let mut retry = FIRST_RETRY;
        loop {
            let pause = match self.store().notion_link() {
                Ok(None) => None,
                _ if Box::pin(self.sync_notion()).await.is_ok() => {
                    retry = FIRST_RETRY;
                    Some(EVERY)
                }
                _ => {
                    retry = (retry * 2).min(EVERY);
                    Some(retry)
                }
            };
            tokio::select! {
                () = sleep_toward(pause.and_then(|pause| Timestamp::now().checked_add(pause).ok())) => {}
                () = self.notion.changed.notified() => {}
            }
        }
    }

    pub(in crate::engine) fn notion_status(&self) -> Result<Box<NotionView>, Fault> {
        let (link, lessons, mut synced) =
            (self.store().notion_link()?, self.store().lessons()?, self.store().synced()?);
        let unsent = lessons
            .iter()
            .filter(|lesson| synced.remove(&lesson.id).is_none_or(|old| old.digest != lesson.teaching.digest()))
            .count();
        let waiting = if link.is_some() { unsent + synced.len() } else { 0 };
        let NotionLink { parent, synced_at, error, .. } = link.unwrap_or_default();
        Ok(Box::new(NotionView { parent: Some(parent).filter(|page| !page.is_empty()), waiting, synced_at, error }))
    }

    /// With no `account`, it disconnects. Neither side loses a lesson by it.
    pub(in crate::engine) async fn connect_notion(
        &self,
        account: Option<NotionAccount>,
        authorization: Option<Authorization>,
    ) -> Result<Box<NotionView>, Fault> {
        let turn = self.notion.turn.lock().await;
        let mut link = None;
        if let Some(account) = &account {
            // A new sign-in is tried before it replaces one that works.
            let token = authorization.as_ref().map(|new| new.access_token.clone()).or(account.token.clone());
            let notion = Notion::new(NotionAccount { token, ..account.clone() }, &self.runner.vault)?;
            let link = link.insert(NotionLink { parent: account.parent.clone(), ..NotionLink::default() });
            for level in Level::ALL {
                link.sources.insert(level, notion.provide_database(level).await?);
            }
        }
        let kept = self.runner.vault.change(|vault| {
            vault.notion = account;
            vault.authorizations.remove(&Service::Notion);
            vault.authorizations.extend(authorization.map(|new| (Service::Notion, new)));
            Ok(())
        });
        kept.await?;
        let linked = self.store().commit(move |store, changes| {
            // A new token for the same databases goes on where the old one stopped.
            if store.notion_link()?.map(|old| old.sources).as_ref() != link.as_ref().map(|new| &new.sources) {
                store.synced()?.into_keys().for_each(|id| changes.put_synced(id, None));
            }
            changes.put_notion_link(link.as_ref());
            Ok(())
        });
        linked.await?;
        drop(turn);
        self.notion.wake();
        self.notion_status()
    }

    pub(in crate::engine) async fn sync_notion(&self) -> Result<Box<NotionView>, Fault> {
        let _turn = self.notion.turn.lock().await;
        let mut link = self.store().notion_link()?.ok_or_else(NotionAccount::missing)?;
        let outcome = self.exchange(&mut link).await;
        link.error = outcome.as_ref().err().map(|fault| fault.message.clone());
        link.synced_at = outcome.is_ok().then(Timestamp::now).or(link.synced_at);
        self.note(move |_, changes| changes.put_notion_link(Some(&link))).await?;
        outcome.and(self.notion_status())
    }

    async fn note(&self, change: impl FnOnce(&Store, &mut Changes) + Send + 'static) -> Result<(), Fault> {
        let committed = self.store().commit(|store, changes| {
            change(store, changes);
            Ok(())
        });
        committed.await
    }

    async fn exchange(&self, link: &mut NotionLink) -> Result<(), Fault> {
        let notion = Notion::connected(&self.runner.vault).await?;
        let mut rows = Vec::new();
        for (&level, source) in &mut link.sources {
            rows.extend(match notion.rows(level, source).await {
                // A database that is gone does not take its lessons with it.
                Err(fault) if fault.kind == FaultKind::NotFound => {
                    *source = notion.provide_database(level).await?;
                    let lost: Vec<_> =
                        self.store().synced()?.into_iter().filter(|(_, synced)| synced.level == level).collect();
                    self.note(|_, changes| lost.into_iter().for_each(|(id, _)| changes.put_synced(id, None))).await?;
                    notion.rows(level, source).await?
                }
                rows => rows?,
            });
        }
        for each in sync::plan(&self.store().lessons()?, &self.store().synced()?, rows) {
            self.make_move(&notion, link, each).await?;
        }
        Ok(())
    }

    async fn make_move(&self, notion: &Notion, link: &NotionLink, each: Move) -> Result<(), Fault> {
        // The user may have changed it since the plan was made, and the next sync handles that.
        let is_as_planned =
            |store: &Store, old: &Lesson| store.lesson(old.id).is_ok_and(|now| now.teaching == old.teaching);
        match each {
            Move::Push(Lesson { id, teaching, .. }, page) => {
                let source = link.sources.get(&teaching.level).ok_or_else(NotionAccount::missing)?;
                let page = notion.put_row(source, page.as_deref(), &teaching).await?;
                self.note(move |_, changes| link_to(changes, id, page, &teaching)).await
            }
            Move::Pull(row, _) if self.holds_secret(&row.teaching).await? => Ok(()),
            Move::Pull(NotionRow { page, teaching }, old) => {
                let pulled = self.note(move |store, changes| {
                    if old.as_ref().is_none_or(|old| is_as_planned(store, old)) {
                        let id = old.map_or_else(|| store.new_id(), |old| old.id);
                        link_to(changes, id, page, &teaching);
                        changes.put_lesson(&Lesson::new(id, teaching, true, Timestamp::now()));
                    }
                });
                pulled.await
            }
            Move::Agree(id, NotionRow { page, teaching }) => {
                self.note(move |_, changes| link_to(changes, id, page, &teaching)).await
            }
            Move::Trash(id, page) => {
                notion.trash(&page).await?;
                self.note(move |_, changes| changes.put_synced(id, None)).await
            }
            Move::Forget(old) => {
                let forgotten = self.note(move |store, changes| {
                    changes.put_synced(old.id, None);
                    if is_as_planned(store, &old) {
                        changes.remove_lesson(old.id);
                    }
                });
                forgotten.await
            }
            Move::Unlink(id) => self.note(move |_, changes| changes.put_synced(id, None)).await,
        }
    }
}
