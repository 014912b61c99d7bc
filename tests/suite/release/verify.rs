//! `release verify`, and the manual's way to do without it.

use super::builds::gated;
use crate::manual::block;
use crate::support::{Releasable, Run};

const STATEMENT: &str = "test-result.intoto.json";
const LIST_AGAIN: &str = "sha256sum $(ls | grep -v SHA256SUMS) > SHA256SUMS";
const SIGN_AGAIN: &str =
    "rm SHA256SUMS.sig; ssh-keygen -q -Y sign -f ../release -n file SHA256SUMS";

/// In `../signed`.
fn signed_release() -> Releasable {
    let it = gated();
    it.make_key("release");
    it.app.run("gate run").exits(0);
    it.app.run("release --out ../signed --key ../release").exits(0);
    it.app.shell("cp ../release.signers ../allowed_signers").exits(0);
    it
}

/// Copies the release to `../dist`, and runs `script` there.
fn download(it: &Releasable, script: &str) {
    it.app
        .shell(&format!("set -e; cd ..; rm -rf dist; cp -r signed dist; cd dist; {script}"))
        .exits(0);
}

/// Outside any repository.
fn verify(it: &Releasable, options: &str) -> Run {
    it.sandbox.run(&it.sandbox.path(""), &format!("release verify dist {options}"))
}

fn verify_by_hand(it: &Releasable) -> Run {
    let lines = block("docs/guides/release.md", "ssh-keygen -Y verify");
    it.app.shell(&format!("set -e; cd ..\n{lines}"))
}

#[test]
fn with_ssh_the_tool_and_the_manuals_lines_agree_on_every_forgery() {
    let it = signed_release();
    it.make_key("other");
    download(&it, "true");
    verify(&it, "--signers allowed_signers").exits(0).says("by release@example.com");
    verify_by_hand(&it).exits(0);
    let resigned = |edit: &str| format!("{edit}; {LIST_AGAIN}; {SIGN_AGAIN}");
    for (forgery, fault) in [
        ("echo >> program".to_owned(), "program has changed"),
        ("rm program".to_owned(), "program is missing"),
        ("echo > .extra".to_owned(), ".extra is not listed"),
        ("rm SHA256SUMS.sig".to_owned(), "not signed"),
        (": > SHA256SUMS.sig".to_owned(), "is not a signature"),
        (format!("rm {STATEMENT}; {LIST_AGAIN}"), "is not a signature"),
        (SIGN_AGAIN.replace("../release", "../other"), "doesn't allow"),
        (SIGN_AGAIN.replace("-n file", "-n git"), "is not a signature"),
        (resigned("echo >> program"), "is not about this program"),
        (resigned("echo > extra"), "is not about this extra"),
        (resigned(&format!("sed -i.old s/PASSED/FAILED/ {STATEMENT}; rm *.old")), "tests failed"),
    ] {
        download(&it, &forgery);
        verify(&it, "--signers allowed_signers").exits(1).says(fault);
        assert_ne!(verify_by_hand(&it).code, Some(0), "{forgery}");
    }
    download(&it, &resigned("rm program"));
    verify(&it, "--signers allowed_signers").exits(1).says("a program that the release lacks");
}

#[test]
fn with_ssh_a_signature_that_could_not_be_checked_is_never_called_good() {
    let it = signed_release();
    download(&it, "true");
    let unchecked = verify(&it, "--json").exits(0).json();
    assert!(unchecked["signer"].is_null());
    verify(&it, "").says("not verified: who signed").says("of unknown origin");
    verify(&it, "--signers nowhere").exits(2);
    verify(&it, "--signers release.pub").exits(2).says("release.pub:1");

    let line = it.app.read("../allowed_signers");
    let saved = format!("\u{feff}# Our keys\r\n{}", line.trim_end().replacen(' ', "\t", 1));
    it.app.write("../dist/keys", saved);
    verify(&it, "--signers dist/keys").exits(0).says("by release@example.com");
    it.app.write("../dist/keys", line.replacen(' ', " namespaces=\"git\" ", 1));
    verify(&it, "--signers dist/keys").exits(1);

    download(&it, "true");
    it.sandbox.keep_only_on_path(&["git"]);
    verify(&it, "--signers allowed_signers").exits(2).says("cannot run ssh-keygen");
}

#[test]
fn with_ssh_a_key_that_cannot_sign_is_found_before_any_work() {
    let it = Releasable::new("package = [{ run = ['sh', '-c', 'touch $HOME/ran $0/a', '{out}'] }]");
    it.make_key("first");
    it.make_key("second");
    for key in ["nowhere", "first.signers"] {
        it.refuses(&format!("--key ../{key}"), 2).says("cannot sign");
    }
    assert!(!it.sandbox.path("ran").exists());
    it.app.run("release --out ../dist").exits(0).says("not signed");
    it.app.run("release --out ../dist --key ../first").exits(0);
    it.app.run("release --out ../dist --key ../second").exits(1).says("another key");
    verify(&it, "--signers first.signers").exits(0);
}

#[test]
fn nothing_outside_the_folder_is_read_or_counted() {
    let it = Releasable::new("");
    it.app.run("release --out ../signed").exits(0);
    for (forgery, fault) in [
        ("sha256sum ../app/start.txt >> SHA256SUMS", "not the name of a file in this folder"),
        ("sha256sum $HOME/app/start.txt >> SHA256SUMS", "not the name of a file in this folder"),
        ("ln -s ../app/start.txt link; sha256sum link >> SHA256SUMS", "link is not a plain file"),
        ("rm changes.json; mkfifo changes.json", "changes.json is not a plain file"),
        ("rm *; : > SHA256SUMS", "lists no file"),
    ] {
        download(&it, forgery);
        verify(&it, "").exits(1).says(fault);
    }
    download(&it, "echo nonsense >> SHA256SUMS");
    verify(&it, "").exits(2).says("not `nonsense`");
    download(&it, "rm SHA256SUMS");
    verify(&it, "").exits(2).says("has no file SHA256SUMS");
}

#[test]
fn a_known_failure_is_a_warning_and_no_programs_output_is_in_the_statement() {
    let it = gated();
    let check = "[gate.checks.old]\nkind = 'script'\nrun = ['sh', '-c', 'echo not yet $((6 * 7000)); exit 1']\n\
        expect = [{ fails_with = 'not yet', why = 'to do' }]\n";
    it.app.append("pins.toml", check);
    it.push("Add a known failure");
    it.app.run("gate run").exits(0);
    it.app.run("release --out ../dist").exits(0);
    let text = it.app.read(&format!("../dist/{STATEMENT}"));
    assert!(text.contains("\"WARNED\"") && !text.contains("not yet"), "{text}");
    verify(&it, "").exits(0).says("known to fail: cpu/old");
}

#[test]
fn in_totos_own_library_accepts_the_statement() {
    let it = gated();
    it.app.run("gate run").exits(0);
    it.app.run("release --out ../dist").exits(0);
    let root = env!("CARGO_MANIFEST_DIR");
    let python = format!("'{root}/target/tools/python/bin/python3'");
    let line = format!("{python} '{root}/tests/validate_statement.py' ../dist/{STATEMENT}");
    it.app.shell(&line).exits(0).says("PASSED cpu/smoke/a cpu/smoke/b");
    it.app.replace(&format!("../dist/{STATEMENT}"), "passedTests", "passed");
    it.app.shell(&line).exits(1);
}
