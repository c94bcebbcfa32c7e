//! A model's part in mending: first a pick from a shortlist, then a rewrite. Both are reviewed like a new script.

use serde::Deserialize;
use serde_json::json;

use super::{Candidate, Mender, Mending, Tried};
use crate::{
    authoring::{Subject, fenced, review, schema, writer},
    domain::{Author, Fault, Landmark, Purpose, text},
    llm::Prompt,
    policy::security::scanner::Scanner,
    run::{FailureClass, LostElement, Outcome},
};

#[derive(Deserialize)]
struct Pick {
    reason: String,
    pick: usize,
}

impl Mender<'_> {
    pub(super) async fn ask_model(
        &mut self,
        candidate: &Candidate,
        failure: &Outcome,
    ) -> Result<Option<Mending>, Fault> {
        if self.models.config.model_for(Purpose::Mend, self.models.environment)?.is_none() {
            return Ok(None);
        }
        let mut last: Option<Box<(Candidate, Outcome)>> = None;
        let mut lost_element = failure.lost_element.as_ref().filter(|lost_element| !lost_element.shortlist.is_empty());
        while self.asks_left > 0 {
            // A shortlist is not worth the last ask, since a rewrite can do all that it can.
            let lost_element = lost_element.take().filter(|_| self.asks_left > 1);
            let (candidate, failure) =
                last.as_deref().map_or((candidate, failure), |(candidate, failure)| (candidate, failure));
            let next = match lost_element {
                Some(lost_element) => self.pick(candidate, lost_element).await?,
                None => self.rewrite(candidate, failure).await?,
            };
            let Some(next) = next else { continue };
            match self.attempt(self.reviewed(next).await?).await {
                Tried::Ended(mending) => return Ok(Some(mending)),
                Tried::Failed(stuck) if stuck.1.failure_class == FailureClass::PageChanged => last = Some(stuck),
                Tried::Failed(_) => break,
            }
        }
        Ok(None)
    }

    fn purpose(&self) -> String {
        self.task.request.clone().unwrap_or_else(|| "to go on doing what the earlier script did".into())
    }

    async fn pick(&mut self, candidate: &Candidate, lost_element: &LostElement) -> Result<Option<Candidate>, Fault> {
        self.log(format!(
            "asking the model which of {} elements {} meant",
            lost_element.shortlist.len(),
            lost_element.lost
        ));
        let choices =
            (1..).zip(&lost_element.shortlist).map(|(number, patch)| format!("{number}. {}", describe(&patch.found)));
        let page =
            format!("Before: {}\n\nNow:\n{}", describe(&lost_element.was), choices.collect::<Vec<_>>().join("\n"));
        let user = format!(
            "What the script is for: {}\n\n```js\n{}\n```\n\nThe locator that has lost its element: {}\n{}",
            self.purpose(),
            candidate.script.source.trim_end(),
            lost_element.lost,
            fenced("page", &Scanner::default().clean(&page))
        );
        let schema = schema(json!({"reason": {"type": "string"}, "pick": {"type": "integer"}}));
        let prompt = Prompt {
            system: include_str!("../../assets/prompts/pick.md"),
            user: &user,
            schema: Some(&schema),
            ..Prompt::default()
        };
        let (model, answer) = self.models.ask::<Pick>(Purpose::Mend, prompt).await?;
        self.asks_left -= 1;
        let Ok(Pick { reason, pick }) = answer else { return Ok(None) };
        self.log(format!("the model says: {}", text::shorten(&text::one_line(&reason), 300)));
        Ok(pick.checked_sub(1).and_then(|at| lost_element.shortlist.get(at)).map(|patch| {
            let mut picked = candidate.clone();
            picked.apply(lost_element, patch, &format!("picked by {model}"));
            picked
        }))
    }

    async fn rewrite(&mut self, candidate: &Candidate, failure: &Outcome) -> Result<Option<Candidate>, Fault> {
        self.log("asking the model for a rewrite".into());
        let grants = self.task.grants.with_address(&self.task.url);
        let trouble = match &failure.ending {
            Ok(success) => format!("It ran, but {}.", text::list(&success.doubt)),
            Err(fault) => fault.located(),
        };
        let last_good = self.script.expectation.baseline().map(|result| text::shorten(&result.to_string(), 1000));
        let past = last_good.map(|result| format!("\nIts last good result: {result}")).unwrap_or_default();
        let mut parts =
            vec![include_str!("../../assets/prompts/rewrite.md").to_owned(), format!("Request: {}", self.purpose())];
        parts.extend(Some(self.models.hints(&self.task.url, &self.purpose())?).filter(|hints| !hints.is_empty()));
        parts.extend(writer::setting(&grants, &self.script.inputs));
        parts.push(format!("\nThe script:\n```js\n{}\n```", candidate.script.source.trim_end()));
        parts.push(fenced("error", &Scanner::default().clean(&format!("{trouble}{past}"))));
        parts.extend(
            failure
                .snapshot
                .iter()
                .map(|snapshot| format!("\nThe page where it stopped:\n{}", fenced("page", &snapshot.to_string()))),
        );
        let image = failure.snapshot.as_ref().and_then(|snapshot| snapshot.screenshot.as_deref());
        let answer = writer::consult(&self.models, Purpose::Mend, &parts.join("\n"), image).await?;
        self.asks_left -= 1;
        let written = match answer {
            writer::Answered::Script(written) => written,
            writer::Answered::Malformed(_) | writer::Answered::Unexplored => return Ok(None),
            writer::Answered::Declined(why) => {
                self.asks_left = 0;
                self.log(format!("the model sees no repair: {why}"));
                return Ok(None);
            }
        };
        let mut rewritten = candidate.clone();
        rewritten.script.abilities = match self.models.runner.workers.check_new(&written.script, self.spec.limits).await
        {
            Ok(abilities) => abilities,
            Err(fault) => {
                self.log(format!("the rewrite was refused: {}", fault.located()));
                return Ok(None);
            }
        };
        rewritten.asked = written.asks_beyond(&grants, &rewritten.script.abilities);
        rewritten.steps = vec![format!("rewritten by {}", written.model)];
        (rewritten.script.source, rewritten.script.author) = (written.script, Author::Model(written.model));
        Ok(Some(rewritten))
    }

    async fn reviewed(&self, mut candidate: Candidate) -> Result<Candidate, Fault> {
        let mut wishes = vec![
            format!("The user's request: {}", self.purpose()),
            "The user approved the earlier script. The site has since changed, and this is its repair.".into(),
        ];
        wishes.extend(Subject::unrequested(&candidate.asked));
        let subject = Subject {
            wishes,
            url: &self.task.url,
            grants: &self.task.grants.with(&candidate.asked),
            abilities: &candidate.script.abilities,
            source: &candidate.script.source,
            earlier: &self.broken.source,
        };
        candidate.script.reviews = review(&self.models, &subject).await?;
        Ok(candidate)
    }
}

fn describe(landmark: &Landmark) -> String {
    let element = &landmark.element;
    let texts = landmark.texts.iter().take(4).map(|text| format!("{:?}", text::shorten(text, 60)));
    let what = match landmark.count {
        1 => format!("<{}> {:?}", element.tag, text::shorten(&element.text, 100)),
        count => format!("{count} of <{}>, starting {}", element.tag, text::list(texts)),
    };
    let facts = [
        ("named", if element.accessible_name == element.text { "" } else { &element.accessible_name }),
        ("id", &element.id),
        ("class", &element.class),
        ("link", &element.href),
        ("after the words", &element.label),
        ("under the heading", &element.heading),
        ("in the page's", &element.margin),
        ("shown", if element.struck { "struck out" } else { "" }),
        ("within", &element.neighbor_text),
    ];
    let facts = facts.into_iter().filter(|(_, fact)| !fact.is_empty());
    facts.fold(what, |words, (name, fact)| format!("{words}, {name} {:?}", text::shorten(fact, 120)))
}
