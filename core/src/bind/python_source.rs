//! A Python data source as a stream: a function from the flow's offset to the next offset and the
//! rows up to it.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray};
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::functions::UserFunction;
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::relation::Relation;
use lakeloom_sql::syntax::ast::{Expr, Input};

use super::{Binder, BoundInput};
use crate::sources::stream::{StreamBatch, StreamSource};
use crate::storage::progress::Offset;

impl Binder<'_> {
    /// Binds `STREAM python_source(name, function)`. Only a refresh calls the function, so
    /// validation consumes nothing.
    pub(super) async fn python_source(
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
        let source = PythonSource {
            function: &function,
            columns,
            dialect: self.dialect,
        };
        let rows = self
            .read_stream(&name, self.reads.unused_offset_key(&name), &source)
            .await?;
        Ok(BoundInput { name, rows })
    }
}

struct PythonSource<'a> {
    function: &'a UserFunction,
    columns: SchemaRef,
    dialect: Dialect,
}

#[async_trait]
impl StreamSource for PythonSource<'_> {
    async fn preview(&self, _: Option<&Offset>) -> Result<StreamBatch> {
        let rows = Relation::of_batches(self.columns.clone(), Vec::new())?;
        Ok(StreamBatch::of(rows, 0, "row", None))
    }

    async fn next_batch(&self, from: Option<&Offset>) -> Result<StreamBatch> {
        let start = match from {
            None => None,
            Some(Offset::Python(start)) => Some(start.as_str()),
            Some(_) => bail!(
                Progress,
                "this was no Python data source when the stream last read it"
            ),
        };
        let start: ArrayRef = Arc::new(StringArray::from(vec![start]));
        let result = (self.function.run)(&[start], 1, self.dialect)?;
        let result = result.as_struct();
        let end = Offset::Python(result.column(0).as_string::<i32>().value(0).to_owned());
        let rows = result.column(1).as_list::<i32>().value(0);
        let batch =
            RecordBatch::try_new(self.columns.clone(), rows.as_struct().columns().to_vec())?;
        let size = batch.num_rows() as u64;
        let rows = Relation::of_batches(self.columns.clone(), vec![batch])?;
        Ok(StreamBatch::of(rows, size, "row", Some(end)))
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
