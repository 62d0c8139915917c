//! Expressions, and the windows and sort keys in them.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::WindowFrameUnits;
use datafusion::scalar::ScalarValue;

use super::{Ident, Path, Query};
use crate::diagnostic::span::Span;

/// An expression, with its place in the text.
#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub span: Span,
}

impl Expr {
    /// Whether it is the keyword `DEFAULT`. A column of that name takes backticks there.
    pub fn is_default(&self) -> bool {
        self.span.text().eq_ignore_ascii_case("default")
    }
}

/// The forms of expression. Syntax that only spells a function, such as `LIKE`, is a [`Call`].
#[derive(Debug, Clone)]
pub enum ExprKind {
    Literal(ScalarValue),
    /// A column, with its table before it and struct fields after it.
    Name(Vec<String>),
    /// `*` or `qualifier.*`, with the columns that `EXCEPT` leaves out.
    Star {
        qualifier: Vec<String>,
        except: Vec<Path>,
    },
    /// `value.field`, after a value that is no plain name.
    Field(Expr, Ident),
    /// `value[index]`.
    Index(Expr, Expr),
    /// `value:path`, with the path as `get_json_object` spells it.
    JsonPath(Expr, String),
    Unary(UnaryOp, Expr),
    Binary(Expr, BinaryOp, Expr),
    /// `AND` or `OR` over a flat list, so that a long generated condition is not a deep tree.
    Logic(LogicOp, Vec<Expr>),
    Between {
        value: Expr,
        low: Expr,
        high: Expr,
    },
    InList(Expr, Vec<Expr>),
    InQuery(Expr, Query),
    Exists(Query),
    /// A query that stands for its one value.
    Subquery(Query),
    Case {
        /// The value that each `WHEN` is compared with. Without one, each is a condition.
        operand: Option<Expr>,
        /// Each `WHEN` with its `THEN`.
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Expr>,
    },
    Cast {
        value: Expr,
        to: DataType,
        /// Whether this is `TRY_CAST`.
        or_null: bool,
    },
    Call(Call),
    /// `(parameters) -> body`.
    Lambda(Vec<Ident>, Expr),
    /// `value AS name` inside `struct(...)`.
    Named(Expr, Ident),
    /// `parameter => value` among the arguments of a call.
    Keyword(Ident, Expr),
}

/// An operator with one operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Not,
    Minus,
    Plus,
    BitNot,
    IsNull,
    IsNotNull,
}

/// An operator between any number of conditions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogicOp {
    And,
    Or,
}

/// An operator with two operands. `<>` is `NOT` around [`Self::Equal`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegerDivide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    Equal,
    NullSafeEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl BinaryOp {
    pub(crate) fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Equal | NullSafeEqual | Less | LessOrEqual | Greater | GreaterOrEqual
        )
    }

    pub(crate) fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::IntegerDivide => "div",
            Self::Remainder => "%",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::Equal => "=",
            Self::NullSafeEqual => "<=>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
        }
    }
}

/// A call of a function of any kind: scalar, aggregate, window or generator.
#[derive(Debug, Clone)]
pub struct Call {
    /// The function's name in lower case, with periods after any catalog and schema.
    pub function: Ident,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub ignore_nulls: bool,
    /// The keys of `WITHIN GROUP (ORDER BY ...)`.
    pub within: Vec<SortKey>,
    /// The condition of `FILTER (WHERE ...)`.
    pub filter: Option<Expr>,
    pub over: Option<Window>,
}

impl Call {
    /// Whether this was written `(a, b)`, which is short for `struct(a, b)`.
    pub(crate) fn is_tuple(&self) -> bool {
        self.function.name == "struct" && self.function.span.text() == "("
    }
}

/// The rows that a window function sees: a name, or else a definition.
#[derive(Debug, Clone, Default)]
pub struct Window {
    /// The name of a window of the `WINDOW` clause.
    pub name: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
}

/// The part of a partition that a window function sees from each row.
#[derive(Debug, Clone)]
pub struct Frame {
    pub units: WindowFrameUnits,
    pub start: Bound,
    pub end: Bound,
}

/// An edge of a window frame. No offset means unbounded.
#[derive(Debug, Clone)]
pub enum Bound {
    Preceding(Option<Expr>),
    CurrentRow,
    Following(Option<Expr>),
}

/// One key of an `ORDER BY`, with the defaults filled in.
#[derive(Debug, Clone)]
pub struct SortKey {
    pub value: Expr,
    pub ascending: bool,
    pub nulls_first: bool,
}
