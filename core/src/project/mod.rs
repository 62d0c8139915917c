//! What the user has written: the [`settings`], the [`code`] in files and notebooks, and the
//! [`paths`] that both name.

pub(crate) mod code;
pub(crate) mod glob;
pub(crate) mod paths;
pub(crate) mod settings;
