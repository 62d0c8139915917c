//! Paths into JSON text, for `get_json_object` and the `:` operator.

use std::borrow::Cow;

use itertools::Itertools;

use super::json::{array, as_text, member_in_any_case, members, object, unquoted};
use super::scan::split_while;

/// One step from a JSON value to values inside it.
pub(crate) enum PathStep {
    Key(String),
    /// A key in any letter case, as the `:` operator matches it.
    AnyCaseKey(String),
    Index(usize),
    /// All items of an array: `[*]`.
    Every,
}

/// Reads a path such as `$.a['b c'][0][*]`. The SQL parser writes the keys of `:` as `[~'a']`.
pub(crate) fn parse(path: &str) -> Option<Vec<PathStep>> {
    let mut rest = path.strip_prefix('$')?;
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let (step, after) = split_step(rest)?;
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// The step that `path` starts with, and the rest.
fn split_step(path: &str) -> Option<(PathStep, &str)> {
    if let Some(inner) = path.strip_prefix('.') {
        let (key, rest) = split_while(inner, |c| c != '.' && c != '[');
        return Some((PathStep::Key(key.into()), rest));
    }
    if let Some(inner) = path.strip_prefix("['") {
        let (key, rest) = inner.split_once("']")?;
        return Some((PathStep::Key(key.into()), rest));
    }
    if let Some(inner) = path.strip_prefix("[~'") {
        let (key, rest) = inner.split_once("']")?;
        return Some((PathStep::AnyCaseKey(key.into()), rest));
    }
    let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
    let step = match index {
        "*" => PathStep::Every,
        _ => PathStep::Index(index.parse().ok()?),
    };
    Some((step, rest))
}

/// The text at the end of a path.
///
/// `as_spark` is for `get_json_object`, whose `[*]` gives no array for one match.
pub(crate) fn get(json: &str, path: &[PathStep], as_spark: bool) -> Option<String> {
    let mut found = vec![json];
    for step in path {
        found = found.iter().flat_map(|json| follow(json, step)).collect();
    }
    let has_wildcard = path.iter().any(|step| matches!(step, PathStep::Every));
    match found[..] {
        [] => None,
        [only] if as_spark && has_wildcard && only.starts_with('"') => Some(only.to_owned()),
        [only] if as_spark => as_text(only).map(Cow::into_owned),
        [only] if !has_wildcard => unquoted(only).map(Cow::into_owned),
        _ => {
            let all = format!("[{}]", found.iter().join(","));
            unquoted(&all).map(Cow::into_owned)
        }
    }
}

/// The values that one step leads to.
fn follow<'a>(json: &'a str, step: &PathStep) -> Vec<&'a str> {
    let found = match step {
        PathStep::Every => return array(json).unwrap_or_default(),
        PathStep::Index(index) => array(json).and_then(|items| items.get(*index).copied()),
        PathStep::Key(key) => member(json, key),
        PathStep::AnyCaseKey(key) => {
            object(json).and_then(|object| member_in_any_case(&object, key))
        }
    };
    Vec::from_iter(found)
}

/// The value of a key. Of a key that comes twice, Spark takes the first that has a value.
fn member<'a>(json: &'a str, key: &str) -> Option<&'a str> {
    members(json)?
        .into_iter()
        .filter(|(name, _)| name == key)
        .map(|(_, value)| value)
        .find_or_first(|value| *value != "null")
}
