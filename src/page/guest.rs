//! A person's eyes and hands on a visit, from a terminal.

use std::time::Duration;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Destination, LoadState, PointerOptions, TabId, Target, Text, Visit, Wait,
    model::{FrameId, PageEvent},
    world::Ask,
};
use crate::{
    browser::cdp::{input, page},
    domain::{Element, Fault, FaultKind},
    protocol::{Item, ItemKind, PageInput, PageView, Pick},
};

const GESTURE_MS: u64 = 5000;
const LOAD_MS: u64 = 30_000;
const DEEPEST_FRAME: usize = 3;
/// A page that is busy or loading is shown as it last was.
const VIEW_TIME: Duration = Duration::from_secs(3);

/// What a person has pointed at.
#[derive(Deserialize)]
pub struct Picked {
    pub element: Element,
    /// The code of a locator for what a reader is to read: the value, the box of a price, or what holds a list.
    pub scope: String,
    #[serde(default)]
    pub is_price: bool,
}

pub(super) fn target_of(spot: &[u64]) -> Target {
    let mut steps: Vec<Value> = spot.iter().map(|number| json!([{"held": number}])).collect();
    Target { steps: steps.pop().unwrap_or_default(), frames: steps, ..Target::default() }
}

impl Visit {
    /// The newest that is open, as a browser shows it.
    pub fn front_tab(&self) -> Option<TabId> {
        let model = self.tracker.model();
        let in_front = model.tabs.iter().rposition(|tab| !tab.closed && tab.announced && !tab.is_spare);
        in_front.filter(|_| model.failure.is_none()).map(TabId)
    }

    fn require_front_tab(&self) -> Result<TabId, Fault> {
        self.front_tab().ok_or_else(|| FaultKind::NotFound.because("The page has been closed. Open it again."))
    }

    /// Fills in what the page shows. What it does not give in time stays as it is in `view`.
    pub async fn refresh(&self, view: &mut PageView, wants_picture: bool) {
        let Some(tab) = self.front_tab() else { return view.closed = true };
        {
            let model = self.tracker.model();
            view.url = model.main_frame(tab).map(|frame| frame.url.clone()).unwrap_or_default();
            view.tabs = model.tabs.iter().filter(|tab| !tab.closed && !tab.is_spare).count();
            view.dialog = model.dialog.as_ref().map(|(_, dialog)| dialog.clone());
        }
        let drawing = async {
            let seen = self.view_of(&self.main_frame(tab).ok()?, 0).await?;
            (view.title, view.items, view.size) = (seen.title, seen.items, seen.size);
            let capture = page::CaptureScreenshotParams {
                format: Some(page::CaptureScreenshotFormat::Jpeg),
                ..Default::default()
            };
            view.picture = if wants_picture {
                Some(self.tab_session(tab).ok()?.call(capture).await.ok()?.data.into())
            } else {
                None
            };
            Some(())
        };
        tokio::select! {
            biased;
            () = self.dialog_open() => {}
            _ = tokio::time::timeout(VIEW_TIME, drawing) => {}
        }
    }

    /// A page with a dialog open answers nothing else.
    pub async fn dialog_open(&self) {
        self.tracker.until(|model| model.dialog.as_ref().map(drop)).await;
    }

    async fn ask_now<T: DeserializeOwned>(&self, frame: &FrameId, name: &str) -> Option<T> {
        self.ask(frame, Ask::now(name, &json!([]))).await.ok()?.ready().ok()
    }

    async fn view_of(&self, frame: &FrameId, depth: usize) -> Option<PageView> {
        let mut view: PageView = self.ask_now(frame, "view").await?;
        for item in std::mem::take(&mut view.items) {
            let inner = match item.spot.first().filter(|_| item.kind == ItemKind::Frame && depth < DEEPEST_FRAME) {
                Some(element) => self.frame_in(frame, *element).await,
                None => None,
            };
            let Some(inner) = inner else {
                view.items.push(item);
                continue;
            };
            let inside = Box::pin(self.view_of(&inner, depth + 1)).await.unwrap_or_default();
            view.items.extend(inside.items.into_iter().enumerate().map(|(at, part)| {
                let [x, y, width, height] = part.bounds;
                let bounds = [x + item.bounds[0], y + item.bounds[1], width, height];
                Item {
                    spot: [item.spot.clone(), part.spot].concat(),
                    bounds,
                    breaks: if at == 0 { 2 } else { part.breaks },
                    ..part
                }
            }));
        }
        Some(view)
    }

    /// How a script gets from its tab into a frame: empty, or ending in `contentFrame().`.
    pub async fn scope_of(&self, wanted: &FrameId) -> Option<String> {
        let tab = self.tracker.model().frames.get(wanted)?.tab;
        let mut open = vec![(self.main_frame(tab).ok()?, String::new())];
        while let Some((frame, scope)) = open.pop() {
            if frame == *wanted {
                return Some(scope);
            }
            for (element, code) in self.ask_now::<Vec<(u64, String)>>(&frame, "frames").await.unwrap_or_default() {
                open.extend(
                    self.frame_in(&frame, element).await.map(|inner| (inner, format!("{scope}{code}.contentFrame()."))),
                );
            }
        }
        None
    }

    /// Returns the tab, the scope and the address of the frame that it is in too.
    pub async fn pick(&self, Pick { spot, as_list }: &Pick) -> Result<(Picked, TabId, String, String), Fault> {
        let tab = self.require_front_tab()?;
        let (picked, place) =
            self.settle(&mut Wait::new(tab, GESTURE_MS), Some(&target_of(spot)), "pick", &json!([as_list])).await?;
        let url = self.tracker.model().frames.get(&place.frame).map(|frame| frame.url.clone()).unwrap_or_default();
        Ok((picked, tab, self.scope_of(&place.frame).await.unwrap_or_default(), url))
    }

    pub async fn perform(&self, gesture: PageInput) -> Result<(), Fault> {
        let tab = self.require_front_tab()?;
        let wait = Wait::new(tab, GESTURE_MS);
        let go = async |to| self.navigate(&Wait::new(tab, LOAD_MS), &to, LoadState::Commit).await.map(drop);
        match gesture {
            PageInput::Go(url) => go(Destination::Url(url.into())).await,
            PageInput::Travel(0) => go(Destination::Reload).await,
            PageInput::Travel(step) => go(Destination::History(step)).await,
            PageInput::Click(spot) => self.click(wait, &target_of(&spot), &PointerOptions::default(), None).await,
            PageInput::ClickAt([x, y]) => {
                use input::{DispatchMouseEventParams as Mouse, DispatchMouseEventType::*, MouseButton};
                for kind in [MouseMoved, MousePressed, MouseReleased] {
                    let button = (kind != MouseMoved).then_some(MouseButton::Left);
                    self.tab_session(tab)?
                        .call(Mouse { click_count: button.as_ref().map(|_| 1), button, ..Mouse::new(kind, x, y) })
                        .await?;
                }
                Ok(())
            }
            PageInput::Type(texts) => {
                for (spot, text) in texts {
                    let (wait, text) = (Wait::new(tab, GESTURE_MS), Text::Plain(text.expose().into()));
                    self.fill(wait, &target_of(&spot), &text, false).await?;
                }
                Ok(())
            }
            PageInput::Choose { spot, option } => {
                self.select(wait, &target_of(&spot), &json!([{"index": option}]), false).await.map(drop)
            }
            PageInput::Press(key) => self.press_key(&wait, &key, 0).await,
            PageInput::Scroll(pixels) => self.wheel(wait, (0.0, pixels)).await,
            PageInput::AnswerDialog(text) => {
                let tab = self.tracker.model().dialog.as_ref().map_or(tab, |(tab, _)| *tab);
                self.answer_dialog(tab, text.is_some(), text).await
            }
            PageInput::CloseTab if tab == TabId::default() => Err(Fault::usage("This is the first tab, which stays.")),
            PageInput::CloseTab => self.close_tab(tab).await,
        }
    }

    pub fn takes_input(&self) -> bool {
        self.tracker.model().has_person()
    }

    /// Lets a person go where they please. The script still reads and acts only where it was granted to.
    pub fn lend(&self) {
        self.tracker.model().is_lent = true;
    }

    /// The script learns where the page is now, if that is a place that it may be.
    pub async fn take_back(&self) -> Result<(), Fault> {
        let _ = self.guest().perform(PageInput::AnswerDialog(None)).await;
        let frames: Vec<FrameId> = self.tracker.model().frames.keys().cloned().collect();
        for frame in frames {
            let _ = tokio::time::timeout(
                VIEW_TIME,
                self.ask_unguarded::<()>(&frame, Ask::now("guardPasswords", &json!([]))),
            )
            .await;
        }
        let (url, mut model) = (self.url(), self.tracker.model());
        model.is_lent = false;
        model.admit(&url).map_err(|fault| model.block(&url, fault))?;
        model.emit(PageEvent::Url { tab: TabId::default(), url });
        Ok(())
    }
}
