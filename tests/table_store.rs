//! What both table stores must do alike.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use datafusion::arrow::datatypes::DataType;
use itertools::{Itertools, iproduct};
use lakeloom::delta::Delta;
use lakeloom::machine::{Machine, block_on};
use lakeloom_core::host::{Host as _, Location};
use lakeloom_core::table_log::{ColumnMeta, Commit, Journal, Metadata, Snapshot, TableStore};
use lakeloom_sql::diagnostic::{Kind, Result};
use proptest::collection::{btree_map, vec};
use proptest::prelude::{Strategy, prop_assert_eq, prop_oneof};
use proptest::test_runner::TestCaseResult;

use crate::support::{Host, Project, Vectors, seeded};

const STORES: [Host; 2] = [Host::Delta, Host::Journal];

#[test]
fn of_two_writers_from_one_version_the_second_is_refused() {
    for host in STORES {
        let project = Project::new(host);
        let Project::Native {
            folder, machine, ..
        } = &project
        else {
            unreachable!()
        };
        let root = machine
            .folder(folder.path())
            .unwrap()
            .join("table")
            .unwrap();
        let store = machine.tables();
        block_on(|| race(&*store, &root, host)).unwrap();
    }
}

async fn race(store: &dyn TableStore, root: &Location, host: Host) {
    let mut base = None;
    // The first race is to create the table. The later ones cross a checkpoint.
    for version in 0..4 {
        let mut metadata = Metadata::new(vec![ColumnMeta::new("id", DataType::Int32)]);
        let properties = &mut metadata.properties;
        properties.insert("delta.checkpointInterval".into(), "2".into());
        let commit = |progress| Commit {
            metadata: Some(metadata.clone()),
            progress,
            ..Commit::default()
        };
        let winner = commit((version == 0).then_some(7));
        let loser = commit(Some(8));

        let won = store.commit(root, base.as_ref(), winner).await.unwrap();
        let Err(refusal) = store.commit(root, base.as_ref(), loser).await else {
            panic!("{host:?} took both commits");
        };
        assert_eq!(refusal.kind, Kind::Conflict, "{host:?}");
        base = Some(won);

        let latest = store.snapshot(root, None).await.unwrap().unwrap();
        assert_eq!(latest.version, version, "{host:?}");
        assert_eq!(store.progress(&latest).await.unwrap(), Some(7), "{host:?}");
    }
}

/// A key and its value.
type Row = (u8, u8);

/// A change to the table `t`.
#[derive(Debug, Clone)]
enum Step {
    Insert(Vec<Row>),
    /// Adds one to the value of each key below this one.
    AddOneBelow(u8),
    DeleteValue(u8),
    /// Replaces or adds each key's value, and deletes the key where the value is 0.
    Merge(BTreeMap<u8, u8>),
}

fn values(rows: impl IntoIterator<Item = Row>) -> String {
    rows.into_iter()
        .map(|(key, value)| format!("({key}, {value})"))
        .join(", ")
}

impl Step {
    fn sql(&self) -> String {
        match self {
            Self::Insert(rows) => format!("INSERT INTO t VALUES {}", values(rows.clone())),
            Self::AddOneBelow(key) => format!("UPDATE t SET value = value + 1 WHERE key < {key}"),
            Self::DeleteValue(value) => format!("DELETE FROM t WHERE value = {value}"),
            Self::Merge(rows) => format!(
                "MERGE INTO t USING VALUES {} AS s(key, value) ON t.key = s.key
                 WHEN MATCHED AND s.value = 0 THEN DELETE
                 WHEN MATCHED THEN UPDATE SET *
                 WHEN NOT MATCHED AND s.value > 0 THEN INSERT *",
                values(rows.clone())
            ),
        }
    }

    /// The model: makes the same change to a plain list.
    fn apply(&self, rows: &mut Vec<Row>) {
        match self {
            Self::Insert(new) => rows.extend(new),
            Self::AddOneBelow(limit) => {
                for (key, value) in rows {
                    if *key < *limit {
                        *value += 1;
                    }
                }
            }
            Self::DeleteValue(unwanted) => rows.retain(|(_, value)| value != unwanted),
            Self::Merge(source) => {
                for (&key, &value) in source {
                    let matches = rows.iter().filter(|(known, _)| *known == key).count();
                    rows.retain(|(known, _)| *known != key);
                    if value > 0 {
                        rows.extend(vec![(key, value); matches.max(1)]);
                    }
                }
            }
        }
    }
}

/// The rows that the change feed of `t` has added and not taken away again.
const SUM_OF_CHANGES: &str = "
    SELECT key, value FROM table_changes('t', 0)
    WHERE _change_type IN ('insert', 'update_postimage')
    EXCEPT ALL
    SELECT key, value FROM table_changes('t', 0)
    WHERE _change_type IN ('delete', 'update_preimage')
    ORDER BY 1, 2";

/// The ways in which `t` may be stored.
const LAYOUTS: [&str; 4] = [
    "",
    "PARTITIONED BY (value)",
    "CLUSTER BY (value, key)",
    "TBLPROPERTIES (delta.enableChangeDataFeed = true)",
];

fn follows_the_model(host: Host, layout: &str, vectors: Vectors, steps: &[Step]) -> TestCaseResult {
    let mut rows = vec![(1, 1), (8, 2), (1, 1), (7, 1), (2, 2), (9, 1)];
    // Random steps often take too much of a file to leave a vector, and this one never does.
    let first_step = Step::Merge(BTreeMap::from([(9, 0)]));
    let steps = [&[first_step][..], steps].concat();

    let mut project = Project::new(host);
    project.sql(&format!(
        "CREATE TABLE t (key INT, value INT) {layout} {}; INSERT INTO t VALUES {}",
        vectors.clause(),
        values(rows.clone())
    ));
    project.sql(&steps.iter().map(Step::sql).join(";\n"));

    for step in &steps {
        step.apply(&mut rows);
    }
    rows.sort();
    let expected = rows
        .iter()
        .map(|(key, value)| format!("{key}, {value}"))
        .collect_vec();
    let stored = project.sql("SELECT * FROM t ORDER BY key, value");
    let changes = project.sql(SUM_OF_CHANGES);
    let has_vectors = !project.folder_of("t").vector_files().is_empty();
    let table = format!("{host:?}, {vectors:?}, {layout}");
    prop_assert_eq!(&stored, &expected, "{}", table);
    prop_assert_eq!(&changes, &expected, "{}", table);
    prop_assert_eq!(has_vectors, vectors == Vectors::Forced, "{}", table);
    Ok(())
}

#[test]
fn statements_follow_a_plain_list_and_the_change_feed_adds_up_to_it() {
    let step = prop_oneof![
        vec((0..4u8, 0..3u8), 1..5).prop_map(Step::Insert),
        (0..5u8).prop_map(Step::AddOneBelow),
        (0..3u8).prop_map(Step::DeleteValue),
        btree_map(0..5u8, 0..3u8, 1..4).prop_map(Step::Merge),
    ];
    let tables = iproduct!(LAYOUTS, Vectors::BOTH).collect_vec();
    let steps_of_each = vec(vec(step, 4..9), tables.len());
    let check = |steps_of_each: Vec<Vec<Step>>| {
        for (&(layout, vectors), steps) in tables.iter().zip(&steps_of_each) {
            for host in STORES {
                follows_the_model(host, layout, vectors, steps)?;
            }
        }
        Ok(())
    };
    seeded(1).run(&steps_of_each, check).unwrap();
}

/// Sends each commit twice, as a client does that has had no answer.
struct Repeating(Box<dyn TableStore>);

#[async_trait]
impl TableStore for Repeating {
    async fn snapshot(&self, root: &Location, version: Option<u64>) -> Result<Option<Snapshot>> {
        self.0.snapshot(root, version).await
    }

    async fn progress(&self, snapshot: &Snapshot) -> Result<Option<i64>> {
        self.0.progress(snapshot).await
    }

    async fn commit_at(&self, root: &Location, version: u64) -> Result<Option<Commit>> {
        self.0.commit_at(root, version).await
    }

    async fn stored_at(&self, root: &Location, version: u64) -> Result<Option<DateTime<Utc>>> {
        self.0.stored_at(root, version).await
    }

    async fn commit(
        &self,
        root: &Location,
        base: Option<&Snapshot>,
        commit: Commit,
    ) -> Result<Snapshot> {
        self.0.commit(root, base, commit.clone()).await?;
        self.0.commit(root, base, commit).await
    }
}

#[test]
fn a_commit_that_adds_no_file_knows_itself_when_it_is_sent_twice() {
    let stores: [Box<dyn TableStore>; 2] = [Box::new(Delta), Box::new(Journal)];
    for store in stores {
        let mut project = Project::on(Machine::with_tables(Arc::new(Repeating(store))));
        project.sql("CREATE TABLE t AS SELECT 1 AS n; DELETE FROM t WHERE n = 1");
        assert_eq!(
            project.sql("SELECT n, _change_type FROM table_changes('t', 1)"),
            ["1, delete"]
        );
    }
}
