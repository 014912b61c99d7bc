//! A hash that no keyword ties to its download moves with the pin, or stops the bump.

use super::mentions::{TAGS, moves_whole};
use super::wren::{Files, Wren};

const SUM: &str = "<#archive/@T@.tar.gz>";
const LINUX: &str = "<#releases/download/@T@/wren-@V@-linux.tar.gz>";
const MAC: &str = "<#releases/download/@T@/wren-@V@-mac.tar.gz>";

#[test]
fn in_a_file_that_is_included_sourced_or_read() {
    let get = "curl -o w.tgz @U@/archive/v$V.tar.gz";
    let make = "include h.mk\nV := @V@\nall:\n\tcurl -o w.tgz @U@/archive/v$(V).tar.gz\n\
                \techo \"$(H)  w.tgz\" | sha256sum -c\n";
    moves_whole(TAGS, &[("Makefile", make), ("h.mk", &format!("H := {SUM}\n"))]);
    let sourced = format!(". ./h.sh\nV=@V@\n{get}\necho \"$H  w.tgz\" | sha256sum -c\n");
    moves_whole(TAGS, &[("a.sh", &sourced), ("h.sh", &format!("H={SUM}\n"))]);
    let read = format!("V=@V@\n{get}\necho \"$(cat w.h256)  w.tgz\" | sha256sum -c\n");
    moves_whole(TAGS, &[("a.sh", &read), ("w.h256", &format!("{SUM}\n"))]);
}

#[test]
fn in_the_file_that_runs_the_script() {
    let docker = format!("ENV WREN_VERSION=@V@\nENV H={SUM}\nRUN sh get.sh\n");
    let script = "curl -o w.tgz @U@/archive/v${WREN_VERSION:-@V@}.tar.gz\n\
                  echo \"$H  w.tgz\" | sha256sum -c\n";
    moves_whole(TAGS, &[("Dockerfile", &docker), ("get.sh", script)]);
}

#[test]
fn one_that_a_helper_or_another_file_checks_is_not_called_missing() {
    let helper = format!("V=@V@\nH={SUM}\nget @U@/archive/v$V.tar.gz $H\n");
    let sums = format!("{SUM}  w.tgz\n");
    let cases: [Files<'_>; 2] = [
        &[("a.sh", &helper)],
        &[("a.sh", "curl -o w.tgz @U@/archive/@T@.tar.gz\n"), ("third/wren.sum", &sums)],
    ];
    for files in cases {
        let wren = Wren::with_tags(&TAGS);
        wren.fill(SUM, TAGS[1]);
        wren.start(files, TAGS[0]);
        wren.app.run("bump wren").exits(0);
        wren.expect(files, TAGS[1]);
        wren.app.run("check").exits(0).never_says("no hash to verify");
    }
}

#[test]
fn those_of_the_platforms_that_are_not_the_default() {
    let make = format!(
        "OS ?= linux\nV := @V@\nH_linux := {LINUX}\nH_mac := {MAC}\nall:\n\
         \tcurl -o w.tgz @U@/releases/download/v$(V)/wren-$(V)-$(OS).tar.gz\n\
         \techo \"$(H_$(OS))  w.tgz\" | sha256sum -c\n"
    );
    moves_whole(TAGS, &[("Makefile", &make)]);
    let cmake = format!(
        "set(V @V@)\nset(H_linux {LINUX})\nset(H_mac {MAC})\nset(OS linux CACHE STRING \"\")\n\
         FetchContent_Declare(wren URL @U@/releases/download/v${{V}}/wren-${{V}}-${{OS}}.tar.gz\n\
         URL_HASH SHA256=${{H_${{OS}}}})\n"
    );
    moves_whole(TAGS, &[("CMakeLists.txt", &cmake)]);
    let docker = "ARG OS=linux\nARG V=@V@\n\
        RUN curl -O @U@/releases/download/v$V/wren-$V-$OS.tar.gz && sha256sum -c SHA256SUMS\n";
    let sums = format!("{LINUX}  wren-@V@-linux.tar.gz\n{MAC}  wren-@V@-mac.tar.gz\n");
    moves_whole(TAGS, &[("Dockerfile", docker), ("SHA256SUMS", &sums)]);
}

#[test]
fn one_whose_file_cannot_be_told_stops_the_bump_and_fails_check() {
    let get = "curl -O @U@/releases/download/v$V/wren-$V-${OS:-linux}.tar.gz";
    let check = "echo \"$H  w\" | sha256sum -c";
    let branches = format!("V=@V@\nif a; then\nH={LINUX}\nelse\nH=@M@\nfi\n{get}\n{check}\n");
    let listed = format!("V=@V@\n{get}\nverify {LINUX}\nverify_other @M@ wren-@V@-gone.zip\n");
    let named = "WREN_VERSION=@V@\nWREN_SHA256=@M@\n./get wren\n".to_owned();
    for (text, key, line) in
        [(branches, "V", "a.sh:5"), (listed, "V", "a.sh:4"), (named, "WREN_VERSION", "a.sh:2")]
    {
        let wren = Wren::with_tags(&TAGS);
        let text = text.replace("@M@", &wren.fill(MAC, TAGS[0]));
        let policy =
            format!("[pins.wren]\nurl = '@U@'\nfile = {{ path = 'a.sh', key = '{key}' }}\n");
        wren.fill(LINUX, TAGS[1]);
        wren.start(&[("a.sh", &text), ("pins.toml", &policy)], TAGS[0]);
        wren.app.run_in_vain("bump wren", 1).says(line).says("this hash goes with wren");
        wren.write(&[("a.sh", &text)], TAGS[1]);
        wren.app.run("check").exits(1).rule("values", "fail").says(line);
    }
}

#[test]
fn another_dependencys_stays() {
    let other = "1".repeat(64);
    let script = format!(
        "V=@V@\nWREN_SUM={SUM}\nOTHER_SUM={other}\ncurl -o w @U@/archive/v$V.tar.gz\n\
         echo \"$WREN_SUM  w\" | sha256sum -c\necho \"$OTHER_SUM  o\" | sha256sum -c\n"
    );
    moves_whole(TAGS, &[("a.sh", &script)]);
}
