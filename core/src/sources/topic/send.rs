//! Writes rows to topics, as Spark's sink does: `value`, and perhaps `key`, `topic`, `partition` and
//! `headers`.

use std::collections::BTreeMap;

use datafusion::arrow::array::{Array, AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Int32Type};
use futures::TryStreamExt;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::types;
use lakeloom_sql::value::Value;

use super::connection::ConnectionOptions;
use super::folder::folder_of;
use crate::broker::{Broker, Message, Partition};
use crate::engine::Engine;
use crate::host::Host;
use crate::location::Location;
use crate::sources::files::StatedOptions;
use crate::storage::lakehouse::Lakehouse;

/// A message, with the partition that its row asks for.
struct Outgoing {
    partition: Option<i32>,
    message: Message,
}

pub(crate) async fn send(
    host: &dyn Host,
    lakehouse: &Lakehouse,
    engine: &Engine,
    mut given: StatedOptions,
    rows: Relation,
) -> Result<()> {
    let topic = given.text("topic")?;
    let connection = ConnectionOptions::take(&mut given)?;
    given.finish("checkpointLocation includeHeaders")?;
    let mut batches = engine.run(&message_columns(rows, topic)?.plan).await?;
    let mut broker = None;
    while let Some(batch) = batches.try_next().await? {
        let now = host.now();
        for (topic, messages) in by_topic(&batch, now.timestamp_millis())? {
            if let Some(folder) = folder_of(lakehouse, &topic)? {
                let name = format!(
                    "{}-{}.txt",
                    now.format("%Y%m%d%H%M%S%6f"),
                    uuid::Uuid::new_v4().simple()
                );
                write_lines(&folder.join(&name)?, messages).await?;
                continue;
            }
            let broker = match &mut broker {
                Some(broker) => broker,
                none => none.insert(connection.connect(host, lakehouse, &topic).await?),
            };
            produce(broker.as_ref(), &topic, messages).await?;
        }
    }
    Ok(())
}

/// The rows as topic, key, value, partition and headers. The option `topic` goes before the column.
fn message_columns(rows: Relation, topic: Option<String>) -> Result<Relation> {
    if rows.find("value").is_none() || (topic.is_none() && rows.find("topic").is_none()) {
        let error = Kind::Invalid.error(
            "a topic's messages need a column `value`, and the option or the column `topic`",
        );
        return Err(error.help("for JSON, select `to_json(struct(*)) AS value`"));
    }
    let column = |name: &str, ty: DataType| match rows.find(name) {
        Some(own) if own.ty == ty => Ok(own.value()),
        Some(own) if own.ty == DataType::Utf8 && ty == DataType::Binary => {
            Ok(own.value().cast(&ty, Dialect::STORAGE))
        }
        Some(own) if !own.ty.is_null() => bail!(
            Type,
            "a message's `{name}` cannot have type {}",
            types::name(&own.ty)
        ),
        _ => Ok(Value::null(&ty)),
    };
    let header = types::structure([("key", DataType::Utf8), ("value", DataType::Binary)]);
    let values = [
        topic.map_or_else(
            || column("topic", DataType::Utf8),
            |name| Ok(Value::literal(name)),
        )?,
        column("key", DataType::Binary)?,
        column("value", DataType::Binary)?,
        column("partition", DataType::Int32)?,
        column("headers", types::array(header))?,
    ];
    rows.select(values.map(|value| ("", value)))
}

fn by_topic(batch: &RecordBatch, millis: i64) -> Result<BTreeMap<String, Vec<Outgoing>>> {
    let [topics, keys, values, partitions, headers] = batch.columns() else {
        bail!(Engine, "a message has five columns");
    };
    let bytes_at = |column: &dyn Array, row| {
        column
            .is_valid(row)
            .then(|| column.as_binary::<i32>().value(row).to_vec())
    };
    let mut messages = BTreeMap::<_, Vec<_>>::new();
    for (row, topic) in topics.as_string::<i32>().iter().enumerate() {
        let Some(topic) = topic else {
            bail!(Data, "a message's topic is NULL");
        };
        let mut message = Message {
            key: bytes_at(keys, row),
            value: bytes_at(values, row),
            millis,
            ..Message::default()
        };
        if headers.is_valid(row) {
            let pairs = headers.as_list::<i32>().value(row);
            let pairs = pairs.as_struct();
            for (index, key) in pairs.column(0).as_string::<i32>().iter().enumerate() {
                let value = bytes_at(pairs.column(1), index).unwrap_or_default();
                message
                    .headers
                    .push((key.unwrap_or_default().to_owned(), value));
            }
        }
        let partition = partitions
            .is_valid(row)
            .then(|| partitions.as_primitive::<Int32Type>().value(row));
        messages
            .entry(topic.to_owned())
            .or_default()
            .push(Outgoing { partition, message });
    }
    Ok(messages)
}

/// A folder keeps only the values.
async fn write_lines(file: &Location, messages: Vec<Outgoing>) -> Result<()> {
    let mut text = Vec::new();
    for Outgoing { message, .. } in messages {
        let value = message.value.unwrap_or_default();
        if value.contains(&b'\n') || value.trim_ascii().is_empty() {
            bail!(
                Data,
                "a folder stands for this topic, so a message must be one line, and not empty"
            );
        }
        text.extend(value);
        text.push(b'\n');
    }
    file.write(text).await
}

async fn produce(broker: &dyn Broker, topic: &str, messages: Vec<Outgoing>) -> Result<()> {
    let count_partitions = async || {
        let all = broker.partitions().await?;
        Result::<_>::Ok(
            all.iter()
                .filter(|partition| partition.topic == topic)
                .count() as u32,
        )
    };
    if count_partitions().await? == 0 {
        broker.create(topic).await?;
    }
    let partitions = count_partitions().await?.max(1);
    // This is the choice of Kafka's own client, so that a key stays in its partition.
    let choose = |Outgoing { partition, message }: Outgoing| {
        let hash = message
            .key
            .as_ref()
            .map_or(0, |key| murmur2::murmur2(key, murmur2::KAFKA_SEED));
        (
            partition.unwrap_or(((hash & 0x7fff_ffff) % partitions) as i32),
            message,
        )
    };
    for (number, messages) in messages.into_iter().map(choose).into_group_map() {
        broker
            .send(
                &Partition {
                    topic: topic.to_owned(),
                    number,
                },
                messages,
            )
            .await?;
    }
    Ok(())
}
