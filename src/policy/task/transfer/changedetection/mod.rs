//! changedetection.io's watches, in the layout of its `url-watches.json`.

mod jsonpath;
mod steps;
mod text;

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{
    ImportedTasks, field, unreadable,
    watch::{self, ForeignWatch, is_set, is_template, number, texts},
};
use crate::domain::{
    ChangeKind, Channel, Fault, FetchMode, Hours, Measure, Name, Options, Relation, Rule, Schedule, Share, Test,
    WatchKind,
};

const USUAL_SECONDS: u32 = 3 * 3600;
const UNMATCHED: &[(&str, &str)] = &[
    ("body", "the request's body"),
    ("ignore_status_codes", "reading pages that answer with an error"),
    ("link_to_open", "the other link to open"),
    ("llm_intent", "the model's filter (see --judge)"),
    ("llm_change_summary", "the model's summary (see --judge)"),
    ("proxy", "the proxy (see --proxy)"),
    ("webdriver_js_execute_code", "JavaScript to run in the page"),
];
const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// What holds for one watch.
struct Settings<'a> {
    own: &'a Value,
    /// Those that it was given, and then those that match its address.
    tags: Vec<&'a Value>,
    application: &'a Value,
    requests: &'a Value,
}

impl<'a> Settings<'a> {
    fn of(own: &'a Value, address: &str, settings: &'a Value) -> Self {
        let (application, given) = (&settings["application"], texts(&own["tags"]));
        let others = application["tags"].as_object().into_iter().flatten().filter(|(id, _)| !given.contains(id));
        let matching = others.map(|(_, tag)| tag).filter(|tag| matches(&tag["url_match_pattern"], address));
        let tags = given.iter().map(|id| &application["tags"][id]).chain(matching).collect();
        Self { own, tags, application, requests: &settings["requests"] }
    }

    /// The watch's own, its tags' and everyone's.
    fn all(&self, key: &str) -> Vec<String> {
        let tagged = self.tags.iter().map(|tag| &tag[key]);
        let lists = [&self.own[key]].into_iter().chain(tagged).chain([&self.application[format!("global_{key}")]]);
        let mut seen = std::collections::HashSet::new();
        lists.flat_map(texts).filter(|text| seen.insert(text.clone())).collect()
    }

    /// For notifications: the watch's own, or else a tag's, or else everyone's.
    fn nearest(&self, key: &str) -> &'a Value {
        let tags = self.tags.iter().copied().filter(|tag| tag["notification_muted"] != true);
        let mut values = [self.own].into_iter().chain(tags).chain([self.application]).map(|level| &level[key]);
        values.find(|value| is_set(value)).unwrap_or(&Value::Null)
    }
}

/// With `*`, `?` or `[` the pattern is one for the whole address, and else a part of it.
fn matches(pattern: &Value, address: &str) -> bool {
    let (pattern, address) = (pattern.as_str().unwrap_or_default().trim().to_lowercase(), address.to_lowercase());
    if !pattern.contains(['*', '?', '[']) {
        return !pattern.is_empty() && address.contains(&pattern);
    }
    let signs = [(r"\*", ".*"), (r"\?", "."), (r"\[!", "[^"), (r"\[", "["), (r"\]", "]"), (r"\-", "-")];
    let source = signs.iter().fold(regex::escape(&pattern), |source, (sign, meaning)| source.replace(sign, meaning));
    regex::Regex::new(&format!("^{source}$")).is_ok_and(|expression| expression.is_match(&address))
}

pub fn read(file: &Value) -> Result<ImportedTasks, Fault> {
    let (mut imported, mut watches) = (ImportedTasks::default(), Vec::new());
    for (id, old) in field::<Map<String, Value>>(file, "/watching")? {
        let address = old["url"].as_str().ok_or_else(|| unreadable(&format!("watching.{id}.url is missing")))?;
        watches.push(watch(address, &Settings::of(&old, address, &file["settings"])));
    }
    watch::load(watches, &mut imported);
    Ok(imported)
}

fn watch(address: &str, settings: &Settings) -> ForeignWatch {
    let (old, application) = (settings.own, settings.application);
    let source = address.strip_prefix("source:");
    let title = ["title", "page_title"].iter().find_map(|key| texts(&old[*key]).pop());
    let mut watch = ForeignWatch {
        title: title.unwrap_or_default(),
        address: source.unwrap_or(address).into(),
        ..ForeignWatch::default()
    };
    for (_, what) in UNMATCHED.iter().filter(|(key, _)| is_set(&old[*key]) && old[*key] != "no-proxy") {
        watch.lose(*what);
    }
    if let Some(method) = old["method"].as_str().filter(|method| *method != "GET") {
        watch.lose(format!("the method {method}"));
    }
    match old["processor"].as_str() {
        Some("restock_diff") => add_offer(&mut watch, settings),
        None | Some("text_json_diff") => {}
        Some(other) => watch.lose(format!("the processor {other} (the text is compared instead)")),
    }
    steps::add(&mut watch, &old["browser_steps"]);
    if watch.task_options.watch.kind.is_none() {
        text::add(&mut watch, settings, source.is_some());
    }
    add_times(&mut watch, settings);
    add_alerts(&mut watch, settings);

    let fetcher =
        old["fetch_backend"].as_str().filter(|name| *name != "system").or(application["fetch_backend"].as_str());
    if fetcher == Some("html_requests") && watch.steps.is_empty() {
        watch.options.fetch = Some(FetchMode::Http);
        watch.task_options.screenshot = false;
    } else if let Some(seconds) = number(&old["webdriver_delay"]).filter(|seconds| *seconds > 0.0) {
        watch.steps.push(format!("await page.waitForTimeout({});", seconds * 1000.0));
    } else if !watch.steps.is_empty() {
        watch.steps.push("await page.waitForLoadState('networkidle', { timeout: 5000 }).catch(() => {});".into());
    }
    let in_file = old["headers_file"].as_str().unwrap_or_default().lines().filter(|line| !line.starts_with('#'));
    watch.add_headers(&old["headers"]);
    watch.add_headers(&in_file.filter_map(|line| line.split_once(':')).collect());
    let old_tags = old["tag"].as_str().unwrap_or_default().split(',').filter(|_| !is_set(&old["tags"]));
    let titles = settings.tags.iter().filter_map(|tag| tag["title"].as_str()).chain(old_tags);
    watch.task_options.tags = titles.filter(|title| !title.trim().is_empty()).map(Name::from_words).collect();
    add_snapshot(&mut watch, &old["last_snapshot"]);
    watch
}

fn add_snapshot(watch: &mut ForeignWatch, snapshot: &Value) {
    let at = snapshot["at"].as_i64().and_then(|seconds| Timestamp::from_second(seconds).ok());
    let Some((at, text)) = at.zip(snapshot["text"].as_str()) else {
        return if snapshot.is_null() {
        } else {
            watch.lose("the last snapshot")
        };
    };
    let offer = crate::domain::text::pattern(r"^In Stock: (\w+) - Price: ?([\d.]*)").captures(text);
    let own = &watch.task_options.watch;
    let result = match offer.filter(|_| own.kind.is_some()) {
        Some(offer) if own.kind == Some(WatchKind::Stock) => serde_json::json!({"inStock": &offer[1] == "True"}),
        Some(offer) => serde_json::json!({"price": offer[2].parse::<f64>().ok(), "inStock": &offer[1] != "False"}),
        None => text.lines().map(crate::domain::text::one_line).filter(|line| !line.is_empty()).collect(),
    };
    watch.extras.snapshot = Some((at, result));
}

/// A tag can override a watch's own settings, which have been kept in three places over the years.
fn add_offer(watch: &mut ForeignWatch, settings: &Settings) {
    let old = settings.own;
    let given = settings.tags.iter().take(texts(&old["tags"]).len());
    let tag = given.copied().find(|tag| tag["overrides_watch"] == true);
    let places = ["processor_config_restock_diff", "restock_settings"].map(|key| &tag.unwrap_or(old)[key]);
    let found = places.into_iter().find(|place| place.as_object().is_some_and(|fields| !fields.is_empty()));
    let rules = found.unwrap_or(old);
    let follows_price =
        found.map_or(old["follow_price_changes"] != false, |rules| is_set(&rules["follow_price_changes"]));
    let usual = if old["in_stock_only"] == false { "all_changes" } else { "in_stock_only" };
    let stock = rules["in_stock_processing"].as_str().unwrap_or(if found.is_some() { "off" } else { usual });
    // A page that has shown stock and no price would fail a watch for its price.
    let lacks_price = old["restock"]["in_stock"] == true && number(&old["restock"]["price"]).is_none();
    let follows_price = follows_price && !lacks_price;
    let kinds = [
        (ChangeKind::Price, follows_price),
        (ChangeKind::Restock, stock != "off"),
        (ChangeKind::Sellout, stock == "all_changes"),
    ];
    let own = &mut watch.task_options.watch;
    own.kind = Some(if follows_price { WatchKind::Price } else { WatchKind::Stock });
    own.tell_of = kinds.into_iter().filter(|(_, is_told)| *is_told).map(|(kind, _)| kind).collect();
    if follows_price {
        let amount = |key: &str| number(&rules[key]).filter(|amount| *amount > 0.0);
        let limits = [("price_change_min", Relation::Below), ("price_change_max", Relation::Above)].into_iter();
        let tests: Vec<Test> =
            limits.filter_map(|(key, relation)| Some(Test::Compare(Measure::Number, relation, amount(key)?))).collect();
        own.only_if.extend((!tests.is_empty()).then_some(Rule(tests)));
        own.min_change = amount("price_change_threshold_percent").map(Share);
    }
    if own.tell_of.is_empty() {
        watch.lose("following neither price nor stock (a restock is told)");
    } else if lacks_price && found.is_some_and(|rules| is_set(&rules["follow_price_changes"])) {
        watch.lose("following a price that the page has not shown");
    }
}

fn add_times(watch: &mut ForeignWatch, Settings { own: old, application, requests, .. }: &Settings) {
    let is_usual = old["time_between_check_use_default"] == true;
    let own_time = seconds(&old["time_between_check"]).filter(|_| !is_usual);
    let seconds = own_time.or(seconds(&requests["time_between_check"])).unwrap_or(USUAL_SECONDS);
    match Schedule::every(&format!("{seconds}s")) {
        Ok(schedule) if old["paused"] != true => watch.schedule = schedule,
        Ok(schedule) => watch.lose(format!("the schedule of a paused watch ({schedule})")),
        Err(_) => watch.lose(format!("the interval of {seconds} s")),
    }
    let limit = &(if is_usual { requests } else { old })["time_schedule_limit"];
    if limit["enabled"] != true {
        return;
    }
    let days: Vec<&Value> = DAYS.iter().map(|day| &limit[*day]).filter(|day| day["enabled"] == true).collect();
    let is_uniform = days.windows(2).all(|pair| hours_of(pair[0]) == hours_of(pair[1]));
    let zone = texts(&limit["timezone"]).pop().or(texts(&application["scheduler_timezone_default"]).pop());
    watch.task_options.hours = days.first().filter(|_| is_uniform).and_then(|day| hours_of(day));
    watch.task_options.zone = watch.task_options.hours.map(|_| zone.unwrap_or("UTC".into()));
    if !is_uniform || days.len() < DAYS.len() {
        watch.lose("times that differ by the day of the week (see --cron)");
    }
}

/// None for the whole day.
fn hours_of(day: &Value) -> Option<Hours> {
    let from: jiff::civil::Time = day["start_time"].as_str()?.parse().ok()?;
    let [hours, minutes] = ["hours", "minutes"].map(|unit| number(&day["duration"][unit]).unwrap_or(0.0));
    let to = from.wrapping_add(jiff::SignedDuration::from_mins((hours * 60.0 + minutes).clamp(0.0, 1440.0) as i64));
    format!("{}-{}", from.strftime("%H:%M"), to.strftime("%H:%M")).parse().ok()
}

fn add_alerts(watch: &mut ForeignWatch, settings: &Settings) {
    watch.task_options.screenshot = settings.own["notification_screenshot"] == true;
    if settings.own["notification_muted"] == true || settings.application["all_muted"] == true {
        watch.task_options.channels.insert(Name::from_words(Channel::INBOX));
        return;
    }
    for address in texts(settings.nearest("notification_urls")).iter().filter(|line| !line.starts_with('#')) {
        let scheme = address.split_once("://").map_or("", |(scheme, _)| scheme);
        match Channel::from_url(address) {
            _ if is_template(address) => watch.lose(format!("the {scheme}:// notification with a template")),
            Ok(channel) => watch.extras.channels.push(channel),
            Err(_) => watch.lose(format!("the {scheme}:// notification (see `errand channel add --help`)")),
        }
    }
    for (key, option, usual) in [
        ("notification_title", "alert-title", "ChangeDetection.io Notification"),
        ("notification_body", "alert-body", "{{watch_url}} had a change."),
    ] {
        let Some(template) = settings.nearest(key).as_str().filter(|text| !text.starts_with(usual)) else { continue };
        if wording(template).is_none_or(|text| watch.task_options.set(option, &text).is_err()) {
            watch.lose(format!("the {} (see --{option})", key.replace('_', " ")));
        }
    }
}

/// None for a template with logic or HTML, or with a token that has no equal.
fn wording(template: &str) -> Option<String> {
    let tokens = crate::domain::text::pattern(r"\{\{\s*([\w.]+)\s*\}\}");
    let text = tokens.replace_all(template.trim(), |token: &regex::Captures| match &token[1] {
        "watch_url" => "{url}",
        "watch_title" => "{task}",
        "diff" | "diff_clean" | "diff_full" | "diff_patch" => "{message}",
        "current_snapshot" => "{result}",
        "prev_snapshot" => "{old}",
        "restock.price" => "{price}",
        "restock.last_price" | "restock.previous_price" => "{old.price}",
        "restock.in_stock" => "{inStock}",
        _ => "{{",
    });
    (!is_template(&text) && !text.contains("</")).then(|| text.lines().collect::<Vec<_>>().join(r"\n"))
}

fn seconds(time: &Value) -> Option<u32> {
    let units = [("weeks", 604_800), ("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1)];
    let parts = units.map(|(unit, size)| (number(&time[unit]).unwrap_or(0.0) as u64).saturating_mul(size));
    parts.into_iter().fold(0, u64::saturating_add).try_into().ok().filter(|seconds| *seconds > 0)
}
