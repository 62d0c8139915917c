//! Gives a query the names and types of its dataset's columns.
//!
//! Spark takes a declared schema only if it is the query's.

use datafusion::arrow::datatypes::DataType;
use itertools::Itertools;
use lakeloom_sql::name::{quote, same};
use lakeloom_sql::syntax::ast::{ColumnDef, Expr, Generated};
use lakeloom_sql::syntax::lexer::escape;
use lakeloom_sql::types;

use super::Draft;
use crate::export::Translator;
use crate::export::text::{nested, select};
use crate::pipeline::graph::Dataset;
use crate::storage::table::ColumnMeta;

impl Translator<'_> {
    /// Wraps a query with the `given` columns in up to three more: one that renames them, one that
    /// casts and orders them, and one that adds the generated ones.
    pub(super) fn conform(
        &mut self,
        mut query: String,
        given: &[ColumnMeta],
        draft: &Draft,
    ) -> String {
        let declared = &draft.dataset.spec.columns;
        let mut given = given.to_vec();
        if renames_by_position(draft.dataset) {
            for (column, declared) in given.iter_mut().zip(declared) {
                column.name.clone_from(&declared.name.name);
            }
            let names = given.iter().map(|column| quote(&column.name)).join(", ");
            query = format!("SELECT * FROM {} AS renamed({names})", nested(&query));
        }

        let formula_of = |column: &ColumnMeta| formula_to_compute(column, declared, &given);
        let columns = draft.columns.iter();
        let passed_on = columns
            .filter(|column| formula_of(column).is_none())
            .collect_vec();
        if !has_exactly(&given, &passed_on) {
            let items = passed_on
                .iter()
                .map(|column| conformed_item(column, &given));
            query = format!("{}\nFROM {}", select(items), nested(&query));
        }
        if passed_on.len() == draft.columns.len() {
            return query;
        }

        let mut items = Vec::new();
        for column in &draft.columns {
            let name = quote(&column.name);
            let Some(formula) = formula_of(column) else {
                items.push(name);
                continue;
            };
            let value = self.translate_expression(formula, &draft.dataset.schema);
            items.push(format!(
                "CAST({value} AS {}) AS {name}",
                types::ddl(&column.ty)
            ));
        }
        format!("{}\nFROM {}", select(items), nested(&query))
    }
}

/// Whether the dataset's list of columns gives new names to those of its query, as a view's does.
fn renames_by_position(dataset: &Dataset) -> bool {
    let declared = &dataset.spec.columns;
    let has_bare_name = declared.iter().any(|column| column.data_type.is_none());
    !declared.is_empty() && (!dataset.kind.has_rows() || has_bare_name)
}

/// The expression of a generated column that is not among the `given` ones.
fn formula_to_compute<'a>(
    column: &ColumnMeta,
    declared: &'a [ColumnDef],
    given: &[ColumnMeta],
) -> Option<&'a Expr> {
    let declaration = declared
        .iter()
        .find(|declared| declared.name.name == column.name)?;
    match &declaration.generated {
        Some(Generated::Expression(formula)) if namesake(column, given).is_none() => Some(formula),
        _ => None,
    }
}

/// Whether the `given` columns have the names, types and order of the `wanted` ones.
fn has_exactly(given: &[ColumnMeta], wanted: &[&ColumnMeta]) -> bool {
    let mut pairs = given.iter().zip(wanted);
    given.len() == wanted.len()
        && pairs.all(|(given, wanted)| given.name == wanted.name && given.ty == wanted.ty)
}

fn namesake<'a>(column: &ColumnMeta, given: &'a [ColumnMeta]) -> Option<&'a ColumnMeta> {
    given.iter().find(|given| same(&given.name, &column.name))
}

/// The item of a SELECT that makes a table's column of the `given` ones.
/// As in any write, a value that does not fit is an error.
pub(super) fn conformed_item(column: &ColumnMeta, given: &[ColumnMeta]) -> String {
    let name = quote(&column.name);
    let ty = types::ddl(&column.ty);
    let Some(source) = namesake(column, given) else {
        return format!("CAST(NULL AS {ty}) AS {name}");
    };
    if source.ty == column.ty {
        return name;
    }
    if types::widens(&source.ty, &column.ty) || column.ty == DataType::Utf8 {
        return format!("CAST({name} AS {ty}) AS {name}");
    }
    let message = format!(
        "a value does not fit the column `{}`, of type {ty}: ",
        column.name
    );
    let fail = format!(
        "raise_error({} || CAST({name} AS STRING))",
        escape(&message)
    );
    format!("if({name} IS NULL, NULL, coalesce(try_cast({name} AS {ty}), {fail})) AS {name}")
}
