//! Results on the disk, in order, so that they neither fill the memory nor are lost with the process.
//!
//! Each entry is its length (8 bytes), its CRC-32 (4 bytes), both little-endian, and then CBOR.

use super::partial::Partial;
use crate::{Failure, Outcome, Session};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use tempfile::SpooledTempFile;

/// Without `--out`, entries past this size go to a temporary file.
const MOST_HELD_BYTES: usize = 32 << 20;

trait Store: Read + Write + Seek {}

impl<T: Read + Write + Seek> Store for T {}

/// The finished entries of a run, in its [`Partial`] if it has one.
pub struct Journal<T> {
    pub(super) partial: Option<Partial>,
    /// Whether the entries began under an earlier revision of the methods.
    pub(super) is_outdated: bool,
    /// With the place of its first entry. It is made with that entry.
    store: Option<(Box<dyn Store>, u64)>,
    len: usize,
    entry: PhantomData<T>,
}

/// The bytes of the next entry, unless the file ends or was cut off within it.
fn next_entry(store: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let (mut len, mut sum, mut bytes) = ([0; 8], [0; 4], Vec::new());
    match store
        .read_exact(&mut len)
        .and_then(|()| store.read_exact(&mut sum))
    {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        read => read?,
    }
    store
        .take(u64::from_le_bytes(len))
        .read_to_end(&mut bytes)?;
    Ok((!bytes.is_empty() && crc32fast::hash(&bytes) == u32::from_le_bytes(sum)).then_some(bytes))
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    ciborium::from_reader(bytes).map_err(io::Error::other)
}

impl<T: Serialize + DeserializeOwned> Journal<T> {
    /// Shows each entry of an earlier run to `recall`.
    pub fn open(
        partial: Option<Partial>,
        session: &Session,
        mut recall: impl FnMut(T) -> Outcome,
    ) -> Outcome<Self> {
        let mut journal = Self {
            partial,
            is_outdated: false,
            store: None,
            len: 0,
            entry: PhantomData,
        };
        let Some(partial) = &journal.partial else {
            return Ok(journal);
        };
        if let Some((header, mut file)) = partial.earlier(session)? {
            journal.is_outdated = Partial::is_outdated(&header);
            let damaged = |error| partial.refusal(format!("is damaged: {error}"));
            let start = file.stream_position().map_err(damaged)?;
            let mut end = start;
            while let Some(bytes) = next_entry(&mut file).map_err(damaged)? {
                recall(decode(&bytes).map_err(damaged)?)?;
                (journal.len, end) = (journal.len + 1, file.stream_position().map_err(damaged)?);
            }
            file.get_ref().set_len(end).map_err(damaged)?;
            journal.store = Some((Box::new(file.into_inner()), start));
        }
        Ok(journal)
    }

    /// Adds entries, which are on the disk when it returns.
    pub fn append(&mut self, entries: &[T]) -> Outcome {
        let Self { partial, store, .. } = self;
        let unwritten = |error: io::Error| {
            let place = partial
                .as_ref()
                .map_or(std::env::temp_dir(), |partial| partial.path.clone());
            Failure::other(format!("cannot be written: {error}")).about(place.display())
        };
        let (store, _) = match (store, &partial) {
            (Some(store), _) => store,
            (store, None) => store.insert((Box::new(SpooledTempFile::new(MOST_HELD_BYTES)), 0)),
            (store, Some(partial)) => {
                partial.start(json!({}))?;
                let mut file = File::options()
                    .read(true)
                    .append(true)
                    .open(&partial.path)
                    .map_err(unwritten)?;
                let start = file.seek(SeekFrom::End(0)).map_err(unwritten)?;
                store.insert((Box::new(file), start))
            }
        };
        let (mut sink, mut bytes) = (io::BufWriter::new(store), Vec::new());
        for entry in entries {
            bytes.clear();
            ciborium::into_writer(entry, &mut bytes)
                .map_err(|error| unwritten(io::Error::other(error)))?;
            let frame = [
                &(bytes.len() as u64).to_le_bytes()[..],
                &crc32fast::hash(&bytes).to_le_bytes(),
                &bytes,
            ];
            frame
                .into_iter()
                .try_for_each(|part| sink.write_all(part))
                .map_err(unwritten)?;
        }
        self.len += entries.len();
        sink.flush().map_err(unwritten)
    }

    /// Keeps only the first `len` entries of an earlier run, and shows each to `recall`.
    pub(super) fn truncate(&mut self, len: usize, mut recall: impl FnMut(T) -> Outcome) -> Outcome {
        let (Some(partial), Some((store, start))) = (&self.partial, &mut self.store) else {
            return Ok(());
        };
        let damaged = |error| partial.refusal(format!("is damaged: {error}"));
        store.seek(SeekFrom::Start(*start)).map_err(damaged)?;
        let mut entries = BufReader::new(store);
        for _ in 0..len {
            let bytes = next_entry(&mut entries)
                .map_err(damaged)?
                .unwrap_or_default();
            recall(decode(&bytes).map_err(damaged)?)?;
        }
        let end = entries.stream_position().map_err(damaged)?;
        self.len = len;
        let file = File::options().write(true).open(&partial.path);
        file.and_then(|file| file.set_len(end)).map_err(damaged)
    }

    /// After this, nothing more may be appended.
    pub(super) fn for_each(
        &mut self,
        mut visit: impl FnMut(&T) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some((store, start)) = &mut self.store else {
            return Ok(());
        };
        store.seek(SeekFrom::Start(*start))?;
        let mut store = BufReader::new(store);
        (0..self.len).try_for_each(|_| {
            let bytes = next_entry(&mut store)?.ok_or(io::Error::other(
                "the finished part has changed on the disk",
            ))?;
            visit(&decode(&bytes)?)
        })
    }

    /// Removes the file, once the run is whole.
    pub fn remove(&self) -> Outcome {
        self.partial.as_ref().map_or(Ok(()), Partial::remove)
    }
}
