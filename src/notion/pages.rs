//! Searching, reading and writing pages, as Markdown.

use reqwest::Method;
use serde_json::json;

use super::{Notion, rich_text, title_of};
use crate::domain::{Fault, NotionAccount, text};

impl Notion {
    /// By title. One line for each page.
    pub async fn search(&self, query: &str) -> Result<String, Fault> {
        let request = json!({"query": query, "page_size": 25, "filter": {"property": "object", "value": "page"}});
        let answer = self.call(Method::POST, "search", Some(request)).await?;
        let line = |page| format!("{}: {}\n", text::one_line(&title_of(page)), text::value_in_words(&page["url"]));
        let lines: String = answer["results"].as_array().into_iter().flatten().map(line).collect();
        Ok(lines + if answer["has_more"] == true { "[There are more. Narrow the query.]\n" } else { "" })
    }

    pub async fn read(&self, page: &str) -> Result<String, Fault> {
        let answer = self.call(Method::GET, &format!("pages/{}/markdown", NotionAccount::page_id(page)?), None).await?;
        let note = if answer["truncated"] == true { "\n[Notion gave only the start of this page.]" } else { "" };
        Ok(format!("{}{note}", answer["markdown"].as_str().unwrap_or_default()))
    }

    /// With a `title` it makes a page below `page`, and else adds to its end. With no `page`, that is errand's own.
    pub async fn write(&self, page: Option<&str>, title: Option<&str>, markdown: &str) -> Result<String, Fault> {
        let page = NotionAccount::page_id(page.unwrap_or(&self.account.parent))?;
        let Some(title) = title else {
            let addition = json!({"type": "insert_content", "insert_content": {"content": markdown}});
            self.call(Method::PATCH, &format!("pages/{page}/markdown"), Some(addition)).await?;
            return Ok("Added it to the end of the page.\n".into());
        };
        let properties = json!({"title": {"title": rich_text(title)}});
        let new =
            json!({"parent": {"type": "page_id", "page_id": page}, "properties": properties, "markdown": markdown});
        Ok(format!("Made {}\n", text::value_in_words(&self.call(Method::POST, "pages", Some(new)).await?["url"])))
    }
}
