//! Finds a pipeline's source files.

use globset::GlobBuilder;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use object_store::ListResult;

use super::archive::{Archive, archive_of, is_archive};
use crate::location::Location;
use crate::project::glob;
use crate::project::settings::SPARK_SPEC;

const CODE_EXTENSIONS: [&str; 3] = ["sql", "ipynb", "py"];
/// Extensions that an editor or a download may well have given to a pipeline's code.
const DOUBTFUL_EXTENSIONS: [&str; 6] = ["txt", "hql", "ddl", "sq", "slq", "scala"];
/// Names of files that are no pipeline's code, even without an extension or with a doubtful one.
const NON_CODE_STEMS: [&str; 6] = [
    "readme",
    "license",
    "notice",
    "requirements",
    "makefile",
    "dockerfile",
];
/// Folders that are searched only by a pattern that names them.
const NON_CODE_FOLDERS: [&str; 8] = [
    "volumes",
    "dbfs",
    "Files",
    "node_modules",
    "venv",
    "__pycache__",
    "_catalog",
    "_delta_log",
];
const WHOLE_PROJECT: &str = "**";

/// A pipeline's source files, by their paths from the project's folder.
pub(crate) struct Sources {
    pub paths: Vec<String>,
    /// Whether nothing says where the sources are, so that only files that define a dataset count.
    pub guessed: bool,
    /// Files among the sources that seem to be code, and whose names do not say in which language.
    pub passed_over: Vec<String>,
}

/// Finds the files that `libraries` names, or else those in `transformations`, or else all code.
/// The lakehouse's folder `storage` is never searched.
pub(crate) async fn discover(
    project: &Location,
    storage: &Location,
    libraries: &[String],
) -> Result<Sources> {
    let mut paths = Vec::new();
    for pattern in libraries {
        let found = matching(project, storage, pattern.trim_start_matches("./")).await?;
        if !found.iter().any(|path| is_code(path)) {
            bail!(
                NotFound,
                "no source file or notebook matches `{pattern}`, which `libraries` names"
            );
        }
        paths.extend(found);
    }
    if libraries.is_empty() {
        paths = matching(project, storage, "transformations").await?;
    }
    paths.sort();
    paths.dedup();

    let doubtful = paths.iter().filter(|path| may_be_code(path));
    let passed_over = doubtful.cloned().collect();
    let guessed = !paths.iter().any(|path| is_code(path));
    if guessed {
        paths = all_files(project, storage).await?;
    }
    paths.retain(|path| is_code(path));
    Ok(Sources {
        paths,
        guessed,
        passed_over,
    })
}

/// The paths of all files that are not hidden, and not in a folder of tables or landed files.
pub(crate) async fn all_files(project: &Location, storage: &Location) -> Result<Vec<String>> {
    let mut paths = matching(project, storage, WHOLE_PROJECT).await?;
    paths.sort();
    Ok(paths)
}

/// The warning for one of [`Sources::passed_over`].
pub(crate) fn passed_over(path: &str) -> Error {
    let message = format!("{path} is left out, because its name does not tell its language");
    Kind::Unsupported
        .warning(message)
        .at(&Span::whole(Document::new(path, "")))
        .help("end its name in .sql or .py")
}

/// A file's name without its extension, and that extension, in lower case.
fn stem_and_extension(path: &str) -> (String, Option<String>) {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    match name.rsplit_once('.') {
        Some((stem, extension)) => (stem.to_owned(), Some(extension.to_owned())),
        None => (name, None),
    }
}

pub(crate) fn is_code(path: &str) -> bool {
    let (_, extension) = stem_and_extension(path);
    extension.is_some_and(|extension| CODE_EXTENSIONS.contains(&extension.as_str()))
}

fn may_be_code(path: &str) -> bool {
    let (stem, extension) = stem_and_extension(path);
    !NON_CODE_STEMS.contains(&stem.as_str())
        && extension.is_none_or(|extension| DOUBTFUL_EXTENSIONS.contains(&extension.as_str()))
}

/// The files that `pattern` names: as a glob, a folder, or a notebook without its extension.
async fn matching(project: &Location, storage: &Location, pattern: &str) -> Result<Vec<String>> {
    let pattern = pattern.trim_end_matches('/');
    let matcher = glob::compile(GlobBuilder::new(pattern).literal_separator(true))?;
    let is_named = |path: &str| {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        matcher.is_match(path) || stem == pattern || path.starts_with(&format!("{pattern}/"))
    };
    let first_wildcard = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
    let literal_prefix = &pattern[..first_wildcard];
    if let Some(archive) = archive_of(literal_prefix) {
        let mut notebooks = Archive::open(project, archive).await?.notebooks();
        notebooks.retain(|path| is_named(path));
        return Ok(notebooks);
    }
    let start = glob::folder_of(literal_prefix);

    let mut folders = vec![start.to_owned()];
    let mut paths = Vec::new();
    while let Some(folder) = folders.pop() {
        let listing = glob::list(project, &folder).await?;
        // An export is a project of its own.
        if pattern == WHOLE_PROJECT && folder != start && is_export(&listing) {
            continue;
        }
        let subfolders = listing.common_prefixes.iter();
        let subfolders = subfolders.filter(|path| **path != storage.path);
        for name in subfolders.filter_map(|path| path.filename()) {
            let path = format!("{folder}{name}/");
            let is_data = NON_CODE_FOLDERS.contains(&name) && !literal_prefix.contains(name);
            if path.starts_with(literal_prefix) && !is_hidden(name) && !is_data {
                folders.push(path);
            }
        }
        for name in file_names(&listing) {
            let path = format!("{folder}{name}");
            if is_named(&path) && !is_hidden(name) {
                paths.push(path);
            }
        }
    }
    // Repositories often have their notebooks twice, as source and as an archive.
    if !paths.iter().any(|path| is_code(path)) {
        for archive in paths.clone().iter().filter(|path| is_archive(path)) {
            paths.extend(Archive::open(project, archive).await?.notebooks());
        }
    }
    Ok(paths)
}

fn file_names(folder: &ListResult) -> impl Iterator<Item = &str> {
    let files = folder.objects.iter();
    files.filter_map(|file| file.location.filename())
}

fn is_export(folder: &ListResult) -> bool {
    file_names(folder).any(|name| name == SPARK_SPEC)
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}
