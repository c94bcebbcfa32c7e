//! Says what an action has changed, from the page's outline before and after it.

use std::collections::HashSet;

use crate::domain::text::shorten;

const MOST_LINES: usize = 5;

/// None if the outlines are the same but for the focus.
pub fn in_words(before: &str, after: &str) -> Option<String> {
    let [before, after] = [before, after].map(|outline| outline.lines().map(without_focus).collect::<Vec<_>>());
    let reference = |line: &str| line.split(' ').next().unwrap_or_default().to_owned();
    let (old_lines, new_references): (HashSet<_>, HashSet<_>) =
        (before.iter().collect(), after.iter().map(|line| reference(line)).collect());
    let now: Vec<_> = after.iter().filter(|line| !old_lines.contains(line)).collect();
    let gone: Vec<_> = before.iter().filter(|line| !new_references.contains(&reference(line))).collect();
    let part = |(title, lines): (&str, Vec<&String>)| {
        let first: Vec<String> = lines.iter().take(MOST_LINES).map(|line| shorten(line, 120)).collect();
        let more = lines.len().checked_sub(MOST_LINES + 1).map(|more| format!("; and {} more", more + 1));
        (!lines.is_empty()).then(|| format!("{title}: {}{}", first.join("; "), more.unwrap_or_default()))
    };
    let parts: Vec<String> = [("Now", now), ("Gone", gone)].into_iter().filter_map(part).collect();
    let is_reordered = parts.is_empty() && before != after;
    if is_reordered { Some("The order has changed.".into()) } else { (!parts.is_empty()).then(|| parts.join("\n")) }
}

fn without_focus(line: &str) -> String {
    line.trim().replace(" [focused]", "").replace("focused, ", "").replace(", focused", "")
}

#[cfg(test)]
#[test]
fn it_names_what_came_changed_and_went() {
    let before = "e1 button \"Add\"\n e2 text \"0 items\"\ne3 link \"Help\"";
    assert_eq!(in_words(before, &before.replace("\"Add\"", "\"Add\" [focused]")), None);
    assert_eq!(
        in_words(before, "e1 button \"Add\"\n e2 text \"1 item\"\ne4 alert \"Added\"").unwrap(),
        "Now: e2 text \"1 item\"; e4 alert \"Added\"\nGone: e3 link \"Help\""
    );
    assert_eq!(in_words("e1 a\ne2 b", "e2 b\ne1 a").unwrap(), "The order has changed.");
}
