//! `test`: runs each of the project's test files in a sandbox of its own.

use std::sync::Arc;

use lakeloom_core::host::Locator;
use lakeloom_core::user_tests;
use lakeloom_sql::diagnostic::{Kind, Result, count};
use url::Url;

use super::{Invocation, terminal};
use crate::machine::io_error;
use crate::project_files::ProjectFiles;
use crate::sandbox::Sandbox;

/// Code and settings. A test gives all data itself.
const COPIED: [&str; 5] = ["sql", "py", "ipynb", "yml", "yaml"];

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, own)| extensions.contains(&own.to_lowercase().as_str()))
}

pub(super) async fn test(invocation: &Invocation, mut chosen: Vec<String>) -> Result<()> {
    let files = invocation.files().await?;
    let paths: Vec<_> = files
        .list()
        .into_iter()
        .map(|file| file.path)
        .filter(|it| has_extension(it, &COPIED))
        .collect();
    if chosen.is_empty() {
        chosen.extend(
            paths
                .iter()
                .filter(|it| it.starts_with("tests/") && has_extension(it, &["yml", "yaml"]))
                .cloned(),
        );
    }
    if chosen.is_empty() {
        return Err(Kind::NotFound
            .error("the project has no tests")
            .help(format!(
                "write one in tests/NAME.yml:\n{}",
                user_tests::EXAMPLE
            )));
    }
    let mut failed = 0;
    for test in &chosen {
        invocation
            .terminal
            .diagnostics
            .check(run(invocation, &files, &paths, test).await);
        // A test that passes shows no warnings.
        let has_failed = invocation.terminal.diagnostics.has_errors();
        terminal::print(&format!(
            "{} {}\n",
            if has_failed { "✗" } else { "✓" },
            terminal::harmless(test)
        ))?;
        let diagnostics = invocation.terminal.diagnostics.take();
        invocation
            .terminal
            .show(if has_failed { &diagnostics } else { &[] });
        failed += u64::from(has_failed);
    }
    terminal::print(&format!(
        "\n{}, {failed} failed\n",
        count(chosen.len() as u64, "test")
    ))
}

async fn run(
    invocation: &Invocation,
    files: &ProjectFiles,
    paths: &[String],
    test: &str,
) -> Result<()> {
    let host = Arc::new(Sandbox::new(files.folder.clone()));
    let url = Url::from_directory_path(&files.folder)
        .map_err(|()| Kind::Engine.error("the folder has no URL"))?;
    let folder = host.locate(&url)?;
    for path in paths {
        folder
            .join(path)?
            .write(std::fs::read(files.folder.join(path)).map_err(io_error)?)
            .await?;
    }
    user_tests::run(
        host,
        folder,
        &invocation.options,
        test,
        &invocation.terminal.diagnostics,
    )
    .await
}
