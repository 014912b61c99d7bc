//! `SHA256SUMS.sig`: an SSH signature, which `ssh-keygen` makes and checks.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::base::text::without_bom;
use crate::base::{Error, Result, Visibility, disk};

pub const FILE_NAME: &str = "SHA256SUMS.sig";
const NAMESPACE: &str = "file";

/// An SSH key that has been seen to sign.
pub struct SigningKey {
    file: PathBuf,
    pub fingerprint: String,
}

/// A file and its signature.
pub struct Signed {
    pub file: PathBuf,
    pub signature: PathBuf,
}

impl SigningKey {
    /// Signs a trial text, so that a key that can't be used is found before any work.
    pub fn open(file: &Path) -> Result<SigningKey> {
        let folder = temporary_folder()?;
        let trial = folder.path().join("trial");
        disk::write(&trial, "trial\n")?;
        let file = std::path::absolute(file).map_err(|cause| Error::io("find", file, cause))?;
        let fingerprint = sign(&file, &trial)?.fingerprint()?;
        Ok(SigningKey { file, fingerprint })
    }

    /// Writes the signature beside `file`.
    pub fn sign(&self, file: &Path) -> Result<()> {
        sign(&self.file, file).map(drop)
    }
}

fn sign(key: &Path, file: &Path) -> Result<Signed> {
    // A passphrase is asked for only if stdin is the terminal.
    let output =
        ssh_keygen("sign", &["-f".as_ref(), key.as_ref(), file.as_ref()], Stdio::inherit())?;
    if !output.status.success() {
        let error = Error::invalid(format!("the key {} cannot sign", key.display()));
        return Err(with_complaint(error, &output).hint(
            "name a private SSH key that only you can read, or the public one of a key in ssh-agent",
        ));
    }
    Ok(Signed::beside(file))
}

impl Signed {
    pub fn beside(file: &Path) -> Signed {
        Signed { file: file.to_owned(), signature: file.with_added_extension("sig") }
    }

    /// Of the key that made the signature, whoever has that key. A false signature is refused.
    pub fn fingerprint(&self) -> Result<String> {
        let output = self.check("check-novalidate", &[])?;
        let said = String::from_utf8_lossy(&output.stdout);
        match said.split_whitespace().next_back().filter(|_| output.status.success()) {
            Some(fingerprint) => Ok(fingerprint.to_owned()),
            None => {
                let error = Error::refused(format!("{FILE_NAME} is not a signature of this list"));
                Err(with_complaint(error, &output))
            }
        }
    }

    /// The name that `signers`, a file in the `allowed_signers` format, has for the signer.
    pub fn signer_among(&self, signers: &Path) -> Result<String> {
        let text = disk::read(signers)?.ok_or_else(|| {
            Error::invalid(format!("there is no file {}", signers.display()))
                .hint("check --signers")
        })?;
        let folder = temporary_folder()?;
        let plain = folder.path().join("allowed_signers");
        disk::write(&plain, without_bom(&text).replace("\r\n", "\n"))?;
        let list = ["-f".as_ref(), plain.as_os_str()];
        let found = self.check("find-principals", &list)?;
        for name in String::from_utf8_lossy(&found.stdout).lines() {
            let arguments = [&list[..], &["-I".as_ref(), name.as_ref()]].concat();
            if self.check("verify", &arguments)?.status.success() {
                return Ok(name.to_owned());
            }
        }
        let complaints = String::from_utf8_lossy(&found.stderr);
        let about_line = complaints.split_once("allowed_signers:").map(|(_, rest)| rest);
        Err(match about_line.and_then(|rest| rest.lines().next()) {
            Some(fault) => Error::invalid(format!("{}:{fault}", signers.display()))
                .hint("write each line as a name and a public key: `NAME ssh-ed25519 AAAA…`"),
            None => Error::refused(format!(
                "{FILE_NAME} is by the key {}, which {} doesn't allow to sign files",
                self.fingerprint()?,
                signers.display()
            )),
        })
    }

    fn check(&self, operation: &str, arguments: &[&OsStr]) -> Result<Output> {
        let text = File::open(&self.file).map_err(|cause| Error::io("read", &self.file, cause))?;
        let signature = ["-s".as_ref(), self.signature.as_os_str()];
        ssh_keygen(operation, &[&signature[..], arguments].concat(), text.into())
    }
}

fn ssh_keygen(operation: &str, arguments: &[&OsStr], input: Stdio) -> Result<Output> {
    let mut command = Command::new("ssh-keygen");
    command.args(["-Y", operation, "-n", NAMESPACE]).args(arguments).stdin(input);
    command.output().map_err(|cause| {
        Error::system(format!("cannot run ssh-keygen, which signatures need: {cause}"))
            .hint("install OpenSSH's client, 8.2 or later")
    })
}

fn with_complaint(error: Error, output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    match said.lines().rfind(|line| !line.trim().is_empty()) {
        Some(line) => error.detail(Visibility::Public.text(line.trim())),
        None => error,
    }
}

fn temporary_folder() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(|cause| Error::io("write in", &std::env::temp_dir(), cause))
}
