//! `archive`: what is in it, and that its bytes depend on the commit alone.

mod offline;
mod random_trees;

use std::collections::BTreeMap;
use std::io::Read;

use sha2::{Digest, Sha256};

use crate::support::{MARKER, Sandbox, TestRepo};

const WRITE: &str = "archive --out ../source.tar.gz";

/// The files and links of an archive, without its top folder.
fn contents(repo: &TestRepo) -> BTreeMap<String, String> {
    let file = std::fs::File::open(repo.sandbox.path("source.tar.gz")).unwrap();
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(file));
    let mut files = BTreeMap::new();
    for mut entry in archive.entries().unwrap().map(Result::unwrap) {
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let mut text = String::new();
        entry.read_to_string(&mut text).unwrap();
        if !path.ends_with('/') {
            files.insert(path.split_once('/').unwrap().1.to_owned(), text);
        }
    }
    files
}

fn paths(repo: &TestRepo) -> String {
    Vec::from_iter(contents(repo).into_keys()).join(" ")
}

fn library(sandbox: &Sandbox, name: &str, files: &[(&str, &str)]) -> TestRepo {
    let remote = sandbox.remote(name);
    files.iter().for_each(|(path, text)| remote.write(path, text));
    remote.commit("Start");
    remote.git("tag v1");
    remote
}

fn declaration(name: &str, remote: &TestRepo) -> String {
    format!("FetchContent_Declare({name} GIT_REPOSITORY {} GIT_TAG v1)\n", remote.url)
}

fn app_with(sandbox: &Sandbox, cmake: &str) -> TestRepo {
    let app = sandbox.repo("app");
    app.write("CMakeLists.txt", format!("project(demo NONE)\n{cmake}"));
    app.commit("Start");
    app
}

/// Runs a script that makes `name` in the sandbox, and returns how CMake would declare that file.
fn download(repo: &TestRepo, name: &str, script: &str) -> String {
    repo.shell(&format!("cd .. && {script}")).exits(0);
    let path = repo.sandbox.path(name);
    let hash = hex::encode(Sha256::digest(std::fs::read(&path).unwrap()));
    format!("URL file://{} URL_HASH SHA256={hash}", path.display())
}

fn assert_nothing_is_left(app: &TestRepo) {
    assert_eq!(app.shell("ls -A .. | grep -e tar.gz -e onebit-pins- | grep -v ^dep").stdout, "");
}

#[test]
fn an_older_commit_is_packed_under_the_projects_name_with_its_placeholders_filled() {
    let sandbox = Sandbox::new();
    let app = app_with(&sandbox, "");
    app.write(".gitattributes", "VERSION export-subst\n");
    app.write("VERSION", "$Format:%H %h%d$\n");
    let commit = app.commit("Name the version");
    app.git("tag v1");
    app.change("later");
    app.write("VERSION", "uncommitted");
    let result = app.run(&format!("{WRITE} --rev v1 --json")).exits(0).json();
    assert_eq!(result["folder"], format!("demo-{commit:.12}"));
    let bytes = std::fs::read(sandbox.path("source.tar.gz")).unwrap();
    assert_eq!(result["sha256"], hex::encode(Sha256::digest(bytes)));
    assert_eq!(paths(&app), ".gitattributes CMakeLists.txt VERSION offline.cmake");
    assert_eq!(contents(&app)["VERSION"], format!("{commit} {commit:.7}\n"));
    app.run("archive --out ../source.zip").exits(2).says(".tar.gz");
}

#[test]
fn a_private_pin_is_neither_asked_nor_named() {
    let sandbox = Sandbox::new();
    let secret = library(&sandbox, "secret", &[("kernel.c", MARKER)]);
    let public = library(&sandbox, "public", &[("a.c", "")]);
    public.add_submodule("inner", &secret);
    public.commit("Nest it");
    let app = app_with(&sandbox, &declaration("addon", &secret));
    app.add_submodule("closed", &secret);
    app.add_submodule("open", &public);
    let unmarked = app.commit("Pin both");
    app.write("pins.toml", "[pins.closed]\nprivate = true\n");
    app.commit("Say that it is private");
    std::fs::remove_dir_all(&secret.folder).unwrap();
    for rev in [&*unmarked, "HEAD"] {
        app.run(&format!("{WRITE} --rev {rev} --json")).exits(0).never_says("secret");
        let listing = app.shell("tar tzf ../source.tar.gz").exits(0).says("open/a.c");
        listing.never_says("closed").never_says("inner").never_says("addon");
        assert!(!contents(&app)["offline.cmake"].contains("secret"));
    }
}

#[test]
fn a_dependencys_own_policy_makes_its_pins_private() {
    let sandbox = Sandbox::new();
    let secret = |name| library(&sandbox, name, &[("kernel.c", MARKER)]);
    let policy =
        "[pins.inner]\nprivate = true\n[pins.other]\nprivate = true\nfile = { cmake = 'Addon' }\n";
    let cmake = declaration("addon", &secret("one"));
    let lib = library(&sandbox, "lib", &[("pins.toml", policy), ("CMakeLists.txt", &cmake)]);
    lib.add_submodule("inner", &secret("two"));
    lib.commit("Nest it");
    let app = app_with(&sandbox, "");
    app.add_submodule("lib", &lib);
    app.commit("Pin it");
    app.run(WRITE).exits(0).says("private pins are left out");
    assert!(paths(&app).contains("lib/pins.toml") && !paths(&app).contains("kernel.c"));
}

#[test]
fn what_a_dependency_ignores_stays_out_unless_its_build_reads_it() {
    let sandbox = Sandbox::new();
    let cmake = "option(LIB_TESTS \"\" OFF)\ninclude(cmake/flags.cmake)\nadd_library(docs gen/a.c)\n\
                 if(LIB_TESTS)\nadd_subdirectory(tests)\nendif()\n";
    let attributes = "cmake export-ignore\ngen/ export-ignore\ntests export-ignore\ndocs export-ignore\n\
                      .gitattributes export-ignore\n";
    let lib = library(
        &sandbox,
        "lib",
        &[
            (".gitattributes", attributes),
            ("CMakeLists.txt", cmake),
            ("cmake/flags.cmake", ""),
            ("gen/a.c", ""),
            ("tests/CMakeLists.txt", ""),
            ("docs/a.md", ""),
        ],
    );
    let app = app_with(&sandbox, &declaration("lib", &lib));
    app.run(WRITE).exits(0);
    let expected = "CMakeLists.txt offline-sources/lib/CMakeLists.txt \
                    offline-sources/lib/cmake/flags.cmake offline-sources/lib/gen/a.c offline.cmake";
    assert_eq!(paths(&app), expected);
}

#[test]
fn a_dependencys_own_fetches_are_taken_if_the_build_can_reach_them() {
    let sandbox = Sandbox::new();
    let extra = library(&sandbox, "extra", &[("extra.h", "")]);
    let ours = library(&sandbox, "ours", &[("ours.h", "")]);
    let cmake = format!(
        "option(LIB_EXTRA \"\" OFF)\nif(LIB_EXTRA AND UNIX)\n{}endif()\n\
         FetchContent_Declare(shared GIT_REPOSITORY https://example.test/dead.git GIT_TAG v0)\n",
        declaration("extra", &extra)
    );
    let lib = library(&sandbox, "lib", &[("CMakeLists.txt", &cmake)]);
    let both = declaration("lib", &lib) + &declaration("shared", &ours);
    let app =
        app_with(&sandbox, &format!("set(LIB_EXTRA OFF)\n{both}FetchContent_MakeAvailable(lib)\n"));
    app.run(WRITE).exits(0);
    assert!(paths(&app).contains("shared/ours.h") && !paths(&app).contains("extra.h"));
    app.write("build.sh", "cmake -DLIB_EXTRA=ON .\n");
    app.commit("Turn it on");
    app.run(WRITE).exits(0);
    assert!(paths(&app).contains("offline-sources/extra/extra.h"));
}

#[test]
fn a_source_that_cannot_be_had_the_same_each_time_leaves_no_file() {
    let sandbox = Sandbox::new();
    let lib = library(&sandbox, "lib", &[("a.c", "")]);
    let app = app_with(&sandbox, "");
    let sound = download(&app, "dep-1.0.tar.gz", "tar czf dep-1.0.tar.gz -C remotes/lib.git a.c");
    let climbing = "tar czPf dep-2.0.tar.gz --transform s,^,../, -C remotes/lib.git a.c";
    let cases = [
        (format!("GIT_REPOSITORY {} GIT_TAG main", lib.url), 1, "is a branch"),
        (format!("GIT_REPOSITORY {}", lib.url), 1, "no GIT_TAG"),
        (format!("GIT_REPOSITORY {} GIT_TAG v2", lib.url), 1, "no tag `v2`"),
        (format!("GIT_REPOSITORY {} GIT_TAG {}", lib.url, "1".repeat(40)), 1, "is gone"),
        (format!("GIT_REPOSITORY {} GIT_TAG ${{SOME}}", lib.url), 2, "SOME"),
        ("GIT_REPOSITORY https://example.test/absent.git GIT_TAG v1".to_owned(), 2, "absent.git"),
        (sound.replace("SHA256=", "SHA256=00"), 1, "has the SHA256 hash"),
        (download(&app, "dep-2.0.tar.gz", climbing), 1, "leaves its folder"),
    ];
    for (words, code, cause) in cases {
        app.write("CMakeLists.txt", format!("\nFetchContent_Declare(dep {words})\n"));
        app.commit("Declare it");
        app.run(WRITE).exits(code).says("dep (CMakeLists.txt:2)").says(cause);
        assert_nothing_is_left(&app);
    }
}

#[test]
fn it_is_not_green_if_it_lacks_what_a_dependencys_build_may_ask_for() {
    let sandbox = Sandbox::new();
    let inner = library(&sandbox, "inner", &[("a.c", "")]);
    let lib = library(&sandbox, "lib", &[("CMakeLists.txt", "")]);
    let app = app_with(&sandbox, "");
    app.write("scripts/get-model.cmake", "file(DOWNLOAD https://example.test/${NAME} model)\n");
    app.add_submodule("lib", &lib);
    app.commit("Pin it");
    app.run("archive --out ../new/source.tar.gz").exits(0).says("get-model.cmake:1) is left out");
    let at = |revision| declaration("inner", &inner).replace("GIT_TAG v1", revision);
    let malformed = format!("{}if(", at("GIT_TAG v1"));
    for cmake in [malformed, at("GIT_TAG ${SOME}"), at("GIT_TAG main")] {
        lib.write("CMakeLists.txt", cmake);
        app.link("lib", &lib.commit("Fetch"));
        app.commit("Bump");
        app.run(WRITE).exits(2).says("is left out").says("cannot tell");
        assert!(paths(&app).contains("lib/CMakeLists.txt"));
    }
    app.append("CMakeLists.txt", &declaration("inner", &inner));
    app.commit("Declare it first");
    app.run(WRITE).exits(0);
    assert!(paths(&app).contains("offline-sources/inner/a.c"));
}

#[test]
fn no_link_leads_out_of_the_archive() {
    let sandbox = Sandbox::new();
    let lib = library(&sandbox, "lib", &[("a.c", "")]);
    lib.shell("ln -s .. top && ln -s top/.. above && ln -s /etc/passwd absolute").exits(0);
    lib.commit("Add links");
    let app = app_with(&sandbox, "");
    app.add_submodule("lib", &lib);
    app.commit("Pin it");
    app.run(WRITE).exits(0).says("lib/above is left out").says("lib/absolute is left out");
    assert_eq!(paths(&app), ".gitmodules CMakeLists.txt lib/a.c lib/top offline.cmake");
    let before = std::fs::read(sandbox.path("source.tar.gz")).unwrap();
    app.shell("ln -s ../elsewhere ours").exits(0);
    app.commit("Add our own");
    app.run(WRITE).exits(1).says("ours: it is a link that leads out");
    assert_eq!(std::fs::read(sandbox.path("source.tar.gz")).unwrap(), before);
}

#[test]
fn offline_the_cache_gives_the_same_bytes_or_no_answer() {
    let sandbox = Sandbox::new();
    let lib = library(&sandbox, "lib", &[("a.c", "")]);
    let app =
        app_with(&sandbox, &declaration("fetched", &library(&sandbox, "other", &[("b.c", "")])));
    app.add_submodule("lib", &lib);
    app.commit("Pin it");
    app.run(&format!("{WRITE} --offline")).exits(2);
    assert_nothing_is_left(&app);
    let online = app.run(&format!("{WRITE} --json")).exits(0).json();
    std::fs::remove_dir_all(sandbox.path("remotes")).unwrap();
    assert_eq!(app.run(&format!("{WRITE} --json --offline")).exits(0).json(), online);
}

#[test]
fn with_lfs_the_archive_has_the_content_or_is_refused() {
    let sandbox = Sandbox::new();
    let app = app_with(&sandbox, "");
    app.git("lfs install --skip-repo");
    let lib =
        library(&sandbox, "lib", &[(".gitattributes", "*.bin filter=lfs\n"), ("a.bin", "theirs")]);
    app.add_submodule("lib", &lib);
    app.write(".gitattributes", "*.bin filter=lfs\n");
    app.write("b.bin", "ours");
    let pointer = lib.git("cat-file blob HEAD:a.bin");
    app.write("pointer.txt", &pointer);
    app.commit("Add large files");
    app.run(WRITE).exits(0);
    let files = contents(&app);
    assert_eq!(
        [&files["lib/a.bin"], &files["b.bin"], &files["pointer.txt"]],
        ["theirs", "ours", &pointer]
    );

    std::fs::remove_file(sandbox.path("source.tar.gz")).unwrap();
    std::fs::remove_dir_all(lib.folder.join(".git/lfs/objects")).unwrap();
    app.run(WRITE).exits(1).says("lacks the LFS object");
    app.shell("for file in .git/lfs/objects/*/*/*; do rm -f $file; printf evil >$file; done")
        .exits(0);
    app.run(WRITE).exits(1).says("b.bin: its LFS object");
    assert_nothing_is_left(&app);
}
