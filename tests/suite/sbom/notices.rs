//! The notices that we write, and the check of those that people write.

use super::Product;
use crate::support::Single;

#[test]
fn the_notices_have_each_text_and_pass_their_own_check() {
    let it = Product::new();
    it.app.run("notices --out THIRD_PARTY").exits(0).says("wrote 7 components");
    let notices = it.app.read("THIRD_PARTY");
    for words in [
        "lib v1.2.0\n  https://github.com/Acme/Lib\n",
        "  Copyright (c) 2031 The Acme/Lib authors\n",
        "--- NOTICE ---\n\nCodec\nCopyright 2030 Upstream, Inc.\n",
        "--- the standard text of Apache-2.0 ---",
        "Copyright (c) 2031 Bob",
        "Permission is hereby granted",
    ] {
        assert!(notices.contains(words), "no {words} in {notices}");
    }
    it.app.run("notices --check THIRD_PARTY").exits(0).says("6 of 6 pins");

    it.lib.change("Later");
    it.app.run("bump third_party/lib").exits(0);
    it.app.run("notices --check THIRD_PARTY").exits(1).says("says v1.2.0");
    it.app.run("notices --check THIRD_PARTY --rev HEAD~").exits(0);
    it.app.run("notices --check NOTICE").exits(2).says("there is no file NOTICE");
}

#[test]
fn a_notice_by_hand_needs_each_address_and_no_other_version() {
    let it = Product::new();
    it.lib.git("tag v1.1.0 HEAD~");
    let blobs = it.archive.0.replace("blob-4.5.tar.gz", "");
    let in_paragraphs = format!(
        "The library (1.2.0)\n  https://github.com/acme/lib/\n  Apache License, Version 2.0\n\n\
         inner, github.com/deep/inner.git\n\nJSON for C++17 v2.0.1\n  git@github.com:acme/json\n\n\
         Codec v3.0\n  https://github.com/up/codec\n\nhttps://huggingface.co/Acme/Router\n\n\
         blob 4.5, from {blobs}\n"
    );
    let as_list = in_paragraphs.replace("\n  ", " ").replace("\n\n", "\n");
    let from_windows =
        format!("\u{feff}{}", in_paragraphs.replace("\n\n", "\n").replace('\n', "\r\n"));
    for notice in [in_paragraphs, as_list, from_windows] {
        let check = |old: &str, new: &str| {
            it.app.write("NOTICE", notice.replace(old, new));
            it.app.run("notices --check NOTICE")
        };
        check("lib", "lib").exits(0).says("add https://github.com/deep/tool if");
        check("acme/json", "acme/json-rpc").exits(1).says("add https://github.com/acme/json");
        check("deep/inner", "inner").exits(1).says("third_party/lib/inner");
        check("1.2.0", "1.1.0").exits(1).says("is at v1.2.0, but NOTICE:1 says 1.1.0");
        check("blob 4.5", "blob 4.4").exits(1).says("says 4.4");
        check("inner,", "inner at 0123abcd,").exits(1).says("says 0123abcd");
    }
}

#[test]
fn a_check_that_compares_nothing_cannot_tell() {
    let Single { app, .. } = Single::new();
    app.write("NOTICE", "Nothing\n");
    app.write("pins.toml", "[pins.lib]\nprivate = true\n");
    app.commit("Hide the pin");
    app.run("notices --check NOTICE").exits(2).says("no public pin");
}
