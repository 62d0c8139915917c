//! Which files a path or glob stands for.

use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use object_store::ObjectMeta;
use percent_encoding::percent_decode_str;

use super::Options;
use crate::error::{Kind, Result};
use crate::lakehouse::Lakehouse;
use crate::location::Location;

#[derive(Debug, Clone)]
pub struct InputFile {
    pub location: Location,
    /// Its path below the source's folder, which stays the same when the project moves.
    pub name: String,
    /// Its whole path, as the user spells the start of it.
    pub shown: String,
    pub size: u64,
    pub modified_micros: i64,
}

impl InputFile {
    /// Changes when the file does.
    pub fn identity(&self) -> String {
        format!("{} {} {}", self.name, self.size, self.modified_micros)
    }

    /// The `key=value` folders above the file.
    pub fn partitions(&self) -> impl Iterator<Item = (&str, Option<String>)> {
        let folders = self.name.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'));
        folders.filter_map(|folder| folder.split_once('=')).filter(|(key, _)| !key.is_empty()).map(|(key, value)| {
            let is_null = value.is_empty() || value == "__HIVE_DEFAULT_PARTITION__";
            (key, (!is_null).then(|| percent_decode_str(value).decode_utf8_lossy().into_owned()))
        })
    }
}

fn glob(pattern: &str, strict: bool) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(strict).backslash_escape(true).build();
    Ok(glob.map_err(|error| Kind::Syntax.error(error.to_string()))?.compile_matcher())
}

/// A path, taken apart.
pub struct Selector<'a> {
    pub folder: &'a str,
    /// What follows the folder, if that is a glob.
    pub glob: Option<&'a str>,
    /// If the path names one file.
    pub file: Option<ObjectMeta>,
}

impl<'a> Selector<'a> {
    pub async fn of(lakehouse: &Lakehouse, path: &'a str) -> Result<Self> {
        let path = path.trim_end_matches('/');
        let last_slash = |end: usize| path[..end].rfind('/').map_or(0, |slash| slash + 1);
        let file = lakehouse.locate(path)?.metadata().await.ok().flatten();
        let (folder, glob) = match (&file, path.find(['*', '?', '[', '{', '\\'])) {
            (Some(_), _) => (&path[..last_slash(path.len())], None),
            (None, Some(special)) => (&path[..last_slash(special)], Some(&path[last_slash(special)..])),
            (None, None) => (path, None),
        };
        Ok(Self { folder, glob, file })
    }
}

/// The files that `path` names, and those in the folders that it names, by name.
pub async fn list(lakehouse: &Lakehouse, path: &str, options: &Options) -> Result<Vec<InputFile>> {
    let Selector { folder, glob: pattern, file: is_file } = Selector::of(lakehouse, path).await?;
    let pattern = pattern.map(|pattern| glob(pattern, options.strict_globs)).transpose()?;
    let base = lakehouse.locate(folder)?;
    let found: Arc<[ObjectMeta]> = match &is_file {
        Some(file) => lakehouse.listings.get(file.location.to_string(), async { Ok([file.clone()].into()) }).await?,
        None => lakehouse.listings.get(base.to_string(), async { Ok(base.list().await?.into()) }).await?,
    };
    let name_pattern = options.name_pattern.as_ref().map(|pattern| glob(pattern, true)).transpose()?;
    let files = found.iter().filter_map(|file| {
        let (name, modified_micros) = (base.relative(&file.location)?, file.last_modified.timestamp_micros());
        // Writers keep their logs, markers and unfinished files under such names.
        let is_hidden =
            is_file.is_none() && name.split('/').any(|part| part.starts_with(['.', '_']) && !part.contains('='));
        let mut with_folders = name.match_indices('/').map(|(slash, _)| &name[..slash]).chain([name]);
        let matches = pattern.as_ref().is_none_or(|pattern| with_folders.any(|path| pattern.is_match(path)))
            && name_pattern
                .as_ref()
                .is_none_or(|pattern| file.location.filename().is_some_and(|name| pattern.is_match(name)));
        (matches && !is_hidden && file.size > 0 && options.modified.contains(&modified_micros)).then(|| InputFile {
            location: base.at(file.location.clone()),
            name: name.to_owned(),
            shown: if folder.is_empty() { name.to_owned() } else { format!("{}/{name}", folder.trim_end_matches('/')) },
            size: file.size,
            modified_micros,
        })
    });
    Ok(files.collect())
}
