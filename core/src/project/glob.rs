//! What the searches for source files and for a bundle's files share.

use globset::{GlobBuilder, GlobMatcher};
use lakeloom_sql::diagnostic::{Kind, Result};
use object_store::ListResult;

use crate::location::Location;

/// Compiles a glob that the user has written.
pub(crate) fn compile(glob: &GlobBuilder) -> Result<GlobMatcher> {
    match glob.build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(Kind::Syntax.error(error.to_string())),
    }
}

/// The files and folders that lie directly in a folder of the project.
pub(super) async fn list(project: &Location, folder: &str) -> Result<ListResult> {
    let prefix = project.join(folder)?.path;
    Ok(project.store.list_with_delimiter(Some(&prefix)).await?)
}

/// A path up to and including its last slash. Without a slash, that is empty.
pub(super) fn folder_of(path: &str) -> &str {
    match path.rfind('/') {
        Some(slash) => &path[..=slash],
        None => "",
    }
}
