//! What follows the target in `AUTO CDC INTO` and `APPLY CHANGES INTO`.

use super::Parser;
use crate::diagnostic::{Kind, Result, bail};
use crate::syntax::ast::{Cdc, ColumnSet, Expr, FlowBody, Query};

impl Parser {
    /// `FROM [SNAPSHOT] table KEYS ( ident, ... ) [cdc_clause]...`
    pub(super) fn cdc_flow(&mut self) -> Result<FlowBody> {
        let start = self.here();
        self.expect("FROM")?;
        // The source, or its schema, may be named `snapshot`.
        let is_source_name = self.is("SNAPSHOT KEYS") || self.peek(1) == ".";
        let from_snapshot = !is_source_name && self.eat("SNAPSHOT");
        let source = self.table()?;
        let query = Query::all_of(source);
        self.expect("KEYS")?;
        let mut cdc = Cdc {
            from_snapshot,
            keys: self.list_in_parens(Self::ident)?,
            ignore_null_updates: None,
            delete_when: None,
            truncate_when: None,
            sequence_by: None,
            columns: ColumnSet::ALL,
            keeps_history: false,
            track_history: None,
            span: start.clone(),
        };
        while self.cdc_clause(&mut cdc)? {}
        cdc.span = self.since(&start);
        if cdc.sequence_by.is_none() && !from_snapshot {
            return Err(self.expected("`SEQUENCE BY` and the column that orders the changes"));
        }
        check_clauses_agree(&cdc)?;
        Ok(FlowBody {
            replace: None,
            query,
            once: false,
            cdc: Some(Box::new(cdc)),
            dialect: self.dialect,
        })
    }

    /// Reads one clause into `cdc`, and says whether there was one. They come in any order.
    ///
    /// ```text
    /// IGNORE NULL UPDATES [ON column_set]
    /// APPLY AS {DELETE | TRUNCATE} WHEN expr
    /// SEQUENCE BY sequence
    /// COLUMNS column_set
    /// STORED AS SCD TYPE {1 | 2}
    /// TRACK HISTORY ON column_set
    /// ```
    fn cdc_clause(&mut self, cdc: &mut Cdc) -> Result<bool> {
        self.refuse(&[
            "SYSTEM SEQUENCE BY",
            "STORED AS BITEMPORAL",
            "COLUMNS TO UPDATE",
        ])?;
        if self.eat("IGNORE NULL UPDATES") {
            let columns = self.after("ON", Self::column_set)?;
            cdc.ignore_null_updates = Some(columns.unwrap_or(ColumnSet::ALL));
        } else if self.eat("APPLY AS DELETE WHEN") {
            cdc.delete_when = Some(self.expr()?);
        } else if self.eat("APPLY AS TRUNCATE WHEN") {
            cdc.truncate_when = Some(self.expr()?);
        } else if self.eat("SEQUENCE BY") {
            cdc.sequence_by = Some(self.sequence()?);
        } else if self.eat("COLUMNS") {
            cdc.columns = self.column_set()?;
        } else if self.eat("STORED AS SCD TYPE") {
            cdc.keeps_history = self.expect_choice(&[("1", false), ("2", true)], "1 or 2")?;
        } else if self.eat("TRACK HISTORY ON") {
            cdc.track_history = Some(self.column_set()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `expr, ...`. Several make a struct, which sorts by each in turn.
    fn sequence(&mut self) -> Result<Expr> {
        let start = self.here();
        let parts = self.list(Self::expr)?;
        Ok(match <[Expr; 1]>::try_from(parts) {
            Ok([only]) => only,
            Err(parts) => self.call_of(&start, "struct", parts),
        })
    }

    /// `* | [* EXCEPT] {( ident, ... ) | ident, ...}`
    fn column_set(&mut self) -> Result<ColumnSet> {
        if !self.eat("*") {
            Ok(ColumnSet::Only(self.list_in_optional_parens(Self::ident)?))
        } else if self.eat("EXCEPT") {
            let excepted = self.list_in_optional_parens(Self::ident)?;
            Ok(ColumnSet::Except(excepted))
        } else {
            Ok(ColumnSet::ALL)
        }
    }
}

/// Fails if a clause does not go with the SCD type, or with a snapshot.
fn check_clauses_agree(cdc: &Cdc) -> Result<()> {
    if cdc.keeps_history
        && let Some(condition) = &cdc.truncate_when
    {
        bail!(Invalid at condition.span, "APPLY AS TRUNCATE works only with SCD TYPE 1");
    }
    if cdc.track_history.is_some() && !cdc.keeps_history {
        let error = Kind::Invalid.error("TRACK HISTORY works only with SCD TYPE 2");
        let help = "add `STORED AS SCD TYPE 2` before it";
        return Err(error.at(&cdc.span).help(help));
    }
    let has_apply_as = cdc.delete_when.is_some() || cdc.truncate_when.is_some();
    if cdc.from_snapshot && (has_apply_as || cdc.ignore_null_updates.is_some()) {
        bail!(
            Invalid at cdc.span,
            "a snapshot is the whole table, so it takes no APPLY AS and no IGNORE NULL UPDATES"
        );
    }
    Ok(())
}
