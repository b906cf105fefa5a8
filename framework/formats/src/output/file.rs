//! Putting bytes on the disk.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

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
    Draft::write(path, |sink| sink.write_all(bytes))?.commit()
}

/// A whole file beside its destination. It is removed if it is dropped.
#[doc(hidden)]
pub struct Draft {
    path: PathBuf,
    /// With the file that it replaces. A rename would destroy a pipe or a device, so those have none.
    temporary: Option<(TempPath, PathBuf)>,
}

impl Draft {
    pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        check_place(path).map_err(|error| error.in_file(path))?;
        let write = || {
            let (file, temporary) = create(path)?;
            let mut sink = BufWriter::with_capacity(1 << 16, &file);
            fill(&mut sink)?;
            sink.flush()?;
            temporary.as_ref().map_or(Ok(()), |_| file.sync_all())?;
            Ok(Self {
                path: path.to_owned(),
                temporary,
            })
        };
        write().map_err(|cause| unwritten(path, &cause))
    }

    pub fn commit(self) -> Result<()> {
        let renamed = self
            .temporary
            .map_or(Ok(()), |(temporary, target)| temporary.persist(target));
        renamed.map_err(|cause| unwritten(&self.path, &cause.error))
    }
}

fn unwritten(path: &Path, cause: &io::Error) -> Error {
    Error::system(format!("cannot be written: {cause}")).in_file(path)
}

pub(super) fn check_extension(path: &Path, extensions: &[&str]) -> Result<()> {
    if !extensions.is_empty() && !extensions.iter().any(|own| has_extension(path, own)) {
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

fn create(path: &Path) -> io::Result<(fs::File, Option<(TempPath, PathBuf)>)> {
    let earlier = fs::metadata(path).ok();
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
        return Ok((fs::File::create(path)?, None));
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    // `create_new` gives ordinary permissions, where a temporary file's would be private.
    let (file, temporary) = tempfile::Builder::new()
        .make_in(folder(&target), |name| fs::File::create_new(name))?
        .into_parts();
    if let Some(earlier) = earlier {
        file.set_permissions(earlier.permissions())?;
    }
    Ok((file, Some((temporary, target))))
}
