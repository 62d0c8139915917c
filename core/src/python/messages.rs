//! What Python sends.

use lakeloom_sql::conf::Conf;
use lakeloom_sql::diagnostic::Kind;
use lakeloom_sql::diagnostic::remedy::Remedy;
use serde::Deserialize;
use serde_json::Value;

use super::outlines::Topic;
use super::rows::RowForm;
use crate::session::{Destination, Media, StreamQuery, Widget};

/// One message from Python.
#[derive(Deserialize)]
pub(super) struct Envelope {
    /// What the user's code has printed since the last message.
    #[serde(default)]
    pub printed: String,
    #[serde(default)]
    pub warnings: Vec<Problem>,
    /// The user's code that led to the question.
    pub place: Option<CodeRange>,
    #[serde(flatten)]
    pub payload: Payload,
}

/// What a message says: that the order is done, or else a question.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Payload {
    Done(Done),
    /// Asks what the parser makes of a text.
    Outline {
        sql: String,
        #[serde(flatten)]
        topic: Topic,
    },
    /// Asks for the columns of a query.
    Describe {
        sql: String,
    },
    /// Runs a statement, and asks for its rows.
    Execute {
        sql: String,
        #[serde(flatten)]
        form: RowForm,
        /// Whether the rows are only for the user to look at, and so decide nothing.
        #[serde(default)]
        peek: bool,
    },
    /// Shows the rows of a query to the user.
    Display {
        sql: String,
    },
    /// Keeps the rows of a query until the session ends, and asks for their name.
    Snapshot {
        sql: String,
    },
    /// The same for rows of Python's own, as an Arrow stream in Base64.
    Keep {
        arrow: String,
    },
    /// The same for the rows of the last SQL cell.
    LastRows,
    /// Shows HTML or a picture to the user.
    Show(Media),
    /// Writes the rows of a query to a path.
    Save {
        sql: String,
        #[serde(flatten)]
        to: Destination,
    },
    /// Whether the table that a query reads exists, and is no pipeline's.
    IsForeign {
        sql: String,
    },
    /// Runs the next batch of a stream, if it has one.
    Stream {
        sql: String,
        stream: StreamQuery,
    },
    /// Says that Python has dealt with a batch.
    StreamCommit {
        run: String,
        token: i64,
    },
    /// Asks for the cells of the notebook `name`, on behalf of the one at the path `from`.
    Notebook {
        name: String,
        from: String,
    },
    /// Runs a SQL cell of such a notebook.
    Cell {
        id: usize,
        parameters: Conf,
    },
    /// Runs a SQL cell that a program of the user's has.
    Script {
        sql: String,
        parameters: Conf,
    },
    /// Asks for the cells that `%run` with this `text` stands for, in the notebook at `from`.
    Include {
        text: String,
        from: String,
    },
    /// Updates some of the pipeline's datasets, or without names all, for a test.
    Update {
        datasets: Vec<String>,
    },
    AddWidget(Widget),
    RemoveWidget {
        name: String,
    },
    /// Asks for a line that the user types.
    Input {
        prompt: String,
    },
    /// Asks where the platforms' folders lie, for Python's own functions.
    Mounts,
    /// Asks for the session's settings, and its current catalog and schema.
    Conf,
    /// Changes a setting, or without a value unsets it.
    Set {
        key: String,
        value: Option<String>,
    },
    /// Lets SQL call a Python function.
    Register(Udf),
    /// Asks for the names of the engine's functions.
    Functions,
    /// `dbutils.fs.ls`.
    List {
        path: String,
    },
    /// `dbutils.fs.head`.
    Read {
        path: String,
        limit: u64,
    },
    /// `dbutils.fs.put`.
    Write {
        path: String,
        text: String,
        overwrite: bool,
    },
    /// `dbutils.fs.cp`.
    Copy {
        path: String,
        to: String,
        recurse: bool,
    },
    /// `dbutils.fs.rm`.
    Remove {
        path: String,
        recurse: bool,
    },
    /// `dbutils.fs.mkdirs`.
    MakeFolder {
        path: String,
    },
    /// Asks nothing, and only brings what has been printed.
    Flush,
}

impl Payload {
    /// Whether an error in the answer has a place of its own, in another cell than Python's.
    pub(super) fn is_about_a_notebook(&self) -> bool {
        use Payload::{Cell, Include, Notebook, Script};
        matches!(
            self,
            Notebook { .. } | Cell { .. } | Script { .. } | Include { .. }
        )
    }
}

/// A Python function that SQL may call.
#[derive(Deserialize)]
pub(super) struct Udf {
    pub name: String,
    /// The type of its results, in SQL.
    pub returns: String,
    /// A text that changes when its results may.
    pub fingerprint: String,
    /// Whether the timestamps that it takes and gives are in UTC, and not in the session's zone.
    #[serde(default)]
    pub utc: bool,
}

/// The end of an order. Each kind of order fills only some of the fields.
#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Done {
    pub error: Option<Problem>,
    /// Whether a cell has called `dbutils.notebook.exit`.
    pub exited: bool,
    /// Whether `define` has stopped at a dataset that is not defined yet.
    pub waiting: bool,
    /// What the file of a `load` has declared.
    pub declared: Vec<Declared>,
    /// Whether any file so far has registered an event hook.
    pub has_hooks: bool,
    /// The number of rows that `feed` has sent.
    pub rows: u64,
    /// The statements that `define` has lowered a declaration to.
    pub statements: Vec<Lowered>,
    /// The results of the UDF in a `call`, one for each row.
    pub values: Vec<Value>,
}

/// A dataset or a flow that a file declares. Its function has not run yet.
#[derive(Deserialize, Clone)]
pub(super) struct Declared {
    /// Python's handle for it, which the order `define` gives back.
    pub id: Value,
    /// The name of the dataset, in SQL.
    pub target: String,
    pub kind: DeclaredKind,
    /// Whether it is a view or a private table.
    #[serde(default)]
    pub local: bool,
    pub place: Option<CodeRange>,
}

/// What a declaration adds to the pipeline.
#[derive(Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub(super) enum DeclaredKind {
    Dataset,
    Flow,
    /// A flow from a function that gives one snapshot after another.
    Snapshots,
}

/// A SQL statement that Python has written.
#[derive(Deserialize)]
pub(super) struct Lowered {
    /// Its text in parts, each with the Python code that it stands for.
    pub parts: Vec<(String, Option<CodeRange>)>,
    /// The dataset's own `spark_conf`.
    pub conf: Option<Conf>,
}

/// An error or a warning, as Python has it.
#[derive(Deserialize)]
pub(super) struct Problem {
    pub kind: Kind,
    pub message: String,
    #[serde(default)]
    pub help: Vec<String>,
    #[serde(default)]
    pub remedies: Vec<Remedy>,
    pub place: Option<CodeRange>,
    /// Further code that it is about, each with a label.
    #[serde(default)]
    pub related: Vec<(CodeRange, String)>,
}

/// A stretch of the user's code, which the protocol calls a place.
///
/// Lines count from 1, and columns count bytes from 0. No column means the whole line.
#[derive(Deserialize, Clone)]
pub(super) struct CodeRange {
    pub path: String,
    /// The cell's number in an `.ipynb` file.
    pub cell: Option<usize>,
    pub line: usize,
    pub end_line: Option<usize>,
    pub column: Option<usize>,
    pub end_column: Option<usize>,
}
