//! A Python data source as a stream: a function from the flow's offset to the next offset and the
//! rows up to it.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail, count};
use lakeloom_sql::functions::UserFunction;
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::syntax::ast::{Expr, Input};

use super::{Binder, BoundInput, Purpose};
use crate::storage::progress::Offset;

impl Binder<'_> {
    /// Binds `STREAM python_source(name, function)`. Only a refresh calls the function, so
    /// validation consumes nothing.
    pub(super) fn python_source(
        &mut self,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        let [name, function] = args else {
            return Err(misused());
        };
        if !input.stream {
            return Err(misused());
        }
        let name = self.text(name, schema)?;
        let function_name = self.text(function, schema)?;
        let functions = &self.request.context.functions;
        let function = functions.get(&function_name).ok_or_else(misused)?;
        let columns = columns_in(&function.returns).ok_or_else(misused)?;
        let batch = if self.purpose == Purpose::Refresh {
            self.poll_source(&name, &function, &columns)?
        } else {
            RecordBatch::new_empty(columns.clone())
        };

        let new_rows = batch.num_rows() as u64;
        if new_rows > 0 {
            let news = format!("{} in {name}", count(new_rows, "new row"));
            self.reads.arrivals.push(news);
        }
        self.reads.set_row_count(&name, new_rows);
        let mut rows = Relation::of_batches(columns, vec![batch])?;
        rows.delivery = Delivery::Append;
        Ok(BoundInput { name, rows })
    }

    /// Asks a source for the rows after the flow's offset, and notes the offset that they end at.
    fn poll_source(
        &mut self,
        name: &str,
        function: &UserFunction,
        columns: &SchemaRef,
    ) -> Result<RecordBatch> {
        let key = self.reads.unused_offset_key(name);
        let start = match self.offsets.get(&key) {
            None => None,
            Some(Offset::Python(start)) => Some(start.as_str()),
            Some(_) => bail!(
                Progress,
                "`{name}` was no Python data source when this stream last read it"
            ),
        };
        let start: ArrayRef = Arc::new(StringArray::from(vec![start]));
        let result = (function.run)(&[start], 1, self.dialect)?;
        let result = result.as_struct();
        let end = result.column(0).as_string::<i32>().value(0);
        let rows = result.column(1).as_list::<i32>().value(0);
        let batch = RecordBatch::try_new(columns.clone(), rows.as_struct().columns().to_vec())?;
        self.reads
            .offsets
            .insert(key, Offset::Python(end.to_owned()));
        Ok(batch)
    }
}

/// The columns in `STRUCT<offset: STRING, rows: ARRAY<STRUCT<columns>>>`.
fn columns_in(result: &DataType) -> Option<SchemaRef> {
    if let DataType::Struct(members) = result
        && let [offset, rows] = &members[..]
        && let DataType::Utf8 = offset.data_type()
        && let DataType::List(row) = rows.data_type()
        && let DataType::Struct(columns) = row.data_type()
    {
        return Some(Arc::new(Schema::new(columns.clone())));
    }
    None
}

fn misused() -> Error {
    Kind::Invalid
        .error("`python_source` is only for the SQL that Python generates")
        .help("read a Python data source with `spark.readStream.format(name).load()`")
}
