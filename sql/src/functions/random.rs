//! Functions that give another value for each row. Each is a function of a seed and of the row's [position].

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array, StringArray};
use datafusion::arrow::datatypes::DataType::{Float64, Utf8};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use rand_mt::Mt;

use super::{Args, Function, operators, scalar};
use crate::diagnostic::{Result, bail};
use crate::formula::{Formula, Nature, Run};
use crate::kernels::nested::{self, items, ranges};
use crate::kernels::xorshift::XorShift;
use crate::plan::position::{BLOCK_ROWS, position};
use crate::syntax::ast::BinaryOp;
use crate::value::Value;

const ALPHABET: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const MAX_TEXT_LENGTH: i64 = 65_535;
/// Sets the seeds of two blocks far apart, so that neighbouring seeds share no block.
const SEED_STRIDE: i64 = 0x1e37_79b9_7f4a_7c15;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("rand random", 0..=1, |args| fractions(&args, 0)),
        scalar("randn", 0..=1, |args| {
            drawn(&args, seed(&args, 0)?, [], Float64, |seed, columns| {
                let mut series = Series::new(*seed, XorShift::new);
                Ok(Arc::new(Float64Array::from_iter_values(
                    positions(columns).map(|at| series.at(at, XorShift::normal)),
                )))
            })
        }),
        scalar("uuid", 0..=1, |args| {
            drawn(&args, seed(&args, 0)?, [], Utf8, |seed, columns| {
                let mut series = Series::new(*seed, twister);
                Ok(Arc::new(StringArray::from_iter_values(
                    positions(columns).map(|at| series.at(at, uuid).to_string()),
                )))
            })
        }),
        scalar("uniform", 2..=3, uniform),
        scalar("randstr", 1..=2, |args| {
            let length = args.constant_integer(0)?;
            if !(0..=MAX_TEXT_LENGTH).contains(&length) {
                bail!(
                    Invalid,
                    "`randstr` takes a length from 0 to {MAX_TEXT_LENGTH}"
                );
            }
            drawn(
                &args,
                (seed(&args, 1)?, length as u64),
                [],
                Utf8,
                |(seed, length), columns| {
                    let letter = |generator: &mut XorShift| {
                        char::from(
                            ALPHABET[(generator.bits(32) as i32 % 62).unsigned_abs() as usize],
                        )
                    };
                    let text = |generator: &mut XorShift| {
                        (0..*length).map(|_| letter(generator)).collect::<String>()
                    };
                    let mut series = Series::new(*seed, XorShift::new);
                    Ok(Arc::new(StringArray::from_iter_values(
                        positions(columns).map(|at| series.at(at, text)),
                    )))
                },
            )
        }),
        scalar("shuffle", 1..=2, |args| {
            let (array, _) = args.array(0)?;
            drawn(
                &args,
                seed(&args, 1)?,
                [array.clone()],
                array.ty,
                |seed, columns| {
                    // How far a series has come depends on the arrays' length, so each length has its own.
                    let mut by_length = HashMap::new();
                    let shuffled =
                        ranges(&columns[1])
                            .into_iter()
                            .zip(positions(columns))
                            .map(|(row, at)| {
                                let row = row?;
                                let series = by_length
                                    .entry(row.len())
                                    .or_insert_with(|| Series::new(*seed, twister));
                                let order =
                                    series.at(at, |generator| permutation(generator, row.len()));
                                Some(order.into_iter().map(move |index| row.start + index))
                            });
                    nested::gather(items(&columns[1]), shuffled)
                },
            )
        }),
        scalar("monotonically_increasing_id", 0..=0, |_| Ok(position())),
    ]
}

fn fresh_seed() -> i64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    (high ^ low) as i64
}

/// The argument at `index`, if there is one.
fn seed(args: &Args, index: usize) -> Result<i64> {
    if index >= args.count() {
        return Ok(fresh_seed());
    }
    if args.is_null_constant(index) {
        return Ok(0);
    }
    if !args.ty(index).is_integer() {
        return Err(args.mismatch(index, "a whole number"));
    }
    args.constant_integer(index)
}

/// `run` is given the rows' positions, and then the columns of `more`.
#[track_caller]
fn drawn<Held: PartialEq + Hash + Send + Sync + 'static>(
    args: &Args,
    held: Held,
    more: impl IntoIterator<Item = Value>,
    ty: DataType,
    run: Run<Held>,
) -> Result<Value> {
    let formula = Formula::new(&args.name, held, run).with_nature(Nature::Random);
    Ok(formula.call([position()].into_iter().chain(more), ty))
}

fn positions(columns: &[ArrayRef]) -> impl Iterator<Item = i64> {
    columns[0]
        .as_primitive::<Int64Type>()
        .values()
        .iter()
        .copied()
}

/// One value for each position. Each block of rows has a generator of its own, as each partition has in Spark, so a
/// value is quick to find. The first block has the values of Spark's first partition.
struct Series<Generator> {
    seed: i64,
    start: fn(i64) -> Generator,
    /// The generator, and the position whose value it gives next.
    current: Option<(Generator, i64)>,
}

impl<Generator> Series<Generator> {
    fn new(seed: i64, start: fn(i64) -> Generator) -> Self {
        Self {
            seed,
            start,
            current: None,
        }
    }

    fn at<T>(&mut self, position: i64, draw: impl Fn(&mut Generator) -> T) -> T {
        let block = position / BLOCK_ROWS;
        let first = block * BLOCK_ROWS;
        let (mut generator, next) = match self.current.take() {
            Some((generator, next)) if first < next && next <= position => (generator, next),
            _ => (
                (self.start)(self.seed.wrapping_add(block.wrapping_mul(SEED_STRIDE))),
                first,
            ),
        };
        for _ in next..position {
            draw(&mut generator);
        }
        let value = draw(&mut generator);
        self.current = Some((generator, position + 1));
        value
    }
}

fn twister(seed: i64) -> Mt {
    Mt::new_with_key([(seed >> 32) as u32, seed as u32])
}

fn uuid(generator: &mut Mt) -> uuid::Uuid {
    let bits = (0..4).fold(0u128, |bits, _| {
        bits << 32 | u128::from(generator.next_u32())
    });
    uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid()
}

/// The inside-out shuffle of Fisher and Yates.
fn permutation(generator: &mut Mt, length: usize) -> Vec<usize> {
    let mut order = Vec::new();
    for index in 0..length {
        let choices = index as u64 + 1;
        let bits = u64::from(generator.next_u32() >> 1);
        let place = if choices.is_power_of_two() {
            (choices * bits) >> 31
        } else {
            bits % choices
        };
        order.push(index);
        order.swap(index, place as usize);
    }
    order
}

/// Numbers from 0 up to 1, by the seed at `index`.
pub(crate) fn fractions(args: &Args, index: usize) -> Result<Value> {
    drawn(args, seed(args, index)?, [], Float64, |seed, columns| {
        let mut series = Series::new(*seed, XorShift::new);
        Ok(Arc::new(Float64Array::from_iter_values(
            positions(columns).map(|at| series.at(at, XorShift::fraction)),
        )))
    })
}

fn uniform(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let (ends, ty) = Value::unify(vec![args.number(0)?, args.number(1)?], dialect)?;
    let least = ends[0].clone().cast(&Float64, dialect);
    let width = operators::binary(ends[1].clone(), BinaryOp::Subtract, least.clone(), dialect)?;
    let offset = operators::binary(width, BinaryOp::Multiply, fractions(&args, 2)?, dialect)?;
    Ok(operators::binary(least, BinaryOp::Add, offset, dialect)?.cast(&ty, dialect))
}
