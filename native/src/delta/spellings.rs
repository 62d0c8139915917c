//! Keeps the spelling that another writer gave a file's path in the log.
//!
//! A path there is a URI, in which Spark leaves `é` as it is and we write `%C3%A9`. Spark takes the
//! two for different files, so it would go on reading one that we had removed.

use std::collections::HashMap;

use deltalake::kernel::Action;
use lakeloom_sql::diagnostic::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::errors::invalid;

/// How the log spells each path that can be spelled in several ways.
#[derive(Clone, Default)]
pub(super) struct Spellings {
    by_path: HashMap<String, String>,
}

#[derive(Deserialize)]
struct AsLogged {
    path: String,
}

impl Spellings {
    /// Notes how the JSON of an `add` spells its `path`.
    pub(super) fn note(&mut self, path: &str, add: &str) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_.=".contains(c);
        if !path.chars().all(is_plain) || add.contains('%') {
            let logged: AsLogged = serde_json::from_str(add).map_err(invalid)?;
            self.by_path.insert(path.to_owned(), logged.path);
        }
        Ok(())
    }

    /// The JSON of an action with its path as the log has it, if that may differ from ours.
    pub(super) fn respelled(&self, action: &Action) -> Option<Value> {
        let (kind, path) = match action {
            Action::Add(add) => ("add", &add.path),
            Action::Remove(remove) => ("remove", &remove.path),
            _ => return None,
        };
        let spelling = self.by_path.get(path)?;
        let mut json = json!(action);
        json[kind]["path"] = json!(spelling);
        Some(json)
    }
}
