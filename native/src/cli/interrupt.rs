//! Ctrl-C in a run that repeats: the first lets the update under way finish, and the second
//! ends the process.

use lakeloom_sql::diagnostic::Result;
use tokio::signal::ctrl_c;
use tokio::sync::oneshot;

use super::terminal::Terminal;
use crate::machine::io_error;

/// The exit code that shells give a command that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

/// Gives a receiver that hears of the first Ctrl-C. It listens on a thread of its own, because all
/// others may be busy or wait for Python.
pub(super) fn listen(terminal: Terminal) -> Result<oneshot::Receiver<()>> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(io_error)?;
    let (sender, receiver) = oneshot::channel();
    let watch = async move {
        ctrl_c().await?;
        sender.send(()).ok();
        ctrl_c().await?;
        terminal.say("Stopped. Each table is as its last commit left it.");
        std::process::exit(INTERRUPTED)
    };
    std::thread::spawn(move || -> std::io::Result<()> { runtime.block_on(watch) });
    Ok(receiver)
}
