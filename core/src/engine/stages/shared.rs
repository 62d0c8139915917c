//! Computes once what a query reads several times, such as a WITH query or a view.
//!
//! The resolver does not copy such a part: each use points at the same steps. Each use becomes the
//! scan of an empty stand-in. Once the query is optimized, those scans tell which columns and rows
//! of the part are wanted, and only those are computed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema};
use datafusion::datasource::empty::EmptyTable;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Operator, TableScan};
use indexmap::IndexMap;
use itertools::Itertools;
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::formula::Nature;
use lakeloom_sql::plan::correlation::{has_subquery, is_correlated};
use lakeloom_sql::plan::scan::{is_scan_of, scan_table};
use lakeloom_sql::value::balanced;

use super::Stages;

use crate::engine::holds_rows;
use crate::engine::plans::{columns, named, project};

/// The parts that a query reads several times. A part may read those before it.
#[derive(Default)]
pub(in crate::engine) struct SharedParts {
    parts: Vec<Part>,
}

struct Part {
    plan: LogicalPlan,
    /// A scan without rows, whose columns are named by their positions in the part.
    stand_in: LogicalPlan,
}

/// What a query needs of a part, in one place.
struct Use {
    /// The positions of the columns that it reads.
    columns: Vec<usize>,
    /// For some positions, a condition on that column alone which all of its rows meet.
    conditions: IndexMap<usize, Expr>,
}

/// Where a step lies in memory, which tells it from an equal one that was written again.
type Address = usize;

impl SharedParts {
    /// Takes the shared parts out of a plan that is not optimized yet.
    pub(in crate::engine) fn split_off(plan: &LogicalPlan) -> Result<(LogicalPlan, Self)> {
        let mut splitter = Splitter {
            repeated: repeated_inputs(plan)?,
            stand_ins: HashMap::new(),
            shared: Self::default(),
        };
        if splitter.repeated.is_empty() {
            return Ok((plan.clone(), Self::default()));
        }
        let rest = splitter.split(plan.clone())?;
        Ok((rest, splitter.shared))
    }

    pub(in crate::engine) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }
}

/// The input of a projection. Every SELECT has one at or near its top.
fn projected_input(step: &LogicalPlan) -> Option<(Address, &LogicalPlan)> {
    match step {
        LogicalPlan::Projection(list) => Some((Arc::as_ptr(&list.input).addr(), &list.input)),
        _ => None,
    }
}

/// The inputs of several projections that cost more than a scan.
fn repeated_inputs(plan: &LogicalPlan) -> Result<HashSet<Address>> {
    let mut seen = HashSet::new();
    let mut repeated = HashSet::new();
    plan.apply_with_subqueries(|step| {
        let Some((address, input)) = projected_input(step) else {
            return Ok(TreeNodeRecursion::Continue);
        };
        if seen.insert(address) {
            return Ok(TreeNodeRecursion::Continue);
        }
        if repeated.contains(&address) || (holds_rows(input)? && !is_correlated(input)) {
            repeated.insert(address);
            return Ok(TreeNodeRecursion::Jump);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(repeated)
}

struct Splitter {
    repeated: HashSet<Address>,
    /// What takes the place of each repeated input that has been met.
    stand_ins: HashMap<Address, LogicalPlan>,
    shared: SharedParts,
}

impl Splitter {
    fn split(&mut self, step: LogicalPlan) -> datafusion::error::Result<LogicalPlan> {
        let address = projected_input(&step).map(|(address, _)| address);
        let repeated = address.filter(|address| self.repeated.contains(address));
        let step = step.map_subqueries(|subquery| self.split(subquery).map(Transformed::yes))?;
        let step = step.data.map_children(|input| match repeated {
            Some(address) => self.stand_in(address, input).map(Transformed::yes),
            None => self.split(input).map(Transformed::yes),
        })?;
        Ok(step.data)
    }

    fn stand_in(
        &mut self,
        address: Address,
        plan: LogicalPlan,
    ) -> datafusion::error::Result<LogicalPlan> {
        if let Some(known) = self.stand_ins.get(&address) {
            return Ok(known.clone());
        }
        let plan = self.split(plan)?;
        let fields = plan.schema().fields().iter().enumerate();
        let fields =
            fields.map(|(index, field)| field.as_ref().clone().with_name(index.to_string()));
        let schema = Arc::new(Schema::new(fields.collect_vec()));
        let stand_in = scan_table(Arc::new(EmptyTable::new(schema)))?;
        let renamed = named(stand_in.clone(), plan.schema())?;
        self.stand_ins.insert(address, renamed.clone());
        self.shared.parts.push(Part { plan, stand_in });
        Ok(renamed)
    }
}

impl Stages {
    /// Computes the `shared` parts, and lets an optimized plan read them.
    pub(super) async fn compute_shared(
        &mut self,
        plan: LogicalPlan,
        shared: SharedParts,
    ) -> Result<LogicalPlan> {
        // What is wanted of a part is known once all that read it are optimized.
        let mut wanted = Vec::<Part>::new();
        for part in shared.parts.into_iter().rev() {
            let mut uses = part.uses_in(&plan)?;
            for reader in &wanted {
                uses.extend(part.uses_in(&reader.plan)?);
            }
            if !uses.is_empty() {
                let plan = self.engine.optimize_to_run(part.narrowed_to(&uses)?)?;
                wanted.push(Part { plan, ..part });
            }
        }
        let mut computed = Vec::new();
        for part in wanted.into_iter().rev() {
            let plan = reading(part.plan, &computed)?;
            let batches = self.execute(plan.clone()).await?;
            let plan = self.keep(&plan, batches).await?.rows;
            computed.push(Part { plan, ..part });
        }
        reading(plan, &computed)
    }
}

impl Part {
    fn scan_in<'a>(&self, step: &'a LogicalPlan) -> Option<&'a TableScan> {
        match step {
            LogicalPlan::TableScan(scan) if is_scan_of(scan, &self.stand_in) => Some(scan),
            _ => None,
        }
    }

    fn uses_in(&self, reader: &LogicalPlan) -> Result<Vec<Use>> {
        let mut uses = Vec::new();
        // The condition of the step before, which is the scan's own if that step was a filter.
        let mut condition = None;
        reader.apply_with_subqueries(|step| {
            if let Some(scan) = self.scan_in(step) {
                uses.push(Use::of(scan, condition.as_ref()));
            }
            condition = match step {
                LogicalPlan::Filter(filter) if self.scan_in(&filter.input).is_some() => {
                    Some(filter.predicate.clone())
                }
                _ => None,
            };
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(uses)
    }

    /// The rows and columns that any of the `uses` may need, under the names of the stand-in.
    fn narrowed_to(&self, uses: &[Use]) -> Result<LogicalPlan> {
        let schema = self.stand_in.schema();
        let mut rows = LogicalPlanBuilder::new(named(self.plan.clone(), schema)?);
        // Conditions on one column each pass further down than their OR as a whole would.
        for position in uses[0].conditions.keys() {
            let alternatives = uses.iter().map(|one| one.conditions.get(position).cloned());
            if let Some(alternatives) = alternatives.collect::<Option<Vec<_>>>() {
                rows = rows.filter(balanced(alternatives, Operator::Or))?;
            }
        }
        let read: BTreeSet<_> = uses.iter().flat_map(|one| &one.columns).collect();
        let all = columns(schema);
        let read = read.into_iter().map(|position| all[*position].clone());
        Ok(rows.project(read)?.build()?)
    }
}

impl Use {
    fn of(scan: &TableScan, condition: Option<&Expr>) -> Self {
        let mut conditions = IndexMap::<usize, Expr>::new();
        for test in condition.into_iter().flat_map(split_conjunction) {
            if let Ok(column) = test.column_refs().into_iter().exactly_one()
                && let Some(position) = position_of(column)
                && Nature::of(test) == Nature::Pure
                && !has_subquery(test)
                && !test.contains_outer()
            {
                let known = conditions.shift_remove(&position);
                let all = known.into_iter().chain([test.clone()]).collect();
                conditions.insert(position, balanced(all, Operator::And));
            }
        }
        let columns = scan.projected_schema.columns();
        Self {
            columns: columns.iter().filter_map(position_of).collect(),
            conditions,
        }
    }
}

fn position_of(column: &Column) -> Option<usize> {
    column.name.parse().ok()
}

/// Lets a plan read the `computed` parts in place of their stand-ins.
fn reading(plan: LogicalPlan, computed: &[Part]) -> Result<LogicalPlan> {
    if computed.is_empty() {
        return Ok(plan);
    }
    let replace = |step: LogicalPlan| {
        let Some(part) = computed.iter().find(|part| part.scan_in(&step).is_some()) else {
            return Ok(Transformed::no(step));
        };
        let schema: &DFSchema = step.schema();
        let rows = project(part.plan.clone(), columns(schema), schema)?;
        Ok(Transformed::yes(rows))
    };
    Ok(plan.transform_up_with_subqueries(replace)?.data)
}
