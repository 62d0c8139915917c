//! Knows a row by a hash of its values, whatever their types.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, UInt64Array};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type, UInt64Type};
use datafusion::common::HashSet;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::logical_expr::{Expr, Operator, lit};
use lakeloom_sql::diagnostic::Result;
use lakeloom_sql::dialect::Dialect;
use lakeloom_sql::formula::Uncompared;
use lakeloom_sql::kernels::json;
use lakeloom_sql::value::{Value, balanced};

use super::extent::Extent;

/// How many of a double's last bits a sum may owe to the order of its terms.
const UNSURE_BITS: u32 = 20;
/// An odd number with well-mixed bits. It is also the hash of NULL.
const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;
/// The most columns whose extents become conditions.
const MAX_EXTENTS: usize = 16;

/// How closely doubles must agree.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Precision {
    Exact,
    /// To about ten digits.
    Rounded,
}

impl Precision {
    /// The fingerprint of each of so many rows.
    pub(super) fn fingerprints(self, columns: &[ArrayRef], rows: usize) -> Result<Vec<u64>> {
        let mut prints = vec![0u64; rows];
        for column in columns {
            // DataFusion leaves the places of NULLs as they are.
            let mut hashes = vec![MIXER; rows];
            create_hashes(
                [self.comparable(column)?],
                &RandomState::default(),
                &mut hashes,
            )?;
            for (print, hash) in prints.iter_mut().zip(hashes) {
                *print = (print.rotate_left(23) ^ hash).wrapping_mul(MIXER);
            }
        }
        Ok(prints)
    }

    /// The same, as an expression.
    pub(super) fn fingerprint_of(self, values: Vec<Value>) -> Value {
        if values.is_empty() {
            return Value::new(lit(0u64), DataType::UInt64);
        }
        Value::kernel_with(
            "fingerprint",
            self,
            values,
            DataType::UInt64,
            |precision, columns| {
                let prints = precision.fingerprints(columns, columns[0].len())?;
                Ok(Arc::new(UInt64Array::from(prints)))
            },
        )
    }

    fn comparable(self, column: &ArrayRef) -> Result<ArrayRef> {
        // DataFusion's hash of a nested value does not tell where its NULLs are.
        if column.data_type().is_nested() {
            let keep_nulls = true;
            return Ok(Arc::new(json::write(column, keep_nulls, Dialect::STORAGE)?));
        }
        if !column.data_type().is_floating() {
            return Ok(column.clone());
        }
        let doubles = cast(column, &DataType::Float64)?;
        let bits = doubles
            .as_primitive::<Float64Type>()
            .unary(|double| self.bits(double));
        Ok(Arc::<UInt64Array>::new(bits))
    }

    fn bits(self, double: f64) -> u64 {
        // All NaNs are one value, and so are both zeros.
        let bits = if double.is_nan() {
            f64::NAN
        } else {
            double + 0.0
        }
        .to_bits();
        match self {
            Self::Exact => bits,
            Self::Rounded => (bits + (1 << (UNSURE_BITS - 1))) >> UNSURE_BITS,
        }
    }
}

/// Some rows, to be found again by the same values.
pub(super) struct RowSet {
    precision: Precision,
    prints: HashSet<u64>,
    extents: Vec<Extent>,
}

impl RowSet {
    pub(super) fn new(precision: Precision, width: usize) -> Self {
        Self {
            precision,
            prints: HashSet::new(),
            extents: vec![Extent::Listed(Vec::new()); width],
        }
    }

    pub(super) fn of(precision: Precision, columns: &[ArrayRef], rows: usize) -> Result<Self> {
        let mut set = Self::new(precision, columns.len());
        set.add(columns, rows)?;
        Ok(set)
    }

    pub(super) fn add(&mut self, columns: &[ArrayRef], rows: usize) -> Result<()> {
        let prints = self.precision.fingerprints(columns, rows)?;
        let known = self.prints.len();
        self.prints.reserve(rows);
        self.prints.extend(prints);
        if self.prints.len() > known {
            for (extent, column) in self.extents.iter_mut().zip(columns) {
                extent.widen(column)?;
            }
        }
        Ok(())
    }

    /// How many different rows it has.
    pub(super) fn size(&self) -> usize {
        self.prints.len()
    }

    /// The condition that `values` are those of one of the rows. None if there is no row.
    pub(super) fn condition(self, values: Vec<Value>) -> Option<Expr> {
        if self.prints.is_empty() {
            return None;
        }
        let mut tests: Vec<_> = values
            .iter()
            .zip(self.extents)
            .filter_map(|(value, extent)| extent.condition(value.expr.clone()))
            .take(MAX_EXTENTS)
            .collect();
        if !values.is_empty() {
            let identity = self.prints.iter().fold(0, |all, print| all ^ print);
            let test = Value::kernel_with(
                "is_traced",
                (identity, Uncompared(self.prints)),
                [self.precision.fingerprint_of(values)],
                DataType::Boolean,
                |(_, Uncompared(known)), columns| {
                    let prints = columns[0].as_primitive::<UInt64Type>();
                    let is_known = |print| known.contains(&print);
                    Ok(Arc::new(BooleanArray::from_unary(prints, is_known)))
                },
            );
            tests.push(test.expr);
        }
        Some(balanced(tests, Operator::And))
    }
}
