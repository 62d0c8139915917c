//! Puts rows that are in memory in the order of their keys.

use datafusion::arrow::array::{RecordBatch, UInt32Array};
use datafusion::arrow::compute::{concat_batches, take, take_record_batch};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::row::Rows;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::nested;

/// The columns that rows are sorted by.
pub(super) struct SortKey {
    pub schema: SchemaRef,
    pub columns: Vec<usize>,
}

/// Rows with their order. They stay where they are, so that their reader moves each only once.
pub(crate) struct SortedRows {
    pub rows: RecordBatch,
    /// The key of each row, as bytes that compare as the values do.
    keys: Rows,
    /// The positions of the rows, from the least key to the greatest.
    pub(super) order: Vec<u32>,
}

/// A row while it is sorted.
struct Entry {
    /// Eight bytes of its key, which decide nearly every comparison.
    head: u64,
    row: u32,
}

impl SortKey {
    /// The key of one row, as bytes that compare as the values do.
    pub(super) fn of_row(&self, batch: &RecordBatch, row: usize) -> Result<Vec<u8>> {
        let values = batch.project(&self.columns)?.slice(row, 1);
        Ok(nested::comparable(values.columns())?.row(0).data().to_vec())
    }

    pub(super) fn sort(&self, batches: &[RecordBatch]) -> Result<SortedRows> {
        let rows = concat_batches(&self.schema, batches)?;
        let keys = nested::comparable(rows.project(&self.columns)?.columns())?;
        let shared = shared_start(&keys);
        let mut entries = Vec::with_capacity(rows.num_rows());
        for (key, row) in keys.iter().zip(0..) {
            let head = first_eight(&key.data()[shared..]);
            entries.push(Entry { head, row });
        }
        // The stable sort notices stretches that are in order already, and only merges those.
        entries.sort_by_key(|entry| entry.head);
        for ties in entries.chunk_by_mut(|a, b| a.head == b.head) {
            ties.sort_by_key(|entry| keys.row(entry.row as usize));
        }
        let order = entries.iter().map(|entry| entry.row).collect();
        Ok(SortedRows { rows, keys, order })
    }
}

/// How many bytes all keys start with alike, such as the leading zeros of numbers. The last eight
/// of the first key do not count, so numbers take no comparing here.
fn shared_start(keys: &Rows) -> usize {
    let Some(first) = keys.iter().next() else {
        return 0;
    };
    let mut shared = &first.data()[..first.data().len().saturating_sub(8)];
    for key in keys {
        let pairs = shared.iter().zip(key.data());
        shared = &shared[..pairs.take_while(|(a, b)| a == b).count()];
    }
    shared.len()
}

/// The first eight bytes as a number. Any that are missing count as zero.
fn first_eight(bytes: &[u8]) -> u64 {
    if let Some(head) = bytes.first_chunk() {
        return u64::from_be_bytes(*head);
    }
    let mut head = [0; 8];
    for (target, byte) in head.iter_mut().zip(bytes) {
        *target = *byte;
    }
    u64::from_be_bytes(head)
}

impl SortedRows {
    /// For each key in turn, the positions of its rows.
    pub(crate) fn by_key(&self) -> impl Iterator<Item = &[u32]> {
        let key = |row: &u32| self.keys.row(*row as usize);
        self.order.chunk_by(move |a, b| key(a) == key(b))
    }

    /// The rows, moved into their order.
    pub(crate) fn in_order(&self) -> Result<RecordBatch> {
        let positions = UInt32Array::from(self.order.clone());
        Ok(take_record_batch(&self.rows, &positions)?)
    }

    /// The same, as blocks of so many rows. One column is done after the other, so that it stays in
    /// the processor's cache.
    pub(super) fn in_blocks(&self, rows: usize) -> Result<Vec<RecordBatch>> {
        let positions = self.order.chunks(rows).map(<[u32]>::to_vec);
        let positions = positions.map(UInt32Array::from).collect_vec();
        let mut blocks = vec![Vec::new(); positions.len()];
        for column in self.rows.columns() {
            for (block, positions) in blocks.iter_mut().zip(&positions) {
                block.push(take(column, positions, None)?);
            }
        }
        let batch_of = |columns| RecordBatch::try_new(self.rows.schema(), columns);
        Ok(blocks.into_iter().map(batch_of).try_collect()?)
    }
}
