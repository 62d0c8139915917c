//! What Python sends.

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::Kind;
use lakeloom_sql::diagnostic::remedy::Remedy;
use serde::Deserialize;
use serde_json::Value;

use crate::session::Destination;

#[derive(Deserialize)]
pub(super) struct Message {
    #[serde(default)]
    pub printed: String,
    #[serde(default)]
    pub warnings: Vec<Problem>,
    pub place: Option<Place>,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Body {
    Done(Done),
    Describe {
        sql: String,
    },
    Execute {
        sql: String,
        /// Timestamps are written in UTC, and not in the session's zone.
        #[serde(default)]
        utc: bool,
    },
    Display {
        sql: String,
    },
    Snapshot {
        sql: String,
    },
    Save {
        sql: String,
        #[serde(flatten)]
        to: Destination,
    },
    Notebook {
        name: String,
        from: String,
    },
    Cell {
        id: usize,
        parameters: Conf,
    },
    Conf,
    Set {
        key: String,
        value: Option<String>,
    },
    Register {
        name: String,
        returns: String,
        fingerprint: String,
        /// The same for the timestamps that the function takes and gives.
        #[serde(default)]
        utc: bool,
    },
    Functions,
    List {
        path: String,
    },
    Read {
        path: String,
        limit: u64,
    },
    Write {
        path: String,
        text: String,
        overwrite: bool,
    },
    Copy {
        path: String,
        to: String,
        recurse: bool,
    },
    Remove {
        path: String,
        recurse: bool,
    },
    MakeFolder {
        path: String,
    },
    Flush,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Done {
    pub error: Option<Problem>,
    pub exited: bool,
    pub waiting: bool,
    pub declared: Vec<Declared>,
    pub statements: Vec<Lowered>,
    pub values: Vec<Value>,
}

#[derive(Deserialize, Clone)]
pub(super) struct Declared {
    pub id: Value,
    pub target: String,
    pub kind: DeclaredKind,
    #[serde(default)]
    pub local: bool,
    pub place: Option<Place>,
}

#[derive(Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub(super) enum DeclaredKind {
    Dataset,
    Flow,
    Snapshots,
}

/// A statement in parts, each with the Python code that it stands for.
#[derive(Deserialize)]
pub(super) struct Lowered {
    pub parts: Vec<(String, Option<Place>)>,
    pub conf: Option<Conf>,
}

#[derive(Deserialize)]
pub(super) struct Problem {
    pub kind: Kind,
    pub message: String,
    #[serde(default)]
    pub help: Vec<String>,
    #[serde(default)]
    pub remedies: Vec<Remedy>,
    pub place: Option<Place>,
    #[serde(default)]
    pub related: Vec<(Place, String)>,
}

/// Lines count from 1, and columns count bytes from 0. No column means the whole line.
#[derive(Deserialize, Clone)]
pub(super) struct Place {
    pub path: String,
    pub cell: Option<usize>,
    pub line: usize,
    pub end_line: Option<usize>,
    pub column: Option<usize>,
    pub end_column: Option<usize>,
}
