//! Does what the user of a platform did by hand before a project's first run.
//!
//! [`plan()`] runs none of the project's code. It takes a [`survey`], [`reading`] each file by its
//! words, guesses the [`settings`], and has the [`planner`] find [`scripts`] and [`data`] for all that
//! the pipeline reads. A plan has only what is still to do, so nothing need be recorded.

mod choice;
mod data;
mod footprint;
mod landing;
mod naming;
mod plan;
mod planner;
mod reading;
mod rivals;
mod scripts;
mod settings;
mod survey;

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::syntax::lexer::escape;

use self::choice::Chooser;
pub use self::choice::{Answers, Question};
pub use self::footprint::Footprint;
use self::landing::Landing;
use self::plan::Load;
pub use self::plan::{Line, Plan};
use self::planner::Planner;
use self::settings::Guess;
use self::survey::Survey;
use crate::session::Output;
use crate::workspace::Workspace;

/// Works out what the project still needs.
pub async fn plan(workspace: &Workspace, answers: &Answers) -> Result<Plan> {
    let request = workspace.request().await?;
    let stated = &request.settings;
    let mut survey = Survey::of(&request).await?;
    let mut plan = Plan::default();
    let mut chooser = Chooser {
        answers,
        open: Vec::new(),
    };
    if survey.sources_are_guessed && !stated.has_file {
        rivals::drop_rival_sources(&mut survey, &stated.conf, &mut chooser, &mut plan);
    }
    // Another catalog or schema would leave behind the tables that the pipeline has.
    let is_settled =
        stated.has_file || stated.unchosen.is_some() || !workspace.owned().await?.is_empty();
    let Guess { schema, conf, .. } =
        Guess::of(&survey, stated, is_settled, &mut chooser, &mut plan);
    scripts::choose_starts(&mut survey.code, &conf, &schema);
    let readings = survey
        .code
        .iter()
        .map(|file| file.read(&conf))
        .collect_vec();
    let planner = Planner {
        request: &request,
        readings: &readings,
        data: &survey.data,
        default: &schema,
        chooser: &mut chooser,
        plan: &mut plan,
        found: Default::default(),
    };
    planner.plan().await?;
    if stated.has_file {
        let lines = plan.settings.drain(..).map(|it| it.line("The entry"));
        plan.missing.extend(lines);
    }
    plan.questions = chooser.open;
    Ok(plan)
}

impl Plan {
    /// Carries it out, and goes on after a script's step that fails. Each script has a session of
    /// its own.
    pub async fn apply(&self, workspace: &Workspace, output: &mut dyn Output) -> Result<()> {
        if let Some(question) = self.questions.first() {
            return Err(question.unanswered());
        }
        if !self.settings.is_empty() {
            let file = workspace.context().paths.folder.join("pipeline.yml")?;
            file.create(self.settings_file().into_bytes()).await?;
        }
        let mut workspace = workspace.afresh().await?;
        let of_loads = self.loads.iter().map(|load| &load.table.schema);
        let request = workspace.request().await?;
        for schema in self.schemas.iter().chain(of_loads) {
            request.lakehouse.ensure_schema(schema).await?;
        }
        for load in &self.loads {
            workspace.sql(&statement_of(load), output).await?;
        }
        let first_waves = || self.landings.iter().filter(|it| it.landed == 0);
        for run in &self.runs {
            land(first_waves().filter(|it| it.is_for_script), &workspace).await?;
            workspace
                .afresh()
                .await?
                .run_steps(run.start.clone(), run.steps.clone(), output)
                .await?;
        }
        land(first_waves(), &workspace).await
    }

    /// Lets the next wave arrive in each folder whose first one has, and tells of each.
    pub async fn land_next(&self, workspace: &Workspace) -> Result<Vec<Line>> {
        let due = self
            .landings
            .iter()
            .filter(|it| (1..it.waves.len()).contains(&it.landed))
            .collect_vec();
        land(due.iter().copied(), workspace).await?;
        let describe = |landing: &Landing| {
            let mut waves = landing.waves[landing.landed..]
                .iter()
                .map(|wave| Landing::sources(wave));
            let text = format!(
                "Landed {} in {}",
                plan::listed(&waves.next().unwrap_or_default()),
                landing.folder
            );
            match waves.concat() {
                left if left.is_empty() => Line::new(text, "that was its last wave".into()),
                left => Line::new(text, format!("still to come: {}", plan::listed(&left))),
            }
        };
        Ok(due.into_iter().map(describe).collect())
    }

    pub fn has_later_waves(&self) -> bool {
        self.landings
            .iter()
            .any(|it| it.waves.len() > it.landed.max(1))
    }
}

async fn land(landings: impl Iterator<Item = &Landing>, workspace: &Workspace) -> Result<()> {
    let request = workspace.request().await?;
    for landing in landings {
        landing
            .land(landing.landed, &request.paths.folder, &request.lakehouse)
            .await?;
    }
    Ok(())
}

fn statement_of(load: &Load) -> String {
    let Load {
        table,
        paths,
        format,
        ..
    } = load;
    // A wildcard stands in for each character that a pattern gives a meaning.
    let mut patterns = paths
        .iter()
        .map(|path| path.replace(['*', '[', ']', '{', '}', ',', '\\'], "?"));
    let path = match paths.len() {
        1 => patterns.join(""),
        _ => format!("{{{}}}", patterns.join(",")),
    };
    format!(
        "CREATE TABLE {} AS SELECT * FROM read_files({}, format => '{format}', schemaEvolutionMode => 'none')",
        table.quoted(),
        escape(&path)
    )
}
