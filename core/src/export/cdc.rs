//! AUTO CDC as a streaming table of all events, and a materialized view that folds them.
//!
//! Spark 4.2's own has no type 2, and needs a kind of MERGE that Delta's tables do not offer it.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::name::{SchemaName, quote};
use lakeloom_sql::syntax::ast::{Cdc, ColumnSet};
use lakeloom_sql::syntax::lexer::escape;
use lakeloom_sql::syntax::parser;
use lakeloom_sql::types;

use super::Translator;
use super::rules::fail;
use super::text::{nested, select};
use crate::pipeline::graph::cdc::{END_AT, START_AT, is_history_column};
use crate::storage::table::ColumnMeta;

/// The target's columns that events carry.
pub(super) fn payload(cdc: &Cdc, target: &[ColumnMeta]) -> Vec<ColumnMeta> {
    target
        .iter()
        .filter(|column| !(cdc.keeps_history && is_history_column(&column.name)))
        .cloned()
        .collect()
}

/// The columns of a table of events.
pub(super) fn event_columns(payload: &[ColumnMeta], sequence: &DataType) -> Vec<ColumnMeta> {
    let mut columns = payload.to_vec();
    columns.extend([
        ColumnMeta::new("__operation", DataType::Utf8),
        ColumnMeta::new("__sequence", sequence.clone()),
        ColumnMeta::new("__arrived", types::timestamp()),
    ]);
    columns
}

impl Translator<'_> {
    /// The items of a SELECT for those of the [`event_columns`] that follow the payload.
    pub(super) fn event_items(
        &mut self,
        cdc: &Cdc,
        sequence: &DataType,
        schema: &SchemaName,
    ) -> Vec<String> {
        let operation = self.event_operation(cdc, schema);
        let value = self.event_sequence(cdc, schema);
        let ty = types::ddl(sequence);
        let fail = fail("an event's sequence is NULL");
        vec![
            format!("{operation} AS __operation"),
            format!("coalesce(\n    CAST({value} AS {ty}),\n    {fail}\n  ) AS __sequence"),
            "current_timestamp() AS __arrived".into(),
        ]
    }

    fn event_operation(&mut self, cdc: &Cdc, schema: &SchemaName) -> String {
        let conditions = [
            (&cdc.truncate_when, "truncate"),
            (&cdc.delete_when, "delete"),
        ];
        let mut branches = String::new();
        for (condition, operation) in conditions {
            if let Some(condition) = condition {
                let condition = self.translate_expression(condition, schema);
                branches += &format!("WHEN {condition} THEN '{operation}' ");
            }
        }
        if branches.is_empty() {
            return "'upsert'".into();
        }
        format!("CASE {branches}ELSE 'upsert' END")
    }

    fn event_sequence(&mut self, cdc: &Cdc, schema: &SchemaName) -> String {
        let Some(sequence) = &cdc.sequence_by else {
            return String::new();
        };
        let text = self.translate_expression(sequence, schema);
        // `SEQUENCE BY a, b` is a struct that nobody wrote.
        if parser::expression(sequence.span.text()).is_ok() {
            text
        } else {
            format!("struct({text})")
        }
    }
}

/// The query for the target's rows. They are a function of each key's events, as they are in a
/// local refresh.
pub(super) fn fold_query(cdc: &Cdc, events_table: &str, target: &[ColumnMeta]) -> String {
    let keys = cdc.keys.iter().map(|key| quote(&key.name)).join(", ");
    let fold = FoldSteps {
        cdc,
        payload: payload(cdc, target),
        by_key: format!("PARTITION BY {keys} ORDER BY __sequence"),
        keys,
    };

    let mut steps = vec![("events", fold.events(events_table))];
    let mut events = "events";
    if let Some(ignored) = &cdc.ignore_null_updates {
        steps.push(("lives", fold.lives()));
        steps.push(("filled", fold.filled(ignored)));
        events = "filled";
    }
    let from = if cdc.keeps_history {
        steps.push(("changes", fold.changes(events)));
        steps.push(("versions", fold.versions()));
        "FROM versions\nWHERE __ends AND __operation = 'upsert'".to_owned()
    } else {
        let is_latest = format!("row_number() OVER ({} DESC) = 1", fold.by_key);
        format!("FROM {events}\nQUALIFY {is_latest} AND __operation = 'upsert'")
    };

    let mut with = steps
        .iter()
        .map(|(name, query)| format!("{name} AS {}", nested(query)));
    let columns = select(target.iter().map(|column| quote(&column.name)));
    format!("WITH {}\n{columns}\n{from}", with.join(",\n"))
}

/// Writes the steps in the WITH clause of [`fold_query`]. Each method has the name of its step.
struct FoldSteps<'a> {
    cdc: &'a Cdc,
    payload: Vec<ColumnMeta>,
    /// The key columns, as a SQL list.
    keys: String,
    /// The window of one key's events, in sequence.
    by_key: String,
}

impl FoldSteps<'_> {
    /// The events that count: one for each key and sequence, since the last truncate.
    fn events(&self, table: &str) -> String {
        let mut filter = String::new();
        if self.cdc.truncate_when.is_some() {
            let truncated =
                format!("SELECT max(__sequence) FROM {table} WHERE __operation = 'truncate'");
            filter = format!("\nWHERE (__sequence <= ({truncated})) IS NOT TRUE");
        }
        let keys = &self.keys;
        format!(
            "-- Of two events with one key and sequence, the later arrival counts.\n\
             SELECT * FROM (SELECT *, monotonically_increasing_id() AS __row FROM {table})\
             {filter}\n\
             QUALIFY row_number() OVER \
             (PARTITION BY {keys}, __sequence ORDER BY __arrived DESC, __row DESC) = 1"
        )
    }

    /// Each event with the number of its key's deletes before it.
    fn lives(&self) -> String {
        let by_key = &self.by_key;
        format!(
            "-- No value is carried over a delete.\n\
             SELECT *, count_if(__operation = 'delete') OVER earlier AS __life\n\
             FROM events\n\
             WINDOW earlier AS ({by_key} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
        )
    }

    /// Each event with earlier values in place of the NULLs that are `ignored`.
    fn filled(&self, ignored: &ColumnSet) -> String {
        let mut items = Vec::new();
        for column in &self.payload {
            let name = quote(&column.name);
            if ignored.contains(&column.name) {
                items.push(format!("{} AS {name}", carried_forward(&name, &column.ty)));
            } else {
                items.push(name);
            }
        }
        items.extend(["__operation".into(), "__sequence".into()]);
        let items = select(items);
        let keys = &self.keys;
        format!(
            "{items}\nFROM lives\nWINDOW life AS (PARTITION BY {keys}, __life ORDER BY __sequence)"
        )
    }

    /// Each of the `events` with whether it starts a version, and when the next event comes.
    fn changes(&self, events: &str) -> String {
        let track_history = self.cdc.track_history.as_ref();
        let mut tracked = vec!["__operation".to_owned()];
        for column in &self.payload {
            if track_history.is_none_or(|columns| columns.contains(&column.name)) {
                tracked.push(comparable(column));
            }
        }
        let tracked = tracked.join(", ");
        let items = [
            format!("NOT (struct({tracked}) <=> lag(struct({tracked})) OVER history) AS __starts"),
            format!("lead(__sequence) OVER history AS {END_AT}"),
        ];
        let comment = "Neighbours that agree on the tracked columns are one version.";
        self.history_step(comment, &items, events)
    }

    /// Each event with when its version started, and whether it is that version's last.
    fn versions(&self) -> String {
        let items = [
            format!("max(if(__starts, __sequence, NULL)) OVER history AS {START_AT}"),
            "lead(__starts, 1, true) OVER history AS __ends".into(),
        ];
        let comment = "It starts with the first of them, and has the values of the last.";
        self.history_step(comment, &items, "changes")
    }

    /// A step that adds `items` over the window `history`.
    fn history_step(&self, comment: &str, items: &[String], from: &str) -> String {
        let items = items.join(",\n  ");
        let by_key = &self.by_key;
        format!("-- {comment}\nSELECT\n  *,\n  {items}\nFROM {from}\nWINDOW history AS ({by_key})")
    }
}

/// A column's value in a form that `<=>` takes.
fn comparable(column: &ColumnMeta) -> String {
    let name = quote(&column.name);
    if types::is_orderable(&column.ty) {
        name
    } else {
        format!("CAST({name} AS STRING)")
    }
}

/// A value under IGNORE NULL UPDATES: a NULL takes the value before it, also in a struct's fields.
fn carried_forward(value: &str, ty: &DataType) -> String {
    let latest = format!("last({value}) IGNORE NULLS OVER life");
    let DataType::Struct(fields) = ty else {
        return latest;
    };
    let mut members = Vec::new();
    for field in fields {
        let member = format!("{value}.{}", quote(field.name()));
        members.push(escape(field.name()));
        members.push(carried_forward(&member, field.data_type()));
    }
    format!(
        "if({latest} IS NULL, NULL, named_struct({}))",
        members.join(", ")
    )
}
