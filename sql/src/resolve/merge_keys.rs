//! The equalities in a MERGE's ON, by which its source tells which rows of the target it can meet.

use datafusion::common::DFSchema;
use datafusion::logical_expr::utils::{find_valid_equijoin_key_pair, split_conjunction};
use datafusion::logical_expr::{BinaryExpr, Expr, ExprSchemable, Operator};

use super::Resolver;
use crate::diagnostic::Result;
use crate::relation::Relation;
use crate::syntax::ast::{Match, Merge};
use crate::value::Value;

/// A row of the target matters only if these two are equal for some row of the source.
pub struct MergeKey {
    /// A column of the target, perhaps as a wider type.
    pub of_target: Expr,
    pub of_source: Value,
}

impl Resolver<'_> {
    /// There are none if a clause deals with the target's rows that have no match.
    pub fn merge_keys(
        &mut self,
        mut target: Relation,
        source: &Relation,
        merge: &Merge,
    ) -> Result<Vec<MergeKey>> {
        let mut clauses = merge.clauses.iter();
        let needs_all_rows = clauses.any(|clause| clause.when == Match::TargetOnly);
        let (Some((_, on)), false) = (&merge.source, needs_all_rows) else {
            return Ok(Vec::new());
        };
        if let Some(alias) = &merge.alias {
            target = target.qualified(std::slice::from_ref(&alias.name));
        }
        let on = self.join_condition(on, &target, source)?;
        let target = target.plan.schema();
        let source = source.plan.schema();
        let mut keys = Vec::new();
        for part in split_conjunction(&on) {
            if let Expr::BinaryExpr(BinaryExpr { left, op, right }) = part
                && matches!(op, Operator::Eq | Operator::IsNotDistinctFrom)
                && let Some((of_target, of_source)) =
                    find_valid_equijoin_key_pair(left, right, target, source)?
                && let of_target = compared_value(of_target, target)?
                && is_column(&of_target)
            {
                let of_source = compared_value(of_source, source)?;
                let ty = of_source.get_type(source)?;
                let of_source = Value::new(of_source, ty);
                keys.push(MergeKey {
                    of_target,
                    of_source,
                });
            }
        }
        Ok(keys)
    }
}

/// One side of an equality. `<=>` compares the [keys](Value::key) of its sides.
fn compared_value(side: Expr, schema: &DFSchema) -> Result<Expr> {
    if let Expr::ScalarFunction(call) = &side
        && let [value] = &call.args[..]
        && Value::new(value.clone(), value.get_type(schema)?)
            .key()
            .expr
            == side
    {
        return Ok(value.clone());
    }
    Ok(side)
}

fn is_column(expr: &Expr) -> bool {
    match expr {
        Expr::Cast(wider) => matches!(*wider.expr, Expr::Column(_)),
        other => matches!(other, Expr::Column(_)),
    }
}
