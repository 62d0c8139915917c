//! Queries: `WITH`, the set operators, and the clauses that sort and limit their rows.

use itertools::Itertools;

use super::{MAX_DEPTH, Parser};
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::name::same;
use crate::syntax::ast::{
    Alias, AstNode, Expr, Ident, Query, QueryBody, Recursion, SetOp, SortKey, TableKind,
};

/// How often the step of a recursive query may run unless it says otherwise, as in Spark.
const USUAL_MAX_ROUNDS: usize = 100;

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
                let is_description = self.is_any_at(ahead, &["DESCRIBE", "DESC"])
                    && self.is_any_at(ahead + 1, &["HISTORY", "DETAIL"]);
                return is_description
                    || self.is_any_at(ahead, &["SELECT", "WITH", "VALUES", "FROM", "TABLE"]);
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

    /// After `WITH`: `named_query, ... | RECURSIVE recursive_query, ...`
    pub(super) fn named_queries(&mut self) -> Result<Vec<(Alias, Query)>> {
        let queries = if self.is_name(1) && !self.is("RECURSIVE AS") && self.eat("RECURSIVE") {
            self.list(Self::recursive_query)?
        } else {
            self.list(Self::named_query)?
        };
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

    /// `ident column_names [MAX RECURSION LEVEL number] [AS] ( query )`. The query may read itself.
    fn recursive_query(&mut self) -> Result<(Alias, Query)> {
        let name = self.ident()?;
        let columns = self.column_names()?;
        let max_rounds = self.after("MAX RECURSION LEVEL", Self::number)?;
        self.eat("AS");
        self.with_names.push(name.name.clone());
        let mut query = self.in_parens(Self::query)?;
        let alias = Alias { name, columns };
        if times_read(&alias.name, &query) > 0 {
            let max_rounds = max_rounds.unwrap_or(USUAL_MAX_ROUNDS);
            let recursion = recursion_of(&alias, &query, max_rounds)?;
            *query.body = QueryBody::Recursive(Box::new(recursion));
        }
        Ok((alias, query))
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

    /// `SELECT select | VALUES values alias | {TABLE | FROM} from | DESCRIBE description | ( query )`
    fn simple_query(&mut self) -> Result<Query> {
        let start = self.here();
        let body = if self.eat("SELECT") {
            QueryBody::Select(Box::new(self.select()?))
        } else if self.is("VALUES") {
            // It is read as a table, since it may have an alias.
            let table = self.table()?;
            match *table.kind {
                TableKind::Query(values) => *values.body,
                _ => return Ok(Query::all_of(table)),
            }
        } else if self.eat("TABLE") || self.eat("FROM") {
            let table = self.from()?;
            if self.is_any(&["SELECT", "INSERT"]) {
                let keyword = self.peek(0).to_uppercase();
                bail!(Unsupported at start, "FROM before {keyword} is not supported");
            }
            return Ok(Query::all_of(table));
        } else if self.next > 0 && self.is_any(&["DESCRIBE", "DESC"]) {
            self.advance();
            let kind = self.description(&start)?;
            return Ok(Query::all_of(self.table_of(&start, kind)));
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

    /// `( expr [[AS] ident], ... ) | expr`
    fn values_row(&mut self) -> Result<Vec<Expr>> {
        if !self.is("(") {
            return Ok(vec![self.expr()?]);
        }
        self.list_in_parens(|parser| {
            let value = parser.expr()?;
            // An alias names nothing here.
            if parser.eat("AS") || (parser.is_name(0) && [",", ")"].contains(&parser.peek(1))) {
                parser.ident()?;
            }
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
        Query::of(body, self.since(start))
    }
}

/// How often a query reads the WITH query `name`.
fn times_read(name: &Ident, query: &Query) -> usize {
    let hides_it = |node: &AstNode| {
        let AstNode::Query(inner) = node else {
            return false;
        };
        let mut names = inner.with.iter().map(|(alias, _)| &alias.name.name);
        names.any(|own| same(own, &name.name))
    };
    let reads_it = |node: &AstNode| {
        let AstNode::Table(table) = node else {
            return false;
        };
        matches!(&*table.kind, TableKind::With(read) if same(&read.name, &name.name))
    };
    let nodes = AstNode::Query(query).all_where(|node| !hides_it(node));
    nodes.filter(reads_it).count()
}

/// Takes apart a query that reads itself.
fn recursion_of(alias: &Alias, query: &Query, max_rounds: usize) -> Result<Recursion> {
    let name = &alias.name;

    let (step, others) = match &*query.body {
        QueryBody::Set {
            op: SetOp::Union,
            all: true,
            operands,
        } if let Some(parts) = operands.split_last() => parts,
        _ => bail!(
            Invalid at name.span,
            "a recursive query has the form `first query UNION ALL step`"
        ),
    };
    if times_read(name, query) != 1 || times_read(name, step) != 1 {
        bail!(
            Invalid at name.span,
            "`{}` may read itself only once, after its last UNION ALL",
            name.name
        );
    }
    let first = match others {
        [only] => only.clone(),
        _ => {
            let union = QueryBody::Set {
                op: SetOp::Union,
                all: true,
                operands: others.to_vec(),
            };
            Query::of(union, query.span.clone())
        }
    };
    Ok(Recursion {
        alias: alias.clone(),
        first,
        step: step.clone(),
        max_rounds,
    })
}

/// Fails if a name comes twice. `what` is the plural of what they name.
pub(super) fn check_distinct<'a>(what: &str, names: impl Iterator<Item = &'a Ident>) -> Result<()> {
    if let Some(second) = names.duplicates_by(|name| name.name.to_lowercase()).next() {
        bail!(Duplicate at second.span, "there are two {what} named `{}`", second.name);
    }
    Ok(())
}
