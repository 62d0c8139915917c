//! A cell, and the language that its first line gives it.

use lakeloom_sql::diagnostic::span::Span;

use super::Arguments;

/// The commands that only set up a hosted notebook. The lines after one are Python.
const SET_UP_COMMANDS: [&str; 8] = [
    "autoreload",
    "conda",
    "load_ext",
    "matplotlib",
    "pip",
    "pip3",
    "reload_ext",
    "restart_python",
];
/// The commands that Python carries out.
const PYTHON_COMMANDS: [&str; 7] = ["bash", "cd", "env", "fs", "ls", "pwd", "sh"];

/// A piece of code in one language. A file that is no notebook is a single cell.
#[derive(Clone)]
pub(crate) struct Cell {
    pub language: Language,
    /// All that the user has written in it.
    pub source: Span,
    /// The same without a command that only names its language.
    pub code: Span,
    /// Whether its language is another than its notebook's.
    pub is_foreign: bool,
    /// Whether its last expression is shown. In a plain .py file, as in Python itself, it is not.
    pub is_interactive: bool,
    /// What the `%run` that includes it has given.
    pub arguments: Arguments,
}

impl Cell {
    /// Makes a cell of a notebook whose language is `of_notebook`. A first line such as `%sql` or
    /// `%%pyspark` overrides the cell's `language`.
    pub(crate) fn new(source: Span, language: &str, of_notebook: &str) -> Self {
        let mut code = source.clone();
        let mut is_command = false;
        let language = match split_command(&source) {
            None => Language::named(language),
            Some((command, _)) if command == "time" || SET_UP_COMMANDS.contains(&command) => {
                Language::Python
            }
            Some((command, _)) if PYTHON_COMMANDS.contains(&command) => {
                is_command = true;
                Language::Python
            }
            Some((command, rest)) => {
                code = rest;
                Language::named(command)
            }
        };
        let does_nothing = match language {
            Language::Python => only_sets_up(code.text()),
            _ => code.text().trim().is_empty(),
        };
        Self {
            is_foreign: is_command || language != Language::named(of_notebook),
            language: if does_nothing {
                Language::Inert
            } else {
                language
            },
            source,
            code,
            is_interactive: true,
            arguments: Arguments::default(),
        }
    }

    /// Whether it is there to be run, and not only to be read.
    pub(crate) fn is_code(&self) -> bool {
        !matches!(self.language, Language::Markdown | Language::Inert)
    }
}

/// The name of the magic command that a cell starts with, and the code after that name.
fn split_command(code: &Span) -> Option<(&str, Span)> {
    let text = code.text();
    let after_sign = text.trim_start().strip_prefix('%')?.trim_start_matches('%');
    let command = after_sign.split(char::is_whitespace).next()?;
    let end_of_command = text.len() - after_sign.len() + command.len();
    Some((command, code.slice(end_of_command..text.len())))
}

/// Whether Python code has nothing but set-up commands, so that no Python need start for it.
fn only_sets_up(code: &str) -> bool {
    let is_set_up = |line: &str| {
        let first_word = line.split_whitespace().next().unwrap_or_default();
        match first_word.strip_prefix('%') {
            Some(command) => SET_UP_COMMANDS.contains(&command),
            None => first_word.is_empty(),
        }
    };
    code.replace("\\\n", " ").lines().all(is_set_up)
}

/// What a cell is written in.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Language {
    Sql,
    Python,
    /// `%run` and the path of another notebook.
    Run,
    Markdown,
    /// A package installation, a cluster's settings, or nothing at all.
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
            "md" | "md-sandbox" | "markdown" => Self::Markdown,
            "raw" | "html" | "configure" | "environment" | "skip" => Self::Inert,
            other => Self::Other(other.to_owned()),
        }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Sql => "sql",
            Self::Python => "python",
            Self::Run => "run",
            Self::Markdown => "markdown",
            Self::Inert => "none",
            Self::Other(name) => name,
        }
    }
}
