//! The least and the greatest value of each page and of all, by which scans skip them.

use datafusion::parquet::data_type::{AsBytes, DataType};
use datafusion::parquet::errors::Result;
use datafusion::parquet::file::metadata::ColumnIndexBuilder;
use datafusion::parquet::file::statistics::Statistics;

use super::pages::Pages;

/// What the footer says of one page.
pub(super) struct PageRange<T> {
    /// The least and the greatest value, unless all are NULL.
    ends: Option<(T, T)>,
    nulls: usize,
}

impl<T: Ord + Copy> PageRange<T> {
    pub(super) fn of(values: &[T], nulls: usize) -> Self {
        let widen =
            |(least, greatest): (T, T), value: &T| (least.min(*value), greatest.max(*value));
        let first = values.first();
        let ends = first.map(|first| values.iter().fold((*first, *first), widen));
        Self { ends, nulls }
    }
}

/// Records the range of each of the `pages`. `stored` gives a value the column's physical type.
pub(super) fn record<T: Ord + Copy, Physical: DataType>(
    mut pages: Pages,
    ranges: &[PageRange<T>],
    stored: impl Fn(T) -> Physical::T,
) -> Result<Pages> {
    let mut index = ColumnIndexBuilder::new(Physical::get_physical_type());
    for PageRange { ends, nulls } in ranges {
        let bytes_of = |value| stored(value).as_bytes().to_vec();
        let bytes = ends.map(|(least, greatest)| (bytes_of(least), bytes_of(greatest)));
        let (least, greatest) = bytes.unwrap_or_default();
        index.append(ends.is_none(), least, greatest, *nulls as i64);
    }
    pages.summary.column_index = Some(index.build()?);

    let ends = ranges.iter().filter_map(|range| range.ends);
    let least = ends.clone().map(|(least, _)| least).min().map(&stored);
    let greatest = ends.map(|(_, greatest)| greatest).max().map(&stored);
    let nulls = ranges.iter().map(|range| range.nulls as u64).sum();
    let distinct = None;
    let is_deprecated = false;
    let statistics = Statistics::new(least, greatest, distinct, Some(nulls), is_deprecated);
    let metadata = pages.summary.metadata.into_builder();
    pages.summary.metadata = metadata.set_statistics(statistics).build()?;
    Ok(pages)
}
