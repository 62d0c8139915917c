//! Tells statements apart, and parses the short ones that change the catalog or maintain a table.

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{Alias, Alteration, Container, Expr, Query, QueryBody, StatementKind};

/// The words for each kind of container. `VOLUME` is last, since `USE` takes all but it.
pub(super) const CONTAINERS: [(&str, Container); 5] = [
    ("CATALOG", Container::Catalog),
    ("SCHEMA", Container::Schema),
    ("DATABASE", Container::Schema),
    ("NAMESPACE", Container::Schema),
    ("VOLUME", Container::Volume),
];

const UNSUPPORTED_STATEMENTS: [&str; 10] = [
    "COPY INTO",
    "GRANT",
    "REVOKE",
    "EXPLAIN",
    "DECLARE",
    "CACHE",
    "ANALYZE",
    "COMMENT ON",
    "LIST",
    "RESET",
];

impl Parser {
    /// Any statement. Its first words say which.
    pub(super) fn statement(&mut self) -> Result<StatementKind> {
        if self.eat("EXPLAIN REFRESH") {
            return self.explain_refresh();
        }
        self.refuse(&UNSUPPORTED_STATEMENTS)?;
        if self.eat("CREATE") {
            self.create()
        } else if self.is_any(&["APPLY CHANGES", "AUTO CDC"]) {
            Ok(StatementKind::CreateFlow(Box::new(self.unnamed_flow()?)))
        } else if self.eat("DROP") {
            self.drop()
        } else if self.eat("ALTER") {
            self.alter()
        } else if self.eat("UPDATE") {
            Ok(StatementKind::Merge(Box::new(self.update()?)))
        } else if self.eat("DELETE FROM") {
            Ok(StatementKind::Merge(Box::new(self.delete()?)))
        } else if self.eat("MERGE") {
            Ok(StatementKind::Merge(Box::new(self.merge()?)))
        } else if self.eat("TRUNCATE TABLE") {
            Ok(StatementKind::Truncate(self.path()?))
        } else if self.eat("REFRESH") {
            self.refresh()
        } else if self.eat("OPTIMIZE") {
            self.optimize()
        } else if self.eat("VACUUM") {
            self.vacuum()
        } else if self.eat("RESTORE") {
            self.restore()
        } else if self.eat("USE") {
            self.use_container()
        } else if self.eat("SET") {
            self.set()
        } else if self.eat("SHOW") {
            Ok(StatementKind::Show(self.show()?))
        } else if self.eat("DESCRIBE") || self.eat("DESC") {
            self.describe()
        } else {
            self.query_or_insert()
        }
    }

    /// `[WITH named_queries] {INSERT insert | query}`
    fn query_or_insert(&mut self) -> Result<StatementKind> {
        self.refuse(&["WITH RECURSIVE"])?;
        let start = self.here();
        let with = self.after("WITH", Self::named_queries)?;
        if self.eat("INSERT") {
            let mut insert = self.insert()?;
            insert.query = under_with(&start, with, insert.query);
            return Ok(StatementKind::Insert(insert));
        }
        match self.query() {
            Ok(query) => Ok(StatementKind::Query(under_with(&start, with, query))),
            Err(_) if self.next == 0 => Err(self.expected("a statement")),
            Err(error) => Err(error),
        }
    }

    /// After `CREATE`:
    ///
    /// ```text
    /// [OR REPLACE | OR REFRESH] FLOW create_flow
    /// [OR REPLACE | OR REFRESH] [EXTERNAL] create_object
    /// [OR REPLACE | OR REFRESH] [EXTERNAL] container [IF NOT EXISTS] path container_clauses
    /// ```
    fn create(&mut self) -> Result<StatementKind> {
        let replace = self.eat("OR REPLACE") || self.eat("OR REFRESH");
        if self.eat("FLOW") {
            return Ok(StatementKind::CreateFlow(Box::new(self.create_flow()?)));
        }
        let start = self.here();
        let is_external = self.eat("EXTERNAL");
        let Some(kind) = self.choose(&CONTAINERS) else {
            let create = self.create_object(replace)?;
            if is_external && create.spec.location.is_none() {
                bail!(Invalid at start, "an external {} needs a LOCATION", create.kind);
            }
            return Ok(StatementKind::Create(Box::new(create)));
        };
        let if_not_exists = self.eat("IF NOT EXISTS");
        let name = self.path()?;
        let location = self.container_clauses()?;
        if is_external && location.is_none() {
            bail!(Invalid at start, "an external volume needs a LOCATION");
        }
        Ok(StatementKind::CreateContainer {
            kind,
            name,
            if_not_exists,
            location,
        })
    }

    /// `[[MANAGED] LOCATION string | WITH [DB]PROPERTIES properties | COMMENT string]...`
    ///
    /// Only the location is kept.
    fn container_clauses(&mut self) -> Result<Option<String>> {
        let mut location = None;
        loop {
            if self.eat("LOCATION") || self.eat("MANAGED LOCATION") {
                location = Some(self.string()?);
            } else if self.eat("WITH DBPROPERTIES") || self.eat("WITH PROPERTIES") {
                self.properties()?;
            } else if self.eat("COMMENT") {
                self.string()?;
            } else {
                return Ok(location);
            }
        }
    }

    /// After `DROP`:
    ///
    /// ```text
    /// container [IF EXISTS] path [CASCADE | RESTRICT]
    /// object_kind [IF EXISTS] path [PURGE]
    /// ```
    fn drop(&mut self) -> Result<StatementKind> {
        if let Some(kind) = self.choose(&CONTAINERS) {
            let if_exists = self.eat("IF EXISTS");
            let name = self.path()?;
            let cascade = self.switch("CASCADE", "RESTRICT");
            return Ok(StatementKind::DropContainer {
                kind,
                name,
                if_exists,
                cascade,
            });
        }
        let kind = self.object_kind()?;
        let if_exists = self.eat("IF EXISTS");
        let name = self.path()?;
        self.eat("PURGE");
        Ok(StatementKind::Drop {
            kind,
            name,
            if_exists,
        })
    }

    /// After `ALTER`: `object_kind path alteration`
    fn alter(&mut self) -> Result<StatementKind> {
        self.object_kind()?;
        let name = self.path()?;
        let change = self.alteration()?;
        Ok(StatementKind::Alter { name, change })
    }

    /// ```text
    /// RENAME TO path
    /// SET TBLPROPERTIES properties
    /// UNSET TBLPROPERTIES [IF EXISTS] ( property_key, ... )
    /// ADD {COLUMNS | COLUMN} {( column_def, ... ) | column_def, ...}
    /// ```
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
            let keys = self.list_in_parens(Self::property_key)?;
            Ok(Alteration::UnsetProperties(keys))
        } else if self.eat("ADD COLUMNS") || self.eat("ADD COLUMN") {
            let columns = self.list_in_optional_parens(Self::column_def)?;
            Ok(Alteration::AddColumns(columns))
        } else {
            Err(self.expected("`SET TBLPROPERTIES`, `ADD COLUMNS` or `RENAME TO`"))
        }
    }

    /// After `REFRESH`: `object_kind path [FULL]`
    fn refresh(&mut self) -> Result<StatementKind> {
        self.object_kind()?;
        let name = self.path()?;
        let full = self.eat("FULL");
        Ok(StatementKind::Refresh { name, full })
    }

    /// After `EXPLAIN REFRESH`: `[MATERIALIZED [LAKE] VIEW | STREAMING TABLE] path`
    fn explain_refresh(&mut self) -> Result<StatementKind> {
        self.choose(&[
            ("MATERIALIZED VIEW", ()),
            ("MATERIALIZED LAKE VIEW", ()),
            ("STREAMING TABLE", ()),
        ]);
        Ok(StatementKind::ExplainRefresh(self.path()?))
    }

    /// After `OPTIMIZE`: `path [FULL] [ZORDER BY {( ident, ... ) | ident, ...}]`
    fn optimize(&mut self) -> Result<StatementKind> {
        let name = self.path()?;
        self.refuse(&["WHERE"])?;
        self.eat("FULL");
        let order = if self.eat("ZORDER BY") {
            self.list_in_optional_parens(Self::ident)?
        } else {
            Vec::new()
        };
        Ok(StatementKind::Optimize { name, order })
    }

    /// After `VACUUM`: `path [RETAIN hours] [DRY RUN]`
    fn vacuum(&mut self) -> Result<StatementKind> {
        let name = self.path()?;
        let hours = self.after("RETAIN", Self::hours)?;
        let dry_run = self.eat("DRY RUN");
        Ok(StatementKind::Vacuum {
            name,
            hours,
            dry_run,
        })
    }

    /// `expr HOURS`
    fn hours(&mut self) -> Result<Expr> {
        let hours = self.expr()?;
        self.expect("HOURS")?;
        Ok(hours)
    }

    /// After `RESTORE`: `[TABLE] path [TO] as_of`
    fn restore(&mut self) -> Result<StatementKind> {
        self.eat("TABLE");
        let name = self.path()?;
        self.eat("TO");
        let Some(as_of) = self.as_of()? else {
            return Err(self.expected("VERSION AS OF or TIMESTAMP AS OF"));
        };
        Ok(StatementKind::Restore { name, as_of })
    }
}

/// Puts `query` under the `WITH` that opened its statement at `start`, if one did.
fn under_with(start: &Span, with: Option<Vec<(Alias, Query)>>, query: Query) -> Query {
    let Some(with) = with else {
        return query;
    };
    Query {
        with,
        span: start.to(&query.span),
        body: Box::new(QueryBody::Nested(query)),
        order_by: Vec::new(),
        limit: None,
        offset: None,
    }
}
