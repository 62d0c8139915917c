//! Functions of arrays.
//!
//! A column of arrays keeps the items of all its rows in one column, and each row is a range of
//! positions in that. So most kernels here work out which positions each result is made of, and
//! leave the copying to [`crate::kernels::nested`].

mod build;
mod order;
mod search;
mod sequence;
mod sets;

pub(crate) use build::make_array;
pub use build::zip;
pub(super) use build::{concat, flatten, repeat, slice};
pub(super) use order::{extreme, rearrange, sort_array, sort_by_members};
pub(super) use search::size;
pub(crate) use search::{contains, element};
pub(super) use sets::{compact, distinct};

use super::Function;

/// The most items that one call such as `sequence` makes for one batch of rows.
const MAX_ITEMS: usize = 50_000_000;

pub(super) fn functions() -> Vec<Function> {
    let tables = [
        build::functions(),
        order::functions(),
        search::functions(),
        sequence::functions(),
        sets::functions(),
    ];
    tables.concat()
}
