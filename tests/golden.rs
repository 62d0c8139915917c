//! Runs each script in golden/ on both table stores and in the wasm build. All three must give the
//! script's output.
//!
//! They must also give it in another time zone and in ANSI mode, except that a script keeps a
//! setting that it names. `UPDATE=1` rewrites a script's output from its run on Delta.

use itertools::Itertools;
use similar::TextDiff;

use crate::support::script::{self, Conf};
use crate::support::{Host, OTHER_DIALECT, Project, entries, is_updating, repository};

/// Makes a module of tests for each script, as in `golden::auto_loader::on_delta`.
macro_rules! scripts {
    (everywhere: [$($everywhere:ident),+ $(,)?], native: [$($native:ident),+ $(,)?] $(,)?) => {
        const SCRIPTS: &[&str] = &[$(stringify!($everywhere),)+ $(stringify!($native),)+];
        $(mod $everywhere {
            native_tests!($everywhere);

            #[test]
            fn in_wasm() {
                super::check(stringify!($everywhere), super::Host::Wasm, &[]);
            }
        })+
        $(mod $native {
            native_tests!($native);
        })+
    };
}

macro_rules! native_tests {
    ($script:ident) => {
        #[test]
        fn on_delta() {
            super::check(stringify!($script), super::Host::Delta, &[]);
        }

        #[test]
        fn on_the_journal() {
            super::check(stringify!($script), super::Host::Journal, &[]);
        }

        #[test]
        fn in_another_dialect() {
            super::check(
                stringify!($script),
                super::Host::Journal,
                &super::OTHER_DIALECT,
            );
        }
    };
}

scripts! {
    everywhere: [
        append_flows, assignment, auto_loader, bundles, cdc, cdc_statements, changes, clones, deletion_vectors,
        errors, expectations, files, functions, generated, governance, incremental, lake_views,
        loading, notebooks, pipelines, refresh_cost, refresh_policy, replace_flows, safety, samples, sessions,
        settings, stream_joins, stream_sources, streaming_state, streaming, tables, upkeep, variants, verdicts,
        why, why_not, why_streams,
    ],
    // The page's own tests run Python on Pyodide.
    native: [
        python_answers, python_cdc, python_errors, python_extensions, python_lake_views,
        python_notebooks, python_pipelines, python_sessions, python_streams, python_why,
    ],
}

#[test]
fn every_script_has_its_tests() {
    let listed = SCRIPTS
        .iter()
        .map(|name| file_name(name))
        .sorted()
        .collect_vec();
    let paths = entries("tests/golden");
    let found = paths
        .iter()
        .map(|path| path.file_name().unwrap().to_str().unwrap())
        .collect_vec();
    assert_eq!(listed, found, "list the new script in `scripts!`");
}

fn file_name(script: &str) -> String {
    format!("{}.test", script.replace('_', "-"))
}

fn check(name: &str, host: Host, settings: &[(&str, &str)]) {
    let path = repository().join("tests/golden").join(file_name(name));
    let written = std::fs::read_to_string(&path).unwrap();
    let mut conf = Conf::new();
    for (key, value) in settings {
        if !written.contains(key) {
            conf.insert(key.to_string(), value.to_string());
        }
    }

    let played = script::play(&written, &conf, &mut Project::new(host));
    if host == Host::Delta && is_updating() {
        std::fs::write(path, played).unwrap();
    } else {
        let diff = TextDiff::from_lines(&written, &played);
        assert!(
            played == written,
            "{}",
            diff.unified_diff().header("script", "played")
        );
    }
}
