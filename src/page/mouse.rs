//! The mouse by coordinates. With no element to aim at, the guard goes by what lies under the pointer.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{TabId, Visit, Wait, world::Ask};
use crate::{
    browser::cdp::{
        dom::{DescribeNodeParams, GetNodeForLocationParams},
        input::{
            DispatchDragEventParams as DragEvent, DispatchDragEventType as DragKind,
            DispatchMouseEventParams as MouseEvent, DispatchMouseEventType as MouseKind, MouseButton,
            SetInterceptDragsParams,
        },
    },
    domain::{Action, Fault, FaultKind},
};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum MouseStep {
    Move { x: f64, y: f64, held: Option<MouseButton> },
    Down { button: MouseButton, click_count: u8 },
    Up { button: MouseButton, click_count: u8 },
}

impl MouseStep {
    pub fn action(&self) -> Option<Action> {
        match self {
            Self::Move { held, .. } => held.as_ref().map(|_| Action::Drag),
            Self::Down { .. } | Self::Up { .. } => Some(Action::Click),
        }
    }
}

pub(super) fn button_bit(button: &MouseButton) -> i64 {
    match button {
        MouseButton::Right => 2,
        MouseButton::Middle => 4,
        _ => 1,
    }
}

impl Visit {
    pub async fn use_mouse(&self, wait: Wait, step: MouseStep) -> Result<(), Fault> {
        let (tab, session, frame) = (wait.tab, self.tab_session(wait.tab)?, self.main_frame(wait.tab)?);
        // The browser finds what is at a point by what it has drawn.
        self.ask::<Value>(&frame, Ask::now("drawn", &json!([]))).await?;
        let (x, y) = match step {
            MouseStep::Move { x, y, .. } => (x, y),
            _ => self.tracker.model().tabs[tab.0].pointer,
        };
        if step.action().is_some() {
            self.admit_mouse(tab, (x, y)).await?;
        }
        self.tracker.model().tabs[tab.0].pointer = (x, y);
        let dragged = self.tracker.model().tabs[tab.0].drag.clone();
        let event = |kind, button: Option<MouseButton>, is_held: bool, count: u8| MouseEvent {
            buttons: Some(button.as_ref().filter(|_| is_held).map_or(0, button_bit)),
            button,
            click_count: Some(count.into()),
            ..MouseEvent::new(kind, x, y)
        };
        match (step, dragged) {
            (MouseStep::Move { held: Some(_), .. }, Some(data)) => {
                session.call(DragEvent::new(DragKind::DragEnter, x, y, data.clone())).await?;
                session.call(DragEvent::new(DragKind::DragOver, x, y, data)).await?;
            }
            (MouseStep::Move { held, .. }, _) => _ = session.call(event(MouseKind::MouseMoved, held, true, 0)).await?,
            (MouseStep::Down { button, click_count }, _) => {
                session.send(SetInterceptDragsParams::new(true));
                session.call(event(MouseKind::MousePressed, Some(button), true, click_count)).await?;
            }
            (MouseStep::Up { .. }, Some(data)) => {
                self.tracker.model().tabs[tab.0].drag = None;
                for kind in [DragKind::DragEnter, DragKind::DragOver, DragKind::Drop] {
                    session.call(DragEvent::new(kind, x, y, data.clone())).await?;
                }
            }
            (MouseStep::Up { button, click_count }, None) => {
                // An error here means that the click closed the page.
                if session.call(event(MouseKind::MouseReleased, Some(button), false, click_count)).await.is_ok() {
                    self.ask::<Value>(&frame, Ask::now("drawn", &json!([]))).await?;
                    self.follow_navigation(&wait, &frame).await?;
                }
            }
        }
        Ok(())
    }

    /// Moves through the points in turn. With `presses`, the left button is down from the first to the last.
    pub async fn trace_path(&self, wait: Wait, points: &[[f64; 2]], presses: bool) -> Result<(), Fault> {
        let (button, click_count) = (MouseButton::Left, 1);
        for (at, [x, y]) in points.iter().copied().enumerate() {
            self.use_mouse(wait.clone(), MouseStep::Move { x, y, held: (presses && at > 0).then(|| button.clone()) })
                .await?;
            if presses && at == 0 {
                self.use_mouse(wait.clone(), MouseStep::Down { button: button.clone(), click_count }).await?;
            }
        }
        if presses { self.use_mouse(wait, MouseStep::Up { button, click_count }).await } else { Ok(()) }
    }

    async fn admit_mouse(&self, tab: TabId, (x, y): (f64, f64)) -> Result<(), Fault> {
        if self.foreign_frames(tab).is_empty() {
            return Ok(());
        }
        let (session, (left, top)) = (self.tab_session(tab)?, self.scroll_position(tab).await?);
        let unclear = || {
            let why = "Blocked: the point may be in a frame of a host that is not granted. Use a locator.";
            self.fail(FaultKind::Blocked.because(why))
        };
        let at = GetNodeForLocationParams::new((x + left) as i64, (y + top) as i64);
        let hit = session.call(at).await.map_err(|_| unclear())?;
        self.admit(hit.frame_id.inner())?;
        // A frame in another process hides which of its own frames is at the point.
        let node = DescribeNodeParams { backend_node_id: Some(hit.backend_node_id), ..Default::default() };
        match super::world::frame_owned_by(&session, node).await {
            Some(inner) if inner != *hit.frame_id.inner() => self.admit(&inner).and_then(|()| Err(unclear())),
            _ => Ok(()),
        }
    }
}
