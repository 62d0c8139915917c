//! `CREATE` of tables, views and flows, in every old and new spelling.

use std::collections::BTreeMap;

use super::Parser;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{
    Action, Create, CreateFlow, FlowBody, Ident, ObjectKind, Path, Policy, Rule, Spec,
};
use crate::syntax::lexer::TokenKind;

const SPELLINGS: [(&str, ObjectKind); 12] = [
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

impl Parser {
    pub(super) fn object_kind(&mut self) -> Result<ObjectKind> {
        self.choose(&SPELLINGS).ok_or_else(|| {
            self.expected("TABLE, VIEW, MATERIALIZED VIEW, STREAMING TABLE or SCHEMA")
        })
    }

    pub(super) fn create(&mut self, replace: bool) -> Result<Create> {
        let start = self.here();
        let hidden = self.eat("TEMPORARY") || self.eat("TEMP") || self.eat("PRIVATE");
        self.refuse(&["FUNCTION", "GLOBAL"])?;
        let kind = match self.object_kind()? {
            ObjectKind::View if hidden => ObjectKind::TemporaryView,
            kind @ (ObjectKind::Table | ObjectKind::MaterializedLakeView) if hidden => {
                bail!(Unsupported at start, "a temporary {kind} is not supported; use a temporary view")
            }
            kind => kind,
        };
        let if_not_exists = self.eat("IF NOT EXISTS");
        let name = self.path()?;
        let body = self.here();
        let mut spec = Spec::default();
        while self.clause(&mut spec, kind)? {}
        let flow = if self.eat("FLOW") {
            Some(self.flow(false)?.1)
        } else if self.eat("AS") || self.starts_query() {
            Some(FlowBody {
                query: self.query()?,
                once: false,
                cdc: None,
                dialect: self.dialect,
            })
        } else if matches!(kind, ObjectKind::Table | ObjectKind::StreamingTable) {
            None
        } else {
            return Err(self.expected("`AS` and a query"));
        };
        let private = hidden && kind.has_rows();
        Ok(Create {
            kind,
            name,
            replace,
            if_not_exists,
            private,
            spec,
            flow,
            body: self.since(&body),
        })
    }

    /// Takes one clause, and says whether there was one. They come in any order.
    fn clause(&mut self, spec: &mut Spec, kind: ObjectKind) -> Result<bool> {
        self.refuse(&[
            "WITH ROW FILTER",
            "WITH SCHEMA",
            "LIKE",
            "SHALLOW CLONE",
            "DEEP CLONE",
            "CLONE",
            "SCHEDULE",
            "TRIGGER",
            "OPTIONS",
        ])?;
        if self.is("REFRESH POLICY")
            && !matches!(
                kind,
                ObjectKind::MaterializedView | ObjectKind::MaterializedLakeView
            )
        {
            bail!(Invalid at self.here(), "only a materialized view has a refresh policy");
        }
        if self.is("(") {
            self.list_in_parens(|parser| parser.spec_item(spec, kind))?;
        } else if self.eat("USING") {
            let format = self.ident()?;
            if !format.name.eq_ignore_ascii_case("delta") {
                bail!(Unsupported at format.span, "every table is Delta; read {} files with `read_files`", format.name);
            }
        } else if self.eat("PARTITIONED BY") {
            for column in self.list_in_parens(Self::column_def)? {
                spec.partitioned_by.push(column.name.clone());
                spec.columns
                    .extend(column.data_type.is_some().then_some(column));
            }
        } else if self.eat("CLUSTER BY") {
            // Clustering changes how rows are kept, never which.
            if !self.eat("AUTO") && !self.eat("NONE") {
                self.list_in_parens(Self::path)?;
            }
        } else if self.eat("REFRESH POLICY") {
            let policies = [
                ("AUTO", Policy::Auto),
                ("INCREMENTAL STRICT", Policy::Strict),
                ("INCREMENTAL", Policy::Incremental),
                ("FULL", Policy::Full),
            ];
            spec.policy = self
                .choose(&policies)
                .ok_or_else(|| self.expected("AUTO, INCREMENTAL or FULL"))?;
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

    fn spec_item(&mut self, spec: &mut Spec, kind: ObjectKind) -> Result<()> {
        if self.eat("REFRESH_HINT") {
            self.ident()?;
            self.expect("UNIQUE")?;
            return self.list_in_parens(Self::ident).map(drop);
        }
        if self.is("EXPECT (") || self.is("CHECK (") {
            bail!(Syntax at self.here(), "a rule needs a name: CONSTRAINT name {} (...)", self.peek(0));
        }
        let name = self.after("CONSTRAINT", Self::ident)?;
        if self.eat("PRIMARY KEY") || self.eat("FOREIGN KEY") {
            self.list_in_parens(Self::ident)?;
            return self.key_details();
        }
        let Some(name) = name else {
            spec.columns.push(self.column_def()?);
            return Ok(());
        };
        let (keyword, other, default) = match kind {
            ObjectKind::MaterializedLakeView => ("CHECK", "EXPECT", Action::Fail),
            ObjectKind::Table => {
                bail!(Unsupported at name.span, "constraints on a plain table are not supported")
            }
            _ => ("EXPECT", "CHECK", Action::Warn),
        };
        if self.is(other) {
            bail!(Syntax at self.here(), "a {kind} takes {keyword}, not {other}");
        }
        self.expect(keyword)?;
        let condition = self.in_parens(Self::expr)?;
        let actions = match kind {
            ObjectKind::MaterializedLakeView => [
                ("ON MISMATCH DROP", Action::Drop),
                ("ON MISMATCH FAIL", Action::Fail),
            ],
            _ => [
                ("ON VIOLATION DROP ROW", Action::Drop),
                ("ON VIOLATION FAIL UPDATE", Action::Fail),
            ],
        };
        let action = match self.choose(&actions) {
            None if self.is("ON") => {
                return Err(self.expected(&format!("`{}` or `{}`", actions[0].0, actions[1].0)));
            }
            chosen => chosen.unwrap_or(default),
        };
        spec.rules.push(Rule {
            name,
            condition,
            action,
        });
        Ok(())
    }

    pub(super) fn properties(&mut self) -> Result<BTreeMap<String, String>> {
        let pairs = self.list_in_parens(|parser| {
            let key = parser.property_key()?;
            parser.eat("=");
            let is_number = parser.kind(0) == TokenKind::Number;
            let value = if is_number {
                parser.advance().text().to_owned()
            } else {
                parser.property_key()?
            };
            let is_flag = ["true", "false"]
                .iter()
                .any(|flag| value.eq_ignore_ascii_case(flag));
            Ok((key, if is_flag { value.to_lowercase() } else { value }))
        })?;
        Ok(pairs.into_iter().collect())
    }

    /// A string, or unquoted words with periods.
    pub(super) fn property_key(&mut self) -> Result<String> {
        if self.kind(0) == TokenKind::String {
            self.string()
        } else {
            Ok(self.path()?.parts.join("."))
        }
    }

    pub(super) fn create_flow(&mut self) -> Result<CreateFlow> {
        let name = self.path()?;
        if name.parts.len() > 1 {
            bail!(Invalid at name.span, "a flow's name has no periods");
        }
        self.after("COMMENT", Self::string)?;
        self.expect("AS")?;
        let (target, body) = self.flow(true)?;
        let target = target.ok_or_else(|| self.expected("`INTO`"))?;
        Ok(CreateFlow {
            name: Some(Ident {
                name: name.last().to_lowercase(),
                span: name.span,
            }),
            target,
            body,
        })
    }

    /// What a flow does. One that is written inside its table's definition names no target.
    pub(super) fn flow(&mut self, has_target: bool) -> Result<(Option<Path>, FlowBody)> {
        self.refuse(&["REPLACE WHERE", "REPLACE USING"])?;
        let is_cdc = self.choose(&[
            ("INSERT", false),
            ("AUTO CDC", true),
            ("APPLY CHANGES", true),
        ]);
        let is_cdc = is_cdc.ok_or_else(|| self.expected("`INSERT` or `AUTO CDC`"))?;
        let mut once = self.eat("ONCE");
        let mut target = None;
        if has_target {
            self.expect("INTO")?;
            once |= self.eat("ONCE");
            target = Some(self.path()?);
        }
        if is_cdc {
            return Ok((
                target,
                FlowBody {
                    once,
                    ..self.cdc()?
                },
            ));
        }
        self.eat("BY NAME");
        self.refuse(&["REPLACE WHERE", "REPLACE USING"])?;
        Ok((
            target,
            FlowBody {
                query: self.query()?,
                once,
                cdc: None,
                dialect: self.dialect,
            },
        ))
    }
}
