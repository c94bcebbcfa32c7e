//! Applies a reader to a feed, JSON, XML, CSV, text, a PDF or any other file.

use serde_json::{Value, json};
use url::Url;

use super::{
    ReadOptions, Reader, Reading, calendar,
    file::{File, json_lines},
    is_shown,
    items::{self, feed},
    missing, value,
};
use crate::domain::{
    Fault, FaultKind,
    text::{count, shorten, value_in_words},
};

pub fn read(reader: Reader, options: &ReadOptions, url: &Url, file: &File, reading: &mut Reading) -> Result<(), Fault> {
    let unfit = |wanted: &str| missing(format!("The address gives {}, which has no {wanted}.", file.kind()));
    if options.section.is_some() {
        return Err(unfit("sections"));
    }
    let selected = options.select.as_deref().map(|selector| file.select(selector)).transpose()?;
    let entries = |text: &str| {
        feed::parse(text, url)
            .map_err(|error| FaultKind::Navigation.because(format!("The feed cannot be read: {error}.")))
    };
    let lines = || -> Result<Vec<String>, Fault> {
        let mut lines = Vec::new();
        match (&selected, file) {
            (Some(selected), _) => json_lines(selected, "", &mut lines),
            (_, File::Feed(text)) => lines.extend(
                entries(text)?
                    .into_iter()
                    .map(|entry| [entry.item.title, entry.item.link.unwrap_or_default(), entry.item.text].join(" ")),
            ),
            _ => lines = file.lines(),
        }
        Ok(lines)
    };
    match (reader, file) {
        (Reader::Items | Reader::NewItems, File::Feed(text)) => {
            reading.items = feed::keyed(entries(text)?, reading.memory.seen.is_inherited);
            reading.summary = items::describe(&reading.items).replacen("list", "feed", 1);
        }
        (Reader::Items | Reader::NewItems, File::Other(_)) => return Err(unfit("items")),
        (Reader::Items | Reader::NewItems, _) => {
            let records = match (&selected, file) {
                (Some(list @ Value::Array(_)), _) => list.clone(),
                (Some(one), _) => json!([one]),
                (None, File::Csv(csv)) => csv.items(),
                (None, File::Text(text)) if let Some(events) = calendar::events_in(text) => events,
                (None, _)
                    if let Some(named) = options.label.as_deref().and_then(|label| file.elements_named(label)) =>
                {
                    named
                }
                (None, _) => file.to_json().map_or_else(|| lines().map(Value::from), Ok)?,
            };
            items::records::read(&records, options.label.as_deref(), file.kind(), reading)?;
        }
        (Reader::Feed, File::Feed(text)) => {
            let entry = |feed::FeedEntry { id, item }| {
                let id =
                    Some(id).filter(|id| !id.is_empty()).or(item.link.clone()).unwrap_or_else(|| item.title.clone());
                json!({"id": id, "title": item.title, "link": item.link, "date": item.date.unwrap_or_default(), "text": item.text})
            };
            reading.value = entries(text)?.into_iter().map(entry).collect();
        }
        (Reader::Feed, _) => return Err(missing("The page is not a feed.")),
        (Reader::Lines, _) => {
            let lines = lines()?;
            reading.summary = format!("{} of {}", count(lines.len(), "line"), file.kind());
            reading.value = lines.into();
        }
        (Reader::Shows, File::Other(_)) | (Reader::Text | Reader::Article, File::Other(_)) => {
            return Err(unfit("text"));
        }
        (Reader::Shows, _) => {
            let is_there = is_shown(options.pattern.as_deref(), &lines()?.join(" "))?;
            reading.summary =
                format!("{}, which {} those words now", file.kind(), if is_there { "has" } else { "does not have" });
            reading.value = is_there.into();
        }
        (Reader::Text | Reader::Article, File::Pdf(text) | File::Text(text)) => reading.value = text.as_str().into(),
        (Reader::Text | Reader::Article, _) => reading.value = lines()?.join("\n").into(),
        (Reader::Value, _) => {
            let (value, place) = value_in(file, selected, options)?;
            reading.summary = format!("{} at {place}", shorten(&value_in_words(&value), 80));
            reading.value = json!({"value": value});
        }
        (Reader::Offer, _) => {
            let label = selected.is_none().then(|| "price".into());
            let (found, place) = value_in(file, selected, &ReadOptions { label, ..options.clone() })?;
            let price = crate::domain::quantity::in_value(&found)
                .filter(|_| options.fields.iter().all(|field| field == "price"));
            let price = price.ok_or_else(|| unfit("such offer; watch a value in it instead"))?;
            (reading.summary, reading.value) =
                (format!("the price {price} at {place}"), json!({"price": super::number(price)}));
        }
        (Reader::Json, File::Json(json)) => reading.value = json.clone(),
        (Reader::Json, _) => return Err(Fault::needs_browser("the script reads JSON from another kind of file")),
        (Reader::Check | Reader::Identify | Reader::SignIn | Reader::SignInAtOnce, _) => {}
    }
    Ok(())
}

fn value_in(file: &File, selected: Option<Value>, options: &ReadOptions) -> Result<(Value, String), Fault> {
    let found = match (options.label.as_deref(), selected, file) {
        (None, Some(selected), _) => return Ok((selected, options.select.clone().unwrap_or_default())),
        (None, None, File::Text(text)) if text.trim().lines().count() == 1 => {
            return Ok((text.trim().into(), "the file".into()));
        }
        (None, None, _) => {
            return Err(FaultKind::Script.because("Which value? Give its label or key, or select it with jq:FILTER."));
        }
        (Some(label), Some(selected), _) => value::in_json(&selected, label),
        (Some(label), None, File::Csv(csv)) => csv.value(label),
        (Some(label), None, _) => match file.to_json() {
            Some(json) => value::in_json(&json, label),
            None => value::in_text(&file.lines().join("\n"), label),
        },
    }?;
    Ok((found.value, found.place))
}
