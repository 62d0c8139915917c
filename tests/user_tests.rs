//! `lakeloom test`, which runs the tests that users write for their pipelines.

use crate::support::assert_contains;
use crate::support::binary::Shell;

const PIPELINE: &str = "
    CREATE STREAMING TABLE orders
      (CONSTRAINT known EXPECT (shop IS NOT NULL) ON VIOLATION FAIL UPDATE) AS
    SELECT shop, amount FROM STREAM read_files('/Volumes/main/default/landing', format => 'csv');

    CREATE MATERIALIZED VIEW totals AS
    SELECT city, decimal(sum(amount)) * 1.00 AS total, array(count(*)) AS n
    FROM orders LEFT JOIN raw.shops USING (shop) GROUP BY city";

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
    assert!(!shell.path("lakehouse").exists());
    assert!(!shell.path("volumes/main/default/landing/1.csv").exists());
}

/// An edit that makes [`TEST`] fail, and what the failure must say.
struct Mistake {
    right: &'static str,
    wrong: &'static str,
    said: &'static [&'static str],
}

const MISTAKES: [Mistake; 7] = [
    Mistake {
        right: "        7\n",
        wrong: "        8\n        7\n        7\n",
        said: &[
            "lacks 2 rows (-) and has 0 too many",
            "- 8.00",
            "totals.yml:21",
        ],
    },
    Mistake {
        right: "Oslo | 5 ",
        wrong: "Rome | 5 ",
        said: &["- Rome, 5.00, [1]", "+ Oslo, 5.00, [1]", "1 as expected"],
    },
    Mistake {
        right: "        total\n",
        wrong: "        totl\n",
        said: &["no column `totl`", "did you mean `total`"],
    },
    Mistake {
        right: "        7\n",
        wrong: "        seven\n",
        said: &["does not fit the column `total`"],
    },
    Mistake {
        right: "        ,1\n",
        wrong: "        west,1\n",
        said: &["update 3 did not fail"],
    },
    Mistake {
        right: "    fails: broke the rule `known`",
        wrong: "",
        said: &["broke the rule `known`"],
    },
    Mistake {
        right: "    fails:",
        wrong: "    fail:",
        said: &["unknown field `fail`"],
    },
];

#[test]
fn a_failure_names_its_place_and_its_cause() {
    for Mistake { right, wrong, said } in MISTAKES {
        let output = project(&TEST.replace(right, wrong)).lakeloom(&["test"]);
        output.assert_status(1);
        assert_eq!(output.stdout, "✗ tests/totals.yml\n\n1 test, 1 failed\n");
        assert_contains(&output.stderr, said);
    }
}
