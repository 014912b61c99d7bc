//! Why a git command failed. Its stderr is read here, once, and callers match on the result.

/// The causes that some caller acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitFailure {
    /// Our own disk is full.
    OutOfSpace,
    /// A checkout left a file out. Git exits 0 all the same.
    UnwrittenFile,
    /// The remote has no ref of that name.
    NoSuchRef,
    /// The remote doesn't have the object, or serves nothing by id.
    IdRefused,
    FilterRefused,
    ShallowRefused,
    /// The fetch brought a pack without an object that was asked for.
    IncompletePack,
    /// The remote can't read an object of its own.
    RemoteDamaged,
    /// The ref moved after we read it.
    StaleLease,
    /// The push needs objects that neither side has.
    MissingObjects,
    PushRejected,
    /// An HTTP remote wants other credentials.
    Unauthorized,
    /// An HTTP remote has no such repository, or hides it from us.
    NoSuchRepository,
    /// A mirror of the Hub lists the repository, and has nothing of it for git.
    NotServedToGit,
    /// An HTTP remote sent us elsewhere, and git was told not to follow.
    Redirected,
    RateLimited,
    /// The repository that git ran in is damaged, or has a stale lock file.
    Corrupt,
    /// Exit 1 and no message: "no", or a pattern that matches nothing.
    Silent,
    Other,
}

/// One line of stderr, without the prefixes that say who reports it.
struct Message<'a> {
    text: &'a str,
    is_from_remote: bool,
}

type Parser = fn(&Message<'_>) -> bool;

/// In order of precedence.
const PARSERS: [(Parser, GitFailure); 16] = [
    (is_out_of_space, GitFailure::OutOfSpace),
    (is_unwritten_file, GitFailure::UnwrittenFile),
    (is_no_such_ref, GitFailure::NoSuchRef),
    (is_filter_refused, GitFailure::FilterRefused),
    (is_shallow_refused, GitFailure::ShallowRefused),
    (is_id_refused, GitFailure::IdRefused),
    (is_stale_lease, GitFailure::StaleLease),
    (is_incomplete_pack, GitFailure::IncompletePack),
    (is_unauthorized, GitFailure::Unauthorized),
    (is_no_such_repository, GitFailure::NoSuchRepository),
    (is_redirected, GitFailure::Redirected),
    (is_rate_limited, GitFailure::RateLimited),
    (is_remote_damaged, GitFailure::RemoteDamaged),
    (is_missing_objects, GitFailure::MissingObjects),
    (is_push_rejected, GitFailure::PushRejected),
    (is_corrupt, GitFailure::Corrupt),
];

impl GitFailure {
    /// `None` for a command that succeeded.
    pub(super) fn parse(code: Option<i32>, stderr: &str) -> Option<GitFailure> {
        let messages: Vec<Message<'_>> = stderr.split(['\r', '\n']).map(Message::of).collect();
        if code == Some(0) {
            return messages.iter().any(is_unwritten_file).then_some(GitFailure::UnwrittenFile);
        }
        let known = PARSERS.into_iter().find(|(is_it, _)| messages.iter().any(is_it));
        let is_silent = code == Some(1) && stderr.trim().is_empty();
        Some(
            known.map_or(if is_silent { GitFailure::Silent } else { GitFailure::Other }, |it| it.1),
        )
    }
}

impl<'a> Message<'a> {
    fn of(line: &'a str) -> Message<'a> {
        const PREFIXES: [&str; 6] =
            ["remote:", "fatal:", "error:", "remote error:", "git upload-pack:", "upload-pack:"];
        let mut text = line.trim();
        while let Some(rest) = PREFIXES.iter().find_map(|prefix| text.strip_prefix(prefix)) {
            text = rest.trim_start();
        }
        Message { text, is_from_remote: line.starts_with("remote:") }
    }

    fn starts_with_any(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.text.starts_with(start))
    }

    /// Looks only at git's own words, since a URL or a path can contain any word.
    fn says_any(&self, phrases: &[&str]) -> bool {
        let own =
            self.text.split(' ').filter(|word| !word.contains('/') && !word.starts_with('\''));
        let own = own.collect::<Vec<_>>().join(" ");
        phrases.iter().any(|phrase| own.contains(phrase))
    }
}

/// `fatal: sha1 file '…' write error. Out of diskspace`
fn is_out_of_space(message: &Message<'_>) -> bool {
    !message.is_from_remote
        && (message.says_any(&[
            "No space left on device",
            "Out of diskspace",
            "Disk quota exceeded",
        ]) || ["could not write '", "couldn't write '"]
            .iter()
            .any(|it| message.text.contains(it)))
}

/// `error: unable to write file src/main.c`
fn is_unwritten_file(message: &Message<'_>) -> bool {
    !message.is_from_remote
        && message.starts_with_any(&["unable to write file", "unable to create file"])
}

/// `fatal: couldn't find remote ref refs/heads/next`
fn is_no_such_ref(message: &Message<'_>) -> bool {
    message.starts_with_any(&["couldn't find remote ref"])
}

/// `fatal: filter 'tree' not supported`, or `fatal: tree filter allows max depth 0, but got 1`
fn is_filter_refused(message: &Message<'_>) -> bool {
    message.starts_with_any(&[
        "filter ",
        "tree filter allows",
        "invalid filter-spec",
        "Invalid filter",
    ]) || message.starts_with_any(&["filtering capability", "unexpected line: 'filter "])
}

/// `fatal: dumb http transport does not support shallow capabilities`
fn is_shallow_refused(message: &Message<'_>) -> bool {
    message.says_any(&["does not support shallow"])
}

/// `fatal: git upload-pack: not our ref 1a2b…`, or from JGit, `want 1a2b… not valid`
fn is_id_refused(message: &Message<'_>) -> bool {
    message.says_any(&["not our ref", "request for unadvertised object"])
        || message.text.starts_with("want ") && message.text.ends_with("not valid")
}

/// `error: https://host/name did not send all necessary objects`
fn is_incomplete_pack(message: &Message<'_>) -> bool {
    message.says_any(&["did not send all necessary objects"])
}

/// `! [rejected]        1a2b… -> main (stale info)`
fn is_stale_lease(message: &Message<'_>) -> bool {
    message.text.starts_with("! [rejected]") && message.text.ends_with("(stale info)")
}

/// `remote: fatal: unable to read 1a2b…`
fn is_remote_damaged(message: &Message<'_>) -> bool {
    message.is_from_remote && message.starts_with_any(&["unable to read"])
}

/// `fatal: bad tree object 1a2b…`, or `! [remote rejected] 1a2b… -> main (unpacker error)`
fn is_missing_objects(message: &Message<'_>) -> bool {
    message.starts_with_any(&["bad tree object", "unable to read", "missing blob"])
        || message.text.ends_with("(unpacker error)")
}

/// `! [remote rejected] 1a2b… -> main (hook declined)`
fn is_push_rejected(message: &Message<'_>) -> bool {
    message.starts_with_any(&["! [rejected]", "! [remote rejected]"])
}

/// `fatal: could not read Username for 'https://host': terminal prompts disabled`
fn is_unauthorized(message: &Message<'_>) -> bool {
    message.starts_with_any(&["Authentication failed for", "could not read Username for"])
        || message.says_any(&["URL returned error: 401", "URL returned error: 403"])
}

/// `fatal: repository 'https://host/name/' not found`
fn is_no_such_repository(message: &Message<'_>) -> bool {
    message.text.starts_with("repository '") && message.text.ends_with("' not found")
}

/// `fatal: unable to access 'https://host/name/': The requested URL returned error: 307`
fn is_redirected(message: &Message<'_>) -> bool {
    message.says_any(&["URL returned error: 30"])
}

/// `error: RPC failed; HTTP 429 curl 22 The requested URL returned error: 429`
fn is_rate_limited(message: &Message<'_>) -> bool {
    message.says_any(&["URL returned error: 429"])
}

/// `fatal: bad object refs/followed/HEAD`, or `error: cannot lock ref '…': Unable to create '….lock'`
fn is_corrupt(message: &Message<'_>) -> bool {
    !message.is_from_remote
        && (message.says_any(&["is corrupt", "corrupt loose", "bad object", "bad config"])
            || message.says_any(&["index file", "cannot lock ref"])
            || message.starts_with_any(&["packfile ", "object file ", "unexpected line in "])
            || message.text.contains("/objects/pack/pack-")
            || message.text.starts_with("Unable to create '") && message.text.contains(".lock'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_message_gives_its_cause() {
        for (stderr, failure) in [
            ("fatal: couldn't find remote ref refs/heads/filter", GitFailure::NoSuchRef),
            ("fatal: remote error: filter 'tree' not supported", GitFailure::FilterRefused),
            ("fatal: Server does not support shallow clients", GitFailure::ShallowRefused),
            ("fatal: remote error: upload-pack: not our ref 1a2b", GitFailure::IdRefused),
            (" ! [rejected]  1a2b -> main (stale info)", GitFailure::StaleLease),
            (" ! [remote rejected] 1a2b -> main (unpacker error)", GitFailure::MissingObjects),
            (" ! [remote rejected] 1a2b -> main (hook declined)", GitFailure::PushRejected),
            ("fatal: write error: No space left on device", GitFailure::OutOfSpace),
            ("remote: fatal: write error: No space left on device", GitFailure::Other),
            ("fatal: bad object refs/followed/HEAD", GitFailure::Corrupt),
            (
                "fatal: packfile /c/objects/pack/pack-1a.pack does not match index",
                GitFailure::Corrupt,
            ),
            ("", GitFailure::Silent),
        ] {
            assert_eq!(GitFailure::parse(Some(1), stderr), Some(failure), "{stderr}");
        }
        assert_eq!(GitFailure::parse(Some(0), "warning: filtering not recognized by server"), None);
        assert_eq!(
            GitFailure::parse(Some(0), "error: unable to write file a"),
            Some(GitFailure::UnwrittenFile)
        );
    }

    #[test]
    fn words_in_a_url_are_not_taken_for_a_cause() {
        for name in ["bloom-filter", "shallow", "corrupt", "index file"] {
            let stderr = format!("fatal: '/srv/{name}.git' does not appear to be a git repository");
            assert_eq!(GitFailure::parse(Some(128), &stderr), Some(GitFailure::Other), "{name}");
        }
    }
}
