//! Where git really goes for a URL, and what is there.

use crate::base::Result;
use crate::git::transport::{REMOTE, unreachable};
use crate::git::{History, Id, RefName, Remote, Url};

/// A URL as written, and as `insteadOf` and `pushInsteadOf` rewrite it.
pub struct Route {
    written: Address,
    fetch: Address,
    push: Address,
}

/// A repository, however its URL is spelled.
#[derive(Clone, PartialEq)]
struct Address {
    host: Option<String>,
    path: Vec<String>,
}

impl Address {
    fn of(url: &Url) -> Address {
        let host = url.host().map(|host| {
            let host = host.trim_end_matches('.').to_lowercase();
            host.trim_start_matches("www.").trim_start_matches("ssh.").to_owned()
        });
        let on_disk = std::fs::canonicalize(url.for_git().trim_start_matches("file://"));
        let path = match on_disk.ok().filter(|_| host.is_none()) {
            Some(folder) => folder.to_string_lossy().to_lowercase(),
            None => url.slug().to_lowercase(),
        };
        let mut parts = Vec::new();
        for part in path.split('/').map(|part| part.trim_end_matches(".git")) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                name => parts.push(name.to_owned()),
            }
        }
        Address { host, path: parts }
    }
}

impl Route {
    pub fn meets(&self, other: &Route) -> bool {
        let theirs = [&other.written, &other.fetch, &other.push];
        [&self.written, &self.fetch, &self.push].iter().any(|ours| theirs.contains(ours))
    }

    /// Hosts don't count, since pushing through an SSH alias is common.
    pub fn pushes_elsewhere(&self) -> bool {
        self.fetch.path != self.push.path
    }
}

impl Remote {
    /// The route of `url`, under the settings with which this remote is reached. Asks no server.
    pub fn route_to(&self, url: &Url) -> Result<Route> {
        self.partial_clone().create()?;
        let git = self.transport().with_remote(self.partial_clone().git("remote").arg("-v"), url);
        let listed = git.text()?;
        let written = Address::of(url);
        let [fetch, push] = [" (fetch)", " (push)"].map(|role| {
            let lines = listed.lines().filter_map(|it| it.strip_prefix(REMOTE)?.strip_prefix('\t'));
            let found = lines.filter_map(|line| line.strip_suffix(role)?.parse().ok()).next();
            found.map_or(written.clone(), |url| Address::of(&url))
        });
        Ok(Route { written, fetch, push })
    }

    /// The names of the branches that have `commit` in their history.
    pub fn fetch_branches_with(&self, commit: Id) -> Result<Vec<RefName>> {
        self.partial_clone().create()?;
        let git = self.partial_clone().git("ls-remote").args([REMOTE, "refs/heads/*"]);
        let output = self.read_with(git, "listing")?;
        if !output.succeeded() {
            return Err(unreachable(self.url(), &output, self.visibility()));
        }
        let branch = |line: &str| {
            let (tip, name) = line.split_once("\trefs/heads/")?;
            Some((Id::parse(tip)?, name.parse().ok()?))
        };
        let (tips, names): (Vec<Id>, Vec<RefName>) =
            output.text().lines().filter_map(branch).unzip();
        let gone = self.fetch_commits(&tips)?;
        let objects = self.objects()?;
        let mut history = History::fetching(&objects);
        let mut found = Vec::new();
        for (tip, name) in tips.into_iter().zip(names) {
            if !gone.contains(&tip) && history.contains(tip, commit)? {
                found.push(name);
            }
        }
        Ok(found)
    }
}
