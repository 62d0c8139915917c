//! `SELECT` and its clauses.

use super::Parser;
use super::query::check_distinct;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{Expr, Ident, Select, SelectItem, Window};
use crate::syntax::lexer::TokenKind;

impl Parser {
    /// After `SELECT`:
    ///
    /// ```text
    /// distinct_on [WITHIN WATERMARK] quantifier select_item, ...
    ///     [FROM from] [WHERE expr] [GROUP BY group_by] [HAVING expr] [QUALIFY expr]
    ///     [WINDOW named_window, ... [QUALIFY expr]]
    /// ```
    pub(super) fn select(&mut self) -> Result<Select> {
        if self.is("TOP") && self.kind(1) == TokenKind::Number {
            let count = self.peek(1);
            bail!(Syntax at self.here(), "Spark has no TOP: end the query with `LIMIT {count}`");
        }
        let mut select = Select {
            distinct_on: self.distinct_on()?,
            is_within_watermark: self.eat("WITHIN WATERMARK"),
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
            select.windows = self.list(Self::named_window)?;
            check_distinct("windows", select.windows.iter().map(|(name, _)| name))?;
            if select.qualify.is_none() {
                select.qualify = self.after("QUALIFY", Self::expr)?;
            }
        }
        Ok(select)
    }

    /// `[DISTINCT ON ( expr, ... )]`
    fn distinct_on(&mut self) -> Result<Vec<Expr>> {
        if !self.is("DISTINCT ON (") {
            return Ok(Vec::new());
        }
        self.expect("DISTINCT ON")?;
        self.list_in_parens(Self::expr)
    }

    /// `[DISTINCT | ALL]`. Says whether the SELECT is DISTINCT.
    fn quantifier(&mut self) -> bool {
        // A column may be named `all`.
        let is_column = self.is_any_at(1, &[",", "FROM", "AS"]);
        !is_column && self.switch("DISTINCT", "ALL")
    }

    /// `expr [[AS] ident | AS ( ident, ... )]`
    pub(super) fn select_item(&mut self) -> Result<SelectItem> {
        let value = self.expr()?;
        let names = if self.starts_alias() {
            self.one_or_more_names()?
        } else {
            Vec::new()
        };
        Ok(SelectItem { value, names })
    }

    /// `ident | ( ident, ... )`
    pub(super) fn one_or_more_names(&mut self) -> Result<Vec<Ident>> {
        if self.is("(") {
            self.list_in_parens(Self::ident)
        } else {
            Ok(vec![self.ident()?])
        }
    }

    /// `ident AS window`
    fn named_window(&mut self) -> Result<(Ident, Window)> {
        let name = self.ident()?;
        self.expect("AS")?;
        Ok((name, self.window()?))
    }
}
