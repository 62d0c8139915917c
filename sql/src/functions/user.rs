//! Functions that the user's Python code has registered.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::iter::once;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::DataType;
use parking_lot::Mutex;

use super::Args;
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::formula::{Formula, Nature};
use crate::value::Value;

/// The code that computes a column, from the arguments' columns and the number of rows.
type Compute = dyn Fn(&[ArrayRef], usize, Dialect) -> Result<ArrayRef> + Send + Sync;

/// A function that the user has written. It equals only its own clones.
#[derive(Clone)]
pub struct UserFunction {
    pub returns: DataType,
    /// A text that changes when the function's results may.
    pub fingerprint: String,
    pub run: Arc<Compute>,
}

impl UserFunction {
    pub fn call(self, args: Args) -> Value {
        let held = (self.clone(), args.dialect);
        let formula = Formula::new(args.name, held, |(function, dialect), columns| {
            let rows = columns[0].len();
            (function.run)(&columns[1..], rows, *dialect)
        });
        // The constant tells the number of rows to a function without arguments.
        let values = once(Value::literal(true)).chain(args.values);
        let formula = formula.with_nature(Nature::Python);
        formula.call(values, self.returns)
    }
}

impl Hash for UserFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.run).cast::<()>().hash(state);
    }
}

impl PartialEq for UserFunction {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.run, &other.run)
    }
}

/// The registered functions, by their names in lower case.
#[derive(Default)]
pub struct UserFunctions(Mutex<HashMap<String, UserFunction>>);

impl UserFunctions {
    pub fn register(&self, name: &str, function: UserFunction) {
        self.0.lock().insert(name.to_lowercase(), function);
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    pub fn get(&self, name: &str) -> Option<UserFunction> {
        self.0.lock().get(name).cloned()
    }
}
