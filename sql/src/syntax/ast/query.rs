use datafusion::common::JoinType;

use super::{Call, Expr, Ident, Path, SortKey, Window};
use crate::diagnostic::span::Span;

#[derive(Debug, Clone)]
pub struct Query {
    pub with: Vec<(Alias, Query)>,
    pub body: Box<QueryBody>,
    pub order_by: Vec<SortKey>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum QueryBody {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    Nested(Query),
    /// One operator between two or more queries, from left to right.
    Set {
        op: SetOp,
        all: bool,
        operands: Vec<Query>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOp {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Clone, Default)]
pub struct Select {
    pub distinct: bool,
    /// Keeps the first input row for each value of these.
    pub distinct_on: Vec<Expr>,
    pub items: Vec<SelectItem>,
    pub from: Option<Table>,
    pub filter: Option<Expr>,
    pub group_by: Option<GroupBy>,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    pub windows: Vec<(Ident, Window)>,
}

#[derive(Debug, Clone)]
pub struct SelectItem {
    pub value: Expr,
    /// Several only for a generator.
    pub names: Vec<Ident>,
}

#[derive(Debug, Clone)]
pub enum GroupBy {
    /// Every item without an aggregate, unless a column has this name.
    All(Expr),
    Keys(Vec<Expr>),
    /// ROLLUP, CUBE and GROUPING SETS, each spelled out as its sets.
    Sets {
        /// Those that stand before `GROUPING SETS`. A set need not have them.
        keys: Vec<Expr>,
        sets: Vec<Vec<Expr>>,
    },
}

#[derive(Debug, Clone)]
pub struct Alias {
    pub name: Ident,
    pub columns: Vec<Ident>,
}

/// Something in a `FROM` clause.
#[derive(Debug, Clone)]
pub struct Table {
    pub kind: Box<TableKind>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum TableKind {
    /// An index into the statement's [`Input`]s.
    Input(usize),
    /// A query that `WITH` named.
    With(Ident),
    Query(Query),
    /// `range`, or a generator such as `explode`.
    Function(Call),
    Aliased(Table, Alias),
    Join {
        left: Table,
        right: Table,
        kind: JoinType,
        on: JoinOn,
    },
    Lateral {
        input: Table,
        generator: Call,
        outer: bool,
        alias: Option<Alias>,
    },
    /// A subquery that may read the columns of `left`.
    LateralQuery {
        left: Table,
        query: Query,
        alias: Option<Alias>,
        kind: JoinType,
        on: Option<Expr>,
    },
    Pivot {
        input: Table,
        aggregates: Vec<SelectItem>,
        column: Expr,
        values: Vec<SelectItem>,
    },
    Unpivot {
        input: Table,
        values: Vec<Ident>,
        name: Ident,
        /// With several values, each is a `struct` of as many columns.
        columns: Vec<SelectItem>,
        keep_nulls: bool,
    },
    /// `TABLESAMPLE`.
    Sample {
        input: Table,
        size: SampleSize,
        seed: Option<Expr>,
    },
    Watermark {
        input: Table,
        time: SelectItem,
        delay: Expr,
    },
}

#[derive(Debug, Clone)]
pub enum SampleSize {
    /// Each row's chance, from 0 to 1.
    Fraction(f64),
    Rows(Expr),
}

#[derive(Debug, Clone)]
pub enum JoinOn {
    Nothing,
    Condition(Expr),
    Using(Vec<Ident>),
    Natural,
}

/// Something that a statement reads from outside itself.
///
/// The parser lists these, so lineage needs no walk over the tree, and all I/O is done
/// before the resolver starts.
#[derive(Debug, Clone)]
pub struct Input {
    pub source: Source,
    pub stream: bool,
    /// `WITH (key = value)`, or a function's `key => value`.
    pub options: Vec<(Ident, Expr)>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum Source {
    Table {
        name: Path,
        as_of: Option<AsOf>,
    },
    /// `` delta.`path` ``.
    Delta {
        path: String,
        as_of: Option<AsOf>,
    },
    /// `read_files`, `cloud_files`, `python_source`, `table_changes`, `event_log`, or `` csv.`path` `` and its kin.
    Function {
        name: Ident,
        args: Vec<Expr>,
    },
}

#[derive(Debug, Clone)]
pub enum AsOf {
    Version(Expr),
    Timestamp(Expr),
}
