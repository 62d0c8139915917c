//! A column in a table's definition.

use datafusion::arrow::datatypes::DataType;

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::restriction::Restrictions;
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
    /// `ident [declared_type] [column_option]...`
    pub(super) fn column_def(&mut self) -> Result<ColumnDef> {
        let mut column = ColumnDef {
            name: self.ident()?,
            data_type: None,
            restrictions: Restrictions::default(),
            not_null: false,
            comment: None,
            generated: None,
            default: None,
            mask: None,
        };
        if !self.is_any(&[",", ")", "COMMENT", "MASK"]) {
            let declared = self.declared_type()?;
            column.data_type = Some(declared.data_type);
            column.restrictions = declared.restrictions;
        }
        while self.column_option(&mut column)? {}
        Ok(column)
    }

    /// Reads one option into `column`, and says whether there was one.
    ///
    /// ```text
    /// NOT NULL
    /// COMMENT string
    /// GENERATED generated
    /// DEFAULT expr
    /// MASK mask
    /// [CONSTRAINT ident] [PRIMARY KEY | FOREIGN KEY] key_details
    /// ```
    fn column_option(&mut self, column: &mut ColumnDef) -> Result<bool> {
        if self.eat("NOT NULL") {
            column.not_null = true;
        } else if self.eat("COMMENT") {
            column.comment = Some(self.string()?);
        } else if self.eat("GENERATED") {
            column.generated = Some(self.generated(column)?);
        } else if self.eat("DEFAULT") {
            column.default = Some(self.expr()?);
        } else if self.eat("MASK") {
            column.mask = Some(self.mask()?);
        } else if self.eat("CONSTRAINT") {
            self.ident()?;
            if !self.is_any(&["PRIMARY KEY", "FOREIGN KEY", "REFERENCES"]) {
                let error = self.expected("`PRIMARY KEY` or `FOREIGN KEY`");
                return Err(error.help("a rule stands by itself in the list, after a comma"));
            }
        } else if self.eat("PRIMARY KEY") || self.eat("FOREIGN KEY") || self.is("REFERENCES") {
            self.key_details()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// After `GENERATED`:
    ///
    /// ```text
    /// ALWAYS AS ( expr )
    /// {ALWAYS | BY DEFAULT} AS IDENTITY identity_options
    /// ```
    fn generated(&mut self, column: &ColumnDef) -> Result<Generated<Expr>> {
        let identities = [
            ("ALWAYS AS IDENTITY", false),
            ("BY DEFAULT AS IDENTITY", true),
        ];
        let Some(takes_values) = self.choose(&identities) else {
            self.expect("ALWAYS AS")?;
            return Ok(Generated::Expression(self.in_parens(Self::expr)?));
        };
        let mut identity = Identity {
            start: 1,
            step: 1,
            takes_values,
            last: None,
        };
        self.identity_options(&mut identity)?;
        if column.data_type != Some(DataType::Int64) || identity.step == 0 {
            bail!(
                Invalid at column.name.span,
                "an identity column is a BIGINT, and its increment is not 0"
            );
        }
        Ok(Generated::Identity(identity))
    }

    /// `[( [START WITH signed_integer | INCREMENT BY signed_integer]... )]`
    fn identity_options(&mut self, identity: &mut Identity) -> Result<()> {
        if !self.eat("(") {
            return Ok(());
        }
        while !self.eat(")") {
            if self.eat("START WITH") {
                identity.start = self.signed_integer()?;
            } else if self.eat("INCREMENT BY") {
                identity.step = self.signed_integer()?;
            } else {
                return Err(self.expected("`START WITH`, `INCREMENT BY` or `)`"));
            }
        }
        Ok(())
    }

    /// `[- | +] number`
    fn signed_integer(&mut self) -> Result<i64> {
        let sign = self.choose(&[("-", -1), ("+", 1)]).unwrap_or(1);
        Ok(sign * self.number::<i64>()?)
    }

    /// `[REFERENCES path column_names] [key_option]...`
    ///
    /// Nothing is kept. Keys are documentation: the vendors do not enforce them either.
    pub(super) fn key_details(&mut self) -> Result<()> {
        if self.eat("REFERENCES") {
            self.path()?;
            self.column_names()?;
        }
        while KEY_OPTIONS.iter().any(|option| self.eat(option)) {}
        Ok(())
    }
}
