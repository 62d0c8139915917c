//! Digests, checksums and hashes.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, BinaryArray, Int32Array};
use datafusion::arrow::datatypes::DataType::{self, Binary, Decimal128, Int32, Int64, Map, Utf8};
use datafusion::arrow::datatypes::Decimal128Type;
use datafusion::functions::crypto;
use datafusion::logical_expr::ScalarUDF;
use datafusion_spark::function::hash as spark;

use super::{Args, Function, MANY, scalar};
use crate::diagnostic::Result;
use crate::kernels::{hash, nested};
use crate::types;
use crate::value::Value;

#[rustfmt::skip]
pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("md5", 1..=1, |args| digest(args, crypto::md5(), Utf8)),
        scalar("sha sha1", 1..=1, |args| digest(args, spark::sha1(), Utf8)),
        scalar("sha2", 2..=2, sha2),
        scalar("crc32", 1..=1, |args| digest(args, spark::crc32(), Int64)),
        scalar("xxhash64", 1..=MANY, xxhash64),
        scalar("hash", 1..=MANY, |args| Ok(Value::kernel("hash", args.values, Int32, murmur3))),
    ]
}

fn digest(args: Args, function: Arc<ScalarUDF>, returns: DataType) -> Result<Value> {
    Ok(Value::library(function, [args.bytes(0)?], returns))
}

fn sha2(args: Args) -> Result<Value> {
    let bytes = args.bytes(0)?;
    let bits = args.get(1, &Int32)?;
    Ok(Value::library(spark::sha2(), [bytes, bits], Utf8))
}

fn xxhash64(args: Args) -> Result<Value> {
    let has_map = |value: &Value| types::contains(&value.ty, &|ty| matches!(ty, Map(..)));
    if let Some(index) = args.values.iter().position(has_map) {
        return Err(args.mismatch(index, "a value without a map"));
    }
    let values = args.values.into_iter().map(long_decimals_as_bytes);
    Ok(Value::library(spark::xxhash64(), values, Int64))
}

/// Replaces each decimal of more than 18 digits by the bytes that Spark hashes for it.
fn long_decimals_as_bytes(value: Value) -> Value {
    let ty = types::map_leaves(&value.ty, &|leaf| match leaf {
        Decimal128(19.., _) => Binary,
        _ => leaf.clone(),
    });
    if ty == value.ty {
        return value;
    }
    let name = "long_decimals_as_bytes";
    Value::kernel_with(name, ty.clone(), [value], ty, |ty, columns| {
        nested::convert_leaves(&columns[0], ty, &|decimals, _| {
            let decimals = decimals.as_primitive::<Decimal128Type>();
            let bytes = decimals.iter().map(|value| value.map(hash::shortest_bytes));
            Ok(Arc::new(bytes.collect::<BinaryArray>()))
        })
    })
}

/// A hash of each row, in which the hash of each column is the seed for the next.
fn murmur3(columns: &[ArrayRef]) -> Result<ArrayRef> {
    let hashes = (0..columns[0].len()).map(|row| {
        let mut seed = hash::SEED;
        for column in columns {
            seed = hash::murmur3(column, row, seed)?;
        }
        Ok(Some(seed as i32))
    });
    Ok(Arc::new(hashes.collect::<Result<Int32Array>>()?))
}
