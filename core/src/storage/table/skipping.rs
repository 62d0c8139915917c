//! Rules out the files that cannot have a row for a condition, by what the log says of them.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, UInt64Array};
use datafusion::arrow::datatypes::Schema;
use datafusion::catalog::Session;
use datafusion::common::Column;
use datafusion::common::pruning::PruningStatistics;
use datafusion::logical_expr::Expr;
use datafusion::physical_optimizer::pruning::PruningPredicateBuilder;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::plan::ranges::Ranges;

use super::key_search::KeySearch;
use super::provider::Files;
use super::statistics::{self, Bound};
use crate::engine::bounds_of_keys;

/// What a scan has to read.
pub(super) struct Candidates {
    /// The positions of the files.
    pub files: Vec<usize>,
    /// What may rule out some of their pages.
    pub searches: Vec<KeySearch>,
}

impl Files {
    /// The files that may have a row which meets all `conditions`.
    pub(super) fn candidates(
        &self,
        session: &dyn Session,
        conditions: &[Expr],
    ) -> Result<Candidates> {
        let mut files = (0..self.files.len()).collect_vec();
        let mut searches = Vec::new();
        for condition in conditions {
            if files.is_empty() {
                break;
            }
            let possible = if self.is_on_partitions(condition) {
                self.partitions_meet(session, condition)
            } else if let Some(wanted) = self.wanted(condition) {
                let search = KeySearch::of(&wanted)?;
                let possible = search.files_among(&self.files);
                searches.push(search);
                possible
            } else {
                self.may_meet(session, condition)
            };
            // One that fails here, as a cast may, rules nothing out. The query meets the error
            // if a row gets that far.
            if let Ok(possible) = possible {
                files.retain(|index| possible[*index]);
            }
        }
        Ok(Candidates { files, searches })
    }

    fn is_on_partitions(&self, condition: &Expr) -> bool {
        let is_constant = |column: &Column| self.constant_index(&column.name).is_some();
        let columns = condition.column_refs();
        !columns.is_empty() && columns.into_iter().all(is_constant)
    }

    /// For each file, whether its statistics leave room for a row that meets the condition.
    fn may_meet(&self, session: &dyn Session, condition: &Expr) -> Result<Vec<bool>> {
        let schema = self.schema.table_schema();
        // A file that may have a NaN has no range.
        let wider = self.range_of(condition, &|_| true);
        let condition = wider.unwrap_or_else(|| condition.clone());
        let predicate = session.create_physical_expr(condition, &schema.clone().try_into()?);
        let pruning = PruningPredicateBuilder::new().with_file_schema(schema.clone());
        Ok(pruning.try_build(predicate?)?.prune(self)?)
    }

    /// A wider condition that statistics can answer, for one that they cannot.
    pub(super) fn range_of(
        &self,
        condition: &Expr,
        shows_nan: &dyn Fn(&str) -> bool,
    ) -> Option<Expr> {
        let schema = self.schema.table_schema();
        bounds_of_keys(condition).or_else(|| Ranges { schema, shows_nan }.implied_by(condition))
    }

    /// Computes a condition on partition columns alone, which may call any function.
    fn partitions_meet(&self, session: &dyn Session, condition: &Expr) -> Result<Vec<bool>> {
        let schema = Arc::new(Schema::new(self.schema.table_partition_cols().clone()));
        let columns = (0..schema.fields().len()).map(|index| self.constants(index));
        let partitions = RecordBatch::try_new(schema.clone(), columns.try_collect()?)?;
        let predicate = session.create_physical_expr(condition.clone(), &schema.try_into()?)?;
        let verdicts = predicate
            .evaluate(&partitions)?
            .into_array(self.files.len())?;
        Ok(match verdicts.as_boolean_opt() {
            Some(verdicts) => verdicts.iter().map(|holds| holds == Some(true)).collect(),
            None => vec![true; self.files.len()],
        })
    }

    /// The position of a column among those that have one value for each file.
    fn constant_index(&self, name: &str) -> Option<usize> {
        let (index, _) = self.schema.table_partition_cols().find(name)?;
        Some(index)
    }

    /// Each file's value of such a column.
    fn constants(&self, index: usize) -> Result<ArrayRef> {
        let files = self.located.iter();
        let values = files.map(|file| file.partition_values[index].clone());
        Ok(ScalarValue::iter_to_array(values)?)
    }

    fn bounds(&self, bound: Bound, column: &Column) -> Option<ArrayRef> {
        if let Some(index) = self.constant_index(&column.name) {
            return self.constants(index).ok();
        }
        let field = self.schema.file_schema().field_with_name(&column.name);
        statistics::bounds(&self.files, bound, field.ok()?).ok()?
    }
}

impl PruningStatistics for Files {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        self.bounds(Bound::Least, column)
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        self.bounds(Bound::Greatest, column)
    }

    fn num_containers(&self) -> usize {
        self.files.len()
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        let files = self.files.iter();
        let counts = files.map(|file| statistics::null_count(file, &column.name));
        Some(Arc::new(counts.collect::<UInt64Array>()))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        let counts = self.files.iter().map(statistics::stored_rows);
        Some(Arc::new(counts.collect::<UInt64Array>()))
    }

    fn contained(&self, _: &Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
