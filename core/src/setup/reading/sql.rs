//! Skims a statement of SQL. It need not parse: a parameter may still lack its value.

use super::statement::{Scope, Statement};
use super::words::Values;
use super::words::Word::{self, Name, Symbol, Text};

/// The words that may stand before the name of what a statement is about.
const KEYWORDS: &str = "or refresh replace private temporary temp global streaming live incremental \
    materialized lake external managed table view volume schema database catalog if not exists \
    into overwrite from widget text dropdown combobox";
/// The functions whose arguments have a FROM of their own.
const WITH_FROM: [&str; 5] = ["extract", "trim", "substring", "substr", "overlay"];
/// What may follow a FROM and is no table.
const NO_TABLES: [&str; 5] = ["values", "lateral", "snapshot", "stream", "select"];
const BEFORE_COLUMNS: [&str; 8] = [
    "select", "distinct", "where", "by", "and", "or", "on", "when",
];
/// What may stand in a column's place and is none.
const NO_COLUMNS: &str = "as from select distinct case where group order join left on and or not is null true \
    false refresh replace format header stream constraint violation over partition with using having limit union";

pub(super) fn skim(code: &str, statement: &mut Statement, scope: &mut Scope, values: &mut Values) {
    let words = values.sql(code);
    statement.note_vocabulary(&words);
    for words in words.split(|word| *word == Symbol(';')) {
        skim_heading(words, statement, scope, values);
        skim_reads(words, statement, scope);
        statement
            .columns
            .extend(words.windows(3).filter_map(column));
    }
}

fn skim_heading(words: &[Word], statement: &mut Statement, scope: &mut Scope, values: &mut Values) {
    let [Name(verb), rest @ ..] = words else {
        return;
    };
    let is_keyword = |word: &&Word| KEYWORDS.split(' ').any(|keyword| word.is(keyword));
    let (keywords, rest) = rest.split_at(rest.iter().take_while(is_keyword).count());
    let has = |keyword: &str| keywords.iter().any(|word| word.is(keyword));
    let name = match rest {
        [Name(function), Symbol('('), Text(name), ..] if function == "identifier" => name,
        [Name(name), ..] => name,
        _ => return,
    };
    let table = scope.table(name);
    match (verb.as_str(), rest) {
        ("use", _) => go_to(name, has("catalog"), statement, scope),
        ("set", [_, Symbol('='), Name(value) | Text(value)]) => {
            values.conf.insert(name.clone(), value.clone());
        }
        ("create", [_, _, Text(default), ..]) if has("widget") => {
            values.widgets.insert(name.clone(), default.clone());
        }
        ("create", _) if has("catalog") => statement.catalogs_made.push(name.clone()),
        ("create", _) if has("schema") || has("database") => {
            statement.schemas_made.extend(scope.schema(name));
        }
        ("create", _) if has("volume") => statement.volumes_made.extend(table),
        ("create", _) if has("lake") => statement.lake_views.extend(table),
        ("create", _) if has("materialized") || has("streaming") || has("live") => {
            statement.defines.extend(table);
        }
        ("create", _) if has("temporary") || has("temp") => statement.locals.push(name.clone()),
        ("create", _) if has("table") || has("view") => {
            let brings_rows = ["select", "values", "location", "options", "clone"];
            if rest
                .iter()
                .any(|word| brings_rows.iter().any(|it| word.is(it)))
            {
                statement.fills.extend(table.clone());
            }
            statement.creates.extend(table);
        }
        ("insert" | "copy" | "merge", _) => statement.fills.extend(table),
        ("drop" | "truncate" | "delete" | "update", _) => statement.changes.extend(table),
        _ => {}
    }
}

/// The middle one of three words, if it is a name where a column would stand.
fn column(words: &[Word]) -> Option<String> {
    let [before, Name(name), after] = words else {
        return None;
    };
    let starts_value = matches!(before, Symbol(_)) || BEFORE_COLUMNS.iter().any(|it| before.is(it));
    let is_keyword =
        NO_COLUMNS.split(' ').any(|it| it == name) || name.starts_with(char::is_numeric);
    let is_column = starts_value && !is_keyword && !matches!(after, Symbol('(') | Text(_));
    is_column.then(|| name.rsplit('.').next().unwrap_or(name).to_owned())
}

fn go_to(name: &str, is_catalog: bool, statement: &mut Statement, scope: &mut Scope) {
    let named = if is_catalog {
        scope.schema(&format!("{name}.default"))
    } else {
        scope.schema(name)
    };
    let Some(named) = named else {
        return;
    };
    let mut parts = named.iter().rev().cloned();
    scope.schema = parts.next();
    scope.catalog = parts.next();
    statement.schemas_used.push(named);
}

fn skim_reads(words: &[Word], statement: &mut Statement, scope: &Scope) {
    // For each open parenthesis, whether a FROM in it is a function's.
    let mut parentheses = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let follows = |name: &str| words[..index].last().is_some_and(|before| before.is(name));
        let rest = &words[index + 1..];
        match (word, rest) {
            (Symbol('('), _) => parentheses.push(WITH_FROM.into_iter().any(follows)),
            (Symbol(')'), _) => drop(parentheses.pop()),
            (Name(function), [Symbol('('), Text(path), ..])
                if function == "read_files" || function == "cloud_files" =>
            {
                statement.paths_read.push(path.clone());
            }
            (Name(option), [Text(path), ..] | [Symbol('='), Text(path), ..])
                if option == "path" =>
            {
                statement.paths_read.push(path.clone());
            }
            (Name(name), [keyword, Symbol('('), ..])
                if keyword.is("as") && !follows("view") && !follows("table") =>
            {
                statement.locals.push(name.clone());
            }
            _ if word.is("from") || word.is("join") => {
                let is_other =
                    follows("distinct") || follows("delete") || parentheses.last() == Some(&true);
                if !is_other {
                    skim_relation(rest, statement, scope);
                }
            }
            _ => {}
        }
    }
}

/// Notes the table or the path that `words` start with.
fn skim_relation(words: &[Word], statement: &mut Statement, scope: &Scope) {
    match words {
        [first, Symbol('('), rest @ ..] | [first, rest @ ..]
            if first.is("stream") || first.is("snapshot") =>
        {
            skim_relation(rest, statement, scope);
        }
        [Text(path), ..] | [Name(_), Symbol('.'), Text(path), ..] => {
            statement.paths_read.push(path.clone())
        }
        [Name(_), Symbol('('), ..] => {}
        [Name(name), ..] if !NO_TABLES.contains(&name.as_str()) => {
            statement.reads.extend(scope.table(name))
        }
        _ => {}
    }
}
