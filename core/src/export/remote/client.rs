//! The conversation with python/client.py, which holds Spark's own client.

use std::collections::BTreeMap;

use lakeloom_sql::diagnostic::{Kind, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::Interpreter;

/// A connection to a Spark cluster.
pub(super) struct Client<'a> {
    python: &'a dyn Interpreter,
}

/// What python/client.py answers to an order.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    /// The end of the order, with the numbers of a query's first row.
    Done(Vec<Option<i64>>),
    /// A line that Spark's client has printed. The order goes on once it is told to.
    Printed(String),
    Failed {
        message: String,
        help: Vec<String>,
    },
}

/// What Spark says of a flow.
pub(super) enum FlowEvent {
    Running,
    Completed,
    Skipped,
    /// A failure, with its innermost cause.
    Failed(String),
}

impl<'a> Client<'a> {
    pub(super) async fn connect(python: &'a dyn Interpreter) -> Result<Self> {
        let client = Self { python };
        client.send(json!({"type": "connect"}), |_| {}).await?;
        Ok(client)
    }

    /// Runs a statement, and gives the numbers of its first row.
    pub(super) async fn sql(&self, text: &str) -> Result<Vec<Option<i64>>> {
        self.send(json!({"type": "sql", "text": text}), |_| {})
            .await
    }

    /// Runs the project, and tells `listen` of each flow by its `schema.name`.
    pub(super) async fn run(
        &self,
        files: &BTreeMap<String, String>,
        refresh: &[String],
        full_refresh: &[String],
        mut listen: impl FnMut(&str, FlowEvent),
    ) -> Result<()> {
        let order = json!({
            "type": "run",
            "files": files,
            "refresh": refresh,
            "full_refresh": full_refresh,
        });
        let on_print = |line: &str| {
            if let Some((flow, event)) = parse_event(line) {
                listen(flow, event);
            }
        };
        self.send(order, on_print).await?;
        Ok(())
    }

    /// Sends an order and waits for its end. Passes on each line that is printed meanwhile.
    async fn send(
        &self,
        mut order: Value,
        mut on_print: impl FnMut(&str),
    ) -> Result<Vec<Option<i64>>> {
        loop {
            let reply = self.python.exchange(order.to_string()).await?;
            let reply = serde_json::from_str(&reply)
                .map_err(|error| Kind::Python.error(error.to_string()))?;
            match reply {
                Reply::Done(numbers) => return Ok(numbers),
                Reply::Printed(line) => on_print(&line),
                Reply::Failed { message, help } => {
                    let mut error = Kind::Engine.error(message);
                    for line in help {
                        error = error.help(line);
                    }
                    return Err(error);
                }
            }
            order = json!({"type": "continue"});
        }
    }
}

/// The flow and the event in a message. Spark reports only sentences, such as
/// `Flow 'spark_catalog.shop.orders' has FAILED.`
fn parse_event(message: &str) -> Option<(&str, FlowEvent)> {
    let (sentence, causes) = message.split_once('\n').unwrap_or((message, ""));
    let (_, rest) = sentence.split_once("Flow ")?;
    let rest = rest
        .trim_start_matches('\'')
        .strip_prefix("spark_catalog.")?;
    let failure = FlowEvent::Failed(innermost_cause(causes).to_owned());
    let phrases = [
        (" is RUNNING.", FlowEvent::Running),
        (" has COMPLETED.", FlowEvent::Completed),
        (" SKIPPED due to", FlowEvent::Skipped),
        (" has FAILED", failure),
    ];
    for (phrase, event) in phrases {
        if let Some((flow, _)) = rest.rsplit_once(phrase) {
            return Some((flow.trim_end_matches('\''), event));
        }
    }
    None
}

/// The last of a failure's causes, each of which starts a line with its `[ERROR_CLASS]`.
fn innermost_cause(causes: &str) -> &str {
    let start = causes.rfind("\n[").unwrap_or(0);
    causes[start..].trim().trim_start_matches("Error: ")
}
