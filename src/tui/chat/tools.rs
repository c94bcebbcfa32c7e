//! A conversation's workspace, and the tools that the user calls in it.

use crate::{
    domain::{Consent, Fault, Said, ToolCall, ToolOrder, ToolOutcome},
    files::find_workspace,
    protocol::{Command, ToolView},
    tui::{
        app::App,
        dialog::{Dialog, Passage, Submit},
        general::path_of,
    },
};

/// Markdown that shows `text` as it is.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

impl App {
    pub(super) fn choose_workspace(&mut self, folder: &str) -> Result<(), Fault> {
        let folder = find_workspace(&path_of(folder))?;
        let said = Said::Notice(format!("The workspace is {}. /tools lists what can be done in it.", folder.display()));
        self.chat.talks[0].conversation.workspace = Some(folder);
        self.say(self.chat_id(), said);
        Ok(())
    }

    /// `line` is a tool's name, and then its arguments.
    pub(super) fn call_tool(&mut self, line: &str) -> Result<(), Fault> {
        let none = || Fault::usage("This conversation has no workspace. Choose a folder with /workspace.");
        let workspace = self.chat.current().conversation.workspace.clone().ok_or_else(none)?;
        let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let order = ToolOrder { call: ToolCall::parse(name, args)?, workspace, consent: Consent::NotAsked };
        self.work(Some(format!("/tool {line}")), Command::CallTool(order))
    }

    pub(super) fn tool_reply(&mut self, order: ToolOrder, outcome: ToolOutcome) -> Option<Said> {
        let changes = match outcome {
            ToolOutcome::Output(text) if text.is_empty() => return Some(Said::Notice("It gave no output.".into())),
            ToolOutcome::Output(text) => return Some(Said::Markdown(fenced(&text))),
            ToolOutcome::Preview(changes) => changes,
        };
        let facts =
            vec![("Workspace", order.workspace.display().to_string()), ("Arguments", order.call.args.to_string())];
        let question = format!("Run {}?", order.call.tool);
        let approved =
            Submit::Work(Box::new(Command::CallTool(ToolOrder { consent: Consent::To(changes.clone()), ..order })));
        self.dialog = Some(Dialog::confirm(&question, vec![Passage::Facts(facts), Passage::Diff(changes)], approved));
        None
    }

    pub(in crate::tui) fn show_tools(&mut self, tools: &[ToolView]) {
        let rows = [ToolView::COLUMNS.map(str::to_owned)].into_iter().chain(tools.iter().map(ToolView::cells));
        let table = Passage::Table(rows.map(Vec::from).collect());
        self.dialog = Some(Dialog::text("Call one like /tool cat {\"path\": \"a.txt\"}", vec![table]));
    }
}
