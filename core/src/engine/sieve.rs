//! A set of keys as bits, which tells in a few nanoseconds that a row has none of them.
//!
//! Integers that lie close together have a bit each. Other keys share the bits by their hashes, as
//! in a Bloom filter, so a few other rows get through too.

use std::ops::RangeInclusive;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::{cast, max, min};
use datafusion::arrow::datatypes::{DataType, Date32Type, Int32Type, Int64Type};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use lakeloom_sql::diagnostic::Result;

/// So at most one other row in 64 gets through.
const BITS_PER_KEY: usize = 64;
const MAX_BITS: usize = 128 << 20;
/// Integers within this span have a bit each, however few they are.
const CHEAP_SPAN: usize = 8 << 20;

pub(crate) struct Sieve {
    words: Vec<u64>,
    layout: Layout,
}

/// Which bit stands for a key.
enum Layout {
    /// The key's distance from the least one.
    Direct { least: i64, has_null: bool },
    /// The end of the key's hash. The number of words is a power of two.
    Hashed,
}

impl Sieve {
    /// The sieve for the rows of `keys`. NULL equals NULL. There is none for nested keys, whose
    /// hashes may depend on what lies below a NULL.
    pub(crate) fn of(keys: &[ArrayRef]) -> Result<Option<Self>> {
        if keys.iter().any(|key| key.data_type().is_nested()) {
            return Ok(None);
        }
        let hashed_bits = (keys[0].len().max(1) * BITS_PER_KEY).min(MAX_BITS);
        if let [column] = keys
            && let Some(direct) = Self::direct(column, hashed_bits.max(CHEAP_SPAN))?
        {
            return Ok(Some(direct));
        }
        let mut sieve = Self {
            words: vec![0; hashed_bits.next_power_of_two() / 64],
            layout: Layout::Hashed,
        };
        for hash in hashes(keys)? {
            sieve.set(sieve.bit_of(hash));
        }
        Ok(Some(sieve))
    }

    /// The sieve with a bit for each integer, if that takes fewer than `most_bits`.
    fn direct(keys: &ArrayRef, most_bits: usize) -> Result<Option<Self>> {
        use DataType::{Date32, Int32, Int64};
        if !matches!(keys.data_type(), Int32 | Int64 | Date32) {
            return Ok(None);
        }
        let keys = cast(keys, &Int64)?;
        let keys = keys.as_primitive::<Int64Type>();
        let least = min(keys).unwrap_or(0);
        let span = max(keys).unwrap_or(0).abs_diff(least);
        if span >= most_bits as u64 {
            return Ok(None);
        }
        let has_null = keys.null_count() > 0;
        let mut sieve = Self {
            words: vec![0; span as usize / 64 + 1],
            layout: Layout::Direct { least, has_null },
        };
        for key in keys.iter().flatten() {
            sieve.set(key.abs_diff(least));
        }
        Ok(Some(sieve))
    }

    /// For each row, whether it may have one of the keys. The columns have the types of the keys.
    pub(crate) fn passes(&self, columns: &[ArrayRef]) -> Result<BooleanBuffer> {
        let Layout::Direct { least, has_null } = self.layout else {
            let hashes = hashes(columns)?;
            let passes = |row: usize| self.has(self.bit_of(hashes[row]));
            return Ok(BooleanBuffer::collect_bool(hashes.len(), passes));
        };
        let column = &columns[0];
        let found = match column.data_type() {
            DataType::Int32 => self.find(column.as_primitive::<Int32Type>().values(), least),
            DataType::Date32 => self.find(column.as_primitive::<Date32Type>().values(), least),
            _ => self.find(column.as_primitive::<Int64Type>().values(), least),
        };
        Ok(match column.nulls() {
            None => found,
            Some(valid) if has_null => &found | &!valid.inner(),
            Some(valid) => &found & valid.inner(),
        })
    }

    fn find<T: Copy + Into<i64>>(&self, values: &[T], least: i64) -> BooleanBuffer {
        // A value below the least wraps around, to a bit past the end.
        let passes = |row: usize| self.has(values[row].into().wrapping_sub(least) as u64);
        BooleanBuffer::collect_bool(values.len(), passes)
    }

    /// About how many distinct keys there are. Integers outside `range` may be left out.
    pub(crate) fn count(&self, range: Option<&RangeInclusive<i64>>) -> usize {
        let mut words = &self.words[..];
        if let (Layout::Direct { least, .. }, Some(range)) = (&self.layout, range) {
            let word_of = |key: &i64| key.saturating_sub(*least).div_euclid(64);
            let within = |word: i64| word.clamp(0, words.len() as i64) as usize;
            let wanted = within(word_of(range.start()))..within(word_of(range.end()) + 1);
            words = words.get(wanted).unwrap_or_default();
        }
        words.iter().map(|word| word.count_ones() as usize).sum()
    }

    fn bit_of(&self, hash: u64) -> u64 {
        hash & (self.words.len() as u64 * 64 - 1)
    }

    fn set(&mut self, bit: u64) {
        self.words[(bit / 64) as usize] |= 1 << (bit % 64);
    }

    fn has(&self, bit: u64) -> bool {
        let index = usize::try_from(bit / 64).unwrap_or(usize::MAX);
        let word = self.words.get(index).copied().unwrap_or(0);
        word & (1 << (bit % 64)) != 0
    }
}

fn hashes(columns: &[ArrayRef]) -> Result<Vec<u64>> {
    let mut hashes = vec![0; columns[0].len()];
    create_hashes(columns, &RandomState::default(), &mut hashes)?;
    Ok(hashes)
}
