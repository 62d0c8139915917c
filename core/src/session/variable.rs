//! DECLARE, SET VAR and DROP TEMPORARY VARIABLE.

use datafusion::arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;
use futures::TryStreamExt;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail, count};
use lakeloom_sql::relation::Relation;
use lakeloom_sql::resolve::Variable;
use lakeloom_sql::syntax::ast::{
    Assignment, Declare, Expr, Ident, Query, QueryBody, Select, SelectItem,
};
use lakeloom_sql::value::Value;

use super::Execution;

impl Execution<'_> {
    pub(super) async fn declare(&mut self, declare: &Declare) -> Result<()> {
        let mut value = ScalarValue::Null;
        if let Some(default) = &declare.default {
            value = self.value_of(default).await?;
        }
        for name in &declare.names {
            if !declare.replace && self.variable(name).is_ok() {
                bail!(Duplicate at name.span, "the variable `{}` already exists; write DECLARE OR REPLACE", name.name);
            }
            let ty = declare.data_type.clone().unwrap_or(value.data_type());
            let value = self.converted(value.clone(), name, &ty)?;
            let variable = Variable {
                default: value.clone(),
                value,
            };
            self.session
                .names
                .variables
                .insert(name.name.to_lowercase(), variable);
        }
        Ok(())
    }

    /// Computes all new values, and only then sets them.
    pub(super) async fn assign(&mut self, assignment: &Assignment) -> Result<()> {
        let mut assigned = Vec::new();
        match assignment {
            Assignment::Values(pairs) => {
                for (name, expr) in pairs {
                    let value = if expr.is_default() {
                        self.variable(name)?.default.clone()
                    } else {
                        self.value_of(expr).await?
                    };
                    assigned.push((name, value));
                }
            }
            Assignment::Row { names, query } => {
                let row = self
                    .only_row(&self.resolve_query(query).await?)
                    .await
                    .at(&query.span)?;
                if row.len() != names.len() {
                    let wanted = count(names.len() as u64, "variable");
                    bail!(Invalid at query.span, "this sets {wanted}, and the query gives {}", count(row.len() as u64, "column"));
                }
                assigned.extend(names.iter().zip(row));
            }
        }
        let mut variables = self.session.names.variables.clone();
        for (name, value) in assigned {
            let mut variable = self.variable(name)?.clone();
            variable.value = self.converted(value, name, &variable.default.data_type())?;
            variables.insert(name.name.to_lowercase(), variable);
        }
        self.session.names.variables = variables;
        Ok(())
    }

    pub(super) fn drop_variable(&mut self, name: &Ident, if_exists: bool) -> Result<()> {
        if !if_exists {
            self.variable(name)?;
        }
        self.session
            .names
            .variables
            .remove(&name.name.to_lowercase());
        Ok(())
    }

    fn variable(&self, name: &Ident) -> Result<&Variable> {
        let variables = &self.session.names.variables;
        variables.get(&name.name.to_lowercase()).ok_or_else(|| {
            let error = Kind::NotFound.error(format!("there is no variable `{}`", name.name));
            error.at(&name.span).suggest(&name.name, variables.keys())
        })
    }

    fn converted(
        &self,
        value: ScalarValue,
        variable: &Ident,
        ty: &DataType,
    ) -> Result<ScalarValue> {
        let assigned = Value::literal(value).assign(&variable.name, ty, self.statement.dialect);
        assigned
            .and_then(|value| value.constant())
            .at(&variable.span)
    }

    /// The value of an expression, which may have subqueries.
    async fn value_of(&self, expr: &Expr) -> Result<ScalarValue> {
        let select = Select {
            items: vec![SelectItem {
                value: expr.clone(),
                names: Vec::new(),
            }],
            ..Select::default()
        };
        let query = Query::of(QueryBody::Select(Box::new(select)), expr.span.clone());
        let row = self
            .only_row(&self.resolve_query(&query).await?)
            .await
            .at(&expr.span)?;
        Ok(row.into_iter().next().unwrap_or(ScalarValue::Null))
    }

    /// The values of the one row that `rows` have. Without any they are NULL.
    async fn only_row(&self, rows: &Relation) -> Result<Vec<ScalarValue>> {
        let mut row = None;
        let mut batches = self.compute(rows).await?;
        while let Some(batch) = batches.try_next().await? {
            if batch.num_rows() + usize::from(row.is_some()) > 1 {
                bail!(
                    Data,
                    "a variable takes one value, and this gives several rows"
                );
            }
            if batch.num_rows() == 1 {
                row = Some(batch);
            }
        }
        let mut values = Vec::new();
        for (index, column) in rows.columns.iter().enumerate() {
            values.push(match &row {
                Some(row) => ScalarValue::try_from_array(row.column(index), 0)?,
                None => ScalarValue::try_new_null(&column.ty)?,
            });
        }
        Ok(values)
    }
}
