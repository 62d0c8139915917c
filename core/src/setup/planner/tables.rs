//! Supplies a table, by a script or from files.

use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::name::{SchemaName, TableName};

use super::{Planner, Reader};
use crate::setup::data::Wanted;
use crate::setup::plan::{Load, listed};
use crate::setup::reading::last;
use crate::storage::catalog::is_sample_schema;

impl<'a> Planner<'a, '_> {
    pub(super) async fn supply_table(
        &mut self,
        table: TableName,
        reader: Reader<'a>,
    ) -> Result<()> {
        let is_platforms = is_sample_schema(&table.schema)
            || table.schema.catalog == "system"
            || table.schema.schema == "information_schema";
        if is_platforms
            || !self.found.tables.insert(table.clone())
            || self.request.lakehouse.entry(&table).is_ok()
        {
            return Ok(());
        }
        let creators = self
            .scripts()
            .filter_map(|it| Some(it.candidate(it.creation_of(&table)?)));
        if let Some((creator, step)) = self
            .chooser
            .choose(format!("Which script makes `{table}`?"), creators.collect())
        {
            let load = creator.first_load_of(&table);
            self.run(creator, step.max(load.unwrap_or(step)), table.to_string())
                .await?;
            let loader = self
                .scripts()
                .find_map(|it| Some((it, it.first_load_of(&table)?)));
            if let (None, Some((loader, step))) = (load, loader) {
                self.run(loader, step, format!("the rows of {table}"))
                    .await?;
            }
            return Ok(());
        }
        // Each pipeline of a bundle has its own schema, so a plain name may stand for this table.
        let mut defined = self.readers().flat_map(|it| &it.statement.defines);
        if self.request.settings.unchosen.is_some() && defined.any(|name| last(name) == table.table)
        {
            return Ok(());
        }
        let SchemaName { catalog, schema } = table.schema.clone();
        let wanted = Wanted::table(&[catalog, schema, table.table.clone()]);
        let candidates = wanted.candidates(self.data.iter().filter(|file| wanted.names(file)));
        let waves = self
            .chooser
            .choose(
                format!("Which files have the rows of `{table}`?"),
                candidates,
            )
            .unwrap_or_default();
        let mut paths = waves
            .iter()
            .map(|wave| wave.iter().map(|file| file.path.clone()).collect_vec());
        let (Some(first), Some(file)) = (paths.next(), waves.iter().flatten().next()) else {
            self.miss(format!("The table {table}"), reader);
            return Ok(());
        };
        let mut reason = format!("{} reads it, and no script makes it", reader.file.path());
        if waves.len() > 1 {
            reason += &format!("; {} would come later", listed(&paths.concat()));
        }
        self.plan.loads.push(Load {
            table,
            paths: first,
            format: file.format,
            reason,
        });
        Ok(())
    }
}
