//! Expectations and constraints, of which Spark has neither.
//!
//! A filter enforces them. To count them, a table of checks gets a row for each row of the
//! dataset, with every rule's verdict on it.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::name::{TableName, quote};
use lakeloom_sql::syntax::ast::{Action, Rule};
use lakeloom_sql::syntax::lexer::escape;
use lakeloom_sql::types;

use super::tables::SparkTable;
use super::text::{comments_above, select};
use crate::pipeline::graph::Dataset;
use crate::report::word;
use crate::storage::table::ColumnMeta;

/// A rule, with its condition in Spark's SQL.
pub(super) struct TranslatedRule<'a> {
    pub rule: &'a Rule,
    pub condition: String,
}

/// An expression that stops the flow, and shows the row.
/// `uuid` keeps Spark from testing rows before a join or filter has removed them.
pub(super) fn fail(message: &str) -> String {
    let message = escape(&format!("{message}: "));
    format!("raise_error({message} || to_json(struct(*)) || left(uuid(), 0))")
}

/// The WHERE clause that enforces the rules and NOT NULL, on a line of its own.
/// It is empty if nothing keeps rows out.
pub(super) fn enforcing_filter(
    dataset: &TableName,
    rules: &[TranslatedRule],
    columns: &[ColumnMeta],
) -> String {
    let failing = failing_branches(dataset, rules);
    let not_null = columns.iter().filter(|column| column.not_null);
    let required = not_null.map(not_null_branch).collect_vec();
    let dropping = with_action(rules, Action::Drop);
    let conditions = dropping
        .map(|rule| format!("({})", rule.condition))
        .collect_vec();
    if failing.is_empty() && required.is_empty() && !conditions.is_empty() {
        return format!("\nWHERE {}", conditions.join("\n  AND "));
    }
    let mut branches = failing;
    for condition in conditions {
        branches.push(format!("WHEN {condition} IS NOT TRUE THEN false"));
    }
    branches.extend(required);
    where_case(&branches)
}

/// The WHERE clause that keeps every row, but stops the flow where a rule says so.
pub(super) fn failing_filter(dataset: &TableName, rules: &[TranslatedRule]) -> String {
    where_case(&failing_branches(dataset, rules))
}

fn where_case(branches: &[String]) -> String {
    if branches.is_empty() {
        return String::new();
    }
    format!(
        "\nWHERE CASE\n  {}\n  ELSE true\nEND",
        branches.join("\n  ")
    )
}

fn failing_branches(dataset: &TableName, rules: &[TranslatedRule]) -> Vec<String> {
    let mut branches = Vec::new();
    for TranslatedRule { rule, condition } in with_action(rules, Action::Fail) {
        let name = &rule.name.name;
        let written = rule.condition.span.text();
        let fail = fail(&format!(
            "a row of {dataset} broke the rule `{name}` ({written})"
        ));
        branches.push(format!("WHEN ({condition}) IS NOT TRUE\n    THEN {fail}"));
    }
    branches
}

fn not_null_branch(column: &ColumnMeta) -> String {
    let name = &column.name;
    let message = format!("the column `{name}` is NOT NULL, and a row has no value for it");
    format!("WHEN {} IS NULL\n    THEN {}", quote(name), fail(&message))
}

fn with_action<'a>(
    rules: &'a [TranslatedRule],
    action: Action,
) -> impl Iterator<Item = &'a TranslatedRule<'a>> {
    rules
        .iter()
        .filter(move |translated| translated.rule.action == action)
}

/// The columns of a table of checks.
pub(super) fn check_columns() -> Vec<ColumnMeta> {
    let verdicts = types::map(DataType::Utf8, DataType::Boolean);
    vec![
        ColumnMeta::new("checked_at", types::timestamp()),
        ColumnMeta::new("holds", verdicts),
    ]
}

/// The query that fills a table of checks.
pub(super) fn checks_query(rules: &[TranslatedRule], from: &str) -> String {
    let verdicts = rules.iter().map(verdict).join(",\n");
    let items = select([
        "current_timestamp() AS checked_at".into(),
        format!("map(\n{verdicts}\n  ) AS holds"),
    ]);
    format!("{items}\nFROM {from}")
}

/// A rule's key and value in the map `holds`, below the user's comments on the rule.
fn verdict(TranslatedRule { rule, condition }: &TranslatedRule) -> String {
    // Where a rule shares its line, the comments above are the dataset's.
    let line = rule.name.span.line_with("").to_lowercase();
    let comments = if line.starts_with("constraint") {
        comments_above(&rule.name.span, "    ")
    } else {
        String::new()
    };
    let name = escape(&rule.name.name);
    format!("{comments}    {name}, ({condition}) IS TRUE")
}

/// A query of a dataset's checks, with a row of counts for each of its rules.
pub(super) fn summary_query(dataset: &Dataset, checks: &SparkTable) -> String {
    let rules = &dataset.spec.rules;
    let row = |rule: &Rule| {
        let name = escape(&rule.name.name);
        format!("{name}, '{}', {}", word(rule.action), counts(rule))
    };
    format!(
        "SELECT {} AS dataset, stack(\n  {},\n  {}\n) AS (name, action, passed, failed)\nFROM {}",
        escape(&dataset.name.to_string()),
        rules.len(),
        rules.iter().map(row).join(",\n  "),
        checks.full_name()
    )
}

/// A query of the checks after a time in microseconds. Its one row has the time of the last check,
/// the number of dropped rows, and then each rule's numbers of rows that passed and that failed.
pub(super) fn counts_query(rules: &[Rule], checks: &SparkTable, after: i64) -> String {
    let dropping = rules.iter().filter(|rule| rule.action == Action::Drop);
    let is_kept = dropping.map(holds).chain(["true".into()]).join(" AND ");
    let counts = rules.iter().map(counts).join(", ");
    let checks = checks.full_name();
    format!(
        "SELECT unix_micros(max(checked_at)), count_if(NOT ({is_kept})), {counts} \
         FROM {checks} WHERE checked_at > timestamp_micros({after})"
    )
}

/// Two aggregates: how many rows have passed a rule, and how many have failed it.
fn counts(rule: &Rule) -> String {
    let holds = holds(rule);
    format!("count_if({holds}), count_if(NOT {holds})")
}

fn holds(rule: &Rule) -> String {
    format!("holds[{}]", escape(&rule.name.name))
}
