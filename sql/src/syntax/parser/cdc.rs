//! What follows the target in `AUTO CDC INTO` and `APPLY CHANGES INTO`.

use super::Parser;
use crate::diagnostic::{Kind, Result, bail};
use crate::syntax::ast::{Cdc, ColumnSet, FlowBody, Ident};

impl Parser {
    pub(super) fn cdc(&mut self) -> Result<FlowBody> {
        let start = self.here();
        self.expect("FROM")?;
        let from_snapshot =
            !self.is("SNAPSHOT KEYS") && self.peek(1) != "." && self.eat("SNAPSHOT");
        let source = self.table()?;
        let query = self.all_of(source);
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
        if let (Some(condition), true) = (&cdc.truncate_when, cdc.keeps_history) {
            bail!(Invalid at condition.span, "APPLY AS TRUNCATE works only with SCD TYPE 1");
        }
        if cdc.track_history.is_some() && !cdc.keeps_history {
            let error = Kind::Invalid
                .error("TRACK HISTORY works only with SCD TYPE 2")
                .at(&cdc.span);
            return Err(error.help("add `STORED AS SCD TYPE 2` before it"));
        }
        if from_snapshot
            && (cdc.delete_when.is_some()
                || cdc.truncate_when.is_some()
                || cdc.ignore_null_updates.is_some())
        {
            bail!(
                Invalid at cdc.span,
                "a snapshot is the whole table, so it takes no APPLY AS and no IGNORE NULL UPDATES"
            );
        }
        Ok(FlowBody {
            query,
            once: false,
            cdc: Some(Box::new(cdc)),
            dialect: self.dialect,
        })
    }

    fn cdc_clause(&mut self, cdc: &mut Cdc) -> Result<bool> {
        self.refuse(&[
            "SYSTEM SEQUENCE BY",
            "STORED AS BITEMPORAL",
            "COLUMNS TO UPDATE",
        ])?;
        if self.eat("IGNORE NULL UPDATES") {
            cdc.ignore_null_updates = Some(
                self.after("ON", Self::column_set)?
                    .unwrap_or(ColumnSet::ALL),
            );
        } else if self.eat("APPLY AS DELETE WHEN") {
            cdc.delete_when = Some(self.expr()?);
        } else if self.eat("APPLY AS TRUNCATE WHEN") {
            cdc.truncate_when = Some(self.expr()?);
        } else if self.eat("SEQUENCE BY") {
            let start = self.here();
            let mut parts = self.list(Self::expr)?;
            cdc.sequence_by = if parts.len() == 1 {
                parts.pop()
            } else {
                Some(self.call_of(&start, "struct", parts))
            };
        } else if self.eat("COLUMNS") {
            cdc.columns = self.column_set()?;
        } else if self.eat("STORED AS SCD TYPE") {
            cdc.keeps_history = self
                .choose(&[("1", false), ("2", true)])
                .ok_or_else(|| self.expected("1 or 2"))?;
        } else if self.eat("TRACK HISTORY ON") {
            cdc.track_history = Some(self.column_set()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn column_set(&mut self) -> Result<ColumnSet> {
        if self.eat("*") {
            return Ok(ColumnSet::Except(
                self.after("EXCEPT", Self::names)?.unwrap_or_default(),
            ));
        }
        Ok(ColumnSet::Only(self.names()?))
    }

    fn names(&mut self) -> Result<Vec<Ident>> {
        if self.is("(") {
            self.list_in_parens(Self::ident)
        } else {
            self.list(Self::ident)
        }
    }
}
