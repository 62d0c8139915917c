//! The command line. Results go to standard output; progress and diagnostics go to standard error.

mod arguments;
mod export;
mod graph;
mod init;
mod interrupt;
mod output;
mod progress;
mod run;
mod schedule;
mod sql;
mod terminal;
mod test;
mod validate;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use arguments::{Arguments, Command, EngineChoice};
use clap::{CommandFactory, Parser};
use lakeloom_core::{Options, Workspace};
use lakeloom_sql::diagnostic::{Kind, Result, count};
use terminal::Terminal;

use crate::machine::{self, Machine, io_error};
use crate::project_files::ProjectFiles;
use crate::ui::Server;

/// What every command needs.
#[derive(Clone)]
struct Invocation {
    folder: PathBuf,
    options: Options,
    terminal: Terminal,
    /// Ctrl-C lets the work under way finish.
    repeats: bool,
}

impl Invocation {
    async fn open(&self) -> Result<Workspace> {
        let (mut machine, diagnostics) = (Machine::default(), self.terminal.diagnostics.clone());
        machine.finishes_work = self.repeats;
        let folder = machine.folder(&self.folder)?;
        Workspace::open(
            Arc::new(machine),
            folder,
            self.options.clone(),
            diagnostics,
            progress::bars(),
        )
        .await
    }

    /// Works even while the settings have an error, which is then mended in one of those files.
    async fn files(&self) -> Result<ProjectFiles> {
        let machine = Machine::default();
        let folder = machine.folder(&self.folder)?;
        let quiet = Self {
            terminal: Terminal::default(),
            ..self.clone()
        };
        let storage = quiet
            .open()
            .await
            .and_then(|it| it.storage())
            .or_else(|_| folder.join("lakehouse"))?;
        Ok(ProjectFiles::new(
            machine.path_of(&folder)?,
            machine.path_of(&storage).ok(),
        ))
    }
}

pub fn main() -> ExitCode {
    let Arguments {
        command,
        folder,
        conf,
        now,
    } = Arguments::parse();
    let continuous = matches!(&command, Command::Run(run) if run.continuous);
    let invocation = Invocation {
        folder,
        options: Options {
            conf: bundle_settings().chain(conf).collect(),
            now,
            continuous,
        },
        repeats: matches!(&command, Command::Run(it) if continuous || it.watch || it.every.is_some() || it.cron.is_some()),
        terminal: Terminal::default(),
    };
    let result = machine::block_on(|| dispatch(command, &invocation));
    invocation.terminal.diagnostics.check(result.flatten());
    invocation.terminal.flush();
    if invocation.terminal.has_shown_errors() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

/// What the Databricks CLI takes from the environment.
fn bundle_settings() -> impl Iterator<Item = (String, String)> {
    machine::variables().filter_map(|(name, value)| match name.strip_prefix("BUNDLE_VAR_") {
        Some(variable) => Some((format!("var.{variable}"), value)),
        None => (name == "DATABRICKS_BUNDLE_TARGET").then(|| ("bundle.target".to_owned(), value)),
    })
}

async fn dispatch(command: Command, invocation: &Invocation) -> Result<()> {
    match command {
        Command::Init {
            dir,
            example,
            python,
        } => init::init(invocation, &dir, &example, python).await,
        Command::Validate { target } => validate::validate(invocation, target).await,
        Command::Export {
            to: EngineChoice::Spark,
            dir,
        } => export::export(invocation, &dir).await,
        Command::Run(arguments) => run::run(invocation, arguments).await,
        Command::Sql { statements, format } => sql::sql(invocation, statements, format).await,
        Command::Exec {
            file,
            cells,
            set,
            format,
        } => sql::exec(invocation, &file, cells.as_deref(), set, format).await,
        Command::Test { files } => test::test(invocation, files).await,
        Command::Ui { port } => {
            let server = Server::bind(port, invocation.files().await?, invocation.options.clone())?;
            invocation
                .terminal
                .diagnostics
                .check(init::set_up(invocation).await);
            invocation.terminal.flush();
            terminal::print(&format!("{}\n", server.address()))?;
            invocation
                .terminal
                .say("Open that address in a browser. Ctrl-C stops.");
            server.serve()
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "lakeloom", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))
        }
        Command::Destroy { yes } => destroy(invocation, yes).await,
        Command::Graph { format } => terminal::print(&graph::draw(
            &invocation.open().await?.validate().await?,
            format,
        )),
    }
}

async fn destroy(invocation: &Invocation, confirmed: bool) -> Result<()> {
    let workspace = invocation.open().await?;
    let owned = workspace.owned().await?;
    if !confirmed && !owned.is_empty() {
        owned.iter().for_each(|name| eprintln!("  {name}"));
        if !std::io::stdin().is_terminal() {
            return Err(Kind::Invalid
                .error("these datasets and their rows would be dropped")
                .help("confirm with `--yes`"));
        }
        eprint!(
            "Drop {} and all rows? [y/N] ",
            count(owned.len() as u64, "dataset")
        );
        let answer = std::io::stdin()
            .lines()
            .next()
            .transpose()
            .map_err(io_error)?
            .unwrap_or_default();
        if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
            return Err(Kind::Invalid.error("nothing was dropped"));
        }
    }
    invocation.terminal.say(&format!(
        "Dropped {}",
        count(workspace.destroy().await?.len() as u64, "dataset")
    ));
    Ok(())
}
