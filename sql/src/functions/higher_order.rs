//! Functions that take a lambda. Its body runs once over the items of all arrays of a batch.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int32Array, Int64Array, RecordBatch,
};
use datafusion::arrow::compute::interleave;
use datafusion::arrow::datatypes::{DataType, Int32Type, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, ident};
use datafusion::physical_expr::PhysicalExpr;
use itertools::Itertools;

use crate::diagnostic::{Result, bail};
use crate::formula::{Formula, Nature, Run};
use crate::kernels::nested::{self, items, ranges};
use crate::plan::evaluate::compile;
use crate::plan::position;
use crate::types;
use crate::value::Value;

/// A compiled body. It reads two parameters, and then the columns that it captures from the row.
pub(crate) struct Lambda {
    body: Body,
    captured: Vec<Value>,
    nature: Nature,
    pub ty: DataType,
}

struct Body {
    /// Over columns that are named by their positions, so that two lambdas that compute alike are equal.
    source: Expr,
    schema: SchemaRef,
    compiled: Arc<dyn PhysicalExpr>,
}

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source && self.schema == other.schema
    }
}

impl Hash for Body {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source.hash(state);
    }
}

impl Lambda {
    /// `parameters` and `captured` are plain columns.
    pub(crate) fn new(
        parameters: [Value; 2],
        mut captured: Vec<Value>,
        body: Value,
    ) -> Result<Self> {
        let mut source = body.expr;
        if position::is_read_by(&source) {
            let of_row = Value::new(
                ident(format!("_{}", parameters.len() + captured.len())),
                DataType::Int64,
            );
            source = position::replace(source, &item_position(of_row, &parameters).expr)?;
            captured.push(position::position());
        }
        let inputs = parameters.iter().chain(&captured).collect_vec();
        let by_position = |part: Expr| match inputs.iter().position(|input| input.expr == part) {
            Some(index) => Ok(Transformed::yes(ident(format!("_{index}")))),
            None => Ok(Transformed::no(part)),
        };
        let source = source.transform_up(by_position)?.data;
        let fields = inputs
            .iter()
            .enumerate()
            .map(|(index, input)| (format!("_{index}"), input.ty.clone()));
        let schema = Arc::new(Schema::new(types::fields(fields)));
        let compiled = compile(source.clone(), schema.clone())?;
        Ok(Self {
            nature: Nature::of(&source),
            body: Body {
                source,
                schema,
                compiled,
            },
            captured,
            ty: body.ty,
        })
    }

    /// `run` is given the columns of `args`, and then the captured ones.
    #[track_caller]
    fn call(self, name: &str, args: Vec<Value>, ty: DataType, run: Run<Body>) -> Value {
        Formula::new(name, self.body, run)
            .with_nature(self.nature)
            .call([args, self.captured].concat(), ty)
    }
}

/// A position for each call of a lambda, so that each item gets a random value of its own.
fn item_position(of_row: Value, parameters: &[Value; 2]) -> Value {
    Value::kernel(
        "item_position",
        [&[of_row], &parameters[..]].concat(),
        DataType::Int64,
        |columns| {
            let rows = nested::comparable(columns)?;
            let positions = rows.iter().map(|row| {
                (xxhash_rust::xxh3::xxh3_64(row.data()) >> 16) as i64 * position::BLOCK_ROWS
            });
            Ok(Arc::new(Int64Array::from_iter_values(positions)))
        },
    )
}

impl Body {
    fn run(&self, columns: Vec<ArrayRef>) -> Result<ArrayRef> {
        let batch = RecordBatch::try_new(self.schema.clone(), columns)?;
        Ok(self
            .compiled
            .evaluate(&batch)?
            .into_array(batch.num_rows())?)
    }

    /// The arrays of the first column, and the body's results for their items and indexes.
    fn over_items(&self, columns: &[ArrayRef]) -> Result<(ArrayRef, ArrayRef)> {
        let arrays = nested::gather(items(&columns[0]), ranges(&columns[0]))?;
        let lengths = ranges(&arrays)
            .into_iter()
            .map(|row| row.map_or(0, |row| row.len()))
            .collect_vec();
        let indexes: Int32Array = lengths
            .iter()
            .flat_map(|length| 0..*length as i32)
            .collect();
        let mut inputs = vec![items(&arrays).clone(), Arc::new(indexes)];
        for captured in &columns[1..] {
            let rows = lengths
                .iter()
                .enumerate()
                .flat_map(|(row, length)| std::iter::repeat_n(Some(row), *length));
            inputs.push(nested::pick(captured, rows)?);
        }
        Ok((arrays, self.run(inputs)?))
    }
}

pub(crate) fn transform(array: Value, lambda: Lambda) -> Value {
    let ty = types::array(lambda.ty.clone());
    lambda.call("transform", vec![array], ty, |body, columns| {
        let (arrays, results) = body.over_items(columns)?;
        nested::gather(&results, ranges(&arrays))
    })
}

pub(crate) fn filter(array: Value, lambda: Lambda) -> Value {
    lambda.call("filter", vec![array.clone()], array.ty, |body, columns| {
        let (arrays, results) = body.over_items(columns)?;
        let passes = |at: &usize| results.is_valid(*at) && results.as_boolean().value(*at);
        nested::gather(
            items(&arrays),
            ranges(&arrays)
                .into_iter()
                .map(|row| Some(row?.filter(passes))),
        )
    })
}

/// True if any item passes. Otherwise NULL if any gave NULL.
pub(crate) fn exists(array: Value, lambda: Lambda) -> Value {
    lambda.call("exists", vec![array], DataType::Boolean, |body, columns| {
        let (arrays, results) = body.over_items(columns)?;
        let verdicts = ranges(&arrays).into_iter().map(|row| {
            let results = row.map(|row| results.as_boolean().slice(row.start, row.len()))?;
            (results.true_count() > 0 || results.null_count() == 0)
                .then_some(results.true_count() > 0)
        });
        Ok(Arc::new(verdicts.collect::<BooleanArray>()))
    })
}

/// Takes one step at a time, for all rows whose array has an item left.
pub(crate) fn fold(array: Value, start: Value, lambda: Lambda) -> Value {
    let ty = lambda.ty.clone();
    lambda.call("aggregate", vec![array, start], ty, |lambda, columns| {
        let (ranges, mut state) = (ranges(&columns[0]), columns[1].clone());
        for step in 0..ranges
            .iter()
            .flatten()
            .map(ExactSizeIterator::len)
            .max()
            .unwrap_or(0)
        {
            let positions = ranges
                .iter()
                .map(|row| row.clone()?.nth(step))
                .collect_vec();
            let rows = positions
                .iter()
                .positions(Option::is_some)
                .map(Some)
                .collect_vec();
            let inputs = [
                nested::pick(&state, rows.clone()),
                nested::pick(
                    items(&columns[0]),
                    positions.iter().copied().filter(Option::is_some),
                ),
            ];
            let captured = columns[2..]
                .iter()
                .map(|column| nested::pick(column, rows.clone()));
            let next = lambda.run(inputs.into_iter().chain(captured).try_collect()?)?;
            let mut taken = 0..;
            let sources = positions
                .iter()
                .enumerate()
                .map(|(row, at)| at.and_then(|_| taken.next()).map_or((0, row), |at| (1, at)));
            state = interleave(&[&state, &next], &sources.collect_vec())?;
        }
        Ok(state)
    })
}

/// A stable merge sort of all arrays at once, so that the comparison runs over many pairs at a time.
pub(crate) fn sort(array: Value, compare: Lambda) -> Value {
    compare.call("sort", vec![array.clone()], array.ty, |compare, columns| {
        let (all, ranges) = (items(&columns[0]), ranges(&columns[0]));
        let mut runs: Vec<Vec<VecDeque<usize>>> = ranges
            .iter()
            .map(|row| {
                row.clone()
                    .unwrap_or_default()
                    .map(|at| [at].into())
                    .collect()
            })
            .collect();
        while runs.iter().any(|row| row.len() > 1) {
            let mut merged = runs
                .iter()
                .map(|row| vec![VecDeque::new(); row.len().div_ceil(2)])
                .collect_vec();
            let mut open = (0..runs.len())
                .flat_map(|row| (0..runs[row].len() / 2).map(move |pair| (row, pair)))
                .collect_vec();
            while !open.is_empty() {
                let heads = |side: usize| {
                    nested::pick(
                        all,
                        open.iter()
                            .map(|(row, pair)| runs[*row][2 * pair + side].front().copied()),
                    )
                };
                let captured = columns[1..]
                    .iter()
                    .map(|column| nested::pick(column, open.iter().map(|(row, _)| Some(*row))));
                let orders = compare.run(
                    [heads(1), heads(0)]
                        .into_iter()
                        .chain(captured)
                        .try_collect()?,
                )?;
                for ((row, pair), order) in open.iter().zip(orders.as_primitive::<Int32Type>()) {
                    let Some(order) = order else {
                        bail!(Data, "the comparison of `array_sort` gave NULL")
                    };
                    merged[*row][*pair]
                        .extend(runs[*row][2 * pair + usize::from(order < 0)].pop_front());
                }
                open.retain(|(row, pair)| {
                    runs[*row][2 * pair..][..2]
                        .iter()
                        .all(|run| !run.is_empty())
                });
            }
            for (rests, merged) in runs.iter_mut().zip(&mut merged) {
                rests
                    .iter_mut()
                    .enumerate()
                    .for_each(|(index, rest)| merged[index / 2].append(rest));
            }
            runs = merged;
        }
        nested::gather(
            all,
            ranges
                .iter()
                .zip(runs)
                .map(|(row, runs)| row.as_ref().map(|_| runs.into_iter().flatten())),
        )
    })
}
