//! INSERT, UPDATE, DELETE and MERGE.

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{Expr, Ident, Insert, Match, Merge, MergeAction, MergeClause, Path};

impl Parser {
    pub(super) fn insert(&mut self) -> Result<Insert> {
        let evolves = self.eat("WITH SCHEMA EVOLUTION");
        let overwrite = self.choose(&[("INTO", false), ("OVERWRITE", true)]);
        let overwrite = overwrite.ok_or_else(|| self.expected("`INTO` or `OVERWRITE`"))?;
        self.eat("TABLE");
        let table = self.path()?;
        let partition = self.after("PARTITION", |parser| {
            parser.list_in_parens(|parser| Ok((parser.ident()?, parser.after("=", Self::expr)?)))
        })?;
        let partition = partition
            .into_iter()
            .flatten()
            .filter_map(|(column, value)| Some((column, value?)))
            .collect();
        let has_columns = self.is("(")
            && !["( SELECT", "( WITH", "( VALUES", "( ("]
                .iter()
                .any(|query| self.is(query));
        let columns = if has_columns {
            self.list_in_parens(Self::ident)?
        } else {
            Vec::new()
        };
        let by_name = self.eat("BY NAME");
        self.refuse(&["REPLACE WHERE", "REPLACE USING"])?;
        Ok(Insert {
            table,
            overwrite,
            partition,
            columns,
            by_name,
            evolves,
            query: self.query()?,
        })
    }

    fn target(&mut self) -> Result<(Path, Option<Ident>)> {
        let name = self.path()?;
        Ok((
            name,
            if self.has_alias() {
                Some(self.ident()?)
            } else {
                None
            },
        ))
    }

    pub(super) fn update_or_delete(&mut self, is_update: bool) -> Result<Merge> {
        let start = self.here();
        let (target, alias) = self.target()?;
        let action = if is_update {
            self.assignments()?
        } else {
            MergeAction::Delete
        };
        let condition = self.after("WHERE", Self::expr)?;
        let clause = MergeClause {
            when: Match::TargetOnly,
            condition,
            action,
            span: self.since(&start),
        };
        Ok(Merge {
            target,
            alias,
            source: None,
            clauses: vec![clause],
        })
    }

    fn assignments(&mut self) -> Result<MergeAction> {
        self.expect("SET")?;
        let assignment = |parser: &mut Self| -> Result<(Path, Expr)> {
            let column = parser.path()?;
            parser.expect("=")?;
            Ok((column, parser.expr()?))
        };
        Ok(MergeAction::Assign(self.list(assignment)?))
    }

    pub(super) fn merge(&mut self) -> Result<Merge> {
        self.refuse(&["WITH SCHEMA EVOLUTION"])?;
        self.expect("INTO")?;
        let (target, alias) = self.target()?;
        self.expect("USING")?;
        let source = self.table()?;
        self.expect("ON")?;
        let on = self.expr()?;
        let mut clauses = vec![self.merge_clause()?];
        while self.is("WHEN") {
            clauses.push(self.merge_clause()?);
        }
        Ok(Merge {
            target,
            alias,
            source: Some((source, on)),
            clauses,
        })
    }

    fn merge_clause(&mut self) -> Result<MergeClause> {
        let start = self.here();
        let when = self.choose(&[
            ("WHEN MATCHED", Match::Both),
            ("WHEN NOT MATCHED BY SOURCE", Match::TargetOnly),
            ("WHEN NOT MATCHED BY TARGET", Match::SourceOnly),
            ("WHEN NOT MATCHED", Match::SourceOnly),
        ]);
        let when = when.ok_or_else(|| self.expected("`WHEN MATCHED` or `WHEN NOT MATCHED`"))?;
        let condition = self.after("AND", Self::expr)?;
        self.expect("THEN")?;
        let action = match when {
            Match::SourceOnly => self.merge_insert()?,
            Match::Both if self.eat("UPDATE SET *") => MergeAction::AssignAll,
            _ if self.eat("DELETE") => MergeAction::Delete,
            _ if self.eat("UPDATE") => self.assignments()?,
            _ => return Err(self.expected("`UPDATE` or `DELETE`")),
        };
        Ok(MergeClause {
            when,
            condition,
            action,
            span: self.since(&start),
        })
    }

    fn merge_insert(&mut self) -> Result<MergeAction> {
        let start = self.here();
        self.expect("INSERT")?;
        if self.eat("*") {
            return Ok(MergeAction::AssignAll);
        }
        let columns = self.list_in_parens(Self::path)?;
        self.expect("VALUES")?;
        let values = self.list_in_parens(Self::expr)?;
        if columns.len() != values.len() {
            bail!(
                Invalid at self.since(&start),
                "INSERT names {} columns and gives {} values",
                columns.len(), values.len()
            );
        }
        Ok(MergeAction::Assign(
            columns.into_iter().zip(values).collect(),
        ))
    }
}
