//! Spark's values, computed on Arrow arrays. Nothing here knows about SQL text or plans.

pub mod calendar;
pub mod cast;
pub mod csv;
pub mod csv_syntax;
pub mod decimal;
pub mod hash;
pub mod interval;
pub mod json;
pub(crate) mod json_path;
pub mod json_syntax;
pub mod nested;
pub mod number;
pub(crate) mod number_format;
pub mod pattern;
pub mod printf;
pub(crate) mod regex;
pub(crate) mod rowwise;
pub mod text;
pub mod wire;
pub(crate) mod xorshift;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, NullBufferBuilder, PrimitiveArray};
use datafusion::arrow::datatypes::{ArrowPrimitiveType, DataType};

use crate::diagnostic::Result;

pub fn build<T: ArrowPrimitiveType>(
    values: impl Iterator<Item = Option<T::Native>>,
    to: &DataType,
) -> ArrayRef {
    let mut nulls = NullBufferBuilder::new(values.size_hint().0);
    let values: Vec<_> = values
        .inspect(|value| nulls.append(value.is_some()))
        .map(Option::unwrap_or_default)
        .collect();
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls.finish()).with_data_type(to.clone()))
}

/// Remembers the last things compiled. A pattern is an argument like any other, yet nearly always constant.
pub struct Latest<T>(RefCell<Vec<(String, Rc<T>)>>);

impl<T> Latest<T> {
    const KEPT: usize = 8;

    const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    fn get(&self, text: &str, compile: fn(&str) -> Result<T>) -> Result<Rc<T>> {
        let mut latest = self.0.borrow_mut();
        if let Some((_, compiled)) = latest.iter().find(|(known, _)| known == text) {
            return Ok(compiled.clone());
        }
        let compiled = Rc::new(compile(text)?);
        latest.truncate(Self::KEPT - 1);
        latest.insert(0, (text.to_owned(), compiled.clone()));
        Ok(compiled)
    }
}
