//! The settings that change what SQL means.
//!
//! Whatever depends on them takes a [`Dialect`] as an argument.

use chrono::{DateTime, Datelike, Utc};
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Result, bail};
use crate::kernels::calendar::{DAY, Zone};
use crate::kernels::pattern::{Legacy, Rules};

pub const ANSI: &str = "spark.sql.ansi.enabled";
pub(crate) const TIME_ZONE: &str = "spark.sql.session.timeZone";
pub(crate) const RAW_STRINGS: &str = "spark.sql.parser.escapedStringLiterals";
pub(crate) const TIME_PARSER: &str = "spark.sql.legacy.timeParserPolicy";
const REPEATED_KEYS: &str = "spark.sql.mapKeyDedupPolicy";
const JSON_IGNORES_NULLS: &str = "spark.sql.jsonGenerator.ignoreNullFields";

/// The values of the settings that change what SQL means.
#[derive(Debug, Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
pub struct Dialect {
    /// Whether overflow and bad input are errors, where they would otherwise wrap or give NULL.
    pub ansi: bool,
    /// The session's time zone.
    pub zone: Zone,
    /// Whether a backslash in a string literal stands for itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub raw_strings: bool,
    /// Whether a struct is written as JSON with its NULL fields.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub json_keeps_nulls: bool,
    /// Whether date patterns are those of Spark 2.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub legacy_patterns: bool,
    /// Whether a key that a map gets twice has its last value, and is no error.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub last_key_wins: bool,
    /// The instant whose date a time such as `10:30` takes, in microseconds. [`Self::at`] sets it.
    #[serde(skip)]
    now: i64,
}

impl Dialect {
    /// What a session has until a setting says otherwise.
    pub(crate) const DEFAULT: Self = Self {
        ansi: false,
        zone: Zone::UTC,
        raw_strings: false,
        json_keeps_nulls: false,
        legacy_patterns: false,
        last_key_wins: false,
        now: 0,
    };

    /// The dialect of what is stored or sent between our own parts, and so must not depend on a
    /// session: statistics, partition values of the log, progress and reports.
    pub const STORAGE: Self = Self::DEFAULT;

    /// The default dialect, changed by these settings.
    pub fn of<'a>(settings: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<Self> {
        let mut dialect = Self::DEFAULT;
        for (key, value) in settings {
            dialect = dialect.with(key, value)?;
        }
        Ok(dialect)
    }

    /// Applies one setting. A setting that is no part of a dialect leaves it as it is.
    pub fn with(mut self, key: &str, value: &str) -> Result<Self> {
        let flag = || match value.trim().to_lowercase().parse::<bool>() {
            Ok(flag) => Ok(flag),
            Err(_) => bail!(Invalid, "`{key}` is true or false, not '{value}'"),
        };
        if key.eq_ignore_ascii_case(ANSI) {
            self.ansi = flag()?;
        } else if key.eq_ignore_ascii_case(TIME_ZONE) {
            self.zone = Zone::named(value)?;
        } else if key.eq_ignore_ascii_case(RAW_STRINGS) {
            self.raw_strings = flag()?;
        } else if key.eq_ignore_ascii_case(JSON_IGNORES_NULLS) {
            self.json_keeps_nulls = !flag()?;
        } else if key.eq_ignore_ascii_case(TIME_PARSER) {
            self.legacy_patterns =
                choice(key, value, &["CORRECTED", "EXCEPTION", "LEGACY"])? == "LEGACY";
        } else if key.eq_ignore_ascii_case(REPEATED_KEYS) {
            self.last_key_wins = choice(key, value, &["EXCEPTION", "LAST_WIN"])? == "LAST_WIN";
        }
        Ok(self)
    }

    /// The settings that make Spark speak this dialect. The first two are always there, because
    /// Spark has other defaults for them.
    pub fn settings(self) -> Vec<(&'static str, String)> {
        let mut settings = vec![
            (ANSI, self.ansi.to_string()),
            (TIME_ZONE, self.zone.to_string()),
        ];
        if self.raw_strings {
            settings.push((RAW_STRINGS, true.to_string()));
        }
        if self.json_keeps_nulls {
            settings.push((JSON_IGNORES_NULLS, false.to_string()));
        }
        if self.legacy_patterns {
            settings.push((TIME_PARSER, "LEGACY".into()));
        }
        if self.last_key_wins {
            settings.push((REPEATED_KEYS, "LAST_WIN".into()));
        }
        settings
    }

    /// The rules for the user's date patterns. By the older ones, a year of two digits lies at most
    /// 80 years back.
    pub fn patterns(self) -> Rules {
        if !self.legacy_patterns {
            return Rules::Modern;
        }
        Rules::Legacy(Legacy {
            first_year: self.now().year() - 80,
            has_fractions: false,
        })
    }

    /// This dialect with `now` as the present instant.
    pub fn at(self, now: DateTime<Utc>) -> Self {
        Self {
            now: now.timestamp_micros(),
            ..self
        }
    }

    /// The instant that [`Self::at`] has set.
    pub(crate) fn now(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.now).unwrap_or_default()
    }

    /// The dialect for reading files, which is alike in either mode and may have a zone of its own.
    pub fn for_files(self, zone: Zone) -> Self {
        Self {
            ansi: false,
            zone,
            ..self
        }
    }

    pub(crate) fn with_ansi(self) -> Self {
        Self { ansi: true, ..self }
    }

    pub fn in_zone(self, zone: Zone) -> Self {
        Self { zone, ..self }
    }

    /// The start of the present day on the clocks of `zone`, in microseconds.
    pub(crate) fn midnight_in(self, zone: Zone) -> Option<i64> {
        let local_now = zone.to_local(self.now)?;
        Some(local_now.div_euclid(DAY) * DAY)
    }

    /// The text that tells this dialect's results from another's in stored digests. It is empty for
    /// the default.
    pub fn label(self) -> String {
        let mut label = String::new();
        if self.ansi || self.zone != Zone::UTC {
            label = format!("@ansi={},{}", self.ansi, self.zone);
        }
        if self.raw_strings {
            label += "@raw_strings";
        }
        if self.json_keeps_nulls {
            label += "@json_keeps_nulls";
        }
        if self.legacy_patterns {
            label += "@legacy_patterns";
        }
        if self.last_key_wins {
            label += "@last_key_wins";
        }
        label
    }
}

/// The one of the `choices` that a setting's value is, in any letter case and with any quotes.
fn choice(key: &str, value: &str, choices: &[&'static str]) -> Result<&'static str> {
    let word = value.trim().trim_matches(['\'', '"']);
    match choices
        .iter()
        .find(|choice| choice.eq_ignore_ascii_case(word))
    {
        Some(choice) => Ok(choice),
        None => bail!(
            Invalid,
            "`{key}` is one of {}, not '{value}'",
            choices.join(", ")
        ),
    }
}

impl Default for Dialect {
    fn default() -> Self {
        Self::DEFAULT
    }
}
