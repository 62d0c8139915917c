//! `explode` and its kin, which make a row of each item.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int32Array, StructArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{NullHandling, UnnestOptions};
use datafusion::logical_expr::LogicalPlan;
use itertools::Itertools;

use super::Resolver;
use super::scope::Scope;
use crate::diagnostic::{At, Result, bail};
use crate::functions::{self, Args, maps, structs};
use crate::kernels::nested::{self, items, ranges};
use crate::relation::{Column, Relation};
use crate::syntax::ast::{Call, Expr, ExprKind};
use crate::types;
use crate::value::Value;

pub(super) struct Generator {
    pub array: Value,
    pub columns: Vec<Column>,
    /// A row with no items stays, with NULLs.
    pub outer: bool,
    /// One item of `array`, and each column as a function of it.
    item: Column,
    values: Vec<Value>,
}

pub fn is_generator(name: &str) -> bool {
    matches!(
        name.trim_end_matches("_outer"),
        "explode" | "posexplode" | "inline"
    ) || matches!(name, "stack" | "json_tuple")
}

impl Resolver<'_> {
    /// None if the expression is not a generator.
    pub(super) fn generator(
        &mut self,
        expr: &Expr,
        scope: &mut Scope,
    ) -> Result<Option<Generator>> {
        match &*expr.kind {
            ExprKind::Call(call) if is_generator(&call.function.name) => {
                self.generator_call(call, scope).map(Some).at(&expr.span)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn generator_call(&mut self, call: &Call, scope: &mut Scope) -> Result<Generator> {
        let name = call.function.name.as_str();
        let args = self.args(
            call,
            &if matches!(name, "stack" | "json_tuple") {
                2..=usize::MAX
            } else {
                1..=1
            },
            scope,
        )?;
        let (mut array, spreads) = match args.ty(0) {
            _ if name == "stack" => (stacked(&args)?, true),
            _ if name == "json_tuple" => (
                functions::make_array(vec![functions::json_tuple(&args)?], self.dialect)?,
                true,
            ),
            DataType::Map(..) => (maps::entries(args.clone())?, true),
            DataType::Null => return Err(args.mismatch(0, "an array or a map")),
            _ => (args.array(0)?.0, name.starts_with("inline")),
        };
        let has_position = name.starts_with("pos");
        if has_position {
            array = numbered(array);
        }
        let DataType::List(element) = &array.ty else {
            return Err(args.mismatch(0, "an array or a map"));
        };
        let item = Column {
            hidden: true,
            ..Column::new("", element.data_type().clone())
        };
        let (mut named, content) = match has_position {
            true => (
                vec![(
                    "pos".to_owned(),
                    structs::member(item.value(), "pos", self.dialect)?,
                )],
                structs::member(item.value(), "col", self.dialect)?,
            ),
            false => (Vec::new(), item.value()),
        };
        match (&content.ty, spreads) {
            (DataType::Struct(_), true) => named.extend(structs::members(&content)?),
            (_, true) => return Err(args.mismatch(0, "an array of structs")),
            (_, false) => named.push(("col".into(), content)),
        }
        let (columns, values) = named
            .into_iter()
            .map(|(name, value)| (Column::new(name, value.ty.clone()), value))
            .unzip();
        Ok(Generator {
            array,
            columns,
            outer: name.ends_with("_outer"),
            item,
            values,
        })
    }
}

impl Generator {
    pub(super) fn explode(array: Value, column: Column) -> Self {
        let item = column.copy();
        Self {
            array,
            columns: vec![column],
            outer: false,
            values: vec![item.value()],
            item,
        }
    }

    pub(super) fn apply(self, rows: Relation) -> Result<Relation> {
        // DataFusion assumes that a unique key stays unique in the rows made here. It cannot see through a kernel.
        let has_keys = rows.plan.exists(|step| {
            Ok(matches!(
                step,
                LogicalPlan::Aggregate(_) | LogicalPlan::Distinct(_) | LogicalPlan::Window(_)
            ))
        })?;
        let kept = |column: &Column| match has_keys {
            true => Value::kernel("repeated", [column.value()], column.ty.clone(), |columns| {
                Ok(columns[0].clone())
            }),
            false => column.value(),
        };
        let before = rows
            .columns
            .iter()
            .map(|column| (column.clone(), kept(column)))
            .collect_vec();
        let nulls = if self.outer {
            NullHandling::PreserveAndExpandEmpty
        } else {
            NullHandling::Drop
        };
        let item = datafusion::common::Column::new_unqualified(&self.item.id);
        rows.extend([(self.item, self.array)])?
            .then(|plan| {
                plan.unnest_column_with_options(
                    item,
                    UnnestOptions::new().with_null_handling(nulls),
                )
            })?
            .project(
                before
                    .into_iter()
                    .chain(self.columns.into_iter().zip(self.values)),
            )
    }
}

/// The values after the first, as so many rows. NULLs fill the last.
fn stacked(args: &Args) -> Result<Value> {
    let (rows, values) = (args.constant_integer(0)?, &args.values[1..]);
    if !(1..=100_000).contains(&rows) {
        bail!(
            Invalid,
            "`stack` starts with a number of rows, from 1 to 100,000"
        );
    }
    let width = values.len().div_ceil(rows as usize);
    let cell = |at: usize| {
        values
            .get(at)
            .cloned()
            .unwrap_or_else(|| Value::null(&DataType::Null))
    };
    for column in 0..width {
        let mut types = values
            .iter()
            .skip(column)
            .step_by(width)
            .map(|value| &value.ty)
            .filter(|ty| !ty.is_null())
            .dedup();
        if let Some((a, b)) = types.next_tuple() {
            bail!(
                Type,
                "a column of `stack` has one type, and this has {} and {}; CAST one of them",
                types::name(a),
                types::name(b)
            );
        }
    }
    let row = |row| {
        structs::make(
            (0..width)
                .map(|column| (format!("col{column}"), cell(row * width + column)))
                .collect(),
        )
    };
    functions::make_array((0..rows as usize).map(row).collect(), args.dialect)
}

/// Pairs each item with its position.
fn numbered(array: Value) -> Value {
    let DataType::List(item) = &array.ty else {
        return array;
    };
    let fields = types::fields([("pos", DataType::Int32), ("col", item.data_type().clone())]);
    Value::kernel_with(
        "numbered",
        fields.clone(),
        [array],
        types::array(DataType::Struct(fields)),
        |fields, columns| {
            let arrays = nested::gather(items(&columns[0]), ranges(&columns[0]))?;
            let positions: Int32Array = ranges(&arrays)
                .into_iter()
                .flatten()
                .flat_map(|row| 0..row.len() as i32)
                .collect();
            let pairs: ArrayRef = Arc::new(StructArray::try_new(
                fields.clone(),
                vec![Arc::new(positions), items(&arrays).clone()],
                None,
            )?);
            nested::gather(&pairs, ranges(&arrays))
        },
    )
}
