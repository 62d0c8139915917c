//! A file as people save it gives the rows of a clean one, or a message that names the cause. Both hosts agree.

use std::io::Write;

use itertools::Itertools;
use serde_json::json;

use crate::support::{Host, Project, items, rendered, text};

const CLEAN: &str = "id,city,zip,price\n1,Köln,05067,1.5\n2,Oslo,00150,20\n";
const JSON_LINES: &str = "{\"id\": 1, \"city\": \"Köln\"}\n{\"id\": 2, \"city\": \"Oslo\"}\n";

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes_of)
        .collect()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

/// The rows of `SELECT columns FROM read_files(name options)`, and all that was said about them.
fn read(
    project: &mut Project,
    name: &str,
    bytes: &[u8],
    columns: &str,
    options: &str,
) -> (Vec<String>, String) {
    project.put(name, bytes);
    let query = format!("SELECT {columns} FROM read_files('{name}'{options})");
    let response = project.request(json!({"type": "sql", "text": query}));
    let rows = items(&response["answer"]).flat_map(|outcome| items(&outcome["rows"]));
    let rows = rows.map(|row| items(row).map(text).join(" "));
    (rows.collect(), rendered(&response).join("\n"))
}

fn hosts() -> [Project; 2] {
    [Host::Journal, Host::Wasm].map(Project::new)
}

#[test]
fn every_form_of_csv_gives_the_same_rows() {
    // With the option that a note must name, where Databricks would need one.
    let forms: [(&str, Vec<u8>, &str); 16] = [
        ("clean.csv", CLEAN.into(), ""),
        (
            "semicolons.csv",
            CLEAN.replace(',', ";").into(),
            "sep => ';'",
        ),
        ("tabs.csv", CLEAN.replace(',', "\t").into(), r"sep => '\t'"),
        ("pipes.csv", CLEAN.replace(',', "|").into(), "sep => '|'"),
        ("mark.csv", format!("\u{feff}{CLEAN}").into(), ""),
        (
            "little.csv",
            utf16(CLEAN, u16::to_le_bytes),
            "encoding => 'UTF-16'",
        ),
        (
            "big.csv",
            utf16(CLEAN, u16::to_be_bytes),
            "encoding => 'UTF-16'",
        ),
        ("crlf.csv", CLEAN.replace('\n', "\r\n").into(), ""),
        (
            "blank.csv",
            format!("\n{}", CLEAN.replace('\n', "\n\n")).into(),
            "",
        ),
        (
            "empty.csv",
            CLEAN.replace('\n', "\n,,,\n").into(),
            "rows of only separators are skipped",
        ),
        (
            "european.csv",
            CLEAN.replace(',', ";").replace('.', ",").into(),
            "locale => 'de-DE'",
        ),
        (
            "title.csv",
            format!("Sales by city\n\n{CLEAN}").into(),
            "skipRows => 1",
        ),
        (
            "spaces.csv",
            CLEAN.replace("id,city", " id , city ").into(),
            "ignoreLeadingWhiteSpace => true",
        ),
        (
            "capitals.csv",
            CLEAN.replace("id,city", "ID,City").into(),
            "",
        ),
        ("packed.csv.gz", gzip(CLEAN), ""),
        (
            "sheet.csv",
            utf16(
                &format!("Sales by city\t\t\t\r\n{}", CLEAN.replace(',', "\t")),
                u16::to_le_bytes,
            ),
            "sep",
        ),
    ];
    for mut project in hosts() {
        for (name, bytes, option) in &forms {
            let (rows, said) = read(
                &mut project,
                name,
                bytes,
                "id + 1, city, zip, price, _rescued_data",
                "",
            );
            assert_eq!(
                rows,
                ["2 Köln 05067 1.5 NULL", "3 Oslo 00150 20.0 NULL"],
                "{name}: {said}"
            );
            assert!(
                said.contains(option) && said.is_empty() == option.is_empty(),
                "{name}: {said}"
            );
        }
    }
}

#[test]
fn a_separator_inside_values_or_a_title_does_not_mislead() {
    let cases = [
        (
            "Sales report 2025\r\n\r\n id ;name;price\r\n1;Zoe;4,50\r\n2;Tom;12,00\r\n",
            ["1 4.5", "2 12.0"],
        ),
        (
            "Sales, 2025\nid;name;price\n1;Zoe;4,50\n2;Tom;12,00\n",
            ["1 4.5", "2 12.0"],
        ),
        (
            "id\tprice\n1\t1,234,567\n2\t7,654,321\n",
            ["1 1234567", "2 7654321"],
        ),
        (
            "id,price,all tags\n1,4,a|b|c|d|e\n2,5,f|g|h|i|j\n",
            ["1 4", "2 5"],
        ),
    ];
    for (content, wanted) in cases {
        let (rows, said) = read(
            &mut Project::new(Host::Journal),
            "a.csv",
            content.as_bytes(),
            "id, price",
            "",
        );
        assert_eq!(rows, wanted, "{content}: {said}");
    }
}

#[test]
fn every_form_of_json_gives_the_same_rows() {
    let array = format!("[{}]", JSON_LINES.lines().join(",\n"));
    let forms: [Vec<u8>; 5] = [
        JSON_LINES.into(),
        format!("\u{feff}{JSON_LINES}").into(),
        format!("\u{feff}{array}").into(),
        utf16(&array, u16::to_le_bytes),
        JSON_LINES.replace('\n', "\r\n\r\n").into(),
    ];
    for mut project in hosts() {
        for bytes in &forms {
            assert_eq!(
                read(&mut project, "a.json", bytes, "id, city", "").0,
                ["1 Köln", "2 Oslo"]
            );
        }
    }
}

#[test]
fn a_key_matches_in_any_letter_case_and_is_rescued_in_its_own() {
    let content = b"{\"id\": 1}\n{\"ID\": 2}\n{\"ID\": \"x\"}\n";
    let (rows, _) = read(
        &mut Project::new(Host::Journal),
        "a.json",
        content,
        "*",
        ", schemaHints => 'id INT'",
    );
    assert_eq!(
        rows,
        [
            "1 NULL",
            "2 NULL",
            r#"NULL {"ID":"x","_file_path":"a.json"}"#
        ]
    );
}

#[test]
fn options_win_over_what_is_detected() {
    let cases: [(Vec<u8>, &str, &[&str]); 7] = [
        ("a;b\n1;2\n".into(), ", sep => ','", &["1;2"]),
        ("a||b\n1|x||2\n".into(), ", sep => '||'", &["1|x 2"]),
        ("a,b\n1,2\n".into(), ", header => false", &["a b", "1 2"]),
        (
            "a,b\n1,\"x\ny\"\n".into(),
            ", multiLine => true",
            &["1 x\ny"],
        ),
        (
            latin1("a,b\n1,Köln\n"),
            ", encoding => 'windows-1252'",
            &["1 Köln"],
        ),
        (
            "a,b\n01/02/2025,1\n".into(),
            ", dateFormat => 'MM/dd/yyyy'",
            &["2025-01-02 1"],
        ),
        (
            "a,b\n2025-01-31 09:00:00,1\n".into(),
            ", timeZone => 'Europe/Oslo'",
            &["2025-01-31 08:00:00 1"],
        ),
    ];
    for mut project in hosts() {
        for (bytes, options, wanted) in &cases {
            let (rows, said) = read(
                &mut project,
                "a.csv",
                bytes,
                "* EXCEPT (_rescued_data)",
                options,
            );
            assert_eq!(
                (rows.iter().map(String::as_str).collect_vec(), said),
                (wanted.to_vec(), String::new())
            );
        }
    }
}

#[test]
fn doubtful_values_are_kept_and_named() {
    let cases = [
        ("a,b\n1,\"x\ny\"\n", "", "1 x\ny NULL", "multiLine => true"),
        ("a,b\n1,01/02/2025\n", "", "1 01/02/2025 NULL", "dateFormat"),
        (
            "a,b\n1,31 Jan 2025\n",
            "",
            "1 2025-01-31 NULL",
            "dateFormat => 'd MMM yyyy'",
        ),
        (
            "a;b\n1;2,500\n",
            "",
            "1 2,500 NULL",
            "'2,500' can mean two things",
        ),
        (
            "a;b\n1;2.500\n",
            "",
            "1 2.500 NULL",
            "'2.500' can mean two things",
        ),
        (
            "a,b\n1,31/01/25\n",
            "",
            "1 31/01/25 NULL",
            "dateFormat => 'd/M/yy'",
        ),
        ("1,x\n2,y\n", "", "2 y NULL", "looks like data"),
        (
            "a,b\n1,\"x\n",
            "",
            "1 x NULL",
            "a quote opens here and is not closed",
        ),
        (
            "a,b\n1\n",
            "",
            "1 NULL NULL",
            "a.csv:2: the row has 1 value",
        ),
        (
            "a,b\n1,x\n",
            ", schemaHints => 'b INT'",
            r#"1 NULL {"b":"x","_file_path":"a.csv"}"#,
            "a.csv:2: \"x\"",
        ),
        (
            "a,b\n1,x\n",
            ", schema => 'a INT, b INT, _corrupt_record STRING'",
            "1 NULL 1,x",
            "the column `b`",
        ),
    ];
    for mut project in hosts() {
        for (content, options, row, cause) in cases {
            let (rows, said) = read(&mut project, "a.csv", content.as_bytes(), "*", options);
            assert!(
                rows == [row] && said.contains(cause),
                "{content}: {rows:?} {said}"
            );
        }
    }
}

#[test]
fn rows_that_are_no_data_are_named() {
    let cases = [
        (
            "id,amount\n1,5\n2,6\nTotal,11\n,\n",
            "a.csv:4: this row is read as data, but it looks like a total",
        ),
        (
            "id,amount\n,$\n1,5\n2,6\n",
            "a.csv:2: this row is read as data, but it looks like names or units",
        ),
        (
            "Who,,What,\nid,name,amount,tax\n1,Al,5,1\n2,Bo,6,1\n",
            "skipRows => 1",
        ),
    ];
    for (content, cause) in cases {
        let (_, said) = read(
            &mut Project::new(Host::Journal),
            "a.csv",
            content.as_bytes(),
            "*",
            "",
        );
        assert!(said.contains(cause), "{content}: {said}");
    }
    let (_, said) = read(
        &mut Project::new(Host::Journal),
        "a.csv",
        b"land,2020,2021\nA,n/a,1\nB,5,6\nC,7,8\n",
        "*",
        "",
    );
    assert_eq!(said, "");
}

#[test]
fn refusals_name_the_cause() {
    let cases: [(&str, Vec<u8>, &str, &[&str]); 8] = [
        (
            "a.csv",
            latin1(CLEAN),
            "",
            &["a.csv:2: this is not UTF-8", "encoding =>"],
        ),
        (
            "a.csv",
            "a,b\n1,x\n".into(),
            ", schema => 'a INT, b INT'",
            &["a.csv:2", "the column `b`"],
        ),
        (
            "a.csv",
            "a,b\n1,\0\n".into(),
            "",
            &["a.csv:2: there is a NUL byte"],
        ),
        (
            "a.csv",
            b"PK\x03\x04\x14\0".into(),
            "",
            &["Excel", "as CSV"],
        ),
        (
            "a.xlsx",
            b"PK\x03\x04\x14\0".into(),
            "",
            &["Excel", "as CSV"],
        ),
        ("a.csv.gz", gzip(CLEAN)[..30].into(), "", &["a.csv.gz:1"]),
        (
            "a.csv",
            (0..30_000).map(|n| format!("c{n}")).join(",").into(),
            "",
            &["more than 20480 columns"],
        ),
        (
            "a.json",
            format!("{}1{}", "{\"a\":".repeat(100_000), "}".repeat(100_000)).into(),
            "",
            &["64 levels"],
        ),
    ];
    for mut project in hosts() {
        for (name, bytes, options, causes) in &cases {
            let (rows, said) = read(&mut project, name, bytes, "*", options);
            assert!(
                rows.is_empty() && causes.iter().all(|cause| said.contains(cause)),
                "{causes:?}: {said}"
            );
        }
    }
}

#[test]
fn a_vast_field_is_refused() {
    let content = format!("a,b\n1,{}\n", "x".repeat(65 << 20));
    let (_, said) = read(
        &mut Project::new(Host::Journal),
        "a.csv",
        content.as_bytes(),
        "a",
        "",
    );
    assert!(
        said.contains("a.csv:2: the row is larger than 64 MB"),
        "{said}"
    );
}

/// Far more than the sample, a piece and a block.
#[test]
fn the_end_of_a_large_file_settles_its_start() {
    let filler = format!("2;950;{}\n", "x".repeat(1000)).repeat(3000);
    let content =
        format!("id;n;note\n1;1.200;\"\\\\host\"\n{filler}3;1.234,56;\"say \"\"hi\"\"\"\n");
    let mut project = Project::new(Host::Journal);
    project.put("a.csv", content);
    let rows = project.sql("SELECT n, note FROM read_files('a.csv') WHERE id != 2 ORDER BY id");
    assert_eq!(rows, [r"1200.0, \\host", r#"1234.56, say "hi""#]);
}
