//! `lakeloom test`.

use crate::support::binary::Shell;

const PIPELINE: &str = "
CREATE STREAMING TABLE orders (CONSTRAINT known EXPECT (shop IS NOT NULL) ON VIOLATION FAIL UPDATE) AS
SELECT shop, amount FROM STREAM read_files('/Volumes/main/default/landing', format => 'csv');
CREATE MATERIALIZED VIEW totals AS
SELECT city, decimal(sum(amount)) * 1.00 AS total, array(count(*)) AS n FROM orders LEFT JOIN raw.shops USING (shop) GROUP BY city";

const TEST: &str = "
updates:
  - given:
      raw.shops: |
        shop,  city
        north, Oslo
      /Volumes/main/default/landing/1.csv: |
        shop,amount
        north,5
        south,2
    expect:
      totals: |
        city | total | n
        NULL | 2     | [1]
        Oslo | 5     | [1]
  - given:
      raw.shops: |
        shop,city
        south,Oslo
    expect:
      totals: |
        total
        7
  - given:
      /Volumes/main/default/landing/2.csv: |
        shop,amount
        ,1
    fails: broke the rule `known`
";

fn project(test: &str) -> Shell {
    let shell = Shell::new();
    shell.write("transformations/shop.sql", PIPELINE);
    shell.write(
        "volumes/main/default/landing/real.csv",
        "shop,amount\nnorth,100",
    );
    shell.write("tests/totals.yml", test);
    shell
}

#[test]
fn a_test_sees_only_its_own_rows_and_writes_nothing() {
    let shell = project(TEST);
    assert_eq!(
        shell.ok(&["test"]),
        "✓ tests/totals.yml\n\n1 test, 0 failed\n"
    );
    assert!(
        !shell.path("lakehouse").exists()
            && !shell.path("volumes/main/default/landing/1.csv").exists()
    );
}

#[test]
fn a_failure_names_its_place_and_its_cause() {
    let mistakes = [
        (
            "        7\n",
            "        8\n        7\n        7\n",
            &[
                "lacks 2 rows (-) and has 0 too many",
                "- 8.00",
                "totals.yml:21",
            ][..],
        ),
        (
            "Oslo | 5 ",
            "Rome | 5 ",
            &["- Rome, 5.00, [1]", "+ Oslo, 5.00, [1]", "1 as expected"],
        ),
        (
            "        total\n",
            "        totl\n",
            &["no column `totl`", "did you mean `total`"],
        ),
        (
            "        7\n",
            "        seven\n",
            &["does not fit the column `total`"],
        ),
        (
            "        ,1\n",
            "        west,1\n",
            &["update 3 did not fail"],
        ),
        (
            "    fails: broke the rule `known`",
            "",
            &["broke the rule `known`"],
        ),
        ("    fails:", "    fail:", &["unknown field `fail`"]),
    ];
    for (right, wrong, parts) in mistakes {
        let output = project(&TEST.replace(right, wrong)).call("lakeloom", &["test"]);
        assert_eq!(
            (output.status, output.stdout.as_str()),
            (1, "✗ tests/totals.yml\n\n1 test, 1 failed\n")
        );
        assert!(
            parts.iter().all(|part| output.stderr.contains(part)),
            "{}",
            output.stderr
        );
    }
}
