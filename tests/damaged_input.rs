//! Whatever the input, the engine gives a result or a diagnostic of its own. It never panics.

use std::cell::RefCell;

use itertools::{Itertools, izip};
use lakeloom_sql::functions;
use lakeloom_sql::syntax::lexer;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::{Strategy, any, prop_assert};
use proptest::sample::{Index, select};
use proptest::test_runner::TestCaseResult;
use serde_json::{Value, json};

use crate::support::{Host, Project, entries, errors, seeded, text};

/// Stray text that an edit may leave behind.
const DEBRIS: [&str; 16] = [
    "'",
    "\"",
    "`",
    "(",
    ")",
    ",",
    ";",
    "\\",
    "\n",
    "é",
    "\u{0}",
    "${",
    "/*",
    " NULL ",
    "-",
    "99999999999",
];

/// Damage to a stretch of a text.
#[derive(Debug)]
struct Edit {
    start: Index,
    length: usize,
    /// What is put after the stretch.
    debris: Option<&'static str>,
    /// Whether the stretch is doubled. Otherwise it is cut out.
    repeats: bool,
}

impl Edit {
    fn apply(&self, chars: &mut Vec<char>) {
        let start = self.start.index(chars.len() + 1);
        let end = chars.len().min(start + self.length);
        let mut replacement = Vec::new();
        if self.repeats {
            replacement = chars[start..end].repeat(2);
        }
        replacement.extend(self.debris.unwrap_or_default().chars());
        chars.splice(start..end, replacement);
    }
}

fn edit() -> impl Strategy<Value = Edit> {
    let debris = option::of(select(DEBRIS.to_vec()));
    let parts = (any::<Index>(), 0..12usize, debris, any::<bool>());
    parts.prop_map(|(start, length, debris, repeats)| Edit {
        start,
        length,
        debris,
        repeats,
    })
}

/// One of the `samples` with a few cuts, repeats and stray characters.
fn damaged(samples: Vec<String>) -> impl Strategy<Value = String> {
    (select(samples), vec(edit(), 1..3)).prop_map(|(sample, edits)| {
        let mut chars = sample.chars().collect_vec();
        for edit in edits {
            edit.apply(&mut chars);
        }
        chars.into_iter().collect()
    })
}

fn read_all(folder: &str) -> String {
    entries(folder)
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap())
        .join("\n")
}

/// The bodies of the golden scripts' `file` steps whose names end so.
fn golden_files(extension: &str) -> Vec<String> {
    let mut bodies = Vec::new();
    for rest in read_all("tests/golden").split("\n> file ").skip(1) {
        let step = rest.split("\n> ").next().unwrap();
        let without_prose = step.split("\n\n# ").next().unwrap();
        if let Some((name, body)) = without_prose.split_once('\n')
            && name.ends_with(extension)
        {
            bodies.push(body.to_owned());
        }
    }
    bodies
}

/// The questions that Spark's answers are recorded for, each as a whole query.
fn recorded_queries() -> Vec<String> {
    let mut queries = Vec::new();
    for line in read_all("tests/sql_answers").lines() {
        let Some((question, _)) = line.split_once("  ==>  ") else {
            continue;
        };
        if question.starts_with("SELECT") || question.starts_with("WITH") {
            queries.push(question.to_owned());
        } else {
            queries.push(format!("SELECT {question}"));
        }
    }
    queries
}

/// A request gives an answer or an error, and an error of the kind `engine` would mean that a
/// check of our own is missing.
fn survives(project: &mut Project, request: Value) -> TestCaseResult {
    // A text that is all comment has no outcome.
    let may_be_silent = request["text"].as_str().is_some_and(is_blank);
    let response = project.request(request);
    for error in errors(&response) {
        prop_assert!(error["kind"] != "engine", "{}", text(&error["rendered"]));
    }
    let has_answer = !response["answer"].is_null() && response["answer"] != json!([]);
    let has_error = errors(&response).next().is_some();
    prop_assert!(has_answer || has_error || may_be_silent, "{response}");
    Ok(())
}

fn is_blank(sql: &str) -> bool {
    lexer::tokens(sql).all(|token| &sql[token.range] == ";")
}

#[test]
fn queries() {
    let project = RefCell::new(Project::new(Host::Journal));
    let check = |query: String| {
        let request = json!({"type": "sql", "text": query});
        survives(&mut project.borrow_mut(), request)
    };
    let queries = damaged(recorded_queries());
    seeded(1000).run(&queries, check).unwrap();
}

/// Makes a request of projects whose one file, at `path`, is a damaged golden file of its kind.
fn check_damaged_files(path: &str, request: Value) {
    let (_, extension) = path.rsplit_once('.').unwrap();
    let check = |content: String| {
        let mut project = Project::new(Host::Journal);
        project.put(path, content);
        survives(&mut project, request.clone())
    };
    let contents = damaged(golden_files(extension));
    seeded(150).run(&contents, check).unwrap();
}

#[test]
fn source_files() {
    for path in [
        "transformations/a.sql",
        "transformations/a.ipynb",
        "pipeline.yml",
    ] {
        check_damaged_files(path, json!({"type": "validate"}));
    }
}

#[test]
fn data_files() {
    for path in ["a.csv", "a.json"] {
        let query = format!("SELECT * FROM read_files('{path}')");
        check_damaged_files(path, json!({"type": "sql", "text": query}));
    }
}

/// Arguments of every type, with semicolons between.
const ARGUMENTS: &str = "\
    NULL; 0; -1; 2147483647; 9223372036854775807; 1Y; 1.5; 1e308; double('nan'); 1.5F; \
    ''; 'é a'; '2'; X'FF'; true; DATE '0001-01-01'; TIMESTAMP '2025-01-31 09:00:00'; \
    INTERVAL 1 DAY; INTERVAL 1 MONTH; make_interval(1); \
    array(); array(1, NULL); array(array('a')); map(); map('a', 1); struct(1 AS a); \
    id; string(id); int(NULL); string(NULL); x -> x; (x, y) -> x";

const OPERATORS: &[&str] = &["+", "-", "*", "/", "%", "=", "<", "||", "&"];

/// A call of a function or operator, with as near to `count` of the `arguments` as it can take.
fn call(name: &str, arguments: &[&str], count: usize) -> String {
    let arity = match functions::lookup(name) {
        Some(function) => function.arity.clone(),
        None => 1..=3,
    };
    let arguments = &arguments[..count.clamp(*arity.start(), *arity.end())];
    if name.starts_with(char::is_alphabetic) {
        format!("{name}({})", arguments.join(", "))
    } else {
        arguments.join(&format!(" {name} "))
    }
}

/// Every function, with arguments of any type. A fault of the engine's would mean that a check is
/// missing.
#[test]
fn calls() {
    let name = select([functions::names(), OPERATORS].concat());
    let arguments = vec(select(ARGUMENTS.split("; ").collect_vec()), 7);
    let cases = (name, arguments, 0..4usize, any::<bool>());

    let project = RefCell::new(Project::new(Host::Journal));
    let check = |(name, arguments, count, is_ansi): (&str, Vec<&str>, usize, bool)| {
        let query = format!("SELECT {} FROM range(2)", call(name, &arguments, count));
        let conf = json!({"spark.sql.ansi.enabled": is_ansi.to_string()});
        let request = json!({"type": "sql", "text": query, "conf": conf});
        let response = project.borrow_mut().request(request);
        let first = &response["diagnostics"][0];
        prop_assert!(first["kind"] != "engine", "{query}: {}", first["message"]);
        Ok(())
    };
    seeded(600).run(&cases, check).unwrap();
}

/// Queries that each nest in another way, and all give 1.
fn nested_queries(depth: usize) -> [String; 6] {
    let nest = |open: &str, core: &str, close: &str, times: usize| {
        format!("{}{core}{}", open.repeat(times), close.repeat(times))
    };
    let half = depth / 2;
    let parentheses = nest("(", "1", ")", depth);
    let products = nest("", "id", " * 1", depth);
    let calls = nest("abs(", "id", ")", depth);
    let cases = nest("CASE WHEN id > 5 THEN 0 ELSE ", "1", " END", depth);
    let chain = (0..half)
        .map(|n| format!(", t{} AS (SELECT x FROM t{n})", n + 1))
        .join("");
    [
        format!("SELECT {parentheses}"),
        format!("SELECT {products} FROM range(1, 2)"),
        format!("SELECT {calls} FROM range(1, 2)"),
        format!("SELECT {cases} FROM range(1)"),
        nest("SELECT * FROM (", "SELECT 1", ")", half),
        format!("WITH t0 AS (SELECT 1 AS x){chain} SELECT * FROM t{half}"),
    ]
}

/// Just below the limit of nesting a statement runs, also on the browser's small stack. Far above
/// it, it is refused.
#[test]
fn nesting() {
    for host in [Host::Journal, Host::Wasm] {
        let mut project = Project::new(host);
        let queries = izip!(nested_queries(2), nested_queries(190), nested_queries(5000));
        for (shallow, deep, too_deep) in queries {
            assert_eq!(project.sql(&deep), ["1"], "{host:?}: {shallow}");
            let response = project.sql_response(&too_deep);
            let kind = &response["diagnostics"][0]["kind"];
            assert_eq!(kind, "limit", "{host:?}: {shallow}");
        }
        let alternatives = " OR id = 1".repeat(2000);
        let query = format!("SELECT count(*) FROM range(9) WHERE id = 0{alternatives}");
        assert_eq!(project.sql(&query), ["2"]);
    }
}
