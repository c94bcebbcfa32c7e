//! Applies a reader to a web page, with the checks that every answer must pass.

use serde_json::json;

use super::{
    Completeness, ReadOptions, Reader, Reading, SignInState, article,
    document::{Document, Node},
    identity::{self, Identity},
    is_shown, items, key_of, lines, missing, offer,
    regions::Page,
    value,
};
use crate::domain::{
    Fault, FaultKind, price,
    text::{count, likeness, list, shorten, value_in_words},
    volatile::without_relative_times,
};

pub fn read(reader: Reader, options: &ReadOptions, document: &Document, reading: &mut Reading) -> Result<(), Fault> {
    let page = Page::new(document);
    if reader == Reader::Article {
        reading.value = article::read(&page)?.into();
        return Ok(());
    }
    if matches!(reader, Reader::SignIn | Reader::SignInAtOnce) {
        reading.value = json!(SignInState::of(&page));
        return Ok(());
    }
    reading.title.clone_from(&page.title);
    let (identity, earlier) = (Identity::of(&page), reading.memory.page.clone());
    // Words such as "Not found" may be the page's usual name.
    let is_usual = earlier.as_ref().is_some_and(|earlier| earlier.is_odd && identity.name() == earlier.name());
    if reader == Reader::Identify {
        let obstacle = identity::obstacle(&page).filter(|_| !is_usual && !offer::is_offered(&page));
        identity.check_for_script(obstacle, earlier.as_ref())?;
        reading.memory.page = Some(identity);
        return Ok(());
    }
    let may_start_odd = earlier.is_none() && matches!(reader, Reader::Lines | Reader::Shows);
    match identity::obstacle(&page).filter(|_| !is_usual && !offer::is_offered(&page)) {
        Some(identity::Obstacle::Challenge) => return Err(identity::Obstacle::Challenge.declined(&identity)),
        Some(obstacle) if !may_start_odd => return Err(obstacle.declined(&identity)),
        _ => {}
    }
    let answer = answer(reader, options, &page, reading);
    if let Some(earlier) = earlier.as_ref().filter(|_| options.page_number <= 1)
        && is_another_page(reader, &identity, earlier, reading, answer.is_ok())
    {
        return Err(identity.in_place_of(earlier));
    }
    answer?;
    reading.is_absence = match reader {
        Reader::Items | Reader::NewItems => reading.items.is_empty(),
        _ => reading.value == false || reading.value == json!([]),
    };
    let keys: Vec<String> = reading.items.iter().map(|item| item.loose_key.to_string()).collect();
    let key = key_of(&[&without_relative_times(&reading.value.to_string()), &keys.join(" ")]);
    reading.completeness = match &earlier {
        _ if options.page_number > 1 => Completeness::Complete,
        None if identity.busy > 0 => Completeness::Unconfirmed,
        None => Completeness::Complete,
        Some(earlier) if identity.busy > earlier.busy && reading.memory.answer != Some(key) => Completeness::Loading,
        Some(earlier) if identity.busy > earlier.busy || reading.memory.answer != Some(key) => {
            Completeness::Unconfirmed
        }
        Some(_) => Completeness::Complete,
    };
    (reading.memory.page, reading.memory.answer) = (Some(identity), Some(key));
    Ok(())
}

fn is_another_page(reader: Reader, now: &Identity, earlier: &Identity, reading: &Reading, has_answer: bool) -> bool {
    match reader {
        Reader::Offer if !earlier.name().is_empty() && !earlier.is_odd => {
            let has_same_title = !now.title.is_empty()
                && now.title == earlier.title
                && (now.heading.is_empty()
                    || earlier.heading.is_empty()
                    || likeness(&earlier.heading, &now.title) > 0.3);
            // A shop sends the address of a withdrawn product to its successor, whose name is much the same.
            let is_same = if now.path == earlier.path {
                now.has_name_of(earlier)
            } else {
                likeness(now.name(), earlier.name()) == 1.0
            };
            !is_same && !has_same_title
        }
        // What was looked for is there, which no waiting room would show.
        Reader::Shows if reading.value == true => false,
        Reader::Value if has_answer && now.path == earlier.path => false,
        Reader::Items | Reader::NewItems
            if reading
                .items
                .iter()
                .any(|item| reading.memory.seen.last.iter().take(200).any(|(_, key)| *key == item.loose_key)) =>
        {
            false
        }
        Reader::Items | Reader::NewItems if reading.items.len() > 3 && now.path == earlier.path => false,
        // A list that has emptied may leave nothing else on a page that never had a name.
        Reader::Items | Reader::NewItems if now.name().is_empty() && earlier.name().is_empty() => false,
        _ => now.replaces(earlier),
    }
}

fn answer(reader: Reader, options: &ReadOptions, page: &Page, reading: &mut Reading) -> Result<(), Fault> {
    if let Some(select) = &options.select {
        return Err(missing(format!("{select} selects in a file, but the address gives a web page.")));
    }
    let scopes = || -> Result<Vec<Node>, Fault> {
        let picked = page.document.picked();
        match &options.section {
            Some(name) => lines::section_of(page, name),
            None => Ok(if picked.is_empty() { vec![page.document.root()] } else { picked }),
        }
    };
    let is_blank = || FaultKind::Navigation.because("The page shows nothing. Try again later.");
    match reader {
        Reader::Offer => offer::read(page, options, reading)?,
        Reader::Items | Reader::NewItems => {
            let section = options.section.is_some().then(scopes).transpose()?;
            items::read(page, section.as_deref(), options, reading)?;
        }
        Reader::Lines => {
            let lines::Lines { lines, left_out } = lines::read(page, options.section.as_deref())?;
            if lines.is_empty() && page.document.picked().is_empty() {
                return Err(is_blank());
            }
            let left_out = if left_out.is_empty() { String::new() } else { format!(", without {}", list(left_out)) };
            reading.summary = format!("{} of the page{left_out}", count(lines.len(), "line"));
            reading.value = lines.into();
        }
        Reader::Shows if page.document.text().trim().is_empty() => return Err(is_blank()),
        Reader::Shows => {
            let text: Vec<&str> = scopes()?.into_iter().map(Node::label).collect();
            let is_there = is_shown(options.pattern.as_deref(), &text.join(" "))?;
            reading.summary =
                format!("the page, which {} those words now", if is_there { "shows" } else { "does not show" });
            reading.value = is_there.into();
        }
        Reader::Value => {
            if options.label.is_none() && options.section.is_none() && page.document.picked().is_empty() {
                return Err(FaultKind::Script.because("Which value? Give its label, or select its element."));
            }
            let scopes = scopes()?;
            let without_heading = usize::from(options.section.is_some() && options.label.is_none());
            let found = value::on_page(page, &scopes[without_heading..], options.label.as_deref())?;
            reading.currency =
                found.value.as_str().and_then(price::parse).and_then(|price| price.currency).map(str::to_owned);
            reading.summary = format!("{} at {}", shorten(&value_in_words(&found.value), 80), found.place);
            reading.value = json!({"value": found.value});
        }
        Reader::Feed => return Err(missing("The page is not a feed.")),
        Reader::Json => return Err(Fault::needs_browser("the script reads JSON from a page")),
        Reader::Text => reading.value = page.document.text().into(),
        Reader::Article | Reader::Check | Reader::Identify | Reader::SignIn | Reader::SignInAtOnce => {}
    }
    Ok(())
}
