//! What every command starts from: the project's folder, the global options and the terminal.

use std::path::PathBuf;
use std::sync::Arc;

use lakeloom_core::host::Location;
use lakeloom_core::{Options, Workspace};
use lakeloom_sql::diagnostic::Result;

use super::arguments::{CliCommand, CommandLine};
use super::progress;
use super::terminal::Terminal;
use crate::interrupt::Interrupt;
use crate::machine::{self, Machine};
use crate::project_files::ProjectFiles;
use crate::python::CtrlC;

/// One call of the binary, apart from its command.
#[derive(Clone)]
pub(super) struct Invocation {
    /// The project's folder, as the user has named it.
    pub folder: PathBuf,
    pub options: Options,
    pub terminal: Terminal,
    pub ctrl_c: CtrlC,
    pub interrupt: Interrupt,
    /// Whether standard input is the user's, and not a program's.
    pub has_keyboard: bool,
    /// Whether the command makes one update after another.
    pub repeats: bool,
}

impl Invocation {
    pub(super) fn new(line: &CommandLine) -> Self {
        let mut conf = bundle_settings();
        conf.extend_from_slice(&line.conf);
        let options = Options {
            conf: conf.into_iter().collect(),
            now: line.now.clone(),
            continuous: matches!(&line.command, CliCommand::Run(run) if run.continuous),
            scratch: match &line.command {
                CliCommand::Attend { scratch } => scratch.clone(),
                _ => None,
            },
        };
        let repeats = matches!(&line.command, CliCommand::Run(run) if run.repeats());
        let ctrl_c = if repeats {
            CtrlC::LetsWorkFinish
        } else {
            CtrlC::EndsWork
        };
        Self {
            folder: line.folder.clone(),
            options,
            terminal: Terminal::default(),
            ctrl_c,
            interrupt: Interrupt::default(),
            has_keyboard: !matches!(line.command, CliCommand::Attend { .. }),
            repeats,
        }
    }

    /// Opens the project on this machine. Its diagnostics and its progress go to the terminal.
    pub(super) async fn open(&self) -> Result<Workspace> {
        let mut machine = Machine::default();
        machine.ctrl_c = self.ctrl_c;
        machine.interrupt = self.interrupt.clone();
        machine.has_keyboard = self.has_keyboard;
        machine.is_unattended = self.repeats;
        let folder = machine.folder(&self.folder)?;
        let options = self.options.clone();
        let diagnostics = self.terminal.diagnostics.clone();
        let observer = progress::observer();
        Workspace::open(Arc::new(machine), folder, options, diagnostics, observer).await
    }

    /// The project's own files. It works even while the settings have an error, which is then
    /// mended in one of those files.
    pub(super) async fn files(&self) -> Result<ProjectFiles> {
        let machine = Machine::default();
        let folder = machine.folder(&self.folder)?;
        let lakehouse = match self.configured_lakehouse().await {
            Ok(lakehouse) => lakehouse,
            Err(_) => folder.join("lakehouse")?,
        };
        let folder = machine.path_of(&folder)?;
        Ok(ProjectFiles::new(folder, machine.path_of(&lakehouse).ok()))
    }

    /// Where the settings put the lakehouse.
    async fn configured_lakehouse(&self) -> Result<Location> {
        self.open_quietly().await?.storage()
    }

    /// Opens the project, and shows none of its diagnostics.
    pub(super) async fn open_quietly(&self) -> Result<Workspace> {
        let quiet = Self {
            terminal: Terminal::default(),
            ..self.clone()
        };
        quiet.open().await
    }
}

/// The settings that the Databricks CLI takes from the environment.
fn bundle_settings() -> Vec<(String, String)> {
    let mut settings = Vec::new();
    for (name, value) in machine::variables() {
        if let Some(variable) = name.strip_prefix("BUNDLE_VAR_") {
            settings.push((format!("var.{variable}"), value));
        } else if name == "DATABRICKS_BUNDLE_TARGET" {
            settings.push(("bundle.target".to_owned(), value));
        }
    }
    settings
}
