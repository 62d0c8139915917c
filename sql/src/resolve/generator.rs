//! Generators: `explode` and its kin, which make a row of each item of an array.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int32Array, StructArray};
use datafusion::arrow::datatypes::{DataType, Fields};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{NullHandling, UnnestOptions};
use datafusion::logical_expr::LogicalPlan;
use itertools::Itertools;

use super::Resolver;
use super::columns::NamedValue;
use super::scope::Scope;
use crate::diagnostic::{At, Result, bail};
use crate::functions::{self, Args, maps, structs};
use crate::kernels::nested::{self, items, ranges};
use crate::relation::{Column, Relation};
use crate::syntax::ast::{Call, Expr, ExprKind};
use crate::types;
use crate::value::Value;

/// A resolved call of a generator, which is yet to become a step of the plan.
pub(super) struct Generator {
    /// The array whose items become rows.
    pub array: Value,
    /// The columns that each new row gains.
    pub columns: Vec<Column>,
    /// Whether a row with no items stays, with NULLs.
    pub is_outer: bool,
    /// The column that holds one item of `array`.
    item: Column,
    /// The value of each of `columns`, computed from `item`.
    values: Vec<Value>,
}

/// Whether the function of this name makes rows, and not one value.
pub fn is_generator(name: &str) -> bool {
    let plain_name = name.strip_suffix("_outer").unwrap_or(name);
    matches!(
        plain_name,
        "explode" | "posexplode" | "inline" | "variant_explode"
    ) || builds_its_array(name)
}

/// Whether a generator takes several arguments, and makes an array of structs of them.
fn builds_its_array(name: &str) -> bool {
    matches!(name, "stack" | "json_tuple")
}

impl Resolver<'_> {
    /// The generator that `expr` calls. None for any other expression.
    pub(super) fn generator(
        &mut self,
        expr: &Expr,
        scope: &mut Scope,
    ) -> Result<Option<Generator>> {
        match &*expr.kind {
            ExprKind::Call(call) if is_generator(&call.function.name) => {
                Ok(Some(self.generator_call(call, scope).at(&expr.span)?))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn generator_call(&mut self, call: &Call, scope: &mut Scope) -> Result<Generator> {
        let name = call.function.name.as_str();
        let arity = if builds_its_array(name) {
            2..=usize::MAX
        } else {
            1..=1
        };
        let args = self.args(call, &arity, scope)?;
        let array = array_to_explode(&args)?;
        let DataType::List(element) = &array.ty else {
            return Err(args.mismatch(0, "an array or a map"));
        };
        let item = Column::new_hidden("", element.data_type().clone());
        let mut columns = Vec::new();
        let mut values = Vec::new();
        for (name, value) in columns_of_item(item.value(), &args)? {
            columns.push(Column::new(name, value.ty.clone()));
            values.push(value);
        }
        Ok(Generator {
            array,
            columns,
            is_outer: name.ends_with("_outer"),
            item,
            values,
        })
    }
}

impl Generator {
    /// A generator that puts each item of `array` into `column`.
    pub(super) fn explode(array: Value, column: Column) -> Self {
        let item = column.copy();
        Self {
            array,
            columns: vec![column],
            is_outer: false,
            values: vec![item.value()],
            item,
        }
    }

    /// The new columns, as items of a SELECT list.
    pub(super) fn named_values(&self) -> Vec<NamedValue> {
        let named = |column: &Column| (column.name.clone(), column.value());
        self.columns.iter().map(named).collect()
    }

    /// Repeats each row for its items, with the new columns after its own.
    pub(super) fn apply(self, rows: Relation) -> Result<Relation> {
        // DataFusion assumes that a unique key stays unique in the rows made here. It cannot see
        // through a kernel.
        let hides_keys = may_have_unique_keys(&rows.plan)?;
        let mut outputs = Vec::new();
        for column in &rows.columns {
            let value = if hides_keys {
                behind_a_kernel(column)
            } else {
                column.value()
            };
            outputs.push((column.clone(), value));
        }
        outputs.extend(self.columns.into_iter().zip(self.values));

        let nulls = if self.is_outer {
            NullHandling::PreserveAndExpandEmpty
        } else {
            NullHandling::Drop
        };
        let options = UnnestOptions::new().with_null_handling(nulls);
        let item = datafusion::common::Column::new_unqualified(&self.item.id);
        rows.extend([(self.item, self.array)])?
            .then(|plan| plan.unnest_column_with_options(item, options))?
            .project(outputs)
    }
}

fn may_have_unique_keys(plan: &LogicalPlan) -> Result<bool> {
    use LogicalPlan::{Aggregate, Distinct, Window};
    Ok(plan.exists(|step| Ok(matches!(step, Aggregate(_) | Distinct(_) | Window(_))))?)
}

/// A column's value, passed through a kernel that changes nothing.
fn behind_a_kernel(column: &Column) -> Value {
    Value::kernel("repeated", [column.value()], column.ty.clone(), |columns| {
        Ok(columns[0].clone())
    })
}

/// The array that a generator's arguments come down to, with one item for each new row.
fn array_to_explode(args: &Args) -> Result<Value> {
    let array = match (args.name.as_str(), args.ty(0)) {
        ("stack", _) => stacked(args)?,
        ("json_tuple", _) => {
            let tuple = functions::json_tuple(args)?;
            functions::make_array(vec![tuple], args.dialect)?
        }
        ("variant_explode" | "variant_explode_outer", _) => functions::variant_entries(args)?,
        (_, DataType::Map(..)) => maps::entries(args.clone())?,
        (_, DataType::Null) => return Err(args.mismatch(0, "an array or a map")),
        _ => {
            let (array, _) = args.array(0)?;
            array
        }
    };
    if args.name.starts_with("pos") {
        Ok(with_positions(array))
    } else {
        Ok(array)
    }
}

/// The new columns that one item of [`array_to_explode`] gives.
fn columns_of_item(mut item: Value, args: &Args) -> Result<Vec<NamedValue>> {
    let name = args.name.as_str();
    let mut named = Vec::new();
    if name.starts_with("pos") {
        let position = structs::member(item.clone(), "pos", args.dialect)?;
        named.push(("pos".to_owned(), position));
        item = structs::member(item, "col", args.dialect)?;
    }
    let is_map = matches!(args.ty(0), DataType::Map(..));
    let spreads_fields = is_map
        || builds_its_array(name)
        || name.starts_with("inline")
        || name.starts_with("variant");
    if !spreads_fields {
        named.push(("col".to_owned(), item));
    } else if matches!(item.ty, DataType::Struct(_)) {
        named.extend(structs::members(&item)?);
    } else {
        return Err(args.mismatch(0, "an array of structs"));
    }
    Ok(named)
}

/// The array for `stack`: the arguments after the first, as so many rows. NULLs fill the last.
fn stacked(args: &Args) -> Result<Value> {
    let height = args.constant_integer(0)?;
    if !(1..=100_000).contains(&height) {
        bail!(
            Invalid,
            "`stack` starts with a number of rows, from 1 to 100,000"
        );
    }
    let height = height as usize;
    let values = &args.values[1..];
    let width = values.len().div_ceil(height);
    for column in 0..width {
        check_stack_column(values.iter().skip(column).step_by(width))?;
    }
    let mut rows = Vec::new();
    for row in 0..height {
        let mut cells = Vec::new();
        for column in 0..width {
            let cell = match values.get(row * width + column) {
                Some(value) => value.clone(),
                None => Value::null(&DataType::Null),
            };
            cells.push((format!("col{column}"), cell));
        }
        rows.push(structs::make(cells));
    }
    functions::make_array(rows, args.dialect)
}

fn check_stack_column<'v>(cells: impl Iterator<Item = &'v Value>) -> Result<()> {
    let types = cells.map(|cell| &cell.ty).filter(|ty| !ty.is_null());
    if let Some((first, second)) = types.dedup().next_tuple() {
        bail!(
            Type,
            "a column of `stack` has one type, and this has {} and {}; CAST one of them",
            types::name(first),
            types::name(second)
        );
    }
    Ok(())
}

/// Makes each item of an array a struct of its position `pos` and its value `col`.
fn with_positions(array: Value) -> Value {
    let DataType::List(item) = &array.ty else {
        return array;
    };
    let fields = types::fields([("pos", DataType::Int32), ("col", item.data_type().clone())]);
    let ty = types::array(DataType::Struct(fields.clone()));
    Value::kernel_with("numbered", fields, [array], ty, number_items)
}

/// The kernel of [`with_positions`].
fn number_items(fields: &Fields, columns: &[ArrayRef]) -> Result<ArrayRef> {
    let arrays = nested::gather(items(&columns[0]), ranges(&columns[0]))?;
    let rows = ranges(&arrays).into_iter().flatten();
    let positions: Int32Array = rows.flat_map(|row| 0..row.len() as i32).collect();
    let members = vec![Arc::new(positions), items(&arrays).clone()];
    let pairs: ArrayRef = Arc::new(StructArray::try_new(fields.clone(), members, None)?);
    nested::gather(&pairs, ranges(&arrays))
}
