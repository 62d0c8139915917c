//! The answers that are the same for a notebook and a pipeline.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::TryStreamExt;
use lakeloom_sql::conf::check_spark_setting;
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::functions::{self, UserFunction};
use lakeloom_sql::kernels::calendar::Zone;
use lakeloom_sql::kernels::wire;
use lakeloom_sql::relation::{Column, Delivery};
use lakeloom_sql::syntax::ast::{Statement, StatementKind};
use lakeloom_sql::syntax::{parser, script};
use lakeloom_sql::types;
use serde_json::{Value, json};

use super::files;
use super::link::Link;
use super::messages::Body;
use super::places::generated;
use crate::bind::{Binder, Purpose};
use crate::request::{Context, Request};
use crate::session::{Rows, Session};
use crate::storage::progress::Offset;

pub(super) fn statement(sql: &str, place: Option<Span>, session: &Session) -> Result<Statement> {
    script::statement(
        generated(&[(sql.trim_end().trim_end_matches(';'), place)]),
        &session.conf,
    )
}

pub(super) async fn describe(
    request: &Request,
    session: &Session,
    statement: &Statement,
    offsets: BTreeMap<String, Offset>,
) -> Result<Value> {
    let StatementKind::Query(query) = &statement.kind else {
        return Ok(json!({"query": false}));
    };
    let mut binder = Binder::new(request, &session.names, Purpose::Planning);
    (binder.dialect, binder.offsets) = (statement.dialect, offsets);
    let inputs = binder.inputs(&statement.inputs, &session.schema).await?;
    let rows = binder.resolve(&inputs, &session.schema, |resolver| resolver.query(query))?;
    let hidden = inputs
        .iter()
        .filter(|_| inputs.len() == 1)
        .flat_map(|input| &input.columns)
        .filter(|it| it.hidden);
    let watermark = rows
        .visible()
        .filter(|column| !column.ty.is_nested())
        .find_map(|column| Some(json!({"column": column.name, "delay": column.delay?})));
    let described = |column: &Column| {
        let ty = wire::of_type(&column.ty);
        json!({"name": column.name, "type": ty, "qualifier": column.qualifier})
    };
    Ok(json!({
        "query": true,
        "columns": rows.columns.iter().map(described).collect::<Vec<_>>(),
        "hidden": wire::of_fields(&types::fields(hidden.map(|column| (&column.name, column.ty.clone())))),
        "streaming": rows.delivery != Delivery::Batch,
        "watermark": watermark,
    }))
}

/// None stands for a statement that has no rows.
pub(super) async fn collect(rows: Option<Rows>, utc: bool) -> Result<Value> {
    let Some(Rows {
        schema,
        mut batches,
        dialect,
    }) = rows
    else {
        return Ok(json!({"columns": [], "rows": []}));
    };
    let mut all = Vec::new();
    while let Some(batch) = batches.try_next().await? {
        all.extend(wire::write_rows(
            batch.columns(),
            batch.num_rows(),
            on_the_wire(dialect, utc),
        )?);
    }
    Ok(Value::from_iter([
        ("columns", wire::of_fields(schema.fields())),
        ("rows", all.into()),
    ]))
}

fn on_the_wire(dialect: Dialect, utc: bool) -> Dialect {
    if utc {
        dialect.in_zone(Zone::UTC)
    } else {
        dialect
    }
}

/// Questions that take no SQL and change no file.
pub(super) async fn answer(
    question: Body,
    context: &Arc<Context>,
    session: &mut Session,
    link: &Arc<Link>,
) -> Result<Value> {
    let locate = async |path: &str| Request::begin(context).await?.lakehouse.locate(path);
    match question {
        Body::Conf => {
            return Ok(
                json!({"conf": session.conf, "catalog": session.schema.catalog, "schema": session.schema.schema}),
            );
        }
        Body::Functions => return Ok(json!(functions::names())),
        Body::List { path } => return files::list(&locate(&path).await?, &path).await,
        Body::Read { path, limit } => {
            return files::read(&locate(&path).await?, &path, limit).await;
        }
        Body::Set { key, value: None } => drop(session.conf.remove(&key)),
        Body::Set {
            key,
            value: Some(value),
        } => {
            check_spark_setting(&key, &value)?;
            session.conf.insert(key, value);
        }
        Body::Register {
            name,
            returns,
            fingerprint,
            utc,
        } => {
            let (returns, link, called) = (parser::schema(&returns)?, link.clone(), name.clone());
            let function = UserFunction {
                returns: returns.clone(),
                fingerprint,
                run: Arc::new(move |columns, rows, dialect| {
                    link.call(&called, columns, rows, &returns, on_the_wire(dialect, utc))
                }),
            };
            context.functions.register(&name, function);
        }
        Body::MakeFolder { path } => context.host.set_empty_folder(&locate(&path).await?, true)?,
        Body::Flush => {}
        _ => return Err(cannot_write()),
    }
    Ok(Value::Null)
}

pub(crate) fn cannot_write() -> Error {
    let error = Kind::Invalid.error("a pipeline's code only defines datasets, and cannot write");
    error.remedy(
        "do that in a script outside the pipeline's sources, and execute it",
        Fix::Execute { path: None },
    )
}
