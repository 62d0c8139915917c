//! The paths of Windows, on a host in memory whose project lies on a drive.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakeloom::machine::block_on;
use lakeloom_core::host::{Host, Interpreter, Location, Locator};
use lakeloom_core::protocol::Sessions;
use lakeloom_core::table_log::{Journal, TableStore};
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::secrets::Secrets;
use object_store::memory::InMemory;
use serde_json::{Value, json};
use url::Url;

use crate::support::{errors, items, text};

#[derive(Default)]
struct Drives(Arc<InMemory>);

impl Locator for Drives {
    fn locate(&self, url: &Url) -> Result<Location> {
        Location::new(self.0.clone(), url)
    }
}

impl Host for Drives {
    fn tables(&self) -> Arc<dyn TableStore> {
        Arc::new(Journal)
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn parallelism(&self) -> usize {
        1
    }

    fn can_spill(&self) -> bool {
        false
    }

    fn python(&self, _: &Location, _: &Secrets) -> Result<Box<dyn Interpreter>> {
        bail!(Python, "there is none")
    }
}

/// The response to statements in `C:\shop`, and the paths of all files afterwards.
fn run(files: &[(&str, &str)], statements: &str) -> (Value, Vec<String>) {
    let host = Arc::new(Drives::default());
    let at = |path: &str| {
        host.locate(&Url::parse(&format!("file:///{path}")).unwrap())
            .unwrap()
    };
    let request = json!({"type": "sql", "text": statements}).to_string();
    let play = || async {
        for (path, text) in files {
            at(path).write(text.to_string()).await.unwrap();
        }
        let mut sessions = Sessions::default();
        let response = sessions
            .respond(host.clone(), at("C:/shop"), &request, Arc::new(|_| {}))
            .await;
        let paths = at("")
            .list()
            .await
            .unwrap()
            .into_iter()
            .map(|file| file.location.to_string());
        (serde_json::from_str(&response).unwrap(), paths.collect())
    };
    block_on(play).unwrap()
}

#[test]
fn each_spelling_of_a_path_finds_its_file() {
    let files = [
        ("C:/shop/in/a.csv", "own"),
        ("D:/data/b.csv", "other drive"),
        ("C:/tmp/c.csv", "own drive"),
        ("C:/shop/dbfs/tmp/c.csv", "dbfs"),
    ];
    for (path, content) in [
        (r"in\a.csv", "own"),
        (r"in\*.csv", "own"),
        (r"C:\shop\in", "own"),
        (r"d:\data\b.csv", "other drive"),
        ("D:/data", "other drive"),
        ("file:///D:/data/b.csv", "other drive"),
        ("file:/tmp/c.csv", "own drive"),
        ("/tmp/c.csv", "dbfs"),
    ] {
        let (response, _) = run(&files, &format!("SELECT value FROM text.`{path}`"));
        assert_eq!(
            response["answer"][0]["rows"],
            json!([[content]]),
            "{path}: {response}"
        );
    }
}

#[test]
fn a_share_without_a_drive_is_refused_by_name() {
    let (response, _) = run(&[], r"SELECT * FROM text.`\\server\share\a.csv`");
    assert!(
        errors(&response).any(|error| text(&error["message"]).contains("network share")),
        "{response}"
    );
}

#[test]
fn a_partitions_folder_has_a_name_that_windows_keeps() {
    let (response, paths) = run(
        &[],
        "CREATE TABLE t (n INT, firm STRING) USING csv PARTITIONED BY (firm) LOCATION 'out';
         INSERT INTO t VALUES (1, '<Acme> Inc.');
         SELECT firm FROM t",
    );
    let last = items(&response["answer"]).last().unwrap();
    assert_eq!(last["rows"], json!([["<Acme> Inc."]]), "{response}");
    assert!(
        paths
            .iter()
            .any(|path| path.starts_with("C:/shop/out/firm=%3CAcme%3E%20Inc%2E/")),
        "{paths:?}"
    );
}
