//! Tells statements apart, and parses the short ones.

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::dialect::{ANSI, TIME_ZONE};
use crate::syntax::ast::{
    Alteration, Container, CreateFlow, Describe, Insert, Listing, Query, QueryBody, Show,
    StatementKind,
};
use crate::syntax::lexer::{TokenKind, unescape};

const CONTAINERS: [(&str, Container); 5] = [
    ("CATALOG", Container::Catalog),
    ("SCHEMA", Container::Schema),
    ("DATABASE", Container::Schema),
    ("NAMESPACE", Container::Schema),
    ("VOLUME", Container::Volume),
];

impl Parser {
    pub(super) fn statement(&mut self) -> Result<StatementKind> {
        if self.eat("EXPLAIN REFRESH") {
            self.choose(&[
                ("MATERIALIZED VIEW", ()),
                ("MATERIALIZED LAKE VIEW", ()),
                ("STREAMING TABLE", ()),
            ]);
            return Ok(StatementKind::ExplainRefresh(self.path()?));
        }
        self.refuse(&[
            "COPY INTO",
            "GRANT",
            "REVOKE",
            "EXPLAIN",
            "DECLARE",
            "CACHE",
            "ANALYZE",
            "COMMENT ON",
            "LIST",
        ])?;
        self.refuse(&["RESET"])?;
        Ok(if self.eat("CREATE") {
            self.create_any()?
        } else if self.is("APPLY CHANGES") || self.is("AUTO CDC") {
            let (target, body) = self.flow(true)?;
            let target = target.ok_or_else(|| self.expected("`INTO`"))?;
            StatementKind::CreateFlow(Box::new(CreateFlow {
                name: None,
                target,
                body,
            }))
        } else if self.eat("DROP") {
            self.drop()?
        } else if self.eat("ALTER") {
            self.object_kind()?;
            StatementKind::Alter {
                name: self.path()?,
                change: self.alteration()?,
            }
        } else if let Some(is_update) = self.choose(&[("UPDATE", true), ("DELETE FROM", false)]) {
            StatementKind::Merge(Box::new(self.update_or_delete(is_update)?))
        } else if self.eat("MERGE") {
            StatementKind::Merge(Box::new(self.merge()?))
        } else if self.eat("TRUNCATE TABLE") {
            StatementKind::Truncate(self.path()?)
        } else if self.eat("REFRESH") {
            self.object_kind()?;
            StatementKind::Refresh {
                name: self.path()?,
                full: self.eat("FULL"),
            }
        } else if self.eat("OPTIMIZE") {
            let name = self.path()?;
            self.refuse(&["WHERE"])?;
            self.eat("FULL");
            let order = self.after("ZORDER BY", |it| {
                if it.is("(") {
                    it.list_in_parens(Self::ident)
                } else {
                    it.list(Self::ident)
                }
            })?;
            StatementKind::Optimize {
                name,
                order: order.unwrap_or_default(),
            }
        } else if self.eat("VACUUM") {
            let name = self.path()?;
            let hours = self.after("RETAIN", |parser| {
                parser
                    .expr()
                    .and_then(|hours| parser.expect("HOURS").map(|_| hours))
            })?;
            StatementKind::Vacuum {
                name,
                hours,
                dry_run: self.eat("DRY RUN"),
            }
        } else if self.eat("RESTORE") {
            self.eat("TABLE");
            let name = self.path()?;
            self.eat("TO");
            let as_of = self
                .as_of()?
                .ok_or_else(|| self.expected("VERSION AS OF or TIMESTAMP AS OF"))?;
            StatementKind::Restore { name, as_of }
        } else if self.eat("USE") {
            let kind = if self.is_name(1) {
                self.choose(&CONTAINERS[..4])
            } else {
                None
            };
            StatementKind::Use {
                kind,
                name: self.path()?,
            }
        } else if self.eat("SET") {
            self.set()?
        } else if self.eat("SHOW") {
            StatementKind::Show(self.show()?)
        } else if self.eat("DESCRIBE") || self.eat("DESC") {
            self.describe()?
        } else {
            self.query_statement()?
        })
    }

    /// `WITH` may stand before INSERT as well as before a query.
    fn query_statement(&mut self) -> Result<StatementKind> {
        self.refuse(&["WITH RECURSIVE"])?;
        let start = self.here();
        let with = self.after("WITH", Self::named_queries)?;
        let under = |query: Query| match with.clone() {
            Some(with) => Query {
                with,
                span: start.to(&query.span),
                body: Box::new(QueryBody::Nested(query)),
                order_by: Vec::new(),
                limit: None,
                offset: None,
            },
            None => query,
        };
        if self.eat("INSERT") {
            let insert = self.insert()?;
            return Ok(StatementKind::Insert(Insert {
                query: under(insert.query),
                ..insert
            }));
        }
        let query = self.query().map_err(|error| {
            if self.next == 0 {
                self.expected("a statement")
            } else {
                error
            }
        })?;
        Ok(StatementKind::Query(under(query)))
    }

    fn create_any(&mut self) -> Result<StatementKind> {
        let replace = self.eat("OR REPLACE") || self.eat("OR REFRESH");
        if self.eat("FLOW") {
            return Ok(StatementKind::CreateFlow(Box::new(self.create_flow()?)));
        }
        let (start, external) = (self.here(), self.eat("EXTERNAL"));
        let Some(kind) = self.choose(&CONTAINERS) else {
            return Ok(StatementKind::Create(Box::new(self.create(replace)?)));
        };
        let (if_not_exists, name) = (self.eat("IF NOT EXISTS"), self.path()?);
        let mut location = None;
        loop {
            if self.eat("LOCATION") || self.eat("MANAGED LOCATION") {
                location = Some(self.string()?);
            } else if self.eat("WITH DBPROPERTIES") || self.eat("WITH PROPERTIES") {
                self.properties()?;
            } else if self.after("COMMENT", Self::string)?.is_none() {
                break;
            }
        }
        if external && location.is_none() {
            bail!(Invalid at start, "an external volume needs a LOCATION");
        }
        Ok(StatementKind::CreateContainer {
            kind,
            name,
            if_not_exists,
            location,
        })
    }

    fn drop(&mut self) -> Result<StatementKind> {
        if let Some(kind) = self.choose(&CONTAINERS) {
            let (if_exists, name) = (self.eat("IF EXISTS"), self.path()?);
            let cascade = self
                .choose(&[("CASCADE", true), ("RESTRICT", false)])
                .unwrap_or(false);
            return Ok(StatementKind::DropContainer {
                kind,
                name,
                if_exists,
                cascade,
            });
        }
        let kind = self.object_kind()?;
        let (if_exists, name) = (self.eat("IF EXISTS"), self.path()?);
        self.eat("PURGE");
        Ok(StatementKind::Drop {
            kind,
            name,
            if_exists,
        })
    }

    fn alteration(&mut self) -> Result<Alteration> {
        self.refuse(&[
            "ADD CONSTRAINT",
            "DROP",
            "ALTER COLUMN",
            "RENAME COLUMN",
            "CHANGE",
            "CLUSTER BY",
        ])?;
        if self.eat("RENAME TO") {
            Ok(Alteration::Rename(self.path()?))
        } else if self.eat("SET TBLPROPERTIES") {
            Ok(Alteration::SetProperties(self.properties()?))
        } else if self.eat("UNSET TBLPROPERTIES") {
            self.eat("IF EXISTS");
            Ok(Alteration::UnsetProperties(
                self.list_in_parens(Self::property_key)?,
            ))
        } else if self.eat("ADD COLUMNS") || self.eat("ADD COLUMN") {
            let columns = if self.is("(") {
                self.list_in_parens(Self::column_def)
            } else {
                self.list(Self::column_def)
            };
            Ok(Alteration::AddColumns(columns?))
        } else {
            Err(self.expected("`SET TBLPROPERTIES`, `ADD COLUMNS` or `RENAME TO`"))
        }
    }

    /// The key and the value are plain text, with any characters.
    fn set(&mut self) -> Result<StatementKind> {
        self.refuse(&["VAR", "VARIABLE"])?;
        if self.eat("TIME ZONE") {
            return Ok(StatementKind::Set {
                key: Some(TIME_ZONE.into()),
                value: Some(self.string()?),
            });
        }
        let rest = self.text.text()[self.token(0).range.start..].to_owned();
        let last = &self.tokens[self.tokens.len().saturating_sub(2)];
        let is_quoted = last.kind == TokenKind::String;
        let quoted = &self.text.text()[last.range.clone()];
        let (key, value) = rest
            .split_once('=')
            .map_or((rest.as_str(), None), |(key, value)| {
                (key, Some(value.trim()))
            });
        // Databricks SQL has short names for these two.
        let aliases = [("ansi_mode", ANSI), ("timezone", TIME_ZONE)];
        let key = aliases
            .iter()
            .find(|(alias, _)| alias.eq_ignore_ascii_case(key.trim()))
            .map_or(key, |(_, key)| key);
        // Spark keeps the quotes in a value, so that `${key}` can stand for a literal. No setting wants them.
        let is_setting = key.starts_with("spark.") || key.starts_with("pipelines.");
        let value = value.map(|value| {
            if is_setting && is_quoted && value == quoted {
                unescape(value)
            } else {
                value.to_owned()
            }
        });
        let key = Some(key.trim().trim_matches('`').to_owned()).filter(|key| !key.is_empty());
        self.next = self.tokens.len() - 1;
        Ok(StatementKind::Set { key, value })
    }

    fn show(&mut self) -> Result<Show> {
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
        let what = self.choose(&[
            ("CATALOGS", Listing::Catalogs),
            ("SCHEMAS", Listing::Schemas),
            ("DATABASES", Listing::Schemas),
            ("TABLES", Listing::Tables),
            ("VIEWS", Listing::Views),
            ("MATERIALIZED LAKE VIEWS", Listing::LakeViews),
            ("VOLUMES", Listing::Volumes),
            ("FUNCTIONS", Listing::Functions),
        ]);
        let what =
            what.ok_or_else(|| self.expected("CATALOGS, SCHEMAS, TABLES, VIEWS or VOLUMES"))?;
        let within = if self.eat("IN") || self.eat("FROM") {
            Some(self.path()?)
        } else {
            None
        };
        let like = if self.eat("LIKE") || self.kind(0) == TokenKind::String {
            Some(self.string()?)
        } else {
            None
        };
        Ok(Show::List { what, within, like })
    }

    fn describe(&mut self) -> Result<StatementKind> {
        self.refuse(&["CATALOG", "SCHEMA", "DATABASE", "VOLUME", "FUNCTION"])
            .or_else(|error| if self.is_name(1) { Err(error) } else { Ok(()) })?;
        if (self.kind(1) != TokenKind::End && self.peek(1) != "." && self.eat("QUERY"))
            || self.starts_query()
        {
            return Ok(StatementKind::DescribeQuery(self.query()?));
        }
        self.eat("TABLE");
        let forms = [
            ("EXTENDED", Describe::Extended),
            ("FORMATTED", Describe::Extended),
            ("DETAIL", Describe::Detail),
            ("HISTORY", Describe::History { limit: None }),
        ];
        let mut what = if self.is_name(1) {
            self.choose(&forms)
        } else {
            None
        }
        .unwrap_or(Describe::Columns);
        let name = self.path()?;
        if let Describe::History { limit } = &mut what {
            *limit = self.after("LIMIT", Self::integer)?;
        }
        Ok(StatementKind::Describe { what, name })
    }
}
