//! The engine's side of docs/internals/python-protocol.md. Python has no engine: it sends SQL, and
//! asks for columns and rows.
//!
//! The engine gives an order over a [`link`], and Python asks questions until it is done. A
//! [`notebook`] orders it to run cells, and a [`pipeline`] to define datasets. Each answers in its
//! own way, apart from the [`questions`] that they share and those about [`files`].
//!
//! [`messages`] has what Python sends, and [`places`] turns its lines and columns into spans.

mod files;
mod link;
mod messages;
mod notebook;
mod pipeline;
mod places;
mod questions;

pub(crate) use notebook::Notebook;
pub(crate) use pipeline::load;
