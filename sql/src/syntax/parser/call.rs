//! Calls of functions, some of which have a syntax of their own.

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Kind, Result};
use crate::syntax::ast::{Call, Expr, ExprKind, Ident, SortKey};
use crate::syntax::lexer::TokenKind;

const TIME_UNITS: [&str; 11] = [
    "YEAR",
    "QUARTER",
    "MONTH",
    "WEEK",
    "DAY",
    "DAYOFYEAR",
    "HOUR",
    "MINUTE",
    "SECOND",
    "MILLISECOND",
    "MICROSECOND",
];

/// The functions whose first argument may be one of the [`TIME_UNITS`], without quotes.
const UNIT_FUNCTIONS: [&str; 7] = [
    "timestampadd",
    "timestampdiff",
    "dateadd",
    "datediff",
    "date_add",
    "date_diff",
    "timediff",
];

/// The sides that `TRIM` may name, and the function for each.
const TRIM_SIDES: [(&str, &str); 3] = [
    ("BOTH", "trim"),
    ("LEADING", "ltrim"),
    ("TRAILING", "rtrim"),
];

impl Parser {
    /// `{CAST | TRY_CAST} ( expr AS data_type ) | TRIM ( trim | call`
    pub(super) fn function(&mut self) -> Result<Expr> {
        let start = self.here();
        if let Some(or_null) = self.choose(&[("CAST (", false), ("TRY_CAST (", true)]) {
            let value = self.expr()?;
            self.expect("AS")?;
            let to = self.data_type()?;
            self.expect(")")?;
            return Ok(self.expr_of(&start, ExprKind::Cast { value, to, or_null }));
        }
        if self.eat("TRIM (") {
            return self.trim(&start);
        }
        let call = self.call()?;
        Ok(self.expr_of(&start, ExprKind::Call(call)))
    }

    /// After `TRIM (`: `[BOTH | LEADING | TRAILING] [expr, ...] [FROM expr] )`
    fn trim(&mut self, start: &Span) -> Result<Expr> {
        let function = self.choose(&TRIM_SIDES).unwrap_or("trim");
        let mut args = if self.is("FROM") {
            Vec::new()
        } else {
            self.list(Self::expr)?
        };
        if self.eat("FROM") {
            args.push(self.expr()?);
        }
        self.expect(")")?;
        Ok(self.call_of(start, function, args))
    }

    /// `ident [. ident]... call_to`
    pub(super) fn call(&mut self) -> Result<Call> {
        let mut function = self.ident()?;
        while self.is(".") {
            self.advance();
            function.name = format!("{}.{}", function.name, self.ident()?.name);
            function.span = self.since(&function.span);
        }
        self.call_to(function)
    }

    /// After the name of a function:
    ///
    /// ```text
    /// ( [DISTINCT | ALL] [arguments] null_treatment )
    ///     within_group aggregate_filter null_treatment [OVER window]
    /// ```
    pub(super) fn call_to(&mut self, mut function: Ident) -> Result<Call> {
        function.name = function.name.to_lowercase();
        self.expect("(")?;
        let distinct = self.switch("DISTINCT", "ALL");
        let args = if self.is(")") {
            Vec::new()
        } else {
            self.arguments(&mut function)?
        };
        let mut ignore_nulls = self.null_treatment();
        self.expect(")")?;
        let within = self.within_group()?;
        let filter = self.aggregate_filter()?;
        if ignore_nulls.is_none() {
            ignore_nulls = self.null_treatment();
        }
        let over = self.after("OVER", Self::window)?;
        Ok(Call {
            function,
            args,
            distinct,
            ignore_nulls: ignore_nulls.unwrap_or(false),
            within,
            filter,
            over,
        })
    }

    /// `[IGNORE NULLS | RESPECT NULLS]`. Says whether nulls are ignored, if the text does.
    fn null_treatment(&mut self) -> Option<bool> {
        self.choose(&[("IGNORE NULLS", true), ("RESPECT NULLS", false)])
    }

    /// `[WITHIN GROUP ( ORDER BY sort_key, ... )]`
    fn within_group(&mut self) -> Result<Vec<SortKey>> {
        if !self.eat("WITHIN GROUP") {
            return Ok(Vec::new());
        }
        self.in_parens(|parser| {
            parser.expect("ORDER BY")?;
            parser.list(Self::sort_key)
        })
    }

    /// `[FILTER ( WHERE expr )]`
    fn aggregate_filter(&mut self) -> Result<Option<Expr>> {
        if !self.eat("FILTER ( WHERE") {
            return Ok(None);
        }
        let condition = self.expr()?;
        self.expect(")")?;
        Ok(Some(condition))
    }

    /// `argument, ...`, or one of the forms with a bare unit first or keywords in place of commas.
    /// Such a form may stand for another function, and then `function` is renamed.
    fn arguments(&mut self, function: &mut Ident) -> Result<Vec<Expr>> {
        match function.name.as_str() {
            "extract" if self.peek(1) != "," => self.extract_arguments(),
            "position" => self.position_arguments(function),
            "substring" | "substr" | "overlay" => self.substring_arguments(),
            name if UNIT_FUNCTIONS.contains(&name) && self.is_any(&TIME_UNITS) => {
                self.unit_arguments(function)
            }
            name @ ("timestampadd" | "timestampdiff") => {
                let message = format!("`{name}` starts with a unit of time, without quotes");
                let error = Kind::Syntax.error(message).at(&self.here());
                Err(error.help(format!("the units are {}", TIME_UNITS.join(", "))))
            }
            _ => self.list(Self::argument),
        }
    }

    /// `{ident | string} FROM argument, ...`
    fn extract_arguments(&mut self) -> Result<Vec<Expr>> {
        let start = self.here();
        let field = if self.kind(0) == TokenKind::String {
            self.string()?
        } else {
            self.ident()?.name
        };
        let mut args = vec![self.constant(&start, field)];
        self.expect("FROM")?;
        args.extend(self.list(Self::argument)?);
        Ok(args)
    }

    /// `arithmetic {IN | ,} argument, ...`
    fn position_arguments(&mut self, function: &mut Ident) -> Result<Vec<Expr>> {
        let mut args = vec![self.arithmetic()?];
        if self.eat("IN") {
            function.name = "locate".into();
        } else {
            self.expect(",")?;
        }
        args.extend(self.list(Self::argument)?);
        Ok(args)
    }

    /// `argument, ... [PLACING expr] [FROM expr] [FOR expr]`
    fn substring_arguments(&mut self) -> Result<Vec<Expr>> {
        let mut args = self.list(Self::argument)?;
        for keyword in ["PLACING", "FROM", "FOR"] {
            if self.eat(keyword) {
                args.push(self.expr()?);
            }
        }
        Ok(args)
    }

    /// `unit, argument, argument`. With any other number of arguments, the first is a column that
    /// has the name of a unit.
    fn unit_arguments(&mut self, function: &mut Ident) -> Result<Vec<Expr>> {
        let unit = self.here();
        let mut args = self.list(Self::argument)?;
        if let [first, _, _] = &mut args[..] {
            *first.kind = ExprKind::Literal(unit.text().into());
            function.name = if function.name.ends_with("add") {
                "timestampadd".into()
            } else {
                "timestampdiff".into()
            };
        }
        Ok(args)
    }

    /// `lambda | ident => expr | expr [AS ident]`
    pub(super) fn argument(&mut self) -> Result<Expr> {
        let start = self.here();
        if self.peek(1) == "=>" {
            let parameter = self.ident()?;
            self.advance();
            let value = self.expr()?;
            return Ok(self.expr_of(&start, ExprKind::Keyword(parameter, value)));
        }
        if self.peek(1) == "->" || self.starts_lambda_parameters() {
            return self.lambda(&start);
        }
        let value = self.expr()?;
        Ok(match self.after("AS", Self::ident)? {
            Some(name) => self.expr_of(&start, ExprKind::Named(value, name)),
            None => value,
        })
    }

    /// Whether `( ident, ... ) ->` comes next.
    fn starts_lambda_parameters(&self) -> bool {
        if !self.is("(") {
            return false;
        }
        let mut last_name = 1;
        while self.is_name(last_name) && self.peek(last_name + 1) == "," {
            last_name += 2;
        }
        self.peek(last_name + 1) == ")" && self.peek(last_name + 2) == "->"
    }

    /// `{ident | ( ident, ... )} -> expr`
    fn lambda(&mut self, start: &Span) -> Result<Expr> {
        let parameters = if self.peek(1) == "->" {
            vec![self.ident()?]
        } else {
            self.list_in_parens(Self::ident)?
        };
        self.expect("->")?;
        let body = self.expr()?;
        Ok(self.expr_of(start, ExprKind::Lambda(parameters, body)))
    }
}
