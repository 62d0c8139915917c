//! Splits a file into cells: plain SQL, Databricks and Fabric exports, and `.ipynb`.

use std::sync::Arc;

use lakeloom_sql::diagnostic::span::{Document, Fragment, Span};
use lakeloom_sql::diagnostic::{Kind, Result};
use serde_json::Value;

const DATABRICKS_HEADING: &str = "Databricks notebook source";
const FABRIC_HEADING: &str = "Fabric notebook source";
const SYNAPSE_HEADING: &str = "Synapse Analytics notebook source";

/// Where the metadata of an `.ipynb` file may name its language, as JSON pointers.
const NOTEBOOK_LANGUAGE: [&str; 4] = [
    "/application~1vnd.databricks.v1+notebook/language",
    "/microsoft/language",
    "/language_info/name",
    "/kernelspec/language",
];
/// Where the metadata of one of its cells may name another.
const CELL_LANGUAGE: [&str; 2] = ["/microsoft/language", "/vscode/languageId"];

/// A piece of code in one language. A file that is no notebook is a single cell.
#[derive(Clone)]
pub(crate) struct Cell {
    pub language: Language,
    pub code: Span,
    /// Whether its language is another than its notebook's.
    pub is_foreign: bool,
}

impl Cell {
    /// Makes a cell of a notebook whose language is `of_notebook`. A first line such as `%sql` or
    /// `%%pyspark` overrides the cell's `language`.
    pub(crate) fn new(code: Span, language: &str, of_notebook: &str) -> Self {
        let (language, code) = match split_magic(&code) {
            Some((magic, rest)) => (magic, rest),
            None => (language, code.clone()),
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

/// The name of the magic command that a cell starts with, and the code after that name.
fn split_magic(code: &Span) -> Option<(&str, Span)> {
    let text = code.text();
    let command = text.trim_start().strip_prefix('%')?.trim_start_matches('%');
    let magic = command.split(char::is_whitespace).next()?;
    let end_of_magic = text.len() - command.len() + magic.len();
    Some((magic, code.slice(end_of_magic..text.len())))
}

/// What a cell is written in.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Language {
    Sql,
    Python,
    /// `%run` and the path of another notebook.
    Run,
    /// Markdown, a package installation, or nothing at all.
    Inert,
    /// A language that Lakeloom does not run, by its name in lower case.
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

/// Splits a file into cells, in the way that its extension and its first line call for.
pub(crate) fn cells(document: Arc<Document>) -> Result<Vec<Cell>> {
    let extension = document.path.rsplit('.').next().unwrap_or_default();
    let (comment_marker, language) = match extension.to_lowercase().as_str() {
        "ipynb" => return jupyter_cells(&document),
        "py" => ("#", "python"),
        _ => ("--", "sql"),
    };
    let file = Span::whole(document);
    let first_line = file.text().trim_start().lines().next().unwrap_or_default();
    let vendor = match first_line.strip_prefix(comment_marker).map(str::trim) {
        Some(DATABRICKS_HEADING) => Vendor::Databricks,
        Some(FABRIC_HEADING | SYNAPSE_HEADING) => Vendor::Fabric,
        _ => return Ok(vec![Cell::new(file, language, language)]),
    };
    Ok(exported_cells(&file, vendor, comment_marker, language))
}

/// Who has exported a notebook.
#[derive(PartialEq, Eq)]
enum Vendor {
    Databricks,
    Fabric,
}

/// The lines between two banners of an exported notebook.
struct Block<'a> {
    /// The language of the cell that the lines make. Metadata has none, and makes no cell.
    language: Option<&'a str>,
    code: Fragment,
}

/// The cells of an export. Both vendors write a notebook as a script, with its structure in
/// comments.
fn exported_cells(file: &Span, vendor: Vendor, comment_marker: &str, language: &str) -> Vec<Cell> {
    let new_block = |language| Block {
        language,
        code: Fragment::new(file.document().clone()),
    };
    let mut blocks = Vec::new();
    // Databricks writes no banner before the first cell.
    if vendor == Vendor::Databricks {
        blocks.push(new_block(Some(language)));
    }
    let mut end = 0;
    for line in file.text().split_inclusive('\n') {
        end += line.len();
        let comment = line.strip_prefix(comment_marker).unwrap_or_default();
        let comment = comment.trim_start_matches(' ');
        let banner = comment.trim_end().trim_end_matches(['*', '-']);
        match banner.strip_suffix(' ').unwrap_or_default() {
            "COMMAND" | "CELL" | "PARAMETERS CELL" => blocks.push(new_block(Some(language))),
            "MARKDOWN" => blocks.push(new_block(Some("markdown"))),
            "METADATA" => blocks.push(new_block(None)),
            _ => {
                let code = code_in(line, comment);
                if let Some(block) = blocks.last_mut() {
                    block.code.push(code, end - code.len()..end);
                }
            }
        }
    }
    let into_cell = |block: Block| Some(Cell::new(block.code.finish(), block.language?, language));
    blocks.into_iter().filter_map(into_cell).collect()
}

/// The end of an export's line that is code. `comment` is empty unless the line is a comment.
fn code_in<'a>(line: &'a str, comment: &'a str) -> &'a str {
    // A title leaves an empty line, so that Python counts the lines as the file does.
    if comment.starts_with("DBTITLE ") || comment.trim_end() == DATABRICKS_HEADING {
        return &line[line.trim_end().len()..];
    }
    match comment.strip_prefix("MAGIC") {
        Some(code) => code.strip_prefix(' ').unwrap_or(code),
        None => line,
    }
}

/// The cells of an `.ipynb` file. Each is a document of its own, whose lines count from one.
fn jupyter_cells(file: &Document) -> Result<Vec<Cell>> {
    let damaged = |why: &str| Kind::Syntax.error(format!("{} is not a notebook: {why}", file.path));
    let notebook: Value =
        serde_json::from_str(&file.text).map_err(|error| damaged(&error.to_string()))?;
    let Some(listed) = notebook["cells"].as_array() else {
        return Err(damaged("it has no list of cells"));
    };
    let of_notebook = first_text(&notebook["metadata"], &NOTEBOOK_LANGUAGE).unwrap_or("python");
    let mut cells = Vec::new();
    for (index, cell) in listed.iter().enumerate() {
        let language = match cell["cell_type"].as_str() {
            Some("code") => first_text(&cell["metadata"], &CELL_LANGUAGE).unwrap_or(of_notebook),
            _ => "markdown",
        };
        let text = match &cell["source"] {
            Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
            source => source.as_str().unwrap_or_default().to_owned(),
        };
        let document = Arc::new(Document {
            path: file.path.clone(),
            cell: Some(index + 1),
            text,
        });
        cells.push(Cell::new(Span::whole(document), language, of_notebook));
    }
    Ok(cells)
}

/// The first string that one of the `pointers` leads to.
fn first_text<'a>(json: &'a Value, pointers: &[&str]) -> Option<&'a str> {
    pointers
        .iter()
        .find_map(|pointer| json.pointer(pointer)?.as_str())
}
