use std::collections::BTreeMap;

use super::{Files, Licence, Terms};
use crate::base::Result;

impl Files for BTreeMap<String, Vec<u8>> {
    fn paths(&self) -> Vec<&str> {
        self.keys().map(String::as_str).collect()
    }

    fn read(&self, paths: &[&str]) -> Result<BTreeMap<String, Vec<u8>>> {
        Ok(self.clone().into_iter().filter(|(path, _)| paths.contains(&&**path)).collect())
    }
}

fn text(id: &str) -> String {
    let text = spdx::license_id(id).unwrap().text();
    text.replace("<year>", "2031").replace("<copyright holders>", "Ann").replace("<owner>", "Ann")
}

fn files(files: &[(&str, &str)]) -> BTreeMap<String, Vec<u8>> {
    files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec())).collect()
}

fn licence(of: &[(&str, &str)]) -> String {
    Terms::read(&files(of)).unwrap().licence.describe()
}

#[test]
fn the_usual_texts_are_known_however_they_are_laid_out() {
    let ids = "MIT MIT-0 ISC 0BSD BSD-2-Clause BSD-3-Clause Apache-2.0 Zlib BSL-1.0 MPL-2.0 Unlicense \
               CC0-1.0 curl NCSA JSON X11";
    for id in ids.split_whitespace() {
        let wrapped = textwrap::fill(&text(id), 70);
        let commented = format!("\u{feff}/*\r\n * {}\r\n */", wrapped.replace('\n', "\r\n * "));
        for laid_out in [text(id), wrapped, commented] {
            assert_eq!(licence(&[("LICENSE", &laid_out)]), id, "{laid_out}");
        }
    }
}

#[test]
fn a_holders_name_changes_nothing() {
    let named = text("BSD-3-Clause")
        .replace("the copyright holder nor", "Acme Widgets Inc. nor")
        .replace("THE COPYRIGHT HOLDER OR CONTRIBUTORS", "ACME WIDGETS");
    assert_eq!(licence(&[("COPYING", &named)]), "BSD-3-Clause");
}

#[test]
fn an_added_restriction_is_never_the_plain_licence_wherever_it_stands() {
    let restrictions = [
        "Commercial use is forbidden.",
        "Licensees owe the author a royalty.",
        "You may not use this software in Europe.",
        "It may not be copied, modified, or distributed.",
        "It is under the terms of the Acme License.",
        "NOT FOR RESALE",
        "For Personal Use",
        "The folder src is under the GPL.",
        "Parts are licensed under the Acme Business License.",
        "禁止商用",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for id in ["MIT", "BSD-3-Clause", "Apache-2.0"] {
        let text = text(id);
        let lines = Vec::from_iter(text.lines());
        for restriction in restrictions {
            for at in [0, lines.len(), random.usize(..lines.len())] {
                let changed = [&lines[..at], &[restriction], &lines[at..]].concat().join("\n");
                let found = licence(&[("LICENSE", &changed)]);
                assert!(found.starts_with("unclear"), "{found}: {restriction} at {at} of {id}");
            }
        }
    }
}

#[test]
fn a_changed_grant_is_never_the_plain_licence() {
    let mit = text("MIT").replace('\n', " ").replacen("Permission", "\nPermission", 1);
    for (old, new) in [
        ("is hereby granted", "is not hereby granted"),
        ("and/or sell ", ""),
        ("modify, ", ""),
        ("any person", "any student"),
        ("free of charge", "for a fee"),
        ("without restriction", "for non-commercial purposes"),
    ] {
        let found = licence(&[("LICENSE", &mit.replace(old, new))]);
        assert!(found.starts_with("unclear"), "{found}: {new}");
    }
}

#[test]
fn several_licences_all_apply_unless_a_choice_is_offered() {
    let (mit, apache) = (text("MIT"), text("Apache-2.0"));
    let both = [("LICENSE-MIT", &*mit), ("LICENSE-APACHE", &*apache)];
    let with = |path, text| licence(&[both[0], both[1], (path, text)]);
    assert_eq!(licence(&both), "Apache-2.0 AND MIT");
    assert_eq!(
        with("README.md", "Licensed under either of Apache or MIT, at your option."),
        "Apache-2.0 OR MIT"
    );
    assert_eq!(with("README.md", "It uses zstd, which is dual-licensed."), "Apache-2.0 AND MIT");
    assert_eq!(with("Cargo.toml", "license = \"MIT/Apache-2.0\""), "MIT OR Apache-2.0");
    let joined =
        format!("{mit}\n---\nThe parser is under the following license:\n\n{}", text("Zlib"));
    assert_eq!(licence(&[("LICENSE", &joined.replace("parser", "library"))]), "MIT AND Zlib");
    assert_eq!(
        licence(&[("LICENSES/MIT.txt", &mit), ("LICENSES/Zlib.txt", &text("Zlib"))]),
        "MIT AND Zlib"
    );
    let llvm = apache.clone() + spdx::exception_id("LLVM-exception").unwrap().text();
    assert_eq!(licence(&[("LICENSE.TXT", &llvm)]), "Apache-2.0 WITH LLVM-exception");
}

#[test]
fn only_the_authors_say_whether_later_versions_apply() {
    let gpl = text("GPL-3.0-only");
    let with = |path, text| licence(&[("COPYING", &gpl), (path, text)]);
    let notice = "under the terms of the GNU General Public License as published by\n\
                  // the Free Software Foundation, either version 3 of the License, or\n\
                  // (at your option) any later version.";
    assert_eq!(with("src/a.c", notice), "GPL-3.0-or-later");
    assert_eq!(with("a.c", "// SPDX-License-Identifier: GPL-3.0-only"), "GPL-3.0-only");
    assert_eq!(with("README", "It is under the GPLv3+."), "GPL-3.0-or-later");
    assert!(with("README", "It is under the GPLv3.").starts_with("unclear: GPL-3.0, but"));
    let lesser = text("LGPL-3.0-only");
    let lesser = lesser.split("\nGNU GENERAL PUBLIC LICENSE\n").next().unwrap();
    let all = [("COPYING", &*gpl), ("COPYING.LESSER", lesser), ("README", "LGPL-3.0-or-later")];
    assert_eq!(licence(&all), "LGPL-3.0-or-later");
}

#[test]
fn the_copyright_lines_are_the_authors_own() {
    let (gpl, apache, mit) = (text("GPL-2.0-only"), text("Apache-2.0"), text("MIT"));
    let notice = "Widget\nCopyright 2030 Acme, Inc.\n";
    let all = [("COPYING", &*gpl), ("LICENSE", &apache), ("LICENSE-MIT", &mit), ("NOTICE", notice)];
    let terms = Terms::read(&files(&all)).unwrap();
    assert_eq!(
        Vec::from_iter(terms.copyrights),
        ["Copyright (c) 2031 Ann", "Copyright 2030 Acme, Inc."]
    );
}

#[test]
fn a_model_card_counts_where_there_is_no_licence_file() {
    let of = |all: &[(&str, &str)]| {
        let mut terms = Terms::read(&files(all)).unwrap();
        terms.consider_model_card(&files(all)).unwrap();
        terms.licence
    };
    let card = ("README.md", "\u{feff}---\r\nlicense: apache-2.0\r\n---\r\nlicense: mit");
    assert_eq!(of(&[card]), Licence::Detected("Apache-2.0".to_owned()));
    assert_eq!(of(&[card, ("LICENSE", &text("MIT"))]).expression(), None);
    assert!(of(&[("README.md", "---\nlicense: llama3\n---")]).describe().contains("`llama3`"));
}
