//! `attend`, which `import lakeloom` starts: the engine as the subprocess of a Python program.
//!
//! Standard input and output carry the messages of docs/internals/python-protocol.md.

use std::io::{self, BufRead, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use async_trait::async_trait;
use lakeloom_core::host::Interpreter;
use lakeloom_core::protocol::Outcomes;
use lakeloom_core::{Outcome, Output};
use lakeloom_sql::diagnostic::{Diagnostics, Kind, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::output::TABLE_ROWS;
use super::{Invocation, jupyter};
use crate::interrupt::Interrupt;
use crate::machine::io_error;
use crate::python::INTERRUPT;

pub(super) async fn attend(invocation: &Invocation) -> Result<()> {
    let diagnostics = invocation.terminal.diagnostics.clone();
    let mut workspace = match invocation.open().await {
        Ok(workspace) if !diagnostics.has_errors() => workspace,
        opened => {
            diagnostics.check(opened);
            return pass_on(&diagnostics);
        }
    };
    let program = Program {
        messages: Mutex::new(listen(invocation.interrupt.clone())),
        diagnostics,
    };
    workspace.attend(Box::new(program), &mut Relay).await
}

/// The Python program that has started this process.
struct Program {
    messages: Mutex<Receiver<String>>,
    diagnostics: Diagnostics,
}

#[async_trait]
impl Interpreter for Program {
    async fn exchange(&self, message: String) -> Result<String> {
        pass_on(&self.diagnostics)?;
        let reply = self.call(message);
        // A program that has gone is done.
        Ok(reply.unwrap_or_else(|_| json!({"type": "done"}).to_string()))
    }

    fn call(&self, message: String) -> Result<String> {
        let messages = self.messages.lock();
        send(&message)?;
        messages
            .recv()
            .map_err(|_| Kind::Python.error("Python has ended"))
    }
}

/// Gives the program's messages. An interrupt takes effect at once, and lasts until the program has
/// another question. The end of the input is one too.
fn listen(interrupt: Interrupt) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        for line in io::stdin().lock().lines().map_while(io::Result::ok) {
            if line == INTERRUPT {
                interrupt.request();
                continue;
            }
            if !line.starts_with(r#"{"type": "done""#) {
                interrupt.clear();
            }
            sender.send(line).ok();
        }
        interrupt.request();
    });
    receiver
}

/// An output that has the program show each outcome.
struct Relay;

#[async_trait(?Send)]
impl Output for Relay {
    async fn show(&mut self, outcome: Outcome) -> Result<()> {
        let mut outcomes = Outcomes::new(Some(TABLE_ROWS), Arc::new(|_| {}));
        outcomes.show(outcome).await?;
        for shown in outcomes.take() {
            match (&shown.message, &shown.printed) {
                (Some(text), _) => tell("message", json!(text))?,
                (_, Some(text)) => tell("printed", json!(text))?,
                _ => tell("bundle", jupyter::bundle(&shown))?,
            }
        }
        Ok(())
    }
}

fn pass_on(diagnostics: &Diagnostics) -> Result<()> {
    let colour = false;
    for diagnostic in diagnostics.take() {
        tell("diagnostic", json!(diagnostic.render(colour)))?;
    }
    Ok(())
}

/// Sends something for the program to show, which takes no reply.
fn tell(what: &str, content: Value) -> Result<()> {
    send(&json!({"type": "show", what: content}).to_string())
}

fn send(message: &str) -> Result<()> {
    writeln!(io::stdout(), "{message}").map_err(io_error)
}
