//! Ctrl-C in a command that outlasts it. The second one in a row always ends the process.

use lakeloom_sql::diagnostic::Result;
use tokio::signal::ctrl_c;
use tokio::sync::oneshot;

use super::terminal::Terminal;
use crate::interrupt::Interrupt;
use crate::machine::io_error;

/// The exit code that shells give a command that Ctrl-C has ended.
pub(super) const INTERRUPTED: u8 = 130;

/// Gives a receiver that hears of the first Ctrl-C, which leaves the work under way alone.
pub(super) fn listen(terminal: Terminal) -> Result<oneshot::Receiver<()>> {
    let (sender, receiver) = oneshot::channel();
    let mut sender = Some(sender);
    on_each(move || match sender.take() {
        Some(sender) => _ = sender.send(()),
        None => leave(&terminal),
    })?;
    Ok(receiver)
}

/// Has Ctrl-C interrupt the work under way.
pub(super) fn forward_to(interrupt: Interrupt, terminal: Terminal) -> Result<()> {
    on_each(move || {
        if interrupt.is_requested() {
            leave(&terminal);
        }
        interrupt.request();
    })
}

/// Listens on a thread of its own, because all others may be busy or wait for Python.
fn on_each(mut react: impl FnMut() + Send + 'static) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(io_error)?;
    let watch = async move {
        while ctrl_c().await.is_ok() {
            react();
        }
    };
    std::thread::spawn(move || runtime.block_on(watch));
    Ok(())
}

fn leave(terminal: &Terminal) -> ! {
    terminal.say("Stopped. Each table is as its last commit left it.");
    std::process::exit(INTERRUPTED.into())
}
