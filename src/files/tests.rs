use std::sync::Arc;

use super::{Document, Facts, Fetch, replaced, survey, version_of};
use crate::config::Place;
use crate::git::{Id, Tag};

const URL: &str = "GIT_REPOSITORY https://h/o/lib.git";
const ID: &str = "1111111111111111111111111111111111111111";

fn cmake(text: &str) -> (Arc<Document>, Place) {
    (Document::new("f", text.replace("@URL", URL)), Place::Cmake("lib".to_owned()))
}

/// What the first of `files` fetches.
fn fetches(files: &[(&str, &str)]) -> Vec<Arc<Fetch>> {
    let open = |path: &str| {
        let (_, text) = files.iter().find(|(name, _)| *name == path)?;
        Some((Id::ZERO, Document::new(path, text.replace("@URL", URL).replace("@ID", ID))))
    };
    survey::read(&open(files[0].0).unwrap().1, &open).fetches
}

/// "repository revision" for each that has both.
fn pins(files: &[(&str, &str)]) -> Vec<String> {
    let describe = |it: &Arc<Fetch>| {
        Some(format!("{} {}", it.repository.as_ref()?.slug(), it.revision.as_ref()?.text))
    };
    let counted = fetches(files).into_iter().filter(|it| it.overridden_by.is_none());
    counted.filter_map(|it| describe(&it)).map(|it| it.replace(ID, "@ID")).collect()
}

fn at_tag(name: &str) -> Facts {
    let commit = Id::of_blob(name.as_bytes()).unwrap();
    Facts {
        commit,
        tags: vec![Tag { name: name.to_owned(), id: commit, object: commit }],
        branch: None,
    }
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
        ("set(A @URL GIT_TAG v#)\nFetchContent_Declare(lib ${A})", "https://h/o/lib.git"),
        ("CPMAddPackage(\"gh:o/lib@#\")", "https://github.com/o/lib"),
        ("CPMAddPackage(URI \"gl:o/lib§v#\" OPTIONS \"A 1\")", "https://gitlab.com/o/lib"),
        ("CPMAddPackage(URI \"gh:o/lib@1.0\" GIT_TAG v#)", "https://github.com/o/lib"),
        ("CPMAddPackage(\"gh:o/lib§v#@1.0\")", "https://github.com/o/lib"),
        ("CPMAddPackage(\"gh:o/lib@1.0§v#\")", "https://github.com/o/lib"),
        ("CPMAddPackage(\"git@h:o/lib.git§v#\")", "git@h:o/lib.git"),
        ("CPMAddPackage(\"https://h/o/lib.git@#\")", "https://h/o/lib.git"),
        ("CPMAddPackage(\"https://h/o/lib/archive/v#.zip§MD5=00\")", "https://h/o/lib"),
        ("CPMAddPackage(NAME lib GITHUB_REPOSITORY o/x VERSION #)", "https://github.com/o/x"),
        ("FetchContent_Declare(lib URL https://h/o/r/archive/v#.zip)", "https://h/o/r"),
        ("our_fetch(lib URL https://h/o/r/archive/v#.zip URL_HASH MD5=00)", "https://h/o/r"),
        ("file(DOWNLOAD https://h/o/lib/releases/download/v#/x.zip x)", "https://h/o/lib"),
        ("FetchContent_Declare(lib URL https://h/g/s/r/-/archive/v#/r.tar.bz2)", "https://h/g/s/r"),
        (
            "FetchContent_Declare(lib URL https://codeload.github.com/o/r/zip/v#)",
            "https://github.com/o/r",
        ),
        (
            "set(V #)\nFetchContent_Declare(lib URL https://m/r-${V}.tgz https://h/o/r/archive/v${V}.tgz)",
            "https://h/o/r",
        ),
        (
            "macro(dep name tag)\nFetchContent_Declare(${name} @URL GIT_TAG ${tag})\nendmacro()\ndep(lib v#)",
            "https://h/o/lib.git",
        ),
        (
            "function(dep)\ncmake_parse_arguments(A \"\" \"NAME;AT\" \"\" ${ARGN})\n\
             FetchContent_Declare(${A_NAME} @URL GIT_TAG ${A_AT})\nendfunction()\ndep(NAME lib AT v#)",
            "https://h/o/lib.git",
        ),
    ] {
        let at = |version| cmake(&form.replace('#', version).replace('§', "#"));
        let (document, place) = at("1.2.3");
        let written = document.require(&place).unwrap_or_else(|error| panic!("{form}: {error}"));
        assert_eq!(written.value, "v1.2.3", "{form}");
        assert_eq!(written.fetches[0].repository.as_ref().unwrap().to_string(), repository);
        let moved = replaced(&written.values[0].put("v1.10.0").unwrap()).unwrap();
        assert_eq!(moved[0].text, at("1.10.0").0.text);
    }
}

#[test]
fn a_value_that_only_cmake_could_tell_is_never_guessed() {
    for (before, tag, cause) in [
        ("", "${V}", "set nowhere"),
        ("", "$ENV{V}", "known only when CMake runs"),
        ("set(V v1)\nstring(SUBSTRING ${X} 0 5 V)\n", "${V}", "depends on string()"),
        ("set(V v1)\nif(X)\nset(V v2)\nendif()\n", "${V}", "`v1` on line 1, but `v2` on line 3"),
        ("if(X)\nset(V v1)\nelse()\n", "${V}", "set nowhere"),
        ("set(A_T v1)\ncmake_parse_arguments(A \"\" T \"\")\n", "${A_T}", "depends on cmake_parse"),
        ("set(V v1 PARENT_SCOPE)\n", "${V}", "set nowhere"),
        ("function(f)\nset(V v1)\nendfunction()\nf()\n", "${V}", "set nowhere"),
        ("set(V v1)\nother_macro(V)\n", "${V}", "depends on other_macro()"),
        ("", "v1 GIT_TAG v2", "GIT_TAG twice"),
    ] {
        let (document, place) =
            cmake(&format!("{before}FetchContent_Declare(lib @URL GIT_TAG {tag})"));
        let message = document.require(&place).err().expect(before).message;
        assert!(message.contains(cause), "{before}{tag}: {message}");
    }
}

#[test]
fn variables_have_the_value_that_cmake_gives_them() {
    let others = [
        ("cmake/v.cmake", "set(V v2)"),
        ("LIB_VERSION", "v2\r\n"),
        ("v.json", r#"{"lib": {"tag": "v2"}}"#),
        ("first.cmake", "FetchContent_Declare(LIB @URL GIT_TAG v2)"),
    ];
    for before in [
        "set(V v1)\ninclude(cmake/v.cmake)",
        "list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_SOURCE_DIR}/cmake)\ninclude(v)",
        "file(READ ${CMAKE_SOURCE_DIR}/LIB_VERSION V)\nstring(STRIP \"${V}\" V)",
        "file(READ v.json J)\nstring(JSON V GET \"${J}\" lib tag)",
        "set(V v1)\ninclude(first.cmake)",
        "set(V v2)\nif(NOT DEFINED V)\nset(V v1)\nendif()",
        "set(V v2 CACHE STRING \"\")\nset(V v1 CACHE STRING \"\")",
        "set(V v1)\nfunction(f)\nset(V v2 PARENT_SCOPE)\nendfunction()\nf()",
        "set(V v2)\nfunction(f)\nset(V v1 PARENT_SCOPE)\nendfunction()",
        "set(V v1)\nif(A)\nset(V v2)\nelse()\nreturn()\nendif()\nset(V v2)",
        "set(V v2)\nif(DEFINED ENV{V})\nset(V $ENV{V})\nendif()",
        "set(N 2)\nset(V_2 v2)\nset(V ${V_${N}})",
    ] {
        let top = format!("{before}\nFetchContent_Declare(lib @URL GIT_TAG ${{V}})");
        let files = [&[("CMakeLists.txt", &*top)], &others[..]].concat();
        assert_eq!(pins(&files), ["o/lib v2"], "{before}");
    }
}

#[test]
fn each_platforms_address_meets_only_its_own_hash() {
    for text in [
        "if(A)\nset(P a)\nset(H 1)\nelseif(B)\nset(P b)\nset(H 2)\nelse()\nset(P c)\nset(H 3)\nendif()",
        "set(P c)\nset(H 3)\nif(B)\nset(P b)\nset(H 2)\nendif()\nif(A)\nset(P a)\nset(H 1)\nendif()",
        "set(H_a 1)\nset(H_b 2)\nset(H_c 3)\nforeach(P a b c)\nset(H ${H_${P}})",
    ] {
        let text = format!("{text}\nfile(DOWNLOAD https://h/${{P}} x EXPECTED_MD5 ${{H}})");
        let found = fetches(&[("CMakeLists.txt", &text)]);
        let pair = |it: &Arc<Fetch>| {
            format!("{} {}", it.addresses[0].text, it.hash.as_ref().unwrap().text)
        };
        let mut pairs: Vec<String> = found.iter().map(pair).collect();
        pairs.sort();
        assert_eq!(
            pairs,
            ["https://h/a MD5=1", "https://h/b MD5=2", "https://h/c MD5=3"],
            "{text}"
        );
    }
}

#[test]
fn a_script_pairs_a_repository_with_the_revision_that_its_commands_use() {
    let cases: [(&str, &str, &[&str]); 12] = [
        (
            "Makefile",
            "A_REPO?=https://h/o/a\nB_REPO=https://h/o/b\nB_VERSION?=v1.0\nX := v2.0\nall:\n\
             \tgit clone $(A_REPO) one\n\tgit clone $(B_REPO)\n\tcd one && git checkout $(B_VERSION)\n\
             \tgit -C b checkout -b build ${X}",
            &["o/a v1.0", "o/b v2.0"],
        ),
        (
            "Makefile",
            "U = https://h/o/a/archive/v$(V).zip\nall:\n\t@curl $(U)\nV = 1.0\nV = 2.0\nV ?= 3.0",
            &["o/a v2.0"],
        ),
        (
            "Makefile",
            "FORK=@ID\nA_REPO=https://h/o/a\nall:\n\tA_REPO=$(A_REPO) A_VERSION=$(FORK) \\\n\t$(MAKE) x",
            &["o/a @ID"],
        ),
        (
            "Makefile",
            "A_REPO=https://h/o/a\nA_VERSION=@ID\nall:\n\techo $(A_REPO) $(A_VERSION)",
            &[],
        ),
        ("a.sh", "git clone https://h/o/a\ncd elsewhere\ngit checkout @ID", &[]),
        ("a.sh", "V=${V:-v1.0}\ngit clone --branch=\"$V\" https://h/o/a.git # x", &["o/a v1.0"]),
        ("a.sh", "git clone -b main https://h/o/a a\ncd a\ngit reset --hard @ID", &["o/a @ID"]),
        (
            "a.sh",
            "# git clone -b v1.0 https://h/o/a\npip install git+https://h/o/b@v2.0",
            &["o/b v2.0"],
        ),
        (
            "Dockerfile",
            "ARG V=1.0\nFROM x\nARG V\nRUN git clone https://h/o/a \\\n # why\n && true\nWORKDIR /a\nRUN git checkout v$V",
            &["o/a v1.0"],
        ),
        (
            "deps.txt",
            "#a;https://h/o/x/archive/v0.zip\na;https://h/o/a/archive/v1.0.zip;@ID",
            &["o/a v1.0"],
        ),
        (
            "a.bzl",
            "git(\n remote = \"https://h/o/a\",\n commit = \"@ID\",\n)\ngit(\n tag = \"v3\",\n)",
            &["o/a @ID"],
        ),
        (
            "a.json",
            r#"{"url": "https://h/me/app.git", "version": "9.0", "a": {"repo": "https://h/o/a", "tag": "v1.0"}}"#,
            &["o/a v1.0"],
        ),
    ];
    for (path, text, expected) in cases {
        assert_eq!(pins(&[(path, text)]), expected, "{text}");
    }
}

#[test]
fn a_version_is_moved_in_each_spelling_and_nowhere_else() {
    for (old, new, text, expected) in [
        (
            "v1.2.3",
            "v1.10.0",
            "v1.2.3/a-1.2.3.7z a_1_2_3 1-2-3",
            "v1.10.0/a-1.10.0.7z a_1_10_0 1-10-0",
        ),
        (
            "v1.2.3",
            "v2.0.0",
            "11.2.3 1.2.30 1.2.3.4 0.1.2.3 a123f 1.2",
            "11.2.3 1.2.30 1.2.3.4 0.1.2.3 a123f 1.2",
        ),
        ("v3.45.1", "v3.46.0", "/3.45/a-3450100.zip a-34501", "/3.46/a-3460000.zip a-34600"),
        ("curl-8_5_0", "curl-8_6_0", "curl-8_5_0/curl-8.5.0.tgz", "curl-8_6_0/curl-8.6.0.tgz"),
        ("pcre2-10.42", "pcre2-10.44", "pcre2-10.42 10.42", "pcre2-10.44 10.44"),
        ("v1.1.0-rc1", "v1.2.0", "a-1.1.0-rc1.tgz a-1.1.0", "a-1.2.0.tgz a-1.2.0"),
        ("b5688", "b6000", "b5688/a-b5688-x64 5688", "b6000/a-b6000-x64 6000"),
    ] {
        let document = Document::new("f", text.to_owned());
        let traced = super::Traced::written(document.spot(0..text.len()));
        let moved = replaced(&at_tag(new).respell(&traced, &at_tag(old), None)).unwrap();
        assert_eq!(moved.first().map_or(text, |it| &it.text), expected);
    }
    let versions = ["x264-1.0", "gfx11-v1.2", "OpenSSL_1_1_1w", "2026-02-25", "go1.21.0"];
    assert_eq!(versions.map(version_of), ["1.0", "1.2", "1.1.1w", "2026-02-25", "1.21.0"]);
}

#[test]
fn a_value_among_others_like_it_is_found_after_its_repository() {
    let entry = |name: &str| {
        format!("git(\n remote = \"https://h/o/{name}\",\n tag = \"v{}.0\",\n)\n", name.len())
    };
    for fetch in fetches(&[("a.bzl", &(entry("a") + &entry("ab")))]) {
        let spot = fetch.revision.as_ref().unwrap().spot().unwrap();
        let place = super::place_of(spot, fetch.repository.as_ref().map(|it| it.slug())).unwrap();
        assert_eq!(spot.document.require(&place).unwrap().value, spot.text());
    }
}

#[test]
fn an_escaped_tag_in_an_address_is_named_as_the_cause() {
    let (document, place) = cmake("FetchContent_Declare(lib URL https://h/o/r/archive/v1%2Bx.zip)");
    assert!(document.require(&place).err().unwrap().message.contains("`+` for %2B"));
}

#[test]
fn only_a_comment_that_states_a_version_counts() {
    for (comment, version) in [
        ("v1.2.3", Some("v1.2.3")),
        ("tag: b5688", Some("b5688")),
        ("lib 1.2, for the new API", Some("1.2")),
        ("(release-1.12.1)", Some("release-1.12.1")),
        ("v1.2.3 from 2026-01-02", Some("v1.2.3")),
        ("refs/tags/v1.2.3", Some("v1.2.3")),
        ("v1.2.3 breaks the Windows build", None),
        ("after v1.2.3", None),
        ("v1.2.3 + our fix", None),
        ("v1.2.3-4-g1111111", None),
        ("keep in step with the docs", None),
    ] {
        let (document, place) =
            cmake(&format!("FetchContent_Declare(lib @URL GIT_TAG {ID}) # {comment}"));
        let found = document.require(&place).unwrap().comments;
        assert_eq!(found.first().map(|it| it.version()), version, "{comment}");
    }
}

#[test]
fn a_key_is_found_however_its_language_assigns_it() {
    for (path, line) in [
        ("Makefile", "K?=#\nall:\n\tK=$(K) sh one.sh\n\tK=0 sh two.sh"),
        ("Makefile", "export K := # "),
        ("a.sh", "readonly K=\"${K:-#}\""),
        ("a.sh", ": \"${K:=#}\""),
        ("Dockerfile", "ARG K=#\nARG K\nENV K=$K\nENV K #"),
    ] {
        let document = Document::new(path, line.replace('#', "v1"));
        let moved = document.with_value(&Place::Key("K".to_owned()), "v2", Vec::new());
        assert_eq!(moved.unwrap(), line.replace('#', "v2"));
    }
}

#[test]
fn a_json_key_that_is_repeated_must_agree_and_moves_everywhere() {
    let place = Place::Json("/r".to_owned());
    let document = |text: &str| Document::new("f", text.to_owned());
    let moved = document(r#"{"r":"a", "\u0072":"a"}"#).with_value(&place, "b", Vec::new());
    assert_eq!(moved.unwrap(), r#"{"r":"b", "\u0072":"b"}"#);
    let fault = |text: &str| document(text).require(&place).err().unwrap().message;
    assert!(fault("{\"r\":\"a\",\n\"r\":\"b\"}").contains("on line 2"));
    assert!(fault("{\"r\":1}").contains("is not a string"));
    assert!(fault(&"[".repeat(100_000)).contains("recursion limit"));
}
