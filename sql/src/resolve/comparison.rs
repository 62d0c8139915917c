//! Comparisons, BETWEEN and IN with a list.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Operator;

use super::Resolver;
use super::scope::Scope;
use crate::diagnostic::Result;
use crate::functions::operators;
use crate::relation::Column;
use crate::restriction::{Requirement, Restrictions};
use crate::syntax::ast::{BinaryOp, Expr, ExprKind};
use crate::value::{Value, balanced};

impl Resolver<'_> {
    /// Any operator between two values, which may be among `columns`.
    pub(super) fn binary(
        &self,
        left: Value,
        op: BinaryOp,
        right: Value,
        columns: &[Column],
    ) -> Result<Value> {
        let mut sides = [left, right];
        if op.is_comparison() {
            self.pad(&mut sides, columns);
        }
        let [left, right] = sides;
        operators::binary(left, op, right, self.dialect)
    }

    /// Fills a CHAR column, and the constants and other such columns that it is compared with, up to one length.
    fn pad(&self, values: &mut [Value], columns: &[Column]) {
        let of_column = |value: &Value| {
            columns
                .iter()
                .find(|column| column.padded_length.is_some() && column.expr() == value.expr)?
                .padded_length
        };
        if !values.iter().any(|value| of_column(value).is_some()) {
            return;
        }
        let of_constant = |value: &Value| match (&value.ty, value.constant_text(self.dialect)) {
            (DataType::Utf8, Ok(text)) => Some(text.chars().count()),
            (DataType::Null, _) => Some(0),
            _ => None,
        };
        let lengths: Option<Vec<_>> = values
            .iter()
            .map(|value| of_column(value).or_else(|| of_constant(value)))
            .collect();
        let Some(lengths) = lengths else { return };
        let longest = lengths.iter().copied().max().unwrap_or(0);
        for (value, _) in values
            .iter_mut()
            .zip(lengths)
            .filter(|(_, length)| *length < longest)
        {
            *value = Restrictions::of(Requirement::Char(longest)).fit(value.clone());
        }
    }

    pub(super) fn between(
        &mut self,
        value: &Expr,
        low: &Expr,
        high: &Expr,
        scope: &mut Scope,
    ) -> Result<Value> {
        let value = self.expr(value, scope)?;
        let low = self.expr(low, scope)?;
        let high = self.expr(high, scope)?;
        let above = self.binary(value.clone(), BinaryOp::GreaterOrEqual, low, &scope.columns)?;
        let below = self.binary(value, BinaryOp::LessOrEqual, high, &scope.columns)?;
        Ok(above.apply(Operator::And, below))
    }

    pub(super) fn in_list(
        &mut self,
        value: &Expr,
        list: &[Expr],
        scope: &mut Scope,
    ) -> Result<Value> {
        let mut all = vec![self.expr(value, scope)?];
        for item in list {
            match *item.kind {
                ExprKind::Star { .. } => all.extend(
                    self.expand(item, scope)?
                        .into_iter()
                        .map(|(_, column)| column),
                ),
                _ => all.push(self.expr(item, scope)?),
            }
        }
        self.pad(&mut all, &scope.columns);
        if !all[0].ty.is_nested() {
            (all, _) = Value::unify(all, self.dialect)?;
        }
        let value = all.remove(0);
        if value.ty.is_nested() || value.ty.is_floating() || value.ty.is_null() {
            let is_equal = |item| {
                Ok(operators::binary(value.clone(), BinaryOp::Equal, item, self.dialect)?.expr)
            };
            return Ok(Value::boolean(balanced(
                all.into_iter().map(is_equal).collect::<Result<_>>()?,
                Operator::Or,
            )));
        }
        Ok(Value::boolean(value.expr.in_list(
            all.into_iter().map(|item| item.expr).collect(),
            false,
        )))
    }
}
