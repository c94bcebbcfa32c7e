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
        security::risk::{self, Control, Risk},
    },
    protocol::PageInput,
    run::AgentPage,
    tools::parse_arguments,
};

/// A page that is already quiet would count as settled before its script has answered an action.
const RESPONSE_TIME: Duration = Duration::from_millis(500);
const MOST_POINTS: usize = 100;
const ACTION_MS: u64 = 6000;
const LOAD_MS: u64 = 30_000;

pub enum Move {
    Go(Url),
    Back,
    Click(ChosenElement),
    ClickAt([f64; 2]),
    Hover(ChosenElement),
    /// Through points of the window, with the button held or not.
    Path(Vec<[f64; 2]>, bool),
    Fill(ChosenElement, Text),
    /// With key events. A field is emptied first.
    Type(ChosenElement, Text),
    /// To an element, or to a point that is measured from one.
    Drag(ChosenElement, Box<ChosenElement>, Option<[f64; 2]>),
    Select(ChosenElement, String),
    Press(String),
    Scroll(i32),
    Upload(ChosenElement, std::path::PathBuf),
    Wait(u64),
}

impl Move {
    pub fn acts(&self) -> bool {
        !matches!(
            self,
            Self::Go(_) | Self::Back | Self::Hover(_) | Self::Path(_, false) | Self::Scroll(_) | Self::Wait(_)
        )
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
    /// It signs in with a granted secret, which needs no question.
    pub signs_in: bool,
    /// It is about to be made again, so the page is not given time to settle.
    pub is_hurried: bool,
}

fn named(element: &ChosenElement) -> String {
    let Element { name, text, label, tag, .. } = &element.control.element;
    let words = [&element.control.label, name, label, text, &element.control.icon, tag]
        .into_iter()
        .find(|words| !words.is_empty());
    format!("\"{}\"", text::shorten(&text::one_line(words.map_or("", String::as_str)), 80))
}

impl Intent {
    fn new(motion: Move, code: String, description: String) -> Self {
        Self { motion, code, description, risk: None, accepts_dialog: false, signs_in: false, is_hurried: false }
    }

    fn unless_signing_in(self, control: &Control, page: Option<&Url>) -> Self {
        let signs_in = page.is_some_and(|page| risk::is_sign_in(control, page)) && !self.accepts_dialog;
        Self { risk: self.risk.filter(|_| !signs_in), signs_in, ..self }
    }

    pub fn go(url: Url) -> Self {
        let (code, description, risk) =
            (format!("page.goto({})", quote(url.as_str())), format!("open {url}"), risk::of_address(&url));
        Self { risk, ..Self::new(Move::Go(url), code, description) }
    }
}

impl Agent<'_> {
    /// With `is_again`, the same call has just been made.
    pub(super) async fn resolve_action(&mut self, verb: &str, args: Value, is_again: bool) -> Result<Intent, Fault> {
        let live_page = self.agent_page()?.live_page.clone();
        let (visit, tab) = (live_page.visit(), self.agent_page()?.tab()?);
        let find = async |reference: String| {
            let choice = if is_again { ElementChoice::Again } else { ElementChoice::Reference };
            visit.indicate(tab, &choice(reference)).await
        };
        let page = live_page.url().ok();
        let on = |element: &ChosenElement, call: &str, description: &str| {
            (format!("{}.{call}", element.locator), format!("{description} {}", named(element)))
        };
        Ok(match verb {
            "goto" => Intent::go(self.resolve(&parse_arguments::<Go>(args)?.url)?),
            "back" => Intent::new(Move::Back, "page.goBack()".into(), "go back".into()),
            "click" => {
                let Click { r#ref, accept_dialog, .. } = parse_arguments(args)?;
                let element = find(r#ref).await?;
                let (code, description) =
                    on(&element, "click()", if accept_dialog { "click, and confirm," } else { "click" });
                let risk = risk::of_click(&element.control).or(accept_dialog.then_some(Risk::Sending));
                let control = element.control.clone();
                let intent = Intent {
                    risk,
                    accepts_dialog: accept_dialog,
                    ..Intent::new(Move::Click(element), code, description)
                };
                if control.is_field { intent } else { intent.unless_signing_in(&control, page.as_ref()) }
            }
            "drag" => {
                let Drag { r#ref, to, dx, dy } = parse_arguments(args)?;
                if to.is_none() && (dx, dy) == (0.0, 0.0) {
                    return Err(Fault::usage("Give to, or dx and dy."));
                }
                let (target, element) = (find(to.clone().unwrap_or(r#ref.clone())).await?, find(r#ref).await?);
                let size = visit.bounding_box(Wait::new(tab, ACTION_MS), &target.target).await?;
                let from_middle = |side: &str, by: f64| (size[side].as_f64().unwrap_or_default() / 2.0 + by).round();
                let point = ((dx, dy) != (0.0, 0.0)).then(|| [from_middle("width", dx), from_middle("height", dy)]);
                let options = point.map(|[x, y]| format!(", {{ targetPosition: {{ x: {x}, y: {y} }}, force: true }}"));
                let (code, description) =
                    on(&element, &format!("dragTo({}{})", target.locator, options.unwrap_or_default()), "drag");
                let description =
                    if to.is_some() { format!("{description} to {}", named(&target)) } else { description };
                // A drop on a bin deletes, and a short drag on a button is a click.
                let risk = [&target, &element].into_iter().find_map(|each| risk::of_click(&each.control));
                Intent { risk, ..Intent::new(Move::Drag(element, Box::new(target), point), code, description) }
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
            "mouse" => {
                let MousePath { points, press } = parse_arguments(args)?;
                let points: Vec<[f64; 2]> = (points.into_iter().map(|point| point.try_into().ok()))
                    .collect::<Option<_>>()
                    .filter(|points: &Vec<_>| (1..=MOST_POINTS).contains(&points.len()))
                    .ok_or_else(|| Fault::usage(format!("Give 1 to {MOST_POINTS} points, each as [x, y].")))?;
                let start = visit.indicate(tab, &ElementChoice::Point(points[0])).await?;
                let end = visit.indicate(tab, &ElementChoice::Point(points[points.len() - 1])).await?;
                let mut calls: Vec<_> = points.iter().map(|[x, y]| format!("page.mouse.move({x}, {y})")).collect();
                if press {
                    calls.insert(1, "page.mouse.down()".into());
                    calls.push("page.mouse.up()".into());
                }
                let risk = [&start, &end].into_iter().filter(|_| press).find_map(|each| risk::of_click(&each.control));
                let description =
                    format!("{} {}", if press { "press the mouse on" } else { "point at" }, named(&start));
                Intent { risk, ..Intent::new(Move::Path(points, press), calls.join(";\nawait "), description) }
            }
            "hover" => {
                let element = find(parse_arguments::<Reference>(args)?.r#ref).await?;
                let (code, description) = on(&element, "hover()", "hover over");
                Intent::new(Move::Hover(element), code, description)
            }
            "type" => {
                let Fill { r#ref, text, keys, secret, totp } = parse_arguments(args)?;
                let (element, agent_page) = (find(r#ref).await?, self.agent_page.as_mut());
                let (typed, spelled) = match (text, secret.zip(agent_page)) {
                    (Some(text), None) => (Text::Plain(text.clone()), quote(&text)),
                    (None, Some((name, agent_page))) => (
                        agent_page.secret(&name.parse()?, totp)?,
                        format!("context.{}({})", if totp { "totp" } else { "secret" }, quote(&name)),
                    ),
                    _ => return Err(Fault::usage("Give either text or secret.")),
                };
                let typing = format!("type {} in", text::shorten(&spelled, 80).replace("context.", "the "));
                if !keys {
                    let (code, description) = on(&element, &format!("fill({spelled})"), &typing);
                    return Ok(Intent::new(Move::Fill(element, typed), code, description));
                } else if matches!(&typed, Text::Plain(text) if text.contains(char::is_control)) {
                    return Err(Fault::usage("With keys, give one line of text. Press Enter or Tab with page_press."));
                }
                let (code, description) = on(&element, &format!("pressSequentially({spelled})"), &typing);
                // Outside a field, any key may be a shortcut.
                let (clearing, risk) = match element.control.is_field {
                    true => (format!("{}.clear();\nawait ", element.locator), None),
                    false => (String::new(), Some(Risk::Sending)),
                };
                Intent { risk, ..Intent::new(Move::Type(element, typed), format!("{clearing}{code}"), description) }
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
                let (Press { key, .. }, element) =
                    (parse_arguments(args)?, visit.indicate(tab, &ElementChoice::Focus).await?);
                let (code, description) =
                    (format!("page.keyboard.press({})", quote(&key)), format!("press {key} in {}", named(&element)));
                let (risk, is_enter) = (risk::of_key(&element.control, &key), key == "Enter");
                let intent = Intent { risk, ..Intent::new(Move::Press(key), code, description) };
                if is_enter { intent.unless_signing_in(&element.control, page.as_ref()) } else { intent }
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

pub async fn perform(agent_page: &AgentPage, motion: &Move, is_hurried: bool) -> Result<(), Fault> {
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
            Move::Path(points, presses) => visit.trace_path(load.clone(), points, *presses).await,
            Move::Hover(element) => visit.hover(wait, &element.target, &PointerOptions::default()).await,
            Move::Fill(element, text) => visit.fill(wait, &element.target, text, false).await,
            Move::Type(element, text) => {
                if element.control.is_field {
                    visit.fill(wait.clone(), &element.target, &Text::Plain(String::new()), false).await?;
                }
                visit.type_into(load.clone(), &element.target, text, 0).await
            }
            Move::Drag(element, target, point) => {
                let onto = point.map(PointerOptions::at).unwrap_or_default();
                visit.drag(wait, (&element.target, &PointerOptions::default()), (&target.target, &onto)).await
            }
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
        if is_hurried {
            return Ok(());
        } else if motion.acts() {
            tokio::time::sleep(RESPONSE_TIME).await;
        }
        visit.wait_until_stable(agent_page.tab()?).await
    };
    load.clone().bound(Duration::from_secs(10), moving).await
}
