use super::Document;
use crate::config::Place;

const URL: &str = "GIT_REPOSITORY https://h/o/lib.git";
const ID: &str = "1111111111111111111111111111111111111111";

fn cmake(text: &str) -> (Document, Place) {
    (Document::new("f", text.replace("@URL", URL)), Place::Cmake("lib".to_owned()))
}

#[test]
fn each_form_of_declaration_gives_its_repository_and_takes_a_new_tag() {
    for (form, repository) in [
        ("FetchContent_Populate(LIB @URL GIT_TAG v#)", "https://h/o/lib.git"),
        (
            "ExternalProject_Add(lib @URL GIT_TAG refs/tags/v# GIT_SHALLOW ON)",
            "https://h/o/lib.git",
        ),
        ("set(P lib)\nFetchContent_Declare(${P} @URL GIT_TAG v#)", "https://h/o/lib.git"),
        ("CPMAddPackage(\"gh:o/lib@#\")", "https://github.com/o/lib"),
        ("CPMAddPackage(URI \"gl:o/lib§v#\" OPTIONS \"A 1\")", "https://gitlab.com/o/lib"),
        ("CPMAddPackage(\"https://h/o/lib.git@#\")", "https://h/o/lib.git"),
        ("CPMAddPackage(NAME lib GITHUB_REPOSITORY o/x VERSION #)", "https://github.com/o/x"),
        ("CPMFindPackage(NAME lib VERSION # @URL GIT_TAG v#)", "https://h/o/lib.git"),
        ("CPMAddPackage(NAME lib VERSION 1.0 @URL GIT_TAG v#)", "https://h/o/lib.git"),
        ("FetchContent_Declare(lib URL https://h/o/r/archive/v#.zip)", "https://h/o/r"),
        (
            "FetchContent_Declare(lib URL https://h/g/s/r/-/archive/v#/r-v#.tar.bz2)",
            "https://h/g/s/r",
        ),
        (
            "FetchContent_Declare(lib URL https://codeload.github.com/o/r/zip/v#)",
            "https://github.com/o/r",
        ),
        (
            "set(V #)\nFetchContent_Declare(lib URL https://m/r-${V}.tgz https://h/o/r/archive/v${V}.tgz)",
            "https://h/o/r",
        ),
    ] {
        let at = |version| cmake(&form.replace('#', version).replace('§', "#"));
        let (document, place) = at("1.2.3");
        let written = document.require(&place).unwrap();
        assert_eq!((&*written.value, &*written.origins[0]), ("v1.2.3", repository), "{form}");
        let moved = document.with_value(&place, "v1.10.0", written.version_replacements("v1.10.0"));
        assert_eq!(moved.unwrap().text, at("1.10.0").0.text);
    }
}

#[test]
fn a_value_that_only_cmake_could_tell_is_never_guessed() {
    for (before, tag, cause) in [
        ("", "${V}", "set elsewhere"),
        ("", "$ENV{V}", "known only when CMake runs"),
        ("set(V v1)\nstring(APPEND V .1)\n", "${V}", "depends on string()"),
        ("set(V v1 v2)\n", "${V}", "not set to one value"),
        ("set(A 1)\nset(B 2)\n", "v${A}.${B}", "several variables"),
        ("set(V v1)\nif(X)\nset(V v2)\nendif()\n", "${V}", "`v1` on line 1, but `v2` on line 3"),
        ("if(X)\nset(V v1)\nelse()\n", "${V}", "set elsewhere"),
        ("set(A_T v1)\ncmake_parse_arguments(A \"\" T \"\")\n", "${A_T}", "depends on cmake_parse"),
        ("set(V v1 PARENT_SCOPE)\n", "${V}", "set elsewhere"),
        ("function(f)\nset(V v1)\nendfunction()\n", "${V}", "set elsewhere"),
        ("set(V v1)\nfunction(f)\nset(V v2 PARENT_SCOPE)\nendfunction()\n", "${V}", "a function"),
        ("set(V v1)\nfunction(f)\n", "${V})\nendfunction()\nset(V v2", "is called"),
        ("", "v1 GIT_TAG v2", "GIT_TAG twice"),
        ("FetchContent_Declare(lib @URL GIT_TAG v2)\n", "v1", "`v2` on line 1, but `v1` on line 2"),
    ] {
        let (document, place) =
            cmake(&format!("{before}FetchContent_Declare(lib @URL GIT_TAG {tag})"));
        let message = document.require(&place).unwrap_err().message;
        assert!(message.contains(cause), "{before}{tag}: {message}");
    }
}

#[test]
fn a_value_that_does_not_fit_the_form_is_refused() {
    for form in [
        "CPMAddPackage(\"gh:o/lib@1.2.3\")",
        "FetchContent_Declare(lib URL https://h/o/r/releases/download/v1.2.3/r.zip)",
    ] {
        let (document, place) = cmake(form);
        let error = document.with_value(&place, ID, Vec::new()).err().unwrap();
        assert!(error.message.contains("can't be written in the form"), "{error}");
    }
}

#[test]
fn an_escaped_tag_in_an_address_is_named_as_the_cause() {
    let (document, place) = cmake("FetchContent_Declare(lib URL https://h/o/r/archive/v1%2Bx.zip)");
    assert!(document.require(&place).unwrap_err().message.contains("`+` for %2B"));
}

#[test]
fn only_a_comment_that_states_a_version_counts() {
    for (comment, version) in [
        ("v1.2.3", Some("v1.2.3")),
        ("tag: b5688", Some("b5688")),
        ("lib 1.2, for the new API", Some("1.2")),
        ("(release-1.12.1)", Some("release-1.12.1")),
        ("v1.2.3 from 2026-01-02", Some("v1.2.3")),
        ("v1.2.3 breaks the Windows build", None),
        ("after v1.2.3", None),
        ("v1.2.3 + our fix", None),
        ("v1.2.3-4-g1111111", None),
        ("keep in step with the docs", None),
    ] {
        let (document, place) =
            cmake(&format!("FetchContent_Declare(lib @URL GIT_TAG {ID}) # {comment}"));
        let found = document.require(&place).unwrap().comments;
        assert_eq!(found.first().map(|it| &*it.version), version, "{comment}");
    }
}

#[test]
fn a_json_key_that_is_repeated_must_agree_and_moves_everywhere() {
    let place = Place::Json("/r".to_owned());
    let document = |text: &str| Document::new("f", text.to_owned());
    let moved = document(r#"{"r":"a", "\u0072":"a"}"#).with_value(&place, "b", Vec::new());
    assert_eq!(moved.unwrap().text, r#"{"r":"b", "\u0072":"b"}"#);
    let fault = |text: &str| document(text).require(&place).unwrap_err().message;
    assert!(fault("{\"r\":\"a\",\n\"r\":\"b\"}").contains("on line 2"));
    assert!(fault("{\"r\":1}").contains("is not a string"));
    assert!(fault(&"[".repeat(100_000)).contains("recursion limit"));
}
