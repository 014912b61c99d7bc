//! What Linux shows of a process's descendants. Other systems show nothing.

pub use system::{adopt_orphans, descendants, mapped_files, open_files};

#[cfg(target_os = "linux")]
mod system {
    use std::collections::HashMap;
    use std::path::PathBuf;

    use nix::unistd::Pid;
    use procfs::process::{FDTarget, MMapPath, Process, all_processes};

    /// Makes us the parent of any descendant whose own parent exits, so that none gets out of sight.
    pub fn adopt_orphans() {
        let _ = nix::sys::prctl::set_child_subreaper(true);
    }

    /// Parents come before their children.
    pub fn descendants(root: Pid) -> Vec<Pid> {
        let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
        let all = all_processes().into_iter().flatten().flatten();
        for stat in all.filter_map(|process| process.stat().ok()) {
            children.entry(Pid::from_raw(stat.ppid)).or_default().push(Pid::from_raw(stat.pid));
        }
        let mut found = children.remove(&root).unwrap_or_default();
        let mut next = 0;
        while let Some(parent) = found.get(next) {
            found.extend(children.remove(parent).unwrap_or_default());
            next += 1;
        }
        found
    }

    pub fn open_files(process: Pid) -> Vec<PathBuf> {
        let descriptors = Process::new(process.as_raw()).and_then(|process| process.fd());
        let path = |target| if let FDTarget::Path(path) = target { Some(path) } else { None };
        descriptors.into_iter().flatten().flatten().filter_map(|it| path(it.target)).collect()
    }

    /// Its libraries, and the devices whose memory it has mapped.
    pub fn mapped_files(process: Pid) -> Vec<PathBuf> {
        let maps = Process::new(process.as_raw()).and_then(|process| process.maps());
        let path = |name| if let MMapPath::Path(path) = name { Some(path) } else { None };
        maps.into_iter().flatten().filter_map(|it| path(it.pathname)).collect()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use nix::unistd::Pid;

    pub fn adopt_orphans() {}

    pub fn descendants(_root: Pid) -> Vec<Pid> {
        Vec::new()
    }

    pub fn mapped_files(_process: Pid) -> Vec<std::path::PathBuf> {
        Vec::new()
    }

    pub fn open_files(_process: Pid) -> Vec<std::path::PathBuf> {
        Vec::new()
    }
}
