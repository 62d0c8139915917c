//! Every test of the engine, in one binary, because each link takes seconds.
//!
//! docs/internals/testing.md is the guide.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    unreachable_pub
)]

mod any_python;
mod at_scale;
mod cdc_model;
mod command_line;
mod crashes;
mod csv_model;
mod damaged_input;
mod dataframe_answers;
mod deletion_vectors;
mod docs;
mod exports;
mod file_forms;
mod formats;
mod function_list;
mod golden;
mod growth;
mod idle;
mod incremental_model;
mod join_model;
mod layers;
mod lessons;
mod notebooks;
mod object_stores;
mod other_engines;
mod publish;
mod safety;
mod settling;
mod setup;
mod shake;
mod skipping;
mod spilling;
mod sql_answers;
mod stream_join_model;
mod support;
mod table_answers;
mod table_store;
mod ui;
mod unattended;
mod user_tests;
mod why_model;
mod windows;
