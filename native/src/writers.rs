//! What this machine can tell of whether a program is done with a file that it has just written.

use std::path::Path;
use std::time::Duration;

/// How long a file that is closed must stand still: twice the time over which it was written, since
/// a program that opens it for each line comes back at its own pace. None if it may be open.
#[cfg(target_os = "linux")]
pub(crate) fn settling_time(file: &Path) -> Option<Duration> {
    use std::os::unix::fs::MetadataExt;

    let found = file.metadata().ok()?;
    // The open files of other users cannot be seen.
    let is_ours = found.uid() == Path::new("/proc/self").metadata().ok()?.uid();
    if !is_ours || is_open_for_writing(&file.canonicalize().ok()?) {
        return None;
    }
    let writing = found.modified().ok()?.duration_since(found.created().ok()?);
    Some(2 * writing.unwrap_or_default())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn settling_time(_file: &Path) -> Option<Duration> {
    None
}

/// Each open file of a process is a link in `/proc/PID/fd`, with the permissions of its mode.
#[cfg(target_os = "linux")]
fn is_open_for_writing(file: &Path) -> bool {
    let entries_of = |folder: &Path| folder.read_dir().into_iter().flatten().flatten();
    entries_of(Path::new("/proc"))
        .flat_map(|process| entries_of(&process.path().join("fd")))
        .filter(|link| link.path().read_link().is_ok_and(|target| target == file))
        .any(|link| {
            link.metadata()
                .is_ok_and(|mode| !mode.permissions().readonly())
        })
}
