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
        scalar("rlike regexp regexp_like", 2..=2, regexp_like),
        scalar("split", 2..=3, split),
        scalar("regexp_replace", 3..=4, regexp_replace),
        scalar("regexp_extract", 2..=3, regexp_extract),
        scalar("regexp_extract_all", 2..=3, regexp_extract_all),
        scalar("regexp_substr", 2..=2, regexp_substr),
        scalar("regexp_count", 2..=2, regexp_count),
        scalar("regexp_instr", 2..=3, regexp_instr),
    ]
}

fn like(args: Args) -> Result<Value> {
    let mut pattern = args.get(1, &Utf8)?;
    if args.count() == 3 {
        let escaped = args.call("escape", [pattern, args.value(2)]);
        pattern = rowwise!(escaped, fn(pattern: Text, escape: Text) -> Result<Text> {
            with_backslashes(pattern, escape).map(Some)
        })?;
    } else {
        args.clone()
            .checked(1, |pattern| with_backslashes(pattern, "\\"))?;
    }
    let text = args.get(0, &Utf8)?;
    Ok(Value::boolean(Expr::Like(Like {
        negated: false,
        expr: Box::new(text.expr),
        pattern: Box::new(pattern.expr),
        escape_char: None,
        case_insensitive: args.name == "ilike",
    })))
}

/// A pattern of LIKE with the backslash as its escape, because DataFusion knows no other.
fn with_backslashes(pattern: &str, escape: &str) -> Result<String> {
    let Ok(escape) = escape.parse::<char>() else {
        bail!(Invalid, "ESCAPE takes one character, not '{escape}'")
    };
    let mut chars = pattern.chars();
    let mut rewritten = String::new();
    while let Some(c) = chars.next() {
        if c == escape {
            match chars.next() {
                Some(wildcard @ ('%' | '_')) => rewritten.extend(['\\', wildcard]),
                Some('\\') if escape == '\\' => rewritten += r"\\",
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

/// Makes sure that the second argument is a regular expression, if it is a constant.
fn check_regex(args: Args) -> Result<Args> {
    args.checked(1, |pattern| regex::get(pattern, ""))
}

fn regexp_like(args: Args) -> Result<Value> {
    let args = check_regex(args)?;
    rowwise!(args, fn(text: Text, pattern: Text) -> Result<Bool> {
        Ok(Some(regex::get(pattern, text)?.is_match(text)?))
    })
}

fn split(args: Args) -> Result<Value> {
    let args = check_regex(args)?.or(2, -1);
    rowwise!(args, fn(text: Text, pattern: Text, limit: Int) -> Result<Texts> {
        regex::split(pattern, text, limit).map(Some)
    })
}

fn regexp_replace(args: Args) -> Result<Value> {
    let args = check_regex(args)?.or(3, 1);
    if !args.is_null_constant(3) && args.constant_integer(3)? < 1 {
        let error = Kind::Invalid.error("`regexp_replace` counts positions from 1");
        return args.place(3, Err(error));
    }
    rowwise!(args, fn(text: Text, pattern: Text, replacement: Text, start: Int) -> Result<Text> {
        let kept = substring(text, 1, start.saturating_sub(1));
        let replaced = regex::replace_all(pattern, &text[kept.len()..], replacement)?;
        Ok(Some(kept.to_owned() + &replaced))
    })
}

fn regexp_extract(args: Args) -> Result<Value> {
    let args = check_regex(args)?.or(2, 1);
    rowwise!(args, fn(text: Text, pattern: Text, group: Int) -> Result<Text> {
        match regex::matches(pattern, text)?.next() {
            Some(found) => regex::group(&found?, group).map(Some),
            None => Ok(Some("")),
        }
    })
}

fn regexp_extract_all(args: Args) -> Result<Value> {
    let args = check_regex(args)?.or(2, 1);
    rowwise!(args, fn(text: Text, pattern: Text, group: Int) -> Result<Texts> {
        let groups = regex::matches(pattern, text)?.map(|found| regex::group(&found?, group));
        Ok(Some(groups.collect::<Result<Vec<_>>>()?))
    })
}

/// The first match, or NULL if there is none or it is empty.
fn regexp_substr(args: Args) -> Result<Value> {
    let args = check_regex(args)?;
    rowwise!(args, fn(text: Text, pattern: Text) -> Result<Text> {
        match regex::get(pattern, text)?.find(text)? {
            Some(found) if !found.as_str().is_empty() => Ok(Some(found.as_str())),
            _ => Ok(None),
        }
    })
}

fn regexp_count(args: Args) -> Result<Value> {
    let args = check_regex(args)?;
    rowwise!(args, fn(text: Text, pattern: Text) -> Result<Int> {
        let mut count = 0;
        for found in regex::matches(pattern, text)? {
            found?;
            count += 1;
        }
        Ok(Some(count))
    })
}

/// The position of the first match, or 0. A third argument is ignored.
fn regexp_instr(args: Args) -> Result<Value> {
    let args = check_regex(args.with(args.values[..2].to_vec()))?;
    rowwise!(args, fn(text: Text, pattern: Text) -> Result<Int> {
        match regex::get(pattern, text)?.find(text)? {
            Some(found) => Ok(Some(text[..found.start()].chars().count() as i32 + 1)),
            None => Ok(Some(0)),
        }
    })
}
