//! Functions in a FROM clause: `range`, and generators and table functions in SQL, alone or LATERAL.

use std::sync::Arc;

use datafusion::arrow::array::{Int64Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::JoinType;
use futures::StreamExt;

use super::Resolver;
use super::from::apply_alias;
use super::generator::{Generator, is_generator};
use super::scope::Scope;
use crate::diagnostic::{At, Kind, Result, bail};
use crate::functions::Args;
use crate::plan::scan::{BATCH_ROWS, Opener, scan_streams};
use crate::relation::Relation;
use crate::syntax::ast::{Alias, Call, Query, Table, TableKind};
use crate::syntax::parser::READERS;
use crate::types;

/// The table functions to suggest for a misspelt one, besides those that read an input.
const SUGGESTED: [&str; 5] = ["range", "explode", "posexplode", "inline", "stack"];

impl Resolver<'_> {
    pub(super) fn table_function(&mut self, call: &Call) -> Result<Relation> {
        if call.function.name == "range" {
            return self.range(call);
        }
        if let Some(routine) = self.routine(call)? {
            return self.table_routine(&routine, call);
        }
        let one_row = Relation::one_row()?;
        self.table_generator(call, &one_row)?.apply(one_row)
    }

    /// Repeats each of `rows` for the items that a generator makes of it.
    pub(super) fn lateral_view(
        &mut self,
        rows: Relation,
        call: &Call,
        is_outer: bool,
        alias: Option<&Alias>,
    ) -> Result<Relation> {
        if self.routine(call)?.is_some() {
            let query = Query::all_of(Table {
                kind: Box::new(TableKind::Function(call.clone())),
                span: call.function.span.clone(),
            });
            let kind = if is_outer {
                JoinType::Left
            } else {
                JoinType::Inner
            };
            let own_name = Alias {
                name: call.function.clone(),
                columns: Vec::new(),
            };
            return self.lateral_join(rows, &query, alias.or(Some(&own_name)), kind, None);
        }
        let mut generator = self.table_generator(call, &rows)?;
        generator.is_outer |= is_outer;
        if let Some(alias) = alias {
            apply_alias(&mut generator.columns, alias)?;
        }
        generator.apply(rows)
    }

    /// Resolves a call that must be of a generator, and may read the columns of `rows`.
    fn table_generator(&mut self, call: &Call, rows: &Relation) -> Result<Generator> {
        let name = &call.function.name;
        if !is_generator(name) {
            let error = Kind::NotFound
                .error(format!("there is no table function `{name}`"))
                .at(&call.function.span);
            return Err(error.suggest(name, READERS.into_iter().chain(SUGGESTED)));
        }
        self.generator_call(call, &mut Scope::new(&rows.columns, "FROM"))
    }

    fn range(&mut self, call: &Call) -> Result<Relation> {
        let mut numbers = Vec::new();
        for arg in &call.args {
            let value = self.scalar(arg, &[], "`range`")?;
            let number = Args::new("range", [value], self.dialect).get(0, &DataType::Int64)?;
            numbers.push(number.constant_integer().at(&arg.span)?);
        }
        match numbers[..] {
            [end] => scan_range(0, end, 1),
            [start, end] => scan_range(start, end, 1),
            // A fourth argument is Spark's number of partitions.
            [start, end, step] | [start, end, step, _] if step != 0 => scan_range(start, end, step),
            _ => bail!(
                Invalid,
                "`range` takes an end, or a start, an end and a step that is not 0"
            ),
        }
    }
}

/// A table of the one column `id`, whose batches are made as they are read.
fn scan_range(start: i64, end: i64, step: i64) -> Result<Relation> {
    let schema = Arc::new(Schema::new(types::fields([("id", DataType::Int64)])));
    let batch_schema = schema.clone();
    let open: Opener = Box::new(move || {
        let schema = batch_schema.clone();
        let to_batch = move |ids: Vec<i64>| {
            let ids = Arc::new(Int64Array::from(ids));
            Ok(RecordBatch::try_new(schema.clone(), vec![ids])?)
        };
        let ids = futures::stream::iter(range_ids(start, end, step));
        ids.chunks(BATCH_ROWS).map(to_batch).boxed()
    });
    Relation::of(scan_streams(schema, [open])?)
}

fn range_ids(start: i64, end: i64, step: i64) -> impl Iterator<Item = i64> {
    let ids = std::iter::successors(Some(start), move |id| id.checked_add(step));
    ids.take_while(move |id| if step > 0 { *id < end } else { *id > end })
}
