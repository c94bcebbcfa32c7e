//! `errand memory`, `errand notion` and `errand sites`: what the agent keeps between jobs.

use clap::Subcommand;
use jiff::Timestamp;

use super::{
    Shell, authorization, input,
    output::{self, Output},
};
use crate::{
    domain::*,
    protocol::{AuthorizationOrder, request},
};

#[derive(Subcommand)]
pub enum MemoryVerb {
    /// List the lessons, or those that fit some words
    #[command(alias = "list")]
    Ls { words: Vec<String> },
    /// Teach the agent something
    Add {
        /// site, tool, strategy or split
        level: Level,
        /// The host, the tool, or the kind of job
        subject: String,
        text: String,
    },
    /// Replace a lesson's text
    Edit { id: LessonId, text: String },
    /// Forget a lesson
    Rm { id: LessonId },
}

pub async fn run(shell: &mut Shell, verb: MemoryVerb) -> Result<Output, Fault> {
    let (id, teaching) = match verb {
        MemoryVerb::Ls { words } => {
            let lessons = shell.call(request::Lessons { query: words.join(" ") }).await?;
            let entry = |lesson: &Lesson| {
                let [id, level, subject, strength, text] = lesson.cells(Timestamp::now());
                format!(
                    "{id}  {level}: {}  (strength {strength})\n    {}\n",
                    text::one_line(&subject),
                    text.replace('\n', "\n    ")
                )
            };
            return Ok(Output::new(
                &lessons,
                if lessons.is_empty() {
                    "There are no such lessons.".into()
                } else {
                    lessons.iter().map(entry).collect()
                },
            ));
        }
        MemoryVerb::Rm { id } => {
            return shell.call(request::RemoveLesson { id }).await.map(|()| Output::done("Forgotten.".into()));
        }
        MemoryVerb::Add { level, subject, text } => (None, LessonContent { level, subject, text }),
        MemoryVerb::Edit { id, text } => {
            let lessons = shell.call(request::Lessons { query: String::new() }).await?;
            let none =
                || FaultKind::NotFound.because(format!("There is no lesson {id}. `errand memory ls` lists them."));
            (
                Some(id),
                LessonContent { text, ..lessons.into_iter().find(|lesson| lesson.id == id).ok_or_else(none)?.teaching },
            )
        }
    };
    let lesson = shell.call(request::PutLesson { id, teaching }).await?;
    Ok(Output::new(&lesson, format!("Saved {}.", lesson.id)))
}

#[derive(Subcommand)]
pub enum NotionVerb {
    /// Keep the agent's memory in Notion too; the token comes from stdin or a hidden prompt
    Connect {
        /// The address of a page that is shared with the token's integration
        page: String,
        #[arg(long, value_name = "ID", help = format!(
            "Sign in by OAuth, with a public integration whose redirect address is {}; its secret is read in place of a token",
            AuthorizationOrder::REDIRECT
        ))]
        client_id: Option<String>,
        /// Another address for Notion's API, such as a proxy's
        #[arg(long, value_name = "URL", default_value = NotionAccount::API)]
        api: String,
    },
    /// Sign in again, with the same integration and page
    Login,
    /// Say what waits to be sent
    Status,
    /// Exchange the changes now
    Sync,
    /// Forget the token; the lessons stay on both sides
    Disconnect,
}

pub async fn notion(shell: &mut Shell, verb: NotionVerb) -> Result<Output, Fault> {
    let view = match verb {
        NotionVerb::Connect { page, api, client_id } => {
            let mut account =
                NotionAccount { parent: NotionAccount::page_id(&page)?, api: parse_address(&api)?, token: None };
            match client_id {
                Some(id) => {
                    authorization::require_user(shell)?;
                    let order = AuthorizationOrder::Notion(Some((account, authorization::read_client(id, true)?)));
                    authorization::sign_in(shell, order).await?;
                    shell.call(request::Notion).await?
                }
                None => {
                    let token = input::read_secret("The integration's token: ")?;
                    account.token = Some(token.expose().trim().to_owned().into());
                    shell.call(request::ConnectNotion(Some(account))).await?
                }
            }
        }
        NotionVerb::Login => {
            authorization::sign_in(shell, AuthorizationOrder::Notion(None)).await?;
            shell.call(request::Notion).await?
        }
        NotionVerb::Status => shell.call(request::Notion).await?,
        NotionVerb::Sync => shell.call(request::SyncNotion).await?,
        NotionVerb::Disconnect => shell.call(request::ConnectNotion(None)).await?,
    };
    Ok(Output::new(&view, format!("Notion: {}", view.in_words(Timestamp::now()))))
}

pub async fn sites(shell: &mut Shell, forget: Option<Host>) -> Result<Output, Fault> {
    if let Some(host) = forget {
        shell.call(request::ForgetSite { host }).await?;
    }
    let rules = shell.call(request::Sites).await?;
    let rows = rules.iter().map(|rule| [rule.host.to_string(), rule.in_words()]);
    Ok(Output::new(&rules, output::table(["site", "for the agent"], rows, "The agent asks before each new site.")))
}
