//! Functions of text and bytes. Positions count characters, from 1.

mod join;
mod search;
mod substring;
mod transform;

pub(super) use substring::substring;

use super::Function;

pub(super) fn functions() -> Vec<Function> {
    let tables = [
        join::functions(),
        search::functions(),
        substring::functions(),
        transform::functions(),
    ];
    tables.concat()
}
