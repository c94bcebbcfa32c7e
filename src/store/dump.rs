//! The whole store as lines of `KEY TAB JSON`, in the order of the keys. A backup so outlasts any change in fjall's files.

use std::io::{BufRead, Write};

use super::{Store, StoreError};

impl Store {
    /// As it is at one moment. Returns how many records there are.
    pub fn dump(&self, mut to: impl Write) -> Result<usize, StoreError> {
        self.records.iter().try_fold(0, |count, entry| {
            let (key, value) = entry.into_inner()?;
            to.write_all(&[&*key, b"\t", &*value, b"\n"].concat())?;
            Ok(count + 1)
        })
    }

    /// For a new store.
    pub fn fill(&self, from: impl BufRead) -> Result<(), StoreError> {
        let (mut ingestion, mut last) = (self.records.start_ingestion()?, String::new());
        for line in from.lines() {
            let line = line?;
            // fjall panics on a key that is empty, huge or out of order.
            let record = line.rsplit_once('\t').filter(|(key, _)| *key > last.as_str() && key.len() < 4096);
            let (key, value) = record.ok_or_else(|| StoreError::Damaged("its records are out of order".into()))?;
            ingestion.write(key, value)?;
            last = key.into();
        }
        Ok(ingestion.finish()?)
    }
}
