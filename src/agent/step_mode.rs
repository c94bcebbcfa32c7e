//! What the agent's next step is asked for: to act, to recover with a screenshot, to plan again, or to stop and say what it has.

use crate::domain::{CallState, JobStep, StepCall, StepMode};

pub const MOST_REPLANS: usize = 3;
/// The same call, with the same outcome.
const CIRCLE: usize = 3;

/// With why, for the model and the user.
pub fn next(steps: &[JobStep], most_steps: usize) -> (StepMode, String) {
    if steps.len() + 1 >= most_steps {
        return (StepMode::Conclude, format!("It has used its {most_steps} steps (limits.job_steps)."));
    }
    // The user's words are a fresh start too.
    let start = steps.iter().rposition(|step| step.step_mode == StepMode::Replan || !step.heard.is_empty());
    let recent = &steps[start.map_or(0, |at| at + 1)..];
    let failure_in = |step: &JobStep| {
        step.calls.iter().find(|call| call.state == CallState::Failed).map(|call| call.trail.is_some())
    };
    let failures: Vec<bool> = recent.iter().rev().map_while(failure_in).collect();
    let trouble = match failures[..] {
        _ if goes_in_circles(recent) => "It is going in circles.",
        [true, true, ..] | [_, _, _, ..] => "Its last steps have all failed.",
        [true, ..] => return (StepMode::See, String::new()),
        _ => return (StepMode::Act, String::new()),
    };
    match steps.iter().filter(|step| step.step_mode == StepMode::Replan).count() {
        MOST_REPLANS.. => (StepMode::Conclude, format!("{trouble} {MOST_REPLANS} new plans have not helped.")),
        _ => (StepMode::Replan, trouble.into()),
    }
}

fn goes_in_circles(steps: &[JobStep]) -> bool {
    let is_same = |a: &StepCall, b: &StepCall| match (&a.trail, &b.trail) {
        // Coming back to one list from several of its items is no circle.
        (Some(own), Some(other)) => a.call == b.call && (&own.from, &own.to) == (&other.from, &other.to),
        _ => a.call == b.call && a.output == b.output,
    };
    let times = |call| steps.iter().filter(|step| step.calls.iter().any(|other| is_same(call, other))).count();
    steps.last().is_some_and(|last| last.calls.iter().any(|call| times(call) >= CIRCLE))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{ToolCall, Trail};

    /// A letter is an action on the page, which fails if it is a capital; a digit is a tool that fails.
    fn step_modes(actions: &str, most_steps: usize) -> String {
        let mut steps: Vec<JobStep> = Vec::new();
        for action in actions.chars() {
            let call = StepCall {
                state: if action.is_lowercase() { CallState::Ok } else { CallState::Failed },
                trail: action.is_alphabetic().then(Trail::default),
                ..StepCall::queued(String::new(), ToolCall::parse(&action.to_string(), "").unwrap())
            };
            let (heard, page, outline, thought, reasoning, at) = Default::default();
            let step_mode = next(&steps, most_steps).0;
            steps.push(JobStep {
                number: 0,
                at,
                heard,
                step_mode,
                page,
                outline,
                thought,
                calls: vec![call],
                reasoning,
            });
        }
        steps.iter().map(|step| format!("{:?}", step.step_mode).remove(0)).collect()
    }

    #[test]
    fn it_looks_then_replans_then_concludes() {
        assert_eq!(step_modes("aBcd", 100), "AASA");
        assert_eq!(step_modes("ABpCDpEFpGHz", 100), "ASRASRASRASC");
        assert_eq!(step_modes("123p", 100), "AAAR");
        assert_eq!(step_modes("ababap", 100), "AAAAAR");
        assert_eq!(step_modes("abc", 3), "AAC");
    }
}
