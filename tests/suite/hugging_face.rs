//! Models on a stand-in for Hugging Face's Hub.

mod access;
mod download;
mod gate;
mod templates;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::hub::Hub;
use crate::support::{Sandbox, TestRepo};

const TABLE: &str = "[pins.models]\neach = { path = 'models.json', revision = '/commit', \
                     files = '/files', url = 'https://huggingface.co/{key}' }\n";

/// A repository whose table `models` has the entry `acme/m`, which lists `w/m.safetensors` and
/// `config.json`.
struct Rig {
    hub: Hub,
    model: TestRepo,
    app: TestRepo,
}

impl Rig {
    fn new() -> Rig {
        let sandbox = Sandbox::new();
        let hub = Hub::start(&sandbox);
        let model = hub.model("acme/m");
        model.write("config.json", "{}");
        model.write_large("w/m.safetensors", weights("first"));
        model.commit("First");
        let app = sandbox.repo("app");
        app.write("pins.toml", TABLE);
        let rig = Rig { hub, model, app };
        rig.list(json!({
            "config.json": { "oid": rig.model.git("rev-parse HEAD:config.json"), "size": 2 },
            "w/m.safetensors": { "oid": sha256(weights("first")), "size": 100_000 },
        }));
        rig
    }

    /// Commits the entry at the model's tip, with these files.
    fn list(&self, files: Value) {
        let entries = json!({ "acme/m": { "commit": self.model.head(), "files": files } });
        self.app.write("models.json", format!("{entries:#}\n"));
        self.app.commit("List the files");
    }
}

fn weights(word: &str) -> Vec<u8> {
    word.bytes().cycle().take(100_000).collect()
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
