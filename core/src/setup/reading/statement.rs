//! What a piece of code seems to read and to write.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::words::{UNKNOWN, Word};

/// The parts of a name, in lower case, as far as the code tells them.
pub(in crate::setup) type Name = Vec<String>;

const FORMATS: [&str; 6] = ["csv", "json", "parquet", "xml", "text", "excel"];
const STREAM_WORDS: [&str; 4] = ["stream", "readstream", "cloud_files", "cloudfiles"];

/// A statement of SQL, or a stretch of Python with at most one dataset.
#[derive(Default)]
pub(in crate::setup) struct Statement {
    /// The index of its step in its file.
    pub step: usize,
    /// A pipeline's datasets and views.
    pub defines: Vec<Name>,
    pub lake_views: Vec<Name>,
    /// Tables and views that it makes, with or without rows.
    pub creates: Vec<Name>,
    /// Those that it gives rows.
    pub fills: Vec<Name>,
    /// Those that it drops, or whose rows it changes or removes.
    pub changes: Vec<Name>,
    pub reads: Vec<Name>,
    /// Datasets and tables whose names a loop or a function may give, as far as that can be told.
    pub may_define: Vec<Name>,
    pub may_read: Vec<Name>,
    /// The temporary views and WITH queries that it names.
    pub locals: Vec<String>,
    pub paths_read: Vec<String>,
    pub paths_written: Vec<String>,
    /// All of Python's strings that look like a path on a platform.
    pub paths_named: Vec<String>,
    /// Python's strings in lists, loops and plain calls, which may become a part of a path.
    pub items: Vec<String>,
    pub catalogs_made: Vec<String>,
    pub schemas_made: Vec<Name>,
    pub volumes_made: Vec<Name>,
    /// What a USE goes to.
    pub schemas_used: Vec<Name>,
    /// The functions of Python that it defines.
    pub functions: Vec<String>,
    /// The names in it that seem to be columns.
    pub columns: Vec<String>,
    /// All its words, those inside its strings too, in lower case.
    pub vocabulary: BTreeSet<String>,
}

impl Statement {
    pub(super) fn note_vocabulary(&mut self, words: &[Word]) {
        for word in words {
            if let Word::Name(text) | Word::Text(text) = word {
                let parts = text.split(|c: char| !c.is_alphanumeric() && c != '_');
                self.vocabulary.extend(parts.map(str::to_lowercase));
            }
        }
    }

    /// Puts each of the `items` into the names that have an unknown part.
    pub(super) fn spell_out_names(&mut self, items: &[String]) {
        let spell_out = |names: &mut Vec<Name>| -> Vec<Name> {
            let patterns = names.extract_if(.., |name| last(name).contains(UNKNOWN));
            let with_item =
                |(pattern, item): (Name, &String)| parts(&pattern.join(".").replace(UNKNOWN, item));
            patterns
                .cartesian_product(items)
                .filter_map(with_item)
                .collect()
        };
        self.may_define = spell_out(&mut self.defines);
        self.may_read = spell_out(&mut self.reads);
        for names in [
            &mut self.creates,
            &mut self.fills,
            &mut self.changes,
            &mut self.lake_views,
        ] {
            let spelt = spell_out(names);
            names.extend(spelt);
        }
    }

    /// The formats of files that it names.
    pub(in crate::setup) fn formats(&self) -> Vec<&'static str> {
        let formats = FORMATS.into_iter();
        formats
            .filter(|format| self.vocabulary.contains(*format))
            .collect()
    }

    pub(in crate::setup) fn streams(&self) -> bool {
        STREAM_WORDS
            .iter()
            .any(|word| self.vocabulary.contains(*word))
    }
}

/// The catalog and the schema that a file has gone to.
#[derive(Default, Clone)]
pub(super) struct Scope {
    pub catalog: Option<String>,
    pub schema: Option<String>,
}

impl Scope {
    /// A table's name, with what this scope adds. Only its last part may be unknown.
    pub(super) fn table(&self, text: &str) -> Option<Name> {
        let mut name = parts(text)?;
        match &name[..] {
            [live, table] if live == "live" => return Some(vec![table.clone()]),
            [_] => name.splice(..0, self.schema.clone()).for_each(drop),
            // Fabric's `lakehouse.table` and `workspace.lakehouse.schema.table`.
            [first, _] if self.catalog.as_ref() == Some(first) && self.is_in("dbo") => {
                name.insert(1, "dbo".into());
            }
            [_, _, _, _] => drop(name.remove(0)),
            _ => {}
        }
        if let ([_, _], Some(catalog)) = (&name[..], &self.catalog) {
            name.insert(0, catalog.clone());
        }
        Some(name)
    }

    pub(super) fn schema(&self, text: &str) -> Option<Name> {
        let mut name = parts(text).filter(|_| !text.contains(UNKNOWN))?;
        if let ([_], Some(catalog)) = (&name[..], &self.catalog) {
            name.insert(0, catalog.clone());
        }
        Some(name)
    }

    fn is_in(&self, schema: &str) -> bool {
        self.schema.as_deref() == Some(schema)
    }
}

fn parts(text: &str) -> Option<Name> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.`".contains(c);
    let (schema, _) = text.rsplit_once('.').unwrap_or_default();
    if text.is_empty() || schema.contains(UNKNOWN) || !text.chars().all(is_plain) {
        return None;
    }
    let parts = text
        .split('.')
        .map(|part| part.trim_matches('`').to_lowercase());
    Some(parts.collect())
}

/// A name without its catalog and schema.
pub(in crate::setup) fn last(name: &Name) -> &str {
    name.last().map_or("", String::as_str)
}
