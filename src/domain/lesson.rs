//! Something that the agent remembers from one job to the next.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LessonId, text};

/// In days, for a lesson that no job confirms.
const HALF_LIFE: f64 = 90.0;

word_enum! {
    Level, "a level" { Site = "site", Tool = "tool", Strategy = "strategy", Split = "split" }
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Site, Self::Tool, Self::Strategy, Self::Split];
}

/// What a lesson says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LessonContent {
    pub level: Level,
    /// A host, a tool, or a kind of job.
    pub subject: String,
    pub text: String,
}

impl LessonContent {
    pub fn digest(&self) -> String {
        text::checksum(&serde_json::json!(self).to_string())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    pub id: LessonId,
    #[serde(flatten)]
    pub teaching: LessonContent,
    /// From 0 to 1, as it was when it was `weighed_at`.
    pub strength: f64,
    pub weighed_at: Timestamp,
    /// A person wrote or edited it, so it is never forgotten by itself.
    pub is_users: bool,
}

impl Lesson {
    pub fn new(id: LessonId, teaching: LessonContent, is_users: bool, now: Timestamp) -> Self {
        Self { id, teaching, strength: if is_users { 1.0 } else { 0.5 }, weighed_at: now, is_users }
    }

    pub fn strength_at(&self, now: Timestamp) -> f64 {
        let days = now.duration_since(self.weighed_at).as_secs_f64().max(0.0) / 86_400.0;
        (self.strength * 0.5_f64.powf(days / HALF_LIFE)).max(if self.is_users { 0.25 } else { 0.0 })
    }

    /// After a job that was told it.
    pub fn weigh(&mut self, has_succeeded: bool, now: Timestamp) {
        let strength = self.strength_at(now);
        self.strength = if has_succeeded { strength + (1.0 - strength) * 0.3 } else { strength * 0.6 };
        self.weighed_at = now;
    }

    pub fn is_faded(&self, now: Timestamp) -> bool {
        self.strength_at(now) < 0.1
    }

    pub fn cells(&self, now: Timestamp) -> [String; 5] {
        let LessonContent { level, subject, text } = &self.teaching;
        [self.id.to_string(), level.to_string(), subject.clone(), format!("{:.2}", self.strength_at(now)), text.clone()]
    }
}

/// A job that has ended, and whose lessons have yet to be drawn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingLearning {
    pub job: super::JobId,
    /// How often a daemon has begun with it.
    pub tries: u32,
}
