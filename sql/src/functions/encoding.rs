//! Bytes to and from text, and hashes.

use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use data_encoding::BASE32;
use datafusion::arrow::array::{AsArray, BinaryArray, Int32Array};
use datafusion::arrow::datatypes::DataType::*;
use datafusion::arrow::datatypes::Decimal128Type;
use datafusion::functions::crypto;
use datafusion_spark::function as spark;
use itertools::Itertools;

use super::{Args, Function, MANY, conditional, rowwise, scalar};
use crate::diagnostic::{Result, bail};
use crate::kernels::{hash, nested, number};
use crate::types;
use crate::value::Value;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
/// Spark breaks Base64 into lines of 76 characters, as MIME does.
const BASE64_LINE_BYTES: usize = 57;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("base64", 1..=1, to_base64),
        scalar("unbase64", 1..=1, |args| {
            rowwise!(
                args.or_fail("the text is not Base64"),
                |text: Text| -> Bytes {
                    BASE64
                        .decode(text.replace(
                            |c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c),
                            "",
                        ))
                        .ok()
                }
            )
        }),
        scalar("to_base32", 1..=1, |args| {
            rowwise!(args, |bytes: Bytes| -> Text { Some(BASE32.encode(bytes)) })
        }),
        scalar("from_base32", 1..=1, |args| {
            rowwise!(
                args.or_fail("the text is not Base32"),
                |text: Bytes| -> Bytes { BASE32.decode(text).ok() }
            )
        }),
        scalar("hex", 1..=1, to_hex),
        scalar("unhex", 1..=1, |args| {
            rowwise!(args, |text: Text| -> Bytes { number::unhex(text) })
        }),
        scalar("to_binary try_to_binary", 1..=2, |args| {
            rowwise!(
                args.or(1, "hex").or_fail("the text is not in that format"),
                |text: Text, format: Text| -> Bytes {
                    match format.to_lowercase().as_str() {
                        "hex" => number::unhex(text),
                        "base64" => strict_base64(text),
                        "utf-8" | "utf8" => Some(text.as_bytes().to_vec()),
                        _ => None,
                    }
                }
            )
        }),
        scalar("encode", 2..=2, |args| {
            let args = args
                .checked(1, Charset::named)?
                .or_fail("the character set cannot hold the text");
            rowwise!(args, |text: Text, name: Text| -> Result<Bytes> {
                Ok(Charset::named(name)?.encode(text))
            })
        }),
        scalar("decode", 2..=MANY, |args| {
            if args.count() > 2 {
                conditional::decode(args)
            } else {
                decode(args)
            }
        }),
        scalar("is_valid_utf8", 1..=1, |args| {
            rowwise!(args, |bytes: Bytes| -> Bool {
                Some(str::from_utf8(bytes).is_ok())
            })
        }),
        scalar("make_valid_utf8", 1..=1, |args| {
            rowwise!(args, |bytes: Bytes| -> Text {
                Some(String::from_utf8_lossy(bytes))
            })
        }),
        scalar("validate_utf8 try_validate_utf8", 1..=1, |args| {
            rowwise!(
                args.or_fail("the bytes are not UTF-8"),
                |bytes: Bytes| -> Text { str::from_utf8(bytes).ok() }
            )
        }),
        scalar("md5", 1..=1, |args| {
            Ok(Value::library(crypto::md5(), [args.bytes(0)?], Utf8))
        }),
        scalar("sha sha1", 1..=1, |args| {
            Ok(Value::library(spark::hash::sha1(), [args.bytes(0)?], Utf8))
        }),
        scalar("sha2", 2..=2, |args| {
            Ok(Value::library(
                spark::hash::sha2(),
                [args.bytes(0)?, args.get(1, &Int32)?],
                Utf8,
            ))
        }),
        scalar("crc32", 1..=1, |args| {
            Ok(Value::library(
                spark::hash::crc32(),
                [args.bytes(0)?],
                Int64,
            ))
        }),
        scalar("xxhash64", 1..=MANY, |args| {
            if let Some(map) = args
                .values
                .iter()
                .position(|value| types::contains(&value.ty, &|ty| matches!(ty, Map(..))))
            {
                return Err(args.mismatch(map, "a value without a map"));
            }
            Ok(Value::library(
                spark::hash::xxhash64(),
                args.values.into_iter().map(long_decimals_as_bytes),
                Int64,
            ))
        }),
        scalar("hash", 1..=MANY, |args| {
            Ok(Value::kernel("hash", args.values, Int32, |columns| {
                let row = |row| {
                    columns
                        .iter()
                        .try_fold(hash::SEED, |seed, column| hash::murmur3(column, row, seed))
                };
                Ok(Arc::new(
                    (0..columns[0].len())
                        .map(|at| Ok(Some(row(at)? as i32)))
                        .collect::<Result<Int32Array>>()?,
                ))
            }))
        }),
    ]
}

/// White space may stand anywhere but inside the padding, which is whole or left out.
fn strict_base64(text: &str) -> Option<Vec<u8>> {
    let compact = text.split_whitespace().join("");
    let padding = text.find('=').map_or("", |start| text[start..].trim_end());
    if !padding.is_empty()
        && (padding.contains(char::is_whitespace) || !compact.len().is_multiple_of(4))
    {
        return None;
    }
    BASE64.decode(compact).ok()
}

fn long_decimals_as_bytes(value: Value) -> Value {
    let ty = types::map_leaves(&value.ty, &|ty| {
        if matches!(ty, Decimal128(19.., _)) {
            Binary
        } else {
            ty.clone()
        }
    });
    if ty == value.ty {
        return value;
    }
    Value::kernel_with(
        "long_decimals_as_bytes",
        ty.clone(),
        [value],
        ty,
        |ty, columns| {
            nested::convert_leaves(&columns[0], ty, &|decimals, _| {
                let bytes = decimals
                    .as_primitive::<Decimal128Type>()
                    .iter()
                    .map(|value| value.map(hash::shortest_bytes));
                Ok(Arc::new(bytes.collect::<BinaryArray>()))
            })
        },
    )
}

pub(crate) fn to_base64(args: Args) -> Result<Value> {
    rowwise!(args, |bytes: Bytes| -> Text {
        Some(
            bytes
                .chunks(BASE64_LINE_BYTES)
                .map(|line| BASE64.encode(line))
                .join("\r\n"),
        )
    })
}

pub(crate) fn to_hex(args: Args) -> Result<Value> {
    match args.ty(0).is_numeric() {
        true => rowwise!(args, |number: Long| -> Text { Some(format!("{number:X}")) }),
        false => rowwise!(args, |bytes: Bytes| -> Text {
            Some(number::hex(bytes).to_uppercase())
        }),
    }
}

pub(super) fn decode(args: Args) -> Result<Value> {
    let args = args
        .checked(1, Charset::named)?
        .or_fail("the bytes are not in that character set");
    rowwise!(args, |bytes: Bytes, name: Text| -> Result<Text> {
        Ok(Charset::named(name)?.decode(bytes))
    })
}

/// The ones that Spark allows. `encoding_rs` follows the web, which writes no UTF-16 and has no true Latin-1.
enum Charset {
    Utf8,
    /// One byte for each character up to this one.
    Narrow(u8),
    Utf16 {
        little_endian: bool,
        marked: bool,
    },
}

impl Charset {
    fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "utf-8" => Self::Utf8,
            "us-ascii" => Self::Narrow(0x7f),
            "iso-8859-1" => Self::Narrow(0xff),
            name @ ("utf-16" | "utf-16be" | "utf-16le") => Self::Utf16 {
                little_endian: name.ends_with("le"),
                marked: name == "utf-16",
            },
            "utf-32" => bail!(Unsupported, "the character set UTF-32 is not supported"),
            _ => bail!(
                Invalid,
                "'{name}' is none of UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE and UTF-16LE"
            ),
        })
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf8 => Some(text.into()),
            Self::Narrow(last) => text
                .chars()
                .map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last))
                .collect(),
            Self::Utf16 {
                little_endian,
                marked,
            } => {
                let units = (marked && !text.is_empty())
                    .then_some(0xfeff)
                    .into_iter()
                    .chain(text.encode_utf16());
                Some(
                    units
                        .flat_map(if little_endian {
                            u16::to_le_bytes
                        } else {
                            u16::to_be_bytes
                        })
                        .collect(),
                )
            }
        }
    }

    fn decode(self, bytes: &[u8]) -> Option<String> {
        match self {
            Self::Utf8 => String::from_utf8(bytes.to_vec()).ok(),
            Self::Narrow(last) => bytes
                .iter()
                .map(|byte| (*byte <= last).then_some(char::from(*byte)))
                .collect(),
            Self::Utf16 { little_endian, .. } => {
                let (text, _, malformed) = if little_endian {
                    encoding_rs::UTF_16LE
                } else {
                    encoding_rs::UTF_16BE
                }
                .decode(bytes);
                (!malformed).then(|| text.into_owned())
            }
        }
    }
}
