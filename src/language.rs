//! The words of the UI and of alerts in the user's language, from the Fluent catalogues in `assets/locales`.
//!
//! Messages are English, except inside [`Language::scope`]. Only the UI and the writing of alerts enter one, so the
//! command line, JSON, logs and prompts stay as they are although they share code with those. A `Display` never uses
//! a message, since it may be stored or parsed.

use std::{
    cell::Cell,
    collections::HashMap,
    fmt::Display,
    sync::{LazyLock, Mutex},
};

use fluent_bundle::{FluentArgs, FluentResource, FluentValue, concurrent::FluentBundle};
use serde::Deserialize;

use crate::lock::Lock;

/// Names a message, for a table or for later. A test finds each use, and looks it up in every catalogue.
macro_rules! msg {
    ($id:literal) => {
        $crate::language::Message($id)
    };
}

/// A message's text: `t!("tasks-none")` is a `&'static str`, and `t!("tasks-saved", name, count = 2)` a `String`.
macro_rules! t {
    ($id:literal) => {
        msg!($id).text()
    };
    ($id:literal, $($name:ident $(= $value:expr)?),+ $(,)?) => {
        msg!($id).with(&[$((stringify!($name), &t!(@value $name $($value)?))),+])
    };
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum Language {
    #[default]
    #[serde(rename = "en")]
    English,
    #[serde(rename = "zh-CN", alias = "zh", alias = "zh_CN", alias = "zh-cn", alias = "zh-Hans")]
    Chinese,
}

thread_local! {
    static CURRENT: Cell<Language> = const { Cell::new(Language::English) };
}

impl Language {
    /// From a locale such as `zh_CN.UTF-8`. There is no catalogue in Traditional Chinese.
    pub fn of_locale(locale: &str) -> Self {
        let locale = locale.to_lowercase();
        let mut parts = locale.split(['_', '-', '.', '@']);
        let is_simplified = parts.next() == Some("zh") && !matches!(parts.next(), Some("tw" | "hk" | "mo" | "hant"));
        if is_simplified { Self::Chinese } else { Self::English }
    }

    pub fn own_name(self) -> &'static str {
        match self {
            Self::English => "English",
            Self::Chinese => "简体中文",
        }
    }

    pub fn current() -> Self {
        CURRENT.get()
    }

    /// Messages are in this language while `work` runs.
    pub fn scope<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Language);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _outer = Restore(CURRENT.replace(self));
        work()
    }

    /// The same for a future, and for no other task on its thread.
    pub async fn scope_async<T>(self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        std::future::poll_fn(|context| self.scope(|| work.as_mut().poll(context))).await
    }

    pub fn source(self) -> &'static str {
        match self {
            Self::English => include_str!("../assets/locales/en.ftl"),
            Self::Chinese => include_str!("../assets/locales/zh-CN.ftl"),
        }
    }

    fn catalogue(self) -> &'static Catalogue {
        static ENGLISH: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::new("en", Language::English));
        static CHINESE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::new("zh-CN", Language::Chinese));
        match self {
            Self::English => &ENGLISH,
            Self::Chinese => &CHINESE,
        }
    }
}

struct Catalogue {
    bundle: FluentBundle<FluentResource>,
    /// The messages without arguments that have been asked for.
    texts: Mutex<HashMap<String, &'static str>>,
}

impl Catalogue {
    fn new(tag: &str, language: Language) -> Self {
        let mut bundle = FluentBundle::new_concurrent(vec![tag.parse().expect("a language tag")]);
        // Terminals would show the marks that isolate an argument's direction.
        bundle.set_use_isolating(false);
        let resource = FluentResource::try_new(language.source().into()).expect("a bundled catalogue");
        bundle.add_resource(resource).expect("a catalogue with no id twice");
        Self { bundle, texts: Mutex::default() }
    }

    fn format(&self, id: &str, arguments: Option<&FluentArgs>) -> Option<String> {
        let mut errors = Vec::new();
        let text = self.bundle.format_pattern(self.bundle.get_message(id)?.value()?, arguments, &mut errors);
        debug_assert!(errors.is_empty(), "{id}: {errors:?}");
        Some(text.into_owned())
    }

    fn text(&self, id: &str) -> Option<&'static str> {
        let mut texts = self.texts.locked();
        if !texts.contains_key(id) {
            texts.insert(id.into(), self.format(id, None)?.leak());
        }
        texts.get(id).copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message(pub &'static str);

impl Message {
    pub fn text(self) -> &'static str {
        lookup(self.0).unwrap_or(self.0)
    }

    /// The argument named `count` is a number, which chooses between plural forms.
    pub fn with(self, arguments: &[(&str, &dyn Display)]) -> String {
        let mut given = FluentArgs::new();
        for (name, value) in arguments {
            let text = value.to_string();
            let count = text.parse::<u64>().ok().filter(|_| *name == "count");
            given.set(*name, count.map_or(FluentValue::from(text), FluentValue::from));
        }
        Language::current().catalogue().format(self.0, Some(&given)).unwrap_or_else(|| self.0.into())
    }
}

/// For a message whose id is put together from a name.
pub fn lookup(id: &str) -> Option<&'static str> {
    Language::current().catalogue().text(id)
}

/// Shows a word or phrase that is stored in English, such as a run's state. One with no `stored-` message stays as it is.
pub fn stored(english: &str) -> &str {
    if Language::current() == Language::English {
        return english;
    }
    let words: Vec<&str> = english.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    lookup(&format!("stored-{}", words.join("-"))).unwrap_or(english)
}

#[cfg(test)]
#[test]
fn a_scope_chooses_the_language_and_then_ends() {
    let chinese = ["zh_CN.UTF-8", "zh", "zh-Hans", "zh_SG"].map(Language::of_locale);
    assert_eq!(chinese, [Language::Chinese; 4]);
    assert_eq!(["C.UTF-8", "zh_TW.UTF-8", "zha", ""].map(Language::of_locale), [Language::English; 4]);
    let words = || [t!("count-tasks", count = 1), t!("count-tasks", count = 1200), stored("failed").into()];
    assert_eq!(Language::Chinese.scope(words), ["1 个任务", "1200 个任务", "失败"]);
    assert_eq!(words(), ["1 task", "1200 tasks", "failed"]);
}
