//! Queries: `WITH`, the set operators, and the clauses that sort and limit their rows.

use itertools::Itertools;

use super::{MAX_DEPTH, Parser};
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{
    Alias, Expr, ExprKind, Ident, Query, QueryBody, Select, SelectItem, SetOp, SortKey, Table,
    TableKind,
};

/// The set operators that bind less tightly than `INTERSECT`.
const UNION_OR_EXCEPT: [(&str, SetOp); 3] = [
    ("UNION", SetOp::Union),
    ("EXCEPT", SetOp::Except),
    ("MINUS", SetOp::Except),
];

/// The words that show, after parentheses, that those held a query and that it goes on.
const QUERY_CONTINUATIONS: [&str; 8] = [
    "UNION",
    "EXCEPT",
    "MINUS",
    "INTERSECT",
    "ORDER",
    "SORT",
    "LIMIT",
    "OFFSET",
];

impl Parser {
    /// Whether a query comes next, in a place where an expression or a name could too.
    pub(super) fn starts_query(&self) -> bool {
        if self.is("(") {
            return self.continues_query(self.past_parens(0)) && self.has_query_in_parens();
        }
        self.is_any(&["SELECT", "WITH", "VALUES ("])
    }

    /// Whether the parentheses that open next hold a query. It tells
    /// `((SELECT 1) UNION (SELECT 2))` from `((SELECT 1) a JOIN b)`.
    pub(super) fn has_query_in_parens(&self) -> bool {
        for ahead in 1..MAX_DEPTH {
            if self.peek(ahead) != "(" {
                return self.is_any_at(ahead, &["SELECT", "WITH", "VALUES", "FROM", "TABLE"]);
            }
            let following = self.past_parens(ahead);
            if self.peek(following) != ")" {
                return self.continues_query(following);
            }
        }
        false
    }

    fn continues_query(&self, ahead: usize) -> bool {
        self.is_any_at(ahead, &QUERY_CONTINUATIONS)
    }

    /// ```text
    /// [WITH named_queries] union
    ///     [DISTRIBUTE BY expr, ...] [CLUSTER BY expr, ...] order_by limit [OFFSET expr]
    /// ```
    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let start = parser.here();
            let outer_names = parser.with_names.len();
            parser.refuse(&["WITH RECURSIVE"])?;
            let with = parser.after("WITH", Self::named_queries)?;
            let body = parser.union()?.body;
            // These only spread rows over a cluster.
            for clause in ["DISTRIBUTE BY", "CLUSTER BY"] {
                parser.after(clause, |parser| parser.list(Self::expr))?;
            }
            let order_by = parser.order_by()?;
            if parser.is("| >") {
                bail!(Unsupported at parser.here(), "the pipe syntax `|>` is not supported");
            }
            let limit = parser.limit()?;
            let offset = parser.after("OFFSET", Self::expr)?;
            parser.with_names.truncate(outer_names);
            Ok(Query {
                with: with.unwrap_or_default(),
                body,
                order_by,
                limit,
                offset,
                span: parser.since(&start),
            })
        })
    }

    /// After `WITH`: `named_query, ...`
    pub(super) fn named_queries(&mut self) -> Result<Vec<(Alias, Query)>> {
        let queries = self.list(Self::named_query)?;
        check_distinct("WITH queries", queries.iter().map(|(alias, _)| &alias.name))?;
        Ok(queries)
    }

    /// `ident column_names [AS] ( query )`. From here on, the name hides a table's.
    fn named_query(&mut self) -> Result<(Alias, Query)> {
        let name = self.ident()?;
        let columns = self.column_names()?;
        self.eat("AS");
        let query = self.in_parens(Self::query)?;
        self.with_names.push(name.name.clone());
        Ok((Alias { name, columns }, query))
    }

    /// `intersection [{UNION | EXCEPT | MINUS} [ALL | DISTINCT] intersection]...`
    fn union(&mut self) -> Result<Query> {
        self.set_operations(&UNION_OR_EXCEPT, Self::intersection)
    }

    /// `simple_query [INTERSECT [ALL | DISTINCT] simple_query]...`
    fn intersection(&mut self) -> Result<Query> {
        self.set_operations(&[("INTERSECT", SetOp::Intersect)], Self::simple_query)
    }

    /// `operand [operator [ALL | DISTINCT] operand]...`, from left to right.
    fn set_operations(
        &mut self,
        operators: &[(&'static str, SetOp)],
        operand: fn(&mut Self) -> Result<Query>,
    ) -> Result<Query> {
        let start = self.here();
        let mut left = operand(self)?;
        while let Some(op) = self.choose(operators) {
            let all = self.switch("ALL", "DISTINCT");
            let right = operand(self)?;
            // A run of like unions is one list, so that a long one is not a deep tree.
            if let QueryBody::Set {
                op: SetOp::Union,
                all: left_all,
                operands,
            } = &mut *left.body
                && op == SetOp::Union
                && all == *left_all
            {
                operands.push(right);
                left = self.query_of(&start, *left.body);
            } else {
                self.deepen()?;
                let operands = vec![left, right];
                left = self.query_of(&start, QueryBody::Set { op, all, operands });
            }
        }
        Ok(left)
    }

    /// `SELECT select | VALUES values alias | {TABLE | FROM} from | ( query )`
    fn simple_query(&mut self) -> Result<Query> {
        let start = self.here();
        let body = if self.eat("SELECT") {
            QueryBody::Select(Box::new(self.select()?))
        } else if self.is("VALUES") {
            // It is read as a table, since it may have an alias.
            let table = self.table()?;
            match *table.kind {
                TableKind::Query(values) => *values.body,
                _ => return Ok(self.select_all_from(table)),
            }
        } else if self.eat("TABLE") || self.eat("FROM") {
            let table = self.from()?;
            if self.is_any(&["SELECT", "INSERT"]) {
                let keyword = self.peek(0).to_uppercase();
                bail!(Unsupported at start, "FROM before {keyword} is not supported");
            }
            return Ok(self.select_all_from(table));
        } else if self.is("(") {
            QueryBody::Nested(self.in_parens(Self::query)?)
        } else {
            return Err(self.expected("a query"));
        };
        Ok(self.query_of(&start, body))
    }

    /// After `VALUES`: `values_row, ...`
    pub(super) fn values(&mut self) -> Result<QueryBody> {
        Ok(QueryBody::Values(self.list(Self::values_row)?))
    }

    /// `( expr [AS ident], ... ) | expr`
    fn values_row(&mut self) -> Result<Vec<Expr>> {
        if !self.is("(") {
            return Ok(vec![self.expr()?]);
        }
        self.list_in_parens(|parser| {
            let value = parser.expr()?;
            // An alias names nothing here.
            parser.after("AS", Self::ident)?;
            Ok(value)
        })
    }

    /// `[{ORDER BY | SORT BY} sort_key, ...]`
    pub(super) fn order_by(&mut self) -> Result<Vec<SortKey>> {
        if self.eat("ORDER BY") || self.eat("SORT BY") {
            self.list(Self::sort_key)
        } else {
            Ok(Vec::new())
        }
    }

    /// `expr [ASC | DESC] [NULLS FIRST | NULLS LAST]`
    pub(super) fn sort_key(&mut self) -> Result<SortKey> {
        let value = self.expr()?;
        let ascending = !self.switch("DESC", "ASC");
        let nulls_first = self.choose(&[("NULLS FIRST", true), ("NULLS LAST", false)]);
        Ok(SortKey {
            value,
            ascending,
            nulls_first: nulls_first.unwrap_or(ascending),
        })
    }

    /// `[LIMIT {ALL | expr}]`
    fn limit(&mut self) -> Result<Option<Expr>> {
        if self.eat("LIMIT ALL") {
            return Ok(None);
        }
        self.after("LIMIT", Self::expr)
    }

    /// A query that is only `body`, and spans from `start` to the cursor.
    pub(super) fn query_of(&self, start: &Span, body: QueryBody) -> Query {
        Query {
            with: Vec::new(),
            body: Box::new(body),
            order_by: Vec::new(),
            limit: None,
            offset: None,
            span: self.since(start),
        }
    }

    /// The query `SELECT * FROM table`, for a table that stands where a query is needed.
    pub(super) fn select_all_from(&self, table: Table) -> Query {
        let start = table.span.clone();
        let star = ExprKind::Star {
            qualifier: Vec::new(),
            except: Vec::new(),
        };
        let item = SelectItem {
            value: self.expr_of(&start, star),
            names: Vec::new(),
        };
        let select = Select {
            items: vec![item],
            from: Some(table),
            ..Select::default()
        };
        self.query_of(&start, QueryBody::Select(Box::new(select)))
    }
}

/// Fails if a name comes twice. `what` is the plural of what they name.
pub(super) fn check_distinct<'a>(what: &str, names: impl Iterator<Item = &'a Ident>) -> Result<()> {
    if let Some(second) = names.duplicates_by(|name| name.name.to_lowercase()).next() {
        bail!(Duplicate at second.span, "there are two {what} named `{}`", second.name);
    }
    Ok(())
}
