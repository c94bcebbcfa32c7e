//! changedetection.io's browser steps, as lines of script.

use serde_json::{Value, json};

use super::super::watch::{ForeignWatch, is_template, number};
use crate::{
    domain::{Grant, Host, Name, SiteSecret, parse_address, text},
    policy::security::guard,
};

/// How long a step waits for an element that need not be there. To changedetection.io, no text need be there.
const OPTIONAL_MS: u32 = 4000;

pub fn add(watch: &mut ForeignWatch, steps: &Value) {
    let mut site = watch.url().as_ref().and_then(Host::of);
    for step in steps.as_array().into_iter().flatten() {
        let [operation, selector, value] =
            ["operation", "selector", "optional_value"].map(|key| step[key].as_str().unwrap_or_default());
        if ["", "Choose one"].contains(&operation) || operation == "Goto site" && watch.steps.is_empty() {
            continue;
        }
        let is_usable = !is_template(selector) && !is_template(value);
        match is_usable.then(|| line(watch, &mut site, operation, selector.trim(), value)).flatten() {
            Some(line) => watch.steps.extend(Some(line).filter(|line| !line.is_empty())),
            None => watch.lose(format!("the step \"{operation}\"{}", if is_usable { "" } else { " with a template" })),
        }
    }
}

/// `site` is the host of the page that the steps are on.
fn line(
    watch: &mut ForeignWatch,
    site: &mut Option<Host>,
    operation: &str,
    selector: &str,
    value: &str,
) -> Option<String> {
    let selector =
        if selector.starts_with('/') { format!("xpath={selector}") } else { selector.replacen("xpath:", "xpath=", 1) };
    let (element, words) = (format!("page.locator({}).first()", json!(selector)), json!(value));
    let with_words = format!("page.getByText({words}).first()");
    Some(match operation {
        "Goto site" => "await page.goto(context.url);".into(),
        "Goto URL" => {
            let url = parse_address(value).ok()?;
            *site = Host::of(&url);
            let is_elsewhere = *site != watch.url().as_ref().and_then(Host::of);
            let host = site.clone().filter(|_| is_elsewhere).map(Grant::Host);
            let needed: Vec<Grant> = host.into_iter().chain(guard::sensitive_route(&url).map(Grant::Path)).collect();
            watch.grants = watch.grants.with(&needed);
            format!("await page.goto({});", json!(url))
        }
        "Click element" => format!("await {element}.click();"),
        "Click element if exists" => format!("await {element}.click({{ timeout: {OPTIONAL_MS} }}).catch(() => {{}});"),
        "Click element containing text" | "Click element containing text if exists" => {
            format!("await {with_words}.click({{ timeout: {OPTIONAL_MS} }}).catch(() => {{}});")
        }
        "Click X,Y" => {
            let (x, y) = value.split_once(',')?;
            format!("await page.mouse.click({}, {});", number(&x.into())?, number(&y.into())?)
        }
        "Enter text in field"
            if text::pattern(r"(?i)pass(?:word|wd|code|phrase|\b)|pwd|secret|token|\bpin\b").is_match(&selector)
                && !value.is_empty() =>
        {
            let secret = SiteSecret { site: site.clone()?, value: value.to_owned().into() };
            let place = text::checksum(&format!("{} {} {}", watch.title, watch.address, watch.steps.len()));
            let name: Name = format!("{}-{}", Name::from_words(&secret.site.to_string()), &place[..6]).parse().ok()?;
            watch.grants.secrets.insert(name.clone());
            watch.extras.secrets.push((name.clone(), secret));
            format!("await {element}.fill(context.secret({}));", json!(name))
        }
        "Enter text in field" => format!("await {element}.fill({words});"),
        "Select by label" | "<select> by option text" => format!("await {element}.selectOption({{ label: {words} }});"),
        "Check checkbox" => format!("await {element}.check();"),
        "Uncheck checkbox" => format!("await {element}.uncheck();"),
        "Press Enter" => "await page.keyboard.press('Enter');".into(),
        "Scroll down" => "await page.scroll(600);".into(),
        "Wait for seconds" => format!("await page.waitForTimeout({});", number(&value.into()).unwrap_or(1.0) * 1000.0),
        "Wait for text" => format!("await page.getByText({words}).filter({{ visible: true }}).first().waitFor();"),
        "Wait for text in element" => format!("await {element}.filter({{ hasText: {words} }}).waitFor();"),
        "Remove elements" if watch.task_options.watch.kind.is_none() => {
            let selector = if selector.starts_with("xpath=") { selector.replacen('=', ":", 1) } else { selector };
            watch.filter(
                super::text::selector(&selector).map(|own| format!("remove {own}")),
                "the step \"Remove elements\"",
            );
            String::new()
        }
        _ => return None,
    })
}
