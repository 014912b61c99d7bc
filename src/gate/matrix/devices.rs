//! Which files in `/dev` a device's name stands for.

use std::path::Path;

/// How llama.cpp starts the names of devices, and how the name of each one's file starts.
const DEVICE_FILES: [(&str, &[&str]); 6] = [
    ("cuda", &["nvidia"]),
    ("rocm", &["kfd"]),
    ("hip", &["kfd"]),
    ("hrx", &["kfd"]),
    ("vulkan", &["dri", "nvidia"]),
    ("npu", &["accel"]),
];

/// `device` may name several, as in "CPU,HRX0".
pub fn is_accelerator(device: &str) -> bool {
    let is_host = |name: &str| {
        let name = name.trim().to_lowercase();
        name.starts_with("cpu") || ["", "none", "host", "blas"].contains(&&*name)
    };
    !device.split([',', '/']).all(is_host)
}

/// Whether an accelerator's `file` is that of `device`. `None` for a kind that we don't know.
pub fn is_file_of(device: &str, file: &Path) -> Option<bool> {
    let starts = file_starts(device)?;
    Some(starts.iter().any(|start| file.to_string_lossy().starts_with(&format!("/dev/{start}"))))
}

pub fn is_known(device: &str) -> bool {
    file_starts(device).is_some()
}

fn file_starts(device: &str) -> Option<&'static [&'static str]> {
    let device = device.to_lowercase();
    DEVICE_FILES.iter().find(|(name, _)| device.starts_with(name)).map(|(_, starts)| *starts)
}

/// Whether any of these accelerators' files could be `device`. With no name, any will do.
pub fn is_among(device: Option<&str>, files: &[impl AsRef<Path>]) -> bool {
    let fits = |file: &Path| device.and_then(|device| is_file_of(device, file)).unwrap_or(true);
    files.iter().any(|file| fits(file.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_makers_gpu_is_not_the_device_that_a_cell_names() {
        assert!(is_among(Some("CUDA0"), &["/dev/nvidia0"]));
        assert!(!is_among(Some("hrx"), &["/dev/nvidia0"]));
        assert!(is_among(Some("gpu"), &["/dev/nvidia0"]) && is_among(None, &["/dev/kfd"]));
        assert!(!is_among(None, &[""; 0]));
        assert!(is_accelerator("CPU,HRX0") && !is_accelerator("cpu") && !is_accelerator(""));
    }
}
