//! A commit as Delta's actions, and back.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use deltalake::kernel::{Action, Add, AddCDCFile, CommitInfo, Remove, Transaction};
use lakeloom_core::table_log::{Commit, DataFile, PRIVATE_FOLDER};
use lakeloom_sql::diagnostic::Result;
use serde_json::{Value, json};

use super::errors::invalid;
use super::files::{LoggedFile, descriptor};
use super::spellings::Spellings;

/// The application of the `txn` action whose version names the file of a dataset's progress. That
/// action survives checkpoints.
pub(super) const APPLICATION: &str = "lakeloom";

/// The start of `engineInfo` in Lakeloom's own commits.
const ENGINE: &str = "Lakeloom/";
/// The field of `commitInfo` for the commit's id. Spark has this field too.
const ID: &str = "txnId";
/// The field of `commitInfo` for the commit's counts.
const METRICS: &str = "operationMetrics";
/// The field of `commitInfo` that lists the change files of a table without a change feed, where
/// `cdc` actions are not allowed.
const PRIVATE_CHANGES: &str = "lakeloomChanges";
/// The key of what a dataset's flows have read.
const INTAKES: &str = "lakeloomIntakes";

/// The actions of a commit on top of `read_version`, apart from those of its metadata.
pub(super) fn write(commit: &Commit, read_version: Option<u64>) -> Vec<Action> {
    let data_change = !commit.keeps_rows;
    let now = Utc::now().timestamp_millis();
    let is_private = |file: &&DataFile| file.path.starts_with(PRIVATE_FOLDER);
    let (private, public): (Vec<_>, Vec<_>) = commit.changes.iter().partition(is_private);

    let mut actions = vec![Action::CommitInfo(write_info(
        commit,
        read_version,
        &private,
    ))];
    for file in &commit.removed {
        actions.push(Action::Remove(Remove {
            path: file.path.clone(),
            data_change,
            deletion_timestamp: Some(now),
            extended_file_metadata: Some(true),
            partition_values: Some(partition_values(file)),
            size: Some(file.size as i64),
            deletion_vector: descriptor(file),
            ..Remove::default()
        }));
    }
    for file in &commit.added {
        actions.push(Action::Add(Add {
            path: file.path.clone(),
            partition_values: partition_values(file),
            size: file.size as i64,
            modification_time: file.added_at.unwrap_or(now),
            data_change,
            stats: file.stats.clone(),
            deletion_vector: descriptor(file),
            ..Add::default()
        }));
    }
    actions.extend(public.into_iter().map(change_action));
    if let Some(progress) = commit.progress {
        actions.push(Action::Txn(Transaction::new(APPLICATION, progress)));
    }
    actions
}

/// The text of a commit's file.
pub(super) fn as_lines(actions: &[Action], spellings: &Spellings) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    for action in actions {
        let written = match spellings.respelled(action) {
            Some(json) => serde_json::to_writer(&mut lines, &json),
            None => serde_json::to_writer(&mut lines, action),
        };
        written.map_err(invalid)?;
        lines.push(b'\n');
    }
    Ok(lines)
}

fn change_action(file: &DataFile) -> Action {
    Action::Cdc(AddCDCFile {
        path: file.path.clone(),
        size: file.size as i64,
        partition_values: partition_values(file),
        data_change: false,
        tags: None,
    })
}

fn partition_values(file: &DataFile) -> HashMap<String, Option<String>> {
    file.partition_values.clone().into_iter().collect()
}

fn write_info(
    commit: &Commit,
    read_version: Option<u64>,
    private_changes: &[&DataFile],
) -> CommitInfo {
    let metrics = commit.metrics.iter();
    let metrics = metrics.map(|(name, value)| (name.clone(), value.to_string().into()));
    let mut info = HashMap::from([(METRICS.to_owned(), Value::Object(metrics.collect()))]);
    if !private_changes.is_empty() {
        info.insert(PRIVATE_CHANGES.to_owned(), json!(private_changes));
    }
    if let Some(id) = &commit.id {
        info.insert(ID.to_owned(), json!(id));
    }
    if let Some(intakes) = &commit.intakes {
        info.insert(INTAKES.to_owned(), intakes.clone());
    }
    let parameters = commit.parameters.clone().into_iter();
    CommitInfo {
        user_name: commit.user.clone(),
        user_metadata: commit.user_metadata.clone(),
        timestamp: Some(commit.timestamp.timestamp_millis()),
        operation: Some(commit.operation.clone()),
        operation_parameters: Some(parameters.map(|(name, text)| (name, text.into())).collect()),
        read_version,
        engine_info: Some(format!("{ENGINE}{}", env!("CARGO_PKG_VERSION"))),
        info,
        ..CommitInfo::default()
    }
}

/// Gives what the readers of a table's history need: a commit's files, progress and summary.
pub(super) fn read(actions: Vec<Action>) -> Result<Commit> {
    let mut commit = Commit {
        keeps_rows: true,
        foreign_engine: Some(String::new()),
        ..Commit::default()
    };
    for action in actions {
        match action {
            Action::Add(add) => {
                commit.keeps_rows &= !add.data_change;
                let file = LoggedFile::from(add).for_core()?;
                commit.added.push(file);
            }
            Action::Remove(remove) => {
                commit.keeps_rows &= !remove.data_change;
                let file = LoggedFile::from(remove).for_core()?;
                commit.removed.push(file);
            }
            Action::Cdc(change) => {
                let file = LoggedFile::from(change).for_core()?;
                commit.changes.push(file);
            }
            Action::CommitInfo(summary) => read_info(summary, &mut commit),
            Action::Txn(txn) if txn.app_id == APPLICATION => commit.progress = Some(txn.version),
            _ => {}
        }
    }
    Ok(commit)
}

/// Fills in what a `commitInfo` action says. Another engine may have left out any of it.
fn read_info(summary: CommitInfo, commit: &mut Commit) {
    let millis = summary.in_commit_timestamp.or(summary.timestamp);
    let timestamp = millis.and_then(DateTime::from_timestamp_millis);
    commit.timestamp = timestamp.unwrap_or_default();
    commit.operation = summary.operation.unwrap_or_default();
    let engine = summary.engine_info.unwrap_or_default();
    commit.foreign_engine = (!engine.starts_with(ENGINE)).then_some(engine);
    commit.user = summary.user_name;
    commit.user_metadata = summary.user_metadata;
    for (name, value) in summary.operation_parameters.into_iter().flatten() {
        match value {
            Value::Null => {}
            Value::String(text) => drop(commit.parameters.insert(name, text)),
            other => drop(commit.parameters.insert(name, other.to_string())),
        }
    }

    let mut info = summary.info;
    commit.id = info.get(ID).and_then(Value::as_str).map(str::to_owned);
    commit.intakes = info.remove(INTAKES);
    commit.metrics.clear();
    if let Some(Value::Object(metrics)) = info.remove(METRICS) {
        for (name, value) in metrics {
            if let Some(number) = read_metric(&value) {
                commit.metrics.insert(name, number);
            }
        }
    }
    if let Some(files) = info.remove(PRIVATE_CHANGES)
        && let Ok(files) = serde_json::from_value::<Vec<DataFile>>(files)
    {
        commit.changes.extend(files);
    }
}

/// A count, which may be written as a number or as text.
fn read_metric(value: &Value) -> Option<u64> {
    match value {
        Value::String(text) => text.parse().ok(),
        other => other.as_u64(),
    }
}
