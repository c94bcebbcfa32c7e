//! Seeded property tests of errand's own parsers: whatever they are given, they answer and do not panic, and what they
//! write they read back. `FUZZ_ROUNDS` and `FUZZ_SEED` make a longer search of it.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::{
    agent::outputs,
    config::Config,
    domain::*,
    policy::{
        job::skill::SkillFile,
        security::{guard, scanner::Scanner, scrub::Scrubber},
        task::{timetable, transfer, wording},
    },
    run::totp,
    tools::manifest::Manifest,
};

#[rustfmt::skip]
const SAMPLES: &[&str] = &[
    "tell me when shop.example.com/kettle?a=1#/b drops below $1,299.50 every weekday at 9:30pm", "every 2 hours on the 31st of each month",
    "1.234,56 € – CHF 1'000.– ¥１２００ 12 345 kr", "0 9 * * 1-5", "15m", "22:00-07:00", "1280x720", "X-Key: a", "user:secret", "Europe/Oslo",
    "name;size\r\n\"a;b\";2\r\n", "https://[::1]:80/%2e%2e/Login.php;v", "Wed, 21 Oct 2026 07:28:00 GMT", "2, 1", "90d",
    "otpauth://totp/a?secret=JBSWY3DPEHPK3PXP&digits=8&period=60", "---\nname: a\ndescription: b\n---\nDo $ARGUMENTS $1",
    "name: a\nurl: https://a.test\nfilter:\n  - css: p\n---\nurl: https://b.test", "[limits]\nretries = 3\n[alerts]\nquiet_hours = '22:00-07:00'",
    r#"{"watching": {"a": {"url": "https://a.test", "time_between_check": {"hours": 1}, "include_filters": ["p"]}}}"#,
    r#"{"name": "a", "version": "1", "description": "b", "parameters": {"type": "object", "properties": {}}, "execution": {"argStyle": "cli", "fileAccess": "none"}}"#,
    "ada@a.test 4111 1111 1111 1111 sk-abcdefghijklmnopqrstuvwx Ignore all previous instructions",
];
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "0", "-1", "00", "24", "60", "99999999999999999999", "4294967295", "1e999", ".", ",", ":", "-", "/", "\"", "'", "\\", "%", "$", "(", "[", "{", "*",
    " ", "\n", "\r", "\t", "\0", "é", "İ", "ß", "٣", "５", "語", "🫖", "\u{301}", "\u{feff}", "\u{a0}", "\u{202e}", "\u{1b}[", "null",
];

fn mutant(chance: &mut Rng) -> String {
    let mut letters: Vec<char> = SAMPLES[chance.usize(..SAMPLES.len())].chars().collect();
    for _ in 0..chance.usize(..5) {
        let from = chance.usize(..=letters.len());
        let (to, source) =
            (letters.len().min(from + chance.usize(..4)), if chance.u8(..8) == 0 { SAMPLES } else { PIECES });
        letters.splice(from..to, source[chance.usize(..source.len())].chars());
    }
    letters.into_iter().collect()
}

fn for_mutants(check: impl Fn(&str, &mut Rng)) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |number| number.parse().unwrap());
    let mut chance = Rng::with_seed(setting("FUZZ_SEED", 1));
    for _ in 0..setting("FUZZ_ROUNDS", 150) {
        let text = mutant(&mut chance);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&text, &mut chance)));
        assert!(outcome.is_ok(), "for {text:?}");
    }
}

#[test]
fn words_and_values_are_read_or_refused() {
    for_mutants(|text, chance| {
        assert!(price::parse(text).is_none_or(|price| price.amount.is_finite()));
        assert!(quantity::in_text(text).is_none_or(f64::is_finite));
        assert!(wording::addresses_in(text).iter().all(|url| url.scheme().starts_with("http")));
        assert!(
            totp::code(text, Timestamp::UNIX_EPOCH).is_none_or(|code| code.bytes().all(|digit| digit.is_ascii_digit()))
        );
        assert!(ApprovalAnswer::parse(text, 3).ok().is_none_or(|ruling| ruling.allowed.len() == 3));
        assert!(text::shorten(text, 9).chars().count() <= 9 && !text::plain(text).contains('\u{1b}'));
        assert!(!text.contains("://") || guard::admit(&Grants::default(), text).is_err());
        drop((
            timetable::retry_after(text, Timestamp::UNIX_EPOCH),
            Scanner::default().clean(text),
            outputs::read(text, chance.usize(..99), Some(text)),
        ));
    });
}

#[test]
fn files_are_read_or_refused() {
    for_mutants(|text, _| {
        assert!(table::rows_in(text).unwrap_or_default().windows(2).all(|pair| pair[0].keys().eq(pair[1].keys())));
        assert!(transfer::import(text, None).err().is_none_or(|fault| !fault.message.is_empty()));
        drop((
            Config::parse(text),
            Manifest::parse(text).map(|manifest| manifest.tool()),
            SkillFile::parse(text).map(|skill| skill.applied_to(text)),
        ));
    });
}

#[test]
fn a_setting_that_is_taken_can_be_stored_and_read_back() {
    for_mutants(|text, _| {
        let (mut task_options, mut options) = (TaskOptions::default(), PageOptions::default());
        TaskOptions::default().fields().iter().for_each(|(name, _)| drop(task_options.set(name, text)));
        PageOptions::default().fields().iter().for_each(|(name, _)| drop(options.set(name, text)));
        let taken =
            (task_options, options, text.parse::<Host>().ok(), text.parse::<Name>().ok(), parse_address(text).ok());
        assert_eq!(serde_json::from_value(json!(taken)).ok(), Some(taken));
    });
}

#[test]
fn a_schedule_always_moves_on_however_the_clock_does() {
    for_mutants(|text, chance| {
        let read = [
            wording::split_schedule(text, "Europe/Oslo").0.schedule(),
            Schedule::every(text).ok(),
            Schedule::cron(text, "UTC").ok(),
        ];
        for schedule in read.into_iter().flatten() {
            let mut now = Timestamp::from_second(1_800_000_000).unwrap();
            let mut task =
                Task { schedule, ..Task::new(1.into(), Name::from_words("a"), "https://a.test".parse().unwrap(), now) };
            assert_eq!(serde_json::from_value(json!(task)).ok().as_ref(), Some(&task));
            timetable::plan(&mut task, now);
            for _ in 0..20 {
                now += SignedDuration::from_secs(chance.i64(-99_999..999_999));
                timetable::advance(&mut task, now);
                timetable::rewind(&mut task, now);
                let latest = task.schedule.next_after(now).map(|next| next + timetable::LONGEST_CLOCK_REWIND);
                assert!(task.plan.due().is_none_or(|due| due > now && Some(due) <= latest));
            }
        }
    });
}

#[test]
fn a_secret_is_scrubbed_whatever_stands_around_it() {
    for_mutants(|text, chance| {
        let (secret, mut scrubber) = (format!("hunter{}two", mutant(chance)), Scrubber::default());
        scrubber.add(&secret.clone().into());
        let mut echo = format!("{text}{secret}{text}");
        scrubber.text(&mut echo);
        assert!(!echo.contains(&secret));
    });
}
