//! Turns what Python's writers were told into a [`Write`], or into a new table.

mod destination;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use lakeloom_sql::conf::{self, AUTO_MERGE};
use lakeloom_sql::diagnostic::{Kind, Result, bail, count};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{Create, Ident, ObjectKind, Path, Spec, Statement, StatementKind};
use lakeloom_sql::syntax::parser;

pub(super) use self::destination::Attempt;
pub(crate) use self::destination::Destination;
use self::destination::{Method, SaveMode};
use super::create::NewRows;
use super::insert::{by_position, check_column_count};
use super::write::{FileSet, Replaces, SchemaPolicy, Target, Write, Written};
use super::{Execution, Outcome, Session};
use crate::location::Location;
use crate::request::Request;
use crate::sources::files::StatedOptions;
use crate::storage::catalog::FileTable;
use crate::storage::reference::TableRef;
use crate::storage::table::{ColumnMeta, Metadata, Snapshot};

/// The options that change how a table's files are laid out, or mean nothing to Delta Lake.
const NO_EFFECT: &str =
    "compression header inferSchema maxRecordsPerFile optimizeWrite parquet.vorder.enabled";

/// Saves the rows of `statement`, which must be a query. The outcome says what a table has gained.
pub(crate) async fn save(
    request: Arc<Request>,
    session: &mut Session,
    statement: &Statement,
    to: Destination,
) -> Result<Outcome> {
    let statement = &session.with_names(&request, statement)?;
    let StatementKind::Query(query) = &statement.kind else {
        bail!(Invalid, "only a query's rows can be saved")
    };
    let execution = Execution {
        request,
        session,
        statement,
    };
    execution.check_options(&to)?;
    let rows = execution.resolve_query(query).await?;
    if let Some(attempt) = to.attempt()? {
        return execution.save_once(&to, rows, attempt).await;
    }
    match to.method {
        Method::Save => {
            execution.save_at_path(&to, rows).await?;
            Ok(Outcome::Done(String::new()))
        }
        _ => execution.save_in_table(&to, rows).await,
    }
}

impl Execution<'_> {
    fn check_options(&self, to: &Destination) -> Result<()> {
        if to.is_delta() {
            self.stated(&to.format_options()).finish(NO_EFFECT)?;
        }
        Ok(())
    }

    /// Writes, unless the table has had this version of the writer's, or a later one.
    async fn save_once(
        &self,
        to: &Destination,
        rows: Relation,
        attempt: Attempt,
    ) -> Result<Outcome> {
        if !matches!(to.mode, SaveMode::Append | SaveMode::Overwrite) || !to.is_delta() {
            bail!(
                Invalid,
                "`txnAppId` is for appending to a Delta table, or overwriting one"
            );
        }
        if self.last_version(to, &attempt.application).await? < Some(attempt.version) {
            let target = self.open_destination(to, &rows.emptied()?).await?;
            self.save_in(target, to, rows, Some(attempt)).await?;
        }
        Ok(Outcome::Done(String::new()))
    }

    /// The Delta table that a write goes to, if that is there.
    async fn delta_table_at(&self, to: &Destination) -> Result<Option<Snapshot>> {
        let Request {
            lakehouse, tables, ..
        } = self.request.as_ref();
        let table = match to.method {
            Method::Save => TableRef::At(to.target.clone()),
            _ => self.reference(&self.path_of(to)?)?,
        };
        match &table {
            TableRef::At(path) => tables.snapshot(&lakehouse.locate(path)?).await,
            TableRef::Named(name) => match lakehouse.entry(name) {
                Ok(entry) => tables.rows_of(&entry).await,
                Err(_) => Ok(None),
            },
        }
    }

    /// The last version that a writer with a name has committed to a destination's table.
    pub(super) async fn last_version(
        &self,
        to: &Destination,
        application: &str,
    ) -> Result<Option<i64>> {
        let table = self.delta_table_at(to).await?;
        let progress = self.request.tables.progress(table.as_ref()).await?;
        Ok(progress.applications.get(application).copied())
    }

    /// Where a write goes. A table of the catalog is made if need be, with the columns of `no_rows`.
    pub(super) async fn open_destination(
        &self,
        to: &Destination,
        no_rows: &Relation,
    ) -> Result<Target> {
        self.check_options(to)?;
        if to.method == Method::Save {
            return self.target_at_path(to, no_rows).await;
        }
        let path = self.path_of(to)?;
        let reference = self.reference(&path)?;
        if self.kind_of(&reference).await.is_err() && !to.needs_table() {
            self.save_as_new(path, to, no_rows.clone()).await?;
        }
        self.write_target(reference).await
    }

    async fn save_at_path(&self, to: &Destination, rows: Relation) -> Result<()> {
        let path = &to.target;
        let root = self.locate_for_writing(path)?;
        let has_files = !root.list().await?.is_empty();
        match to.mode {
            SaveMode::Ignore if has_files => return Ok(()),
            SaveMode::Error if has_files => {
                let error = Kind::Duplicate.error(format!("there are already files at {path}"));
                return Err(error.help(r#"add `.mode("overwrite")` or `.mode("append")`"#));
            }
            _ => {}
        }
        let target = self.target_at_path(to, &rows).await?;
        self.save_in(target, to, rows, None).await?;
        Ok(())
    }

    async fn target_at_path(&self, to: &Destination, rows: &Relation) -> Result<Target> {
        let path = &to.target;
        let root = self.locate_for_writing(path)?;
        let mut spec = self.spec_of(to);
        spec.clustered_by.clear();
        let metadata = Metadata::define(ColumnMeta::all_of(rows), &spec)?;
        Ok(if let Some(format) = spec.format {
            let table = FileTable {
                format,
                options: spec.options,
                metadata,
            };
            Target::Files(FileSet {
                name: None,
                root,
                table,
            })
        } else if self.request.tables.snapshot(&root).await?.is_some() {
            self.write_target(self.request.lakehouse.table_at(path)?)
                .await?
        } else {
            self.check_room_for_table(&root, to).await?;
            Target::NewTable { root, metadata }
        })
    }

    /// Fails if a new table at `root` would be mixed up with another table, or with other files.
    async fn check_room_for_table(&self, root: &Location, to: &Destination) -> Result<()> {
        let lakehouse = &self.request.lakehouse;
        // A plain table whose files were removed gets new ones.
        let is_known = match lakehouse.table_at(&to.target)? {
            TableRef::Named(name) => lakehouse.entry(&name)?.kind == ObjectKind::Table,
            TableRef::At(_) => false,
        };
        if !is_known {
            lakehouse.check_no_table_around(root)?;
        }
        if to.mode != SaveMode::Overwrite {
            lakehouse.check_empty(root).await?;
        }
        Ok(())
    }

    fn path_of(&self, to: &Destination) -> Result<Path> {
        Ok(Path {
            span: self.statement.span.clone(),
            ..parser::table_path(&to.target)?
        })
    }

    /// Fails if there is no such table.
    async fn kind_of(&self, table: &TableRef) -> Result<ObjectKind> {
        match table {
            TableRef::Named(name) if self.session.names.views.contains_key(name) => {
                Ok(ObjectKind::TemporaryView)
            }
            TableRef::Named(name) => Ok(self.request.lakehouse.entry(name)?.kind),
            TableRef::At(_) => self
                .request
                .tables
                .open(table)
                .await
                .map(|_| ObjectKind::Table),
        }
    }

    async fn save_in_table(&self, to: &Destination, rows: Relation) -> Result<Outcome> {
        let path = self.path_of(to)?;
        let reference = self.reference(&path)?;
        let kind = match self.kind_of(&reference).await {
            Err(error) if to.needs_table() => return Err(error),
            Err(_) => return self.save_as_new(path, to, rows).await,
            Ok(kind) => kind,
        };
        let is_whole = matches!(self.replaced_by(to)?, Replaces::All);
        match to.mode {
            SaveMode::Ignore if to.method == Method::SaveAsTable => {
                Ok(Outcome::Done(String::new()))
            }
            SaveMode::Error if to.method != Method::InsertInto => {
                let error =
                    Kind::Duplicate.error(format!("the {kind} `{reference}` already exists"));
                Err(error.help(r#"append to it, or overwrite it, as with `.mode("append")`"#))
            }
            SaveMode::Replace | SaveMode::CreateOrReplace => self.save_as_new(path, to, rows).await,
            _ if kind == ObjectKind::FileTable
                && to.method == Method::SaveAsTable
                && is_whole
                && !to.is_delta() =>
            {
                self.save_as_new(path, to, rows).await
            }
            _ => {
                let target = self.write_target(reference.clone()).await?;
                let added = self.save_in(target, to, rows, None).await?.added;
                Ok(Outcome::Done(format!(
                    "Wrote {} to {reference}",
                    count(added, "row")
                )))
            }
        }
    }

    /// Creates or replaces a table, as CREATE ... AS would.
    async fn save_as_new(&self, name: Path, to: &Destination, rows: Relation) -> Result<Outcome> {
        let replace = matches!(
            to.mode,
            SaveMode::Overwrite | SaveMode::Replace | SaveMode::CreateOrReplace
        );
        let create = Create {
            kind: if to.is_delta() {
                ObjectKind::Table
            } else {
                ObjectKind::FileTable
            },
            name,
            replace,
            if_not_exists: false,
            private: false,
            is_live: false,
            spec: self.spec_of(to),
            flow: None,
            body: self.statement.span.clone(),
        };
        let user_metadata = to.option("userMetadata").cloned();
        let rows = NewRows {
            rows,
            user_metadata,
        };
        match self.create_stored(&create, Some(rows)).await? {
            Outcome::Changed { summary, .. } => Ok(Outcome::Done(summary)),
            outcome => Ok(outcome),
        }
    }

    /// Writes to a target whose definition is settled.
    pub(super) async fn save_in(
        &self,
        target: Target,
        to: &Destination,
        mut rows: Relation,
        attempt: Option<Attempt>,
    ) -> Result<Written> {
        let mut write = Write::append(target);
        if let Some(Attempt {
            application,
            version,
        }) = attempt
        {
            let table = match &write.target {
                Target::Table(target) if target.kind == ObjectKind::Table => Some(&target.table),
                Target::NewTable { .. } => None,
                _ => bail!(
                    Invalid,
                    "only a plain Delta table takes a stream, or a write with `txnAppId`"
                ),
            };
            let mut progress = self.request.tables.progress(table).await?;
            progress.applications.insert(application, version);
            write.progress = Some(progress);
        }
        write.replaces = self.replaced_by(to)?;
        write.schema = self.schema_policy(to, &write, &rows)?;
        write.user_metadata = to.option("userMetadata").cloned();
        if to.is_stream {
            write.operation = "STREAMING UPDATE".into();
        } else if to.method == Method::SaveAsTable && matches!(write.replaces, Replaces::All) {
            write.operation = "CREATE OR REPLACE TABLE AS SELECT".into();
        }
        if !to.cluster_by.is_empty() {
            let columns = to.cluster_by.iter().filter_map(|name| rows.find(name));
            let keys = columns.map(|column| column.value().key().expr.sort(true, true));
            rows = rows.clone().sort(keys.collect())?;
        }
        if !matches!(write.schema, SchemaPolicy::Replace(_)) {
            to.check_layout(&write.target)?;
            rows = self.fitted(rows, to, &write)?;
        }
        self.write(write, rows).await
    }

    /// The rows under the names of the target's columns, if they may go there.
    fn fitted(&self, rows: Relation, to: &Destination, write: &Write) -> Result<Relation> {
        let table = write.target.metadata();
        let merges = matches!(write.schema, SchemaPolicy::Merge);
        if to.method == Method::InsertInto {
            let columns = table.columns.iter().collect_vec();
            check_column_count(&columns, &rows, merges)?;
            return by_position(&columns, rows, self.statement.dialect);
        }
        let given = ColumnMeta::all_of(&rows);
        if to.method != Method::WriteTo {
            table.check_holds(&given)?;
        }
        if !merges {
            let help =
                "the option `mergeSchema` adds columns, and `overwriteSchema` replaces them all";
            table.check_has(&given).map_err(|error| error.help(help))?;
        }
        Ok(rows)
    }

    fn replaced_by(&self, to: &Destination) -> Result<Replaces> {
        let modes = [("static", false), ("dynamic", true)];
        let is_dynamic = self
            .stated(&to.options)
            .choice("partitionOverwriteMode", &modes)?;
        if to.mode != SaveMode::Overwrite {
            return Ok(Replaces::Nothing);
        }
        Ok(match (to.option("replaceWhere"), is_dynamic) {
            (Some(_), Some(true)) => bail!(
                Invalid,
                "`replaceWhere` and a dynamic `partitionOverwriteMode` exclude each other"
            ),
            (Some(condition), _) => Replaces::Where(parser::expression(condition)?),
            (None, Some(true)) => Replaces::WrittenPartitions,
            (None, None) if self.overwrites_dynamically() => Replaces::WrittenPartitions,
            (None, _) => Replaces::All,
        })
    }

    fn schema_policy(
        &self,
        to: &Destination,
        write: &Write,
        rows: &Relation,
    ) -> Result<SchemaPolicy> {
        let mut options = self.stated(&to.options);
        let by_default = conf::flag(&self.session.conf, AUTO_MERGE);
        let merges = options.flag("mergeSchema")?.or(by_default) == Some(true);
        let redefines = options.flag("overwriteSchema")? == Some(true);
        let old = match &write.target {
            Target::Table(target) if redefines && to.mode == SaveMode::Overwrite => target,
            _ if merges => return Ok(SchemaPolicy::Merge),
            _ => return Ok(SchemaPolicy::Keep),
        };
        let is_partitioned = !old.table.metadata.partitioned_by.is_empty();
        match write.replaces {
            _ if old.kind != ObjectKind::Table => {
                bail!(
                    Invalid,
                    "`{}` is a {}; change its definition instead",
                    old.name,
                    old.kind
                )
            }
            Replaces::Where(_) => bail!(
                Invalid,
                "`overwriteSchema` replaces all rows, so it takes no `replaceWhere`"
            ),
            Replaces::WrittenPartitions if is_partitioned => {
                bail!(
                    Invalid,
                    "`overwriteSchema` replaces all rows, and not only some partitions"
                )
            }
            _ => {}
        }
        let mut new = Metadata::define(ColumnMeta::all_of(rows), &self.spec_of(to))?;
        new.comment.clone_from(&old.table.metadata.comment);
        new.properties.clone_from(&old.table.metadata.properties);
        new.set_properties(&to.own_properties())?;
        Ok(SchemaPolicy::Replace(new))
    }

    /// What a definition in SQL would say of a new table.
    fn spec_of(&self, to: &Destination) -> Spec {
        let span = &self.statement.span;
        let ident = |name: &String| Ident {
            name: name.clone(),
            span: span.clone(),
        };
        let path = |name: &String| Path {
            parts: vec![name.clone()],
            span: span.clone(),
        };
        let mut spec = Spec {
            partitioned_by: to.partition_by.iter().map(ident).collect(),
            clustered_by: to.cluster_by.iter().map(path).collect(),
            location: to.option("path").cloned(),
            properties: conf::default_properties(&self.session.conf).collect(),
            ..Spec::default()
        };
        spec.properties.extend(to.own_properties());
        spec.comment = spec.properties.remove("comment");
        if !to.is_delta() {
            spec.format = to.format.as_deref().map(str::to_lowercase);
            spec.options = to.format_options();
        }
        spec
    }

    /// Options whose errors point at the statement.
    pub(super) fn stated(&self, options: &BTreeMap<String, String>) -> StatedOptions {
        let placed = |(key, value)| (key, value, self.statement.span.clone());
        StatedOptions::new(options.clone().into_iter().map(placed))
    }
}
