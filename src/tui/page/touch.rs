//! Pointing at the page, by letters or with the mouse.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use crate::{
    domain::{PageId, text},
    protocol::{Brief, Command, FromPage, Item, ItemKind, PageInput, PagePart, Pick},
    tui::{
        app::{App, Tone},
        commands::Action,
        dialog::{Choice, Dialog, Submit},
        widgets,
    },
};

/// The easiest to reach come first.
const LETTERS: &[u8] = b"asdfghjklqwertyuiopzxcvbnm";
const PIXELS_PER_LINE: f64 = 60.0;

pub struct Hints {
    /// `Hints`, `Pick` or `PickList`.
    pub purpose: Action,
    /// By the index of their item. Drawing gives them out, since only it knows what is in view.
    pub labels: Option<Vec<(usize, String)>>,
    pub typed: String,
}

impl Hints {
    pub fn fits(&self, item: &Item) -> bool {
        use ItemKind::*;
        match self.purpose {
            Action::Hints => !matches!(item.kind, Text | Image | Frame),
            _ => matches!(item.kind, Text | Link | Button) && !item.text.is_empty(),
        }
    }

    /// None once what has been typed rules the item out.
    pub fn label_of(&self, item: usize) -> Option<&str> {
        let labels = self.labels.as_ref()?;
        let (_, label) = &labels[labels.binary_search_by_key(&item, |(item, _)| *item).ok()?];
        label.starts_with(&self.typed).then_some(label)
    }

    /// As many as can be have one letter, and none is the start of another.
    pub fn label(&mut self, items: Vec<usize>) {
        let letter = |at: usize| char::from(LETTERS[at % LETTERS.len()]);
        let prefixes = items.len().saturating_sub(LETTERS.len()).div_ceil(LETTERS.len() - 1).min(LETTERS.len());
        let singles = LETTERS.len() - prefixes;
        let pairs =
            (0..prefixes * LETTERS.len()).map(|at| format!("{}{}", letter(singles + at / LETTERS.len()), letter(at)));
        self.labels = Some(items.into_iter().zip((0..singles).map(|at| letter(at).to_string()).chain(pairs)).collect());
    }
}

impl App {
    fn touch(&mut self, page: PageId, gesture: PageInput) {
        self.request(Command::Touch { page, gesture });
    }

    pub(super) fn touch_action(&mut self, page: PageId, action: Action, argument: &str) {
        match action {
            Action::Hints | Action::Pick | Action::PickList => {
                (self.page.hints, self.page.is_in_steps) =
                    (Some(Hints { purpose: action, labels: None, typed: String::new() }), false);
            }
            Action::Fields => self.page.first_sign_in_field().into_iter().for_each(|at| self.ask_for_text(page, at)),
            Action::Backward => self.touch(page, PageInput::Travel(-1)),
            Action::Forward => self.touch(page, PageInput::Travel(1)),
            Action::Reload => self.touch(page, PageInput::Travel(0)),
            Action::PressEnter => self.touch(page, PageInput::Press("Enter".into())),
            Action::Press => self.touch(page, PageInput::Press(argument.into())),
            Action::CloseTab => self.touch(page, PageInput::CloseTab),
            _ if self.page.is_in_steps => {
                self.page.steps.step(action, self.page.view.steps.as_ref().map_or(0, Vec::len))
            }
            _ => self.scroll_page(page, action),
        }
    }

    /// The text has the whole page, so the page itself is scrolled only at its end, where it may load more.
    fn scroll_page(&mut self, page: PageId, action: Action) {
        let screen = self.page.view.size[1] * 0.9;
        let pixels = match action {
            Action::Up => -PIXELS_PER_LINE,
            Action::Down => PIXELS_PER_LINE,
            Action::PageUp => -screen,
            Action::PageDown => screen,
            Action::Top => -100_000.0,
            Action::Bottom => 100_000.0,
            _ => return,
        };
        let has_more = self.page.view.items.last().is_some_and(|item| item.bounds[1] > self.page.view.size[1]);
        if self.page.view.takes_input && (self.shows_picture() || self.page.is_at_end && has_more && pixels > 0.0) {
            self.touch(page, PageInput::Scroll(if self.shows_picture() { pixels } else { 100_000.0 }));
        }
        widgets::scroll(&mut self.page.top, action, self.page.height.saturating_sub(2).max(1));
    }

    pub(in crate::tui) fn hint_key(&mut self, key: &str) {
        let Some(mut hints) = self.page.hints.take() else { return };
        match key {
            "Esc" | "^C" => return self.page.request_new_view(),
            "Backspace" => _ = hints.typed.pop(),
            "Up" | "Down" | "PgUp" | "PgDn" => {
                let action = if ["Up", "PgUp"].contains(&key) { Action::PageUp } else { Action::PageDown };
                widgets::scroll(&mut self.page.top, action, self.page.height / 2);
                hints = Hints { labels: None, typed: String::new(), ..hints };
            }
            _ => {
                let typed = format!("{}{}", hints.typed, key.to_lowercase());
                match hints.labels.iter().flatten().find(|(_, label)| label.starts_with(&typed)) {
                    Some((item, label)) if *label == typed => return self.point_at(*item, hints.purpose),
                    Some(_) => hints.typed = typed,
                    None => {}
                }
            }
        }
        self.page.hints = Some(hints);
    }

    pub(in crate::tui) fn page_mouse(&mut self, mouse: MouseEvent) {
        let Some(page) = self.page.id else { return };
        let in_text = self
            .page
            .places
            .iter()
            .find(|(place, _)| place.contains(Position::new(mouse.column, mouse.row)))
            .map(|(_, item)| *item);
        let [width, height] = self.page.view.size;
        let shares =
            self.picture.share_at(mouse.column, mouse.row).filter(|_| self.shows_picture() && !self.page.is_hinting());
        let point = shares.map(|[across, down]| [across * width, down * height]);
        match mouse.kind {
            MouseEventKind::ScrollDown => (0..2).for_each(|_| self.scroll_page(page, Action::Down)),
            MouseEventKind::ScrollUp => (0..2).for_each(|_| self.scroll_page(page, Action::Up)),
            MouseEventKind::Down(button) if self.page.view.takes_input => {
                let purpose = self.page.hints.take().map_or(Action::Hints, |hints| hints.purpose);
                let purpose =
                    if button == MouseButton::Right && self.page.offers(Action::Pick) { Action::Pick } else { purpose };
                let under = point.and_then(|point| self.item_under(point));
                // A field needs its text, which a click in the picture cannot give.
                let needs_item = |at: &usize| {
                    purpose != Action::Hints
                        || matches!(
                            self.page.view.items[*at].kind,
                            ItemKind::Field | ItemKind::Password | ItemKind::Choice
                        )
                };
                match (in_text.or(under.filter(needs_item)), point) {
                    (Some(item), _) => self.point_at(item, purpose),
                    (None, Some(point)) if purpose == Action::Hints => self.touch(page, PageInput::ClickAt(point)),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// The smallest there.
    fn item_under(&self, [x, y]: [f64; 2]) -> Option<usize> {
        let boxes = self.page.view.items.iter().map(|item| item.bounds).enumerate();
        let under = boxes.filter(|(_, [left, top, width, height])| {
            (*left..left + width).contains(&x) && (*top..top + height).contains(&y)
        });
        under.min_by(|(_, a), (_, b)| (a[2] * a[3]).total_cmp(&(b[2] * b[3]))).map(|(at, _)| at)
    }

    fn point_at(&mut self, at: usize, purpose: Action) {
        let Some((page, item)) = self.page.id.zip(self.page.view.items.get(at).cloned()) else { return };
        self.page.request_new_view();
        let (spot, title) = (item.spot, text::shorten(&item.text, 50));
        let pick = Pick { spot: spot.clone(), as_list: purpose == Action::PickList };
        match item.kind {
            _ if purpose != Action::Hints && self.page.is_recording() => self.request(Command::MarkRead { page, pick }),
            _ if purpose != Action::Hints => {
                let from_page = Some(FromPage { page, part: PagePart::Picked(pick) });
                self.propose(Brief { from_page, zone: self.zone.clone(), ..Brief::default() })
                    .unwrap_or_else(|fault| self.complain(&fault));
            }
            ItemKind::Field | ItemKind::Password => self.ask_for_text(page, at),
            ItemKind::Choice => {
                let choice = |(option, label): (usize, &String)| {
                    let choose = Command::Touch { page, gesture: PageInput::Choose { spot: spot.clone(), option } };
                    Choice::new(
                        [label, "", if *label == item.value { t!("page-chosen") } else { "" }],
                        Submit::from(choose),
                    )
                };
                self.dialog = Some(Dialog::menu(&title, item.options.iter().enumerate().map(choice).collect()));
            }
            ItemKind::Frame => self.tell(Tone::Plain, t!("page-frame-not-loaded").into()),
            _ => self.touch(page, PageInput::Click(spot)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_gets_a_label_that_starts_no_other() {
        for count in [0, 26, 27, 51, 52, 300] {
            let mut hints = Hints { purpose: Action::Hints, labels: None, typed: String::new() };
            hints.label((0..count).collect());
            let labels = hints.labels.unwrap();
            assert_eq!(labels.len(), count);
            assert!(
                labels
                    .iter()
                    .all(|(at, label)| labels.iter().all(|(other, longer)| at == other || !longer.starts_with(label)))
            );
        }
    }
}
