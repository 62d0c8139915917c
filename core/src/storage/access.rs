//! Privileges, as Unity Catalog has them. They teach, and protect nothing: anyone can name
//! themselves the user, or read the files.

use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::{SchemaName, quote};
use lakeloom_sql::syntax::ast::{Ident, SecurableKind};
use lakeloom_sql::user::User;

use super::about::Object;
use super::catalog::Catalog;
use super::lakehouse::Lakehouse;

pub(crate) const ALL_PRIVILEGES: &str = "ALL PRIVILEGES";
/// The privilege to change, drop and grant. [`ALL_PRIVILEGES`] leaves it out.
pub(crate) const MANAGE: &str = "MANAGE";
const USE_CATALOG: &str = "USE CATALOG";
const USE_SCHEMA: &str = "USE SCHEMA";

/// Each privilege, with the kind of object that it is about. What holds such objects takes it too.
const PRIVILEGES: [(&str, SecurableKind); 16] = [
    (USE_CATALOG, SecurableKind::Catalog),
    ("CREATE SCHEMA", SecurableKind::Catalog),
    ("BROWSE", SecurableKind::Catalog),
    (USE_SCHEMA, SecurableKind::Schema),
    ("CREATE TABLE", SecurableKind::Schema),
    ("CREATE MATERIALIZED VIEW", SecurableKind::Schema),
    ("CREATE FUNCTION", SecurableKind::Schema),
    ("CREATE VOLUME", SecurableKind::Schema),
    ("CREATE MODEL", SecurableKind::Schema),
    ("SELECT", SecurableKind::Table),
    ("MODIFY", SecurableKind::Table),
    ("REFRESH", SecurableKind::Table),
    ("READ METADATA", SecurableKind::Table),
    ("EXECUTE", SecurableKind::Function),
    ("READ VOLUME", SecurableKind::Volume),
    ("WRITE VOLUME", SecurableKind::Volume),
];
/// The privileges that an object of any kind takes.
const OF_ANY_OBJECT: [&str; 3] = [ALL_PRIVILEGES, MANAGE, "APPLY TAG"];

/// The name under which a privilege on a `kind` of object is kept. The Hive metastore has older
/// names for some.
pub(crate) fn privilege(name: &Ident, kind: SecurableKind) -> Result<&'static str> {
    let written = match (name.name.as_str(), kind) {
        ("ALL", _) => ALL_PRIVILEGES,
        ("USAGE", SecurableKind::Catalog) => USE_CATALOG,
        ("USAGE", _) => USE_SCHEMA,
        ("CREATE", SecurableKind::Catalog) => "CREATE SCHEMA",
        ("CREATE" | "CREATE VIEW", _) => "CREATE TABLE",
        ("CREATE NAMED FUNCTION", _) => "CREATE FUNCTION",
        ("SELECT", SecurableKind::Function) => "EXECUTE",
        (other, _) => other,
    };
    let general = OF_ANY_OBJECT.map(|privilege| (privilege, kind));
    let mut known = PRIVILEGES.into_iter().chain(general);
    let Some((privilege, _)) = known.clone().find(|(known, _)| *known == written) else {
        let error = Kind::NotFound.error(format!("there is no privilege {written}"));
        let names = known.by_ref().map(|(name, _)| name);
        return Err(error.at(&name.span).suggest(written, names));
    };
    if !applies_to(privilege, kind) {
        bail!(Invalid at name.span, "{privilege} does not apply to a {kind}");
    }
    Ok(privilege)
}

/// Whether a privilege says anything about a `kind` of object, or about what that holds.
pub(crate) fn applies_to(privilege: &str, kind: SecurableKind) -> bool {
    let Some((_, about)) = PRIVILEGES.iter().find(|(known, _)| *known == privilege) else {
        return true;
    };
    match kind {
        SecurableKind::Catalog => true,
        SecurableKind::Schema => *about != SecurableKind::Catalog,
        _ => *about == kind,
    }
}

impl Catalog {
    /// Whether `user` owns the object, or has been given the privilege on it or above it.
    fn allows(&self, user: &User, privilege: &str, object: &Object) -> bool {
        let is_enough =
            |given: &String| given == privilege || (given == ALL_PRIVILEGES && privilege != MANAGE);
        object.lineage().any(|holder| {
            let about = self.about(&holder);
            let owns_it = user.is(about.owner()) && (holder == *object || privilege == MANAGE);
            let mut grants = about.grants.iter();
            owns_it || grants.any(|(to, given)| user.is(to) && given.iter().any(is_enough))
        })
    }
}

impl Lakehouse {
    /// Fails unless `user` may use the catalog and the schema of an object, and has the privilege.
    pub(crate) fn authorize(&self, user: &User, privilege: &str, object: &Object) -> Result<()> {
        let is_global = object
            .lineage()
            .any(|holder| holder == Object::Schema(SchemaName::global_temp()));
        if user.is_admin() || is_global {
            return Ok(());
        }
        let mut needed = vec![(privilege, object.clone())];
        for holder in object.lineage() {
            match holder {
                Object::Catalog(_) => needed.push((USE_CATALOG, holder)),
                Object::Schema(_) => needed.push((USE_SCHEMA, holder)),
                _ => {}
            }
        }
        let catalog = self.catalog();
        for (privilege, object) in needed.into_iter().rev() {
            if self.is_for_everyone(privilege, &object) || catalog.allows(user, privilege, &object)
            {
                continue;
            }
            let message = format!("`{}` lacks {privilege} on the {object}", user.name);
            let help = format!(
                "its owner can run: GRANT {privilege} ON {} {} TO {}",
                object.kind().to_string().to_uppercase(),
                object.name(),
                quote(&user.name)
            );
            return Err(Kind::Invalid.error(message).help(help));
        }
        Ok(())
    }

    /// Authorizes work on a `path`, if that lies in a volume of the catalog.
    pub(crate) fn authorize_path(&self, user: &User, privilege: &str, path: &str) -> Result<()> {
        match self.volume_of(path) {
            Some(volume) => self.authorize(user, privilege, &Object::Volume(volume)),
            None => Ok(()),
        }
    }

    /// Everyone may use the project's own schema and create in it, as in a workspace's default one.
    fn is_for_everyone(&self, privilege: &str, object: &Object) -> bool {
        let default = self.default_schema();
        match object {
            Object::Catalog(name) => *name == default.catalog && privilege == USE_CATALOG,
            Object::Schema(name) => {
                name == default && (privilege == USE_SCHEMA || privilege.starts_with("CREATE"))
            }
            _ => false,
        }
    }
}
