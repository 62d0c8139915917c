//! Reads a file from before a struct inside a map got further members. DataFusion does that for all but maps.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{ScalarUDF, Volatility};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_expr_adapter::{
    DefaultPhysicalExprAdapterFactory, PhysicalExprAdapter, PhysicalExprAdapterFactory,
};

use crate::sql::kernels::Kernel;
use crate::sql::types;

#[derive(Debug)]
pub struct OlderFiles;

#[derive(Debug)]
struct OlderFile {
    usual: Arc<dyn PhysicalExprAdapter>,
    stored: SchemaRef,
    /// The table's columns that are converted here.
    maps: Vec<FieldRef>,
}

impl PhysicalExprAdapterFactory for OlderFiles {
    fn create(&self, wanted: SchemaRef, stored: SchemaRef) -> Result<Arc<dyn PhysicalExprAdapter>> {
        let is_struct = |ty: &DataType| matches!(ty, DataType::Struct(_));
        let maps_structs = |ty: &DataType| types::map_parts(ty).is_some_and(|(_, to)| types::contains(to, &is_struct));
        let (mut fields, mut maps) = (wanted.fields().to_vec(), Vec::new());
        for field in fields.iter_mut().filter(|field| types::contains(field.data_type(), &maps_structs)) {
            if let Some((_, own)) = stored.fields().find(field.name()) {
                maps.push(std::mem::replace(field, own.clone()));
            }
        }
        let usual = DefaultPhysicalExprAdapterFactory.create(Arc::new(Schema::new(fields)), stored.clone())?;
        Ok(Arc::new(OlderFile { usual, stored, maps }))
    }
}

impl PhysicalExprAdapter for OlderFile {
    fn rewrite(&self, expr: Arc<dyn PhysicalExpr>) -> Result<Arc<dyn PhysicalExpr>> {
        let convert = |part: Arc<dyn PhysicalExpr>| {
            let name = part.downcast_ref::<Column>().map(Column::name);
            let Some(field) = self.maps.iter().find(|field| Some(field.name().as_str()) == name) else {
                return Ok(Transformed::no(part));
            };
            let (from, to) = (part.data_type(&self.stored)?, field.data_type().clone());
            let run = Box::new(move |columns: &[ArrayRef]| Ok(by_name(&columns[0], &to)?));
            let kernel =
                Kernel::new("by_name".into(), vec![from], field.data_type().clone(), Volatility::Immutable, run);
            let call =
                ScalarFunctionExpr::try_new(ScalarUDF::from(kernel).into(), vec![part], &self.stored, Arc::default());
            Ok(Transformed::yes(Arc::new(call?) as _))
        };
        Ok(self.usual.rewrite(expr)?.transform_up(convert)?.data)
    }
}

/// A member that `values` lack is NULL.
fn by_name(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let nulls = values.nulls().cloned();
    Ok(match to {
        DataType::Struct(members) if let Some(own) = values.as_struct_opt() => {
            let member = |field: &FieldRef| match own.column_by_name(field.name()) {
                Some(values) => by_name(values, field.data_type()),
                None => Ok(new_null_array(field.data_type(), own.len())),
            };
            Arc::new(StructArray::try_new(members.clone(), members.iter().map(member).collect::<Result<_>>()?, nulls)?)
        }
        DataType::List(item) if let Some(own) = values.as_list_opt::<i32>() => Arc::new(ListArray::try_new(
            item.clone(),
            own.offsets().clone(),
            by_name(own.values(), item.data_type())?,
            nulls,
        )?),
        DataType::Map(entry, is_sorted)
            if let (DataType::Struct(sides), Some(own)) = (entry.data_type(), values.as_map_opt()) =>
        {
            let columns = own.entries().columns().iter().zip(sides).map(|(own, side)| by_name(own, side.data_type()));
            let entries = StructArray::try_new(sides.clone(), columns.collect::<Result<_>>()?, None)?;
            Arc::new(MapArray::try_new(entry.clone(), own.offsets().clone(), entries, nulls, *is_sorted)?)
        }
        _ => cast(values, to)?,
    })
}
