//! Reads, saves and deletes one of the project's files, unless another program has changed it meanwhile.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tiny_http::{Method, Request, Response, ResponseBox};

use super::{Refusal, body, header, with};
use crate::project_files::modified;

pub(super) fn answer(request: &mut Request, file: &Path) -> Result<ResponseBox, Refusal> {
    let bytes = body(request)?;
    let before = tag(file);
    let is_stale = match (
        &before,
        header(request, "If-Match"),
        header(request, "If-None-Match"),
    ) {
        (tag, Some(expected), _) => tag.as_deref() != Some(expected),
        (tag, _, unwanted) => tag.is_some() && unwanted == Some("*"),
    };
    let done = |()| (Response::empty(204).boxed(), tag(file));
    let response = match request.method() {
        // With the tag from before it was opened, so that no newer tag can go with these bytes.
        Method::Get if file.is_file() => {
            File::open(file).map(|it| (Response::from_file(it).boxed(), before))
        }
        Method::Get => Err(ErrorKind::NotFound.into()),
        _ if is_stale => return Err((412, "the file has changed on disk".into())),
        Method::Put => save(file, &bytes).map(done),
        Method::Delete => fs::remove_file(file).map(done),
        _ => return Err((405, "a file takes GET, PUT and DELETE".into())),
    };
    let (response, tag) = response.map_err(|it| {
        (
            if it.kind() == ErrorKind::NotFound {
                404
            } else {
                500
            },
            it.to_string(),
        )
    })?;
    let response = with(response, "Content-Type", "application/octet-stream");
    Ok(tag
        .iter()
        .fold(response, |response, tag| with(response, "ETag", tag)))
}

fn tag(file: &Path) -> Option<String> {
    let file = file.metadata().ok()?;
    Some(format!("\"{}-{}\"", file.len(), modified(&file).as_nanos()))
}

/// A full disk leaves the file as it was.
fn save(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = file.with_file_name(format!(".{}", uuid::Uuid::new_v4().simple()));
    let place = || {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut new = File::create_new(&draft)?;
        file.metadata()
            .map_or(Ok(()), |old| new.set_permissions(old.permissions()))?;
        new.write_all(bytes)
            .and_then(|()| new.sync_all())
            .and_then(|()| fs::rename(&draft, file))
    };
    place().inspect_err(|_| drop(fs::remove_file(&draft)))
}
