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

use super::messages::{Done, Envelope, Payload, Problem};
use super::places::Places;
use crate::engine::Interrupt;
use crate::host::Interpreter;
use crate::location::Location;
use crate::report::{Event, Observer};
use crate::request::Context;
use crate::session::{Outcome, Output};

/// The connection to one Python interpreter.
pub(super) struct Link {
    interpreter: Box<dyn Interpreter>,
    pub places: Places,
    /// The project's folder, at which Python's paths start.
    folder: Location,
    diagnostics: Diagnostics,
    pub observer: Observer,
    interrupt: Interrupt,
}

/// What answers Python's questions: a notebook, or a pipeline.
pub(super) trait Answerer: Output {
    /// The answer to a question that the user's code at `place` has led to.
    async fn answer(&mut self, question: Payload, place: Option<Span>) -> Result<Value>;
}

impl Link {
    /// Starts Python in a `mode`, which is `notebook` or `pipeline`.
    pub(super) async fn start(
        context: &Context,
        mode: &str,
        variables: &BTreeMap<String, String>,
    ) -> Result<Arc<Self>> {
        let settings = &context.settings;
        let link = Self::new(
            context,
            context
                .host
                .python(&context.paths.folder, &settings.secrets)?,
        );
        let order = json!({
            "type": "start",
            "mode": mode,
            "variables": variables,
            "root_path": settings.root_path,
        });
        let reply = link.interpreter.exchange(order.to_string()).await?;
        link.expect_done(&reply)?;
        Ok(link)
    }

    /// The link to a Python that has been given no order yet.
    pub(super) fn new(context: &Context, interpreter: Box<dyn Interpreter>) -> Arc<Self> {
        Arc::new(Self {
            interpreter,
            places: Places::default(),
            folder: context.paths.folder.clone(),
            diagnostics: context.diagnostics.clone(),
            observer: context.observer.clone(),
            interrupt: context.engine.interrupt().clone(),
        })
    }

    /// Gives an order, and answers questions until it is done. If it fails, [`Done`] has the error.
    pub(super) async fn order(&self, order: Value, answerer: &mut impl Answerer) -> Result<Done> {
        self.interrupt.check()?;
        let mut outgoing = order;
        loop {
            let message = parse(&self.interpreter.exchange(outgoing.to_string()).await?)?;
            if !message.printed.is_empty() {
                answerer.show(Outcome::Printed(message.printed)).await?;
            }
            for warning in message.warnings {
                self.warn(self.error(warning).await);
            }
            let question = match message.payload {
                Payload::Done(done) => return Ok(done),
                question => question,
            };
            self.places.load(&self.folder, &message.place).await;
            let place = message.place.and_then(|place| self.places.find(&place));
            let is_about_a_notebook = question.is_about_a_notebook();
            let answer = answerer.answer(question, place);
            outgoing = match self.diagnostics.divert(answer).await {
                Ok(value) => json!({"type": "answer", "value": value}),
                Err(error) => {
                    json!({"type": "answer", "error": self.problem(&error, is_about_a_notebook)})
                }
            };
        }
    }

    /// Fails with the error of an order, if it has ended with one.
    pub(super) async fn succeeded(&self, mut done: Done) -> Result<Done> {
        match done.error.take() {
            Some(problem) => Err(self.error(problem).await),
            None => Ok(done),
        }
    }

    /// Python's problem as an error. It first reads any files that the problem points into.
    pub(super) async fn error(&self, problem: Problem) -> Error {
        let related = problem.related.iter().map(|(place, _)| place);
        let places = problem.place.iter().chain(related);
        self.places.load(&self.folder, places).await;
        self.places.error(problem)
    }

    /// An error as a problem for Python, which places it at the line that asked. Only one that lies
    /// in a UDF or in another notebook has a place of its own.
    fn problem(&self, error: &Error, is_about_a_notebook: bool) -> Value {
        let has_own_place = is_about_a_notebook || error.kind == Kind::Python;
        let place = match &error.span {
            Some(span) if has_own_place => self.places.of(span),
            _ => Value::Null,
        };
        let mut related = Vec::new();
        if is_about_a_notebook {
            for (span, label) in &error.related {
                related.push((self.places.of(span), label));
            }
        }
        json!({
            "kind": error.kind,
            "message": error.message,
            "help": error.help,
            "remedies": error.remedies,
            "place": place,
            "related": related,
            "excerpt": is_about_a_notebook.then(|| error.excerpt()),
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

    /// Reads the reply to an order that allows no questions.
    fn expect_done(&self, reply: &str) -> Result<Done> {
        let message = parse(reply)?;
        let Payload::Done(mut done) = message.payload else {
            bail!(Engine, "Python has asked a question out of turn");
        };
        if !message.printed.is_empty() {
            let text = message.printed;
            (self.observer)(Event::Printed { text });
        }
        for warning in message.warnings {
            self.warn(self.places.error(warning));
        }
        match done.error.take() {
            Some(problem) => Err(self.places.error(problem)),
            None => Ok(done),
        }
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
        let mut types = Vec::new();
        let mut arguments = Vec::new();
        for column in columns {
            types.push(wire::of_type(column.data_type()));
            arguments.push(wire::write(column, dialect)?);
        }
        let order = json!({
            "type": "call",
            "name": name,
            "types": types,
            "columns": arguments,
            "rows": rows,
        });
        let reply = self.interpreter.call(order.to_string())?;
        let values = self.expect_done(&reply)?.values;
        let given = values.len();
        if given != rows {
            bail!(
                Python,
                "the UDF `{name}` gave {given} values for {rows} rows"
            );
        }
        wire::read(&values.iter().collect_vec(), returns, dialect)
    }
}

fn parse(text: &str) -> Result<Envelope> {
    serde_json::from_str(text)
        .map_err(|error| Kind::Engine.error(format!("Python's message is malformed: {error}")))
}
