//! The `registry` commands.

mod census;
mod hook;
mod index;

use insta::assert_snapshot;

use crate::support::{World, without_ids};

const SIGNIFICANT: &str = "registry/significant.json";

/// Commits llama.cpp's work tree, and stages that commit as the pin.
fn repin(world: &World) {
    world.engine.link(World::LLAMA, &world.llama.commit("Change the converter"));
}

fn with_otters() -> World {
    let world = World::new();
    let llama = &world.llama;
    llama.replace(
        "gguf-py/gguf/constants.py",
        "\"clip\",",
        "\"clip\",\n    MODEL_ARCH.OTTER: \"otter\",",
    );
    llama.replace(
        "src/llama-arch.cpp",
        "    { LLM_ARCH_UNKNOWN",
        "    { LLM_ARCH_OTTER, \"otter\" },\n    { LLM_ARCH_UNKNOWN",
    );
    llama.replace("conversion/__init__.py", "{\n", "{\n    \"Heir\": \"animals\", \"Sea\": \"animals\", \"Fickle\": \"animals\", \"Astray\": \"qwen\",\n");
    llama.write(
        "conversion/animals.py",
        r#"open("ran", "w")
# @ModelBase.register("InAComment")
"""@ModelBase.register("InAString")"""
@ModelBase.register(
    "Heir",  # inherits across files
    'Unlisted', "Ast" "ray",
)
class HeirModel(Mixin, LlamaModel): pass
@ModelBase.register("Sea")
class OtterModel(ModelBase):
    model_arch = gguf.MODEL_ARCH.OTTER
@ModelBase.register("Vision")
class VisionModel(ModelBase):
    model_arch = gguf.MODEL_ARCH.MMPROJ
@ModelBase.register("Fickle")
class FickleModel(HeirModel):
    def __init__(self):
        self.model_arch = gguf.MODEL_ARCH.QWEN3 if self.moe else gguf.MODEL_ARCH.ZAMBA2
"#,
    );
    repin(&world);
    world
}

#[test]
fn the_bytes_are_those_of_pythons_json_dumps() {
    let world = with_otters();
    let engine = &world.engine;
    engine.write(World::REGISTRY, "{\"about\": \"é 🦦 \\\"/\\t\\u007f\"}");
    engine.replace("pins.toml", "{ Qwen3", "{ aOnlyNpu = \"a\", Qwen3");
    assert_snapshot!("build", engine.run("registry build"));
    let text = engine.read(World::REGISTRY);
    assert_snapshot!("bytes", without_ids(&text));
    assert!(text.ends_with("\n}\n") && !text.contains('\r'));
    assert!(!engine.folder.join("ran").exists());
}

#[test]
fn explain_gives_the_place_the_inheritance_and_each_backends_reason() {
    let world = with_otters();
    let names = [
        "Fickle",
        "Sea",
        "Unlisted",
        "Astray",
        "Qwen3ForCausalLM",
        "Vision",
        "LamaForCausalLM",
        "xyz",
    ];
    let runs = names.map(|name| world.engine.run(&format!("registry explain {name}")).to_string());
    assert_snapshot!("explain", without_ids(runs.join("\n")));
}

#[test]
fn a_one_file_converter_counts_and_a_package_that_it_never_imports_is_named() {
    let world = World::new();
    world.llama.write(
        "convert_hf_to_gguf.py",
        "@Model.register(\"Old\")\nclass OldModel(Model):\n    model_arch = gguf.MODEL_ARCH.LLAMA\n",
    );
    world.llama.write("src/llama-model.cpp", "// no mapping yet");
    repin(&world);
    let built = world.engine.run("registry build --json").exits(0).json();
    assert_eq!(built["counts"]["hrx"], 5);
    assert_eq!(built["warnings"][0]["architectures"].as_array().unwrap().len(), 4);
    world
        .engine
        .run("registry explain Zamba2ForCausalLM")
        .says("never imports conversion/zamba.py");
}

#[test]
fn a_moved_pin_or_an_edited_pin_line_is_a_finding() {
    let world = World::new();
    let (engine, old) = (&world.engine, world.llama.head());
    world.move_upstream();
    engine.link(World::LLAMA, &world.llama.head());
    for command in ["registry check-pins --offline", "registry --check-pins", "registry --check"] {
        engine.run_in_vain(command, 1).says("run `registry build`");
    }
    engine.replace(World::REGISTRY, &old, &world.llama.head());
    engine.run_in_vain("registry build --check", 1).says("lacks Zamba2_VLForConditionalGeneration");
    engine.run("registry").exits(0).says("wrote");
    engine.run("-q registry --check").exits(0);
    engine.run("registry --check-pins").exits(0);
}

#[test]
fn out_writes_the_same_bytes_elsewhere_even_over_an_empty_file() {
    let World { engine, .. } = World::new();
    engine.replace(World::REGISTRY, "do not edit", "ours");
    engine.write("from-mktemp", "");
    for (command, file) in [("registry", "new/a.json"), ("registry build", "from-mktemp")] {
        engine.run(&format!("{command} --out {file}")).exits(0);
        assert_eq!(engine.read(file), engine.read(World::REGISTRY));
    }
    engine.run_in_vain("registry --check --out absent.json", 1);
}

#[test]
fn a_registry_in_conflict_can_be_deleted_and_built() {
    let World { sandbox, engine, .. } = World::new();
    for switch in ["--create theirs", "main"] {
        engine.git(&format!("switch --quiet {switch}"));
        engine.replace(World::REGISTRY, "\"hrx\": 4", &format!("\"hrx\": {}", switch.len() + 1));
        engine.commit("Miscount");
    }
    sandbox.command("git", &engine.folder).args(["merge", "theirs"]).output().unwrap();
    engine.run_in_vain("registry build", 2).says("registry/architectures.json:7").says("delete it");
    std::fs::remove_file(engine.folder.join(World::REGISTRY)).unwrap();
    engine.run("registry build").exits(0).says("hrx 4");
}

#[test]
fn a_reviewed_class_with_a_row_needs_a_reason() {
    let World { engine, .. } = World::new();
    engine.run("registry check-gaps").exits(0).says("1 reviewed class compared");
    for (reason, code) in [("null", 1), ("true", 1), ("\" \"", 1), ("\"it is llama\"", 0)] {
        engine.write(
            SIGNIFICANT,
            format!("{{\"classes\": {{\"LlamaForCausalLM\": {{\"mapped_ok\": {reason}}}}}}}"),
        );
        engine.run("registry --check-gaps --offline").exits(code);
    }
    std::fs::remove_file(engine.folder.join(SIGNIFICANT)).unwrap();
    engine.run("registry check-gaps").exits(0).says("not-applicable");
    engine.run("registry build").exits(0);
}

#[test]
fn diff_compares_revisions_and_files() {
    let world = World::new();
    world.move_upstream();
    let engine = &world.engine;
    engine.write("old.json", engine.read(World::REGISTRY));
    engine.run("bump hrx").exits(0);
    let forward = engine.run("registry diff HEAD~");
    assert_snapshot!("diff", without_ids(&forward));
    assert_eq!(engine.run("registry diff old.json HEAD").stdout, forward.stdout);
    engine.run("registry diff HEAD HEAD~").exits(0).says("- Zamba2_VLForConditionalGeneration");
    engine.run("registry diff HEAD").exits(0).says("no change");
    engine.run("registry diff nowhere").exits(2).says("`nowhere`");
}

#[test]
fn broken_json_gets_its_file_and_line() {
    let world = World::new();
    world.move_upstream();
    let engine = &world.engine;
    for (path, check) in
        [(SIGNIFICANT, "registry check-gaps"), (World::REGISTRY, "registry check-pins")]
    {
        let good = engine.read(path);
        engine.write(path, "{\n \"about\": \"x\"\n \"classes\": {}\n}");
        engine.commit("Drop a comma");
        for command in [check, "registry build", "bump hrx"] {
            engine.run_in_vain(command, 2).says(&format!("{path}:3:2: expected `,` or `}}`"));
        }
        engine.write(path, format!("\u{feff}{}", good.trim_end().replace('\n', "\r\n")));
        engine.run(check).exits(0);
    }
    engine.run("registry --check").exits(0);
}

#[test]
fn a_source_past_a_limit_is_refused() {
    let world = World::new();
    let chain = "+1".repeat(1_700);
    for (source, fault) in [
        ("#".repeat((4 << 20) + 1), "4 MiB"),
        (format!("x = {}", "[".repeat(100_000)), "200 levels of nesting"),
        ((0..300).map(|depth| " ".repeat(depth) + "if x:\n").collect(), "200 levels of nesting"),
        (format!("x = 1{}", "+1".repeat(100_000)), "2000 operators"),
        (format!("x = {}1", "not ".repeat(100_000)), "2000 operators"),
        (format!("x = {}1", "lambda a, b: ".repeat(100_000)), "2000 operators"),
        (format!("x = a{}", ".b()".repeat(100_000)), "2000 operators"),
        (format!("x = {}1{}", "(".repeat(190), format!("{chain},)").repeat(190)), "2000 operators"),
        // Short files are parsed before they are held to the limits.
        (format!("x = {}{}", "[".repeat(16_000), "]".repeat(16_000)), "200 levels of nesting"),
        (format!("x = {}", "(".repeat(32_000)), "200 levels of nesting"),
        (format!("x = {}1", "-".repeat(32_000)), "2000 operators"),
        ("\n\nclass (:\n".to_owned(), ":3: this is not valid Python"),
    ] {
        world.llama.write("conversion/big.py", source);
        repin(&world);
        world.engine.run_in_vain("registry build", 2).says("conversion/big.py").says(fault);
    }
}

#[test]
fn a_source_within_the_limits_is_read() {
    let world = World::new();
    let source = [
        format!("a = {}1{}", "[".repeat(199), "]".repeat(199)),
        format!("b = {}1", "-".repeat(1_990)),
        format!("c = [{}]", "f(1 + 2), ".repeat(50_000)),
        "class A(B): pass\nclass B(A): pass\n@Model.register('Loop')\nclass C(A): pass".to_owned(),
    ];
    world.llama.write("conversion/big.py", source.join("\r\n"));
    repin(&world);
    world.engine.run("registry build").exits(0).says("architectures 4");
}

#[test]
fn with_no_policy_it_is_the_engines_generator() {
    let engine = World::new().engine;
    engine.git("rm --quiet pins.toml");
    engine.run("registry check-pins").exits(0);
    engine.run("registry").exits(0).says("hrx 4, npu 9");
    engine.run("registry --check").exits(0);
    engine.git(&format!("rm --quiet --cached {}", World::LLAMA));
    engine.run("registry").exits(2).says("no registry is configured");
}
