//! Operators, from the loosest to the tightest.

use datafusion::scalar::ScalarValue;

use self::Polarity::{Negated, Plain};
use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{BinaryOp, Call, Expr, ExprKind, Ident, LogicOp, UnaryOp};
use crate::syntax::lexer::TokenKind;

/// Whether a test is wanted as it is, or with `NOT` around it.
#[derive(Clone, Copy)]
enum Polarity {
    Plain,
    Negated,
}

/// The comparisons. Some are the negation of an operator.
const COMPARISONS: [(&str, (BinaryOp, Polarity)); 11] = [
    ("=", (BinaryOp::Equal, Plain)),
    ("==", (BinaryOp::Equal, Plain)),
    ("<>", (BinaryOp::Equal, Negated)),
    ("!=", (BinaryOp::Equal, Negated)),
    ("<=>", (BinaryOp::NullSafeEqual, Plain)),
    ("IS NOT DISTINCT FROM", (BinaryOp::NullSafeEqual, Plain)),
    ("IS DISTINCT FROM", (BinaryOp::NullSafeEqual, Negated)),
    ("<", (BinaryOp::Less, Plain)),
    ("<=", (BinaryOp::LessOrEqual, Plain)),
    (">", (BinaryOp::Greater, Plain)),
    (">=", (BinaryOp::GreaterOrEqual, Plain)),
];

/// The keywords that match a pattern, and the function that each stands for.
const MATCHERS: [(&str, &str); 4] = [
    ("LIKE", "like"),
    ("ILIKE", "ilike"),
    ("RLIKE", "rlike"),
    ("REGEXP", "rlike"),
];

/// The openings of a list of patterns, and how the matches are combined.
const PATTERN_LISTS: [(&str, LogicOp); 3] = [
    ("ANY (", LogicOp::Or),
    ("SOME (", LogicOp::Or),
    ("ALL (", LogicOp::And),
];

/// What an infix symbol becomes in the tree.
#[derive(Clone, Copy)]
enum Infix {
    Operator(BinaryOp),
    Function(&'static str),
}

/// The symbols of arithmetic, each with its precedence: the higher, the tighter it binds.
///
/// A shift is several tokens, because `>>` may also close two types.
const INFIXES: [(&str, u8, Infix); 13] = [
    ("|", 1, Infix::Operator(BinaryOp::BitOr)),
    ("^", 2, Infix::Operator(BinaryOp::BitXor)),
    ("&", 3, Infix::Operator(BinaryOp::BitAnd)),
    ("< <", 4, Infix::Function("<<")),
    ("> > >", 4, Infix::Function(">>>")),
    ("> >", 4, Infix::Function(">>")),
    ("+", 5, Infix::Operator(BinaryOp::Add)),
    ("-", 5, Infix::Operator(BinaryOp::Subtract)),
    ("||", 5, Infix::Function("concat")),
    ("*", 6, Infix::Operator(BinaryOp::Multiply)),
    ("/", 6, Infix::Operator(BinaryOp::Divide)),
    ("%", 6, Infix::Operator(BinaryOp::Remainder)),
    ("DIV", 6, Infix::Operator(BinaryOp::IntegerDivide)),
];

/// How many operators in a row, as in a long sum, count as one level of nesting. Each takes less of
/// the stack than a call or a subquery does.
const OPERATORS_PER_LEVEL: usize = 3;

const PREFIXES: [(&str, UnaryOp); 3] = [
    ("-", UnaryOp::Minus),
    ("+", UnaryOp::Plus),
    ("~", UnaryOp::BitNot),
];

impl Parser {
    /// `conjunction [OR conjunction]...`
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.nested(|parser| parser.logic("OR", LogicOp::Or, Self::conjunction))
    }

    /// `negation [AND negation]...`
    fn conjunction(&mut self) -> Result<Expr> {
        self.logic("AND", LogicOp::And, Self::negation)
    }

    /// `operand [keyword operand]...`, as one flat list.
    fn logic(
        &mut self,
        keyword: &'static str,
        op: LogicOp,
        operand: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let start = self.here();
        let first = operand(self)?;
        if !self.eat(keyword) {
            return Ok(first);
        }
        let mut operands = vec![first, operand(self)?];
        while self.eat(keyword) {
            operands.push(operand(self)?);
        }
        Ok(self.expr_of(&start, ExprKind::Logic(op, operands)))
    }

    /// `{NOT | !} negation | comparison {IS is_test | predicate}`
    fn negation(&mut self) -> Result<Expr> {
        let start = self.here();
        if self.eat("NOT") || self.eat("!") {
            let operand = self.nested(Self::negation)?;
            return Ok(self.expr_of(&start, ExprKind::Unary(UnaryOp::Not, operand)));
        }
        let value = self.comparison(&start)?;
        if self.eat("IS") {
            self.is_test(&start, value)
        } else {
            self.predicate(&start, value)
        }
    }

    /// `arithmetic [operator arithmetic]...`, with the operators of [`COMPARISONS`].
    fn comparison(&mut self, start: &Span) -> Result<Expr> {
        let outer_depth = self.depth;
        let mut left = self.arithmetic()?;
        while let Some((op, polarity)) = self.choose(&COMPARISONS) {
            self.deepen()?;
            let right = self.arithmetic()?;
            let test = self.expr_of(start, ExprKind::Binary(left, op, right));
            left = self.with_polarity(polarity, test);
        }
        self.depth = outer_depth;
        Ok(left)
    }

    /// After `IS`: `[NOT] {NULL | UNKNOWN | TRUE | FALSE}`
    fn is_test(&mut self, start: &Span, value: Expr) -> Result<Expr> {
        let polarity = self.polarity();
        if self.eat("NULL") || self.eat("UNKNOWN") {
            let op = match polarity {
                Plain => UnaryOp::IsNull,
                Negated => UnaryOp::IsNotNull,
            };
            return Ok(self.expr_of(start, ExprKind::Unary(op, value)));
        }
        let truths = [("TRUE", true), ("FALSE", false)];
        let truth = self.expect_choice(&truths, "NULL, TRUE or FALSE")?;
        let truth = self.constant(start, truth);
        let test = ExprKind::Binary(value, BinaryOp::NullSafeEqual, truth);
        Ok(self.with_polarity(polarity, self.expr_of(start, test)))
    }

    /// One of these tests of `value`, or nothing:
    ///
    /// ```text
    /// [NOT] BETWEEN arithmetic AND arithmetic
    /// [NOT] IN ( query | expr, ... )
    /// [NOT] {LIKE | ILIKE | RLIKE | REGEXP} pattern_match
    /// ```
    fn predicate(&mut self, start: &Span, value: Expr) -> Result<Expr> {
        let before_not = self.next;
        let polarity = self.polarity();
        let test = if self.eat("BETWEEN") {
            let low = self.arithmetic()?;
            self.expect("AND")?;
            let high = self.arithmetic()?;
            ExprKind::Between { value, low, high }
        } else if self.eat("IN") {
            self.in_parens(|parser| parser.membership(value))?
        } else if let Some(function) = self.choose(&MATCHERS) {
            return self.pattern_match(start, function, value, polarity);
        } else {
            self.next = before_not;
            return Ok(value);
        };
        Ok(self.with_polarity(polarity, self.expr_of(start, test)))
    }

    /// After `IN (`: `query | expr, ...`
    fn membership(&mut self, value: Expr) -> Result<ExprKind> {
        if self.starts_query() {
            Ok(ExprKind::InQuery(value, self.query()?))
        } else {
            Ok(ExprKind::InList(value, self.list(Self::expr)?))
        }
    }

    /// After `LIKE` or its kin: `{ANY | SOME | ALL} ( expr, ... ) | arithmetic [ESCAPE operand]`
    fn pattern_match(
        &mut self,
        start: &Span,
        function: &str,
        value: Expr,
        polarity: Polarity,
    ) -> Result<Expr> {
        if let Some(op) = self.choose(&PATTERN_LISTS) {
            let patterns = self.list(Self::expr)?;
            self.expect(")")?;
            let mut tests = Vec::new();
            for pattern in patterns {
                let test = self.call_of(start, function, vec![value.clone(), pattern]);
                tests.push(self.with_polarity(polarity, test));
            }
            return Ok(self.expr_of(start, ExprKind::Logic(op, tests)));
        }
        let mut args = vec![value, self.arithmetic()?];
        if self.eat("ESCAPE") {
            args.push(self.operand()?);
        }
        Ok(self.with_polarity(polarity, self.call_of(start, function, args)))
    }

    /// `[NOT]`
    fn polarity(&mut self) -> Polarity {
        if self.eat("NOT") { Negated } else { Plain }
    }

    /// `signed [infix signed]...`, with the symbols of [`INFIXES`].
    pub(super) fn arithmetic(&mut self) -> Result<Expr> {
        self.arithmetic_above(0)
    }

    /// `arithmetic`, as far as its symbols have a precedence above `floor`.
    fn arithmetic_above(&mut self, floor: u8) -> Result<Expr> {
        let start = self.here();
        let outer_depth = self.depth;
        let mut left = self.signed()?;
        let mut operators = 0;
        while let Some((symbol, precedence, infix)) = self.peek_infix()
            && precedence > floor
        {
            self.take_symbol(symbol)?;
            if operators % OPERATORS_PER_LEVEL == 0 {
                self.deepen()?;
            }
            operators += 1;
            let right = self.arithmetic_above(precedence)?;
            left = match infix {
                Infix::Operator(op) => self.expr_of(&start, ExprKind::Binary(left, op, right)),
                Infix::Function(function) => self.call_of(&start, function, vec![left, right]),
            };
        }
        self.depth = outer_depth;
        Ok(left)
    }

    /// The entry of [`INFIXES`] that comes next. The `|` of the pipe syntax `|>` is none.
    fn peek_infix(&self) -> Option<(&'static str, u8, Infix)> {
        if self.is("| >") {
            return None;
        }
        INFIXES.iter().find(|(symbol, ..)| self.is(symbol)).copied()
    }

    /// Takes the tokens of one symbol, which must touch.
    fn take_symbol(&mut self, symbol: &'static str) -> Result<()> {
        let start = self.here();
        self.expect(symbol)?;
        if self.since(&start).text().contains(char::is_whitespace) {
            bail!(Syntax at start, "`{}` is written without spaces", symbol.replace(' ', ""));
        }
        Ok(())
    }

    /// `{- | + | ~} signed | operand suffixes`
    fn signed(&mut self) -> Result<Expr> {
        let start = self.here();
        let is_negative_number = self.is("-") && self.kind(1) == TokenKind::Number;
        if !is_negative_number && let Some(op) = self.choose(&PREFIXES) {
            let operand = self.nested(Self::signed)?;
            return Ok(self.expr_of(&start, ExprKind::Unary(op, operand)));
        }
        let operand = self.operand()?;
        self.suffixes(&start, operand)
    }

    /// `[. ident | '[' expr ']' | :: data_type | : json_path]...`
    fn suffixes(&mut self, start: &Span, mut value: Expr) -> Result<Expr> {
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
            value = self.expr_of(start, kind);
        }
    }

    /// A path such as `a.b[0]:c['d e']`. A name in brackets keeps its letter case, and the others
    /// match any.
    fn json_path(&mut self) -> Result<String> {
        let mut path = String::from("$");
        loop {
            if self.eat("[") {
                path += &format!("[{}]", self.json_subscript()?);
                self.expect("]")?;
            } else if path == "$" || self.eat(".") || self.eat(":") {
                path += &format!("[~'{}']", self.ident()?.name);
            } else {
                return Ok(path);
            }
        }
    }

    /// `string | * | number`
    fn json_subscript(&mut self) -> Result<String> {
        if self.kind(0) == TokenKind::String {
            Ok(format!("'{}'", self.string()?))
        } else if self.eat("*") {
            Ok("*".to_owned())
        } else {
            Ok(self.number::<usize>()?.to_string())
        }
    }
}

// Making expressions. Each spans from its start to the cursor.
impl Parser {
    pub(super) fn expr_of(&self, start: &Span, kind: ExprKind) -> Expr {
        Expr {
            kind: Box::new(kind),
            span: self.since(start),
        }
    }

    pub(super) fn constant(&self, start: &Span, value: impl Into<ScalarValue>) -> Expr {
        self.expr_of(start, ExprKind::Literal(value.into()))
    }

    /// A call of `function`, for syntax that is another spelling of it.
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
        self.expr_of(start, ExprKind::Call(call))
    }

    fn with_polarity(&self, polarity: Polarity, test: Expr) -> Expr {
        match polarity {
            Plain => test,
            Negated => self.expr_of(&test.span.clone(), ExprKind::Unary(UnaryOp::Not, test)),
        }
    }
}
