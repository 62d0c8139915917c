//! What operators work on: names, calls, `CASE`, subqueries, and functions with a syntax of their own.

use datafusion::logical_expr::WindowFrameUnits;

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Kind, Result, bail};
use crate::syntax::ast::{Bound, Call, Expr, ExprKind, Frame, Ident, SortKey, Window};
use crate::syntax::lexer::TokenKind;

impl Parser {
    pub(super) fn operand(&mut self) -> Result<Expr> {
        let start = self.here();
        if let Some(cast) = self.relative_time()? {
            return Ok(self.node(&start, cast));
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
        } else if self.is("EXISTS ( SELECT") || self.is("EXISTS ( WITH") {
            self.advance();
            ExprKind::Exists(self.in_parens(Self::query)?)
        } else if self.is_name(0)
            && self.peek(1) == "("
            && !self.is("IDENTIFIER")
            && !self.is("FROM")
        {
            return self.function();
        } else if !self.is_name(0)
            || [
                "FROM", "SELECT", "WHERE", "WHEN", "THEN", "AND", "OR", "GROUP BY",
            ]
            .iter()
            .any(|word| self.is(word))
        {
            let after_comma =
                self.next > 0 && &self.text.text()[self.tokens[self.next - 1].range.clone()] == ",";
            let error = self.expected("a value");
            return Err(if after_comma {
                error.help("remove the comma before it")
            } else {
                error
            });
        } else {
            let is_computed = self.is("IDENTIFIER (");
            let name = self.path()?;
            match self.eat(". *") {
                true => self.star(name.parts)?,
                false if is_computed && self.is("(") => ExprKind::Call(self.call_to(Ident {
                    name: name.last().into(),
                    span: name.span,
                })?),
                false => ExprKind::Name(name.parts),
            }
        };
        Ok(self.node(&start, kind))
    }

    fn star(&mut self, qualifier: Vec<String>) -> Result<ExprKind> {
        let has_list = self.is("EXCEPT (") && !self.is("EXCEPT ( SELECT") && self.eat("EXCEPT");
        Ok(ExprKind::Star {
            qualifier,
            except: if has_list {
                self.list_in_parens(Self::path)?
            } else {
                Vec::new()
            },
        })
    }

    fn parenthesized(&mut self) -> Result<Expr> {
        let start = self.advance();
        if self.starts_query() {
            let query = self.query()?;
            self.expect(")")?;
            return Ok(self.node(&start, ExprKind::Subquery(query)));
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

    fn case(&mut self) -> Result<ExprKind> {
        let operand = if self.is("WHEN") {
            None
        } else {
            Some(self.expr()?)
        };
        let mut branches = Vec::new();
        self.expect("WHEN")?;
        while branches.is_empty() || self.eat("WHEN") {
            let condition = self.expr()?;
            self.expect("THEN")?;
            branches.push((condition, self.expr()?));
        }
        let otherwise = self.after("ELSE", Self::expr)?;
        self.expect("END")?;
        Ok(ExprKind::Case {
            operand,
            branches,
            otherwise,
        })
    }

    fn function(&mut self) -> Result<Expr> {
        let start = self.here();
        if let Some(or_null) = self.choose(&[("CAST (", false), ("TRY_CAST (", true)]) {
            let value = self.expr()?;
            self.expect("AS")?;
            let to = self.data_type()?;
            self.expect(")")?;
            return Ok(self.node(&start, ExprKind::Cast { value, to, or_null }));
        }
        if self.eat("TRIM (") {
            return self.trim(&start);
        }
        let call = self.call()?;
        Ok(self.node(&start, ExprKind::Call(call)))
    }

    fn trim(&mut self, start: &Span) -> Result<Expr> {
        let side = self.choose(&[
            ("BOTH", "trim"),
            ("LEADING", "ltrim"),
            ("TRAILING", "rtrim"),
        ]);
        let mut args = if self.is("FROM") {
            Vec::new()
        } else {
            self.list(Self::expr)?
        };
        args.extend(self.after("FROM", Self::expr)?);
        self.expect(")")?;
        Ok(self.call_of(start, side.unwrap_or("trim"), args))
    }

    pub(super) fn call(&mut self) -> Result<Call> {
        let function = self.ident()?;
        self.call_to(function)
    }

    fn call_to(&mut self, mut function: Ident) -> Result<Call> {
        function.name = function.name.to_lowercase();
        self.expect("(")?;
        let distinct = self
            .choose(&[("DISTINCT", true), ("ALL", false)])
            .unwrap_or(false);
        let args = if self.is(")") {
            Vec::new()
        } else {
            self.arguments(&mut function)?
        };
        let nulls = [("IGNORE NULLS", true), ("RESPECT NULLS", false)];
        let inside = self.choose(&nulls);
        self.expect(")")?;
        let within = self.after("WITHIN GROUP", |parser| {
            parser.in_parens(|parser| {
                parser
                    .expect("ORDER BY")
                    .and_then(|()| parser.list(Self::sort_key))
            })
        })?;
        let filter = self.after("FILTER ( WHERE", |parser| {
            let condition = parser.expr()?;
            parser.expect(")").map(|()| condition)
        })?;
        let ignore_nulls = inside.or_else(|| self.choose(&nulls)).unwrap_or(false);
        let (within, over) = (
            within.unwrap_or_default(),
            self.after("OVER", Self::window)?,
        );
        Ok(Call {
            function,
            args,
            distinct,
            ignore_nulls,
            within,
            filter,
            over,
        })
    }

    /// Some functions take a bare unit first, or keywords in place of commas.
    fn arguments(&mut self, function: &mut Ident) -> Result<Vec<Expr>> {
        let start = self.here();
        let is_unit =
            self.kind(0) == TokenKind::Word && TIME_UNITS.split(' ').any(|unit| self.is(unit));
        let mut args = Vec::new();
        match function.name.as_str() {
            "extract" if self.peek(1) != "," => {
                let field = if self.kind(0) == TokenKind::String {
                    self.string()?
                } else {
                    self.ident()?.name
                };
                args.push(self.constant(&start, field));
                self.expect("FROM")?;
            }
            "position" => {
                args.push(self.arithmetic(0)?);
                match self.eat("IN") {
                    true => function.name = "locate".into(),
                    false => self.expect(",")?,
                }
            }
            "timestampadd" | "timestampdiff" | "dateadd" | "datediff" | "date_add"
            | "date_diff" | "timediff"
                if is_unit =>
            {
                args = self.list(Self::argument)?;
                if let [unit, _, _] = &mut args[..] {
                    *unit.kind = ExprKind::Literal(start.text().into());
                    function.name = if function.name.ends_with("add") {
                        "timestampadd"
                    } else {
                        "timestampdiff"
                    }
                    .into();
                }
                return Ok(args);
            }
            "timestampadd" | "timestampdiff" => {
                let error = Kind::Syntax.error(format!(
                    "`{}` starts with a unit of time, without quotes",
                    function.name
                ));
                return Err(error
                    .at(&start)
                    .help(format!("the units are {}", TIME_UNITS.replace(' ', ", "))));
            }
            _ => {}
        }
        args.extend(self.list(Self::argument)?);
        if matches!(function.name.as_str(), "substring" | "substr" | "overlay") {
            for keyword in ["PLACING", "FROM", "FOR"] {
                args.extend(self.after(keyword, Self::expr)?);
            }
        }
        Ok(args)
    }

    fn argument(&mut self) -> Result<Expr> {
        let start = self.here();
        let names_end = (1..)
            .step_by(2)
            .find(|&at| !self.is_name(at) || self.peek(at + 1) != ",")
            .unwrap_or(0)
            + 1;
        let parameters = match self.peek(1) {
            "=>" => {
                bail!(Unsupported at start, "only table functions such as `read_files` take named arguments")
            }
            "->" => vec![self.ident()?],
            _ if self.is("(")
                && self.peek(names_end) == ")"
                && self.peek(names_end + 1) == "->" =>
            {
                self.list_in_parens(Self::ident)?
            }
            _ => {
                let value = self.expr()?;
                return Ok(match self.after("AS", Self::ident)? {
                    Some(name) => self.node(&start, ExprKind::Named(value, name)),
                    None => value,
                });
            }
        };
        self.expect("->")?;
        let body = self.expr()?;
        Ok(self.node(&start, ExprKind::Lambda(parameters, body)))
    }

    pub(super) fn window(&mut self) -> Result<Window> {
        if !self.eat("(") {
            return Ok(Window {
                name: Some(self.ident()?),
                ..Window::default()
            });
        }
        if self.is_name(0) && self.peek(1) == ")" {
            let name = self.ident()?;
            self.advance();
            return Ok(Window {
                name: Some(name),
                ..Window::default()
            });
        }
        let partition_by = if self.eat("PARTITION BY") || self.eat("DISTRIBUTE BY") {
            self.list(Self::expr)?
        } else {
            Vec::new()
        };
        let order_by = if self.eat("ORDER BY") || self.eat("SORT BY") {
            self.list(Self::sort_key)?
        } else {
            Vec::new()
        };
        let frame = match self.choose(&[
            ("ROWS", WindowFrameUnits::Rows),
            ("RANGE", WindowFrameUnits::Range),
        ]) {
            Some(units) if self.eat("BETWEEN") => {
                let start = self.bound()?;
                self.expect("AND")?;
                Some(Frame {
                    units,
                    start,
                    end: self.bound()?,
                })
            }
            Some(units) => Some(Frame {
                units,
                start: self.bound()?,
                end: Bound::CurrentRow,
            }),
            None => None,
        };
        self.expect(")")?;
        Ok(Window {
            name: None,
            partition_by,
            order_by,
            frame,
        })
    }

    fn bound(&mut self) -> Result<Bound> {
        if self.eat("CURRENT ROW") {
            return Ok(Bound::CurrentRow);
        }
        let offset = if self.eat("UNBOUNDED") {
            None
        } else {
            Some(self.arithmetic(0)?)
        };
        if self.eat("PRECEDING") {
            Ok(Bound::Preceding(offset))
        } else {
            self.expect("FOLLOWING").map(|()| Bound::Following(offset))
        }
    }

    pub(super) fn sort_key(&mut self) -> Result<SortKey> {
        let value = self.expr()?;
        let ascending = self
            .choose(&[("ASC", true), ("DESC", false)])
            .unwrap_or(true);
        let nulls_first = self
            .choose(&[("NULLS FIRST", true), ("NULLS LAST", false)])
            .unwrap_or(ascending);
        Ok(SortKey {
            value,
            ascending,
            nulls_first,
        })
    }
}

const TIME_UNITS: &str =
    "YEAR QUARTER MONTH WEEK DAY DAYOFYEAR HOUR MINUTE SECOND MILLISECOND MICROSECOND";
