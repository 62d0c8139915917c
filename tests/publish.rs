//! `lakeloom publish`, around a stand-in for the playground. web/tests/published.spec.ts has the real one.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::binary::Shell;

fn teacher() -> Shell {
    let mut shell = Shell::new();
    shell.write(".site/index.html", "page");
    shell.write(".site/packages/faker-1-py3-none-any.whl", "ours");
    shell.set_variable("LAKELOOM_SITE", shell.path(".site").display());
    shell
}

fn json_in(shell: &Shell, path: &str) -> Value {
    serde_json::from_str(&shell.read(path)).unwrap()
}

fn names_in(shell: &Shell, zip: &str) -> Vec<String> {
    let archive = zip::ZipArchive::new(File::open(shell.path(zip)).unwrap()).unwrap();
    let mut names: Vec<_> = archive.file_names().map(str::to_owned).collect();
    names.sort();
    names
}

#[test]
fn each_folder_with_a_lesson_is_published_with_its_data_and_without_its_tables() {
    let shell = teacher();
    shell.write("1 Load/lesson.md", "# Loading\n");
    shell.write("1 Load/landing/a.csv", "id\n1\n");
    shell.write("1 Load/.env", "TOKEN=1");
    shell.write("2-join/lesson.md", "# Joining\n");
    shell.write("answers.txt", "42");
    shell.write("packages/faker-2-py3-none-any.whl", "theirs");
    shell.ok(&["-C", "1 Load", "sql", "CREATE TABLE t AS SELECT 1 AS a"]);
    shell.ok(&["publish", "site"]);

    let lessons = json!([
        {"name": "1-load", "title": "Loading", "zip": "course/1-load.zip"},
        {"name": "2-join", "title": "Joining", "zip": "course/2-join.zip"},
    ]);
    assert_eq!(json_in(&shell, "site/course.json")["lessons"], lessons);
    assert_eq!(
        names_in(&shell, "site/course/1-load.zip"),
        ["landing/a.csv", "lesson.md"]
    );
    let wheels = json!(["faker-2-py3-none-any.whl", "faker-1-py3-none-any.whl"]);
    assert_eq!(json_in(&shell, "site/packages/index.json"), wheels);
}

#[test]
fn a_second_publish_replaces_only_the_first_and_does_not_take_it_in() {
    let shell = teacher();
    shell.write("shop/lesson.md", "# Shop\n");
    shell.ok(&["-C", "shop", "publish", "site"]);
    shell.write("shop/site/CNAME", "mine");
    shell.ok(&["-C", "shop", "publish", "site"]);
    assert_eq!(names_in(&shell, "shop/site/course/shop.zip"), ["lesson.md"]);
    assert_eq!(shell.read("shop/site/CNAME"), "mine");

    shell.write("blog/index.html", "mine");
    let refused = shell.lakeloom(&["-C", "shop", "publish", "../blog"]);
    assert!(
        refused.stderr.contains("has not written"),
        "{}",
        refused.stderr
    );
    assert_eq!(shell.read("blog/index.html"), "mine");
}

#[test]
fn a_secret_is_not_published() {
    let shell = teacher();
    shell.write(
        "pipeline.yml",
        "configuration:\n  secrets.db.password: hunter22\n",
    );
    let refused = shell.lakeloom(&["publish", "site"]);
    refused.assert_status(1);
    assert!(
        refused
            .stderr
            .contains("holds the value of `secrets.db.password`")
    );
    assert!(!shell.path("site").exists());
}
