//! Headers against the code that includes or binds them.

use super::Dependent;

pub const HEADER: &str = "include/lib/api.h";
pub const MAIN: &str = "#include <lib/api.h>\nint main(void) {\n    return lib_open(1);\n}\n";

#[test]
fn a_finding_has_our_lines_its_commit_and_the_last_safe_one() {
    let it = Dependent::new(&[(HEADER, "int lib_open(int a);\n")], &[("main.c", MAIN)]);
    it.upstream("Rename a parameter", &[(HEADER, "int lib_open(int b);\n")]);
    assert_eq!(it.findings(), [""; 0]);
    let safe = it.lib.change("Write docs");
    let cause = it.upstream("Rename it", &[(HEADER, "int lib_start(int b);\n")]);
    it.upstream("Add more", &[(HEADER, "int lib_start(int b);\nint lib_stop(void);\n")]);
    let finding = &it.app.run("impact lib --json").exits(1).json()["findings"][0];
    assert_eq!(finding["used_at"][0], "main.c:3");
    assert_eq!(finding["commit"], *cause);
    assert_eq!(finding["pin"], "lib");
    it.app
        .run_in_vain("impact lib", 1)
        .says("lib_open is gone")
        .says(&format!("bump lib --to {safe}"));
    it.app.run_in_vain(&format!("impact lib --to {safe}"), 0).says("nothing that we use changes");
}

#[test]
fn only_the_headers_that_our_includes_reach_count() {
    let theirs = [
        (HEADER, "#include \"types.h\"\n"),
        ("include/lib/types.h", "int lib_open(int);\n"),
        ("util.h", "int lib_own(void);"),
    ];
    let ours = [
        ("src/all.h", "#include \"../lib/include/lib/api.h\"\n#include \"util.h\"\n"),
        ("src/util.h", "int lib_own(void);\n"),
        ("src/a.c", "#include \"all.h\"\nint a(void) { return lib_open(lib_own()); }\n"),
        ("other/b.c", "int b(void) { return lib_open(1, 2); }\n"),
    ];
    let it = Dependent::new(&theirs, &ours);
    it.upstream(
        "Move it",
        &[
            ("include/lib/types.h", "\n"),
            ("include/lib/open.h", "int lib_open(int);\n"),
            ("util.h", "\n"),
        ],
    );
    assert_eq!(it.findings(), ["breaks function lib_open"]);
    it.upstream("Include it", &[(HEADER, "#include <lib/open.h>\n")]);
    assert_eq!(it.findings(), [""; 0]);
    it.lib.git(&format!("mv {HEADER} include/lib/all.h"));
    it.lib.commit("Rename the header");
    assert!(it.findings().iter().any(|it| it.starts_with("breaks header")));
}

#[test]
fn a_header_that_cannot_be_read_is_never_taken_for_no_change() {
    for text in ["int lib_open(int); struct open {\n".to_owned(), "/* big */".repeat(500_000)] {
        let it = Dependent::new(&[(HEADER, "int lib_open(int);\n")], &[("main.c", MAIN)]);
        it.upstream("Change it", &[(HEADER, &text)]);
        assert!(it.findings().contains(&format!("look header {HEADER}")));
    }
}

#[test]
fn bindings_in_python_and_rust_need_no_include() {
    let header = |fields: &str| format!("struct lib_params {{ {fields} int size; }};\n");
    let ours = [
        (
            "b.py",
            "import ctypes\nclass lib_params(ctypes.Structure):\n    _fields_ = [('use_map', ctypes.c_bool), ('size', ctypes.c_int)]\n",
        ),
        ("build.rs", "fn main() { bindgen::builder(); }\n"),
        ("wrapper.h", "#include \"lib/api.h\"\n"),
        (
            "lib.rs",
            "struct P<'a> { raw: sys::lib_params }\nfn set(p: &mut P) { p.raw.use_map = true; p.use_map(); }\n",
        ),
    ];
    let it = Dependent::new(&[(HEADER, &header("bool use_map;"))], &ours);
    it.upstream("Drop a field", &[(HEADER, &header(""))]);
    assert_eq!(it.findings(), ["breaks member lib_params::use_map", "breaks layout lib_params"]);
}

#[test]
fn a_file_of_the_pin_that_the_build_names_must_stay_where_it_is() {
    let build = "add_executable(app main.c lib/a.c)\n# lib/b.c is not needed\n";
    let it =
        Dependent::new(&[("a.c", "int a;\n"), ("b.c", "int b;\n")], &[("CMakeLists.txt", build)]);
    it.lib.git("rm --quiet a.c b.c");
    it.upstream("Move the sources", &[("src/a.c", "int a;\n")]);
    assert_eq!(it.findings(), ["breaks path a.c"]);
}

#[test]
fn a_nested_submodule_that_moves_is_part_of_the_pin() {
    let it = Dependent::new(&[(HEADER, "int lib_open(int a);\n")], &[("main.c", MAIN)]);
    let inner = it.sandbox.remote("org/inner");
    inner.write(HEADER, "int lib_open(int a);\n");
    inner.commit("Take the header over");
    it.lib.git(&format!("rm --quiet {HEADER}"));
    it.lib.add_submodule("inner", &inner);
    it.lib.commit("Give the header away");
    assert_eq!(it.findings(), [""; 0]);

    inner.write(HEADER, "int lib_start(int a);\n");
    let renamed = inner.commit("Rename");
    let link = |commit: &str| {
        it.lib.git(&format!("update-index --cacheinfo 160000,{commit},inner"));
        it.lib.git("commit --quiet --message Move");
    };
    link(&renamed);
    assert_eq!(it.findings(), ["breaks function lib_open"]);
    link(&"1".repeat(40));
    assert!(it.findings().contains(&"look path inner".to_owned()));
}

#[test]
fn a_header_that_the_remote_lacks_is_a_look_and_hides_no_other_finding() {
    const LARGE: &str = "include/lib/large.h";
    let main = format!("#include <lib/large.h>\n{MAIN}");
    let theirs = [(HEADER, "int lib_open(int a);\n"), (LARGE, "int one;\n")];
    let it = Dependent::new(&theirs, &[("main.c", &main)]);
    it.upstream("Change both", &[(HEADER, "int lib_start(int a);\n"), (LARGE, "int two;\n")]);
    let blob = it.lib.git(&format!("rev-parse HEAD:{LARGE}"));
    let objects = it.lib.folder.join(it.lib.git("rev-parse --git-path objects"));
    std::fs::remove_file(objects.join(&blob[..2]).join(&blob[2..])).unwrap();
    let findings = it.findings();
    assert!(findings.contains(&format!("look header {LARGE}")), "{findings:?}");
    assert!(findings.iter().any(|it| it.ends_with("lib_open")), "{findings:?}");
}
