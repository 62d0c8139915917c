//! `GRANT`, `REVOKE`, `COMMENT ON`, tags, row filters and masks.

use std::collections::BTreeMap;

use super::Parser;
use super::statement::CONTAINERS;
use crate::diagnostic::{Result, bail};
use crate::syntax::ast::{
    Alteration, Annotation, ColumnChange, GuardCall, Ident, Path, Privileges, Securable,
    SecurableKind, StatementKind,
};
use crate::syntax::lexer::TokenKind;

const UNSUPPORTED_SECURABLES: [&str; 8] = [
    "METASTORE",
    "EXTERNAL LOCATION",
    "STORAGE CREDENTIAL",
    "CONNECTION",
    "SHARE",
    "ANY FILE",
    "ANONYMOUS FUNCTION",
    "PROCEDURE",
];

impl Parser {
    /// After `GRANT`: `privilege, ... ON securable TO principal`
    pub(super) fn grant(&mut self) -> Result<StatementKind> {
        self.change_of_privileges("TO", Annotation::Grant)
    }

    /// After `REVOKE`: `privilege, ... ON securable FROM principal`
    pub(super) fn revoke(&mut self) -> Result<StatementKind> {
        self.change_of_privileges("FROM", Annotation::Revoke)
    }

    fn change_of_privileges(
        &mut self,
        preposition: &'static str,
        change: fn(Privileges) -> Annotation,
    ) -> Result<StatementKind> {
        let names = self.list(Self::privilege)?;
        self.expect("ON")?;
        let object = self.securable()?;
        self.expect(preposition)?;
        let principal = self.principal()?;
        let change = change(Privileges { names, principal });
        Ok(StatementKind::Annotate { object, change })
    }

    /// `ident ...`, up to a comma or `ON`. An underscore in it stands for a space.
    fn privilege(&mut self) -> Result<Ident> {
        let start = self.here();
        let mut words = vec![self.ident()?.name];
        while self.is_name(0) && !self.is("ON") {
            words.push(self.ident()?.name);
        }
        Ok(Ident {
            name: words.join(" ").replace('_', " ").to_uppercase(),
            span: self.since(&start),
        })
    }

    /// `ident | string`
    pub(super) fn principal(&mut self) -> Result<String> {
        if self.kind(0) == TokenKind::String {
            self.string()
        } else {
            Ok(self.ident()?.name)
        }
    }

    /// `[container | FUNCTION | object_kind] path`
    pub(super) fn securable(&mut self) -> Result<Securable> {
        self.refuse(&UNSUPPORTED_SECURABLES)?;
        let kind = if let Some(container) = self.choose_before_name(&CONTAINERS) {
            container.into()
        } else if self.is_name(1) && self.eat("FUNCTION") {
            SecurableKind::Function
        } else {
            self.optional_object_kind();
            SecurableKind::Table
        };
        let name = self.path()?;
        Ok(Securable { kind, name })
    }

    /// `COLUMN path | securable`. Gives the object, and the column of it if one is named.
    fn securable_or_column(&mut self) -> Result<(Securable, Option<Ident>)> {
        if !self.eat("COLUMN") {
            return Ok((self.securable()?, None));
        }
        let mut name = self.path()?;
        let Some(column) = name.parts.pop().filter(|_| !name.parts.is_empty()) else {
            bail!(Invalid at name.span, "a column is named after its table here: table.column");
        };
        let column = Ident {
            name: column,
            span: name.span.clone(),
        };
        let kind = SecurableKind::Table;
        Ok((Securable { kind, name }, Some(column)))
    }

    /// After `COMMENT ON`: `securable_or_column IS {string | NULL}`
    pub(super) fn comment_on(&mut self) -> Result<StatementKind> {
        let (object, column) = self.securable_or_column()?;
        self.expect("IS")?;
        let comment = if self.eat("NULL") {
            None
        } else {
            Some(self.string()?)
        };
        let Some(Ident { name, span }) = column else {
            let change = Annotation::Comment(comment);
            return Ok(StatementKind::Annotate { object, change });
        };
        let parts = vec![name];
        let change = (Path { parts, span }, ColumnChange::Comment(comment));
        Ok(StatementKind::Alter {
            name: object.name,
            change: Alteration::ChangeColumns(vec![change]),
        })
    }

    /// After `SET TAG ON`: `securable_or_column tag`
    pub(super) fn set_tag(&mut self) -> Result<StatementKind> {
        let (object, column) = self.securable_or_column()?;
        let tags = BTreeMap::from([self.tag()?]);
        let change = Annotation::SetTags { column, tags };
        Ok(StatementKind::Annotate { object, change })
    }

    /// After `UNSET TAG ON`: `securable_or_column property_key`
    pub(super) fn unset_tag(&mut self) -> Result<StatementKind> {
        let (object, column) = self.securable_or_column()?;
        let keys = vec![self.property_key()?];
        let change = Annotation::UnsetTags { column, keys };
        Ok(StatementKind::Annotate { object, change })
    }

    /// `[SET TAGS ( tag, ... ) | UNSET TAGS ( property_key, ... )]`
    pub(super) fn tag_change(&mut self, column: Option<Ident>) -> Result<Option<Annotation>> {
        if self.eat("SET TAGS") {
            let tags = self.list_in_parens(Self::tag)?.into_iter().collect();
            return Ok(Some(Annotation::SetTags { column, tags }));
        }
        if self.eat("UNSET TAGS") {
            let keys = self.list_in_parens(Self::property_key)?;
            return Ok(Some(Annotation::UnsetTags { column, keys }));
        }
        Ok(None)
    }

    /// `property_key [= property_key]`
    fn tag(&mut self) -> Result<(String, String)> {
        let key = self.property_key()?;
        let value = self.after("=", Self::property_key)?;
        Ok((key, value.unwrap_or_default()))
    }

    /// After `ROW FILTER`: `path ON ( [expr, ...] )`
    pub(super) fn row_filter(&mut self) -> Result<GuardCall> {
        let function = self.path()?;
        self.expect("ON")?;
        let arguments = self.possibly_empty_list(Self::expr)?;
        Ok(GuardCall {
            function,
            arguments,
        })
    }

    /// After `MASK`: `path [USING COLUMNS ( expr, ... )]`
    pub(super) fn mask(&mut self) -> Result<GuardCall> {
        let function = self.path()?;
        let arguments = self.after("USING COLUMNS", |parser| parser.list_in_parens(Self::expr))?;
        Ok(GuardCall {
            function,
            arguments: arguments.unwrap_or_default(),
        })
    }
}
