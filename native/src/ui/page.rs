//! The page's own files: built into the binary, or in the folder that LAKELOOM_PAGE names.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use lakeloom_sql::diagnostic::{Kind, Result};
use tiny_http::{Response, ResponseBox};

use super::http::{Refusal, with_header};
use crate::embedded;
use crate::machine::io_error;

static BUILT_IN: Dir = include_dir!("$LAKELOOM_BUILT_IN_PAGE");
const START: &str = "index.html";

/// The contents of the page's files, by their paths.
pub(super) struct Page(BTreeMap<String, Vec<u8>>);

impl Page {
    /// Loads the page, and fails if there is none.
    pub(super) fn find() -> Result<Self> {
        let page = Self(embedded::web_build(&BUILT_IN, "LAKELOOM_PAGE").map_err(io_error)?);
        if !page.0.contains_key(START) {
            let how_to_build = "or run `npm ci && npm run build:native` in the web folder of \
                                Lakeloom's source, and name its dist-native folder in the \
                                environment variable LAKELOOM_PAGE";
            let error = Kind::NotFound.error("this build of Lakeloom has no page");
            return Err(error.help("the Python wheel has one").help(how_to_build));
        }
        Ok(page)
    }

    /// The response with the file at a URL's path.
    pub(super) fn answer(&self, path: &str) -> Result<ResponseBox, Refusal> {
        let path = match path.strip_prefix('/') {
            None | Some("") => START,
            Some(path) => path,
        };
        let Some(bytes) = self.0.get(path) else {
            return Err(Refusal::new(404, "the page has no such file"));
        };
        let media_type = mime_guess::from_path(path).first_or_octet_stream();
        let response = Response::from_data(bytes.clone()).boxed();
        Ok(with_header(response, "Content-Type", media_type.as_ref()))
    }
}
