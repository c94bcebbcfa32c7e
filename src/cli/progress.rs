//! A progress bar on stderr, drawn only on a terminal.

use std::io::{IsTerminal, Write, stderr};

use super::output;

const CELLS: usize = 24;
const CLEAR_LINE: &str = "\r\x1b[K";

/// It is erased when dropped.
pub struct ProgressBar {
    done: usize,
    failed: usize,
    total: usize,
}

impl ProgressBar {
    pub fn new(total: usize) -> Self {
        let bar = Self { done: 0, failed: 0, total };
        bar.draw();
        bar
    }

    pub fn advance(&mut self, has_failed: bool) {
        self.done += 1;
        self.failed += usize::from(has_failed);
        self.draw();
    }

    /// Prints a line above the bar.
    pub fn tell(&self, text: &str) {
        write_to_terminal(CLEAR_LINE);
        output::tell(text);
        self.draw();
    }

    fn draw(&self) {
        let Self { done, failed, total } = *self;
        let filled = (CELLS * done / total.max(1)).min(CELLS);
        let failures = if failed == 0 { String::new() } else { format!(", {failed} failed") };
        let (full, empty) = ("█".repeat(filled), "░".repeat(CELLS - filled));
        write_to_terminal(&format!("{CLEAR_LINE}{full}{empty} {done}/{total}{failures}"));
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        write_to_terminal(CLEAR_LINE);
    }
}

fn write_to_terminal(text: &str) {
    if stderr().is_terminal() {
        let _ = stderr().write_all(text.as_bytes());
    }
}
