//! A cache of compiled patterns.
//!
//! A pattern is an argument like any other, yet nearly always constant.

use std::cell::RefCell;
use std::rc::Rc;

use crate::diagnostic::Result;

/// The last few patterns that were compiled, each with its text. The newest comes first.
pub(super) struct PatternCache<T>(RefCell<Vec<(String, Rc<T>)>>);

impl<T> PatternCache<T> {
    const CAPACITY: usize = 8;

    pub(super) const fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    /// The compiled form of `text`, which is compiled now unless the cache has it.
    pub(super) fn get(&self, text: &str, compile: fn(&str) -> Result<T>) -> Result<Rc<T>> {
        let mut entries = self.0.borrow_mut();
        if let Some((_, compiled)) = entries.iter().find(|(known, _)| known == text) {
            return Ok(Rc::clone(compiled));
        }
        let compiled = Rc::new(compile(text)?);
        entries.truncate(Self::CAPACITY - 1);
        entries.insert(0, (text.to_owned(), Rc::clone(&compiled)));
        Ok(compiled)
    }
}
