//! Our own code over whole arrays, as a function of DataFusion's.
//!
//! The optimizer takes equal expressions for one. So a formula is a plain `fn`, which can capture nothing, beside the
//! data that it holds, and two are equal only if both their code and their data are. Their hashes differ in the same
//! way, because DataFusion's search for common subexpressions goes by a function's hash and name alone.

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
use crate::kernels::text::to_text;
use crate::types;
use crate::value::Value;

pub type Run<Held> = fn(&Held, &[ArrayRef]) -> Result<ArrayRef>;

/// What the optimizer and an incremental refresh may assume of a formula.
/// Each allows less than the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Nature {
    /// The same arguments give the same value.
    Pure,
    /// The same, but it fails on some values, so it must not run where a condition has ruled them out.
    Fallible,
    /// It is run for its failure, and so is never optimized away.
    Assertion,
    /// Its value depends on a seed or on a row's position.
    Random,
    /// The user's Python code.
    Python,
}

impl Nature {
    /// In ANSI mode, most functions fail on some values.
    pub(crate) fn in_dialect(dialect: Dialect) -> Self {
        if dialect.ansi {
            Self::Fallible
        } else {
            Self::Pure
        }
    }

    /// The one that allows least, among the formulas of an expression.
    pub fn of(expr: &Expr) -> Self {
        let mut least = Self::Pure;
        let mut pending = vec![expr];
        while let Some(part) = pending.pop() {
            least = least.max(Formula::of(part).map_or(Self::Pure, |formula| formula.nature));
            let push = |child| {
                pending.push(child);
                Ok(TreeNodeRecursion::Continue)
            };
            part.apply_children(push).ok();
        }
        least
    }

    fn volatility(self) -> Volatility {
        match self {
            Self::Pure | Self::Fallible => Volatility::Immutable,
            Self::Assertion | Self::Random | Self::Python => Volatility::Volatile,
        }
    }
}

/// Held only for a message, such as the place of an error. It makes no formula differ from another.
pub struct Aside<T>(pub T);

impl<T> PartialEq for Aside<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Hash for Aside<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// Code with its data, whatever the data's type.
trait Body: Any + Send + Sync {
    fn run(&self, columns: &[ArrayRef]) -> Result<ArrayRef>;
    fn holds_the_same(&self, other: &dyn Body) -> bool;
    fn hash_held(&self, state: &mut dyn Hasher);
}

struct Closure<Held> {
    held: Held,
    run: Run<Held>,
}

impl<Held: PartialEq + Hash + Send + Sync + 'static> Body for Closure<Held> {
    fn run(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        (self.run)(&self.held, columns)
    }

    fn holds_the_same(&self, other: &dyn Body) -> bool {
        (other as &dyn Any)
            .downcast_ref::<Self>()
            .is_some_and(|other| self.held == other.held)
    }

    fn hash_held(&self, mut state: &mut dyn Hasher) {
        self.held.hash(&mut state);
    }
}

/// Makes an error of a NULL that comes from arguments that are not NULL.
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Failure {
    pub cause: &'static str,
    /// Shows the arguments.
    pub dialect: Dialect,
}

pub struct Formula {
    pub name: String,
    pub nature: Nature,
    /// Where its code is written. The addresses of functions cannot be compared.
    written_at: &'static Location<'static>,
    body: Box<dyn Body>,
    failure: Option<Failure>,
}

impl Formula {
    #[track_caller]
    pub fn new<Held: PartialEq + Hash + Send + Sync + 'static>(
        name: impl Into<String>,
        held: Held,
        run: Run<Held>,
    ) -> Self {
        Self {
            name: name.into(),
            nature: Nature::Pure,
            written_at: Location::caller(),
            body: Box::new(Closure { held, run }),
            failure: None,
        }
    }

    pub(crate) fn with_nature(self, nature: Nature) -> Self {
        Self { nature, ..self }
    }

    pub(crate) fn with_failure(self, failure: Option<Failure>) -> Self {
        Self { failure, ..self }
    }

    pub fn call(self, args: impl IntoIterator<Item = Value>, returns: DataType) -> Value {
        let (args, takes) = args.into_iter().map(|arg| (arg.expr, arg.ty)).unzip();
        Value::new(
            self.into_function(takes, returns.clone()).call(args),
            returns,
        )
    }

    pub fn into_function(self, takes: Vec<DataType>, returns: DataType) -> ScalarUDF {
        let mark = if self.failure.is_some() { "!" } else { "" };
        // Stored progress has this form in the keys of a stream's aggregate.
        let shown = format!("{}{mark}<{}>", self.name, types::name(&returns));
        let signature = Signature::variadic_any(self.nature.volatility());
        Kernel {
            formula: self,
            shown,
            takes,
            returns,
            signature,
        }
        .into()
    }

    /// The formula that this node of an expression calls.
    pub fn of(expr: &Expr) -> Option<&Self> {
        let Expr::ScalarFunction(call) = expr else {
            return None;
        };
        Some(&call.func.inner().downcast_ref::<Kernel>()?.formula)
    }

    fn run(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let result = self.body.run(columns)?;
        let Some(Failure { cause, dialect }) = self.failure.filter(|_| result.null_count() > 0)
        else {
            return Ok(result);
        };
        let has_failed = |row: &usize| {
            result.is_null(*row) && columns.iter().all(|column| column.is_valid(*row))
        };
        let Some(row) = (0..result.len()).find(has_failed) else {
            return Ok(result);
        };
        let mut shown = Vec::new();
        for column in columns {
            shown.push(format!(
                "{:.80}",
                to_text(&column.slice(row, 1), dialect)?.value(0)
            ));
        }
        bail!(
            Data,
            "{cause}, in `{}` of {}",
            self.name,
            shown.join(" and ")
        )
    }
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.written_at == other.written_at
            && self.name == other.name
            && self.nature == other.nature
            && self.failure == other.failure
            && self.body.holds_the_same(&*other.body)
    }
}

/// A formula whose types are settled.
#[derive(PartialEq)]
struct Kernel {
    formula: Formula,
    shown: String,
    takes: Vec<DataType>,
    returns: DataType,
    signature: Signature,
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.shown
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
        let is_constant = self.signature.volatility == Volatility::Immutable
            && call
                .args
                .iter()
                .all(|arg| matches!(arg, ColumnarValue::Scalar(_)));
        let rows = if is_constant { 1 } else { call.number_rows };
        let result = self
            .formula
            .run(&arguments(call.args, &self.takes, rows)?)?;
        if is_constant {
            return Ok(ColumnarValue::Scalar(ScalarValue::try_from_array(
                &result, 0,
            )?));
        }
        Ok(ColumnarValue::Array(result))
    }
}

/// To learn whether a condition rejects the rows that an outer join pads, the optimizer tries it on a NULL of no type.
pub fn arguments(
    args: Vec<ColumnarValue>,
    types: &[DataType],
    rows: usize,
) -> datafusion::error::Result<Vec<ArrayRef>> {
    let typed = |(arg, ty): (ColumnarValue, &DataType)| {
        if arg.data_type().is_null() {
            Ok(new_null_array(ty, rows))
        } else {
            arg.into_array(rows)
        }
    };
    args.into_iter().zip(types).map(typed).collect()
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Formula {
            written_at,
            nature,
            failure,
            body,
            ..
        } = &self.formula;
        (&self.shown, written_at, nature, failure, &self.takes).hash(state);
        body.hash_held(state);
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}
