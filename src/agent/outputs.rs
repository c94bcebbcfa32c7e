//! A tool's output as the model gets it: whole if it is small, and else its start, with a handle to the rest.

use regex::RegexBuilder;

use crate::domain::{Fault, text};

/// In bytes.
const GIVEN_WHOLE: usize = 2048;
const SUMMARY: usize = 1200;
const PAGE: usize = 8000;

/// Up to `most` bytes, to the end of a line where there is one.
fn start_of(text: &str, most: usize) -> &str {
    let start = &text[..text.floor_char_boundary(most)];
    if start.len() == text.len() { start } else { start.rfind('\n').map_or(start, |end| &start[..=end]) }
}

pub fn for_model(output: &str, handle: &str) -> String {
    if output.len() <= GIVEN_WHOLE {
        return output.into();
    }
    let (start, lines) = (start_of(output, SUMMARY), text::count(output.lines().count(), "line"));
    format!(
        "{}\n[That is the start of {} bytes in {lines}. read_output with the handle \"{handle}\" and offset {} gives more, or searches it.]",
        start.trim_end_matches('\n'),
        output.len(),
        start.len(),
    )
}

/// From `offset` on; with a `pattern`, only the lines that match it, each with its own offset.
pub fn read(output: &str, offset: usize, pattern: Option<&str>) -> Result<String, Fault> {
    let offset = output.floor_char_boundary(offset);
    let more = |offset: usize| format!("\n[There is more, from offset {offset}.]");
    let Some(pattern) = pattern else {
        let page = start_of(&output[offset..], PAGE);
        let end = offset + page.len();
        return Ok(format!(
            "{}{}",
            page.trim_end_matches('\n'),
            if end < output.len() { more(end) } else { "\n[The end.]".into() }
        ));
    };
    let pattern =
        RegexBuilder::new(pattern).case_insensitive(true).multi_line(true).crlf(true).size_limit(1 << 20).build();
    let pattern = pattern
        .map_err(|error| Fault::usage(format!("The pattern cannot be used: {}", text::one_line(&error.to_string()))))?;
    let (mut found, mut from) = (String::new(), offset);
    while let Some(hit) = (from < output.len()).then(|| pattern.find_at(output, from)).flatten() {
        // All of a page may be on one line.
        let near = output.floor_char_boundary(hit.start().saturating_sub(150)).max(from);
        let start = output[near..hit.start()].rfind('\n').map_or(near, |at| near + at + 1);
        let line =
            output[start..output.floor_char_boundary(start + 400)].split_inclusive('\n').next().unwrap_or_default();
        if found.len() + line.len() > PAGE {
            return Ok(found.trim_end().to_owned() + &more(start));
        }
        found += &format!("{start}: {}\n", line.trim_end());
        from = start + line.len();
    }
    Ok(if found.is_empty() { "Nothing matches.".into() } else { found })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paging_gives_every_byte_once_and_a_search_finds_its_lines() {
        let lines: String = (0..3000).map(|number| format!("row {number} 東京\n")).collect();
        for output in [lines.clone(), lines.replace('\n', " ")] {
            assert!(for_model(&output, "1.1").len() < GIVEN_WHOLE);
            let (mut whole, mut offset) = (String::new(), Some(0));
            while let Some(from) = offset {
                let page = read(&output, from, None).unwrap();
                let (content, note) = page.rsplit_once("\n[").unwrap();
                whole += content;
                offset = note.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok();
            }
            assert_eq!(whole.replace('\n', ""), output.replace('\n', ""));
            assert!(read(&output, 0, Some("ROW 2999 ")).unwrap().contains("row 2999 東京"));
            assert!(read(&output, 0, Some("")).unwrap().len() < 2 * PAGE);
        }
        assert_eq!(read("a\nb\nab\n", 0, Some("b$")).unwrap(), "2: b\n4: ab\n");
        assert_eq!(for_model("small", "1.1"), "small");
    }
}
