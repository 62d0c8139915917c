//! Whether Spark would call an expression nullable. Where these rules cannot tell, it is.

use datafusion::arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;

use self::Presence::{Nullable, Number, Present};
use crate::syntax::ast::{BinaryOp, Call, Expr, ExprKind, UnaryOp};

const ALWAYS_NUMBERS: &str = "approx_count_distinct count count_if cume_dist dense_rank hash isnan \
    isnotnull isnull monotonically_increasing_id ntile percent_rank rand randn rank row_number \
    xxhash64";
const ALWAYS_PRESENT: &str = "array collect_list collect_set current_date current_timestamp \
    current_user input_file_name map named_struct now session_window struct typeof uuid window";

/// What is known of a value.
#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Nullable,
    Present,
    /// Present, and a number or a boolean that an operator takes without a cast that might fail.
    Number,
}

/// A name counts as nullable, so the caller puts a literal in place of a column that is not.
pub fn is_nullable(expr: &Expr) -> bool {
    presence(expr) == Nullable
}

fn presence(expr: &Expr) -> Presence {
    use BinaryOp::{Add, Multiply, NullSafeEqual, Subtract};
    match &*expr.kind {
        ExprKind::Literal(value) => of_literal(value),
        ExprKind::Unary(UnaryOp::IsNull | UnaryOp::IsNotNull, _) => Number,
        ExprKind::Binary(_, NullSafeEqual, _) => Number,
        ExprKind::Unary(_, value) => if_all_are_numbers([value]),
        ExprKind::Binary(left, op, right)
            if op.is_comparison() || matches!(op, Add | Subtract | Multiply) =>
        {
            if_all_are_numbers([left, right])
        }
        ExprKind::Logic(_, operands) => if_all_are_numbers(operands),
        ExprKind::Between { value, low, high } => if_all_are_numbers([value, low, high]),
        ExprKind::InList(value, list) => if_all_are_numbers(list.iter().chain([value])),
        ExprKind::Case {
            branches,
            otherwise: Some(otherwise),
            ..
        } => if_all_are_present(branches.iter().map(|(_, then)| then).chain([otherwise])),
        ExprKind::Cast {
            value,
            to: DataType::Utf8,
            or_null: false,
        } => if_all_are_present([value]),
        ExprKind::Call(call) => of_call(call),
        _ => Nullable,
    }
}

fn of_literal(value: &ScalarValue) -> Presence {
    let ty = value.data_type();
    if value.is_null() {
        Nullable
    } else if ty.is_integer() || matches!(ty, DataType::Float64 | DataType::Boolean) {
        Number
    } else {
        Present
    }
}

fn of_call(call: &Call) -> Presence {
    let name = call.function.name.as_str();
    let is_among = |names: &str| names.split_whitespace().any(|other| other == name);
    let args = &call.args;
    match name {
        _ if is_among(ALWAYS_NUMBERS) => Number,
        _ if is_among(ALWAYS_PRESENT) => Present,
        "coalesce" | "nvl" | "ifnull" | "greatest" | "least" if !args.iter().all(is_nullable) => {
            Present
        }
        "abs" | "negative" => if_all_are_numbers(args),
        "concat" | "upper" | "lower" | "length" | "trim" | "ltrim" | "rtrim" => {
            if_all_are_present(args)
        }
        "if" => if_all_are_present(args.iter().skip(1)),
        "concat_ws" => if_all_are_present(args.first()),
        _ => Nullable,
    }
}

fn if_all_are_numbers<'a>(operands: impl IntoIterator<Item = &'a Expr>) -> Presence {
    let is_number = |operand| presence(operand) == Number;
    if operands.into_iter().all(is_number) {
        Number
    } else {
        Nullable
    }
}

fn if_all_are_present<'a>(operands: impl IntoIterator<Item = &'a Expr>) -> Presence {
    if operands.into_iter().any(is_nullable) {
        Nullable
    } else {
        Present
    }
}
