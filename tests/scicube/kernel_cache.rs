//! The cache can neither change an answer nor stop a run. `tests/rebuild` has a changed kernel.
#![cfg(all(target_os = "linux", feature = "cache"))]

use crate::support::*;
use scicube::{KernelCache, testing};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use tempfile::tempdir;

/// Starts `scicube` in a shell that has done `setup`, in which `$1` is `folder`.
fn start_with(setup: &str, folder: &Path, arguments: &str) -> Child {
    Command::new("sh")
        .args(["-c", &format!("{setup}\nexec \"$0\" {arguments}")])
        .args([env!("CARGO_BIN_EXE_scicube").as_ref(), folder])
        .arg(test_data("bls/tess_bjd/lightcurve.csv"))
        .env_remove("SCICUBE_CACHE_DIR")
        .env_remove("XDG_CACHE_HOME")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

const SEARCH: &str = "bls search \"$2\" --device cpu --json";
const IN_FOLDER: &str = "export SCICUBE_CACHE_DIR=\"$1\"";

fn printed(run: Child) -> [String; 2] {
    let output = run.wait_with_output().unwrap();
    let texts = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{}: {}", output.status, texts[1]);
    texts
}

/// It prints exactly what a run with no cache prints.
#[track_caller]
fn assert_unchanged(run: Child) {
    static UNCACHED: LazyLock<[String; 2]> = LazyLock::new(|| {
        printed(start_with(
            "export SCICUBE_CACHE_DIR=off",
            "".as_ref(),
            SEARCH,
        ))
    });
    assert_eq!(printed(run), *UNCACHED);
}

#[track_caller]
fn search(cache: &Path) {
    assert_unchanged(start_with(IN_FOLDER, cache, SEARCH));
}

fn described(setup: &str, folder: &Path) -> Value {
    let [text, _] = printed(start_with(setup, folder, "devices --json"));
    serde_json::from_str::<Value>(&text).unwrap()["cache"].take()
}

/// An entry that is compiled again is a new file.
fn entries(cache: &Path) -> BTreeMap<PathBuf, (u64, SystemTime)> {
    let describe = |file: fs::DirEntry| {
        let metadata = file.metadata().unwrap();
        (file.path(), (metadata.ino(), metadata.modified().unwrap()))
    };
    fs::read_dir(cache)
        .unwrap()
        .flatten()
        .map(describe)
        .collect()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn by_default_it_is_in_the_home_folder_and_spares_every_compilation() {
    let (home, work) = (tempdir().unwrap(), tempdir().unwrap());
    file(&work, "Cargo.toml", "");
    let setup = format!(
        "umask 0; export HOME=\"$1\"; cd '{}'",
        work.path().display()
    );
    let cache = home.path().join(".cache/scicube/kernels");
    assert_unchanged(start_with(&setup, home.path(), SEARCH));
    let first = entries(&cache);
    assert!(!first.is_empty());
    assert_unchanged(start_with(&setup, home.path(), SEARCH));
    assert_eq!(entries(&cache), first);
    assert_eq!(entries(work.path()).len(), 1);

    let bytes: u64 = first
        .keys()
        .map(|path| path.metadata().unwrap().len())
        .sum();
    let said = described(&setup, home.path());
    assert_eq!(said["folder"], cache.to_str().unwrap());
    assert_eq!(said["bytes"], bytes);
}

#[test]
fn eight_processes_start_at_once() {
    let folder = tempdir().unwrap();
    let cache = folder.path().join("not/yet/made");
    let runs = [(); 8].map(|()| start_with(IN_FOLDER, &cache, SEARCH));
    runs.into_iter().for_each(assert_unchanged);
    let left = entries(&cache);
    search(&cache);
    assert_eq!(entries(&cache), left);
}

#[test]
fn a_kill_during_a_write_spoils_nothing() {
    let cache = tempdir().unwrap();
    let mut run = start_with(IN_FOLDER, cache.path(), SEARCH);
    while cache.path().read_dir().unwrap().count() == 0 && run.try_wait().unwrap().is_none() {}
    run.kill().unwrap();
    run.wait().unwrap();
    search(cache.path());
    search(cache.path());
}

#[test]
fn a_damaged_entry_is_compiled_again() {
    let cache = tempdir().unwrap();
    search(cache.path());
    let whole = |path: &PathBuf| (path.clone(), fs::read(path).unwrap());
    let right = Vec::from_iter(entries(cache.path()).keys().map(whole));
    assert!(right.len() > 1);
    type Damage = fn(&mut Vec<u8>, &[u8]);
    let damages: [Damage; 4] = [
        |own, _| own.clear(),
        |own, _| own.truncate(own.len() / 2),
        |own, _| own[600] ^= 1,
        |own, another| *own = another.to_vec(),
    ];
    for damage in damages {
        for (place, (path, contents)) in right.iter().enumerate() {
            let mut damaged = contents.clone();
            damage(&mut damaged, &right[(place + 1) % right.len()].1);
            fs::write(path, damaged).unwrap();
        }
        let before = entries(cache.path());
        search(cache.path());
        let after = entries(cache.path());
        assert!(after.len() == right.len() && after.iter().all(|(path, id)| before[path] != *id));
    }
}

#[test]
fn what_others_can_write_is_not_read() {
    let cache = tempdir().unwrap();
    for mode in [0o775, 0o757, 0o1777] {
        set_mode(cache.path(), mode);
        let reason = described(IN_FOLDER, cache.path())["off"].to_string();
        assert!(reason.contains("others can write"), "{reason}");
    }
    search(cache.path());
    assert!(entries(cache.path()).is_empty());

    set_mode(cache.path(), 0o755);
    search(cache.path());
    let before = entries(cache.path());
    before.keys().for_each(|path| set_mode(path, 0o666));
    search(cache.path());
    assert!(
        entries(cache.path())
            .iter()
            .all(|(path, id)| before[path] != *id)
    );
}

#[test]
fn a_run_needs_no_folder_and_no_room() {
    let folder = tempdir().unwrap();
    let setups = [
        "export HOME=\"$1/missing\"",
        "cd \"$1\"; export HOME=.",
        "export SCICUBE_CACHE_DIR=/dev/null/kernels",
        "cd \"$1\"; export SCICUBE_CACHE_DIR=off",
        "export SCICUBE_CACHE_DIR=\"$1\"; ulimit -f 1",
    ];
    for setup in setups {
        assert_unchanged(start_with(setup, folder.path(), SEARCH));
        assert!(entries(folder.path()).is_empty(), "{setup}");
    }
}

/// Modes do not bind root, so these are disks of their own.
#[test]
fn a_full_or_read_only_disk_does_not_stop_a_run() {
    let folder = tempdir().unwrap();
    let mounted = |options: &str, arguments: &str| {
        let inner =
            format!("mount -t tmpfs -o mode=700,{options} none \"$1\" && exec \"$0\" {arguments}");
        let setup = format!("{IN_FOLDER}; exec unshare -rm sh -c '{inner}' \"$0\" \"$@\"");
        start_with(&setup, folder.path(), "")
    };
    if !mounted("ro", "list").wait().unwrap().success() {
        return testing::skip("`unshare -rm` cannot mount a disk here");
    }
    for options in ["size=4k", "ro"] {
        assert_unchanged(mounted(options, SEARCH));
    }
}

#[test]
fn the_oldest_entries_make_room_and_other_files_stay() {
    let cache = tempdir().unwrap();
    let names = ["notes.txt", "a.scicube-kernel", "b.scicube-kernel"];
    for (age, name) in [3, 2, 1].into_iter().zip(names) {
        let file = File::create(cache.path().join(name)).unwrap();
        file.set_len(KernelCache::MOST_BYTES / 2).unwrap();
        let written = SystemTime::now() - Duration::from_secs(age * 1000);
        file.set_modified(written).unwrap();
    }
    search(cache.path());
    let are_kept = names.map(|name| cache.path().join(name).exists());
    assert_eq!(are_kept, [true, false, true]);
}
