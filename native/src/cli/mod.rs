//! The command line. Results go to standard output; progress and diagnostics go to standard error.
//!
//! [`arguments`] is the grammar. [`main`] makes an [`Invocation`] of the global options, and hands
//! it to the command, which has a module of its name. The command fails if the [`terminal`] has
//! shown an error.

mod arguments;
mod attend;
mod bundle;
mod ctrl_c;
mod destroy;
mod exec;
mod export;
mod graph;
mod init;
mod invocation;
mod jupyter;
mod output;
mod progress;
mod publish;
mod run;
mod schedule;
mod screen;
mod setup;
mod sql;
mod summary;
mod terminal;
mod test;
mod typings;
mod validate;
mod why;

use std::process::ExitCode;

use arguments::{CliCommand, CommandLine, EngineChoice};
use clap::{CommandFactory, Parser};
use clap_complete::Shell;
use invocation::Invocation;
use lakeloom_sql::diagnostic::Result;

use crate::ui::Server;
use crate::{machine, python};

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
    let line = CommandLine::parse();
    let invocation = Invocation::new(&line);
    let result = machine::block_on(|| dispatch(line.command, &invocation));
    let terminal = &invocation.terminal;
    terminal.diagnostics.check(result.flatten());
    terminal.flush();
    if invocation.interrupt.is_requested() && terminal.has_shown_errors() {
        ExitCode::from(ctrl_c::INTERRUPTED)
    } else if terminal.has_shown_errors() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

async fn dispatch(command: CliCommand, invocation: &Invocation) -> Result<()> {
    use CliCommand::*;
    match command {
        Init {
            dir,
            example,
            python,
        } => init::init(invocation, &dir, &example, python).await,
        Validate {
            target, json: true, ..
        } => validate::print_json(invocation, target).await,
        Validate {
            sql: Some(name), ..
        } => validate::print_sql(invocation, &name).await,
        Validate { target, .. } => validate::validate(invocation, target).await,
        Export { to, dir } => match to {
            EngineChoice::Spark => export::export(invocation, &dir).await,
        },
        Run(arguments) => run::run(invocation, arguments).await,
        Sql { statements, format } => sql::sql(invocation, statements, format).await,
        Exec(arguments) => exec::exec(invocation, arguments).await,
        Setup { yes } => setup::set_up(invocation, yes).await,
        Publish { dir } => publish::publish(invocation, &dir).await,
        Land => setup::land(invocation).await,
        Types => typings::write(invocation),
        Attend { .. } => attend::attend(invocation).await,
        Modules => terminal::print(&format!("{}\n", python::modules::folder()?.display())),
        Test {
            shake: true, seed, ..
        } => test::shake(invocation, seed).await,
        Test { files, .. } => test::test(invocation, files).await,
        Why(question) => why::why(invocation, &question).await,
        WhyNot { question, from } => why::why_not(invocation, &question, &from).await,
        Ui { port } => serve_page(invocation, port).await,
        Completions { shell } => print_completions(shell),
        Destroy { yes } => destroy::destroy(invocation, yes).await,
        Graph { format } => graph::graph(invocation, format).await,
    }
}

/// Serves the page until Ctrl-C, even if the project's set-up fails.
async fn serve_page(invocation: &Invocation, port: u16) -> Result<()> {
    let terminal = &invocation.terminal;
    let server = Server::bind(port, invocation.files().await?, invocation.options.clone())?;
    terminal.diagnostics.check(init::set_up(invocation).await);
    terminal.flush();
    terminal::print(&format!("{}\n", server.address()))?;
    terminal.say("Open that address in a browser. Ctrl-C stops.");
    server.serve();
    Ok(())
}

fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut CommandLine::command(), "lakeloom", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))
}
