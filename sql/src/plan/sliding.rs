//! An aggregate over a window frame that slides, computed anew for each frame as in Spark.
//!
//! DataFusion subtracts the rows that leave a frame. That loses digits, keeps a NaN for ever, and not every
//! aggregate can do it.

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

pub(crate) fn for_each_frame(aggregate: Arc<AggregateUDF>) -> Arc<WindowUDF> {
    let signature = Signature::variadic_any(Volatility::Immutable);
    Arc::new(
        Sliding {
            name: format!("sliding_{}", aggregate.name()),
            aggregate,
            signature,
        }
        .into(),
    )
}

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
        let ty = self
            .aggregate
            .return_field(call.input_fields())?
            .data_type()
            .clone();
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
        let builder = AggregateExprBuilder::new(self.aggregate.clone(), args.collect());
        Ok(Box::new(Frames(
            builder
                .schema(Arc::new(Schema::new(fields.to_vec())))
                .alias(&self.name)
                .build()?,
        )))
    }
}

#[derive(Debug)]
struct Frames(AggregateFunctionExpr);

impl PartitionEvaluator for Frames {
    fn uses_window_frame(&self) -> bool {
        true
    }

    fn evaluate(&mut self, columns: &[ArrayRef], frame: &Range<usize>) -> Result<ScalarValue> {
        // The keys of ORDER BY follow the arguments.
        let args = columns.iter().take(self.0.expressions().len());
        let mut accumulator = self.0.create_accumulator()?;
        accumulator.update_batch(
            &args
                .map(|column| column.slice(frame.start, frame.len()))
                .collect_vec(),
        )?;
        accumulator.evaluate()
    }
}
