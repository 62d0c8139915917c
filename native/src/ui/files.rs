//! Reads, saves and deletes one of the project's files, unless another program has changed it
//! meanwhile.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tiny_http::{Method, Request, Response, ResponseBox};

use super::http::{Refusal, body, header, with_header};
use crate::project_files::modified;

pub(super) fn answer(request: &mut Request, file: &Path) -> Result<ResponseBox, Refusal> {
    let bytes = body(request)?;
    let tag_before = tag(file);
    match request.method() {
        Method::Get => {
            let response = Response::from_file(open(file).map_err(refusal)?).boxed();
            // With the tag from before it was opened, so that no newer tag can go with these bytes.
            return Ok(tagged(response, tag_before));
        }
        _ if is_stale(request, tag_before.as_deref()) => {
            return Err(Refusal::new(412, "the file has changed on disk"));
        }
        Method::Put => save(file, &bytes).map_err(refusal)?,
        Method::Delete => fs::remove_file(file).map_err(refusal)?,
        _ => return Err(Refusal::new(405, "a file takes GET, PUT and DELETE")),
    }
    Ok(tagged(Response::empty(204).boxed(), tag(file)))
}

/// The ETag of a file that exists: its size and the time of its last change.
fn tag(file: &Path) -> Option<String> {
    let file = file.metadata().ok()?;
    Some(format!("\"{}-{}\"", file.len(), modified(&file).as_nanos()))
}

/// Whether the request expects another file than the one with this tag, or expects none.
fn is_stale(request: &Request, tag: Option<&str>) -> bool {
    match header(request, "If-Match") {
        Some(expected) => tag != Some(expected),
        None => tag.is_some() && header(request, "If-None-Match") == Some("*"),
    }
}

/// The response with the headers of a file.
fn tagged(response: ResponseBox, tag: Option<String>) -> ResponseBox {
    let response = with_header(response, "Content-Type", "application/octet-stream");
    match tag {
        Some(tag) => with_header(response, "ETag", &tag),
        None => response,
    }
}

fn refusal(error: io::Error) -> Refusal {
    let status = match error.kind() {
        ErrorKind::NotFound => 404,
        _ => 500,
    };
    Refusal::new(status, error.to_string())
}

/// Opens a file, but not a folder.
fn open(file: &Path) -> io::Result<File> {
    if !file.is_file() {
        return Err(ErrorKind::NotFound.into());
    }
    File::open(file)
}

/// Writes a file by way of a draft, so that a full disk leaves it as it was.
fn save(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = file.with_file_name(format!(".{}", uuid::Uuid::new_v4().simple()));
    let saved = save_through(&draft, file, bytes);
    if saved.is_err() {
        fs::remove_file(&draft).ok();
    }
    saved
}

fn save_through(draft: &Path, file: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut new = File::create_new(draft)?;
    if let Ok(old) = file.metadata() {
        new.set_permissions(old.permissions())?;
    }
    new.write_all(bytes)?;
    new.sync_all()?;
    fs::rename(draft, file)
}
