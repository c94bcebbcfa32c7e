//! Runs the relocator on lines of `{"old": element, "candidates": [element]}`, and prints its pick or null for each.

use std::{error::Error, io};

use errand::{Fingerprint, relocate};

#[derive(serde::Deserialize)]
struct Question {
    old: Fingerprint,
    candidates: Vec<Fingerprint>,
}

fn main() -> Result<(), Box<dyn Error>> {
    for line in io::stdin().lines() {
        let Question { old, candidates } = serde_json::from_str(&line?)?;
        println!("{}", serde_json::json!(relocate(&old, &candidates)));
    }
    Ok(())
}
