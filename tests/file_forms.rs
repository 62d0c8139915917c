//! A file as people save it gives the rows of a clean one, or a message that names the cause. Both
//! hosts agree.

use std::io::Write;

use itertools::Itertools;

use crate::support::{Host, Project, assert_contains, items, rendered, text};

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

/// A file, and the call of `read_files` that reads it.
struct Input {
    name: &'static str,
    bytes: Vec<u8>,
    options: Option<&'static str>,
}

/// What reading a file gave.
struct Reading {
    /// Each row, as its values with spaces between.
    rows: Vec<String>,
    /// All diagnostics, as the terminal shows them.
    said: String,
}

fn file(name: &'static str, bytes: impl Into<Vec<u8>>) -> Input {
    Input {
        name,
        bytes: bytes.into(),
        options: None,
    }
}

fn csv(bytes: impl Into<Vec<u8>>) -> Input {
    file("a.csv", bytes)
}

impl Input {
    fn with(mut self, options: &'static str) -> Self {
        self.options = Some(options);
        self
    }

    fn read_in(&self, project: &mut Project, columns: &str) -> Reading {
        project.put(self.name, &self.bytes);
        let arguments = match self.options {
            Some(options) => format!("'{}', {options}", self.name),
            None => format!("'{}'", self.name),
        };
        let query = format!("SELECT {columns} FROM read_files({arguments})");
        let response = project.sql_response(&query);
        let rows = items(&response["answer"])
            .flat_map(|outcome| items(&outcome["rows"]))
            .map(|row| items(row).map(text).join(" "))
            .collect();
        let said = rendered(&response).join("\n");
        Reading { rows, said }
    }

    /// Reads the file natively, in a project of its own.
    fn read(&self, columns: &str) -> Reading {
        self.read_in(&mut Project::new(Host::Journal), columns)
    }
}

fn hosts() -> [Project; 2] {
    [Host::Journal, Host::Wasm].map(Project::new)
}

/// The forms of [`CLEAN`], each with the option that a note must name where Databricks would need
/// one.
fn forms_of_csv() -> [(Input, &'static str); 16] {
    let tabs = CLEAN.replace(',', "\t");
    let semicolons = CLEAN.replace(',', ";");
    let european = semicolons.replace('.', ",");
    let little_endian = utf16(CLEAN, u16::to_le_bytes);
    let big_endian = utf16(CLEAN, u16::to_be_bytes);
    let blank_lines = format!("\n{}", CLEAN.replace('\n', "\n\n"));
    let empty_rows = CLEAN.replace('\n', "\n,,,\n");
    let titled = format!("Sales by city\n\n{CLEAN}");
    let padded = CLEAN.replace("id,city", " id , city ");
    let sheet = utf16(&format!("Sales by city\t\t\t\r\n{tabs}"), u16::to_le_bytes);
    [
        (file("clean.csv", CLEAN), ""),
        (file("semicolons.csv", semicolons), "sep => ';'"),
        (file("tabs.csv", tabs), r"sep => '\t'"),
        (file("pipes.csv", CLEAN.replace(',', "|")), "sep => '|'"),
        (file("mark.csv", format!("\u{feff}{CLEAN}")), ""),
        (file("little.csv", little_endian), "encoding => 'UTF-16'"),
        (file("big.csv", big_endian), "encoding => 'UTF-16'"),
        (file("crlf.csv", CLEAN.replace('\n', "\r\n")), ""),
        (file("blank.csv", blank_lines), ""),
        (
            file("empty.csv", empty_rows),
            "rows of only separators are skipped",
        ),
        (file("european.csv", european), "locale => 'de-DE'"),
        (file("title.csv", titled), "skipRows => 1"),
        (
            file("spaces.csv", padded),
            "ignoreLeadingWhiteSpace => true",
        ),
        (
            file("capitals.csv", CLEAN.replace("id,city", "ID,City")),
            "",
        ),
        (file("packed.csv.gz", gzip(CLEAN)), ""),
        (file("sheet.csv", sheet), "sep"),
    ]
}

#[test]
fn every_form_of_csv_gives_the_same_rows() {
    let columns = "id + 1, city, zip, price, _rescued_data";
    let wanted = ["2 Köln 05067 1.5 NULL", "3 Oslo 00150 20.0 NULL"];
    for mut project in hosts() {
        for (input, note) in forms_of_csv() {
            let name = input.name;
            let Reading { rows, said } = input.read_in(&mut project, columns);
            assert_eq!(rows, wanted, "{name}: {said}");
            if note.is_empty() {
                assert_eq!(said, "", "{name}");
            } else {
                assert!(said.contains(note), "{name}: {said}");
            }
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
        let Reading { rows, said } = csv(content).read("id, price");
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
            let reading = file("a.json", bytes.clone()).read_in(&mut project, "id, city");
            assert_eq!(reading.rows, ["1 Köln", "2 Oslo"]);
        }
    }
}

#[test]
fn a_key_matches_in_any_letter_case_and_is_rescued_in_its_own() {
    let content = "{\"id\": 1}\n{\"ID\": 2}\n{\"ID\": \"x\"}\n";
    let input = file("a.json", content).with("schemaHints => 'id INT'");
    let rescued = r#"NULL {"ID":"x","_file_path":"a.json"}"#;
    assert_eq!(input.read("*").rows, ["1 NULL", "2 NULL", rescued]);
}

#[test]
fn options_win_over_what_is_detected() {
    let cases: [(Input, &[&str]); 7] = [
        (csv("a;b\n1;2\n").with("sep => ','"), &["1;2"]),
        (csv("a||b\n1|x||2\n").with("sep => '||'"), &["1|x 2"]),
        (csv("a,b\n1,2\n").with("header => false"), &["a b", "1 2"]),
        (
            csv("a,b\n1,\"x\ny\"\n").with("multiLine => true"),
            &["1 x\ny"],
        ),
        (
            csv(latin1("a,b\n1,Köln\n")).with("encoding => 'windows-1252'"),
            &["1 Köln"],
        ),
        (
            csv("a,b\n01/02/2025,1\n").with("dateFormat => 'MM/dd/yyyy'"),
            &["2025-01-02 1"],
        ),
        (
            csv("a,b\n2025-01-31 09:00:00,1\n").with("timeZone => 'Europe/Oslo'"),
            &["2025-01-31 08:00:00 1"],
        ),
    ];
    for mut project in hosts() {
        for (input, wanted) in &cases {
            let Reading { rows, said } = input.read_in(&mut project, "* EXCEPT (_rescued_data)");
            assert_eq!(rows, *wanted, "{said}");
            assert_eq!(said, "");
        }
    }
}

/// A file with a doubtful value, the one row that it gives, and what must be said of it.
struct Doubt {
    input: Input,
    row: &'static str,
    cause: &'static str,
}

fn doubts() -> [Doubt; 11] {
    [
        Doubt {
            input: csv("a,b\n1,\"x\ny\"\n"),
            row: "1 x\ny NULL",
            cause: "multiLine => true",
        },
        Doubt {
            input: csv("a,b\n1,01/02/2025\n"),
            row: "1 01/02/2025 NULL",
            cause: "dateFormat",
        },
        Doubt {
            input: csv("a,b\n1,31 Jan 2025\n"),
            row: "1 2025-01-31 NULL",
            cause: "dateFormat => 'd MMM yyyy'",
        },
        Doubt {
            input: csv("a;b\n1;2,500\n"),
            row: "1 2,500 NULL",
            cause: "'2,500' can mean two things",
        },
        Doubt {
            input: csv("a;b\n1;2.500\n"),
            row: "1 2.500 NULL",
            cause: "'2.500' can mean two things",
        },
        Doubt {
            input: csv("a,b\n1,31/01/25\n"),
            row: "1 31/01/25 NULL",
            cause: "dateFormat => 'd/M/yy'",
        },
        Doubt {
            input: csv("1,x\n2,y\n"),
            row: "2 y NULL",
            cause: "looks like data",
        },
        Doubt {
            input: csv("a,b\n1,\"x\n"),
            row: "1 x NULL",
            cause: "a quote opens here and is not closed",
        },
        Doubt {
            input: csv("a,b\n1\n"),
            row: "1 NULL NULL",
            cause: "a.csv:2: the row has 1 value",
        },
        Doubt {
            input: csv("a,b\n1,x\n").with("schemaHints => 'b INT'"),
            row: r#"1 NULL {"b":"x","_file_path":"a.csv"}"#,
            cause: "a.csv:2: \"x\"",
        },
        Doubt {
            input: csv("a,b\n1,x\n").with("schema => 'a INT, b INT, _corrupt_record STRING'"),
            row: "1 NULL 1,x",
            cause: "the column `b`",
        },
    ]
}

#[test]
fn doubtful_values_are_kept_and_named() {
    for mut project in hosts() {
        for Doubt { input, row, cause } in doubts() {
            let Reading { rows, said } = input.read_in(&mut project, "*");
            assert_eq!(rows, [row], "{said}");
            assert_contains(&said, &[cause]);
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
        assert_contains(&csv(content).read("*").said, &[cause]);
    }
    let only_data = csv("land,2020,2021\nA,n/a,1\nB,5,6\nC,7,8\n");
    assert_eq!(only_data.read("*").said, "");
}

#[test]
fn a_warning_about_a_total_does_not_hide_one_about_a_column_of_that_name() {
    let input =
        csv("id,amount,total\n1,5,x\n2,6,1\nTotal,11,\n,,\n").with("schemaHints => 'total INT'");
    assert_contains(
        &input.read("*").said,
        &["looks like a total", "the column `total`"],
    );
}

#[test]
fn a_workbook_gives_the_rows_of_one_sheet() {
    let workbook = || file("a.xlsx", *include_bytes!("fixtures/workbook.xlsx"));
    for mut project in hosts() {
        let first = workbook().read_in(&mut project, "id, city, zip, price");
        assert_eq!(first.rows, ["1 Köln 05067 1.5", "2 Oslo 00150 20.0"]);
        assert_contains(
            &first.said,
            &["only its first sheet is read, of Sales, Day's log"],
        );

        let log = workbook().with("dataAddress => \"day's log\"");
        let typed = log.read_in(&mut project, "day + 1, minute(at), NOT is_open, note, sum");
        let expected = [
            "2025-02-02 30 false a \"b\",\nc\\ 0.3",
            "2025-03-05 0 true NULL NULL",
        ];
        assert_eq!(typed.rows, expected);

        let range = workbook().with("dataAddress => 'Sales!B4:C6', headerRows => 0");
        let cells = range.read_in(&mut project, "_c0, _c1");
        assert_eq!(cells.rows, ["Köln 05067", "Oslo 00150"]);

        let missing = workbook().with("dataAddress => 'Costs'");
        let said = missing.read_in(&mut project, "*").said;
        assert_contains(&said, &["its sheets are Sales, Day's log"]);
    }
}

#[test]
fn refusals_name_the_cause() {
    let workbook = b"PK\x03\x04\x14\0";
    let too_wide = (0..30_000).map(|n| format!("c{n}")).join(",");
    let too_deep = format!("{}1{}", "{\"a\":".repeat(100_000), "}".repeat(100_000));
    let cases: [(Input, &[&str]); 8] = [
        (
            csv(latin1(CLEAN)),
            &["a.csv:2: this is not UTF-8", "encoding =>"],
        ),
        (
            csv("a,b\n1,x\n").with("schema => 'a INT, b INT'"),
            &["a.csv:2", "the column `b`"],
        ),
        (csv("a,b\n1,\0\n"), &["a.csv:2: there is a NUL byte"]),
        (csv(workbook), &["Excel", "the format `excel`"]),
        (
            file("a.xlsx", workbook),
            &["a.xlsx cannot be read as an Excel workbook"],
        ),
        (file("a.csv.gz", &gzip(CLEAN)[..30]), &["a.csv.gz:1"]),
        (csv(too_wide), &["more than 20480 columns"]),
        (file("a.json", too_deep), &["64 levels"]),
    ];
    for mut project in hosts() {
        for (input, causes) in &cases {
            let Reading { rows, said } = input.read_in(&mut project, "*");
            assert!(rows.is_empty(), "{causes:?}: {said}");
            assert_contains(&said, causes);
        }
    }
}

#[test]
fn a_vast_field_is_refused() {
    let content = format!("a,b\n1,{}\n", "x".repeat(65 << 20));
    let said = csv(content).read("a").said;
    assert_contains(&said, &["a.csv:2: the row is larger than 64 MB"]);
}

/// The file is far larger than the sample, a piece and a block.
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
