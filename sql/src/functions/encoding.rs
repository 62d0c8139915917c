//! Bytes to and from text.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use data_encoding::BASE32;
use itertools::Itertools;

use super::{Args, Function, MANY, conditional, rowwise, scalar};
use crate::diagnostic::{Result, bail};
use crate::kernels::number;
use crate::value::Value;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);
/// The bytes in one line of Base64. Spark breaks it into lines of 76 characters, as MIME does.
const BASE64_LINE_BYTES: usize = 57;
const BYTE_ORDER_MARK: u16 = 0xfeff;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("base64", 1..=1, to_base64),
        scalar("unbase64", 1..=1, from_base64),
        scalar("to_base32", 1..=1, to_base32),
        scalar("from_base32", 1..=1, from_base32),
        scalar("hex", 1..=1, to_hex),
        scalar("unhex", 1..=1, from_hex),
        scalar("to_binary try_to_binary", 1..=2, to_binary),
        scalar("encode", 2..=2, encode),
        scalar("decode", 2..=MANY, decode_or_choose),
        scalar("is_valid_utf8", 1..=1, is_valid_utf8),
        scalar("make_valid_utf8", 1..=1, make_valid_utf8),
        scalar("validate_utf8 try_validate_utf8", 1..=1, validate_utf8),
    ]
}

pub(super) fn to_base64(args: Args) -> Result<Value> {
    rowwise!(args, fn(bytes: Bytes) -> Text {
        let mut lines = bytes.chunks(BASE64_LINE_BYTES).map(|line| BASE64.encode(line));
        Some(lines.join("\r\n"))
    })
}

/// `unbase64`, which skips every character outside the alphabet.
fn from_base64(args: Args) -> Result<Value> {
    rowwise!(args.or_fail("the text is not Base64"), fn(text: Text) -> Bytes {
        let is_foreign = |c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c);
        BASE64.decode(text.replace(is_foreign, "")).ok()
    })
}

fn to_base32(args: Args) -> Result<Value> {
    rowwise!(args, fn(bytes: Bytes) -> Text { Some(BASE32.encode(bytes)) })
}

fn from_base32(args: Args) -> Result<Value> {
    let args = args.or_fail("the text is not Base32");
    rowwise!(args, fn(text: Bytes) -> Bytes { BASE32.decode(text).ok() })
}

pub(super) fn to_hex(args: Args) -> Result<Value> {
    if args.ty(0).is_numeric() {
        rowwise!(args, fn(number: Long) -> Text { Some(format!("{number:X}")) })
    } else {
        rowwise!(args, fn(bytes: Bytes) -> Text { Some(number::hex(bytes).to_uppercase()) })
    }
}

fn from_hex(args: Args) -> Result<Value> {
    rowwise!(args, fn(text: Text) -> Bytes { number::unhex(text) })
}

fn to_binary(args: Args) -> Result<Value> {
    let args = args.or(1, "hex").or_fail("the text is not in that format");
    rowwise!(args, fn(text: Text, format: Text) -> Bytes {
        match format.to_lowercase().as_str() {
            "hex" => number::unhex(text),
            "base64" => strict_base64(text),
            "utf-8" | "utf8" => Some(text.as_bytes().to_vec()),
            _ => None,
        }
    })
}

/// Decodes Base64 in which white space may stand anywhere but inside the padding, which is whole
/// or left out.
fn strict_base64(text: &str) -> Option<Vec<u8>> {
    let compact = text.split_whitespace().join("");
    if let Some(start) = text.find('=') {
        let padding = text[start..].trim_end();
        if padding.contains(char::is_whitespace) || !compact.len().is_multiple_of(4) {
            return None;
        }
    }
    BASE64.decode(compact).ok()
}

fn encode(args: Args) -> Result<Value> {
    let args = args.checked(1, Charset::named)?;
    let args = args.or_fail("the character set cannot hold the text");
    rowwise!(args, fn(text: Text, charset: Text) -> Result<Bytes> {
        Ok(Charset::named(charset)?.encode(text))
    })
}

/// `decode`, which is two unrelated functions that the number of arguments tells apart.
fn decode_or_choose(args: Args) -> Result<Value> {
    if args.count() > 2 {
        conditional::decode(args)
    } else {
        decode(args)
    }
}

pub(super) fn decode(args: Args) -> Result<Value> {
    let args = args.checked(1, Charset::named)?;
    let args = args.or_fail("the bytes are not in that character set");
    rowwise!(args, fn(bytes: Bytes, charset: Text) -> Result<Text> {
        Ok(Charset::named(charset)?.decode(bytes))
    })
}

fn is_valid_utf8(args: Args) -> Result<Value> {
    rowwise!(args, fn(bytes: Bytes) -> Bool { Some(str::from_utf8(bytes).is_ok()) })
}

fn make_valid_utf8(args: Args) -> Result<Value> {
    rowwise!(args, fn(bytes: Bytes) -> Text { Some(String::from_utf8_lossy(bytes)) })
}

fn validate_utf8(args: Args) -> Result<Value> {
    let args = args.or_fail("the bytes are not UTF-8");
    rowwise!(args, fn(bytes: Bytes) -> Text { str::from_utf8(bytes).ok() })
}

/// A character set that Spark allows.
///
/// `encoding_rs` follows the web, which writes no UTF-16 and has no true Latin-1.
enum Charset {
    Utf8,
    /// One byte for each character up to this one.
    SingleByte(u8),
    /// Big-endian UTF-16 that is written with a byte order mark.
    Utf16,
    Utf16BigEndian,
    Utf16LittleEndian,
}

impl Charset {
    fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "utf-8" => Self::Utf8,
            "us-ascii" => Self::SingleByte(0x7f),
            "iso-8859-1" => Self::SingleByte(0xff),
            "utf-16" => Self::Utf16,
            "utf-16be" => Self::Utf16BigEndian,
            "utf-16le" => Self::Utf16LittleEndian,
            "utf-32" => bail!(Unsupported, "the character set UTF-32 is not supported"),
            _ => bail!(
                Invalid,
                "'{name}' is none of UTF-8, US-ASCII, ISO-8859-1, UTF-16, UTF-16BE and UTF-16LE"
            ),
        })
    }

    /// The bytes of a text, if this set has all of its characters.
    fn encode(self, text: &str) -> Option<Vec<u8>> {
        let units = text.encode_utf16();
        match self {
            Self::Utf8 => Some(text.into()),
            Self::SingleByte(last) => text
                .chars()
                .map(|c| u8::try_from(c).ok().filter(|byte| *byte <= last))
                .collect(),
            Self::Utf16 if text.is_empty() => Some(Vec::new()),
            Self::Utf16 => {
                let marked = std::iter::once(BYTE_ORDER_MARK).chain(units);
                Some(marked.flat_map(u16::to_be_bytes).collect())
            }
            Self::Utf16BigEndian => Some(units.flat_map(u16::to_be_bytes).collect()),
            Self::Utf16LittleEndian => Some(units.flat_map(u16::to_le_bytes).collect()),
        }
    }

    /// The text of some bytes, if they are well formed.
    fn decode(self, bytes: &[u8]) -> Option<String> {
        let utf16 = match self {
            Self::Utf8 => return String::from_utf8(bytes.to_vec()).ok(),
            Self::SingleByte(last) if bytes.iter().any(|byte| *byte > last) => return None,
            Self::SingleByte(_) => return Some(bytes.iter().copied().map(char::from).collect()),
            Self::Utf16 | Self::Utf16BigEndian => encoding_rs::UTF_16BE,
            Self::Utf16LittleEndian => encoding_rs::UTF_16LE,
        };
        let (text, _, is_malformed) = utf16.decode(bytes);
        if is_malformed {
            return None;
        }
        Some(text.into_owned())
    }
}
