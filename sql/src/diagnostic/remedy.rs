//! What mends a diagnostic's cause, as data.
//!
//! The terminal prints it as a command, and the page shows it as a button.

use std::fmt;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::name::TableName;

/// A fix, with the words that offer it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Remedy {
    /// What it does, as a phrase that names no command.
    pub text: String,
    #[serde(flatten)]
    pub fix: Fix,
}

/// An action that the user can take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Fix {
    /// Computes a dataset anew from all of its input.
    FullRefresh { dataset: String },
    /// Brings one dataset up to date.
    Refresh { dataset: String },
    /// Runs the pipeline.
    Run,
    /// Drops the datasets that the pipeline owns.
    Destroy,
    /// Writes an example project.
    StartFromExample,
    /// Runs a script or notebook outside the pipeline.
    Execute { path: Option<String> },
    /// Gives a setting or a `${parameter}` its value.
    SetParameter {
        key: String,
        example: Option<String>,
    },
    /// Gives a notebook's variable or widget its value.
    SetVariable { name: String },
    /// Runs only some of a notebook's cells.
    ChooseCells,
    /// Adds an argument to `read_files`, such as `encoding => 'windows-1252'`.
    ReadOption { option: String },
}

impl Fix {
    pub fn full_refresh(dataset: &TableName) -> Self {
        Self::FullRefresh {
            dataset: dataset.quoted(),
        }
    }

    pub fn set_parameter(key: &str, example: Option<&str>) -> Self {
        Self::SetParameter {
            key: key.to_owned(),
            example: example.map(str::to_owned),
        }
    }

    /// What a user of the terminal types.
    fn command(&self) -> String {
        match self {
            Self::FullRefresh { dataset } => {
                format!("lakeloom run --full-refresh {}", shell_word(dataset))
            }
            Self::Refresh { dataset } => format!("lakeloom run --refresh {}", shell_word(dataset)),
            Self::Run => "lakeloom run".into(),
            Self::Destroy => "lakeloom destroy".into(),
            Self::StartFromExample => "lakeloom init".into(),
            Self::Execute { path } => {
                let path = path.as_deref().unwrap_or("FILE");
                format!("lakeloom exec {}", shell_word(path))
            }
            Self::SetParameter { key, example } => {
                let value = example.as_deref().unwrap_or("...");
                format!("--conf {}={}", shell_word(key), shell_word(value))
            }
            Self::SetVariable { name } => format!("--set {}=...", shell_word(name)),
            Self::ChooseCells => "--cells".into(),
            Self::ReadOption { option } => option.clone(),
        }
    }
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: `{}`", self.text, self.fix.command())
    }
}

/// Text that a shell takes as one word, whatever it holds.
fn shell_word(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "._-/:".contains(c);
    if text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
