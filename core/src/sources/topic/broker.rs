//! Reads topics from a broker. The stream keeps the offsets itself, and joins no consumer group.

use std::ops::Range;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result};

use super::options::{Bound, Offsets, Place};
use super::{Delivery, Topics};
use crate::broker::{Broker, Mark, Partition};
use crate::sources::stream::{offset_at, position_in};
use crate::storage::progress::Offset;

impl Topics<'_> {
    pub(super) async fn read_broker(&self, from: Option<&Offset>) -> Result<Delivery> {
        let options = &self.options;
        let known: Option<Offsets> = position_in(from)?;
        let topics = options.subscription.named_topics();
        let example = topics.first().map_or("TOPIC", |topic| topic.as_str());
        let broker = options
            .connection
            .connect(self.host, self.lakehouse, example)
            .await?;
        let all = broker.partitions().await?;
        if let Some(missing) = topics
            .iter()
            .find(|name| all.iter().all(|own| own.topic != ***name))
        {
            let error = Kind::NotFound.error(format!("the broker has no topic `{missing}`"));
            return Err(error.suggest(missing, all.iter().map(|partition| &partition.topic)));
        }

        let mut unread = Vec::new();
        for partition in all
            .into_iter()
            .filter(|partition| options.subscription.has(partition))
            .sorted()
        {
            let range = self
                .unread_in(broker.as_ref(), &partition, known.as_ref())
                .await?;
            unread.push((partition, range));
        }
        let length = |range: &Range<i64>| (range.end - range.start).max(0) as u128;
        let total: u128 = unread.iter().map(|(_, range)| length(range)).sum();
        let most = u128::from(options.most_messages);
        let mut delivery = Delivery::default();
        let mut end = Offsets::new();
        for (partition, mut range) in unread {
            // As in Spark, each partition gets its share of the limit, and at least one message.
            if total > most && !range.is_empty() {
                let share = (length(&range) * most / total).max(1);
                delivery.has_more |= share < length(&range);
                range.end = range.start + share as i64;
            }
            end.entry(partition.topic.clone())
                .or_default()
                .insert(partition.number, range.end);
            let messages = broker.fetch(&partition, range).await?;
            delivery.messages.extend(
                messages
                    .into_iter()
                    .map(|message| (partition.clone(), message)),
            );
        }
        delivery.end = offset_at(&end);
        Ok(delivery)
    }

    /// The offsets of a partition's messages that are yet to be read.
    async fn unread_in(
        &self,
        broker: &dyn Broker,
        partition: &Partition,
        known: Option<&Offsets>,
    ) -> Result<Range<i64>> {
        let Partition { topic, number } = partition;
        let earliest = broker.offset(partition, Mark::Earliest).await?;
        let latest = broker.offset(partition, Mark::Latest).await?;
        let offset_of = async |bound: &Bound| match bound.place_in(partition)? {
            Place::Offset(offset) => Ok(offset),
            Place::Mark(Mark::Earliest) => Ok(earliest),
            Place::Mark(Mark::Latest) => Ok(latest),
            Place::Mark(time) => broker.offset(partition, time).await,
        };
        let start = match known.map(|known| known.get(topic)?.get(number)) {
            None => offset_of(&self.options.start).await?,
            Some(Some(offset)) => *offset,
            // The partition is newer than the stream.
            Some(None) => earliest,
        };
        let end = offset_of(&self.options.end).await?.min(latest);
        if (earliest..=latest).contains(&start) {
            return Ok(start..end);
        }
        if self.options.fails_on_loss {
            let error = Kind::Progress.error(format!(
                "partition {number} of `{topic}` has the offsets from {earliest} to {latest}, and reading was to start at {start}"
            ));
            return Err(error.help("its messages have expired, or it was made anew; to go on with what it has, set `failOnDataLoss` to false"));
        }
        Ok(earliest..end)
    }
}
