//! A Python data source as a stream: a function from the flow's offset to the next offset and the rows up to it.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Fields, Schema};
use lakeloom_sql::diagnostic::{Kind, Result, bail, count};
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::syntax::ast::{Expr, Input};

use super::{Binder, Purpose};
use crate::storage::progress::Offset;

impl Binder<'_> {
    /// `STREAM python_source(name, function)`. Only a refresh calls the function, so validation consumes nothing.
    pub(super) fn python_source(
        &mut self,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<(String, Relation)> {
        let misused = || {
            let error =
                Kind::Invalid.error("`python_source` is only for the SQL that Python generates");
            error.help("read a Python data source with `spark.readStream.format(name).load()`")
        };
        let ([name, function], true) = (args, input.stream) else {
            return Err(misused());
        };
        let (name, function) = (self.text(name, schema)?, self.text(function, schema)?);
        let function = self
            .request
            .context
            .functions
            .get(&function)
            .ok_or_else(misused)?;
        let columns = Arc::new(Schema::new(
            columns_in(&function.returns).ok_or_else(misused)?.clone(),
        ));
        let mut rows = RecordBatch::new_empty(columns.clone());
        if self.purpose == Purpose::Refresh {
            let key = self.unused_key(&name);
            let start = match self.offsets.get(&key) {
                None => None,
                Some(Offset::Python(start)) => Some(start.as_str()),
                Some(_) => bail!(
                    Progress,
                    "`{name}` was no Python data source when this stream last read it"
                ),
            };
            let result =
                (function.run)(&[Arc::new(StringArray::from(vec![start]))], 1, self.dialect)?;
            let (end, listed) = (result.as_struct().column(0), result.as_struct().column(1));
            let new = listed.as_list::<i32>().value(0);
            rows = RecordBatch::try_new(columns.clone(), new.as_struct().columns().to_vec())?;
            self.reads.offsets.insert(
                key,
                Offset::Python(end.as_string::<i32>().value(0).to_owned()),
            );
        }
        let taken = rows.num_rows() as u64;
        self.reads
            .news
            .extend((taken > 0).then(|| format!("{} in {name}", count(taken, "new row"))));
        self.reads.rows.insert(name.clone(), Arc::new(taken.into()));
        Ok((
            name,
            Relation {
                delivery: Delivery::Append,
                ..Relation::of_batches(columns, vec![rows])?
            },
        ))
    }
}

/// The columns in `STRUCT<offset: STRING, rows: ARRAY<STRUCT<columns>>>`.
fn columns_in(result: &DataType) -> Option<&Fields> {
    if let DataType::Struct(members) = result
        && let [offset, rows] = &members[..]
        && let (DataType::Utf8, DataType::List(row)) = (offset.data_type(), rows.data_type())
        && let DataType::Struct(columns) = row.data_type()
    {
        return Some(columns);
    }
    None
}
