//! Spares a run over HTTP its script, where the result cannot differ from the last one.

use serde_json::{Value, json};

use super::{
    RunSpec, Script,
    call::Call,
    http_dispatch::{HttpDispatcher, HttpState},
    reading::{NAVIGATION_MS, ReaderState},
};
use crate::{
    domain::{KnownCall, RepeatableRun, text::checksum},
    lock::Lock,
    policy::task::news::{ReaderOutput, Success},
};

const MOST_ANSWERS: usize = 10;
const MOST_CALLS: usize = 12;
/// A script with one of these may give another result for the same replies.
const SIGNS_OF_VARYING: &[&str] = &["Date", "random", "headers", "performance"];

fn digest_of(value: &Value) -> String {
    checksum(&value.to_string())[..24].into()
}

fn input_digest(spec: &RunSpec, script: &Script) -> String {
    digest_of(&json!([crate::VERSION, spec.page, script.source, script.inputs, script.state]))
}

/// The headers in the reply to a `goto` differ each time, and only a script that varies reads them.
fn reply_digest(dispatcher: &HttpDispatcher, call: &Value, reply: &Value) -> String {
    let reply = if call["operation"]["do"] == "navigate" { &reply["status"] } else { reply };
    digest_of(&json!([reply, dispatcher.url()]))
}

pub fn note_call(dispatcher: &HttpDispatcher, call: Value, step: Option<String>, reply: &Value) {
    if dispatcher.state.locked().calls.len() <= MOST_CALLS {
        let known = KnownCall { reply: reply_digest(dispatcher, &call, reply), call, step };
        dispatcher.state.locked().calls.push(known);
    }
}

/// None for a run that must not be taken as a pattern for the next.
pub fn record(spec: &RunSpec, script: &Script, success: &Success, state: &HttpState) -> Option<RepeatableRun> {
    let is_plain = success.messages.is_empty() && success.doubt.is_none() && success.read.repairs.is_empty();
    let is_repeatable = is_plain
        && success.state == script.state
        && !state.has_failed_request
        && !state.has_waited
        && state.doubt.is_none()
        && (1..=MOST_ANSWERS).contains(&state.answers.len())
        && !SIGNS_OF_VARYING.iter().any(|sign| script.source.contains(sign));
    is_repeatable.then(|| RepeatableRun {
        input: input_digest(spec, script),
        readers: digest_of(&json!(script.readers)),
        result: digest_of(&success.result),
        answers: state.answers.clone(),
        calls: if state.calls.len() > MOST_CALLS { Vec::new() } else { state.calls.clone() },
        digests: state.page_digests(),
        currency: success.read.currency.clone(),
        has_checked_page: success.read.has_checked_page,
        decides_itself: success.decides_itself,
    })
}

/// A run that starts as the last one did. What it fetches in vain is left for the script.
pub struct Repeat<'a, 'd> {
    dispatcher: &'a HttpDispatcher<'d>,
    script: &'a Script,
    last: &'a RepeatableRun,
    result: &'a Value,
}

impl<'a, 'd> Repeat<'a, 'd> {
    pub fn of(dispatcher: &'a HttpDispatcher<'d>, script: &'a Script, last: &'a RepeatableRun) -> Option<Self> {
        let result = script.expectation.baseline().filter(|result| digest_of(result) == last.result)?;
        (last.input == input_digest(dispatcher.spec, script)).then_some(Self { dispatcher, script, last, result })
    }

    /// Nothing is parsed.
    pub async fn if_answers_are_same(&self) -> Option<Success> {
        let Self { dispatcher, script, last, .. } = self;
        (last.readers == digest_of(&json!(script.readers))).then_some(())?;
        let mut latest = None;
        for known in &last.answers {
            let mut answer =
                dispatcher.visit.lock().await.get(&known.address, Some(known), NAVIGATION_MS).await.ok()?;
            if answer.response.status == 304 {
                (answer.known.url == known.url).then_some(())?;
                answer.response.status = 200;
            } else {
                dispatcher.state.locked().fetched_ahead.push(answer.clone());
                (answer.known.digest == known.digest).then_some(())?;
            }
            latest = Some(answer);
        }
        dispatcher.state.locked().current = latest;
        dispatcher.log("the site's answer is the same as last time, and so is the result".into());
        let (memories, currency) = (script.readers.clone(), last.currency.clone());
        Some(self.success(ReaderOutput {
            memories,
            currency,
            has_checked_page: last.has_checked_page,
            ..Default::default()
        }))
    }

    /// Pages are parsed and read, but no worker is started.
    pub async fn if_replies_are_same(&self) -> Option<Success> {
        let dispatcher = self.dispatcher;
        dispatcher.state.locked().kept_answers = Some(Vec::new());
        let are_same = self.repeat_calls().await.is_some();
        let readers =
            std::mem::replace(&mut *dispatcher.readers_state.locked(), ReaderState::new(self.script.readers.clone()));
        let mut state = dispatcher.state.locked();
        let kept = state.kept_answers.take().unwrap_or_default();
        if are_same {
            state.calls.clone_from(&self.last.calls);
            return Some(self.success(readers.output));
        }
        let fetched_ahead = [kept, std::mem::take(&mut state.fetched_ahead)].concat();
        *state = HttpState::default();
        state.fetched_ahead = fetched_ahead;
        None
    }

    async fn repeat_calls(&self) -> Option<()> {
        self.last.calls.first()?;
        for KnownCall { call, step, reply } in &self.last.calls {
            step.iter().for_each(|step| self.dispatcher.log(step.clone()));
            let new_reply = self.dispatcher.call(Call::parse(call.clone()).ok()?).await.ok()?;
            (reply_digest(self.dispatcher, call, &new_reply) == *reply).then_some(())?;
        }
        self.dispatcher.leave_page().await.ok()
    }

    fn success(&self, read: ReaderOutput) -> Success {
        let (result, state, decides_itself) =
            (self.result.clone(), self.script.state.clone(), self.last.decides_itself);
        Success { result, state, decides_itself, read, ..Success::default() }
    }
}
