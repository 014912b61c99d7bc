//! A stateful stand-in for GitHub on loopback: its API, and git over HTTP, on a real bare
//! repository. A request or reply that GitHub's OpenAPI description forbids fails the test.

mod commits;
mod description;
mod expression;
mod git_http;
mod history;
mod hosted;
mod operations;
mod proxy;
mod releases;
mod runner;
mod server;
mod small;
mod state;

use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use nix::unistd::Pid;

pub use commits::SIGNER;
pub use git_http::basic;
pub use hosted::Hosted;
pub use proxy::Proxy;
pub use releases::{Asset, Release};
pub use runner::Event;
pub use server::{Fault, Seen};
pub use small::Small;
pub use state::{Branches, Comment, Issue, State, Status};

use super::{Sandbox, TestRepo};
use server::{Host, Kill, Server};

pub struct GitHub {
    /// The bare repository.
    pub origin: TestRepo,
    /// `http://127.0.0.1:PORT`
    pub url: String,
    pub api_url: String,
    listeners: [Arc<tiny_http::Server>; 3],
    server: Arc<Mutex<Server>>,
}

impl GitHub {
    pub const REPOSITORY: &str = "onebit/engine";
    /// A machine user, and its personal token.
    pub const BOT: &str = "pin-bot";
    pub const BOT_TOKEN: &str = "ghp_personalTokenOfTheMachineUser";
    /// A workflow's own identity. Its token may write what is named after each `+`.
    pub const ACTIONS: &str = "github-actions[bot]";
    pub const READ_TOKEN: &str = "ghs_workflowToken";
    pub const ACTIONS_TOKEN: &str = "ghs_workflowToken+contents+issues+pull-requests+statuses";

    /// As github.com, which the sandbox's git finds in a folder. Sets no variable.
    pub fn start(sandbox: &Sandbox) -> GitHub {
        GitHub::listen(sandbox, "")
    }

    /// As an Enterprise Server: git over HTTP, and the API under `/api/v3`.
    pub fn enterprise(sandbox: &Sandbox) -> GitHub {
        sandbox.set_env("GIT_ALLOW_PROTOCOL", "file:http");
        GitHub::listen(sandbox, "/api/v3")
    }

    fn listen(sandbox: &Sandbox, prefix: &str) -> GitHub {
        let description = description::DESCRIPTION.as_ref().unwrap_or_else(|why| panic!("{why}"));
        let hosts = [Host::Api, Host::Uploads, Host::Storage];
        let listeners = hosts.map(|_| Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap()));
        let [url, uploads, storage] =
            listeners.each_ref().map(|it| format!("http://{}", it.server_addr()));
        let mut server = Server { origin: url.clone(), prefix: prefix.into(), ..Server::default() };
        server.storage_origin = storage;
        let state = &mut server.state;
        state.own_releases.upload_origin = format!("{uploads}{prefix}");
        state.remotes = sandbox.path("remotes");
        state.repository = GitHub::REPOSITORY.into();
        state.server_url =
            if prefix.is_empty() { "https://github.com".into() } else { url.clone() };
        let origin = TestRepo {
            sandbox: sandbox.clone(),
            folder: state.folder(GitHub::REPOSITORY),
            url: format!("{}/{}.git", state.server_url, GitHub::REPOSITORY),
        };
        std::fs::create_dir_all(&origin.folder).unwrap();
        origin.git("init --quiet --bare --template=");
        origin.git("config receive.hideRefs refs/pull");

        let server = Arc::new(Mutex::new(server));
        for (host, listener) in hosts.into_iter().zip(listeners.clone()) {
            let shared = server.clone();
            std::thread::spawn(move || {
                for request in listener.incoming_requests() {
                    shared.lock().unwrap().serve(description, host, request);
                }
            });
        }
        GitHub { origin, api_url: format!("{url}{prefix}"), url, listeners, server }
    }

    fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    pub fn server_url(&self) -> String {
        self.server().state.server_url.clone()
    }

    fn everything(&self) -> Vec<Issue> {
        let state = &mut self.server().state;
        state.follow_branches();
        state.issues.clone()
    }

    /// Open and closed, oldest first.
    pub fn pulls(&self) -> Vec<Issue> {
        self.everything().into_iter().filter(|issue| issue.pull.is_some()).collect()
    }

    pub fn issues(&self) -> Vec<Issue> {
        self.everything().into_iter().filter(|issue| issue.pull.is_none()).collect()
    }

    #[track_caller]
    pub fn pull(&self, number: usize) -> Issue {
        self.everything().remove(number - 1)
    }

    pub fn comments(&self, number: usize) -> Vec<Comment> {
        self.server().state.comments.iter().filter(|it| it.issue == number).cloned().collect()
    }

    /// Oldest first.
    pub fn statuses(&self, sha: &str) -> Vec<Status> {
        self.server().state.statuses.iter().filter(|it| it.sha == sha).cloned().collect()
    }

    /// Every request since the last call.
    pub fn take_requests(&self) -> Vec<Seen> {
        std::mem::take(&mut self.server().seen)
    }

    /// The operations since the last call that could change something.
    pub fn take_writes(&self) -> Vec<String> {
        let writes = |seen: &Seen| seen.method != "GET" && seen.operation != "git";
        self.take_requests().into_iter().filter(writes).map(|seen| seen.operation).collect()
    }

    /// The next `times` calls of an operation, named as in GitHub's description, meet `fault`.
    pub fn fail(&self, operation: &str, times: usize, fault: Fault) {
        self.server().faults.extend(vec![(operation.to_owned(), fault); times]);
    }

    pub fn recover(&self) {
        self.server().faults.clear();
    }

    pub fn release(&self, repository: &str, tag: &str) {
        self.server().state.releases.insert(repository.into(), tag.into());
    }

    /// The repository's own, drafts included, oldest first.
    pub fn releases(&self) -> Vec<Release> {
        self.server().state.own_releases.all.clone()
    }

    /// Runs a command, and kills it after some steps. Each request has two: its work, and its reply.
    pub fn kill_after(&self, steps: usize, command: &mut Command) -> ExitStatus {
        let mut server = self.server();
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let process = Pid::from_raw(child.id().cast_signed());
        server.kill = Some(Kill { after: steps, process });
        drop(server);
        let status = child.wait().unwrap();
        self.server().kill = None;
        status
    }

    /// For the repository's settings.
    pub fn with_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.server().state)
    }

    pub fn leave_mergeable_unknown(&self) {
        self.server().state.mergeable_unknown = true;
    }

    /// A person opens a pull request against `main`, from this repository or from a fork.
    pub fn open_pull(&self, author: &str, repository: &str, branch: &str) -> usize {
        let (head, head_repo) = (branch.into(), repository.into());
        let pull = Some(Branches { head, head_repo, base: "main".into(), ..Branches::default() });
        let (author, title) = (author.into(), branch.into());
        self.server().state.open(Issue { author, title, pull, ..Issue::default() })
    }

    pub fn open_issue(&self, author: &str, title: &str, body: &str) -> usize {
        let (author, title, body) = (author.into(), title.into(), body.into());
        self.server().state.open(Issue { author, title, body, ..Issue::default() })
    }

    pub fn comment(&self, number: usize, author: &str, body: &str) {
        self.server().state.comment(number, author, body);
    }

    /// What a person does on the web page.
    pub fn edit(&self, number: usize, change: impl FnOnce(&mut Issue)) {
        let state = &mut self.server().state;
        state.follow_branches();
        change(&mut state.issues[number - 1]);
    }

    pub fn label(&self, number: usize, label: &str) {
        self.server().state.add_label(number, label);
    }

    /// Removes the label and adds it again.
    pub fn relabel(&self, number: usize, label: &str) {
        self.edit(number, |issue| issue.labels.retain(|it| it != label));
        self.label(number, label);
    }

    pub fn review(&self, number: usize, reviewer: &str, state: &str) {
        self.server().state.history.review(number, reviewer, state);
    }

    /// What an outside CI service does.
    pub fn report(&self, sha: &str, context: &str, state: &str) {
        self.server().state.statuses.push(Status {
            sha: sha.into(),
            author: "ci".into(),
            context: context.into(),
            state: state.into(),
            description: String::new(),
            target_url: None,
        });
    }

    pub fn close(&self, number: usize) {
        self.edit(number, |it| (it.open, it.closed_by) = (false, Some("maintainer".into())));
    }

    /// The commit that a `pull_request` workflow checks out, at `refs/pull/N/merge`.
    pub fn trial_merge(&self, number: usize) -> String {
        let Branches { base, head_sha, .. } = self.pull(number).pull.unwrap();
        let tree = self.origin.git(&format!("merge-tree --write-tree {base} {head_sha}"));
        let merge =
            self.origin.git(&format!("commit-tree {tree} -p {base} -p {head_sha} -m Merge"));
        self.origin.git(&format!("update-ref refs/pull/{number}/merge {merge}"));
        merge
    }

    pub fn merge(&self, number: usize) {
        let (merge, base) = (self.trial_merge(number), self.pull(number).pull.unwrap().base);
        self.origin.git(&format!("update-ref refs/heads/{base} {merge}"));
        self.close(number);
        self.edit(number, |issue| {
            let pull = issue.pull.as_mut().unwrap();
            pull.merged = true;
            pull.merge_commit = Some(merge);
        });
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.listeners.iter().for_each(|listener| listener.unblock());
        if !std::thread::panicking() {
            let violations = self.server().violations.join("\n");
            assert!(violations.is_empty(), "against GitHub's description:\n{violations}");
        }
    }
}
