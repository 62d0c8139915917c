//! Takes new events in: checks them, numbers them as they arrive, and hands them to the sorter.

use datafusion::arrow::array::{
    Array, ArrayRef, Int8Array, Int64Array, RecordBatch, make_comparator,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::kernels::cmp::eq;
use datafusion::arrow::compute::{SortOptions, concat, concat_batches, filter_record_batch, not};
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{Error, Kind, Result, count};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::nested::pick;
use lakeloom_sql::plan::scan::relabel;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::Cdc;

use super::{EventColumns, sequence_span};
use crate::engine::{Engine, Sorter, size_of};
use crate::pipeline::graph::cdc::Operation;
use crate::pipeline::refresh::batches::as_json;
use crate::storage::table::BEYOND_ADDRESSES;

/// The keys of an update may take one part in so many of the memory. The search for them takes
/// several times that, and beyond it all stored keys are read.
const MEMORY_PARTS_FOR_KEYS: usize = 64;

/// The events of one update, and what has to be known of them as a whole.
pub(super) struct Intake<'a> {
    /// An engine that keeps rows in the order of their arrival.
    engine: &'a Engine,
    pub columns: &'a EventColumns,
    cdc: &'a Cdc,
    pub sorter: Sorter,
    /// How many events have come.
    pub count: u64,
    /// Their keys, unless those are too many.
    keys: Option<Vec<RecordBatch>>,
    key_bytes: usize,
    /// Their least sequence.
    pub earliest: Earliest,
    /// The truncate with the greatest sequence, as a batch of one event.
    pub truncate: Option<RecordBatch>,
    pub has_new_truncate: bool,
    null_keys: usize,
}

impl<'a> Intake<'a> {
    /// `truncate` is the latest that earlier updates have met.
    pub(super) fn new(
        engine: &'a Engine,
        columns: &'a EventColumns,
        cdc: &'a Cdc,
        truncate: Option<RecordBatch>,
    ) -> Self {
        Self {
            engine,
            columns,
            cdc,
            sorter: Sorter::taking_turns(engine, columns.schema.clone(), columns.keys.clone()),
            count: 0,
            keys: Some(Vec::new()),
            key_bytes: 0,
            earliest: Earliest::default(),
            truncate,
            has_new_truncate: false,
            null_keys: 0,
        }
    }

    /// Takes events that have the stored columns. `dialect` spells one that is refused.
    pub(super) async fn receive(&mut self, events: &Relation, dialect: Dialect) -> Result<()> {
        let schema = self.columns.stored.schema();
        let mut batches = self.engine.run(&events.plan).await?;
        while let Some(batch) = batches.try_next().await? {
            let events = relabel(&schema, &batch)?;
            self.check_sequences(&events, dialect)?;
            let first_place = BEYOND_ADDRESSES + self.count as i64;
            self.count += events.num_rows() as u64;

            let events = self.without_truncates(events)?;
            self.note_keys(&events)?;
            self.earliest.note(self.columns.sequences(&events))?;
            let places = Int64Array::from_iter_values((first_place..).take(events.num_rows()));
            let records = self.columns.records_of(&events, places)?;
            self.sorter.push(&records).await?;
        }
        Ok(())
    }

    /// Fails if an event has no sequence.
    fn check_sequences(&self, events: &RecordBatch, dialect: Dialect) -> Result<()> {
        let nulls = self.columns.sequences(events).nulls();
        let Some(row) = nulls.and_then(|nulls| nulls.iter().position(|is_valid| !is_valid)) else {
            return Ok(());
        };
        let payload = self.columns.only_payload(&events.slice(row, 1))?;
        let shown = as_json(&payload, dialect)?.concat();
        Err(Kind::Data
            .error("an event's sequence is NULL, so it has no place in the order of changes")
            .at(sequence_span(self.cdc))
            .help(format!("the row: {shown}")))
    }

    /// Sets the truncates aside, since they have no key. Only the latest one matters, and among
    /// equals the first to arrive, so one that comes again is not new.
    fn without_truncates(&mut self, events: RecordBatch) -> Result<RecordBatch> {
        let truncate = Int8Array::new_scalar(Operation::Truncate as i8);
        let is_truncate = eq(self.columns.operations(&events), &truncate)?;
        for row in is_truncate.values().set_indices() {
            let event = events.slice(row, 1);
            let sequence = self.columns.sequences(&event);
            if let Some(latest) = &self.truncate {
                let latest = self.columns.sequences(latest);
                if make_comparator(sequence, latest, SortOptions::default())?(0, 0).is_le() {
                    continue;
                }
            }
            self.truncate = Some(event);
            self.has_new_truncate = true;
        }
        Ok(filter_record_batch(&events, &not(&is_truncate)?)?)
    }

    fn note_keys(&mut self, events: &RecordBatch) -> Result<()> {
        let keys = events.project(&self.columns.keys)?;
        let mut nulls = None;
        for key in keys.columns() {
            nulls = NullBuffer::union(nulls.as_ref(), key.nulls());
        }
        self.null_keys += nulls.map_or(0, |nulls| nulls.null_count());

        self.key_bytes += size_of(&keys);
        if self.key_bytes > self.engine.memory() / MEMORY_PARTS_FOR_KEYS {
            self.keys = None;
        }
        if let Some(known) = &mut self.keys {
            known.push(keys);
        }
        Ok(())
    }

    /// The keys whose stored records have to be read, unless that is all of them.
    pub(super) fn touched_keys(&self) -> Result<Option<RecordBatch>> {
        match &self.keys {
            Some(keys) if !self.has_new_truncate && !keys.is_empty() => {
                Ok(Some(concat_batches(keys[0].schema_ref(), keys)?))
            }
            _ => Ok(None),
        }
    }

    /// The warning for events that have a NULL in their key, if there were any.
    pub(super) fn null_key_warning(&self, target: &str) -> Option<Error> {
        if self.null_keys == 0 {
            return None;
        }
        let events = count(self.null_keys as u64, "event");
        let message = format!("{events} for {target} had a NULL key; NULL keys match each other");
        Some(Kind::Data.warning(message).at(&self.cdc.keys[0].span))
    }
}

/// The least of the sequences that it has been shown, as an array of one value.
#[derive(Default)]
pub(super) struct Earliest(pub Option<ArrayRef>);

impl Earliest {
    pub(super) fn note(&mut self, sequences: &ArrayRef) -> Result<()> {
        let all = match &self.0 {
            Some(least) => concat(&[least.as_ref(), sequences.as_ref()])?,
            None => sequences.clone(),
        };
        let compare = make_comparator(&all, &all, SortOptions::default())?;
        if let Some(least) = (0..all.len()).min_by(|a, b| compare(*a, *b)) {
            self.0 = Some(pick(&all, [Some(least)])?);
        }
        Ok(())
    }
}
