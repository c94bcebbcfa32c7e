//! The agent's calls on its page.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Agent, own_tools::Nothing, watchdog::Before};
use crate::{
    domain::*,
    page::{Destination, Held, Indicated, LoadState, PointerOptions, Pointing, Stopped, TabId, Text, Wait},
    policy::{
        recording::quote,
        risk::{self, Risk},
    },
    protocol::{Gesture, PageSpec},
    run::{Outing, Pilot, Sight},
    tools::{described, parse_arguments},
};

const PREFIX: &str = "page_";
pub const CLICK_AT: &str = "page_click_at";
pub const UPLOAD: &str = "page_upload";
const ACTION_MS: u64 = 6000;
const LOAD_MS: u64 = 30_000;
/// A sign-in can pass through several sites, each of which asks.
const MOST_BLOCKS: usize = 6;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Go {
    url: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Click {
    r#ref: String,
    /// Say yes to a dialog that it raises.
    #[serde(default)]
    accept_dialog: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ClickAt {
    /// In the screenshot's pixels.
    x: f64,
    y: f64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fill {
    r#ref: String,
    /// It replaces what the field holds.
    text: Option<String>,
    /// In place of text: the name of a granted secret.
    secret: Option<String>,
    /// Type that secret's one-time code.
    #[serde(default)]
    totp: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Select {
    r#ref: String,
    /// Its label.
    option: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Press {
    /// Such as Enter or Escape.
    key: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Scroll {
    /// Down; up if negative.
    pixels: i32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reference {
    r#ref: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Upload {
    r#ref: String,
    path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pause {
    #[schemars(range(min = 1, max = 30))]
    seconds: u64,
}

pub fn tools() -> Vec<Tool> {
    vec![
        described::<Go>("page_goto", "Open an address"),
        described::<Nothing>("page_back", "Go back, or close the tab that a click opened"),
        described::<Click>("page_click", "Click an element"),
        described::<ClickAt>(CLICK_AT, "Click a position of the screenshot"),
        described::<Reference>("page_hover", "Move the pointer over an element"),
        described::<Fill>("page_type", "Fill a field"),
        described::<Select>("page_select", "Choose from a <select>"),
        described::<Press>("page_press", "Press a key where the focus is"),
        described::<Scroll>("page_scroll", "Scroll"),
        described::<Upload>(UPLOAD, "Put a workspace file in a file field"),
        described::<Pause>("page_wait", "Wait for the page"),
        described::<Reference>("page_expand", "Give the part of the outline that is folded at a reference"),
        described::<Nothing>("page_read", "Give the page's main text, as Markdown"),
        described::<Nothing>("page_screenshot", "Be shown a screenshot with your next step"),
    ]
}

pub fn is_on_page(call: &ToolCall) -> bool {
    call.tool.starts_with(PREFIX)
}

enum Move {
    Go(Url),
    Back,
    Click(Indicated),
    ClickAt([f64; 2]),
    Hover(Indicated),
    Fill(Indicated, Text),
    Select(Indicated, String),
    Press(String),
    Scroll(i32),
    Upload(Indicated, std::path::PathBuf),
    Wait(u64),
}

impl Move {
    fn acts(&self) -> bool {
        !matches!(self, Self::Go(_) | Self::Back | Self::Hover(_) | Self::Scroll(_) | Self::Wait(_))
    }

    fn around(&self) -> &str {
        if let Self::Click(element) | Self::Select(element, _) = self { &element.control.around } else { "" }
    }
}

/// A move, and all that is to be known before it is made.
struct Intent {
    motion: Move,
    /// The same, for a script.
    code: String,
    /// In words, as in `click "Pay"`.
    deed: String,
    risk: Option<Risk>,
    accepts_dialog: bool,
}

fn named(element: &Indicated) -> String {
    let Element { name, text, label, tag, .. } = &element.control.element;
    let words = [&element.control.label, name, label, text, tag].into_iter().find(|words| !words.is_empty());
    format!("\"{}\"", text::shorten(&text::one_line(words.map_or("", String::as_str)), 80))
}

impl Intent {
    fn new(motion: Move, code: String, deed: String) -> Self {
        Self { motion, code, deed, risk: None, accepts_dialog: false }
    }

    fn go(url: Url) -> Self {
        let (code, deed, risk) =
            (format!("page.goto({})", quote(url.as_str())), format!("open {url}"), risk::of_address(&url));
        Self { risk, ..Self::new(Move::Go(url), code, deed) }
    }
}

impl Agent<'_> {
    pub(super) fn pilot(&self) -> Result<&Pilot, Fault> {
        self.pilot.as_ref().ok_or_else(|| Fault::usage("No page is open. Call page_goto first."))
    }

    async fn open_pilot(&mut self, url: &Url) -> Result<(), Fault> {
        if self.pilot.as_ref().is_some_and(|pilot| pilot.tab().is_ok()) {
            return Ok(());
        }
        let config = self.config()?;
        let page = PageSpec { url: url.clone(), grants: self.grants(), options: self.job.options.clone() };
        let outing = Outing { page, browser: config.browser(self.models.environment), limits: config.limits };
        let pilot = self.pilot.insert(self.runner().pilot(outing).await?);
        self.desk.staged(Some(pilot.stage.clone()));
        Ok(())
    }

    /// At the start, and when the job is taken up again. An address that may do something is not opened twice.
    pub(super) async fn return_to_page(&mut self) {
        let Some(url) = self.job.progress.page.clone().filter(|_| self.pilot.is_none()) else { return };
        let is_fresh = self.steps.is_empty();
        if !is_fresh && risk::of_address(&url).is_some() {
            return self.news.push("errand has restarted, and the page is closed.".into());
        }
        let opening = async {
            self.admit(url.as_str()).await?;
            self.open_pilot(&url).await?;
            self.make_move(&Intent::go(url.clone()), false).await
        };
        match opening.await {
            Ok(_) if is_fresh => {}
            Ok(_) => self
                .news
                .push("The page has been opened afresh. What you typed in it, and any sign-in, may be gone.".into()),
            Err(fault) => self.news.push(format!("{url} could not be opened: {fault}")),
        }
    }

    /// With nothing in it if there is no page.
    pub(super) async fn look(&mut self, wants_picture: bool) -> Sight {
        if let Err(fault) = self.settle_blocks().await {
            self.news.push(fault.message);
        }
        let Some(pilot) = &self.pilot else { return Sight::default() };
        let seeing = async {
            let sight = pilot.see(None, wants_picture).await?;
            pilot.visit().pin_references(pilot.tab()?).await.map(|()| sight)
        };
        let sight = seeing.await.inspect_err(|fault| self.news.push(format!("The page cannot be seen: {fault}")));
        self.job.progress.page = pilot.url();
        sight.ok().filter(|_| self.job.progress.page.is_some()).unwrap_or_default()
    }

    pub(super) async fn call_on_page(&mut self, at: usize, tool: &str, args: Value) -> Result<String, Fault> {
        let verb = tool.trim_start_matches(PREFIX);
        if verb == "goto" {
            let Go { url } = parse_arguments(args.clone())?;
            let url = self.resolve(&url)?;
            self.admit(url.as_str()).await?;
            self.open_pilot(&url).await?;
        }
        self.settle_blocks().await?;
        let pilot = self.pilot()?;
        let before = Before::of(pilot, verb.starts_with("click")).await;
        let mut trail =
            Trail { from: before.gist.clone(), to: before.gist.clone(), url: pilot.url(), ..Trail::default() };
        let outcome = match verb {
            "screenshot" => {
                self.wants_picture = self.models.choose(Purpose::Agent, None)?.config.takes_images();
                return Ok(if self.wants_picture { "It follows." } else { "This model takes no pictures." }.into());
            }
            "read" => pilot.visit().main_text(pilot.tab()?).await.map(|text| pilot.cleaned(text)),
            "expand" => {
                pilot.see(Some(&parse_arguments::<Reference>(args)?.r#ref), false).await.map(|sight| sight.outline)
            }
            _ => self.act(verb, &args, &before, &mut trail).await,
        };
        self.calls()[at].trail = Some(trail);
        let pilot = self.pilot()?;
        // An error quotes the page.
        outcome.map_err(|fault| Fault { message: pilot.cleaned(fault.message.clone()), ..fault })
    }

    fn resolve(&self, address: &str) -> Result<Url, Fault> {
        let base = self.job.progress.page.as_ref().filter(|_| address.starts_with(['/', '?', '#', '.']));
        parse_address(base.and_then(|base| base.join(address).ok()).as_ref().map_or(address, Url::as_str))
    }

    async fn act(&mut self, verb: &str, args: &Value, before: &Before, trail: &mut Trail) -> Result<String, Fault> {
        let mut intent = self.intend(verb, args.clone()).await?;
        if let Some(risk) = intent.risk {
            self.confirm_risk(risk, &intent.deed, intent.motion.around()).await?;
            // The page may have changed while the user was deciding.
            let agreed = std::mem::replace(&mut intent, self.intend(verb, args.clone()).await?);
            if (&agreed.deed, agreed.risk) != (&intent.deed, intent.risk) {
                return Err(FaultKind::Element.because("Not made: the element changed while the user was deciding."));
            }
        }
        let is_weighty = self.make_move(&intent, intent.risk.is_some()).await?;
        let needs_effect = matches!(intent.motion, Move::Click(_) | Move::ClickAt(_) | Move::Press(_) | Move::Back);
        let (news, verdict) = self.verify(before, &intent.deed, needs_effect, is_weighty).await;
        self.leave_passed_pages();
        let pilot = self.pilot()?;
        let awaited = [(news.has_download, "download", "download"), (news.has_popup, "page", "popup")]
            .into_iter()
            .find(|(is, ..)| *is);
        let action = match awaited {
            Some((_, name, event)) => {
                format!("[{name}] = await Promise.all([page.waitForEvent('{event}'), {}]);", intent.code)
            }
            None => format!("await {};", intent.code),
        };
        let consent = if intent.accepts_dialog { "page.once('dialog', dialog => dialog.accept());\n" } else { "" };
        (trail.to, trail.url) = (Before::of(pilot, false).await.gist, pilot.url());
        (trail.code, trail.is_weighty) = (format!("{consent}{action}"), is_weighty || news.has_download);
        trail.was_agreed = is_weighty;
        self.job.progress.page.clone_from(&trail.url);
        verdict
    }

    async fn intend(&mut self, verb: &str, args: Value) -> Result<Intent, Fault> {
        let stage = self.pilot()?.stage.clone();
        let (visit, tab) = (stage.visit(), self.pilot()?.tab()?);
        let find = async |reference: String| visit.indicate(tab, &Pointing::Reference(reference)).await;
        let on = |element: &Indicated, call: &str, deed: &str| {
            (format!("{}.{call}", element.locator), format!("{deed} {}", named(element)))
        };
        Ok(match verb {
            "goto" => Intent::go(self.resolve(&parse_arguments::<Go>(args)?.url)?),
            "back" => Intent::new(Move::Back, "page.goBack()".into(), "go back".into()),
            "click" => {
                let Click { r#ref, accept_dialog } = parse_arguments(args)?;
                let element = find(r#ref).await?;
                let (code, deed) = on(&element, "click()", if accept_dialog { "click, and confirm," } else { "click" });
                let risk = risk::of_click(&element.control).or(accept_dialog.then_some(Risk::Sending));
                Intent { motion: Move::Click(element), code, deed, risk, accepts_dialog: accept_dialog }
            }
            "click_at" => {
                let ClickAt { x, y } = parse_arguments(args)?;
                let element = visit.indicate(tab, &Pointing::Point([x, y])).await?;
                let [left, top] = element.offset.unwrap_or_default().map(f64::round);
                let (code, deed) = on(&element, &format!("click({{ position: {{ x: {left}, y: {top} }} }})"), "click");
                Intent { risk: risk::of_click(&element.control), ..Intent::new(Move::ClickAt([x, y]), code, deed) }
            }
            "hover" => {
                let element = find(parse_arguments::<Reference>(args)?.r#ref).await?;
                let (code, deed) = on(&element, "hover()", "hover over");
                Intent::new(Move::Hover(element), code, deed)
            }
            "type" => {
                let Fill { r#ref, text, secret, totp } = parse_arguments(args)?;
                let (element, pilot) = (find(r#ref).await?, self.pilot.as_mut());
                let (typed, spelled) = match (text, secret.zip(pilot)) {
                    (Some(text), None) => (Text::Plain(text.clone()), quote(&text)),
                    (None, Some((name, pilot))) => (
                        pilot.secret(&name.parse()?, totp)?,
                        format!("context.{}({})", if totp { "totp" } else { "secret" }, quote(&name)),
                    ),
                    _ => return Err(Fault::usage("Give either text or secret.")),
                };
                let (code, deed) = on(&element, &format!("fill({spelled})"), "type in");
                Intent::new(Move::Fill(element, typed), code, deed)
            }
            "select" => {
                let Select { r#ref, option } = parse_arguments(args)?;
                let element = find(r#ref).await?;
                let (code, deed) = on(
                    &element,
                    &format!("selectOption({{ label: {} }})", quote(&option)),
                    &format!("choose {option:?} in"),
                );
                Intent::new(Move::Select(element, option), code, deed)
            }
            "press" => {
                let (Press { key }, element) = (parse_arguments(args)?, visit.indicate(tab, &Pointing::Focus).await?);
                let (code, deed) =
                    (format!("page.keyboard.press({})", quote(&key)), format!("press {key} in {}", named(&element)));
                Intent { risk: risk::of_key(&element.control, &key), ..Intent::new(Move::Press(key), code, deed) }
            }
            "scroll" => {
                let Scroll { pixels } = parse_arguments(args)?;
                Intent::new(Move::Scroll(pixels), format!("page.scroll({pixels})"), "scroll".into())
            }
            "upload" => {
                let Upload { r#ref, path } = parse_arguments(args)?;
                let (element, file) = (find(r#ref).await?, self.pilot()?.file(self.runner(), &path)?);
                let (code, deed) =
                    on(&element, &format!("setInputFiles({})", quote(&path)), &format!("upload {path:?} to"));
                Intent { risk: Some(Risk::Sending), ..Intent::new(Move::Upload(element, file), code, deed) }
            }
            _ => {
                let Pause { seconds } = parse_arguments(args)?;
                Intent::new(Move::Wait(seconds), format!("page.waitForTimeout({seconds}000)"), "wait".into())
            }
        })
    }

    /// Gives whether the user had to agree to it.
    async fn make_move(&mut self, intent: &Intent, mut is_agreed: bool) -> Result<bool, Fault> {
        let mut detour = None;
        for _ in 0..MOST_BLOCKS {
            let pilot = self.pilot()?;
            let is_search =
                matches!(&intent.motion, Move::Click(element) if element.control.is_search && element.control.submits);
            pilot.visit().hold_posts(!is_agreed && !is_search);
            pilot.accept_dialogs(intent.accepts_dialog);
            pilot.visit().hold_requests(!is_agreed && detour.is_none() && intent.motion.acts());
            let outcome = perform(pilot, detour.as_ref().unwrap_or(&intent.motion)).await;
            pilot.visit().hold_posts(true);
            pilot.accept_dialogs(false);
            let held = pilot.visit().hold_requests(false);
            if let Some(first) = held.first() {
                let requests = text::shorten(&text::list(held.iter().map(|request| &request.what)), 300);
                self.confirm_risk(
                    first.risk,
                    &format!("{}, which sends {requests}", intent.deed),
                    intent.motion.around(),
                )
                .await?;
                held.into_iter().for_each(Held::release);
                is_agreed = true;
            }
            let Some((Stopped { address, posts }, fault)) = self.pilot()?.visit().pardon() else {
                return outcome.map(|()| is_agreed);
            };
            match (fault.grant.is_some(), posts) {
                (true, _) => self.admit_or_leave(&address).await?,
                (false, true) if !is_agreed => {
                    self.confirm_risk(
                        Risk::Sending,
                        &format!("{}, which sends a form", intent.deed),
                        intent.motion.around(),
                    )
                    .await?;
                    is_agreed = true;
                }
                (false, _) => return Err(fault),
            }
            // A form that was stopped has not been sent. What led to any other page may have had its effect, so that page
            // is opened, and the move is not made twice.
            detour = if posts { detour } else { Some(Move::Go(parse_address(&address)?)) };
        }
        Err(FaultKind::Navigation.because("That leads through too many sites."))
    }

    /// A page can change its address with no request to stop, and is then left.
    async fn admit_or_leave(&mut self, address: &str) -> Result<(), Fault> {
        let admitted = self.admit(address).await;
        let pilot = self.pilot()?;
        if admitted.is_err() && pilot.stage.url().is_ok_and(|url| url.as_str() == address) {
            let _ = perform(pilot, &Move::Back).await;
            pilot.visit().pardon();
        }
        admitted
    }

    /// For what the page has tried by itself, between two calls.
    async fn settle_blocks(&mut self) -> Result<(), Fault> {
        let Some((Stopped { address, posts }, fault)) = self.pilot.as_ref().and_then(|pilot| pilot.visit().pardon())
        else {
            return Ok(());
        };
        if posts || fault.grant.is_none() {
            self.news.push(fault.message);
            return Ok(());
        }
        self.admit_or_leave(&address).await?;
        self.make_move(&Intent::go(parse_address(&address)?), false).await.map(drop)
    }
}

async fn perform(pilot: &Pilot, motion: &Move) -> Result<(), Fault> {
    let (visit, tab) = (pilot.visit(), pilot.tab()?);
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
            Move::ClickAt(point) => visit.perform(Gesture::ClickAt(*point)).await,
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
        visit.let_settle(pilot.tab()?).await
    };
    load.clone().bound(Duration::from_secs(10), moving).await
}
