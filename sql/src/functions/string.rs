//! Functions of text and bytes.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StringArray};
use datafusion::arrow::datatypes::DataType::*;
use datafusion::functions::{string, unicode};
use datafusion::logical_expr::Operator;
use datafusion::scalar::ScalarValue;
use datafusion_spark::function as spark;
use itertools::Itertools;

use super::{Args, Function, MANY, collection, conditional, operators, rowwise, scalar};
use crate::diagnostic::{Kind, Result, bail};
use crate::kernels::nested;
use crate::syntax::ast::BinaryOp;
use crate::types;
use crate::value::Value;

/// The longest text that one call may make out of a short one.
const MAX_LENGTH: usize = 1 << 24;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("upper ucase", 1..=1, |args| {
            args.library(string::upper(), &[Utf8], Utf8)
        }),
        scalar("lower lcase", 1..=1, |args| {
            args.library(string::lower(), &[Utf8], Utf8)
        }),
        scalar("initcap", 1..=1, |args| {
            rowwise!(args, |text: Text| -> Text {
                Some(text.split(' ').map(capitalize).join(" "))
            })
        }),
        scalar(
            "length len char_length character_length",
            1..=1,
            |args| match args.ty(0) {
                Binary => rowwise!(args, |bytes: Bytes| -> Int { Some(bytes.len() as i32) }),
                _ => args.library(unicode::character_length(), &[Utf8], Int32),
            },
        ),
        scalar("octet_length bit_length", 1..=1, |args| {
            let (bits, ty) = (
                if args.name == "bit_length" { 8 } else { 1 },
                if *args.ty(0) == Binary { Binary } else { Utf8 },
            );
            rowwise!(args.with([args.get(0, &ty)?]), [bits] |bytes: Bytes| -> Int { (bytes.len() as i32).checked_mul(bits) })
        }),
        scalar("concat", 0..=MANY, concat),
        scalar("concat_ws", 1..=MANY, |args| {
            concat_with_separator(args.or(1, ScalarValue::Null))
        }),
        scalar("elt", 2..=MANY, |args| {
            let ty = if args.values[1..].iter().all(|value| value.ty == Binary) {
                Binary
            } else {
                Utf8
            };
            let choices = collection::make_array(
                args.with(args.values[1..].to_vec()).all(&[ty])?,
                args.dialect,
            )?;
            let index = operators::binary(
                args.get(0, &Int32)?,
                BinaryOp::Subtract,
                Value::literal(1),
                args.dialect,
            )?;
            collection::element(args.call(
                if args.dialect.ansi { "[]" } else { "get" },
                [choices, index],
            ))
        }),
        scalar("substring substr", 2..=3, |args| part(args.or(2, i32::MAX))),
        scalar("left", 2..=2, |args| {
            part(args.call(
                "left",
                [args.value(0), Value::literal(1), args.get(1, &Int32)?],
            ))
        }),
        scalar("right", 2..=2, |args| {
            rowwise!(args, |text: Text, length: Int| -> Text {
                Some(substring(text, length.saturating_neg(), length))
            })
        }),
        scalar("overlay", 3..=4, |args| {
            if (args.ty(0), args.ty(1)) == (&Binary, &Binary) {
                return rowwise!(args.or(3, -1), |bytes: Bytes,
                                                 new: Bytes,
                                                 start: Int,
                                                 length: Int|
                 -> Bytes {
                    let end =
                        start.saturating_add(if length < 0 { new.len() as i32 } else { length });
                    Some(
                        [
                            slice(bytes, 1, start.saturating_sub(1)),
                            new,
                            slice(bytes, end, i32::MAX),
                        ]
                        .concat(),
                    )
                });
            }
            rowwise!(args.or(3, -1), |text: Text,
                                      new: Text,
                                      start: Int,
                                      length: Int|
             -> Text {
                let end = start.saturating_add(if length < 0 {
                    new.chars().count() as i32
                } else {
                    length
                });
                Some(
                    [
                        substring(text, 1, start.saturating_sub(1)),
                        new,
                        substring(text, end, i32::MAX),
                    ]
                    .concat(),
                )
            })
        }),
        scalar("trim ltrim rtrim", 1..=2, |mut args| {
            args.values.reverse();
            trim(args)
        }),
        scalar("btrim", 1..=2, trim),
        scalar("lpad rpad", 2..=3, pad),
        scalar("repeat", 2..=2, repeat),
        scalar("space", 1..=1, |args| {
            repeat(args.call("repeat", [Value::literal(" "), args.value(0)]))
        }),
        scalar("reverse", 1..=1, |args| match args.ty(0) {
            List(_) => collection::rearrange(args, |_, items| items.reverse()),
            Binary => rowwise!(args, |bytes: Bytes| -> Bytes {
                Some(bytes.iter().rev().copied().collect_vec())
            }),
            _ => args.library(unicode::reverse(), &[Utf8], Utf8),
        }),
        scalar("replace", 2..=3, |args| {
            rowwise!(args.or(2, ""), |text: Text, old: Text, new: Text| -> Text {
                Some(if old.is_empty() {
                    text.to_owned()
                } else {
                    text.replace(old, new)
                })
            })
        }),
        scalar("translate", 3..=3, |args| {
            args.library(unicode::translate(), &[Utf8], Utf8)
        }),
        scalar("instr", 2..=4, |args| {
            rowwise!(args.or(2, 1).or(3, 1), |text: Text,
                                              part: Text,
                                              start: Int,
                                              occurrence: Int|
             -> Int {
                let all = text
                    .char_indices()
                    .map(|(at, _)| at)
                    .chain([text.len()])
                    .zip(1..)
                    .filter(|(at, _)| text[*at..].starts_with(part));
                let (mut all, skipped) = (
                    all.map(|(_, position)| position),
                    usize::try_from(occurrence).ok()?.checked_sub(1)?,
                );
                let last = text.chars().count() as i32 + 1 + start.min(0);
                Some(
                    match start {
                        0 => None,
                        1.. => all
                            .by_ref()
                            .filter(|position| *position >= start)
                            .nth(skipped),
                        _ => all
                            .take_while(|position| *position <= last)
                            .collect_vec()
                            .into_iter()
                            .nth_back(skipped),
                    }
                    .unwrap_or(0),
                )
            })
        }),
        scalar("locate position", 2..=3, |args| {
            let args = args.or(2, 1);
            let start = conditional::coalesce(
                args.call("coalesce", [args.get(2, &Int32)?, Value::literal(0)]),
            )?;
            rowwise!(
                args.with([args.value(0), args.value(1), start]),
                |part: Text, text: Text, start: Int| -> Int {
                    let rest = substring(text, start, i32::MAX);
                    let found = rest.find(part).filter(|_| start > 0);
                    Some(found.map_or(0, |at| {
                        if part.is_empty() {
                            1
                        } else {
                            start + rest[..at].chars().count() as i32
                        }
                    }))
                }
            )
        }),
        scalar("find_in_set", 2..=2, |args| {
            rowwise!(args, |item: Text, list: Text| -> Int {
                Some(
                    list.split(',')
                        .position(|it| it == item)
                        .map_or(0, |at| at as i32 + 1),
                )
            })
        }),
        scalar("contains", 2..=2, |args| {
            args.library(string::contains(), &[Utf8], Boolean)
        }),
        scalar("startswith", 2..=2, |args| {
            args.library(string::starts_with(), &[Utf8], Boolean)
        }),
        scalar("endswith", 2..=2, |args| {
            args.library(string::ends_with(), &[Utf8], Boolean)
        }),
        scalar("levenshtein", 2..=3, |args| {
            rowwise!(args.or(2, i32::MAX), |a: Text, b: Text, most: Int| -> Int {
                Some(strsim::levenshtein(a, b) as i32)
                    .filter(|it| *it <= most)
                    .or(Some(-1))
            })
        }),
        scalar("jaro_winkler_similarity", 2..=2, |args| {
            rowwise!(args, |a: Text, b: Text| -> Double {
                Some(strsim::jaro_winkler(a, b))
            })
        }),
        scalar("luhn_check", 1..=1, |args| {
            rowwise!(args, |text: Text| -> Bool {
                let weighted = text
                    .chars()
                    .rev()
                    .zip([1, 2].into_iter().cycle())
                    .map(|(c, weight)| Some(c.to_digit(10)? * weight));
                Some(
                    !text.is_empty()
                        && weighted
                            .map(|it| it.map(|it| it / 10 + it % 10))
                            .sum::<Option<u32>>()
                            .is_some_and(|sum| sum % 10 == 0),
                )
            })
        }),
        scalar("mask", 1..=5, mask),
        scalar("quote", 1..=1, |args| {
            rowwise!(args, |text: Text| -> Text {
                Some(format!("'{}'", text.replace('\'', r"\'")))
            })
        }),
        scalar("sentences", 1..=3, sentences),
        scalar("soundex", 1..=1, |args| {
            args.library(spark::string::soundex(), &[Utf8], Utf8)
        }),
        scalar("ascii", 1..=1, |args| {
            args.library(string::ascii(), &[Utf8], Int32)
        }),
        scalar("char chr", 1..=1, |args| {
            rowwise!(args, |code: Long| -> Text {
                Some(String::from_iter(
                    (code >= 0).then_some(char::from(code as u8)),
                ))
            })
        }),
        scalar("substring_index", 3..=3, |args| {
            rowwise!(args, |text: Text, separator: Text, count: Int| -> Text {
                // Unlike in `split`, separators may overlap.
                let mut found = text
                    .char_indices()
                    .map(|(at, _)| at)
                    .filter(|at| text[*at..].starts_with(separator));
                Some(match count {
                    _ if separator.is_empty() => "",
                    0 => "",
                    1.. => found.nth(count as usize - 1).map_or(text, |at| &text[..at]),
                    _ => found
                        .nth_back(count.unsigned_abs() as usize - 1)
                        .map_or(text, |at| &text[at + separator.len()..]),
                })
            })
        }),
        scalar("split_part", 3..=3, |args| {
            rowwise!(args, |text: Text,
                            separator: Text,
                            part: Int|
             -> Result<Text> {
                split_part(text, separator, part)
            })
        }),
    ]
}

fn bounded(length: usize) -> Result<usize> {
    if length > MAX_LENGTH {
        bail!(
            Limit,
            "the text would be longer than {MAX_LENGTH} characters"
        );
    }
    Ok(length)
}

fn capitalize(word: &str) -> String {
    let mut chars = word.chars();
    chars
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(chars.flat_map(char::to_lowercase))
        .collect()
}

fn repeat(args: Args) -> Result<Value> {
    rowwise!(args, |text: Text, times: Int| -> Result<Text> {
        bounded(text.len().saturating_mul(times.max(0) as usize))
            .map(|_| Some(text.repeat(times.max(0) as usize)))
    })
}

/// From where to where, counted from 0. `start` counts from 1, or from the end if it is negative.
fn stretch(start: i32, length: i32, size: impl Fn() -> usize) -> (usize, usize) {
    let start = if start < 0 {
        size() as i64 + i64::from(start)
    } else {
        i64::from(start.max(1)) - 1
    };
    (
        start.max(0) as usize,
        (start + i64::from(length.max(0))).clamp(0, i32::MAX.into()) as usize,
    )
}

fn part(args: Args) -> Result<Value> {
    match args.ty(0) {
        Binary => {
            rowwise!(args, |bytes: Bytes, start: Int, length: Int| -> Bytes {
                Some(slice(bytes, start, length))
            })
        }
        _ => rowwise!(args, |text: Text, start: Int, length: Int| -> Text {
            Some(substring(text, start, length))
        }),
    }
}

fn slice(bytes: &[u8], start: i32, length: i32) -> &[u8] {
    let (start, end) = stretch(start, length, || bytes.len());
    &bytes[start.min(bytes.len())..end.min(bytes.len())]
}

pub(crate) fn substring(text: &str, start: i32, length: i32) -> &str {
    let (start, end) = stretch(start, length, || text.chars().count());
    let offset = |chars: usize| {
        text.char_indices()
            .nth(chars)
            .map_or(text.len(), |(offset, _)| offset)
    };
    &text[offset(start)..offset(end)]
}

fn concat(args: Args) -> Result<Value> {
    if args.values.iter().any(|value| matches!(value.ty, List(_))) {
        return collection::concat(args.values, args.dialect);
    }
    let ty = if args.count() > 0 && args.values.iter().all(|value| value.ty == Binary) {
        Binary
    } else {
        Utf8
    };
    let parts = args.all(&[ty])?.into_iter();
    Ok(parts
        .reduce(|joined, part| joined.apply(Operator::StringConcat, part))
        .unwrap_or_else(|| Value::literal("")))
}

/// Capitals, small letters, digits and the rest each have their sign. NULL keeps them as they are.
fn mask(args: Args) -> Result<Value> {
    let args = args
        .or(1, "X")
        .or(2, "x")
        .or(3, "n")
        .or(4, ScalarValue::Null);
    let args = (0..args.count()).try_fold(args, |args, index| args.exactly(index, &Utf8))?;
    let mut signs = [None; 4];
    for (sign, index) in signs.iter_mut().zip(1..) {
        if !args.is_null_constant(index) {
            let one = args.constant_text(index)?.chars().exactly_one().ok();
            *sign = Some(args.place(
                index,
                one.ok_or_else(|| Kind::Invalid.error("a sign of `mask` is one character")),
            )?);
        }
    }
    rowwise!(args.with([args.value(0)]).named(&format!("mask{signs:?}")), [signs] |text: Text| -> Text {
        let class =
            |c: char| [c.is_uppercase(), c.is_lowercase(), c.is_numeric()].iter().position(|is| *is).unwrap_or(3);
        Some(text.chars().map(|c| signs[class(c)].unwrap_or(c)).collect::<String>())
    })
}

fn sentences(args: Args) -> Result<Value> {
    args.with([args.value(0)])
        .kernel(&[Utf8], types::array(types::array(Utf8)), |columns| {
            let (mut words, mut sentences, mut rows) = (Vec::new(), Vec::new(), Vec::new());
            for text in columns[0].as_string::<i32>() {
                let (before, tokens) = (
                    sentences.len(),
                    text.unwrap_or_default().split_whitespace().collect_vec(),
                );
                for sentence in tokens.split_inclusive(|token| token.ends_with(['.', '!', '?'])) {
                    let own = sentence
                        .iter()
                        .map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()))
                        .filter(|it| !it.is_empty());
                    sentences.push(Some(own.map(|word| words.push(word)).count()));
                }
                rows.push(text.map(|_| sentences.len() - before));
            }
            nested::lists(
                nested::lists(Arc::new(StringArray::from(words)) as ArrayRef, &sentences)?,
                &rows,
            )
        })
}

/// Skips NULLs, and takes the items of arrays.
fn concat_with_separator(args: Args) -> Result<Value> {
    if !args.values.iter().any(|value| matches!(value.ty, List(_))) {
        return args.library(string::concat_ws(), &[Utf8], Utf8);
    }
    let wanted = |value: &Value| {
        if matches!(value.ty, List(_)) {
            types::array(Utf8)
        } else {
            Utf8
        }
    };
    let wanted = [Utf8]
        .into_iter()
        .chain(args.values[1..].iter().map(wanted))
        .collect_vec();
    args.kernel(&wanted, Utf8, |columns| {
        let lists = columns[1..].iter().map(|it| {
            if it.data_type().is_nested() {
                Ok(it.clone())
            } else {
                nested::zip_columns(std::slice::from_ref(it))
            }
        });
        let lists: Vec<_> = lists
            .map_ok(|list| {
                (
                    nested::items(&list).as_string::<i32>().clone(),
                    nested::ranges(&list),
                )
            })
            .try_collect()?;
        let joined = columns[0]
            .as_string::<i32>()
            .iter()
            .enumerate()
            .map(|(row, separator)| {
                let parts = lists.iter().flat_map(|(texts, ranges)| {
                    ranges[row]
                        .clone()
                        .unwrap_or_default()
                        .map(move |at| (texts, at))
                });
                Some(
                    parts
                        .filter(|(texts, at)| texts.is_valid(*at))
                        .map(|(texts, at)| texts.value(at))
                        .join(separator?),
                )
            });
        Ok(Arc::new(joined.collect::<StringArray>()))
    })
}

fn trim(args: Args) -> Result<Value> {
    let function = match args.name.as_str() {
        "ltrim" => string::ltrim(),
        "rtrim" => string::rtrim(),
        _ => string::btrim(),
    };
    args.or(1, " ").library(function, &[Utf8], Utf8)
}

fn pad(args: Args) -> Result<Value> {
    let on_left = args.name == "lpad";
    if *args.ty(0) == Binary && args.values.get(2).is_none_or(|filler| filler.ty == Binary) {
        return rowwise!(args.or(2, "\0"), [on_left] |bytes: Bytes, length: Int, filler: Bytes| -> Result<Bytes> {
            let kept = &bytes[..bytes.len().min(bounded(length.max(0) as usize)?)];
            let filler = filler.iter().copied().cycle().take(length.max(0) as usize - kept.len()).collect_vec();
            Ok(Some(if on_left { [&filler, kept] } else { [kept, &filler] }.concat()))
        });
    }
    rowwise!(args.or(2, " "), [on_left] |text: Text, length: Int, filler: Text| -> Result<Text> {
        let missing = bounded(length.max(0) as usize)?.saturating_sub(text.chars().count());
        let (text, filler) = (substring(text, 1, length), filler.chars().cycle().take(missing).collect::<String>());
        Ok(Some(if on_left { filler + text } else { text.to_owned() + &filler }))
    })
}

fn split_part<'a>(text: &'a str, separator: &str, part: i32) -> Result<Option<&'a str>> {
    let parts = if separator.is_empty() {
        vec![text]
    } else {
        text.split(separator).collect()
    };
    let index = match part {
        0 => bail!(
            Data,
            "`split_part` counts parts from 1, or from -1 at the end"
        ),
        1.. => Some(part as usize - 1),
        _ => parts.len().checked_sub(part.unsigned_abs() as usize),
    };
    Ok(Some(
        index
            .and_then(|index| parts.get(index).copied())
            .unwrap_or(""),
    ))
}
