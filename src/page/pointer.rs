//! Clicks, hovers, drags and scrolls, as trusted input.

use std::time::Duration;

use futures::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    TabId, Target, Visit, Wait,
    keyboard::modifier_bit,
    model::World,
    mouse::button_bit,
    wait::{Place, Tried},
    world::{Answer, Ask, Obstacle, frame_owned_by},
};
use crate::{
    browser::{
        Session,
        cdp::dom::{DescribeNodeParams, GetNodeForLocationParams},
        cdp::input::{
            DispatchDragEventParams, DispatchDragEventType, DispatchMouseEventParams as MouseEvent,
            DispatchMouseEventType as MouseKind, MouseButton, SetInterceptDragsParams,
        },
    },
    domain::{Fault, FaultKind},
};

/// How long a press that the browser has taken may be on its way to a cross-site frame.
const ARRIVAL_TIME: Duration = Duration::from_millis(300);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PointerOptions {
    button: Option<MouseButton>,
    click_count: Option<u8>,
    modifiers: Vec<String>,
    position: Option<Value>,
    force: bool,
    trial: bool,
    delay: u32,
    no_wait_after: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Aimed {
    Point {
        x: f64,
        y: f64,
        frame: Option<u64>,
        #[serde(default)]
        scroll: (f64, f64),
        /// Something else has come under the resting pointer.
        #[serde(default)]
        nudge: bool,
    },
    /// It is checked, or unchecked, already.
    Done {},
}

/// A point in the tab at which an element can be pressed, with a trap set in each document on the way.
pub(super) struct Aim {
    point: (f64, f64),
    /// The element's own first.
    worlds: Vec<World>,
    /// The press cannot be seen by the trap.
    blind: bool,
}

#[derive(Deserialize)]
struct ClickCheck {
    verdict: Option<String>,
    checked: Option<bool>,
}

impl PointerOptions {
    /// A point of the element, from its top left corner. It may lie outside.
    pub fn at([x, y]: [f64; 2]) -> Self {
        Self { position: Some(json!({"x": x, "y": y})), force: true, ..Self::default() }
    }
}

impl ClickCheck {
    /// A document that can no longer say may have been left because of the press.
    fn presumed_hit() -> Self {
        Self { verdict: Some("hit".into()), checked: None }
    }
}

impl Visit {
    /// Clicks once. With `checked`, only if the element is not in that state yet.
    pub async fn click(
        &self,
        mut wait: Wait,
        target: &Target,
        options: &PointerOptions,
        checked: Option<bool>,
    ) -> Result<(), Fault> {
        let mut request =
            json!({"position": options.position, "force": options.force, "presses": true, "trapped": !options.trial});
        if let Some(checked) = checked {
            request["checked"] = checked.into();
        }
        let args = json!([request]);
        let (place, now_checked) = loop {
            match self.try_click(&wait, target, options, &args).await? {
                Ok(Some(clicked)) => break clicked,
                Ok(None) => return Ok(()),
                Err(obstacle) => self.again(&mut wait, Some(target), obstacle).await?,
            }
        };
        if !options.no_wait_after {
            self.follow_navigation(&wait, &place.frame).await?;
        }
        if checked.is_some() && now_checked.is_some() && now_checked != checked {
            // A framework may draw the new state a moment later.
            self.ask::<Value>(&place.frame, Ask::now("drawn", &json!([]))).await?;
            let ask = Ask { target: Some(target), ..Ask::now("isChecked", &args) };
            if self.ask(&place.frame, ask).await?.ready().is_ok_and(|now: bool| Some(now) != checked) {
                return Err(FaultKind::Element.because("Clicking it did not change whether it is checked."));
            }
        }
        Ok(())
    }

    async fn try_click(
        &self,
        wait: &Wait,
        target: &Target,
        options: &PointerOptions,
        args: &Value,
    ) -> Tried<Option<(Place, Option<bool>)>> {
        let _turn = self.input.lock().await;
        let (aim, place) = match self.try_aim(wait, target, args).await? {
            Ok((Some(aim), place)) if !options.trial => (aim, place),
            Ok(_) => return Ok(Ok(None)),
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        Ok(self.press(wait.tab, &aim, options).await?.map(|checked| Some((place, checked))))
    }

    async fn try_aim(&self, wait: &Wait, target: &Target, args: &Value) -> Tried<(Option<Aim>, Place)> {
        let place = match self.enter(wait, Some(target)).await? {
            Ok(place) => place,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let Some(world) = self.world(&place.frame, wait.slice()).await else {
            return Ok(Err(Obstacle::new("the page was loading")));
        };
        self.admit(&place.frame)?;
        let aimed =
            self.ask_world(&world, Ask { name: "aim", target: Some(target), args, wait: wait.slice() }).await?.ready();
        self.admit(&place.frame)?;
        if let Ok(Aimed::Point { frame: Some(element), .. }) = aimed
            && let Some(inner) = self.frame_in(&place.frame, element).await
        {
            self.admit(&inner)?;
        }
        if let Ok(Aimed::Point { x, y, scroll, .. }) = aimed
            && args[0]["presses"] == true
            && !self.foreign_frames(wait.tab).is_empty()
        {
            self.admit_point(&world, (x + scroll.0, y + scroll.1)).await?;
        }
        // Menus defer such a hover to the next move. A person's first move is near the old place; if it were already
        // on the target, the deferred hover would replace the target's.
        if let Ok(Aimed::Point { nudge: true, .. }) = aimed
            && args[0]["presses"] == true
        {
            let (x, y) = self.tracker.model().tabs[wait.tab.0].pointer;
            self.tab_session(wait.tab)?.call(MouseEvent::new(MouseKind::MouseMoved, x, y)).await?;
        }
        Ok(match aimed {
            Ok(aimed) => self.carry_out_of_frames(world, aimed, &place, &args[0]).await?.map(|aim| (aim, place)),
            Err(obstacle) => Err(obstacle),
        })
    }

    pub(super) async fn carry_out_of_frames(
        &self,
        world: World,
        aimed: Aimed,
        place: &Place,
        options: &Value,
    ) -> Tried<Option<Aim>> {
        let Aimed::Point { x, y, frame, .. } = aimed else { return Ok(Ok(None)) };
        let mut aim = Aim { point: (x, y), worlds: vec![world], blind: frame.is_some() || options["force"] == true };
        for (outer, element) in place.through.iter().rev() {
            let args = json!([element, {"x": aim.point.0, "y": aim.point.1}, options]);
            let answer = match self.world(outer, Duration::ZERO).await {
                Some(world) => {
                    aim.worlds.push(world.clone());
                    self.ask_world(&world, Ask::now("aimThrough", &args)).await?
                }
                None => Answer::Gone,
            };
            match answer.ready() {
                Ok(Aimed::Point { x, y, .. }) => aim.point = (x, y),
                other => {
                    for world in &aim.worlds {
                        self.disarm(world).await;
                    }
                    return Ok(Err(other.err().unwrap_or_default()));
                }
            }
        }
        Ok(Ok(Some(aim)))
    }

    /// Returns an obstacle only if it is certain that the press reached nothing, so that trying again is safe.
    pub(super) async fn press(&self, tab: TabId, aim: &Aim, options: &PointerOptions) -> Tried<Option<bool>> {
        let session = self.tab_session(tab)?;
        let button = options.button.clone().unwrap_or(MouseButton::Left);
        let modifiers = Some(options.modifiers.iter().filter_map(|name| modifier_bit(name)).sum());
        let buttons = button_bit(&button);
        // Sent together, the move needs no animation frame of its own.
        let mut sent = vec![session.call(self.approach(tab, &session, aim.point).await)];
        for count in 1..=options.click_count.unwrap_or(1) {
            let event = |kind, buttons| MouseEvent {
                button: Some(button.clone()),
                buttons: Some(buttons),
                click_count: Some(count.into()),
                modifiers,
                ..MouseEvent::new(kind, aim.point.0, aim.point.1)
            };
            sent.push(session.call(event(MouseKind::MousePressed, buttons)));
            self.linger(options.delay, |pace| pace.hold()).await;
            sent.push(session.call(event(MouseKind::MouseReleased, 0)));
        }
        // An error here means that the click closed the page.
        join_all(sent).await;
        let sprung = match self
            .ask_world(&aim.worlds[0], Ask { wait: ARRIVAL_TIME, ..Ask::now("disarm", &json!([!aim.blind])) })
            .await?
        {
            Answer::Ready(sprung) => sprung,
            Answer::Gone => ClickCheck::presumed_hit(),
            Answer::NotYet(_) => self.disarm(&aim.worlds[0]).await,
        };
        let mut verdict = sprung.verdict;
        for outer in &aim.worlds[1..] {
            let strayed = self.disarm(outer).await.verdict;
            verdict = verdict.or(strayed);
        }
        // A press that no trap saw may still have landed, so only one that was swallowed counts as a miss.
        Ok(match verdict {
            Some(verdict) if verdict != "hit" => Err(Obstacle { covered: true, ..Obstacle::new(verdict) }),
            _ => Ok(sprung.checked),
        })
    }

    /// A closed shadow root can hide a frame from the page's script, but not from the browser.
    async fn admit_point(&self, world: &World, (x, y): (f64, f64)) -> Result<(), Fault> {
        let at = GetNodeForLocationParams::new(x as i64, y as i64);
        let Ok(hit) = world.session.call(at).await else { return Ok(()) };
        let node = DescribeNodeParams { backend_node_id: Some(hit.backend_node_id), ..Default::default() };
        let inner = frame_owned_by(&world.session, node).await;
        self.admit(hit.frame_id.inner())?;
        inner.map_or(Ok(()), |inner| self.admit(&inner))
    }

    async fn disarm(&self, world: &World) -> ClickCheck {
        let answer = self.ask_world(world, Ask::now("disarm", &json!([false]))).await;
        answer.ok().and_then(|answer| answer.ready().ok()).unwrap_or_else(ClickCheck::presumed_hit)
    }

    /// Travels to a point at the task's pace, and gives the last move to be sent.
    async fn approach(&self, tab: TabId, session: &Session, to: (f64, f64)) -> MouseEvent {
        let from = std::mem::replace(&mut self.tracker.model().tabs[tab.0].pointer, to);
        for ((x, y), pause) in self.paced(|pace| pace.path(from, to)).unwrap_or_default() {
            session.send(MouseEvent::new(MouseKind::MouseMoved, x, y));
            sleep(pause).await;
        }
        MouseEvent::new(MouseKind::MouseMoved, to.0, to.1)
    }

    async fn point_at(&self, wait: &mut Wait, target: &Target, options: &PointerOptions) -> Result<(f64, f64), Fault> {
        let args = json!([{"position": options.position, "force": options.force}]);
        loop {
            match self.try_aim(wait, target, &args).await? {
                Ok((Some(aim), _)) => return Ok(aim.point),
                other => self.again(wait, Some(target), other.err().unwrap_or_default()).await?,
            }
        }
    }

    pub async fn hover(&self, mut wait: Wait, target: &Target, options: &PointerOptions) -> Result<(), Fault> {
        let point = self.point_at(&mut wait, target, options).await?;
        let session = self.tab_session(wait.tab)?;
        if !options.trial {
            session.call(self.approach(wait.tab, &session, point).await).await?;
        }
        Ok(())
    }

    pub async fn drag(
        &self,
        wait: Wait,
        from: (&Target, &PointerOptions),
        to: (&Target, &PointerOptions),
    ) -> Result<(), Fault> {
        let (tab, session) = (wait.tab, self.tab_session(wait.tab)?);
        let held = |kind, (x, y): (f64, f64), buttons| MouseEvent {
            button: Some(MouseButton::Left),
            buttons: Some(buttons),
            click_count: Some(1),
            ..MouseEvent::new(kind, x, y)
        };
        let start = self.point_at(&mut wait.clone(), from.0, from.1).await?;
        // Otherwise the system would run an HTML drag, in a loop that takes no input from here.
        session.send(SetInterceptDragsParams::new(true));
        session.send(self.approach(tab, &session, start).await);
        session.call(held(MouseKind::MousePressed, start, 1)).await?;
        let end = self.point_at(&mut wait.with_patience(None), to.0, to.1).await?;
        let mut data = None;
        for step in 1..=5 {
            let share = f64::from(step) / 5.0;
            let point = (start.0 + (end.0 - start.0) * share, start.1 + (end.1 - start.1) * share);
            session.call(held(MouseKind::MouseMoved, point, 1)).await?;
            data = self.tracker.model().tabs[tab.0].drag.take();
            if data.is_some() {
                break;
            }
        }
        if let Some(data) = data {
            for kind in [DispatchDragEventType::DragEnter, DispatchDragEventType::DragOver, DispatchDragEventType::Drop]
            {
                session.call(DispatchDragEventParams::new(kind, end.0, end.1, data.clone())).await?;
            }
        } else {
            session.call(held(MouseKind::MouseReleased, end, 0)).await?;
        }
        self.tracker.model().tabs[tab.0].pointer = end;
        self.ask::<Value>(&self.main_frame(tab)?, Ask::now("drawn", &json!([]))).await.map(drop)
    }

    pub async fn wheel(&self, wait: Wait, delta: (f64, f64)) -> Result<(), Fault> {
        let session = self.tab_session(wait.tab)?;
        let (x, y) = self.tracker.model().tabs[wait.tab.0].pointer;
        // The compositor scrolls only what it has drawn.
        self.read(wait.clone(), None, "drawn", &json!([])).await?;
        for (share, pause) in self.scroll_steps(delta.0.hypot(delta.1)) {
            let turn = MouseEvent::new(MouseKind::MouseWheel, x, y);
            session.call(MouseEvent { delta_x: Some(delta.0 * share), delta_y: Some(delta.1 * share), ..turn }).await?;
            sleep(pause).await;
        }
        self.read(wait, None, "drawn", &json!([])).await.map(drop)
    }

    pub async fn scroll(&self, wait: Wait, pixels: f64) -> Result<(), Fault> {
        let (mut done, mut share_done) = (0.0, 0.0);
        for (share, pause) in self.scroll_steps(pixels.abs()) {
            share_done += share;
            let step = (pixels * share_done).round() - done;
            done += step;
            self.read(wait.clone(), None, "scroll", &json!([step])).await?;
            sleep(pause).await;
        }
        Ok(())
    }

    fn scroll_steps(&self, distance: f64) -> Vec<(f64, Duration)> {
        self.paced(|pace| pace.scroll(distance)).unwrap_or_else(|| vec![(1.0, Duration::ZERO)])
    }

    /// In the tab's coordinates, also for an element in a frame.
    pub async fn bounding_box(&self, mut wait: Wait, target: &Target) -> Result<Value, Fault> {
        #[derive(Deserialize)]
        struct Inside {
            x: f64,
            y: f64,
            scale: f64,
        }
        let (mut found, place): (Value, _) = self.settle(&mut wait, Some(target), "boundingBox", &json!([])).await?;
        for (outer, element) in place.through.iter().rev().filter(|_| !found.is_null()).collect::<Vec<_>>() {
            let Ok(Inside { x, y, scale }) = self.ask(outer, Ask::now("insideOf", &json!([element]))).await?.ready()
            else {
                return Ok(Value::Null);
            };
            for (key, offset) in [("x", x), ("y", y), ("width", 0.0), ("height", 0.0)] {
                found[key] = (offset + found[key].as_f64().unwrap_or_default() * scale).into();
            }
        }
        Ok(found)
    }
}
