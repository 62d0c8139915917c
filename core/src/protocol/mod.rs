//! The [`Workspace`] as JSON messages. [`typescript`] writes the same types for the page.
//!
//! [`Sessions::respond`] answers each of the [`messages`]. [`outcomes`] collects what a script shows,
//! `download` makes a file of a query's rows, and `listings` describes what the lakehouse holds.

mod download;
mod listings;
mod messages;
mod outcomes;
mod sessions;
mod setup;
mod typescript;

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;

pub use self::messages::ShownDiagnostic;
use self::messages::{Answer, Call};
pub use self::outcomes::{Outcomes, ShownOutcome};
pub use self::sessions::Sessions;
pub use self::typescript::typescript;
use crate::report::{Observer, Report};
use crate::sources::files;
use crate::workspace::{ExecOptions, Workspace};

/// How many rows are kept of each query that a set-up script shows.
const SETUP_ROWS: usize = 100;

/// Answers a call that needs no session, or that has been given its session's `workspace`.
async fn answer(workspace: &mut Workspace, call: Call, observer: Observer) -> Result<Answer> {
    let diagnostics = workspace.context().diagnostics.clone();
    Ok(match call {
        Call::Validate => Answer::Validate(workspace.validate().await?),
        Call::Run(selection) => Answer::Run(workspace.run(&selection).await?),
        Call::Sql { text, max_rows } => {
            let mut outcomes = Outcomes::new(max_rows, observer);
            diagnostics.check(workspace.sql(&text, &mut outcomes).await);
            Answer::Sql(outcomes.take())
        }
        Call::Exec {
            path,
            max_rows,
            set,
            cells,
        } => {
            let options = ExecOptions {
                cells: cells
                    .map(|runs| runs.into_iter().map(|(first, last)| first..=last).collect()),
                variables: set.unwrap_or_default(),
                keep_going: false,
            };
            let mut outcomes = Outcomes::new(max_rows, observer);
            let result = workspace.exec(&path, options, &mut outcomes).await;
            for diagnostic in std::mem::take(&mut outcomes.diagnostics) {
                diagnostics.push(Box::new(diagnostic));
            }
            diagnostics.check(result);
            Answer::Exec(outcomes.take())
        }
        Call::OpenSession { path, .. } => {
            Answer::OpenSession(sessions::open(workspace, path).await?)
        }
        Call::RunCell(cell) => Answer::RunCell(cell.run(workspace, observer).await),
        Call::CloseSession { .. } => Answer::CloseSession(()),
        Call::Detect { path } => {
            let request = workspace.request().await?;
            let dialect = Dialect::of(&request.settings.conf)?;
            Answer::Detect(files::detect(&request.files, &path, dialect).await?)
        }
        Call::Export {
            query,
            format,
            path,
        } => {
            let bytes = format.encode(workspace.query(&query).await?).await?;
            let file = workspace.context().paths.folder.join(&path)?;
            Answer::Export(file.write(bytes).await?)
        }
        Call::Catalog => Answer::Catalog(listings::catalog(workspace).await?),
        Call::History => {
            let request = workspace.request().await?;
            let pipeline = &workspace.context().settings.name;
            Answer::History(Report::load(&request.lakehouse, pipeline, usize::MAX).await?)
        }
        Call::Ingested => Answer::Ingested(listings::ingested(workspace).await?),
        Call::PlanSetup { answers } => Answer::PlanSetup(setup::plan(workspace, &answers).await?),
        Call::SetUp { answers } => {
            let plan = crate::setup::plan(workspace, &answers).await?;
            let mut outcomes = Outcomes::new(Some(SETUP_ROWS), observer);
            diagnostics.check(plan.apply(workspace, &mut outcomes).await);
            Answer::SetUp(outcomes.take())
        }
        Call::Land => Answer::Land(
            crate::setup::plan(workspace, &Default::default())
                .await?
                .land_next(workspace)
                .await?,
        ),
        Call::Why(question) => Answer::Why(workspace.why(&question).await?),
        Call::WhyNot { source, question } => {
            Answer::WhyNot(workspace.why_not(&question, &source).await?)
        }
        Call::WhereTo(question) => Answer::WhereTo(workspace.where_to(&question).await?),
        Call::Destroy => {
            let dropped = workspace.destroy().await?;
            Answer::Destroy(dropped.iter().map(ToString::to_string).collect())
        }
    })
}
