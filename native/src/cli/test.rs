//! `test`: runs each of the project's test files in a sandbox of its own.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use lakeloom_core::host::{Host, Locator};
use lakeloom_core::{shake, user_tests};
use lakeloom_sql::diagnostic::{Kind, Result, bail, count};
use url::Url;

use super::{Invocation, terminal};
use crate::machine::io_error;
use crate::sandbox::Sandbox;

/// The extensions of code and settings, which a sandbox gets. A test gives all data itself.
const COPIED: [&str; 5] = ["sql", "py", "ipynb", "yml", "yaml"];

/// Runs the `chosen` tests, or without any, all of the project's.
pub(super) async fn test(invocation: &Invocation, mut chosen: Vec<String>) -> Result<()> {
    let project = invocation.files().await?;
    let mut sources: Vec<_> = project.list().into_iter().map(|file| file.path).collect();
    sources.retain(|path| has_extension(path, &COPIED));
    let mut in_python = chosen.clone();
    if chosen.is_empty() {
        chosen.extend(sources.iter().filter(|path| is_test(path)).cloned());
        in_python.clone_from(&sources);
    }
    in_python.retain(|path| is_python_test(path));
    chosen.retain(|path| !in_python.contains(path));
    if !in_python.is_empty() {
        let message = format!("the tests in Python are left out: {}", in_python.join(", "));
        let note = Kind::Unsupported
            .note(message)
            .help("run them with `pytest`");
        invocation.terminal.show(&[*note]);
    }
    if chosen.is_empty() {
        let help = format!("write one in tests/NAME.yml:\n{}", user_tests::EXAMPLE);
        return Err(Kind::NotFound
            .error("the project has no tests in YAML")
            .help(help));
    }

    let terminal = &invocation.terminal;
    let mut failed = 0;
    for test in &chosen {
        let result = run_in_sandbox(invocation, &project.folder, &sources, test).await;
        terminal.diagnostics.check(result);
        let has_failed = terminal.diagnostics.has_errors();
        let mark = if has_failed { "✗" } else { "✓" };
        terminal::print(&format!("{mark} {}\n", terminal::harmless(test)))?;
        let diagnostics = terminal.diagnostics.take();
        // A test that passes shows no warnings.
        if has_failed {
            terminal.show(&diagnostics);
            failed += 1;
        }
    }
    let tests = count(chosen.len() as u64, "test");
    terminal::print(&format!("\n{tests}, {failed} failed\n"))
}

/// Replays the project's own input in other orders, which follow from the `seed`.
pub(super) async fn shake(invocation: &Invocation, seed: Option<u64>) -> Result<()> {
    let seed = seed.unwrap_or_else(|| uuid::Uuid::new_v4().as_u64_pair().1 % 1_000_000);
    terminal::print(&format!("Shaking with --seed {seed}\n"))?;
    let project = invocation.files().await?;
    let mut code: Vec<_> = project.list().into_iter().map(|file| file.path).collect();
    code.retain(|path| has_extension(path, &COPIED) || path.ends_with(".dbc"));
    let sandbox = || -> Arc<dyn Host> { Arc::new(Sandbox::new(project.folder.clone())) };
    let summary = shake::shake(&invocation.open().await?, &code, &sandbox, seed).await?;
    terminal::print(&format!(
        "✓ {} ended with the same rows after {} of {}\n",
        count(summary.datasets as u64, "dataset"),
        count(summary.trials as u64, "other order"),
        count(summary.pieces as u64, "piece"),
    ))
}

/// Copies the `sources` of the `project` into a new sandbox, and runs one test there.
async fn run_in_sandbox(
    invocation: &Invocation,
    project: &Path,
    sources: &[String],
    test: &str,
) -> Result<()> {
    let host = Arc::new(Sandbox::new(project.to_owned()));
    let Ok(url) = Url::from_directory_path(project) else {
        bail!(Engine, "the folder has no URL");
    };
    let folder = host.locate(&url)?;
    for path in sources {
        let copy = folder.join(path)?;
        let bytes = fs::read(project.join(path)).map_err(io_error)?;
        copy.write(bytes).await?;
    }
    let diagnostics = &invocation.terminal.diagnostics;
    user_tests::run(host, folder, &invocation.options, test, diagnostics).await
}

fn is_test(path: &str) -> bool {
    path.starts_with("tests/") && has_extension(path, &["yml", "yaml"])
}

/// Whether pytest would take the file.
fn is_python_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, own)| extensions.contains(&own.to_lowercase().as_str()))
}
