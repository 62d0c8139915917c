//! `setup` and `land`, for a project that was written for a platform.

use std::fs::OpenOptions;
use std::io::{IsTerminal, Write, stdin};
use std::path::Path;

use itertools::Itertools;
use lakeloom_core::setup::{self, Answers, Line, Plan, Question};
use lakeloom_sql::diagnostic::{Diagnostic, Kind, Result, bail};

use super::arguments::RowFormat;
use super::screen::Screen;
use super::terminal::{self, harmless};
use super::{Invocation, ctrl_c};
use crate::machine::io_error;

/// What a set-up and the runs after it may add to a project.
const OUR_FILES: [&str; 5] = ["pipeline.yml", "lakehouse", "volumes", "dbfs", "Files"];

pub(super) async fn set_up(invocation: &Invocation, is_confirmed: bool) -> Result<()> {
    let can_ask = !is_confirmed && stdin().is_terminal();
    let plan = settled_plan(invocation, can_ask).await?;
    let steps = plan.lines();
    print("The plan:", &steps)?;
    print("Not found, so add these yourself:", &plan.missing)?;
    if steps.is_empty() {
        invocation.terminal.say("There is nothing to set up.");
        return Ok(());
    }
    if !is_confirmed && !can_ask {
        let error = Kind::Invalid.error("nothing was changed, since the plan needs your consent");
        return Err(error.help("agree to it with `--yes`"));
    }
    if can_ask && !terminal::confirms("Go ahead? The scripts run with your rights.")? {
        bail!(Invalid, "nothing was changed");
    }
    keep_out_of_git(&invocation.folder).map_err(io_error)?;
    ctrl_c::forward_to(invocation.interrupt.clone(), invocation.terminal.clone())?;
    let mut screen = Screen::new(&invocation.terminal, RowFormat::Table);
    plan.apply(&invocation.open().await?, &mut screen).await?;
    conclude(invocation).await
}

/// A script may have steps that work only on the platform. They matter only if something is lacking.
async fn conclude(invocation: &Invocation) -> Result<()> {
    let terminal = &invocation.terminal;
    terminal.flush();
    let rest = setup::plan(&invocation.open().await?, &Answers::new()).await?;
    if !rest.lines().is_empty() {
        print("Still to do:", &rest.lines())?;
        bail!(
            Invalid,
            "the set-up has not made all that the pipeline needs"
        );
    }
    if terminal.has_shown_errors() {
        terminal.say("Some steps have failed, but the tables and files are there.");
        terminal.forgive();
    }
    if rest.missing.is_empty() {
        terminal.say("Now run `lakeloom run`.");
    } else {
        terminal.say("Add what was not found, and then run `lakeloom run`.");
    }
    if rest.has_later_waves() {
        terminal.say("After that, `lakeloom land` lets the next files arrive.");
    }
    Ok(())
}

async fn settled_plan(invocation: &Invocation, can_ask: bool) -> Result<Plan> {
    let workspace = invocation.open().await?;
    let mut answers = Answers::new();
    loop {
        let plan = setup::plan(&workspace, &answers).await?;
        let Some(question) = plan.questions.first() else {
            return Ok(plan);
        };
        if !can_ask {
            let error = question.unanswered();
            return Err(
                error.help("run `lakeloom setup` in a terminal, without `--yes`, to choose")
            );
        }
        answers.insert(question.text.clone(), ask(question)?);
    }
}

fn ask(question: &Question) -> Result<String> {
    eprintln!("{}", harmless(&question.text));
    for (number, option) in (1..).zip(&question.options) {
        eprintln!("  {number}. {}", harmless(option));
    }
    let number = terminal::ask("Its number:")?.parse::<usize>().ok();
    match number.and_then(|number| question.options.get(number.checked_sub(1)?)) {
        Some(option) => Ok(option.clone()),
        None => bail!(
            Invalid,
            "that is none of the numbers, so nothing was changed"
        ),
    }
}

pub(super) async fn land(invocation: &Invocation) -> Result<()> {
    let workspace = invocation.open().await?;
    let plan = setup::plan(&workspace, &Answers::new()).await?;
    let landed = plan.land_next(&workspace).await?;
    if !landed.is_empty() {
        return terminal::print(&listing(&landed, ""));
    }
    if plan.has_later_waves() {
        let error = Kind::Invalid.error("the first files have not landed yet");
        return Err(error.help("start with `lakeloom setup`"));
    }
    invocation.terminal.say("No files are left to land.");
    Ok(())
}

/// Tells in the first error about something missing what `setup` would do, if it would do anything.
pub(super) async fn advise(invocation: &Invocation, diagnostics: &mut [Diagnostic]) -> Option<()> {
    let error = diagnostics
        .iter_mut()
        .find(|it| it.is_error() && it.kind == Kind::NotFound)?;
    let plan = setup::plan(&invocation.open_quietly().await.ok()?, &Answers::new())
        .await
        .ok()?;
    if plan.supplies_anything() {
        let steps = plan.lines().into_iter().map(|line| line.text).join("\n");
        error
            .help
            .push(format!("`lakeloom setup` would do this for you:\n{steps}"));
    }
    Some(())
}

fn print(heading: &str, lines: &[Line]) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    terminal::print(&format!("{heading}\n{}", listing(lines, "  ")))
}

fn listing(lines: &[Line], indent: &str) -> String {
    let entry = |line: &Line| {
        format!(
            "{indent}{}\n{indent}    {}\n",
            harmless(&line.text),
            harmless(&line.reason)
        )
    };
    lines.iter().map(entry).collect()
}

/// Has Git ignore those of [`OUR_FILES`] that the project does not have yet, in this clone alone.
fn keep_out_of_git(project: &Path) -> std::io::Result<()> {
    let project = project.canonicalize()?;
    let Some(root) = project.ancestors().find(|it| it.join(".git").is_dir()) else {
        return Ok(());
    };
    let below_root = project.strip_prefix(root).unwrap_or(Path::new(""));
    let folder: String = below_root
        .iter()
        .map(|name| format!("/{}", name.to_string_lossy()))
        .collect();
    // A wildcard for one character stands in for each that Git's patterns give a meaning.
    let folder = folder.replace(['[', '*', '\\', '\n'], "?");
    let info = root.join(".git/info");
    std::fs::create_dir_all(&info)?;
    let known = std::fs::read_to_string(info.join("exclude")).unwrap_or_default();
    let new = OUR_FILES
        .iter()
        .filter(|name| **name == "lakehouse" || !project.join(name).exists());
    let patterns = new
        .map(|name| format!("{folder}/{name}"))
        .filter(|it| !known.lines().contains(it.as_str()));
    let lines: String = patterns.map(|pattern| format!("\n{pattern}")).collect();
    if lines.is_empty() {
        return Ok(());
    }
    let mut file = OpenOptions::new()
        .append(true)
        .create(true)
        .open(info.join("exclude"))?;
    writeln!(file, "\n# Added by `lakeloom setup`.{lines}")
}
