//! A column of a relation: a unique id for DataFusion, and all that Spark knows of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::logical_expr::{Expr, ident};

use crate::value::Value;

/// A column of a [`Relation`](super::Relation).
#[derive(Debug, Clone)]
pub struct Column {
    /// Its name in the plan, which no other column has.
    pub id: String,
    /// Its name for the user.
    pub name: String,
    pub ty: DataType,
    /// The alias or full name of its table.
    pub qualifier: Vec<String>,
    /// Whether `*` leaves it out, as it does `_metadata`.
    pub hidden: bool,
    /// Its watermark, if it is an event time or a window of one.
    pub event_time: Option<EventTime>,
    /// The `n` of a table's `CHAR(n)`, to which text is filled up before it is compared with this.
    pub padded_length: Option<usize>,
    /// Whether it is the second `a` of `SELECT a, a`, which does not make that name ambiguous.
    pub is_repeat: bool,
}

/// What a column's watermark is made of.
#[derive(Debug, Clone, Copy)]
pub struct EventTime {
    /// How late a row may come, in microseconds.
    pub delay: i64,
    /// The index, among the stateful operators, of the last join that it has passed.
    pub join: Option<usize>,
}

impl Column {
    /// A visible column with a new id.
    pub fn new(name: impl Into<String>, ty: DataType) -> Self {
        Self {
            id: next_id(),
            name: name.into(),
            ty,
            qualifier: Vec::new(),
            hidden: false,
            event_time: None,
            padded_length: None,
            is_repeat: false,
        }
    }

    /// A hidden column with a new id.
    pub(crate) fn new_hidden(name: &str, ty: DataType) -> Self {
        Self {
            hidden: true,
            ..Self::new(name, ty)
        }
    }

    /// The same column under a new id.
    pub fn copy(&self) -> Self {
        Self {
            id: next_id(),
            ..self.clone()
        }
    }

    /// The expression that reads it.
    pub fn expr(&self) -> Expr {
        ident(&self.id)
    }

    /// Whether `expr` reads it, and does no more.
    pub fn is(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Column(read) if read.name == self.id)
    }

    /// The expression that reads it, with its type.
    pub fn value(&self) -> Value {
        Value::new(self.expr(), self.ty.clone())
    }

    /// Its value as a subquery reads it from the row around it.
    pub(crate) fn outer_value(&self) -> Value {
        let field = Arc::new(Field::new(&self.id, self.ty.clone(), true));
        let read = Expr::OuterReferenceColumn(field, self.reference());
        Value::new(read, self.ty.clone())
    }

    /// The output of a projection that leaves this column as it is.
    pub(super) fn passed_on(&self) -> (Self, Value) {
        (self.clone(), self.value())
    }

    /// Its id, in the form by which DataFusion refers to a column.
    pub(super) fn reference(&self) -> datafusion::common::Column {
        datafusion::common::Column::new_unqualified(&self.id)
    }
}

/// An id that no column has yet. All are of one length, so that the optimizer, which sorts by
/// name, gives the same plan each time.
fn next_id() -> String {
    static NEXT: AtomicU64 = AtomicU64::new(100_000_000);
    format!("c{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
