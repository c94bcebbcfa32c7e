//! Reads the limits of a request in English: amounts, ranges and shares.

use super::{
    parser::{GAP, Parser},
    watch::OR,
};
use crate::domain::{Bound, Share, text::pattern};

const AMOUNT: &str = r"-?(?:[a-z]{0,3}\p{Sc}|usd|eur|gbp|chf|kr|rs)?\.? ?-?[0-9](?:[0-9.,]*[0-9]| [0-9]{3}\b)*(?:[kmb]\b| ?(?:hundred|thousand|grand|million|mil|mio|billion|bn)\b)?(?: ?(?:[\p{Sc}%]|°[cf]?|(?:euros?|dollars?|pounds?|yen|bucks|quid|usd|eur|gbp|chf|cad|aud|sek|nok|dkk|kr|zł|kč|percent|per cent|degrees)\b))?";

impl Parser {
    fn bound(&mut self, amount: &str, is_inclusive: bool) -> Option<Bound> {
        let bound = scaled_bound(amount);
        self.found.unknown.extend(bound.is_none().then(|| amount.into()));
        self.found.names_money |=
            bound.as_ref()?.currency.is_some() || ["kr", "bucks", "quid"].iter().any(|name| amount.contains(name));
        Some(Bound { is_inclusive, ..bound? })
    }

    pub(super) fn limits(&mut self) {
        let request = self.rest.clone();
        let (down, up) = (
            "drops?|falls?|dips?|sinks?|decreases?|(?:goes |go |comes )down|reduced|cheaper",
            "rises?|climbs?|increases?|grows?|jumps?|(?:goes |go )up",
        );
        let share = r"(?:at least |more than |over )?([0-9]+(?:\.[0-9]+)?) ?(?:%|percent|per cent)(?: or more)?";
        let percent = |groups: Vec<String>| groups.concat().parse().ok().map(Share);
        self.found.watch.drop_by =
            self.take(&format!(r"\b(?:{down}|down) (?:by )?{share}|\b{share} (?:off|cheaper|lower)")).and_then(percent);
        self.found.watch.rise_by =
            self.take(&format!(r"\b(?:{up}|up) (?:by )?{share}|\b{share} higher")).and_then(percent);
        if let Some(either) = self.take(&format!(r"\b(?:changes|moves) (?:by )?{share}")).and_then(percent) {
            (self.found.watch.drop_by, self.found.watch.rise_by) = (Some(either), Some(either));
        }
        if let Some([low, high]) = self.take(&format!(r"\bbetween ({AMOUNT}) and ({AMOUNT})")).as_deref() {
            (self.found.watch.above, self.found.watch.below) = (self.bound(low, true), self.bound(high, true));
        }
        let verb = format!("(?:(?:{down}|{up}|stays?|costs?) )?");
        let below = format!(
            r"{verb}(?:(?:\b(?:(?:{down}|down) to|at most|at or below|no more than)|<=) ?({AMOUNT})|(?:\b(?:below|under|beneath|(?:less|fewer|lower|cheaper) than)|<) ?({AMOUNT})|({AMOUNT}) or (?:less|fewer|lower|below|under|cheaper))"
        );
        let above = format!(
            r"{verb}(?:(?:\b(?:(?:{up}) to|reach(?:es)?|hits?|at least|at or above)|>=) ?({AMOUNT})|(?:\b(?:above|over|exceeds?|passes|tops|past|(?:more|higher|greater) than)|>) ?({AMOUNT})|({AMOUNT}) or (?:more|higher|above|over))"
        );
        if let Some(groups) = self.take(&below) {
            self.found.watch.below = self.bound(&groups.concat(), groups[1].is_empty());
        }
        // A price that "hits $20" is awaited from above, and so is 0. Any other count is awaited from below.
        let is_reached = self.has(r"\b(?:reach(?:es)?|hits?|gets? to) ");
        let is_price_target = is_reached && self.has(r"\bprice\b|\bit\b.*\p{Sc}");
        if let Some(groups) = self.take(&above.replace("hits?|", "hits?|gets? to|")) {
            let bound = self.bound(&groups.concat(), groups[1].is_empty());
            let is_target_zero = bound.as_ref().is_some_and(|bound| bound.amount == 0.0) && is_reached;
            *if is_price_target || is_target_zero {
                &mut self.found.watch.below
            } else {
                &mut self.found.watch.above
            } = bound;
        }
        self.refuse_item_limit_unless_price(&request);
        // A unit, such as the "m" of "above 3.5 m".
        self.rest = pattern(&format!(r"{GAP} +(?:m|cm|mm|km|kg|g|gb|tb|mb|ms|kwh|mph|metres|meters|feet|ft)\b"))
            .replace_all(&self.rest, GAP.to_string())
            .into();
        let is_about_a_site =
            self.has(r"\b(?:site|website|server|service|page|it) (?:goes|is) (?:down|up)\b") && !self.has(r"\bprice\b");
        if !self.found.watch.has_number_condition() && !is_about_a_site && !self.has(r"\bnew\b") {
            self.found.names_money |= self.has(r"\b(?:cheaper|on sale|discounted)\b");
            self.found.watch.drop_by =
                self.take(&format!(r"\b(?:{down}|lower|on sale|discounted)\b")).map(|_| Share(0.0));
            self.found.watch.rise_by = self.take(&format!(r"\b(?:{up})\b")).map(|_| Share(0.0));
        }
        self.take_or_between_limits(OR);
        // The words of a list's items would take it in.
        if self.found.watch.has_number_condition() && self.has(&format!("{OR} +{GAP}|{GAP}[ ,]+{OR}")) {
            self.found.unknown.push("or".into());
        }
    }

    /// A limit on items is one on their price, which "2 bedrooms" and "more than 5 new jobs" are not. `request` still
    /// has its limits.
    fn refuse_item_limit_unless_price(&mut self, request: &str) {
        if !self.found.watch.has_number_condition() || self.found.names_money || !self.has(r"\bnew \w") {
            return;
        }
        let follows_noun = format!(
            r"\bnew (?:[\w-]+ ){{1,3}}(?:for |at )? ?{GAP} *(?:$|,|(?:with|in|that|which|and|but|are|is|appears?)\b)"
        );
        let is_price = self.has(r"\b(?:price[sd]?|new low)\b")
            || self.has(&follows_noun) && !self.has(&format!(r"\bwith .*{GAP}"));
        if !is_price {
            let amount = pattern(&format!(r"{AMOUNT}(?: \w+)?")).find(request);
            self.found.unknown.push(amount.map_or("", |found| found.as_str().trim()).into());
            (self.found.watch.above, self.found.watch.below) = (None, None);
        }
    }
}

/// None for "1.5m" with no currency, which may be metres or millions.
fn scaled_bound(amount: &str) -> Option<Bound> {
    let scales = [("hundred", 1e2), ("thousand|grand", 1e3), ("million|mil|mio|m", 1e6), ("billion|bn|b", 1e9)];
    let scaled = |(names, scale): (&str, f64)| {
        let found = pattern(&format!(r"[0-9]( ?(?:{names}))\b")).captures(amount)?.get(1)?;
        Some((amount[..found.start()].to_owned() + &amount[found.end()..], scale, found.len() == 1))
    };
    let Some((figure, scale, is_letter)) = scales.into_iter().find_map(scaled) else { return amount.parse().ok() };
    let bound = figure.parse::<Bound>().ok().filter(|bound| !is_letter || bound.currency.is_some())?;
    Some(Bound { amount: (bound.amount * scale).round(), ..bound })
}
