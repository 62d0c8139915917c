//! Expressions.

use std::collections::HashSet;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr as Plain, Operator};
use itertools::Itertools;

use super::scope::{Scope, find, is_qualified_by};
use super::{Resolver, naming};
use crate::error::{At, Kind, Result, bail};
use crate::name::same;
use crate::span::Span;
use crate::sql::ast::{BinaryOp, Expr, ExprKind, LogicOp, Path, UnaryOp};
use crate::sql::functions::{self, Args, operators, structs};
use crate::sql::guard::guarded;
use crate::sql::kernels::cast::Mode;
use crate::sql::relation::Column;
use crate::sql::types;
use crate::sql::value::{Value, balanced};

impl Resolver<'_> {
    pub(super) fn expr(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Value> {
        self.unplaced(expr, scope).at(&expr.span)
    }

    fn unplaced(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Value> {
        match &*expr.kind {
            ExprKind::Literal(value) => Ok(Value::literal(value.clone())),
            ExprKind::Name(parts) => self.name(parts, &expr.span, scope),
            ExprKind::Field(value, field) => structs::member(self.expr(value, scope)?, &field.name),
            ExprKind::Index(value, index) => self.index(value, index, scope),
            ExprKind::JsonPath(value, path) => {
                functions::json_path(Args::of(":", [self.expr(value, scope)?, Value::literal(path.as_str())]))
            }
            ExprKind::Unary(op, operand) => self.unary(*op, operand, scope),
            ExprKind::Binary(left, op, right) => {
                operators::binary(self.expr(left, scope)?, *op, self.expr(right, scope)?)
            }
            ExprKind::Logic(op, operands) => self.logic(*op, operands, scope),
            ExprKind::Between { value, low, high } => self.between(value, low, high, scope),
            ExprKind::InList(value, list) => self.in_list(value, list, scope),
            ExprKind::InQuery(value, query) => self.in_query(value, query, scope),
            ExprKind::Exists(query) => self.exists(query, scope),
            ExprKind::Subquery(query) => self.scalar_subquery(query, scope),
            ExprKind::Case { operand, branches, otherwise } => {
                self.case(operand.as_ref(), branches, otherwise.as_ref(), scope)
            }
            ExprKind::Cast { value, to, or_null } => cast(self.expr(value, scope)?, to, *or_null),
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
        Ok(value.cast(&DataType::Boolean))
    }

    fn index(&mut self, value: &Expr, index: &Expr, scope: &mut Scope) -> Result<Value> {
        let args = Args::of("[]", [self.expr(value, scope)?, self.expr(index, scope)?]);
        match args.ty(0) {
            DataType::Struct(_) => structs::member(args.value(0), &args.constant_text(1)?),
            _ => functions::element(args),
        }
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr, scope: &mut Scope) -> Result<Value> {
        let value = if op == UnaryOp::Not { self.boolean(operand, scope)? } else { self.expr(operand, scope)? };
        match op {
            UnaryOp::Not => Ok(Value::boolean(!value.expr)),
            UnaryOp::IsNull => Ok(Value::boolean(value.expr.is_null())),
            UnaryOp::IsNotNull => Ok(Value::boolean(value.expr.is_not_null())),
            UnaryOp::Minus => operators::negate(value),
            UnaryOp::Plus => Args::of("+", [value]).number(0),
            UnaryOp::BitNot => operators::binary(value, BinaryOp::BitXor, Value::literal(-1i8)),
        }
    }

    fn logic(&mut self, op: LogicOp, operands: &[Expr], scope: &mut Scope) -> Result<Value> {
        let operands = operands.iter().map(|operand| Ok(self.boolean(operand, scope)?.expr));
        let operands = keep_lists_apart(operands.collect::<Result<_>>()?);
        Ok(Value::boolean(guarded(operands, if op == LogicOp::And { Operator::And } else { Operator::Or })))
    }

    fn between(&mut self, value: &Expr, low: &Expr, high: &Expr, scope: &mut Scope) -> Result<Value> {
        let value = self.expr(value, scope)?;
        let above = operators::binary(value.clone(), BinaryOp::GreaterOrEqual, self.expr(low, scope)?)?;
        Ok(above.apply(Operator::And, operators::binary(value, BinaryOp::LessOrEqual, self.expr(high, scope)?)?))
    }

    fn in_list(&mut self, value: &Expr, list: &[Expr], scope: &mut Scope) -> Result<Value> {
        let value = self.expr(value, scope)?;
        let list: Vec<_> = list.iter().map(|item| self.expr(item, scope)).try_collect()?;
        if value.ty.is_nested() || value.ty.is_floating() || value.ty.is_null() {
            let tests = list.into_iter().map(|item| Ok(operators::binary(value.clone(), BinaryOp::Equal, item)?.expr));
            return Ok(Value::boolean(balanced(tests.collect::<Result<_>>()?, Operator::Or)));
        }
        let (mut all, _) = Value::unify([vec![value], list].concat())?;
        let value = all.remove(0);
        Ok(Value::boolean(value.expr.in_list(all.into_iter().map(|item| item.expr).collect(), false)))
    }

    fn case(
        &mut self,
        operand: Option<&Expr>,
        branches: &[(Expr, Expr)],
        otherwise: Option<&Expr>,
        scope: &mut Scope,
    ) -> Result<Value> {
        let operand = operand.map(|operand| self.expr(operand, scope)).transpose()?;
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        for (when, then) in branches {
            conditions.push(match &operand {
                Some(operand) => {
                    operators::binary(operand.clone(), BinaryOp::Equal, self.expr(when, scope)?).at(&when.span)?.expr
                }
                None => self.boolean(when, scope)?.expr,
            });
            results.push(self.expr(then, scope)?);
        }
        results.extend(otherwise.map(|otherwise| self.expr(otherwise, scope)).transpose()?);
        let (results, ty) = Value::unify(results)?;
        let otherwise = results.get(conditions.len()).cloned().unwrap_or_else(|| Value::null(&ty));
        Ok(Value::case(conditions.into_iter().zip(results), otherwise))
    }

    /// The named values that an item stands for: several for `*`, else one.
    pub(super) fn expand(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Vec<(String, Value)>> {
        match &*expr.kind {
            ExprKind::Star { qualifier, except } => self.star(qualifier, except, &expr.span, scope),
            ExprKind::Named(value, name) => Ok(vec![(name.name.clone(), self.expr(value, scope)?)]),
            _ => {
                let value = self.expr(expr, scope)?;
                Ok(vec![(naming::column_name(expr, scope), value)])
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
        let is_shown = |column: &&Column| !column.hidden || (!qualifier.is_empty() && !column.name.starts_with('_'));
        let columns = scope.columns.iter().filter(is_shown).filter(|column| is_qualified_by(column, qualifier));
        scope.mentions.extend(columns.clone().map(|column| (column.id.clone(), place.clone())));
        let mut all = columns.map(|column| (column.name.clone(), column.value())).collect_vec();
        if all.is_empty() {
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
            let is_qualified =
                |length: &usize| scope.columns.iter().any(|it| is_qualified_by(it, &left_out.parts[..*length]));
            let qualifier = (0..left_out.parts.len()).rfind(is_qualified).unwrap_or(0);
            match find(&scope.columns, &left_out.parts, &left_out.span) {
                Ok(Some((column, []))) if qualifier > 0 && all.iter().any(|(_, value)| *value == column.value()) => {
                    all.retain(|(_, value)| *value != column.value())
                }
                _ => all = without(all, &left_out.parts[qualifier..]).at(&left_out.span)?,
            }
        }
        if all.is_empty() {
            bail!(Invalid at place, "EXCEPT leaves no column");
        }
        Ok(all)
    }
}

/// DataFusion merges two IN lists of one value. If no item is left it gives false, even where the value is NULL.
fn keep_lists_apart(operands: Vec<Plain>) -> Vec<Plain> {
    let mut seen = HashSet::new();
    let apart = |operand: Plain| match if let Plain::Not(inner) = &operand { inner } else { &operand } {
        Plain::InList(test) if !seen.insert(test.expr.clone()) => Value::disguised(|hide| hide(operand)).expr,
        _ => operand,
    };
    operands.into_iter().map(apart).collect()
}

/// Leaves out a column, or the field of one that `path` leads to.
fn without(mut members: Vec<(String, Value)>, path: &[String]) -> Result<Vec<(String, Value)>> {
    let Some((_, value)) = members.iter_mut().find(|(name, _)| same(name, &path[0])) else {
        let error = Kind::NotFound.error(format!("there is no column `{}`", path[0]));
        return Err(error.suggest(&path[0], members.iter().map(|(name, _)| name)));
    };
    match path {
        [name] => members.retain(|(other, _)| !same(other, name)),
        _ => *value = structs::make(without(structs::members(value)?, &path[1..])?).null_if(value.is_null()),
    }
    Ok(members)
}

fn cast(value: Value, to: &DataType, or_null: bool) -> Result<Value> {
    if !types::can_cast(&value.ty, to) {
        bail!(Type, "{} cannot be cast to {}", types::name(&value.ty), types::name(to));
    }
    Ok(value.cast_explicitly(to, if or_null { Mode::Try } else { Mode::Plain }))
}
