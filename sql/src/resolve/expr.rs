//! Expressions: the way to the file for each kind, and the kinds that need no file of their own.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr as PlanExpr, Operator};

use super::Resolver;
use super::scope::Scope;
use crate::diagnostic::{At, Result, bail};
use crate::functions::{self, Args, operators, structs};
use crate::kernels::cast::CastMode;
use crate::plan::guard::guarded;
use crate::syntax::ast::{AstNode, BinaryOp, Expr, ExprKind, LogicOp, UnaryOp};
use crate::types;
use crate::value::Value;

/// Whether a condition stands under an odd number of NOTs, which IN with a subquery must know.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Polarity {
    Plain,
    Negated,
}

impl Polarity {
    fn opposite(self) -> Self {
        match self {
            Self::Plain => Self::Negated,
            Self::Negated => Self::Plain,
        }
    }
}

impl Resolver<'_> {
    /// Resolves an expression. An error that has no place yet gets that of the expression.
    pub(super) fn expr(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Value> {
        self.expr_by_kind(expr, scope).at(&expr.span)
    }

    fn expr_by_kind(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Value> {
        match &*expr.kind {
            ExprKind::Literal(value) => Ok(Value::literal(value.clone())),
            ExprKind::Name(parts) => self.name(parts, &expr.span, scope),
            ExprKind::Field(value, field) => {
                structs::member(self.expr(value, scope)?, &field.name, self.dialect)
            }
            ExprKind::Index(value, index) => self.index(value, index, scope),
            ExprKind::JsonPath(value, path) => self.json_path(value, path, scope),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, scope),
            ExprKind::Binary(left, op, right) => {
                let left = self.expr(left, scope)?;
                let right = self.expr(right, scope)?;
                self.binary(left, *op, right, &scope.columns)
            }
            ExprKind::Logic(op, operands) => self.logic(*op, operands, Polarity::Plain, scope),
            ExprKind::Between { value, low, high } => self.between(value, low, high, scope),
            ExprKind::InList(value, list) => self.in_list(value, list, scope),
            ExprKind::InQuery(value, query) => self.in_query(value, query, Polarity::Plain, scope),
            ExprKind::Exists(query) => self.exists(query, scope),
            ExprKind::Subquery(query) => self.scalar_subquery(query, scope),
            ExprKind::Case {
                operand,
                branches,
                otherwise,
            } => self.case(operand.as_ref(), branches, otherwise.as_ref(), scope),
            ExprKind::Cast { value, to, or_null } => {
                let mode = if *or_null {
                    CastMode::Try
                } else {
                    CastMode::Plain
                };
                self.cast(value, to, mode, scope)
            }
            ExprKind::Call(call) => self.call(call, scope),
            ExprKind::Star { .. } => bail!(Invalid, "`*` cannot stand here"),
            ExprKind::Lambda(..) => bail!(Invalid, "this function takes no lambda"),
            ExprKind::Named(..) => bail!(Invalid, "AS cannot stand here"),
            ExprKind::Keyword(..) => bail!(
                Unsupported,
                "only functions in SQL, and readers such as `read_files`, take named arguments"
            ),
        }
    }

    /// Resolves an expression that must be true, false or NULL.
    pub(super) fn boolean(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Value> {
        let value = self.expr(expr, scope)?;
        if !matches!(value.ty, DataType::Boolean | DataType::Null) {
            let found = types::name(&value.ty);
            bail!(Type at expr.span, "this must be true or false, but its type is {found}");
        }
        Ok(value.cast(&DataType::Boolean, self.dialect))
    }

    /// Resolves an argument or an entry of a list, where `*` stands for several values.
    pub(super) fn list_entry(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Vec<Value>> {
        if matches!(*expr.kind, ExprKind::Star { .. }) {
            let named = self.expand(expr, scope)?;
            Ok(named.into_iter().map(|(_, value)| value).collect())
        } else {
            Ok(vec![self.expr(expr, scope)?])
        }
    }

    /// Resolves `value[index]`.
    fn index(&mut self, value: &Expr, index: &Expr, scope: &mut Scope) -> Result<Value> {
        let value = self.expr(value, scope)?;
        let index = self.expr(index, scope)?;
        let args = Args::new("[]", [value, index], self.dialect);
        match args.ty(0) {
            DataType::Struct(_) => {
                structs::member(args.value(0), &args.constant_text(1)?, self.dialect)
            }
            DataType::Null => Ok(args.value(0)),
            _ => functions::element(args),
        }
    }

    /// Resolves `json:path`.
    fn json_path(&mut self, json: &Expr, path: &str, scope: &mut Scope) -> Result<Value> {
        let place = &json.span;
        let json = self.expr(json, scope)?;
        if json.ty == crate::types::VARIANT {
            self.effects.variant_paths.push(place.clone());
        }
        functions::json_path(Args::new(":", [json, Value::literal(path)], self.dialect))
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr, scope: &mut Scope) -> Result<Value> {
        let value = match op {
            UnaryOp::Not => self.logic_operand(operand, Polarity::Negated, scope)?,
            _ => self.expr(operand, scope)?,
        };
        match op {
            UnaryOp::Not => Ok(Value::boolean(!value.expr)),
            UnaryOp::IsNull => Ok(Value::boolean(value.expr.is_null())),
            UnaryOp::IsNotNull => Ok(Value::boolean(value.expr.is_not_null())),
            UnaryOp::Minus => operators::negate(value, self.dialect),
            UnaryOp::Plus => operators::positive(Args::new("+", [value], self.dialect)),
            UnaryOp::BitNot => {
                operators::binary(value, BinaryOp::BitXor, Value::literal(-1i8), self.dialect)
            }
        }
    }

    /// Resolves AND or OR.
    fn logic(
        &mut self,
        op: LogicOp,
        operands: &[Expr],
        polarity: Polarity,
        scope: &mut Scope,
    ) -> Result<Value> {
        let mut conditions = Vec::new();
        for operand in operands {
            conditions.push(self.logic_operand(operand, polarity, scope)?.expr);
        }
        let operator = match op {
            LogicOp::And => Operator::And,
            LogicOp::Or => Operator::Or,
        };
        Ok(Value::boolean(guarded(conditions, operator)))
    }

    /// Resolves an operand of AND, OR or NOT, and passes the polarity on to those inside it.
    fn logic_operand(
        &mut self,
        expr: &Expr,
        polarity: Polarity,
        scope: &mut Scope,
    ) -> Result<Value> {
        match &*expr.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => {
                let inner = self.logic_operand(inner, polarity.opposite(), scope)?;
                Ok(Value::boolean(!inner.expr))
            }
            ExprKind::Logic(op, operands) => self.logic(*op, operands, polarity, scope),
            ExprKind::InQuery(value, query) => {
                self.in_query(value, query, polarity, scope).at(&expr.span)
            }
            _ => self.boolean(expr, scope),
        }
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        branches: &[(Expr, Expr)],
        otherwise: Option<&Expr>,
        scope: &mut Scope,
    ) -> Result<Value> {
        let operand = match operand {
            Some(operand) => Some(self.expr(operand, scope)?),
            None => None,
        };
        let mut conditions = Vec::new();
        let mut results = Vec::new();
        for (when, then) in branches {
            conditions.push(self.case_condition(operand.as_ref(), when, scope)?);
            results.push(self.expr(then, scope)?);
        }
        if let Some(otherwise) = otherwise {
            results.push(self.expr(otherwise, scope)?);
        }
        let (results, ty) = Value::unify(results, self.dialect)?;
        let otherwise = match results.get(branches.len()) {
            Some(otherwise) => otherwise.clone(),
            None => Value::null(&ty),
        };
        Ok(Value::case(conditions.into_iter().zip(results), otherwise))
    }

    /// The condition of one WHEN. After `CASE operand`, it is that the two are equal.
    fn case_condition(
        &mut self,
        operand: Option<&Value>,
        when: &Expr,
        scope: &mut Scope,
    ) -> Result<PlanExpr> {
        let Some(operand) = operand else {
            return Ok(self.boolean(when, scope)?.expr);
        };
        let candidate = self.expr(when, scope)?;
        let is_equal = operators::binary(operand.clone(), BinaryOp::Equal, candidate, self.dialect);
        Ok(is_equal.at(&when.span)?.expr)
    }

    /// Resolves CAST or TRY_CAST.
    fn cast(
        &mut self,
        value: &Expr,
        to: &DataType,
        mode: CastMode,
        scope: &mut Scope,
    ) -> Result<Value> {
        if let Some(time) = self.special_time(value, to) {
            return Ok(time);
        }
        let value = self.expr(value, scope)?;
        // TRY_CAST allows what ANSI mode does.
        let rules = match mode {
            CastMode::Try => self.dialect.with_ansi(),
            _ => self.dialect,
        };
        if !types::can_cast(&value.ty, to, rules) {
            let from = types::name(&value.ty);
            bail!(Type, "{from} cannot be cast to {}", types::name(to));
        }
        Ok(value.cast_explicitly(to, mode, self.dialect))
    }
}

/// An expression and all those inside it, without the insides of its subqueries.
pub(super) fn subexpressions(expr: &Expr) -> impl Iterator<Item = &Expr> {
    let nodes = AstNode::Expr(expr).all_where(|node| matches!(node, AstNode::Expr(_)));
    nodes.filter_map(|node| match node {
        AstNode::Expr(part) => Some(part),
        _ => None,
    })
}
