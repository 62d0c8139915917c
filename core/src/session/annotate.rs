//! The statements that change the catalog's notes: comments, owners, tags, grants and guards.

use datafusion::arrow::array::RecordBatch;
use lakeloom_sql::diagnostic::{At, Result, bail};
use lakeloom_sql::name::identifier;
use lakeloom_sql::rows;
use lakeloom_sql::syntax::ast::{
    Annotation, GuardCall, Ident, Privileges, Securable, SecurableKind,
};
use lakeloom_sql::user::DEFAULT_USER;
use serde_json::json;

use super::Execution;
use crate::storage::about::{About, Guard, Object};
use crate::storage::access::{self, ALL_PRIVILEGES, MANAGE};
use crate::storage::catalog::Catalog;
use crate::storage::reference::TableRef;
use crate::storage::table::Metadata;

const GRANTS: &str = "Principal STRING, ActionType STRING, ObjectType STRING, ObjectKey STRING";

impl Execution<'_> {
    /// The object that a statement names, which must be in the catalog.
    pub(super) fn object(&self, securable: &Securable) -> Result<Object> {
        let Securable { kind, name } = securable;
        let current = &self.session.schema;
        let object = match kind {
            SecurableKind::Catalog => {
                Object::Catalog(identifier(&name.parts.join(".")).at(&name.span)?)
            }
            SecurableKind::Schema => Object::Schema(name.schema_in(current)?),
            SecurableKind::Table => match self.reference(name)? {
                TableRef::Named(table) => Object::Table(table),
                TableRef::At(_) => bail!(Invalid at name.span, "this needs a table of the catalog"),
            },
            SecurableKind::Volume => Object::Volume(name.table_in(current)?),
            SecurableKind::Function => Object::Function(name.table_in(current)?),
        };
        self.request.lakehouse.require(&object).at(&name.span)?;
        Ok(object)
    }

    /// Changes the catalog's notes about an object.
    pub(super) async fn note(&self, object: &Object, change: impl Fn(&mut About)) -> Result<()> {
        let change = |catalog: &mut Catalog| {
            change(catalog.about_mut(object));
            Ok(())
        };
        self.request.lakehouse.update_catalog(change).await
    }

    pub(super) async fn annotate(
        &self,
        securable: &Securable,
        change: &Annotation,
    ) -> Result<String> {
        let path = &securable.name;
        if let Annotation::Comment(comment) = change
            && securable.kind == SecurableKind::Table
            && let reference = self.reference(path)?
            && self.request.tables.open(&reference).await.is_ok()
        {
            self.comment_on_table(path, comment.as_ref()).await?;
            return Ok(format!("Altered table {reference}"));
        }
        let object = self.object(securable)?;
        let is_tagging = matches!(
            change,
            Annotation::SetTags { .. } | Annotation::UnsetTags { .. }
        );
        if !is_tagging || self.authorize("APPLY TAG", &object).is_err() {
            self.authorize(MANAGE, &object)?;
        }
        let mut about = self.request.lakehouse.catalog().about(&object);
        if let Some(column) = column_of(change) {
            let columns = Metadata::new(self.columns_of(path).await?);
            columns.column(&column.name).at(&column.span)?;
        }
        self.apply_annotation(change, &object, &mut about)?;
        if let (Annotation::RowFilter(_) | Annotation::Mask { .. }, Object::Table(name)) =
            (change, &object)
        {
            let entry = self.request.lakehouse.entry(name)?;
            if entry.owner.is_some() {
                bail!(Invalid at path.span, "`{name}` is a {}; change its definition instead", entry.kind);
            }
            let table = self.request.tables.table(name).await.at(&path.span)?;
            self.check_guards(&about, &table.metadata).await?;
        }
        let change_notes = |catalog: &mut Catalog| {
            self.apply_annotation(change, &object, catalog.about_mut(&object))
        };
        self.request.lakehouse.update_catalog(change_notes).await?;

        let names = |privileges: &Privileges| {
            let names: Vec<_> = privileges.names.iter().map(|name| &*name.name).collect();
            names.join(", ")
        };
        Ok(match change {
            Annotation::Grant(given) => format!(
                "Granted {} on {object} to {}",
                names(given),
                given.principal
            ),
            Annotation::Revoke(taken) => format!(
                "Revoked {} on {object} from {}",
                names(taken),
                taken.principal
            ),
            _ => format!("Altered {object}"),
        })
    }

    fn apply_annotation(
        &self,
        change: &Annotation,
        object: &Object,
        about: &mut About,
    ) -> Result<()> {
        let guard = |call: &Option<GuardCall>| {
            let guard = call
                .as_ref()
                .map(|call| Guard::of(call, &self.session.schema));
            guard.transpose()
        };
        match change {
            Annotation::Comment(comment) => about.comment.clone_from(comment),
            Annotation::Owner(owner) => {
                about.owner = (owner != DEFAULT_USER).then(|| owner.clone())
            }
            Annotation::SetProperties(properties) => about.properties.extend(properties.clone()),
            Annotation::SetTags { column, tags } => {
                about.tags_of(column.as_ref()).extend(tags.clone())
            }
            Annotation::UnsetTags { column, keys } => about
                .tags_of(column.as_ref())
                .retain(|key, _| !keys.contains(key)),
            Annotation::RowFilter(filter) => about.row_filter = guard(filter)?,
            Annotation::Mask { column, mask } => about.column(&column.name).mask = guard(mask)?,
            Annotation::Grant(Privileges { names, principal }) => {
                for name in names {
                    let privilege = access::privilege(name, object.kind())?;
                    about
                        .grants
                        .entry(principal.clone())
                        .or_default()
                        .insert(privilege.to_owned());
                }
            }
            Annotation::Revoke(Privileges { names, principal }) => {
                for name in names {
                    let privilege = access::privilege(name, object.kind())?;
                    let given = about.grants.entry(principal.clone()).or_default();
                    given.retain(|own| {
                        own != privilege && (privilege != ALL_PRIVILEGES || own == MANAGE)
                    });
                }
                about.grants.retain(|_, given| !given.is_empty());
            }
        }
        Ok(())
    }

    /// Fails unless the row filter and the masks fit a table's columns.
    pub(super) async fn check_guards(&self, about: &About, table: &Metadata) -> Result<()> {
        if about.guards().next().is_some() {
            self.binder().guarded(about, table.no_rows()?).await?;
        }
        Ok(())
    }

    /// The privileges that bear on an object, of one `principal` or of all.
    pub(super) fn show_grants(
        &self,
        principal: Option<&String>,
        securable: &Securable,
    ) -> Result<RecordBatch> {
        let object = self.object(securable)?;
        let catalog = self.request.lakehouse.catalog();
        let mut listed = Vec::new();
        for holder in object.lineage() {
            let kind = holder.kind().to_string().to_uppercase();
            for (grantee, privileges) in catalog.about(&holder).grants {
                let is_asked_for = principal.is_none_or(|name| name.eq_ignore_ascii_case(&grantee));
                for privilege in privileges {
                    if is_asked_for && access::applies_to(&privilege, object.kind()) {
                        listed.push(json!([grantee, privilege, kind, holder.name()]));
                    }
                }
            }
        }
        rows::batch(GRANTS, listed)
    }
}

/// The column that a change is about, if it is about one.
fn column_of(change: &Annotation) -> Option<&Ident> {
    match change {
        Annotation::SetTags { column, .. } => column.as_ref(),
        Annotation::Mask {
            column,
            mask: Some(_),
        } => Some(column),
        _ => None,
    }
}
