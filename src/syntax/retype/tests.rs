//! Each case is some code, the variables to lower, and the code after that or why it cannot be done.

use super::*;

const C: &str = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";
const CXX: &str = "#include <algorithm>\n#include <cmath>\n#include <numeric>\n#include <vector>\n";

/// Fails if the code does not compile.
fn project(prelude: &str, code: &str) -> Project {
    let (text, folder) = (format!("{prelude}{code}"), tempfile::tempdir().unwrap());
    let file = folder.path().join(if prelude == CXX { "a.cpp" } else { "a.c" });
    std::fs::write(&file, &text).unwrap();
    let resources =
        std::process::Command::new("clang-22").arg("-print-resource-dir").output().unwrap().stdout;
    let flags = [format!("-resource-dir={}", String::from_utf8_lossy(&resources).trim())];
    let name = |origin: &str| if file == *origin { "a".into() } else { origin.to_owned() };
    let items =
        crate::syntax::parse_items(&file, &flags, &name).unwrap_or_else(|failure| panic!("{failure}"));
    Project { units: vec![items], files: [("a".into(), text.into())].into(), ..Project::default() }
}

fn lower(prelude: &str, code: &str, names: &str) -> Result<String, String> {
    let retyping = project(prelude, code).retype();
    let is_named =
        |group: &Group| group.declarations.iter().any(|it| names.split(' ').any(|name| name == it.name));
    let chosen: BTreeSet<_> =
        (0..retyping.groups.len()).filter(|&at| is_named(&retyping.groups[at])).map(GroupId).collect();
    if let Some(obstacle) = chosen.iter().find_map(|group| retyping.groups[group.0].obstacle.clone()) {
        return Err(obstacle);
    }
    let patch = retyping.lower(&chosen);
    let patched = patch.files().next().map_or("", |(_, text)| std::str::from_utf8(text).unwrap());
    let patched = patched.get(prelude.len()..).unwrap_or_default();
    project(prelude, patched);
    Ok(patched.into())
}

/// In `code`, `«old|new»` marks each change.
#[track_caller]
fn check_in(prelude: &str, names: &str, code: &str) {
    let marks = regex::Regex::new("«([^|]*)\\|([^»]*)»").unwrap();
    assert_eq!(
        lower(prelude, &marks.replace_all(code, "$1"), names),
        Ok(marks.replace_all(code, "$2").into())
    );
}

#[track_caller]
fn check(names: &str, code: &str) {
    check_in(C, names, &code.replace('@', "«double|float»"));
}

#[track_caller]
fn refuses(prelude: &str, code: &str, why: &str) {
    let outcome = lower(prelude, code, "x");
    assert!(outcome.as_ref().is_err_and(|obstacle| obstacle.contains(why)), "{code}\n{outcome:?}");
}

#[test]
fn a_declaration_is_split_only_where_the_type_changes() {
    check(
        "b",
        "void g(void) { static double a[2] = {1, 2}«,|; static float» b[2] = {1, 2}«,|; static double» c; }",
    );
    check("a b", "struct s { @ a, *b; };");
    check("x", "void g(void) { for (@ y = 0, x = 1;;) {} }");
}

#[test]
fn pointers_prototypes_casts_and_sizes_change_together() {
    check(
        "a",
        "double sum(const @ *, int);\n\
         double sum(const @ *v, int n) { double s = 0; while (n--) s += v[n]; return s; }\n\
         void g(int n) { size_t bytes = n * sizeof(@); @ *a = (@ *)malloc(bytes), b[4]; double *c = calloc(n, sizeof(double));\n\
         memset(a, 0, bytes); memcpy(b, a, 4 * sizeof *a); c[0] = sum(a + 1, sizeof b / sizeof(@)); free(a); }",
    );
}

#[test]
fn a_format_follows_its_variable() {
    check(
        "y",
        r#"void g(char *s) { double x; @ y; int n; sscanf(s, "%% %*f %d %lf %5«l|»g", &n, &x, &y); printf("%lf", y); }"#,
    );
}

#[test]
fn literals_casts_and_libm_follow_the_variables_that_they_meet() {
    check(
        "a f",
        "#define HALF 0.5\n@ f(@ a, double b, int i) { b += 2.5«|f» * a + 1e-3 * b;\n\
         return sqrt«|f»(a + 1.0«|f» / 3) * «|(float)»HALF + (@)i * «|(float)»M_PI; }",
    );
}

#[test]
fn a_sum_that_stays_a_double_keeps_its_literals_wide() {
    check("a", "void g(@ a) { double sum = 1e7 + a, product = 0.1«|f» * a; a = a + 0.1«|f»; }");
}

#[test]
fn a_call_of_libm_on_integers_is_a_choice_of_its_own() {
    check("a", "void g(@ *a, int i) { a[i] = sin(0.01 * i); }");
    check("a sin", "void g(@ *a, int i) { a[i] = sin«|f»(0.01«|f» * i); }");
}

#[test]
fn a_typedef_or_a_macro_changes_where_all_its_uses_do() {
    check("a b", "typedef @ real; real a; real *b;");
    check("a", "typedef double real; «real|float» a; real *b;");
    check("a", "typedef @ vector[3]; vector a; vector b;");
    check(
        "a",
        "#define REAL @\n#define ARRAY(name, type) type (*name)[4] = (type (*)[4])get(sizeof(type) * 4)\n\
         void *get(int size) { return malloc(size); }\nvoid g(void) { ARRAY(a, REAL); free((void *)a); }",
    );
}

#[test]
fn fields_change_with_the_pointers_that_they_hold() {
    check(
        "data",
        "struct m { int n; @ *data; double w; }; void g(@ *p) { struct m a = {1, p, 2.0}, b; memcpy(&b, &a, sizeof a); }",
    );
}

#[test]
fn containers_change_with_their_references_and_iterators() {
    let code = "static void halve(std::vector<@> &v) { for (@ &e : v) e = std::max(e / 2, 0.0«|f»); }\n\
                double g() { std::vector<@> v(8, 1.0), w = v; std::vector<double> other(3); halve(v); @ *p = w.data();\n\
                @ *q = new @[4]; std::copy(p, p + 4, q); delete[] q; return std::accumulate(v.begin(), v.end(), 0.0) + other[0]; }";
    check_in(CXX, "v", &code.replace('@', "«double|float»"));
}

#[test]
fn what_depends_on_the_layout_stays() {
    for (code, why) in [
        ("void g(FILE *f) { double x[4]; fwrite(x, sizeof *x, 4, f); }", "`fwrite` transfers"),
        (
            "struct s { double x; }; void g(FILE *f, struct s *p) { fread(p, sizeof *p, 1, f); }",
            "`fread` transfers",
        ),
        ("void g(void) { double x[4]; memset(x, 0, 32); }", "number of bytes"),
        ("long g(double x) { return *(long *)&x; }", "another type"),
        ("void g(double x) { long bits; memcpy(&bits, &x, sizeof x); }", "same type"),
        ("union u { double x; long bits; };", "union"),
        ("void g(void *p) { double *x = p; }", "same type"),
        ("void g(double *x, int (*f)(const void *, const void *)) { qsort(x, 4, sizeof *x, f); }", "`qsort`"),
        ("void g(double y) { double x; modf(y, &x); }", "`modf`"),
        ("void g(char *s, char *format) { double x; sscanf(s, format, &x); }", "format"),
        ("int g(void) { double x[4]; return sizeof x / 8; }", "its size"),
        ("void solve(double *); void g(void) { double x[4]; solve(x); }", "not compiled"),
        ("double f(double x) { return x; } double (*p)(double) = f;", "through a pointer"),
        ("void g(char *s) { double x;\n#ifdef ASK\nsscanf(s, \"%lf\", &x);\n#endif\n}", "`#if`"),
        (
            "struct s { double x; }; void g(struct s **p) {\n#if 0\nscanf(\"%lf\", &p[0]->x);\n#endif\n}",
            "`#if`",
        ),
        ("void g(void) { double x = 1e300; }", "cannot hold"),
    ] {
        refuses(C, code, why);
    }
    refuses(
        CXX,
        "int f(float) { return 1; } int f(double) { return 2; } int g(double x) { return f(x); }",
        "overloads",
    );
    check_in(CXX, "x", "int f(int); int f(double) { return 2; } int g(«double|float» x) { return f(x); }");
    refuses(CXX, "struct a { virtual void f(double x) {} };", "virtual");
}

#[test]
fn a_size_changes_only_if_it_is_that_of_the_elements() {
    check(
        "x",
        "void g(int n) { @ **x = malloc(n * sizeof(double)), **y = malloc(n * sizeof(@ *)); x = y; x[0] = malloc(sizeof(@)); }",
    );
    check(
        "x",
        "void g(@ *x) { posix_memalign((void **)&x, sizeof(double), 4 * sizeof(@)); memset(x, 0x00, sizeof *x); }",
    );
    for (code, why) in [
        ("void g(double *x) { memset(x, 0, 4 * sizeof x); }", "number of bytes"),
        ("void g(double **x, double **y) { memcpy(x, y, 4 * sizeof(double)); }", "number of bytes"),
        ("void g(void) { double x[4]; memset(x, 0x7f, sizeof x); }", "another number"),
        ("struct s { double x; }; void g(void) { double *a = malloc(sizeof(struct s)); }", "gives its size"),
        ("void g(void *old) { double *x = realloc(old, 4 * sizeof *x); }", "same type"),
        (
            "#define BYTES (4 * sizeof(double))\nvoid g(void) { char line[BYTES]; double *x = malloc(BYTES); }",
            "its size",
        ),
    ] {
        refuses(C, code, why);
    }
}

#[test]
fn a_block_is_new_only_if_nothing_has_filled_it_and_nobody_else_has_it() {
    let user = "void g(void) { @ *x = get(4 * sizeof(@)); }";
    for body in [
        "void *p = NULL; if (posix_memalign(&p, 64, n) || !p) abort(); memset(p, 0, n); return p;",
        "char *raw = malloc(n + 64); return (void *)(((size_t)raw + 63) & ~63ul);",
    ] {
        check("x", &format!("void *get(size_t n) {{ {body} }}\n{user}"));
    }
    for body in [
        "double *p = malloc(n); p[0] = 1; return p;",
        "static void *shared; if (!shared) shared = malloc(n); return shared;",
        "list.data = realloc(list.data, list.size += n); return list.data + list.size - n;",
        "char *p = malloc(n); while (n--) p[n] = getchar(); return p;",
        "void *p = malloc(n); fill(p); return p;",
    ] {
        let known = "struct { char *data; size_t size; } list; void fill(void *);";
        refuses(
            C,
            &format!("{known} void *get(size_t n) {{ {body} }}\n{}", user.replace('@', "double")),
            "same type",
        );
    }
}

#[test]
fn fields_change_together_if_one_may_stand_for_an_array() {
    check("x", "struct v { @ x, y; @ z; }; double g(struct v *p, int i) { return (&p->x)[i]; }");
    check("x", r#"struct v { @ x; double y; }; void g(struct v *p) { scanf("%«l|»f", &p->x); }"#);
}

#[test]
fn only_a_threads_struct_comes_back_from_untyped_memory() {
    let code = "#include <pthread.h>\nstruct s { @ x; }; void *work(void *given) { struct s *p = given; return 0; }\n";
    refuses(C, &code.replace('@', "double"), "untyped memory");
    check("x", &format!("{code}void g(pthread_t *t, struct s *p) {{ pthread_create(t, 0, work, p); }}"));
}

#[test]
fn a_template_that_handles_bytes_keeps_its_arguments() {
    let put = "#include <any>\n#include <ostream>\n\
               template <class T> void put(std::ostream &o, const T &v) { o.write((const char *)&v, sizeof v); }\n";
    for code in [
        "void g(std::ostream &o, double x) { put(o, x); }",
        "struct s { double x; }; void g(std::ostream &o, s &p) { put(o, p); }",
        "template <class T> struct box { T v; void save(std::ostream &o) { put(o, v); } };\n\
         void g(std::ostream &o, box<double> &x) { x.save(o); }",
        "void g(std::ostream &o, double x) { auto save = [&](auto v) { put(o, v); }; save(x); }",
        "std::any g(double x) { return x; }",
    ] {
        refuses(CXX, &format!("{put}{code}"), "exact type");
    }
    let twice = "template <class T> T twice(T v) { return v + v; }";
    check_in(
        CXX,
        "x",
        &format!("{put}{twice} void g(std::ostream &o, «double|float» x) {{ o << twice(x); }}"),
    );
}

#[test]
fn an_overload_for_floats_is_seen_whatever_its_other_parameters() {
    refuses(
        CXX,
        "int f(float, int = 0); int f(double) { return 2; } int g(double x) { return f(x); }",
        "overloads",
    );
}

#[test]
fn an_overload_for_a_class_is_no_rival_and_one_for_an_integer_is() {
    check_in(CXX, "x", "struct v { int i; }; int f(const v &); int f(«double|float» x) { return x > 1; }");
    refuses(CXX, "struct v; int f(const v &); int f(long); int f(double x) { return x > 1; }", "overloads");
}

#[test]
fn a_clocks_reading_stays_wide() {
    let now = "#include <time.h>\ndouble now(struct timespec *t) { return t->tv_sec + 1e-9 * t->tv_nsec; }\n";
    refuses(C, &format!("{now}void g(void) {{ double x = now(0); }}"), "clock");
    check("x", &format!("{now}void g(double time) {{ @ x = time; }}"));
}

#[test]
fn what_a_file_outside_the_build_relies_on_stays() {
    let code = "typedef double real; struct s { double field; }; real total; void scale(double *v) {}";
    let patched = |bystander: &str| {
        let others = [("tool.c", bystander), ("all.h", "#include \"src/a\"\n")];
        let bystanders = others.map(|(name, text)| (name.into(), text.into())).into();
        let retyping = Project { bystanders, ..project(C, code) }.retype();
        let free = (0..retyping.groups.len()).filter(|&at| retyping.groups[at].obstacle.is_none());
        let patch = retyping.lower(&free.map(GroupId).collect());
        String::from_utf8_lossy(&patch.files().next().unwrap().1[C.len()..]).into_owned()
    };
    assert_eq!(patched("void scale(double *v) { real field; }"), code.replace("double", "float"));
    assert_eq!(
        patched("#include <all.h>\nreal get(struct s *p) { return p->field; }"),
        "typedef double real; struct s { double field; }; float total; void scale(float *v) {}"
    );
    assert_eq!(
        patched("extern double total;\nvoid scale(double *);"),
        "typedef double real; struct s { float field; }; real total; void scale(double *v) {}"
    );
}

#[test]
fn a_cast_narrows_just_the_printed_doubles_that_floats_feed() {
    let code =
        r#"void g(double a, double b) { double sum = a; printf("%g %g %g %g", a, b, sum, sum * 0.5); }"#;
    let retyping = project(C, code).retype();
    let lowered = [GroupId(0)].into();
    let patch = retyping.lower(&(&lowered | &retyping.casts_at("a", 5, &lowered)));
    let patched = String::from_utf8_lossy(patch.files().next().unwrap().1);
    assert!(patched.ends_with("a, b, (float)sum, (float)(sum * 0.5)); }"), "{patched}");
}

#[test]
fn tricks_keep_their_precision() {
    for code in [
        "double g(double x) { return (x + 6755399441055744.0) - 6755399441055744.0; }",
        "const double big = 0x1.8p52; double g(double x) { double t = x + big; return t; }",
        "double g(double *v) { double x = 0, c = 0; for (int i = 0; i < 9; i++) { double y = v[i] - c, t = x + y; c = (t - x) - y; x = t; } return x; }",
    ] {
        refuses(C, code, "exact precision");
    }
    check("x", "double g(@ x, double y) { double t = x + 1; return t - y; }");
}
