//! The tools that the user calls in a conversation, and the packages, servers and skills that add to them.

use crate::{
    domain::{Consent, Fault, RemarkBody, Skill, Tool, ToolCall, ToolOrder, ToolOutcome, text},
    files,
    protocol::{AuthorizationOrder, Command, Reply},
    tui::{
        app::{App, Pane, Tone},
        commands::Action,
        dialog::{Choice, Dialog, Passage, Submit},
        general::path_of,
    },
};

/// Markdown that shows `text` as it is.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

impl App {
    /// `line` is a tool's name, and then its arguments.
    pub(super) fn call_tool(&mut self, line: &str) -> Result<(), Fault> {
        let workspace = self.chat.current().conversation.workspace.clone();
        let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let order = ToolOrder {
            call: ToolCall::parse(name, args)?,
            workspace,
            consent: Consent::NotAsked,
            piped: None,
            job: None,
        };
        self.work(Some(format!("/tool {line}")), Command::CallTool(order))
    }

    pub(super) fn tool_reply(&mut self, order: ToolOrder, outcome: ToolOutcome) -> Option<RemarkBody> {
        let changes = match outcome {
            ToolOutcome::Output(output) if output.text.is_empty() => {
                return Some(RemarkBody::Notice(t!("tools-gave-no-output").into()));
            }
            ToolOutcome::Output(output) => return Some(RemarkBody::Markdown(fenced(&output.text))),
            ToolOutcome::Preview(changes) => changes,
        };
        let workspace = order.workspace.iter().map(|folder| (msg!("fact-workspace"), folder.display().to_string()));
        let facts = workspace.chain([(msg!("fact-call"), order.call.in_words(changes.contains("\n@@")))]).collect();
        let question = t!("tools-run", tool = order.call.tool);
        let approved =
            Submit::Work(Box::new(Command::CallTool(ToolOrder { consent: Consent::To(changes.clone()), ..order })));
        self.dialog = Some(Dialog::confirm(&question, vec![Passage::Facts(facts), Passage::Diff(changes)], approved));
        None
    }

    pub(in crate::tui) fn import_servers(&mut self, file: &str) -> Result<(), Fault> {
        let found = files::read_servers(&path_of(file))?;
        let about = vec![Passage::Text(files::servers_in_words(&found))];
        let adding =
            found.into_iter().filter_map(|(name, server)| Some(Command::AddServer { name, server: server.ok()? }));
        self.dialog = Some(Dialog::confirm(t!("tools-add-these-servers"), about, Submit::Send(adding.collect())));
        Ok(())
    }

    pub(in crate::tui) fn tools_reply(&mut self, command: &Command, reply: Reply) {
        match reply {
            Reply::Tools(tools) if self.pane == Pane::Chat => self.dialog = Some(tool_menu(&tools)),
            Reply::Skills(skills) => {
                if std::mem::take(&mut self.chat.wants_skills) {
                    self.dialog = Some(skill_menu(&skills));
                }
                self.chat.skills = skills;
            }
            Reply::Tool(tool) => self.tell(Tone::Good, t!("tools-installed", tool = text::one_line(&tool.manual()))),
            Reply::Server(server) if server.needs_sign_in && self.pane == Pane::Settings => {
                self.request(Command::Authorize(AuthorizationOrder::for_server(server.name)))
            }
            Reply::Server(server) => {
                self.tell(
                    if server.error.is_some() { Tone::Bad } else { Tone::Good },
                    t!("tools-saved", name = server.name, state = server.state()),
                );
            }
            reply => return self.settings_reply(command, reply),
        }
        if self.pane == Pane::Settings && !matches!(command, Command::Skills { .. }) {
            self.load_settings();
        }
    }
}

fn tool_menu(tools: &[Tool]) -> Dialog {
    let choice = |tool: &Tool| {
        let begun = Submit::Perform(Action::Compose, format!("/tool {} {{\"", tool.name));
        Choice::new([&tool.name, &tool.about, &tool.permission.to_string()], begun)
            .showing(Passage::Text(tool.manual()))
    };
    Dialog::menu(t!("tools-title"), tools.iter().map(choice).collect())
}

fn skill_menu(skills: &[Skill]) -> Dialog {
    let choice = |skill: &Skill| {
        let [name, about, folder] = skill.cells();
        let begun = Submit::Perform(Action::Compose, format!("/{name} "));
        Choice::new([&name, &about, ""], begun)
            .showing(Passage::Facts(vec![(msg!("fact-use"), about.clone()), (msg!("fact-folder"), folder)]))
    };
    Dialog::menu(t!("tools-skills"), skills.iter().map(choice).collect())
}
