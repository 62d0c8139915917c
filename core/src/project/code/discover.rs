//! Finds a pipeline's source files.

use globset::GlobBuilder;
use lakeloom_sql::diagnostic::span::{Document, Span};
use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};

use crate::location::Location;
use crate::project::settings::SPARK_SPEC;

const EXTENSIONS: [&str; 3] = ["sql", "ipynb", "py"];
const NOT_CODE: [&str; 7] = [
    "volumes",
    "Files",
    "node_modules",
    "venv",
    "__pycache__",
    "_catalog",
    "_delta_log",
];

/// Files of other kinds that may well hold a pipeline's code: an editor or a download has given them these endings.
const CODE_IN_DISGUISE: [&str; 7] = ["txt", "hql", "ddl", "sq", "slq", "scala", "dbc"];
const NOTES: [&str; 6] = [
    "readme",
    "license",
    "notice",
    "requirements",
    "makefile",
    "dockerfile",
];

#[derive(Default)]
pub(crate) struct Sources {
    pub paths: Vec<String>,
    /// Nothing says where the sources are, so only the files that define a dataset count.
    pub guessed: bool,
    /// Files among the sources that seem to be code, and whose names do not say in which language.
    pub passed_over: Vec<String>,
}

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
    let passed_over = paths
        .iter()
        .filter(|path| may_be_code(path))
        .cloned()
        .collect();
    let guessed = !paths.iter().any(|path| is_code(path));
    if guessed {
        paths = matching(project, storage, "**").await?;
        paths.sort();
    }
    paths.retain(|path| is_code(path));
    Ok(Sources {
        paths,
        guessed,
        passed_over,
    })
}

/// The warning for one of [`Sources::passed_over`].
pub(crate) fn passed_over(path: &str) -> Error {
    let warning = Kind::Unsupported.warning(format!(
        "{path} is left out, because its name does not tell its language"
    ));
    warning
        .at(&Span::whole(Document::new(path, "")))
        .help("end its name in .sql or .py")
}

/// A file's name without its ending, and that ending, in lower case.
fn stem_and_extension(path: &str) -> (String, Option<String>) {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    match name.rsplit_once('.') {
        Some((stem, extension)) => (stem.to_owned(), Some(extension.to_owned())),
        None => (name, None),
    }
}

fn is_code(path: &str) -> bool {
    stem_and_extension(path)
        .1
        .is_some_and(|extension| EXTENSIONS.contains(&extension.as_str()))
}

fn may_be_code(path: &str) -> bool {
    let (stem, extension) = stem_and_extension(path);
    !NOTES.contains(&stem.as_str())
        && extension.is_none_or(|extension| CODE_IN_DISGUISE.contains(&extension.as_str()))
}

/// The files that `pattern` names: as a glob, a folder, or a notebook without its extension.
async fn matching(project: &Location, storage: &Location, pattern: &str) -> Result<Vec<String>> {
    let pattern = pattern.trim_end_matches('/');
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    let glob = glob
        .map_err(|error| Kind::Syntax.error(error.to_string()))?
        .compile_matcher();
    let fixed = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
    let start = &fixed[..fixed.rfind('/').map_or(0, |slash| slash + 1)];
    let mut folders = vec![start.to_owned()];
    let mut paths = Vec::new();
    while let Some(folder) = folders.pop() {
        let listing = project
            .store
            .list_with_delimiter(Some(&project.join(&folder)?.path))
            .await?;
        // An export is a project of its own.
        if folder != start
            && listing
                .objects
                .iter()
                .any(|file| file.location.filename() == Some(SPARK_SPEC))
            && pattern == "**"
        {
            continue;
        }
        for name in listing
            .common_prefixes
            .iter()
            .filter(|path| **path != storage.path)
            .filter_map(|path| path.filename())
        {
            let path = format!("{folder}{name}/");
            let is_data =
                name.starts_with('.') || (NOT_CODE.contains(&name) && !fixed.contains(name));
            if path.starts_with(fixed) && !is_data {
                folders.push(path);
            }
        }
        for name in listing
            .objects
            .iter()
            .filter_map(|file| file.location.filename())
        {
            let path = format!("{folder}{name}");
            let stem = path
                .rsplit_once('.')
                .map_or(path.as_str(), |(stem, _)| stem);
            let named =
                glob.is_match(&path) || stem == pattern || path.starts_with(&format!("{pattern}/"));
            if named && !name.starts_with('.') {
                paths.push(path);
            }
        }
    }
    Ok(paths)
}
