//! What operators work on: literals, names, calls, `CASE` and subqueries.

use super::Parser;
use crate::diagnostic::{Error, Result};
use crate::syntax::ast::{Expr, ExprKind, Ident};

/// Keywords that show that a value is missing. Any other may be the name of a column.
const NEVER_VALUES: [&str; 8] = [
    "FROM", "SELECT", "WHERE", "WHEN", "THEN", "AND", "OR", "GROUP BY",
];

impl Parser {
    /// ```text
    /// relative_time | literal | CASE case | * star | parenthesized | EXISTS ( query )
    ///     | function | reference
    /// ```
    pub(super) fn operand(&mut self) -> Result<Expr> {
        let start = self.here();
        if let Some(cast) = self.relative_time()? {
            return Ok(self.expr_of(&start, cast));
        }
        if let Some(value) = self.literal()? {
            return Ok(self.constant(&start, value));
        }
        let kind = if self.eat("CASE") {
            self.case()?
        } else if self.eat("*") {
            self.star(Vec::new())?
        } else if self.is("(") {
            return self.parenthesized();
        } else if self.is_any(&["EXISTS ( SELECT", "EXISTS ( WITH"]) {
            self.advance();
            ExprKind::Exists(self.in_parens(Self::query)?)
        } else if self.is_name(0) && self.peek(1) == "(" && !self.is_any(&["IDENTIFIER", "FROM"]) {
            return self.function();
        } else if self.is_name(0) && !self.is_any(&NEVER_VALUES) {
            self.reference()?
        } else {
            return Err(self.missing_value());
        };
        Ok(self.expr_of(&start, kind))
    }

    fn missing_value(&self) -> Error {
        let error = self.expected("a value");
        let follows_comma = self.next > 0 && self.text_of(&self.tokens[self.next - 1]) == ",";
        if follows_comma {
            error.help("remove the comma before it")
        } else {
            error
        }
    }

    /// `path | path . * star | path call_to`
    fn reference(&mut self) -> Result<ExprKind> {
        let is_computed = self.is("IDENTIFIER (");
        let path = self.path()?;
        if self.eat(". *") {
            return self.star(path.parts);
        }
        if (is_computed || path.parts.len() > 1) && self.is("(") && !self.is("( SELECT") {
            let function = Ident {
                name: path.parts.join("."),
                span: path.span,
            };
            return Ok(ExprKind::Call(self.call_to(function)?));
        }
        Ok(ExprKind::Name(path.parts))
    }

    /// After `*`: `[EXCEPT ( path, ... )]`
    fn star(&mut self, qualifier: Vec<String>) -> Result<ExprKind> {
        let mut except = Vec::new();
        // Before a query, EXCEPT is the set operator.
        if self.is("EXCEPT (") && !self.is("EXCEPT ( SELECT") {
            self.advance();
            except = self.list_in_parens(Self::path)?;
        }
        Ok(ExprKind::Star { qualifier, except })
    }

    /// `( query ) | ( argument, ... )`. Several arguments make a struct.
    fn parenthesized(&mut self) -> Result<Expr> {
        let start = self.advance();
        if self.starts_query() {
            let query = self.query()?;
            self.expect(")")?;
            return Ok(self.expr_of(&start, ExprKind::Subquery(query)));
        }
        let items = self.list(Self::argument)?;
        self.expect(")")?;
        Ok(match <[Expr; 1]>::try_from(items) {
            Ok([only]) => Expr {
                span: self.since(&start),
                ..only
            },
            Err(items) => self.call_of(&start, "struct", items),
        })
    }

    /// After `CASE`: `[expr] {WHEN expr THEN expr}... [ELSE expr] END`
    fn case(&mut self) -> Result<ExprKind> {
        let operand = if self.is("WHEN") {
            None
        } else {
            Some(self.expr()?)
        };
        let mut branches = Vec::new();
        self.expect("WHEN")?;
        loop {
            let condition = self.expr()?;
            self.expect("THEN")?;
            branches.push((condition, self.expr()?));
            if !self.eat("WHEN") {
                break;
            }
        }
        let otherwise = self.after("ELSE", Self::expr)?;
        self.expect("END")?;
        Ok(ExprKind::Case {
            operand,
            branches,
            otherwise,
        })
    }
}
