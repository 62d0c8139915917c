//! Functions and operators of dates, timestamps and intervals.
//!
//! In their formulas a `Date` is days since 1970. A `Timestamp` is an instant and a `Local` is what
//! a clock on the wall shows, both in microseconds.

mod arithmetic;
mod construct;
mod convert;
pub(super) mod interval_arithmetic;
mod parts;
mod truncate;

pub(super) use convert::format;

use super::Function;

pub(super) fn functions() -> Vec<Function> {
    let tables = [
        arithmetic::functions(),
        construct::functions(),
        convert::functions(),
        parts::functions(),
        truncate::functions(),
    ];
    tables.concat()
}
