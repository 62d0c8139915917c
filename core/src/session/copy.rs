//! COPY INTO, which loads each file once. The table's progress has the paths of those files.

use globset::GlobBuilder;
use lakeloom_sql::conf::{self, AUTO_MERGE};
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{AstNode, CopyInto, ObjectKind};
use parking_lot::Mutex;
use serde_json::json;

use super::insert::{by_position, check_column_count, target_columns};
use super::write::{SchemaPolicy, Target, Write};
use super::{Execution, Outcome};
use crate::sources::files::InputFile;
use crate::storage::table::{ColumnMeta, Metadata};

const RESULT: &str =
    "num_affected_rows BIGINT, num_inserted_rows BIGINT, num_skipped_corrupt_files BIGINT";

impl Execution<'_> {
    pub(super) async fn copy_into(&self, copy: &CopyInto) -> Result<Outcome> {
        let target = self
            .open_for_write(self.reference(&copy.table)?)
            .await
            .at(&copy.table.span)?;
        let name = target.name.clone();
        if target.kind != ObjectKind::Table {
            bail!(Invalid at copy.table.span, "`{name}` is a {}; add a flow that reads the files", target.kind);
        }
        let mut options = self.stated(&copy.options);
        let is_forced = options.flag("force")? == Some(true);
        let merges = options
            .flag("mergeSchema")?
            .or(conf::flag(&self.session.conf, AUTO_MERGE))
            == Some(true);
        options.finish("")?;

        let mut progress = self.request.tables.progress(Some(&target.table)).await?;
        let path_of = |file: &InputFile| self.request.paths.shown(&file.location);
        let is_new = |file: &InputFile| is_forced || !progress.copied.contains(&path_of(file));
        let Some((files, rows)) = self.rows_to_copy(copy, is_new).await? else {
            let summary = format!("There is no new file to copy into {name}");
            return self.changed(summary, RESULT, json!([0, 0, 0]));
        };
        progress.copied.extend(files.iter().map(path_of));

        let rows = self.fitted_to_copy(rows, copy, &target.table.metadata, merges)?;
        let mut write = Write::append(Target::Table(target));
        write.operation = "COPY INTO".into();
        write.progress = Some(progress);
        if merges {
            write.schema = SchemaPolicy::Merge;
        }
        let added = self.write(write, rows).await?.added;
        let files = count(files.len() as u64, "file");
        let summary = format!("Copied {} from {files} into {name}", count(added, "row"));
        self.changed(summary, RESULT, json!([added, added, 0]))
    }

    /// The new files among those that the statement names, and the rows of its query over them.
    async fn rows_to_copy(
        &self,
        copy: &CopyInto,
        is_new: impl Fn(&InputFile) -> bool,
    ) -> Result<Option<(Vec<InputFile>, Relation)>> {
        let [input] = &self.statement.inputs[..] else {
            bail!(Engine, "COPY INTO has one input");
        };
        let glob = GlobBuilder::new(copy.pattern.as_deref().unwrap_or("**"))
            .literal_separator(true)
            .build();
        let glob =
            glob.map_err(|error| Kind::Syntax.error(format!("the PATTERN is malformed: {error}")))?;
        let glob = glob.compile_matcher();
        let named = Mutex::new(Vec::new());
        let is_wanted = |file: &InputFile| {
            let is_named = glob.is_match(&file.name)
                && (copy.files.is_empty() || copy.files.contains(&file.name));
            if is_named {
                named.lock().push(file.name.clone());
            }
            is_named && is_new(file)
        };

        let schema = &self.session.schema;
        let mut binder = self.binder();
        binder
            .bind_calls(&[AstNode::Query(&copy.query)], schema)
            .await?;
        let found = binder
            .chosen_files(input, schema, is_wanted)
            .await
            .at(&input.span)?;
        let named = named.into_inner();
        if let Some(missing) = copy.files.iter().find(|name| !named.contains(name)) {
            bail!(NotFound at input.span, "there is no file {missing} in this folder");
        }
        if named.is_empty() {
            self.request.report(
                Kind::NotFound
                    .warning("there is no file to copy here")
                    .at(&input.span),
            );
        }
        let Some((files, rows)) = found else {
            return Ok(None);
        };
        let rows = binder.resolve(&[rows], schema, |resolver| resolver.query(&copy.query))?;
        Ok(Some((files, rows)))
    }

    /// The rows under the names of the table's columns, if they may go there.
    fn fitted_to_copy(
        &self,
        rows: Relation,
        copy: &CopyInto,
        table: &Metadata,
        merges: bool,
    ) -> Result<Relation> {
        if copy.by_position {
            let targets = target_columns(&copy.columns, table)?;
            let may_add_columns = false;
            check_column_count(&targets, &rows, may_add_columns)?;
            return by_position(&targets, rows, self.statement.dialect);
        }
        if !merges {
            let help = "to add columns, write COPY_OPTIONS ('mergeSchema' = 'true')";
            table
                .check_has(&ColumnMeta::all_of(&rows))
                .map_err(|error| error.help(help))?;
        }
        Ok(rows)
    }
}
