//! Models on a stand-in for Hugging Face's Hub.

mod access;

use crate::support::hub::Hub;
use crate::support::{Sandbox, TestRepo};

/// A repository that pins the model `acme/m`, in `model.json`.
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
        model.write_large("m.safetensors", "first weights");
        let first = model.commit("First");
        let app = sandbox.repo("app");
        app.write("model.json", format!("{{\"revision\": \"{first}\"}}\n"));
        let table = "url = 'https://huggingface.co/acme/m'\n\
                     file = { path = 'model.json', json = '/revision' }";
        app.write("pins.toml", format!("version = 1\n[pins.m]\n{table}\n"));
        app.commit("Start");
        Rig { hub, model, app }
    }
}
