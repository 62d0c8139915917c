//! The requests and their responses. Paths are relative to the project.

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::remedy::Remedy;
use lakeloom_sql::diagnostic::span::Position;
use lakeloom_sql::diagnostic::{Diagnostic, Kind, Severity};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::download::ExportFormat;
use super::listings::{CatalogListing, IngestedFiles};
use super::outcomes::ShownOutcome;
use super::sessions::{CellAnswer, CellCall};
use super::setup::SetupPlan;
use crate::explain::{Explanation, Fates, Question};
use crate::pipeline::graph::lineage::Lineage;
use crate::pipeline::refresh::Selection;
use crate::report::Report;
use crate::setup::{Answers, Line};
use crate::sources::files::Detected;
use crate::workspace::Options;

/// A request: how to open the workspace, and what to do with it.
#[derive(Deserialize)]
pub(super) struct Message {
    #[serde(flatten)]
    pub options: Options,
    #[serde(flatten)]
    pub call: Call,
}

/// What a request asks for.
#[derive(Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Call {
    /// Resolves the graph and writes nothing. With errors, it still holds what could be resolved.
    Validate,
    /// Makes one update. Events arrive while it runs.
    Run(Selection),
    /// Runs statements in a new session, and stops at the first that fails.
    Sql {
        text: String,
        #[ts(optional)]
        max_rows: Option<usize>,
    },
    /// Runs a script or notebook in a new session.
    Exec {
        path: String,
        #[ts(optional)]
        max_rows: Option<usize>,
        /// Values that take the place of a notebook's variables and widgets.
        #[ts(optional)]
        set: Option<Conf>,
        /// The first and the last of each run of cells, counted from 1. None stands for all cells.
        #[ts(optional)]
        cells: Option<Vec<(usize, usize)>>,
    },
    /// Starts a session afresh, under a name that the client chooses.
    OpenSession {
        session: String,
        /// The notebook whose metadata says in which schema it starts.
        #[ts(optional)]
        path: Option<String>,
    },
    RunCell(CellCall),
    CloseSession {
        session: String,
    },
    /// Finds out how the file at `path` is read. The diagnostics are those that reading it gives.
    Detect {
        path: String,
    },
    /// Writes the rows of a query to a file of the project.
    Export {
        query: String,
        format: ExportFormat,
        path: String,
    },
    /// Lists the tables, views and functions.
    Catalog,
    /// Lists the reports of all updates, oldest first.
    History,
    /// Lists the files that each flow has read.
    Ingested,
    /// Drops the pipeline's datasets, and names them.
    Destroy,
    /// Says what a found project needs, and runs none of its code.
    PlanSetup {
        answers: Answers,
    },
    /// Carries that plan out.
    SetUp {
        answers: Answers,
    },
    /// Lets the next wave of data files arrive.
    Land,
    /// Finds the rows that have made those of a dataset.
    Why(Question),
    /// Follows rows of a table, or of the files at a path, on their way to a dataset.
    WhyNot {
        source: String,
        #[serde(flatten)]
        question: Question,
    },
    /// Follows rows of a table to every dataset below it.
    WhereTo(Question),
}

/// The answer to the [`Call`] of the same name.
#[derive(Serialize, TS)]
#[serde(tag = "type", content = "answer", rename_all = "snake_case")]
pub(super) enum Answer {
    Validate(Lineage),
    Run(Report),
    Sql(Vec<ShownOutcome>),
    Exec(Vec<ShownOutcome>),
    OpenSession(()),
    RunCell(CellAnswer),
    CloseSession(()),
    Detect(Vec<Detected>),
    Export(()),
    Catalog(CatalogListing),
    History(Vec<Report>),
    Ingested(Vec<IngestedFiles>),
    Destroy(Vec<String>),
    PlanSetup(SetupPlan),
    SetUp(Vec<ShownOutcome>),
    Land(Vec<Line>),
    Why(Explanation),
    WhyNot(Fates),
    WhereTo(Fates),
}

/// A diagnostic as a front end gets it.
#[derive(Serialize, TS)]
#[ts(rename = "Diagnostic")]
pub struct ShownDiagnostic {
    severity: Severity,
    kind: Kind,
    message: String,
    help: Vec<String>,
    remedies: Vec<Remedy>,
    position: Option<Position>,
    /// The whole diagnostic as the terminal shows it, without colour.
    rendered: String,
    /// `rendered` without the remedies, which the page shows as buttons.
    excerpt: String,
}

impl ShownDiagnostic {
    pub fn all(diagnostics: &[Diagnostic]) -> Vec<Self> {
        diagnostics.iter().map(Self::of).collect()
    }

    fn of(diagnostic: &Diagnostic) -> Self {
        let colour = false;
        Self {
            severity: diagnostic.severity,
            kind: diagnostic.kind,
            message: diagnostic.message.clone(),
            help: diagnostic.help.clone(),
            remedies: diagnostic.remedies.clone(),
            position: diagnostic.span.as_ref().map(|span| span.position()),
            rendered: diagnostic.render(colour),
            excerpt: diagnostic.excerpt(),
        }
    }
}
