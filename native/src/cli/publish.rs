//! `publish`: the playground as a static site, with the project's lessons, data and wheels.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::{Component, Path};
use std::{fs, io};

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use lakeloom_sql::diagnostic::{Kind, Result, count};
use serde::Serialize;
use serde_json::json;
use zip::ZipWriter;
use zip::write::FileOptions;

use super::init::LESSON;
use super::{Invocation, terminal};
use crate::embedded;
use crate::machine::io_error;

static BUILT_IN: Dir = include_dir!("$LAKELOOM_BUILT_IN_SITE");

/// The file that lists those of a site, which the next `publish` may replace.
const MANIFEST: &str = ".published";
/// The folder of wheels, in a project and in a site.
const PACKAGES: &str = "packages/";
/// The size of the largest file that the playground takes.
const MAX_FILE_BYTES: u64 = 200 << 20;

/// The contents of files, by their paths.
type Files = BTreeMap<String, Vec<u8>>;

/// An entry of the site's `course.json`.
#[derive(Serialize)]
struct Lesson {
    name: String,
    title: String,
    zip: String,
}

pub(super) async fn publish(invocation: &Invocation, dir: &Path) -> Result<()> {
    let mut site = playground()?;
    let project = invocation.files().await?.folder;
    let title = project.file_name().unwrap_or_default().to_string_lossy();

    let mut lessons = Vec::new();
    for folder in lesson_folders(invocation).await? {
        let inside = Invocation {
            folder: project.join(&folder),
            ..invocation.clone()
        };
        let files = files_of(&inside).await?;
        let name = unused_name(if folder.is_empty() { &title } else { &folder }, &lessons);
        let zip = format!("course/{name}.zip");
        site.insert(zip.clone(), zipped(&files).map_err(io_error)?);
        let title = heading(&files).unwrap_or_else(|| name.clone());
        lessons.push(Lesson { name, title, zip });
    }
    let course = json!({"title": title, "lessons": lessons});
    site.insert("course.json".into(), course.to_string().into());
    add_wheels(invocation, &mut site).await?;

    write(&invocation.folder.join(dir), &site)?;
    let lessons = count(lessons.len() as u64, "lesson");
    terminal::print(&format!(
        "Wrote a site with {lessons} to {}. Any static host can serve that folder.\n",
        dir.display()
    ))
}

fn playground() -> Result<Files> {
    let site = embedded::web_build(&BUILT_IN, "LAKELOOM_SITE").map_err(io_error)?;
    if site.contains_key("index.html") {
        return Ok(site);
    }
    let how_to_build = "or run `make site` in Lakeloom's source, and name its dist/site folder in \
                        the environment variable LAKELOOM_SITE";
    let error = Kind::NotFound.error("this build of Lakeloom has no playground");
    Err(error.help("the Python wheel has one").help(how_to_build))
}

/// Each folder with a lesson. If there is none below the project's own, that one is the lesson.
async fn lesson_folders(invocation: &Invocation) -> Result<Vec<String>> {
    let files = invocation.files().await?.list();
    let ending = format!("/{LESSON}");
    let folders = files
        .iter()
        .filter_map(|file| file.path.strip_suffix(&ending));
    let folders = folders.map(str::to_owned).collect_vec();
    if folders.is_empty() || files.iter().any(|file| file.path == LESSON) {
        return Ok(vec![String::new()]);
    }
    Ok(folders)
}

/// A lesson's files, without wheels and earlier sites. None may hold a secret.
async fn files_of(lesson: &Invocation) -> Result<Files> {
    let own = lesson.files().await?;
    let secrets = lesson.open_quietly().await?.secrets();
    let mut files = Files::new();
    for file in own.list() {
        let path = own.folder.join(&file.path);
        let mut folders = path.ancestors().take_while(|folder| *folder != own.folder);
        if is_wheel(&file.path) || folders.any(|folder| folder.join(MANIFEST).exists()) {
            continue;
        }
        let shown = path.display();
        if file.size > MAX_FILE_BYTES {
            return Err(Kind::Limit.error(format!(
                "{shown} is larger than the 200 MB that the playground takes"
            )));
        }
        let bytes = fs::read(&path).map_err(io_error)?;
        if let Some(key) = secrets.keys_in(&String::from_utf8_lossy(&bytes)).next() {
            let error = Kind::Invalid.error(format!("{shown} holds the value of `{key}`"));
            return Err(error.help("anyone can read a site, so take the secret out of the file"));
        }
        files.insert(file.path, bytes);
    }
    Ok(files)
}

fn is_wheel(path: &str) -> bool {
    let name = path.strip_prefix(PACKAGES);
    name.is_some_and(|name| name.ends_with(".whl") && !name.contains('/'))
}

/// A name for an address, which no earlier lesson has.
fn unused_name(folder: &str, earlier: &[Lesson]) -> String {
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric());
    let name = words
        .filter(|word| !word.is_empty())
        .join("-")
        .to_lowercase();
    if name.is_empty() || earlier.iter().any(|lesson| lesson.name == name) {
        return unused_name(&format!("{name} {}", earlier.len() + 1), earlier);
    }
    name
}

fn heading(files: &Files) -> Option<String> {
    let text = String::from_utf8_lossy(files.get(LESSON)?);
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    Some(
        lines
            .find_map(|line| line.strip_prefix("# "))?
            .trim()
            .into(),
    )
}

fn zipped(files: &Files) -> io::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        zip.start_file(path, FileOptions::default())?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

/// Adds the project's wheels. They come first in the list, and so win over those that we ship.
async fn add_wheels(invocation: &Invocation, site: &mut Files) -> Result<()> {
    let project = invocation.files().await?;
    let own = project.list().into_iter().map(|file| file.path);
    let mut wheels = own.filter(|path| is_wheel(path)).collect_vec();
    for path in &wheels {
        let bytes = fs::read(project.folder.join(path)).map_err(io_error)?;
        site.insert(path.clone(), bytes);
    }
    wheels.extend(site.keys().filter(|path| is_wheel(path)).cloned());
    let names = wheels.iter().unique().map(|path| &path[PACKAGES.len()..]);
    let list = json!(names.collect_vec()).to_string();
    site.insert(format!("{PACKAGES}index.json"), list.into());
    Ok(())
}

/// Puts the site in place of the last one. Other files stay, such as a host's own settings.
fn write(folder: &Path, site: &Files) -> Result<()> {
    let manifest = fs::read_to_string(folder.join(MANIFEST)).ok();
    let last = manifest.iter().flat_map(|text| text.lines()).collect_vec();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let is_anothers = manifest.is_none() && names.any(|name| !name.starts_with('.'));
    let would_overwrite = |path: &String| !last.contains(&&**path) && folder.join(path).exists();
    if is_anothers || site.keys().any(would_overwrite) {
        let message = format!(
            "{} has files that `publish` has not written",
            folder.display()
        );
        return Err(Kind::Duplicate.error(message).help("name a new folder"));
    }
    for path in last {
        if Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            fs::remove_file(folder.join(path)).ok();
        }
    }
    let list = site.keys().join("\n");
    embedded::write(&folder.join(MANIFEST), list.as_bytes()).map_err(io_error)?;
    for (path, bytes) in site {
        embedded::write(&folder.join(path), bytes).map_err(io_error)?;
    }
    Ok(())
}
