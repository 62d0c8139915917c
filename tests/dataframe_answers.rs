//! DataFrame snippets give the answers that dataframe_answers/record.py took from PySpark.

use crate::support::binary::Shell;

#[test]
fn snippets_give_their_recorded_answers() {
    let shell = Shell::new();
    shell.copy("tests/dataframe_answers", ".");
    shell.lakeloom(&["exec", "check.py"]).assert_status(0);
}
