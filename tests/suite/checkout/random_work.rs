//! Random work in checkouts meets random upstream changes, and none of it is lost.

use std::collections::BTreeMap;

use crate::support::{MINE, Sandbox, TestRepo, Trial, trials};

/// Few, so that work and upstream changes collide. The nested repository has a file `x` too.
const PATHS: [&str; 4] = ["a", "b", "a/x", "x"];

/// `$P` is one of the paths, and `$M` is a line that only this step writes. A step may fail, as
/// when a file is where it wants a folder.
const WORK: [&str; 16] = [
    "parent; echo $M >>$P",
    "mkdir -p $P && echo $M >>$P/x",
    "mkdir -p $P/deep && echo $M >$P/deep/$M",
    "ignore; parent; echo $M >>$P",
    "ignore; mkdir -p $P && echo $M >>$P/x",
    "parent; ln -sT $M $P",
    "rm $P && ln -s $M $P",
    "parent; echo $M >>$P && git add -f $P",
    "parent; echo $M >>$P && git add -f $P && git show HEAD:$P >$P",
    "P=$(tracked) && git update-index --skip-worktree $P && echo $M >>$P",
    "P=$(tracked) && git update-index --assume-unchanged $P && echo $M >>$P",
    "git init -q $P && cd $P && commit",
    "mkdir -p $P && git init -q --separate-git-dir $(gitdir)/$M $P && cd $P && commit",
    "echo $M >>x && git stash -q -u",
    "git switch -q --detach && commit",
    "git switch -q -c $M && commit",
];

const OPERATIONS: [&str; 4] = [
    "git switch -q -c $M && commit && GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -qi HEAD~",
    "side && git merge -q --no-ff --no-commit -s ours $M",
    "side && git merge -q --ff-only $M && git cherry-pick $M",
    "git bisect start && git bisect bad",
];

const WORK_FUNCTIONS: &str = r#"
    gitdir() { git rev-parse --absolute-git-dir; }
    parent() { mkdir -p $(dirname $P); }
    ignore() { mkdir -p $(gitdir)/info && echo /$P >>$(gitdir)/info/exclude; }
    tracked() { git ls-files -s $P x b a | grep -m1 ^100 | cut -f2 | grep .; }
    commit() { echo $M >$M && git add $M && git commit -qm $M $M; }
    side() { git switch -q --detach && git switch -q -c $M && commit && git switch -q --detach HEAD~; }
"#;

#[derive(Clone, Debug)]
enum Entry {
    File(usize),
    Symlink(&'static str),
    Gitlink(String),
}

struct Upstream {
    lib: TestRepo,
    inner: TestRepo,
    inner_commits: Vec<String>,
    tree: BTreeMap<String, Entry>,
}

/// Whether one path is the other, or lies in it.
fn overlap(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|path| format!("{path}/"));
    one.starts_with(&other) || other.starts_with(&one)
}

impl Upstream {
    fn new(sandbox: &Sandbox) -> Upstream {
        let (lib, inner) = (sandbox.remote("org/lib"), sandbox.remote("org/inner"));
        inner.commit("Start");
        let inner_commits = inner.grow(3, &[(1, "x", "one"), (2, "x", "two"), (3, "b", "three")]);
        Upstream { lib, inner, inner_commits, tree: BTreeMap::new() }
    }

    /// Commits a random change at each path, and returns the commit.
    fn change(&mut self, trial: &mut Trial, paths: &[&str]) -> String {
        for &path in paths {
            let is_gitlink = self.gitlink(path).is_some();
            let entry = match trial.rng.u32(..if is_gitlink { 12 } else { 9 }) {
                0 => None,
                1 => Some(Entry::Symlink(trial.choose(&["b", "nowhere"]))),
                2..=5 => Some(Entry::File(trial.rng.usize(..1000))),
                _ => Some(Entry::Gitlink(trial.choose(&self.inner_commits[1..]))),
            };
            self.tree.retain(|other, _| !overlap(path, other));
            self.tree.extend(entry.map(|entry| (path.to_owned(), entry)));
        }
        let number = trial.log(format!("upstream: {:?}", self.tree));
        let file = |mode, path: &str, text: &str| {
            format!("M {mode} inline {path}\ndata {}\n{text}\n", text.len())
        };
        let (mut changes, mut modules) = ("deleteall\n".to_owned(), String::new());
        for (path, entry) in &self.tree {
            changes += &match entry {
                Entry::File(number) => file(100644, path, &format!("theirs {number}\n")),
                Entry::Symlink(target) => file(120000, path, target),
                Entry::Gitlink(commit) => {
                    let (name, url) = (path.replace('/', "-"), &self.inner.url);
                    modules += &format!("[submodule \"{name}\"]\npath = {path}\nurl = {url}\n");
                    format!("M 160000 {commit} {path}\n")
                }
            };
        }
        changes += &file(100644, ".gitmodules", &modules);
        changes += &file(100644, "count", &number.to_string());
        let parent = self.lib.git("for-each-ref --format=%(objectname) refs/heads/main");
        self.lib.import_commit("main", &Vec::from_iter(parent.lines()), &changes)
    }

    fn gitlink(&self, path: &str) -> Option<&str> {
        match self.tree.get(path) {
            Some(Entry::Gitlink(commit)) => Some(commit),
            _ => None,
        }
    }

    /// Whether upstream wants something other than a submodule where this repository is.
    fn displaces(&self, path: &str) -> bool {
        self.gitlink(path).is_none() && self.tree.keys().any(|other| overlap(path, other))
    }
}

/// The paths in `lib` that hold a repository.
fn nested_in(lib: &TestRepo) -> Vec<&'static str> {
    let is_repository = |path: &&str| {
        let marker = lib.folder.join(path).join(".git");
        marker.canonicalize().is_ok_and(|real| real == marker)
    };
    PATHS.into_iter().filter(is_repository).collect()
}

/// Returns the path in `lib` at which an upstream change would meet the work.
fn do_work(trial: &mut Trial, lib: &TestRepo) -> &'static str {
    let place = trial.choose(&[vec!["."], nested_in(lib)].concat());
    // An operation holds the checkout for good, which would hide what happens to files.
    let kinds = if trial.one_in(6) { &OPERATIONS[..] } else { &WORK };
    let (path, work) = (trial.choose(&PATHS), trial.choose(kinds));
    let number = trial.log(format!("in lib/{place}, with P={path}: {work}"));
    lib.shell(&format!("{WORK_FUNCTIONS}\nP={path} M={MINE}{number}; cd {place} || exit; {work}"));
    if place == "." { path } else { place }
}

/// A copy of `app` in which plain git was asked to check `commit` out, and whether it did.
fn by_plain_git(app: &TestRepo, commit: &str) -> (TestRepo, bool) {
    app.shell("rm -rf ../plain && cp -a . ../plain").exits(0);
    let copy = app.beside("plain");
    copy.git("-C lib fetch --quiet --no-recurse-submodules https://example.test/org/lib.git main");
    let run = copy.shell(&format!("git -C lib checkout --quiet --no-overwrite-ignore {commit}"));
    (copy, run.code == Some(0))
}

fn play(trial: &mut Trial) {
    let sandbox = Sandbox::new();
    let (app, mut upstream) = (sandbox.repo("app"), Upstream::new(&sandbox));
    let lib = app.beside("app/lib");
    let mut paths = PATHS;
    trial.rng.shuffle(&mut paths);
    let count = trial.rng.usize(1..=3);
    upstream.change(trial, &paths[..count]);
    app.add_submodule("lib", &upstream.lib);
    app.commit("Start");
    // Git leaves gitfiles, and `checkout` leaves `.git` folders.
    let recursive = if trial.one_in(4) { "" } else { "--recursive" };
    if trial.rng.bool() {
        trial.log(format!("git submodule update --init {recursive}"));
        app.git(&format!("submodule --quiet update --init {recursive}"));
    } else {
        trial.log(format!("onebit-pins checkout {recursive}"));
        app.run(&format!("checkout {recursive}")).exits(0);
    }

    let (mut is_pristine, is_idle) = (true, trial.one_in(5));
    for _ in 0..trial.rng.u32(1..=3) {
        let count = if is_idle { 0 } else { trial.choose(&[0, 1, 1, 1, 2, 3]) };
        let mut paths: Vec<&str> = (0..count).map(|_| do_work(trial, &lib)).collect();
        is_pristine &= count == 0;
        let nested = nested_in(&lib);
        let head_of = |path: &str| lib.git(&format!("-C {path} rev-parse HEAD"));
        let mut settled = if is_pristine { nested.clone() } else { Vec::new() };
        settled.retain(|path| upstream.gitlink(path) == Some(&head_of(path)));
        paths.extend(&settled);
        paths.retain(|_| !trial.one_in(4));
        paths.extend((0..trial.rng.u32(..3)).map(|_| trial.choose(&PATHS)));
        let pin = upstream.change(trial, &paths);
        let (before, (plain, git_follows)) = (app.inventory(), by_plain_git(&app, &pin));

        let command = trial.choose(&["bump lib", "bump lib", "checkout", "checkout --recursive"]);
        trial.log(format!("onebit-pins {command}"));
        if command != "bump lib" {
            app.git(&format!("update-index --cacheinfo 160000,{pin},lib"));
            app.git("commit --quiet --message 'Move lib'");
        }
        let run = app.run(&format!("{command} --json"));

        // Plain git abandons detached commits and stopped rebases, so we must keep more than it.
        if let Some(lost) = before.difference(&app.inventory()).next() {
            let verb = if plain.inventory().contains(lost) { "keeps" } else { "also loses" };
            panic!("lost {lost:?}, which plain git {verb}\n{run}");
        }
        let follows = lib.head() == pin;
        if command == "bump lib" {
            let has_moved = app.pin("lib") == pin;
            assert_eq!(run.code == Some(0), has_moved, "{run}");
            assert_eq!(follows, has_moved, "the pin and its checkout part\n{run}");
        } else {
            assert!(matches!((run.code, follows), (Some(0), true) | (Some(1 | 2), _)), "{run}");
        }
        if is_pristine && git_follows && !nested.iter().any(|path| upstream.displaces(path)) {
            assert!(follows, "a checkout with no work in it stays\n{run}");
            assert_eq!(lib.git("status --porcelain -uno --ignore-submodules"), "", "{run}");
            for path in settled.into_iter().filter(|_| command != "checkout") {
                let is_stale = upstream.gitlink(path).is_some_and(|pin| pin != head_of(path));
                assert!(!is_stale, "the clean lib/{path} stays\n{run}");
            }
        }
        // Once it stays, it differs from what the next round takes it for.
        is_pristine &= follows;
    }
}

#[test]
fn no_work_in_a_checkout_is_lost_whatever_upstream_does() {
    trials(5, 40).for_each(|mut trial| play(&mut trial));
}
