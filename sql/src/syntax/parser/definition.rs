//! `CREATE` of tables and views, in every old and new spelling.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Parser;
use crate::diagnostic::span::Span;
use crate::diagnostic::{Result, bail};
use crate::name::{GLOBAL_TEMP, quote, same};
use crate::syntax::ast::{
    Action, Create, FlowBody, Ident, Input, Model, ModelUse, ObjectKind, Path, Policy, Query, Rule,
    Spec,
};
use crate::syntax::lexer::TokenKind;
use crate::types;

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

const MODEL_USES: [(&str, ModelUse); 4] = [
    ("LIKE", ModelUse::Like),
    ("SHALLOW CLONE", ModelUse::ShallowClone),
    ("DEEP CLONE", ModelUse::DeepClone),
    ("CLONE", ModelUse::DeepClone),
];

const UNSUPPORTED_CLAUSES: [&str; 6] = [
    "WITH SCHEMA",
    "SCHEDULE",
    "TRIGGER",
    "CLUSTERED BY",
    "STORED AS",
    "ROW FORMAT",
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

/// The rules of Fabric's materialized lake views, and of plain tables.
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

    /// `[object_kind]`, where a name may stand in its place.
    pub(super) fn optional_object_kind(&mut self) {
        self.choose_before_name(&OBJECT_KINDS);
    }

    /// ```text
    /// [[GLOBAL] {TEMPORARY | TEMP} | PRIVATE] object_kind [IF NOT EXISTS] path
    ///     [spec_clause]... contents
    /// ```
    pub(super) fn create_object(&mut self, replace: bool) -> Result<Create> {
        let start = self.here();
        let is_global = self.eat("GLOBAL TEMPORARY") || self.eat("GLOBAL TEMP");
        let is_hidden = self.eat("TEMPORARY") || self.eat("TEMP") || self.eat("PRIVATE");
        self.refuse(&["PROCEDURE"])?;
        let is_live =
            (0..2).any(|ahead| same(self.peek(ahead), "LIVE")) && !self.is_any(&["TABLE", "VIEW"]);
        let mut kind = match self.object_kind()? {
            kind if is_global && kind != ObjectKind::View => {
                bail!(Invalid at start, "only a view can be GLOBAL TEMPORARY")
            }
            ObjectKind::View if is_hidden => ObjectKind::TemporaryView,
            kind @ (ObjectKind::Table | ObjectKind::MaterializedLakeView) if is_hidden => bail!(
                Unsupported at start,
                "a temporary {kind} is not supported; use a temporary view"
            ),
            kind => kind,
        };
        let if_not_exists = self.eat("IF NOT EXISTS");
        let mut name = self.path()?;
        if is_global {
            if name.parts.len() > 1 {
                bail!(Invalid at name.span, "a global temporary view's name has no periods");
            }
            name.parts.insert(0, GLOBAL_TEMP.to_owned());
        }
        let body_start = self.here();
        let mut spec = Spec::default();
        while self.spec_clause(&mut spec, kind)? {}
        let flow = match kind {
            ObjectKind::View | ObjectKind::TemporaryView if spec.format.is_some() => {
                Some(self.files_as_view(&mut spec, &body_start)?)
            }
            ObjectKind::MaterializedLakeView if spec.format.is_some() => {
                Some(self.files_as_lake_view(&mut spec, &body_start)?)
            }
            _ => self.contents(kind)?,
        };
        if kind == ObjectKind::Table {
            kind = settle_table(&mut spec);
        } else if spec.format.is_some() || !spec.options.is_empty() || spec.model.is_some() {
            bail!(Invalid at name.span, "only a plain table has a format, LIKE or CLONE");
        }
        Ok(Create {
            kind,
            name,
            replace,
            if_not_exists,
            private: is_hidden && kind.has_rows(),
            is_live,
            spec,
            flow,
            body: self.since(&body_start),
        })
    }

    /// The query of a view `USING` a format, which takes the columns and the options out of `spec`.
    fn files_as_view(&mut self, spec: &mut Spec, start: &Span) -> Result<FlowBody> {
        let place = self.since(start);
        let Some(path) = take_path(&mut spec.options) else {
            bail!(Invalid at place, "a view of files needs OPTIONS (path = '...')");
        };
        let format = spec.format.take().unwrap_or_default();
        let mut input = Input::of_files(&format, &path, &place);
        for (key, value) in std::mem::take(&mut spec.options) {
            input.add_option(&key, &value);
        }
        let mut columns = Vec::new();
        for column in std::mem::take(&mut spec.columns) {
            let name = &column.name.name;
            let Some(ty) = &column.data_type else {
                bail!(Syntax at column.name.span, "the column `{name}` needs a type");
            };
            columns.push(format!("{} {}", quote(name), types::ddl(ty)));
        }
        if !columns.is_empty() {
            input.add_option("schema", &columns.iter().join(", "));
        }
        let kind = self.add_input(input);
        Ok(self.flow_of(Query::all_of(self.table_of(start, kind))))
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
    /// USING path
    /// OPTIONS properties
    /// {LIKE | [SHALLOW | DEEP] CLONE} path as_of
    /// WITH ROW FILTER row_filter
    /// PARTITIONED BY partition_columns
    /// CLUSTER BY clustering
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
            let format = self.path()?.last().to_lowercase();
            spec.format = (format != "delta").then_some(format);
        } else if self.eat("OPTIONS") {
            spec.options.extend(self.properties()?);
        } else if let Some(usage) = self.choose(&MODEL_USES) {
            spec.model = Some(Model {
                table: self.path()?,
                as_of: self.as_of()?,
                usage,
            });
        } else if self.eat("WITH ROW FILTER") {
            spec.row_filter = Some(self.row_filter()?);
        } else if self.eat("PARTITIONED BY") {
            self.partition_columns(spec)?;
        } else if self.eat("CLUSTER BY") {
            spec.clustered_by = self.clustering()?;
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

    /// After `CLUSTER BY`: `AUTO | NONE | ( path, ... )`
    pub(super) fn clustering(&mut self) -> Result<Vec<Path>> {
        if self.eat("AUTO") || self.eat("NONE") {
            return Ok(Vec::new());
        }
        self.list_in_parens(Self::path)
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
            ObjectKind::MaterializedLakeView | ObjectKind::Table => CHECK,
            _ => EXPECT,
        };
        if self.is(wrong_keyword) {
            bail!(Syntax at self.here(), "a {kind} takes {keyword}, not {wrong_keyword}");
        }
        self.expect(keyword)?;
        let condition = self.in_parens(Self::expr)?;
        if kind == ObjectKind::Table && self.is("ON") {
            bail!(Invalid at self.here(), "a row that breaks a table's CHECK always fails");
        }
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

/// Says which kind of table a definition is of. The option `path` is its location, and a Delta
/// table's other options are properties.
fn settle_table(spec: &mut Spec) -> ObjectKind {
    if let Some(path) = take_path(&mut spec.options) {
        spec.location.get_or_insert(path);
    }
    if spec.format.is_some() {
        return ObjectKind::FileTable;
    }
    spec.properties.append(&mut spec.options);
    ObjectKind::Table
}

pub(super) fn take_path(options: &mut BTreeMap<String, String>) -> Option<String> {
    let key = options.keys().find(|key| same(key, "path"))?.clone();
    options.remove(&key)
}
