//! A table's past as an input: an earlier version, or the changes between two versions.

use std::ops::RangeInclusive;

use lakeloom_sql::diagnostic::{At, Concern, Platform, Result, bail};
use lakeloom_sql::kernels::calendar;
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::syntax::ast::{AsOf, Expr};

use super::table::empty_feed;
use super::{Binder, BoundInput, Purpose};
use crate::storage::table::{CHANGE_FEED, Snapshot, changes};

/// The side from which a time limits the versions that are read.
#[derive(Clone, Copy)]
pub(super) enum TimeBound {
    /// The first version from that time on. If there is none yet, the next to be written.
    Start,
    /// The last version up to that time.
    End,
}

impl Binder<'_> {
    /// Time travel: the version of `table` that `as_of` names, and without that `table` itself.
    pub(crate) async fn travel(
        &mut self,
        table: Snapshot,
        as_of: Option<&AsOf>,
        schema: &SchemaName,
    ) -> Result<Snapshot> {
        let version = match as_of {
            None => return Ok(table),
            Some(AsOf::Version(expr)) => {
                let text = self.text(expr, schema)?;
                parse_version(&table, &text).at(&expr.span)?
            }
            Some(AsOf::Timestamp(expr)) => {
                let time = self.text(expr, schema)?;
                let version = self.version_at(&table, &time, TimeBound::End).await;
                version.at(&expr.span)?
            }
        };
        let store = self.request.tables.store();
        match store.snapshot(&table.root, Some(version)).await? {
            Some(earlier) => Ok(earlier),
            None => bail!(NotFound, "the table's log has forgotten version {version}"),
        }
    }

    /// The version that a time stands for.
    pub(super) async fn version_at(
        &self,
        table: &Snapshot,
        time: &str,
        bound: TimeBound,
    ) -> Result<u64> {
        let micros = calendar::instant(time, self.dialect.zone)?.timestamp_micros();
        let history = changes::history(self.request.tables.store(), table, usize::MAX).await?;
        let mut newest_first = history
            .iter()
            .map(|(version, commit)| (*version, commit.timestamp.timestamp_micros()));
        match bound {
            TimeBound::Start => match newest_first.rfind(|(_, committed)| *committed >= micros) {
                Some((version, _)) => Ok(version),
                None => Ok(table.version + 1),
            },
            TimeBound::End => match newest_first.find(|(_, committed)| *committed <= micros) {
                Some((version, _)) => Ok(version),
                None => bail!(
                    NotFound,
                    "the table has no version from {time} or before; DESCRIBE HISTORY lists them"
                ),
            },
        }
    }

    /// Binds `table_changes(table, start [, end])`, where each end is a version or a time.
    pub(super) async fn table_changes(
        &mut self,
        args: &[Expr],
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        let (table, start, end) = match args {
            [table, start] => (table, start, None),
            [table, start, end] => (table, start, Some(end)),
            _ => bail!(
                Invalid,
                "`table_changes` takes a table, a first version, and optionally a last one"
            ),
        };
        let reference = self.table_argument(table, schema)?;
        let name = reference.to_string();
        if let Some(columns) = reference
            .name()
            .and_then(|name| self.names.planned.get(name))
        {
            let rows = empty_feed(columns)?;
            return Ok(BoundInput { name, rows });
        }
        let table = self.open_reference(&reference).await?;
        let versions = self.versions_between(&table, start, end, schema).await?;
        self.note_missing_feed(&name, &table);
        self.depend_on(&name, &table);
        self.reads.histories.insert(name.clone());
        let commits = changes::commits(self.request.tables.store(), &table, versions).await?;
        let mut rows = changes::feed(&table, &commits)?;
        if let Some(table_name) = reference.name() {
            rows = self.guarded(&self.about(table_name), rows).await?;
        }
        Ok(BoundInput { name, rows })
    }

    /// The versions that the arguments of `table_changes` select.
    async fn versions_between(
        &mut self,
        table: &Snapshot,
        start: &Expr,
        end: Option<&Expr>,
        schema: &SchemaName,
    ) -> Result<RangeInclusive<u64>> {
        let first = self
            .version_argument(table, start, TimeBound::Start, schema)
            .await?;
        let last = match end {
            Some(end) => {
                self.version_argument(table, end, TimeBound::End, schema)
                    .await?
            }
            None => table.version,
        };
        if first > last {
            bail!(
                Invalid,
                "the table has no version between that start and that end"
            );
        }
        Ok(first..=last)
    }

    /// The version that a number or a time stands for. An end may lie past the latest version.
    async fn version_argument(
        &mut self,
        table: &Snapshot,
        argument: &Expr,
        bound: TimeBound,
        schema: &SchemaName,
    ) -> Result<u64> {
        let text = self.text(argument, schema)?;
        let version = match (text.parse::<i64>(), bound) {
            (Ok(last @ 0..), TimeBound::End) => Ok(table.version.min(last as u64)),
            (Ok(_), _) => parse_version(table, &text),
            (Err(_), _) => self.version_at(table, &text, bound).await,
        };
        version.at(&argument.span)
    }

    /// Notes that the vendors keep a change feed only on request, while here every table has one.
    pub(super) fn note_missing_feed(&self, name: &str, table: &Snapshot) {
        if table.metadata.is_on(CHANGE_FEED) || self.purpose == Purpose::Refresh {
            return;
        }
        let note = Concern::RefusedBy(&[Platform::Databricks, Platform::Fabric])
            .note(format!(
                "on Databricks and Fabric, `{name}` has no change feed"
            ))
            .help(format!("set its property `{CHANGE_FEED} = true`"));
        self.request.report(note);
    }
}

/// The number in `text`, which must be one of the table's versions.
fn parse_version(table: &Snapshot, text: &str) -> Result<u64> {
    match text.parse() {
        Ok(version) if version <= table.version => Ok(version),
        _ => bail!(
            NotFound,
            "there is no version {text}: the table has versions 0 to {}",
            table.version
        ),
    }
}
