//! Which files and names tell nothing of a private repository.

const NOTICES: [&str; 7] =
    ["license", "licence", "unlicense", "copying", "copyright", "notice", "readme"];
/// With any other ending it is a program or data, such as `license.cpp` or `license.key`.
const NOTICE_ENDINGS: &str =
    "md markdown txt rst adoc html rtf mit bsd apache apache2 gpl lgpl lesser lib";
/// Any repository may have these, and tools write them into packages.
const USUAL_NAMES: [&str; 6] =
    [".gitattributes", ".gitignore", ".gitkeep", ".gitmodules", "__init__.py", "py.typed"];

pub(super) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Whether it is a licence file or a README, which a package may have whoever wrote it.
pub(super) fn is_notice(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let name = base_name(&path);
    let ending = name.rsplit_once('.').map(|(_, ending)| ending);
    let is_text = ending.is_none_or(|ending| {
        NOTICE_ENDINGS.split(' ').any(|it| it == ending)
            || ending.bytes().all(|it| it.is_ascii_digit())
    });
    let word = name.split(['.', '-', '_']).next().unwrap_or(name);
    let word = word.strip_suffix('s').unwrap_or(word);
    let is_in_folder = path.split('/').rev().nth(1).is_some_and(|it| it == "licenses");
    is_text && (NOTICES.contains(&word) || is_in_folder)
}

pub(super) fn is_usual(name: &str) -> bool {
    USUAL_NAMES.contains(&name)
}

/// Whether two people would write the same file by chance, such as an empty one or a version number.
pub(super) fn is_trivial(content: &[u8]) -> bool {
    let text = content.trim_ascii();
    let is_number = text.len() < 16 && text.iter().all(|it| it.is_ascii_digit() || *it == b'.');
    text.len() < 5 || is_number || text == b"#pragma once"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_prose_is_a_notice() {
        let notices = "LICENSE docs/README.md LICENSE-APACHE LICENSE-2.0 COPYING.LESSER NOTICES.txt \
                       LICENSES/MIT.txt README_zh.md Licence.rst";
        for path in notices.split(' ') {
            assert!(is_notice(path), "{path}");
        }
        for path in "license.cpp license_check.py license.key readme/kernel.hip licenses/keys.bin"
            .split(' ')
        {
            assert!(!is_notice(path), "{path}");
        }
    }
}
