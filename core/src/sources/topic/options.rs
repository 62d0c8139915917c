//! The options that say which messages are read.

use std::collections::BTreeMap;
use std::fmt;

use fancy_regex::Regex;
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, bail};

use super::connection::ConnectionOptions;
use crate::broker::{Mark, Partition};
use crate::sources::files::StatedOptions;

/// A stream's batch is held in memory, so it has a limit even if the user gives none.
const USUAL_BATCH_MESSAGES: u64 = 500_000;
const NO_EFFECT: &str = "checkpointLocation fetchOffset.numRetries fetchOffset.retryIntervalMs groupIdPrefix \
    kafkaConsumer.pollTimeoutMs maxRecordsPerPartition minPartitions startingOffsetsByTimestampStrategy";

/// An offset for each partition of each topic.
pub(super) type Offsets = BTreeMap<String, BTreeMap<i32, i64>>;

pub(super) struct TopicOptions {
    pub connection: ConnectionOptions,
    pub subscription: Subscription,
    pub start: Bound,
    pub end: Bound,
    pub most_messages: u64,
    pub fails_on_loss: bool,
    pub has_headers: bool,
}

/// Which partitions are read.
pub(super) enum Subscription {
    Topics(Vec<String>),
    Pattern { text: String, whole: Regex },
    Partitions(BTreeMap<String, Vec<i32>>),
}

/// Where reading starts or ends.
pub(super) enum Bound {
    Everywhere(Mark),
    /// As in Spark, -2 stands for the earliest offset and -1 for the latest.
    Each(Offsets),
}

impl TopicOptions {
    pub(super) fn new(mut given: StatedOptions, is_stream: bool) -> Result<Self> {
        let usual_start = if is_stream {
            Mark::Latest
        } else {
            Mark::Earliest
        };
        let start = Bound::take(&mut given, "startingTimestamp", "startingOffsets")?;
        let end = Bound::take(&mut given, "endingTimestamp", "endingOffsets")?;
        if is_stream && end.is_some() {
            bail!(Invalid, "a stream of a topic has no end");
        }
        let limit = given
            .positive("maxOffsetsPerTrigger")?
            .unwrap_or(USUAL_BATCH_MESSAGES);
        let options = Self {
            subscription: Subscription::take(&mut given)?,
            start: start.unwrap_or(Bound::Everywhere(usual_start)),
            end: end.unwrap_or(Bound::Everywhere(Mark::Latest)),
            most_messages: if is_stream { limit } else { u64::MAX },
            fails_on_loss: given.flag("failOnDataLoss")?.unwrap_or(true),
            has_headers: given.flag("includeHeaders")?.unwrap_or(false),
            connection: ConnectionOptions::take(&mut given)?,
        };
        given.finish(NO_EFFECT)?;
        Ok(options)
    }
}

impl Subscription {
    fn take(given: &mut StatedOptions) -> Result<Self> {
        let listed = |text: &str| {
            let names = text
                .split(',')
                .map(str::trim)
                .filter(|name| !name.is_empty());
            Ok(Self::Topics(
                names.map(str::to_owned).sorted().dedup().collect(),
            ))
        };
        let pattern = |text: &str| match Regex::new(&format!("^(?:{text})$")) {
            Ok(whole) => Ok(Self::Pattern {
                text: text.to_owned(),
                whole,
            }),
            Err(error) => bail!(Syntax, "the pattern of topics is malformed: {error}"),
        };
        let assigned = |text: &str| match serde_json::from_str(text) {
            Ok(partitions) => Ok(Self::Partitions(partitions)),
            Err(_) => bail!(Syntax, r#"`assign` takes JSON such as {{"topic": [0, 1]}}"#),
        };
        let stated = [
            given.take("subscribe", listed)?,
            given.take("subscribePattern", pattern)?,
            given.take("assign", assigned)?,
        ];
        let only = stated.into_iter().flatten().exactly_one();
        only.map_err(|_| Kind::Invalid.error("a topic is read with one of the options `subscribe`, `subscribePattern` and `assign`"))
    }

    /// The topics that it names. A pattern names none.
    pub(super) fn named_topics(&self) -> Vec<&String> {
        match self {
            Self::Topics(topics) => topics.iter().collect(),
            Self::Pattern { .. } => Vec::new(),
            Self::Partitions(partitions) => partitions.keys().collect(),
        }
    }

    pub(super) fn has(&self, Partition { topic, number }: &Partition) -> bool {
        match self {
            Self::Topics(topics) => topics.contains(topic),
            Self::Pattern { whole, .. } => whole.is_match(topic).unwrap_or(false),
            Self::Partitions(all) => all
                .get(topic)
                .is_some_and(|numbers| numbers.contains(number)),
        }
    }
}

impl fmt::Display for Subscription {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pattern { text, .. } => formatter.write_str(text),
            _ => write!(formatter, "{}", self.named_topics().iter().format(",")),
        }
    }
}

impl Bound {
    /// A time goes before offsets, as in Spark.
    fn take(
        given: &mut StatedOptions,
        time: &'static str,
        offsets: &'static str,
    ) -> Result<Option<Self>> {
        let at_time = given
            .number(time)?
            .map(|millis| Self::Everywhere(Mark::Time(millis)));
        Ok(at_time.or(given.take(offsets, Self::parse)?))
    }

    fn parse(text: &str) -> Result<Self> {
        match (
            text.trim().to_lowercase().as_str(),
            serde_json::from_str(text),
        ) {
            ("earliest", _) => Ok(Self::Everywhere(Mark::Earliest)),
            ("latest", _) => Ok(Self::Everywhere(Mark::Latest)),
            (_, Ok(offsets)) => Ok(Self::Each(offsets)),
            _ => bail!(
                Syntax,
                r#"offsets are `earliest`, `latest`, or JSON such as {{"topic": {{"0": 23}}}}"#
            ),
        }
    }

    /// Where it lies in one partition.
    pub(super) fn place_in(&self, Partition { topic, number }: &Partition) -> Result<Place> {
        let offsets = match self {
            Self::Everywhere(mark) => return Ok(Place::Mark(*mark)),
            Self::Each(offsets) => offsets,
        };
        match offsets
            .get(topic)
            .and_then(|partitions| partitions.get(number))
        {
            Some(-2) => Ok(Place::Mark(Mark::Earliest)),
            Some(-1) => Ok(Place::Mark(Mark::Latest)),
            Some(offset) => Ok(Place::Offset(*offset)),
            None => bail!(
                Invalid,
                "the offsets leave out partition {number} of the topic `{topic}`"
            ),
        }
    }
}

pub(super) enum Place {
    Mark(Mark),
    Offset(i64),
}
