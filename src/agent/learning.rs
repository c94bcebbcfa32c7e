//! After a job: the lessons that it was told are weighed by how it went, and new ones are drawn from its steps.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::{
    authoring::{Models, fenced, schema},
    domain::*,
    llm::Prompt,
    policy::job::{recall, route},
};

const MOST_NEW: usize = 4;
const MOST_TRIES: u32 = 3;
const LESSONS_KEPT: usize = 2000;
/// A job that took fewer has nothing to teach, and is not worth a call.
const FEWEST_STEPS: usize = 3;

#[derive(Deserialize)]
struct NewLessons {
    lessons: Vec<LessonContent>,
}

/// The job stays pending until this has succeeded, so that the next daemon tries it again.
pub async fn learn(models: &Models<'_>, pending: PendingLearning) -> Result<(), Fault> {
    let store = &models.runner.store;
    let give_up = || {
        store.commit(move |_, changes| {
            changes.remove_pending_learning(pending.job);
            Ok(())
        })
    };
    // A stop, or a provider that is down, says nothing of the lessons.
    let is_telling = |job: &Job| {
        job.progress.error.as_ref().is_none_or(|fault| matches!(fault.kind, FaultKind::Unfinished | FaultKind::Limit))
    };
    let is_wanted = models.config.agent.memory && pending.tries < MOST_TRIES;
    // Its conversation may have been removed.
    let Some(job) = &store.job(pending.job).ok().filter(|job| is_wanted && is_telling(job)) else {
        return give_up().await;
    };
    let (recalled, has_succeeded) = (job.progress.recalled.clone(), job.progress.error.is_none());
    let weighed = store.commit(move |store, changes| {
        for mut lesson in
            store.lessons()?.into_iter().filter(|lesson| pending.tries == 0 && recalled.contains(&lesson.id))
        {
            lesson.weigh(has_succeeded, Timestamp::now());
            changes.put_lesson(&lesson);
        }
        changes.put_pending_learning(PendingLearning { tries: pending.tries + 1, ..pending });
        Ok(())
    });
    weighed.await?;
    let steps = store.steps(job.id)?;
    if steps.len() < FEWEST_STEPS && job.progress.nodes.is_empty() {
        return give_up().await;
    }
    let scrubber = models.runner.vault.read().await?.scrubber();
    let tools = steps.iter().flat_map(|step| &step.calls).map(|call| call.call.tool.as_str()).collect();
    let cue = recall::RecallQuery {
        words: &job.goal,
        pages: steps.iter().flat_map(JobStep::pages).cloned().collect(),
        tools,
    };
    let mut fresh = draw_lessons(models, job, &steps).await?;
    fresh.retain(|teaching| {
        recall::may_be_learnt(teaching, &cue) && !scrubber.finds(&format!("{} {}", teaching.subject, teaching.text))
    });
    let kept = store.commit(move |store, changes| {
        let (now, mut lessons) = (Timestamp::now(), store.lessons()?);
        for teaching in fresh.into_iter().take(MOST_NEW) {
            let is_known = |old: &Lesson| {
                old.teaching.level == teaching.level
                    && old.teaching.subject == teaching.subject
                    && text::likeness(&old.teaching.text, &teaching.text) > 0.7
            };
            if !lessons.iter().any(is_known) {
                lessons.push(Lesson::new(store.new_id(), teaching, false, now));
                lessons.last().into_iter().for_each(|lesson| changes.put_lesson(lesson));
            }
        }
        lessons.retain(|lesson| !lesson.is_users);
        lessons.sort_by(|a, b| b.strength_at(now).total_cmp(&a.strength_at(now)));
        let forgotten =
            lessons.iter().enumerate().filter(|(place, lesson)| *place >= LESSONS_KEPT || lesson.is_faded(now));
        forgotten.for_each(|(_, lesson)| changes.remove_lesson(lesson.id));
        changes.remove_pending_learning(pending.job);
        Ok(())
    });
    kept.await
}

async fn draw_lessons(models: &Models<'_>, job: &Job, steps: &[JobStep]) -> Result<Vec<LessonContent>, Fault> {
    let lessons = models.runner.store.lessons()?;
    let known = lessons.iter().filter(|lesson| job.progress.recalled.contains(&lesson.id));
    let known: String = known.map(|lesson| recall::line(&lesson.teaching)).collect();
    let story =
        format!("{}\nKnown already:\n{}", route::story(steps), if known.is_empty() { "nothing" } else { &known });
    let user = format!("The goal: {}\nIt ended: {}\n{}", job.goal, job.progress.status, fenced("steps", &story));
    let word = json!({"type": "string"});
    let lesson = schema(json!({"level": {"type": "string", "enum": Level::ALL}, "subject": word, "text": word}));
    let schema = schema(json!({"lessons": {"type": "array", "items": lesson}}));
    let prompt = Prompt {
        system: include_str!("../../assets/prompts/learn.md"),
        user: &user,
        schema: Some(&schema),
        ..Prompt::default()
    };
    Ok(models.ask::<NewLessons>(Purpose::Learn, prompt).await?.1?.lessons)
}
