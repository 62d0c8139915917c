//! The sessions that last from one request to the next.

use std::sync::Arc;

use indexmap::IndexMap;
use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::span::Document;
use lakeloom_sql::diagnostic::{Diagnostics, Kind, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use ts_rs::TS;

use super::answer;
use super::messages::{Answer, Call, Message, ShownDiagnostic};
use super::outcomes::{Outcomes, ShownOutcome};
use crate::host::Host;
use crate::location::Location;
use crate::project::code;
use crate::report::Observer;
use crate::session::Widget;
use crate::workspace::Workspace;

/// With more, the one that has rested longest is closed: a page may leave without a word.
const MAX_SESSIONS: usize = 16;

/// A front end's open sessions, through which all of its requests go, one at a time.
#[derive(Default)]
pub struct Sessions {
    /// By their names, with the one that was used last at the end.
    open: IndexMap<String, Workspace>,
    /// The diagnostics of the request under way.
    diagnostics: Diagnostics,
    /// Its observer. A session's Python holds on to one for good, which passes events on to this.
    observer: Arc<Mutex<Option<Observer>>>,
}

impl Sessions {
    /// Answers one request about the project in `folder`. Every failure is a diagnostic in the
    /// response, whose `answer` is then null unless there is a part of one.
    pub async fn respond(
        &mut self,
        host: Arc<dyn Host>,
        folder: Location,
        message: &str,
        observer: Observer,
    ) -> String {
        *self.observer.lock() = Some(observer);
        let result = self.answer(host, folder, message).await;
        *self.observer.lock() = None;
        let mut response = match self.diagnostics.check(result) {
            Some(answer) => json!(answer),
            None => json!({"answer": null}),
        };
        response["diagnostics"] = json!(ShownDiagnostic::all(&self.diagnostics.take()));
        response.to_string()
    }

    async fn answer(
        &mut self,
        host: Arc<dyn Host>,
        folder: Location,
        message: &str,
    ) -> Result<Answer> {
        let Message { options, call } = serde_json::from_str(message)
            .map_err(|error| Kind::Syntax.error(format!("the request is malformed: {error}")))?;
        let observer = self.relay();
        let name = match &call {
            Call::CloseSession { session } => {
                self.open.shift_remove(session);
                return Ok(Answer::CloseSession(()));
            }
            Call::OpenSession { session, .. } => {
                self.open.shift_remove(session);
                Some(session.clone())
            }
            Call::RunCell(cell) => Some(cell.session.clone()),
            _ => None,
        };
        if let Some(index) = name.as_ref().and_then(|name| self.open.get_index_of(name)) {
            let last = self.open.len() - 1;
            self.open.move_index(index, last);
            let workspace = &mut self.open[last];
            workspace.reopen(host, options, observer.clone()).await?;
            return answer(workspace, call, observer).await;
        }
        let diagnostics = self.diagnostics.clone();
        let mut workspace =
            Workspace::open(host, folder, options, diagnostics, observer.clone()).await?;
        // A notebook's session may have been lost. A console's path names no file.
        if let Call::RunCell(cell) = &call {
            open(&mut workspace, Some(cell.path.clone())).await.ok();
        }
        let result = answer(&mut workspace, call, observer).await;
        if let Some(name) = name {
            if self.open.len() == MAX_SESSIONS {
                self.open.shift_remove_index(0);
            }
            self.open.insert(name, workspace);
        }
        result
    }

    /// An observer that tells that of whichever request is under way.
    fn relay(&self) -> Observer {
        let current = self.observer.clone();
        Arc::new(move |event| {
            let observer = current.lock().clone();
            if let Some(observer) = observer {
                observer(event);
            }
        })
    }
}

/// Readies a new session for the notebook at `path`, if it is for one.
pub(super) async fn open(workspace: &mut Workspace, path: Option<String>) -> Result<()> {
    let Some(path) = path else {
        return Ok(());
    };
    let notebook = code::read_document(&workspace.context().paths.folder, &path).await?;
    workspace.enter(&notebook).await
}

/// Runs one cell in a session, which is opened if need be.
#[derive(Deserialize, TS)]
pub(super) struct CellCall {
    session: String,
    code: String,
    /// The cell's language, unless its first line names another.
    language: String,
    /// The name under which messages show the cell. `%run` starts from its folder.
    path: String,
    /// The number by which messages tell this cell from the others.
    cell: usize,
    #[ts(optional)]
    max_rows: Option<usize>,
    /// The values that the user has chosen for widgets.
    #[ts(optional)]
    widgets: Option<Conf>,
}

/// What a cell has shown, up to where it failed.
#[derive(Serialize, TS)]
pub(super) struct CellAnswer {
    outcomes: Vec<ShownOutcome>,
    /// All widgets of the session.
    widgets: Vec<Widget>,
    /// Whether it has asked to end its notebook.
    exited: bool,
}

impl CellCall {
    pub(super) async fn run(self, workspace: &mut Workspace, observer: Observer) -> CellAnswer {
        workspace
            .session
            .conf
            .extend(self.widgets.unwrap_or_default());
        let cell = Arc::new(Document {
            path: self.path,
            cell: Some(self.cell),
            text: self.code,
        });
        let mut outcomes = Outcomes::new(self.max_rows, observer);
        let result = workspace
            .run_cell(cell, &self.language, &mut outcomes)
            .await;
        let exited = workspace.context().diagnostics.check(result);
        CellAnswer {
            exited: exited == Some(true),
            outcomes: outcomes.take(),
            widgets: workspace.session.widgets.values().cloned().collect(),
        }
    }
}
