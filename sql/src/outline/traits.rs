//! What expressions do beyond computing one value from one row.

use serde::Serialize;

use crate::functions::{self, Implementation};
use crate::resolve::is_generator;
use crate::syntax::ast::{AstNode, Call, Expr, ExprKind};

/// The aggregates whose result depends on the order of their rows.
const SEE_ORDER: [&str; 11] = [
    "any_value",
    "array_agg",
    "collect_list",
    "collect_set",
    "collect_union",
    "first",
    "first_value",
    "last",
    "last_value",
    "listagg",
    "string_agg",
];

/// The traits that decide which operations may share a SELECT.
#[derive(Default, Serialize)]
pub struct Traits {
    aggregate: bool,
    generator: bool,
    window: bool,
    /// Whether a value depends on chance, or on which rows came before.
    volatile: bool,
    sees_order: bool,
}

impl Traits {
    /// The traits of any of these expressions. Their subqueries do not count.
    pub fn of(exprs: &[Expr]) -> Self {
        let is_outside_subquery = |node: &AstNode| matches!(node, AstNode::Expr(_));
        let mut traits = Self::default();
        for expr in exprs {
            for node in AstNode::Expr(expr).all_where(is_outside_subquery) {
                if let AstNode::Expr(inner) = node
                    && let ExprKind::Call(call) = &*inner.kind
                {
                    traits.add(call);
                }
            }
        }
        traits
    }

    fn add(&mut self, call: &Call) {
        let name = call.function.name.as_str();
        if call.over.is_some() {
            self.window = true;
            return;
        }
        let body = functions::lookup(name).map(|function| function.body);
        self.aggregate |= matches!(body, Some(Implementation::Aggregate(_)))
            || matches!(name, "grouping" | "grouping_id");
        // Sliding windows make several rows of one.
        self.generator |= is_generator(name) || name == "window";
        self.volatile |=
            functions::position_of_seed(name).is_some() || name == "monotonically_increasing_id";
        self.sees_order |= SEE_ORDER.contains(&name);
    }
}
