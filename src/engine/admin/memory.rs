//! The agent's lessons and the user's decisions on sites, as the user manages them.

use jiff::Timestamp;

use crate::{
    domain::*,
    engine::Engine,
    policy::{job::recall, security::scanner::Scanner},
};

const LONGEST_LESSON: usize = 20_000;

impl Engine {
    /// With a `query`, those that fit it, the best first.
    pub(in crate::engine) fn lessons(&self, query: &str) -> Result<Vec<Lesson>, Fault> {
        let lessons = self.store().lessons()?;
        if query.trim().is_empty() {
            return Ok(lessons);
        }
        let mut scored: Vec<_> =
            recall::relevance(query, &lessons).into_iter().zip(lessons).filter(|(score, _)| *score > 0.0).collect();
        scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        Ok(scored.into_iter().map(|(_, lesson)| lesson).collect())
    }

    /// Lessons go to the model and to Notion.
    pub(in crate::engine) async fn holds_secret(
        &self,
        LessonContent { subject, text, .. }: &LessonContent,
    ) -> Result<bool, Fault> {
        let whole = format!("{subject} {text}");
        Ok(self.runner.vault.read().await?.scrubber().finds(&whole) || Scanner::finds_key(&whole))
    }

    /// With no `id`, a new one.
    pub(in crate::engine) async fn put_lesson(
        &self,
        id: Option<LessonId>,
        mut teaching: LessonContent,
    ) -> Result<Box<Lesson>, Fault> {
        if teaching.text.trim().is_empty() || teaching.subject.len() + teaching.text.len() > LONGEST_LESSON {
            return Err(Fault::usage("A lesson takes some words, and up to 20 KB of them. For more, write a skill."));
        }
        if self.holds_secret(&teaching).await? {
            return Err(Fault::usage("That holds a secret, and lessons go to the model. Name the secret instead."));
        }
        if teaching.level == Level::Site {
            teaching.subject = teaching.subject.parse::<Host>()?.to_string();
        }
        let saved = self.store().commit(move |store, changes| {
            let id = id.map_or_else(|| Ok(store.new_id()), |id| store.lesson(id).map(|lesson| lesson.id))?;
            let lesson = Lesson::new(id, teaching, true, Timestamp::now());
            changes.put_lesson(&lesson);
            Ok(Box::new(lesson))
        });
        saved.await.inspect(|_| self.notion.wake())
    }

    pub(in crate::engine) async fn remove_lesson(&self, id: LessonId) -> Result<(), Fault> {
        let removed = self.store().commit(move |store, changes| store.lesson(id).map(|_| changes.remove_lesson(id)));
        removed.await.inspect(|()| self.notion.wake())
    }

    pub(in crate::engine) fn site_rules(&self) -> Result<Vec<SiteRule>, Fault> {
        let mut rules = self.store().site_rules()?;
        rules.retain(|rule| rule.allowed_until.is_none_or(|until| until > Timestamp::now()));
        Ok(rules)
    }

    pub(in crate::engine) async fn forget_site(&self, host: Host) -> Result<(), Fault> {
        if self.store().site_rules()?.iter().all(|rule| rule.host != host) {
            return Err(FaultKind::NotFound
                .because(format!("You have said nothing lasting of {host}. `errand sites` lists them.")));
        }
        let removed = self.store().commit(move |_, changes| {
            changes.remove_site_rule(&host);
            Ok(())
        });
        removed.await
    }
}
