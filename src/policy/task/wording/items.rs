//! Reads a request in English for new items: what they are called, and the words that they must have.

use super::{
    parser::{GAP, Parser},
    watch::is_among,
};
use crate::domain::{WatchKind, text::pattern};

/// What an item may be called without narrowing it, as "blog" does not in "new blog posts".
const GENERIC: &str = "blog news forum job press pull merge product feed rss search software video podcast open list discussion classified court";

impl Parser {
    pub(super) fn items(&mut self) -> bool {
        if self
            .take(
                r"\b(?:follow|watch|subscribe to|track|monitor) (?:this|the) (?:rss |atom )?(?:feed|blog|list|forum)\b",
            )
            .is_some()
        {
            self.found.watch.kind = Some(WatchKind::Items);
        }
        let link = r"(?:that|which) (?:mentions?|contains?|includes?|says?|matche?s?|ha(?:ve|s)|(?:is|are) about)|mentioning|containing|matching|about|with|labell?ed|tagged|for|by|from|in|on|at";
        let posted = r"(?:appears?|shows? up|comes? (?:out|up|in)|arrives?|(?:is|are|gets?) (?:posted|added|listed|published|released|opened|out|available|there))";
        let Some(after) = self
            .rest
            .find("new ")
            .filter(|at| !self.rest[..*at].ends_with(char::is_alphabetic) && !self.has(r"\bnew (?:price|low)\b"))
            .map(|at| self.rest[at..].to_owned())
        else {
            return self.found.watch.kind.is_some();
        };
        let after = pattern(&format!(r" (?:(?:that|which) )?{posted}\b| (?:in|on|from|to) (?:this|the) (?:feed|list|page|site)\b| here\b| please\b")).replace_all(&after, "").replace(GAP, "");
        let Some(found) =
            pattern(&format!(r"^new (?<phrase>.+?)(?:,? (?:{link}) (?<topic>.+?))?[ ,.]*(?:\b(?:and|but|only)\s*)?$"))
                .captures(&after)
        else {
            return false;
        };
        let mut phrase: Vec<&str> = found["phrase"].split_whitespace().collect();
        phrase.pop_if(|word| {
            is_among("costing priced paying posted added listed published opened released available", word)
        });
        let noun = phrase.pop().unwrap_or_default();
        // In "new jobs outside Berlin" and "new jobs offering visas", the last word is not what the items are called.
        let is_plural = |word: &str| {
            word.len() > 3 && word.strip_suffix('s').is_some_and(|stem| !stem.ends_with(['s', 'u', 'i', 'w']))
        };
        let is_singular_meant = self.has(r"\b(?:an?|each|every) new ");
        let qualified = phrase.iter().position(|word| is_plural(word)).filter(|at| {
            !is_plural(noun) && !is_singular_meant || phrase.get(at + 1).is_some_and(|word| word.ends_with("ing"))
        });
        let related = phrase.iter().position(|word| is_among("not no non outside inside near to of like", word));
        if let Some(at) = related.or(qualified.map(|at| at + 1)) {
            self.found.unknown.push(self.spelled(&[&phrase[at..], &[noun]].concat().join(" ")));
            self.found.watch.kind = Some(WatchKind::Items);
            return self.take(r"\bnew .*").is_some();
        }
        let narrowing = phrase
            .into_iter()
            .filter(|word| !is_among(GENERIC, word))
            .collect::<Vec<_>>()
            .join(" ")
            .replace(" or ", ",")
            .replace(", ", ",");
        let topics = found.name("topic").into_iter().flat_map(|topic| topic.as_str().split(" and "));
        let topics = topics.map(|topic| topic.trim_end_matches(" in the title").trim_start_matches("the word "));
        let topics = topics.map(|topic| topic.trim_start_matches("either ").trim_start_matches("both "));
        let keywords: Vec<&str> = narrowing.split_whitespace().filter(|word| *word != "and").chain(topics).collect();
        let is_clause = |keyword: &&str| {
            keyword.split([' ', ',']).any(|word| {
                is_among("i me my we is are when if unless until than that which not no neither nor but", word)
            })
        };
        let (clauses, keywords): (Vec<&str>, Vec<&str>) = keywords.into_iter().partition(is_clause);
        self.found.unknown.extend(clauses.iter().map(|clause| self.spelled(clause)).collect::<Vec<_>>());
        self.found.watch.matching = keywords.iter().map(|keyword| self.any_of(keyword)).collect();
        self.found.watch.label =
            Some(self.spelled(noun)).filter(|noun| !is_among("items item ones entries stuff things", noun));
        self.found.watch.kind = Some(WatchKind::Items);
        self.take(r"\bnew .*");
        true
    }
}
