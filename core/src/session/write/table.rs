//! Carries out a write to a Delta table, as one commit.

use std::collections::HashSet;

use futures::TryStreamExt;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::Expr;
use serde_json::json;

use super::{Replaces, SchemaPolicy, Target, Write, Written};
use crate::session::Execution;
use crate::storage::table::{DataFile, StoredRows, Transaction, row_count, scan};

impl Execution<'_> {
    pub(super) async fn write_table(
        &self,
        write: Write,
        mut transaction: Transaction,
        rows: &Relation,
    ) -> Result<Written> {
        if let SchemaPolicy::Replace(_) = write.schema {
            transaction.count_on_from(None);
        }
        self.describe_write(&write, &mut transaction);
        let exchanged = self.exchange_rows(&write, &mut transaction, rows).await;
        let written = transaction.unless_failed(exchanged).await?;
        transaction.count("numOutputRows", written.added);

        let tables = &self.request.tables;
        match (&write.progress, &write.target) {
            (Some(progress), _) => drop(tables.commit_with_progress(transaction, progress).await?),
            (None, Target::Table(target)) => self.commit_rows(target, transaction).await?,
            (None, _) => drop(tables.commit(transaction).await?),
        }
        Ok(written)
    }

    /// Sets what the history says of the write.
    fn describe_write(&self, write: &Write, transaction: &mut Transaction) {
        if write.operation.ends_with("AS SELECT") {
            transaction.describe_definition();
        } else {
            let is_append = matches!(write.replaces, Replaces::Nothing);
            transaction.describe("mode", if is_append { "Append" } else { "Overwrite" });
            transaction.describe("partitionBy", json!(transaction.metadata().partitioned_by));
        }
        if let Replaces::Where(condition) = &write.replaces {
            transaction.describe("predicate", self.predicates([condition]));
        }
        if let Some(text) = &write.user_metadata {
            transaction.set_user_metadata(self.without_secrets(text));
        }
    }

    /// Conditions as the history lists them.
    pub(in crate::session) fn predicates<'e>(
        &self,
        conditions: impl IntoIterator<Item = &'e Expr>,
    ) -> String {
        let text = |condition: &Expr| self.without_secrets(condition.span.text());
        json!(conditions.into_iter().map(text).collect::<Vec<_>>()).to_string()
    }

    async fn exchange_rows(
        &self,
        write: &Write,
        transaction: &mut Transaction,
        rows: &Relation,
    ) -> Result<Written> {
        let mut removed = 0;
        if let Replaces::Where(condition) = &write.replaces {
            removed = self
                .delete_where(condition, &write.target, transaction)
                .await?;
        }
        let added = transaction.insert_all(self.compute(rows).await?).await?;

        let mut replaced = match transaction.base() {
            Some(base) => base.files.to_vec(),
            None => Vec::new(),
        };
        match &write.replaces {
            Replaces::Nothing | Replaces::Where(_) => replaced.clear(),
            Replaces::All => {}
            Replaces::Partitions(values) => replaced.retain(|file| {
                values.iter().all(|(column, value)| {
                    scan::partition_value(file, column).is_ok_and(|stored| stored == *value)
                })
            }),
            Replaces::WrittenPartitions => {
                let inserted = transaction.inserted_files().await?;
                let partition_of = |file: &DataFile| transaction.metadata().partition_of(file).ok();
                let written: HashSet<_> = inserted.iter().map(partition_of).collect();
                replaced.retain(|file| written.contains(&partition_of(file)));
            }
        }
        transaction.replace_files(&replaced, Vec::new());
        Ok(Written {
            added,
            removed: Some(removed + row_count(&replaced)),
        })
    }

    /// Deletes the rows that meet a `condition`, and demands it of all new ones.
    async fn delete_where(
        &self,
        condition: &Expr,
        target: &Target,
        transaction: &mut Transaction,
    ) -> Result<u64> {
        let title = format!(
            "the condition of the rows to replace: {}",
            condition.span.text()
        );
        let constraint =
            transaction
                .metadata()
                .constraint(title, condition, transaction.dialect)?;
        transaction.constraints()?.push(constraint);
        let Target::Table(target) = target else {
            return Ok(0);
        };
        let about = self.about(&target.name);
        let stored = transaction.rows_with_addresses()?;
        let stored = self.binder().filtered(&about, stored).await?;
        let test = self.resolve_without_inputs(|resolver| {
            resolver.condition(condition, &stored.columns, "a condition")
        })?;
        let mut batches = self.compute(&stored.filter(test.expr)?).await?;
        let mut deleted = 0;
        while let Some(batch) = batches.try_next().await? {
            transaction.delete(&StoredRows::of(&batch)?).await?;
            deleted += batch.num_rows() as u64;
        }
        transaction.count("numDeletedRows", deleted);
        Ok(deleted)
    }
}
