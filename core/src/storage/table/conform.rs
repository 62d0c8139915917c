//! Fits the rows of a query to the columns of a table, by name.

use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::name::check_distinct_columns;
use lakeloom_sql::relation::{Column, Relation};
use lakeloom_sql::resolve::{Resolver, WrittenColumn};
use lakeloom_sql::value::Value;

use super::{ColumnMeta, Metadata};

impl Metadata {
    /// A row of this table in which no column has been given a value.
    pub(crate) fn blank_row(&self) -> Vec<WrittenColumn<'_>> {
        self.columns.iter().map(blank_cell).collect()
    }

    /// A row of this table with the values that `rows` have for it.
    fn row_of(&self, rows: &Relation, dialect: Dialect) -> Result<Vec<WrittenColumn<'_>>> {
        let mut row = self.blank_row();
        for cell in &mut row {
            if let Some(given) = rows.find(cell.name) {
                cell.set(given.value(), dialect)?;
            }
        }
        Ok(row)
    }

    /// Each of the table's columns, taken from `rows` by name. One that `rows` lacks is NULL.
    pub(crate) fn values_from(
        &self,
        rows: &Relation,
        dialect: Dialect,
    ) -> Result<Vec<(String, Value)>> {
        let row = self.row_of(rows, dialect)?;
        let named = |cell: WrittenColumn| (cell.name.to_owned(), cell.value);
        Ok(row.into_iter().map(named).collect())
    }

    /// Makes `rows` into rows of this table. A column that they lack is generated, its default or NULL, and
    /// their hidden columns stay.
    pub(crate) fn conform(&self, resolver: &mut Resolver, rows: Relation) -> Result<Relation> {
        check_distinct_columns(rows.visible().map(|column| &column.name))?;
        for column in rows.visible() {
            self.column(&column.name)?;
        }
        let row = self.row_of(&rows, resolver.dialect)?;
        let values = resolver.complete(&row)?;
        let columns = self.columns.iter().map(|stored| Column {
            padded_length: stored.restrictions.padded_length(),
            ..Column::new(&stored.name, stored.ty.clone())
        });
        let hidden = rows.hidden_outputs();
        rows.project(columns.zip(values).chain(hidden))
    }
}

fn blank_cell(column: &ColumnMeta) -> WrittenColumn<'_> {
    WrittenColumn {
        name: &column.name,
        value: Value::null(&column.ty),
        generated: column.generated.as_ref(),
        default: column.default.as_deref(),
        restrictions: &column.restrictions,
        is_new: true,
        is_given: false,
    }
}
