//! What the tests share.
//!
//! A test drives the engine in one of two ways: a [`Project`] sends it requests, on any [`Host`],
//! and a [`binary::Shell`] runs the real binary.

pub mod binary;
mod project;
mod response;
pub mod script;
mod table_folder;

use std::path::{Path, PathBuf};
use std::process::Child;

use itertools::Itertools;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use walkdir::WalkDir;

pub use self::project::{Host, Project};
pub use self::response::{errors, items, refreshes, rendered, text};
pub use self::table_folder::{TableFolder, Vectors};

/// Settings under which code that forgets the session's dialect gives other answers. The zone is
/// 5:30 ahead of UTC.
pub const OTHER_DIALECT: [(&str, &str); 2] = [
    ("spark.sql.session.timeZone", "Asia/Kolkata"),
    ("spark.sql.ansi.enabled", "true"),
];

/// The statement after which `VACUUM` takes `RETAIN 0 HOURS`.
pub const ALLOW_ANY_RETENTION: &str =
    "SET spark.databricks.delta.retentionDurationCheck.enabled = false";

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The entries of a folder of the repository, by name. There must be some.
pub fn entries(folder: &str) -> Vec<PathBuf> {
    let listing = repository().join(folder).read_dir().unwrap();
    let paths = listing
        .map(|entry| entry.unwrap().path())
        .sorted()
        .collect_vec();
    assert!(!paths.is_empty(), "{folder} is empty");
    paths
}

/// The files in and below a folder, by name.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
        .collect()
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

/// Whether `UPDATE` asks for expected output to be rewritten.
pub fn is_updating() -> bool {
    std::env::var_os("UPDATE").is_some()
}

/// The same cases every time, unless `SEED` asks for others, as `make soak` does.
pub fn seeded(cases: u32) -> TestRunner {
    let seed = match std::env::var("SEED") {
        Ok(seed) => seed.parse().unwrap(),
        Err(_) => 1,
    };
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

fn write_file(path: &Path, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

fn kill(process: &mut Child) {
    if process.kill().is_ok() {
        process.wait().ok();
    }
}
