//! The lessons with their lakehouse in a bucket, on real servers that listen on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::lessons::follow_in;
use crate::support::binary::Shell;
use crate::support::{ALLOW_ANY_RETENTION, assert_contains, repository, text};

/// An object store that runs for as long as the test does.
struct Server {
    process: Child,
    url: String,
    /// The variables with which a client finds it and signs in.
    environment: Vec<(String, String)>,
    _folder: TempDir,
}

impl Server {
    fn start(kind: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut process = Command::new("python3")
            .arg(repository().join("tests/support/store_server.py"))
            .arg(kind)
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let first_line = lines.next().expect("the server did not start").unwrap();
        let facts: Value = serde_json::from_str(&first_line).unwrap();
        let mut environment = Vec::new();
        for (name, value) in facts["env"].as_object().unwrap() {
            environment.push((name.clone(), text(value)));
        }
        Self {
            process,
            url: text(&facts["url"]),
            environment,
            _folder: folder,
        }
    }

    fn shell(&self) -> Shell {
        let mut shell = Shell::new();
        shell.environment.clone_from(&self.environment);
        shell
    }

    /// A machine that has nothing but an example's files.
    fn machine(&self, example: &str) -> Shell {
        let shell = self.shell();
        shell.copy(&format!("examples/{example}"), ".");
        let mut settings = shell.read("pipeline.yml");
        settings += &format!("\nstorage: {}/{example}\n", self.url);
        shell.write("pipeline.yml", &settings);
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
    let shell = server.shell();
    let url = &server.url;
    let settings = format!("name: ticks\nstorage: {url}/a folder/ticks");
    shell.write("pipeline.yml", &settings);
    let put = r#"dbutils.fs.put("/Volumes/main/default/landing/1.csv", "n\n1\n2\n")"#;
    shell.write("put.py", put);
    shell.write(
        "transformations/ticks.sql",
        "CREATE STREAMING TABLE ticks PARTITIONED BY (day) AS
         SELECT n, 'a b/c%' AS day
         FROM STREAM read_files('/Volumes/main/default/landing', format => 'csv');
         CREATE MATERIALIZED VIEW copied AS SELECT * FROM many",
    );
    let inserts = "INSERT INTO many VALUES 1;".repeat(21);
    shell.sql(&format!(
        "CREATE VOLUME landing LOCATION '{url}/landing'; CREATE TABLE many (n INT); {inserts}"
    ));
    shell.ok(&["exec", "put.py"]);
    shell.refreshes();

    shell.sql(&format!(
        "OPTIMIZE many;
         {ALLOW_ANY_RETENTION};
         VACUUM many RETAIN 0 HOURS;
         VACUUM ticks RETAIN 0 HOURS"
    ));
    assert_eq!(shell.refreshes(), ["none", "none"]);
    let totals = shell.csv(
        "SELECT sum(n) AS n, max(day) AS day, (SELECT count(*) FROM copied) AS copied FROM ticks",
    );
    assert_eq!(totals, "n,day,copied\n3,a b/c%,21\n");
}

fn of_racing_writers_each_commits_or_says_so(shell: &Shell) {
    shell.sql("CREATE TABLE raced (n INT)");
    let insert = || shell.lakeloom(&["sql", "INSERT INTO raced VALUES 1"]);
    let outputs = std::thread::scope(|scope| {
        let writers = [insert; 6].map(|insert| scope.spawn(insert));
        writers.map(|writer| writer.join().unwrap())
    });
    let mut commits = 0;
    for output in outputs {
        if output.status == 0 {
            commits += 1;
        } else {
            assert_contains(&output.stderr, &["another writer"]);
        }
    }
    assert!(commits > 0);
    let count = shell.csv("SELECT count(*) AS n FROM raced");
    assert_eq!(count, format!("n\n{commits}\n"));
}

fn secrets_stay_out_of_errors(mut shell: Shell) {
    const WRONG_KEY: &str = "d3Jvbmcta2V5LXRoYXQtaXMtc2VjcmV0";
    shell.environment.retain(|(name, _)| !name.contains("KEY"));
    shell.set_variable("AWS_ACCESS_KEY_ID", WRONG_KEY);
    shell.set_variable("AWS_SECRET_ACCESS_KEY", WRONG_KEY);
    let signature = format!("sv=2022-11-02&sp=r&sig={WRONG_KEY}");
    shell.set_variable("AZURE_STORAGE_SAS_KEY", signature);

    let output = shell.lakeloom(&["run", "--json"]);
    output.assert_status(1);
    let said = output.both_streams();
    assert!(!said.contains(WRONG_KEY), "{said}");
}

#[test]
fn on_s3() {
    check("s3");
}

#[test]
fn on_azure() {
    check("azure");
}
