//! Functions that the user's Python code has registered.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::DataType;
use parking_lot::Mutex;

use super::Args;
use crate::diagnostic::Result;
use crate::dialect::Dialect;
use crate::formula::{Formula, Nature};
use crate::value::Value;

/// Takes the arguments' columns and the number of rows.
type Run = dyn Fn(&[ArrayRef], usize, Dialect) -> Result<ArrayRef> + Send + Sync;

#[derive(Clone)]
pub struct UserFunction {
    pub returns: DataType,
    /// Changes when the function's results may.
    pub fingerprint: String,
    pub run: Arc<Run>,
}

impl UserFunction {
    pub fn call(self, args: Args) -> Value {
        let formula = Formula::new(
            args.name,
            (self.clone(), args.dialect),
            |(function, dialect), columns| {
                (function.run)(&columns[1..], columns[0].len(), *dialect)
            },
        );
        // The constant tells the number of rows to a function without arguments.
        let values = [Value::literal(true)].into_iter().chain(args.values);
        formula
            .with_nature(Nature::Python)
            .call(values, self.returns)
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

#[derive(Default)]
pub struct UserFunctions(Mutex<HashMap<String, UserFunction>>);

impl UserFunctions {
    pub fn register(&self, name: &str, function: UserFunction) {
        self.0.lock().insert(name.to_lowercase(), function);
    }

    pub fn get(&self, name: &str) -> Option<UserFunction> {
        self.0.lock().get(name).cloned()
    }
}
