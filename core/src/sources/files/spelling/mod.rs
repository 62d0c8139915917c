//! Numbers and dates as countries write them, such as `1.234,5` and `31/01/2025`.
//!
//! SQL reads only the plain spelling: `1234.5` and `2025-01-31`.
//!
//! - [`numbers`], [`dates`] and [`months`] know the other spellings.
//! - [`survey`] reads a whole CSV file to find out which of them each column has.
//! - [`mod@column`] asks the survey if a value needs it, and rewrites the values in plain spelling.

mod column;
mod dates;
mod months;
mod numbers;
mod survey;

pub(super) use column::{CsvColumn, InferenceInput};
pub(crate) use months::Months;
pub(super) use survey::Survey;
