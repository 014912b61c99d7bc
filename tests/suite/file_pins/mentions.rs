//! A bump moves every mention of a pin, and `check` fails each that a person leaves behind.

use super::wren::{Files, Wren};

pub const TAGS: [&str; 2] = ["v1.0.0", "v1.1.0"];

/// `bump wren` must write the files as they are at the second tag. With any one of their changed
/// lines put back, `check` must fail.
#[track_caller]
pub fn moves_whole(tags: [&str; 2], files: Files<'_>) {
    let wren = Wren::with_tags(&tags);
    let [old, new] = tags;
    for (_, text) in files {
        wren.fill(text, new);
    }
    wren.start(files, old);
    wren.app.run("bump wren").exits(0).never_says("warning");
    wren.expect(files, new);
    wren.app.run("check").exits(0);
    for (path, text) in files {
        let before = wren.fill(text, old);
        let after = wren.fill(text, new);
        let lines = before.lines().zip(after.lines());
        let changed: Vec<(&str, &str)> = lines.filter(|(old, new)| old != new).collect();
        for (old_line, new_line) in changed {
            wren.app.write(path, after.replacen(new_line, old_line, 1));
            wren.app.git("add --all");
            // That line has the pin itself, so without it nothing old is left behind.
            let is_pin = old_line.starts_with("wget");
            if !is_pin && !wren.app.git("diff --cached --name-only main").is_empty() {
                let run = wren.app.run("check");
                assert_eq!(run.code, Some(1), "{path}: {old_line}\n{}", run.stdout);
            }
        }
        wren.app.git("reset --hard --quiet");
    }
}

#[test]
fn one_name_in_two_files_and_a_variable_in_a_third() {
    moves_whole(
        TAGS,
        &[
            (
                "CMakeLists.txt",
                "set(V v0.1)\ninclude(cmake/v.cmake)\ninclude(lock.cmake)\n\
                 FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG @T@)\n",
            ),
            ("lock.cmake", "FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG ${V})\n"),
            ("cmake/v.cmake", "set(V @T@)\n"),
        ],
    );
}

#[test]
fn a_variable_that_a_download_shares() {
    let text = "set(WREN @T@)\nFetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG ${WREN})\n\
        file(DOWNLOAD @U@/releases/download/${WREN}/data.tar.gz d\n\
        EXPECTED_HASH SHA256=<#releases/download/@T@/data.tar.gz>)\n";
    moves_whole(TAGS, &[("CMakeLists.txt", text)]);
}

#[test]
fn an_archive_with_a_mirror_and_a_local_file_in_its_place() {
    let text = "function(get)\nset(U <archive/refs/tags/@T@.tar.gz>)\n\
        set(MIRROR <../../mirror/wren_@V_@.tar.gz>)\nset(H SHA256=<#archive/refs/tags/@T@.tar.gz>)\n\
        set(saved /tmp/wren-@V@.tar.gz)\nforeach(f IN LISTS saved)\nif(EXISTS ${f})\nset(U ${f})\n\
        file(TO_CMAKE_PATH ${U} U)\nset(MIRROR)\nendif()\nendforeach()\n\
        FetchContent_Declare(wren URL ${U} ${MIRROR} URL_HASH ${H}\n\
        DOWNLOAD_NAME w-@V@.tar.gz)\nendfunction()\nget()\n";
    moves_whole(TAGS, &[("cmake/wren.cmake", text)]);
}

#[test]
fn a_release_file_that_spells_the_version_in_another_way() {
    let text = "our_fetch(wren URL <releases/download/@T@/wren-@V@.tar.gz>\n\
        URL_HASH SHA256=<#releases/download/@T@/wren-@V@.tar.gz>)\n";
    moves_whole(["wren-8_5_0", "wren-8_6_0"], &[("CMakeLists.txt", text)]);
}

#[test]
fn an_archive_for_each_platform() {
    let text = "set(V @V@)\nif(APPLE)\nset(OS mac)\nset(H <#releases/download/@T@/w-mac.tar.gz>)\n\
        else()\nset(OS linux)\nset(H <#releases/download/@T@/w-linux.tar.gz>)\nendif()\n\
        FetchContent_Declare(wren URL @U@/releases/download/v${V}/w-${OS}.tar.gz URL_HASH SHA256=${H})\n";
    moves_whole(TAGS, &[("CMakeLists.txt", text)]);
}

#[test]
fn versions_and_comments_beside_tags_that_have_a_name() {
    for (tags, text) in [
        (
            ["wren2-10.42", "wren2-10.44"],
            "set(V @V@)\nCPMAddPackage(NAME wren VERSION ${V} GIT_REPOSITORY @U@ GIT_TAG wren2-${V})",
        ),
        (
            ["wren-8_5_0", "wren-8_6_0"],
            "CPMAddPackage(NAME wren VERSION @V@\nGIT_REPOSITORY @U@ GIT_TAG @T@)",
        ),
        (
            ["wren-8_5_0", "wren-8_6_0"],
            "CPMAddPackage(NAME wren VERSION @V@\nGIT_REPOSITORY @U@ GIT_TAG @C@)",
        ),
        (
            ["wren-8_5_0", "wren-8_6_0"],
            "FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG @C@\n) # @V@",
        ),
        (["1.0.0", "1.1.0"], "CPMAddPackage(\"@U@/.git#@T@@@V@\" NAME wren)"),
    ] {
        let text = text.replace("(\"", "(URI \"");
        moves_whole(tags, &[("CMakeLists.txt", &text)]);
    }
}

#[test]
fn a_version_file_that_cmake_make_and_a_script_read() {
    moves_whole(
        TAGS,
        &[
            ("WREN_VERSION", "@V@\n"),
            ("pins.toml", "[pins.wren]\nurl = '@U@'\nfile = { path = 'WREN_VERSION' }\n"),
            (
                "CMakeLists.txt",
                "file(READ WREN_VERSION V)\nstring(STRIP \"${V}\" V)\n\
                 FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG v${V})\n",
            ),
            (
                "Makefile",
                "V := $(shell cat WREN_VERSION)\nSUM = <#archive/@T@.tar.gz>\nget:\n\
                 \tcurl -o w.tgz @U@/archive/v$(V).tar.gz\n\techo '$(SUM)  w.tgz' | sha256sum -c\n",
            ),
            ("Dockerfile", "ARG W=@S@\nRUN git clone @U@ && git -C wren checkout $W\n"),
        ],
    );
}

#[test]
fn a_script_with_the_names_of_its_download_and_a_file_of_hashes() {
    moves_whole(
        TAGS,
        &[
            (
                "get.sh",
                "wget <releases/download/@T@/wren-@T@.tar.gz>\nsha256sum -c SHA256SUMS\n\
                 tar xf wren-@T@.tar.gz\ncd wren-@V@\npatch -i ../wren-1.0.0.patch\ncd other-1.0.0\n",
            ),
            ("SHA256SUMS", "<#releases/download/@T@/wren-@T@.tar.gz>  wren-@T@.tar.gz\n"),
            ("wren-1.0.0.patch", ""),
        ],
    );
}

#[test]
fn a_table_a_bazel_rule_and_a_json_object() {
    moves_whole(
        TAGS,
        &[
            ("deps.txt", "wren;<archive/@T@.tar.gz>;<#archive/@T@.tar.gz>\n"),
            (
                "deps.bzl",
                "archive(\n  sha256 = \"<#archive/@T@.zip>\",\n  strip_prefix = \"wren-@V@\",\n  \
                 url = \"<archive/@T@.zip>\",\n)\n",
            ),
            (
                "lock.json",
                "{\"wren\": {\n\"rev\": \"@C@\",\n\"url\": \"<archive/@C@.tar.gz>\",\n\
                 \"sha256\": \"<#archive/@C@.tar.gz>\"},\n\"other\": {\"version\": \"1.0.0\"}}\n",
            ),
            (
                "pins.toml",
                "[pins.wren]\nurl = '@U@'\nfile = { path = 'deps.bzl', pattern = 'archive/(.+)[.]zip' }\n",
            ),
        ],
    );
}

#[test]
fn downloads_that_only_the_policy_knows_and_a_companion_with_the_version() {
    let policy = "[pins.wren]\nurl = '@U@'\nfile = { path = 'build.sh', key = 'V' }\ndownloads = [\n\
        { url = '@U@/releases/download/{tag}/w-{version}-linux.tar.gz', hash = { path = 'build.sh', key = 'LINUX' } },\n\
        { url = '@U@/releases/download/{tag}/w-{version}-mac.tar.gz', hash = { path = 'h.json', json = '/mac' } }]\n\
        [[companions]]\npath = 'requirements.txt'\npin = 'wren'\npattern = 'wren==(\\S+)'\n\
        value = 'version'\nwritten_by = 'bump'\n";
    moves_whole(
        TAGS,
        &[
            (
                "build.sh",
                "V=@V@\nLINUX=<#releases/download/@T@/w-@V@-linux.tar.gz>\n\
                 curl @U@/releases/download/v$V/w-$V-$(uname).tar.gz | verify\n",
            ),
            ("h.json", "{\"mac\": \"sha256:<#releases/download/@T@/w-@V@-mac.tar.gz>\"}"),
            ("requirements.txt", "wren==@V@\n"),
            ("pins.toml", policy),
        ],
    );
}

#[test]
fn a_submodule_takes_along_a_clone_of_the_same_commit() {
    let wren = Wren::with_tags(&TAGS[..1]);
    let files: Files<'_> = &[("Dockerfile", "RUN git clone @U@ w && cd w && git checkout @C@\n")];
    wren.app
        .write(".gitmodules", wren.fill("[submodule \"wren\"]\npath = wren\nurl = @U@\n", TAGS[0]));
    wren.app.link("wren", &wren.upstream.head());
    wren.start(files, TAGS[0]);
    let tip = wren.work("more");
    wren.app.link("wren", &tip);
    wren.app.run("check").exits(1).rule("values", "fail").says("Dockerfile:1");
    wren.app.git("reset --hard --quiet");
    wren.app.run("bump wren").exits(0);
    wren.expect(files, &tip);
}

#[test]
fn equal_text_stays_and_the_review_lists_what_names_the_pin() {
    let wren = Wren::with_tags(&TAGS);
    let others: Files<'_> = &[
        ("Makefile", "OTHER=v1.0.0\nall:\n\tgit clone -b $(OTHER) https://example.test/o/other\n"),
        ("requirements.txt", "other==1.0.0\nwren==1.0.0\n"),
        ("README.md", "Built with Wren v1.0.0.\n"),
        ("CHANGELOG.md", "- Take wren v1.0.0\n"),
        ("pins.toml", "[pins.wren]\nurl = '@U@'\nfile = { path = 'V' }\n"),
    ];
    wren.start(&[others, &[("V", "@T@\n")]].concat(), TAGS[0]);
    wren.app.run("bump wren").exits(0);
    assert_eq!(wren.app.git("show --format= --name-only"), "V");
    let review = wren.app.run("review --json").exits(0).json();
    let mentions = review["old_versions"].as_array().unwrap();
    let positions: Vec<&str> = mentions.iter().map(|it| it["position"].as_str().unwrap()).collect();
    assert_eq!(positions, ["README.md:1", "requirements.txt:2"]);
    assert!(review["markdown"].as_str().unwrap().contains("    [[companions]]"));

    wren.app.git("reset --hard --quiet main");
    for mention in mentions {
        wren.app.append("pins.toml", &format!("{}\n", mention["companion"].as_str().unwrap()));
    }
    wren.app.commit("Add the companions");
    wren.app.run("bump wren").exits(0);
    assert_eq!(wren.app.read("requirements.txt"), "other==1.0.0\nwren==1.1.0\n");
    assert_eq!(wren.app.read("README.md"), "Built with Wren v1.1.0.\n");
}

#[test]
fn what_cannot_move_is_refused_with_its_line() {
    for (path, text, cause) in [
        (
            "CMakeLists.txt",
            "FetchContent_Declare(wren URL <archive/@T@.tar.gz>\n<../../mirror/latest.tar.gz>)",
            "CMakeLists.txt:2: this mirror",
        ),
        (
            "get.sh",
            "V=@T@\ncurl @U@/releases/download/$V/w-$(uname).tar.gz\necho <#archive/@T@.tar.gz> | sha256sum -c",
            "get.sh:2: the hash of this download of wren can't move",
        ),
        (
            "a.nix",
            "{\n url = \"<archive/@T@.tar.gz>\";\n hash = \"sha256-AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\";\n}",
            "no hash near it, such as that at a.nix:3",
        ),
    ] {
        let wren = Wren::with_tags(&TAGS);
        wren.start(&[(path, text)], TAGS[0]);
        wren.publish(TAGS[1], "archive/v1.1.0.tar.gz");
        wren.app.run_in_vain("bump wren", 1).says(cause);
    }
}

#[test]
fn check_fails_a_tag_that_is_written_as_a_branch_in_an_address() {
    let wren = Wren::with_tags(&TAGS);
    let text = "FetchContent_Declare(wren URL <archive/refs/tags/@T@.tar.gz>)";
    wren.start(&[("CMakeLists.txt", text)], TAGS[0]);
    wren.write(&[("CMakeLists.txt", &text.replace("tags/", "heads/"))], TAGS[1]);
    wren.app.run("check").exits(1).rule("values", "fail").says("wren has no refs/heads/v1.1.0");
}

#[test]
fn another_repository_in_a_makefile_is_a_change_of_policy() {
    let wren = Wren::with_tags(&TAGS);
    let text = "R=@U@\nV=@T@\nall:\n\tgit clone -b $(V) $(R)\n";
    wren.start(&[("Makefile", text)], TAGS[0]);
    wren.write(&[("Makefile", &text.replace("@U@", "@U@-fork"))], TAGS[0]);
    wren.app.run("check").exits(1).rule("policy", "fail").says("Makefile changes its `address`");
}

#[test]
fn audit_and_changes_follow_a_pin_whose_file_was_renamed() {
    let wren = Wren::with_tags(&TAGS);
    let policy = |path: &str| format!("[pins.wren]\nurl = '@U@'\nfile = {{ path = '{path}' }}\n");
    wren.start(&[("a.pin", "@C@\n"), ("pins.toml", &policy("a.pin"))], TAGS[1]);
    wren.app.git("rm --quiet a.pin");
    wren.write(&[("b.pin", "@C@\n"), ("pins.toml", &policy("b.pin"))], TAGS[0]);
    wren.app.commit("Rename it");
    wren.app.run("audit").exits(1).says("1 move: 1 behind");
    wren.app.run("changes main").says("behind by 1 commit").never_says("removed");
}
