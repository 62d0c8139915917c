//! What binding notes about a query's inputs, for refresh, reports and lineage.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use datafusion::logical_expr::LogicalPlan;
use serde::Serialize;
use ts_rs::TS;

use super::{Check, Leaf};
use crate::sources::files::Layout;
use crate::storage::progress::{InputState, Offset};
use crate::storage::table::{ColumnMeta, Snapshot};

/// What a query reads, with the views in it written out.
#[derive(Default)]
pub(crate) struct Reads {
    /// The normalized text of each query and rule, and the full name of each table.
    pub definition: Vec<String>,
    /// The inputs that are read whole.
    pub inputs: BTreeMap<String, InputState>,
    /// Each place where one of those is a table that is read as it stands.
    pub tables: Vec<TableRead>,
    /// Each place where files are read, with their path.
    pub files: Vec<(String, Arc<Layout>)>,
    /// The same places, as the page tells a user of them. Only a plan has them.
    pub readers: Vec<FileReader>,
    /// The tables whose past is read: an earlier version, or their changes.
    pub histories: BTreeSet<String>,
    /// Where each stream stands once its new rows are taken.
    pub offsets: BTreeMap<String, Offset>,
    /// A phrase for each stream that has new rows.
    pub arrivals: Vec<String>,
    /// Whether a limit has left rows of a stream for another batch.
    pub has_more: bool,
    /// How many rows each table or path offers. For files, that is known once they are read.
    pub rows: BTreeMap<String, Arc<AtomicU64>>,
    /// Each place where expectations are applied.
    pub checks: Vec<Arc<Check>>,
    /// The inputs of the outermost query.
    pub direct: Vec<DirectInput>,
    /// In a replay, each place where rows enter the plan.
    pub leaves: Vec<Leaf>,
}

impl Reads {
    /// Notes how many rows an input offers.
    pub(super) fn set_row_count(&mut self, input: &str, count: u64) {
        self.rows.insert(input.to_owned(), Arc::new(count.into()));
    }

    /// Notes that an input is files, whose rows are counted as they are read.
    pub(super) fn add_files(&mut self, input: &str, layout: Arc<Layout>) {
        self.rows.insert(input.to_owned(), layout.rows_read.clone());
        self.files.push((input.to_owned(), layout));
    }

    /// A key for a reader's offset. Two readers of one source in one flow each have their own.
    pub(super) fn unused_offset_key(&self, source: &str) -> String {
        let mut key = source.to_owned();
        let mut number = 1;
        while self.offsets.contains_key(&key) {
            number += 1;
            key = format!("{source} #{number}");
        }
        key
    }
}

/// A place in a query where a table is read as it stands.
pub(crate) struct TableRead {
    pub name: String,
    pub snapshot: Snapshot,
    /// The part of the query's plan that scans the table.
    pub rows: LogicalPlan,
}

/// An input that a query names itself, and not by way of a view.
pub(crate) struct DirectInput {
    pub name: String,
    pub columns: Vec<ColumnMeta>,
}

/// Which of the project's files a query reads, and how. Paths start at the project's folder.
#[derive(Debug, Clone, Serialize, TS)]
pub struct FileReader {
    /// The path as the code spells it.
    pub source: String,
    /// The folder that is read, if any file that is put there gets read.
    pub folder: Option<String>,
    pub files: Vec<String>,
    pub options: Vec<(String, String)>,
}
