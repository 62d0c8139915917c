//! The answers that are the same for a notebook and a pipeline.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use lakeloom_sql::conf::check_spark_setting;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::functions::{self, UserFunction};
use lakeloom_sql::kernels::wire;
use lakeloom_sql::relation::{Column, Delivery, Relation};
use lakeloom_sql::resolve::OutputMode;
use lakeloom_sql::syntax::ast::{AstNode, Statement, StatementKind};
use lakeloom_sql::syntax::{parser, script};
use lakeloom_sql::types;
use serde_json::{Value, json};

use super::files;
use super::link::Link;
use super::messages::{Payload, Udf};
use super::places::generated_sql;
use super::rows::wire_dialect;
use crate::bind::{Purpose, supply_samples};
use crate::report::Event;
use crate::request::{Context, Request};
use crate::session::Session;
use crate::storage::progress::Offset;

/// Parses the SQL of a question, so that its errors point at the Python code at `place`.
pub(super) fn parse(sql: &str, place: Option<Span>, session: &Session) -> Result<Statement> {
    let sql = sql.trim_end().trim_end_matches(';');
    script::statement(generated_sql(&[(sql, place)]), &session.conf)
}

/// The answer to `describe`. The query is planned, and does not run.
pub(super) async fn describe(
    request: &Request,
    session: &Session,
    statement: &Statement,
    offsets: BTreeMap<String, Offset>,
) -> Result<Value> {
    let statement = &session.with_names(request, statement)?;
    let StatementKind::Query(query) = &statement.kind else {
        return Ok(json!({"query": false}));
    };
    let resolve = async |mode: OutputMode| {
        let mut binder = session.binder(request, Purpose::Planning, statement.dialect);
        binder.offsets = offsets.clone();
        binder.output_mode = mode;
        let inputs = binder
            .inputs_of(&[AstNode::Query(query)], &statement.inputs, &session.schema)
            .await?;
        let rows = binder.resolve(&inputs, &session.schema, |resolver| resolver.query(query));
        Result::<_>::Ok((inputs, rows, !binder.effects.stateful.is_empty()))
    };
    let (inputs, rows) = match resolve(OutputMode::Append).await? {
        // The output mode is not known yet, and only this one lets windows be sorted.
        (_, Err(error), true) => match resolve(OutputMode::Complete).await? {
            (inputs, Ok(rows), _) => (inputs, rows),
            _ => return Err(error),
        },
        (inputs, rows, _) => (inputs, rows?),
    };
    Ok(json!({
        "query": true,
        "columns": rows.columns.iter().map(describe_column).collect_vec(),
        "hidden": hidden_columns(&inputs),
        "streaming": rows.delivery != Delivery::Batch,
        "watermark": watermark(&rows),
    }))
}

fn describe_column(column: &Column) -> Value {
    let ty = wire::of_type(&column.ty);
    json!({"name": column.name, "type": ty, "qualifier": column.qualifier})
}

/// The columns such as `_metadata` of a query's input, if it has only one.
fn hidden_columns(inputs: &[Relation]) -> Value {
    let columns = match inputs {
        [only] => &only.columns[..],
        _ => &[],
    };
    let hidden = columns.iter().filter(|column| column.hidden);
    let fields = types::fields(hidden.map(|column| (&column.name, column.ty.clone())));
    wire::of_fields(&fields)
}

/// The first column that has a watermark, with its delay.
fn watermark(rows: &Relation) -> Option<Value> {
    rows.visible()
        .filter(|column| !column.ty.is_nested())
        .find_map(|column| Some(json!({"column": column.name, "delay": column.event_time?.delay})))
}

/// Answers the questions that take no SQL and change no file. Any other is refused.
pub(super) async fn answer(
    question: Payload,
    context: &Arc<Context>,
    session: &mut Session,
    link: &Arc<Link>,
) -> Result<Value> {
    let reading = async |path: &str| {
        let request = Request::begin(context).await?;
        supply_samples(&request, path, None).await?;
        Result::<_>::Ok(request)
    };
    match question {
        Payload::Conf => Ok(json!({
            "conf": session.conf,
            "catalog": session.schema.catalog,
            "schema": session.schema.schema,
            "user": session.user().name,
            "widgets": Value::from_iter(session.widgets.keys().map(|name| (name, json!(context.settings.conf.get(name))))),
        })),
        Payload::Functions => Ok(json!(functions::names())),
        Payload::List { path } => Ok(json!(reading(&path).await?.lakehouse.list(&path).await?)),
        Payload::Read { path, limit } => {
            let file = reading(&path).await?.lakehouse.locate(&path)?;
            files::read(&file, &path, limit).await
        }
        Payload::Set { key, value } => {
            set(key, value, session)?;
            Ok(Value::Null)
        }
        Payload::Register(udf) => {
            register(udf, context, link.clone())?;
            Ok(Value::Null)
        }
        Payload::MakeFolder { path } => {
            let folder = Request::begin(context).await?.lakehouse.locate(&path)?;
            let exists = true;
            context.host.set_empty_folder(&folder, exists)?;
            Ok(Value::Null)
        }
        Payload::AddWidget(widget) => {
            session.add_widget(widget);
            Ok(Value::Null)
        }
        Payload::RemoveWidget { name } => {
            session.remove_widget(&name, &context.settings);
            Ok(Value::Null)
        }
        Payload::Input { prompt } => {
            (context.observer)(Event::Printed { text: prompt });
            Ok(json!(context.host.read_line()))
        }
        Payload::Mounts => Ok(files::mounts(&Request::begin(context).await?.lakehouse)),
        Payload::Flush => Ok(Value::Null),
        _ => Err(cannot_write()),
    }
}

fn set(key: String, value: Option<String>, session: &mut Session) -> Result<()> {
    if let Some(value) = value {
        check_spark_setting(&key, &value)?;
        session.conf.insert(key, value);
    } else {
        session.conf.remove(&key);
    }
    Ok(())
}

/// Gives SQL a function that calls back into Python.
fn register(udf: Udf, context: &Context, link: Arc<Link>) -> Result<()> {
    let returns = parser::schema(&udf.returns)?;
    let name = udf.name.clone();
    let function = UserFunction {
        returns: returns.clone(),
        fingerprint: udf.fingerprint,
        run: Arc::new(move |columns, rows, dialect| {
            let dialect = wire_dialect(dialect, udf.utc);
            link.call(&name, columns, rows, &returns, dialect)
        }),
    };
    context.functions.register(&udf.name, function);
    Ok(())
}

/// The error for a pipeline that asks for what only a notebook may do.
pub(super) fn cannot_write() -> Error {
    let error = Kind::Invalid.error("a pipeline's code only defines datasets, and cannot write");
    error.remedy(
        "do that in a script outside the pipeline's sources, and execute it",
        Fix::Execute { path: None },
    )
}
