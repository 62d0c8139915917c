//! Our own code over whole arrays, as a function of DataFusion's.
//!
//! The optimizer takes equal expressions for one. So a formula is a plain `fn`, which can capture
//! nothing, beside the data that it holds, and two are equal only if both their code and their data
//! are. Their hashes differ in the same way, because DataFusion's search for common subexpressions
//! goes by a function's hash and name alone.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::Location;

use datafusion::arrow::array::{Array, ArrayRef, new_null_array};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::scalar::ScalarValue;

use crate::diagnostic::{Result, bail};
use crate::dialect::Dialect;
use crate::kernels::calendar::Zone;
use crate::kernels::text::to_text;
use crate::types;
use crate::value::Value;

/// The code of a formula: from the data that it holds and its argument columns to its result.
pub type FormulaFn<Held> = fn(&Held, &[ArrayRef]) -> Result<ArrayRef>;

/// What the optimizer and an incremental refresh may assume of a formula.
/// Each allows less than the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Nature {
    /// The same arguments give the same value.
    Pure,
    /// It also fails on some values, so it must not run where a condition has ruled them out.
    Fallible,
    /// It is never optimized away or moved, as one that is run for its failure must not be.
    Assertion,
    /// Its value depends on a seed or on a row's position.
    Random,
    /// It runs the user's Python code.
    Python,
}

impl Nature {
    /// The nature of most functions: in ANSI mode, they fail on some values.
    pub(crate) fn in_dialect(dialect: Dialect) -> Self {
        if dialect.ansi {
            Self::Fallible
        } else {
            Self::Pure
        }
    }

    /// The nature that allows least, among the formulas of an expression.
    pub fn of(expr: &Expr) -> Self {
        let mut strictest = Self::Pure;
        let mut pending = vec![expr];
        while let Some(node) = pending.pop() {
            if let Some(formula) = Formula::of(node) {
                strictest = strictest.max(formula.nature);
            }
            let push = |child| {
                pending.push(child);
                Ok(TreeNodeRecursion::Continue)
            };
            node.apply_children(push).ok();
        }
        strictest
    }

    fn volatility(self) -> Volatility {
        match self {
            Self::Pure | Self::Fallible => Volatility::Immutable,
            Self::Assertion | Self::Random | Self::Python => Volatility::Volatile,
        }
    }
}

/// How a formula's result follows its first argument, while the others stay. Files are skipped by it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trend {
    Unknown,
    /// It is a number that Spark takes for equal.
    Level,
    /// It never falls as the argument rises.
    Rising,
    /// It may fall where clocks are set back, but not from one time to another that is
    /// [`Self::DAYS`] later.
    RisingOverDays,
}

impl Trend {
    /// No zone has ever set its clocks back by more than a day.
    pub(crate) const DAYS: i64 = 2;

    /// The trend of a result that rises with the clocks of a zone.
    pub(crate) fn with_clocks_of(zone: Zone) -> Self {
        match zone {
            Zone::Offset(_) => Self::Rising,
            Zone::Region(_) => Self::RisingOverDays,
        }
    }
}

/// Held data that makes no formula differ from another, such as the place for an error message.
pub struct Uncompared<T>(pub T);

impl<T> PartialEq for Uncompared<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Hash for Uncompared<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// A [`Closure`], whatever the type of its data.
trait AnyClosure: Any + Send + Sync {
    fn run(&self, columns: &[ArrayRef]) -> Result<ArrayRef>;
    fn holds_the_same(&self, other: &dyn AnyClosure) -> bool;
    fn hash_held(&self, state: &mut dyn Hasher);
}

/// Code with the data that it holds.
struct Closure<Held> {
    held: Held,
    run: FormulaFn<Held>,
}

impl<Held: PartialEq + Hash + Send + Sync + 'static> AnyClosure for Closure<Held> {
    fn run(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        (self.run)(&self.held, columns)
    }

    fn holds_the_same(&self, other: &dyn AnyClosure) -> bool {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        other.is_some_and(|other| self.held == other.held)
    }

    fn hash_held(&self, mut state: &mut dyn Hasher) {
        self.held.hash(&mut state);
    }
}

/// The error that a formula raises where it gives NULL for arguments that are not NULL.
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Failure {
    /// The start of the message.
    pub cause: &'static str,
    /// The dialect in which the message shows the arguments.
    pub dialect: Dialect,
}

/// A function from columns to a column, with what the optimizer must know about it.
pub struct Formula {
    pub name: String,
    pub nature: Nature,
    pub(crate) trend: Trend,
    /// Where its code is written. The addresses of functions cannot be compared.
    written_at: &'static Location<'static>,
    closure: Box<dyn AnyClosure>,
    failure: Option<Failure>,
}

impl Formula {
    /// A pure formula. The place of the call identifies `run`.
    #[track_caller]
    pub fn new<Held: PartialEq + Hash + Send + Sync + 'static>(
        name: impl Into<String>,
        held: Held,
        run: FormulaFn<Held>,
    ) -> Self {
        Self {
            name: name.into(),
            nature: Nature::Pure,
            trend: Trend::Unknown,
            written_at: Location::caller(),
            closure: Box::new(Closure { held, run }),
            failure: None,
        }
    }

    pub fn with_nature(self, nature: Nature) -> Self {
        Self { nature, ..self }
    }

    pub(crate) fn with_trend(self, trend: Trend) -> Self {
        Self { trend, ..self }
    }

    pub(crate) fn with_failure(self, failure: Option<Failure>) -> Self {
        Self { failure, ..self }
    }

    /// The expression that applies the formula to `args`.
    pub fn call(self, args: impl IntoIterator<Item = Value>, returns: DataType) -> Value {
        let (args, takes) = args.into_iter().map(|arg| (arg.expr, arg.ty)).unzip();
        let function = self.into_function(takes, returns.clone());
        Value::new(function.call(args), returns)
    }

    /// The formula as a function of DataFusion's, with these argument and result types.
    pub fn into_function(self, takes: Vec<DataType>, returns: DataType) -> ScalarUDF {
        let mark = if self.failure.is_some() { "!" } else { "" };
        // Stored progress has this form in the keys of a stream's aggregate.
        let display_name = format!("{}{mark}<{}>", self.name, types::name(&returns));
        let signature = Signature::variadic_any(self.nature.volatility());
        ScalarUDF::from(TypedFormula {
            formula: self,
            display_name,
            takes,
            returns,
            signature,
        })
    }

    /// The formula that this node of an expression calls.
    pub fn of(expr: &Expr) -> Option<&Self> {
        let Expr::ScalarFunction(call) = expr else {
            return None;
        };
        let typed = call.func.inner().downcast_ref::<TypedFormula>()?;
        Some(&typed.formula)
    }

    fn run(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let result = self.closure.run(columns)?;
        if let Some(Failure { cause, dialect }) = self.failure
            && let Some(row) = first_failed_row(columns, &result)
        {
            let values = show_row(columns, row, dialect)?;
            bail!(Data, "{cause}, in `{}` of {values}", self.name);
        }
        Ok(result)
    }
}

/// The first row whose result is NULL although none of its arguments is.
fn first_failed_row(columns: &[ArrayRef], result: &ArrayRef) -> Option<usize> {
    if result.null_count() == 0 {
        return None;
    }
    let has_all_arguments = |row| columns.iter().all(|column| column.is_valid(row));
    (0..result.len()).find(|&row| result.is_null(row) && has_all_arguments(row))
}

/// The values of one row for a message, each cut to 80 characters.
fn show_row(columns: &[ArrayRef], row: usize, dialect: Dialect) -> Result<String> {
    let mut values = Vec::new();
    for column in columns {
        let text = to_text(&column.slice(row, 1), dialect)?;
        values.push(format!("{:.80}", text.value(0)));
    }
    Ok(values.join(" and "))
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.written_at == other.written_at
            && self.name == other.name
            && self.nature == other.nature
            && self.failure == other.failure
            && self.closure.holds_the_same(&*other.closure)
    }
}

/// A formula whose types are settled.
#[derive(PartialEq)]
struct TypedFormula {
    formula: Formula,
    /// The name in plans, which tells the result type too.
    display_name: String,
    takes: Vec<DataType>,
    returns: DataType,
    signature: Signature,
}

impl ScalarUDFImpl for TypedFormula {
    fn name(&self) -> &str {
        &self.display_name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::error::Result<DataType> {
        Ok(self.returns.clone())
    }

    fn invoke_with_args(
        &self,
        call: ScalarFunctionArgs,
    ) -> datafusion::error::Result<ColumnarValue> {
        let is_scalar = |arg: &ColumnarValue| matches!(arg, ColumnarValue::Scalar(_));
        let is_immutable = self.signature.volatility == Volatility::Immutable;
        let is_constant = is_immutable && call.args.iter().all(is_scalar);
        let rows = if is_constant { 1 } else { call.number_rows };
        let columns = arguments(call.args, &self.takes, rows)?;
        let result = self.formula.run(&columns)?;
        if is_constant {
            let constant = ScalarValue::try_from_array(&result, 0)?;
            return Ok(ColumnarValue::Scalar(constant));
        }
        Ok(ColumnarValue::Array(result))
    }
}

impl Eq for TypedFormula {}

impl Hash for TypedFormula {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.display_name.hash(state);
        self.formula.written_at.hash(state);
        self.formula.nature.hash(state);
        self.formula.failure.hash(state);
        self.takes.hash(state);
        self.formula.closure.hash_held(state);
    }
}

impl fmt::Debug for TypedFormula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.display_name)
    }
}

/// The arguments of a call as arrays. A NULL of no type takes its declared type.
///
/// To learn whether a condition rejects the rows that an outer join pads, the optimizer tries it on
/// such a NULL.
pub fn arguments(
    args: Vec<ColumnarValue>,
    types: &[DataType],
    rows: usize,
) -> datafusion::error::Result<Vec<ArrayRef>> {
    let to_array = |(arg, ty): (ColumnarValue, &DataType)| {
        if arg.data_type().is_null() {
            Ok(new_null_array(ty, rows))
        } else {
            arg.into_array(rows)
        }
    };
    args.into_iter().zip(types).map(to_array).collect()
}
