//! JSON text to and from typed columns.
//!
//! Values stay text until their column's type is known, so a decimal never passes through a double.
//! [`object`] and [`array()`] take apart only the outermost level of a value. On top of them,
//! [`Inference`] finds a type for values, [`read()`] makes a column of that type, and [`write()`]
//! turns a column into JSON again.

mod infer;
mod raw;
mod read;
mod write;

pub use infer::{Inference, MAX_DEPTH, settle, type_of};
pub(super) use raw::member_in_any_case;
pub use raw::{Object, array, members, object, quoted, unquoted};
pub(crate) use raw::{as_text, lenient};
pub use read::{FileRules, FromStrings, Typed, read};
pub use write::write;
