//! Making a text out of several: joining, choosing, repeating and padding.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType::{self, Binary, Int32, List, Utf8};
use datafusion::functions::string;
use datafusion::logical_expr::Operator;
use datafusion::scalar::ScalarValue;
use itertools::Itertools;

use super::substring;
use crate::diagnostic::{Result, bail};
use crate::functions::{Args, Function, MANY, arrays, operators, rowwise, scalar};
use crate::kernels::nested;
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::Value;

/// The longest text that one call may make out of a short one.
const MAX_LENGTH: usize = 1 << 24;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("concat", 0..=MANY, concat),
        scalar("concat_ws", 1..=MANY, concat_with_separator),
        scalar("elt", 2..=MANY, choose_by_number),
        scalar("repeat", 2..=2, repeat),
        scalar("space", 1..=1, space),
        scalar("lpad", 2..=3, |args| pad(args, PadSide::Left)),
        scalar("rpad", 2..=3, |args| pad(args, PadSide::Right)),
    ]
}

fn is_array(value: &Value) -> bool {
    matches!(value.ty, List(_))
}

/// The type of a result that is made of `values`: bytes if they all are, and otherwise text.
fn bytes_or_text(values: &[Value]) -> DataType {
    if !values.is_empty() && values.iter().all(|value| value.ty == Binary) {
        Binary
    } else {
        Utf8
    }
}

fn concat(args: Args) -> Result<Value> {
    if args.values.iter().any(is_array) {
        return arrays::concat(args.values, args.dialect);
    }
    let parts = args.all(&[bytes_or_text(&args.values)])?;
    let joined = parts
        .into_iter()
        .reduce(|joined, part| joined.apply(Operator::StringConcat, part));
    Ok(joined.unwrap_or_else(|| Value::literal("")))
}

/// `concat_ws`, which skips NULLs and takes the items of arrays.
fn concat_with_separator(args: Args) -> Result<Value> {
    let args = args.or(1, ScalarValue::Null);
    if !args.values.iter().any(is_array) {
        return args.library(string::concat_ws(), &[Utf8], Utf8);
    }
    let mut takes = vec![Utf8];
    for value in &args.values[1..] {
        takes.push(if is_array(value) {
            types::array(Utf8)
        } else {
            Utf8
        });
    }
    args.kernel(&takes, Utf8, join_columns)
}

fn join_columns(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let separators = columns[0].as_string::<i32>();
    let lists: Vec<_> = columns[1..].iter().map(TextLists::new).try_collect()?;
    let joined = separators.iter().enumerate().map(|(row, separator)| {
        let mut parts = lists.iter().flat_map(|list| list.texts_of(row));
        Some(parts.join(separator?))
    });
    Ok(Arc::new(joined.collect::<StringArray>()))
}

/// A column with any number of texts in each row.
struct TextLists {
    texts: StringArray,
    ranges: Vec<Option<Range<usize>>>,
}

impl TextLists {
    /// Takes a column of arrays, or one of plain texts as arrays of one.
    fn new(column: &ArrayRef) -> Result<Self> {
        let lists = if column.data_type().is_nested() {
            column.clone()
        } else {
            nested::zip_columns(std::slice::from_ref(column))?
        };
        Ok(Self {
            texts: nested::items(&lists).as_string::<i32>().clone(),
            ranges: nested::ranges(&lists),
        })
    }

    /// The texts of a row that are not NULL.
    fn texts_of(&self, row: usize) -> impl Iterator<Item = &str> {
        let range = self.ranges[row].clone().unwrap_or_default();
        range
            .filter(|at| self.texts.is_valid(*at))
            .map(|at| self.texts.value(at))
    }
}

/// `elt(n, first, second, ...)`. A number out of range is an error in ANSI mode.
fn choose_by_number(args: Args) -> Result<Value> {
    let dialect = args.dialect;
    let choices = args.with(args.values[1..].to_vec());
    let choices = choices.all(&[bytes_or_text(&choices.values)])?;
    let choices = arrays::make_array(choices, dialect)?;
    let number = args.get(0, &Int32)?;
    let index = operators::binary(number, BinaryOp::Subtract, Value::literal(1), dialect)?;
    let name = if dialect.ansi { "[]" } else { "get" };
    arrays::element(args.call(name, [choices, index]))
}

fn repeat(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text, times: Int) -> Result<Text> {
        let times = times.max(0) as usize;
        check_length(text.len().saturating_mul(times))?;
        Ok(Some(text.repeat(times)))
    })
}

fn space(args: Args) -> Result<Value> {
    repeat(args.call("repeat", [Value::literal(" "), args.value(0)]))
}

/// The end of a text at which it is padded.
#[derive(Clone, Copy, PartialEq, Hash)]
enum PadSide {
    Left,
    Right,
}

/// Brings text or bytes to a length, by adding a filler or by cutting off the end.
fn pad(args: Args, side: PadSide) -> Result<Value> {
    let fills_with_bytes = args.values.get(2).is_none_or(|filler| filler.ty == Binary);
    if *args.ty(0) == Binary && fills_with_bytes {
        pad_bytes(args.or(2, "\0"), side)
    } else {
        pad_text(args.or(2, " "), side)
    }
}

fn pad_bytes(args: Args, side: PadSide) -> Result<Value> {
    rowwise!(args, [side] fn(bytes: Bytes, length: Int, filler: Bytes) -> Result<Bytes> {
        let length = length.max(0) as usize;
        check_length(length)?;
        let kept = &bytes[..bytes.len().min(length)];
        let padding = filler.iter().copied().cycle().take(length - kept.len()).collect_vec();
        Ok(Some(match side {
            PadSide::Left => [&padding, kept].concat(),
            PadSide::Right => [kept, &padding].concat(),
        }))
    })
}

fn pad_text(args: Args, side: PadSide) -> Result<Value> {
    rowwise!(args, [side] fn(text: Text, length: Int, filler: Text) -> Result<Text> {
        let kept = substring(text, 1, length);
        let length = length.max(0) as usize;
        check_length(length)?;
        let missing = length.saturating_sub(text.chars().count());
        let padding: String = filler.chars().cycle().take(missing).collect();
        Ok(Some(match side {
            PadSide::Left => padding + kept,
            PadSide::Right => kept.to_owned() + &padding,
        }))
    })
}

fn check_length(length: usize) -> Result<()> {
    if length > MAX_LENGTH {
        bail!(
            Limit,
            "the text would be longer than {MAX_LENGTH} characters"
        );
    }
    Ok(())
}
