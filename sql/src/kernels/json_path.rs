//! Paths into JSON text.

use itertools::Itertools;

use super::json::{array, as_text, members, object, unquoted};
use crate::name::same;

pub(crate) enum PathStep {
    Key(String),
    /// The `:` operator matches keys in any letter case.
    AnyCaseKey(String),
    Index(usize),
    Every,
}

/// `$.a['b c'][0][*]`. The parser writes the keys of the `:` operator as `[~'a']`.
pub(crate) fn parse(path: &str) -> Option<Vec<PathStep>> {
    let mut rest = path.strip_prefix('$')?;
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let (step, after) = if let Some(key) = rest.strip_prefix('.') {
            let (key, after) = key.split_at(key.find(['.', '[']).unwrap_or(key.len()));
            (PathStep::Key(key.into()), after)
        } else if let Some(key) = rest.strip_prefix("['") {
            key.split_once("']")
                .map(|(key, after)| (PathStep::Key(key.into()), after))?
        } else if let Some(key) = rest.strip_prefix("[~'") {
            key.split_once("']")
                .map(|(key, after)| (PathStep::AnyCaseKey(key.into()), after))?
        } else {
            let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
            (
                if index == "*" {
                    PathStep::Every
                } else {
                    PathStep::Index(index.parse().ok()?)
                },
                after,
            )
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// The text at the end of a path. `as_spark` is for `get_json_object`, whose `[*]` gives no array for one match.
pub(crate) fn get(json: &str, path: &[PathStep], as_spark: bool) -> Option<String> {
    let spreads = path.iter().any(|step| matches!(step, PathStep::Every));
    let found = path.iter().fold(vec![json], |found, step| {
        found
            .into_iter()
            .flat_map(|json| follow(json, step))
            .collect()
    });
    match found[..] {
        [] => None,
        [only] if !spreads => Some(
            if as_spark {
                as_text(only)
            } else {
                unquoted(only)
            }?
            .into_owned(),
        ),
        [only] if as_spark && only.starts_with('"') => Some(only.to_owned()),
        [only] if as_spark => Some(as_text(only)?.into_owned()),
        _ => Some(unquoted(&format!("[{}]", found.iter().join(",")))?.into_owned()),
    }
}

fn follow<'a>(json: &'a str, step: &PathStep) -> Vec<&'a str> {
    let found = match step {
        PathStep::Every => return array(json).unwrap_or_default(),
        PathStep::Index(index) => {
            return Vec::from_iter(array(json).and_then(|items| items.get(*index).copied()));
        }
        // Of a key that comes twice, Spark takes the first that has a value.
        PathStep::Key(key) => {
            let values = members(json)
                .into_iter()
                .flatten()
                .filter(|(name, _)| name == key)
                .map(|(_, value)| value);
            return Vec::from_iter(values.find_or_first(|value| *value != "null"));
        }
        PathStep::AnyCaseKey(key) => object(json).and_then(|object| {
            object
                .get(key)
                .or_else(|| Some(object.iter().find(|(name, _)| same(name, key))?.1))
                .copied()
        }),
    };
    Vec::from_iter(found.map(|value| value.get()))
}
