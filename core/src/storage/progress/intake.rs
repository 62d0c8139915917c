//! What a flow has read for one commit. Progress holds only the latest state, so this goes into the
//! commit itself, from where `why` can bind the flow again as it then was.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{FlowProgress, InputState, Offset};
use crate::storage::table::Commit;

/// The intake of each flow of a dataset, by its name.
pub(crate) type Intakes = BTreeMap<String, Intake>;

/// One flow's inputs, for one commit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Intake {
    /// The time of the update, in microseconds.
    pub clock: i64,
    /// Whether the flow went on from an earlier commit.
    pub goes_on: bool,
    /// The inputs that it read whole.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub whole: BTreeMap<String, InputState>,
    /// The part of each stream that it took, by the key of its offset.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub streams: BTreeMap<String, Stretch>,
    /// The watermark that each stateful operator's input had before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub watermarks: Vec<Option<i64>>,
}

/// A run of a table's versions, or of the batches in which files were taken.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stretch {
    /// The last one before it. None stands for the start of the stream.
    pub after: Option<u64>,
    pub last: u64,
}

impl Stretch {
    pub(crate) fn holds(self, position: u64) -> bool {
        self.after < Some(position) && position <= self.last
    }
}

impl Intake {
    /// The intake of a flow that goes from its progress `before` to these offsets.
    pub(crate) fn between(
        before: Option<&FlowProgress>,
        offsets: &BTreeMap<String, Offset>,
    ) -> Self {
        let mut streams = BTreeMap::new();
        for (key, offset) in offsets {
            let earlier = before.and_then(|flow| flow.offsets.get(key));
            let after = earlier.and_then(Offset::position);
            if let Some(last) = offset.position() {
                streams.insert(key.clone(), Stretch { after, last });
            }
        }
        let operators = before.iter().flat_map(|flow| &flow.operators);
        Self {
            goes_on: before.is_some(),
            streams,
            watermarks: operators.map(|state| state.watermark).collect(),
            ..Self::default()
        }
    }

    /// Those that a commit has recorded.
    pub(crate) fn of(commit: &Commit) -> Intakes {
        let recorded = commit.intakes.clone().unwrap_or_default();
        serde_json::from_value(recorded).unwrap_or_default()
    }

    /// Whether it has streams, and none of them has moved.
    pub(crate) fn is_idle(&self) -> bool {
        let stands_still = |stretch: &Stretch| stretch.after == Some(stretch.last);
        !self.streams.is_empty() && self.streams.values().all(stands_still)
    }
}

impl Offset {
    /// The version of a table, or the number of a batch of files.
    fn position(&self) -> Option<u64> {
        match self {
            Self::Table { version, .. } => Some(*version),
            Self::Files(ingested) => Some(ingested.batches.into()),
            Self::Python(_) | Self::Position(_) => None,
        }
    }
}
