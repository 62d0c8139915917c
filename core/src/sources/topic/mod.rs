//! Topics of Kafka as a source and as a sink. The setting `paths` may lead `kafka://TOPIC` to a
//! [`folder`], and any other topic is at a [`broker`].

mod broker;
mod connection;
mod folder;
mod options;
mod send;

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{
    ArrayRef, BinaryArray, Int32Array, Int64Array, RecordBatch, StringArray, StructArray,
    TimestampMicrosecondArray,
};
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::kernels::nested;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::types;

use self::options::TopicOptions;
pub(crate) use self::send::send;
use super::files::StatedOptions;
use super::stream::{StreamBatch, StreamSource};
use crate::broker::{Message, Partition};
use crate::host::Host;
use crate::storage::lakehouse::Lakehouse;
use crate::storage::progress::Offset;

/// The topics that one call of `read_kafka` reads.
pub(crate) struct Topics<'a> {
    host: &'a dyn Host,
    lakehouse: &'a Lakehouse,
    options: TopicOptions,
}

/// The messages of one batch.
#[derive(Default)]
struct Delivery {
    messages: Vec<(Partition, Message)>,
    end: Option<Offset>,
    has_more: bool,
}

impl<'a> Topics<'a> {
    pub(crate) fn new(
        host: &'a dyn Host,
        lakehouse: &'a Lakehouse,
        given: StatedOptions,
        is_stream: bool,
    ) -> Result<Self> {
        let options = TopicOptions::new(given, is_stream)?;
        Ok(Self {
            host,
            lakehouse,
            options,
        })
    }

    /// Their name in reports, which has nothing of the connection.
    pub(crate) fn name(&self) -> String {
        format!("{}{}", folder::SCHEME, self.options.subscription)
    }

    fn batch_of(
        &self,
        Delivery {
            messages,
            end,
            has_more,
        }: Delivery,
    ) -> Result<StreamBatch> {
        let rows = rows_of(&messages, self.options.has_headers)?;
        let batch = StreamBatch::of(rows, messages.len() as u64, "message", end);
        Ok(StreamBatch { has_more, ..batch })
    }
}

#[async_trait]
impl StreamSource for Topics<'_> {
    async fn preview(&self, _: Option<&Offset>) -> Result<StreamBatch> {
        self.batch_of(Delivery::default())
    }

    async fn next_batch(&self, from: Option<&Offset>) -> Result<StreamBatch> {
        let mapped = self.mapped_topics();
        if mapped.is_empty() {
            return self.batch_of(self.read_broker(from).await?);
        }
        self.batch_of(self.read_folders(&mapped, from).await?)
    }
}

/// Messages in the columns that Spark gives them.
fn rows_of(all: &[(Partition, Message)], has_headers: bool) -> Result<Relation> {
    let messages = || all.iter().map(|(_, message)| message);
    let partitions = || all.iter().map(|(partition, _)| partition);
    let micros = messages().map(|message| message.millis.saturating_mul(1000));
    let times = TimestampMicrosecondArray::from_iter_values(micros);
    let mut columns: Vec<(&str, ArrayRef)> = vec![
        (
            "key",
            Arc::new(BinaryArray::from_iter(
                messages().map(|message| message.key.as_ref()),
            )),
        ),
        (
            "value",
            Arc::new(BinaryArray::from_iter(
                messages().map(|message| message.value.as_ref()),
            )),
        ),
        (
            "topic",
            Arc::new(StringArray::from_iter_values(
                partitions().map(|own| &own.topic),
            )),
        ),
        (
            "partition",
            Arc::new(Int32Array::from_iter_values(
                partitions().map(|own| own.number),
            )),
        ),
        (
            "offset",
            Arc::new(Int64Array::from_iter_values(
                messages().map(|message| message.offset),
            )),
        ),
        (
            "timestamp",
            Arc::new(times.with_data_type(types::timestamp())),
        ),
        (
            "timestampType",
            Arc::new(Int32Array::from(vec![0; all.len()])),
        ),
    ];
    if has_headers {
        let headers = messages()
            .flat_map(|message| &message.headers)
            .collect_vec();
        let keys: ArrayRef = Arc::new(StringArray::from_iter_values(
            headers.iter().map(|(key, _)| key),
        ));
        let values: ArrayRef = Arc::new(BinaryArray::from_iter_values(
            headers.iter().map(|(_, value)| value),
        ));
        let fields = types::fields([
            ("key", keys.data_type().clone()),
            ("value", values.data_type().clone()),
        ]);
        let pairs = StructArray::try_new(fields, vec![keys, values], None)?;
        let lengths =
            messages().map(|message| Some(message.headers.len()).filter(|length| *length > 0));
        columns.push((
            "headers",
            nested::lists(Arc::new(pairs), &lengths.collect_vec())?,
        ));
    }
    let nullable = columns
        .into_iter()
        .map(|(name, column)| (name, column, true));
    let batch = RecordBatch::try_from_iter_with_nullable(nullable)?;
    Relation::of_batches(batch.schema(), vec![batch])
}
