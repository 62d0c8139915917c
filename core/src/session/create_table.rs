//! The definition and the first rows of a new table, whether it is Delta's or only files.

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::syntax::ast::{Create, ModelUse, ObjectKind};

use super::clone::modelled_on;
use super::create::{NewRows, Site, created};
use super::execution::belongs_in_a_pipeline;
use super::target::TargetTable;
use super::write::{FileSet, Replaces, SchemaPolicy, Target, Write};
use super::{Execution, Outcome};
use crate::bind;
use crate::storage::about::About;
use crate::storage::catalog::{FileTable, Storage};
use crate::storage::progress::Progress;
use crate::storage::table::{self, ColumnMeta, Metadata, Snapshot};

impl Execution<'_> {
    /// Commits a Delta table's definition and rows. The catalog is going to say `about` of it.
    pub(super) async fn create_table(
        &self,
        create: &Create,
        site: &Site,
        given: Option<NewRows>,
        about: &About,
    ) -> Result<Outcome> {
        let spec = &create.spec;
        let declared: Vec<_> = spec
            .columns
            .iter()
            .map(ColumnMeta::declared)
            .try_collect()?;
        let base = self.request.tables.snapshot(&site.root).await?;
        let rows = self.initial_rows(create, given).await?;
        let has_contents = rows.is_some() || spec.model.is_some();

        // A LOCATION that holds a table already only gets a name.
        let is_bare_name = !has_contents && declared.is_empty();
        let overwrites = site.replaces || (create.replace && !is_bare_name);
        if !overwrites && let Some(base) = &base {
            let has_other_columns =
                !declared.is_empty() && table::schema_of(&declared) != base.metadata.schema();
            if has_contents || has_other_columns {
                bail!(
                    Duplicate,
                    "there is another table at {}; to use it, leave out the columns and the query",
                    site.root
                );
            }
            self.check_guards(about, &base.metadata).await?;
            return Ok(created(create, site, None));
        }
        if is_bare_name && spec.location.is_some() {
            bail!(
                Invalid,
                "a table needs columns, `AS` and a query, or the LOCATION of a Delta table"
            );
        }

        let metadata = match &spec.model {
            Some(_) if rows.is_some() || !declared.is_empty() => {
                bail!(
                    Invalid,
                    "a table that is made after another takes no columns and no query"
                )
            }
            Some(model) if model.usage != ModelUse::Like => {
                return self.clone_table(model, spec, site, base, about).await;
            }
            Some(model) => modelled_on(&self.model(model).await?, spec)?,
            None => self.defined(create, declared, rows.as_ref())?,
        };
        self.check_guards(about, &metadata).await?;
        let rows = self
            .commit_definition(create, site, base, metadata, rows)
            .await?;
        Ok(created(create, site, rows))
    }

    /// The table with the columns that are `declared`, or else with those of its rows.
    fn defined(
        &self,
        create: &Create,
        declared: Vec<ColumnMeta>,
        rows: Option<&NewRows>,
    ) -> Result<Metadata> {
        let spec = &create.spec;
        let columns = match rows {
            Some(new) if declared.is_empty() => ColumnMeta::all_of(&new.rows),
            _ => declared,
        };
        self.resolve_without_inputs(|resolver| resolver.check_generated(&spec.columns))?;
        let mut metadata = Metadata::define(columns, spec)?;
        for rule in &spec.rules {
            metadata.add_check(&rule.name, &rule.condition, self.statement.dialect)?;
        }
        Ok(metadata)
    }

    /// Makes the table's first version, or the next one after `base`. Gives the number of any rows.
    async fn commit_definition(
        &self,
        create: &Create,
        site: &Site,
        base: Option<Snapshot>,
        metadata: Metadata,
        rows: Option<NewRows>,
    ) -> Result<Option<u64>> {
        let tables = &self.request.tables;
        let or_replace = if create.replace { "OR REPLACE " } else { "" };
        let operation = format!("CREATE {or_replace}TABLE");
        // A table that starts over has loaded no file.
        let has_copied = !tables
            .progress(base.as_ref())
            .await
            .unwrap_or_default()
            .copied
            .is_empty();
        let progress = has_copied.then(Progress::default);
        let Some(NewRows {
            rows,
            user_metadata,
        }) = rows
        else {
            let mut transaction = self.begin(&site.root, base, metadata, &operation);
            transaction.describe_definition();
            transaction.count_on_from(None);
            transaction.remove_all();
            match &progress {
                Some(progress) => tables.commit_with_progress(transaction, progress).await?,
                None => tables.commit(transaction).await?,
            };
            return Ok(None);
        };
        let target = match base {
            Some(table) => Target::Table(TargetTable {
                name: site.name.clone(),
                kind: ObjectKind::Table,
                table,
            }),
            None => Target::NewTable {
                root: site.root.clone(),
                metadata: metadata.clone(),
            },
        };
        let write = Write {
            target,
            schema: SchemaPolicy::Replace(metadata),
            replaces: Replaces::All,
            operation: format!("{operation} AS SELECT"),
            user_metadata,
            progress,
        };
        Ok(Some(self.write(write, rows).await?.added))
    }

    /// Writes the files of a table that has a query, and gives what the catalog is to know of the
    /// table, with the number of those rows.
    pub(super) async fn create_file_table(
        &self,
        create: &Create,
        site: &Site,
        storage: &Storage,
        given: Option<NewRows>,
    ) -> Result<(FileTable, Option<u64>)> {
        let spec = &create.spec;
        let declared: Vec<_> = spec
            .columns
            .iter()
            .map(ColumnMeta::declared)
            .try_collect()?;
        let has_rule = |column: &ColumnMeta| {
            column.not_null || column.generated.is_some() || column.default.is_some()
        };
        if spec.model.is_some() || !spec.clustered_by.is_empty() || declared.iter().any(has_rule) {
            bail!(
                Unsupported,
                "LIKE, CLONE, CLUSTER BY, NOT NULL, DEFAULT and GENERATED need a Delta table"
            );
        }
        let rows = self.initial_rows(create, given).await?;
        let mut table = FileTable {
            format: spec.format.clone().unwrap_or_default(),
            options: spec.options.clone(),
            metadata: self.defined(create, declared, rows.as_ref())?,
        };
        table.metadata.move_partitions_last();
        let Some(new) = rows else {
            if site.replaces && spec.location.is_none() {
                bail!(
                    Unsupported,
                    "only a query can replace a table of files; drop it first"
                );
            }
            self.take_columns_of_files(&mut table, storage, create)
                .await?;
            return Ok((table, None));
        };
        if let Some(path) = &spec.location {
            self.locate_for_writing(path)?;
            if !site.replaces {
                self.request.lakehouse.check_empty(&site.root).await?;
            }
        }
        let files = FileSet {
            name: site.name.name().cloned(),
            root: site.root.clone(),
            table: table.clone(),
        };
        let mut write = Write::append(Target::Files(files));
        write.replaces = Replaces::All;
        Ok((table, Some(self.write(write, new.rows).await?.added)))
    }

    /// Checks that the files can be read, and gives the table those columns that only they have.
    async fn take_columns_of_files(
        &self,
        table: &mut FileTable,
        storage: &Storage,
        create: &Create,
    ) -> Result<()> {
        let mut binder = self.binder();
        let read = binder.file_table(table, storage, &create.name.span, &self.session.schema);
        let (files, rows) = read.await?;
        table.metadata.take_on(&ColumnMeta::all_of(&rows))?;
        if table.metadata.columns.is_empty() {
            let error = Kind::NotFound.error("there is no file to take the table's columns from");
            return Err(error.help("check the LOCATION, or list the columns"));
        }
        if let Some(file) = files.first()
            && table.metadata.partitioned_by.is_empty()
        {
            let names = file
                .partitions()
                .filter_map(|(name, _)| table.metadata.column(name).ok());
            table.metadata.partitioned_by = names.map(|column| column.name.clone()).collect();
        }
        Ok(())
    }

    /// The rows that are `given`, or else those of the query after `AS`, if there is one.
    async fn initial_rows(
        &self,
        create: &Create,
        given: Option<NewRows>,
    ) -> Result<Option<NewRows>> {
        let Some(flow) = &create.flow else {
            return Ok(given);
        };
        if flow.cdc.is_some() || flow.once {
            return Err(belongs_in_a_pipeline("flow"));
        }
        let rows = self.resolve_query(&flow.query).await?;
        Ok(Some(NewRows {
            rows: bind::renamed(rows, &create.spec, flow.dialect)?,
            user_metadata: None,
        }))
    }
}
