//! A table's CHECK constraints, which Delta keeps among its properties.

use lakeloom_sql::constraint::Constraint;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{Expr, Ident};
use lakeloom_sql::syntax::parser;

use super::Metadata;

/// The start of the property of a check. The check's name in lower case follows it.
pub const CHECK_PREFIX: &str = "delta.constraints.";

impl Metadata {
    /// The name and the condition of each check.
    pub fn checks(&self) -> impl Iterator<Item = (&str, &String)> {
        let properties = self.properties.iter();
        properties.filter_map(|(key, text)| Some((key.strip_prefix(CHECK_PREFIX)?, text)))
    }

    /// Adds a check, if its condition makes sense for these columns.
    pub(crate) fn add_check(
        &mut self,
        name: &Ident,
        condition: &Expr,
        dialect: Dialect,
    ) -> Result<()> {
        self.constraint(String::new(), condition, dialect)?;
        let key = format!("{CHECK_PREFIX}{}", name.name.to_lowercase());
        let text = condition.span.text().to_owned();
        if let Some(old) = self.properties.insert(key, text) {
            bail!(Duplicate at name.span, "there is a constraint `{}` already: {old}", name.name);
        }
        Ok(())
    }

    /// All checks, ready to be tested.
    pub(crate) fn constraints(&self, dialect: Dialect) -> Result<Vec<Constraint>> {
        let mut constraints = Vec::new();
        for (name, text) in self.checks() {
            let title = format!("the constraint `{name}`: CHECK ({text})");
            constraints.push(self.constraint(title, &parser::expression(text)?, dialect)?);
        }
        Ok(constraints)
    }

    /// A condition on this table's rows, which errors call by its `title`.
    pub(crate) fn constraint(
        &self,
        title: String,
        condition: &Expr,
        dialect: Dialect,
    ) -> Result<Constraint> {
        Constraint::new(title, condition, self.no_rows()?, dialect)
    }

    /// A relation with this table's columns, and no rows.
    pub(crate) fn no_rows(&self) -> Result<Relation> {
        let mut rows = Relation::of_batches(self.schema(), Vec::new())?;
        for (column, declared) in rows.columns.iter_mut().zip(&self.columns) {
            column.padded_length = declared.restrictions.padded_length();
        }
        Ok(rows)
    }
}
