//! The few Rust functions that the prelude is given. Scripts never see them.

use std::cell::RefCell;

use icu_collator::{
    Collator, CollatorBorrowed, CollatorPreferences,
    options::{CaseLevel, CollatorOptions, Strength},
    preferences::CollationNumericOrdering,
};
use icu_locale_core::Locale;
use rquickjs::{Ctx, Function, Object};
use serde_json::json;
use url::{Url, form_urlencoded, quirks};

use super::worker::{read_line, write_line};
use crate::domain::price;

pub fn install<'js>(ctx: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
    let native = Object::new(ctx.clone())?;
    native.set("send", Function::new(ctx.clone(), write_line)?)?;
    native.set("receive", Function::new(ctx.clone(), read_line)?)?;
    native.set("parsePrice", Function::new(ctx.clone(), |text: String| json!(price::parse(&text)).to_string())?)?;
    native.set("parseUrl", Function::new(ctx.clone(), parse_url)?)?;
    native.set("setUrlPart", Function::new(ctx.clone(), set_url_part)?)?;
    native.set("parseQuery", Function::new(ctx.clone(), parse_query)?)?;
    native.set("encodeQuery", Function::new(ctx.clone(), encode_query)?)?;
    native.set("compare", Function::new(ctx.clone(), compare)?)?;
    Ok(native)
}

/// Loads the zone that `Date` uses, while files can still be opened.
pub fn set_time_zone(zone: Option<&str>) {
    unsafe extern "C" {
        fn tzset();
    }
    // SAFETY: a worker has one thread, so nothing reads the environment meanwhile.
    unsafe {
        std::env::set_var("TZ", zone.filter(|zone| !zone.contains('\0')).unwrap_or(":/etc/localtime"));
        tzset();
    }
}

fn parse_url(text: String, base: Option<String>) -> Option<String> {
    let url = base.map_or_else(|| Url::parse(&text), |base| Url::parse(&base)?.join(&text)).ok()?;
    let parts = json!({
        "href": quirks::href(&url), "origin": quirks::origin(&url), "protocol": quirks::protocol(&url),
        "username": quirks::username(&url), "password": quirks::password(&url), "host": quirks::host(&url),
        "hostname": quirks::hostname(&url), "port": quirks::port(&url), "pathname": quirks::pathname(&url),
        "search": quirks::search(&url), "hash": quirks::hash(&url),
    });
    Some(parts.to_string())
}

/// As in a browser, a value that does not fit is ignored.
fn set_url_part(href: String, part: String, value: String) -> String {
    let Ok(mut url) = Url::parse(&href) else { return href };
    match part.as_str() {
        "protocol" => _ = quirks::set_protocol(&mut url, &value),
        "username" => _ = quirks::set_username(&mut url, &value),
        "password" => _ = quirks::set_password(&mut url, &value),
        "host" => _ = quirks::set_host(&mut url, &value),
        "hostname" => _ = quirks::set_hostname(&mut url, &value),
        "port" => _ = quirks::set_port(&mut url, &value),
        "pathname" => quirks::set_pathname(&mut url, &value),
        "search" => quirks::set_search(&mut url, &value),
        "hash" => quirks::set_hash(&mut url, &value),
        _ => _ = quirks::set_href(&mut url, &value),
    }
    url.into()
}

fn parse_query(query: String) -> Vec<Vec<String>> {
    form_urlencoded::parse(query.as_bytes()).map(|(key, value)| vec![key.into(), value.into()]).collect()
}

fn encode_query(text: String) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

type Collation = (String, bool, String);

/// `localeCompare`. A sort asks thousands of times, so the last collator is kept.
fn compare(a: String, b: String, locale: String, numeric: bool, sensitivity: String) -> i32 {
    thread_local!(static LAST: RefCell<Option<(Collation, CollatorBorrowed<'static>)>> = const { RefCell::new(None) });
    let wanted = (locale, numeric, sensitivity);
    LAST.with_borrow_mut(|last| {
        if last.as_ref().is_none_or(|(collation, _)| *collation != wanted) {
            *last = collator(&wanted).map(|collator| (wanted, collator));
        }
        last.as_ref().map_or_else(|| a.cmp(&b), |(_, collator)| collator.compare(&a, &b)) as i32
    })
}

fn collator((locale, numeric, sensitivity): &Collation) -> Option<CollatorBorrowed<'static>> {
    let mut preferences = CollatorPreferences::from(locale.parse::<Locale>().unwrap_or(Locale::UNKNOWN));
    if *numeric {
        preferences.numeric_ordering = Some(CollationNumericOrdering::True);
    }
    let mut options = CollatorOptions::default();
    options.strength = Some(match sensitivity.as_str() {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    Collator::try_new(preferences, options).ok()
}
