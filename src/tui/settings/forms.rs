//! The forms of Settings. A value is tried on the file's text as it is typed.

use std::path::Path;

use super::rows::{Item, Row, quoted};
use crate::{
    config::Config,
    domain::{
        Channel, ClientCredentials, Fault, FaultKind, Grants, Lesson, LessonContent, McpServer, Name, NotionAccount,
        Secret, SiteSecret, parse_address,
    },
    files,
    protocol::{AuthorizationOrder, Command, TokenOrder},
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
            Form::new(&title, &t!("settings-unset", about = row.about), &[(&row.label, &row.value)], move |values| {
                change(&text, &key, &values[0])
            })
        }
        Item::ModelKey(model) => {
            let save = move |values: &[String]| {
                Ok(Command::SetKey { model: model.clone(), key: Some(values[0].clone().into()) })
            };
            Form::new(t!("settings-models-key"), t!("settings-stored-encrypted"), &[(t!("field-key"), "")], save)
                .hiding_last()
        }
        Item::NewModel => pair(
            t!("settings-another-model"),
            t!("settings-roles-can-then"),
            [t!("field-name"), t!("field-model")],
            |name| format!("models.{name}.model"),
        ),
        Item::NewPrice => pair(
            t!("settings-models-price"),
            t!("settings-dollars-per-million"),
            [t!("field-model"), t!("field-price")],
            |name| format!("prices.{name}"),
        ),
        Item::NewTag => pair(
            t!("settings-tags-channels"),
            t!("settings-tasks-alerts-go"),
            [t!("field-tag"), t!("field-channels")],
            |name| format!("tags.{name}.channels"),
        ),
        Item::NewSecret => {
            let save = |values: &[String]| {
                let secret = SiteSecret { site: values[1].parse()?, value: values[2].clone().into() };
                Ok(Command::SetSecret { name: values[0].trim().parse()?, secret })
            };
            Form::new(
                t!("settings-new-secret"),
                t!("settings-scripts-can-type"),
                &[(t!("field-name"), ""), (t!("field-site"), ""), (t!("field-value"), "")],
                save,
            )
            .hiding_last()
        }
        Item::NewPackage => Form::new(
            t!("settings-tool-package"),
            t!("settings-zip-with-manifest"),
            &[(t!("field-file"), "")],
            |values| Ok(Command::InstallTool { archive: path_of(&values[0]) }),
        ),
        Item::Lesson(lesson) => {
            let Lesson { id, teaching, .. } = *lesson;
            let (title, old) = (format!("{}: {}", teaching.level, teaching.subject), teaching.text.clone());
            let save = move |values: &[String]| {
                Ok(Command::PutLesson {
                    id: Some(id),
                    teaching: LessonContent { text: values[0].clone(), ..teaching.clone() },
                })
            };
            Form::new(&title, t!("settings-what-you-have"), &[(t!("field-lesson"), &old)], save).taking_lines()
        }
        Item::NewLesson => {
            let advice = t!("settings-site-about-host");
            Form::new(
                t!("settings-lesson"),
                advice,
                &[(t!("field-level"), "site"), (t!("field-about"), ""), (t!("field-lesson"), "")],
                |values| {
                    let teaching = LessonContent {
                        level: values[0].trim().parse()?,
                        subject: values[1].trim().into(),
                        text: values[2].clone(),
                    };
                    Ok(Command::PutLesson { id: None, teaching })
                },
            )
        }
        Item::Notion => {
            let connect = |values: &[String]| {
                let (api, parent) = (parse_address(NotionAccount::API)?, NotionAccount::page_id(&values[0])?);
                Ok(Command::ConnectNotion(Some(NotionAccount {
                    api,
                    parent,
                    token: Some(values[1].trim().to_owned().into()),
                })))
            };
            let advice = t!("settings-share-page-with");
            Form::new("Notion", advice, &[(t!("field-page"), ""), (t!("field-token"), "")], connect).hiding_last()
        }
        Item::NotionSignIn => {
            let sign_in = |values: &[String]| {
                if values.iter().all(|value| value.trim().is_empty()) {
                    return Ok(Command::Authorize(AuthorizationOrder::Notion(None)));
                }
                let (api, parent) = (parse_address(NotionAccount::API)?, NotionAccount::page_id(&values[0])?);
                let [id, secret] = [1, 2].map(|at| values[at].trim().to_owned());
                if id.is_empty() || secret.is_empty() {
                    return Err(Fault::usage(t!("settings-give-integrations-client")));
                }
                let client = ClientCredentials { id, secret: Some(secret.into()) };
                Ok(Command::Authorize(AuthorizationOrder::Notion(Some((
                    NotionAccount { api, parent, token: None },
                    client,
                )))))
            };
            let advice = t!("settings-make-public-integration", redirect = AuthorizationOrder::REDIRECT);
            Form::new(
                "Notion",
                &advice,
                &[(t!("field-page"), ""), (t!("field-client-id"), ""), (t!("field-client-secret"), "")],
                sign_in,
            )
            .hiding_last()
        }
        Item::NewServer => {
            let advice = t!("settings-address-signs-in");
            Form::new(
                t!("settings-mcp-server"),
                advice,
                &[(t!("field-name"), ""), (t!("field-address-or-command"), ""), (t!("field-header-or-variables"), "")],
                |values| {
                    Ok(Command::AddServer {
                        name: values[0].trim().parse()?,
                        server: server(values[1].trim(), values[2].trim())?,
                    })
                },
            )
        }
        Item::NewToken => {
            let fields = [
                (t!("field-name"), ""),
                (t!("field-scopes"), "read, run"),
                (t!("field-tasks"), ""),
                (t!("field-relay-hosts"), ""),
                (t!("field-expires-in"), "90d"),
            ];
            let advice = t!("settings-scopes-read-run");
            Form::new(t!("settings-new-token"), advice, &fields, |values| {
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
            let fields = [
                (t!("field-name"), ""),
                (t!("field-kind"), "grid"),
                (t!("field-address"), ""),
                (t!("field-runs-at-once"), "4"),
                (t!("field-trusted"), "no"),
            ];
            Form::new(t!("settings-browser-on-another"), t!("settings-kinds-grid-cdp"), &fields, |values| {
                let [name, kind, url, slots, trusted] = [0, 1, 2, 3, 4].map(|at| values[at].trim());
                let slots = slots.parse().map_err(|_| Fault::usage(t!("settings-runs-at-once")))?;
                Ok(Command::Configure {
                    changes: Config::browser_changes(
                        &name.parse()?,
                        kind.parse()?,
                        url,
                        slots,
                        trusted.starts_with('y'),
                    ),
                })
            })
        }
        Item::NewChannel => {
            let advice = t!("settings-as-for-apprise");
            Form::new(t!("settings-new-channel"), advice, &[(t!("field-name"), ""), ("URL", "")], |values| {
                let channel = Channel::from_url(&values[1])?.locating_apprise(files::find_program);
                Ok(Command::AddChannel { name: values[0].trim().parse()?, channel })
            })
            .hiding_last()
            .advising(|values| {
                Some(match Channel::from_url(&values[1]).ok()? {
                    Channel::Apprise { reason, .. } => t!("settings-needs-program-apprise", reason),
                    channel => t!("settings-alerts-go-by", kind = channel.kind(), destination = channel.destination()),
                })
            })
        }
        Item::NewChannelByKind => {
            let fields = [
                (t!("field-name"), ""),
                (t!("field-kind"), "ntfy"),
                (t!("field-goes-to"), ""),
                (t!("field-mail-server"), ""),
                (t!("field-token-or-password"), ""),
            ];
            let advice = t!("settings-kinds-ntfy-webhook");
            Form::new(t!("settings-new-channel"), advice, &fields, |values| {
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
                words.split_first().ok_or_else(|| Fault::usage(t!("settings-give-command-line")))?;
            Ok(Channel::Command { program: files::find_program(Path::new(program))?, arguments: arguments.into() })
        }
        _ => Channel::posting(kind, destination, secret),
    }
}

fn server(place: &str, extra: &str) -> Result<McpServer, Fault> {
    if place.starts_with("http://") || place.starts_with("https://") {
        return McpServer::http(place, &Vec::from_iter((!extra.is_empty()).then(|| extra.into())));
    }
    let words = |line| shlex::split(line).ok_or_else(|| Fault::usage(t!("settings-quote-never-closed")));
    files::server_of_command(&words(place)?, files::variables_in(&words(extra)?)?)
}

pub fn login() -> Form {
    let open = |values: &[String]| {
        let url = parse_address(&values[0])?;
        let name = if values[1].trim().is_empty() { Name::of_site(&url) } else { values[1].trim().parse()? };
        Ok(Submit::Perform(Action::SignIn, format!("{url} {name}")))
    };
    Form::new(
        t!("settings-sign-in"),
        t!("settings-page-opens-here"),
        &[(t!("field-address"), ""), (t!("field-name"), "")],
        open,
    )
}
