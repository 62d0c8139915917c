//! Estimates how many rows a plan gives, from the statistics of its tables and from the stages
//! that have run.

use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};

use datafusion::arrow::array::RecordBatch;
use datafusion::common::stats::Precision;
use datafusion::common::{ColumnStatistics, DFSchema, JoinType, Statistics};
use datafusion::datasource::{MemTable, source_as_provider};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{
    Aggregate, Expr, Filter, Join, LogicalPlan, Operator, TableScan, TableSource,
};
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::key_filter::KeyFilter;

/// Below so many rows, a table is read sooner than anything is learned about it.
pub(super) const LARGE_ROWS: usize = 10_000;
/// The guess for a source that does not tell, such as a folder of files. It streams past the hash
/// table of a smaller table, but a larger table is not held for its sake.
const UNKNOWN_ROWS: f64 = 5e6;

/// The share of rows that are guessed to have one value, where the number of values is unknown.
const EQUAL_SHARE: f64 = 0.1;
/// The share that is guessed to meet any other condition.
const OTHER_SHARE: f64 = 0.35;

#[derive(Clone)]
pub(super) struct Size {
    pub rows: f64,
    /// How many rows are read to compute them.
    pub rows_read: f64,
    /// What is known of each column, in their order.
    pub columns: Vec<Values>,
}

/// The values of one column.
#[derive(Clone)]
pub(super) struct Values {
    /// The most distinct ones that there can be.
    pub distinct: f64,
    /// The rows of the table that they come from, before any condition.
    pub table_rows: f64,
    /// Where they lie, if they are integers of which the log says so.
    pub range: Option<RangeInclusive<i64>>,
}

impl Values {
    fn unknown(rows: f64) -> Self {
        Self {
            distinct: rows,
            table_rows: rows,
            range: None,
        }
    }

    fn of(statistics: &ColumnStatistics, rows: f64) -> Self {
        let least = statistics.min_value.get_value();
        let greatest = statistics.max_value.get_value();
        let (Some(ScalarValue::Int64(Some(least))), Some(ScalarValue::Int64(Some(greatest)))) =
            (least, greatest)
        else {
            return Self::unknown(rows);
        };
        Self {
            distinct: rows.min(greatest.abs_diff(*least) as f64 + 1.0),
            table_rows: rows,
            range: Some(*least..=*greatest),
        }
    }
}

impl Size {
    fn unknown(rows: f64, schema: &DFSchema) -> Self {
        Self {
            rows,
            rows_read: rows,
            columns: vec![Values::unknown(rows); schema.fields().len()],
        }
    }

    pub(super) fn set_rows(&mut self, rows: f64) {
        self.rows = rows.max(1.0);
        for values in &mut self.columns {
            values.distinct = values.distinct.min(self.rows);
        }
    }

    /// The values of an expression over these rows, which have the columns of `schema`.
    pub(super) fn values(&self, expr: &Expr, schema: &DFSchema) -> Values {
        match column_index(expr, schema).and_then(|index| self.columns.get(index)) {
            Some(values) => values.clone(),
            None if expr.any_column_refs() => Values::unknown(self.rows),
            None => Values::unknown(1.0),
        }
    }

    /// The size of the inner join of two sides, given the values of each pair of keys.
    ///
    /// Each row meets one in so many rows of the other side: as many as the side with more keys has
    /// keys. Where that is far too high a guess, as for text, the smaller table is taken to have
    /// them all, as a dimension does.
    pub(super) fn joined(left: &Self, right: &Self, keys: &[(Values, Values)]) -> Self {
        let mut combinations = 1.0;
        let mut left_table_rows = 1.0;
        let mut right_table_rows = 1.0;
        for (left, right) in keys {
            combinations *= left.distinct.max(right.distinct).max(1.0);
            left_table_rows = left.table_rows.max(left_table_rows);
            right_table_rows = right.table_rows.max(right_table_rows);
        }
        let combinations = left_table_rows.min(right_table_rows).min(combinations);
        let mut size = Self {
            rows: 0.0,
            rows_read: left.rows_read + right.rows_read,
            columns: [&left.columns[..], &right.columns].concat(),
        };
        size.set_rows(left.rows * right.rows / combinations);
        size
    }
}

/// The position of the column that `expr` is, perhaps renamed or as another type.
fn column_index(expr: &Expr, schema: &DFSchema) -> Option<usize> {
    match expr {
        Expr::Column(column) => schema.maybe_index_of_column(column),
        Expr::Alias(alias) => column_index(&alias.expr, schema),
        Expr::Cast(cast) => column_index(&cast.expr, schema),
        _ => None,
    }
}

fn statistics(scan: &TableScan) -> Option<Statistics> {
    let table = source_as_provider(&scan.source).ok()?;
    let Some(in_memory) = table.downcast_ref::<MemTable>() else {
        return table.statistics();
    };
    let mut rows = 0;
    for partition in &in_memory.batches {
        let batches = partition.try_read().ok()?;
        rows += batches.iter().map(RecordBatch::num_rows).sum::<usize>();
    }
    Some(Statistics::new_unknown(&table.schema()).with_num_rows(Precision::Exact(rows)))
}

/// The number of rows of a table, if the step scans one that tells.
pub(crate) fn stored_rows(step: &LogicalPlan) -> Option<usize> {
    let LogicalPlan::TableScan(scan) = step else {
        return None;
    };
    statistics(scan)?.num_rows.get_value().copied()
}

#[derive(Default)]
pub(super) struct Estimator {
    /// The size of each stage that has run, by the table that has its rows.
    stages: Vec<(Weak<dyn TableSource>, Size)>,
}

impl Estimator {
    /// Notes the size of the table that `scan` reads.
    pub(super) fn remember(&mut self, scan: &LogicalPlan, mut size: Size) {
        if let LogicalPlan::TableScan(scan) = scan {
            size.rows_read = size.rows;
            self.stages.push((Arc::downgrade(&scan.source), size));
        }
    }

    pub(super) fn size_of(&self, plan: &LogicalPlan) -> Size {
        match plan {
            LogicalPlan::TableScan(scan) => match self.of_scan(scan) {
                Some(size) => size,
                None => Size::unknown(UNKNOWN_ROWS, plan.schema()),
            },
            LogicalPlan::Projection(list) => {
                let input = self.size_of(&list.input);
                let values = |expr| input.values(expr, list.input.schema());
                let columns = list.expr.iter().map(values).collect();
                Size { columns, ..input }
            }
            LogicalPlan::Filter(filter) => self.of_filter(filter),
            LogicalPlan::Aggregate(groups) => self.of_aggregate(groups),
            LogicalPlan::Join(join) => self.of_join(join),
            _ => self.of_other(plan),
        }
    }

    /// The size of a scan, if its table tells.
    pub(super) fn of_scan(&self, scan: &TableScan) -> Option<Size> {
        let source = Arc::downgrade(&scan.source);
        let mut size = match self.stages.iter().find(|(own, _)| own.ptr_eq(&source)) {
            Some((_, size)) => size.clone(),
            None => {
                let statistics = statistics(scan)?;
                let rows = (*statistics.num_rows.get_value()?).max(1) as f64;
                let columns = statistics.column_statistics.iter();
                Size {
                    rows,
                    rows_read: rows,
                    columns: columns.map(|column| Values::of(column, rows)).collect(),
                }
            }
        };
        if let Some(taken) = &scan.projection {
            let columns = taken.iter().map(|index| size.columns.get(*index).cloned());
            size.columns = columns.collect::<Option<_>>()?;
        }
        Some(size)
    }

    fn of_filter(&self, filter: &Filter) -> Size {
        let schema = filter.input.schema();
        let mut size = self.size_of(&filter.input);
        let rows = size.rows * share(&filter.predicate, &size, schema);
        for test in split_conjunction(&filter.predicate) {
            if let Some((keys, column)) = KeyFilter::of(test)
                && let Some(index) = column_index(column, schema)
            {
                size.columns[index].distinct *= keys.share;
            }
        }
        size.set_rows(rows);
        size
    }

    fn of_aggregate(&self, groups: &Aggregate) -> Size {
        let input = self.size_of(&groups.input);
        let values = |key| input.values(key, groups.input.schema());
        let mut columns = groups.group_expr.iter().map(values).collect_vec();
        let combinations: f64 = columns.iter().map(|key| key.distinct).product();
        let rows = input.rows.min(combinations);
        columns.resize(groups.schema.fields().len(), Values::unknown(rows));
        let mut size = Size { columns, ..input };
        size.set_rows(rows);
        size
    }

    fn of_join(&self, join: &Join) -> Size {
        use JoinType::*;
        let left = self.size_of(&join.left);
        let right = self.size_of(&join.right);
        let mut keys = Vec::new();
        for (left_key, right_key) in &join.on {
            let left_values = left.values(left_key, join.left.schema());
            keys.push((left_values, right.values(right_key, join.right.schema())));
        }
        let inner = Size::joined(&left, &right, &keys);
        let both = || [&left.columns[..], &right.columns].concat();
        let (rows, mut columns) = match join.join_type {
            Inner => return inner,
            Left => (inner.rows.max(left.rows), both()),
            Right => (inner.rows.max(right.rows), both()),
            Full => (inner.rows.max(left.rows + right.rows), both()),
            LeftSemi => (inner.rows.min(left.rows), left.columns),
            RightSemi => (inner.rows.min(right.rows), right.columns),
            LeftAnti | LeftMark => (left.rows, left.columns),
            RightAnti | RightMark => (right.rows, right.columns),
        };
        columns.resize(join.schema.fields().len(), Values::unknown(rows));
        let mut size = Size { columns, ..inner };
        size.set_rows(rows);
        size
    }

    /// The size of a step that gives a row for each row of its inputs, as a sort or a union does.
    fn of_other(&self, plan: &LogicalPlan) -> Size {
        let inputs = plan.inputs().into_iter().map(|input| self.size_of(input));
        let Some(mut size) = inputs.reduce(stacked) else {
            let rows = plan.max_rows().unwrap_or(1).max(1);
            return Size::unknown(rows as f64, plan.schema());
        };
        let width = plan.schema().fields().len();
        size.columns.resize(width, Values::unknown(size.rows));
        if let Ok(Some(limit)) = plan.fetch() {
            size.set_rows(size.rows.min(limit as f64));
        }
        size
    }
}

/// The size of a union, whose sides are taken to have mostly the same values.
fn stacked(mut size: Size, next: Size) -> Size {
    size.rows += next.rows;
    size.rows_read += next.rows_read;
    for (values, more) in size.columns.iter_mut().zip(next.columns) {
        values.distinct = values.distinct.max(more.distinct);
        values.table_rows = values.table_rows.max(more.table_rows);
        if values.range != more.range {
            values.range = None;
        }
    }
    size
}

/// The share of some rows that meet a condition.
fn share(condition: &Expr, size: &Size, schema: &DFSchema) -> f64 {
    let of = |part| share(part, size, schema);
    let of_one_value = |expr| {
        let values = size.values(expr, schema);
        match values.range {
            Some(_) => 1.0 / values.distinct.max(1.0),
            None => EQUAL_SHARE,
        }
    };
    let share = match condition {
        Expr::BinaryExpr(test) => match test.op {
            Operator::And => of(&test.left) * of(&test.right),
            Operator::Or => of(&test.left) + of(&test.right),
            Operator::Eq => of_one_value(&test.left),
            Operator::NotEq => 1.0,
            _ => OTHER_SHARE,
        },
        Expr::InList(test) if !test.negated => of_one_value(&test.expr) * test.list.len() as f64,
        Expr::InList(_) | Expr::IsNotNull(_) | Expr::Not(_) => 1.0,
        _ if let Some((keys, _)) = KeyFilter::of(condition) => keys.share,
        _ => OTHER_SHARE,
    };
    share.min(1.0)
}
