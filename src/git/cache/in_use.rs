//! Keeps `cache prune` away from the clones that another run is using.
//!
//! Each clone has one byte of one lock file. A lock file per clone would need an open descriptor
//! for each, and a project may have more submodules than a process may have descriptors.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use sha2::{Digest, Sha256};

use crate::base::mutex::lock;

/// Marks the clone as in use until this process ends, after waiting for a prune that is removing it.
///
/// A cache that we can't write is still good to read, so this may fail.
pub(super) fn mark(clone: &Path) {
    if let Some(file) = lock_file(clone) {
        let shared = range(clone, libc::F_RDLCK);
        while fcntl(&*file, FcntlArg::F_SETLKW(&shared)) == Err(Errno::EINTR) {}
    }
}

/// Runs `work` while no other run can start to use the clone. `None` if one is using it.
pub(super) fn if_unused<T>(clone: &Path, work: impl FnOnce() -> T) -> Option<T> {
    let Some(file) = lock_file(clone) else { return Some(work()) };
    let set = |kind| fcntl(&*file, FcntlArg::F_SETLK(&range(clone, kind)));
    if matches!(set(libc::F_WRLCK), Err(Errno::EAGAIN | Errno::EACCES)) {
        return None;
    }
    let result = work();
    // It ends with the process in any case.
    let _ = set(libc::F_UNLCK);
    Some(result)
}

/// Opened once and never closed, since closing any descriptor of it would drop all our locks.
fn lock_file(clone: &Path) -> Option<Arc<File>> {
    static OPEN: Mutex<BTreeMap<PathBuf, Arc<File>>> = Mutex::new(BTreeMap::new());
    let path = clone.with_file_name("in-use");
    let mut open = lock(&OPEN);
    if !open.contains_key(&path) {
        std::fs::create_dir_all(path.parent()?).ok()?;
        let file = File::options().read(true).append(true).create(true).open(&path);
        open.insert(path.clone(), Arc::new(file.or_else(|_| File::open(&path)).ok()?));
    }
    open.get(&path).cloned()
}

fn range(clone: &Path, kind: impl TryInto<libc::c_short>) -> libc::flock {
    let digest = Sha256::digest(clone.file_name().unwrap_or_default().as_bytes());
    // Under 2^31, which every version of NFS can address.
    let offset = u32::from_be_bytes([digest[0] >> 1, digest[1], digest[2], digest[3]]);
    libc::flock {
        l_type: kind.try_into().unwrap_or_default(),
        l_whence: 0,
        l_start: offset.into(),
        l_len: 1,
        l_pid: 0,
    }
}
