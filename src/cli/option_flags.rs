//! The flags of a task's options, generated from their declarations.

use std::marker::PhantomData;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::domain::{
    Fault, OptionEdit, OptionKind, OptionOperation, OptionSpec, Options, PageOptions, TaskOptions, Watch,
};

pub type PageFlags = OptionFlags<PageOptions>;

#[derive(Args)]
pub struct TaskFlags {
    #[command(flatten)]
    watch: OptionFlags<Watch>,
    #[command(flatten)]
    pub own: OptionFlags<TaskOptions>,
}

impl TaskFlags {
    pub fn options(&self) -> Result<TaskOptions, Fault> {
        Ok(TaskOptions { watch: self.watch.options()?, ..self.own.options()? })
    }

    pub fn into_edits(self) -> impl Iterator<Item = OptionEdit> {
        self.watch.edits.into_iter().chain(self.own.edits)
    }
}

pub trait Heading: Options {
    const HEADING: &str;
}

impl Heading for TaskOptions {
    const HEADING: &str = "Task options (off restores a default)";
}

impl Heading for Watch {
    const HEADING: &str = "Watch and conditions (off removes one)";
}

impl Heading for PageOptions {
    const HEADING: &str = "Browser (off restores a default)";
}

/// The edits that the given flags stand for.
pub struct OptionFlags<T> {
    pub edits: Vec<OptionEdit>,
    options: PhantomData<T>,
}

impl<T: Options> OptionFlags<T> {
    /// The default options with the edits applied.
    pub fn options(&self) -> Result<T, Fault> {
        let mut options = T::default();
        for edit in &self.edits {
            options.apply(edit)?;
        }
        Ok(options)
    }

    /// Removes a flag, and returns its values.
    pub fn take(&mut self, name: &str) -> Vec<String> {
        let taken: Vec<_> = self.edits.extract_if(.., |edit| edit.name == name).collect();
        taken.iter().flat_map(|edit| edit.text.lines().map(str::to_owned)).collect()
    }
}

fn flag(&OptionSpec { name, help, kind }: &OptionSpec) -> Arg {
    let flag = Arg::new(name).long(name).help(help);
    match kind {
        OptionKind::Switch(value) => {
            flag.value_name(value).num_args(0..=1).require_equals(true).default_missing_value("on")
        }
        OptionKind::Value(value) => flag.value_name(value).allow_negative_numbers(true),
        OptionKind::List(value) | OptionKind::GrowingList(value) => flag.value_name(value).action(ArgAction::Append),
    }
}

impl<T: Heading> Args for OptionFlags<T> {
    fn augment_args(command: Command) -> Command {
        command.next_help_heading(T::HEADING).args(T::SPECS.iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: Options> FromArgMatches for OptionFlags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let edit = |spec: &OptionSpec| {
            let text = matches.get_many::<String>(spec.name)?.cloned().collect::<Vec<_>>().join("\n");
            let adds = matches!(spec.kind, OptionKind::GrowingList(_)) && text != "off";
            Some(if adds { OptionOperation::Add } else { OptionOperation::Set }.of(spec.name, text))
        };
        Ok(Self { edits: T::SPECS.iter().filter_map(edit).collect(), options: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
