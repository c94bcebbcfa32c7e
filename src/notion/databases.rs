//! The databases that hold the lessons, one for each level.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Notion, plain_text, rich_text, sync::NotionRow, title_of, trouble};
use crate::domain::{Fault, LessonContent, Level};

const TEXT: &str = "Lesson";

fn name_of(level: Level) -> &'static str {
    match level {
        Level::Site => "errand: hints about sites",
        Level::Tool => "errand: rules about tools",
        Level::Strategy => "errand: strategies",
        Level::Split => "errand: how to split work",
    }
}

fn id_in(id: &Value) -> Result<String, Fault> {
    let is_id = |id: &&str| id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    id.as_str().filter(is_id).map(str::to_owned).ok_or_else(|| trouble("its answer has no id."))
}

impl Notion {
    /// Returns its data source. One that the parent has already, from another machine or an earlier link, is taken.
    pub async fn provide_database(&self, level: Level) -> Result<String, Fault> {
        let (parent, mut cursor) = (&self.account.parent, String::new());
        loop {
            let answer =
                self.call(Method::GET, &format!("blocks/{parent}/children?page_size=100{cursor}"), None).await?;
            let mut blocks = answer["results"].as_array().into_iter().flatten();
            if let Some(block) = blocks.find(|block| block["child_database"]["title"] == name_of(level)) {
                let database = self.call(Method::GET, &format!("databases/{}", id_in(&block["id"])?), None).await?;
                return id_in(&database["data_sources"][0]["id"]);
            }
            let Ok(next) = id_in(&answer["next_cursor"]) else { break };
            cursor = format!("&start_cursor={next}");
        }
        let database = json!({
            "parent": {"type": "page_id", "page_id": parent},
            "title": rich_text(name_of(level)),
            "initial_data_source": {"properties": {"About": {"title": {}}, TEXT: {"rich_text": {}}}},
        });
        id_in(&self.call(Method::POST, "databases", Some(database)).await?["data_sources"][0]["id"])
    }

    pub async fn rows(&self, level: Level, source: &str) -> Result<Vec<NotionRow>, Fault> {
        let row = |page: &Value| {
            let renamed =
                || trouble(format!("\"{}\" has no text column named {TEXT}. Name it so again.", name_of(level)));
            let text = plain_text(page["properties"][TEXT].get("rich_text").ok_or_else(renamed)?);
            Ok(NotionRow {
                page: id_in(&page["id"])?,
                teaching: LessonContent { level, subject: title_of(page), text },
            })
        };
        self.list(&format!("data_sources/{source}/query")).await?.iter().map(row).collect()
    }

    /// To `page`, or else to a new row of `source`. Returns the page.
    pub async fn put_row(&self, source: &str, page: Option<&str>, teaching: &LessonContent) -> Result<String, Fault> {
        // The title's column has this id, whatever the user has named it.
        let properties =
            json!({"title": {"title": rich_text(&teaching.subject)}, TEXT: {"rich_text": rich_text(&teaching.text)}});
        let answer = match page {
            Some(page) => {
                self.call(Method::PATCH, &format!("pages/{page}"), Some(json!({"properties": properties}))).await
            }
            None => {
                let row =
                    json!({"parent": {"type": "data_source_id", "data_source_id": source}, "properties": properties});
                self.call(Method::POST, "pages", Some(row)).await
            }
        };
        id_in(&answer?["id"])
    }

    pub async fn trash(&self, page: &str) -> Result<(), Fault> {
        self.call(Method::PATCH, &format!("pages/{page}"), Some(json!({"in_trash": true}))).await.map(drop)
    }
}
