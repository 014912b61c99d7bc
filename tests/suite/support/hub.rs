//! A stand-in for Hugging Face's Hub on loopback: git, files, the API, and a second host for LFS.

mod routes;
mod wire;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Sandbox, TestRepo};

/// Who may read a model. Anyone may read one that has no entry.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The API lists it, and its files need the token.
    Gated,
    Private,
}

#[derive(Clone)]
pub enum Fault {
    /// Answers with this status and these headers.
    Refuse(u16, Vec<(&'static str, String)>),
    /// Hangs up after so many bytes of the body.
    CutAfter(usize),
    /// Sends the whole file for a range.
    IgnoreRange,
    /// Changes the body's last byte.
    Corrupt,
}

#[derive(Clone, Debug)]
pub struct Seen {
    /// Whether it came to the second host, which must never see a token.
    pub is_elsewhere: bool,
    pub url: String,
    /// The bearer token, or git's password.
    pub token: Option<String>,
    pub range: Option<String>,
    /// The length of the reply's body.
    pub sent: usize,
}

#[derive(Default)]
pub struct State {
    /// What `/api/models` lists, in this order. Only `limit` and `cursor` of the query count.
    pub listed: Vec<Value>,
    /// The most models on one page.
    pub page_size: usize,
    /// Whether the links to next pages lead to the second host.
    pub links_elsewhere: bool,
    pub access: BTreeMap<String, Access>,
    /// Each is used once, by the next request whose URL has that text.
    pub faults: Vec<(String, Fault)>,
    /// Before each reply.
    pub latency: Duration,
    pub seen: Vec<Seen>,
}

struct Server {
    /// The sandbox's folder.
    home: PathBuf,
    endpoint: String,
    elsewhere: String,
    state: Mutex<State>,
}

pub struct Hub {
    sandbox: Sandbox,
    server: Arc<Server>,
}

impl Hub {
    /// It may read every model.
    pub const TOKEN: &str = "hf_ReadsEveryModel0123456789";

    /// From now on, the sandbox reaches huggingface.co here, through `HF_ENDPOINT`.
    pub fn start(sandbox: &Sandbox) -> Hub {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let origin = |at: usize| format!("http://{}", listeners[at].local_addr().unwrap());
        let server = Arc::new(Server {
            home: sandbox.path(""),
            endpoint: origin(0),
            elsewhere: origin(1),
            state: Mutex::new(State { page_size: 2, ..State::default() }),
        });
        for (listener, is_elsewhere) in listeners.into_iter().zip([false, true]) {
            let server = Arc::clone(&server);
            wire::serve(listener, move |request| server.answer(request, is_elsewhere));
        }
        let settings = std::fs::read_to_string(sandbox.path(".gitconfig")).unwrap();
        let settings = settings.replace("insteadOf = https://huggingface.co/\n", "");
        std::fs::write(sandbox.path(".gitconfig"), settings).unwrap();
        sandbox.set_env("HF_ENDPOINT", &server.endpoint);
        sandbox.set_env("GIT_ALLOW_PROTOCOL", "file:http");
        Hub { sandbox: sandbox.clone(), server }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.server.state.lock().unwrap()
    }

    /// The address of the second host. It serves the same repositories.
    pub fn elsewhere(&self) -> &str {
        &self.server.elsewhere
    }

    pub fn fail(&self, part_of_url: &str, fault: Fault) {
        self.state().faults.push((part_of_url.to_owned(), fault));
    }

    /// The requests since this was last called.
    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.state().seen)
    }

    pub fn model(&self, id: &str) -> TestRepo {
        self.sandbox.model(id)
    }
}

impl Sandbox {
    /// A repository at `https://huggingface.co/ID`, with no commit yet.
    pub fn model(&self, id: &str) -> TestRepo {
        let model = self.remote(id);
        model.write(".gitattributes", "*.gguf filter=lfs\n*.safetensors filter=lfs\n");
        TestRepo { url: format!("https://huggingface.co/{id}"), ..model }
    }
}

impl TestRepo {
    /// Writes a pointer, and puts `content` in the repository's LFS store. Returns its SHA-256.
    pub fn write_large(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        let sha256 = hex::encode(Sha256::digest(&content));
        let size = content.as_ref().len();
        let pointer = format!(
            "version https://git-lfs.github.com/spec/v1\noid sha256:{sha256}\nsize {size}\n"
        );
        self.write(path, pointer);
        self.write(&format!(".git/{}", object_path(&sha256)), content);
        sha256
    }
}

fn object_path(sha256: &str) -> String {
    format!("lfs/objects/{}/{}/{sha256}", &sha256[..2], &sha256[2..4])
}
