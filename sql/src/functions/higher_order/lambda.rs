//! A lambda, compiled so that a kernel can run it over columns.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, ident};
use datafusion::physical_expr::PhysicalExpr;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use crate::diagnostic::Result;
use crate::formula::{Formula, FormulaFn, Nature};
use crate::kernels::nested;
use crate::plan::evaluate::compile;
use crate::plan::position;
use crate::types;
use crate::value::Value;

/// A compiled body. It reads two parameters, and then the columns that it captures from the row.
pub(crate) struct Lambda {
    body: LambdaBody,
    captured: Vec<Value>,
    nature: Nature,
    /// The type of the body's result.
    pub ty: DataType,
}

impl Lambda {
    /// Compiles `body`, whose inputs `parameters` and `captured` are plain columns.
    pub(crate) fn new(
        parameters: [Value; 2],
        mut captured: Vec<Value>,
        body: Value,
    ) -> Result<Self> {
        let mut source = body.expr;
        if position::is_read_by(&source) {
            // The row's position becomes one more captured column.
            let name = input_name(parameters.len() + captured.len());
            let row_position = Value::new(ident(name), DataType::Int64);
            source = position::replace(source, &item_position(row_position, &parameters).expr)?;
            captured.push(position::position());
        }
        let inputs = parameters.iter().chain(&captured).collect_vec();
        let compiled = LambdaBody::compile(source, &inputs)?;
        Ok(Self {
            nature: Nature::of(&compiled.source),
            body: compiled,
            captured,
            ty: body.ty,
        })
    }

    /// A formula that uses this lambda. `run` is given the columns of `args`, and then the
    /// captured ones.
    #[track_caller]
    pub(super) fn call(
        self,
        name: &str,
        args: Vec<Value>,
        ty: DataType,
        run: FormulaFn<LambdaBody>,
    ) -> Value {
        Formula::new(name, self.body, run)
            .with_nature(self.nature)
            .call([args, self.captured].concat(), ty)
    }
}

/// The name of the column that holds a body's input.
fn input_name(index: usize) -> String {
    format!("_{index}")
}

/// A position for each call of a lambda, so that each item gets a random value of its own.
fn item_position(row_position: Value, parameters: &[Value; 2]) -> Value {
    let inputs = [&[row_position], &parameters[..]].concat();
    Value::kernel("item_position", inputs, DataType::Int64, |columns| {
        let rows = nested::comparable(columns)?;
        let blocks = rows.iter().map(|row| (xxh3_64(row.data()) >> 16) as i64);
        let positions = blocks.map(|block| block * position::BLOCK_ROWS);
        Ok(Arc::new(Int64Array::from_iter_values(positions)))
    })
}

/// The part of a lambda that its formula holds.
pub(super) struct LambdaBody {
    /// The expression, over columns that are named by their positions, so that two lambdas that
    /// compute alike are equal.
    source: Expr,
    schema: SchemaRef,
    compiled: Arc<dyn PhysicalExpr>,
}

impl LambdaBody {
    fn compile(source: Expr, inputs: &[&Value]) -> Result<Self> {
        let by_position = |part: Expr| match inputs.iter().position(|input| input.expr == part) {
            Some(index) => Ok(Transformed::yes(ident(input_name(index)))),
            None => Ok(Transformed::no(part)),
        };
        let source = source.transform_up(by_position)?.data;
        let fields = inputs
            .iter()
            .enumerate()
            .map(|(index, input)| (input_name(index), input.ty.clone()));
        let schema = Arc::new(Schema::new(types::fields(fields)));
        let compiled = compile(source.clone(), schema.clone())?;
        Ok(Self {
            source,
            schema,
            compiled,
        })
    }

    /// The body's result for each pair of `parameters`. `rows` says from which row of the
    /// `captured` columns each pair comes.
    pub(super) fn run(
        &self,
        parameters: [ArrayRef; 2],
        captured: &[ArrayRef],
        rows: impl Iterator<Item = usize> + Clone,
    ) -> Result<ArrayRef> {
        let mut inputs = Vec::from(parameters);
        for column in captured {
            inputs.push(nested::pick(column, rows.clone().map(Some))?);
        }
        let batch = RecordBatch::try_new(self.schema.clone(), inputs)?;
        let results = self.compiled.evaluate(&batch)?;
        Ok(results.into_array(batch.num_rows())?)
    }
}

impl PartialEq for LambdaBody {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source && self.schema == other.schema
    }
}

impl Hash for LambdaBody {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source.hash(state);
    }
}
