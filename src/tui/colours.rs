//! Fits a drawn screen to the colours that the terminal has.

use ratatui::{
    buffer::Buffer,
    style::{Color, Modifier, Style},
};

#[rustfmt::skip]
const SIXTEEN: [(Color, [u8; 3]); 16] = [
    (Color::Black, [0, 0, 0]), (Color::Red, [205, 49, 49]), (Color::Green, [20, 150, 50]), (Color::Yellow, [170, 120, 0]),
    (Color::Blue, [30, 70, 180]), (Color::Magenta, [150, 50, 180]), (Color::Cyan, [17, 168, 205]), (Color::Gray, [200, 200, 200]),
    (Color::DarkGray, [115, 120, 130]), (Color::LightRed, [245, 110, 110]), (Color::LightGreen, [130, 220, 130]),
    (Color::LightYellow, [240, 205, 100]), (Color::LightBlue, [120, 165, 255]), (Color::LightMagenta, [210, 140, 240]),
    (Color::LightCyan, [100, 205, 230]), (Color::White, [255, 255, 255]),
];
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    None,
    Sixteen,
    Indexed,
    Full,
}

impl Depth {
    pub fn from_variables(variable: impl Fn(&str) -> String) -> Self {
        let term = variable("TERM");
        if !variable("NO_COLOR").is_empty() || term == "dumb" {
            Self::None
        } else if ["truecolor", "24bit"].contains(&variable("COLORTERM").as_str())
            || ["kitty", "ghostty", "direct", "alacritty", "foot", "wezterm"].iter().any(|name| term.contains(name))
        {
            Self::Full
        } else if term.contains("256") {
            Self::Indexed
        } else {
            Self::Sixteen
        }
    }

    /// Also gives `base` to every cell that has no colour of its own.
    pub fn fit(self, buffer: &mut Buffer, base: Style, selected: Style) {
        // A longer symbol is a picture's, whose colour is its number.
        for cell in buffer.content.iter_mut().filter(|cell| !cell.symbol().starts_with(['\x1b', '\u{10eeee}'])) {
            if self == Self::None && selected.bg == Some(cell.bg) {
                cell.modifier |= Modifier::REVERSED;
            }
            let or_base =
                |own, base: Option<Color>| self.nearest(if own == Color::Reset { base.unwrap_or(own) } else { own });
            (cell.fg, cell.bg) = (or_base(cell.fg, base.fg), or_base(cell.bg, base.bg));
        }
    }

    fn nearest(self, colour: Color) -> Color {
        let rgb = match (self, colour) {
            (Self::None, _) => return Color::Reset,
            (Self::Sixteen | Self::Indexed, Color::Rgb(red, green, blue)) => [red, green, blue],
            (Self::Sixteen, Color::Indexed(index)) => rgb_of(index),
            _ => return colour,
        };
        let distance =
            |other: [u8; 3]| rgb.iter().zip(other).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
        if self == Self::Sixteen {
            return SIXTEEN.into_iter().min_by_key(|(_, other)| distance(*other)).map_or(colour, |(named, _)| named);
        }
        let [red, green, blue] =
            rgb.map(|part| (0..6).min_by_key(|level| CUBE_LEVELS[usize::from(*level)].abs_diff(part)).unwrap_or(0_u8));
        let (in_cube, grey) = (16 + 36 * red + 6 * green + blue, 232 + (rgb[1].saturating_sub(3) / 10).min(23));
        Color::Indexed(if distance(rgb_of(grey)) < distance(rgb_of(in_cube)) { grey } else { in_cube })
    }
}

fn rgb_of(index: u8) -> [u8; 3] {
    match index {
        ..16 => SIXTEEN[usize::from(index)].1,
        232.. => [8 + (index - 232) * 10; 3],
        _ => [36, 6, 1].map(|place| CUBE_LEVELS[usize::from((index - 16) / place % 6)]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_come_down_to_what_the_terminal_has() {
        for (variables, red) in [
            ("TERM=xterm-256color COLORTERM=truecolor", Color::Rgb(250, 90, 90)),
            ("TERM=tmux-256color", Color::Indexed(203)),
            ("TERM=linux", Color::LightRed),
            ("TERM=xterm-kitty NO_COLOR=1", Color::Reset),
        ] {
            let value = |name: &str| {
                variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).unwrap_or("").into()
            };
            assert_eq!(Depth::from_variables(value).nearest(Color::Rgb(250, 90, 90)), red, "{variables}");
        }
    }
}
