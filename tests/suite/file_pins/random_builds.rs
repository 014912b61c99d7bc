//! Random mentions of one pin over several files. After a bump, CMake and make must fetch exactly
//! the new version.

use super::wren::Wren;
use crate::support::{Trial, trials};

const TAGS: [[&str; 2]; 3] =
    [["v1.0.0", "v1.10.0"], ["wren-8_5_0", "wren-8_6_0"], ["wren2-10.42", "wren2-10.44"]];

const START: &str =
    "cmake_minimum_required(VERSION 3.24)\nproject(app NONE)\ninclude(FetchContent)\n";
const END: &str = "FetchContent_MakeAvailable(wren)\nfile(READ ${wren_SOURCE_DIR}/which W)\n\
                   message(STATUS \"GOT ${W}\")\n";

/// What sets `${V}`, and the way in which it has the pin.
fn variable(trial: &mut Trial, files: &mut Vec<(&'static str, String)>) -> String {
    let (text, other) = trial.choose(&[
        ("set(V @T@)\n", None),
        ("set(V @T@ CACHE STRING \"\")\n", None),
        ("set(V v0.1)\ninclude(cmake/v.cmake)\n", Some(("cmake/v.cmake", "set(V @T@)\n"))),
        ("file(STRINGS WREN_VERSION V)\n", Some(("WREN_VERSION", "@T@\n"))),
        ("if(A)\nset(V @T@)\nelse()\nset(V @T@)\nendif()\n", None),
    ]);
    files.extend(other.map(|(path, text)| (path, text.to_owned())));
    text.to_owned()
}

fn declaration(trial: &mut Trial) -> &'static str {
    trial.choose(&[
        "FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG ${V})\n",
        "FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG @T@ GIT_SHALLOW ON)\n",
        "FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG @C@) # @T@\n",
        "FetchContent_Declare(wren URL @U@/archive/${V}.tar.gz URL_HASH SHA256=<#archive/@T@.tar.gz>)\n",
        "FetchContent_Declare(wren URL <releases/download/@T@/wren_@V_@.zip>)\n",
        "function(dep name tag)\nFetchContent_Declare(${name} GIT_REPOSITORY @U@ GIT_TAG ${tag})\nendfunction()\ndep(wren @T@)\n",
    ])
}

fn makefile(trial: &mut Trial) -> String {
    let set = trial.choose(&["W?=@T@\n", "W := @T@\n", "W = $(X)\nX = @T@\n", "include v.mk\n"]);
    let recipe = trial.choose(&[
        "git clone -q -b $(W) @U@ got",
        "git clone -q @U@ got\n\tcd got && git checkout -q $(W)",
        "git init -q got && cd got && git remote add o @U@ && \\\n\tgit fetch -q o $(W) && git checkout -q FETCH_HEAD",
        "cp $(subst file://,,$(U)) w.tgz\n\techo '<#archive/@T@.tar.gz>  w.tgz' | sha256sum -c\n\
         \ttar xf w.tgz && mv wren got\nU = @U@/archive/$(W).tar.gz",
    ]);
    format!("{set}all:\n\t{recipe}\n")
}

#[test]
fn cmake_and_make_fetch_exactly_the_new_version() {
    for mut trial in trials(3, 24) {
        let [old, new] = trial.choose(&TAGS);
        let wren = Wren::with_tags(&[old, new]);
        wren.work("unreleased");
        let mut files = vec![("v.mk", "W ?= @T@\n".to_owned()), ("Makefile", makefile(&mut trial))];
        let mut lists = START.to_owned() + &variable(&mut trial, &mut files);
        if trial.one_in(2) {
            files.push(("lock.cmake", declaration(&mut trial).to_owned()));
            lists += "include(lock.cmake)\n";
        }
        lists += declaration(&mut trial);
        files.push(("CMakeLists.txt", lists + END));
        trial.log(format!("{old} {files:#?}"));
        let files: Vec<(&str, &str)> = files.iter().map(|(path, text)| (*path, &**text)).collect();
        for (_, text) in &files {
            wren.fill(text, new);
        }
        wren.start(&files, old);
        wren.app.run("bump --all").exits(0);
        wren.app.run("check").exits(0);
        wren.app.shell("cmake -S . -B ../build").exits(0).says(&format!("GOT {new}"));
        wren.app.shell("make").exits(0);
        assert_eq!(wren.app.read("got/which"), new);
    }
}
