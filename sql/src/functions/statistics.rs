//! Spread, shape and regression.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, Float64Array};
use datafusion::arrow::datatypes::DataType::Float64;
use datafusion::arrow::datatypes::Float64Type;
use datafusion::functions_aggregate::{correlation, covariance, regr, stddev, variance};
use datafusion::logical_expr::{AggregateUDF, lit};

use super::aggregate::{Place, average, collect, count};
use super::{Args, Function, aggregate};
use crate::diagnostic::{Error, Result};
use crate::formula::Aside;
use crate::kernels::nested::{items, ranges};
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        aggregate("stddev stddev_samp std", 1..=1, |args, place| {
            statistic(stddev::stddev_udaf(), args, place)
        }),
        aggregate("stddev_pop", 1..=1, |args, place| {
            statistic(stddev::stddev_pop_udaf(), args, place)
        }),
        aggregate("variance var_samp", 1..=1, |args, place| {
            statistic(variance::var_samp_udaf(), args, place)
        }),
        aggregate("var_pop", 1..=1, |args, place| {
            statistic(variance::var_pop_udaf(), args, place)
        }),
        aggregate("covar_samp", 2..=2, |args, place| {
            statistic(covariance::covar_samp_udaf(), args, place)
        }),
        aggregate("covar_pop", 2..=2, |args, place| {
            statistic(covariance::covar_pop_udaf(), args, place)
        }),
        aggregate("corr", 2..=2, |args, place| {
            statistic(correlation::corr_udaf(), args, place)
        }),
        aggregate("regr_slope", 2..=2, |args, place| {
            statistic(regr::regr_slope_udaf(), args, place)
        }),
        aggregate("regr_intercept", 2..=2, |args, place| {
            statistic(regr::regr_intercept_udaf(), args, place)
        }),
        aggregate("regr_r2", 2..=2, |args, place| {
            let mut spread =
                |function| Ok::<_, Error>(statistic(function, args.clone(), place)?.expr);
            let is_level = spread(regr::regr_syy_udaf())?
                .eq(lit(0.0))
                .and(spread(regr::regr_sxx_udaf())?.gt(lit(0.0)));
            Ok(Value::case(
                [(is_level, Value::literal(1.0))],
                statistic(regr::regr_r2_udaf(), args, place)?,
            ))
        }),
        aggregate("regr_sxx", 2..=2, |args, place| {
            statistic(regr::regr_sxx_udaf(), args, place)
        }),
        aggregate("regr_sxy", 2..=2, |args, place| {
            statistic(regr::regr_sxy_udaf(), args, place)
        }),
        aggregate("regr_syy", 2..=2, |args, place| {
            statistic(regr::regr_syy_udaf(), args, place)
        }),
        aggregate("regr_count", 2..=2, count),
        aggregate("regr_avgx regr_avgy", 2..=2, |args, place| {
            let own = usize::from(args.name == "regr_avgx");
            average(
                args.with([args.value(own).null_if(args.value(1 - own).is_null())]),
                place,
            )
        }),
        aggregate("skewness", 1..=1, |args, place| {
            shape(args, place, |n, [m2, m3, _]| {
                n.sqrt() * m3 / (m2 * m2 * m2).sqrt()
            })
        }),
        aggregate("kurtosis", 1..=1, |args, place| {
            shape(args, place, |n, [m2, _, m4]| n * m4 / (m2 * m2) - 3.0)
        }),
    ]
}

fn statistic(function: Arc<AggregateUDF>, args: Args, place: Place) -> Result<Value> {
    place.add(function, args.all(&[Float64])?, Float64)
}

/// `formula` takes the count, and the sums of the second to fourth powers of the distances from the mean.
#[track_caller]
fn shape(args: Args, place: Place, formula: fn(f64, [f64; 3]) -> f64) -> Result<Value> {
    let values = collect(args.get(0, &Float64)?, place)?;
    Ok(Value::kernel_with(
        args.name,
        Aside(formula),
        [values],
        Float64,
        |Aside(formula), columns| {
            let all = items(&columns[0]).as_primitive::<Float64Type>().values();
            let of_group = |values: &[f64]| {
                // Welford's updates, which Spark uses too, so that the last digits agree.
                let (mut n, mut mean, [mut m2, mut m3, mut m4]) = (0.0, 0.0, [0.0; 3]);
                for value in values {
                    n += 1.0;
                    let delta = value - mean;
                    let share = delta / n;
                    mean += share;
                    m2 += delta * (delta - share);
                    m3 = m3 - 3.0 * share * m2 + delta * (delta * delta - share * share);
                    m4 = m4 - 4.0 * share * m3 - 6.0 * (share * share) * m2
                        + delta * (delta * (delta * delta) - share * (share * share));
                }
                (m2 != 0.0).then(|| formula(n, [m2, m3, m4]))
            };
            Ok(Arc::new(
                ranges(&columns[0])
                    .into_iter()
                    .map(|row| of_group(&all[row?]))
                    .collect::<Float64Array>(),
            ))
        },
    ))
}
