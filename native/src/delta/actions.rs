//! A commit as Delta's actions, and back.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use deltalake::kernel::{Action, Add, AddCDCFile, CommitInfo, Remove, Transaction};
use deltalake::logstore::LogStoreRef;
use lakeloom_core::table_log::{Commit, DataFile, PRIVATE_FOLDER};
use lakeloom_sql::diagnostic::Result;
use serde_json::{Value, json};

use super::files::{Logged, descriptor};

/// Spark has this field too.
const ID: &str = "txnId";
const METRICS: &str = "operationMetrics";
/// Lists the change files of a table without a change feed, where `cdc` actions are not allowed.
const PRIVATE_CHANGES: &str = "lakeloomChanges";

pub(super) fn write(commit: &Commit, read_version: Option<u64>) -> Vec<Action> {
    let (data_change, now) = (!commit.keeps_rows, Utc::now().timestamp_millis());
    let partition_values = |file: &DataFile| {
        file.partition_values
            .clone()
            .into_iter()
            .collect::<HashMap<_, _>>()
    };
    let (private, public): (Vec<_>, Vec<_>) = commit
        .changes
        .iter()
        .partition(|file| file.path.starts_with(PRIVATE_FOLDER));
    let metrics = commit
        .metrics
        .iter()
        .map(|(name, value)| (name.clone(), value.to_string().into()))
        .collect();
    let mut info = HashMap::from([(METRICS.to_owned(), Value::Object(metrics))]);
    info.extend((!private.is_empty()).then(|| (PRIVATE_CHANGES.to_owned(), json!(private))));
    info.extend(commit.id.iter().map(|id| (ID.to_owned(), json!(id))));
    let summary = Action::CommitInfo(CommitInfo {
        timestamp: Some(commit.timestamp.timestamp_millis()),
        operation: Some(commit.operation.clone()),
        operation_parameters: Some(HashMap::new()),
        read_version,
        engine_info: Some(concat!("Lakeloom/", env!("CARGO_PKG_VERSION")).into()),
        info,
        ..CommitInfo::default()
    });
    let removed = commit.removed.iter().map(|file| {
        Action::Remove(Remove {
            path: file.path.clone(),
            data_change,
            deletion_timestamp: Some(now),
            extended_file_metadata: Some(true),
            partition_values: Some(partition_values(file)),
            size: Some(file.size as i64),
            deletion_vector: descriptor(file),
            ..Remove::default()
        })
    });
    let added = commit.added.iter().map(|file| {
        Action::Add(Add {
            path: file.path.clone(),
            partition_values: partition_values(file),
            size: file.size as i64,
            modification_time: now,
            data_change,
            stats: file.stats.clone(),
            deletion_vector: descriptor(file),
            ..Add::default()
        })
    });
    let changes = public.into_iter().map(|file| {
        let (path, size) = (file.path.clone(), file.size as i64);
        Action::Cdc(AddCDCFile {
            path,
            size,
            partition_values: partition_values(file),
            data_change: false,
            tags: None,
        })
    });
    let progress = commit
        .progress
        .map(|id| Action::Txn(Transaction::new(super::APPLICATION, id)));
    [summary]
        .into_iter()
        .chain(removed)
        .chain(added)
        .chain(changes)
        .chain(progress)
        .collect()
}

/// Gives what the readers of a table's history need: its files, its progress and its summary.
pub(super) async fn read(actions: Vec<Action>, log: &LogStoreRef) -> Result<Commit> {
    let mut commit = Commit {
        keeps_rows: true,
        ..Commit::default()
    };
    for action in actions {
        match action {
            Action::Add(Add {
                path,
                size,
                partition_values,
                stats,
                deletion_vector,
                data_change,
                ..
            }) => {
                commit.keeps_rows &= !data_change;
                commit.added.push(
                    Logged {
                        path,
                        size,
                        partition_values,
                        stats,
                        deletion_vector,
                    }
                    .load(log)
                    .await?,
                );
            }
            Action::Remove(Remove {
                path,
                size,
                partition_values,
                deletion_vector,
                data_change,
                ..
            }) => {
                commit.keeps_rows &= !data_change;
                let (size, partition_values) =
                    (size.unwrap_or(0), partition_values.unwrap_or_default());
                commit.removed.push(
                    Logged {
                        path,
                        size,
                        partition_values,
                        stats: None,
                        deletion_vector,
                    }
                    .load(log)
                    .await?,
                );
            }
            Action::Cdc(AddCDCFile {
                path,
                size,
                partition_values,
                ..
            }) => {
                let file = Logged {
                    path,
                    size,
                    partition_values,
                    stats: None,
                    deletion_vector: None,
                };
                commit.changes.push(file.load(log).await?);
            }
            Action::CommitInfo(mut summary) => {
                let millis = summary.in_commit_timestamp.or(summary.timestamp);
                commit.timestamp = millis
                    .and_then(DateTime::from_timestamp_millis)
                    .unwrap_or_default();
                commit.id = summary
                    .info
                    .get(ID)
                    .and_then(Value::as_str)
                    .map(str::to_owned);
                commit.operation = summary.operation.unwrap_or_default();
                let metrics = summary
                    .info
                    .get(METRICS)
                    .and_then(Value::as_object)
                    .into_iter()
                    .flatten();
                commit.metrics = metrics
                    .filter_map(|(name, value)| {
                        Some((
                            name.clone(),
                            value.as_u64().or_else(|| value.as_str()?.parse().ok())?,
                        ))
                    })
                    .collect();
                let private = summary
                    .info
                    .remove(PRIVATE_CHANGES)
                    .and_then(|files| serde_json::from_value::<Vec<_>>(files).ok());
                commit.changes.extend(private.into_iter().flatten());
            }
            Action::Txn(txn) if txn.app_id == super::APPLICATION => {
                commit.progress = Some(txn.version)
            }
            _ => {}
        }
    }
    Ok(commit)
}
