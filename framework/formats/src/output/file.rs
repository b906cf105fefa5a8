//! Putting bytes on the disk.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::has_extension;
use crate::error::refuse;
use crate::{Error, Result};

/// Checks, before long work, that `path` can name an output file. No `extensions` allows any.
///
/// # Errors
/// If its extension is none of `extensions` (in any case), its folder is missing, or it is a folder.
pub fn check_destination(path: &Path, extensions: &[&str]) -> Result<()> {
    check_extension(path, extensions)
        .and_then(|()| check_place(path))
        .map_err(|error| error.in_file(path))
}

/// Writes `bytes` beside `path` and then renames them over it, so that a failure leaves an earlier
/// file whole. A symbolic link is followed, and an earlier file's permissions are kept.
///
/// # Errors
/// If the folder is missing, `path` is a folder, or the write fails.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let failed = |cause| Error::system(format!("cannot be written: {cause}"));
    check_place(path)
        .and_then(|()| replace(path, bytes).map_err(failed))
        .map_err(|error| error.in_file(path))
}

fn check_extension(path: &Path, extensions: &[&str]) -> Result<()> {
    if !extensions.is_empty() && !extensions.iter().any(|e| has_extension(path, e)) {
        let dotted = |extension: &&str| format!(".{}", extension.trim_start_matches('.'));
        let endings: Vec<_> = extensions.iter().map(dotted).collect();
        refuse!("the name must end in {}", endings.join(" or "));
    }
    Ok(())
}

fn check_place(path: &Path) -> Result<()> {
    if path.is_dir() {
        refuse!("is a folder, not a file");
    }
    if !folder(path).is_dir() {
        refuse!("the folder {} does not exist", folder(path).display());
    }
    Ok(())
}

fn folder(path: &Path) -> &Path {
    let parent = path.parent().filter(|p| !p.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let earlier = fs::metadata(path).ok();
    // A rename would destroy a pipe or a device.
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
        return fs::write(path, bytes);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    // `create_new` gives ordinary permissions, where a temporary file's would be private.
    let mut temporary =
        tempfile::Builder::new().make_in(folder(&target), |name| fs::File::create_new(name))?;
    if let Some(earlier) = earlier {
        temporary.as_file().set_permissions(earlier.permissions())?;
    }
    temporary.as_file_mut().write_all(bytes)?;
    temporary.as_file().sync_all()?;
    temporary.persist(&target)?;
    Ok(())
}
