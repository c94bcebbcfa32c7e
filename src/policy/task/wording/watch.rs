//! Reads a request in plain English into the fields of a watch, clause by clause, and names the words that are left.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    chinese,
    parser::{GAP, Parser, QUOTE},
};
use crate::domain::{Fault, Stock, Watch, WatchKind, text::pattern};

const MOST_SUBJECT_WORDS: usize = 5;

pub const OR: &str = r"\bor\b";
const FILLER: &str = "tell let me us know notify alert ping email message warn watch monitor track check follow keep an eye tabs please make \
    instead only just when whenever if once as soon about of for and but then it its it's s this that the page site website there there's \
    any a on here one is are be been has have gets get goes go comes becomes ever again i i'd want would like to hear see now \
    product item anything something file link url address new";
/// Words that ask for more than a watch does.
const BEYOND: &str = "unless until except cheapest lowest highest average all each every both twice than or not never no half compared same";

static ACTION: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "buy|order|purchase|add|click|press|book|bid|submit|fill|download|save|export|send|post|sign|log ?in|compare|search|find|renew|open|go to|summari[sz]e|sum|apply|reserve|pay|count|list|get|read|write|translate|collect|give|show|return";
    pattern(&format!(r"(?:^|[,;:] ?|\b(?:and|then|please) )(?<verb>{verbs})\b(?: |$)"))
});

/// What a request says, as far as it was understood.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WatchWords {
    /// Its kind is set only if the words settle it.
    pub watch: Watch,
    /// What is watched, in the user's words. It may be a label, a section, a variant, or the product's name.
    pub subject: Option<String>,
    /// Patterns for `--ignore`.
    pub ignore: Vec<String>,
    pub unknown: Vec<String>,
    /// It has a limit in money.
    pub names_money: bool,
    /// It asks for a click, a purchase or the like.
    pub acts: bool,
    /// Something in it asks for a watch at all.
    pub is_watch: bool,
}

/// `words` is a request in lower case, without its address and schedule.
pub fn read_watch(words: &str) -> WatchWords {
    let mut parser = Parser::new(words);
    if chinese::is_chinese(words) {
        return chinese::read_watch(parser);
    }
    parser.rest = parser.rest.replace('’', "'").trim_matches([' ', '.', '!', ',']).into();
    let actions = ACTION
        .captures_iter(&parser.rest)
        .filter(|found| !(&found["verb"] == "open" && parser.rest.contains(char::is_numeric)));
    parser.found.unknown = actions.map(|found| found["verb"].into()).collect();
    parser.found.acts = !parser.found.unknown.is_empty();
    parser.found.is_watch = parser.has(r"\b(?:watch|monitor|track|keep an eye|keep tabs)\b");
    // A watch goes on after an alert, unless `--until-alert` is given.
    let once = pattern(r"\b((?:only|just) (?:once|one time))(?:,| when| if|$)").captures(&parser.rest);
    parser.found.unknown.extend(once.map(|found| found[1].to_owned()));
    let excluded = parser.exclusions();
    parser.section();
    parser.limits();
    let _ = parser.uptime() || parser.stock() || parser.items() || parser.words_shown();
    parser.finish(&excluded)
}

impl Parser {
    fn exclusions(&mut self) -> Vec<String> {
        let verbs = r"ignor(?:e|ing)|skip(?:ping)?|except(?: for)?|exclud(?:e|ing)|without|but not|but no|, not|, no|not counting|other than|apart from|leave out|that (?:don't|do not) (?:mention|contain)";
        let was_watch = self.found.is_watch;
        let found = self.take(&format!(r"(?:,? (?:but|and) |, | |^|\b)(?:{verbs}) (?:changes (?:to|in) |(?:those|ones|anything) (?:that mention|with|about|labell?ed|tagged) )?(.+)$"));
        self.found.is_watch = was_watch || found.is_some() && self.rest.trim() == GAP.to_string();
        found
            .into_iter()
            .flatten()
            .flat_map(|list| list.split(" and ").map(|part| self.any_of(part)).collect::<Vec<_>>())
            .collect()
    }

    fn section(&mut self) {
        let named = format!(
            r"(?:\b(?:in|under|of) )?(?:(?:the )?(?:section|heading) (?:called |named )?({QUOTE}|[\w-]+$)|(?:the )?({QUOTE}) section\b|\bthe ((?:[\w'&-]+ ){{0,3}}?[\w'&-]+) section\b)"
        );
        self.found.watch.section = self.take(&named).map(|groups| self.spelled(&groups.concat()));
    }

    fn uptime(&mut self) -> bool {
        let forms = r"\b(?:(?:goes|is|go) (?:down|offline|unreachable)(?: or (?:comes |is )?(?:back )?up)?|(?:is|comes) (?:back )?(?:up|online)(?: again)?|(?:site|page|server) (?:is|comes) back|stops (?:responding|working|answering)|uptime|outages?$)\b";
        let is_up = !self.found.watch.has_condition() && !self.has(r"\b(?:new|stock)\b") && self.take(forms).is_some();
        if is_up {
            self.found.watch.kind = Some(WatchKind::Up);
            self.take(r"\b(?:server|service)\b");
        }
        is_up
    }

    fn stock(&mut self) -> bool {
        if self.has(r"\bnew \w+") && !self.has(r"\bstock\b") || self.has(&format!("{QUOTE} (?:dis)?appears")) {
            return false;
        }
        let gone = self.take(
            r"\b(?:sells out|(?:runs )?out of stock|sold out$|(?:no longer|not) (?:available|in stock)|unavailable$)",
        );
        let back = r"(?:while )?\b(?:(?:back )?in stock|available|restock(?:ed|s)?|can be (?:bought|ordered)|can (?:buy|order) it)\b";
        self.found.watch.stock = if gone.is_some() { Some(Stock::Out) } else { self.take(back).map(|_| Stock::In) };
        // A "stock price" is that of a share.
        if self.found.watch.stock.is_none() && !self.has(r"\bstock prices?\b") {
            self.is_any_stock = self.take(r"\b(?:stock|availability)\b").is_some();
            self.found.watch.stock = self.is_any_stock.then_some(Stock::In);
        }
        self.found.watch.stock.is_some()
    }

    fn words_shown(&mut self) -> bool {
        let (words, named) = (format!("{QUOTE}(?:(?:,| or) {QUOTE})*"), "(?:(?:the )?(?:text|words?|phrase) )?");
        let (comes, goes) = (
            "appears?|shows? up|is (?:there|shown|mentioned|added|listed)",
            "disappears?|vanishes|is (?:gone|removed|missing)|goes away|is no longer (?:there|shown|listed)",
        );
        let says = "says?|shows?|contains?|mentions?|has";
        let (gone, there) = (
            format!(
                r"{named}({words}) (?:{goes})\b|\b(?:no longer|stops|doesn't|does not) (?:{says}|saying|showing) {named}({words})"
            ),
            format!(r"{named}({words}) (?:{comes})\b|\b(?:it|page|site) (?:{says}) {named}({words})"),
        );
        while let Some(groups) = self.take(&gone) {
            self.found.watch.not_matching.push(self.any_of(&groups.concat()));
        }
        while let Some(groups) = self.take(&there) {
            self.found.watch.matching.push(self.any_of(&groups.concat()));
        }
        if let Some(groups) =
            self.take(&format!(r"\b(?:when|if|once) {named}([\w' -]{{2,40}}?) (?:({goes})|{comes})\b"))
        {
            let wanted = regex::escape(groups[0].trim_start_matches("the ")).replace(r"\-", "-");
            self.found.unknown.extend(
                ["a ", "an ", "any", "some"]
                    .iter()
                    .any(|start| groups[0].starts_with(start))
                    .then(|| groups[0].clone()),
            );
            if groups[1].is_empty() { &mut self.found.watch.matching } else { &mut self.found.watch.not_matching }
                .push(wanted);
        }
        if self.found.watch.has_text_condition() {
            self.found.watch.kind = Some(WatchKind::Text);
            return true;
        }
        // A value that is to become something, as in "when the status is open".
        let becomes = format!(
            r"\b(?:(is no longer|is not|isn't|stops being|no longer says)|is|becomes|says|shows|turns|changes to|matches) ({words}|[a-z]+$)"
        );
        let is_other = self.has(r"\bis (?:changed|updated|different|modified|edited)$");
        let Some(groups) = (!is_other).then(|| self.take(&becomes)).flatten() else { return false };
        let wanted = self.any_of(&groups[1]);
        if groups[0].is_empty() { &mut self.found.watch.matching } else { &mut self.found.watch.not_matching }
            .push(wanted);
        true
    }

    fn finish(mut self, excluded: &[String]) -> WatchWords {
        if self.take_offer(r"\b(?:prices?|costs?)\b", OR) {
            let variant = format!(
                r"(?:\b(?:in|for) )?\b(?:size|colou?r|variant) ({QUOTE}|[\w./]+)|\bthe ({QUOTE}|\w+) (?:one|size|colou?r|variant|version|model)\b"
            );
            self.found.watch.variant = self.take(&variant).map(|groups| self.spelled(&groups.concat()));
            self.found.unknown.extend(self.found.watch.variant.take_if(|name| is_among(BEYOND, name)));
        }
        while self.take(r"\b(?:changes?|changed|updated?|updates|modified|edited|different)\b").is_some() {}
        let mut runs: Vec<String> = Vec::new();
        for part in self.rest.split([GAP, ',', ';']) {
            let words: Vec<&str> =
                part.split_whitespace().map(|word| word.trim_matches(['.', '!', '?', ':'])).collect();
            let is_meant = |word: &&str| !word.is_empty() && !is_among(FILLER, word);
            runs.extend(
                words
                    .iter()
                    .position(is_meant)
                    .zip(words.iter().rposition(is_meant))
                    .map(|(first, last)| words[first..=last].join(" ")),
            );
        }
        let is_subject = |run: &String| {
            let is_beyond = |word: &str| is_among(BEYOND, word) || is_among("when if me by", word);
            run.split(' ').count() <= MOST_SUBJECT_WORDS
                && !run.split(' ').any(is_beyond)
                && run.contains(|c: char| !c.is_numeric() && !"$€£.,%".contains(c))
        };
        let is_subject = runs.iter().all(is_subject);
        self.leave(&runs, is_subject);
        self.without(excluded)
    }
}

pub fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|other| other == word)
}

impl WatchWords {
    pub fn is_understood(&self) -> bool {
        self.is_watch && self.unknown.is_empty()
    }

    /// A task's watch once these words have changed it. Conditions that they do not touch stay.
    pub fn revision_of(&self, old: &Watch, is_built_in: bool) -> Result<Watch, Fault> {
        let (mut own, mut kept) = (self.watch.clone(), old.clone());
        let is_offer = |kind| matches!(kind, Some(WatchKind::Price | WatchKind::Stock));
        let is_same_source = own.kind.is_none()
            || own.kind == old.kind
            || is_offer(own.kind) && is_offer(old.kind) && own.has_condition();
        let is_any_change = own == Watch::default() && self.ignore.is_empty();
        if is_built_in
            && (!is_same_source || self.subject.is_some() || is_any_change && old.kind == Some(WatchKind::Items))
        {
            return self.readings(&Watch::default()).into_iter().next().ok_or_else(Fault::bug);
        }
        if own.has_number_condition() || !own.has_condition() && own.variant.is_none() && self.ignore.is_empty() {
            (kept.above, kept.below, kept.drop_by, kept.rise_by) = Default::default();
        }
        // A watch has conditions or rules, never both.
        if own.has_rules() {
            kept.stock = None;
        } else if own.has_condition() && is_offer(old.kind) {
            kept.tell_of.clear();
        }
        if old.kind == Some(WatchKind::Items) {
            own.not_matching
                .extend(self.ignore.iter().map(|line| line.trim_start_matches(".*(?:").trim_end_matches(").*").into()));
            own.not_matching.extend(old.not_matching.clone());
        }
        own.kind = None;
        kept.overridden_by(&own)
    }

    /// The ways in which it can be meant, the likeliest first. `given` holds the fields that flags or a pick have set.
    pub fn readings(&self, given: &Watch) -> Vec<Watch> {
        use WatchKind::*;
        let (own, subject) = (&self.watch, self.subject.clone());
        let of_kind = |kind| Watch { kind: Some(kind), ..own.clone() };
        let labelled = || Watch { label: subject.clone().or(own.label.clone()), ..of_kind(Value) };
        let variant = |kind| Watch { variant: own.variant.clone().or(subject.clone()), ..of_kind(kind) };
        let is_placed = given.select.is_some() || given.label.is_some();
        let has_number = own.has_number_condition() || given.has_number_condition();
        match (given.kind.or(own.kind), &subject) {
            (Some(Price | Stock), Some(_)) if is_placed => vec![of_kind(given.kind.or(own.kind).unwrap_or(Price))],
            (Some(Price), Some(name)) if given.kind.is_none() => {
                let with_price = Watch { label: Some(format!("{name} price")), ..of_kind(Value) };
                vec![variant(Price), with_price, labelled(), of_kind(Price)]
            }
            (Some(kind @ (Price | Stock)), _) => vec![variant(kind)],
            (Some(Value), _) => vec![labelled()],
            (Some(Page), _) => {
                vec![Watch { section: own.section.clone().or(subject.filter(|_| !is_placed)), ..of_kind(Page) }]
            }
            (Some(kind), _) => vec![of_kind(kind)],
            (None, _) if given.stock.is_some() => vec![variant(if has_number { Price } else { Stock })],
            (None, _) if is_placed && self.names_money && given.label.is_none() => vec![of_kind(Price)],
            (None, _) if is_placed => {
                vec![of_kind(if has_number || own.has_text_condition() || given.label.is_some() {
                    Value
                } else {
                    Page
                })]
            }
            (None, Some(_)) if self.names_money => vec![variant(Price), labelled(), of_kind(Price)],
            (None, Some(_)) if own.has_condition() || given.has_condition() || own.section.is_some() => {
                vec![labelled()]
            }
            (None, Some(_)) => vec![Watch { section: subject.clone(), ..of_kind(Page) }, labelled()],
            (None, None) if has_number && own.section.is_some() => vec![of_kind(Value)],
            (None, None) if has_number || own.variant.is_some() || given.variant.is_some() => vec![of_kind(Price)],
            (None, None) if own.has_text_condition() => vec![of_kind(Text)],
            (None, None) => vec![of_kind(Page)],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Options, text};

    fn fields(words: &str) -> String {
        let found = read_watch(words);
        assert!(found.is_understood(), "{words}: {found:?}");
        let watch = found.readings(&Watch::default()).remove(0);
        text::settings(watch.fields().into_iter().chain([("ignore", found.ignore.join(" "))])).replace(" and ", ", ")
    }

    #[test]
    fn requests_become_fields() {
        for (words, wanted) in [
            ("watch the price", "watch price"),
            ("tell me when this drops below $20, check", "watch price, below 20 USD"),
            ("alert me if the iphone 15 is under 1.299,50 euros", "watch price, variant iphone 15, below 1299.5 EUR"),
            ("ping me when it's £15 or less", "watch price, below 15 GBP or equal"),
            ("when it falls to 99", "watch price, below 99 or equal"),
            ("tell me when the price hits $40", "watch price, below 40 USD or equal"),
            ("tell me when it is under $2k", "watch price, below 2000 USD"),
            ("ping me when it is at least 25 percent off", "watch price, drop-by 25%"),
            ("let me know if the price drops", "watch price, drop-by any"),
            ("ping me when it goes on sale", "watch price, drop-by any"),
            ("tell me when the price rises by 10%", "watch price, rise-by 10%"),
            ("tell me when it is under $20 and in stock", "watch price, below 20 USD, stock in"),
            ("let me know when it's back in stock", "watch stock, stock in"),
            ("tell me when size m is back in stock", "watch stock, variant m, stock in"),
            ("tell me when the blue one is available again", "watch stock, variant blue, stock in"),
            ("tell me when it sells out", "watch stock, stock out"),
            ("tell me when there are new listings", "watch items, label listings"),
            ("tell me when a new blog post is published", "watch items, label post"),
            ("watch the price and stock", "watch price, tell-of price, restock, sellout"),
            ("tell me when the price or availability changes", "watch price, tell-of price, restock, sellout"),
            ("tell me when the price changes or it is back in stock", "watch price, tell-of price, restock"),
            ("tell me when the price drops or rises", "watch price, drop-by any, rise-by any"),
            ("tell me when the stock price is above 90", "watch price, variant stock, above 90"),
            ("tell me when downloads exceed 1.5 million", "watch value, label downloads, above 1500000"),
            ("tell me when the price is under $1.2m", "watch price, below 1200000 USD"),
            ("tell me when it is under 2 thousand euros", "watch price, below 2000 EUR"),
            ("tell me when open issues reach 0", "watch value, label open issues, below 0 or equal"),
            ("new flats costing under $900", "watch items, label flats, below 900 USD"),
            ("new flats under 900 with a balcony", r"watch items, label flats, below 900, matching \bbalcony"),
            ("new jobs at acme", r"watch items, label jobs, matching \bacme"),
            ("new kubernetes releases", r"watch items, label releases, matching \bkubernete"),
            ("new jobs that mention either rust or go", r"watch items, label jobs, matching \brust|\bgo\b"),
            ("follow this feed", "watch items"),
            ("tell me about new rust or go jobs", r"watch items, label jobs, matching \brust|\bgo\b"),
            ("new issues that mention docker", r"watch items, label issues, matching \bdocker"),
            ("new releases, but skip pre-releases", r"watch items, label releases, not-matching \bpre[- ]?release"),
            ("new flats under €900 with a balcony", r"watch items, label flats, below 900 EUR, matching \bbalcony"),
            ("watch this page for changes", "watch page"),
            ("watch the maintenance section", "watch page, section maintenance"),
            ("tell me when it changes, ignore the quote of the day", r"watch page, ignore .*(?:\bquote of the day).*"),
            ("ping me when 'sold out' disappears", "watch text, not-matching sold out"),
            ("tell me when it says \"on sale (now)\"", r"watch text, matching on sale \(now\)"),
            ("alert me when open issues go above 5", "watch value, label open issues, above 5"),
            ("tell me when nas disk used is over 80%", "watch value, label nas disk used, above 80"),
            ("tell me when the temperature drops below -5 degrees", "watch value, label temperature, below -5"),
            ("tell me when the level is below 2 m or above 5 m", "watch value, label level, above 5, below 2"),
            ("tell me when the status is no longer \"pending\"", "watch value, label status, not-matching pending"),
            ("tell me if this site goes down", "watch up"),
        ] {
            assert_eq!(fields(words), wanted, "{words}");
        }
    }

    #[test]
    fn what_is_not_understood_is_named() {
        for (words, unknown) in [
            ("buy it when it drops below $20", "buy"),
            ("renew my library books", "renew"),
            ("new jobs not in berlin", "not"),
            ("new jobs outside berlin", "outside berlin"),
            ("new jobs offering visas", "offering visas"),
            ("new jobs that mention neither java nor php", "neither"),
            ("new jobs that mention anything but java", "but"),
            ("new flats with more than 2 bedrooms", "2 bedrooms"),
            ("tell me when there are more than 5 new jobs", "5 new"),
            ("tell me when downloads exceed 1.5m", "1.5m"),
            ("tell me only once when it is under $80", "only once"),
            ("tell me when it is in stock or below $20", "or"),
            ("tell me when it drops by 10% or falls below $20", "or"),
            ("tell me when it is below 20 or above 10", "or"),
            ("new flats with a balcony or under €900", "or"),
            ("tell me when the price drops by 10", "by 10"),
            ("tell me when the cheapest flight is below $90", "cheapest flight"),
            ("tell me about new jobs that i would like", "that"),
            ("wie wird das wetter", "wie wird das wetter"),
        ] {
            let found = read_watch(words);
            assert!(!found.is_understood() && found.unknown.concat().contains(unknown), "{words}: {found:?}");
        }
        assert_eq!(read_watch("buy it when it drops below $20").watch.below.unwrap().amount, 20.0);
    }
}
