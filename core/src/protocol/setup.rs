//! A found project's set-up, as the page shows it.

use lakeloom_sql::diagnostic::Result;
use serde::Serialize;
use ts_rs::TS;

use crate::setup::{self, Answers, Line, Question};
use crate::workspace::Workspace;

#[derive(Serialize, TS)]
pub(super) struct SetupPlan {
    /// Empty unless the pipeline lacks something that a set-up can supply.
    steps: Vec<Line>,
    missing: Vec<Line>,
    /// Those that have no answer yet. The steps go by the first option of each.
    questions: Vec<Question>,
    has_later_waves: bool,
}

pub(super) async fn plan(workspace: &Workspace, answers: &Answers) -> Result<SetupPlan> {
    let plan = setup::plan(workspace, answers).await?;
    Ok(SetupPlan {
        steps: if plan.supplies_anything() {
            plan.lines()
        } else {
            Vec::new()
        },
        has_later_waves: plan.has_later_waves(),
        missing: plan.missing,
        questions: plan.questions,
    })
}
