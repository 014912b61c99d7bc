//! Random CMake files, with CMake itself to say what they declare before and after a bump.

use super::{LIB, Released};
use crate::support::{Trial, trials};

/// Prints each declaration's arguments, whichever way `FLAG` is set.
const RUNNER: &str = r#"
foreach(command FetchContent_Declare ExternalProject_Add CPMAddPackage)
  function(${command})
    message("${ARGV}")
  endfunction()
endforeach()
function(read FLAG)
  include(deps.cmake)
endfunction()
read(ON)
read(OFF)
"#;

const GAPS: [&str; 5] = [" ", "\n\t", " # GIT_TAG v0.1 )\n", " #[=[ ) \" ]=] ", "\n\n  "];

fn declaration(trial: &mut Trial, name: &str, tag: &str) -> String {
    let start = [
        "FetchContent_Declare(",
        "FETCHCONTENT_DECLARE (",
        "externalproject_add(",
        "CPMAddPackage(NAME ",
    ];
    let mut pairs = vec![["GIT_REPOSITORY", LIB], ["GIT_TAG", tag], ["CMAKE_ARGS", "-DA=\"(b c\""]];
    pairs.rotate_left(trial.choose(&[0, 1, 2]));
    let mut text = format!("{}{name}", trial.choose(&start));
    for [keyword, value] in pairs {
        let quoted = match trial.choose(&[0, 1, 2]) {
            0 if !value.contains('"') => format!("\"{value}\""),
            1 if !value.contains(['"', '$']) => format!("[=[{value}]=]"),
            _ => value.to_owned(),
        };
        text += &[trial.choose(&GAPS), keyword, trial.choose(&GAPS), &quoted].concat();
    }
    text + ")\n"
}

/// A dependency at `v1.0.0`, in one of the ways that people write it.
fn dependency(trial: &mut Trial, name: &str) -> String {
    let (set, tag) = trial.choose(&[
        ("", "v1.0.0"),
        ("set(@_TAG v1.0.0)\n", "${@_TAG}"),
        ("set(@_TAG v0.9)\nSET(@_TAG \"v1.0.0\")\n", "${@_TAG}"),
        ("set(@_V 1.0.0 CACHE STRING \"as of 1.0\")\n", "v${@_V}"),
        ("set(@_V 1.0.0)\nset(@_TAG v${@_V})\n", "${@_TAG}"),
        ("if(FLAG)\nset(@_V 1.0.0)\nelse()\nset(@_V 1.0.0)\nendif()\n", "v${@_V}"),
    ]);
    let (set, tag) = (set.replace('@', name), tag.replace('@', name));
    let [one, other] = [(); 2].map(|()| declaration(trial, name, &tag));
    let body =
        if trial.one_in(3) { format!("if(FLAG)\n{one}else()\n{other}endif()\n") } else { one };
    let decoy = format!("message(STATUS \"FetchContent_Declare({name} GIT_TAG v1.0.0)\")\n");
    [set, body, decoy].concat()
}

#[test]
fn cmake_sees_only_the_bumped_tag_change() {
    for mut trial in trials(4, 40) {
        let it = Released::new();
        let text = ["one", "two", "three"].map(|name| dependency(&mut trial, name)).concat();
        let text = if trial.one_in(3) { text.replace('\n', "\r\n") } else { text };
        trial.log(&text);
        it.write("deps.cmake", &text);
        it.app.write("../run.cmake", RUNNER);
        it.app.git("add --all");
        it.app.run("init --offline").exits(0).says("Found 3 pins");
        it.app.commit("Start");
        let declared = || it.app.shell("cmake -P ../run.cmake").exits(0);
        let (before, name) = (declared(), trial.choose(&["one", "two", "three"]));
        it.app.run(&format!("bump {name}")).exits(0);

        let moved = |line: &str| match line.split(';').any(|word| word == name) {
            true => line.replace("v1.0.0", "v1.1.0") + "\n",
            false => format!("{line}\n"),
        };
        let after = declared();
        assert_ne!(after.stderr, before.stderr);
        assert_eq!(after.stderr, before.stderr.lines().map(moved).collect::<String>());
        assert_eq!(after.stdout, before.stdout);
        assert_eq!(it.app.read("deps.cmake").replace("1.1.0", "1.0.0"), text);
    }
}
