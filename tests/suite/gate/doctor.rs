//! `doctor`, on the gate's machine.

use crate::support::Single;

#[test]
fn doctor_names_what_the_machine_lacks_and_not_what_a_build_makes() {
    let Single { app, sandbox, .. } = Single::new();
    let policy = format!(
        "[gate.models]\n'b.gguf' = {{ sha256 = '{}' }}\n\
         [gate.builds.cpu]\nsteps = [['no-such-compiler'], ['sh', '-c', 'true']]\n\
         [gate.checks.a]\nkind = 'script'\nrun = ['{{build}}/made', '{{models}}/{{model}}']\n\
         matrix = {{ model = ['a.gguf', 'b.gguf', 'c.gguf'], device = ['CPU', 'Odd0'] }}\n",
        "0".repeat(64)
    );
    app.write("pins.toml", policy);
    ["a", "b"].iter().for_each(|name| app.write(&format!("../models/{name}.gguf"), "weights"));
    sandbox.keep_only_on_path(&["git", "sh"]);
    app.run("doctor --only machine").rule("models", "cannot-tell").says("--models DIR");
    let run = app.run_in_vain("doctor --only machine --models ../models", 1);
    let run = run.says("`no-such-compiler` is missing").never_says("made").never_says("a.gguf");
    let run = run.says("b.gguf has the sha256").says("c.gguf is not in the models folder");
    run.says("Odd0: no device file is known")
        .says("install ccache")
        .says(" free")
        .never_says("token");
}
