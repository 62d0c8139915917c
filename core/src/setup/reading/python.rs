//! Skims a cell of Python by the names of the functions that it calls.

use super::sql;
use super::statement::{Scope, Statement};
use super::words::Word::{self, Name, Symbol, Text};
use super::words::{UNKNOWN, Values, texts};

const DECORATORS: [&str; 6] = [
    "table",
    "view",
    "materialized_view",
    "temporary_view",
    "create_table",
    "create_view",
];
const FILE_METHODS: [&str; 8] = [
    "load",
    "csv",
    "json",
    "parquet",
    "text",
    "xml",
    "read_csv",
    "read_json",
];
const FILE_WRITERS: [&str; 5] = ["save", "put", "to_csv", "to_json", "to_parquet"];

/// A cell's statements. A new one starts with each dataset.
pub(super) fn skim(code: &str, scope: &mut Scope, values: &mut Values) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut skimmer = Skimmer {
        statement: Statement::default(),
        unnamed: None,
        scope,
        values,
    };
    for line in skimmer.values.python(code) {
        if line.first() == Some(&Symbol('@')) && !skimmer.statement.functions.is_empty() {
            statements.push(std::mem::take(&mut skimmer.statement));
        }
        skimmer.line(&line);
    }
    statements.push(skimmer.statement);
    statements
}

struct Skimmer<'a> {
    statement: Statement,
    /// The decorator of a dataset that takes its name from the next function.
    unnamed: Option<String>,
    scope: &'a mut Scope,
    values: &'a mut Values,
}

impl Skimmer<'_> {
    fn line(&mut self, line: &[Word]) {
        self.statement.note_vocabulary(line);
        self.statement.paths_named.extend(
            texts(line)
                .into_iter()
                .filter(|text| is_platform_path(text)),
        );
        let is_plain_call = matches!(line, [Name(_), Symbol('('), ..]);
        let has_list = line
            .iter()
            .any(|word| word.is("in") || matches!(word, Symbol('[' | '{')));
        if is_plain_call || has_list {
            self.statement.items.extend(texts(line));
        }
        match line {
            [keyword, Name(function), ..] if keyword.is("def") => {
                if let Some(decorator) = self.unnamed.take() {
                    self.declare(&decorator, function);
                }
                self.statement.functions.push(function.to_lowercase());
            }
            [
                Symbol('@'),
                Name(_),
                Symbol('.'),
                Name(decorator),
                rest @ ..,
            ]
            | [Symbol('@'), Name(decorator), rest @ ..] => self.decorator(decorator, rest),
            _ => {
                for index in 0..line.len() {
                    if let [Name(function), Symbol('('), ..] = &line[index..] {
                        self.call(function, arguments(&line[index + 1..]), &line[..index]);
                    }
                }
            }
        }
    }

    fn decorator(&mut self, decorator: &str, rest: &[Word]) {
        if !DECORATORS.contains(&decorator) && decorator != "materialized_lake_view" {
            return;
        }
        match text_argument(arguments(rest), "name") {
            Some(name) => self.declare(decorator, name),
            None if arguments(rest).iter().any(|word| word.is("name")) => {
                self.declare(decorator, UNKNOWN)
            }
            None => self.unnamed = Some(decorator.to_owned()),
        }
    }

    fn declare(&mut self, decorator: &str, name: &str) {
        let name = self.scope.table(name);
        if decorator == "materialized_lake_view" {
            self.statement.lake_views.extend(name);
        } else {
            self.statement.defines.extend(name);
        }
    }

    /// `before` is the line up to the function's name.
    fn call(&mut self, function: &str, arguments: &[Word], before: &[Word]) {
        let statement = &mut self.statement;
        let table = |keyword| {
            self.scope
                .table(text_argument(arguments, keyword).map_or(UNKNOWN, String::as_str))
        };
        let path = text_argument(arguments, "path").map_or(UNKNOWN, String::as_str);
        let given = texts(arguments);
        let writes = || {
            before
                .iter()
                .any(|word| word.is("write") || word.is("writeStream"))
        };
        match function {
            "sql" => {
                if let Some(code) = text_argument(arguments, "sqlQuery") {
                    sql::skim(code, statement, self.scope, self.values);
                }
            }
            "table" | "read" | "read_stream" | "readStream" => {
                statement.reads.extend(table("name"))
            }
            "create_streaming_table" | "create_streaming_live_table" | "create_target_table" => {
                statement.defines.extend(table("name"));
            }
            "apply_changes"
            | "create_auto_cdc_flow"
            | "apply_changes_from_snapshot"
            | "create_auto_cdc_from_snapshot_flow" => {
                let source = keyword_argument(arguments, "source");
                statement
                    .reads
                    .extend(source.and_then(|name| self.scope.table(name)));
            }
            "saveAsTable" | "toTable" | "writeTo" => {
                statement.creates.extend(table("name"));
                statement.fills.extend(table("name"));
            }
            "col" | "select" | "groupBy" => statement
                .columns
                .extend(given.into_iter().filter(|it| it != "*")),
            "insertInto" => statement.fills.extend(table("tableName")),
            "createOrReplaceTempView" | "createTempView" => {
                statement
                    .locals
                    .extend(given.iter().map(|name| name.to_lowercase()));
            }
            "cp" | "mv" | "copy" | "copyfile" | "copytree" => {
                statement.paths_written.extend(given.get(1).cloned())
            }
            "open"
                if given
                    .last()
                    .is_some_and(|mode| mode.starts_with(['w', 'a'])) =>
            {
                statement.paths_written.push(path.to_owned());
            }
            _ if FILE_WRITERS.contains(&function)
                || (FILE_METHODS.contains(&function) && writes()) =>
            {
                statement.paths_written.push(path.to_owned());
            }
            _ if FILE_METHODS.contains(&function)
                && !arguments.is_empty()
                && is_on_reader(before) =>
            {
                statement.paths_read.push(path.to_owned());
            }
            _ => {}
        }
    }
}

/// Whether a method that follows these words is not that of a module such as `json`, or a widget's.
fn is_on_reader(before: &[Word]) -> bool {
    let others = ["json", "yaml", "pickle", "widgets"];
    matches!(before, [.., owner, Symbol('.')] if !others.iter().any(|name| owner.is(name)))
}

fn is_platform_path(text: &str) -> bool {
    let starts = [
        "/Volumes/",
        "dbfs:/",
        "/mnt/",
        "/FileStore/",
        "Files/",
        "s3://",
        "abfss://",
        "gs://",
    ];
    starts.iter().any(|start| text.starts_with(start))
}

/// The words between the parenthesis that `words` start with and its partner.
fn arguments(words: &[Word]) -> &[Word] {
    let mut depth = 0;
    for (index, word) in words.iter().enumerate() {
        match word {
            Symbol('(') => depth += 1,
            Symbol(')') if depth == 1 => return &words[1..index],
            Symbol(')') => depth -= 1,
            _ => {}
        }
    }
    &[]
}

/// The text that is the first argument, or has this keyword.
fn text_argument<'a>(arguments: &'a [Word], keyword: &str) -> Option<&'a String> {
    match arguments {
        [Text(text), ..] => Some(text),
        _ => keyword_argument(arguments, keyword),
    }
}

fn keyword_argument<'a>(arguments: &'a [Word], keyword: &str) -> Option<&'a String> {
    arguments.windows(3).find_map(|words| match words {
        [name, Symbol('='), Text(text)] if name.is(keyword) => Some(text),
        _ => None,
    })
}
