//! The tools that there are once Notion is connected.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{built_in::described, gate::parse_arguments};
use crate::{
    domain::{Fault, Permission, Tool, ToolCall, ToolSource},
    notion::Notion,
};

pub const PREFIX: &str = "notion_";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words of the title.
    query: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Read {
    /// Its address or id.
    page: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Write {
    markdown: String,
    /// Its address or id; by default, the page that errand was connected to.
    page: Option<String>,
    /// Make a new page with this title below that one, in place of adding to its end.
    title: Option<String>,
}

pub fn tools() -> [Tool; 3] {
    let write = described::<Write>("notion_write", "Add to a Notion page, or make one");
    [
        described::<Search>("notion_search", "Find Notion pages by title"),
        described::<Read>("notion_read", "Give a Notion page as Markdown"),
        Tool { permission: Permission::Ask, ..write },
    ]
    .map(|tool| Tool { source: ToolSource::Notion, ..tool })
}

pub async fn call(notion: Notion, ToolCall { tool, args }: ToolCall) -> Result<String, Fault> {
    match tool.trim_start_matches(PREFIX) {
        "search" => notion.search(&parse_arguments::<Search>(args)?.query).await,
        "read" => notion.read(&parse_arguments::<Read>(args)?.page).await,
        _ => {
            let Write { markdown, page, title } = parse_arguments(args)?;
            notion.write(page.as_deref(), title.as_deref(), &markdown).await
        }
    }
}
