//! The script of a built-in watch. It is made from the task's fields, and only calls a reader.

use serde_json::json;

use crate::domain::{ChangeKind, Fault, Filter, Watch, WatchKind};

/// The line after which recorded steps go.
pub const OPENING: &str = "  await page.goto(context.url);\n";
const SIGNATURE: &str = "async function run(page, context) {\n";

/// `scope` is the code of a locator for what the user has picked, such as `getByTestId('price')`.
pub fn script(watch: &Watch, scope: Option<&str>) -> String {
    let opening = if watch.kind == Some(WatchKind::Up) { "" } else { OPENING };
    format!("{SIGNATURE}{opening}{}", ending(watch, scope))
}

/// The script's last statement, and its closing brace.
pub fn ending(watch: &Watch, scope: Option<&str>) -> String {
    if !watch.filters.is_empty() {
        let filters = watch.select.iter().cloned().map(Filter::Select).chain(watch.filters.iter().cloned());
        let lines: String = filters.map(|filter| format!("    {},\n", json!(filter))).collect();
        return format!("  return page.lines({{ filters: [\n{lines}  ] }});\n}}\n");
    }
    let filter = watch.select.as_ref().filter(|select| select.starts_with("jq:"));
    let on = match (watch.select.as_ref().filter(|_| filter.is_none()), scope) {
        (Some(selector), _) => format!("page.locator({})", json!(selector)),
        (None, Some(code)) => format!("page.{code}"),
        (None, None) => "page".into(),
    };
    let kind = watch.kind.unwrap_or(WatchKind::Page);
    let wants_price = kind == WatchKind::Price
        || watch.has_number_condition()
        || watch.tell_of.contains(&ChangeKind::Price)
        || !watch.only_if.is_empty();
    // A shop may hide the price of what is sold out, which a reader accepts only if it reads the stock too.
    let wants_stock = watch.wanted_stock().is_some() || watch.has_rules();
    let fields = [("'price'", wants_price), ("'inStock'", wants_stock)].into_iter().filter(|(_, is_wanted)| *is_wanted);
    let own = match kind {
        WatchKind::Price | WatchKind::Stock => {
            Some(format!("fields: [{}]", fields.map(|(name, _)| name).collect::<Vec<_>>().join(", ")))
        }
        WatchKind::Items => Some(format!("pages: {}", watch.pages.unwrap_or(Watch::USUAL_PAGES))),
        _ => None,
    };
    let named = [
        ("variant", watch.variant.as_ref()),
        ("label", watch.label.as_ref()),
        ("section", watch.section.as_ref()),
        ("select", filter),
    ];
    let named = named.into_iter().filter_map(|(name, text)| Some(format!("{name}: {}", json!(text?))));
    let options = own.into_iter().chain(named).collect::<Vec<_>>().join(", ");
    let options = if options.is_empty() { options } else { format!("{{ {options} }}") };
    let shows = |patterns: &[String], joiner: &str| {
        let call = |pattern: &String| {
            format!(
                "await {on}.shows({{ pattern: {} }}{}{options})",
                json!(pattern),
                if options.is_empty() { "" } else { ", " }
            )
        };
        patterns.iter().map(call).collect::<Vec<_>>().join(joiner)
    };
    let (wanted, unwanted) = (shows(&watch.matching, " && "), shows(&watch.not_matching, " || "));
    let result = match kind {
        WatchKind::Price | WatchKind::Stock => format!("{on}.offer({options})"),
        WatchKind::Items => format!("{on}.newItems({options})"),
        WatchKind::Page => format!("{on}.lines({options})"),
        WatchKind::Value => format!("{on}.value({options})"),
        WatchKind::Up => "page.isUp(context.url)".into(),
        WatchKind::Text if wanted.is_empty() || unwanted.is_empty() => format!("{{ shown: {wanted}{unwanted} }}"),
        WatchKind::Text => format!("{{ shown: {wanted}, unwantedShown: {unwanted} }}"),
    };
    format!("  return {result};\n}}\n")
}

/// A built-in watch's script, taken apart. Its locator may have been picked or mended, and steps may come before it.
pub struct Parts<'a> {
    steps: &'a str,
    scope: Option<&'a str>,
}

/// None if the script does not end as `watch` would have it.
pub fn parts_of<'a>(source: &'a str, watch: &Watch) -> Option<Parts<'a>> {
    watch.kind?;
    let (steps, last) = source.split_at(source.rfind("\n  return ")? + 1);
    if last == ending(watch, None) {
        return Some(Parts { steps, scope: None });
    }
    let unselected = Watch { select: None, ..watch.clone() };
    let model = ending(&unselected, Some("\0"));
    let (before, after) = model.split_once('\0')?;
    let scope = last.strip_prefix(before)?.split_once(after.split('\0').next()?)?.0;
    (last == ending(&unselected, Some(scope))).then_some(Parts { steps, scope: Some(scope) })
}

/// The script once a task's fields have changed from `old` to `new`. A user's own script stays as it is.
pub fn after_change(source: &str, old: &Watch, new: &Watch) -> Result<String, Fault> {
    let Some(Parts { steps, scope }) = parts_of(source, old) else {
        let reading = |watch: &Watch| {
            (watch.select.clone(), watch.section.clone(), watch.variant.clone(), watch.pages, watch.filters.clone())
        };
        return if reading(old) == reading(new) || !new.directs_reader() {
            Ok(source.into())
        } else {
            Err(own_script())
        };
    };
    let (was_up, is_up) = (old.kind == Some(WatchKind::Up), new.kind == Some(WatchKind::Up));
    let is_same_place = old.select == new.select
        && new.filters.is_empty()
        && (old.kind == new.kind || new.kind == Some(WatchKind::Value));
    match new.kind {
        None => Err(Fault::usage(
            "A built-in watch must watch something. Give --watch another value, or use `errand edit`.",
        )),
        _ if was_up || is_up && steps == format!("{SIGNATURE}{OPENING}") => Ok(script(new, None)),
        _ if is_up => Err(own_script()),
        _ if ending(old, None) == ending(new, None) => Ok(source.into()),
        // A mended locator stands for the selector that the user gave.
        _ => Ok(match scope.filter(|_| is_same_place) {
            Some(scope) => format!("{steps}{}", ending(&Watch { select: None, ..new.clone() }, Some(scope))),
            None => format!("{steps}{}", ending(new, None)),
        }),
    }
}

pub fn own_script() -> Fault {
    Fault::usage(
        "This task has a script of its own, which decides what is read. Edit the script, or give only conditions such as --below and --matching.",
    )
}

#[cfg(test)]
#[test]
fn a_change_of_fields_keeps_steps_and_picks() {
    let price = Watch { kind: Some(WatchKind::Price), ..Watch::default() };
    let source = script(&price, Some("getByText('a')")).replace(OPENING, "  await steps();\n");
    let limited = Watch { below: "20".parse().ok(), ..price.clone() };
    assert_eq!(after_change(&source, &price, &limited).unwrap(), source);
    let stocked = Watch { stock: Some(crate::domain::Stock::In), ..limited };
    let changed = after_change(&source, &price, &stocked).unwrap();
    assert!(
        changed.ends_with("await steps();\n  return page.getByText('a').offer({ fields: ['price', 'inStock'] });\n}\n")
    );
    let edited = source.replace("return ", "return await ");
    assert_eq!(after_change(&edited, &price, &stocked).unwrap(), edited);
    assert!(after_change(&edited, &price, &Watch { variant: Some("M".into()), ..price.clone() }).is_err());
}
