//! Asks the operating system which accelerators a program's processes have open.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nix::unistd::{Pid, getpid};

use crate::base::mutex::lock;
use crate::base::process_tree::{descendants, mapped_files, open_files};
use crate::base::{Error, Result, threads};

/// Starting a driver takes far longer than this.
const SEARCH_INTERVAL: Duration = Duration::from_millis(20);
/// Once there is proof, looking should not disturb a measurement of speed.
const IDLE_INTERVAL: Duration = Duration::from_secs(1);

/// Looks at a process and its descendants until it is dropped.
pub struct Watch {
    _stop: Sender<()>,
    seen: Arc<Mutex<BTreeSet<PathBuf>>>,
}

impl Watch {
    pub fn start(root: Pid) -> Result<Watch> {
        Watch::in_folder(root, "/dev".into())
    }

    fn in_folder(root: Pid, dev: PathBuf) -> Result<Watch> {
        let ((stop, stopped), seen) = (mpsc::channel(), Arc::<Mutex<BTreeSet<_>>>::default());
        let shared = seen.clone();
        // A child inherits what our own caller left open.
        let inherited = open_files(getpid());
        let look = move || {
            let mut pause = Duration::from_micros(500);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let processes = descendants(root).into_iter().chain([root]);
                let files = processes.flat_map(|process| accelerators_of(process, &dev));
                let mut found = lock(&shared);
                found.extend(files.filter(|file| !inherited.contains(file)));
                pause =
                    if found.is_empty() { SEARCH_INTERVAL.min(pause * 2) } else { IDLE_INTERVAL };
            }
        };
        threads::spawn(look)
            .map_err(|cause| Error::system(format!("cannot start a thread: {cause}")))?;
        Ok(Watch { _stop: stop, seen })
    }

    pub fn seen(&self) -> Vec<String> {
        lock(&self.seen).iter().map(|file| file.display().to_string()).collect()
    }
}

/// Those of every accelerator on this machine.
pub fn device_files() -> Vec<PathBuf> {
    let folders = ["/dev", "/dev/dri", "/dev/accel"].into_iter().flat_map(std::fs::read_dir);
    let files = folders.flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.strip_prefix("/dev").is_ok_and(is_accelerator)).collect()
}

fn accelerators_of(process: Pid, dev: &Path) -> Vec<PathBuf> {
    let mut files = open_files(process);
    files.retain(|file| file.strip_prefix(dev).is_ok_and(is_accelerator));
    let is_nvidia = |file: &PathBuf| {
        file.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"nvidia"))
    };
    if files.iter().any(is_nvidia) {
        let is_only_looking = is_only_looking(&mapped_files(process));
        // It may have given up, and unloaded the driver, since the first look.
        let still_open = open_files(process);
        files.retain(|file| !is_nvidia(file) || !is_only_looking && still_open.contains(file));
    }
    files
}

/// CUDA opens every GPU while it looks for one, even those that `CUDA_VISIBLE_DEVICES` hides, and so
/// does `nvidia-smi`. Only a CUDA context maps `nvidia-uvm`. Vulkan and OpenGL need none.
fn is_only_looking(mapped: &[PathBuf]) -> bool {
    let names = || mapped.iter().filter_map(|file| file.file_name()?.to_str());
    let has = |starts: [&str; 2]| names().any(|name| starts.iter().any(|it| name.starts_with(it)));
    has(["libcuda.so", "libnvidia-ml.so"]) && !has(["nvidia-uvm", "libnvidia-glcore.so"])
}

/// `name` is a path under `/dev`. NVIDIA's `nvidiactl` is left out, since looking for a GPU opens it.
fn is_accelerator(name: &Path) -> bool {
    let name = name.to_string_lossy();
    let is_numbered =
        |stem| name.strip_prefix(stem).is_some_and(|rest| rest.parse::<u32>().is_ok());
    name == "kfd" || ["dri/renderD", "accel/accel", "nvidia"].into_iter().any(is_numbered)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use super::*;

    /// What is seen while a grandchild has `name` open, in a folder that stands for `/dev`.
    fn seen_with(name: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let dev = folder.path().canonicalize().unwrap();
        let script = format!("mkdir dri accel; sh -c 'exec 3>{name}; echo open; read line'; true");
        let mut command = Command::new("sh");
        command
            .args(["-c", &script])
            .current_dir(&dev)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let root = Pid::from_raw(child.id().cast_signed());
        // On a busy machine the watcher may not get its first look in time.
        let attempt = |tenths| {
            let watch = Watch::in_folder(root, dev.clone()).unwrap();
            std::thread::sleep(Duration::from_millis(100) * tenths);
            Some(watch.seen()).filter(|seen| !seen.is_empty())
        };
        let seen = (1..=4).find_map(attempt).unwrap_or_default();
        child.wait().unwrap();
        seen.iter().map(|file| file.replace(dev.to_str().unwrap(), "/dev")).collect()
    }

    #[test]
    fn a_grandchilds_accelerator_is_seen_and_a_drivers_control_file_is_not() {
        for name in ["dri/renderD128", "kfd", "accel/accel0", "nvidia3"] {
            assert_eq!(seen_with(name), [format!("/dev/{name}")]);
        }
        assert_eq!(seen_with("nvidiactl"), [""; 0]);
    }

    #[test]
    fn cuda_counts_only_once_it_has_a_context() {
        let looks =
            |files: &[&str]| is_only_looking(&files.iter().map(PathBuf::from).collect::<Vec<_>>());
        let searching = ["/usr/lib/libcuda.so.580.178.04", "/dev/nvidia0", "/dev/nvidiactl"];
        assert!(looks(&searching));
        assert!(!looks(&[&searching[..], &["/dev/nvidia-uvm"]].concat()));
    }
}
