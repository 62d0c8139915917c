//! The entries of the families' tables, and the index of all of them by name.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::{
    Aggregator, Args, aggregates, arrays, bitwise, ciphers, conditional, csv, datetime, encoding,
    formatting, hashes, json, maps, matching, math, random, ranking, rounding, string, structs,
    url, variants, xpath,
};
use crate::diagnostic::Result;
use crate::value::Value;

/// The end of an arity that has no limit.
pub(super) const MANY: usize = usize::MAX;

type BuildScalar = fn(Args) -> Result<Value>;
type BuildAggregate = fn(Args, &mut dyn Aggregator) -> Result<Value>;

/// The code that builds a call of a function.
#[derive(Clone, Copy)]
pub enum Implementation {
    /// A function of one row.
    Scalar(BuildScalar),
    /// A function of many rows. It is built from DataFusion's aggregates, which the [`Aggregator`]
    /// places in a GROUP BY or a window.
    Aggregate(BuildAggregate),
    /// A function that exists only over a window.
    Window(BuildAggregate),
}

/// One entry of a table.
#[derive(Clone)]
pub struct Function {
    /// The names that share this entry, separated by spaces. [`Args::name`] tells them apart.
    names: &'static str,
    /// How many arguments a call may have.
    pub arity: RangeInclusive<usize>,
    pub body: Implementation,
}

pub(super) fn scalar(
    names: &'static str,
    arity: RangeInclusive<usize>,
    build: BuildScalar,
) -> Function {
    let body = Implementation::Scalar(build);
    Function { names, arity, body }
}

pub(super) fn aggregate(
    names: &'static str,
    arity: RangeInclusive<usize>,
    build: BuildAggregate,
) -> Function {
    let body = Implementation::Aggregate(build);
    Function { names, arity, body }
}

pub(super) fn window(
    names: &'static str,
    arity: RangeInclusive<usize>,
    build: BuildAggregate,
) -> Function {
    let body = Implementation::Window(build);
    Function { names, arity, body }
}

/// Each table, with the title of the family that it belongs to.
fn tables() -> Vec<(&'static str, Vec<Function>)> {
    vec![
        ("Aggregates", aggregates::functions()),
        ("Arrays", arrays::functions()),
        ("Bits", bitwise::functions()),
        ("Conditions and casts", conditional::functions()),
        ("Dates and times", datetime::functions()),
        ("Encodings and hashes", encoding::functions()),
        ("Encodings and hashes", hashes::functions()),
        ("Encodings and hashes", ciphers::functions()),
        ("JSON, CSV, XML and URLs", json::functions()),
        ("JSON, CSV, XML and URLs", csv::functions()),
        ("JSON, CSV, XML and URLs", xpath::functions()),
        ("JSON, CSV, XML and URLs", url::functions()),
        ("Maps and structs", maps::functions()),
        ("Maps and structs", structs::functions()),
        ("Numbers", math::functions()),
        ("Numbers", rounding::functions()),
        ("Numbers as text", formatting::functions()),
        ("Patterns", matching::functions()),
        ("Random values", random::functions()),
        ("Text", string::functions()),
        ("Variants", variants::functions()),
        ("Windows", ranking::functions()),
    ]
}

/// The functions that need more than their arguments' values, so the resolver builds them.
const IN_RESOLVER: [(&str, &str); 7] = [
    ("Aggregates", "grouping grouping_id"),
    ("Arrays", "arrays_zip"),
    (
        "Dates and times",
        "curdate current_date current_timestamp localtimestamp now session_window window",
    ),
    (
        "Generators",
        "explode explode_outer inline inline_outer json_tuple posexplode posexplode_outer stack \
         variant_explode variant_explode_outer",
    ),
    (
        "Lambdas",
        "aggregate exists filter forall map_filter map_zip_with reduce transform transform_keys \
         transform_values zip_with",
    ),
    ("Maps and structs", "struct"),
    (
        "Session",
        "current_catalog current_database current_schema current_user input_file_name \
         is_account_group_member is_member session_user user",
    ),
];

static BY_NAME: LazyLock<HashMap<&str, Function>> = LazyLock::new(|| {
    let mut by_name = HashMap::new();
    for function in tables().into_iter().flat_map(|(_, table)| table) {
        for name in function.names.split(' ') {
            by_name.insert(name, function.clone());
        }
    }
    by_name
});

/// The entry for a name in lower case. The functions that the resolver builds have none.
pub fn lookup(name: &str) -> Option<&'static Function> {
    BY_NAME.get(name)
}

/// Each function's family and name, in order. Operators such as `<<` are left out.
pub fn by_family() -> Vec<(&'static str, &'static str)> {
    let mut entries = Vec::from(IN_RESOLVER);
    for (family, table) in tables() {
        entries.extend(table.iter().map(|function| (family, function.names)));
    }
    let mut listed = Vec::new();
    for (family, names) in entries {
        for name in names.split(' ') {
            if name.starts_with(char::is_alphabetic) {
                listed.push((family, name));
            }
        }
    }
    listed.sort();
    listed
}

/// The names of all functions, in order.
pub fn names() -> &'static [&'static str] {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let mut names: Vec<_> = by_family().into_iter().map(|(_, name)| name).collect();
        names.sort();
        names
    });
    &NAMES
}
