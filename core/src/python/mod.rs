//! The engine's side of docs/internals/python-protocol.md. Python has no engine: it sends SQL, and asks for columns and rows.

mod files;
mod link;
mod messages;
mod notebook;
mod pipeline;
mod places;
mod questions;

pub(crate) use notebook::Notebook;
pub(crate) use pipeline::definitions;
