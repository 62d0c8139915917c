//! Compares with the answers that sql_answers/record.py took from Apache Spark.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Host, Project, entries, has_extension, items, text};

/// Our kind for each of Spark's errors, by how its SQLSTATE and condition start. The first counts.
const KINDS: &[(&str, &str)] = &[
    ("22007 INVALID_DATETIME_PATTERN", "invalid"),
    ("22009 INVALID_TIMEZONE", "not_found"),
    ("22023 INVALID_PARAMETER_VALUE.DATETIME_UNIT", "syntax"),
    ("22023 INVALID_PARAMETER_VALUE.PATTERN", "invalid"),
    ("22023 INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX", "invalid"),
    ("22023 SECOND_FUNCTION_ARGUMENT_NOT_INTEGER", "type"),
    ("42000 INVALID_INLINE_TABLE.INCOMPATIBLE_TYPES", "type"),
    ("42000 INVALID_SQL_SYNTAX.REPETITIVE", "duplicate"),
    ("42601 INVALID_FORMAT.MISMATCH_INPUT", "data"),
    ("42601 PARSE_SYNTAX_ERROR", "syntax"),
    ("42602 DUPLICATED_CTE_NAMES", "duplicate"),
    ("42604 INVALID_TYPED_LITERAL", "data"),
    ("42703 UNRESOLVED_COLUMN", "not_found"),
    ("42704 AMBIGUOUS_REFERENCE", "duplicate"),
    ("42822 GROUP_EXPRESSION_TYPE_IS_NOT_ORDERABLE", "type"),
    ("42883 UNRESOLVED_ROUTINE", "not_found"),
    ("42K09 DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME", "invalid"),
    ("42K09 DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "invalid"),
    ("42K09", "type"),
    ("42K0E INVALID_LIMIT_LIKE_EXPRESSION.DATA_TYPE", "type"),
    // The standard's classes: a rule of the language, an unsupported feature, and faults in values.
    ("42", "invalid"),
    ("0A", "invalid"),
    ("21", "data"),
    ("22", "data"),
    ("23", "data"),
    ("P0", "data"),
    // Those that have no SQLSTATE.
    ("_LEGACY_ERROR_TEMP_0026", "data"),
    ("_LEGACY_ERROR_TEMP_00", "invalid"),
    ("ArithmeticException", "data"),
    ("IllegalArgumentException", "data"),
    ("RuntimeException", "data"),
];

/// Questions that both refuse, for different reasons: how each starts, and our kind.
const OTHER_REASONS: &[(&str, &str)] = &[
    // Spark finds no such column, and we name the rule that hides it.
    (
        "SELECT explode(array(1)) AS a, a + 1 AS b, count(*)",
        "invalid",
    ),
    (
        "SELECT id % 2 AS k, count(*) AS n FROM range(5) GROUP BY id % 2 HAVING max(id) > 1",
        "invalid",
    ),
    // Spark finds the name ambiguous, and we find the input's column, which is not grouped.
    (
        "SELECT 1 AS id, 1 AS id FROM range(3) GROUP BY ALL",
        "invalid",
    ),
    // We blame the argument's type.
    ("floor(12.5, NULL)", "type"),
    ("SELECT DISTINCT parse_json", "type"),
    ("SELECT listagg(DISTINCT double(id))", "type"),
];

#[test]
fn natively() {
    check(Host::Journal);
}

#[test]
fn in_wasm() {
    check(Host::Wasm);
}

/// A question, the settings above it in its file, and Spark's answer.
struct Case {
    question: String,
    conf: Value,
    recorded: String,
}

/// `ANSWERS` names another folder of recorded files.
fn check(host: Host) {
    let folder = std::env::var("ANSWERS").unwrap_or("tests/sql_answers".into());
    let mut paths = entries(&folder);
    paths.retain(|path| has_extension(path, "txt"));
    let cases = paths.iter().flat_map(|path| cases_in(path)).collect_vec();
    assert!(!cases.is_empty());

    let mut project = Project::new(host);
    let mut differences = Vec::new();
    for case in &cases {
        let asked = catch_unwind(AssertUnwindSafe(|| case.ask(&mut project)));
        let ours = match asked {
            Ok(Ok(rows)) if rows == case.recorded => continue,
            Ok(Ok(rows)) => rows,
            Ok(Err(error)) if case.error_kind().is_some_and(|kind| error["kind"] == kind) => {
                continue;
            }
            Ok(Err(error)) => format!("error {} {}", error["kind"], error["message"]),
            Err(_) => "a panic".to_owned(),
        };
        let Case {
            question, recorded, ..
        } = case;
        differences.push(format!("{question}\n  Spark: {recorded}\n  ours:  {ours}"));
    }
    let count = format!("{} of {} differ", differences.len(), cases.len());
    assert!(
        differences.is_empty(),
        "{}\n{count}",
        differences.join("\n")
    );
}

fn cases_in(path: &Path) -> Vec<Case> {
    let mut conf = json!({});
    let mut cases = Vec::new();
    for line in std::fs::read_to_string(path).unwrap().lines() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(setting) = line.strip_prefix("SET ") {
            let (key, value) = setting.split_once('=').unwrap();
            conf[key.trim()] = value.trim().into();
            continue;
        }
        let Some((question, recorded)) = line.split_once("  ==>  ") else {
            panic!("no answer is recorded for {line}");
        };
        cases.push(Case {
            question: question.to_owned(),
            conf: conf.clone(),
            recorded: recorded.to_owned(),
        });
    }
    cases
}

impl Case {
    /// Otherwise it is a list of expressions.
    fn is_query(&self) -> bool {
        self.question.starts_with("SELECT") || self.question.starts_with("WITH")
    }

    /// The kind that our error must have, if Spark gave one.
    fn error_kind(&self) -> Option<&'static str> {
        let error = self.recorded.strip_prefix("error ")?;
        let kind_in = |table: &[(&str, &'static str)], text: &str| {
            let (_, kind) = table.iter().find(|(start, _)| text.starts_with(start))?;
            Some(*kind)
        };
        kind_in(OTHER_REASONS, &self.question).or(kind_in(KINDS, error))
    }

    /// Our rows, or our first diagnostic.
    fn ask(&self, project: &mut Project) -> Result<String, Value> {
        let select = if self.is_query() { "" } else { "SELECT " };
        let query = format!("{select}{}", self.question);
        let mut response =
            project.request(json!({"type": "sql", "text": query, "conf": self.conf}));
        match response["answer"].get(0) {
            Some(outcome) => Ok(self.spell(outcome)),
            None => Err(response["diagnostics"][0].take()),
        }
    }

    /// Rows as record.py writes them: column names count only for whole queries, and the order of
    /// rows only with ORDER BY.
    fn spell(&self, outcome: &Value) -> String {
        let mut columns = Vec::new();
        for column in items(&outcome["columns"]) {
            let ty = text(&column["type"]);
            if self.is_query() {
                columns.push(format!("{} {ty}", text(&column["name"])));
            } else {
                columns.push(ty);
            }
        }
        let mut rows = items(&outcome["rows"])
            .map(|row| items(row).map(text).join(", "))
            .collect_vec();
        let outermost = self.question.rsplit(')').next().unwrap();
        if !outermost.contains("ORDER BY") {
            rows.sort();
        }
        let answer = format!("{}: [{}]", columns.join(", "), rows.join("; "));
        answer.replace('\n', "\\n").replace('\r', "\\r")
    }
}
