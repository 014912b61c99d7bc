//! The programs that a project runs to fetch something, as in `execute_process(COMMAND git clone …)`.

use super::syntax::Call;
use super::words::Word;
use crate::files::document::Document;
use crate::files::fetch::Fetch;
use crate::files::script;
use crate::files::traced::Traced;
use crate::files::variables::Value;

const RUNNERS: [&str; 5] = [
    "execute_process",
    "add_custom_command",
    "add_custom_target",
    "externalproject_add",
    "externalproject_add_step",
];
const FETCHERS: [&str; 3] = ["git", "curl", "wget"];

/// One such program with its arguments, or a change of folder before it.
pub(super) struct Line(Vec<Word>);

pub(super) fn may_fetch(document: &Document, call: &Call) -> bool {
    let words = call.arguments.iter().map(|argument| &document.text[argument.range.clone()]);
    let mut pairs = words.clone().zip(words.skip(1));
    RUNNERS.contains(&&*call.name)
        && pairs.any(|(keyword, program)| is_command(keyword) && fetcher(program).is_some())
}

pub(super) fn lines_of(words: &[Word]) -> Vec<Line> {
    let renamed = |word: &Word, text: &str| Word {
        raw: word.raw.clone(),
        values: Value::only(Traced::implied(text)),
    };
    let mut lines = Vec::from_iter(words.first().map(|it| Line(vec![renamed(it, "popd")])));
    for (at, keyword) in words.iter().enumerate() {
        let Some((first, rest)) = words[at + 1..].split_first() else { break };
        if keyword.text() == "WORKING_DIRECTORY" {
            lines.insert(1, Line(vec![renamed(keyword, "cd"), first.clone()]));
        } else if let Some(name) = fetcher(first.raw.text()).filter(|_| is_command(keyword.text()))
        {
            let arguments =
                rest.iter().take_while(|it| !it.is_keyword() || it.text().contains("HEAD"));
            lines
                .push(Line([renamed(first, name)].into_iter().chain(arguments.cloned()).collect()));
        }
    }
    lines
}

/// The lines of one file are read as one script, in which a checkout may follow its clone.
pub(super) fn fetches(lines: &[Line]) -> Vec<Fetch> {
    let scripts = lines.chunk_by(|one, other| one.path() == other.path());
    let words = |line: &Line| line.0.iter().map(|it| (it.raw.clone(), it.values.clone())).collect();
    scripts.flat_map(|lines| script::fetches_of(lines.iter().map(words))).collect()
}

impl Line {
    pub fn weight(&self) -> usize {
        self.0.iter().flat_map(|word| &word.values).map(|it| it.traced.weight()).sum()
    }

    fn path(&self) -> Option<&str> {
        self.0.first().map(|word| word.raw.path())
    }
}

fn is_command(keyword: &str) -> bool {
    keyword == "COMMAND" || keyword.ends_with("_COMMAND")
}

/// `program` is as it is written, such as `/usr/bin/git` or `${GIT_EXECUTABLE}`.
fn fetcher(program: &str) -> Option<&'static str> {
    let name = program.rsplit('/').next()?.trim_matches(['$', '{', '}']);
    let stem = name.split(['_', '.']).next()?;
    let is_program = stem == name || program.starts_with('$') || name.ends_with(".exe");
    FETCHERS.into_iter().find(|it| is_program && it.eq_ignore_ascii_case(stem))
}
