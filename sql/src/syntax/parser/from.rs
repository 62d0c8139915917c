//! The `FROM` clause: how its tables are joined, pivoted and extended by generators.

use datafusion::common::JoinType;

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{Alias, JoinOn, Query, Table, TableKind};

const JOINS: [(&str, JoinType); 13] = [
    ("JOIN", JoinType::Inner),
    ("INNER JOIN", JoinType::Inner),
    ("CROSS JOIN", JoinType::Inner),
    ("LEFT JOIN", JoinType::Left),
    ("LEFT OUTER JOIN", JoinType::Left),
    ("RIGHT JOIN", JoinType::Right),
    ("RIGHT OUTER JOIN", JoinType::Right),
    ("FULL JOIN", JoinType::Full),
    ("FULL OUTER JOIN", JoinType::Full),
    ("LEFT SEMI JOIN", JoinType::LeftSemi),
    ("SEMI JOIN", JoinType::LeftSemi),
    ("LEFT ANTI JOIN", JoinType::LeftAnti),
    ("ANTI JOIN", JoinType::LeftAnti),
];

impl Parser {
    /// After `FROM`: `[LATERAL] table joins [, {table | LATERAL lateral} joins]...`
    pub(super) fn from(&mut self) -> Result<Table> {
        self.nested(|parser| {
            let start = parser.here();
            // With nothing on its left, LATERAL changes nothing.
            parser.eat("LATERAL");
            let first = parser.table()?;
            let mut left = parser.joins(first)?;
            while parser.eat(",") {
                parser.deepen()?;
                if parser.eat("LATERAL") {
                    let lateral = parser.lateral(left, JoinType::Inner)?;
                    left = parser.joins(parser.table_of(&start, lateral))?;
                } else {
                    let next = parser.table()?;
                    let right = parser.joins(next)?;
                    let cross_join = TableKind::Join {
                        left,
                        right,
                        kind: JoinType::Inner,
                        on: JoinOn::Nothing,
                    };
                    left = parser.table_of(&start, cross_join);
                }
            }
            Ok(left)
        })
    }

    /// Any number of these, each of which takes what stands before it as its input:
    ///
    /// ```text
    /// NATURAL natural_join
    /// join_type join
    /// LATERAL VIEW lateral_view
    /// PIVOT pivot alias
    /// UNPIVOT unpivot alias
    /// ```
    fn joins(&mut self, mut table: Table) -> Result<Table> {
        let start = table.span.clone();
        loop {
            let kind = if self.eat("NATURAL") {
                self.natural_join(table)?
            } else if let Some(join_type) = self.choose(&JOINS) {
                self.join(table, join_type)?
            } else if self.eat("LATERAL VIEW") {
                self.lateral_view(table)?
            } else if self.eat("PIVOT") {
                self.pivot(table)?
            } else if self.eat("UNPIVOT") {
                self.unpivot(table)?
            } else {
                return Ok(table);
            };
            self.deepen()?;
            let takes_alias = matches!(kind, TableKind::Pivot { .. } | TableKind::Unpivot { .. });
            table = self.table_of(&start, kind);
            if takes_alias {
                table = self.aliased(table)?;
            }
        }
    }

    /// After `NATURAL`: `join_type table`
    fn natural_join(&mut self, left: Table) -> Result<TableKind> {
        let kind = self.expect_choice(&JOINS, "`JOIN`")?;
        if self.is("LATERAL") {
            bail!(Invalid at self.here(), "a NATURAL join cannot be LATERAL");
        }
        let right = self.table()?;
        Ok(TableKind::Join {
            left,
            right,
            kind,
            on: JoinOn::Natural,
        })
    }

    /// After `JOIN`: `LATERAL lateral | table [USING ( ident, ... ) | ON expr]`
    fn join(&mut self, left: Table, kind: JoinType) -> Result<TableKind> {
        if self.eat("LATERAL") {
            return self.lateral(left, kind);
        }
        let right = self.table()?;
        let on = if self.eat("USING") {
            JoinOn::Using(self.list_in_parens(Self::ident)?)
        } else if self.eat("ON") {
            JoinOn::Condition(self.expr()?)
        } else {
            JoinOn::Nothing
        };
        Ok(TableKind::Join {
            left,
            right,
            kind,
            on,
        })
    }

    /// After `LATERAL VIEW`: `[OUTER] call [ident] [[AS] ident, ...]`
    fn lateral_view(&mut self, input: Table) -> Result<TableKind> {
        let outer = self.eat("OUTER");
        let generator = self.call()?;
        let name = if self.is_bare_name() {
            self.ident()?
        } else {
            generator.function.clone()
        };
        let has_columns = self.eat("AS") || self.is_bare_name();
        let columns = if has_columns {
            self.list(Self::ident)?
        } else {
            Vec::new()
        };
        Ok(TableKind::Lateral {
            input,
            generator,
            outer,
            alias: Some(Alias { name, columns }),
        })
    }

    /// After `LATERAL`: `{( query ) | call} alias [ON expr]`
    fn lateral(&mut self, left: Table, kind: JoinType) -> Result<TableKind> {
        let start = self.here();
        if !matches!(kind, JoinType::Inner | JoinType::Left) {
            bail!(Invalid at start, "LATERAL goes only with an inner, cross or left join");
        }
        let query = if self.is("(") {
            self.in_parens(Self::query)?
        } else {
            let call = self.call()?;
            // An inner join without a condition is the same as a lateral view.
            if kind == JoinType::Inner && !self.has_on_after_alias() {
                let alias = self.alias()?;
                return Ok(TableKind::Lateral {
                    input: left,
                    generator: call,
                    outer: false,
                    alias,
                });
            }
            Query::all_of(self.table_of(&start, TableKind::Function(call)))
        };
        let alias = self.alias()?;
        let on = self.after("ON", Self::expr)?;
        Ok(TableKind::LateralQuery {
            left,
            query,
            alias,
            kind,
            on,
        })
    }

    /// Whether `alias ON` comes next. The cursor stays.
    fn has_on_after_alias(&mut self) -> bool {
        let before = self.next;
        let found = self.alias().is_ok() && self.is("ON");
        self.next = before;
        found
    }

    /// After `PIVOT`: `( select_item, ... FOR operand IN ( select_item, ... ) )`
    fn pivot(&mut self, input: Table) -> Result<TableKind> {
        self.expect("(")?;
        let aggregates = self.list(Self::select_item)?;
        self.expect("FOR")?;
        let column = self.operand()?;
        self.expect("IN")?;
        let values = self.list_in_parens(Self::select_item)?;
        self.expect(")")?;
        Ok(TableKind::Pivot {
            input,
            aggregates,
            column,
            values,
        })
    }

    /// After `UNPIVOT`:
    ///
    /// ```text
    /// [INCLUDE NULLS | EXCLUDE NULLS] ( one_or_more_names FOR ident IN ( select_item, ... ) )
    /// ```
    fn unpivot(&mut self, input: Table) -> Result<TableKind> {
        let keep_nulls = self.switch("INCLUDE NULLS", "EXCLUDE NULLS");
        self.expect("(")?;
        let values = self.one_or_more_names()?;
        self.expect("FOR")?;
        let name = self.ident()?;
        self.expect("IN")?;
        let columns = self.list_in_parens(Self::select_item)?;
        self.expect(")")?;
        Ok(TableKind::Unpivot {
            input,
            values,
            name,
            columns,
            keep_nulls,
        })
    }
}
