//! Runs the `after` commands in a scratch tree at the new pins, and adds what they write to the bump.

use std::collections::BTreeSet;
use std::time::Duration;

use super::rules::joined;
use super::{Draft, Edits, Planner};
use crate::base::secrets::Secrets;
use crate::base::text::{clip, shell_word};
use crate::base::{Error, Exit, Result, Visibility, progress};
use crate::check::generated::Generated;
use crate::config::{After, FILE_NAME};
use crate::exec::program::{self, Finished};
use crate::exec::{self, Contents, Invocation, ReadableSources, Tree, environment};
use crate::git::{Content, Edit, Entry, GITMODULES, Snapshot, Staged};
use crate::pins::{Pin, generated_leftovers};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);
/// GitHub takes no larger file.
const SIZE_LIMIT: u64 = 100 << 20;

fn shown(command: &After) -> String {
    let words: Vec<String> = command.run.iter().map(|word| shell_word(word)).collect();
    format!("`{}`", clip(&words.join(" "), 200))
}

impl Planner<'_> {
    pub(super) fn run_after(
        &self,
        draft: &mut Draft,
        edits: &mut Edits,
        moved: &[&str],
    ) -> Result<()> {
        let moves = |name: &String| {
            let mut pins = moved.iter().filter_map(|it| self.pins.pin(it).ok());
            pins.any(|pin| pin.is_called(name))
        };
        let commands = self.after.policy.after_commands(moves);
        let as_written = |commands: &[&After]| serde_json::to_value(commands).ok();
        if as_written(&commands) != as_written(&self.pins.config.after_commands(moves)) {
            let warning = "the edit of `after` in pins.toml counts only once it is committed";
            draft.warnings.push(warning.to_owned());
        }
        for command in commands {
            let name = shown(command);
            let writes = command.writes.written().join(", ");
            if self.after.only_lists {
                draft.notes.push(format!("would run {name}, which may write {writes}"));
                continue;
            }
            let written = self.run_one(command, draft, &edits.after, moved)?;
            let paths: Vec<&str> = written.iter().map(|edit| &*edit.path).collect();
            let paths =
                if paths.is_empty() { "nothing".to_owned() } else { clip(&paths.join(", "), 300) };
            draft.notes.push(format!("ran {name}, which changed {paths}"));
            for edit in written {
                edits.add(edit)?;
            }
        }
        for pin in self.pins.pins.iter().filter(|it| moves(&it.name) && !self.after.only_lists) {
            let flaws =
                generated_leftovers(&self.cache, self.pins, pin, &self.snapshot, &edits.after)?;
            joined(flaws).map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// Refuses what the commands have made of `before`, if `check` would fail it.
    pub(super) fn judge_after_output(
        &self,
        before: &Snapshot,
        edits: &Edits,
        moved: &[&str],
    ) -> Result<()> {
        let after = &edits.after;
        let is_theirs =
            |edit: &&Edit| before.entry(&edit.path).ok() != after.entry(&edit.path).ok();
        let written: Vec<&Edit> = edits.list.iter().filter(is_theirs).collect();
        if written.is_empty() {
            return Ok(());
        }
        let generated = Generated { before, after, edits: &written, moved };
        let Some(error) = joined(generated.faults(&self.cache, self.pins)) else { return Ok(()) };
        let error = error.about("`check` would not pass what the `after` commands wrote");
        if error.exit() == Exit::CannotTell {
            return Err(error);
        }
        Err(error.hint(
            "mend the command, or add one after it that mends the file; \
             a file that needs no header goes in `exempt` under [headers]",
        ))
    }

    fn run_one(
        &self,
        command: &After,
        draft: &Draft,
        content: &Snapshot,
        moved: &[&str],
    ) -> Result<Vec<Edit>> {
        let is_source = |pin: &&Pin| match &command.sources {
            Some(names) => names.contains(&pin.name),
            None => !pin.is_private() || moved.contains(&&*pin.name),
        };
        let submodules =
            self.pins.pins.iter().filter(|pin| pin.location.is_gitlink()).filter(is_source);
        let submodules: Vec<Pin> = submodules.cloned().collect();
        let is_unpushed = |pin: &&Pin| {
            draft.syncs.iter().any(|it| it.sync.pin == pin.name && it.sync.from != it.sync.to)
        };
        if let Some(Pin { name, .. }) = submodules.iter().find(is_unpushed) {
            return Err(Error::refused(format!(
                "{} needs {name} at a commit that isn't pushed yet",
                shown(command)
            ))
            .hint(format!(
                "run `onebit-pins fork sync {name}` first, or leave it out with `sources`"
            )));
        }
        let required = command
            .sources
            .clone()
            .unwrap_or_else(|| moved.iter().map(|&it| it.to_owned()).collect());
        let contents = Contents {
            cache: &self.cache,
            snapshot: content.clone(),
            head: content.repo().head().ok(),
            submodules,
            required,
            recursive: false,
        };
        // Outside the repository, where no tool finds the user's files by looking upward.
        let folder = self.cache.temp_dir()?;
        let tree = Tree::make(&folder.path().join("tree"), contents)?;
        let invocation = Invocation {
            argv: command.run.clone(),
            pass_env: vec![command.pass_env.clone()],
            folder: tree.repo().root().to_owned(),
            timeout: command.timeout.map_or(DEFAULT_TIMEOUT, |span| span.0),
            ..Invocation::default()
        };
        let _task = progress::task(&format!("running {}", shown(command)));
        let run = || program::run(&invocation, folder.path(), "after");
        let (finished, staged) =
            tree.scratch().staged_after(run, |path| command.writes.matches(path))?;
        let finished = finished.map_err(|it| it.hint("check the disk, and `run` in pins.toml"))?;
        let file_pins = self.pins.pins.iter().filter(|pin| !pin.location.is_gitlink()).collect();
        let readable = ReadableSources { tree: &tree, file_pins };
        let outcome = ensure_success(command, &finished).and_then(|()| {
            edits_between(command, tree.snapshot(), staged, &invocation.given_secrets())
        });
        // The detail is what the command printed, or the names that it gave to files.
        outcome.map_err(|mut error| {
            let visibility = exec::fetch_visibility_of(&self.cache, &readable);
            error.detail = error.detail.map(|said| visibility.text(said.reveal()));
            error
        })
    }
}

fn ensure_success(command: &After, finished: &Finished) -> Result<()> {
    if finished.succeeded() {
        return Ok(());
    }
    let message =
        format!("the `after` command {} failed ({})", shown(command), finished.describe());
    let error = match finished.timed_out() {
        true => Error::system(message).hint("if it needs longer, give it a `timeout` in pins.toml"),
        false => Error::refused(message).hint(format!(
            "fix the command, or hold the pin until it works; {}",
            environment::HINT
        )),
    };
    Err(match finished.logs.last_lines() {
        Some(lines) => error.detail(Visibility::Private.text(lines)),
        None => error,
    })
}

fn edits_between(
    command: &After,
    before: &Snapshot,
    Staged { index: after, edited_submodules: mut stray }: Staged,
    secrets: &Secrets,
) -> Result<Vec<Edit>> {
    let paths: BTreeSet<&str> =
        before.entries().chain(after.entries()).map(|(path, _)| path).collect();
    let mut edits = Vec::new();
    for path in paths {
        let old = before.entry(path)?;
        let new = after.entry(path)?;
        if old == new {
            continue;
        }
        let is_allowed = command.writes.matches(path)
            && ![FILE_NAME, GITMODULES].contains(&path)
            && old.iter().chain(&new).all(|entry| entry.mode.is_file());
        if !is_allowed {
            stray.push(path.to_owned());
            continue;
        }
        let refused = |fault: String| Error::refused(fault).about(shown(command));
        if after.repo().root().join(path).metadata().is_ok_and(|it| it.len() > SIZE_LIMIT) {
            return Err(refused(format!("{path} is over the limit of 100 MiB")));
        }
        let count_secrets = |side: Option<Entry>| match side {
            Some(entry) => after.repo().blob(entry.id).map(|blob| secrets.count_in(&blob)),
            None => Ok(0),
        };
        // Git may store only a pointer, as for LFS, so the file itself counts too.
        let written = std::fs::read(after.repo().root().join(path)).unwrap_or_default();
        let in_content = count_secrets(new)?.max(secrets.count_in(&written));
        let names_secret = old.is_none() && secrets.count_in(path.as_bytes()) > 0;
        if names_secret || in_content > count_secrets(old)? {
            return Err(refused(format!("it wrote a secret into {path}"))
                .hint("have the command leave it out, or take its variable out of `pass_env`"));
        }
        let content = match new {
            Some(entry) => Content::File(entry.mode, after.repo().blob(entry.id)?.into()),
            None => Content::Removed,
        };
        edits.push(Edit { path: path.parse().map_err(refused)?, content });
    }
    match stray.is_empty() {
        true => Ok(edits),
        false => Err(Error::refused(format!(
            "the `after` command {} changed what `writes` doesn't allow",
            shown(command),
        )).detail(Visibility::Private.text(clip(&stray.join(", "), 300)))
        .hint("list a file in `writes`, or in .gitignore; links, submodules and the policy can't be written")),
    }
}
