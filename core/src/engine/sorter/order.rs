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
    /// The positions of the rows, from the least key to the greatest.
    pub(super) order: Vec<u32>,
    /// How many rows each key has.
    counts: Vec<u32>,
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
        let mut heads_are_whole = true;
        for (key, row) in keys.iter().zip(0..) {
            let rest = &key.data()[shared..];
            heads_are_whole &= rest.len() <= size_of::<u64>();
            let head = first_eight(rest);
            entries.push(Entry { head, row });
        }
        // The stable sort notices stretches that are in order already, and only merges those.
        entries.sort_by_key(|entry| entry.head);
        let key_of = |entry: &Entry| keys.row(entry.row as usize);
        let mut counts = Vec::new();
        for ties in entries.chunk_by_mut(|a, b| a.head == b.head) {
            if heads_are_whole {
                counts.push(ties.len() as u32);
                continue;
            }
            ties.sort_by_key(key_of);
            let by_key = ties.chunk_by(|a, b| key_of(a) == key_of(b));
            counts.extend(by_key.map(|of_key| of_key.len() as u32));
        }
        let order = entries.iter().map(|entry| entry.row).collect();
        Ok(SortedRows {
            rows,
            order,
            counts,
        })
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
        let mut rest = &self.order[..];
        self.counts.iter().map(move |count| {
            let (of_key, later) = rest.split_at(*count as usize);
            rest = later;
            of_key
        })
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
