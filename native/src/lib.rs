//! Lakeloom on a machine of its own: Delta tables on disk, and the command line.
//!
//! The core decides every result, and asks a host for files, tables, the time and Python. This
//! crate is that host, and the front ends on top of it:
//!
//! | Module | Holds |
//! | --- | --- |
//! | [`cli`] | The commands, and what they print |
//! | `ui` | The server behind `lakeloom ui` |
//! | [`machine`] | The host of every command but `test` |
//! | `sandbox` | The host of `lakeloom test`, in memory |
//! | [`delta`] | Tables as Delta Lake's log |
//! | [`store`] | Files on the disk and in the clouds |
//! | `python` | The Python subprocess |
//! | [`interrupt`] | The user's wish to stop the work under way |
//! | `project_files` | The files that a person keeps in a project |
//! | `writers` | Whether another program still writes a file |
//! | `embedded` | Folders that are built into the binary |

pub mod cli;
pub mod delta;
mod embedded;
pub mod interrupt;
mod kafka;
pub mod machine;
mod project_files;
mod python;
mod sandbox;
pub mod store;
mod ui;
mod writers;
