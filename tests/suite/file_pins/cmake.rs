//! Finding the pins in CMake files, and what can go wrong with them.

use super::Released;

const DEPS: &str = r#"
include(FetchContent)
fetchcontent_declare(Lib GIT_REPOSITORY "@url@" GIT_TAG v1.0.0)
FetchContent_Declare(far GIT_REPOSITORY @url@ GIT_TAG ${FAR_VERSION})
FetchContent_Declare(local SOURCE_DIR ${CMAKE_SOURCE_DIR}/local)
# FetchContent_Declare(old GIT_REPOSITORY @url@ GIT_TAG v0.1)
CPMAddPackage("gh:org/lib@1.0.0")
"#;

#[test]
fn init_finds_the_pins_offline_and_names_what_it_cannot_manage() {
    let it = Released::new();
    it.write("cmake/deps.cmake", &DEPS.replace("CPMAddPackage", "# "));
    it.write("tests/CMakeLists.txt", "CPMAddPackage(\"gh:org/lib@1.0.0\")\n");
    it.write("cmake/CPM.cmake", "FetchContent_Declare(${NAME} GIT_TAG ${TAG})\n");
    it.write("broken.cmake", "\nFetchContent_Declare(x\n");
    it.app.commit("Start");
    it.app
        .run("init --offline")
        .exits(0)
        .says("Found 2 pins in files: Lib, lib-tests.")
        .says("cmake/deps.cmake:4: far: `${FAR_VERSION}` is set nowhere before this")
        .says("broken.cmake:2: this command has no closing `)`")
        .never_says("not understood");
    it.app.commit("Add the policy");
    it.app.run("bump --all").exits(0);
    it.expect("tests/CMakeLists.txt", "CPMAddPackage(\"gh:org/lib@1.1.0\")\n");
    assert!(it.app.read("cmake/deps.cmake").contains("GIT_TAG v1.1.0)"));
}

#[test]
fn without_a_policy_bump_all_leaves_them_and_status_mentions_them() {
    let it = Released::new();
    it.write("CMakeLists.txt", DEPS);
    it.app.add_submodule("sub", &it.lib);
    it.app.commit("Start");
    it.lib.change("fourth");
    it.app.run("status").exits(0).says("doesn't list: Lib").says("1 declaration that can't");
    it.app.run("bump --all").exits(0);
    assert_eq!(it.app.git("show --format= --name-only"), "sub");
}

#[test]
fn init_add_appends_only_the_new_pins_and_keeps_the_file_as_it_was_saved() {
    let it = Released::new();
    let old = "\u{feff}# Ours.\r\n[pins.far]\r\nfile = { path = 'CMakeLists.txt', cmake = 'LIB' }";
    it.start("CMakeLists.txt", DEPS, old);
    it.app.run("init --add --offline").exits(0).says("no new pin");
    it.stage("more.cmake", "ExternalProject_Add(far GIT_REPOSITORY @url@ GIT_TAG @0@)\n");
    it.app.run("init").exits(1).says("init --add");
    for _ in 0..2 {
        it.app.run("init --add --offline").exits(0);
        let added = "[pins.far-more]\r\nfile = { path = \"more.cmake\", cmake = \"far\" }\r\n";
        assert_eq!(it.app.read("pins.toml"), format!("{old}\r\n\r\n{added}"));
    }
    it.app.run("status").exits(0).says("far-more");
}

#[test]
fn a_value_from_elsewhere_or_a_file_that_does_not_parse_moves_nothing() {
    for (text, cause) in [
        (
            "\nFetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG ${V})",
            "CMakeLists.txt:2: lib: `${V}`",
        ),
        (
            "\nFetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG \"v1)",
            "CMakeLists.txt:2: this quote",
        ),
    ] {
        let it = Released::new();
        it.start_cmake(text);
        it.app.run_in_vain("bump lib", 2).says(cause);
        it.app.run("status").exits(2).says(cause);
    }
}

#[test]
fn another_repository_in_the_declaration_is_a_change_of_policy() {
    let it = Released::new();
    it.start_cmake(DEPS);
    let other = it.lib.forked_as("evil/lib");
    it.stage("CMakeLists.txt", &DEPS.replace("@url@", &other.url).replace("gh:org", "gh:evil"));
    it.app.run("check").exits(1).rule("policy", "fail").says("is repointed");
}

#[test]
fn pins_that_share_a_variable_move_only_as_a_group() {
    let it = Released::new();
    let text = "set(V v1.0.0)\nFetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG ${V})\n\
                FetchContent_Declare(twin GIT_REPOSITORY @url@ GIT_TAG ${V})\n";
    it.start_cmake(text);
    it.app.append("pins.toml", "[pins.twin]\nfile = { path = 'CMakeLists.txt', cmake = 'twin' }\n");
    it.app.commit("List both");
    it.app.run_in_vain("bump lib", 1).says("would also change the pin twin");
    it.app.append("pins.toml", "[groups.both]\npins = ['lib', 'twin']\n");
    it.app.commit("Group them");
    it.app.run("bump both").exits(0);
    it.expect("CMakeLists.txt", &text.replace("v1.0.0", "v1.1.0"));
}

#[test]
fn another_repository_that_is_no_pin_never_changes_with_a_shared_variable() {
    let it = Released::new();
    it.start_cmake(
        "set(V v1.0.0)\nFetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG ${V})\n\
         FetchContent_Declare(data GIT_REPOSITORY https://example.test/org/data GIT_TAG ${V})\n",
    );
    it.app.run_in_vain("bump lib", 1).says("CMakeLists.txt:3: data shares a variable with lib");
}

#[test]
fn a_repository_in_another_branch_of_an_if_must_have_the_new_commit_too() {
    let it = Released::new();
    let other = it.sandbox.remote("me/lib");
    other.change("unrelated");
    let text = |id: &str, version: &str| {
        format!(
            "if(A)\nFetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG {id}\n\
             FIND_PACKAGE_ARGS {version} EXACT) # v{version}\nelse()\n\
             FetchContent_Declare(lib GIT_REPOSITORY {} GIT_TAG {id})\nendif()\n",
            other.url
        )
    };
    it.start_cmake(&text("@0@", "1.0.0"));
    it.app.run_in_vain("bump lib", 1).says("CMakeLists.txt:5").says("me/lib.git, which lacks");
    other.git(&format!("fetch --quiet {} main:theirs", it.lib.folder.display()));
    it.app.run("bump lib").exits(0);
    it.expect("CMakeLists.txt", &text("@1@", "1.1.0"));
    it.app.run("check").exits(0);
}

#[test]
fn each_dependency_of_a_wrapper_or_a_loop_is_a_pin_of_its_own() {
    let declare = "FetchContent_Declare(${id} GIT_REPOSITORY ${repo} GIT_TAG ${tag})";
    let wrapper = |naming: &str| {
        format!(
            "function(dep name repo tag)\n{naming}\n{declare}\nendfunction()\n\
             dep(Lib @url@ v1.0.0)\ndep(Twin https://example.test/org/twin.git v1.0.0)\n"
        )
    };
    let in_loop = format!(
        "set(lib_tag v1.0.0)\nset(twin_tag v1.0.0)\nforeach(id lib twin)\nset(tag ${{${{id}}_tag}})\n\
         set(repo https://example.test/org/${{id}}.git)\n{declare}\nendforeach()\n"
    );
    for text in [wrapper("string(TOLOWER ${name} id)"), wrapper("our_id(${name} id)"), in_loop] {
        let it = Released::new();
        it.write("CMakeLists.txt", &text);
        it.app.commit("Start");
        it.app.run("init --offline").exits(0).says("Found 2 pins in files: lib, twin.");
        it.app.commit("Add the policy");
        it.app.run("bump lib").exits(0);
        it.expect("CMakeLists.txt", &text.replacen("v1.0.0", "v1.1.0", 1));
    }
}

#[test]
fn a_second_declaration_or_a_clone_is_no_way_round_a_hold() {
    let it = Released::new();
    let first = "FetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG v1.0.0)\n";
    it.start_cmake(first);
    it.app.run("hold lib --why miscompiles").exits(0);
    it.app.commit("Hold it");
    for (line, code) in [
        ("FetchContent_Declare(next GIT_REPOSITORY @url@ GIT_TAG v1.1.0)", 1),
        ("execute_process(COMMAND git clone -b v1.1.0 @url@)", 1),
        ("FetchContent_Declare(same GIT_REPOSITORY @url@ GIT_TAG @0@)", 0),
    ] {
        it.stage("CMakeLists.txt", &format!("{line}\n{first}"));
        let outcome = if code == 0 { "pass" } else { "fail" };
        it.app.run("check --base HEAD").exits(code).rule("holds", outcome);
    }
}

#[test]
fn a_declaration_that_goes_to_an_included_file_is_still_the_pin() {
    let it = Released::new();
    let declaration = "FetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG v1.1.0)\n";
    it.start_cmake(declaration);
    it.write("CMakeLists.txt", "include(cmake/deps.cmake)\n");
    it.stage("cmake/deps.cmake", declaration);
    it.app.run("check").exits(0);
    it.stage("cmake/deps.cmake", &declaration.replace("v1.1.0", "v1.0.0"));
    it.app.run("check").exits(1).rule("direction", "fail").says("behind by 1 commit");
    it.app.commit("Move it");
    it.app.run("audit").exits(1).says("1 move: 1 behind");
    it.app.run("bump lib").exits(0);
    it.expect("cmake/deps.cmake", declaration);
}

#[test]
fn a_group_whose_variable_would_need_two_versions_says_so() {
    let it = Released::new();
    let core = it.lib.forked_as("org/core");
    core.git(&format!("tag v1.0.0 {}", it.ids[0]));
    core.git(&format!("tag v1.2.0 {}", it.ids[2]));
    let text = format!(
        "set(V v1.0.0)\nFetchContent_Declare(core GIT_REPOSITORY {} GIT_TAG ${{V}})\n\
         FetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG ${{V}})\n",
        core.url
    );
    it.write("CMakeLists.txt", &text);
    it.app.commit("Start");
    it.app.run("init --offline").exits(0);
    it.app.commit("Add the policy");
    it.app.run_in_vain("bump --all", 1).says("core goes to v1.2.0, and lib goes to v1.1.0");
}

#[test]
fn a_name_that_only_a_build_can_tell_may_be_listed_as_it_is_written() {
    let it = Released::new();
    let text = "FetchContent_Declare(${ID} GIT_REPOSITORY @url@ GIT_TAG v1.0.0)\n";
    it.start("a.cmake", text, "[pins.lib]\nfile = { path = 'a.cmake', cmake = '${ID}' }\n");
    it.app.run("bump lib").exits(0);
    it.expect("a.cmake", &text.replace("v1.0.0", "v1.1.0"));
}
