//! One move on the page: what a call means, as words, code and risk, and the making of it.

use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use super::{Agent, page_tools::*};
use crate::{
    domain::*,
    page::{ChosenElement, Destination, ElementChoice, LoadState, PointerOptions, TabId, Text, Wait},
    policy::{
        script::recording::quote,
        security::risk::{self, Risk},
    },
    protocol::PageInput,
    run::AgentPage,
    tools::parse_arguments,
};

/// A page that is already quiet would count as settled before its script has answered an action.
const RESPONSE_TIME: Duration = Duration::from_millis(500);
const ACTION_MS: u64 = 6000;
const LOAD_MS: u64 = 30_000;

pub enum Move {
    Go(Url),
    Back,
    Click(ChosenElement),
    ClickAt([f64; 2]),
    Hover(ChosenElement),
    Fill(ChosenElement, Text),
    Select(ChosenElement, String),
    Press(String),
    Scroll(i32),
    Upload(ChosenElement, std::path::PathBuf),
    Wait(u64),
}

impl Move {
    pub fn acts(&self) -> bool {
        !matches!(self, Self::Go(_) | Self::Back | Self::Hover(_) | Self::Scroll(_) | Self::Wait(_))
    }

    pub fn around(&self) -> &str {
        if let Self::Click(element) | Self::Select(element, _) = self { &element.control.around } else { "" }
    }
}

/// A move, and all that is to be known before it is made.
pub struct Intent {
    pub motion: Move,
    /// The same, for a script.
    pub code: String,
    /// In words, as in `click "Pay"`.
    pub description: String,
    pub risk: Option<Risk>,
    pub accepts_dialog: bool,
}

fn named(element: &ChosenElement) -> String {
    let Element { name, text, label, tag, .. } = &element.control.element;
    let words = [&element.control.label, name, label, text, tag].into_iter().find(|words| !words.is_empty());
    format!("\"{}\"", text::shorten(&text::one_line(words.map_or("", String::as_str)), 80))
}

impl Intent {
    fn new(motion: Move, code: String, description: String) -> Self {
        Self { motion, code, description, risk: None, accepts_dialog: false }
    }

    pub fn go(url: Url) -> Self {
        let (code, description, risk) =
            (format!("page.goto({})", quote(url.as_str())), format!("open {url}"), risk::of_address(&url));
        Self { risk, ..Self::new(Move::Go(url), code, description) }
    }
}

impl Agent<'_> {
    pub(super) async fn resolve_action(&mut self, verb: &str, args: Value) -> Result<Intent, Fault> {
        let live_page = self.agent_page()?.live_page.clone();
        let (visit, tab) = (live_page.visit(), self.agent_page()?.tab()?);
        let find = async |reference: String| visit.indicate(tab, &ElementChoice::Reference(reference)).await;
        let on = |element: &ChosenElement, call: &str, description: &str| {
            (format!("{}.{call}", element.locator), format!("{description} {}", named(element)))
        };
        Ok(match verb {
            "goto" => Intent::go(self.resolve(&parse_arguments::<Go>(args)?.url)?),
            "back" => Intent::new(Move::Back, "page.goBack()".into(), "go back".into()),
            "click" => {
                let Click { r#ref, accept_dialog } = parse_arguments(args)?;
                let element = find(r#ref).await?;
                let (code, description) =
                    on(&element, "click()", if accept_dialog { "click, and confirm," } else { "click" });
                let risk = risk::of_click(&element.control).or(accept_dialog.then_some(Risk::Sending));
                Intent { motion: Move::Click(element), code, description, risk, accepts_dialog: accept_dialog }
            }
            "click_at" => {
                let ClickAt { x, y } = parse_arguments(args)?;
                let element = visit.indicate(tab, &ElementChoice::Point([x, y])).await?;
                let [left, top] = element.offset.unwrap_or_default().map(f64::round);
                let (code, description) =
                    on(&element, &format!("click({{ position: {{ x: {left}, y: {top} }} }})"), "click");
                Intent {
                    risk: risk::of_click(&element.control),
                    ..Intent::new(Move::ClickAt([x, y]), code, description)
                }
            }
            "hover" => {
                let element = find(parse_arguments::<Reference>(args)?.r#ref).await?;
                let (code, description) = on(&element, "hover()", "hover over");
                Intent::new(Move::Hover(element), code, description)
            }
            "type" => {
                let Fill { r#ref, text, secret, totp } = parse_arguments(args)?;
                let (element, agent_page) = (find(r#ref).await?, self.agent_page.as_mut());
                let (typed, spelled) = match (text, secret.zip(agent_page)) {
                    (Some(text), None) => (Text::Plain(text.clone()), quote(&text)),
                    (None, Some((name, agent_page))) => (
                        agent_page.secret(&name.parse()?, totp)?,
                        format!("context.{}({})", if totp { "totp" } else { "secret" }, quote(&name)),
                    ),
                    _ => return Err(Fault::usage("Give either text or secret.")),
                };
                let (code, description) = on(&element, &format!("fill({spelled})"), "type in");
                Intent::new(Move::Fill(element, typed), code, description)
            }
            "select" => {
                let Select { r#ref, option } = parse_arguments(args)?;
                let element = find(r#ref).await?;
                let (code, description) = on(
                    &element,
                    &format!("selectOption({{ label: {} }})", quote(&option)),
                    &format!("choose {option:?} in"),
                );
                Intent::new(Move::Select(element, option), code, description)
            }
            "press" => {
                let (Press { key }, element) =
                    (parse_arguments(args)?, visit.indicate(tab, &ElementChoice::Focus).await?);
                let (code, description) =
                    (format!("page.keyboard.press({})", quote(&key)), format!("press {key} in {}", named(&element)));
                Intent {
                    risk: risk::of_key(&element.control, &key),
                    ..Intent::new(Move::Press(key), code, description)
                }
            }
            "scroll" => {
                let Scroll { pixels } = parse_arguments(args)?;
                Intent::new(Move::Scroll(pixels), format!("page.scroll({pixels})"), "scroll".into())
            }
            "upload" => {
                let Upload { r#ref, path } = parse_arguments(args)?;
                let (element, file) = (find(r#ref).await?, self.agent_page()?.file(self.runner(), &path)?);
                let (code, description) =
                    on(&element, &format!("setInputFiles({})", quote(&path)), &format!("upload {path:?} to"));
                Intent { risk: Some(Risk::Sending), ..Intent::new(Move::Upload(element, file), code, description) }
            }
            _ => {
                let Pause { seconds } = parse_arguments(args)?;
                Intent::new(Move::Wait(seconds), format!("page.waitForTimeout({seconds}000)"), "wait".into())
            }
        })
    }
}

pub async fn perform(agent_page: &AgentPage, motion: &Move) -> Result<(), Fault> {
    let (visit, tab) = (agent_page.visit(), agent_page.tab()?);
    let (wait, load) = (Wait::new(tab, ACTION_MS), Wait::new(tab, LOAD_MS));
    let moving = async {
        match motion {
            Move::Go(url) => {
                visit.navigate(&load, &Destination::Url(url.to_string()), LoadState::DomContentLoaded).await.map(drop)
            }
            Move::Back if tab != TabId::default() => visit.close_tab(tab).await,
            Move::Back => visit.navigate(&load, &Destination::History(-1), LoadState::Commit).await.map(drop),
            Move::Click(element) => match visit.click(wait, &element.target, &PointerOptions::default(), None).await {
                // The click has been made, and its page is slow.
                Err(fault) if fault.kind == FaultKind::Wait => Ok(()),
                outcome => outcome,
            },
            Move::ClickAt(point) => visit.perform(PageInput::ClickAt(*point)).await,
            Move::Hover(element) => visit.hover(wait, &element.target, &PointerOptions::default()).await,
            Move::Fill(element, text) => visit.fill(wait, &element.target, text, false).await,
            Move::Select(element, label) => {
                visit.select(wait, &element.target, &json!([{"label": label}]), false).await.map(drop)
            }
            Move::Press(key) => visit.press_key(&load, key, 0).await,
            Move::Scroll(pixels) => visit.scroll(wait, (*pixels).into()).await,
            Move::Upload(element, file) => visit.upload(wait, &element.target, std::slice::from_ref(file)).await,
            Move::Wait(seconds) => {
                tokio::time::sleep(Duration::from_secs(*seconds)).await;
                Ok(())
            }
        }?;
        if motion.acts() {
            tokio::time::sleep(RESPONSE_TIME).await;
        }
        visit.wait_until_stable(agent_page.tab()?).await
    };
    load.clone().bound(Duration::from_secs(10), moving).await
}
