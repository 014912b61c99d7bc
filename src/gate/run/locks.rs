//! One lock per device, shared by every run and every user of the machine.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::base::Result;
use crate::base::disk::{self, Lock};

/// `devices` may name several, as in "HRX0,Vulkan0". Taking them in order rules out a deadlock.
pub fn acquire(devices: &str) -> Result<Vec<Lock>> {
    let chosen = std::env::var_os("ONEBIT_PINS_LOCKS").map(PathBuf::from);
    let folder = chosen.unwrap_or_else(|| PathBuf::from("/tmp/onebit-pins-locks"));
    disk::create_dir(&folder)?;
    // Fails only on another user's folder, which has these permissions already.
    let _ = std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o1777));
    let names: std::collections::BTreeSet<String> = devices
        .split(',')
        .map(|name| name.trim().to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
        .collect();
    names.iter().map(|name| lock_device(&folder, name)).collect()
}

fn lock_device(folder: &Path, name: &str) -> Result<Lock> {
    let path = folder.join(format!("{name}.lock"));
    // On NFS, other users can lock only a file that they may write. `Lock` reports any failure.
    let _ = File::create_new(&path)
        .and_then(|file| file.set_permissions(PermissionsExt::from_mode(0o666)));
    Lock::wait(&path, &format!("the device {name}"))
}
