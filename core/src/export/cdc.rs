//! AUTO CDC as a streaming table of all events, and a materialized view that folds them.
//!
//! Spark 4.2's own has no type 2, and needs a kind of MERGE that Delta's tables do not offer it.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::name::{SchemaName, quote};
use lakeloom_sql::syntax::ast::{Cdc, ColumnSet};
use lakeloom_sql::syntax::lexer::escape;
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

pub(crate) fn event_columns(payload: &[ColumnMeta], sequence: &DataType) -> Vec<ColumnMeta> {
    let own = [
        ("__operation", DataType::Utf8),
        ("__sequence", sequence.clone()),
        ("__arrived", types::timestamp()),
    ];
    payload
        .iter()
        .cloned()
        .chain(own.map(|(name, ty)| ColumnMeta::new(name, ty)))
        .collect()
}

impl Translator<'_> {
    /// The items that follow an event's payload.
    pub(super) fn event_items(
        &mut self,
        cdc: &Cdc,
        sequence: &DataType,
        schema: &SchemaName,
    ) -> Vec<String> {
        let conditions = [
            (&cdc.truncate_when, "truncate"),
            (&cdc.delete_when, "delete"),
        ];
        let branches = conditions.into_iter().filter_map(|(condition, operation)| {
            Some(format!(
                "WHEN {} THEN '{operation}' ",
                self.expression(condition.as_ref()?, schema)
            ))
        });
        let branches = branches.collect::<String>();
        let operation = if branches.is_empty() {
            "'upsert'".into()
        } else {
            format!("CASE {branches}ELSE 'upsert' END")
        };
        let by = cdc.sequence_by.as_ref().map_or_else(String::new, |by| {
            let text = self.expression(by, schema);
            // `SEQUENCE BY a, b` is a struct that nobody wrote.
            if lakeloom_sql::syntax::parser::expression(by.span.text()).is_ok() {
                text
            } else {
                format!("struct({text})")
            }
        });
        vec![
            format!("{operation} AS __operation"),
            format!(
                "coalesce(\n    CAST({by} AS {}),\n    {}\n  ) AS __sequence",
                types::ddl(sequence),
                fail("an event's sequence is NULL")
            ),
            "current_timestamp() AS __arrived".into(),
        ]
    }
}

/// The target's rows. They are a function of each key's events, as in `refresh/cdc/fold.rs`.
pub(super) fn fold(cdc: &Cdc, events: &str, target: &[ColumnMeta]) -> String {
    let (keys, payload) = (
        cdc.keys.iter().map(|key| quote(&key.name)).join(", "),
        payload(cdc, target),
    );
    let truncated = match cdc.truncate_when {
        Some(_) => format!(
            "\nWHERE (__sequence <= (SELECT max(__sequence) FROM {events} WHERE __operation = 'truncate')) IS NOT TRUE"
        ),
        None => String::new(),
    };
    let latest = format!(
        "-- Of two events with one key and sequence, the later arrival counts.\n\
         SELECT * FROM (SELECT *, monotonically_increasing_id() AS __row FROM {events}){truncated}\n\
         QUALIFY row_number() OVER (PARTITION BY {keys}, __sequence ORDER BY __arrived DESC, __row DESC) = 1"
    );
    let (mut steps, by_key) = (
        vec![("events", latest)],
        format!("PARTITION BY {keys} ORDER BY __sequence"),
    );
    if let Some(ignored) = &cdc.ignore_null_updates {
        let lives = format!(
            "-- No value is carried over a delete.\n\
             SELECT *, count_if(__operation = 'delete') OVER earlier AS __life\nFROM events\n\
             WINDOW earlier AS ({by_key} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
        );
        let item = |column: &ColumnMeta| match (quote(&column.name), ignored.contains(&column.name))
        {
            (name, true) => format!("{} AS {name}", carried(&name, &column.ty)),
            (name, false) => name,
        };
        let items = select(
            payload
                .iter()
                .map(item)
                .chain(["__operation".into(), "__sequence".into()]),
        );
        let filled = format!(
            "{items}\nFROM lives\nWINDOW life AS (PARTITION BY {keys}, __life ORDER BY __sequence)"
        );
        steps.extend([("lives", lives), ("filled", filled)]);
    }
    let last = steps[steps.len() - 1].0;
    let rows = if cdc.keeps_history {
        steps.extend(versions(cdc, &payload, last, &by_key));
        "FROM versions\nWHERE __ends AND __operation = 'upsert'".to_owned()
    } else {
        format!(
            "FROM {last}\nQUALIFY row_number() OVER ({by_key} DESC) = 1 AND __operation = 'upsert'"
        )
    };
    let steps = steps
        .iter()
        .map(|(name, query)| format!("{name} AS {}", nested(query)))
        .join(",\n");
    format!(
        "WITH {steps}\n{}\n{rows}",
        select(target.iter().map(|column| quote(&column.name)))
    )
}

fn versions(
    cdc: &Cdc,
    payload: &[ColumnMeta],
    events: &str,
    by_key: &str,
) -> [(&'static str, String); 2] {
    let comparable = |column: &ColumnMeta| match quote(&column.name) {
        name if types::is_orderable(&column.ty) => name,
        name => format!("CAST({name} AS STRING)"),
    };
    let is_tracked = |column: &&ColumnMeta| {
        cdc.track_history
            .as_ref()
            .unwrap_or(&ColumnSet::ALL)
            .contains(&column.name)
    };
    let tracked = ["__operation".into()]
        .into_iter()
        .chain(payload.iter().filter(is_tracked).map(comparable))
        .join(", ");
    let step = |comment: &str, items: [String; 2], from: &str| {
        format!(
            "-- {comment}\nSELECT\n  *,\n  {}\nFROM {from}\nWINDOW history AS ({by_key})",
            items.join(",\n  ")
        )
    };
    let changes = [
        format!("NOT (struct({tracked}) <=> lag(struct({tracked})) OVER history) AS __starts"),
        format!("lead(__sequence) OVER history AS {END_AT}"),
    ];
    let bounds = [
        format!("max(if(__starts, __sequence, NULL)) OVER history AS {START_AT}"),
        "lead(__starts, 1, true) OVER history AS __ends".into(),
    ];
    [
        (
            "changes",
            step(
                "Neighbours that agree on the tracked columns are one version.",
                changes,
                events,
            ),
        ),
        (
            "versions",
            step(
                "It starts with the first of them, and has the values of the last.",
                bounds,
                "changes",
            ),
        ),
    ]
}

/// IGNORE NULL UPDATES: a NULL takes the value before it, also in a struct's fields.
fn carried(value: &str, ty: &DataType) -> String {
    let latest = format!("last({value}) IGNORE NULLS OVER life");
    let DataType::Struct(fields) = ty else {
        return latest;
    };
    let members = fields.iter().map(|field| {
        format!(
            "{}, {}",
            escape(field.name()),
            carried(
                &format!("{value}.{}", quote(field.name())),
                field.data_type()
            )
        )
    });
    format!(
        "if({latest} IS NULL, NULL, named_struct({}))",
        members.format(", ")
    )
}
