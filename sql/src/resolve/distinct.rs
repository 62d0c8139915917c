//! DISTINCT and DISTINCT ON. Over a stream, each must remember the keys that it has seen.

use datafusion::logical_expr::lit;
use itertools::Itertools;

use super::Resolver;
use super::columns::as_column;
use super::order::{ascending, check_orderable};

use crate::diagnostic::{Result, bail};
use crate::relation::{Column, Delivery, Relation};
use crate::syntax::ast::Expr;
use crate::syntax::lexer;
use crate::types;

impl Resolver<'_> {
    pub(super) fn distinct(&mut self, rows: Relation) -> Result<Relation> {
        for Column { name, ty, .. } in &rows.columns {
            if !types::is_orderable(ty) {
                let ty = types::name(ty);
                bail!(
                    Type,
                    "`{name}` has type {ty}, whose values cannot be compared"
                );
            }
        }
        if rows.delivery != Delivery::Append {
            return rows.then(|plan| plan.distinct());
        }
        let keys = rows.columns.clone();
        let key_ids = keys.iter().map(|key| key.id.clone()).collect();
        let is_within_watermark = false;
        self.remember_keys(rows, keys, key_ids, is_within_watermark)
    }

    /// Keeps the first row for each value of the keys, in the order in which the rows came.
    pub(super) fn distinct_on(
        &mut self,
        rows: Relation,
        keys: &[Expr],
        is_within_watermark: bool,
    ) -> Result<Relation> {
        let mut key_copies = Vec::new();
        let mut key_ids = Vec::new();
        for key in keys {
            let value = self.scalar(key, &rows.columns, "DISTINCT ON")?;
            check_orderable(&value, &key.span)?;
            let column = match as_column(&value, &rows.columns) {
                Some(column) => column.clone(),
                None => Column::new(lexer::normalize(&key.span), value.ty.clone()),
            };
            key_copies.push((column.copy(), value));
            key_ids.push(column.id);
        }
        let keys = key_copies.iter().map(|(key, _)| key.clone()).collect_vec();
        let columns = rows.columns.clone();

        let rows = rows.extend(key_copies)?;
        if rows.delivery != Delivery::Append {
            return first_of_each(rows, &keys)?.keep(&columns);
        }
        let rows = rows.keep(&[&keys[..], &columns].concat())?;
        self.remember_keys(rows, keys, key_ids, is_within_watermark)?
            .keep(&columns)
    }
}

/// The rows that came first among those that agree on `keys`, with hidden columns added.
pub(super) fn first_of_each(rows: Relation, keys: &[Column]) -> Result<Relation> {
    let (rows, order) = rows.with_order()?;
    let (rows, arrival) = rows.numbered(&[], order)?;
    let by_arrival = vec![ascending(arrival.expr())];
    let (rows, rank) = rows.numbered(keys, by_arrival.clone())?;
    rows.filter(rank.expr().eq(lit(1u64)))?.sort(by_arrival)
}
