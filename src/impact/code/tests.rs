use std::sync::Arc;

use super::api::Api;
use super::compiled::Comparison;
use super::layouts::Headers;
use super::uses::{self, Language};
use super::{lexemes, parser, python, rust};
use crate::files::Document;
use crate::impact::finding::Finding;

fn api(text: &str) -> Api {
    Api::of([Arc::new(parser::parse(text))])
}

fn described(findings: &[Finding]) -> String {
    Vec::from_iter(findings.iter().map(|it| format!("{:?} {}", it.level, it.name))).join(", ")
}

/// What a change of `old` to `new` means for `code`.
fn compiled(old: &str, new: &str, code: &str) -> String {
    let (old, new, ours) = (api(old), api(new), api(code));
    let document = Document::new("a.cpp", code.to_owned());
    let found =
        uses::find(&document, &lexemes::read(code, |_| None), Language::C, &old.changed_in(&new));
    let comparison = Comparison { old: &old, new: &new, ours: &ours };
    let mut findings = comparison.findings(&found, |_| false);
    findings.extend(ours.all().filter_map(|own| comparison.judge_override(own)));
    findings.extend(ours.all().flat_map(|own| comparison.judge_subclass(own)));
    described(&findings)
}

#[test]
fn a_function_breaks_only_the_calls_that_no_longer_fit() {
    let call = "void run(ctx_t *c) { lib_f(c, g(1, 2)); }";
    let old = "struct ctx_t; struct model_t; API int lib_f(ctx_t *c, int n);";
    for (new, expected) in [
        ("API int lib_f(const struct ctx_t * renamed, int32_t);", ""),
        ("API long lib_f(ctx_t *c, size_t n, bool more = false);", ""),
        ("DEPRECATED(API int lib_f(ctx_t *c, int n), \"use g\");", ""),
        ("API DEPRECATED(int lib_f(ctx_t *c, int n), \"use g\");", ""),
        ("API int lib_f(ctx_t *); API int lib_f(ctx_t *, int);", ""),
        ("#define lib_f(...) lib_g(__VA_ARGS__)", ""),
        ("API int lib_g(ctx_t *c, int n); // lib_f", "Breaks lib_f"),
        ("API int lib_f(ctx_t *c, int n, bool more);", "Breaks lib_f"),
        ("API int lib_f(model_t *m, int n);", "Breaks lib_f"),
        ("API int lib_f(ctx_t *c, std::vector<int> n);", "Look lib_f"),
        ("int lib_f(ctx_t *c, int n);", "Look lib_f"),
        ("MAKE_FUNCTION(lib_f);", "Look lib_f"),
    ] {
        assert_eq!(
            compiled(old, &format!("struct ctx_t; struct model_t;\n{new}"), call),
            expected,
            "{new}"
        );
    }
}

#[test]
fn a_name_counts_only_where_it_is_the_pins() {
    let old = "int lib_f(int); int format(int); enum { LIB_A };\n#define LIB_M 1\nnamespace lib { int make_it(); }";
    for (code, expected) in [
        ("int a = LIB_A + LIB_M; // lib_f(1)", "Breaks LIB_A, Breaks LIB_M"),
        ("static int lib_f(int x) { return x; } int a = lib_f(1);", ""),
        ("void g(int format) { h(format); std::format(1); x.lib_f(1); }", ""),
        ("#if LIB_VERSION < 2\nint a = lib_f(1);\n#endif", "Look lib_f"),
        ("#if 0\nint a = lib_f(1);\n#endif", ""),
        ("int a = lib::make_it();", "Breaks make_it"),
        ("using namespace lib; int a = make_it();", "Breaks make_it"),
        ("int a = make_it();", ""),
    ] {
        assert_eq!(compiled(old, "namespace lib {}", code), expected, "{code}");
    }
}

#[test]
fn a_member_counts_only_on_its_own_class() {
    let around = |fields: &str| {
        format!(
            "struct inner {{ {fields} }}; class outer : public base {{ public: inner in; }}; inner make_inner();"
        )
    };
    let old = around("int id; float top_k; void run(int);");
    let new = around("std::string top_k; void run();");
    for (code, expected) in [
        ("void f(const inner &a) { g(a.id); }", "Breaks inner::id"),
        ("void f(std::unique_ptr<outer> o) { o->in.id = 1; }", "Breaks inner::id"),
        ("void f() { auto a = make_inner(); a.run(1); }", "Breaks inner::run"),
        (
            "struct job { inner in; int id; }; void f(job j) { j.id = j.in.top_k; }",
            "Look inner::top_k",
        ),
        ("inner a = { .id = 1 };", "Breaks inner::id"),
        ("void f(other o) { o.id = g().id; }", ""),
    ] {
        assert_eq!(compiled(&old, &new, code), expected, "{code}");
    }
}

#[test]
fn a_subclass_must_still_fit_its_base() {
    let old = "struct sink { virtual void put(int) = 0; };";
    let code = "struct ours : public sink { void put(int n) override {} };";
    assert_eq!(
        compiled(old, "struct sink { virtual void put(int, int) = 0; };", code),
        "Breaks sink::put"
    );
    let new = "struct sink { virtual void put(int) = 0; virtual void flush() = 0; };";
    assert_eq!(compiled(old, new, code), "Look sink::flush");
}

#[test]
fn headers_are_read_as_people_write_them() {
    let header = parser::parse(
        "LIB_BEGIN_NAMESPACE\n#ifdef A\nextern \"C\" {\n#else\nextern \"C++\" {\n#endif\n\
         typedef struct tag { int a, *b; union { int c; float d; }; char e[4]; void (*f)(int); } name, *handle;\n\
         template <class T = x<int>> class box final : public base<T> { int hidden; public: box(int v) : a{v}, b(v) {} \
         bool operator==(box) const { return 1; } static T g(std::map<int, int> m = {}) noexcept; };\n\
         enum class mode : int { h = 1 << 2, i }; using j = std::function<void(int)>;\n\
         LIB_PUBLIC(char *) k(void) __attribute__((pure)); ZEXTERN int ZEXPORT l OF((int a)); }",
    );
    let names: Vec<&str> = header.declarations.iter().map(|it| &*it.name).collect();
    assert_eq!(names.join(" "), "a b c d e f tag name handle box g box mode h i j k l");
    assert_eq!(header.fault, None);
    assert_eq!(header.declarations.iter().find(|it| it.name == "i").unwrap().value(), Some(5));
}

#[test]
fn bindings_must_have_the_new_layout_in_each_language() {
    let python = "import ctypes\nfrom ctypes import c_int, c_bool\nso = ctypes.CDLL('x')\nLIB_B = 1\nmodel_p = ctypes.c_void_p\n\
        class params(ctypes.Structure):\n  _fields_ = [('a', c_int), ('b', c_bool), ('c', c_bool)]\n\
        so.lib_f.argtypes = [model_p, c_int]\nso.lib_f.restype = c_int\n";
    let cffi = "import cffi\nffi.cdef('''enum { LIB_B = 1 }; struct params { int a; bool b, c; };\n\
        int lib_f(struct model *m, int n);''')";
    let rust = "pub const LIB_B: u32 = 1;\n#[repr(C)]\npub struct params { pub a: i32, b: bool, c: bool }\n\
        fn own<'a>() {}\nextern \"C\" { pub fn lib_f(m: *mut model, n: ::std::os::raw::c_int) -> i32; }";
    let read = |text: &str| python::read(&Document::new("a.py", text.to_owned())).unwrap();
    let old = "struct model; struct ctx; enum { LIB_A, LIB_B }; struct params { int a; bool b; bool c; };\n\
               API int lib_f(struct model *m, int n); API int lib_g(void);";
    for bindings in [read(python), read(cffi), rust::read(&Document::new("a.rs", rust.to_owned()))]
    {
        for (from, to, expected) in [
            ("int a;", "int32_t a;", ""),
            ("int n", "int32_t count", ""),
            ("int n", "uint32_t n", "Look lib_f"),
            ("int a;", "unsigned a;", "Look params"),
            ("bool b; ", "", "Breaks params"),
            ("bool b; bool c;", "bool c; bool b;", "Breaks params"),
            ("bool c", "bool renamed", "Look params"),
            ("int n", "int64_t n", "Breaks lib_f"),
            ("struct model *m", "struct ctx *c", "Breaks lib_f"),
            ("API int lib_f", "int lib_f", "Breaks lib_f"),
            ("LIB_A,", "", "Look LIB_B"),
        ] {
            let (before, after) = (api(old), api(&old.replace(from, to)));
            assert_eq!(
                described(&Headers { old: &before, new: &after }.findings(&bindings)),
                expected,
                "{to}"
            );
            // Bindings that are written for the new pin have nothing to fear from it.
            assert_eq!(
                described(&Headers { old: &after, new: &before }.findings(&bindings)),
                "",
                "{to}"
            );
        }
    }
}

#[test]
fn a_namespace_or_a_nested_type_that_is_gone_breaks_what_names_it() {
    let old =
        "namespace lib { namespace internal { int f(); } struct view { using unit = char; }; }";
    let new = "namespace lib { namespace detail { int f(); } struct view {}; }";
    for (code, expected) in [
        ("using namespace lib::internal;", "Breaks internal"),
        ("namespace internal { int g(); } int a = internal::g();", ""),
        ("using text = lib::view; text::unit a;", "Breaks view::unit"),
    ] {
        assert_eq!(compiled(old, new, code), expected, "{code}");
    }
}

#[test]
fn code_that_a_build_may_leave_out_is_only_a_look() {
    for (condition, expected) in [
        ("#ifdef _WIN32", "Look lib_f"),
        ("#if LIB_VERSION < 3", "Look lib_f"),
        ("#ifndef APP_H", "Breaks lib_f"),
        ("#ifdef __cplusplus", "Breaks lib_f"),
        ("#if 0", ""),
    ] {
        let code = format!("{condition}\nint a = lib_f();\n#endif\n");
        assert_eq!(compiled("int lib_f();", "", &code), expected, "{condition}");
    }
}

#[test]
fn classes_overloads_and_templates_break_as_they_would_for_a_compiler() {
    // Each row has the old header, the new one, our code, and the findings.
    let rows = r#"
        struct Conn { Conn(int); }; | struct Conn { Conn(int, int); }; | up::Conn c(1); | Breaks Conn
        struct Conn { Conn(int, int); }; | struct Conn { Conn(); }; | up::Conn c{1, 2}; | Breaks Conn
        struct Conn { Conn(); }; | struct Conn { Conn(int); }; | up::Conn c; | Look Conn
        struct Conn { Conn(int); }; | struct Conn { Conn(int, int = 0); }; | up::Conn c(1); |
        int parse(int); int parse(const char *); | int parse(int); | int a = up::parse("a"); | Breaks parse
        int parse(int); int parse(const char *); | int parse(int); | int a = up::parse(1); |
        int run(int); | int run(const char *); | int n; int a = up::run(n); | Breaks run
        int run(int); | void run(int); | using namespace up; int a = run(1); | Breaks run
        int run(int); | void run(int); | using namespace up; void f() { run(1); } |
        int run(const char *); | int run(char *); | int a = up::run(s); | Look run
        int run(int); | int run(int, int); | auto f = &up::run; | Look run
        int run(int); | namespace detail { int run(int); } | int a = up::run(1); | Look run
        int run(int); | inline namespace v2 { int run(int); } | int a = up::run(1); |
        struct C { int size(); }; | struct C {}; | auto c = up::C(); int a = c.size(); | Breaks C::size
        struct C { int size(); }; | struct C {}; | auto c = std::make_unique<up::C>(); int a = c->size(); | Breaks C::size
        struct C { int size(); }; | struct C { private: int size(); }; | up::C c; int a = c.size(); | Breaks C::size
        struct C { int size(); }; | struct C { int size; }; | up::C c; int a = c.size(); | Breaks C::size
        struct C { int get_n(); }; | struct C {}; | struct M : up::C { int f() { return get_n(); } }; | Breaks C::get_n
        struct C { static int make(); }; | struct C { int make(); }; | int a = up::C::make(); | Look C::make
        struct C { virtual void on(); }; | struct C { virtual void on() const; }; | struct M : up::C { void on() override; }; | Breaks C::on
        struct P { int a, b; }; | struct P { int a, z, b; }; | up::P p = {1, 2}; | Look P
        struct P { int a, b; }; | struct P { int a, b, z; }; | up::P p = {1, 2}; |
        struct P { int a, b; }; | struct P; | up::P p; | Look P
        enum Mode { FAST }; | enum Mode { MODES(X) }; | auto m = up::FAST; | Look FAST
        enum Mode { FAST }; | enum class Mode { FAST }; | auto m = up::FAST; | Breaks FAST
        template <class T> struct Vec {}; | template <class T, int N> struct Vec {}; | up::Vec<int> v; | Breaks Vec
        template <class T> struct Vec {}; | template <class T, int N = 1> struct Vec {}; | up::Vec<int> v; |"#;
    for row in rows.lines().skip(1) {
        let parts: Vec<&str> = row.split('|').map(str::trim).collect();
        let header = |index: usize| format!("namespace up {{ {} }}", parts[index]);
        assert_eq!(compiled(&header(0), &header(1), parts[2]), parts[3], "{row}");
    }
}

#[test]
fn a_header_that_no_compiler_would_take_has_a_fault() {
    for text in [
        "this is no C at all ?",
        "int a;\n/* int b;",
        "#if A\nint a;",
        "<<<<<<< HEAD\nint a;\n=======\nint b;",
        "i\0n\0t\0 a;",
        "int a = = 3;",
        "struct a { int b;",
    ] {
        assert!(parser::parse(text).fault.is_some(), "{text}");
    }
    assert_eq!(parser::parse("int a; /* b */\n/* c\n */\nLIB_END // d/*").fault, None);
}

#[test]
fn bindings_are_found_however_they_are_spelled() {
    let old = api(
        "int lib_f(int); extern int lib_v; struct lib_params { int a; }; enum { LIB_MODE_FAST };",
    );
    let new = api("struct lib_params { int a, b; }; enum { LIB_MODE_FAST = 1 };");
    for (path, text, expected) in [
        ("a.py", "from .load import lib\nlib.lib_f(1)", "Breaks lib_f"),
        ("a.py", "import ctypes\nf = getattr(lib, 'lib_f')", "Breaks lib_f"),
        ("a.py", "import cffi\nC = 'int lib_f(int);'\nffi.cdef(C)", "Breaks lib_f"),
        ("a.rs", "extern \"C\" { #[link_name = \"lib_f\"] fn f(a: i32); }", "Breaks lib_f"),
        ("a.rs", "extern \"C\" { static lib_v: i32; }", "Breaks lib_v"),
        ("a.py", "import ctypes\ntry: f = lib.lib_f\nexcept AttributeError: f = None", ""),
        ("a.py", "import ctypes\nclass LibMode(IntEnum): FAST = 0", "Look LIB_MODE_FAST"),
        ("a.rs", "#[repr(C)] enum LibMode { Fast }", "Look LIB_MODE_FAST"),
        ("a.rs", "#[repr(C)] struct LibParams { a: i32 }", "Breaks lib_params"),
    ] {
        let document = Document::new(path, text.to_owned());
        let bindings =
            if path == "a.py" { python::read(&document).unwrap() } else { rust::read(&document) };
        assert!(python::may_bind(text) || rust::may_bind(text), "{text}");
        let findings = Headers { old: &old, new: &new }.findings(&bindings);
        assert_eq!(described(&findings), expected, "{text}");
    }
}
