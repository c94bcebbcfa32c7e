//! Reads the price, currency and stock of the product that a page is about.

mod amounts;
mod data;
mod price;
mod stock;
mod variant;
mod zone;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use self::{stock::FoundStock, variant::Variant, zone::Zone};
use super::{Choice, ReadOptions, Reading, missing, regions::Page};
use crate::domain::{
    Fault, FaultKind,
    price::may_be_same_currency,
    text::{list, one_line, shorten},
};

const MOST_CHOICES: usize = 5;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Availability {
    InStock,
    Preorder,
    OutOfStock,
}

impl Availability {
    fn is_in_stock(self) -> bool {
        self == Self::InStock
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OfferMemory {
    pub price: Option<f64>,
    pub currency: Option<String>,
    /// The key of the markup around the price, and its score, if it was shown.
    place: Option<u64>,
    evidence: Option<f64>,
    was_stated: bool,
    /// The keys of other amounts, which must not take the price's place when it goes.
    passed_over: Vec<u64>,
    has_seen_variant: bool,
    /// The page has said something about stock before, so its silence now is no news.
    has_told_stock: bool,
}

/// Whether a page offers something for money or says that it is sold out, as no error page does.
pub fn is_offered(page: &Page) -> bool {
    let zone = Zone::new(page);
    !zone.buy_controls.is_empty()
        && zone.amounts.iter().any(|amount| !zone.is_neighbours(amount.node) && zone.distance(&amount.span) < 300)
}

pub fn read(page: &Page, options: &ReadOptions, reading: &mut Reading) -> Result<(), Fault> {
    let (zone, asked, earlier) = (Zone::new(page), options.variant.as_deref(), reading.memory.offer.clone());
    let offers = if zone.picked.is_empty() { data::stated_offers(&zone) } else { Vec::new() };
    // The words may name the product itself.
    let asked = asked.filter(|name| !variant::is_name_of_product(&zone, name));
    let variant = Variant::find(&zone, offers, asked);
    let is_listed = variant.control.is_some() || variant.is_singled_out;
    if let Some(name) = asked.filter(|_| !is_listed && !earlier.has_seen_variant) {
        return Err(missing(format!(
            "The page offers no variant \"{name}\". Name it as the page does, or point at its price or stock with --select."
        )));
    }
    reading.memory.offer.has_seen_variant |= is_listed;
    let wants = |field: &str| options.fields.iter().any(|wanted| wanted == field);
    let mut fields = Map::new();
    fields.insert("name".into(), json!(Some(one_line(page.heading_text())).filter(|name| !name.is_empty())));

    let mut said = Vec::new();
    let is_price_wanted = options.fields.is_empty() || wants("price") || wants("currency");
    let price =
        if is_price_wanted { read_price(&zone, &variant, asked, &earlier, reading).map(Some) } else { Ok(None) };
    let stock = if is_listed || asked.is_none() { read_stock(&zone, &variant, asked) } else { Some(gone_variant()) };
    reading.memory.offer.has_told_stock |= stock.is_some();
    let is_priced = || price::choose(&price::candidates(&zone, &variant, &earlier), &variant, &earlier).is_ok();
    let stock = stock.or_else(|| (!earlier.has_told_stock && is_priced()).then(presumed_in_stock));
    // Shops hide the price of what is sold out, and a watch for both must go on.
    let is_price_needed =
        wants("price") && !(wants("inStock") && stock.as_ref().is_some_and(|stock| !stock.availability.is_in_stock()));
    let price = match price {
        Err(declined) if is_price_needed || declined.kind != FaultKind::Element => return Err(declined),
        price => price.unwrap_or_default(),
    };
    if stock.is_none() && (wants("inStock") || wants("availability")) {
        return Err(missing(
            "The page does not say whether its product is in stock. Watch its words instead, as in: tell me when \"Sold out\" disappears.",
        ));
    }
    said.extend(price.as_ref().map(|price| price.summary.clone()));
    if let Some(stock) = stock.as_ref().filter(|_| options.fields.is_empty() || wants("inStock")) {
        let state = ["in stock", "on pre-order", "out of stock"][stock.availability as usize];
        said.push(format!("{state}, going by {}", list(&stock.evidence)));
    }
    let is_sure =
        price.as_ref().is_none_or(|price| price.is_sure) && stock.as_ref().is_none_or(|stock| !stock.is_disputed);
    fields.insert("price".into(), price.as_ref().map_or(Value::Null, |price| super::number(price.value)));
    fields.insert("currency".into(), json!(price.and(reading.currency.as_ref())));
    fields.insert("inStock".into(), json!(stock.as_ref().map(|stock| stock.availability.is_in_stock())));
    fields.insert("availability".into(), json!(stock.map(|stock| stock.availability)));
    fields.insert("confidence".into(), if is_sure { "high" } else { "medium" }.into());
    fields.retain(|field, _| options.fields.is_empty() || wants(field));
    (reading.value, reading.summary) = (fields.into(), said.join("; "));
    Ok(())
}

struct ReadPrice {
    value: f64,
    summary: String,
    is_sure: bool,
}

fn read_price(
    zone: &Zone,
    variant: &Variant,
    asked: Option<&str>,
    earlier: &OfferMemory,
    reading: &mut Reading,
) -> Result<ReadPrice, Fault> {
    let mut candidates = price::candidates(zone, variant, earlier);
    let is_one_price = variant.offers.len() > 1 && variant.offers.windows(2).all(|pair| pair[0].price == pair[1].price);
    if let Some(name) = asked.filter(|_| !variant.is_selected() && !is_one_price) {
        // The price on show is another variant's, so only the variant's own control or data can give it.
        let is_its_own = |node| variant.control.is_some_and(|control| control.contains(node));
        candidates.retain(|candidate| is_its_own(candidate.amount.node));
        if let Some(own) = candidates.iter_mut().find(|candidate| !candidate.is_old) {
            own.score = f64::INFINITY;
        } else if !variant.is_singled_out {
            return Err(missing(format!(
                "The page shows no price for \"{name}\". Select it in a browser, and give the address that it then has."
            )));
        }
    }
    let found = price::choose(&candidates, variant, earlier).map_err(|why| {
        missing(format!("The reader found no price on that page: {why}. Give the product's own page, or point at the price with --select or `errand open URL`."))
    })?;
    let stated = variant.offers.iter().find_map(|offer| offer.currency.clone());
    let currency = match (found.shown.and_then(|shown| shown.amount.currency), stated) {
        (Some(shown), Some(stated)) if !may_be_same_currency(shown, &stated) => Some(shown.into()),
        (Some("JPY"), None) if is_yuan(zone.page) => Some("CNY".into()),
        (shown, stated) => stated.or(shown.map(str::to_owned)),
    };
    if let (Some(now), Some(before)) = (&currency, &earlier.currency)
        && now != before
        && (!may_be_same_currency(now, before) || found.is_stated && earlier.was_stated)
    {
        let why = format!(
            "The price is in {now} now, and was in {before}, so the two cannot be compared. Fix the shop's currency with --locale, or accept {now} with `errand state NAME --reset`."
        );
        return Err(FaultKind::Navigation.because(why));
    }
    let source = match (found.shown, found.is_stated) {
        (Some(_), true) => "as shown and in the product data",
        (Some(_), false) => "as shown",
        (None, _) => "from the product data",
    };
    let summary = format!(
        "the price {} {}",
        format!("{:.2} {}", found.value, currency.as_deref().unwrap_or_default()).trim_end(),
        source
    );
    let place = found.shown.map(|shown| shown.place);
    let has_lost_data = earlier.was_stated && variant.offers.is_empty();
    let has_moved = earlier.place.is_some()
        && earlier.price == Some(found.value)
        && candidates.iter().all(|candidate| Some(candidate.place) != earlier.place);
    if has_lost_data || has_moved {
        let what = if has_lost_data { "The page's product data is gone" } else { "The page's layout has changed" };
        reading.repair = Some(format!("{what}, and the reader found {summary}."));
    }
    let mut others: Vec<_> =
        candidates.iter().filter(|other| other.evidence > 0.0 && other.amount.value != found.value).collect();
    others.dedup_by_key(|other| other.amount.value);
    for other in others.into_iter().take(MOST_CHOICES - 1) {
        let line = other
            .amount
            .node
            .ancestors()
            .take_while(|outer| outer.text().len() < 60 && !outer.text().contains('\n'))
            .last()
            .unwrap_or(other.amount.node);
        let label =
            if line.text().len() < 60 && other.lead.is_empty() || line.text().to_lowercase().contains(&other.lead) {
                one_line(line.text())
            } else {
                format!("{} {}", other.lead, other.amount.node.text())
            };
        reading.choices.push(Choice { label: shorten(&label, 70), selector: other.amount.node.selector() });
    }
    reading.currency = currency.or(earlier.currency.clone());
    // A higher one may be the usual price, which is left when a sale ends.
    let is_other =
        |other: &&price::Candidate| !other.is_old && !other.lead.is_empty() && other.amount.value < found.value;
    reading.memory.offer = OfferMemory {
        price: Some(found.value),
        currency: reading.currency.clone(),
        place,
        evidence: found.shown.map(|shown| shown.evidence),
        was_stated: found.is_stated,
        passed_over: candidates.iter().filter(is_other).take(MOST_CHOICES).map(price::Candidate::key).collect(),
        ..std::mem::take(&mut reading.memory.offer)
    };
    let is_sure = found.shown.is_some_and(|shown| found.is_stated || variant.offers.is_empty() && shown.evidence > 6.0);
    Ok(ReadPrice { value: found.value, summary, is_sure })
}

fn read_stock(zone: &Zone, variant: &Variant, asked: Option<&str>) -> Option<FoundStock> {
    let Some(name) = asked else { return stock::weigh(zone, variant) };
    let found = |availability, evidence: String| {
        Some(FoundStock { availability, evidence: vec![evidence], is_disputed: false })
    };
    let stated = variant.offers.iter().filter_map(|offer| offer.availability).min().filter(|_| variant.is_singled_out);
    match (variant.is_unavailable(), stated) {
        (Some(true), _) => found(Availability::OutOfStock, format!("the option \"{name}\"")),
        _ if variant.control.is_some_and(|control| stock::availability_in(control.text()).is_some()) => {
            found(Availability::InStock, format!("the option \"{name}\""))
        }
        _ if variant.is_selected() => stock::weigh(zone, variant),
        (_, Some(stated)) => found(stated, "the product data".into()),
        // With nothing selected, what the page says holds for every variant. Its buy button may wait for a choice.
        _ => stock::weigh(zone, variant)
            .filter(|whole| {
                whole.evidence.iter().any(|phrase| phrase.starts_with('"'))
                    && !zone.page.content().any(|node| node.has(super::document::Flag::Chosen))
            })
            .or_else(|| found(Availability::InStock, format!("the option \"{name}\""))),
    }
}

/// Shops drop a size from the choice when it sells out.
fn gone_variant() -> FoundStock {
    FoundStock {
        availability: Availability::OutOfStock,
        evidence: vec!["the variant's absence".into()],
        is_disputed: false,
    }
}

/// For a page that never mentions stock, such as a classified advertisement.
fn presumed_in_stock() -> FoundStock {
    let evidence = vec!["its price alone, as the page says nothing of stock".into()];
    FoundStock { availability: Availability::InStock, evidence, is_disputed: true }
}

/// `¥` is the sign of the yuan too. A page in Chinese means that one, unless it speaks of yen.
fn is_yuan(page: &Page) -> bool {
    let text = page.document.text();
    let has_han = text.contains(|c| ('\u{4e00}'..='\u{9fff}').contains(&c));
    let has_kana = text.contains(|c| ('ぁ'..='ヺ').contains(&c));
    has_han && !has_kana && !["円", "日元", "日圓", "日幣", "JPY"].iter().any(|yen| text.contains(yen))
}
