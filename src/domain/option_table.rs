//! Declares an option once, for its stored field, its command-line flag and its form field.

use std::{collections::BTreeSet, fmt::Display, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Fault, Name, text};

/// What an option takes. Each variant holds the placeholder that `--help` shows.
#[derive(Clone, Copy, PartialEq)]
pub enum OptionKind {
    /// The bare flag means `on`.
    Switch(&'static str),
    Value(&'static str),
    /// The flag may be repeated, and its values replace the list.
    List(&'static str),
    /// The flag may be repeated, and its values are added to the list.
    GrowingList(&'static str),
}

pub struct OptionSpec {
    /// The flag, without its dashes.
    pub name: &'static str,
    pub help: &'static str,
    pub kind: OptionKind,
}

/// A change to one option. It is applied to the stored task, so concurrent changes do not undo each other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OptionEdit {
    pub name: String,
    pub operation: OptionOperation,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OptionOperation {
    Set,
    Add,
    /// For a list of names.
    Remove,
}

impl OptionOperation {
    pub fn of(self, name: &str, text: impl Display) -> OptionEdit {
        OptionEdit { name: name.into(), operation: self, text: text.to_string() }
    }
}

/// A struct that `options!` has declared.
pub trait Options: Default {
    const SPECS: &[OptionSpec];

    /// Each option's name and value, as `set` reads it. The items of a list are on separate lines, or between commas.
    fn fields(&self) -> Vec<(&'static str, String)>;

    /// Sets an option from text. Empty text, or `off`, restores its default.
    fn set(&mut self, name: &str, text: &str) -> Result<(), Fault>;

    fn spec(name: &str) -> Option<&'static OptionSpec> {
        Self::SPECS.iter().find(|spec| spec.name == name)
    }

    fn apply(&mut self, OptionEdit { name, operation, text }: &OptionEdit) -> Result<(), Fault> {
        let current = self.fields().into_iter().find(|(own, _)| own == name).unwrap_or_default().1;
        let text = match operation {
            OptionOperation::Set => text.clone(),
            OptionOperation::Add => format!("{current}\n{text}"),
            OptionOperation::Remove => current.split(", ").filter(|item| item != text).collect::<Vec<_>>().join(", "),
        };
        self.set(name, &text)
    }
}

/// How an option's value is written as text, and read back.
pub struct TextForm<T> {
    pub show: fn(&T) -> String,
    pub parse: fn(&str) -> Result<T, Invalid>,
}

pub enum Invalid {
    /// Completes the sentence "Give …".
    Expected(&'static str),
    Explained(Fault),
}

impl From<Fault> for Invalid {
    fn from(fault: Fault) -> Self {
        Self::Explained(fault)
    }
}

impl<T: Default> TextForm<T> {
    pub fn read(&self, name: &str, text: &str) -> Result<T, Fault> {
        match text.trim() {
            "" | "off" => Ok(T::default()),
            text => (self.parse)(text).map_err(|invalid| match invalid {
                Invalid::Expected(what) => Fault::usage(format!("That is not a value for {name}. Give {what}.")),
                Invalid::Explained(fault) => fault,
            }),
        }
    }
}

pub const SWITCH: TextForm<bool> = TextForm {
    show: |is_on| if *is_on { "on".into() } else { String::new() },
    parse: |text| if text == "on" { Ok(true) } else { Err(Invalid::Expected("on or off")) },
};

pub const NAMES: TextForm<BTreeSet<Name>> = TextForm {
    show: |names| names.iter().map(Name::as_str).collect::<Vec<_>>().join(", "),
    parse: |text| {
        let words = text.split([',', '\n']).map(str::trim).filter(|word| !word.is_empty());
        Ok(words.map(str::parse).collect::<Result<_, Fault>>()?)
    },
};

pub const LINE: TextForm<Option<String>> = TextForm { show: shown, parse: |line| Ok(Some(text::one_line(line))) };

/// For a type with its own `Display` and `FromStr`.
pub const fn parsed<T: Display + FromStr<Err = Fault>>() -> TextForm<Option<T>> {
    TextForm { show: shown, parse: |text| Ok(Some(text.parse()?)) }
}

pub fn shown<T: Display>(value: &Option<T>) -> String {
    text::list(value)
}

/// Declares a stored struct and implements [`Options`] for it. A field is written as
/// `name: Type = "flag", OptionKind, TextForm;`, and its one-line comment is the flag's help.
macro_rules! options {
    ($(#[$doc:meta])* $struct:ident {
        $(#[doc = $help:literal] $field:ident: $type:ty $(= $flag:literal, $kind:expr, $form:expr)?;)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        pub struct $struct {
            $(#[doc = $help] pub $field: $type,)*
        }

        impl $crate::domain::Options for $struct {
            const SPECS: &[$crate::domain::OptionSpec] =
                &[$($($crate::domain::OptionSpec { name: $flag, help: $help.trim_ascii(), kind: $kind },)?)*];

            fn fields(&self) -> Vec<(&'static str, String)> {
                vec![$($(($flag, ($form.show)(&self.$field)),)?)*]
            }

            fn set(&mut self, name: &str, text: &str) -> Result<(), $crate::domain::Fault> {
                match name {
                    $($($flag => self.$field = $form.read(name, text)?,)?)*
                    _ => return Err($crate::domain::Fault::usage(format!("There is no option {name}."))),
                }
                Ok(())
            }
        }
    };
}

pub(super) use options;
