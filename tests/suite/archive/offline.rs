//! The archive is built with its upstreams deleted, and must give what a build of the clone gave.

use super::{WRITE, declaration, download, library};
use crate::support::{Run, Sandbox, TestRepo};

const PATCH: &str = "diff --git a/value.txt b/value.txt\n--- a/value.txt\n+++ b/value.txt\n\
                     @@ -1 +1,2 @@\n value\n+patched\n";
/// Each part adds what it sees to the build's result.
const SAYS: &str = "file(READ ${CMAKE_CURRENT_SOURCE_DIR}/value.txt text)\n\
                    get_filename_component(name ${CMAKE_CURRENT_BINARY_DIR} NAME)\n\
                    file(APPEND ${CMAKE_BINARY_DIR}/result \"${name} ${text}\")\n";

fn plain(sandbox: &Sandbox, name: &str, more: &str) -> TestRepo {
    library(
        sandbox,
        name,
        &[("CMakeLists.txt", &format!("{SAYS}{more}")), ("value.txt", "value\n")],
    )
}

fn fetch(name: &str, remote: &TestRepo) -> String {
    format!(
        "include(FetchContent)\n{}FetchContent_MakeAvailable({name})\n",
        declaration(name, remote)
    )
}

/// A project that gets a source in each way that CMake has.
fn project(sandbox: &Sandbox, minimum: &str) -> TestRepo {
    let app = sandbox.remote("app");
    let leaf = plain(sandbox, "leaf", "");
    let by_git = plain(sandbox, "by-git", &(fetch("leaf", &leaf) + "add_subdirectory(inner)\n"));
    by_git.add_submodule("inner", &plain(sandbox, "inner", ""));
    let by_git_commit = by_git.commit("Nest one");
    plain(sandbox, "packed", &fetch("packed_leaf", &plain(sandbox, "packed-leaf", "")));
    let pack = |name: &str| {
        let script = format!("git -C packed.git archive --prefix=top/ -o ../{name} v1");
        download(&app, &format!("remotes/{name}"), &script)
    };
    let [tarball, zip] = ["packed-1.0.tar.gz", "packed-1.0.zip"].map(pack);
    let header = download(&app, "remotes/header.txt", "echo header >header.txt");
    let external = library(
        sandbox,
        "external",
        &[
            ("value.txt", "value\n"),
            (
                "CMakeLists.txt",
                &format!(
                    "cmake_minimum_required(VERSION 3.20)\nproject(external NONE)\n{SAYS}{}",
                    fetch("external_leaf", &leaf)
                ),
            ),
        ],
    );
    app.add_submodule(
        "sub",
        &plain(sandbox, "sub", &fetch("sub_leaf", &plain(sandbox, "sub-leaf", ""))),
    );
    app.write("fix.patch", PATCH);
    app.write("patch.cmake", "file(APPEND value.txt \"scripted\\n\")\n");
    let early = fetch("early", &plain(sandbox, "early", ""));
    let early = early.replace("MakeAvailable", "Populate");
    let text = format!(
        r#"cmake_minimum_required(VERSION {minimum})
if(POLICY CMP0169)
  cmake_policy(SET CMP0169 OLD)
endif()
{early}project(demo NONE)
file(READ ${{early_SOURCE_DIR}}/value.txt early)
file(WRITE ${{CMAKE_BINARY_DIR}}/result "[${{CMAKE_MODULE_PATH}}] \${{kept}} a;b \\ ${{early}}" "")
set(CMAKE_MODULE_PATH ${{CMAKE_SOURCE_DIR}}/cmake)
include(FetchContent)
set(fix ${{CMAKE_SOURCE_DIR}}/fix.patch)
FetchContent_Declare(By-Git GIT_REPOSITORY {by_git} GIT_TAG {by_git_commit}
  PATCH_COMMAND git reset -q --hard COMMAND git apply ${{fix}} UPDATE_COMMAND "")
FetchContent_Declare(tarball {tarball} PATCH_COMMAND ${{CMAKE_COMMAND}} -P ${{CMAKE_SOURCE_DIR}}/patch.cmake)
FetchContent_Declare(kept {header} DOWNLOAD_NO_EXTRACT TRUE)
FetchContent_Declare(unused GIT_REPOSITORY {leaf} GIT_TAG refs/tags/v1)
FetchContent_MakeAvailable(By-Git tarball kept)
FetchContent_Populate(direct {zip} SOURCE_DIR direct PATCH_COMMAND patch -p1 -i ${{fix}})
file(READ ${{direct_SOURCE_DIR}}/value.txt direct)
file(READ ${{kept_SOURCE_DIR}}/header.txt kept)
file(APPEND ${{CMAKE_BINARY_DIR}}/result "${{direct}}${{kept}}")
add_subdirectory(sub)
include(ExternalProject)
ExternalProject_Add(external GIT_REPOSITORY {external} GIT_TAG v1 BINARY_DIR external
  UPDATE_COMMAND "" PATCH_COMMAND git apply ${{fix}} INSTALL_COMMAND "")
"#,
        by_git = by_git.url,
        leaf = leaf.url,
        external = external.url,
    );
    app.write("CMakeLists.txt", text);
    app.commit("Start");
    app
}

/// Packs `app`, deletes every upstream, and unpacks it in a repository that it has nothing to do with.
fn unpacked_alone(app: &TestRepo) -> TestRepo {
    app.run("archive --out ../../source.tar.gz").exits(0);
    let outer = app.sandbox.repo("outer");
    let script = "rm -rf ../remotes ../cache && mkdir 'a b' && tar xzf ../source.tar.gz -C 'a b' --strip-components=1";
    outer.shell(script).exits(0);
    app.sandbox.existing_repo("outer/a b")
}

fn build(source: &TestRepo, cmake: &str, options: &str) -> Run {
    // The second run is as after an edit, with only what the first left in the cache.
    let steps = format!("{cmake} {options} -B build && {cmake} build && {cmake} --build build");
    let isolation = if options.is_empty() { "" } else { "unshare -rn" };
    source.shell(&format!(
        "{isolation} sh -c '{steps}' >&2 && cat build/result build/external/result"
    ))
}

fn builds_as_the_clone_does(cmake: &str, minimum: &str) {
    let sandbox = Sandbox::new();
    let app = project(&sandbox, minimum);
    app.shell(&format!("git clone -q --recurse-submodules {} ../../clone", app.url)).exits(0);
    let expected = build(&sandbox.existing_repo("clone"), cmake, "").exits(0).stdout;
    assert_eq!(expected.matches("patched").count(), 3, "{expected}");
    let source = unpacked_alone(&app);
    assert_eq!(build(&source, cmake, "-C offline.cmake").exits(0).stdout, expected);

    for folder in ["packed_leaf", "early"] {
        source.shell(&format!("rm -rf build offline-sources/{folder}")).exits(0);
        let options = "-C offline.cmake -DFETCHCONTENT_FULLY_DISCONNECTED=ON";
        build(&source, cmake, options).exits(1).says(&format!("the source of {folder} is missing"));
    }
}

#[test]
fn it_builds_as_the_clone_does_with_sub_builds() {
    builds_as_the_clone_does("cmake", "3.24");
}

#[test]
fn it_builds_as_the_clone_does_with_the_newest_policies() {
    builds_as_the_clone_does("cmake", "3.24...4.1");
}

#[test]
fn an_old_cmake_builds_it_as_the_clone() {
    builds_as_the_clone_does(&std::env::var("OLD_CMAKE").unwrap(), "3.24");
}

#[test]
fn a_file_download_is_served_from_the_archive_and_nothing_else_is_fetched() {
    let sandbox = Sandbox::new();
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let site = format!("http://{}", server.server_addr());
    let app = sandbox.repo("app");
    let text = format!(
        r#"cmake_minimum_required(VERSION 3.24...4.1)
project(demo NONE)
file(DOWNLOAD {site}/tool.cmake ${{CMAKE_BINARY_DIR}}/tool.cmake STATUS status)
include(${{CMAKE_BINARY_DIR}}/tool.cmake)
file(WRITE ${{CMAKE_BINARY_DIR}}/text "\${{kept}} a;b \\n" "")
file(READ ${{CMAKE_BINARY_DIR}}/text text)
file(GLOB found RELATIVE ${{CMAKE_BINARY_DIR}} ${{CMAKE_BINARY_DIR}}/t*)
message("${{tool}} ${{status}} ${{text}} ${{found}}")
if(WAY STREQUAL file)
  file(DOWNLOAD {site}/${{WAY}} unknown)
elseif(WAY STREQUAL external)
  include(ExternalProject)
  ExternalProject_Add(unknown URL {site}/${{WAY}}.zip)
elseif(WAY STREQUAL program)
  execute_process(COMMAND git ls-remote {site}/lib.git COMMAND_ERROR_IS_FATAL ANY)
endif()
"#
    );
    app.write("CMakeLists.txt", text);
    app.commit("Start");
    std::thread::scope(|scope| {
        let reply = tiny_http::Response::from_string("set(tool served)");
        scope.spawn(|| {
            server.recv_timeout(std::time::Duration::from_secs(60)).unwrap().unwrap().respond(reply)
        });
        app.run(WRITE).exits(2).says("unknown (CMakeLists.txt:13) is left out");
    });
    app.shell("mkdir ../out && tar xzf ../source.tar.gz -C ../out --strip-components=1").exits(0);
    let out = sandbox.existing_repo("out");
    let configure = |way: &str| {
        out.shell(&format!("GIT_ALLOW_PROTOCOL=http cmake -C offline.cmake -B build -DWAY={way}"))
    };
    configure("none").exits(0).says(r#"served 0;"No error" ${kept} a;b \n text;tool.cmake"#);
    configure("file").exits(1).says("missing from this archive");
    configure("external").exits(1).says("missing from this archive");
    configure("program").exits(1).says("not allowed");
    assert!(server.try_recv().unwrap().is_none());
}
