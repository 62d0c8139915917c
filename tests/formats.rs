//! What an earlier release has stored must open whole.
//!
//! The projects in fixtures/ are never made anew.

use crate::support::binary::Shell;

#[test]
fn format_1_goes_on_where_it_stopped() {
    let shell = Shell::new();
    shell.copy("tests/fixtures/format-1", ".");
    assert_eq!(shell.refreshes(), ["none"; 5]);
    assert_eq!(
        shell.csv("SELECT * FROM latest; SELECT count(*) AS n FROM prices VERSION AS OF 1"),
        "at\n3\nn\n2\n"
    );
    assert_ne!(
        shell.csv("SELECT count(*) AS n FROM event_log(TABLE(totals))"),
        "n\n0\n"
    );

    shell.write("landing/3.csv", "id,at,value\n1,2,15\n2,4,25\n");
    shell.sql("UPDATE prices SET price = 7 WHERE id = 2");
    assert_eq!(shell.refreshes(), ["incremental"; 5]);
    let tables = [
        (
            "SELECT value, __START_AT AS start FROM history WHERE id = 1 ORDER BY 2",
            "value,start\n10,1\n15,2\n30,3\n",
        ),
        ("SELECT * FROM counts ORDER BY id", "id,events\n1,3\n2,2\n"),
        ("SELECT * FROM totals", "total\n235\n"),
        ("SELECT * FROM dearest", "price\n7\n"),
    ];
    for (query, rows) in tables {
        assert_eq!(shell.csv(query), rows);
    }
}
