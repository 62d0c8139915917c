//! Splits a file into cells: plain SQL, Databricks and Fabric exports, and `.ipynb`.

use std::sync::Arc;

use lakeloom_sql::diagnostic::span::{Document, Fragment, Span};
use lakeloom_sql::diagnostic::{Kind, Result};
use serde_json::Value;

use super::Cell;

pub(super) const DATABRICKS_HEADING: &str = "Databricks notebook source";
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
        _ => {
            let mut cell = Cell::new(file, language, language);
            cell.is_interactive = false;
            return Ok(vec![cell]);
        }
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
                if let Some(block) = blocks.last_mut() {
                    let code = match block.language {
                        // Fabric writes each line of Markdown as a comment.
                        Some("markdown") if line.starts_with(comment_marker) => {
                            let text = &line[comment_marker.len()..];
                            text.strip_prefix(' ').unwrap_or(text)
                        }
                        _ => code_in(line, comment),
                    };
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
            Some("markdown") => "markdown",
            _ => "raw",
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
