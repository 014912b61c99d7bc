//! One lock per device, shared by every run and every user of the box.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::base::Result;
use crate::base::disk::{self, Lock};

/// `devices` may name several, as in "HRX0,Vulkan0". Taking them in order rules out a deadlock.
pub fn hold(devices: &str) -> Result<Vec<Lock>> {
    let chosen = std::env::var_os("ONEBIT_PINS_LOCKS").map(PathBuf::from);
    let folder = chosen.unwrap_or_else(|| PathBuf::from("/tmp/onebit-pins-locks"));
    disk::create_dir(&folder)?;
    // Fails only on another user's folder, which has these permissions already.
    let _ = std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o1777));
    let names: std::collections::BTreeSet<String> = devices
        .split(',')
        .map(|name| name.trim().to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
        .collect();
    names
        .iter()
        .map(|name| Lock::wait(&folder.join(format!("{name}.lock")), &format!("the device {name}")))
        .collect()
}
