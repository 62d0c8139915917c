//! Functions that give another value for each row. A seed fixes the values, though not to Spark's.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};

use datafusion::arrow::array::{Float64Array, Int64Array, StringArray};
use datafusion::arrow::datatypes::DataType::{Float64, Int64, Utf8};
use datafusion::functions::string::uuid;
use itertools::Itertools;

use super::{Args, Function, operators, scalar};
use crate::error::{Result, bail};
use crate::sql::ast::BinaryOp;
use crate::sql::kernels::nested::{self, items, ranges};
use crate::sql::value::Value;

pub fn functions() -> Vec<Function> {
    vec![
        scalar("uuid", 0..=0, |_| Ok(Value::library(uuid(), [], Utf8))),
        scalar("rand random", 0..=1, |args| doubles(&args, 0, Generator::fraction)),
        scalar("randn", 0..=1, |args| {
            // The transform of Box and Muller.
            doubles(&args, 0, |it| {
                (-2.0 * (1.0 - it.fraction()).ln()).sqrt() * (std::f64::consts::TAU * it.fraction()).cos()
            })
        }),
        scalar("uniform", 2..=3, |args| {
            let (ends, ty) = Value::unify(vec![args.number(0)?, args.number(1)?])?;
            let width = operators::binary(ends[1].clone().cast(&Float64), BinaryOp::Subtract, ends[0].clone())?;
            let offset = operators::binary(width, BinaryOp::Multiply, doubles(&args, 2, Generator::fraction)?)?;
            operators::binary(ends[0].clone(), BinaryOp::Add, offset.cast(&ty)).map(|sum| sum.cast(&ty))
        }),
        scalar("randstr", 1..=2, |args| {
            let (generator, length) = (Generator::seeded(&args, 1)?, args.constant_integer(0)?);
            if !(0..=65_535).contains(&length) {
                bail!(Invalid, "`randstr` takes a length from 0 to 65,535");
            }
            let alphabet = ('0'..='9').chain('a'..='z').chain('A'..='Z').collect_vec();
            Ok(Value::volatile(generator.name(&args), Vec::new(), Utf8, move |_, rows| {
                let text = |_| {
                    Some((0..length).map(|_| alphabet[generator.next() as usize % alphabet.len()]).collect::<String>())
                };
                Ok(Arc::new((0..rows).map(text).collect::<StringArray>()))
            }))
        }),
        scalar("shuffle", 1..=2, |args| {
            let (generator, (array, _)) = (Generator::seeded(&args, 1)?, args.array(0)?);
            Ok(Value::volatile(generator.name(&args), vec![array.clone()], array.ty, move |columns, _| {
                let rows =
                    ranges(&columns[0]).into_iter().map(|row| Some(row?.sorted_by_cached_key(|_| generator.next())));
                nested::gather(items(&columns[0]), rows)
            }))
        }),
        scalar("monotonically_increasing_id", 0..=0, |args| {
            let next = AtomicI64::new(0);
            Ok(Value::volatile(args.name, Vec::new(), Int64, move |_, rows| {
                Ok(Arc::new(Int64Array::from_iter_values((next.fetch_add(rows as i64, Relaxed)..).take(rows))))
            }))
        }),
    ]
}

/// SplitMix64, which several threads can draw from.
struct Generator(AtomicU64);

impl Generator {
    /// By the argument at `index`, if there is one.
    fn seeded(args: &Args, index: usize) -> Result<Self> {
        let seed = if index < args.count() {
            args.constant_integer(index)? as u64
        } else {
            ::uuid::Uuid::new_v4().as_u64_pair().1
        };
        Ok(Self(seed.into()))
    }

    fn name(&self, args: &Args) -> String {
        format!("{} {}", args.name, self.0.load(Relaxed))
    }

    fn next(&self) -> u64 {
        let state = self.0.fetch_add(0x9e37_79b9_7f4a_7c15, Relaxed).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        state ^ (state >> 31)
    }

    fn fraction(&self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }
}

fn doubles(args: &Args, seed: usize, draw: fn(&Generator) -> f64) -> Result<Value> {
    let generator = Generator::seeded(args, seed)?;
    Ok(Value::volatile(generator.name(args), Vec::new(), Float64, move |_, rows| {
        Ok(Arc::new((0..rows).map(|_| draw(&generator)).collect::<Float64Array>()))
    }))
}
