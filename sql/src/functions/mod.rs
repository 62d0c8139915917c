//! Spark's functions, by family. A name that is not listed here does not exist.

mod aggregate;
mod args;
mod array_items;
mod bitwise;
mod collection;
mod conditional;
mod csv;
mod datetime;
mod encoding;
mod formatting;
pub(crate) mod higher_order;
mod intervals;
mod json;
pub mod maps;
mod matching;
mod math;
pub mod operators;
mod percentiles;
mod random;
mod ranking;
mod statistics;
mod string;
pub mod structs;
mod text_options;
mod url;
mod user;

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub use aggregate::{Aggregator, Ordering};
pub use args::Args;
pub use array_items::zip as zip_arrays;
pub(crate) use collection::{contains as array_contains, element, make_array};
pub use conditional::cast;
use itertools::Itertools;
pub(crate) use json::{path as json_path, tuple as json_tuple};
pub(crate) use random::fractions as random_fractions;
pub use user::{UserFunction, UserFunctions};

use crate::diagnostic::Result;
use crate::value::Value;

type Placed = fn(Args, &mut dyn Aggregator) -> Result<Value>;

#[derive(Clone, Copy)]
pub enum Body {
    Scalar(fn(Args) -> Result<Value>),
    /// Built from DataFusion's aggregates, which the [`Aggregator`] places in a GROUP BY or a window.
    Aggregate(Placed),
    Window(Placed),
}

#[derive(Clone)]
pub struct Function {
    /// Separated by spaces.
    names: &'static str,
    pub arity: RangeInclusive<usize>,
    pub body: Body,
}

const MANY: usize = usize::MAX;

/// Functions that need more than their arguments' values, so the resolver builds them.
const IN_RESOLVER: [(&str, &str); 7] = [
    ("Aggregates", "grouping grouping_id"),
    ("Arrays", "arrays_zip"),
    (
        "Dates and times",
        "curdate current_date current_timestamp localtimestamp now session_window window",
    ),
    (
        "Generators",
        "explode explode_outer inline inline_outer json_tuple posexplode posexplode_outer stack",
    ),
    (
        "Lambdas",
        "aggregate exists filter forall map_filter map_zip_with reduce transform transform_keys \
         transform_values zip_with",
    ),
    ("Maps and structs", "struct"),
    (
        "Session",
        "current_catalog current_database current_schema current_user input_file_name session_user user",
    ),
];

fn scalar(
    names: &'static str,
    arity: RangeInclusive<usize>,
    body: fn(Args) -> Result<Value>,
) -> Function {
    Function {
        names,
        arity,
        body: Body::Scalar(body),
    }
}

fn aggregate(names: &'static str, arity: RangeInclusive<usize>, body: Placed) -> Function {
    Function {
        names,
        arity,
        body: Body::Aggregate(body),
    }
}

fn families() -> [(&'static str, Vec<Function>); 14] {
    [
        (
            "Aggregates",
            [
                aggregate::functions(),
                percentiles::functions(),
                statistics::functions(),
            ]
            .concat(),
        ),
        (
            "Arrays",
            [collection::functions(), array_items::functions()].concat(),
        ),
        ("Bits", bitwise::functions()),
        ("Conditions and casts", conditional::functions()),
        (
            "Dates and times",
            [datetime::functions(), intervals::functions()].concat(),
        ),
        ("Encodings and hashes", encoding::functions()),
        (
            "JSON, CSV and URLs",
            [json::functions(), csv::functions(), url::functions()].concat(),
        ),
        (
            "Maps and structs",
            [maps::functions(), structs::functions()].concat(),
        ),
        ("Numbers", math::functions()),
        ("Numbers as text", formatting::functions()),
        ("Patterns", matching::functions()),
        ("Random values", random::functions()),
        ("Text", string::functions()),
        ("Windows", ranking::functions()),
    ]
}

static FUNCTIONS: LazyLock<HashMap<&str, Function>> = LazyLock::new(|| {
    let by_name = |function: Function| {
        function
            .names
            .split(' ')
            .map(move |name| (name, function.clone()))
    };
    families()
        .into_iter()
        .flat_map(|(_, functions)| functions)
        .flat_map(by_name)
        .collect()
});

pub fn lookup(name: &str) -> Option<&'static Function> {
    FUNCTIONS.get(name)
}

/// Each function's family and name, in order.
pub fn by_family() -> Vec<(&'static str, &'static str)> {
    let listed = families()
        .into_iter()
        .flat_map(|(family, all)| all.into_iter().map(move |it| (family, it.names)));
    let single = listed
        .chain(IN_RESOLVER)
        .flat_map(|(family, names)| names.split(' ').map(move |name| (family, name)));
    single
        .filter(|(_, name)| name.starts_with(char::is_alphabetic))
        .sorted()
        .collect()
}

pub fn names() -> &'static [&'static str] {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        by_family()
            .into_iter()
            .map(|(_, name)| name)
            .sorted()
            .collect()
    });
    &NAMES
}

/// Defines a function by a formula for one row, which gives an `Option` or a `Result` of one.
///
/// The arguments are converted to the types of the parameters, and a NULL among them gives NULL.
/// It can use nothing from around it but the values that stand in brackets before it.
macro_rules! rowwise {
    ($args:expr, $([$($held:ident),+])? |$($name:ident: $kind:ident),+| -> Result<$result:ident> $body:block) => {{
        use $crate::kernels::rowwise::*;
        let held = ($($($held,)+)?);
        $args.kernel_with(held, &[$($kind::data_type()),+], $result::data_type(), |&($($($held,)+)?), columns| {
            let (rows, mut next) = (columns[0].len(), 0);
            $(next += 1; let $name = $kind::reader(&columns[next - 1]);)+
            $result::collect((0..rows).map(|row| -> $crate::diagnostic::Result<Option<_>> {
                $(let Some($name) = $name(row) else { return Ok(None) };)+
                $body
            }))
        })
    }};
    ($args:expr, $([$($held:ident),+])? |$($name:ident: $kind:ident),+| -> $result:ident $body:block) => {
        rowwise!($args, $([$($held),+])? |$($name: $kind),+| -> Result<$result> {
            let formula = || -> Option<_> { $body };
            Ok(formula())
        })
    };
}
use rowwise;
