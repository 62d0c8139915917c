//! The statements about a session's variables.

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::name::same;
use crate::syntax::ast::{Assignment, Declare, Ident, Immediate, StatementKind};
use crate::syntax::lexer::TokenKind;

impl Parser {
    /// After `DECLARE`: `[OR REPLACE] [VARIABLE | VAR] variable, ... [data_type] [{DEFAULT | =} expr]`
    pub(super) fn declare(&mut self) -> Result<StatementKind> {
        let replace = self.eat("OR REPLACE");
        self.choose_before_name(&[("VARIABLE", ()), ("VAR", ())]);
        let names = self.list(Self::variable)?;
        let has_type = self.kind(0) != TokenKind::End && !self.is_any(&["DEFAULT", "="]);
        let data_type = has_type.then(|| self.data_type()).transpose()?;
        let has_default = self.eat("DEFAULT") || self.eat("=");
        let default = has_default.then(|| self.expr()).transpose()?;
        if !has_type && !has_default {
            return Err(self.expected("a type, or `DEFAULT` and a value"));
        }
        Ok(StatementKind::Declare(Declare {
            names,
            replace,
            data_type,
            default,
        }))
    }

    /// After `SET VAR`: `( variable, ... ) = ( query ) | {variable = expr}, ...`
    pub(super) fn set_variables(&mut self) -> Result<StatementKind> {
        if self.is("(") {
            let names = self.list_in_parens(Self::variable)?;
            self.expect("=")?;
            let query = self.in_parens(Self::query)?;
            return Ok(StatementKind::Assign(Assignment::Row { names, query }));
        }
        let values = self.list(|parser| {
            let name = parser.variable()?;
            parser.expect("=")?;
            Ok((name, parser.expr()?))
        })?;
        Ok(StatementKind::Assign(Assignment::Values(values)))
    }

    /// After `EXECUTE IMMEDIATE`: `expr [INTO variable, ...] [USING select_item, ...]`
    pub(super) fn immediate(&mut self) -> Result<StatementKind> {
        let text = self.expr()?;
        let variables = self.after("INTO", |parser| parser.list(Self::variable))?;
        let arguments = self.after("USING", |parser| {
            parser.list_in_optional_parens(Self::select_item)
        })?;
        Ok(StatementKind::Immediate(Box::new(Immediate {
            text,
            variables: variables.unwrap_or_default(),
            arguments: arguments.unwrap_or_default(),
        })))
    }

    /// `[[SYSTEM .] SESSION .] ident`
    pub(super) fn variable(&mut self) -> Result<Ident> {
        let path = self.path()?;
        let is_of_session = match &path.parts[..] {
            [_] => true,
            [session, _] => same(session, "session"),
            [system, session, _] => same(system, "system") && same(session, "session"),
            _ => false,
        };
        if !is_of_session {
            bail!(Invalid at path.span, "a variable belongs to the session, and to no schema");
        }
        Ok(Ident {
            name: path.last().to_lowercase(),
            span: path.span,
        })
    }
}
