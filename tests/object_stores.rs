//! The lessons with their lakehouse in a bucket, on real servers that listen on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::lessons::follow_in;
use crate::support::binary::Shell;
use crate::support::{repository, text};

struct Server {
    process: Child,
    url: String,
    environment: Vec<(String, String)>,
    _folder: TempDir,
}

impl Server {
    fn start(kind: &str) -> Self {
        let (folder, script) = (
            TempDir::new().unwrap(),
            repository().join("tests/support/store_server.py"),
        );
        let mut command = Command::new("python3");
        command
            .arg(script)
            .arg(kind)
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .expect("the server did not start");
        let facts: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let environment = facts["env"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| (name.clone(), text(value)));
        Self {
            process,
            url: text(&facts["url"]),
            environment: environment.collect(),
            _folder: folder,
        }
    }

    /// A machine that has nothing but an example's files.
    fn machine(&self, example: &str) -> Shell {
        let mut shell = Shell::new();
        shell.environment.clone_from(&self.environment);
        shell.copy(&format!("examples/{example}"), ".");
        let settings = std::fs::read_to_string(shell.path("pipeline.yml")).unwrap();
        shell.write(
            "pipeline.yml",
            &format!("{settings}\nstorage: {}/{example}\n", self.url),
        );
        shell
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input, at which it stops.
        self.process.wait().ok();
    }
}

fn check(kind: &str) {
    let server = Server::start(kind);
    let first = server.machine("lake-views");
    first.ok(&["exec", "setup.sql"]);
    follow_in(&first, "lake-views");
    follow_in(&server.machine("scd"), "scd");
    assert!(!first.path("lakehouse").exists());

    let second = server.machine("scd");
    assert!(second.refreshes().iter().all(|refresh| refresh == "none"));
    volumes_and_upkeep(&server);
    of_racing_writers_each_commits_or_says_so(&first);
    secrets_stay_out_of_errors(server.machine("scd"));
}

fn volumes_and_upkeep(server: &Server) {
    let mut shell = Shell::new();
    shell.environment.clone_from(&server.environment);
    shell.write(
        "pipeline.yml",
        &format!("name: ticks\nstorage: {}/a folder/ticks", server.url),
    );
    shell.write(
        "put.py",
        r#"dbutils.fs.put("/Volumes/main/default/landing/1.csv", "n\n1\n2\n")"#,
    );
    shell.write(
        "transformations/ticks.sql",
        "CREATE STREAMING TABLE ticks PARTITIONED BY (day) AS
         SELECT n, 'a b/c%' AS day FROM STREAM read_files('/Volumes/main/default/landing', format => 'csv');
         CREATE MATERIALIZED VIEW copied AS SELECT * FROM many",
    );
    let inserts = "INSERT INTO many VALUES 1;".repeat(21);
    shell.ok(&[
        "sql",
        &format!(
            "CREATE VOLUME landing LOCATION '{}/landing'; CREATE TABLE many (n INT); {inserts}",
            server.url
        ),
    ]);
    shell.ok(&["exec", "put.py"]);
    shell.refreshes();
    let check = "SET spark.databricks.delta.retentionDurationCheck.enabled = false";
    shell.ok(&[
        "sql",
        &format!("OPTIMIZE many; {check}; VACUUM many RETAIN 0 HOURS; VACUUM ticks RETAIN 0 HOURS"),
    ]);
    assert_eq!(shell.refreshes(), ["none", "none"]);
    assert_eq!(
        shell.csv("SELECT sum(n) AS n, max(day) AS day, (SELECT count(*) FROM copied) AS copied FROM ticks"),
        "n,day,copied\n3,a b/c%,21\n"
    );
}

fn of_racing_writers_each_commits_or_says_so(shell: &Shell) {
    shell.ok(&["sql", "CREATE TABLE raced (n INT)"]);
    let insert = || shell.call("lakeloom", &["sql", "INSERT INTO raced VALUES 1"]);
    let outputs = std::thread::scope(|scope| {
        [(); 6]
            .map(|()| scope.spawn(insert))
            .map(|it| it.join().unwrap())
    });
    let (won, lost): (Vec<_>, Vec<_>) = outputs.iter().partition(|output| output.status == 0);
    assert!(!won.is_empty());
    lost.iter().for_each(|output| {
        assert!(
            output.stderr.contains("another writer"),
            "{}",
            output.stderr
        )
    });
    assert_eq!(
        shell.csv("SELECT count(*) AS n FROM raced"),
        format!("n\n{}\n", won.len())
    );
}

fn secrets_stay_out_of_errors(mut shell: Shell) {
    let wrong = "d3Jvbmcta2V5LXRoYXQtaXMtc2VjcmV0";
    shell.environment.retain(|(name, _)| !name.contains("KEY"));
    let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
        .map(|name| (name.to_owned(), wrong.to_owned()));
    shell.environment.extend(keys);
    shell.environment.push((
        "AZURE_STORAGE_SAS_KEY".into(),
        format!("sv=2022-11-02&sp=r&sig={wrong}"),
    ));
    let output = shell.call("lakeloom", &["run", "--json"]);
    assert_eq!(output.status, 1);
    assert!(
        !(output.stdout + &output.stderr).contains(wrong),
        "{}",
        output.stderr
    );
}

#[test]
fn on_s3() {
    check("s3");
}

#[test]
fn on_azure() {
    check("azure");
}
