//! `GET /feed.atom`: the inbox as an Atom feed (RFC 4287). Reading it marks nothing as read.

use std::collections::BTreeMap;

use axum::{
    extract::{RawQuery, State},
    response::IntoResponse,
};
use jiff::Timestamp;
use serde_json::json;

use super::{Api, ApiError, auth::Bearer};
use crate::{
    domain::{Fault, FaultKind, InboxEntry, Name, Scope, Task, TaskId, text},
    protocol::request,
};

const USUAL_ENTRIES: usize = 200;
const MOST_ENTRIES: usize = 1000;
const LONGEST_TITLE: usize = 120;
const LONGEST_CONTENT: usize = 20_000;

/// An entry's task must be among `tasks` and have one of `tags`. An empty list sets no condition.
#[derive(Default)]
struct Selection {
    tasks: Vec<Name>,
    tags: Vec<Name>,
    limit: Option<usize>,
}

impl Selection {
    fn read(query: &str) -> Result<Self, Fault> {
        let mut selection = Self::default();
        for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
            match &*key {
                "task" => selection.tasks.push(value.parse()?),
                "tag" => selection.tags.push(value.parse()?),
                "limit" => selection.limit = Some(value.parse().map_err(|_| Fault::usage("The limit is a number."))?),
                "token" => {}
                _ => return Err(Fault::usage(format!("The feed takes task, tag, limit and token, and not {key:?}."))),
            }
        }
        Ok(selection)
    }

    /// A mistyped name would give a feed that stays empty for good.
    fn check(&self, tasks: &BTreeMap<TaskId, Task>) -> Result<(), Fault> {
        let task = self.tasks.iter().find(|name| tasks.values().all(|task| task.name != **name));
        let tag = self.tags.iter().find(|tag| tasks.values().all(|task| !task.task_options.tags.contains(tag)));
        let missing = task.map(|name| format!("is named {name}")).or(tag.map(|tag| format!("has the tag {tag}")));
        missing
            .map_or(Ok(()), |what| Err(FaultKind::NotFound.because(format!("No task {what}. GET /tasks lists them."))))
    }

    fn includes(&self, task: Option<&Task>) -> bool {
        let has_tag = |task: &Task| self.tags.iter().any(|tag| task.task_options.tags.contains(tag));
        (self.tasks.is_empty() || task.is_some_and(|task| self.tasks.contains(&task.name)))
            && (self.tags.is_empty() || task.is_some_and(has_tag))
    }

    fn title(&self) -> String {
        let names = self.tasks.iter().map(Name::to_string).chain(self.tags.iter().map(|tag| format!("tag {tag}")));
        format!("errand: {}", Some(text::list(names)).filter(|names| !names.is_empty()).unwrap_or("all alerts".into()))
    }
}

pub async fn read(api: State<Api>, token: Bearer, RawQuery(query): RawQuery) -> Result<impl IntoResponse, ApiError> {
    token.require(Scope::Read)?;
    let selection = Selection::read(&query.unwrap_or_default())?;
    let tasks = api.call(request::Tasks).await?.into_iter().map(|view| (view.task.id, view.task));
    let tasks: BTreeMap<TaskId, Task> = tasks.filter(|(id, _)| token.covers(Some(*id))).collect();
    selection.check(&tasks)?;
    let task_of = |entry: &InboxEntry| tasks.get(&entry.task_id?);

    let mut entries = api.call(request::Inbox { mark_read: false }).await?;
    // What the agent reports is for the user alone, here as on every other route.
    entries
        .retain(|entry| entry.task_id.is_some() && token.covers(entry.task_id) && selection.includes(task_of(entry)));
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.id));
    entries.truncate(selection.limit.unwrap_or(USUAL_ENTRIES).min(MOST_ENTRIES));

    let (title, updated) =
        (selection.title(), entries.iter().map(|entry| entry.at).max().unwrap_or_else(Timestamp::now));
    let entries: String = entries.iter().map(|entry| entry_element(entry, task_of(entry))).collect();
    let feed = format!(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<feed xmlns=\"http://www.w3.org/2005/Atom\">\n\
         <id>urn:errand:feed:{}</id>\n<title>{}</title>\n<updated>{updated:.0}</updated>\n\
         <author><name>errand</name></author>\n{entries}</feed>\n",
        text::checksum(&title),
        escape(&title),
    );
    Ok(([("content-type", "application/atom+xml; charset=utf-8"), ("cache-control", "private, no-cache")], feed))
}

fn entry_element(entry: &InboxEntry, task: Option<&Task>) -> String {
    let (id, at, said) = (entry.id, entry.at, &entry.notification);
    let title = format!("{}: {}", said.title, said.body.lines().next().unwrap_or_default());
    let title = escape(&text::shorten(&text::one_line(&title), LONGEST_TITLE));
    // As HTML, since readers run the lines of plain text together.
    let content = escape(&escape(&text::shorten(&said.body, LONGEST_CONTENT)).replace('\n', "<br>"));
    let link = task.map(|task| {
        let mut page = task.url.clone();
        let _ = (page.set_username(""), page.set_password(None));
        format!("<link href=\"{}\"/>\n", escape(page.as_str()))
    });
    let tags = task.into_iter().flat_map(|task| &task.task_options.tags).map(Name::to_string);
    let terms = json!(said.kind).as_str().map(str::to_owned).into_iter().chain(tags);
    let categories: String = terms.map(|term| format!("<category term=\"{}\"/>\n", escape(&term))).collect();
    format!(
        "<entry>\n<id>urn:errand:alert:{id}</id>\n<title>{title}</title>\n<published>{at:.0}</published>\n\
         <updated>{at:.0}</updated>\n{}{categories}<content type=\"html\">{content}</content>\n</entry>\n",
        link.unwrap_or_default()
    )
}

/// One character that XML forbids would make a reader refuse the whole feed.
fn escape(text: &str) -> String {
    let allowed = text::plain(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    allowed.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
