//! Splits a file into cells: plain SQL, Databricks and Fabric exports, and `.ipynb`.

use std::sync::Arc;

use lakeloom_sql::diagnostic::span::{Document, Fragment, Span};
use lakeloom_sql::diagnostic::{Kind, Result};
use serde_json::Value;

#[derive(Clone)]
pub(crate) struct Cell {
    pub language: Language,
    pub code: Span,
    /// Its language is not its notebook's.
    pub is_foreign: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Language {
    Sql,
    Python,
    /// `%run` and the path of another notebook.
    Run,
    /// Markdown, a package installation, or nothing at all.
    Inert,
    Other(String),
}

impl Language {
    fn named(name: &str) -> Self {
        match name.to_lowercase().as_str() {
            "sql" | "sparksql" => Self::Sql,
            "python" | "py" | "python3" | "pyspark" => Self::Python,
            "run" => Self::Run,
            "md" | "md-sandbox" | "markdown" | "raw" | "html" | "pip" | "configure"
            | "environment" | "restart_python" => Self::Inert,
            other => Self::Other(other.to_owned()),
        }
    }
}

pub(crate) fn cells(document: Arc<Document>) -> Result<Vec<Cell>> {
    let extension = document
        .path
        .rsplit('.')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    if extension == "ipynb" {
        return jupyter(&document);
    }
    let (marker, language) = if extension == "py" {
        ("#", "python")
    } else {
        ("--", "sql")
    };
    let file = Span::whole(document);
    let heading = file
        .text()
        .trim_start()
        .lines()
        .next()
        .and_then(|line| line.strip_prefix(marker));
    Ok(match heading.map(str::trim) {
        Some("Databricks notebook source") => exported(&file, marker, language, true),
        Some("Fabric notebook source" | "Synapse Analytics notebook source") => {
            exported(&file, marker, language, false)
        }
        _ => vec![Cell::new(file, language, language)],
    })
}

impl Cell {
    /// A first line such as `%sql` or `%%pyspark` overrides the cell's `language`.
    pub(crate) fn new(code: Span, language: &str, of_notebook: &str) -> Self {
        let text = code.text();
        let start = text.trim_start();
        let command = start.trim_start_matches('%');
        let (language, code) = match command.split(char::is_whitespace).next() {
            Some(magic) if start.starts_with('%') => (
                magic,
                code.slice(text.len() - command.len() + magic.len()..text.len()),
            ),
            _ => (language, code.clone()),
        };
        let language = if code.text().trim().is_empty() {
            Language::Inert
        } else {
            Language::named(language)
        };
        Self {
            is_foreign: language != Language::named(of_notebook),
            language,
            code,
        }
    }
}

/// Both vendors write a notebook as a script, with its structure in comments.
fn exported(file: &Span, marker: &str, language: &str, starts_in_cell: bool) -> Vec<Cell> {
    let blank = || Fragment::new(file.document().clone());
    let mut blocks = Vec::from_iter(starts_in_cell.then(|| (Some(language), blank())));
    let mut end = 0;
    for line in file.text().split_inclusive('\n') {
        end += line.len();
        let comment = line
            .strip_prefix(marker)
            .unwrap_or_default()
            .trim_start_matches(' ');
        let banner = comment.trim_end().trim_end_matches(['*', '-']);
        match banner.strip_suffix(' ').unwrap_or_default() {
            "COMMAND" | "CELL" | "PARAMETERS CELL" => blocks.push((Some(language), blank())),
            "MARKDOWN" => blocks.push((Some("markdown"), blank())),
            "METADATA" => blocks.push((None, blank())),
            _ => {
                // A title leaves an empty line, so that Python counts the lines as the file does.
                let is_title = comment.starts_with("DBTITLE ")
                    || comment.trim_end() == "Databricks notebook source";
                let code = match comment.strip_prefix("MAGIC") {
                    _ if is_title => &line[line.trim_end().len()..],
                    Some(code) => code.strip_prefix(' ').unwrap_or(code),
                    None => line,
                };
                if let Some((_, block)) = blocks.last_mut() {
                    block.push(code, end - code.len()..end);
                }
            }
        }
    }
    blocks
        .into_iter()
        .filter_map(|(own, block)| Some(Cell::new(block.finish(), own?, language)))
        .collect()
}

fn jupyter(document: &Document) -> Result<Vec<Cell>> {
    let damaged =
        |why: String| Kind::Syntax.error(format!("{} is not a notebook: {why}", document.path));
    let notebook: Value =
        serde_json::from_str(&document.text).map_err(|error| damaged(error.to_string()))?;
    let cells = notebook["cells"]
        .as_array()
        .ok_or_else(|| damaged("it has no list of cells".into()))?;
    let default = first_text(
        &notebook["metadata"],
        &[
            "/application~1vnd.databricks.v1+notebook/language",
            "/microsoft/language",
            "/language_info/name",
            "/kernelspec/language",
        ],
    );
    let cells = cells.iter().enumerate().map(|(index, cell)| {
        let language = match cell["cell_type"].as_str() {
            Some("code") => first_text(
                &cell["metadata"],
                &["/microsoft/language", "/vscode/languageId"],
            )
            .or(default),
            _ => Some("markdown"),
        };
        let text = match &cell["source"] {
            Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
            source => source.as_str().unwrap_or_default().to_owned(),
        };
        let document = Document {
            path: document.path.clone(),
            cell: Some(index + 1),
            text,
        };
        Cell::new(
            Span::whole(Arc::new(document)),
            language.unwrap_or("python"),
            default.unwrap_or("python"),
        )
    });
    Ok(cells.collect())
}

fn first_text<'a>(json: &'a Value, pointers: &[&str]) -> Option<&'a str> {
    pointers
        .iter()
        .find_map(|pointer| json.pointer(pointer)?.as_str())
}
