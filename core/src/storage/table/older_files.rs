//! Reads a file from before a struct inside a map got further members. DataFusion does that for
//! all but maps.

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

/// The maker of an [`OlderFile`] for each file of a scan.
#[derive(Debug)]
pub(super) struct OlderFiles;

/// The adapter of a scan's expressions to the columns that one file has.
#[derive(Debug)]
struct OlderFile {
    /// DataFusion's own adapter, to which the `maps` seem to have the file's types.
    usual: Arc<dyn PhysicalExprAdapter>,
    /// The columns of the file.
    stored: SchemaRef,
    /// The table's columns that are converted here.
    maps: Vec<FieldRef>,
}

impl PhysicalExprAdapterFactory for OlderFiles {
    fn create(&self, wanted: SchemaRef, stored: SchemaRef) -> Result<Arc<dyn PhysicalExprAdapter>> {
        let mut fields = wanted.fields().to_vec();
        let mut maps = Vec::new();
        for field in &mut fields {
            if types::contains(field.data_type(), &is_map_of_structs)
                && let Some((_, own)) = stored.fields().find(field.name())
            {
                maps.push(std::mem::replace(field, own.clone()));
            }
        }
        let for_usual = Arc::new(Schema::new(fields));
        let usual = DefaultPhysicalExprAdapterFactory.create(for_usual, stored.clone())?;
        Ok(Arc::new(OlderFile {
            usual,
            stored,
            maps,
        }))
    }
}

impl PhysicalExprAdapter for OlderFile {
    fn rewrite(&self, expr: Arc<dyn PhysicalExpr>) -> Result<Arc<dyn PhysicalExpr>> {
        let adapted = self.usual.rewrite(expr)?;
        Ok(adapted.transform_up(|part| self.convert(part))?.data)
    }
}

impl OlderFile {
    /// Converts `part` to the table's type, member by member, if it is one of the `maps`.
    fn convert(&self, part: Arc<dyn PhysicalExpr>) -> Result<Transformed<Arc<dyn PhysicalExpr>>> {
        let Some(column) = part.downcast_ref::<Column>() else {
            return Ok(Transformed::no(part));
        };
        let Some(field) = self.maps.iter().find(|field| field.name() == column.name()) else {
            return Ok(Transformed::no(part));
        };
        let from = part.data_type(&self.stored)?;
        let to = field.data_type().clone();
        let formula = Formula::new("by_name", to.clone(), |to, columns| {
            nested::by_name(&columns[0], to, &|leaf, to| Ok(cast(leaf, to)?))
        });
        let function = formula.into_function(vec![from], to).into();
        let call = ScalarFunctionExpr::try_new(function, vec![part], &self.stored, Arc::default())?;
        Ok(Transformed::yes(Arc::new(call)))
    }
}

/// Whether `ty` is a map with a struct somewhere in its values.
fn is_map_of_structs(ty: &DataType) -> bool {
    let is_struct = |ty: &DataType| matches!(ty, DataType::Struct(_));
    types::map_parts(ty).is_some_and(|(_, values)| types::contains(values, &is_struct))
}
