//! Operators, from the loosest to the tightest.

use datafusion::scalar::ScalarValue;

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{BinaryOp, Call, Expr, ExprKind, Ident, LogicOp, UnaryOp};
use crate::syntax::lexer::TokenKind;

/// The comparisons, and whether each is the negation of its operator.
const COMPARISONS: [(&str, (BinaryOp, bool)); 11] = [
    ("=", (BinaryOp::Equal, false)),
    ("==", (BinaryOp::Equal, false)),
    ("<>", (BinaryOp::Equal, true)),
    ("!=", (BinaryOp::Equal, true)),
    ("<=>", (BinaryOp::NullSafeEqual, false)),
    ("IS NOT DISTINCT FROM", (BinaryOp::NullSafeEqual, false)),
    ("IS DISTINCT FROM", (BinaryOp::NullSafeEqual, true)),
    ("<", (BinaryOp::Less, false)),
    ("<=", (BinaryOp::LessOrEqual, false)),
    (">", (BinaryOp::Greater, false)),
    (">=", (BinaryOp::GreaterOrEqual, false)),
];

enum Meaning {
    Operator(BinaryOp),
    Function(&'static str),
}

/// With how tightly each binds. A shift is several tokens, because `>>` may also close two types.
const OPERATORS: [(&str, u8, Meaning); 13] = [
    ("|", 1, Meaning::Operator(BinaryOp::BitOr)),
    ("^", 2, Meaning::Operator(BinaryOp::BitXor)),
    ("&", 3, Meaning::Operator(BinaryOp::BitAnd)),
    ("< <", 4, Meaning::Function("<<")),
    ("> > >", 4, Meaning::Function(">>>")),
    ("> >", 4, Meaning::Function(">>")),
    ("+", 5, Meaning::Operator(BinaryOp::Add)),
    ("-", 5, Meaning::Operator(BinaryOp::Subtract)),
    ("||", 5, Meaning::Function("concat")),
    ("*", 6, Meaning::Operator(BinaryOp::Multiply)),
    ("/", 6, Meaning::Operator(BinaryOp::Divide)),
    ("%", 6, Meaning::Operator(BinaryOp::Remainder)),
    ("DIV", 6, Meaning::Operator(BinaryOp::IntegerDivide)),
];

impl Parser {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            parser.chain("OR", LogicOp::Or, |parser| {
                parser.chain("AND", LogicOp::And, Self::negation)
            })
        })
    }

    pub(super) fn node(&self, start: &Span, kind: ExprKind) -> Expr {
        Expr {
            kind: Box::new(kind),
            span: self.since(start),
        }
    }

    /// Syntax that is another spelling of a function.
    pub(super) fn call_of(&self, start: &Span, function: &str, args: Vec<Expr>) -> Expr {
        let function = Ident {
            name: function.to_owned(),
            span: start.clone(),
        };
        let call = Call {
            function,
            args,
            distinct: false,
            ignore_nulls: false,
            within: Vec::new(),
            filter: None,
            over: None,
        };
        self.node(start, ExprKind::Call(call))
    }

    fn negated_if(&self, negated: bool, value: Expr) -> Expr {
        if negated {
            self.node(&value.span.clone(), ExprKind::Unary(UnaryOp::Not, value))
        } else {
            value
        }
    }

    fn chain(
        &mut self,
        word: &'static str,
        op: LogicOp,
        operand: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let (start, first) = (self.here(), operand(self)?);
        let mut rest = Vec::new();
        while self.eat(word) {
            rest.push(operand(self)?);
        }
        if rest.is_empty() {
            return Ok(first);
        }
        rest.insert(0, first);
        Ok(self.node(&start, ExprKind::Logic(op, rest)))
    }

    fn negation(&mut self) -> Result<Expr> {
        let start = self.here();
        if self.eat("NOT") || self.eat("!") {
            let operand = self.nested(Self::negation)?;
            return Ok(self.node(&start, ExprKind::Unary(UnaryOp::Not, operand)));
        }
        let (depth, mut value) = (self.depth, self.arithmetic(0)?);
        while let Some((op, negated)) = self.choose(&COMPARISONS) {
            self.deepen()?;
            let right = self.arithmetic(0)?;
            value = self.negated_if(
                negated,
                self.node(&start, ExprKind::Binary(value, op, right)),
            );
        }
        self.depth = depth;
        if self.eat("IS") {
            self.is_test(&start, value)
        } else {
            self.predicate(&start, value)
        }
    }

    fn is_test(&mut self, start: &Span, value: Expr) -> Result<Expr> {
        let negated = self.eat("NOT");
        if self.eat("NULL") || self.eat("UNKNOWN") {
            let op = if negated {
                UnaryOp::IsNotNull
            } else {
                UnaryOp::IsNull
            };
            return Ok(self.node(start, ExprKind::Unary(op, value)));
        }
        let truth = self
            .choose(&[("TRUE", true), ("FALSE", false)])
            .ok_or_else(|| self.expected("NULL, TRUE or FALSE"))?;
        let truth = self.node(start, ExprKind::Literal(truth.into()));
        Ok(self.negated_if(
            negated,
            self.node(
                start,
                ExprKind::Binary(value, BinaryOp::NullSafeEqual, truth),
            ),
        ))
    }

    fn predicate(&mut self, start: &Span, value: Expr) -> Result<Expr> {
        let before = self.next;
        let negated = self.eat("NOT");
        let matchers = [
            ("LIKE", "like"),
            ("ILIKE", "ilike"),
            ("RLIKE", "rlike"),
            ("REGEXP", "rlike"),
        ];
        let test = if self.eat("BETWEEN") {
            let low = self.arithmetic(0)?;
            self.expect("AND")?;
            let high = self.arithmetic(0)?;
            self.node(start, ExprKind::Between { value, low, high })
        } else if self.eat("IN") {
            let kind = self.in_parens(|parser| match parser.starts_query() {
                true => Ok(ExprKind::InQuery(value, parser.query()?)),
                false => Ok(ExprKind::InList(value, parser.list(Self::expr)?)),
            })?;
            self.node(start, kind)
        } else if let Some(matcher) = self.choose(&matchers) {
            return self.pattern_match(start, matcher, value, negated);
        } else {
            self.next = before;
            return Ok(value);
        };
        Ok(self.negated_if(negated, test))
    }

    fn pattern_match(
        &mut self,
        start: &Span,
        matcher: &str,
        value: Expr,
        negated: bool,
    ) -> Result<Expr> {
        if let Some(op) = self.choose(&[
            ("ANY (", LogicOp::Or),
            ("SOME (", LogicOp::Or),
            ("ALL (", LogicOp::And),
        ]) {
            let patterns = self.list(Self::expr)?;
            self.expect(")")?;
            let test = |pattern| {
                self.negated_if(
                    negated,
                    self.call_of(start, matcher, vec![value.clone(), pattern]),
                )
            };
            let tests = patterns.into_iter().map(test);
            return Ok(self.node(start, ExprKind::Logic(op, tests.collect())));
        }
        let mut args = vec![value, self.arithmetic(0)?];
        args.extend(self.after("ESCAPE", Self::operand)?);
        Ok(self.negated_if(negated, self.call_of(start, matcher, args)))
    }

    /// Parses operators that bind tighter than `floor`.
    pub(super) fn arithmetic(&mut self, floor: u8) -> Result<Expr> {
        let (start, depth) = (self.here(), self.depth);
        let mut value = self.signed()?;
        loop {
            let Some((symbol, strength, meaning)) = OPERATORS
                .iter()
                .find(|(symbol, ..)| self.is(symbol) && !self.is("| >"))
                .filter(|it| it.1 > floor)
            else {
                self.depth = depth;
                return Ok(value);
            };
            let first = self.here();
            self.eat(symbol);
            if self.since(&first).text().contains(char::is_whitespace) {
                bail!(Syntax at first, "`{}` is written without spaces", symbol.replace(' ', ""));
            }
            self.deepen()?;
            let right = self.arithmetic(*strength)?;
            value = match meaning {
                Meaning::Operator(op) => self.node(&start, ExprKind::Binary(value, *op, right)),
                Meaning::Function(function) => self.call_of(&start, function, vec![value, right]),
            };
        }
    }

    fn signed(&mut self) -> Result<Expr> {
        let start = self.here();
        let is_negative_number = self.is("-") && self.kind(1) == TokenKind::Number;
        if !is_negative_number
            && let Some(op) = self.choose(&[
                ("-", UnaryOp::Minus),
                ("+", UnaryOp::Plus),
                ("~", UnaryOp::BitNot),
            ])
        {
            let operand = self.nested(Self::signed)?;
            return Ok(self.node(&start, ExprKind::Unary(op, operand)));
        }
        let mut value = self.operand()?;
        loop {
            let kind = if self.eat(".") {
                ExprKind::Field(value, self.ident()?)
            } else if self.eat("[") {
                let index = self.expr()?;
                self.expect("]")?;
                ExprKind::Index(value, index)
            } else if self.eat("::") {
                ExprKind::Cast {
                    value,
                    to: self.data_type()?,
                    or_null: false,
                }
            } else if self.eat(":") {
                ExprKind::JsonPath(value, self.json_path()?)
            } else {
                self.refuse(&["COLLATE"])?;
                return Ok(value);
            };
            self.deepen()?;
            value = self.node(&start, kind);
        }
    }

    /// `a.b[0]:c['d e']`. A name in brackets keeps its letter case, and the others match any.
    fn json_path(&mut self) -> Result<String> {
        let mut path = String::from("$");
        loop {
            if self.eat("[") {
                path += &match self.kind(0) {
                    TokenKind::String => format!("['{}']", self.string()?),
                    _ if self.eat("*") => "[*]".to_owned(),
                    _ => format!("[{}]", self.integer::<usize>()?),
                };
                self.expect("]")?;
            } else if path == "$" || self.eat(".") || self.eat(":") {
                path += &format!("[~'{}']", self.ident()?.name);
            } else {
                return Ok(path);
            }
        }
    }

    pub(super) fn constant(&self, start: &Span, value: impl Into<ScalarValue>) -> Expr {
        self.node(start, ExprKind::Literal(value.into()))
    }
}
