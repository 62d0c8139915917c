//! A Bloom filter with one hash, which tells in a few nanoseconds that a row has none of some keys.

use datafusion::arrow::array::{ArrayRef, UInt32Array};
use datafusion::common::hash_utils::{RandomState, create_hashes};
use lakeloom_sql::diagnostic::Result;

/// So at most one other row in 64 gets through.
const BITS_PER_KEY: usize = 64;
const MAX_WORDS: usize = 2 << 20;

/// A bit for each hash of a key.
pub(super) struct Sieve {
    /// Their number is a power of two.
    words: Vec<u64>,
}

impl Sieve {
    /// There is none for nested keys, whose hashes may depend on what lies below a NULL.
    pub(super) fn of(keys: &[ArrayRef]) -> Result<Option<Self>> {
        if keys.iter().any(|key| key.data_type().is_nested()) {
            return Ok(None);
        }
        let words = (keys[0].len() * BITS_PER_KEY / 64).next_power_of_two();
        let mut sieve = Self {
            words: vec![0; words.min(MAX_WORDS)],
        };
        for hash in hashes(keys)? {
            let (word, bit) = sieve.place(hash);
            sieve.words[word] |= bit;
        }
        Ok(Some(sieve))
    }

    /// The positions of the rows that may have one of the keys.
    pub(super) fn candidates(&self, columns: &[ArrayRef]) -> Result<UInt32Array> {
        let mut rows = Vec::new();
        for (hash, row) in hashes(columns)?.into_iter().zip(0..) {
            let (word, bit) = self.place(hash);
            if self.words[word] & bit != 0 {
                rows.push(row);
            }
        }
        Ok(rows.into())
    }

    /// The index of a hash's word, and its bit in that.
    fn place(&self, hash: u64) -> (usize, u64) {
        let word = (hash / 64) as usize & (self.words.len() - 1);
        (word, 1 << (hash % 64))
    }
}

fn hashes(columns: &[ArrayRef]) -> Result<Vec<u64>> {
    let mut hashes = vec![0; columns[0].len()];
    create_hashes(columns, &RandomState::default(), &mut hashes)?;
    Ok(hashes)
}
