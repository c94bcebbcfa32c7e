//! What a page's JSON-LD, microdata and OpenGraph tags say of its own product.

use serde_json::Value;

use super::{Availability, Zone};
use crate::{
    domain::{price, text::likeness},
    reader::document::Node,
};

/// Keys under which a product's data describes other products.
const OTHER_PRODUCTS: &[&str] =
    &["isRelatedTo", "isSimilarTo", "itemListElement", "isAccessoryOrSparePartFor", "review", "addOn"];

#[derive(Clone, Debug, Default)]
pub struct StatedOffer {
    pub price: Option<f64>,
    pub currency: Option<String>,
    pub availability: Option<Availability>,
    pub url: String,
    pub sku: String,
    /// The name, size and colour of its variant.
    pub name: String,
}

/// From the richest source that has any. The others fill in what that one lacks.
pub fn stated_offers(zone: &Zone) -> Vec<StatedOffer> {
    let mut sources =
        [json_ld(zone), microdata(zone), open_graph(zone)].into_iter().filter(|offers| !offers.is_empty());
    let mut offers = sources.next().unwrap_or_default();
    for other in sources {
        if let ([offer], [other]) = (&mut offers[..], &other[..]) {
            offer.price = offer.price.or(other.price);
            offer.availability = offer.availability.or(other.availability);
            offer.currency = offer.currency.take().or(other.currency.clone());
        }
    }
    offers
}

fn json_ld(zone: &Zone) -> Vec<StatedOffer> {
    let blocks = zone.page.document.root().descendants().filter(|node| node.tag() == "script").filter_map(|script| {
        // Sites wrap the JSON in comments, and leave a semicolon after it.
        let source = script.source_text();
        let json = &source[source.replace("[CDATA[", "       ").find(['{', '['])?..];
        serde_json::Deserializer::from_str(json).into_iter::<Value>().next()?.ok()
    });
    let blocks: Vec<Value> = blocks.collect();
    let mut products = Vec::new();
    for block in &blocks {
        collect_products(block, &mut products);
    }
    let names = [zone.page.heading_text(), &zone.page.title];
    let fit = |product: &Value| match product["name"].as_str() {
        Some(name) if names.iter().any(|own| !own.is_empty()) => names
            .iter()
            .map(|own| {
                if own.contains(name) && !name.is_empty() {
                    0.5 + likeness(name, own) / 2.0
                } else {
                    likeness(name, own)
                }
            })
            .fold(0.0, f64::max),
        _ => 0.5,
    };
    let best = products.iter().map(|product| fit(product)).fold(0.0, f64::max);
    let is_own = |product: &&Value| fit(product) == best && best >= if products.len() == 1 { 0.15 } else { 0.4 };
    products.iter().copied().filter(is_own).flat_map(offers_of).collect()
}

fn collect_products<'v>(value: &'v Value, found: &mut Vec<&'v Value>) {
    match value {
        Value::Object(fields) if fields.contains_key("offers") || fields.contains_key("hasVariant") => {
            found.push(value)
        }
        Value::Object(fields) => {
            for (_, inner) in fields.iter().filter(|(key, _)| !OTHER_PRODUCTS.contains(&key.as_str())) {
                collect_products(inner, found);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_products(item, found);
            }
        }
        _ => {}
    }
}

fn each(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Object(fields) => fields.get("name").or(fields.get("@id")).map(text_of).unwrap_or_default(),
        _ => String::new(),
    }
}

fn offers_of(product: &Value) -> Vec<StatedOffer> {
    let variants: Vec<StatedOffer> = each(&product["hasVariant"]).iter().flat_map(offers_of).collect();
    if !variants.is_empty() {
        return variants;
    }
    let inner = |offer| {
        if Value::get(offer, "offers").is_none_or(|offers| each(offers).is_empty()) {
            std::slice::from_ref(offer)
        } else {
            each(&offer["offers"])
        }
    };
    let stated = |offer: &Value| {
        let is_current =
            |specification: &&Value| specification.get("priceType").is_none_or(|kind| text_of(kind).contains("Sale"));
        let specification = each(&offer["priceSpecification"]).iter().find(is_current).unwrap_or(&Value::Null);
        let first = |values: &[&Value]| {
            values.iter().map(|value| text_of(value)).find(|text| !text.is_empty()).unwrap_or_default()
        };
        let item = &offer["itemOffered"];
        StatedOffer {
            price: amount(&first(&[&offer["price"], &specification["price"], &offer["lowPrice"]])),
            currency: currency(&first(&[&offer["priceCurrency"], &specification["priceCurrency"]])),
            availability: availability(&text_of(&offer["availability"])),
            url: first(&[&offer["url"], &product["url"], &offer["@id"]]),
            sku: first(&[&offer["sku"], &item["sku"], &product["sku"]]),
            name: [
                first(&[&offer["name"], &item["name"], &product["name"]]),
                text_of(&product["size"]),
                text_of(&product["color"]),
            ]
            .join(" "),
        }
    };
    each(&product["offers"]).iter().flat_map(inner).map(stated).filter(StatedOffer::says_something).collect()
}

fn microdata(zone: &Zone) -> Vec<StatedOffer> {
    let value = |node: Node| {
        node.attribute("content").or(node.attribute("href")).map_or_else(|| node.source_text(), str::to_owned)
    };
    let mut offers: Vec<(Option<Node>, StatedOffer)> = Vec::new();
    for node in zone.page.document.root().descendants() {
        let Some(property @ ("price" | "lowPrice" | "priceCurrency" | "availability")) = node.attribute("itemprop")
        else {
            continue;
        };
        let mut scopes = node.ancestors().filter(|outer| outer.attribute("itemscope").is_some());
        let scope = scopes.next();
        let is_product = |outer: &Node| outer.attribute("itemtype").is_some_and(|kind| kind.ends_with("Product"));
        let name_of =
            |product: Node| product.descendants().find(|inner| inner.attribute("itemprop") == Some("name")).map(value);
        let is_other = |product: Node| {
            zone.page.heading.is_some_and(|heading| {
                !product.contains(heading) && name_of(product).is_some_and(|name| likeness(&name, heading.text()) < 0.6)
            })
        };
        if zone.is_neighbours(node) || scope.into_iter().chain(scopes).find(is_product).is_some_and(is_other) {
            continue;
        }
        if offers.last().is_none_or(|(last, offer)| *last != scope || property == "price" && offer.price.is_some()) {
            offers.push((scope, StatedOffer::default()));
        }
        let Some((_, offer)) = offers.last_mut() else { continue };
        match property {
            "priceCurrency" => offer.currency = currency(&value(node)),
            "availability" => offer.availability = availability(&value(node)),
            _ => offer.price = offer.price.or(amount(&value(node))),
        }
    }
    offers.into_iter().map(|(_, offer)| offer).filter(StatedOffer::says_something).collect()
}

fn open_graph(zone: &Zone) -> Vec<StatedOffer> {
    let first = |names: &[&str]| names.iter().find_map(|name| zone.page.document.meta(name)).unwrap_or_default();
    let offer = StatedOffer {
        price: amount(first(&["product:sale_price:amount", "product:price:amount", "og:price:amount"])),
        currency: currency(first(&["product:price:currency", "og:price:currency"])),
        availability: availability(first(&["product:availability", "og:availability"])),
        ..StatedOffer::default()
    };
    Vec::from_iter(Some(offer).filter(StatedOffer::says_something))
}

impl StatedOffer {
    fn says_something(&self) -> bool {
        self.price.is_some() || self.availability.is_some()
    }
}

fn amount(text: &str) -> Option<f64> {
    text.trim()
        .parse()
        .ok()
        .or_else(|| Some(price::parse(text)?.amount))
        .filter(|amount: &f64| amount.is_finite() && *amount > 0.0)
}

fn currency(text: &str) -> Option<String> {
    Some(text.trim().to_uppercase())
        .filter(|code| code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase()))
}

fn availability(text: &str) -> Option<Availability> {
    let word: String = text.rsplit('/').next()?.chars().filter(char::is_ascii_alphabetic).collect();
    match word.to_lowercase().as_str() {
        "instock" | "limitedavailability" | "onlineonly" | "available" | "availablefororder" | "madetoorder" => {
            Some(Availability::InStock)
        }
        "outofstock" | "soldout" | "discontinued" | "oos" | "instoreonly" | "reserved" => {
            Some(Availability::OutOfStock)
        }
        "preorder" | "presale" | "backorder" | "pending" => Some(Availability::Preorder),
        _ => None,
    }
}
