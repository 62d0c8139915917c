//! The page's own files: built into the binary, or in the folder that LAKELOOM_PAGE names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use include_dir::{Dir, include_dir};
use lakeloom_sql::diagnostic::{Kind, Result};
use tiny_http::{Response, ResponseBox};

use super::http::{Refusal, with_header};
use crate::embedded;
use crate::machine::io_error;
use crate::project_files::ProjectFiles;

static BUILT_IN: Dir = include_dir!("$LAKELOOM_BUILT_IN_PAGE");
const START: &str = "index.html";

/// The contents of the page's files, by their paths.
pub(super) struct Page(HashMap<PathBuf, Vec<u8>>);

impl Page {
    /// Loads the page, and fails if there is none.
    pub(super) fn find() -> Result<Self> {
        let page = match env::var_os("LAKELOOM_PAGE") {
            Some(folder) => Self::in_folder(Path::new(&folder))?,
            None => Self::built_in(),
        };
        if !page.0.contains_key(Path::new(START)) {
            let how_to_build = "or run `npm ci && npm run build:native` in the web folder of \
                                Lakeloom's source, and name its dist-native folder in the \
                                environment variable LAKELOOM_PAGE";
            let error = Kind::NotFound.error("this build of Lakeloom has no page");
            return Err(error.help("the Python wheel has one").help(how_to_build));
        }
        Ok(page)
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        let mut files = HashMap::new();
        for file in ProjectFiles::new(folder.to_owned(), None).list() {
            let bytes = fs::read(folder.join(&file.path)).map_err(io_error)?;
            files.insert(file.path.into(), bytes);
        }
        Ok(Self(files))
    }

    fn built_in() -> Self {
        let mut files = HashMap::new();
        for file in embedded::files(&BUILT_IN, "node_modules") {
            files.insert(file.path().into(), file.contents().into());
        }
        Self(files)
    }

    /// The response with the file at a URL's path.
    pub(super) fn answer(&self, path: &str) -> Result<ResponseBox, Refusal> {
        let path = match path.strip_prefix('/') {
            None | Some("") => Path::new(START),
            Some(path) => Path::new(path),
        };
        let Some(bytes) = self.0.get(path) else {
            return Err(Refusal::new(404, "the page has no such file"));
        };
        let media_type = mime_guess::from_path(path).first_or_octet_stream();
        let response = Response::from_data(bytes.clone()).boxed();
        Ok(with_header(response, "Content-Type", media_type.as_ref()))
    }
}
