//! Functions that give another value for each row.
//!
//! Each is a function of a seed and of the row's [position].

use std::collections::HashMap;
use std::hash::Hash;
use std::iter::once;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array, StringArray};
use datafusion::arrow::datatypes::DataType::{Float64, Utf8};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use rand_mt::Mt;

use super::{Args, Function, operators, scalar};
use crate::diagnostic::{Result, bail};
use crate::formula::{Formula, FormulaFn, Nature};
use crate::kernels::nested::{self, items, ranges};
use crate::kernels::xorshift::XorShift;
use crate::plan::position::{BLOCK_ROWS, position};
use crate::syntax::ast::BinaryOp;
use crate::value::Value;

/// The characters of `randstr`.
const ALPHABET: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const MAX_TEXT_LENGTH: i64 = 65_535;
/// The distance between the seeds of two blocks. It is large, so that neighbouring seeds share no
/// block.
const SEED_STRIDE: i64 = 0x1e37_79b9_7f4a_7c15;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("rand random", 0..=1, |args| fractions(&args, 0)),
        scalar("randn", 0..=1, normal),
        scalar("uniform", 2..=3, uniform),
        scalar("uuid", 0..=1, uuids),
        scalar("randstr", 1..=2, random_text),
        scalar("shuffle", 1..=2, shuffle),
        scalar("monotonically_increasing_id", 0..=0, |_| Ok(position())),
    ]
}

/// How many arguments of a random function come before its seed. None for any other function.
pub(crate) fn position_of_seed(name: &str) -> Option<usize> {
    match name {
        "rand" | "randn" | "random" | "uuid" => Some(0),
        "randstr" | "shuffle" => Some(1),
        "uniform" => Some(2),
        _ => None,
    }
}

/// Numbers from 0 up to 1, by the seed at `index`.
pub(crate) fn fractions(args: &Args, index: usize) -> Result<Value> {
    let seed = seed(args, index)?;
    random_kernel(args, seed, [], Float64, |seed, columns| {
        let mut series = Series::new(*seed, XorShift::new);
        let values = positions(columns).map(|at| series.at(at, XorShift::fraction));
        Ok(Arc::new(Float64Array::from_iter_values(values)))
    })
}

/// Numbers from the standard normal distribution.
fn normal(args: Args) -> Result<Value> {
    let seed = seed(&args, 0)?;
    random_kernel(&args, seed, [], Float64, |seed, columns| {
        let mut series = Series::new(*seed, XorShift::new);
        let values = positions(columns).map(|at| series.at(at, XorShift::normal));
        Ok(Arc::new(Float64Array::from_iter_values(values)))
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

fn uuids(args: Args) -> Result<Value> {
    let seed = seed(&args, 0)?;
    random_kernel(&args, seed, [], Utf8, |seed, columns| {
        let mut series = Series::new(*seed, mersenne_twister);
        let values = positions(columns).map(|at| series.at(at, draw_uuid).to_string());
        Ok(Arc::new(StringArray::from_iter_values(values)))
    })
}

fn draw_uuid(generator: &mut Mt) -> uuid::Uuid {
    let mut bits = 0u128;
    for _ in 0..4 {
        bits = (bits << 32) | u128::from(generator.next_u32());
    }
    uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid()
}

fn random_text(args: Args) -> Result<Value> {
    let length = args.constant_integer(0)?;
    if !(0..=MAX_TEXT_LENGTH).contains(&length) {
        bail!(
            Invalid,
            "`randstr` takes a length from 0 to {MAX_TEXT_LENGTH}"
        );
    }
    let held = (seed(&args, 1)?, length as u64);
    random_kernel(&args, held, [], Utf8, |&(seed, length), columns| {
        let mut series = Series::new(seed, XorShift::new);
        let draw = |generator: &mut XorShift| draw_text(generator, length);
        let values = positions(columns).map(|at| series.at(at, draw));
        Ok(Arc::new(StringArray::from_iter_values(values)))
    })
}

fn draw_text(generator: &mut XorShift, length: u64) -> String {
    let draw_char = |_| {
        let index = generator.bits(32) as i32 % ALPHABET.len() as i32;
        char::from(ALPHABET[index.unsigned_abs() as usize])
    };
    (0..length).map(draw_char).collect()
}

fn shuffle(args: Args) -> Result<Value> {
    let (array, _) = args.array(0)?;
    let seed = seed(&args, 1)?;
    random_kernel(&args, seed, [array.clone()], array.ty, shuffle_arrays)
}

fn shuffle_arrays(seed: &i64, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let arrays = &columns[1];
    // How far a series has come depends on the arrays' length, so each length has its own.
    let mut by_length = HashMap::new();
    let rows = ranges(arrays).into_iter().zip(positions(columns));
    let shuffled = rows.map(|(range, at)| {
        let range = range?;
        let series = by_length
            .entry(range.len())
            .or_insert_with(|| Series::new(*seed, mersenne_twister));
        let order = series.at(at, |generator| draw_permutation(generator, range.len()));
        Some(order.into_iter().map(move |index| range.start + index))
    });
    nested::gather(items(arrays), shuffled)
}

/// The inside-out shuffle of Fisher and Yates.
fn draw_permutation(generator: &mut Mt, length: usize) -> Vec<usize> {
    let mut order = Vec::new();
    for index in 0..length {
        let choices = index as u64 + 1;
        let bits = u64::from(generator.next_u32() >> 1);
        let chosen = if choices.is_power_of_two() {
            (choices * bits) >> 31
        } else {
            bits % choices
        };
        order.push(index);
        order.swap(index, chosen as usize);
    }
    order
}

/// The seed at `index`, or a fresh one if the call has none.
fn seed(args: &Args, index: usize) -> Result<i64> {
    if index >= args.count() {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        return Ok((high ^ low) as i64);
    }
    if args.is_null_constant(index) {
        return Ok(0);
    }
    if !args.ty(index).is_integer() {
        return Err(args.mismatch(index, "a whole number"));
    }
    args.constant_integer(index)
}

/// A random value. `run` is given the rows' positions, and then the columns of `inputs`.
#[track_caller]
fn random_kernel<Held: PartialEq + Hash + Send + Sync + 'static>(
    args: &Args,
    held: Held,
    inputs: impl IntoIterator<Item = Value>,
    ty: DataType,
    run: FormulaFn<Held>,
) -> Result<Value> {
    let formula = Formula::new(&args.name, held, run).with_nature(Nature::Random);
    Ok(formula.call(once(position()).chain(inputs), ty))
}

/// The rows' positions, from the columns of a [`random_kernel`].
fn positions(columns: &[ArrayRef]) -> impl Iterator<Item = i64> {
    let positions = columns[0].as_primitive::<Int64Type>();
    positions.values().iter().copied()
}

fn mersenne_twister(seed: i64) -> Mt {
    Mt::new_with_key([(seed >> 32) as u32, seed as u32])
}

/// One value for each position.
///
/// Each block of rows has a generator of its own, as each partition has in Spark, so a value is
/// quick to find. The first block has the values of Spark's first partition.
struct Series<Generator> {
    seed: i64,
    new_generator: fn(i64) -> Generator,
    /// The generator, and the position whose value it gives next.
    current: Option<(Generator, i64)>,
}

impl<Generator> Series<Generator> {
    fn new(seed: i64, new_generator: fn(i64) -> Generator) -> Self {
        Self {
            seed,
            new_generator,
            current: None,
        }
    }

    /// The value at `position`, where each value is made by one call of `draw`.
    fn at<T>(&mut self, position: i64, draw: impl Fn(&mut Generator) -> T) -> T {
        let block = position / BLOCK_ROWS;
        let block_start = block * BLOCK_ROWS;
        let (mut generator, next) = match self.current.take() {
            Some((generator, next)) if block_start < next && next <= position => (generator, next),
            _ => (self.generator_of(block), block_start),
        };
        for _ in next..position {
            draw(&mut generator);
        }
        let value = draw(&mut generator);
        self.current = Some((generator, position + 1));
        value
    }

    fn generator_of(&self, block: i64) -> Generator {
        let seed = self.seed.wrapping_add(block.wrapping_mul(SEED_STRIDE));
        (self.new_generator)(seed)
    }
}
