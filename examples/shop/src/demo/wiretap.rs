//! Reads what the host recorded, and searches it as a curious operator would.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use serde_json::Value;

pub struct Wiretap {
    folder: PathBuf,
    /// The shop's key and all that it knows of its customers.
    private: Vec<String>,
    /// How much of each file an earlier report covered.
    reported: BTreeMap<PathBuf, usize>,
}

impl Wiretap {
    pub fn new(folder: PathBuf, api_key: String) -> Self {
        let records = cloister_shop::records();
        let customers = records.iter().filter_map(|record| record.get("customer")?.as_object());
        let values = customers.flat_map(|customer| customer.values().filter_map(Value::as_str));
        Self {
            folder,
            private: values.map(String::from).chain([api_key]).collect(),
            reported: BTreeMap::new(),
        }
    }

    /// What the host has relayed since the last report.
    pub fn report(&mut self, question: &str) -> io::Result<Vec<String>> {
        let mut relayed = Vec::new();
        for file in fs::read_dir(&self.folder)? {
            let path = file?.path();
            let bytes = fs::read(&path)?;
            let reported = self.reported.insert(path, bytes.len()).unwrap_or(0);
            relayed.extend(bytes.into_iter().skip(reported));
        }
        // Very short text turns up in any random bytes.
        let sought =
            self.private.iter().map(String::as_str).chain([question]).filter(|text| text.len() > 5);
        let found: Vec<_> = sought
            .filter(|text| memchr::memmem::find(&relayed, text.as_bytes()).is_some())
            .collect();
        let sample = relayed.last_chunk::<12>().map(hex::encode).unwrap_or_default();
        Ok(vec![
            format!("{} bytes of TLS, such as {sample}", relayed.len()),
            format!(
                "searched for your question, the customers' details and the shop's key; found {}",
                if found.is_empty() { "none".into() } else { found.join(", ") }
            ),
        ])
    }
}
