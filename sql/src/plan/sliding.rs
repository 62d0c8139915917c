//! An aggregate over a window frame that slides, computed anew for each frame as in Spark.
//!
//! DataFusion subtracts the rows that leave a frame. That loses digits, keeps a NaN for ever, and
//! not every aggregate can do it.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{Field, FieldRef, Schema};
use datafusion::error::Result;
use datafusion::logical_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion::logical_expr::{
    AggregateUDF, PartitionEvaluator, Signature, Volatility, WindowUDF, WindowUDFImpl,
};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_expr::expressions::Column;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

/// The window function that runs `aggregate` over all rows of each frame.
pub(crate) fn for_each_frame(aggregate: Arc<AggregateUDF>) -> Arc<WindowUDF> {
    let sliding = Sliding {
        name: format!("sliding_{}", aggregate.name()),
        aggregate,
        signature: Signature::variadic_any(Volatility::Immutable),
    };
    Arc::new(sliding.into())
}

/// An aggregate as a window function, while the query is planned.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Sliding {
    name: String,
    aggregate: Arc<AggregateUDF>,
    signature: Signature,
}

impl WindowUDFImpl for Sliding {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn field(&self, call: WindowUDFFieldArgs) -> Result<FieldRef> {
        let result = self.aggregate.return_field(call.input_fields())?;
        let ty = result.data_type().clone();
        Ok(Arc::new(Field::new(call.name(), ty, true)))
    }

    fn partition_evaluator(
        &self,
        call: PartitionEvaluatorArgs,
    ) -> Result<Box<dyn PartitionEvaluator>> {
        let fields = call.input_fields();
        let args = fields
            .iter()
            .enumerate()
            .map(|(index, field)| Arc::new(Column::new(field.name(), index)) as _);
        let aggregate = AggregateExprBuilder::new(self.aggregate.clone(), args.collect())
            .schema(Arc::new(Schema::new(fields.to_vec())))
            .alias(&self.name)
            .build()?;
        Ok(Box::new(FrameEvaluator { aggregate }))
    }
}

/// What runs a [`Sliding`] function: it starts a new accumulator for each frame.
#[derive(Debug)]
struct FrameEvaluator {
    aggregate: AggregateFunctionExpr,
}

impl PartitionEvaluator for FrameEvaluator {
    fn uses_window_frame(&self) -> bool {
        true
    }

    fn evaluate(&mut self, columns: &[ArrayRef], frame: &Range<usize>) -> Result<ScalarValue> {
        // The keys of ORDER BY follow the arguments.
        let args = columns.iter().take(self.aggregate.expressions().len());
        let mut accumulator = self.aggregate.create_accumulator()?;
        let in_frame = args.map(|column| column.slice(frame.start, frame.len()));
        accumulator.update_batch(&in_frame.collect_vec())?;
        accumulator.evaluate()
    }
}
