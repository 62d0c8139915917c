//! Queries.

use itertools::Itertools;

use super::{MAX_DEPTH, Parser};
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{
    Alias, Expr, ExprKind, GroupBy, Ident, Query, QueryBody, Select, SelectItem, SetOp, Table,
    TableKind,
};
use crate::syntax::lexer::TokenKind;

/// A cube has a grouping set for every subset of its keys.
const MAX_CUBE_KEYS: usize = 12;

impl Parser {
    pub(super) fn starts_query(&self) -> bool {
        let starts_with_operand = self.is("(") && self.continues_a_query(self.after_parens(0));
        self.is("SELECT")
            || self.is("WITH")
            || self.is("VALUES (")
            || (starts_with_operand && self.has_query_in_parens())
    }

    /// Tells `((SELECT 1) UNION (SELECT 2))` from `((SELECT 1) a JOIN b)`.
    pub(super) fn has_query_in_parens(&self) -> bool {
        for ahead in 1..MAX_DEPTH {
            if self.peek(ahead) != "(" {
                return self.is_any_at(ahead, &["SELECT", "WITH", "VALUES", "FROM", "TABLE"]);
            }
            let after = self.after_parens(ahead);
            if self.peek(after) != ")" {
                return self.continues_a_query(after);
            }
        }
        false
    }

    fn continues_a_query(&self, ahead: usize) -> bool {
        self.is_any_at(
            ahead,
            &[
                "UNION",
                "EXCEPT",
                "MINUS",
                "INTERSECT",
                "ORDER",
                "SORT",
                "LIMIT",
                "OFFSET",
            ],
        )
    }

    pub(super) fn query(&mut self) -> Result<Query> {
        self.nested(|parser| {
            let (start, outer_names) = (parser.here(), parser.with_names.len());
            parser.refuse(&["WITH RECURSIVE"])?;
            let with = parser
                .after("WITH", Self::named_queries)?
                .unwrap_or_default();
            let unions = [
                ("UNION", SetOp::Union),
                ("EXCEPT", SetOp::Except),
                ("MINUS", SetOp::Except),
            ];
            let body = parser
                .set_operation(&unions, |parser| {
                    parser.set_operation(&[("INTERSECT", SetOp::Intersect)], Self::simple_query)
                })?
                .body;
            // These only spread rows over a cluster.
            for clause in ["DISTRIBUTE BY", "CLUSTER BY"] {
                parser.after(clause, |parser| parser.list(Self::expr))?;
            }
            let is_sorted = parser.eat("ORDER BY") || parser.eat("SORT BY");
            let order_by = if is_sorted {
                parser.list(Self::sort_key)?
            } else {
                Vec::new()
            };
            if parser.is("| >") {
                bail!(Unsupported at parser.here(), "the pipe syntax `|>` is not supported");
            }
            let limit = if parser.eat("LIMIT ALL") {
                None
            } else {
                parser.after("LIMIT", Self::expr)?
            };
            let offset = parser.after("OFFSET", Self::expr)?;
            parser.with_names.truncate(outer_names);
            Ok(Query {
                with,
                body,
                order_by,
                limit,
                offset,
                span: parser.since(&start),
            })
        })
    }

    pub(super) fn named_queries(&mut self) -> Result<Vec<(Alias, Query)>> {
        let queries = self.list(Self::named_query)?;
        check_distinct("WITH queries", queries.iter().map(|(alias, _)| &alias.name))?;
        Ok(queries)
    }

    fn named_query(&mut self) -> Result<(Alias, Query)> {
        let name = self.ident()?;
        let columns = if self.is("(") {
            self.list_in_parens(Self::ident)?
        } else {
            Vec::new()
        };
        self.eat("AS");
        let query = self.in_parens(Self::query)?;
        self.with_names.push(name.name.clone());
        Ok((Alias { name, columns }, query))
    }

    pub(super) fn query_of(&self, start: &Span, body: QueryBody) -> Query {
        let span = self.since(start);
        Query {
            with: Vec::new(),
            body: Box::new(body),
            order_by: Vec::new(),
            limit: None,
            offset: None,
            span,
        }
    }

    /// `SELECT * FROM table`.
    pub(super) fn all_of(&self, table: Table) -> Query {
        let start = table.span.clone();
        let star = self.node(
            &start,
            ExprKind::Star {
                qualifier: Vec::new(),
                except: Vec::new(),
            },
        );
        let items = vec![SelectItem {
            value: star,
            names: Vec::new(),
        }];
        self.query_of(
            &start,
            QueryBody::Select(Box::new(Select {
                items,
                from: Some(table),
                ..Select::default()
            })),
        )
    }

    fn set_operation(
        &mut self,
        ops: &[(&'static str, SetOp)],
        operand: fn(&mut Self) -> Result<Query>,
    ) -> Result<Query> {
        let start = self.here();
        let mut query = operand(self)?;
        while let Some(next_op) = self.choose(ops) {
            let next_all = self
                .choose(&[("ALL", true), ("DISTINCT", false)])
                .unwrap_or(false);
            let next = operand(self)?;
            let body = match *query.body {
                QueryBody::Set {
                    op: SetOp::Union,
                    all,
                    mut operands,
                } if (next_op, next_all) == (SetOp::Union, all) => {
                    operands.push(next);
                    QueryBody::Set {
                        op: next_op,
                        all,
                        operands,
                    }
                }
                body => {
                    self.deepen()?;
                    QueryBody::Set {
                        op: next_op,
                        all: next_all,
                        operands: vec![
                            Query {
                                body: Box::new(body),
                                ..query
                            },
                            next,
                        ],
                    }
                }
            };
            query = self.query_of(&start, body);
        }
        Ok(query)
    }

    fn simple_query(&mut self) -> Result<Query> {
        let start = self.here();
        let body = if self.eat("SELECT") {
            QueryBody::Select(Box::new(self.select()?))
        } else if self.is("VALUES") {
            let table = self.table()?;
            match *table.kind {
                TableKind::Query(values) => *values.body,
                _ => return Ok(self.all_of(table)),
            }
        } else if self.eat("TABLE") || self.eat("FROM") {
            let table = self.from()?;
            if self.is("SELECT") || self.is("INSERT") {
                bail!(Unsupported at start, "FROM before {} is not supported", self.peek(0).to_uppercase());
            }
            return Ok(self.all_of(table));
        } else if self.is("(") {
            QueryBody::Nested(self.in_parens(Self::query)?)
        } else {
            return Err(self.expected("a query"));
        };
        Ok(self.query_of(&start, body))
    }

    pub(super) fn values(&mut self) -> Result<QueryBody> {
        // An alias names nothing here.
        let cell = |parser: &mut Self| {
            parser
                .expr()
                .and_then(|value| parser.after("AS", Self::ident).map(|_| value))
        };
        let row = |parser: &mut Self| {
            if parser.is("(") {
                parser.list_in_parens(cell)
            } else {
                Ok(vec![parser.expr()?])
            }
        };
        Ok(QueryBody::Values(self.list(row)?))
    }

    fn select(&mut self) -> Result<Select> {
        if self.is("TOP") && self.kind(1) == TokenKind::Number {
            bail!(Syntax at self.here(), "Spark has no TOP: end the query with `LIMIT {}`", self.peek(1));
        }
        let mut select = Select {
            distinct_on: if self.is("DISTINCT ON (") && self.eat("DISTINCT ON") {
                self.list_in_parens(Self::expr)?
            } else {
                Vec::new()
            },
            distinct: self.quantifier(),
            items: self.list(Self::select_item)?,
            from: self.after("FROM", Self::from)?,
            filter: self.after("WHERE", Self::expr)?,
            group_by: self.after("GROUP BY", Self::group_by)?,
            having: self.after("HAVING", Self::expr)?,
            qualify: self.after("QUALIFY", Self::expr)?,
            windows: Vec::new(),
        };
        if self.eat("WINDOW") {
            select.windows = self.list(|parser| {
                let name = parser.ident()?;
                parser.expect("AS")?;
                Ok((name, parser.window()?))
            })?;
            check_distinct("windows", select.windows.iter().map(|(name, _)| name))?;
            select.qualify = select.qualify.or(self.after("QUALIFY", Self::expr)?);
        }
        Ok(select)
    }

    /// Whether the SELECT is DISTINCT. A column may be named `all`.
    fn quantifier(&mut self) -> bool {
        if self.is_any_at(1, &[",", "FROM", "AS"]) {
            return false;
        }
        self.choose(&[("DISTINCT", true), ("ALL", false)])
            .unwrap_or(false)
    }

    pub(super) fn select_item(&mut self) -> Result<SelectItem> {
        let value = self.expr()?;
        let names = match self.has_alias() {
            true if self.is("(") => self.list_in_parens(Self::ident)?,
            true => vec![self.ident()?],

            false => Vec::new(),
        };
        Ok(SelectItem { value, names })
    }

    fn group_by(&mut self) -> Result<GroupBy> {
        let start = self.here();
        if self.is("ALL") && ![",", ".", "("].contains(&self.peek(1)) {
            return Ok(GroupBy::All(self.operand()?));
        }
        let mut has_sets = false;
        let elements = self.list(|parser| {
            has_sets |= parser.is_at_grouping_sets();
            parser.grouping_element()
        })?;
        let keys = || elements.iter().flatten().flatten().cloned().collect_vec();
        let singly = || keys().into_iter().map(|key| vec![key]).collect();

        Ok(if self.eat("WITH ROLLUP") {
            GroupBy::Sets {
                keys: Vec::new(),
                sets: rollup(singly()),
            }
        } else if self.eat("WITH CUBE") {
            GroupBy::Sets {
                keys: Vec::new(),
                sets: cube(singly(), &start)?,
            }
        } else if self.is("GROUPING SETS") {
            GroupBy::Sets {
                keys: keys(),
                sets: self.grouping_element()?,
            }
        } else if !has_sets {
            GroupBy::Keys(keys())
        } else {
            let limit = 1 << MAX_CUBE_KEYS;
            let sets = elements
                .into_iter()
                .multi_cartesian_product()
                .map(|sets| sets.concat())
                .take(limit + 1)
                .collect_vec();
            if sets.len() > limit {
                bail!(Limit at self.since(&start), "there are more than {limit} grouping sets");
            }
            GroupBy::Sets {
                keys: Vec::new(),
                sets,
            }
        })
    }

    fn is_at_grouping_sets(&self) -> bool {
        self.is("ROLLUP (") || self.is("CUBE (") || self.is("GROUPING SETS")
    }

    /// The grouping sets that one element of GROUP BY stands for.
    fn grouping_element(&mut self) -> Result<Vec<Vec<Expr>>> {
        let start = self.here();
        if self.peek(1) == "(" && self.eat("ROLLUP") {
            Ok(rollup(self.list_in_parens(Self::filled_grouping_set)?))
        } else if self.peek(1) == "(" && self.eat("CUBE") {
            cube(self.list_in_parens(Self::filled_grouping_set)?, &start)
        } else if self.eat("GROUPING SETS") {
            let sets = self.list_in_parens(|parser| match parser.is_at_grouping_sets() {
                true => parser.nested(Self::grouping_element),
                false => Ok(vec![parser.grouping_set()?]),
            });
            Ok(sets?.concat())
        } else {
            Ok(vec![self.grouping_set()?])
        }
    }

    fn filled_grouping_set(&mut self) -> Result<Vec<Expr>> {
        if self.is("( )") {
            bail!(Invalid at self.here(), "ROLLUP and CUBE take no empty set: they have the grand total already");
        }
        self.grouping_set()
    }

    /// A key, or keys in parentheses, which an expression takes for a struct.
    fn grouping_set(&mut self) -> Result<Vec<Expr>> {
        if self.eat("( )") {
            return Ok(Vec::new());
        }
        let key = self.expr()?;
        Ok(match *key.kind {
            ExprKind::Call(call) if call.is_tuple() => call.args,
            kind => vec![Expr {
                kind: Box::new(kind),
                ..key
            }],
        })
    }
}

fn check_distinct<'a>(what: &str, names: impl Iterator<Item = &'a Ident>) -> Result<()> {
    match names.duplicates_by(|name| name.name.to_lowercase()).next() {
        Some(second) => {
            bail!(Duplicate at second.span, "there are two {what} named `{}`", second.name)
        }
        None => Ok(()),
    }
}

fn rollup(keys: Vec<Vec<Expr>>) -> Vec<Vec<Expr>> {
    (0..=keys.len())
        .rev()
        .map(|length| keys[..length].concat())
        .collect()
}

fn cube(keys: Vec<Vec<Expr>>, place: &Span) -> Result<Vec<Vec<Expr>>> {
    if keys.len() > MAX_CUBE_KEYS {
        bail!(Limit at place, "a cube takes at most {MAX_CUBE_KEYS} keys");
    }
    Ok(keys
        .into_iter()
        .powerset()
        .map(|set| set.concat())
        .collect_vec()
        .into_iter()
        .rev()
        .collect())
}
