//! Orders the scripts that have to run, and finds the schemas that they take for granted.

use std::collections::BTreeMap;

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::SchemaName;

use super::{Part, Planner};
use crate::setup::plan::Run;
use crate::setup::reading::Statement;
use crate::setup::scripts::Script;

impl<'a> Planner<'a, '_> {
    pub(super) async fn run(
        &mut self,
        script: Script<'a>,
        step: usize,
        gives: String,
    ) -> Result<()> {
        Box::pin(self.supply(script.reading, step)).await?;
        let entry = self.found.scripts.entry(script.reading.path());
        let part = entry.or_insert(Part {
            script,
            last_step: step,
            gives: Vec::new(),
        });
        part.last_step = part.last_step.max(step);
        part.gives.push(gives);
        Ok(())
    }

    pub(super) fn plan_runs(&mut self) {
        let mut statements = Vec::new();
        for Part {
            script,
            last_step,
            gives,
        } in self.found.scripts.values()
        {
            let reading = script.reading;
            let steps = script.steps_up_to(*last_step, &self.found.tables);
            statements.extend(
                reading
                    .statements
                    .iter()
                    .filter(|it| steps.contains(&it.step)),
            );
            self.plan.runs.push(Run {
                path: reading.path().to_owned(),
                start: reading.file.start.clone(),
                steps: steps
                    .iter()
                    .map(|step| reading.steps[*step].clone())
                    .collect(),
                out_of: reading.steps.len(),
                reason: format!("it makes {}", gives.join(", ")),
            });
        }
        self.plan.schemas = self.lacking_schemas(&statements);
    }

    /// The schemas that must be there before the statements run. A catalog comes with its `default`.
    fn lacking_schemas(&self, statements: &[&Statement]) -> Vec<SchemaName> {
        let schemas = |names: &[Vec<String>]| {
            let tables = names
                .iter()
                .map(|name| [name.as_slice(), &["table".to_owned()]].concat())
                .collect_vec();
            self.complete(&tables)
                .into_iter()
                .map(|table| table.schema)
                .collect_vec()
        };
        let mut is_made = BTreeMap::new();
        for statement in statements {
            for catalog in &statement.catalogs_made {
                is_made.insert(
                    SchemaName {
                        catalog: catalog.clone(),
                        schema: "default".into(),
                    },
                    true,
                );
            }
            for schema in schemas(&statement.schemas_made) {
                is_made.entry(schema.sibling("default")).or_insert(false);
                is_made.entry(schema).or_insert(true);
            }
            let objects = [
                &statement.creates,
                &statement.lake_views,
                &statement.volumes_made,
            ];
            let holders = objects
                .into_iter()
                .flat_map(|names| self.complete(names))
                .map(|it| it.schema);
            for schema in holders.chain(schemas(&statement.schemas_used)) {
                is_made.entry(schema).or_insert(false);
            }
        }
        let catalog = self.request.lakehouse.catalog();
        is_made.retain(|schema, is_made| {
            !*is_made && catalog.require_schema(schema, self.default).is_err()
        });
        is_made.into_keys().collect()
    }
}
