//! Judges code by its words alone, so that a file with a syntax error still counts, and so does
//! Python that has not run.

use std::collections::HashSet;

use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::syntax::{lexer, script};

use crate::project::code::{Cell, Language};
use crate::storage::catalog::Catalog;

const MAX_HEADING_WORDS: usize = 12;
/// Words that may stand between CREATE and the kind of what it creates.
const MODIFIERS: [&str; 6] = ["or", "refresh", "replace", "private", "temporary", "temp"];
/// How a line of Python starts that declares a dataset through the usual imports.
const PYTHON_PREFIXES: [&str; 4] = ["@dlt.", "@dp.", "dlt.create_", "dp.create_"];
/// The decorators that declare one, however they were imported.
const PYTHON_DECORATORS: [&str; 5] = [
    "table",
    "view",
    "materialized_view",
    "temporary_view",
    "append_flow",
];

/// Whether a cell seems to define a dataset or a flow of a pipeline.
pub(crate) fn defines_a_dataset(cell: &Cell) -> bool {
    match cell.language {
        Language::Sql => script::split(&cell.code).iter().any(is_sql_definition),
        Language::Python => cell.code.text().lines().any(is_python_definition),
        _ => false,
    }
}

fn is_sql_definition(statement: &Span) -> bool {
    let text = lexer::normalize(statement);
    let words = text.split(' ').filter(|word| !MODIFIERS.contains(word));
    matches!(
        words.take(3).collect_vec()[..],
        ["create", "materialized", "view"]
            | ["create", "streaming" | "live" | "incremental" | "flow", _]
            | ["apply", "changes", _]
            | ["auto", "cdc", _]
    )
}

fn is_python_definition(line: &str) -> bool {
    let callee = line.split('(').next().unwrap_or_default().trim();
    let function = callee.rsplit(['.', '@']).next().unwrap_or_default();
    let has_prefix = |prefix: &&str| callee.starts_with(prefix);
    PYTHON_PREFIXES.iter().any(has_prefix)
        || (callee.starts_with('@') && PYTHON_DECORATORS.contains(&function))
        || (!callee.contains(' ') && function == "create_streaming_table")
}

/// The words of a CREATE up to its columns or its query, among which are its kind and its name.
/// A CREATE FLOW and any other statement have none that count.
pub(super) fn heading(statement: &Span) -> Vec<String> {
    let text = lexer::normalize(statement);
    let rest = match text.strip_prefix("create ") {
        Some(rest) if !rest.starts_with("flow ") => rest,
        _ => "",
    };
    rest.split(' ')
        .take_while(|word| !["as", "(", "select"].contains(word))
        .take(MAX_HEADING_WORDS)
        .map(|word| word.trim_matches('`').to_owned())
        .collect()
}

/// Whether a file publishes a view, and has nothing but views, USE and SET.
///
/// A view that a script has already made outside the pipeline shows that the file is such a script.
pub(super) fn only_publishes_views(cells: &[Cell], catalog: &Catalog) -> bool {
    let is_sql_or_inert = |cell: &Cell| cell.language == Language::Sql || !cell.is_code();
    if !cells.iter().all(is_sql_or_inert) {
        return false;
    }
    let is_made_by_script = |word: &String| {
        let mut entries = catalog.tables.iter();
        entries.any(|(name, entry)| name.table == *word && entry.owner.is_none())
    };
    let mut publishes = false;
    for statement in sql_statements(cells) {
        let heading = heading(&statement);
        let has = |keyword: &str| heading.iter().any(|word| word == keyword);
        let is_view = has("view") && !has("lake") && !heading.iter().any(is_made_by_script);
        if is_view {
            publishes |= !has("temp") && !has("temporary");
        } else if !is_use_or_set(&statement) {
            return false;
        }
    }
    publishes
}

fn is_use_or_set(statement: &Span) -> bool {
    let text = lexer::normalize(statement);
    text.starts_with("use ") || text.starts_with("set ")
}

/// Whether the SQL in these cells has one of the `tables` after a FROM or a JOIN, in any schema.
pub(super) fn reads_any(cells: &[Cell], tables: &HashSet<String>) -> bool {
    for statement in sql_statements(cells) {
        let text = lexer::normalize(&statement);
        let text = text.replace(" . ", ".").replace('`', "");
        for (keyword, name) in text.split(' ').tuple_windows() {
            let table = name.rsplit('.').next().unwrap_or(name);
            if matches!(keyword, "from" | "join") && tables.contains(table) {
                return true;
            }
        }
    }
    false
}

/// All that may be a name in a text, in lower case.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '_';
    text.split(is_separator).map(str::to_lowercase)
}

fn sql_statements(cells: &[Cell]) -> impl Iterator<Item = Span> {
    let sql = cells.iter().filter(|cell| cell.language == Language::Sql);
    sql.flat_map(|cell| script::split(&cell.code))
}
