//! `--help`, with its commands in groups and its examples, and the man pages and completions made from it.

use std::{ffi::OsString, fmt::Write, path::Path};

use clap::{Command, CommandFactory, FromArgMatches};
use serde_json::json;

use super::{args::Cli, output::Output};
use crate::domain::Fault;

const GROUPS: &[(&str, &str)] = &[
    ("Create tasks", "demo new record add import"),
    ("Manage tasks", "ls show set revise edit enable disable approve rm undo versions diff rollback export apply"),
    ("Run tasks", "run cancel watch answer runs changes logs results state"),
    ("Alerts", "inbox channel"),
    ("Write scripts", "exec check types outline open"),
    ("Sign in to sites", "secret login"),
    ("Use the agent", "do jobs ask memory notion sites tool mcp skills transcribe"),
    ("Configure", "model config usage remote browser"),
    ("Maintain", "doctor daemon service backup restore network man completions"),
];

/// Each command's examples, as the arguments that follow `errand`. The empty name is errand's own help.
const EXAMPLES: &[(&str, &[&str])] = &[
    (
        "",
        &[
            "demo",
            r#"new "watch the price" --url shop.example/kettle --every 1h"#,
            "channel add phone --ntfy https://ntfy.sh/my-topic",
            r#"do "find the opening hours" --url pool.example"#,
        ],
    ),
    (
        "new",
        &[
            "new 'tell me when it is below $20' --url shop.example/kettle --every 1h",
            r#"new "tell me when it is back in stock" --urls pages.txt --tag shopping"#,
        ],
    ),
    ("add", &[r#"add report --script report.js --url intranet.example --cron "0 9 * * 1-5""#]),
    ("set", &["set kettle --every 15m --hours 08:00-22:00", "set --tag shopping --channel phone"]),
    ("revise", &["revise kettle 'below $15'"]),
    ("run", &["run kettle", "run --tag shopping", "run search --input query=kettle --json"]),
    ("exec", &["exec draft.js --url shop.example --allow cdn.example"]),
    ("check", &["check nightly.spec.ts", "check scrape.js --port"]),
    ("changes", &["changes club", "changes club --list", r"changes club --if-ignored '\d+ views'"]),
    ("logs", &["logs -f kettle"]),
    ("results", &["results kettle --csv"]),
    ("inbox", &["inbox", "inbox --follow --desktop --ssh myserver"]),
    ("channel", &["channel add phone --ntfy https://ntfy.sh/my-topic", "channel test phone"]),
    ("secret", &["secret set wiki --site wiki.example"]),
    ("login", &["login shop.example", "login shop.example --import cookies.txt"]),
    ("do", &[r#"do "list the three cheapest kettles" --url shop.example --columns name,price --out kettles.csv"#]),
    ("model", &["model add", "model test"]),
    ("config", &["config alerts.quiet_hours 22:00-07:00", "config limits.run_seconds --unset"]),
    ("rm", &["rm kettle toaster", "rm --tag shopping"]),
    ("export", &["export > tasks.json", "export --dir tasks"]),
    ("apply", &["apply tasks --dry-run", "apply tasks --yes --approve --prune"]),
    ("import", &["import changedetection-backup.zip"]),
];

const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 bad input, 3 refused, blocked or waiting for approval.";

pub fn parse(arguments: Vec<OsString>) -> Result<Cli, clap::Error> {
    Cli::from_arg_matches(&command().try_get_matches_from(arguments)?)
}

/// The grammar, with its help laid out.
pub fn command() -> Command {
    let root = Cli::command().mut_subcommands(|command| match examples(command.get_name()) {
        Some(examples) => command.after_help(examples),
        None => command,
    });
    let (styles, mut groups) = (root.get_styles(), String::new());
    let (heading, literal) = (styles.get_header(), styles.get_literal());
    for (title, names) in GROUPS {
        let _ = writeln!(groups, "{heading}{title}:{heading:#}");
        for command in names.split(' ').filter_map(|name| root.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(groups, "  {literal}{name:<13}{literal:#}{about}");
        }
        groups.push('\n');
    }
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    let after = format!(
        "{}\n\n`errand COMMAND --help` shows a command's flags, and `errand help scripts` the script API.\n{EXIT_CODES}",
        examples("").unwrap_or_default()
    );
    root.help_template(template).after_help(after)
}

fn examples(command: &str) -> Option<String> {
    let (_, lines) = EXAMPLES.iter().find(|(name, _)| *name == command)?;
    Some(format!("Examples:\n  errand {}", lines.join("\n  errand ")))
}

pub fn completions(shell: clap_complete::Shell) -> Output {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "errand", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    Output::new(&json!({"script": script}), script)
}

pub fn manual(folder: &Path) -> Result<Output, Fault> {
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command(), folder));
    written.map_err(|error| {
        Fault::usage(format!("Cannot write to {}: {error}. Give another folder.", folder.display()))
    })?;
    Ok(Output::done(format!("Wrote errand.1, and a page for each command, to {}.", folder.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_in_one_group() {
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        let command = Cli::command();
        let mut all: Vec<_> = command.get_subcommands().map(Command::get_name).collect();
        grouped.sort_unstable();
        all.sort_unstable();
        assert_eq!(grouped, all);
    }

    #[test]
    fn each_example_parses() {
        for (name, line) in EXAMPLES.iter().flat_map(|(name, lines)| lines.iter().map(move |line| (name, line))) {
            let words = shlex::split(&format!("errand {line}")).unwrap();
            assert!(name.is_empty() || words[1] == *name, "{line}");
            assert_eq!(parse(words.into_iter().map(Into::into).collect()).err().map(|error| error.to_string()), None);
        }
    }
}
