//! An input that is one of the pipeline's own datasets.

use itertools::Itertools;
use lakeloom_sql::name::{TableName, quote, same};
use lakeloom_sql::syntax::ast::{Path, Source};
use lakeloom_sql::syntax::lexer::escape;

use super::{FlowReads, InputDraft};
use crate::export::tables::Role;
use crate::export::text::table_reference;
use crate::export::{DatasetRead, Translated, Translator};

impl Translator<'_> {
    /// The text for an input that names a dataset, or `None` if the user's text stays.
    pub(super) fn dataset_input(
        &mut self,
        name: &TableName,
        draft: &InputDraft,
        reads: &mut FlowReads,
    ) -> Option<String> {
        reads.add(name, &self.done[name], draft.is_stream);
        let input = draft.input;
        let written = match &input.source {
            Source::Table { name, as_of: None } if !has_history_option(draft) => name,
            _ => {
                let reason = format!(
                    "it reads the history of `{}`, which has other versions there",
                    name.table
                );
                self.refuse_outright(&input.span, reason);
                return None;
            }
        };
        self.check_readable(name, draft);

        let source = &self.done[name];
        let full = source.schema.iter().chain([&source.name]).collect_vec();
        // A name without its schema would mean a temporary view first.
        let needs_schema = source.schema.as_ref() != Some(&draft.context.schema)
            || self.views.contains(&source.name);
        let shortest = if needs_schema {
            &full[..]
        } else {
            &[&source.name]
        };

        let is_plain = draft.options.is_empty()
            && draft.is_stream == input.stream
            && !input.span.text().contains("IDENTIFIER");
        if is_plain && (spells(written, shortest) || spells(written, &full)) {
            return None;
        }
        let name = shortest.iter().map(|part| quote(part)).join(".");
        Some(table_reference(&name, draft.is_stream) + &with_clause(&draft.options))
    }

    fn check_readable(&mut self, name: &TableName, draft: &InputDraft) {
        let source = &self.done[name];
        let is_rewritten = source.is_rewritten;
        let is_temporary = source.schema.is_none();
        let name = &name.table;
        let place = &draft.input.span;
        if draft.is_stream && is_rewritten {
            let reason = format!(
                "it streams from `{name}`, whose rows are all replaced at each update there"
            );
            self.refuse(place, reason, "read it with a materialized view");
        }
        if draft.context.is_published && is_temporary {
            let reason = format!("there, `{name}` exists only inside the pipeline");
            self.refuse(place, reason, "make it a materialized view");
        }
    }
}

impl FlowReads {
    /// Adds a dataset with rows itself, and for a view all that it reads.
    fn add(&mut self, name: &TableName, source: &Translated, is_stream: bool) {
        if source.table(Role::Rows).is_none() {
            self.datasets.extend_from_slice(&source.reads);
            self.checked.extend_from_slice(&source.checked);
            let shapes = source.shapes.values().filter(|shape| !shape.is_empty());
            self.streams.extend(shapes.cloned());
            return;
        }
        if is_stream {
            self.streams.push(name.to_string());
        }
        let name = name.clone();
        self.datasets.push(DatasetRead { name, is_stream });
    }
}

/// Whether the input has an option such as `readChangeFeed` or `startingVersion`.
fn has_history_option(draft: &InputDraft) -> bool {
    let mut keys = draft.options.iter().map(|(key, _)| key.to_lowercase());
    keys.any(|key| key.starts_with("readchange") || key.starts_with("starting"))
}

/// Whether the user has `written` a name with just these `parts`.
fn spells(written: &Path, parts: &[&String]) -> bool {
    let mut pairs = parts.iter().zip(&written.parts);
    parts.len() == written.parts.len() && pairs.all(|(part, written)| same(part, written))
}

fn with_clause(options: &[(String, String)]) -> String {
    if options.is_empty() {
        return String::new();
    }
    let mut pairs = options
        .iter()
        .map(|(key, value)| format!("{} = {}", quote(key), escape(value)));
    format!(" WITH ({})", pairs.join(", "))
}
