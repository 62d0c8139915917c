//! Rules for the layout of the source that the compiler does not check.

use std::fs;
use std::path::PathBuf;

use walkdir::WalkDir;

use crate::support::{has_extension, repository};

/// The modules of the core. Each may use only those before it.
const LAYERS: [&str; 24] = [
    "digest",
    "memo",
    "location",
    "engine",
    "project",
    "storage",
    "table_log",
    "broker",
    "host",
    "report",
    "sources",
    "request",
    "bind",
    "pipeline",
    "session",
    "python",
    "export",
    "explain",
    "workspace",
    "setup",
    "protocol",
    "user_tests",
    "shake",
    "lib",
];

/// Each Rust file of a crate's `src`, by its path in there, with its text.
fn source_files(package: &str) -> Vec<(PathBuf, String)> {
    let folder = repository().join(package).join("src");
    let mut files = Vec::new();
    for entry in WalkDir::new(&folder) {
        let path = entry.unwrap().into_path();
        if has_extension(&path, "rs") {
            let text = fs::read_to_string(&path).unwrap();
            files.push((path.strip_prefix(&folder).unwrap().to_owned(), text));
        }
    }
    assert!(!files.is_empty(), "{package} has no source");
    files
}

/// The place in [`LAYERS`] of the module whose name `path` starts with.
fn layer_of(path: &str) -> Option<usize> {
    let module = path
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()?;
    LAYERS.iter().position(|layer| *layer == module)
}

#[test]
fn imports_of_the_core_run_one_way() {
    for (path, text) in source_files("core") {
        let path = path.to_string_lossy();
        let own = layer_of(&path).unwrap_or_else(|| panic!("{path} is not among LAYERS"));
        for used in text.split("crate::").skip(1) {
            let used = used.lines().next().unwrap();
            assert!(
                layer_of(used).is_some_and(|layer| layer <= own),
                "{path} uses crate::{used}, which is not one module below it"
            );
        }
        let depth = path.matches('/').count() + usize::from(!path.ends_with("mod.rs"));
        let to_the_root = "super::".repeat(depth);
        assert!(
            !text.contains(&to_the_root),
            "{path} leaves its area by `super`: use `crate`"
        );
    }
}

/// The crates have `test = false`, which spares a second build of each.
#[test]
fn no_test_lies_where_it_would_not_run() {
    for package in ["sql", "core", "native", "wasm"] {
        for (path, text) in source_files(package) {
            let markers = ["#[test]", "::test]", "#[cfg(test)]"];
            assert!(
                !markers.iter().any(|marker| text.contains(marker)),
                "{package}/src/{} has a test, which belongs in tests/",
                path.display()
            );
        }
    }
}
