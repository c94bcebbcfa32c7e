//! What a command prints. All of it passes through here, where pages' and models' text is made harmless.

use std::{
    io::{IsTerminal, Write},
    process::ExitCode,
};

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};
use unicode_width::UnicodeWidthStr;

use crate::domain::{
    Fault,
    text::{one_line, plain, shorten},
};

const WIDEST_CELL: usize = 70;

pub struct Output {
    json: Value,
    /// It stands for `json`.
    written_json: Option<String>,
    text: String,
    /// It follows `text`, with escape sequences of errand's own around words that have been made harmless.
    styled_text: String,
    /// For stderr.
    complaint: Option<String>,
    code: u8,
    always_json: bool,
    is_verbatim: bool,
}

impl Output {
    pub fn new(value: &impl Serialize, text: String) -> Self {
        Self {
            json: json!(value),
            written_json: None,
            text,
            styled_text: String::new(),
            complaint: None,
            code: 0,
            always_json: false,
            is_verbatim: false,
        }
    }

    pub fn of_json(json: Box<RawValue>) -> Self {
        Self { written_json: Some(Box::<str>::from(json).into()), ..Self::new(&(), String::new()) }
    }

    pub fn done(text: String) -> Self {
        Self::new(&json!({"status": "ok"}), text)
    }

    pub fn failing(self, code: u8, complaint: String) -> Self {
        Self { code, complaint: Some(complaint), ..self }
    }

    pub fn with_styled_text(self, styled_text: String) -> Self {
        Self { styled_text, ..self }
    }

    pub fn always_json(self) -> Self {
        Self { always_json: true, ..self }
    }

    /// For a file that is to be read by a program. A terminal still gets it made harmless.
    pub fn verbatim(self) -> Self {
        Self { is_verbatim: true, ..self }
    }

    /// Adds a field to the JSON.
    pub fn with(mut self, key: &str, value: &impl Serialize) -> Self {
        self.json[key] = json!(value);
        self
    }

    pub fn print(self, as_json: bool) -> ExitCode {
        if as_json || self.always_json {
            let json = self.written_json.unwrap_or_else(|| self.json.to_string());
            let _ = writeln!(std::io::stdout(), "{}", harmless_json(json));
        } else if self.is_verbatim && !std::io::stdout().is_terminal() {
            let _ = std::io::stdout().write_all(self.text.as_bytes());
        } else {
            say(&self.text);
            let _ = std::io::stdout().write_all(self.styled_text.as_bytes());
            self.complaint.iter().for_each(|complaint| tell(&format!("errand: {complaint}")));
        }
        self.code.into()
    }

    /// For a child process, whose parent quotes it.
    pub fn print_bare(self) -> ExitCode {
        tell(&self.complaint.unwrap_or_default());
        self.code.into()
    }
}

impl From<Fault> for Output {
    fn from(fault: Fault) -> Self {
        let status = match fault.kind.exit_code() {
            3 if fault.kind == crate::domain::FaultKind::Blocked => "blocked",
            3 => "refused",
            _ => "failed",
        };
        Self::new(&json!({"status": status, "error": fault}), String::new())
            .failing(fault.kind.exit_code(), fault.located())
    }
}

pub fn json_text(value: &Value) -> String {
    harmless_json(value.to_string())
}

/// JSON leaves some of what a terminal obeys unescaped.
fn harmless_json(json: String) -> String {
    let escape =
        |c: char| if plain(&c.to_string()).starts_with(c) { c.into() } else { format!("\\u{:04x}", u32::from(c)) };
    let is_harmless = json.is_ascii() && !json.contains('\x7f') || plain(&json) == json;
    if is_harmless { json } else { json.chars().map(escape).collect() }
}

/// To stdout. False once no one is reading.
pub fn say(text: &str) -> bool {
    text.is_empty() || writeln!(std::io::stdout(), "{}", plain(text.trim_end())).is_ok()
}

/// To stderr.
pub fn tell(text: &str) {
    let _ = std::io::stderr().write_all(format!("{}\n", plain(text.trim_end())).as_bytes());
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>, if_empty: &str) -> String {
    let tidy = |row: [String; N]| row.map(|cell| shorten(&one_line(&cell), WIDEST_CELL));
    let rows: Vec<[String; N]> =
        [header.map(str::to_uppercase)].into_iter().chain(rows.into_iter().map(tidy)).collect();
    if rows.len() == 1 {
        return if_empty.into();
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// Labelled rows. A value cannot fake a row, since its further lines are indented.
pub fn facts(rows: &[crate::domain::Fact]) -> String {
    rows.iter()
        .map(|(label, value)| format!("{:<11} {}\n", label.text(), value.replace('\n', "\n            ")))
        .collect()
}
