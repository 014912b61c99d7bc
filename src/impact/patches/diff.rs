//! Reads unified diffs, as `git diff`, `git format-patch` and `diff -u` write them.

use crate::base::text::without_bom;

/// What a patch does to one file. Its paths are as written, with any `a/` and `b/`.
#[derive(Clone, Debug, Default)]
pub(super) struct FileDiff {
    /// `None` for a file that it makes.
    pub from: Option<String>,
    /// `None` for a file that it deletes.
    pub to: Option<String>,
    /// Whether `from` is another file, as in a rename or a copy.
    pub is_moved: bool,
    /// Its first line in the patch.
    pub line: usize,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Hunk {
    /// Its first line in the patch.
    pub line: usize,
    /// Where it starts in the file, counted from 1.
    pub start: usize,
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// The lines of context before the first change.
    pub leading: usize,
    /// The lines of context after the last change.
    pub trailing: usize,
}

impl FileDiff {
    /// The file that must be there, or else the one that it makes.
    pub fn path(&self) -> &str {
        self.from.as_deref().or(self.to.as_deref()).unwrap_or_default()
    }

    /// As `patch -p` does it. `None` if a path is too short.
    pub fn stripped(&self, folders: usize) -> Option<FileDiff> {
        let strip = |path: &Option<String>| match path {
            Some(path) => Some(Some(path.splitn(folders + 1, '/').nth(folders)?.to_owned())),
            None => Some(None),
        };
        Some(FileDiff { from: strip(&self.from)?, to: strip(&self.to)?, ..self.clone() })
    }
}

/// Text around the diffs is skipped. `None` if a hunk is malformed, which no tool would apply.
pub(super) fn parse(text: &str) -> Option<Vec<FileDiff>> {
    let lines: Vec<&str> = without_bom(text).lines().collect();
    let mut files: Vec<FileDiff> = Vec::new();
    let mut renamed_from = None;
    let mut at = 0;
    while let Some(line) = lines.get(at) {
        at += 1;
        let next = lines.get(at).and_then(|it| it.strip_prefix("+++ "));
        if line.starts_with("diff ") {
            renamed_from = None;
        } else if let Some(from) = after_any(line, ["rename from ", "copy from "]) {
            renamed_from = Some(format!("a/{from}"));
        } else if let Some(to) = after_any(line, ["rename to ", "copy to "])
            && renamed_from.is_some()
        {
            let from = renamed_from.clone();
            let to = Some(format!("b/{to}"));
            files.push(FileDiff { from, to, is_moved: true, line: at, hunks: Vec::new() });
        } else if let Some((from, to)) = line.strip_prefix("--- ").zip(next) {
            if renamed_from.take().is_none() {
                files.push(header(from, to, at));
            }
            at += 1;
        } else if line.starts_with("@@ -")
            && let Some(file) = files.last_mut()
        {
            let (hunk, length) = hunk(line, &lines[at..])?;
            file.hunks.push(Hunk { line: at, ..hunk });
            at += length;
        }
    }
    Some(files)
}

fn after_any<'a>(line: &'a str, starts: [&str; 2]) -> Option<&'a str> {
    starts.iter().find_map(|start| line.strip_prefix(start))
}

fn header(from: &str, to: &str, line: usize) -> FileDiff {
    let path = |written: &str| {
        let (path, date) = written.split_once('\t').unwrap_or((written, ""));
        let path = path.trim().trim_matches('"');
        // `diff -N` dates an absent file at the start of 1970, in the local zone.
        let is_absent = date.starts_with("1970-01-01") || date.starts_with("1969-12-31");
        (path != "/dev/null" && !is_absent).then(|| path.to_owned())
    };
    let to = path(to);
    // The old name may be that of a backup, such as `a.c.orig`.
    let from = path(from).map(|from| to.clone().unwrap_or(from));
    FileDiff { from, to, line, ..FileDiff::default() }
}

/// The hunk, and how many of the lines after its header it takes.
fn hunk(header: &str, lines: &[&str]) -> Option<(Hunk, usize)> {
    let range = |word: &str| {
        let (start, count) = word.split_once(',').unwrap_or((word, "1"));
        start.parse::<usize>().ok().zip(count.parse::<usize>().ok())
    };
    let mut words = header.split(' ').skip(1);
    let (start, old_count) = range(words.next()?.strip_prefix('-')?)?;
    let (_, new_count) = range(words.next()?.strip_prefix('+')?)?;
    let mut hunk = Hunk { start, ..Hunk::default() };
    let mut length = 0;
    while hunk.before.len() < old_count || hunk.after.len() < new_count {
        let mut characters = lines.get(length)?.chars();
        let mark = characters.next();
        let text = characters.as_str().to_owned();
        length += 1;
        match mark {
            Some('\\') => {}
            Some('+') => {
                hunk.after.push(text.clone());
                hunk.added.push(text);
                hunk.trailing = 0;
            }
            Some('-') => {
                hunk.before.push(text.clone());
                hunk.removed.push(text);
                hunk.trailing = 0;
            }
            // Editors strip the space from a blank line of context.
            Some(' ') | None => {
                hunk.before.push(text.clone());
                hunk.after.push(text);
                match hunk.added.is_empty() && hunk.removed.is_empty() {
                    true => hunk.leading += 1,
                    false => hunk.trailing += 1,
                }
            }
            Some(_) => return None,
        }
    }
    Some((hunk, length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mail_has_its_diffs_read_and_its_prose_skipped() {
        let mail = "Subject: x\n---\n a.c | 2\n\ndiff --git a/a.c b/a.c\n--- a/a.c\n+++ b/a.c\n\
                    @@ -4,3 +4,3 @@ f()\n one\n--- two\n+++ 2\n\n-- \n2.40\n";
        let files = parse(mail).unwrap();
        assert_eq!(files.len(), 1);
        assert_eq!(files[0].stripped(1).unwrap().path(), "a.c");
        let hunk = &files[0].hunks[0];
        assert_eq!(hunk.before, ["one", "-- two", ""]);
        assert_eq!((hunk.line, hunk.start, hunk.leading, hunk.trailing), (8, 4, 1, 1));
    }

    #[test]
    fn renames_backups_and_new_files_have_the_right_paths() {
        let text = "diff --git a/x b/y\nrename from x\nrename to y\ndiff -u z.orig z\n\
                    --- z.orig\t2020-01-01\n+++ z\t2020-01-02\n@@ -1 +1 @@\n-a\n+b\n\
                    --- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+a\n";
        let files = parse(text).unwrap();
        let paths = Vec::from_iter(files.iter().map(|it| (it.from.as_deref(), it.to.as_deref())));
        assert_eq!(
            paths,
            [(Some("a/x"), Some("b/y")), (Some("z"), Some("z")), (None, Some("b/n"))]
        );
    }

    #[test]
    fn a_hunk_that_is_cut_short_is_no_patch() {
        assert!(parse("--- a/a\n+++ b/a\n@@ -1,99999999999 +1,2 @@\n a\n").is_none());
        assert!(parse("--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n a\né\n").is_none());
    }
}
