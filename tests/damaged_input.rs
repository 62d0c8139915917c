//! Whatever the input, the engine gives a result or a diagnostic of its own. It never panics.

use itertools::Itertools;
use lakeloom_sql::functions;
use lakeloom_sql::syntax::lexer;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::support::{Host, Project, entries, errors, seeded, text};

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

/// One of the `samples` with a few cuts, repeats and stray characters.
fn damaged(samples: Vec<String>) -> impl Strategy<Value = String> {
    let edit = (
        any::<Index>(),
        0..12usize,
        proptest::option::of(select(DEBRIS.to_vec())),
        any::<bool>(),
    );
    (select(samples), vec(edit, 1..3)).prop_map(|(sample, edits)| {
        let mut chars = sample.chars().collect_vec();
        for (at, length, debris, repeat) in edits {
            let start = at.index(chars.len() + 1);
            let range = start..chars.len().min(start + length);
            let kept = if repeat {
                chars[range.clone()].repeat(2)
            } else {
                Vec::new()
            };
            chars.splice(
                range,
                kept.into_iter().chain(debris.unwrap_or_default().chars()),
            );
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
    let scripts = read_all("tests/golden");
    let files = scripts.split("\n> file ").skip(1).filter_map(|step| {
        step.split("\n> ")
            .next()?
            .split("\n\n# ")
            .next()?
            .split_once('\n')
    });
    files
        .filter(|(name, _)| name.ends_with(extension))
        .map(|(_, body)| body.to_owned())
        .collect()
}

/// A request gives an answer or an error, and an error of the kind `engine` would mean that a
/// check of our own is missing.
fn survives(project: &mut Project, request: Value) -> Result<(), TestCaseError> {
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
    let lines = read_all("tests/sql_answers");
    let queries = lines
        .lines()
        .filter_map(|line| line.split_once("  ==>  "))
        .map(|(question, _)| question);
    let queries = queries.map(|it| {
        if it.starts_with("SELECT") || it.starts_with("WITH") {
            it.to_owned()
        } else {
            format!("SELECT {it}")
        }
    });
    let project = std::cell::RefCell::new(Project::new(Host::Journal));
    seeded(1000)
        .run(&damaged(queries.collect()), |text| {
            survives(
                &mut project.borrow_mut(),
                json!({"type": "sql", "text": text}),
            )
        })
        .unwrap();
}

#[test]
fn source_files() {
    for extension in ["sql", "ipynb", "yml"] {
        let check = |content: String| {
            let mut project = Project::new(Host::Journal);
            project.put(
                &if extension == "yml" {
                    "pipeline.yml".into()
                } else {
                    format!("transformations/a.{extension}")
                },
                content,
            );
            survives(&mut project, json!({"type": "validate"}))
        };
        seeded(150)
            .run(&damaged(golden_files(extension)), check)
            .unwrap();
    }
}

#[test]
fn data_files() {
    for extension in ["csv", "json"] {
        let check = |content: String| {
            let mut project = Project::new(Host::Journal);
            project.put(&format!("a.{extension}"), content);
            survives(
                &mut project,
                json!({"type": "sql", "text": format!("SELECT * FROM read_files('a.{extension}')")}),
            )
        };
        seeded(150)
            .run(&damaged(golden_files(extension)), check)
            .unwrap();
    }
}

/// Every function, with arguments of any type. A fault of the engine's would mean that a check is missing.
#[test]
fn calls() {
    let values = "NULL; 0; -1; 2147483647; 9223372036854775807; 1Y; 1.5; 1e308; double('nan'); 1.5F; ''; 'é a'; '2'; X'FF'; \
        true; DATE '0001-01-01'; TIMESTAMP '2025-01-31 09:00:00'; INTERVAL 1 DAY; INTERVAL 1 MONTH; make_interval(1); \
        array(); array(1, NULL); array(array('a')); map(); map('a', 1); struct(1 AS a); id; string(id); int(NULL); \
        string(NULL); x -> x; (x, y) -> x";
    let names = [
        functions::names(),
        &["+", "-", "*", "/", "%", "=", "<", "||", "&"],
    ]
    .concat();
    let call = (
        select(names),
        vec(select(values.split("; ").collect_vec()), 7),
        0..4usize,
        any::<bool>(),
    );
    let project = std::cell::RefCell::new(Project::new(Host::Journal));
    let check = |(name, args, count, ansi): (&str, Vec<&str>, usize, bool)| {
        let arity = functions::lookup(name).map_or(1..=3, |function| function.arity.clone());
        let args = &args[..count.clamp(*arity.start(), *arity.end())];
        let call = match name.starts_with(char::is_alphabetic) {
            true => format!("{name}({})", args.join(", ")),
            false => args.join(&format!(" {name} ")),
        };
        let (query, conf) = (
            format!("SELECT {call} FROM range(2)"),
            json!({"spark.sql.ansi.enabled": ansi.to_string()}),
        );
        let response = project
            .borrow_mut()
            .request(json!({"type": "sql", "text": query, "conf": conf}));
        prop_assert!(
            response["diagnostics"][0]["kind"] != "engine",
            "{query}: {}",
            response["diagnostics"][0]["message"]
        );
        Ok(())
    };
    seeded(600).run(&call, check).unwrap();
}

/// Just below the limit of nesting a statement runs, also on the browser's small stack. Far above it, it is refused.
#[test]
fn nesting() {
    let shapes: [fn(usize) -> String; 6] = [
        |depth| format!("SELECT {}1{}", "(".repeat(depth), ")".repeat(depth)),
        |depth| format!("SELECT id{} FROM range(1, 2)", " * 1".repeat(depth)),
        |depth| {
            format!(
                "SELECT {}id{} FROM range(1, 2)",
                "abs(".repeat(depth),
                ")".repeat(depth)
            )
        },
        |depth| {
            format!(
                "SELECT {}1{} FROM range(1)",
                "CASE WHEN id > 5 THEN 0 ELSE ".repeat(depth),
                " END".repeat(depth)
            )
        },
        |depth| {
            format!(
                "{}SELECT 1{}",
                "SELECT * FROM (".repeat(depth / 2),
                ")".repeat(depth / 2)
            )
        },
        |depth| {
            format!(
                "WITH t0 AS (SELECT 1 AS x){} SELECT * FROM t{}",
                (0..depth / 2)
                    .map(|n| format!(", t{} AS (SELECT x FROM t{n})", n + 1))
                    .join(""),
                depth / 2
            )
        },
    ];
    for host in [Host::Journal, Host::Wasm] {
        let mut project = Project::new(host);
        for shape in shapes {
            assert_eq!(project.sql(&shape(190)), ["1"], "{host:?}: {}", shape(2));
            let response = project.request(json!({"type": "sql", "text": shape(5000)}));
            assert_eq!(
                response["diagnostics"][0]["kind"],
                "limit",
                "{host:?}: {}",
                shape(2)
            );
        }
        assert_eq!(
            project.sql(&format!(
                "SELECT count(*) FROM range(9) WHERE id = 0{}",
                " OR id = 1".repeat(2000)
            )),
            ["2"]
        );
    }
}
