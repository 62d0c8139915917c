use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::WindowFrameUnits;
use datafusion::scalar::ScalarValue;

use super::{Ident, Path, Query};
use crate::diagnostic::span::Span;

#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    Literal(ScalarValue),
    /// A column, with its table before it and struct fields after it.
    Name(Vec<String>),
    Star {
        qualifier: Vec<String>,
        except: Vec<Path>,
    },
    Field(Expr, Ident),
    Index(Expr, Expr),
    /// `value:path`, with the path as `get_json_object` spells it.
    JsonPath(Expr, String),
    Unary(UnaryOp, Expr),
    Binary(Expr, BinaryOp, Expr),
    /// A flat list, so that a long generated condition is not a deep tree.
    Logic(LogicOp, Vec<Expr>),
    Between {
        value: Expr,
        low: Expr,
        high: Expr,
    },
    InList(Expr, Vec<Expr>),
    InQuery(Expr, Query),
    Exists(Query),
    Subquery(Query),
    Case {
        operand: Option<Expr>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Expr>,
    },
    Cast {
        value: Expr,
        to: DataType,
        or_null: bool,
    },
    Call(Call),
    Lambda(Vec<Ident>, Expr),
    /// `value AS name` inside `struct(...)`.
    Named(Expr, Ident),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnaryOp {
    Not,
    Minus,
    Plus,
    BitNot,
    IsNull,
    IsNotNull,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogicOp {
    And,
    Or,
}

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

#[derive(Debug, Clone)]
pub struct Call {
    /// In lower case.
    pub function: Ident,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub ignore_nulls: bool,
    /// `WITHIN GROUP (ORDER BY ...)`.
    pub within: Vec<SortKey>,
    pub filter: Option<Expr>,
    pub over: Option<Window>,
}

impl Call {
    /// `(a, b)`, which is short for `struct(a, b)`.
    pub(crate) fn is_tuple(&self) -> bool {
        self.function.name == "struct" && self.function.span.text() == "("
    }
}

#[derive(Debug, Clone, Default)]
pub struct Window {
    /// A window of the `WINDOW` clause.
    pub name: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
}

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

#[derive(Debug, Clone)]
pub struct SortKey {
    pub value: Expr,
    pub ascending: bool,
    pub nulls_first: bool,
}
