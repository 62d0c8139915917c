//! Follows each example's lesson.md on the command line: runs its `sh` blocks, and checks each query against its table.

use itertools::Itertools;

use crate::support::binary::Shell;
use crate::support::entries;

#[test]
fn every_lesson_holds_in_both_spellings() {
    for example in entries("examples") {
        let name = example.file_name().unwrap().to_str().unwrap();
        let shell = follow(&["init", "--example", name]);
        if example.join("python").is_dir() {
            let in_python = follow(&["init", "--example", name, "--python"]);
            assert_eq!(tables(&in_python), tables(&shell), "{name}");
        }
    }
}

fn follow(init: &[&str]) -> Shell {
    let shell = Shell::new();
    shell.ok(init);
    follow_in(&shell, &init.join(" "));
    shell
}

pub fn follow_in(shell: &Shell, name: &str) {
    let lesson = std::fs::read_to_string(shell.path("lesson.md")).unwrap();
    let (mut checks, is_continuous) = (0, lesson.contains("--continuous"));
    for (block, after) in lesson.split("```").skip(1).tuples() {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => commands.lines().for_each(|command| perform(shell, command, name)),
            ("sql", query) if after.trim_start().starts_with('|') => {
                let table = after.trim_start().lines().take_while(|line| line.starts_with('|')).skip(2);
                let expected = table.map(|row| {
                    row.trim_matches('|')
                        .split('|')
                        .map(|cell| cell.trim().trim_matches('`').replace("NULL", ""))
                        .collect_vec()
                });
                if is_continuous {
                    shell.ok(&["run"]);
                }
                let found = shell.csv(query);
                let found = csv::Reader::from_reader(found.as_bytes())
                    .into_records()
                    .map(|row| row.unwrap().iter().map(String::from).collect_vec());
                assert_eq!(found.collect_vec(), expected.collect_vec(), "{name}: {query}");
                checks += 1;
            }
            _ => {}
        }
    }
    assert!(checks > 0, "{name} checks nothing");
}

fn perform(shell: &Shell, command: &str, example: &str) {
    // A run before each check stands in for a continuous one, which command_line.rs covers.
    let output = shell.call("sh", &["-c", &command.replace(" --continuous", "")]);
    assert_eq!(output.status, i32::from(command.contains("# fails")), "{example}: {command}\n{}", output.stderr);
}

/// Each dataset's name, kind, columns and rows.
fn tables(shell: &Shell) -> Vec<Vec<String>> {
    let report: serde_json::Value = serde_json::from_str(&shell.ok(&["run", "--json"])).unwrap();
    let describe = |dataset: &serde_json::Value| {
        let name = dataset["name"].as_str().unwrap();
        let contents = shell.csv(&format!("DESCRIBE {name}; SELECT * FROM {name}"));
        [name, dataset["kind"].as_str().unwrap()]
            .into_iter()
            .chain(contents.lines().sorted())
            .map(String::from)
            .collect()
    };
    report["datasets"].as_array().unwrap().iter().map(describe).sorted().collect()
}
