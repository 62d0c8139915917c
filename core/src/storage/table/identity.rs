//! Identity columns. The last number is part of the table's metadata, so it is committed with the rows.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, Int64Array, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::syntax::ast::{Generated, Identity};

use super::Metadata;

impl Metadata {
    fn identities(&mut self) -> impl Iterator<Item = (usize, &str, &mut Identity)> {
        self.columns
            .iter_mut()
            .enumerate()
            .filter_map(|(index, column)| match &mut column.generated {
                Some(Generated::Identity(identity)) => {
                    Some((index, column.name.as_str(), identity))
                }
                _ => None,
            })
    }

    /// Goes on from where the `earlier` table stopped, or else starts anew.
    pub(crate) fn count_on_from(&mut self, earlier: Option<&Self>) {
        for (_, name, identity) in self.identities() {
            identity.last = earlier.and_then(|earlier| earlier.column(name).ok()?.identity()?.last);
        }
    }

    /// Fills each NULL of an identity column.
    pub(super) fn number(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = batch.columns().to_vec();
        for (index, name, identity) in self.identities() {
            let numbers = columns[index]
                .as_primitive::<Int64Type>()
                .iter()
                .map(|given| {
                    if given.is_none() {
                        match identity
                            .last
                            .map_or(Some(identity.start), |last| last.checked_add(identity.step))
                        {
                            None => {
                                bail!(Limit, "the identity column `{name}` has run out of numbers")
                            }
                            next => identity.last = next,
                        }
                    }
                    Ok(given.or(identity.last))
                });
            columns[index] = Arc::new(numbers.collect::<Result<Int64Array>>()?);
        }
        Ok(RecordBatch::try_new(batch.schema(), columns)?)
    }
}
