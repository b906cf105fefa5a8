//! Builds `mock_driver.c` as `libcuda`, and reads its counts.

#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// What the mock says of itself. By default: one idle H100, with driver 580.
#[derive(Clone)]
pub struct Machine {
    pub cards: u32,
    pub sm: u32,
    /// The CUDA version of the driver, and the newest PTX that it loads.
    pub version: [u32; 2],
    pub free_bytes: usize,
    /// What `cuInit` returns.
    pub init_error: u32,
    /// A bit for each card that another process holds.
    pub busy_cards: u32,
    /// Assembles each module, if it is given.
    pub ptxas: Option<PathBuf>,
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            cards: 1,
            sm: 90,
            version: [13_000, 90],
            free_bytes: 80 << 30,
            init_error: 0,
            busy_cards: 0,
            ptxas: None,
        }
    }
}

/// The calls to the driver so far, by all processes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub launches: u64,
    /// Each time that the host blocks, as for a read.
    pub waits: u64,
    pub reads: u64,
    pub read_bytes: u64,
    pub uploads: u64,
    pub upload_bytes: u64,
    pub allocations: u64,
    pub modules: u64,
    /// A bit for each.
    pub cards_started: u64,
    /// Spent on replaying reads, which a card would copy by itself.
    pub copy_nanoseconds: u64,
}

pub struct Driver(TempDir);

impl Driver {
    pub fn of(machine: &Machine) -> Self {
        let driver = Self(tempfile::tempdir().unwrap());
        let (folder, source) = (driver.folder(), driver.folder().join("driver.c"));
        std::fs::write(&source, include_str!("mock_driver.c")).unwrap();
        let macros = [
            format!("-DFOLDER={folder:?}"),
            format!("-DCARDS={}", machine.cards),
            format!("-DSM={}", machine.sm),
            format!("-DVERSION={}", machine.version[0]),
            format!("-DNEWEST_PTX={}", machine.version[1]),
            format!("-DFREE_BYTES={}ul", machine.free_bytes),
            format!("-DINIT_ERROR={}", machine.init_error),
            format!("-DBUSY_CARDS={}", machine.busy_cards),
        ];
        let built = Command::new("cc")
            .args(["-shared", "-fPIC", "-O1", "-Wl,-soname,libcuda.so", "-o"])
            .args([driver.library(), source])
            .args(macros)
            .args(machine.ptxas.iter().map(|path| format!("-DPTXAS={path:?}")))
            .status();
        assert!(built.expect("a C compiler").success());
        std::os::unix::fs::symlink("libcuda.so", folder.join("libcuda.so.1")).unwrap();
        driver
    }

    /// For `LD_LIBRARY_PATH`.
    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn library(&self) -> PathBuf {
        self.folder().join("libcuda.so")
    }

    /// The counts since the last call.
    pub fn take_counts(&self) -> Counts {
        let path = self.folder().join("counts");
        let bytes = std::fs::read(&path).unwrap_or_default();
        if !bytes.is_empty() {
            // In place, since the driver has it mapped.
            let file = std::fs::OpenOptions::new().write(true).open(path).unwrap();
            std::io::Write::write_all(&mut &file, &vec![0; bytes.len()]).unwrap();
        }
        let mut words = bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes);
        let mut next = || words.next().unwrap_or(0);
        Counts {
            launches: next(),
            waits: next(),
            reads: next(),
            read_bytes: next(),
            uploads: next(),
            upload_bytes: next(),
            allocations: next(),
            modules: next(),
            cards_started: next(),
            copy_nanoseconds: next(),
        }
    }
}
