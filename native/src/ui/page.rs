//! The page's own files: built into the binary, or in the folder that LAKELOOM_PAGE names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use lakeloom_sql::diagnostic::{Kind, Result};
use tiny_http::{Response, ResponseBox};

use super::{Refusal, with};
use crate::embedded;
use crate::machine::io_error;
use crate::project_files::ProjectFiles;

static BUILT_IN: Dir = include_dir!("$LAKELOOM_BUILT_IN_PAGE");
const START: &str = "index.html";

pub(super) struct Page(HashMap<PathBuf, Vec<u8>>);

impl Page {
    pub(super) fn find() -> Result<Self> {
        let files: HashMap<_, _> = match std::env::var_os("LAKELOOM_PAGE").map(PathBuf::from) {
            Some(folder) => {
                let read = |path: PathBuf| {
                    Ok((
                        path.clone(),
                        std::fs::read(folder.join(path)).map_err(io_error)?,
                    ))
                };
                let files = ProjectFiles::new(folder.clone(), None).list();
                files
                    .into_iter()
                    .map(|file| read(file.path.into()))
                    .collect::<Result<_>>()?
            }
            None => embedded::files(&BUILT_IN, "node_modules")
                .iter()
                .map(|it| (it.path().into(), it.contents().into()))
                .collect(),
        };
        if !files.contains_key(Path::new(START)) {
            return Err(Kind::NotFound
                .error("this build of Lakeloom has no page")
                .help("the Python wheel has one")
                .help(
                    "or run `npm ci && npm run build:native` in the web folder of Lakeloom's source, and name its \
                 dist-native folder in the environment variable LAKELOOM_PAGE",
                ));
        }
        Ok(Self(files))
    }

    pub(super) fn answer(&self, path: &str) -> Result<ResponseBox, Refusal> {
        let path = Path::new(
            path.strip_prefix('/')
                .filter(|path| !path.is_empty())
                .unwrap_or(START),
        );
        let bytes = self
            .0
            .get(path)
            .ok_or((404, "the page has no such file".to_owned()))?;
        let kind = mime_guess::from_path(path).first_or_octet_stream();
        Ok(with(
            Response::from_data(bytes.clone()).boxed(),
            "Content-Type",
            kind.as_ref(),
        ))
    }
}
