//! Compiled kernels, kept on disk between runs.
//!
//! Each is a file that starts with a checksum of its key and contents, and that is renamed into
//! place when whole. So processes need no lock, on a network's disk either, and a file that is cut,
//! changed or misplaced is only a kernel to compile again.
#![cfg_attr(not(feature = "cpu"), expect(dead_code))]

use cubecl_common::hash::StableHasher;
use etcetera::BaseStrategy;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const VARIABLE: &str = "SCICUBE_CACHE_DIR";
/// Of entries, and of files on their way to being one. Nothing else is ever removed.
const SUFFIX: &str = ".scicube-kernel";

/// The folder in which compiled kernels are kept for later runs.
#[derive(Debug)]
pub struct KernelCache {
    folder: PathBuf,
    /// Changes whenever the program or library that holds the kernels does.
    build_id: &'static [u8],
    /// What this process may write before it next removes old entries.
    allowance: AtomicU64,
}

impl KernelCache {
    /// The oldest entries are removed to keep it within this size.
    pub const MOST_BYTES: u64 = 128 << 20;

    /// This process's cache, or why it has none.
    ///
    /// It is `scicube/kernels` in the user's cache folder, unless `SCICUBE_CACHE_DIR` names another
    /// folder or is `off`.
    pub fn get() -> Result<&'static Self, &'static str> {
        static CACHE: OnceLock<Result<KernelCache, String>> = OnceLock::new();
        CACHE
            .get_or_init(Self::open)
            .as_ref()
            .map_err(String::as_str)
    }

    fn open() -> Result<Self, String> {
        if !cfg!(feature = "cache") {
            return Err("this build lacks the cargo feature `cache`".into());
        }
        let folder = chosen_folder()?;
        let build_id = buildid::build_id()
            .ok_or("this program has no build id: link it with `-C link-arg=-Wl,--build-id`")?;
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let name = folder.display();
        let metadata = (builder.recursive(true).create(&folder))
            .and_then(|()| fs::metadata(&folder))
            .map_err(|error| format!("cannot make the folder {name}: {error}"))?;
        if !only_we_can_write(&metadata) {
            return Err(format!(
                "{name} is another user's or others can write to it, and a cache holds machine code"
            ));
        }
        Ok(Self {
            folder,
            build_id,
            allowance: AtomicU64::new(0),
        })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The size of its entries, of all builds.
    pub fn bytes(&self) -> u64 {
        self.entries().map(|(_, metadata)| metadata.len()).sum()
    }

    fn entries(&self) -> impl Iterator<Item = (PathBuf, Metadata)> {
        (fs::read_dir(&self.folder).into_iter().flatten().flatten())
            .filter(|file| file.file_name().to_string_lossy().ends_with(SUFFIX))
            .filter_map(|file| Some((file.path(), file.metadata().ok()?)))
    }

    fn path(&self, key: u128) -> PathBuf {
        let name = StableHasher::hash_one(&(self.build_id, key));
        self.folder.join(format!("{name:032x}{SUFFIX}"))
    }

    fn checksum(&self, key: u128, contents: &[u8]) -> [u8; 16] {
        StableHasher::hash_one(&(self.build_id, key, contents)).to_le_bytes()
    }

    pub(crate) fn read(&self, key: u128) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)).ok()?;
        // The open file is asked, since the folder may have been swapped for another.
        let metadata = file.metadata().ok()?;
        if !only_we_can_write(&metadata) || metadata.len() > Self::MOST_BYTES {
            return None;
        }
        let (mut checksum, mut contents) = ([0; 16], Vec::new());
        file.read_exact(&mut checksum).ok()?;
        file.read_to_end(&mut contents).ok()?;
        (checksum == self.checksum(key, &contents)).then_some(contents)
    }

    /// A failure costs only a compilation in the next run, so it is not reported.
    pub(crate) fn write(&self, key: u128, contents: &[u8]) {
        let size = 16 + contents.len() as u64;
        if size > largest_file().min(Self::MOST_BYTES / 8) {
            return;
        }
        let spend = |allowance: u64| allowance.checked_sub(size);
        if self.allowance.try_update(Relaxed, Relaxed, spend).is_err() {
            self.remove_oldest(Self::MOST_BYTES / 8 * 7);
            self.allowance.store(Self::MOST_BYTES / 8 - size, Relaxed);
        }
        let write = || -> io::Result<()> {
            let mut file = tempfile::Builder::new()
                .suffix(SUFFIX)
                .tempfile_in(&self.folder)?;
            file.write_all(&self.checksum(key, contents))?;
            file.write_all(contents)?;
            file.persist(self.path(key))?;
            Ok(())
        };
        let _ = write();
    }

    fn remove_oldest(&self, kept_bytes: u64) {
        let mut entries: Vec<_> = self.entries().collect();
        entries.sort_by_key(|(_, metadata)| metadata.modified().ok());
        let mut newer_bytes = 0;
        for (path, metadata) in entries.iter().rev() {
            newer_bytes += metadata.len();
            if newer_bytes > kept_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn chosen_folder() -> Result<PathBuf, String> {
    match std::env::var_os(VARIABLE) {
        Some(word) if word.is_empty() || word == "0" || word.eq_ignore_ascii_case("off") => {
            Err(format!("{VARIABLE} turns it off"))
        }
        Some(folder) => std::path::absolute(folder).map_err(|error| format!("{VARIABLE}: {error}")),
        None => (etcetera::choose_base_strategy().ok())
            .filter(|folders| {
                let (cache, home) = (folders.cache_dir(), folders.home_dir());
                cache.is_absolute() && (home.is_dir() || !cache.starts_with(home))
            })
            .map(|folders| folders.cache_dir().join("scicube").join("kernels"))
            .ok_or_else(|| format!("there is no home folder: name a folder in {VARIABLE}")),
    }
}

#[cfg(unix)]
fn only_we_can_write(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: it takes no argument and cannot fail.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

/// Windows' rules of access are not read, so nothing is trusted.
#[cfg(not(unix))]
fn only_we_can_write(_: &Metadata) -> bool {
    false
}

/// A write past `ulimit -f` ends the process.
fn largest_file() -> u64 {
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: the argument is a whole `rlimit`.
        unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
        limit.rlim_cur
    }
    #[cfg(not(unix))]
    u64::MAX
}
