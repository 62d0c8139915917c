//! A folder that stands for a topic of one partition. Each line of its files is a message.
//!
//! A line gets its offset when a stream first reads it, so a file that comes later may have any
//! name. All lines count as sent after the stream has started.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use object_store::ObjectMeta;
use serde::{Deserialize, Serialize};

use super::options::{Bound, Place};
use super::{Delivery, Topics};
use crate::broker::{Mark, Message, Partition};
use crate::location::Location;
use crate::sources::files::is_unfinished;
use crate::sources::stream::{offset_at, position_in};
use crate::storage::lakehouse::Lakehouse;
use crate::storage::progress::Offset;

/// What stands before a topic's name in the setting `paths`.
pub(super) const SCHEME: &str = "kafka://";
/// How long a last line without its end must stand still to count as whole.
const SETTLING: Duration = Duration::from_secs(1);

/// How far one topic's folder has been read.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    next_offset: i64,
    /// The number of bytes that have been read of each file.
    bytes: BTreeMap<String, u64>,
}

/// The folder of a topic, if it has one.
pub(super) fn folder_of(lakehouse: &Lakehouse, topic: &str) -> Result<Option<Location>> {
    let path = format!("{SCHEME}{topic}");
    if !lakehouse
        .paths
        .mapped_prefixes()
        .any(|prefix| prefix == path)
    {
        return Ok(None);
    }
    lakehouse.locate(&path).map(Some)
}

impl Topics<'_> {
    /// The topics that have folders, among those that are to be read.
    pub(super) fn mapped_topics(&self) -> Vec<Partition> {
        let topics = self
            .lakehouse
            .paths
            .mapped_prefixes()
            .filter_map(|prefix| prefix.strip_prefix(SCHEME));
        let partitions = topics.map(|topic| Partition {
            topic: topic.to_owned(),
            number: 0,
        });
        partitions
            .filter(|partition| self.options.subscription.has(partition))
            .collect()
    }

    pub(super) async fn read_folders(
        &self,
        topics: &[Partition],
        from: Option<&Offset>,
    ) -> Result<Delivery> {
        for named in self.options.subscription.named_topics() {
            if topics.iter().all(|mapped| mapped.topic != *named) {
                bail!(
                    Invalid,
                    "`paths` has a folder for the topic `{}`, and none for `{named}`",
                    topics[0].topic
                );
            }
        }
        let mut positions: BTreeMap<String, Position> = position_in(from)?.unwrap_or_default();
        let mut delivery = Delivery::default();
        for partition in topics {
            let position = positions.entry(partition.topic.clone()).or_default();
            self.read_folder(partition, position, &mut delivery).await?;
        }
        delivery.end = offset_at(&positions);
        Ok(delivery)
    }

    async fn read_folder(
        &self,
        partition: &Partition,
        position: &mut Position,
        delivery: &mut Delivery,
    ) -> Result<()> {
        let folder = self
            .lakehouse
            .locate(&format!("{SCHEME}{}", partition.topic))?;
        if !self.host.has_folder(&folder) {
            let shown = self.lakehouse.paths.shown(&folder);
            bail!(
                NotFound,
                "there is no folder {shown}, which stands for the topic `{}`",
                partition.topic
            );
        }
        let by_name = |one: &ObjectMeta, other: &ObjectMeta| one.location.cmp(&other.location);
        for listed in folder.list().await?.into_iter().sorted_by(by_name) {
            let name = folder.relative(&listed.location).unwrap_or_default();
            if name
                .split('/')
                .any(|part| part.starts_with(['.', '_']) || is_unfinished(part))
            {
                continue;
            }
            let read = position.bytes.entry(name.to_owned()).or_default();
            if listed.size < *read {
                let message = format!(
                    "{name} of the topic `{}` is shorter than when it was read",
                    partition.topic
                );
                return Err(Kind::Progress
                    .error(message)
                    .help("add lines at the end of a file, or in a new one"));
            }
            let text = self
                .whole_lines(&folder.at(listed.location.clone()), &listed, *read)
                .await?;
            for line in text.split_inclusive(ends_line) {
                if delivery.messages.len() as u64 == self.options.most_messages {
                    delivery.has_more = true;
                    return Ok(());
                }
                *read += line.len() as u64;
                if line.trim_ascii().is_empty() {
                    continue;
                }
                let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
                let line = line.split(ends_line).next().unwrap_or(line);
                let message = Message {
                    value: Some(line.to_vec()),
                    offset: position.next_offset,
                    millis: listed.last_modified.timestamp_millis(),
                    ..Message::default()
                };
                position.next_offset += 1;
                if self.is_within_bounds(partition, &message)? {
                    delivery.messages.push((partition.clone(), message));
                }
            }
        }
        Ok(())
    }

    /// A file from the byte `start` on, without a last line that is still being written.
    async fn whole_lines(
        &self,
        file: &Location,
        listed: &ObjectMeta,
        start: u64,
    ) -> Result<Vec<u8>> {
        if start == listed.size {
            return Ok(Vec::new());
        }
        let mut text = file.read_range(start..listed.size).await?.to_vec();
        if text.ends_with(b"\n") || !self.host.shows_unfinished(file) {
            return Ok(text);
        }
        let age = (self.host.now() - listed.last_modified)
            .to_std()
            .unwrap_or_default();
        self.host.wait(SETTLING.saturating_sub(age)).await;
        if file
            .metadata()
            .await?
            .is_none_or(|now| now.size != listed.size)
        {
            let last_end = text.iter().rposition(ends_line);
            text.truncate(last_end.map_or(0, |index| index + 1));
        }
        Ok(text)
    }

    fn is_within_bounds(&self, partition: &Partition, message: &Message) -> Result<bool> {
        let is_before = |bound: &Bound| {
            bound.place_in(partition).map(|place| match place {
                Place::Offset(offset) => Some(message.offset < offset),
                Place::Mark(Mark::Time(millis)) => Some(message.millis < millis),
                Place::Mark(Mark::Earliest | Mark::Latest) => None,
            })
        };
        Ok(is_before(&self.options.start)? != Some(true)
            && is_before(&self.options.end)? != Some(false))
    }
}

/// `\r\n` thereby ends a line and an empty one, which is no message.
fn ends_line(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
