//! The forms of Settings. A value is tried on the file's text as it is typed.

use std::path::Path;

use super::rows::{Item, Row, quoted};
use crate::{
    config::Config,
    domain::{
        Channel, Fault, FaultKind, Grants, Lesson, LessonContent, McpServer, Name, NotionAccount, Secret, SiteSecret,
        parse_address,
    },
    files,
    protocol::{Command, TokenOrder},
    tui::{commands::Action, dialog::Submit, form::Form, general::path_of, keys::Keymap},
};

fn listed(typed: &str) -> impl Iterator<Item = &str> {
    typed.split(',').map(str::trim).filter(|part| !part.is_empty())
}

/// What is typed, as the config file takes it. Nothing removes the key.
fn change(text: &str, key: &str, typed: &str) -> Result<Command, Fault> {
    let value = match typed.trim() {
        "" => None,
        address if ["base_url", "endpoint", "heartbeat"].iter().any(|end| key.ends_with(end)) => {
            Some(parse_address(address)?.into())
        }
        path if key == "voice.whisper_model" || key == "browser" && path.contains('/') => {
            Some(path_of(path).display().to_string())
        }
        _ if key.starts_with("tags.") && key.ends_with(".channels") || key == "remote.names" => {
            Some(serde_json::json!(listed(typed).collect::<Vec<_>>()).to_string())
        }
        _ if key.starts_with("prices.") => Some(format!("[{}]", listed(typed).collect::<Vec<_>>().join(", "))),
        value => Some(value.into()),
    };
    let changes = vec![(key.to_owned(), value)];
    let config = Config::edited(text, &changes).and_then(|text| Config::parse(&text)).map_err(|why| {
        // The line of a file that the user is not looking at says nothing.
        FaultKind::Config.because(format!(
            "{}.",
            why.split_once(": ").filter(|(lead, _)| lead.starts_with("line ")).map_or(why.as_str(), |(_, rest)| rest)
        ))
    })?;
    if key.starts_with("keys.") {
        Keymap::new(&config.keys)?;
    }
    Ok(Command::Configure { changes })
}

pub fn of(row: &Row, text: &str) -> Option<Form> {
    let text = text.to_owned();
    let pair = |title, advice, labels: [&str; 2], key: fn(&str) -> String| {
        let text = text.clone();
        Form::new(title, advice, &labels.map(|label| (label, "")), move |values| {
            change(&text, &key(&quoted(values[0].trim())), &values[1])
        })
    };
    Some(match row.item.clone() {
        Item::Key(key) => {
            let title = key.clone();
            Form::new(&title, &format!("Unset: {}", row.about), &[(&row.label, &row.value)], move |values| {
                change(&text, &key, &values[0])
            })
        }
        Item::ModelKey(model) => {
            let save = move |values: &[String]| {
                Ok(Command::SetKey { model: model.clone(), key: Some(values[0].clone().into()) })
            };
            Form::new("The model's key", "It is stored encrypted.", &[("Key", "")], save).hiding_last()
        }
        Item::NewModel => pair("Another model", "Roles can then use it by its name.", ["Name", "Model"], |name| {
            format!("models.{name}.model")
        }),
        Item::NewPrice => pair(
            "A model's price",
            "Dollars per million tokens, in and out, as in 0.25, 2.",
            ["Model", "Price"],
            |name| format!("prices.{name}"),
        ),
        Item::NewTag => {
            pair("A tag's channels", "Its tasks' alerts go to these, as in phone, mail.", ["Tag", "Channels"], |name| {
                format!("tags.{name}.channels")
            })
        }
        Item::NewSecret => {
            let save = |values: &[String]| {
                let secret = SiteSecret { site: values[1].parse()?, value: values[2].clone().into() };
                Ok(Command::SetSecret { name: values[0].trim().parse()?, secret })
            };
            Form::new(
                "A new secret",
                "Scripts can type it on that site only.",
                &[("Name", ""), ("Site", ""), ("Value", "")],
                save,
            )
            .hiding_last()
        }
        Item::NewPackage => {
            Form::new("A tool package", "A ZIP with a manifest.json and a WASI module.", &[("File", "")], |values| {
                Ok(Command::InstallTool { archive: path_of(&values[0]) })
            })
        }
        Item::Lesson(lesson) => {
            let Lesson { id, teaching, .. } = *lesson;
            let (title, old) = (format!("{}: {}", teaching.level, teaching.subject), teaching.text.clone());
            let save = move |values: &[String]| {
                Ok(Command::PutLesson {
                    id: Some(id),
                    teaching: LessonContent { text: values[0].clone(), ..teaching.clone() },
                })
            };
            Form::new(&title, "What you have edited is never forgotten by itself.", &[("Lesson", &old)], save)
                .taking_lines()
        }
        Item::NewLesson => {
            let advice =
                "A site is about a host, a tool about its name, and a strategy or a split about a kind of job.";
            Form::new("A lesson", advice, &[("Level", "site"), ("About", ""), ("Lesson", "")], |values| {
                let teaching = LessonContent {
                    level: values[0].trim().parse()?,
                    subject: values[1].trim().into(),
                    text: values[2].clone(),
                };
                Ok(Command::PutLesson { id: None, teaching })
            })
        }
        Item::Notion => {
            let connect = |values: &[String]| {
                let (api, parent) = (parse_address(NotionAccount::API)?, NotionAccount::page_id(&values[0])?);
                Ok(Command::ConnectNotion(Some(NotionAccount {
                    api,
                    parent,
                    token: values[1].trim().to_owned().into(),
                })))
            };
            let advice = "Share the page with the token's integration. errand makes its databases in it.";
            Form::new("Notion", advice, &[("Page", ""), ("Token", "")], connect).hiding_last()
        }
        Item::NewServer => {
            let advice = "An address takes a header like Authorization: Bearer {{a-secret}}, and a command variables like KEY=value.";
            Form::new(
                "An MCP server",
                advice,
                &[("Name", ""), ("Address or command", ""), ("Header or variables", "")],
                |values| {
                    Ok(Command::AddServer {
                        name: values[0].trim().parse()?,
                        server: server(values[1].trim(), values[2].trim())?,
                    })
                },
            )
        }
        Item::NewToken => {
            let fields =
                [("Name", ""), ("Scopes", "read, run"), ("Tasks", ""), ("Relay's hosts", ""), ("Expires in", "90d")];
            let advice = "Scopes: read, run, relay; and with relay: evaluate, cookies, keyboard. No tasks means all.";
            Form::new("A new token", advice, &fields, |values| {
                Ok(Command::AddToken(TokenOrder {
                    name: Some(values[0].trim().parse()?),
                    scopes: listed(&values[1]).map(str::parse).collect::<Result<_, _>>()?,
                    tasks: listed(&values[2]).map(str::to_owned).collect(),
                    grants: Grants {
                        hosts: listed(&values[3]).map(str::parse).collect::<Result<_, _>>()?,
                        ..Grants::default()
                    },
                    lifetime: values[4].clone(),
                }))
            })
        }
        Item::NewBrowser => {
            let fields = [("Name", ""), ("Kind", "grid"), ("Address", ""), ("Runs at once", "4"), ("Trusted", "no")];
            Form::new(
                "A browser on another machine",
                "Kinds: grid and cdp. Only a trusted one gets secrets and logins.",
                &fields,
                |values| {
                    let [name, kind, url, slots, trusted] = [0, 1, 2, 3, 4].map(|at| values[at].trim());
                    let slots = slots.parse().map_err(|_| Fault::usage("Runs at once is a number."))?;
                    Ok(Command::Configure {
                        changes: Config::browser_changes(
                            &name.parse()?,
                            kind.parse()?,
                            url,
                            slots,
                            trusted.starts_with('y'),
                        ),
                    })
                },
            )
        }
        Item::NewChannel => {
            let advice = "As for Apprise: tgram://BOT_TOKEN/CHAT_ID, matrixs://TOKEN@HOST/#ROOM, gotifys://HOST/TOKEN, pover://USER_KEY@APP_TOKEN, ntfy://TOPIC and others.";
            Form::new("A new channel", advice, &[("Name", ""), ("URL", "")], |values| {
                let channel = Channel::from_url(&values[1])?.locating_apprise(files::find_program);
                Ok(Command::AddChannel { name: values[0].trim().parse()?, channel })
            })
            .hiding_last()
            .advising(|values| {
                Some(match Channel::from_url(&values[1]).ok()? {
                    Channel::Apprise { reason, .. } => format!("This needs the program apprise: {reason}."),
                    channel => format!("Alerts go by {} to {}.", channel.kind(), channel.destination()),
                })
            })
        }
        Item::NewChannelByKind => {
            let fields =
                [("Name", ""), ("Kind", "ntfy"), ("Goes to", ""), ("Mail server", ""), ("Token or password", "")];
            let advice = "Kinds: ntfy, webhook, slack and discord take an address; email a recipient and smtps://USER@HOST; command a command line.";
            Form::new("A new channel", advice, &fields, |values| {
                Ok(Command::AddChannel { name: values[0].trim().parse()?, channel: channel(&values[1..])? })
            })
            .hiding_last()
        }
        _ => return None,
    })
}

fn channel(values: &[String]) -> Result<Channel, Fault> {
    let [kind, destination, server] = [0, 1, 2].map(|at| values[at].trim());
    let secret = Some(values[3].clone()).filter(|text| !text.is_empty()).map(Secret::from);
    match kind {
        "email" => Channel::email(destination, None, server, secret),
        "command" => {
            let words = shlex::split(destination).unwrap_or_default();
            let (program, arguments) =
                words.split_first().ok_or_else(|| Fault::usage("Give a command line, with its quotes closed."))?;
            Ok(Channel::Command { program: files::find_program(Path::new(program))?, arguments: arguments.into() })
        }
        _ => Channel::posting(kind, destination, secret),
    }
}

fn server(place: &str, extra: &str) -> Result<McpServer, Fault> {
    if place.starts_with("http://") || place.starts_with("https://") {
        return McpServer::http(place, &Vec::from_iter((!extra.is_empty()).then(|| extra.into())));
    }
    let words = |line| shlex::split(line).ok_or_else(|| Fault::usage("A quote is never closed."));
    files::server_of_command(&words(place)?, files::variables_in(&words(extra)?)?)
}

pub fn login() -> Form {
    let open = |values: &[String]| {
        let url = parse_address(&values[0])?;
        let name = if values[1].trim().is_empty() { Name::of_site(&url) } else { values[1].trim().parse()? };
        Ok(Submit::Perform(Action::SignIn, format!("{url} {name}")))
    };
    Form::new(
        "Sign in",
        "The page opens here. Its name is the site's, unless you give one.",
        &[("Address", ""), ("Name", "")],
        open,
    )
}
