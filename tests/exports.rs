//! Snapshots of `export` and `validate --target`.
//!
//! Each file in exports/ has shell commands, `----`, and what they print.
//! `UPDATE=1` rewrites the output. `make test-spark` runs the same projects on a real cluster.

use similar::TextDiff;

use crate::support::binary::Shell;
use crate::support::{assert_contains, entries, is_updating, repository};

/// Shell functions for the snapshots: `start NAME` sets up one of the cluster's cases, and `show`
/// prints what an export has to say of its project.
const HELPERS: &str = r#"
exec 2>&1
start() { sed '/^lakeloom run/,$d' "$CASES/$1.sh" | sh -e > /dev/null 2>&1; }
show() {
    lakeloom export --to spark out
    for file in $(find out -type f ! -path '*/support/*' ! -name README.md ! -name .exported |
                  LC_ALL=C sort); do
        printf '\n==> %s\n' "$file"
        tail -n +3 "$file" | sed -E "s|$(pwd -P)|/project|g; s/-[0-9a-f]{8}\"/-id\"/"
    done
}
"#;

fn printed_by(commands: &str) -> String {
    let mut shell = Shell::new();
    let cases = repository().join("tests/with_spark/cluster/cases");
    shell.set_variable("CASES", cases.display());
    shell.sh(&format!("{HELPERS}{commands}")).stdout
}

#[test]
fn translations_and_refusals_match_their_snapshots() {
    let mut differences = String::new();
    for path in entries("tests/exports") {
        let snapshot = std::fs::read_to_string(&path).unwrap();
        let (commands, expected) = snapshot.split_once("----\n").unwrap();
        let printed = printed_by(commands);
        if is_updating() {
            std::fs::write(&path, format!("{commands}----\n{printed}")).unwrap();
        } else if printed != expected {
            let name = path.to_string_lossy();
            let diff = TextDiff::from_lines(expected, &printed);
            differences += &diff.unified_diff().header(&name, "printed").to_string();
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

#[test]
fn an_export_replaces_only_an_earlier_one() {
    let shell = Shell::new();
    shell.write("a.sql", "CREATE MATERIALIZED VIEW a AS SELECT 1 AS n");
    shell.ok(&["export", "--to", "spark", "out"]);
    shell.write("out/notes.txt", "mine");
    shell.rename("a.sql", "b.sql");
    // The export is inside the project, and must not count among its sources.
    shell.ok(&["export", "--to", "spark", "out"]);
    assert!(!shell.path("out/transformations/a.sql").exists());
    assert!(shell.path("out/transformations/b.sql").exists());
    assert!(shell.path("out/notes.txt").exists());

    shell.write("out/transformations/b.sql", "-- Edited by hand");
    for folder in ["out", "."] {
        let error = shell.fails(&["export", "--to", "spark", folder]);
        assert_contains(&error, &["files that no export has written"]);
    }
    assert_eq!(shell.read("out/transformations/b.sql"), "-- Edited by hand");
}

#[test]
fn a_remote_run_without_sparks_client_says_what_to_install_and_changes_nothing() {
    let mut shell = Shell::new();
    shell.write("a.sql", "CREATE MATERIALIZED VIEW a AS SELECT 1 AS n");
    let venv = shell.call("python3", &["-m", "venv", "--without-pip", ".bare"]);
    venv.assert_status(0);
    let bare_python = shell.path(".bare/bin/python");
    shell.set_variable("PYSPARK_PYTHON", bare_python.display());

    let own_listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let remote = format!("sc://{}", own_listener.local_addr().unwrap());
    let error = shell.fails(&["run", "--remote", &remote]);
    assert_contains(&error, &["pip install"]);
    assert!(!shell.path("lakehouse").exists());
    shell.assert_wrong_usage(&["run", "--remote", "localhost"]);
}
