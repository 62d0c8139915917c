//! Options as the user gave them. Each is taken once, and any that is left is an error.

use std::collections::BTreeMap;
use std::str::FromStr;

use itertools::Itertools;
use lakeloom_sql::diagnostic::span::Span;
use lakeloom_sql::diagnostic::{At, Kind, Result, bail};
use lakeloom_sql::name::same;

/// Options that would change a result, each with any value that asks for what is done anyway.
const NOT_BUILT: [(&str, Option<&str>); 13] = [
    ("rampUpTime", Some("0")),
    ("startingOffsetsByTimestamp", None),
    ("endingOffsetsByTimestamp", None),
    ("badRecordsPath", None),
    ("cleanSource", Some("OFF")),
    ("emptyValue", None),
    ("explodeEmbeddedArray", None),
    ("lineSep", None),
    ("rowValidationXSDPath", None),
    ("ignoreNamespace", Some("false")),
    ("listSheets", Some("false")),
    ("operation", Some("readSheet")),
    ("singleVariantColumn", None),
];

/// The options that have not been taken yet.
///
/// Each way to take one has the parameter `names`: the option's spellings, separated by spaces.
#[derive(Clone)]
pub(crate) struct StatedOptions {
    /// The values, by their names in lower case and without `cloudFiles.`.
    values: BTreeMap<String, StatedValue>,
    /// All names that have been asked for, to suggest one in place of an unknown name.
    known: Vec<&'static str>,
}

/// The value of an option, and where the user wrote it.
#[derive(Clone)]
struct StatedValue {
    /// The option's name, as it is written.
    name: String,
    text: String,
    place: Span,
}

impl StatedOptions {
    /// Collects options, each as its name, its value and its place.
    pub(crate) fn new(options: impl IntoIterator<Item = (String, String, Span)>) -> Self {
        let mut values = BTreeMap::new();
        for (name, text, place) in options {
            let key = name.to_lowercase();
            let key = key.trim_start_matches("cloudfiles.").to_owned();
            values.insert(key, StatedValue { name, text, place });
        }
        Self {
            values,
            known: Vec::new(),
        }
    }

    /// Each option's name, in lower case, and its value.
    pub(crate) fn pairs(&self) -> Vec<(String, String)> {
        self.values
            .iter()
            .map(|(name, value)| (name.clone(), value.text.clone()))
            .collect()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.values.contains_key(&name.to_lowercase())
    }

    /// Adds an option, unless the user has given it.
    pub(crate) fn or(mut self, name: &str, default: &str, place: &Span) -> Self {
        let value = StatedValue {
            name: name.to_owned(),
            text: default.to_owned(),
            place: place.clone(),
        };
        self.values.entry(name.to_lowercase()).or_insert(value);
        self
    }

    /// Takes an option in all its spellings, and parses the first of them that is given.
    pub(crate) fn take<T>(
        &mut self,
        names: &'static str,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        self.known.extend(names.split(' '));
        let given = names
            .split(' ')
            .filter_map(|name| self.values.remove(&name.to_lowercase()))
            .collect_vec();
        let Some(value) = given.first() else {
            return Ok(None);
        };
        parse(&value.text).at(&value.place).map(Some)
    }

    pub(crate) fn text(&mut self, names: &'static str) -> Result<Option<String>> {
        self.take(names, |value| Ok(value.to_owned()))
    }

    /// Takes an option whose value is one of the `choices`, in any letter case.
    pub(crate) fn choice<T: Copy>(
        &mut self,
        names: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        self.take(names, |value| {
            for (name, chosen) in choices {
                if name.eq_ignore_ascii_case(value) {
                    return Ok(*chosen);
                }
            }
            let all = choices.iter().map(|(name, _)| name).join(", ");
            let option = names.split(' ').next().unwrap_or_default();
            bail!(
                Invalid,
                "the option `{option}` takes one of {all}, and not '{value}'"
            )
        })
    }

    /// Takes an option that is true or false.
    pub(crate) fn flag(&mut self, names: &'static str) -> Result<Option<bool>> {
        self.choice(names, &[("true", true), ("false", false)])
    }

    /// Takes a flag that is on by default.
    pub(super) fn flag_or_on(&mut self, names: &'static str) -> Result<bool> {
        Ok(self.flag(names)?.unwrap_or(true))
    }

    /// Takes a flag that is off by default.
    pub(super) fn flag_or_off(&mut self, names: &'static str) -> Result<bool> {
        Ok(self.flag(names)?.unwrap_or(false))
    }

    /// Takes an option that is one character. It is `Some(None)` if the option is given as empty,
    /// which turns it off.
    pub(crate) fn character(&mut self, names: &'static str) -> Result<Option<Option<char>>> {
        self.take(names, |value| {
            match value.replace(r"\t", "\t").chars().at_most_one() {
                Ok(None | Some('\0')) => Ok(None),
                Ok(only) => Ok(only),
                Err(_) => bail!(Invalid, "this option takes one character"),
            }
        })
    }

    /// Takes an option that is a whole number.
    pub(crate) fn number<T: FromStr>(&mut self, names: &'static str) -> Result<Option<T>> {
        self.take(names, |text| {
            text.parse()
                .map_err(|_| Kind::Type.error("this must be a whole number"))
        })
    }

    /// Takes an option that is a whole number above 0.
    pub(crate) fn positive(&mut self, names: &'static str) -> Result<Option<u64>> {
        self.take(names, |text| match text.trim().parse() {
            Ok(number @ 1..) => Ok(number),
            _ => bail!(
                Type,
                "the option `{names}` takes a whole number above 0, and not '{text}'"
            ),
        })
    }

    /// Takes all options whose names, in lower case, pass a test.
    pub(crate) fn split_off(&mut self, is_wanted: impl Fn(&str) -> bool) -> Self {
        Self {
            values: self
                .values
                .extract_if(.., |name, _| is_wanted(name))
                .collect(),
            known: Vec::new(),
        }
    }

    /// Fails if an option is left that is not among those with `no_effect`.
    pub(crate) fn finish(mut self, no_effect: &'static str) -> Result<()> {
        self.text(no_effect)?;
        for (key, StatedValue { name, text, place }) in &self.values {
            match NOT_BUILT.iter().find(|(unbuilt, _)| same(unbuilt, key)) {
                Some((_, Some(harmless))) if same(harmless, text) => {}
                Some((name, _)) => {
                    bail!(Unsupported at place, "the option `{name} = {text}` is not supported")
                }
                None => {
                    let error = Kind::NotFound.error(format!("there is no option `{name}`"));
                    return Err(error.at(place).suggest(key, self.known));
                }
            }
        }
        Ok(())
    }
}
