//! Options as the user gave them. Each is taken once, and any that is left is an error.

use std::collections::BTreeMap;
use std::str::FromStr;

use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::same;

/// Options that would change a result. Where a value follows, that one asks for what is done anyway.
const NOT_BUILT: &str = "badRecordsPath cleanSource=OFF emptyValue explodeEmbeddedArray lineSep rowTag singleVariantColumn";

/// Options that have not been taken yet, by their names in lower case and without `cloudFiles.`.
pub struct StatedOptions {
    values: BTreeMap<String, (String, Span)>,
    known: Vec<&'static str>,
}

impl StatedOptions {
    pub fn new(pairs: impl IntoIterator<Item = (String, String, Span)>) -> Self {
        let keyed = |(key, value, place): (String, String, Span)| {
            (
                key.to_lowercase()
                    .trim_start_matches("cloudfiles.")
                    .to_owned(),
                (value, place),
            )
        };
        Self {
            values: pairs.into_iter().map(keyed).collect(),
            known: Vec::new(),
        }
    }

    /// Each option's name, in lower case, and its value.
    pub(crate) fn pairs(&self) -> Vec<(String, String)> {
        self.values
            .iter()
            .map(|(name, (value, _))| (name.clone(), value.clone()))
            .collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.values.contains_key(&name.to_lowercase())
    }

    pub fn or(mut self, name: &str, default: &str, place: &Span) -> Self {
        self.values
            .entry(name.to_lowercase())
            .or_insert((default.to_owned(), place.clone()));
        self
    }

    /// `names` are the spellings of one option, separated by spaces.
    pub fn take<T>(
        &mut self,
        names: &'static str,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        self.known.extend(names.split(' '));
        let given: Vec<_> = names
            .split(' ')
            .filter_map(|name| self.values.remove(&name.to_lowercase()))
            .collect();
        given
            .first()
            .map(|(value, place)| parse(value).at(place))
            .transpose()
    }

    pub fn flag(&mut self, names: &'static str) -> Result<Option<bool>> {
        self.choice(names, &[("true", true), ("false", false)])
    }

    pub fn choice<T: Copy>(
        &mut self,
        names: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        self.take(names, |value| {
            match choices
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(value))
            {
                Some((_, chosen)) => Ok(*chosen),
                None => bail!(
                    Invalid,
                    "'{value}' is none of {}",
                    choices
                        .iter()
                        .map(|(name, _)| *name)
                        .collect::<Vec<_>>()
                        .join(", ")
                ),
            }
        })
    }

    pub fn text(&mut self, names: &'static str) -> Result<Option<String>> {
        self.take(names, |value| Ok(value.to_owned()))
    }

    /// Some(None) if the option is given as empty, which turns it off.
    pub fn character(&mut self, names: &'static str) -> Result<Option<Option<char>>> {
        self.take(names, |value| {
            match value.replace(r"\t", "\t").chars().at_most_one() {
                Ok(only) => Ok(only.filter(|only| *only != '\0')),
                Err(_) => bail!(Invalid, "this option takes one character"),
            }
        })
    }

    pub fn number<T: FromStr>(&mut self, names: &'static str) -> Result<Option<T>> {
        self.take(names, |text| {
            text.parse()
                .map_err(|_| Kind::Type.error("this must be a whole number"))
        })
    }

    /// Fails if an option is left that is not among those with `no_effect`.
    pub fn finish(mut self, no_effect: &'static str) -> Result<()> {
        self.text(no_effect)?;
        for (name, (value, place)) in &self.values {
            let mut unbuilt = NOT_BUILT.split(' ').map(|option| {
                option
                    .split_once('=')
                    .map_or((option, None), |(key, built)| (key, Some(built)))
            });
            match unbuilt.find(|(key, _)| same(key, name)) {
                Some((_, Some(built))) if same(built, value) => {}
                Some((name, _)) => {
                    bail!(Unsupported at place, "the option `{name} = {value}` is not supported")
                }
                None => {
                    return Err(Kind::NotFound
                        .error(format!("there is no option `{name}`"))
                        .at(place)
                        .suggest(name, self.known));
                }
            }
        }
        Ok(())
    }
}
