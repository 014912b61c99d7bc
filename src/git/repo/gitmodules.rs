//! `.gitmodules`, which git parses for us.

use std::sync::Mutex;

use indexmap::IndexMap;

use crate::base::mutex::lock;
use crate::base::text::{with_line_ends_of, without_bom};
use crate::base::unicode::first_confusable;
use crate::base::{Error, Result, Visibility, disk};
use crate::git::output::records;
use crate::git::{RefName, Repo, RepoPath, Snapshot, Url};

pub const GITMODULES: &str = ".gitmodules";

/// One `[submodule]` section, as written. Nothing in it has been checked.
#[derive(Clone, Debug, Default)]
pub struct Section {
    pub name: String,
    pub path: Option<String>,
    pub url: Option<String>,
    pub branch: Option<String>,
    pub update: Option<String>,
    pub shallow: Option<bool>,
}

impl Section {
    /// Its path in git's own spelling, where that is a valid one.
    pub fn normal_path(&self) -> String {
        let written = self.path.as_ref().unwrap_or(&self.name);
        written.parse::<RepoPath>().map_or_else(|_| written.clone(), |path| path.to_string())
    }
}

impl Snapshot {
    /// The file with another URL or branch for the submodule at `path`. Comments and line ends stay.
    pub fn gitmodules_with(
        &self,
        path: &str,
        url: Option<&Url>,
        branch: Option<&RefName>,
    ) -> Result<String> {
        let section = self
            .sections()?
            .into_iter()
            .rfind(|section| section.normal_path() == path)
            .ok_or_else(|| Error::invalid(format!("{GITMODULES} doesn't list {path}")))?;
        let original = self.read(GITMODULES)?.unwrap_or_default();
        let folder = disk::temp_dir_in(&std::env::temp_dir())?;
        let copy = folder.path().join("gitmodules");
        disk::write(&copy, original.replace("\r\n", "\n"))?;
        let changes = [
            ("url", url.map(Url::for_git), &section.url),
            ("branch", branch.map(|it| &**it), &section.branch),
        ];
        for (key, new, old) in changes {
            let Some(new) = new.filter(|_| new != old.as_deref()) else { continue };
            let before = disk::read(&copy)?.unwrap_or_default();
            let git = self.repo().git("config").arg("--file").arg(&copy);
            git.args(["--replace-all", &format!("submodule.{}.{key}", section.name), new]).run()?;
            let after = disk::read(&copy)?.unwrap_or_default();
            disk::write(&copy, with_comment_of(&before, after, old.as_deref()))?;
        }
        Ok(with_line_ends_of(&original, &disk::read(&copy)?.unwrap_or_default()))
    }

    pub fn sections(&self) -> Result<Vec<Section>> {
        self.read(GITMODULES)?.map_or(Ok(Vec::new()), |text| self.repo().parse_gitmodules(&text))
    }
}

impl Repo {
    pub fn register_submodule(&self, section: &Section) {
        if !self.setting(&format!("submodule.{}.url", section.name)).is_ok_and(|it| it.is_some()) {
            self.tell_submodule_commands("init", &section.normal_path());
        }
    }

    pub fn sync_submodule_url(&self, path: &str) {
        self.tell_submodule_commands("sync", path);
    }

    /// Only git's own submodule commands need it, so it may fail.
    fn tell_submodule_commands(&self, verb: &str, path: &str) {
        let git = self.git("submodule").env("GIT_LITERAL_PATHSPECS", "0");
        let _ = git.args(["--quiet", verb, "--", path]).run();
    }

    /// The sides of a change mostly have the same file, so the last answer is kept.
    pub fn parse_gitmodules(&self, text: &str) -> Result<Vec<Section>> {
        static LAST: Mutex<(String, Vec<Section>)> = Mutex::new((String::new(), Vec::new()));
        let mut last = lock(&LAST);
        if last.0 != text {
            *last = (text.to_owned(), self.sections_in(text)?);
        }
        Ok(last.1.clone())
    }

    fn sections_in(&self, text: &str) -> Result<Vec<Section>> {
        let git = self.git("config").args(["--no-includes", "--file", "-", "--list", "-z"]);
        let output = git.input(without_bom(text)).output()?;
        if !output.succeeded() {
            let said = output.complaint().replace("standard input", GITMODULES);
            let odd = text.lines().enumerate().find_map(|(at, line)| {
                let name = first_confusable(without_bom(line).split(['#', ';']).next()?)?;
                Some(format!(" (line {} has {name})", at + 1))
            });
            return Err(Error::invalid(format!(
                "git cannot read {GITMODULES}{}",
                odd.unwrap_or_default()
            ))
            .detail(Visibility::Public.text(said))
            .hint("each line is a `[submodule \"NAME\"]` heading or `key = value`"));
        }
        let mut sections: IndexMap<String, Section> = IndexMap::new();
        for record in records(&output.stdout) {
            let Some((key, value)) = record.split_once('\n') else { continue };
            let Some((name, field)) =
                key.strip_prefix("submodule.").and_then(|k| k.rsplit_once('.'))
            else {
                continue;
            };
            let section = sections.entry(name.to_owned()).or_default();
            name.clone_into(&mut section.name);
            match field {
                "path" => section.path = Some(value.to_owned()),
                "url" => section.url = Some(value.to_owned()),
                "branch" => section.branch = Some(value.to_owned()),
                "update" => section.update = Some(value.to_owned()),
                "shallow" => section.shallow = git2::Config::parse_bool(value).ok(),
                _ => {}
            }
        }
        Ok(sections.into_values().collect())
    }
}

/// Git drops the comment after a value that it replaces, and this puts it back.
fn with_comment_of(before: &str, after: String, old_value: Option<&str>) -> String {
    let restore = || {
        let (old, new) = before.lines().zip(after.lines()).find(|(old, new)| old != new)?;
        let comment = old.split_once('=')?.1.split_once(old_value?)?.1.trim_start_matches('"');
        let end = new.as_ptr().addr() - after.as_ptr().addr() + new.len();
        let is_comment = comment.trim_start().starts_with(['#', ';']);
        is_comment.then(|| [&after[..end], comment, &after[end..]].concat())
    };
    restore().unwrap_or(after)
}
