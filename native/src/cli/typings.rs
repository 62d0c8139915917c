//! `types`, which gives editors and type checkers the types of our Python modules.

use std::fs;
use std::path::{Path, PathBuf};

use lakeloom_sql::diagnostic::{Kind, Result};

use super::Invocation;
use crate::machine::io_error;
use crate::{embedded, python};

/// The folder in which Pyright and Pylance look for stubs.
const FOLDER: &str = "typings";
/// The file that keeps the folder out of Git, and shows that it is ours to replace.
const MARK: &str = "# Written by `lakeloom types`.\n*\n";
/// The names that notebooks and pipelines have without an import, as Pyright takes them.
const BUILT_INS: &str = "from databricks.sdk.runtime import *\n";
/// The modules serve as their own stubs, in which mypy would object to the functions' bodies.
const STUB_HEADER: &str = "# mypy: ignore-errors\n";
const RUNTIME: &str = include_str!("runtime.pyi");
const MYPY_SETTINGS: &str = "[mypy]\nmypy_path = typings\nexclude = ^(typings/|__builtins__)\n";

pub(super) fn write(invocation: &Invocation) -> Result<()> {
    let project = &invocation.folder;
    let folder = project.join(FOLDER);
    if folder.exists() {
        if fs::read_to_string(folder.join(".gitignore"))
            .ok()
            .as_deref()
            != Some(MARK)
        {
            let error =
                Kind::Duplicate.error(format!("the project has a folder {FOLDER} of its own"));
            return Err(
                error.help("write the types into another folder, with `-C`, and merge the two")
            );
        }
        fs::remove_dir_all(&folder).map_err(io_error)?;
    }
    let write =
        |path: &Path, text: &[u8]| embedded::write(&folder.join(path), text).map_err(io_error);
    write(Path::new(".gitignore"), MARK.as_bytes())?;
    write(Path::new("databricks/sdk/runtime.pyi"), RUNTIME.as_bytes())?;
    for module in python::modules::files() {
        if module.path() != Path::new("__main__.py") {
            let stub = [STUB_HEADER.as_bytes(), module.contents()].concat();
            write(&module.path().with_extension("pyi"), &stub)?;
        }
    }
    create(project.join("__builtins__.pyi"), BUILT_INS)?;

    let terminal = &invocation.terminal;
    terminal.say(&format!(
        "Wrote {FOLDER}/, where VS Code and Pyright look for types."
    ));
    if configures_mypy(project) {
        terminal.say(&format!("For mypy, have `{FOLDER}` in `mypy_path`."));
        return Ok(());
    }
    terminal.say("Wrote mypy.ini, so that mypy looks there too.");
    create(project.join("mypy.ini"), MYPY_SETTINGS)
}

/// Writes a file unless there is one.
fn create(path: PathBuf, text: &str) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    fs::write(path, text).map_err(io_error)
}

/// Whether the project has settings for mypy, which a new mypy.ini would hide.
fn configures_mypy(project: &Path) -> bool {
    let has_section = |name: &&str| {
        let text = fs::read_to_string(project.join(name));
        text.is_ok_and(|text| text.contains("mypy]"))
    };
    ["mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"]
        .iter()
        .any(has_section)
}
