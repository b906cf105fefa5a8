//! A file or a pipe, gzipped or not, that can be read in parts and more than once.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use tempfile::SpooledTempFile;

use crate::error::{out_of_memory, refuse};
use crate::{Error, Result, limits};

/// Content of unknown size that grows past this is measured before more of it is kept in memory.
const UNMEASURED_BYTES: usize = 64 << 20;

type InputCheck = fn(&Path) -> std::result::Result<(), String>;

static INPUT_CHECK: OnceLock<InputCheck> = OnceLock::new();

/// Has `check` see each path that any reader opens from now on, and refuse it with a reason. A
/// command thus learns of the files that its inputs name. Only a process's first call counts.
pub fn check_inputs_with(check: InputCheck) {
    let _ = INPUT_CHECK.set(check);
}

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

enum Stored {
    File(File, PathBuf),
    Memory(Cursor<Vec<u8>>),
    /// With a copy of what has come through it.
    Pipe(Box<dyn Read + Send>, SpooledTempFile),
}

impl Read for Stored {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(file, _) => file.read(buffer),
            Self::Memory(bytes) => bytes.read(buffer),
            Self::Pipe(pipe, copy) => match copy.read(buffer)? {
                0 => {
                    let count = pipe.read(buffer)?;
                    io::Write::write_all(copy, &buffer[..count]).map(|()| count)
                }
                count => Ok(count),
            },
        }
    }
}

/// A file or standard input, gzipped or not.
pub struct Source {
    stored: Stored,
    is_gzip: bool,
    /// Of the content, if that shows without reading it.
    size: Option<u64>,
}

impl Source {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        if let Some(check) = INPUT_CHECK.get() {
            check(path).map_err(Error::bad_input)?;
        }
        let pipe = |pipe| Stored::Pipe(pipe, SpooledTempFile::new(UNMEASURED_BYTES));
        let (stored, size) = if is_standard_input(path) {
            (pipe(Box::new(io::stdin())), None)
        } else {
            let file = File::open(path).map_err(unreadable)?;
            match file.metadata().map_err(unreadable)? {
                facts if facts.is_file() => {
                    (Stored::File(file, path.to_owned()), Some(facts.len()))
                }
                _ => (pipe(Box::new(file)), None),
            }
        };
        let mut source = Self {
            stored,
            is_gzip: false,
            size,
        };
        if source.start()?.next_bytes(2)? == b"\x1f\x8b" {
            (source.is_gzip, source.size) = (true, None);
        }
        check_size(source.size.unwrap_or(0), limits::SURVEY_BYTES)?;
        Ok(source)
    }

    /// Content that is in memory.
    pub fn of_bytes(bytes: Vec<u8>) -> Self {
        Self {
            size: Some(bytes.len() as u64),
            stored: Stored::Memory(Cursor::new(bytes)),
            is_gzip: false,
        }
    }

    /// For a library that moves about in a file: the path of the content as it is, or of a copy.
    pub(crate) fn with_path<T>(&mut self, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        if let (Stored::File(_, path), false) = (&self.stored, self.is_gzip) {
            return read(path);
        }
        self.measure(limits::FILE_BYTES)?;
        let mut copy = tempfile::NamedTempFile::new().map_err(not_copied)?;
        self.start()?
            .advance(u64::MAX, |reader| io::copy(reader, &mut copy))?;
        read(copy.path())
    }

    /// The content, from its first byte.
    pub fn start(&mut self) -> Result<Stream<'_>> {
        match &mut self.stored {
            Stored::File(file, _) => file.rewind(),
            Stored::Memory(bytes) => bytes.rewind(),
            Stored::Pipe(_, copy) => copy.rewind(),
        }
        .map_err(unreadable)?;
        Ok(Stream {
            reader: match self.is_gzip {
                true => Box::new(MultiGzDecoder::new(&mut self.stored)),
                false => Box::new(&mut self.stored),
            },
            is_gzip: self.is_gzip,
            size: self.size,
            position: 0,
        })
    }

    /// The size of the content, which must be within `limit`.
    pub(crate) fn measure(&mut self, limit: u64) -> Result<u64> {
        let size = match self.size {
            Some(size) => size,
            None => self.start()?.skip(limit + 1)?,
        };
        check_size(size, limit).map(|()| size)
    }

    /// All of the content.
    pub fn whole(&mut self) -> Result<Vec<u8>> {
        if self.size.is_none() {
            let start = self.start()?.next_bytes(UNMEASURED_BYTES)?;
            if start.len() < UNMEASURED_BYTES {
                return Ok(start);
            }
        }
        let size = self.measure(limits::FILE_BYTES)?;
        let mut stream = self.start()?;
        stream.size = Some(size);
        stream.next_bytes(usize::try_from(size).unwrap_or(usize::MAX))
    }
}

/// A position in the content.
pub struct Stream<'a> {
    reader: Box<dyn Read + 'a>,
    is_gzip: bool,
    size: Option<u64>,
    pub position: u64,
}

impl<'a> Stream<'a> {
    /// As UTF-8, from that or from what a byte-order mark says.
    pub fn decoded(self) -> Self {
        let reader = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .strip_bom(true)
            .build(self.reader);
        Self {
            reader: Box::new(reader),
            ..self
        }
    }

    /// The next `count` bytes, or fewer at the end.
    pub fn next_bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        let expected = self
            .size
            .unwrap_or(0)
            .saturating_sub(self.position)
            .min(count as u64);
        let mut bytes = Vec::new();
        self.advance(count as u64, |reader| {
            bytes.try_reserve_exact(expected as usize)?;
            Ok(reader.read_to_end(&mut bytes)? as u64)
        })?;
        Ok(bytes)
    }

    /// The next `count` bytes, which an earlier reading has found to be there.
    pub fn next_known(&mut self, count: usize) -> Result<Vec<u8>> {
        Some(self.next_bytes(count)?)
            .filter(|bytes| bytes.len() == count)
            .ok_or_else(changed)
    }

    /// Passes `count` bytes, and says how many there were.
    pub fn skip(&mut self, count: u64) -> Result<u64> {
        self.advance(count, |reader| io::copy(reader, &mut io::sink()))
    }

    fn advance(
        &mut self,
        count: u64,
        read: impl FnOnce(&mut dyn Read) -> io::Result<u64>,
    ) -> Result<u64> {
        let passed = read(
            &mut self
                .reader
                .by_ref()
                .take(count.min(limits::SURVEY_BYTES + 1)),
        );
        let passed = passed.map_err(|cause| match cause.kind() {
            ErrorKind::InvalidInput | ErrorKind::InvalidData | ErrorKind::UnexpectedEof
                if self.is_gzip =>
            {
                Error::bad_input(format!("the gzip data are truncated or damaged ({cause})"))
            }
            _ => unreadable(cause),
        })?;
        self.position += passed;
        check_size(self.position, limits::SURVEY_BYTES).map(|()| passed)
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.advance(u64::MAX, |reader| Ok(reader.read(buffer)? as u64));
        read.map(|count| count as usize).map_err(io::Error::other)
    }
}

pub fn changed() -> Error {
    Error::system("changed while it was being read")
}

fn check_size(size: u64, limit: u64) -> Result<()> {
    if size > limit {
        refuse!(
            "holds more than the limit of {} GiB; split it into several files",
            limit >> 30
        );
    }
    Ok(())
}

fn not_copied(cause: io::Error) -> Error {
    Error::system(format!(
        "cannot be copied to the folder for temporary files: {cause}"
    ))
}

pub fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        ErrorKind::NotFound => Error::bad_input("no such file"),
        ErrorKind::IsADirectory => Error::bad_input("is a folder, not a file"),
        ErrorKind::OutOfMemory => out_of_memory(),
        ErrorKind::StorageFull | ErrorKind::FileTooLarge | ErrorKind::QuotaExceeded => {
            not_copied(cause)
        }
        _ => Error::bad_input(format!("cannot be read: {cause}")),
    }
}
