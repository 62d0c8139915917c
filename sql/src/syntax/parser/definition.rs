//! `CREATE` of tables and views, in every old and new spelling.

use std::collections::BTreeMap;

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{Action, Create, FlowBody, Ident, ObjectKind, Policy, Rule, Spec};
use crate::syntax::lexer::TokenKind;

const OBJECT_KINDS: [(&str, ObjectKind); 12] = [
    ("MATERIALIZED LAKE VIEW", ObjectKind::MaterializedLakeView),
    ("MATERIALIZED VIEW", ObjectKind::MaterializedView),
    ("LIVE TABLE", ObjectKind::MaterializedView),
    ("STREAMING TABLE", ObjectKind::StreamingTable),
    ("STREAMING LIVE TABLE", ObjectKind::StreamingTable),
    ("INCREMENTAL LIVE TABLE", ObjectKind::StreamingTable),
    ("LIVE VIEW", ObjectKind::TemporaryView),
    ("STREAMING LIVE VIEW", ObjectKind::TemporaryView),
    ("INCREMENTAL LIVE VIEW", ObjectKind::TemporaryView),
    ("STREAMING VIEW", ObjectKind::TemporaryView),
    ("VIEW", ObjectKind::View),
    ("TABLE", ObjectKind::Table),
];

const POLICIES: [(&str, Policy); 4] = [
    ("AUTO", Policy::Auto),
    ("INCREMENTAL STRICT", Policy::Strict),
    ("INCREMENTAL", Policy::Incremental),
    ("FULL", Policy::Full),
];

const UNSUPPORTED_CLAUSES: [&str; 9] = [
    "WITH ROW FILTER",
    "WITH SCHEMA",
    "LIKE",
    "SHALLOW CLONE",
    "DEEP CLONE",
    "CLONE",
    "SCHEDULE",
    "TRIGGER",
    "OPTIONS",
];

/// How a vendor spells a rule on the quality of rows.
struct RuleSyntax {
    keyword: &'static str,
    /// The other vendor's keyword, which gets an error of its own.
    wrong_keyword: &'static str,
    drop: &'static str,
    fail: &'static str,
    default: Action,
}

/// The rules of Databricks' pipelines.
const EXPECT: RuleSyntax = RuleSyntax {
    keyword: "EXPECT",
    wrong_keyword: "CHECK",
    drop: "ON VIOLATION DROP ROW",
    fail: "ON VIOLATION FAIL UPDATE",
    default: Action::Warn,
};

/// The rules of Fabric's materialized lake views.
const CHECK: RuleSyntax = RuleSyntax {
    keyword: "CHECK",
    wrong_keyword: "EXPECT",
    drop: "ON MISMATCH DROP",
    fail: "ON MISMATCH FAIL",
    default: Action::Fail,
};

impl Parser {
    /// One of the phrases of [`OBJECT_KINDS`].
    pub(super) fn object_kind(&mut self) -> Result<ObjectKind> {
        let what = "TABLE, VIEW, MATERIALIZED VIEW, STREAMING TABLE or SCHEMA";
        self.expect_choice(&OBJECT_KINDS, what)
    }

    /// `[TEMPORARY | TEMP | PRIVATE] object_kind [IF NOT EXISTS] path [spec_clause]... contents`
    pub(super) fn create_object(&mut self, replace: bool) -> Result<Create> {
        let start = self.here();
        let is_hidden = self.eat("TEMPORARY") || self.eat("TEMP") || self.eat("PRIVATE");
        self.refuse(&["FUNCTION", "GLOBAL"])?;
        let kind = match self.object_kind()? {
            ObjectKind::View if is_hidden => ObjectKind::TemporaryView,
            kind @ (ObjectKind::Table | ObjectKind::MaterializedLakeView) if is_hidden => bail!(
                Unsupported at start,
                "a temporary {kind} is not supported; use a temporary view"
            ),
            kind => kind,
        };
        let if_not_exists = self.eat("IF NOT EXISTS");
        let name = self.path()?;
        let body_start = self.here();
        let mut spec = Spec::default();
        while self.spec_clause(&mut spec, kind)? {}
        let flow = self.contents(kind)?;
        Ok(Create {
            kind,
            name,
            replace,
            if_not_exists,
            private: is_hidden && kind.has_rows(),
            spec,
            flow,
            body: self.since(&body_start),
        })
    }

    /// `FLOW inline_flow | [AS] query`. A table or a streaming table may have neither.
    fn contents(&mut self, kind: ObjectKind) -> Result<Option<FlowBody>> {
        if self.eat("FLOW") {
            Ok(Some(self.inline_flow()?))
        } else if self.eat("AS") || self.starts_query() {
            Ok(Some(self.query_flow()?))
        } else if matches!(kind, ObjectKind::Table | ObjectKind::StreamingTable) {
            Ok(None)
        } else {
            Err(self.expected("`AS` and a query"))
        }
    }

    /// Reads one clause into `spec`, and says whether there was one. They come in any order.
    ///
    /// ```text
    /// ( spec_item, ... )
    /// USING DELTA
    /// PARTITIONED BY partition_columns
    /// CLUSTER BY {AUTO | NONE | ( path, ... )}
    /// REFRESH POLICY {AUTO | INCREMENTAL [STRICT] | FULL}
    /// LOCATION string
    /// COMMENT string
    /// TBLPROPERTIES properties
    /// ```
    fn spec_clause(&mut self, spec: &mut Spec, kind: ObjectKind) -> Result<bool> {
        use ObjectKind::{MaterializedLakeView, MaterializedView};
        self.refuse(&UNSUPPORTED_CLAUSES)?;
        if self.is("REFRESH POLICY") && !matches!(kind, MaterializedView | MaterializedLakeView) {
            bail!(Invalid at self.here(), "only a materialized view has a refresh policy");
        }
        if self.is("(") {
            self.list_in_parens(|parser| parser.spec_item(spec, kind))?;
        } else if self.eat("USING") {
            self.table_format()?;
        } else if self.eat("PARTITIONED BY") {
            self.partition_columns(spec)?;
        } else if self.eat("CLUSTER BY") {
            if !self.eat("AUTO") && !self.eat("NONE") {
                spec.clustered_by = self.list_in_parens(Self::path)?;
            }
        } else if self.eat("REFRESH POLICY") {
            spec.policy = self.expect_choice(&POLICIES, "AUTO, INCREMENTAL or FULL")?;
        } else if self.eat("LOCATION") {
            spec.location = Some(self.string()?);
        } else if self.eat("COMMENT") {
            spec.comment = Some(self.string()?);
        } else if self.eat("TBLPROPERTIES") {
            spec.properties.extend(self.properties()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// After `USING`: `DELTA`
    fn table_format(&mut self) -> Result<()> {
        let Ident { name, span } = self.ident()?;
        if !name.eq_ignore_ascii_case("delta") {
            bail!(Unsupported at span, "every table is Delta; read {name} files with `read_files`");
        }
        Ok(())
    }

    /// `( column_def, ... )`. One that has a type also defines its column.
    fn partition_columns(&mut self, spec: &mut Spec) -> Result<()> {
        for column in self.list_in_parens(Self::column_def)? {
            spec.partitioned_by.push(column.name.clone());
            if column.data_type.is_some() {
                spec.columns.push(column);
            }
        }
        Ok(())
    }

    /// ```text
    /// REFRESH_HINT ident UNIQUE ( ident, ... )
    /// [CONSTRAINT ident] {PRIMARY KEY | FOREIGN KEY} ( ident, ... ) key_details
    /// CONSTRAINT ident rule
    /// column_def
    /// ```
    fn spec_item(&mut self, spec: &mut Spec, kind: ObjectKind) -> Result<()> {
        if self.eat("REFRESH_HINT") {
            self.ident()?;
            self.expect("UNIQUE")?;
            self.list_in_parens(Self::ident)?;
            return Ok(());
        }
        if self.is_any(&["EXPECT (", "CHECK ("]) {
            let keyword = self.peek(0);
            bail!(Syntax at self.here(), "a rule needs a name: CONSTRAINT name {keyword} (...)");
        }
        let constraint_name = self.after("CONSTRAINT", Self::ident)?;
        if self.eat("PRIMARY KEY") || self.eat("FOREIGN KEY") {
            self.list_in_parens(Self::ident)?;
            return self.key_details();
        }
        match constraint_name {
            Some(name) => spec.rules.push(self.rule(name, kind)?),
            None => spec.columns.push(self.column_def()?),
        }
        Ok(())
    }

    /// ```text
    /// EXPECT ( expr ) [ON VIOLATION {DROP ROW | FAIL UPDATE}]
    /// CHECK ( expr ) [ON MISMATCH {DROP | FAIL}]
    /// ```
    fn rule(&mut self, name: Ident, kind: ObjectKind) -> Result<Rule> {
        let RuleSyntax {
            keyword,
            wrong_keyword,
            drop,
            fail,
            default,
        } = match kind {
            ObjectKind::MaterializedLakeView => CHECK,
            ObjectKind::Table => {
                bail!(Unsupported at name.span, "constraints on a plain table are not supported")
            }
            _ => EXPECT,
        };
        if self.is(wrong_keyword) {
            bail!(Syntax at self.here(), "a {kind} takes {keyword}, not {wrong_keyword}");
        }
        self.expect(keyword)?;
        let condition = self.in_parens(Self::expr)?;
        let action = match self.choose(&[(drop, Action::Drop), (fail, Action::Fail)]) {
            Some(action) => action,
            None if self.is("ON") => return Err(self.expected(&format!("`{drop}` or `{fail}`"))),
            None => default,
        };
        Ok(Rule {
            name,
            condition,
            action,
        })
    }

    /// `( property, ... )`
    pub(super) fn properties(&mut self) -> Result<BTreeMap<String, String>> {
        Ok(self.list_in_parens(Self::property)?.into_iter().collect())
    }

    /// `property_key [=] {number | property_key}`
    fn property(&mut self) -> Result<(String, String)> {
        let key = self.property_key()?;
        self.eat("=");
        let mut value = if self.kind(0) == TokenKind::Number {
            self.advance().text().to_owned()
        } else {
            self.property_key()?
        };
        if value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false") {
            value.make_ascii_lowercase();
        }
        Ok((key, value))
    }

    /// `string | path`
    pub(super) fn property_key(&mut self) -> Result<String> {
        if self.kind(0) == TokenKind::String {
            self.string()
        } else {
            Ok(self.path()?.parts.join("."))
        }
    }
}
