//! DataFrame snippets give the answers that pyspark/record.py took from PySpark.

use crate::support::binary::Shell;
use crate::support::repository;

#[test]
fn snippets_give_their_recorded_answers() {
    let shell = Shell::new();
    assert_eq!(
        shell
            .call(
                "cp",
                &[
                    "-R",
                    &repository()
                        .join("tests/dataframe_answers/.")
                        .to_string_lossy(),
                    "."
                ]
            )
            .status,
        0
    );
    let output = shell.call("lakeloom", &["exec", "check.py"]);
    assert_eq!(output.status, 0, "{}{}", output.stdout, output.stderr);
}
