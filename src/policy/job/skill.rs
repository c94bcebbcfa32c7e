//! A skill's `SKILL.md`: YAML front matter, and then instructions.

use serde::Deserialize;
use serde_json::json;

use crate::domain::text;

const ARGUMENTS: &str = "$ARGUMENTS";

#[derive(Debug, Default, PartialEq, Deserialize)]
pub struct SkillFile {
    /// By default, its folder's.
    pub name: Option<String>,
    pub description: String,
    #[serde(skip)]
    pub instructions: String,
}

/// It has to work after a slash, and as a folder's name.
pub fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
}

impl SkillFile {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut lines = text.trim_start().split_inclusive('\n');
        let is_rule = |line: &str| line.trim_end() == "---";
        if !lines.next().is_some_and(is_rule) || !lines.clone().any(is_rule) {
            return Err("it must begin with its name and description, between two lines of ---".into());
        }
        let front: String = lines.by_ref().take_while(|line| !is_rule(line)).collect();
        // With the indented lines after it.
        let field = |key: &str| {
            let mut rest = front.lines().skip_while(|line| !line.starts_with(key));
            let first = rest.next()?[key.len()..].trim().trim_start_matches(['>', '|', '-']);
            let whole =
                rest.take_while(|line| line.starts_with([' ', '\t'])).fold(first.to_owned(), |text, line| text + line);
            Some(text::one_line(&whole).trim_matches(['"', '\'']).to_owned())
        };
        let file = serde_saphyr::from_str(&front).or_else(|error| {
            // People write colons and brackets without the quotes that YAML wants.
            let why = || text::shorten(&text::one_line(&error.to_string()), 200);
            field("description:")
                .map(|description| Self { name: field("name:"), description, ..Self::default() })
                .ok_or_else(why)
        })?;
        Ok(Self { instructions: lines.collect::<String>().trim().into(), ..file })
    }

    pub fn text(&self) -> String {
        let Self { name, description, instructions } = self;
        format!("---\nname: {}\ndescription: {}\n---\n\n{}\n", json!(name), json!(description), instructions.trim())
    }

    /// Arguments that have no place of their own come last.
    pub fn applied_to(&self, arguments: &str) -> String {
        match self.instructions.contains(ARGUMENTS) || arguments.is_empty() {
            true => self.instructions.replace(ARGUMENTS, arguments),
            false => format!("{}\n\n{arguments}", self.instructions),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        for front in [
            "description: \"Use when: x\"",
            "description: Use\n  when: x\nargument-hint: [a] [b]",
            "description: >-\n  Use when:\n  x\nmore: [1]",
        ] {
            let file = SkillFile::parse(&format!("\n--- \nname: a\n{front}\n---\nDo $ARGUMENTS.\n---\nEnd")).unwrap();
            assert_eq!((file.description.as_str(), file.applied_to("it")), ("Use when: x", "Do it.\n---\nEnd".into()));
            assert_eq!(SkillFile::parse(&file.text()), Ok(file));
        }
        assert!(SkillFile::parse("---\nname: a\n---\n").unwrap_err().contains("description"));
        assert!(SkillFile::parse("# Just text").unwrap_err().contains("---"));
    }
}
