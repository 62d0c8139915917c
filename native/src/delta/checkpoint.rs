//! Checkpoints, which hold the state of a version so that the commits before it need no replay.

use std::sync::Arc;

use bytes::Bytes;
use chrono::Utc;
use datafusion::arrow::array::{Array, AsArray, RecordBatch, StringArray, StructArray};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::arrow::json::writer::{EncoderOptions, LineDelimited, WriterBuilder, make_encoder};
use datafusion::parquet::arrow::ProjectionMask;
use datafusion::parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use deltalake::checkpoints::cleanup_expired_logs_for;
use deltalake::logstore::{LogStoreRef, StorageConfig, logstore_with};
use lakeloom_core::host::Location;
use lakeloom_core::table_log::Snapshot;
use lakeloom_sql::diagnostic::Result;
use object_store::prefix::PrefixStore;
use percent_encoding::percent_decode_str;
use url::Url;

use super::errors::invalid;
use super::protocol;
use super::state::State;

/// The commits from one checkpoint to the next, as is Spark's default.
const CHECKPOINT_INTERVAL: u64 = 10;
/// The checkpoints from one clean-up to the next. A clean-up lists the whole log.
const CLEANUP_INTERVAL: u64 = 10;
/// The actions that a reader needs. The removed files of a checkpoint are only for VACUUM.
const ACTIONS: [&str; 5] = ["add", "metaData", "protocol", "txn", "sidecar"];

/// The actions in a file of a checkpoint, as lines of JSON like those of a commit.
pub(super) async fn read(file: &Location) -> Result<Bytes> {
    let bytes = file.read().await?;
    if file.path.extension() == Some("json") {
        return Ok(bytes);
    }
    let reader = ParquetRecordBatchReaderBuilder::try_new(bytes)?;
    let actions = ProjectionMask::columns(reader.parquet_schema(), ACTIONS);
    // The NULL of a partition's value must stay.
    let options = WriterBuilder::new().with_explicit_nulls(true);
    let mut lines = options.build::<_, LineDelimited>(Vec::new());
    for batch in reader.with_projection(actions).build()? {
        lines.write(&with_stats_as_text(batch?)?)?;
    }
    Ok(lines.into_inner().into())
}

/// The same for a sidecar. Its `path` may be a whole URL, but it always lies in one folder.
pub(super) async fn read_sidecar(root: &Location, path: &str) -> Result<Bytes> {
    let name = percent_decode_str(path.rsplit('/').next().unwrap_or(path));
    let name = name.decode_utf8().map_err(invalid)?;
    read(&root.join(&format!("_delta_log/_sidecars/{name}"))?).await
}

/// Gives the added files their `stats`, where a checkpoint has them only as the struct
/// `stats_parsed`.
fn with_stats_as_text(batch: RecordBatch) -> Result<RecordBatch> {
    let (Ok(index), Some(add)) = (
        batch.schema_ref().index_of("add"),
        batch.column_by_name("add").and_then(AsArray::as_struct_opt),
    ) else {
        return Ok(batch);
    };
    let (None, Some(parsed)) = (
        add.column_by_name("stats"),
        add.column_by_name("stats_parsed"),
    ) else {
        return Ok(batch);
    };
    let stats = Arc::new(Field::new("stats", DataType::Utf8, true));
    let options = EncoderOptions::default();
    let mut encoder = make_encoder(&stats, parsed, &options)?;
    let texts = (0..parsed.len()).map(|row| {
        let mut text = Vec::new();
        encoder.encode(row, &mut text);
        String::from_utf8(text)
            .ok()
            .filter(|_| parsed.is_valid(row))
    });
    let texts = Arc::new(StringArray::from_iter(texts));
    let fields = [&add.fields()[..], std::slice::from_ref(&stats)].concat();
    let members = [add.columns(), &[texts]].concat();
    let add = StructArray::try_new(fields.into(), members, add.nulls().cloned())?;

    let mut columns = batch.columns().to_vec();
    columns[index] = Arc::new(add);
    let names = batch.schema_ref().fields().iter().map(|field| field.name());
    Ok(RecordBatch::try_from_iter(names.zip(columns))?)
}

/// Writes a checkpoint if one is due, and now and then deletes the log's expired files.
pub(super) async fn write_if_due(table: &Snapshot) -> Result<()> {
    let interval = table.metadata.properties.get("delta.checkpointInterval");
    let interval = interval.and_then(|text| text.parse().ok());
    let interval = interval.unwrap_or(CHECKPOINT_INTERVAL);
    if table.version == 0 || !table.version.is_multiple_of(interval) {
        return Ok(());
    }
    let log = open(&table.root)?;
    write(&log, table.version).await?;

    let commits_per_cleanup = interval.saturating_mul(CLEANUP_INTERVAL);
    if table.version.is_multiple_of(commits_per_cleanup) && allows_cleanup(table)? {
        let retention = table.metadata.log_retention()?.num_milliseconds();
        let cutoff = Utc::now().timestamp_millis().saturating_sub(retention);
        let cleanup = cleanup_expired_logs_for(table.version, &*log, cutoff, None);
        cleanup.await.map_err(invalid)?;
    }
    Ok(())
}

/// Has Delta's kernel write the checkpoint of a version.
async fn write(log: &LogStoreRef, version: u64) -> Result<()> {
    let root = log.transaction_url(None).map_err(invalid)?;
    let engine = log.engine(None);
    let task = tokio::task::spawn_blocking(move || {
        let builder = delta_kernel::Snapshot::builder_for(root).at_version(version);
        builder.build(&*engine)?.checkpoint(&*engine, None)
    });
    task.await.map_err(invalid)?.map_err(invalid)?;
    Ok(())
}

fn allows_cleanup(table: &Snapshot) -> Result<bool> {
    let wish = table
        .metadata
        .properties
        .get("delta.enableExpiredLogCleanup");
    let is_off = wish.is_some_and(|wish| wish.eq_ignore_ascii_case("false"));
    Ok(!is_off && !protocol::protects_checkpoints(&State::of(table)?.protocol))
}

/// The log of the table at `root`, for `deltalake`. Its kernel misreads a `%` in a table's own
/// path, so it gets a store that starts at the table.
fn open(root: &Location) -> Result<LogStoreRef> {
    let store = Arc::new(PrefixStore::new(root.store.clone(), root.path.clone()));
    let start = Url::parse("file:///").map_err(invalid)?;
    logstore_with(store, &start, StorageConfig::default()).map_err(invalid)
}
