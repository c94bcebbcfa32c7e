//! The real terminal: taking it and giving it back, asking what it can do, and writing only what has changed.

use std::io::{self, Write, stdout};

use base64::{Engine, prelude::BASE64_STANDARD};
use crossterm::{
    cursor,
    event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event, EventStream},
    execute,
    terminal::{EnterAlternateScreen, enable_raw_mode},
};
use futures::StreamExt;
use ratatui::{DefaultTerminal, buffer::Buffer};
use ratatui_image::picker::{Picker, ProtocolType, cap_parser::QueryStdioOptions};
use terminal_colorsaurus::{QueryOptions, ThemeMode};

use super::{app::App, colours::Depth, view};
use crate::{config::Pictures, notify::terminal::through_tmux};

/// Dropping it, as a panic does too, gives the terminal back.
pub struct Screen {
    terminal: DefaultTerminal,
    /// None while something else reads the terminal.
    events: Option<EventStream>,
    shown: Buffer,
    depth: Depth,
    has_mouse: bool,
    picker: Option<(Pictures, Picker)>,
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

impl Screen {
    pub fn take() -> io::Result<Self> {
        // This also installs a panic hook, so that the message is printed after the terminal is restored.
        let terminal = ratatui::try_init()?;
        execute!(stdout(), EnableBracketedPaste, cursor::Hide)?;
        let depth = Depth::from_variables(variable);
        Ok(Self { terminal, events: None, shown: Buffer::default(), depth, has_mouse: false, picker: None })
    }

    fn give_back(&mut self) {
        (self.events, self.has_mouse) = (None, false);
        let _ = execute!(stdout(), DisableMouseCapture, DisableBracketedPaste, cursor::Show);
        let _ = ratatui::try_restore();
    }

    /// Lends the terminal to an editor, or to the shell.
    pub async fn lend<T>(&mut self, borrower: impl Future<Output = T>) -> io::Result<T> {
        self.give_back();
        let outcome = borrower.await;
        enable_raw_mode()?;
        // crossterm overlooks a key that comes together with the dropped stream's wake-up, so that is taken first.
        crossterm::event::poll(std::time::Duration::from_millis(50))?;

        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste, cursor::Hide)?;
        self.shown = Buffer::default();
        self.terminal.resize(self.terminal.size()?.into()).map(|()| outcome)
    }

    pub async fn next_event(&mut self) -> Option<Event> {
        self.events.get_or_insert_default().next().await?.ok()
    }

    pub fn draw(&mut self, app: &mut App) -> io::Result<()> {
        // Elsewhere the mouse is left to the terminal, for selecting text.
        if std::mem::replace(&mut self.has_mouse, app.wants_mouse()) != self.has_mouse {
            if self.has_mouse {
                execute!(stdout(), EnableMouseCapture)
            } else {
                execute!(stdout(), DisableMouseCapture)
            }?;
        }
        self.terminal.autoresize()?;
        view::draw(&mut self.terminal.get_frame(), app);
        let buffer = self.terminal.current_buffer_mut();
        self.depth.fit(buffer, app.theme.base, app.theme.selected);
        if *buffer == self.shown {
            buffer.reset();
            return Ok(());
        }
        self.shown.clone_from(buffer);
        self.terminal.flush()?;
        self.terminal.swap_buffers();
        stdout().flush()
    }

    pub fn has_light_background(&mut self) -> bool {
        self.events = None;
        terminal_colorsaurus::theme_mode(QueryOptions::default()).is_ok_and(|mode| mode == ThemeMode::Light)
    }

    /// Asked when the first picture is wanted, since a slow link would make the first frame wait for the answer.
    pub fn picker(&mut self, wanted: Pictures) -> Picker {
        if let Some((_, picker)) = self.picker.as_ref().filter(|(known, _)| *known == wanted) {
            return picker.clone();
        }
        // A multiplexer may have no terminal attached to answer, or another one tomorrow.
        let is_multiplexed = ["tmux", "screen"].iter().any(|name| variable("TERM").starts_with(name));
        let mut picker = Picker::halfblocks();
        if wanted != Pictures::Blocks && !(wanted == Pictures::Auto && is_multiplexed) {
            self.events = None;
            picker =
                Picker::from_query_stdio_with_options(QueryStdioOptions { timeout_ms: 1000, ..Default::default() })
                    .unwrap_or(picker);
            // The question itself shows on some terminals.
            self.shown = Buffer::default();
            let _ = self.terminal.size().and_then(|size| self.terminal.resize(size.into()));
        }
        picker.set_protocol_type(match wanted {
            Pictures::Auto => picker.protocol_type(),
            Pictures::Kitty => ProtocolType::Kitty,
            Pictures::Iterm2 => ProtocolType::Iterm2,
            Pictures::Sixel => ProtocolType::Sixel,
            Pictures::Blocks => ProtocolType::Halfblocks,
        });
        self.picker.insert((wanted, picker)).1.clone()
    }

    /// By OSC 52, which crosses SSH. tmux takes it plain or wrapped, depending on its settings.
    pub fn copy(text: &str) {
        let sequence = format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text));
        let wrapped = Some(through_tmux(sequence.clone())).filter(|wrapped| *wrapped != sequence);
        let _ = write!(stdout(), "{sequence}{}", wrapped.unwrap_or_default()).and_then(|()| stdout().flush());
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.give_back();
    }
}
