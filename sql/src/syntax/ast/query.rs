//! Queries, the tables in their `FROM` clauses, and the inputs that those read.

use datafusion::common::JoinType;

use super::{Call, Expr, ExprKind, Ident, Path, SortKey, Window};
use crate::diagnostic::span::Span;

/// A query: a body, with the `WITH` before it and the order and limit after it.
#[derive(Debug, Clone)]
pub struct Query {
    pub with: Vec<(Alias, Query)>,
    pub body: Box<QueryBody>,
    pub order_by: Vec<SortKey>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub span: Span,
}

/// What gives a query its rows.
#[derive(Debug, Clone)]
pub enum QueryBody {
    Select(Box<Select>),
    /// The rows of `VALUES`.
    Values(Vec<Vec<Expr>>),
    /// A query in parentheses.
    Nested(Query),
    /// A query of `WITH RECURSIVE` that reads itself.
    Recursive(Box<Recursion>),
    /// One operator between two or more queries, from left to right.
    Set {
        op: SetOp,
        /// Whether duplicates are kept, as in `UNION ALL`.
        all: bool,
        operands: Vec<Query>,
    },
}

/// `first UNION ALL step`, where the step reads the rows of the last round by the `alias`.
#[derive(Debug, Clone)]
pub struct Recursion {
    pub alias: Alias,
    pub first: Query,
    pub step: Query,
    /// How often the step may run.
    pub max_rounds: usize,
}

/// An operator between queries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOp {
    Union,
    Intersect,
    Except,
}

impl Query {
    /// The query `SELECT * FROM table`, for a table that stands where a query is needed.
    pub fn all_of(table: Table) -> Self {
        let span = table.span.clone();
        let star = ExprKind::Star {
            qualifier: Vec::new(),
            except: Vec::new(),
        };
        let item = SelectItem {
            value: Expr {
                kind: Box::new(star),
                span: span.clone(),
            },
            names: Vec::new(),
        };
        let select = Select {
            items: vec![item],
            from: Some(table),
            ..Select::default()
        };
        Self::of(QueryBody::Select(Box::new(select)), span)
    }

    /// A query that is only its `body`.
    pub fn of(body: QueryBody, span: Span) -> Self {
        Self {
            with: Vec::new(),
            body: Box::new(body),
            order_by: Vec::new(),
            limit: None,
            offset: None,
            span,
        }
    }
}

/// A `SELECT` and its clauses, up to where `ORDER BY` would stand.
#[derive(Debug, Clone, Default)]
pub struct Select {
    pub distinct: bool,
    /// The keys of `DISTINCT ON`, which keeps the first input row for each of their values.
    pub distinct_on: Vec<Expr>,
    /// Whether a stream forgets those values, as `dropDuplicatesWithinWatermark` does.
    pub is_within_watermark: bool,
    pub items: Vec<SelectItem>,
    pub from: Option<Table>,
    /// The condition of `WHERE`.
    pub filter: Option<Expr>,
    pub group_by: Option<GroupBy>,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    /// The named windows of the `WINDOW` clause.
    pub windows: Vec<(Ident, Window)>,
}

/// An expression with its alias.
#[derive(Debug, Clone)]
pub struct SelectItem {
    pub value: Expr,
    /// Its aliases, if any. Only a generator has several.
    pub names: Vec<Ident>,
}

/// The forms of `GROUP BY`.
#[derive(Debug, Clone)]
pub enum GroupBy {
    /// The word `ALL`: every item without an aggregate, unless a column has this name.
    All(Expr),
    Keys(Vec<Expr>),
    /// ROLLUP, CUBE and GROUPING SETS, each spelled out as its sets.
    Sets {
        /// The keys that stand before `GROUPING SETS`. A set need not have them.
        keys: Vec<Expr>,
        sets: Vec<Vec<Expr>>,
    },
}

/// A name for a table or a query, and perhaps for its columns: `t(a, b)`.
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

/// The forms of table. Those that take another table make the `FROM` clause a tree.
#[derive(Debug, Clone)]
pub enum TableKind {
    /// An index into the statement's [`Input`]s.
    Input(usize),
    /// A query that `WITH` named.
    With(Ident),
    Query(Query),
    /// A table function: `range`, or a generator such as `explode`.
    Function(Call),
    Aliased(Table, Alias),
    Join {
        left: Table,
        right: Table,
        kind: JoinType,
        on: JoinOn,
    },
    /// A generator that runs for each row of `input`, as in `LATERAL VIEW`.
    Lateral {
        input: Table,
        generator: Call,
        /// Whether a row is kept for which the generator gives nothing.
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
    /// `input PIVOT (aggregates FOR column IN (values))`.
    Pivot {
        input: Table,
        aggregates: Vec<SelectItem>,
        column: Expr,
        values: Vec<SelectItem>,
    },
    /// `input UNPIVOT (values FOR name IN (columns))`.
    Unpivot {
        input: Table,
        values: Vec<Ident>,
        name: Ident,
        /// The columns that become rows. With several values, each is a `struct` of as many
        /// columns.
        columns: Vec<SelectItem>,
        keep_nulls: bool,
    },
    /// `input TABLESAMPLE (size) REPEATABLE (seed)`.
    Sample {
        input: Table,
        size: SampleSize,
        seed: Option<Expr>,
    },
    /// `input WATERMARK time DELAY OF delay`.
    Watermark {
        input: Table,
        time: SelectItem,
        delay: Expr,
    },
}

/// How much of a table `TABLESAMPLE` takes.
#[derive(Debug, Clone)]
pub enum SampleSize {
    /// Each row's chance, from 0 to 1.
    Fraction(f64),
    Rows(Expr),
}

/// How a join pairs its rows.
#[derive(Debug, Clone)]
pub enum JoinOn {
    /// Each row goes with every row of the other side.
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
    /// Whether it is read as a stream.
    pub stream: bool,
    /// The options in `WITH (key = value)`, or a function's `key => value`.
    pub options: Vec<(Ident, Expr)>,
    pub span: Span,
}

impl Input {
    /// The latest version of what a name stands for.
    pub fn of_table(name: &Path) -> Self {
        let source = match name.folder_in("delta") {
            Some(path) => Source::Delta {
                path: path.to_owned(),
                as_of: None,
            },
            None => Source::Table {
                name: name.clone(),
                as_of: None,
            },
        };
        Self::of(source, &name.span)
    }

    /// The files of one format at a `path`, as Spark's own reader takes them.
    pub fn of_files(format: &str, path: &str, place: &Span) -> Self {
        let name = Ident {
            name: format.to_lowercase(),
            span: place.clone(),
        };
        let args = vec![text_at(path, place)];
        Self::of(Source::Function { name, args }, place)
    }

    pub fn of(source: Source, place: &Span) -> Self {
        Self {
            source,
            stream: false,
            options: Vec::new(),
            span: place.clone(),
        }
    }

    pub fn add_option(&mut self, key: &str, value: &str) {
        let key = Ident {
            name: key.to_owned(),
            span: self.span.clone(),
        };
        self.options.push((key, text_at(value, &self.span)));
    }

    /// Whether it is the folder of a lake view `USING OneLake_Files`.
    pub fn is_lake_files(&self) -> bool {
        self.options
            .iter()
            .any(|(key, _)| key.name == "filePathColumn")
    }

    /// Whether such a view takes only new files.
    pub fn is_lake_stream(&self) -> bool {
        self.stream && self.is_lake_files()
    }
}

fn text_at(text: &str, place: &Span) -> Expr {
    Expr {
        kind: Box::new(ExprKind::Literal(text.into())),
        span: place.clone(),
    }
}

/// Where the rows of an [`Input`] are.
#[derive(Debug, Clone)]
pub enum Source {
    /// A table or view of the catalog.
    Table { name: Path, as_of: Option<AsOf> },
    /// A Delta table by its location: `` delta.`path` ``.
    Delta { path: String, as_of: Option<AsOf> },
    /// A reader such as `read_files`, `cloud_files`, `python_source`, `table_changes` or
    /// `event_log`. `` csv.`path` `` and its kin are calls of their format's name.
    Function { name: Ident, args: Vec<Expr> },
}

/// An earlier state of a table, for time travel.
#[derive(Debug, Clone)]
pub enum AsOf {
    Version(Expr),
    Timestamp(Expr),
}
