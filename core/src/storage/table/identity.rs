//! Identity columns. The last number is part of the table's metadata, so it is committed with the
//! rows.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::syntax::ast::{Generated, Identity};

use super::Metadata;

impl Metadata {
    /// Lets each identity column go on from where the `earlier` table stopped, or else start anew.
    pub(crate) fn count_on_from(&mut self, earlier: Option<&Self>) {
        for column in &mut self.columns {
            if let Some(Generated::Identity(identity)) = &mut column.generated {
                identity.last = earlier.and_then(|earlier| earlier.last_number(&column.name));
            }
        }
    }

    /// The last number that the identity column of this name has given out.
    fn last_number(&self, name: &str) -> Option<i64> {
        self.column(name).ok()?.identity()?.last
    }

    /// Fills each NULL of an identity column.
    pub(super) fn number(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        for (index, column) in self.columns.iter_mut().enumerate() {
            let Some(Generated::Identity(identity)) = &mut column.generated else {
                continue;
            };
            let given = columns[index].as_primitive::<Int64Type>();
            let numbers = given.iter().map(|given| match given {
                Some(number) => Ok(Some(number)),
                None => next_number(identity, &column.name).map(Some),
            });
            columns[index] = Arc::new(numbers.collect::<Result<Int64Array>>()?);
        }
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    }
}

/// Gives out the next number of the identity column `name`.
fn next_number(identity: &mut Identity, name: &str) -> Result<i64> {
    let next = match identity.last {
        Some(last) => last.checked_add(identity.step),
        None => Some(identity.start),
    };
    let Some(next) = next else {
        bail!(Limit, "the identity column `{name}` has run out of numbers");
    };
    identity.last = Some(next);
    Ok(next)
}
