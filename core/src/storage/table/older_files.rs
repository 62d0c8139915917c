//! Reads a file from before a struct inside a map got further members. DataFusion does that for all but maps.

use std::sync::Arc;

use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::physical_expr_adapter::{
    DefaultPhysicalExprAdapterFactory, PhysicalExprAdapter, PhysicalExprAdapterFactory,
};
use lakeloom_sql::formula::Formula;
use lakeloom_sql::kernels::nested;
use lakeloom_sql::types;

#[derive(Debug)]
pub(super) struct OlderFiles;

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
        let maps_structs = |ty: &DataType| {
            types::map_parts(ty).is_some_and(|(_, to)| types::contains(to, &is_struct))
        };
        let (mut fields, mut maps) = (wanted.fields().to_vec(), Vec::new());
        for field in fields
            .iter_mut()
            .filter(|field| types::contains(field.data_type(), &maps_structs))
        {
            if let Some((_, own)) = stored.fields().find(field.name()) {
                maps.push(std::mem::replace(field, own.clone()));
            }
        }
        let usual = DefaultPhysicalExprAdapterFactory
            .create(Arc::new(Schema::new(fields)), stored.clone())?;
        Ok(Arc::new(OlderFile {
            usual,
            stored,
            maps,
        }))
    }
}

impl PhysicalExprAdapter for OlderFile {
    fn rewrite(&self, expr: Arc<dyn PhysicalExpr>) -> Result<Arc<dyn PhysicalExpr>> {
        let convert = |part: Arc<dyn PhysicalExpr>| {
            let name = part.downcast_ref::<Column>().map(Column::name);
            let Some(field) = self
                .maps
                .iter()
                .find(|field| Some(field.name().as_str()) == name)
            else {
                return Ok(Transformed::no(part));
            };
            let (from, to) = (part.data_type(&self.stored)?, field.data_type().clone());
            let formula = Formula::new("by_name", to.clone(), |to, columns| {
                nested::by_name(&columns[0], to, &|leaf, to| Ok(cast(leaf, to)?))
            });
            let function = formula.into_function(vec![from], to);
            let call = ScalarFunctionExpr::try_new(
                function.into(),
                vec![part],
                &self.stored,
                Arc::default(),
            );
            Ok(Transformed::yes(Arc::new(call?) as _))
        };
        Ok(self.usual.rewrite(expr)?.transform_up(convert)?.data)
    }
}
