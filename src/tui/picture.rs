//! The one picture on the screen: a page, or a run's screenshot. It is decoded and encoded off the UI's thread.

use ratatui::{
    Frame,
    layout::{Rect, Size},
};
use ratatui_image::{FilterType, Image, Resize, picker::Picker, protocol::Protocol};

#[derive(Default)]
pub struct Picture {
    /// What it is of, so that one pane's picture never shows in another.
    subject: String,
    jpeg: Vec<u8>,
    painted: Option<Protocol>,
    /// The size that `jpeg` has been, or is being, painted for.
    painted_for: Option<Size>,
    /// Where it was last to be drawn.
    area: Rect,
    is_painting: bool,
    /// The terminal shows real pixels, and not just half blocks.
    pub is_sharp: bool,
}

pub struct Painting {
    subject: String,
    jpeg: Vec<u8>,
    size: Size,
}

pub struct Painted(String, Option<Protocol>);

impl Painting {
    pub fn paint(self, picker: &Picker) -> Painted {
        let image = image::load_from_memory(&self.jpeg).ok();
        Painted(
            self.subject,
            image.and_then(|image| {
                picker.new_protocol(image, self.size, Resize::Scale(Some(FilterType::Triangle))).ok()
            }),
        )
    }
}

impl Picture {
    pub fn is_of(&self, subject: &str) -> bool {
        self.subject == subject
    }

    /// The last frame of the same subject stays until this one is painted.
    pub fn show(&mut self, subject: &str, jpeg: Vec<u8>) {
        if !self.is_of(subject) {
            (self.subject, self.painted) = (subject.into(), None);
        } else if self.jpeg == jpeg {
            return;
        }
        (self.jpeg, self.painted_for) = (jpeg, None);
    }

    /// A frame has come that is not on the screen yet.
    pub fn is_behind(&self, subject: &str) -> bool {
        self.is_of(subject) && (self.is_painting || self.painted_for.is_none())
    }

    /// One at a time, and always of the newest frame: those that come meanwhile are dropped.
    pub fn next_painting(&mut self) -> Option<Painting> {
        let size = self.area.as_size();
        if self.is_painting || self.jpeg.is_empty() || self.area.is_empty() || self.painted_for == Some(size) {
            return None;
        }
        (self.is_painting, self.painted_for) = (true, Some(size));
        Some(Painting { subject: self.subject.clone(), jpeg: self.jpeg.clone(), size })
    }

    pub fn take(&mut self, Painted(subject, painted): Painted) {
        self.is_painting = false;
        if self.is_of(&subject) {
            self.painted = painted;
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, subject: &str) {
        self.area = area;
        if let Some(painted) = self.painted.as_ref().filter(|_| self.is_of(subject)) {
            frame.render_widget(Image::new(painted), area);
        }
    }

    /// How far across and down the picture a cell is, each from 0 to 1.
    pub fn share_at(&self, column: u16, row: u16) -> Option<[f64; 2]> {
        let size = self.painted.as_ref()?.size();
        let share = |cell: u16, start: u16, length: u16| {
            Some(cell.checked_sub(start).filter(|inside| *inside < length)?)
                .map(|inside| (f64::from(inside) + 0.5) / f64::from(length))
        };
        Some([share(column, self.area.x, size.width)?, share(row, self.area.y, size.height)?])
    }
}
