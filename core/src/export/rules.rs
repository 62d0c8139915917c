//! Expectations and constraints, of which Spark has neither: a filter enforces them, and a table counts them.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::name::quote;
use lakeloom_sql::syntax::ast::{Action, Rule};
use lakeloom_sql::syntax::lexer::escape;
use lakeloom_sql::types;

use super::tables::Table;
use super::text::{comments_above, select};
use crate::pipeline::graph::Dataset;
use crate::report::word;
use crate::storage::table::ColumnMeta;

pub(crate) fn check_columns() -> Vec<ColumnMeta> {
    let verdicts = types::map(DataType::Utf8, DataType::Boolean);
    vec![
        ColumnMeta::new("checked_at", types::timestamp()),
        ColumnMeta::new("holds", verdicts),
    ]
}

/// Stops the flow, and shows the row. `uuid` keeps Spark from testing rows before a join or filter has removed them.
pub(super) fn fail(message: &str) -> String {
    format!(
        "raise_error({} || to_json(struct(*)) || left(uuid(), 0))",
        escape(&format!("{message}: "))
    )
}

/// A WHERE clause on a line of its own, if any rule with one of the `actions` keeps rows out.
pub(super) fn filter(
    dataset: &Dataset,
    conditions: &[String],
    actions: &[Action],
    columns: &[ColumnMeta],
) -> String {
    let enforced = dataset
        .spec
        .rules
        .iter()
        .zip(conditions)
        .filter(|(rule, _)| actions.contains(&rule.action));
    let rules = |action| {
        enforced
            .clone()
            .filter(move |(rule, _)| rule.action == action)
    };
    let failing = rules(Action::Fail).map(|(rule, condition)| {
        let message = format!(
            "a row of {} broke the rule `{}` ({})",
            dataset.name,
            rule.name.name,
            rule.condition.span.text()
        );
        format!(
            "WHEN ({condition}) IS NOT TRUE\n    THEN {}",
            fail(&message)
        )
    });
    let dropping = rules(Action::Drop)
        .map(|(_, condition)| format!("WHEN ({condition}) IS NOT TRUE THEN false"));
    let required = columns
        .iter()
        .filter(|column| column.not_null)
        .map(|column| {
            let message = format!(
                "the column `{}` is NOT NULL, and a row has no value for it",
                column.name
            );
            format!(
                "WHEN {} IS NULL\n    THEN {}",
                quote(&column.name),
                fail(&message)
            )
        });
    match (
        rules(Action::Fail).count() + required.clone().count(),
        rules(Action::Drop).count(),
    ) {
        (0, 0) => String::new(),
        (0, _) => {
            format!(
                "\nWHERE {}",
                rules(Action::Drop)
                    .map(|(_, condition)| format!("({condition})"))
                    .join("\n  AND ")
            )
        }
        _ => format!(
            "\nWHERE CASE\n  {}\n  ELSE true\nEND",
            failing.chain(dropping).chain(required).join("\n  ")
        ),
    }
}

/// The rows of a dataset's table of checks.
pub(super) fn checks(rules: &[Rule], conditions: &[String], from: &str) -> String {
    let verdict = |(rule, condition): (&Rule, &String)| {
        // Where a rule shares its line, the comments above are the dataset's.
        let starts_line = rule
            .name
            .span
            .line_with("")
            .to_lowercase()
            .starts_with("constraint");
        let comments = if starts_line {
            comments_above(&rule.name.span, "    ")
        } else {
            String::new()
        };
        format!(
            "{comments}    {}, ({condition}) IS TRUE",
            escape(&rule.name.name)
        )
    };
    let verdicts = format!(
        "map(\n{}\n  ) AS holds",
        rules.iter().zip(conditions).map(verdict).join(",\n")
    );
    format!(
        "{}\nFROM {from}",
        select(["current_timestamp() AS checked_at".into(), verdicts])
    )
}

/// How many rows have passed a rule, and how many have failed it.
pub(super) fn counts(rule: &Rule) -> String {
    format!("count_if({0}), count_if(NOT {0})", holds(rule))
}

pub(super) fn holds(rule: &Rule) -> String {
    format!("holds[{}]", escape(&rule.name.name))
}

/// A row for each of a dataset's rules.
pub(super) fn summary(dataset: &Dataset, checks: &Table) -> String {
    let rules = &dataset.spec.rules;
    let row = |rule: &Rule| {
        format!(
            "{}, '{}', {}",
            escape(&rule.name.name),
            word(rule.action),
            counts(rule)
        )
    };
    format!(
        "SELECT {} AS dataset, stack(\n  {},\n  {}\n) AS (name, action, passed, failed)\nFROM {}",
        escape(&dataset.name.to_string()),
        rules.len(),
        rules.iter().map(row).join(",\n  "),
        checks.full_name()
    )
}
