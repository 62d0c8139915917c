//! Expressions.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Operator;
use itertools::Itertools;

use super::scope::{Scope, find, is_qualified_by};
use super::subquery::Polarity;
use super::{Resolver, naming};
use crate::diagnostic::span::Span;
use crate::diagnostic::{At, Kind, Result, bail};
use crate::dialect::Dialect;
use crate::functions::{self, Args, operators, structs};
use crate::kernels::cast::CastMode;
use crate::name::same;
use crate::plan::guard::guarded;
use crate::relation::Column;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, LogicOp, Path, UnaryOp};
use crate::types;
use crate::value::Value;

impl Resolver<'_> {
    pub(super) fn expr(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Value> {
        self.unplaced(expr, scope).at(&expr.span)
    }

    fn unplaced(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Value> {
        match &*expr.kind {
            ExprKind::Literal(value) => Ok(Value::literal(value.clone())),
            ExprKind::Name(parts) => self.name(parts, &expr.span, scope),
            ExprKind::Field(value, field) => {
                structs::member(self.expr(value, scope)?, &field.name, self.dialect)
            }
            ExprKind::Index(value, index) => self.index(value, index, scope),
            ExprKind::JsonPath(value, path) => functions::json_path(Args::new(
                ":",
                [self.expr(value, scope)?, Value::literal(path.as_str())],
                self.dialect,
            )),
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
            ExprKind::Cast { value, to, .. } if let Some(time) = self.special_time(value, to) => {
                Ok(time)
            }
            ExprKind::Cast { value, to, or_null } => {
                cast(self.expr(value, scope)?, to, *or_null, self.dialect)
            }
            ExprKind::Call(call) => self.call(call, scope),
            ExprKind::Star { .. } => bail!(Invalid, "`*` cannot stand here"),
            ExprKind::Lambda(..) => bail!(Invalid, "this function takes no lambda"),
            ExprKind::Named(..) => bail!(Invalid, "AS cannot stand here"),
        }
    }

    pub(super) fn boolean(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Value> {
        let value = self.expr(expr, scope)?;
        if !matches!(value.ty, DataType::Boolean | DataType::Null) {
            bail!(Type at expr.span, "this must be true or false, but its type is {}", types::name(&value.ty));
        }
        Ok(value.cast(&DataType::Boolean, self.dialect))
    }

    fn index(&mut self, value: &Expr, index: &Expr, scope: &mut Scope) -> Result<Value> {
        let args = Args::new(
            "[]",
            [self.expr(value, scope)?, self.expr(index, scope)?],
            self.dialect,
        );
        match args.ty(0) {
            DataType::Struct(_) => {
                structs::member(args.value(0), &args.constant_text(1)?, self.dialect)
            }
            DataType::Null => Ok(args.value(0)),
            _ => functions::element(args),
        }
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

    fn logic_operand(
        &mut self,
        expr: &Expr,
        polarity: Polarity,
        scope: &mut Scope,
    ) -> Result<Value> {
        match &*expr.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => Ok(Value::boolean(
                !self.logic_operand(inner, polarity.opposite(), scope)?.expr,
            )),
            ExprKind::Logic(op, operands) => self.logic(*op, operands, polarity, scope),
            ExprKind::InQuery(value, query) => {
                self.in_query(value, query, polarity, scope).at(&expr.span)
            }
            _ => self.boolean(expr, scope),
        }
    }

    fn logic(
        &mut self,
        op: LogicOp,
        operands: &[Expr],
        polarity: Polarity,
        scope: &mut Scope,
    ) -> Result<Value> {
        let operands = operands
            .iter()
            .map(|operand| Ok(self.logic_operand(operand, polarity, scope)?.expr));
        let operands = operands.collect::<Result<_>>()?;
        Ok(Value::boolean(guarded(
            operands,
            if op == LogicOp::And {
                Operator::And
            } else {
                Operator::Or
            },
        )))
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        branches: &[(Expr, Expr)],
        otherwise: Option<&Expr>,
        scope: &mut Scope,
    ) -> Result<Value> {
        let operand = operand
            .map(|operand| self.expr(operand, scope))
            .transpose()?;
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        for (when, then) in branches {
            conditions.push(match &operand {
                Some(operand) => {
                    operators::binary(
                        operand.clone(),
                        BinaryOp::Equal,
                        self.expr(when, scope)?,
                        self.dialect,
                    )
                    .at(&when.span)?
                    .expr
                }
                None => self.boolean(when, scope)?.expr,
            });
            results.push(self.expr(then, scope)?);
        }
        results.extend(
            otherwise
                .map(|otherwise| self.expr(otherwise, scope))
                .transpose()?,
        );
        let (results, ty) = Value::unify(results, self.dialect)?;
        let otherwise = results
            .get(conditions.len())
            .cloned()
            .unwrap_or_else(|| Value::null(&ty));
        Ok(Value::case(conditions.into_iter().zip(results), otherwise))
    }

    /// The named values that an item stands for: several for `*`, else one.
    pub(super) fn expand(
        &mut self,
        expr: &Expr,
        scope: &mut Scope,
    ) -> Result<Vec<(String, Value)>> {
        match &*expr.kind {
            ExprKind::Star { qualifier, except } => self.star(qualifier, except, &expr.span, scope),
            ExprKind::Named(value, name) => Ok(vec![(name.name.clone(), self.expr(value, scope)?)]),
            _ => {
                let value = self.expr(expr, scope)?;
                Ok(vec![(
                    naming::column_name(expr, scope, self.dialect),
                    value,
                )])
            }
        }
    }

    fn star(
        &mut self,
        qualifier: &[String],
        except: &[Path],
        place: &Span,
        scope: &mut Scope,
    ) -> Result<Vec<(String, Value)>> {
        // The sides of a USING join keep their keys under their own alias.
        let is_shown = |column: &&Column| {
            !column.hidden || (!qualifier.is_empty() && !column.name.starts_with('_'))
        };
        let columns = scope
            .columns
            .iter()
            .filter(is_shown)
            .filter(|column| is_qualified_by(column, qualifier));
        scope.mentions.extend(
            columns
                .clone()
                .map(|column| (column.id.clone(), place.clone())),
        );
        let mut all = columns
            .map(|column| (column.name.clone(), column.value()))
            .collect_vec();
        if all.is_empty()
            && !qualifier.is_empty()
            && let Some(outer) = self.outer.last()
        {
            let around = outer
                .columns
                .iter()
                .filter(is_shown)
                .filter(|column| is_qualified_by(column, qualifier));
            all = around
                .map(|column| (column.name.clone(), column.outer_value()))
                .collect();
        }
        if all.is_empty() {
            if qualifier.is_empty() && !self.outer.is_empty() {
                bail!(Unsupported at place, "`*` without FROM, which stands for no column, is not supported");
            }
            if qualifier.is_empty() {
                bail!(Invalid at place, "`*` needs a FROM clause");
            }
            let value = self.name(qualifier, place, scope)?;
            if !matches!(value.ty, DataType::Struct(_)) {
                bail!(Type at place, "`{}` is neither a table nor a struct", qualifier.join("."));
            }
            all = structs::members(&value)?;
        }
        for left_out in except {
            let is_qualified = |length: &usize| {
                scope
                    .columns
                    .iter()
                    .any(|it| is_qualified_by(it, &left_out.parts[..*length]))
            };
            let qualifier = (0..left_out.parts.len()).rfind(is_qualified).unwrap_or(0);
            match find(&scope.columns, &left_out.parts, &left_out.span) {
                Ok(Some((column, [])))
                    if qualifier > 0 && all.iter().any(|(_, value)| *value == column.value()) =>
                {
                    all.retain(|(_, value)| *value != column.value())
                }
                _ => all = without(all, &left_out.parts[qualifier..]).at(&left_out.span)?,
            }
        }
        if all.is_empty() {
            bail!(Unsupported at place, "EXCEPT leaves no column, which is not supported");
        }
        Ok(all)
    }
}

/// Leaves out a column, or the field of one that `path` leads to.
fn without(mut members: Vec<(String, Value)>, path: &[String]) -> Result<Vec<(String, Value)>> {
    let Some((_, value)) = members.iter_mut().find(|(name, _)| same(name, &path[0])) else {
        let error = Kind::NotFound.error(format!("there is no column `{}`", path[0]));
        return Err(error.suggest(&path[0], members.iter().map(|(name, _)| name)));
    };
    match path {
        [name] => members.retain(|(other, _)| !same(other, name)),
        _ => {
            *value = structs::make(without(structs::members(value)?, &path[1..])?)
                .null_if(value.is_null())
        }
    }
    Ok(members)
}

fn cast(value: Value, to: &DataType, or_null: bool, dialect: Dialect) -> Result<Value> {
    // TRY_CAST allows what ANSI mode does.
    if !types::can_cast(
        &value.ty,
        to,
        if or_null {
            dialect.with_ansi()
        } else {
            dialect
        },
    ) {
        bail!(
            Type,
            "{} cannot be cast to {}",
            types::name(&value.ty),
            types::name(to)
        );
    }
    Ok(value.cast_explicitly(
        to,
        if or_null {
            CastMode::Try
        } else {
            CastMode::Plain
        },
        dialect,
    ))
}
