//! Makes a condition on a function of a column into a range of the column itself, which is all that
//! the statistics of a file can answer: `year(day) = 2025` into the days of that year.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef, TimeUnit};
use datafusion::logical_expr::{BinaryExpr, Expr, Operator, binary_expr, lit};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::scalar::ScalarValue;

use super::evaluate::compile;
use crate::formula::{Formula, Nature, Trend};
use crate::kernels::calendar::DAY;

/// The days of 0001-01-01 and 9999-12-31. No end of a range is looked for beyond them.
const FIRST_DAY: i64 = -719_162;
const LAST_DAY: i64 = 2_932_896;

/// Finds ranges for the columns of one table.
pub struct Ranges<'a> {
    pub schema: &'a Schema,
    /// Whether a column's statistics can be trusted not to hide a NaN, which is the greatest number.
    pub shows_nan: &'a dyn Fn(&str) -> bool,
}

impl Ranges<'_> {
    /// A condition that holds wherever this one does, if that has a range to gain.
    pub fn implied_by(&self, condition: &Expr) -> Option<Expr> {
        match condition {
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => match (&**left, op, &**right) {
                (_, Operator::And | Operator::Or, _) => self.of_both(left, *op, right),
                (_, _, Expr::Literal(constant, _)) => self.of_comparison(left, *op, constant),
                (Expr::Literal(constant, _), _, _) => {
                    self.of_comparison(right, op.swap()?, constant)
                }
                _ => None,
            },
            Expr::InList(test) if !test.negated => self.of_list(&test.expr, &test.list),
            _ => None,
        }
    }

    fn of_both(&self, left: &Expr, op: Operator, right: &Expr) -> Option<Expr> {
        // A side without a range stays, unless it could fail away from the conditions that guard it.
        let kept = |side: &Expr| match Nature::of(side) {
            Nature::Pure => side.clone(),
            _ => lit(true),
        };
        let (left, right) = match (self.implied_by(left), self.implied_by(right)) {
            (None, None) => return None,
            (of_left, of_right) => (
                of_left.unwrap_or_else(|| kept(left)),
                of_right.unwrap_or_else(|| kept(right)),
            ),
        };
        Some(binary_expr(left, op, right))
    }

    /// The range from the least of the constants to the greatest.
    fn of_list(&self, value: &Expr, list: &[Expr]) -> Option<Expr> {
        let constants: Option<Vec<_>> = list.iter().map(Expr::as_literal).collect();
        let constants = constants?
            .into_iter()
            .filter(|constant| !constant.is_null());
        let order =
            |a: &&ScalarValue, b: &&ScalarValue| a.partial_cmp(b).unwrap_or(Ordering::Equal);
        let least = constants.clone().min_by(order)?;
        let greatest = constants.max_by(order)?;
        let from_least = self.of_comparison(value, Operator::GtEq, least)?;
        Some(from_least.and(self.of_comparison(value, Operator::LtEq, greatest)?))
    }

    fn of_comparison(&self, value: &Expr, op: Operator, constant: &ScalarValue) -> Option<Expr> {
        if constant.is_null() {
            return None;
        }
        match op {
            Operator::Eq => {
                let from = self.of_comparison(value, Operator::GtEq, constant)?;
                Some(from.and(self.of_comparison(value, Operator::LtEq, constant)?))
            }
            Operator::Gt | Operator::GtEq | Operator::Lt | Operator::LtEq => {
                match Formula::of(value)?.trend {
                    Trend::Level => self.of_number(first_argument(value)?, op, constant),
                    _ => TimeFunction::of(value, self.schema)?.range(op, constant),
                }
            }
            _ => None,
        }
    }

    /// The range is a little wider, since Arrow tells the two zeros apart.
    fn of_number(&self, number: &Expr, op: Operator, constant: &ScalarValue) -> Option<Expr> {
        let column = match number {
            Expr::Cast(wider) => wider.expr.try_as_col()?,
            _ => number.try_as_col()?,
        };
        let ScalarValue::Float64(Some(end)) = constant else {
            return None;
        };
        if !(self.shows_nan)(&column.name) {
            return None;
        }
        Some(match op {
            Operator::Gt | Operator::GtEq => number.clone().gt_eq(lit(end.next_down())),
            _ => number.clone().lt_eq(lit(end.next_up())),
        })
    }
}

/// Formulas around one column of dates or times, whose result rises with that column.
struct TimeFunction<'a> {
    function: Arc<dyn PhysicalExpr>,
    column: &'a Expr,
    /// It has only that column.
    schema: SchemaRef,
    /// How many of the column's units make a day.
    day: i64,
    /// Over so many days, the result is sure not to fall.
    slack_days: i64,
}

impl<'a> TimeFunction<'a> {
    fn of(function: &'a Expr, table: &Schema) -> Option<Self> {
        let mut column = function;
        let mut slack_days = 0;
        while let Some(formula) = Formula::of(column) {
            slack_days += match formula.trend {
                Trend::Rising => 0,
                Trend::RisingOverDays => Trend::DAYS,
                Trend::Level | Trend::Unknown => return None,
            };
            column = first_argument(column)?;
        }
        let name = &column.try_as_col()?.name;
        let field = table.field_with_name(name).ok()?;
        let day = match field.data_type() {
            DataType::Date32 => 1,
            DataType::Timestamp(TimeUnit::Microsecond, _) => DAY,
            _ => return None,
        };
        let schema = Arc::new(Schema::new(vec![field.clone()]));
        Some(Self {
            function: compile(function.clone(), schema.clone()).ok()?,
            column,
            schema,
            day,
            slack_days,
        })
    }

    /// The times that may meet a comparison. One that is seen to fail it rules out all beyond it.
    fn range(&self, op: Operator, constant: &ScalarValue) -> Option<Expr> {
        let fails = |time| match (op, self.compare(time, constant)) {
            (Operator::Gt, Some(order)) => order.is_le(),
            (Operator::GtEq, Some(order)) => order.is_lt(),
            (Operator::Lt, Some(order)) => order.is_ge(),
            (Operator::LtEq, Some(order)) => order.is_gt(),
            _ => false,
        };
        let first = FIRST_DAY * self.day;
        let last = LAST_DAY * self.day;
        let slack = self.slack_days * self.day;
        let column = self.column.clone();
        if matches!(op, Operator::Gt | Operator::GtEq) {
            let too_early = farthest(first, last, fails)? - slack;
            Some(column.gt(lit(self.value_of(too_early)?)))
        } else {
            let too_late = farthest(last, first, fails)? + slack;
            Some(column.lt(lit(self.value_of(too_late)?)))
        }
    }

    /// How the result for one time compares with a constant, unless it is NULL or an error.
    fn compare(&self, time: i64, constant: &ScalarValue) -> Option<Ordering> {
        let times = self.value_of(time)?.to_array().ok()?;
        let row = RecordBatch::try_new(self.schema.clone(), vec![times]).ok()?;
        let results = self.function.evaluate(&row).ok()?.into_array(1).ok()?;
        let result = ScalarValue::try_from_array(&results, 0).ok()?;
        if result.is_null() {
            return None;
        }
        result.partial_cmp(constant)
    }

    fn value_of(&self, time: i64) -> Option<ScalarValue> {
        Some(match self.schema.field(0).data_type() {
            DataType::Timestamp(_, zone) => {
                ScalarValue::TimestampMicrosecond(Some(time), zone.clone())
            }
            _ => ScalarValue::Date32(Some(time.try_into().ok()?)),
        })
    }
}

/// The first argument of a call whose others are constants.
fn first_argument(call: &Expr) -> Option<&Expr> {
    let Expr::ScalarFunction(call) = call else {
        return None;
    };
    let (first, others) = call.args.split_first()?;
    let are_constant = others.iter().all(|other| other.as_literal().is_some());
    are_constant.then_some(first)
}

/// Halves the way from `start` to `end`, for the farthest point that `holds`. None if not even
/// `start` does.
fn farthest(start: i64, end: i64, holds: impl Fn(i64) -> bool) -> Option<i64> {
    if !holds(start) {
        return None;
    }
    let mut near = start;
    let mut far = end;
    while near.abs_diff(far) > 1 {
        let middle = near.midpoint(far);
        if holds(middle) {
            near = middle;
        } else {
            far = middle;
        }
    }
    Some(near)
}
