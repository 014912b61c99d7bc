//! Advisory locks on files, between runs.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use super::folders::create_dir;
use crate::base::{Error, Result, progress};

/// Held until dropped. The kernel lets go of it when the process dies, so it is never stale.
pub struct Lock {
    file: File,
}

impl Lock {
    /// Waits until nobody else has the lock. `what` names the thing that it guards.
    pub fn wait(path: &Path, what: &str) -> Result<Lock> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                progress::note(&format!("waiting for another run to finish with {what}"));
                file.lock().map_err(|cause| cannot_lock(path, cause))?;
            }
            Err(TryLockError::Error(cause)) => return Err(cannot_lock(path, cause)),
        }
        Ok(Lock { file })
    }

    /// `None` if another run has the lock.
    pub fn if_free(path: &Path) -> Result<Option<Lock>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock { file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cannot_lock(path, cause)),
        }
    }

    /// A child that has this open keeps the lock if we are killed.
    pub fn share(&self) -> Result<File> {
        self.file
            .try_clone()
            .map_err(|cause| Error::system(format!("cannot share a lock: {cause}")))
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is starting has a copy of the file.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

/// NFS grants an exclusive lock only to a writer.
fn open(path: &Path) -> Result<File> {
    path.parent().map(create_dir).transpose()?;
    let open = |create| File::options().read(true).append(true).create(create).open(path);
    // In a sticky folder, Linux refuses O_CREAT on another user's file, even a writable one.
    (open(false).or_else(|_| open(true)))
        // On a local disk, a file that we may only read locks all the same.
        .or_else(|cause| File::open(path).map_err(|_| Error::io("open", path, cause)))
}

fn cannot_lock(path: &Path, cause: io::Error) -> Error {
    let error = Error::io("lock", path, &cause);
    match cause.raw_os_error() {
        Some(nix::libc::EBADF) => {
            error.hint("this file system locks only files that you may write: make it writable")
        }
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use nix::fcntl::{FcntlArg, OFlag, fcntl};

    use super::*;

    #[test]
    fn a_dropped_lock_is_free_while_a_copy_of_its_file_is_still_open() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lock = Lock::wait(file.path(), "it").unwrap();
        let _copy = lock.share().unwrap();
        assert!(file.as_file().try_lock().is_err());
        drop(lock);
        assert!(file.as_file().try_lock().is_ok());
    }

    #[test]
    fn an_existing_lock_file_is_opened_for_reading_and_writing_as_nfs_requires() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let access = |lock: Lock| {
            let flags = fcntl(&lock.file, FcntlArg::F_GETFL).unwrap();
            OFlag::from_bits_truncate(flags) & OFlag::O_ACCMODE
        };
        assert_eq!(access(Lock::wait(file.path(), "it").unwrap()), OFlag::O_RDWR);
    }
}
