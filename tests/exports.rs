//! Snapshots of `export` and `validate --target`. Each file in exports/ has shell commands, `----`, and what they print.
//!
//! `UPDATE=1` rewrites the output. `make test-spark` runs the same projects on a real cluster.

use similar::TextDiff;

use crate::support::binary::Shell;
use crate::support::{entries, repository};

/// `start NAME` sets up one of the cluster's cases, and `show` prints what an export has to say of its project.
const HELPERS: &str = r#"
exec 2>&1
start() { sed '/^lakeloom run/,$d' "$CASES/$1.sh" | sh -e > /dev/null 2>&1; }
show() {
    lakeloom export --to spark out
    for file in $(find out -type f ! -path '*/support/*' ! -name README.md ! -name .exported | LC_ALL=C sort); do
        printf '\n==> %s\n' "$file"
        tail -n +3 "$file" | sed -E "s|$(pwd -P)|/project|g; s/-[0-9a-f]{8}\"/-id\"/"
    done
}
"#;

#[test]
fn translations_and_refusals_match_their_snapshots() {
    let mut differences = String::new();
    for path in entries("tests/exports") {
        let snapshot = std::fs::read_to_string(&path).unwrap();
        let (commands, expected) = snapshot.split_once("----\n").unwrap();
        let mut shell = Shell::new();
        shell.environment.push((
            "CASES".into(),
            repository()
                .join("tests/with_spark/cluster/cases")
                .display()
                .to_string(),
        ));
        let printed = shell
            .call("sh", &["-c", &format!("{HELPERS}{commands}")])
            .stdout;
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(&path, format!("{commands}----\n{printed}")).unwrap();
        } else if printed != expected {
            let diff = TextDiff::from_lines(expected, &printed);
            differences += &diff
                .unified_diff()
                .header(&path.to_string_lossy(), "printed")
                .to_string();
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
    std::fs::rename(shell.path("a.sql"), shell.path("b.sql")).unwrap();
    // The export is inside the project, and must not count among its sources.
    shell.ok(&["export", "--to", "spark", "out"]);
    let exists = [
        "transformations/a.sql",
        "transformations/b.sql",
        "notes.txt",
    ];
    assert_eq!(
        exists.map(|file| shell.path("out").join(file).exists()),
        [false, true, true]
    );

    shell.write("out/transformations/b.sql", "-- Edited by hand");
    for folder in ["out", "."] {
        let refused = shell.call("lakeloom", &["export", "--to", "spark", folder]);
        assert!(
            refused.status == 1 && refused.stderr.contains("files that no export has written"),
            "{folder}"
        );
    }
    assert_eq!(
        std::fs::read_to_string(shell.path("out/transformations/b.sql")).unwrap(),
        "-- Edited by hand"
    );
}

#[test]
fn a_remote_run_without_sparks_client_says_what_to_install_and_changes_nothing() {
    let mut shell = Shell::new();
    shell.write("a.sql", "CREATE MATERIALIZED VIEW a AS SELECT 1 AS n");
    assert_eq!(
        shell
            .call("python3", &["-m", "venv", "--without-pip", ".bare"])
            .status,
        0
    );
    shell.environment.push((
        "PYSPARK_PYTHON".into(),
        shell.path(".bare/bin/python").display().to_string(),
    ));
    let own = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let refused = shell.call(
        "lakeloom",
        &[
            "run",
            "--remote",
            &format!("sc://{}", own.local_addr().unwrap()),
        ],
    );
    assert!(
        refused.status == 1 && refused.stderr.contains("pip install"),
        "{}",
        refused.stderr
    );
    assert!(!shell.path("lakehouse").exists());
    assert_eq!(
        shell
            .call("lakeloom", &["run", "--remote", "localhost"])
            .status,
        2
    );
}
