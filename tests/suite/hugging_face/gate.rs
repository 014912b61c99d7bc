//! The gate takes its models' digests from the pins.

use super::{Rig, weights};

#[test]
fn a_model_that_differs_from_its_pin_never_passes() {
    for model in ["/acme/m/w/m.safetensors", "/acme/m", ""] {
        let rig = Rig::new();
        let check =
            format!("[gate.checks.t]\nkind = 'script'\nrun = ['ls', '{{models}}{model}']\n");
        rig.app.append("pins.toml", &check);
        rig.app.commit("Add a gate");
        rig.app.run("download models ../out").exits(0);
        rig.app.run("gate run --models ../out").exits(0);

        rig.model.write_large("w/m.safetensors", weights("later"));
        rig.model.commit("Retrain");
        rig.app.run("bump models").exits(0);
        rig.app.run("gate run --models ../out").exits(2).says("differs from its pin acme/m");
        rig.app.run("download models ../out").exits(0);
        rig.app.run("gate run --models ../out").exits(0);
    }
}
