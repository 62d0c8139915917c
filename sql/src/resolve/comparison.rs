//! Comparisons, BETWEEN and IN with a list, which all take account of CHAR columns.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Operator;

use super::Resolver;
use super::scope::Scope;
use crate::diagnostic::Result;
use crate::functions::operators;
use crate::relation::Column;
use crate::restriction::{Requirement, Restrictions};
use crate::syntax::ast::{BinaryOp, Expr};
use crate::value::{Value, balanced};

impl Resolver<'_> {
    /// Applies any operator to two values, which may be among `columns`.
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
        let mut operands = vec![self.expr(value, scope)?];
        for entry in list {
            operands.extend(self.list_entry(entry, scope)?);
        }
        self.pad(&mut operands, &scope.columns);
        if !operands[0].ty.is_nested() {
            (operands, _) = Value::unify(operands, self.dialect)?;
        }
        let value = operands.remove(0);
        if value.ty.is_nested() || value.ty.is_floating() || value.ty.is_null() {
            return self.equals_any(&value, operands);
        }
        let items = operands.into_iter().map(|item| item.expr).collect();
        let negated = false;
        Ok(Value::boolean(value.expr.in_list(items, negated)))
    }

    /// IN, written out with Spark's `=` and OR.
    fn equals_any(&self, value: &Value, items: Vec<Value>) -> Result<Value> {
        let mut tests = Vec::new();
        for item in items {
            let is_equal = operators::binary(value.clone(), BinaryOp::Equal, item, self.dialect)?;
            tests.push(is_equal.expr);
        }
        Ok(Value::boolean(balanced(tests, Operator::Or)))
    }

    /// Fills a CHAR column, and the constants and other such columns that it is compared with, up
    /// to one length.
    fn pad(&self, values: &mut [Value], columns: &[Column]) {
        let is_char = |value: &Value| char_length(value, columns).is_some();
        if !values.iter().any(is_char) {
            return;
        }
        let lengths = values.iter().map(|value| self.known_length(value, columns));
        let Some(lengths) = lengths.collect::<Option<Vec<_>>>() else {
            return;
        };
        let longest = lengths.iter().copied().max().unwrap_or(0);
        for (value, length) in values.iter_mut().zip(lengths) {
            if length < longest {
                *value = Restrictions::of(Requirement::Char(longest)).fit(value.clone());
            }
        }
    }

    /// The length of a CHAR column or of a constant text. None for any other value.
    fn known_length(&self, value: &Value, columns: &[Column]) -> Option<usize> {
        if let Some(length) = char_length(value, columns) {
            return Some(length);
        }
        match value.ty {
            DataType::Utf8 => Some(value.constant_text(self.dialect).ok()?.chars().count()),
            DataType::Null => Some(0),
            _ => None,
        }
    }
}

/// The `n` of `CHAR(n)`, if `value` is such a column among `columns`.
fn char_length(value: &Value, columns: &[Column]) -> Option<usize> {
    let is_it = |column: &&Column| column.padded_length.is_some() && column.expr() == value.expr;
    columns.iter().find(is_it)?.padded_length
}
