//! A conversation's workspace: choosing it, and its tree, which follows what happens on the disk.

use std::{collections::BTreeSet, path::PathBuf};

use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};

use crate::{
    domain::{Fault, FaultKind, RemarkBody, text},
    files::find_workspace,
    protocol::{Command, FileView, FilesView, Reply},
    tui::{
        app::{App, Pane},
        commands::Action,
        dialog::{Choice, Dialog, Submit},
        general::path_of,
        theme::Theme,
        widgets,
    },
};

const RECENT_SHOWN: usize = 12;

#[derive(Default)]
pub struct Files {
    view: FilesView,
    /// What has come or changed while it was shown.
    changed: BTreeSet<String>,
    /// The workspace that is being looked at.
    awaited: Option<PathBuf>,
    error: Option<String>,
}

fn name_of(file: &FileView) -> String {
    let name = text::one_line(file.path.rsplit('/').next().unwrap_or_default());
    format!("{}{name}{}", "· ".repeat(file.depth - 1), if file.size.is_none() { "/" } else { "" })
}

impl Files {
    pub(super) fn draw(&self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let title = self.view.workspace.file_name().unwrap_or_default().to_string_lossy();
        let inside = widgets::framed(frame, area, &widgets::panel(&title, theme));
        let line = |file: &FileView| {
            let (mark, style) = if self.changed.contains(&file.path) { (" *", theme.good) } else { ("", Style::new()) };
            let name = text::shorten(&name_of(file), usize::from(inside.width).saturating_sub(2));
            Line::from(vec![
                Span::styled(name, if file.size.is_none() { theme.accent } else { style }),
                Span::styled(mark, style),
            ])
        };
        let room = usize::from(inside.height);
        let mut lines: Vec<Line> = self.view.files.iter().take(room).map(line).collect();
        if self.view.files.len() > room || self.view.is_cut {
            lines.truncate(room.saturating_sub(1));
            lines.push(Line::styled(t!("workspace-files-shows-more"), theme.muted));
        }
        let lines = self.error.as_ref().map_or(lines, |error| widgets::paragraph(error, inside.width));
        frame.render_widget(ratatui::widgets::Paragraph::new(lines), inside);
    }
}

impl App {
    /// With no `folder`, from those of the latest conversations.
    pub(super) fn choose_workspace(&mut self, folder: &str) -> Result<(), Fault> {
        if folder.is_empty() {
            self.dialog = Some(self.workspace_menu());
            return Ok(());
        }
        let folder = find_workspace(&path_of(folder))?;
        let when = if self.chat.current().job_under_way().is_some() { t!("workspace-once-job-over") } else { "" };
        let said = RemarkBody::Notice(t!("workspace-chosen", folder = folder.display(), when));
        (self.chat.talks[0].conversation.workspace, self.chat.files) = (Some(folder), Files::default());
        self.say(self.chat_id(), said);
        Ok(())
    }

    fn workspace_menu(&self) -> Dialog {
        let mut talks: Vec<_> = self.chat.talks.iter().map(|talk| &talk.conversation).collect();
        talks.sort_by_key(|conversation| std::cmp::Reverse(conversation.used_at));
        let mut seen = BTreeSet::new();
        let recent = talks
            .iter()
            .filter_map(|talk| Some((talk.workspace.as_ref()?, talk.used_at)))
            .filter(|(folder, _)| seen.insert(*folder));
        let choice = |(folder, at): (&PathBuf, _)| {
            let (name, path) = (folder.file_name().unwrap_or_default().to_string_lossy(), folder.to_string_lossy());
            Choice::new(
                [&name, &path, &text::relative(at, self.now)],
                Submit::Perform(Action::Workspace, path.to_string()),
            )
        };
        let others = [
            Choice::new([".", t!("workspace-folder-errand-was"), ""], Submit::Perform(Action::Workspace, ".".into())),
            Choice::new(
                [t!("workspace-another"), t!("workspace-type-path"), ""],
                Submit::Perform(Action::Compose, "/workspace ".into()),
            ),
        ];
        Dialog::menu(t!("workspace-title"), recent.take(RECENT_SHOWN).map(choice).chain(others).collect())
    }

    pub(super) fn file_menu(&self) -> Result<Dialog, Fault> {
        let (none, files) = (|| Fault::usage(t!("workspace-conversation-no-workspace")), &self.chat.files);
        let workspace = self.chat.current().conversation.workspace.as_ref().ok_or_else(none)?;
        let choice = |file: &FileView| {
            let tool = if file.size.is_some() { "cat" } else { "tree" };
            let size = file.size.map(|size| t!("count-bytes", count = size)).unwrap_or_default();
            let when = file.modified.map(|at| text::relative(at, self.now)).unwrap_or_default();
            let mark = if files.changed.contains(&file.path) { "* " } else { "" };
            let show = Submit::Perform(Action::CallTool, format!("{tool} {}", serde_json::json!({"path": file.path})));
            Choice::new([&name_of(file), &size, &format!("{mark}{when}")], show)
        };
        Ok(Dialog::menu(&workspace.to_string_lossy(), files.view.files.iter().map(choice).collect()))
    }

    /// While the chat is on the screen, one request waits for the next change.
    pub(in crate::tui) fn keep_watching_files(&mut self) {
        let Some(workspace) = self.chat.current().conversation.workspace.clone() else { return };
        let files = &mut self.chat.files;
        if files.view.workspace != workspace {
            *files =
                Files { view: FilesView { workspace: workspace.clone(), ..FilesView::default() }, ..Files::default() };
        }
        if self.pane == Pane::Chat && self.connected && files.error.is_none() && files.awaited.is_none() {
            let seen = files.view.digest.clone();
            files.awaited = Some(workspace.clone());
            self.request(Command::Files { workspace, seen });
        }
    }

    pub(in crate::tui) fn files_reply(&mut self, workspace: &PathBuf, reply: Result<Reply, Fault>) {
        let files = &mut self.chat.files;
        if files.awaited.take_if(|awaited| awaited == workspace).is_none() {
            return;
        }
        match reply {
            Ok(Reply::Files(view)) => {
                let is_news = |file: &&FileView| {
                    file.size.is_some() && !files.view.digest.is_empty() && !files.view.files.contains(file)
                };
                files
                    .changed
                    .extend(view.files.iter().filter(is_news).map(|file| file.path.clone()).collect::<Vec<_>>());
                files.view = view;
                if let (Ok(Dialog::Menu(fresh)), Some(Dialog::Menu(open))) = (self.file_menu(), &mut self.dialog) {
                    open.renew(*fresh);
                }
            }
            Err(fault) if fault.kind == FaultKind::Usage => files.error = Some(fault.message),
            // The connection has gone, and is not to be made again for this.
            _ => self.connected = false,
        }
    }
}
