//! The phrases that a schedule is worded in, such as 每 2 小时, 周末除外 and 晚上七点半.

use std::{ops::Range, sync::LazyLock};

use regex::{Captures, Match, Regex};

use super::{
    super::schedule_phrase::{Clock, DAY, DayPart, Days, HOUR, Phrase, WEEK},
    CHECK, WATCH,
    number::{NUMBER, value_of, whole},
};
use crate::domain::text::pattern;

const WEEK_WORD: &str = "(?:周|星期|礼拜)";
const DAY_NAME: &str = "[一二三四五六日天]";
const THROUGH: &str = " ?[到至~～—–-] ?";
const AND: &str = " ?(?:[、和与及/]|以及) ?";
const PART: &str = "凌晨|清晨|早上|早晨|上午|中午|下午|傍晚|晚上|夜里|半夜|早|晚";
const UNIT: &str = "秒钟?|分钟|小时|钟头|天|日|周|星期|礼拜";

type Reader = fn(&Captures) -> Option<Vec<Phrase>>;

static DAYS: LazyLock<String> = LazyLock::new(|| {
    let first = format!("(?:工作日|周末|双休日|{WEEK_WORD}{DAY_NAME}+)");
    format!("{first}(?:(?:{THROUGH}|{AND})(?:每?{first}|{DAY_NAME})|{first})*")
});

fn clock_form(group: fn(&str) -> String) -> String {
    let [part, hour, minute, fraction, digits] = ["part", "hour", "minute", "fraction", "digits"].map(group);
    let figures = "[0-9０-９]";
    format!(
        "(?:({part}{PART}) ?)?({hour}{figures}{{1,2}}|[零一二两三四五六七八九十]{{1,3}}) ?\
         (?:[点时](?:钟|整|({fraction}半|[一三]刻)| ?({minute}{NUMBER}) ?分)?|[:：]({digits}{figures}{{2}}))"
    )
}

static CLOCK: LazyLock<Regex> = LazyLock::new(|| pattern(&clock_form(|name| format!("?<{name}>"))));

/// The first that matches and makes sense is taken.
static GRAMMAR: LazyLock<Vec<(Regex, Reader)>> = LazyLock::new(|| {
    let (clock, days) = (clock_form(|_| "?:".into()), &*DAYS);
    let period = format!("(?<count>{NUMBER}|半)? ?个?(?<half>半)?(?<unit>{UNIT})");
    let rules: [(String, Reader); 10] = [
        (format!("(?<every>每隔?)? ?{period} ?(?:{CHECK}|{WATCH})? ?(?<times>{NUMBER}) ?[次遍]"), interval),
        (format!("(?:除了?|不包括|不含|跳过)每?(?<days>{days})(?:以外|之外|外)?"), except),
        (format!("(?<days>{days})(?:除外|不[用要]?(?:{CHECK}|{WATCH}))"), except),
        (format!("(?:每个?|每逢)?(?:周的?)??(?<days>{days})"), |found| {
            Some(vec![Phrase::Days(days_in(&found["days"])?)])
        }),
        (format!("(?<every>每隔?) ?{period}"), interval),
        (format!("每个?月的? ?(?:(?<day>{NUMBER}) ?[号日]|(?<first>第一天)|(?<last>最后一天|月?[底末]))?"), monthly),
        (format!("从? ?(?<from>{clock}){THROUGH}(?<to>{clock})(?:之间|期间)?"), window),
        (format!("(?<every>每)?(?<times>{clock}(?:{AND}{clock})*)"), times_of_day),
        (format!("(?:每?(?<part>早上|早晨|上午|下午|傍晚|晚上|夜里)|每(?<short>[早晚]))(?<time> ?{clock})?"), day_part),
        ("(?<beijing>北京时间)|(?:utc|gmt)(?: ?时间)?".into(), |found| {
            Some(vec![Phrase::Zone(if found.name("beijing").is_some() { "Asia/Shanghai" } else { "UTC" })])
        }),
    ];
    rules.into_iter().map(|(form, reader)| (pattern(&format!("^(?:{form})")), reader)).collect()
});

static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s,，(（的]*(?:但是?)?(?:只?在)?\s*"));
static CLAUSE_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[^\w]|[改换][成为到]|[请在但])$"));
static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"^(?:$|\W|{CHECK}|{WATCH}|[各把给帮向都吧就]|告诉|通知|提醒|发给|汇报|报告|一次|如果)"))
});
/// Words that, left over, may be a schedule or a part of one.
static ABOUT_TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"每[^次，,。]{{0,5}}(?:{UNIT}|[分月年季早晚])|{WEEK_WORD}{DAY_NAME}|工作日|周末|凌晨|早上|上午|中午|下午|晚上|早晚|今晚|明天|隔[天周]|(?:^|[^0-9.])[0-9]{{1,2}} ?(?:点|[:：][0-9]{{2}})|[二两三四五六七八九十]点|(?:{UNIT})(?:{CHECK})?.次"
    ))
});
/// Words that, beside a schedule, may narrow or shift it. `\x02` stands where its phrases were.
static QUALIFIER: LazyLock<Regex> = LazyLock::new(|| {
    let anywhere = format!(
        r"节假日|假期|除外|时区|开始|截止|直到|为止|持续|白天|夜间|今天|小时|分钟|{NUMBER} ?[天周号月]|[2-9两二三四五六七八九十几多] ?[次遍]|(?-u:\b)(?:[ecmp][sd]?t|utc|gmt)(?-u:\b)"
    );
    let before = format!("[不别或隔除下上本这到至]|不[在要]|第.个?|一个|时间|{NUMBER}");
    let after = format!(
        r"[的点半到至或前后左起分刻个+]|[之以][前后]|不|{NUMBER}\s*(?:$|[^\s0-9.元块美欧%以])|[，,(（\s]*\p{{Han}}{{1,4}}时间"
    );
    pattern(&format!(r"{anywhere}|(?:{before})\s*\x02|\x02\s*(?:{after})"))
});

pub fn words_about_time(left_over: &str, has_schedule: bool) -> Option<Match<'_>> {
    ABOUT_TIME.find(left_over).or_else(|| QUALIFIER.find(left_over).filter(|_| has_schedule))
}

/// Finds the runs of adjacent phrases that are meant as a schedule, and where they stand.
pub fn phrases_in(text: &str) -> (Vec<Phrase>, Vec<Range<usize>>) {
    let at_start_of = |text: &str| {
        GRAMMAR.iter().find_map(|(form, reader)| {
            let found = form.captures(text)?;
            Some((reader(&found)?, found[0].len()))
        })
    };
    let (mut phrases, mut spans, mut searched) = (Vec::new(), Vec::new(), 0);
    for (start, first) in text.char_indices() {
        let is_within_number = first.is_numeric() && text[..start].ends_with(|c: char| c.is_numeric() || c == '.');
        if start < searched || first.is_whitespace() || is_within_number {
            continue;
        }
        let (mut run, mut end, mut next) = (Vec::new(), start, start);
        while let Some((found, length)) = at_start_of(&text[next..]) {
            end = next + length;
            next = end + SEPARATOR.find(&text[end..]).map_or(0, |separator| separator.end());
            run.extend(found);
        }
        searched = end;
        let (words, ends_clause) = (&text[start..end], CLAUSE_END.is_match(&text[end..]));
        // 每日 and the like also begin names, as in 每日特价, "the daily special".
        let is_explicit = words.contains(['每', '次']) && (ends_clause || !["每日", "每周", "每月"].contains(&words));
        let is_incidental = spans.is_empty() && matches!(run[..], [Phrase::Times(_) | Phrase::Window(..)]);
        if !run.is_empty() && !is_incidental && (is_explicit || ends_clause && CLAUSE_START.is_match(&text[..start])) {
            phrases.append(&mut run);
            spans.push(start..end);
        }
    }
    // In 每天9点到18点每小时, "every day" adds nothing.
    if phrases.iter().any(|phrase| matches!(phrase, Phrase::Interval { times: 1, seconds } if *seconds < DAY)) {
        phrases.retain(|phrase| *phrase != Phrase::Interval { times: 1, seconds: DAY });
    }
    (phrases, spans)
}

fn interval(found: &Captures) -> Option<Vec<Phrase>> {
    let size = match found["unit"].chars().next()? {
        '秒' => 1,
        '分' => 60,
        '小' | '钟' => HOUR,
        '天' | '日' => DAY,
        _ => WEEK,
    };
    let (every, half) = (found.name("every").map(|every| every.as_str()), found.name("half").map_or(0.0, |_| 0.5));
    let count = match found.name("count").map(|count| count.as_str()) {
        None => every.map(|_| 1.0)?,
        Some("半") => 0.5,
        Some(count) => value_of(count)?,
    };
    // 每隔一天 is every day to some, and every other day to others.
    let is_unclear = every == Some("每隔") && count == 1.0 && size >= DAY;
    let seconds = ((count + half) * f64::from(size)) as u32;
    let times = found.name("times").map_or(Some(1), |times| whole(times.as_str()))?;
    (!is_unclear && seconds.checked_div(times)? > 0).then(|| vec![Phrase::Interval { times, seconds }])
}

fn except(found: &Captures) -> Option<Vec<Phrase>> {
    Some(vec![Phrase::Except(days_in(&found["days"])?)])
}

fn days_in(list: &str) -> Option<Days> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!("(工作日)|(周末|双休日)|({DAY_NAME})(?:{THROUGH}{WEEK_WORD}?({DAY_NAME}))?"))
    });
    let position =
        |name: Match| "日一二三四五六天".chars().position(|day| name.as_str().starts_with(day)).map(|at| at % 7);
    let mut days = 0;
    for item in ITEM.captures_iter(list) {
        days |= match (item.get(1), item.get(2)) {
            (Some(_), _) => 0b011_1110,
            (_, Some(_)) => 0b100_0001,
            _ => Days::from_to(position(item.get(3)?)?, position(item.get(4).or(item.get(3))?)?).0,
        };
    }
    Some(Days(days))
}

/// Not every month has a 29th.
fn monthly(found: &Captures) -> Option<Vec<Phrase>> {
    let day = match found.name("day") {
        Some(day) => Some(whole(day.as_str()).filter(|day| (1..=28).contains(day))?.to_string()),
        None => found.name("first").map(|_| "1".into()).or(found.name("last").map(|_| "L".into())),
    };
    Some(std::iter::once(Phrase::Monthly).chain(day.map(Phrase::DayOfMonth)).collect())
}

fn day_part(found: &Captures) -> Option<Vec<Phrase>> {
    // A time after it has been refused already, as one that does not fit this part of the day.
    if found.name("time").is_some() {
        return None;
    }
    Some(vec![Phrase::Part(match found.name("part").or(found.name("short"))?.as_str() {
        "下午" => DayPart::Afternoon,
        "傍晚" | "晚上" | "晚" => DayPart::Evening,
        "夜里" => DayPart::Night,
        _ => DayPart::Morning,
    })])
}

fn window(found: &Captures) -> Option<Vec<Phrase>> {
    let [from, to] = ["from", "to"].map(|end| CLOCK.captures(&found[end]).and_then(|time| clock(&time, None)));
    Some(vec![Phrase::Window(from?, to?)])
}

fn times_of_day(found: &Captures) -> Option<Vec<Phrase>> {
    let (mut times, mut part) = (Vec::<Clock>::new(), None);
    for written in CLOCK.captures_iter(&found["times"]) {
        // In 下午2点和5点 the part of the day holds for both. In 上午9点和5点 it may not.
        let time = clock(&written, part)?;
        if written.name("part").is_none() && part.is_some() && time.hour <= times.last()?.hour {
            return None;
        }
        part = written.name("part").map(|part| part.as_str()).or(part);
        times.push(time);
    }
    let is_24_hour = part.is_none() && times.iter().any(|time| time.hour > 12);
    let times: Vec<_> =
        times.into_iter().map(|time| Clock { is_24_hour: time.is_24_hour || is_24_hour, ..time }).collect();
    // The small hours of a night may belong to either day.
    let is_night = part.is_some_and(|part| part.contains(['晚', '夜'])) && times.last()?.hour < 6;
    let daily = found.name("every").map(|_| Phrase::Interval { times: 1, seconds: DAY });
    Some(
        daily
            .into_iter()
            .chain(is_night.then_some(Phrase::Part(DayPart::Night)))
            .chain([Phrase::Times(times)])
            .collect(),
    )
}

fn clock(found: &Captures, earlier_part: Option<&str>) -> Option<Clock> {
    let minute = match found.name("fraction").map(|fraction| fraction.as_str()) {
        Some("半") => 30,
        Some("一刻") => 15,
        Some(_) => 45,
        None => found.name("minute").or(found.name("digits")).map_or(Some(0), |minute| whole(minute.as_str()))?,
    };
    let (part, written) = (found.name("part").map(|part| part.as_str()).or(earlier_part), whole(&found["hour"])?);
    let hour = match (part, written) {
        (None, 0..=24) | (Some("下午" | "傍晚" | "晚上" | "晚" | "夜里" | "半夜"), 13..=24) => written % 24,
        (Some("凌晨" | "半夜" | "夜里" | "晚上" | "晚"), 0 | 12) => 0,
        (Some("凌晨" | "半夜" | "夜里"), 1..=6) | (Some("清晨" | "早上" | "早晨" | "早" | "上午"), 1..=11) => {
            written
        }
        (Some("中午"), 11..=13) | (Some("下午"), 12) => written,
        (Some("中午"), 1 | 2) | (Some("下午"), 1..=8) | (Some("傍晚" | "晚上" | "晚" | "夜里" | "半夜"), 5..=11) => {
            written + 12
        }
        _ => return None,
    };
    let is_24_hour = part.is_some() || written > 12 || found["hour"].starts_with(['0', '零']);
    (minute < 60).then_some(Clock { hour, minute, is_24_hour })
}
