//! Finds a pipeline's source files.

use globset::GlobBuilder;

use crate::error::{Kind, Result, bail};
use crate::location::Location;
use crate::settings::SPARK_SPEC;

const EXTENSIONS: [&str; 3] = ["sql", "ipynb", "py"];
const NOT_CODE: [&str; 7] = ["volumes", "Files", "node_modules", "venv", "__pycache__", "_catalog", "_delta_log"];

pub struct Sources {
    pub paths: Vec<String>,
    /// Nothing says where the sources are, so only the files that define a dataset count.
    pub guessed: bool,
}

pub async fn discover(project: &Location, storage: &Location, libraries: &[String]) -> Result<Sources> {
    let mut paths = Vec::new();
    for pattern in libraries {
        let found = matching(project, storage, pattern.trim_start_matches("./")).await?;
        if found.is_empty() {
            bail!(NotFound, "no source file or notebook matches `{pattern}`, which `libraries` names");
        }
        paths.extend(found);
    }
    if libraries.is_empty() {
        paths = matching(project, storage, "transformations").await?;
    }
    let guessed = paths.is_empty();
    if guessed {
        paths = matching(project, storage, "**").await?;
    }
    paths.sort();
    paths.dedup();
    Ok(Sources { paths, guessed })
}

/// The code files that `pattern` names: as a glob, a folder, or a notebook without its extension.
async fn matching(project: &Location, storage: &Location, pattern: &str) -> Result<Vec<String>> {
    let pattern = pattern.trim_end_matches('/');
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    let glob = glob.map_err(|error| Kind::Syntax.error(error.to_string()))?.compile_matcher();
    let fixed = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
    let start = &fixed[..fixed.rfind('/').map_or(0, |slash| slash + 1)];
    let mut folders = vec![start.to_owned()];
    let mut paths = Vec::new();
    while let Some(folder) = folders.pop() {
        let listing = project.store.list_with_delimiter(Some(&project.join(&folder)?.path)).await?;
        // An export is a project of its own.
        if folder != start
            && listing.objects.iter().any(|file| file.location.filename() == Some(SPARK_SPEC))
            && pattern == "**"
        {
            continue;
        }
        for name in
            listing.common_prefixes.iter().filter(|path| **path != storage.path).filter_map(|path| path.filename())
        {
            let path = format!("{folder}{name}/");
            let is_data = name.starts_with('.') || (NOT_CODE.contains(&name) && !fixed.contains(name));
            if path.starts_with(fixed) && !is_data {
                folders.push(path);
            }
        }
        for name in listing.objects.iter().filter_map(|file| file.location.filename()) {
            let path = format!("{folder}{name}");
            let Some((stem, extension)) = path.rsplit_once('.') else { continue };
            let named = glob.is_match(&path) || stem == pattern || path.starts_with(&format!("{pattern}/"));
            if named && !name.starts_with('.') && EXTENSIONS.contains(&extension.to_lowercase().as_str()) {
                paths.push(path);
            }
        }
    }
    Ok(paths)
}
