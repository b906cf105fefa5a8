//! The files that a command will write. None may be an input or another output, under any name,
//! and no other run may write one meanwhile.

use crate::{Failure, Outcome};
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Those of every session, for the readers' check and for Ctrl-C.
static LIVE: Mutex<Vec<Weak<Outputs>>> = Mutex::new(Vec::new());

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn live() -> Vec<Arc<Outputs>> {
    locked(&LIVE).iter().filter_map(Weak::upgrade).collect()
}

/// Removes the lock files of a process that is about to end.
#[cfg(unix)]
pub fn release_all() {
    for outputs in live() {
        locked(&outputs.claimed).clear();
    }
}

/// Other runs are kept off these files for as long as this lives.
#[derive(Default)]
pub struct Outputs {
    claimed: Mutex<Vec<Output>>,
    /// The inputs so far, for an output that is named late.
    inputs: Mutex<Vec<PathBuf>>,
    /// Whether another run of the command will read them again.
    is_repeated: bool,
}

struct Output {
    /// As a message calls it: the flag and the path.
    name: String,
    path: PathBuf,
    target: PathBuf,
    _lock: Option<Lock>,
}

impl Outputs {
    /// From here on, every reader of `scicube_formats` refuses to open one of them.
    pub(crate) fn new(is_repeated: bool) -> Arc<Self> {
        scicube_formats::check_inputs_with(|path| {
            let refused = live()
                .iter()
                .try_for_each(|outputs| outputs.add_input(path));
            refused.map_err(|failure| failure.to_string())
        });
        let outputs = Arc::new(Self {
            is_repeated,
            ..Self::default()
        });
        let mut live = locked(&LIVE);
        live.retain(|earlier| earlier.strong_count() > 0);
        live.push(Arc::downgrade(&outputs));
        outputs
    }

    /// The failure does not name the input.
    pub(crate) fn add_input(&self, path: &Path) -> Outcome {
        let is_stream = |facts: fs::Metadata| !facts.is_file() && !facts.is_dir();
        if self.is_repeated && (path == "-" || fs::metadata(path).is_ok_and(is_stream)) {
            return Err(Failure::input(
                "can be read only once, and --compare-precisions reads it for each precision: save it as a file",
            ));
        }
        let path = if path == "-" {
            Path::new("/dev/stdin")
        } else {
            path
        };
        let claimed = locked(&self.claimed);
        if let Some(output) = claimed
            .iter()
            .find(|output| is_same_file(&output.target, path))
        {
            return Err(overwrites_input(&output.name));
        }
        locked(&self.inputs).push(path.to_owned());
        Ok(())
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        locked(&self.claimed)
            .iter()
            .any(|output| output.path == path)
    }

    /// Returns a note for the user if the file system has no locks.
    pub(crate) fn claim(&self, flag: &str, path: &Path) -> Outcome<Option<String>> {
        let name = format!("{flag} {}", path.display());
        let target = target_of(path);
        let mut claimed = locked(&self.claimed);
        // Nothing is lost by writing to a pipe or a device twice.
        let is_stored = fs::metadata(path).ok().is_none_or(|facts| facts.is_file());
        let (mut lock, mut note) = (None, None);
        if is_stored {
            let is_same =
                |other: &&Output| other.target == target || is_same_file(&other.target, path);
            let other = claimed.iter().find(is_same).map(|other| &other.name[..]);
            let printed = is_same_file(path, "/dev/stdout".as_ref()).then_some("standard output");
            if let Some(other) = other.or(printed) {
                return Err(Failure::input(format!(
                    "{name} is the same file as {other}: give each its own"
                )));
            }
            if let Some(input) = locked(&self.inputs)
                .iter()
                .find(|input| is_same_file(path, input))
            {
                return Err(overwrites_input(&name).about(input.display()));
            }
            match Lock::take(&target) {
                Ok(taken) => lock = Some(taken),
                Err(TryLockError::WouldBlock) => {
                    return Err(Failure::input(format!(
                        "{name} is in use by another run: wait until that ends, or choose another name"
                    )));
                }
                Err(TryLockError::Error(error)) => {
                    note = Some(format!(
                        "{name} cannot be locked ({error}), so see to it that no other run writes it"
                    ));
                }
            }
        }
        claimed.push(Output {
            name,
            path: path.to_owned(),
            target,
            _lock: lock,
        });
        Ok(note)
    }
}

fn overwrites_input(output: &str) -> Failure {
    Failure::input(format!(
        "is an input, and {output} would overwrite it: choose another name for the output"
    ))
}

/// Whether both exist, and are one regular file. Opening a pipe to find out would block.
fn is_same_file(first: &Path, second: &Path) -> bool {
    first.is_file() && second.is_file() && same_file::is_same_file(first, second).unwrap_or(false)
}

/// Where a path leads through its symbolic links. Unlike `canonicalize`, it needs no file there yet.
fn target_of(path: &Path) -> PathBuf {
    let mut path = Path::new(".").join(path);
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(next) => path = path.with_file_name("").join(next),
            Err(_) => break,
        }
    }
    match (path.parent().map(fs::canonicalize), path.file_name()) {
        (Some(Ok(folder)), Some(name)) => folder.join(name),
        _ => path,
    }
}

/// A lock on `.NAME.scicube-lock` beside an output, since the output itself is replaced. The system
/// lifts it when the process dies, so a file that is left behind blocks nobody.
struct Lock {
    path: PathBuf,
    _file: same_file::Handle,
}

impl Lock {
    fn take(target: &Path) -> Result<Self, TryLockError> {
        let mut name = OsString::from(".");
        name.push(target.file_name().unwrap_or_default());
        name.push(".scicube-lock");
        let path = target.with_file_name(name);
        loop {
            let file = File::options().create(true).append(true).open(&path);
            let file = file
                .and_then(same_file::Handle::from_file)
                .map_err(TryLockError::Error)?;
            file.as_file().try_lock().inspect_err(|error| {
                if matches!(error, TryLockError::Error(_)) {
                    let _ = fs::remove_file(&path);
                }
            })?;
            // Its last holder may have removed it between the opening and the locking.
            match same_file::Handle::from_path(&path) {
                Ok(named) if named == file => return Ok(Self { path, _file: file }),
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(TryLockError::Error(error));
                }
                _ => {}
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
