//! Which files or pages may hold one of some keys, by the range of their values.

use datafusion::arrow::array::{Array, ArrayRef, make_comparator};
use datafusion::arrow::compute::{SortOptions, sort};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;

/// The range of one column in each of some files or pages. An end that is unknown is NULL.
pub(super) struct Ranges {
    pub least: ArrayRef,
    pub greatest: ArrayRef,
}

pub(super) struct SortedKeys {
    /// Without NULL.
    values: ArrayRef,
    positions: Vec<usize>,
    has_null: bool,
}

impl SortedKeys {
    pub(super) fn of(keys: &ArrayRef) -> Result<Self> {
        let nulls = keys.null_count();
        let values = sort(keys, None)?.slice(nulls, keys.len() - nulls);
        Ok(Self {
            positions: (0..values.len()).collect_vec(),
            values,
            has_null: nulls > 0,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty() && !self.has_null
    }

    /// For each range, whether there is room in it for a key.
    pub(super) fn may_lie_in(
        &self,
        Ranges { least, greatest }: &Ranges,
        may_have_null: impl Fn(usize) -> bool,
    ) -> Result<Vec<bool>> {
        let to_least = make_comparator(&self.values, least, SortOptions::default())?;
        let to_greatest = make_comparator(&self.values, greatest, SortOptions::default())?;
        let has_room = |index: usize| {
            if least.is_null(index) || greatest.is_null(index) {
                return true;
            }
            // If any key is in the range, then the first that is not below it is.
            let is_below = |key: &usize| to_least(*key, index).is_lt();
            let first = self.positions.partition_point(is_below);
            let is_in_range = first < self.values.len() && to_greatest(first, index).is_le();
            is_in_range || (self.has_null && may_have_null(index))
        };
        Ok((0..least.len()).map(has_room).collect())
    }
}
