//! What an unlucky user does to real files and processes loses nothing, leaks nothing, and leaves
//! nothing stuck.

mod leaks;
mod loss;
mod stuck;

use std::thread::sleep;
use std::time::Duration;

/// A streaming table of the CSV files in `landing`.
const ORDERS: &str =
    "CREATE STREAMING TABLE orders AS SELECT * FROM STREAM read_files('landing', format => 'csv');";

/// Waits for a condition, for about a minute at most.
#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..1200 {
        if holds() {
            return;
        }
        sleep(Duration::from_millis(50));
    }
    panic!("it never came true that {what}");
}
