//! The engine's side of docs/internals/python-protocol.md. Python has no engine: it sends SQL, and
//! asks for columns and rows.
//!
//! The engine gives an order over a [`link`], and Python asks questions until it is done. A
//! [`notebook`] orders it to run cells, and a [`pipeline`] to define datasets. Each answers in its
//! own way, apart from the [`questions`] that they share, the [`outlines`] of SQL, and those about
//! [`files`].
//!
//! [`messages`] has what Python sends, [`rows`] the forms in which rows cross, and [`places`] turns
//! Python's lines and columns into spans.

mod files;
mod link;
mod messages;
mod notebook;
mod outlines;
mod pipeline;
mod places;
mod questions;
mod rows;

pub(crate) use notebook::{Kernel, Next, Notebook};
pub(crate) use pipeline::{load, update};
