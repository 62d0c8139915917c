//! A stream takes a file only once another program has stopped writing it.

use std::fs::File;
use std::io::Write;
use std::thread;
use std::time::Duration;

use crate::support::assert_contains;
use crate::support::binary::Shell;

const PIPELINE: &str = "CREATE STREAMING TABLE notes AS
    SELECT * FROM STREAM read_files('landing', format => 'csv', header => false, schema => 'note STRING')";

/// `earlier` lines of a kilobyte lie in a file that is read before the growing one.
fn check_growing_file_is_left(earlier: usize) {
    let shell = Shell::new();
    shell.write("transformations/notes.sql", PIPELINE);
    shell.write("landing/1.csv", &format!("{:x<1023}\n", "").repeat(earlier));
    let mut file = File::create(shell.path("landing/2.csv")).unwrap();
    let mut appended = 0;
    let output = thread::scope(|scope| {
        let update = scope.spawn(|| shell.lakeloom(&["run"]));
        while !update.is_finished() {
            file.write_all(b"more\n").unwrap();
            appended += 1;
            thread::sleep(Duration::from_millis(5));
        }
        update.join().unwrap()
    });
    output.assert_status(0);
    assert_contains(&output.stderr, &["landing/2.csv is still being written"]);
    let count = || shell.csv("SELECT count(*) AS n FROM notes");
    assert_eq!(count(), format!("n\n{earlier}\n"));

    drop(file);
    shell.ok(&["run"]);
    assert_eq!(count(), format!("n\n{}\n", earlier + appended));
}

#[test]
fn a_growing_file_is_left_for_a_later_update() {
    check_growing_file_is_left(1);
}

/// The update starts on so much input without waiting, and then has to start over.
#[test]
fn a_growing_file_behind_a_backlog_is_left_too() {
    check_growing_file_is_left(17_000);
}
