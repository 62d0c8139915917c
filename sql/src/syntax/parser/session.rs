//! The statements that set up a session or look around in it, such as USE, SET, SHOW and DESCRIBE.

use super::Parser;
use super::statement::CONTAINERS;
use crate::diagnostic::{Result, bail};
use crate::dialect::{ANSI, TIME_ZONE};
use crate::syntax::ast::{
    Describe, FunctionScope, Listing, Securable, SecurableKind, Show, StatementKind,
};
use crate::syntax::lexer::{TokenKind, unescape};

const LISTINGS: [(&str, Listing); 13] = [
    ("CATALOGS", Listing::Catalogs),
    ("SCHEMAS", Listing::Schemas),
    ("DATABASES", Listing::Schemas),
    ("NAMESPACES", Listing::Schemas),
    ("TABLES DROPPED", Listing::DroppedTables),
    ("TABLES", Listing::Tables),
    ("VIEWS", Listing::Views),
    ("MATERIALIZED LAKE VIEWS", Listing::LakeViews),
    ("VOLUMES", Listing::Volumes),
    ("FUNCTIONS", Listing::Functions(FunctionScope::All)),
    ("ALL FUNCTIONS", Listing::Functions(FunctionScope::All)),
    (
        "SYSTEM FUNCTIONS",
        Listing::Functions(FunctionScope::System),
    ),
    ("USER FUNCTIONS", Listing::Functions(FunctionScope::User)),
];

const DESCRIPTIONS: [(&str, Describe); 4] = [
    ("EXTENDED", Describe::Extended),
    ("FORMATTED", Describe::Extended),
    ("DETAIL", Describe::Detail),
    ("HISTORY", Describe::History { limit: None }),
];

impl Parser {
    /// One of the statements of this file, if one comes next.
    pub(super) fn session_statement(&mut self) -> Result<Option<StatementKind>> {
        let statement = if self.eat("USE") {
            self.use_container()?
        } else if self.eat("SET TAG ON") {
            self.set_tag()?
        } else if self.eat("UNSET TAG ON") {
            self.unset_tag()?
        } else if self.eat("SET") {
            self.set()?
        } else if self.eat("RESET") {
            self.reset()?
        } else if self.eat("DECLARE") {
            self.declare()?
        } else if self.eat("CREATE WIDGET") {
            self.create_widget()?
        } else if self.eat("REMOVE WIDGET") {
            StatementKind::RemoveWidget(self.ident()?)
        } else if self.eat("SHOW") {
            StatementKind::Show(self.show()?)
        } else if self.eat("LIST") {
            StatementKind::List(self.string()?)
        } else if self.eat("DESCRIBE") || self.eat("DESC") {
            self.describe()?
        } else if self.eat("EXPLAIN") {
            self.explain()?
        } else {
            return Ok(None);
        };
        Ok(Some(statement))
    }

    /// After `EXPLAIN`: `REFRESH [object_kind] path | [EXTENDED | FORMATTED] query`
    fn explain(&mut self) -> Result<StatementKind> {
        if self.eat("REFRESH") {
            self.optional_object_kind();
            return Ok(StatementKind::ExplainRefresh(self.path()?));
        }
        self.choose(&[("EXTENDED", ()), ("FORMATTED", ())]);
        if self.is_name(0) && !self.is_any(&["SELECT", "WITH", "VALUES", "TABLE", "FROM"]) {
            let word = self.peek(0).to_uppercase();
            bail!(Unsupported at self.here(), "EXPLAIN {word} is not supported; it takes a query");
        }
        Ok(StatementKind::Explain(self.query()?))
    }

    /// After `RESET`: `key`, which is plain text.
    fn reset(&mut self) -> Result<StatementKind> {
        let rest = &self.text.text()[self.token(0).range.start..];
        let key = full_setting_name(rest).trim().trim_matches('`').to_owned();
        if key.is_empty() {
            bail!(Unsupported at self.text, "RESET without a setting's name is not supported");
        }
        self.next = self.tokens.len() - 1;
        Ok(StatementKind::Reset(key))
    }

    /// After `USE`: `[CATALOG | SCHEMA | DATABASE | NAMESPACE] path`
    pub(super) fn use_container(&mut self) -> Result<StatementKind> {
        let [all_but_volume @ .., _] = &CONTAINERS;
        let kind = self.choose_before_name(all_but_volume);
        let name = self.path()?;
        Ok(StatementKind::Use { kind, name })
    }

    /// Takes one of the words only if a name follows. Otherwise the word is itself the name.
    pub(super) fn choose_before_name<T: Copy>(
        &mut self,
        choices: &[(&'static str, T)],
    ) -> Option<T> {
        if self.is_name(1) || self.kind(1) == TokenKind::String {
            self.choose(choices)
        } else {
            None
        }
    }

    /// After `SET`: `{VAR | VARIABLE} set_variables | TIME ZONE string | [key [= value]]`
    ///
    /// The key and the value are plain text, with any characters.
    pub(super) fn set(&mut self) -> Result<StatementKind> {
        let names_a_variable = self.is_name(1) || self.peek(1) == "(";
        if names_a_variable && (self.eat("VAR") || self.eat("VARIABLE")) {
            return self.set_variables();
        }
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
    /// TBLPROPERTIES path [( property_key )]
    /// PARTITIONS path
    /// CURRENT {DATABASE | SCHEMA | NAMESPACE}
    /// {GRANTS | GRANT} [principal] ON securable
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
            let table = self.path()?;
            let has_key = self.is("(");
            let key = has_key.then(|| self.in_parens(Self::property_key));
            let key = key.transpose()?;
            return Ok(Show::Properties { table, key });
        }
        if self.eat("PARTITIONS") {
            return Ok(Show::Partitions(self.path()?));
        }
        if self.eat("CURRENT") {
            let [all_but_volume @ .., _] = &CONTAINERS;
            self.expect_choice(all_but_volume, "DATABASE or SCHEMA")?;
            return Ok(Show::Current);
        }
        if self.eat("GRANTS") || self.eat("GRANT") {
            let has_principal = !self.is("ON");
            let principal = has_principal.then(|| self.principal()).transpose()?;
            self.expect("ON")?;
            let object = self.securable()?;
            return Ok(Show::Grants { principal, object });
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
    /// {container | FUNCTION} [EXTENDED] path
    /// [TABLE] [EXTENDED | FORMATTED | DETAIL] table_path
    /// [TABLE] HISTORY table_path [LIMIT number]
    /// ```
    ///
    /// Each of these keywords but `TABLE` may also be the name of the table.
    pub(super) fn describe(&mut self) -> Result<StatementKind> {
        let container = self
            .choose_before_name(&CONTAINERS)
            .map(SecurableKind::from);
        let function = [("FUNCTION", SecurableKind::Function)];
        if let Some(kind) = container.or_else(|| self.choose_before_name(&function)) {
            let is_extended = self.choose_before_name(&[("EXTENDED", ())]).is_some();
            let name = self.path()?;
            return Ok(StatementKind::DescribeObject {
                object: Securable { kind, name },
                is_extended,
            });
        }
        let is_table_name = self.kind(1) == TokenKind::End || self.peek(1) == ".";
        if (!is_table_name && self.eat("QUERY")) || self.starts_query() {
            return Ok(StatementKind::DescribeQuery(self.query()?));
        }
        self.eat("TABLE");
        let form = self.choose_before_name(&DESCRIPTIONS);
        let mut what = form.unwrap_or(Describe::Columns);
        let name = self.table_path()?;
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
