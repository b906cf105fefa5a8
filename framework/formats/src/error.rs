//! The crate's one error type.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Once;

/// Why a file could not be read or written: one line with the file, the place and the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    bad_input: bool,
    file: Option<PathBuf>,
    line: Option<usize>,
}

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether the user's file or argument is at fault, rather than the machine (a full disk, say).
    pub fn is_bad_input(&self) -> bool {
        self.bad_input
    }

    /// The file at fault. If one file names another, it is the one that holds the fault.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line at fault, counting from 1, if the fault is in one line of text.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// Records the line that the message names.
    pub fn at_line(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    /// An error that is the fault of the user's file.
    pub fn bad_input(message: impl Into<String>) -> Self {
        Self {
            message: printable(&message.into()),
            bad_input: true,
            file: None,
            line: None,
        }
    }

    /// An error that is the fault of the machine.
    pub fn system(message: impl Into<String>) -> Self {
        Self {
            bad_input: false,
            ..Self::bad_input(message)
        }
    }

    /// The same error, naming its file.
    pub fn in_file(mut self, path: &Path) -> Self {
        let name = if crate::source::is_standard_input(path) {
            "standard input".into()
        } else {
            path.to_string_lossy()
        };
        self.message = format!("{}: {}", printable(&name), self.message);
        self.file.get_or_insert_with(|| path.to_owned());
        self
    }
}

/// Returns early with [`Error::bad_input`]. `at LINE,` before the message records its line.
#[macro_export]
macro_rules! refuse {
    (at $line:expr, $($format:tt)*) => {
        return Err($crate::Error::bad_input(format!($($format)*)).at_line($line))
    };
    ($($format:tt)*) => {
        return Err($crate::Error::bad_input(format!($($format)*)))
    };
}
pub(crate) use refuse;

/// Keeps a file's own text from breaking the line or steering the terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// As much of a cell or name as a message needs.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

pub(crate) fn out_of_memory() -> Error {
    Error::system("there is not enough memory to read it")
}

/// Asks for memory that is about to be taken by code which would abort without it.
pub(crate) fn check_memory(bytes: usize) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    let outcome = probe.try_reserve_exact(bytes).map_err(|_| out_of_memory());
    std::hint::black_box(probe);
    outcome
}

/// Runs a library that trusts its input, and turns its panic into a quiet error.
pub(crate) fn distrusting<T>(format: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_QUIET.get() {
                earlier(panic);
            }
        }));
    });
    let was_quiet = IS_QUIET.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_QUIET.set(was_quiet);
    outcome.unwrap_or_else(|_| refuse!("the {format} file is damaged"))
}
