//! Something that a script or the agent asks the user. Any client can answer it.

use serde::{Deserialize, Serialize};

use super::{ConversationId, Fault, JobId, Name, PageId, QuestionId, RunId, ToolCall, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: QuestionId,
    pub run: Option<RunId>,
    pub task: Option<Name>,
    pub job: Option<JobId>,
    pub conversation: Option<ConversationId>,
    pub text: String,
    /// Whose it is, where several jobs may be asking.
    #[serde(default)]
    pub about: String,
    /// The person is to do a step on this page, and then answer.
    pub page: Option<PageId>,
    /// Calls that wait for approval. The answer is a [`ApprovalAnswer`].
    #[serde(default)]
    pub calls: Vec<PendingCall>,
    /// If there are any, the answer is one of them.
    #[serde(default)]
    pub choices: Vec<String>,
    /// `--yes` may answer it. It may not where that would grant what only a model has asked for.
    #[serde(default)]
    pub yes_answers: bool,
    /// The run is at `page.pause()`. The answer is a command or a locator to try.
    #[serde(default)]
    pub is_pause: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingCall {
    #[serde(flatten)]
    pub call: ToolCall,
    /// What it would change.
    pub preview: String,
}

/// The user's decision on some calls.
#[derive(Debug, PartialEq)]
pub struct ApprovalAnswer {
    pub allowed: Vec<bool>,
    /// Their tools are not to ask again.
    pub is_lasting: bool,
}

impl ApprovalAnswer {
    pub fn parse(answer: &str, calls: usize) -> Result<Self, Fault> {
        let answer = answer.trim().to_lowercase();
        let all = |allowed, is_lasting| Ok(Self { allowed: vec![allowed; calls], is_lasting });
        match answer.as_str() {
            "y" | "yes" | "是" | "允许" => return all(true, false),
            "always" | "总是" => return all(true, true),
            "n" | "no" | "否" | "不" | "拒绝" => return all(false, false),
            _ => {}
        }
        let number = |word: &str| word.parse().ok().filter(|number| (1..=calls).contains(number));
        let numbers: Option<Vec<usize>> =
            answer.split([',', ' ', '，', '、']).filter(|word| !word.is_empty()).map(number).collect();
        let unread = || Fault::usage("Answer yes, no, always, or the numbers of the calls to allow.");
        let numbers = numbers.filter(|numbers| !numbers.is_empty()).ok_or_else(unread)?;
        Ok(Self { allowed: (1..=calls).map(|number| numbers.contains(&number)).collect(), is_lasting: false })
    }
}

impl PendingCall {
    pub fn in_words(&self) -> String {
        self.call.in_words(self.preview.lines().any(|line| line.starts_with("@@")))
    }
}

impl Question {
    pub fn new(id: QuestionId, text: String) -> Self {
        let (calls, choices) = (Vec::new(), Vec::new());
        Self {
            id,
            run: None,
            task: None,
            job: None,
            conversation: None,
            text,
            about: String::new(),
            page: None,
            calls,
            choices,
            yes_answers: false,
            is_pause: false,
        }
    }

    pub fn asker(&self) -> &str {
        self.task
            .as_ref()
            .map_or(if self.job.is_some() { t!("question-agent") } else { t!("question-script") }, Name::as_str)
    }

    /// Its text, in the user's language where errand wrote all of it.
    pub fn asking(&self) -> String {
        if self.calls.is_empty() { self.text.clone() } else { Self::about_calls(self.calls.len()) }
    }

    pub fn about_calls(count: usize) -> String {
        t!("question-allow-calls", count)
    }

    /// Then "no" answers it.
    pub fn needs_approval(&self) -> bool {
        !self.calls.is_empty() || !self.choices.is_empty()
    }

    /// Empty if any words will do.
    pub fn answers(&self) -> String {
        match self.calls.len() {
            0 => self.choices.join(", "),
            1 => t!("question-answers-for-one").into(),
            _ => t!("question-answers-for-many").into(),
        }
    }

    /// Returns the answer as its asker expects it. A choice can be given by its start.
    pub fn accept(&self, answer: &str) -> Result<String, Fault> {
        if !self.calls.is_empty() {
            ApprovalAnswer::parse(answer, self.calls.len())?;
        }
        if self.choices.is_empty() {
            return Ok(answer.into());
        }
        let begun = answer.trim().to_lowercase();
        let chosen = self.choices.iter().find(|choice| !begun.is_empty() && choice.starts_with(&begun));
        chosen.cloned().ok_or_else(|| Fault::usage(format!("Answer with one of: {}.", self.choices.join(", "))))
    }

    /// All that it takes to answer it.
    pub fn in_full(&self) -> String {
        let call = |(number, pending): (usize, &PendingCall)| {
            format!("\n{number}. {}\n{}", pending.in_words(), pending.preview.trim_end())
        };
        let calls: String = (1..).zip(&self.calls).map(call).collect();
        let answers = if self.needs_approval() { format!("\n[{}]", self.answers()) } else { String::new() };
        format!("{}{calls}{answers}", format!("{}\n{}", self.asking(), self.about).trim_end())
    }

    /// For an alert, which leaves the machine: no argument and no file's content is in it.
    pub fn in_brief(&self) -> String {
        let tools = (!self.calls.is_empty())
            .then(|| format!(" ({})", text::list(self.calls.iter().map(|each| &each.call.tool))));
        let how =
            if self.page.is_some() { t!("alert-take-over", id = self.id) } else { t!("alert-answer", id = self.id) };
        format!("{}{}\n{how}", self.asking(), tools.unwrap_or_default())
    }
}

#[cfg(test)]
#[test]
fn a_ruling_names_calls_by_number_and_a_slip_allows_none() {
    assert_eq!(ApprovalAnswer::parse("3, 1", 3).unwrap().allowed, [true, false, true]);
    assert!(ApprovalAnswer::parse(" Always\n", 1).unwrap().is_lasting);
    for slip in ["", "0", "1 4", "yes please", ","] {
        assert!(ApprovalAnswer::parse(slip, 3).is_err(), "{slip}");
    }
}
