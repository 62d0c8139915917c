//! A column in a table's definition.

use datafusion::arrow::datatypes::DataType;

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{ColumnDef, Expr, Generated, Identity};

const KEY_OPTIONS: [&str; 9] = [
    "NOT ENFORCED",
    "RELY",
    "NORELY",
    "DEFERRABLE",
    "INITIALLY DEFERRED",
    "ENABLE NOVALIDATE",
    "MATCH FULL",
    "ON UPDATE NO ACTION",
    "ON DELETE NO ACTION",
];

impl Parser {
    pub(super) fn column_def(&mut self) -> Result<ColumnDef> {
        let name = self.ident()?;
        let is_bare = [",", ")", "COMMENT"].iter().any(|next| self.is(next));
        let (data_type, restrictions) = if is_bare {
            None
        } else {
            Some(self.declared_type()?)
        }
        .unzip();
        let restrictions = restrictions.unwrap_or_default();
        let mut column = ColumnDef {
            name,
            data_type,
            restrictions,
            not_null: false,
            comment: None,
            generated: None,
        };
        loop {
            self.refuse(&["DEFAULT", "MASK", "FIRST", "AFTER"])?;
            if self.eat("NOT NULL") {
                column.not_null = true;
            } else if self.eat("COMMENT") {
                column.comment = Some(self.string()?);
            } else if self.eat("GENERATED") {
                column.generated = Some(self.generated(&column)?);
            } else if self.after("CONSTRAINT", Self::ident)?.is_some() {
                if !["PRIMARY KEY", "FOREIGN KEY", "REFERENCES"]
                    .iter()
                    .any(|key| self.is(key))
                {
                    let error = self.expected("`PRIMARY KEY` or `FOREIGN KEY`");
                    return Err(error.help("a rule stands by itself in the list, after a comma"));
                }
            } else if self.eat("PRIMARY KEY") || self.eat("FOREIGN KEY") || self.is("REFERENCES") {
                self.key_details()?;
            } else {
                return Ok(column);
            }
        }
    }

    fn generated(&mut self, column: &ColumnDef) -> Result<Generated<Expr>> {
        let Some(takes_values) = self.choose(&[
            ("ALWAYS AS IDENTITY", false),
            ("BY DEFAULT AS IDENTITY", true),
        ]) else {
            self.expect("ALWAYS AS")?;
            return self.in_parens(Self::expr).map(Generated::Expression);
        };
        let (mut start, mut step) = (1, 1);
        if self.eat("(") {
            while !self.eat(")") {
                match self.choose(&[("START WITH", true), ("INCREMENT BY", false)]) {
                    Some(true) => start = self.signed_integer()?,
                    Some(false) => step = self.signed_integer()?,
                    None => return Err(self.expected("`START WITH`, `INCREMENT BY` or `)`")),
                }
            }
        }
        if column.data_type != Some(DataType::Int64) || step == 0 {
            bail!(Invalid at column.name.span, "an identity column is a BIGINT, and its increment is not 0");
        }
        Ok(Generated::Identity(Identity {
            start,
            step,
            takes_values,
            last: None,
        }))
    }

    fn signed_integer(&mut self) -> Result<i64> {
        let sign = self.choose(&[("-", -1), ("+", 1)]).unwrap_or(1);
        Ok(sign * self.integer::<i64>()?)
    }

    /// Keys are documentation: the vendors do not enforce them either.
    pub(super) fn key_details(&mut self) -> Result<()> {
        if self.after("REFERENCES", Self::path)?.is_some() && self.is("(") {
            self.list_in_parens(Self::ident)?;
        }
        while KEY_OPTIONS.iter().any(|option| self.eat(option)) {}
        Ok(())
    }
}
