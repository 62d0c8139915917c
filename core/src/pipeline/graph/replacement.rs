//! Which rows of its table a REPLACE flow replaces.

use datafusion::logical_expr::Expr;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::Resolver;
use lakeloom_sql::syntax::ast::{Ident, Replace};
use lakeloom_sql::types;

pub(crate) enum Replacement {
    /// Those that meet a condition, which reads the columns of the flow's own rows.
    Where(Expr),
    /// Those with the keys of a new row, and a lower sequence. Both are positions of columns.
    Using { keys: Vec<usize>, sequence: usize },
}

impl Replacement {
    /// Resolves the clause for a flow's `rows`, which have the table's columns.
    pub(super) fn resolve(
        resolver: &mut Resolver,
        clause: &Replace,
        rows: &Relation,
    ) -> Result<Self> {
        let position = |name: &Ident| {
            let column = rows.column(name)?;
            if !types::is_orderable(&column.ty) {
                bail!(Type at name.span, "values of type {} cannot be compared", types::name(&column.ty));
            }
            Ok(rows
                .columns
                .iter()
                .take_while(|own| own.id != column.id)
                .count())
        };
        Ok(match clause {
            Replace::Where(condition) => Self::Where(
                resolver
                    .condition(condition, &rows.columns, "REPLACE WHERE")?
                    .expr,
            ),
            Replace::Using { keys, sequence } => Self::Using {
                keys: keys.iter().map(position).collect::<Result<_>>()?,
                sequence: position(sequence)?,
            },
        })
    }
}
