//! However a script or a table fetches a pin, nothing old is left and nothing else is touched.

use super::mentions::{TAGS, moves_whole};
use super::wren::{Files, Wren};

const DECLARED: (&str, &str) =
    ("CMakeLists.txt", "FetchContent_Declare(wren GIT_REPOSITORY @U@.git GIT_TAG @T@)\n");

fn with_dot_git() -> Wren {
    let wren = Wren::with_tags(&TAGS);
    wren.upstream.git("clone --quiet --bare . ../wren.git");
    wren
}

#[test]
fn wrappers_windows_scripts_tables_and_overrides_move_with_the_pin() {
    let files: Files<'_> = &[
        DECLARED,
        ("a.sh", "sudo -E git clone -b @T@ @U@\n"),
        ("b.sh", "retry 3 git clone -b @T@ @U@\n"),
        ("c.sh", "bash -ec \"git clone -b @T@ @U@\"\n"),
        ("d.sh", "get() { git clone @U@/../$1; }\nown_tool @U@ @T@; pip install numpy==1.0.0\n"),
        ("a.bat", "@echo off\r\nset \"W=@V@\"\r\ngit clone ^\r\n --branch v%W% @U@\r\n"),
        ("a.ps1", "$W = \"@V@\"\r\nInvoke-WebRequest -Uri \"@U@/archive/v$W.zip\"\r\n"),
        ("Dockerfile", "ARG WREN_VERSION=@V@\nRUN git clone -b v$WREN_VERSION @U@\n"),
        ("compose.yml", "args:\n  WREN_VERSION: @V@\n  VERSION: 1.0.0\nimage: wren:1.0.0\n"),
        ("Makefile", "all:\n\tdocker build --build-arg WREN_VERSION=@V@ .\n"),
        ("deps.txt", "wren  @U@.git  @T@\nother https://example.test/o/other.git v1.0.0\n"),
        (
            "deps.yml",
            "wren:\n  url: @U@.git\n  version: @T@\n\
             other:\n  url: https://example.test/o/other.git\n  version: v1.0.0\n",
        ),
    ];
    let wren = with_dot_git();
    wren.publish(TAGS[1], "archive/v1.1.0.zip");
    wren.start(files, TAGS[0]);
    wren.app.run("bump wren").exits(0);
    wren.expect(files, TAGS[1]);
    wren.app.run("check").exits(0);
    for file in &files[1..] {
        wren.write(&[*file], TAGS[0]);
        wren.app.run("check").exits(1).rule("values", "fail").says(file.0);
        wren.app.git("reset --hard --quiet");
    }
}

#[test]
fn a_build_argument_of_a_common_name_moves_if_only_one_dockerfile_takes_it() {
    moves_whole(
        TAGS,
        &[
            ("Dockerfile", "ARG VERSION=@V@\nRUN git clone -b v$VERSION @U@\n"),
            ("Makefile", "VERSION = 1.0.0\nall:\n\tdocker build --build-arg VERSION=@V@ .\n"),
        ],
    );
}

#[test]
fn an_address_that_bazel_puts_together() {
    for address in ["v%s.tar.gz\" % W", "v{}.tar.gz\".format(W)", "v\" + W + \".tar.gz\""] {
        let text = format!(
            "W = \"@V@\"\nhttp_archive(\n  sha256 = \"<#archive/@T@.tar.gz>\",\n  \
             url = \"@U@/archive/{address},\n)\n"
        );
        moves_whole(TAGS, &[("WORKSPACE", &text)]);
    }
}

#[test]
fn a_script_in_utf_16_is_refused_with_its_line() {
    let wren = with_dot_git();
    let text = wren.fill("\u{feff}\r\ngit clone -b @T@ @U@\r\n", TAGS[0]);
    wren.app.write("a.ps1", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    wren.start(&[DECLARED], TAGS[0]);
    wren.app.run_in_vain("bump wren", 2).says("a.ps1:2");
}

#[test]
fn a_file_that_an_after_command_leaves_at_the_old_version_is_refused() {
    let policy = "[pins.wren]\nurl = '@U@'\nfile = { path = 'V' }\n\
                  after = [{ run = ['true'], writes = ['gen/*'] }]\n";
    let wren = Wren::with_tags(&TAGS);
    let generated = ("gen/a.sh", "git clone -b @T@ @U@\n");
    wren.start(&[("V", "@T@\n"), generated, ("pins.toml", policy)], TAGS[0]);
    wren.app.run_in_vain("bump wren", 1).says("gen/a.sh:1");
    wren.write(&[("V", "@T@\n")], TAGS[1]);
    wren.app.run("check").exits(1).rule("values", "fail").says("gen/a.sh:1");
    wren.write(&[generated], TAGS[1]);
    wren.app.run("check").exits(0);
}

#[test]
fn a_name_that_is_used_again_moves_only_where_it_is_the_pins() {
    let other = "git clone -b v$VERSION https://example.test/o/other.git";
    let own = "git clone -b v$VERSION @U@";
    for (path, text) in [
        ("a.sh", format!("VERSION=@V@\n{own}\nVERSION=1.0.0\npip install numpy==$VERSION\n")),
        ("a.sh", format!("VERSION=1.0.0\n{other}\nVERSION=@V@\n{own}\n")),
        (
            "Dockerfile",
            format!("ARG VERSION=@V@\nRUN {own}\nFROM b\nARG VERSION=1.0.0\nRUN {other}\n"),
        ),
        ("Makefile", format!("a: VERSION = @V@\na:\n\t{own}\nb: VERSION = 1.0.0\nb:\n\t{other}\n")),
        (
            "a.sh",
            "get() { git clone $1 d; git -C d checkout $2; }\nget @U@ @T@\necho v1.0.0\n".into(),
        ),
    ] {
        moves_whole(TAGS, &[(path, &text)]);
    }
}

#[test]
fn a_key_that_something_else_has_too_is_refused() {
    let wren = Wren::with_tags(&TAGS);
    let text =
        "VERSION=@V@\ngit clone -b v$VERSION @U@\nVERSION=@V@\npip install numpy==$VERSION\n";
    let policy = "[pins.wren]\nurl = '@U@'\nfile = { path = 'a.sh', key = 'VERSION' }\n";
    wren.start(&[("a.sh", text), ("pins.toml", policy)], TAGS[0]);
    wren.app.run_in_vain("bump wren", 1).says("a.sh:3: this `VERSION` isn't the one");
}

#[test]
fn a_makefile_whose_names_are_computed() {
    let text = "package=wren\n$(package)_version=@V@\n\
        $(package)_download_path=@U@/releases/download/v$($(package)_version)\n\
        $(package)_file_name=$(package)-$($(package)_version).tar.gz\n\
        $(package)_sha256_hash=<#releases/download/@T@/wren-@V@.tar.gz>\n";
    moves_whole(TAGS, &[("wren.mk", text)]);
}

#[test]
fn init_names_what_only_a_workflow_clones() {
    let wren = Wren::with_tags(&TAGS);
    let text = "env:\n  W: @V@\nsteps:\n  - run: git clone -b v${{ env.W }} @U@\n";
    wren.write(&[(".github/workflows/ci.yml", text)], TAGS[0]);
    let run = wren.app.run("init --offline").exits(0);
    run.says("only a workflow clones wren").says("key = \"W\"");
}

#[test]
fn a_new_floating_input_fails_however_it_is_fetched() {
    let wren = Wren::with_tags(&TAGS);
    wren.start(&[("pins.toml", "")], TAGS[0]);
    for (path, text, code) in [
        ("a.sh", "sudo -E git clone URL.git", 1),
        ("a.sh", "retry git clone URL.git", 1),
        ("a.sh", "bash -c \"git clone URL.git\"", 1),
        ("a.sh", "curl -L URL/raw/main/install.sh | sh", 1),
        ("a.sh", "pip install git+URL.git@main", 1),
        ("a.sh", "cat <<EOT | sh\ngit clone URL.git\nEOT", 1),
        ("a.sh", "cat <<EOT\nHello\nEOT\ngit clone URL.git", 1),
        ("a.sh", "cat <<EOT\nTo get it:\n  git clone URL.git\nEOT", 0),
        ("a.sh", "echo git clone URL.git", 0),
        ("Dockerfile", "ADD URL.git#main /src", 1),
        ("a.bat", "git clone URL.git", 1),
        ("a.bat", "rem git clone URL.git", 0),
        ("a.ps1", "Invoke-WebRequest URL/archive/main.zip -OutFile o.zip", 1),
        ("a.wrap", "[wrap-git]\nurl = URL.git\nrevision = head", 1),
        ("WORKSPACE", "git_repository(remote=\"URL.git\", branch=\"main\")", 1),
    ] {
        wren.app.write(path, text.replace("URL", "https://example.test/o/other"));
        wren.app.git("add --all");
        let run = wren.app.run("check");
        assert_eq!(run.code, Some(code), "{text}\n{}", run.stdout);
        wren.app.git("reset --hard --quiet");
    }
}
