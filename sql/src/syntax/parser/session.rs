//! The statements that set up a session or look around in it: USE, SET, SHOW and DESCRIBE.

use super::Parser;
use super::statement::CONTAINERS;
use crate::diagnostic::Result;
use crate::dialect::{ANSI, TIME_ZONE};
use crate::syntax::ast::{Describe, Listing, Show, StatementKind};
use crate::syntax::lexer::{TokenKind, unescape};

const LISTINGS: [(&str, Listing); 8] = [
    ("CATALOGS", Listing::Catalogs),
    ("SCHEMAS", Listing::Schemas),
    ("DATABASES", Listing::Schemas),
    ("TABLES", Listing::Tables),
    ("VIEWS", Listing::Views),
    ("MATERIALIZED LAKE VIEWS", Listing::LakeViews),
    ("VOLUMES", Listing::Volumes),
    ("FUNCTIONS", Listing::Functions),
];

const DESCRIPTIONS: [(&str, Describe); 4] = [
    ("EXTENDED", Describe::Extended),
    ("FORMATTED", Describe::Extended),
    ("DETAIL", Describe::Detail),
    ("HISTORY", Describe::History { limit: None }),
];

impl Parser {
    /// After `USE`: `[CATALOG | SCHEMA | DATABASE | NAMESPACE] path`
    pub(super) fn use_container(&mut self) -> Result<StatementKind> {
        let [all_but_volume @ .., _] = &CONTAINERS;
        let kind = self.choose_before_name(all_but_volume);
        let name = self.path()?;
        Ok(StatementKind::Use { kind, name })
    }

    /// Takes one of the words only if a name follows. Otherwise the word is itself the name.
    fn choose_before_name<T: Copy>(&mut self, choices: &[(&'static str, T)]) -> Option<T> {
        if self.is_name(1) {
            self.choose(choices)
        } else {
            None
        }
    }

    /// After `SET`: `TIME ZONE string | [key [= value]]`
    ///
    /// The key and the value are plain text, with any characters.
    pub(super) fn set(&mut self) -> Result<StatementKind> {
        self.refuse(&["VAR", "VARIABLE"])?;
        if self.eat("TIME ZONE") {
            return Ok(StatementKind::Set {
                key: Some(TIME_ZONE.into()),
                value: Some(self.string()?),
            });
        }
        let rest = &self.text.text()[self.token(0).range.start..];
        let (key, value) = match rest.split_once('=') {
            Some((key, value)) => (key, Some(value.trim())),
            None => (rest, None),
        };
        let key = full_setting_name(key);
        let value = value.map(|value| self.setting_value(key, value));
        let key = match key.trim().trim_matches('`') {
            "" => None,
            key => Some(key.to_owned()),
        };
        self.next = self.tokens.len() - 1;
        Ok(StatementKind::Set { key, value })
    }

    /// The value that `SET key = text` stores.
    ///
    /// Spark keeps the quotes in a value, so that `${key}` can stand for a literal. No setting
    /// wants them.
    fn setting_value(&self, key: &str, text: &str) -> String {
        let is_setting = key.starts_with("spark.") || key.starts_with("pipelines.");
        let before_end = &self.tokens[self.tokens.len().saturating_sub(2)];
        let is_one_string =
            before_end.kind == TokenKind::String && text == self.text_of(before_end);
        if is_setting && is_one_string {
            unescape(text)
        } else {
            text.to_owned()
        }
    }

    /// After `SHOW`:
    ///
    /// ```text
    /// CREATE object_kind path
    /// COLUMNS {IN | FROM} path
    /// TBLPROPERTIES path
    /// listing [{IN | FROM} path] [[LIKE] string]
    /// ```
    pub(super) fn show(&mut self) -> Result<Show> {
        if self.eat("CREATE") {
            self.object_kind()?;
            return Ok(Show::Create(self.path()?));
        }
        if self.eat("COLUMNS IN") || self.eat("COLUMNS FROM") {
            return Ok(Show::Columns(self.path()?));
        }
        if self.eat("TBLPROPERTIES") {
            return Ok(Show::Properties(self.path()?));
        }
        let what = self.expect_choice(&LISTINGS, "CATALOGS, SCHEMAS, TABLES, VIEWS or VOLUMES")?;
        let within = if self.eat("IN") || self.eat("FROM") {
            Some(self.path()?)
        } else {
            None
        };
        let has_pattern = self.eat("LIKE") || self.kind(0) == TokenKind::String;
        let like = if has_pattern {
            Some(self.string()?)
        } else {
            None
        };
        Ok(Show::List { what, within, like })
    }

    /// After `DESCRIBE`:
    ///
    /// ```text
    /// [QUERY] query
    /// [TABLE] [EXTENDED | FORMATTED | DETAIL] path
    /// [TABLE] HISTORY path [LIMIT number]
    /// ```
    ///
    /// Each of these keywords but `TABLE` may also be the name of the table.
    pub(super) fn describe(&mut self) -> Result<StatementKind> {
        if self.is_name(1) {
            self.refuse(&["CATALOG", "SCHEMA", "DATABASE", "VOLUME", "FUNCTION"])?;
        }
        let is_table_name = self.kind(1) == TokenKind::End || self.peek(1) == ".";
        if (!is_table_name && self.eat("QUERY")) || self.starts_query() {
            return Ok(StatementKind::DescribeQuery(self.query()?));
        }
        self.eat("TABLE");
        let form = self.choose_before_name(&DESCRIPTIONS);
        let mut what = form.unwrap_or(Describe::Columns);
        let name = self.path()?;
        if let Describe::History { limit } = &mut what {
            *limit = self.after("LIMIT", Self::number)?;
        }
        Ok(StatementKind::Describe { what, name })
    }
}

/// Spark's name for a setting. Databricks SQL has short names for two of them.
fn full_setting_name(key: &str) -> &str {
    match key.trim().to_ascii_lowercase().as_str() {
        "ansi_mode" => ANSI,
        "timezone" => TIME_ZONE,
        _ => key,
    }
}
