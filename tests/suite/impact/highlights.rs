//! Licences, and what a reviewer would hunt for.

use super::Dependent;

#[test]
fn a_licence_is_a_look_unless_only_its_year_or_name_changes() {
    let it = Dependent::new(&[("LICENSE", "Copyright 2020 Ann\nUse it freely.\n")], &[]);
    it.lib.git("rm --quiet LICENSE");
    it.upstream("Change", &[("LICENSE.md", "Copyright 2020-2026 Ann\n\nUse it freely.\n")]);
    assert_eq!(it.placed_findings(), [""; 0]);
    it.upstream("Change", &[("LICENSE", "Copyright 2020 Ann\nAsk first.\n")]);
    it.lib.git("rm --quiet LICENSE.md");
    it.lib.commit("Tidy up");
    assert_eq!(it.placed_findings(), ["look licence LICENSE"]);
    it.app.run("impact lib").exits(0).says("has changed");
}

fn released() -> Dependent {
    let it = Dependent::new(&[("CHANGELOG.md", "## 1.4\n- Old news\n")], &[]);
    it.lib.git("tag v1.4.0");
    it.lib.commit("Fix CRLF injection \u{1b}[2J");
    it.lib.commit("Drop the old call\n\nBREAKING CHANGE: it is gone");
    it.lib.commit("Tidy up");
    it.upstream("Change", &[("CHANGELOG.md", "## 2.0\n- Fresh news\n## 1.4\n- Old news\n")]);
    it.lib.git("tag v2.0.0");
    it
}

#[test]
fn highlights_inform_and_block_nothing() {
    let run = released().app.run("impact lib --to v2.0.0").exits(0);
    let run = run.says("a new major version: v1.4.0 to v2.0.0").says("CHANGELOG.md: Fresh news");
    let run = run.says("Fix CRLF injection").says("Drop the old call");
    run.never_says("Old news").never_says("Tidy up").never_says("\u{1b}");
}

#[test]
fn a_private_pin_has_no_highlights() {
    let it = released();
    it.ours(&[("pins.toml", "[pins.lib]\nprivate = true\n")]);
    for line in ["impact lib", "--json impact lib"] {
        it.app.run(line).exits(0).never_says("news").never_says("CRLF").never_says("major");
    }
}

#[test]
fn a_bump_along_a_branch_names_a_major_version() {
    released().app.run("bump lib --dry-run").exits(0).says("a new major version");
}

#[test]
fn a_licence_among_the_docs_counts_where_there_is_no_other() {
    let it = Dependent::new(&[("docs/LICENSE.txt", "Free")], &[]);
    it.upstream("Change", &[("docs/LICENSE.txt", "Ask")]);
    assert_eq!(it.findings(), ["look licence docs/LICENSE.txt"]);
}
