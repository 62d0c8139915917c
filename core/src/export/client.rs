//! The conversation with python/client.py, which holds Spark's own client.

use std::collections::BTreeMap;

use lakeloom_sql::diagnostic::{Kind, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::Interpreter;

pub(super) struct Client<'a>(pub &'a dyn Interpreter);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    /// The numbers of a query's first row.
    Done(Vec<Option<i64>>),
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
    /// With the innermost cause.
    Failed(String),
}

impl Client<'_> {
    /// Passes on each line that the client prints meanwhile.
    async fn order(
        &self,
        mut order: Value,
        mut printed: impl FnMut(&str),
    ) -> Result<Vec<Option<i64>>> {
        loop {
            let reply = self.0.exchange(order.to_string()).await?;
            match serde_json::from_str(&reply)
                .map_err(|error| Kind::Python.error(error.to_string()))?
            {
                Reply::Done(numbers) => return Ok(numbers),
                Reply::Printed(line) => printed(&line),
                Reply::Failed { message, help } => {
                    return Err(help
                        .into_iter()
                        .fold(Kind::Engine.error(message), |error, help| error.help(help)));
                }
            }
            order = json!({"type": "continue"});
        }
    }

    pub(super) async fn connect(&self) -> Result<()> {
        self.order(json!({"type": "connect"}), |_| {})
            .await
            .map(drop)
    }

    pub(super) async fn sql(&self, text: &str) -> Result<Vec<Option<i64>>> {
        self.order(json!({"type": "sql", "text": text}), |_| {})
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
        let order = json!({"type": "run", "files": files, "refresh": refresh, "full_refresh": full_refresh});
        self.order(order, |line| {
            event(line)
                .into_iter()
                .for_each(|(flow, event)| listen(flow, event))
        })
        .await
        .map(drop)
    }
}

/// Spark reports only sentences, such as `Flow 'spark_catalog.shop.orders' has FAILED.`
fn event(message: &str) -> Option<(&str, FlowEvent)> {
    let (first, causes) = message.split_once('\n').unwrap_or((message, ""));
    let named = first
        .split_once("Flow ")?
        .1
        .trim_start_matches('\'')
        .strip_prefix("spark_catalog.")?;
    let before = |phrase: &str| {
        named
            .rsplit_once(phrase)
            .map(|(flow, _)| flow.trim_end_matches('\''))
    };
    let cause = || {
        causes
            .rfind("\n[")
            .map_or(causes, |innermost| &causes[innermost..])
            .trim()
            .trim_start_matches("Error: ")
    };
    None.or_else(|| Some((before(" is RUNNING.")?, FlowEvent::Running)))
        .or_else(|| Some((before(" has COMPLETED.")?, FlowEvent::Completed)))
        .or_else(|| Some((before(" SKIPPED due to")?, FlowEvent::Skipped)))
        .or_else(|| {
            Some((
                before(" has FAILED")?,
                FlowEvent::Failed(cause().to_owned()),
            ))
        })
}
