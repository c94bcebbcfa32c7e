//! Fills in the scripts of `assets/recipes`.

use crate::domain::text::pattern;

/// Keeps the `// #if` sections that name one of `sections`, and puts code in the place of each blank.
pub fn fill(template: &str, sections: &[&str], blanks: &[(&str, &str)]) -> String {
    let (mut script, mut is_wanted) = (String::new(), true);
    for line in template.lines() {
        match line.trim().strip_prefix("// #") {
            Some(mark) => {
                is_wanted =
                    mark.strip_prefix("if ").is_none_or(|names| names.split(' ').any(|name| sections.contains(&name)));
            }
            None if is_wanted => script.extend([line, "\n"]),
            None => {}
        }
    }
    if blanks.is_empty() {
        return script;
    }
    // In one pass, since a page's locator may itself hold the name of a blank.
    let names = blanks.iter().map(|(name, _)| regex::escape(name)).collect::<Vec<_>>().join("|");
    let code =
        |found: &regex::Captures| blanks.iter().find(|(name, _)| *name == &found[0]).map_or("", |(_, code)| code);
    pattern(&names).replace_all(&script, code).into()
}
