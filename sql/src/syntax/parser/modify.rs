//! The statements that change rows: INSERT, UPDATE, DELETE and MERGE.

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{Expr, Ident, Insert, Match, Merge, MergeAction, MergeClause, Path};

const MATCHES: [(&str, Match); 4] = [
    ("WHEN MATCHED", Match::Both),
    ("WHEN NOT MATCHED BY SOURCE", Match::TargetOnly),
    ("WHEN NOT MATCHED BY TARGET", Match::SourceOnly),
    ("WHEN NOT MATCHED", Match::SourceOnly),
];

impl Parser {
    /// After `INSERT`:
    ///
    /// ```text
    /// [WITH SCHEMA EVOLUTION] {INTO | OVERWRITE} [TABLE] path
    ///     partition_values [( ident, ... )] [BY NAME] [REPLACE WHERE expr] query
    /// ```
    pub(super) fn insert(&mut self) -> Result<Insert> {
        let evolves = self.eat("WITH SCHEMA EVOLUTION");
        let modes = [("INTO", false), ("OVERWRITE", true)];
        let overwrite = self.expect_choice(&modes, "`INTO` or `OVERWRITE`")?;
        self.eat("TABLE");
        let table = self.path()?;
        let partition = self.partition_values()?;
        let is_at_query = self.is_any(&["( SELECT", "( WITH", "( VALUES", "( ("]);
        let columns = if is_at_query {
            Vec::new()
        } else {
            self.column_names()?
        };
        let by_name = self.eat("BY NAME");
        self.refuse(&["REPLACE USING", "REPLACE ON"])?;
        let replace_where = self.after("REPLACE WHERE", Self::expr)?;
        if overwrite && let Some(condition) = &replace_where {
            bail!(Invalid at condition.span, "REPLACE WHERE goes with INSERT INTO");
        }
        let query = self.query()?;
        Ok(Insert {
            table,
            overwrite,
            partition,
            columns,
            by_name,
            evolves,
            replace_where,
            query,
        })
    }

    /// `[PARTITION ( ident [= expr], ... )]`
    ///
    /// A column without a value is left out, since the query gives it like any other.
    fn partition_values(&mut self) -> Result<Vec<(Ident, Expr)>> {
        let mut values = Vec::new();
        if self.eat("PARTITION") {
            self.list_in_parens(|parser| {
                let column = parser.ident()?;
                if parser.eat("=") {
                    values.push((column, parser.expr()?));
                }
                Ok(())
            })?;
        }
        Ok(values)
    }

    /// After `UPDATE`: `path target_alias assignments [WHERE expr]`
    pub(super) fn update(&mut self) -> Result<Merge> {
        self.merge_without_source(Self::assignments)
    }

    /// After `DELETE FROM`: `path target_alias [WHERE expr]`
    pub(super) fn delete(&mut self) -> Result<Merge> {
        self.merge_without_source(|_| Ok(MergeAction::Delete))
    }

    /// `path target_alias action [WHERE expr]`
    fn merge_without_source(
        &mut self,
        action: fn(&mut Self) -> Result<MergeAction>,
    ) -> Result<Merge> {
        let start = self.here();
        let target = self.path()?;
        let alias = self.target_alias()?;
        let action = action(self)?;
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
            evolves: false,
        })
    }

    /// `[[AS] ident]`
    fn target_alias(&mut self) -> Result<Option<Ident>> {
        if self.starts_alias() {
            Ok(Some(self.ident()?))
        } else {
            Ok(None)
        }
    }

    /// `SET assignment, ...`
    fn assignments(&mut self) -> Result<MergeAction> {
        self.expect("SET")?;
        Ok(MergeAction::Assign(self.list(Self::assignment)?))
    }

    /// `path = expr`
    fn assignment(&mut self) -> Result<(Path, Expr)> {
        let column = self.path()?;
        self.expect("=")?;
        Ok((column, self.expr()?))
    }

    /// After `MERGE`:
    /// `[WITH SCHEMA EVOLUTION] INTO path target_alias USING table ON expr merge_clause ...`
    pub(super) fn merge(&mut self) -> Result<Merge> {
        let evolves = self.eat("WITH SCHEMA EVOLUTION");
        self.expect("INTO")?;
        let target = self.path()?;
        let alias = self.target_alias()?;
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
            evolves,
        })
    }

    /// ```text
    /// WHEN MATCHED [AND expr] THEN {DELETE | UPDATE SET * | UPDATE assignments}
    /// WHEN NOT MATCHED [BY TARGET] [AND expr] THEN merge_insert
    /// WHEN NOT MATCHED BY SOURCE [AND expr] THEN {DELETE | UPDATE assignments}
    /// ```
    fn merge_clause(&mut self) -> Result<MergeClause> {
        let start = self.here();
        let when = self.expect_choice(&MATCHES, "`WHEN MATCHED` or `WHEN NOT MATCHED`")?;
        let condition = self.after("AND", Self::expr)?;
        self.expect("THEN")?;
        let action = if when == Match::SourceOnly {
            self.merge_insert()?
        } else if when == Match::Both && self.eat("UPDATE SET *") {
            MergeAction::AssignAll
        } else if self.eat("DELETE") {
            MergeAction::Delete
        } else if self.eat("UPDATE") {
            self.assignments()?
        } else {
            return Err(self.expected("`UPDATE` or `DELETE`"));
        };
        Ok(MergeClause {
            when,
            condition,
            action,
            span: self.since(&start),
        })
    }

    /// `INSERT {* | ( path, ... ) VALUES ( expr, ... )}`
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
                columns.len(),
                values.len()
            );
        }
        let assignments = columns.into_iter().zip(values).collect();
        Ok(MergeAction::Assign(assignments))
    }
}
