//! Reads the events of an iCalendar file (RFC 5545) as records.

use serde_json::{Map, Value};

/// The properties that are kept, with the names that a record gives them.
const FIELDS: [(&str, &str); 7] = [
    ("SUMMARY", "title"),
    ("DTSTART", "date"),
    ("LOCATION", "location"),
    ("DESCRIPTION", "description"),
    ("CATEGORIES", "categories"),
    ("URL", "link"),
    ("UID", "id"),
];

/// None if the text is no calendar.
pub fn events_in(text: &str) -> Option<Value> {
    let unfolded = text.trim_start().strip_prefix("BEGIN:VCALENDAR")?.replace('\r', "");
    let unfolded = unfolded.replace("\n ", "").replace("\n\t", "");
    Some(unfolded.split("\nBEGIN:VEVENT").skip(1).map(record_of).collect())
}

fn record_of(event: &str) -> Value {
    // An alarm within the event has a summary and a description of its own.
    let own_lines = event.lines().take_while(|line| !line.starts_with("END:") && !line.starts_with("BEGIN:"));
    let properties: Vec<(&str, &str)> = own_lines.filter_map(|line| line.split_once(':')).collect();
    let field = |(property, name): (&str, &str)| {
        let (_, value) = properties.iter().find(|(head, _)| head.split(';').next() == Some(property))?;
        let unescape = |part: &str| part.replace("\\n", " ").replace("\\N", " ").replace('\\', "");
        Some((name.to_owned(), value.split("\\\\").map(unescape).collect::<Vec<_>>().join("\\").into()))
    };
    FIELDS.into_iter().filter_map(field).collect::<Map<_, _>>().into()
}
