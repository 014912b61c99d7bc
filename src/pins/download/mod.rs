//! `download`: makes a folder hold a pin's files as they are at its commit, or says whether it does.

mod expected;
mod partial;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

pub use self::expected::{Expected, LocalState};
use self::partial::Partial;
use super::contents::Contents;
use super::listed::{Compared, ListedFile, RealFile};
use super::{Pin, Problem, Project, Unit};
use crate::base::text::{clip, size};
use crate::base::{Error, Exit, Kind, Result, Text, Visibility, progress};
use crate::git::{Cache, Content, Edit, Id, RepoPath, Snapshot};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Fetch,
    /// Writes nothing in the folder.
    Compare,
}

/// The result of `download`.
#[derive(Serialize)]
pub struct Download {
    pub files: Vec<FileRow>,
    pub problems: Vec<Problem>,
}

/// One file, or a pin whose files couldn't be listed.
#[derive(Serialize)]
pub struct FileRow {
    pub pin: String,
    /// Its path in the folder.
    pub file: Option<Text>,
    /// As the run leaves it. `None` if that is unknown.
    pub state: Option<LocalState>,
    pub downloaded: bool,
    pub error: Option<Error>,
}

/// The work for one pin.
struct Job<'a> {
    cache: &'a Cache,
    snapshot: &'a Snapshot,
    pin: &'a Pin,
    folder: &'a Path,
    /// What comes before a file's name in the folder.
    prefix: String,
    mode: Mode,
    /// Fetched once a file needs it, so that a correct folder needs no network.
    compared: OnceCell<Result<Vec<Compared>>>,
}

/// A file to look at.
struct Wanted {
    name: String,
    /// `None` where the pin lists no files.
    listed: Option<ListedFile>,
    expected: Expected,
}

impl Download {
    /// A name that stands for several pins gives each a folder of its own.
    pub fn run(project: &Project, name: &str, folder: &Path, mode: Mode) -> Result<Download> {
        let snapshot = with_unstaged_pins(project)?;
        let pins = project.pins(&snapshot)?;
        let cache = project.cache()?;
        let chosen = pins.all_called(name)?;
        let is_single = matches!(pins.unit(name), Ok(Unit::Pin(_)));
        let mut files = Vec::new();
        for pin in chosen {
            let prefix = if is_single { String::new() } else { format!("{}/", pin.name) };
            let compared = OnceCell::new();
            let job = Job { cache, snapshot: &snapshot, pin, folder, prefix, mode, compared };
            files.extend(job.run());
        }
        let is_entry = |problem: &&Problem| problem.table.as_deref() == Some(name);
        let problems = pins.problems.iter().filter(is_entry).cloned().collect();
        Ok(Download { files, problems })
    }

    pub fn exit(&self) -> Exit {
        let problems = self.problems.iter().map(Problem::exit);
        Exit::worst(self.files.iter().map(FileRow::exit).chain(problems))
    }
}

/// A user who has just edited a pin expects its files, and not those of the pin before.
fn with_unstaged_pins(project: &Project) -> Result<Snapshot> {
    let mut snapshot = project.repo.index()?;
    let config = project.config()?;
    let pins = project.pins(&snapshot)?;
    let lists = config.pins.values().flat_map(|table| &table.each).map(|each| &each.path);
    let places = pins.pins.iter().map(|pin| &pin.location).filter(|it| !it.is_gitlink());
    for path in BTreeSet::from_iter(lists.chain(places.map(|it| it.path()))) {
        if let Some(text) = snapshot.read_working(path)? {
            snapshot.apply(&Edit { path: path.clone(), content: Content::Text(text) })?;
        }
    }
    Ok(snapshot)
}

impl FileRow {
    pub fn exit(&self) -> Exit {
        match &self.error {
            Some(error) => error.exit(),
            None => Exit::finding_if(self.state != Some(LocalState::Correct)),
        }
    }
}

impl Job<'_> {
    fn run(&self) -> Vec<FileRow> {
        match self.cache.retry_if_damaged(|| self.fetch_wanted()) {
            Ok(wanted) => wanted.iter().map(|file| self.row_of(file)).collect(),
            Err(error) => vec![FileRow { error: Some(self.explained(error)), ..self.row() }],
        }
    }

    fn row(&self) -> FileRow {
        let pin = self.pin.name.clone();
        FileRow { pin, file: None, state: None, downloaded: false, error: None }
    }

    fn explained(&self, error: Error) -> Error {
        if self.mode == Mode::Compare && error.kind == Kind::Offline {
            let fault =
                "only its repository has the digests of its files, and --check asks no remote";
            return Error::new(Kind::Offline, fault).hint("run it once without --check");
        }
        error
    }

    fn fetch_wanted(&self) -> Result<Vec<Wanted>> {
        let mut wanted = Vec::new();
        for file in self.pin.fetch_known_files(self.cache, self.snapshot)? {
            self.place_of(&file.name)?;
            let expected = self.pin.fetch_expected(self.cache, self.snapshot, &file)?;
            wanted.push(Wanted { name: file.name.clone(), listed: Some(file), expected });
        }
        if !wanted.is_empty() {
            return Ok(wanted);
        }
        let remote = self.pin.remote(self.cache);
        let commit = self.pin.require_pinned(self.cache, self.snapshot)?;
        remote.fetch_content_of(commit)?;
        remote.fetch_trees(&[commit])?;
        let paths = remote.objects()?.files(commit, |_| true)?;
        let names: Vec<&str> = paths.iter().map(|(path, _)| &**path).collect();
        for (name, real) in names.iter().zip(RealFile::fetch_all(&remote, commit, &names)?) {
            if let Some(real) = real {
                let expected = Expected::of_real(&real);
                wanted.push(Wanted { name: (*name).to_owned(), listed: None, expected });
            }
        }
        Ok(wanted)
    }

    fn place_of(&self, name: &str) -> Result<RepoPath> {
        let place = name.parse::<RepoPath>().and_then(|it| format!("{}{it}", self.prefix).parse());
        place.map_err(|_| {
            Error::refused(format!(
                "`{}{}` is no path inside the folder",
                self.prefix,
                clip(name, 200)
            ))
            .hint("list it by its path in the pinned repository")
        })
    }

    fn row_of(&self, wanted: &Wanted) -> FileRow {
        // A listed name is in our own repository already.
        let visibility = match wanted.listed {
            Some(_) => Visibility::Public,
            None => self.pin.visibility(self.cache),
        };
        let file = Some(visibility.text(format!("{}{}", self.prefix, wanted.name)));
        let mut row = FileRow { file, ..self.row() };
        let done = progress::withheld_if(visibility, || self.settle(wanted, &mut row));
        row.error = done.err().map(|error| match (visibility, error.kind) {
            (Visibility::Private, Kind::System) => {
                Error::system("the disk failed us").detail(visibility.text(error.to_string()))
            }
            _ => error,
        });
        row
    }

    fn settle(&self, wanted: &Wanted, row: &mut FileRow) -> Result<()> {
        let place = self.place_of(&wanted.name)?;
        row.state = Some(wanted.expected.compare(self.cache.root(), &self.folder.join(&*place))?);
        if self.mode == Mode::Fetch && row.state != Some(LocalState::Correct) {
            self.download(wanted, &place)?;
            row.state = Some(LocalState::Correct);
            row.downloaded = true;
        }
        Ok(())
    }

    fn download(&self, wanted: &Wanted, place: &RepoPath) -> Result<()> {
        let remote = self.pin.remote(self.cache);
        let compare = || self.pin.fetch_compared_files(self.cache, self.snapshot, None);
        let compared = match self.compared.get_or_init(|| self.cache.retry_if_damaged(compare)) {
            Ok(compared) => compared,
            Err(error) => {
                let (commit, real) = self.listed_for_mirror(wanted).ok_or_else(|| error.clone())?;
                return self.save(wanted, place, &real, &Contents::without_git(&remote, commit));
            }
        };
        let own = compared.iter().filter(|it| it.listed.name == wanted.name);
        if let Some(flaw) = own.flat_map(|it| it.flaws(&self.pin.name)).next() {
            return Err(flaw);
        }
        let commit = self.pin.require_pinned(self.cache, self.snapshot)?;
        let real = self.pin.fetch_real(self.cache, self.snapshot, &wanted.name)?;
        self.save(wanted, place, &real, &Contents::of(&remote, commit))
    }

    /// Many mirrors of the Hub serve files and no git. A full listing is enough to verify those.
    fn listed_for_mirror(&self, wanted: &Wanted) -> Option<(Id, RealFile)> {
        let site = &self.cache.transport().hub;
        site.repository_of(&self.pin.source.url).filter(|_| site.is_mirror())?;
        Some((self.pin.written_commit(self.snapshot).ok()?, wanted.expected.as_real()?))
    }

    fn save(
        &self,
        wanted: &Wanted,
        place: &RepoPath,
        real: &RealFile,
        contents: &Contents<'_>,
    ) -> Result<()> {
        progress::note(&format!("downloading {place} ({})", size(real.size)));
        let mut partial = Partial::open(self.folder, place, real)?;
        partial.complete(contents, &wanted.name)?;
        if !wanted.expected.is_proven_by(real)
            && wanted.expected.compare(self.cache.root(), partial.path())? != LocalState::Correct
        {
            partial.empty()?;
            return Err(Error::refused("the pinned file doesn't have the digest that is listed")
                .hint("list its SHA-256, which `bump` keeps true"));
        }
        partial.rename(self.cache.root())
    }
}

impl Pin {
    /// Only a file that is listed without a digest needs the remote.
    pub fn fetch_expected(
        &self,
        cache: &Cache,
        snapshot: &Snapshot,
        file: &ListedFile,
    ) -> Result<Expected> {
        match Expected::of_listed(file) {
            Some(expected) => Ok(expected),
            None => Ok(Expected::of_real(&self.fetch_real(cache, snapshot, &file.name)?)),
        }
    }

    fn fetch_real(&self, cache: &Cache, snapshot: &Snapshot, name: &str) -> Result<RealFile> {
        let commit = self.require_pinned(cache, snapshot)?;
        RealFile::fetch_all(&self.remote(cache), commit, &[name])?.remove(0).ok_or_else(|| {
            Error::refused(format!("the commit {} has no file {}", commit.short(), clip(name, 200)))
                .hint("list the file that has taken its place, or take it off the list")
        })
    }
}
