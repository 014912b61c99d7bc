//! Random nested repositories, against `git archive` in each part of a recursive clone.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::{Sandbox, TestRepo, Trial, trials};

const RULES: [&str; 9] = [
    "*.md export-ignore",
    "docs export-ignore",
    "/src/docs/ export-ignore",
    "keep.md -export-ignore",
    "sub1 export-ignore",
    "*.c export-subst",
    "*.c text eol=crlf",
    "*.md ident",
    "* text=auto",
];
const CONTENTS: [&str; 5] =
    ["", "one\ntwo\n", "dos\r\nline\r\n", "$Format:%H %an %ct$ $Id$\n", "#!/bin/sh\n"];

fn grow(trial: &mut Trial, sandbox: &Sandbox, name: &str, depth: usize) -> TestRepo {
    let repo = sandbox.remote(name);
    let long = "long-".repeat(30);
    repo.write("first", name);
    for _ in 0..trial.rng.usize(3..10) {
        let folder = repo.folder.join(trial.choose(&["", "src", "docs", "src/docs", "a b", &long]));
        let names: [&[u8]; 7] = [
            b"a.c",
            b"b.md",
            b"keep.md",
            "café.c".as_bytes(),
            b"x\xff\n\"y",
            b"-rf",
            &long.as_bytes()[1..],
        ];
        let path = folder.join(OsStr::from_bytes(trial.choose(&names)));
        std::fs::create_dir_all(&folder).unwrap();
        let _ = std::fs::remove_file(&path);
        trial.log(format!("{path:?}"));
        if trial.one_in(6) {
            std::os::unix::fs::symlink(trial.choose(&["a.c", "./absent", &long]), path).unwrap();
        } else {
            std::fs::write(&path, trial.choose(&CONTENTS)).unwrap();
            let mode = trial.choose(&[0o600, 0o664, 0o755]);
            std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
        }
    }
    for _ in 0..trial.rng.usize(..5) {
        let file = trial.choose(&[".gitattributes", ".gitattributes", "src/.gitattributes"]);
        let rule = trial.choose(&RULES);
        trial.log(format!("{name}/{file}: {rule}"));
        repo.append(file, &format!("{rule}\n"));
    }
    repo.commit("Start");
    for number in 0..trial.rng.usize(usize::from(depth == 0)..=2 - depth) {
        let inner = grow(trial, sandbox, &format!("{name}-{number}"), depth + 1);
        repo.add_submodule(&format!("{}sub{number}", trial.choose(&["", "src/", "docs/"])), &inner);
        if trial.one_in(2) {
            repo.replace(".gitmodules", &inner.url, &format!("../{name}-{number}.git"));
        }
    }
    repo.commit("Pin the others");
    repo
}

/// Each file's executable bit and content, or each link's target.
fn files_under(top: &Path) -> BTreeMap<PathBuf, String> {
    let entries = walkdir::WalkDir::new(top).into_iter().map(Result::unwrap);
    let describe = |path: &Path| match path.read_link() {
        Ok(target) => format!("-> {target:?}"),
        Err(_) => {
            let mode = path.metadata().unwrap().permissions().mode() & 0o100;
            format!("{mode:o} {}", std::fs::read_to_string(path).unwrap())
        }
    };
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.map(|it| (it.path().strip_prefix(top).unwrap().to_owned(), describe(it.path()))).collect()
}

#[test]
fn the_archive_is_what_git_exports_from_any_clone_with_any_settings() {
    for mut trial in trials(3, 40) {
        let sandbox = Sandbox::new();
        let origin = grow(&mut trial, &sandbox, "app", 0);
        let url = &origin.url;
        // A submodule whose folder its parent doesn't export stays out.
        let oracle = format!(
            "cd ../.. && git clone -q --recurse-submodules {url} whole && mkdir expected ours && cd whole &&
             git archive HEAD | tar xC ../expected && git submodule -q foreach --recursive \
             'to=$HOME/expected/$displaypath; [ ! -d $to ] || git archive HEAD | tar xC $to'"
        );
        origin.shell(&oracle).exits(0);
        let whole = sandbox.existing_repo("whole");
        whole.run("archive --out ../one.tar.gz").exits(0);
        whole.shell("tar xzf ../one.tar.gz -C ../ours --strip-components=1").exits(0);
        let mut ours = files_under(&sandbox.path("ours"));
        ours.remove(Path::new("offline.cmake")).unwrap();
        assert_eq!(ours, files_under(&sandbox.path("expected")));

        let unusual = format!(
            "cd .. && git clone -q --depth=1 --filter=blob:none --no-checkout {url} other && cd other &&
             git tag v9 && echo '* export-ignore' | tee ../attributes >.git/info/attributes &&
             mkdir -p ../.config/git && echo '* eol=crlf' >../.config/git/attributes &&
             git config --global core.autocrlf true && git config --global tar.umask 077 &&
             git config --global core.eol crlf && git config core.attributesFile ../attributes &&
             umask 077 && TZ=Asia/Tokyo ONEBIT_PINS_CACHE=$HOME/cache2 ONEBIT_PINS_DEPTH=1 \
             {} archive --out ../two.tgz && cmp ../one.tar.gz ../two.tgz",
            env!("CARGO_BIN_EXE_onebit-pins")
        );
        whole.shell(&unusual).exits(0);
    }
}
