//! Spread, shape and regression.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, Float64Array};
use datafusion::arrow::datatypes::DataType::Float64;
use datafusion::arrow::datatypes::Float64Type;
use datafusion::functions_aggregate::correlation::corr_udaf;
use datafusion::functions_aggregate::covariance::{covar_pop_udaf, covar_samp_udaf};
use datafusion::functions_aggregate::regr::{
    regr_intercept_udaf, regr_r2_udaf, regr_slope_udaf, regr_sxx_udaf, regr_sxy_udaf, regr_syy_udaf,
};
use datafusion::functions_aggregate::stddev::{stddev_pop_udaf, stddev_udaf};
use datafusion::functions_aggregate::variance::{var_pop_udaf, var_samp_udaf};
use datafusion::logical_expr::{AggregateUDF, lit};

use super::Aggregator;
use super::collect::collect;
use super::totals::{average, count};
use crate::diagnostic::Result;
use crate::formula::Uncompared;
use crate::functions::{Args, Function, aggregate};
use crate::kernels::nested::{items, ranges};
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        aggregate("stddev stddev_samp std", 1..=1, |args, agg| library(stddev_udaf(), args, agg)),
        aggregate("stddev_pop", 1..=1, |args, agg| library(stddev_pop_udaf(), args, agg)),
        aggregate("variance var_samp", 1..=1, |args, agg| library(var_samp_udaf(), args, agg)),
        aggregate("var_pop", 1..=1, |args, agg| library(var_pop_udaf(), args, agg)),
        aggregate("skewness", 1..=1, |args, agg| of_moments(Moments::skewness, args, agg)),
        aggregate("kurtosis", 1..=1, |args, agg| of_moments(Moments::kurtosis, args, agg)),

        aggregate("covar_samp", 2..=2, |args, agg| library(covar_samp_udaf(), args, agg)),
        aggregate("covar_pop", 2..=2, |args, agg| library(covar_pop_udaf(), args, agg)),
        aggregate("corr", 2..=2, |args, agg| library(corr_udaf(), args, agg)),
        aggregate("regr_slope", 2..=2, |args, agg| library(regr_slope_udaf(), args, agg)),
        aggregate("regr_intercept", 2..=2, |args, agg| library(regr_intercept_udaf(), args, agg)),
        aggregate("regr_r2", 2..=2, r_squared),
        aggregate("regr_sxx", 2..=2, |args, agg| library(regr_sxx_udaf(), args, agg)),
        aggregate("regr_sxy", 2..=2, |args, agg| library(regr_sxy_udaf(), args, agg)),
        aggregate("regr_syy", 2..=2, |args, agg| library(regr_syy_udaf(), args, agg)),
        aggregate("regr_count", 2..=2, count),
        aggregate("regr_avgx regr_avgy", 2..=2, average_of_pairs),
    ]
}

/// A statistic of DataFusion's, over doubles.
fn library(
    function: Arc<AggregateUDF>,
    args: Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    aggregator.add(function, args.all(&[Float64])?, Float64)
}

/// `regr_r2`, which is 1 for points on a level line.
fn r_squared(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let y_spread = library(regr_syy_udaf(), args.clone(), aggregator)?.expr;
    let x_spread = library(regr_sxx_udaf(), args.clone(), aggregator)?.expr;
    let is_level = y_spread.eq(lit(0.0)).and(x_spread.gt(lit(0.0)));
    let otherwise = library(regr_r2_udaf(), args, aggregator)?;
    Ok(Value::case([(is_level, Value::literal(1.0))], otherwise))
}

/// The average of `y` or of `x`, over the rows that have both.
fn average_of_pairs(args: Args, aggregator: &mut dyn Aggregator) -> Result<Value> {
    let y = args.value(0);
    let x = args.value(1);
    let averaged = match args.name.as_str() {
        "regr_avgx" => x.null_if(y.is_null()),
        _ => y.null_if(x.is_null()),
    };
    average(args.with([averaged]), aggregator)
}

/// A statistic of the shape of a group's values. It is NULL if they are all equal.
#[track_caller]
fn of_moments(
    statistic: fn(&Moments) -> f64,
    args: Args,
    aggregator: &mut dyn Aggregator,
) -> Result<Value> {
    let values = collect(args.get(0, &Float64)?, aggregator)?;
    let held = Uncompared(statistic);
    let shape = Value::kernel_with(args.name, held, [values], Float64, |held, columns| {
        let Uncompared(statistic) = held;
        let values = items(&columns[0]).as_primitive::<Float64Type>().values();
        let results = ranges(&columns[0]).into_iter().map(|group| {
            let moments = Moments::of(&values[group?]);
            if moments.m2 == 0.0 {
                return None;
            }
            Some(statistic(&moments))
        });
        Ok(Arc::new(results.collect::<Float64Array>()))
    });
    Ok(shape)
}

/// The count of some values, and the sums of the second to fourth powers of their distances from
/// the mean.
struct Moments {
    count: f64,
    m2: f64,
    m3: f64,
    m4: f64,
}

impl Moments {
    /// Computes them by Welford's updates, which Spark uses too, so that the last digits agree.
    fn of(values: &[f64]) -> Self {
        let mut count = 0.0;
        let mut mean = 0.0;
        let mut m2 = 0.0;
        let mut m3 = 0.0;
        let mut m4 = 0.0;
        for value in values {
            count += 1.0;
            let delta = value - mean;
            let share = delta / count;
            mean += share;
            m2 += delta * (delta - share);
            m3 = m3 - 3.0 * share * m2 + delta * (delta * delta - share * share);
            m4 = m4 - 4.0 * share * m3 - 6.0 * (share * share) * m2
                + delta * (delta * (delta * delta) - share * (share * share));
        }
        Self { count, m2, m3, m4 }
    }

    fn skewness(&self) -> f64 {
        self.count.sqrt() * self.m3 / (self.m2 * self.m2 * self.m2).sqrt()
    }

    fn kurtosis(&self) -> f64 {
        self.count * self.m4 / (self.m2 * self.m2) - 3.0
    }
}
