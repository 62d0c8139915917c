//! Finds what has happened to a view's inputs since its last refresh, and what following it costs.

use std::collections::BTreeMap;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Result, bail, count};

use crate::bind::Reads;
use crate::pipeline::incremental::{SourceChange, Step};
use crate::storage::progress::{Basis, InputState};
use crate::storage::table::{TableStore, row_count};

/// With so few rows in its sources, a view is quick either way.
const CHEAP_ROWS: u64 = 100_000;
/// The cost of an appended row, where a row of a full refresh costs 1.
const COST_OF_ADDING: f64 = 1.25;
/// The cost of a row of any other change. A removal also has files rewritten.
const COST_OF_CHANGING: f64 = 3.0;
/// With so few joins to repeat, a view is quick either way. A chain of 14 joins has fewer.
const CHEAP_JOINS: usize = 100;
/// The cost of planning and starting one join.
const COST_OF_A_JOIN: f64 = 20_000.0;

/// What has happened to a view's inputs.
#[derive(Default)]
pub(super) struct InputChanges {
    /// A phrase for each table whose rows have changed.
    pub phrases: Vec<String>,
    /// The change of each of those tables, by its name.
    pub sources: BTreeMap<String, SourceChange>,
    /// The first reason why a change cannot be followed.
    pub obstacle: Option<String>,
}

impl InputChanges {
    pub(super) async fn between(
        store: &dyn TableStore,
        reads: &Reads,
        before: &Basis,
        now: &Basis,
    ) -> Self {
        let mut changes = Self::default();
        for (name, state) in &now.inputs {
            let old_state = before.inputs.get(name);
            if old_state == Some(state) {
                continue;
            }
            let InputState::Table { id, version } = state else {
                let obstacle =
                    format!("{name} changed, and only a table tells which of its rows did");
                changes.block(obstacle);
                continue;
            };
            match old_state {
                Some(InputState::Table {
                    id: old_id,
                    version: since,
                }) if old_id == id && since < version => {
                    if let Err(error) = changes.add_table(store, reads, name, *since).await {
                        changes.block(format!("{name} changed, and {error}"));
                    }
                }
                _ => changes.block(format!("{name} was replaced")),
            }
        }
        if before.clock != now.clock {
            changes.block("it reads the clock, which has moved on".into());
        }
        changes
    }

    fn block(&mut self, obstacle: String) {
        self.obstacle.get_or_insert(obstacle);
    }

    /// Adds what the commits of a table after the version `since` have done to its rows.
    async fn add_table(
        &mut self,
        store: &dyn TableStore,
        reads: &Reads,
        name: &str,
        since: u64,
    ) -> Result<()> {
        let table = match reads.tables.iter().find(|table| table.name == name) {
            Some(table) if !reads.histories.contains(name) => table,
            _ => bail!(Progress, "the view reads its history"),
        };
        let Some(source) = SourceChange::since(store, &table.snapshot, since).await? else {
            return Ok(());
        };
        let rows = source.rows();
        let phrase = if !source.only_adds() {
            format!("{name} changed")
        } else if rows == 1 {
            format!("1 row was added to {name}")
        } else {
            format!("{} were added to {name}", count(rows, "row"))
        };
        self.phrases.push(phrase);
        self.sources.insert(name.to_owned(), source);
        Ok(())
    }

    /// Whether following the changes costs more than reading all rows of the sources.
    pub(super) fn costs_more_than_starting_over(&self, reads: &Reads) -> bool {
        let all_rows = rows_of(reads);
        let changed_rows: u64 = self.sources.values().map(SourceChange::rows).sum();
        if all_rows.max(changed_rows) <= CHEAP_ROWS {
            return false;
        }
        let cost: f64 = self.sources.values().map(cost_of_following).sum();
        cost > all_rows as f64
    }

    /// Whether the changes pass through so many joins that reading all rows is quicker.
    pub(super) fn repeat_too_many_joins(&self, steps: &Step, reads: &Reads) -> bool {
        let joins = steps.repeated_joins(&self.sources);
        joins > CHEAP_JOINS && joins as f64 * COST_OF_A_JOIN > rows_of(reads) as f64
    }
}

fn rows_of(reads: &Reads) -> u64 {
    let tables = reads.tables.iter().unique_by(|table| &table.name);
    tables.map(|table| row_count(&table.snapshot.files)).sum()
}

fn cost_of_following(source: &SourceChange) -> f64 {
    let per_row = if source.only_adds() {
        COST_OF_ADDING
    } else {
        COST_OF_CHANGING
    };
    source.rows() as f64 * per_row
}
