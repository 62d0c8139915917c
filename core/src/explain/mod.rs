//! Why a row is in a dataset, and why another is not.
//!
//! Nothing is kept for this but what each commit has read. An answer is worked out when it is asked
//! for:
//!
//! 1. [`past`] binds a dataset's flows again, to the rows that they then had. Each is then
//!    [`replayed`], with the help of [`stateful`] if it remembers rows.
//! 2. [`backward`] goes down such a plan from rows of its result, and [`forward`] goes up from rows
//!    of its inputs. Both know a row by its [`fingerprint`].
//! 3. [`events`] links the rows of a CDC target with the events of their keys.
//! 4. [`why`] and [`why_not`] do that from dataset to dataset, and give an [`answer`].

mod answer;
mod backward;
mod events;
mod extent;
mod fingerprint;
mod forward;
mod goal;
mod past;
mod question;
mod replayed;
mod route;
mod stateful;
mod steps;
mod why;
mod why_not;

pub use answer::{Explanation, Fate, Fates, Layer, Row, Sample};
pub(crate) use past::Past;
pub use question::Question;
pub(crate) use steps::rows_of;
pub(crate) use why::why;
pub(crate) use why_not::{where_to, why_not};
