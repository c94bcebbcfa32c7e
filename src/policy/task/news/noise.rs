//! Whatever differs between two loads in a row is not news.

use serde_json::Value;

use super::Comparison;
use crate::domain::text::likeness;

/// Beyond this many restless items, they are paired by their order and not by their likeness.
const MOST_PAIRED: usize = 100;
const ALIKE: f64 = 0.5;

/// `first`, with the baseline's values in the places where it and `second` disagree.
pub fn steady(comparison: &Comparison, baseline: &Value, first: &Value, second: &Value) -> Value {
    match (baseline, first, second) {
        _ if comparison.same(first, second) => first.clone(),
        (Value::Object(old), Value::Object(first), Value::Object(second)) => {
            let keys = first.keys().chain(old.keys().filter(|key| !first.contains_key(*key)));
            let field = |key: &String| {
                let [old, first, second] = [old, first, second].map(|side| side.get(key).unwrap_or(&Value::Null));
                (key.clone(), steady(comparison, old, first, second))
            };
            keys.map(field).collect()
        }
        (Value::Array(old), Value::Array(first), Value::Array(second)) => {
            steady_list(comparison, old, first, second).into()
        }
        (Value::String(old), Value::String(one), Value::String(other))
            if is_same_around_noise(old, one, other) == Some(false) =>
        {
            first.clone()
        }
        _ => baseline.clone(),
    }
}

fn steady_list(comparison: &Comparison, old: &[Value], first: &[Value], second: &[Value]) -> Vec<Value> {
    let owned = |items: Vec<&Value>| items.into_iter().cloned().collect::<Vec<_>>();
    let (restless, mut others) = (owned(comparison.missing(first, second)), owned(comparison.missing(second, first)));
    let mut items = owned(comparison.missing(first, &restless));
    let mut absent = owned(comparison.missing(old, &items));
    for item in &restless {
        let other = take_likest(&mut others, item);
        let is_one_thing = other.as_ref().is_some_and(|other| alike(item, other) >= ALIKE);
        let was_there = absent.iter().take(MOST_PAIRED).any(|old| alike(item, old) >= ALIKE);
        match other.filter(|_| is_one_thing) {
            Some(other) if was_there => {
                items.extend(take_likest(&mut absent, item).map(|old| steady(comparison, &old, item, &other)))
            }
            // A new item with a restless part.
            Some(_) => items.push(item.clone()),
            None => items.extend(take_likest(&mut absent, item)),
        }
    }
    // The first load may have been drawn only in part.
    items.extend(owned(comparison.missing(&absent, &owned(comparison.missing(&absent, &others)))));
    items
}

fn alike(a: &Value, b: &Value) -> f64 {
    let words = |value: &Value| match value {
        Value::Object(fields) => fields.values().map(ToString::to_string).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    };
    likeness(&words(a), &words(b))
}

fn take_likest(among: &mut Vec<Value>, item: &Value) -> Option<Value> {
    let scored = among.iter().take(MOST_PAIRED).map(|other| alike(item, other)).enumerate();
    let (at, _) = scored.rev().max_by(|(_, a), (_, b)| a.total_cmp(b))?;
    Some(among.remove(at))
}

/// Whether `old` has the words that the two loads agree on, and no others but where they disagree.
/// None if they agree on too little to tell.
fn is_same_around_noise(old: &str, first: &str, second: &str) -> Option<bool> {
    let [old, first, second] = [old, first, second].map(|text| text.split_whitespace().collect::<Vec<_>>());
    let runs = similar::capture_diff_slices(similar::Algorithm::Myers, &first, &second);
    let part = |run: &similar::DiffOp| match run.tag() {
        similar::DiffTag::Equal => {
            first[run.old_range()].iter().map(|word| format!("{} ", regex::escape(word))).collect()
        }
        _ => format!(r"(?:\S+ ){{0,{}}}", 2 * run.old_range().len().max(run.new_range().len())),
    };
    runs.iter().find(|run| run.tag() == similar::DiffTag::Equal)?;
    let expression = regex::RegexBuilder::new(&format!("^{}$", runs.iter().map(part).collect::<String>()))
        .size_limit(64 << 20)
        .build();
    // A text too large to be matched is taken to have changed: a needless alert does less harm than a missed one.
    Some(
        expression.is_ok_and(|expression| {
            expression.is_match(&old.iter().map(|word| format!("{word} ")).collect::<String>())
        }),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_two_loads_agree_on_is_news() {
        let page = "https://a.test".parse().unwrap();
        let comparison = Comparison::new(&[], &page);
        let job = |title, token| json!({"title": title, "place": "Oslo harbour", "token": token});
        for ([old, first, second], news) in [
            ([json!({"p": 5, "t": 1}), json!({"p": 5, "t": 2}), json!({"p": 5, "t": 3})], ""),
            ([json!({"p": 5, "t": 1}), json!({"p": 4, "t": 2}), json!({"p": 4, "t": 3})], "p 5 → 4"),
            ([json!(["Open", "Buy hats"]), json!(["Open", "Fly south"]), json!(["Open", "Eat pie"])], ""),
            ([json!(["Open", "Buy hats"]), json!(["Shut", "Buy socks"]), json!(["Shut", "Eat pie"])], "Open → Shut"),
            ([json!(["a", "b", "c"]), json!(["a"]), json!(["a", "b", "c"])], ""),
            ([json!("Open. Guest 1"), json!("Open. Guest 2"), json!("Open. Guest 3")], ""),
            ([json!("Open. Guest 1"), json!("Shut. Guest 2"), json!("Shut. Guest 3")], "Open. Guest 1 → Shut. Guest 2"),
            (
                [
                    json!([job("Cook", 1)]),
                    json!([job("Cook", 2), job("Diver", 3)]),
                    json!([job("Cook", 4), job("Diver", 5)]),
                ],
                "new: title Diver, place Oslo harbour, token 3",
            ),
        ] {
            assert_eq!(
                comparison.differences(&old, &steady(&comparison, &old, &first, &second)).join("; "),
                news,
                "{first}"
            );
        }
    }
}
