//! LIKE and regular expressions.

use datafusion::arrow::datatypes::DataType::Utf8;
use datafusion::logical_expr::{Expr, Like};

use super::string::substring;
use super::{Args, Function, rowwise, scalar};
use crate::diagnostic::{Kind, Result, bail};
use crate::kernels::regex;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("like ilike", 2..=3, like),
        scalar("rlike regexp regexp_like", 2..=2, |args| {
            rowwise!(checked(args)?, |text: Text,
                                      pattern: Text|
             -> Result<Bool> {
                Ok(Some(regex::get(pattern, text)?.is_match(text)?))
            })
        }),
        scalar("split", 2..=3, |args| {
            rowwise!(checked(args)?.or(2, -1), |text: Text,
                                                pattern: Text,
                                                limit: Int|
             -> Result<Texts> {
                regex::split(pattern, text, limit).map(Some)
            })
        }),
        scalar("regexp_replace", 3..=4, |args| {
            let args = checked(args)?.or(3, 1);
            if !args.is_null_constant(3) && args.constant_integer(3)? < 1 {
                return args.place(
                    3,
                    Err(Kind::Invalid.error("`regexp_replace` counts positions from 1")),
                );
            }
            rowwise!(args, |text: Text,
                            pattern: Text,
                            replacement: Text,
                            start: Int|
             -> Result<Text> {
                let kept = substring(text, 1, start.saturating_sub(1));
                Ok(Some(
                    kept.to_owned()
                        + &regex::replace_all(pattern, &text[kept.len()..], replacement)?,
                ))
            })
        }),
        scalar("regexp_extract", 2..=3, |args| {
            rowwise!(checked(args)?.or(2, 1), |text: Text,
                                               pattern: Text,
                                               group: Int|
             -> Result<Text> {
                regex::matches(pattern, text)?
                    .next()
                    .map_or(Ok(""), |found| regex::group(&found?, group))
                    .map(Some)
            })
        }),
        scalar("regexp_extract_all", 2..=3, |args| {
            rowwise!(checked(args)?.or(2, 1), |text: Text,
                                               pattern: Text,
                                               group: Int|
             -> Result<Texts> {
                regex::matches(pattern, text)?
                    .map(|found| regex::group(&found?, group))
                    .collect::<Result<Vec<_>>>()
                    .map(Some)
            })
        }),
        scalar("regexp_substr", 2..=2, |args| {
            rowwise!(checked(args)?, |text: Text,
                                      pattern: Text|
             -> Result<Text> {
                Ok(regex::get(pattern, text)?
                    .find(text)?
                    .map(|found| found.as_str())
                    .filter(|it| !it.is_empty()))
            })
        }),
        scalar("regexp_count", 2..=2, |args| {
            rowwise!(checked(args)?, |text: Text, pattern: Text| -> Result<Int> {
                regex::matches(pattern, text)?
                    .try_fold(0, |count, found| found.map(|_| count + 1))
                    .map(Some)
            })
        }),
        scalar("regexp_instr", 2..=3, |args| {
            rowwise!(
                checked(args.with(args.values[..2].to_vec()))?,
                |text: Text, pattern: Text| -> Result<Int> {
                    Ok(Some(
                        regex::get(pattern, text)?
                            .find(text)?
                            .map_or(0, |found| text[..found.start()].chars().count() as i32 + 1),
                    ))
                }
            )
        }),
    ]
}

fn checked(args: Args) -> Result<Args> {
    args.checked(1, |pattern| regex::get(pattern, ""))
}

fn like(args: Args) -> Result<Value> {
    let mut pattern = args.get(1, &Utf8)?;
    if args.count() == 3 {
        let escaped = args.call("escape", [pattern, args.value(2)]);
        pattern = rowwise!(escaped, |pattern: Text, escape: Text| -> Result<Text> {
            with_backslashes(pattern, escape).map(Some)
        })?;
    } else {
        args.clone()
            .checked(1, |pattern| with_backslashes(pattern, "\\"))?;
    }
    let (text, any_case) = (args.get(0, &Utf8)?, args.name == "ilike");
    Ok(Value::boolean(Expr::Like(Like::new(
        false,
        Box::new(text.expr),
        Box::new(pattern.expr),
        None,
        any_case,
    ))))
}

/// DataFusion knows no other escape than the backslash.
fn with_backslashes(pattern: &str, escape: &str) -> Result<String> {
    let Ok(escape) = escape.parse::<char>() else {
        bail!(Invalid, "ESCAPE takes one character, not '{escape}'")
    };
    let mut chars = pattern.chars();
    let mut rewritten = String::new();
    while let Some(c) = chars.next() {
        if c == escape {
            match chars.next() {
                Some(next @ ('%' | '_' | '\\')) if next != '\\' || escape == '\\' => {
                    rewritten.extend(['\\', next])
                }
                Some(next) if next == escape => rewritten.push(next),
                _ => bail!(
                    Invalid,
                    "in the pattern '{pattern}', {escape} can stand only before %, _ or itself"
                ),
            }
        } else if c == '\\' {
            rewritten += r"\\";
        } else {
            rewritten.push(c);
        }
    }
    Ok(rewritten)
}
