//! Tells statements apart, and parses the short ones that change the catalog or maintain a table.

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{
    Alias, Container, ContainerSpec, Create, Expr, ObjectKind, Query, QueryBody, Spec,
    StatementKind,
};

/// The words for each kind of container. `VOLUME` is last, since `USE` takes all but it.
pub(super) const CONTAINERS: [(&str, Container); 5] = [
    ("CATALOG", Container::Catalog),
    ("SCHEMA", Container::Schema),
    ("DATABASE", Container::Schema),
    ("NAMESPACE", Container::Schema),
    ("VOLUME", Container::Volume),
];

const UNSUPPORTED_STATEMENTS: [&str; 6] = ["DENY", "BEGIN", "CALL", "REORG", "FSCK", "GENERATE"];

impl Parser {
    /// Any statement. Its first words say which.
    pub(super) fn statement(&mut self) -> Result<StatementKind> {
        self.refuse(&UNSUPPORTED_STATEMENTS)?;
        if let Some(statement) = self.session_statement()? {
            return Ok(statement);
        }
        if self.eat("CREATE") {
            self.create()
        } else if self.is_any(&["APPLY CHANGES", "AUTO CDC"]) {
            Ok(StatementKind::CreateFlow(Box::new(self.unnamed_flow()?)))
        } else if self.eat("DROP") {
            self.drop()
        } else if self.eat("UNDROP") {
            self.object_kind()?;
            self.refuse(&["WITH ID"])?;
            Ok(StatementKind::Undrop(self.path()?))
        } else if self.eat("COPY INTO") {
            Ok(StatementKind::CopyInto(Box::new(self.copy_into()?)))
        } else if self.eat("CONVERT TO DELTA") {
            self.convert()
        } else if self.eat("GRANT") {
            self.grant()
        } else if self.eat("REVOKE") {
            self.revoke()
        } else if self.eat("COMMENT ON") {
            self.comment_on()
        } else if self.eat("CACHE") {
            self.cache()
        } else if self.eat("UNCACHE TABLE") {
            let if_exists = self.eat("IF EXISTS");
            let name = self.path()?;
            Ok(StatementKind::Tune((!if_exists).then_some(name)))
        } else if self.eat("CLEAR CACHE") {
            Ok(StatementKind::Tune(None))
        } else if self.eat("MSCK REPAIR TABLE") || self.eat("REPAIR TABLE") {
            // A table of files lists them at each read, and so has every partition.
            Ok(StatementKind::Tune(Some(self.path()?)))
        } else if self.eat("EXECUTE IMMEDIATE") {
            self.immediate()
        } else if self.eat("ANALYZE") {
            self.analyze()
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
        } else {
            self.query_or_insert()
        }
    }

    /// `[WITH named_queries] {INSERT insert | query}`
    fn query_or_insert(&mut self) -> Result<StatementKind> {
        let start = self.here();
        let with = self.after("WITH", Self::named_queries)?;
        if self.eat("INSERT") {
            let mut insert = self.insert()?;
            insert.query = under_with(&start, with, insert.query);
            return Ok(StatementKind::Insert(Box::new(insert)));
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
    /// [OR REPLACE] create_function
    /// [OR REPLACE | OR REFRESH] [EXTERNAL] create_object
    /// [OR REPLACE | OR REFRESH] [EXTERNAL] container [IF NOT EXISTS] path container_clauses
    /// ```
    fn create(&mut self) -> Result<StatementKind> {
        let replace = self.eat("OR REPLACE") || self.eat("OR REFRESH");
        if self.eat("FLOW") {
            return Ok(StatementKind::CreateFlow(Box::new(self.create_flow()?)));
        }
        if self.is_any(&["FUNCTION", "TEMPORARY FUNCTION", "TEMP FUNCTION"]) {
            let function = self.create_function(replace)?;
            return Ok(StatementKind::CreateFunction(Box::new(function)));
        }
        let start = self.here();
        self.refuse(&["EXTERNAL LOCATION"])?;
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
        let spec = self.container_clauses()?;
        if is_external && spec.location.is_none() {
            bail!(Invalid at start, "an external volume needs a LOCATION");
        }
        Ok(StatementKind::CreateContainer {
            kind,
            name,
            if_not_exists,
            spec,
        })
    }

    /// `[[MANAGED] LOCATION string | WITH [DB]PROPERTIES properties | COMMENT string]...`
    fn container_clauses(&mut self) -> Result<ContainerSpec> {
        let mut spec = ContainerSpec::default();
        loop {
            if let Some(is_managed) =
                self.choose(&[("LOCATION", false), ("MANAGED LOCATION", true)])
            {
                spec.location = Some(self.string()?);
                spec.is_location_managed = is_managed;
            } else if self.eat("WITH DBPROPERTIES") || self.eat("WITH PROPERTIES") {
                spec.properties = self.properties()?;
            } else if self.eat("COMMENT") {
                spec.comment = Some(self.string()?);
            } else {
                return Ok(spec);
            }
        }
    }

    /// After `DROP`:
    ///
    /// ```text
    /// container [IF EXISTS] path [CASCADE | RESTRICT]
    /// [TEMPORARY] FUNCTION [IF EXISTS] path
    /// TEMPORARY {VARIABLE | VAR} [IF EXISTS] variable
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
        let is_temporary = self.eat("TEMPORARY") || self.eat("TEMP");
        if self.eat("FUNCTION") {
            return Ok(StatementKind::DropFunction {
                if_exists: self.eat("IF EXISTS"),
                name: self.path()?,
                is_temporary,
            });
        }
        if is_temporary {
            self.expect_choice(&[("VARIABLE", ()), ("VAR", ())], "FUNCTION or VARIABLE")?;
            return Ok(StatementKind::DropVariable {
                if_exists: self.eat("IF EXISTS"),
                name: self.variable()?,
            });
        }
        Ok(StatementKind::Drop {
            kind: self.object_kind()?,
            if_exists: self.eat("IF EXISTS"),
            name: self.path()?,
            purge: self.eat("PURGE"),
        })
    }

    /// After `CACHE`: `[LAZY] TABLE path [OPTIONS properties] [[AS] query] | query`
    ///
    /// With a name and a query, it makes a temporary view.
    fn cache(&mut self) -> Result<StatementKind> {
        if self.starts_query() {
            return Ok(StatementKind::Tune(self.query().map(|_| None)?));
        }
        self.eat("LAZY");
        self.expect("TABLE")?;
        let name = self.path()?;
        self.after("OPTIONS", Self::properties)?;
        let start = self.here();
        if !self.eat("AS") && !self.starts_query() {
            return Ok(StatementKind::Tune(Some(name)));
        }
        let flow = self.query_flow()?;
        Ok(StatementKind::Create(Box::new(Create {
            kind: ObjectKind::TemporaryView,
            name,
            replace: false,
            if_not_exists: false,
            private: false,
            is_live: false,
            spec: Spec::default(),
            flow: Some(flow),
            body: self.since(&start),
        })))
    }

    /// After `ANALYZE`:
    ///
    /// ```text
    /// {TABLE path | TABLES [{IN | FROM} path]} COMPUTE [DELTA] STATISTICS
    ///     [NOSCAN | FOR ALL COLUMNS | FOR COLUMNS ident, ...]
    /// ```
    fn analyze(&mut self) -> Result<StatementKind> {
        let table = self.after("TABLE", Self::path)?;
        if table.is_none() {
            self.expect("TABLES")?;
            if self.eat("IN") || self.eat("FROM") {
                self.path()?;
            }
        }
        self.expect("COMPUTE")?;
        self.eat("DELTA");
        self.expect("STATISTICS")?;
        if !self.eat("NOSCAN") && !self.eat("FOR ALL COLUMNS") {
            self.after("FOR COLUMNS", |parser| parser.list(Self::ident))?;
        }
        Ok(StatementKind::Tune(table))
    }

    /// After `REFRESH`: `object_kind path [FULL]`
    fn refresh(&mut self) -> Result<StatementKind> {
        self.object_kind()?;
        let name = self.path()?;
        let full = self.eat("FULL");
        Ok(StatementKind::Refresh { name, full })
    }

    /// After `OPTIMIZE`: `table_path [FULL] [WHERE expr] [ZORDER BY {( ident, ... ) | ident, ...}]`
    fn optimize(&mut self) -> Result<StatementKind> {
        let name = self.table_path()?;
        self.eat("FULL");
        let filter = self.after("WHERE", Self::expr)?;
        let order = if self.eat("ZORDER BY") {
            self.list_in_optional_parens(Self::ident)?
        } else {
            Vec::new()
        };
        Ok(StatementKind::Optimize {
            name,
            filter,
            order,
        })
    }

    /// After `VACUUM`: `table_path [RETAIN hours] [DRY RUN]`
    fn vacuum(&mut self) -> Result<StatementKind> {
        let name = self.table_path()?;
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
