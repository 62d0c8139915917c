//! Who runs a statement, as far as the settings say.

use crate::conf::Conf;
use crate::name::same;

/// The setting that names the current user.
pub const USER: &str = "lakeloom.user";
/// The setting that lists the user's groups, with commas between them.
const GROUPS: &str = "lakeloom.groups";
/// The user while the settings name none, who may do everything.
pub const DEFAULT_USER: &str = "lakeloom";
/// The groups that everyone is in: that of the account, and that of the workspace.
const EVERYONE: [&str; 2] = ["account users", "users"];

/// A user, with the groups that they are in.
#[derive(Debug, Clone, PartialEq)]
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
}

impl User {
    pub fn of(conf: &Conf) -> Self {
        let setting = |key: &str| {
            let value = conf.get(key)?.trim().trim_matches(['\'', '"', '`']);
            (!value.is_empty()).then_some(value)
        };
        let listed = setting(GROUPS).into_iter().flat_map(|all| all.split(','));
        let groups = listed.map(str::trim).chain(EVERYONE);
        Self {
            name: setting(USER).unwrap_or(DEFAULT_USER).to_owned(),
            groups: groups.map(str::to_owned).collect(),
        }
    }

    /// Whether `principal` is this user, or one of their groups.
    pub fn is(&self, principal: &str) -> bool {
        same(&self.name, principal) || self.groups.iter().any(|group| same(group, principal))
    }

    /// Whether they need no privileges.
    pub fn is_admin(&self) -> bool {
        self.name == DEFAULT_USER || self.is("admins")
    }
}
