//! What must hold of a result for its change to be told, and which kinds of change are.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Fault, filter::Pattern, watch::quoted};

const OR: &str = " || ";

/// It holds if any of its tests does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule(pub Vec<Test>);

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Has(Pattern),
    Lacks(Pattern),
    Compare(Measure, Relation, f64),
}

word_enum! {
    Measure, "something to measure" { Number = "number", Words = "words", Length = "length" }
}

word_enum! {
    Relation, "a comparison" { Below = "<", AtMost = "<=", Equal = "=", Unequal = "!=", AtLeast = ">=", Above = ">" }
}

word_enum! {
    ChangeKind, "a kind of change" {
        Added = "added", Removed = "removed", Replaced = "replaced", Price = "price", Restock = "restock", Sellout = "sellout"
    }
}

impl Relation {
    pub fn holds(self, value: f64, limit: f64) -> bool {
        match self {
            Self::Below => value < limit,
            Self::AtMost => value <= limit,
            Self::Equal => value == limit,
            Self::Unequal => value != limit,
            Self::AtLeast => value >= limit,
            Self::Above => value > limit,
        }
    }
}

impl ChangeKind {
    pub fn is_of_lines(self) -> bool {
        matches!(self, Self::Added | Self::Removed | Self::Replaced)
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Added => t!("rule-line-added"),
            Self::Removed => t!("rule-line-removed"),
            Self::Replaced => t!("rule-line-replaced"),
            Self::Price => t!("rule-price-changes"),
            Self::Restock => t!("rule-comes-into-stock"),
            Self::Sellout => t!("rule-sells-out"),
        }
    }
}

impl Rule {
    pub fn in_words(&self) -> String {
        let words = |test: &Test| match test {
            Test::Has(pattern) => t!("rule-has", words = quoted(&pattern.to_string())),
            Test::Lacks(pattern) => t!("rule-lacks", words = quoted(&pattern.to_string())),
            Test::Compare(Measure::Words, relation, limit) => t!("rule-word-count", relation, limit),
            Test::Compare(measure, relation, limit) => t!("rule-measure", measure, relation, limit),
        };
        self.0.iter().map(words).collect::<Vec<_>>().join(t!("text-or"))
    }
}

impl FromStr for Test {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let bad = || {
            Fault::usage(format!(
                "{text:?} is not a rule. Give one like \"has on sale\", \"lacks sold out\" or \"number < 20\"."
            ))
        };
        let (subject, rest) = text.trim().split_once(' ').ok_or_else(bad)?;
        match subject {
            "has" => Ok(Self::Has(rest.trim().parse()?)),
            "lacks" => Ok(Self::Lacks(rest.trim().parse()?)),
            _ => {
                let (relation, limit) = rest.trim().split_once(' ').ok_or_else(bad)?;
                let limit = limit.trim().parse().ok().filter(|limit: &f64| limit.is_finite()).ok_or_else(bad)?;
                Ok(Self::Compare(subject.parse().map_err(|_| bad())?, relation.parse()?, limit))
            }
        }
    }
}

impl FromStr for Rule {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        text.split(OR).map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled = |test: &Test| match test {
            Test::Has(pattern) => format!("has {pattern}"),
            Test::Lacks(pattern) => format!("lacks {pattern}"),
            Test::Compare(measure, relation, limit) => format!("{measure} {relation} {limit}"),
        };
        f.write_str(&self.0.iter().map(spelled).collect::<Vec<_>>().join(OR))
    }
}

string_form!(Rule);
