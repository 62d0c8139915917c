//! A running Python, and the turns that the two sides take.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Diagnostics, Error, Kind, Result, Severity, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::kernels::wire;
use serde_json::{Value, json};

use super::messages::{Body, Done, Message, Problem};
use super::places::Places;
use crate::host::Interpreter;
use crate::location::Location;
use crate::report::{Event, Observer};
use crate::request::Context;
use crate::session::{Outcome, Output};

pub(super) struct Link {
    interpreter: Box<dyn Interpreter>,
    pub places: Places,
    folder: Location,
    diagnostics: Diagnostics,
    pub observer: Observer,
}

/// What answers Python's questions: a notebook, or a pipeline.
pub(super) trait Answerer: Output {
    /// `place` is the user's code that led to the question.
    async fn answer(&mut self, question: Body, place: Option<Span>) -> Result<Value>;
}

fn parse(text: &str) -> Result<Message> {
    serde_json::from_str(text)
        .map_err(|error| Kind::Engine.error(format!("Python's message is malformed: {error}")))
}

impl Link {
    /// `mode` is `notebook` or `pipeline`.
    pub(super) async fn start(
        context: &Context,
        mode: &str,
        variables: &BTreeMap<String, String>,
    ) -> Result<Arc<Self>> {
        let link = Self {
            interpreter: context
                .host
                .python(&context.paths.folder, &context.settings.secrets)?,
            places: Places::default(),
            folder: context.paths.folder.clone(),
            diagnostics: context.diagnostics.clone(),
            observer: context.observer.clone(),
        };
        let order = json!({"type": "start", "mode": mode, "variables": variables});
        link.at_once(&link.interpreter.exchange(order.to_string()).await?)?;
        Ok(Arc::new(link))
    }

    /// Gives an order, and answers questions until it is done.
    pub(super) async fn order(
        &self,
        mut next: Value,
        answerer: &mut impl Answerer,
    ) -> Result<Done> {
        loop {
            let Message {
                printed,
                warnings,
                place,
                body,
            } = parse(&self.interpreter.exchange(next.to_string()).await?)?;
            if !printed.is_empty() {
                answerer.show(Outcome::Printed(printed)).await?;
            }
            for warning in warnings {
                self.warn(self.error(warning).await);
            }
            if let Body::Done(done) = body {
                return Ok(done);
            }
            self.places.load(&self.folder, &place).await;
            let is_about_a_file = matches!(body, Body::Notebook { .. } | Body::Cell { .. });
            let answer = answerer.answer(body, place.and_then(|place| self.places.find(&place)));
            next = match self.diagnostics.divert(answer).await {
                Ok(value) => json!({"type": "answer", "value": value}),
                Err(error) => {
                    json!({"type": "answer", "error": self.problem(&error, is_about_a_file)})
                }
            };
        }
    }

    /// The same for an order whose failure is the caller's.
    pub(crate) async fn complete(
        &self,
        order: Value,
        answerer: &mut impl Answerer,
    ) -> Result<Done> {
        let mut done = self.order(order, answerer).await?;
        match done.error.take() {
            Some(problem) => Err(self.error(problem).await),
            None => Ok(done),
        }
    }

    pub(super) async fn error(&self, problem: Problem) -> Error {
        let related = problem.related.iter().map(|(place, _)| place);
        self.places
            .load(&self.folder, problem.place.iter().chain(related))
            .await;
        self.places.error(problem)
    }

    /// Python places an error at the line that asked, unless it lies in a UDF or in another notebook.
    fn problem(&self, error: &Error, is_about_a_file: bool) -> Value {
        let place = error
            .span
            .as_ref()
            .filter(|_| is_about_a_file || error.kind == Kind::Python);
        let related = error.related.iter().filter(|_| is_about_a_file);
        json!({
            "kind": error.kind, "message": error.message, "help": error.help, "remedies": error.remedies,
            "place": place.map(|span| self.places.of(span)),
            "related": related.map(|(span, label)| (self.places.of(span), label)).collect_vec(),
        })
    }

    fn warn(&self, mut warning: Error) {
        warning.severity = if warning.kind == Kind::Portability {
            Severity::Note
        } else {
            Severity::Warning
        };
        self.diagnostics.push(warning);
    }

    /// The reply to an order that allows no questions.
    fn at_once(&self, reply: &str) -> Result<Done> {
        let Message {
            printed,
            warnings,
            body: Body::Done(mut done),
            ..
        } = parse(reply)?
        else {
            bail!(Engine, "Python has asked a question out of turn");
        };
        if !printed.is_empty() {
            (self.observer)(Event::Printed { text: printed });
        }
        warnings
            .into_iter()
            .for_each(|warning| self.warn(self.places.error(warning)));
        done.error
            .take()
            .map_or(Ok(done), |problem| Err(self.places.error(problem)))
    }

    /// Runs a UDF over one batch.
    pub(super) fn call(
        &self,
        name: &str,
        columns: &[ArrayRef],
        rows: usize,
        returns: &DataType,
        dialect: Dialect,
    ) -> Result<ArrayRef> {
        let types = columns
            .iter()
            .map(|column| wire::of_type(column.data_type()))
            .collect_vec();
        let columns: Vec<_> = columns
            .iter()
            .map(|column| wire::write(column, dialect))
            .try_collect()?;
        let order =
            json!({"type": "call", "name": name, "types": types, "columns": columns, "rows": rows});
        let values = self
            .at_once(&self.interpreter.call(order.to_string())?)?
            .values;
        if values.len() != rows {
            bail!(
                Python,
                "the UDF `{name}` gave {} values for {rows} rows",
                values.len()
            );
        }
        wire::read(&values.iter().collect_vec(), returns, dialect)
    }
}
