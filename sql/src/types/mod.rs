//! Spark's types as Arrow types, and how two of them meet.
//!
//! Each Spark type has one Arrow form, so types compare with `==`.
//!
//! | File | Holds |
//! | --- | --- |
//! | `scalar` | The forms of timestamps, intervals and decimals |
//! | `nested` | The forms of arrays, maps and structs, and walks through them |
//! | `spelling` | The names of types |
//! | `coercion` | Which types convert to which, within a query |
//! | `evolution` | What a stored column accepts, and how its type changes |

mod coercion;
mod evolution;
mod nested;
mod scalar;
mod spelling;

pub(crate) use coercion::converts_implicitly;
pub(crate) use coercion::fits_variant;
pub use coercion::{can_cast, canonical, common, widens};
pub use evolution::{can_append, evolve, with_fields_of};
pub use nested::{
    array, contains, element, fields, has_variant, is_orderable, map, map_parts, structure,
};
pub(crate) use nested::{map_leaves, without_names};
pub use scalar::{
    CALENDAR_INTERVAL, TIMESTAMP_NTZ, VARIANT, decimal, digits, interval, is_datetime, is_interval,
    micros, months, timestamp, timestamp_value,
};
pub(crate) use scalar::{counts_months, extent, fitted_decimal, interval_value, is_timestamp};
pub use spelling::{as_schema, ddl, name};
