//! `release verify`: whether a folder is a whole release, who signed it, and whether it was tested.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::checksums::{self, Checksum};
use super::label::{self, Label};
use super::signature::{self, Signed};
use super::statement::{self, Conclusion, Statement};
use crate::base::{Error, Exit, Kind, Result, disk, parallel};

/// The result of `release verify`.
#[derive(Default, Serialize)]
pub struct Verification {
    /// What the files say that they are.
    pub release: Option<Label>,
    /// Those that have the listed digest.
    pub files: Vec<String>,
    /// Who signed the list, by their name in `--signers`.
    pub signer: Option<String>,
    /// Set if the statement is about these files, and says that they passed.
    pub tests: Option<Tests>,
    /// What a reader might take for granted, and shouldn't.
    pub not_verified: Vec<String>,
    pub errors: Vec<Error>,
}

/// What the statement says of the gate's cells.
#[derive(Serialize)]
pub struct Tests {
    pub passed: Vec<String>,
    /// Known failures, and passes that are flaky.
    pub warned: Vec<String>,
}

impl Verification {
    pub fn of(folder: &Path, signers: Option<&Path>) -> Result<Verification> {
        let list = checksums::read_small(&folder.join(checksums::FILE_NAME))?.ok_or_else(|| {
            Error::invalid(format!("{} has no file {}", folder.display(), checksums::FILE_NAME))
                .hint("name the folder that has all the files of a release")
        })?;
        let listed = checksums::parse(&list)?;
        let mut verification = Verification::default();
        verification.check_digests(folder, &listed);
        verification.find_unlisted(folder, &listed, signers)?;
        if verification.has(label::FILE_NAME) {
            verification.release = Label::in_folder(folder);
        }
        let signed = verification.check_signature(folder, signers);
        let tested = verification.check_statement(folder, &listed);
        verification.errors.extend(signed.err().into_iter().chain(tested.err()));
        Ok(verification)
    }

    pub fn exit(&self) -> Exit {
        Exit::worst(self.errors.iter().map(Error::exit))
    }

    fn has(&self, name: &str) -> bool {
        self.files.iter().any(|it| it == name)
    }

    fn check_digests(&mut self, folder: &Path, listed: &[Checksum]) {
        if listed.is_empty() {
            self.errors.push(Error::refused(format!("{} lists no file", checksums::FILE_NAME)));
        }
        let outcomes = parallel::map(listed, |file| check_digest(folder, file));
        for (file, outcome) in listed.iter().zip(outcomes) {
            match outcome {
                Ok(()) => self.files.push(file.name.clone()),
                Err(error) => self.errors.push(error),
            }
        }
    }

    fn find_unlisted(
        &mut self,
        folder: &Path,
        listed: &[Checksum],
        signers: Option<&Path>,
    ) -> Result<()> {
        let mut known = BTreeSet::from([checksums::FILE_NAME, signature::FILE_NAME]);
        known.extend(listed.iter().map(|file| &*file.name));
        // The reader may have saved their own list of signers beside the downloads.
        let signers = signers.and_then(|file| file.canonicalize().ok());
        let real = folder.canonicalize().map_err(|cause| Error::io("read", folder, cause))?;
        for name in checksums::names_in(folder)? {
            if !known.contains(&*name) && Some(real.join(&name)) != signers {
                self.errors.push(Error::refused(format!(
                    "{name} is not listed in {}, so it isn't signed and is no part of the release",
                    checksums::FILE_NAME
                )));
            }
        }
        Ok(())
    }

    fn check_signature(&mut self, folder: &Path, signers: Option<&Path>) -> Result<()> {
        let signed = Signed::beside(&folder.join(checksums::FILE_NAME));
        if signed.signature.symlink_metadata().is_err() {
            let fault = format!("the release is not signed: there is no {}", signature::FILE_NAME);
            if signers.is_some() {
                return Err(Error::refused(fault));
            }
            self.not_verified.push(format!("who made these files, since {fault}"));
            return Ok(());
        }
        if !checksums::is_plain_file(&signed.signature) {
            return Err(Error::refused(format!("{} is not a plain file", signature::FILE_NAME)));
        }
        let fingerprint = signed.fingerprint()?;
        match signers {
            Some(signers) => self.signer = Some(signed.signer_among(signers)?),
            None => self.not_verified.push(format!(
                "who signed: the signature is by the key {fingerprint}, which could be anyone's; \
                 name the keys that you trust with --signers FILE"
            )),
        }
        Ok(())
    }

    fn check_statement(&mut self, folder: &Path, listed: &[Checksum]) -> Result<()> {
        let name = statement::FILE_NAME;
        if listed.iter().all(|file| file.name != name) {
            let caveat = "that anything was tested, since the release has no test statement";
            self.not_verified.push(caveat.to_owned());
            return Ok(());
        }
        // One that is missing or altered has its error already.
        if !self.has(name) {
            return Ok(());
        }
        let bytes = checksums::read_small(&folder.join(name))?.unwrap_or_default();
        let statement: Statement = disk::decode(name, bytes)
            .and_then(|text| disk::parse_json(name, &text))
            .map_err(|error| Error { kind: Kind::Refused, ..error })?;
        if let Some(fault) = fault_in(&statement, listed, self.release.as_ref()) {
            return Err(Error::refused(format!("the statement {name} {fault}")));
        }
        let result = statement.predicate;
        self.tests = Some(Tests { passed: result.passed_tests, warned: result.warned_tests });
        Ok(())
    }
}

fn check_digest(folder: &Path, listed: &Checksum) -> Result<()> {
    let path = folder.join(&listed.name);
    let fault = if !listed.stays_inside() {
        "is listed, but is not the name of a file in this folder"
    } else if path.symlink_metadata().is_err() {
        "is missing"
    } else if !checksums::is_plain_file(&path) {
        "is not a plain file"
    } else if Checksum::of(folder, &listed.name)? != *listed {
        "has changed: its SHA-256 is not the listed one"
    } else {
        return Ok(());
    };
    Err(Error::refused(format!("{} {fault}", listed.name)))
}

fn fault_in(statement: &Statement, listed: &[Checksum], label: Option<&Label>) -> Option<String> {
    if !statement.is_test_result() {
        return Some("is not an in-toto test result".to_owned());
    }
    let subjects = statement.files();
    let mut others = listed.iter().filter(|file| file.name != statement::FILE_NAME);
    if let Some(file) = others.find(|file| !subjects.contains(file)) {
        return Some(format!("is not about this {}", file.name));
    }
    if let Some(subject) = subjects.iter().find(|subject| !listed.contains(subject)) {
        return Some(format!("is about a {} that the release lacks", subject.name));
    }
    if let Some(Label { commit, .. }) = label
        && statement.commits() != [commit.to_string()]
    {
        return Some(format!("is not about the released commit, {}", commit.short()));
    }
    let result = &statement.predicate;
    let has_failed = result.result == Conclusion::Failed || !result.failed_tests.is_empty();
    has_failed.then(|| "says that the tests failed".to_owned())
}
