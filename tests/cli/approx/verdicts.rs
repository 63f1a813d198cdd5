//! Which variables are approximable, and why the others are not.

use super::{approx, assert_grounds, list, named, number, report};
use crate::harness::Sandbox;
use std::collections::BTreeMap;

/// The labels of a folder's programs that the verdicts disagree with.
fn disagreements(folder: &str) -> Vec<String> {
    let (sandbox, mut reports) = (Sandbox::with(&[folder]), BTreeMap::new());
    let labels = sandbox.text("labels.csv");
    let disagrees = |row: &str| {
        let [file, function, name, label, _] = row.split(',').collect::<Vec<_>>().try_into().unwrap();
        let report = reports
            .entry(file.to_owned())
            .or_insert_with(|| approx(&sandbox, &format!("{file} --max-paths 1")).exits(0).json());
        (named(&report["variables"], &format!("{function}:{name}"))["verdict"] != label)
            .then(|| format!("{file} {name}"))
    };
    assert!(labels.lines().count() > 80);
    labels.lines().skip(1).filter_map(disagrees).collect()
}

#[test]
fn the_papers_workloads_get_their_labels() {
    assert_eq!(disagreements("approx/paper"), [""; 0]);
}

/// `width` ends a loop that has no counter, and so is critical, though a small error in it does no harm.
#[test]
fn the_type_of_a_variable_decides_nothing() {
    assert_eq!(disagreements("approx/hard"), ["spring.c width"]);
}

#[test]
fn each_critical_variable_has_its_reason_and_its_line() {
    let tariff = report("hard", "tariff.c");
    assert_grounds(&tariff, "weights=address band_width=address rate=small-gain");
    assert_eq!(named(&tariff["variables"], "weights")["used_at"]["line"], 23);
    assert_grounds(&report("hard", "spring.c"), "step=loop-exit duration=loop-exit power=small-gain");
    assert_grounds(&report("hard", "mixer.c"), "mode=case inverted=large-gain volume=small-gain");
}

#[test]
fn a_gain_is_the_outputs_error_over_the_variables() {
    let example = report("paper", "example.c");
    // z = x^3 + 2 at 1.5, and it is the worse of two outputs.
    let expected = 3.0 * 3.375 / 5.375;
    assert!((number(&named(&example["variables"], "main:x")["gain"]) - expected).abs() < 1e-6);
    assert_grounds(&report("paper", "example.c --max-gain 1"), "main:x=large-gain cube=small-gain");
}

#[test]
fn fields_blocks_of_the_heap_and_constants_are_judged_apart() {
    for level in ["-O0", "-O2"] {
        let shapes = report("shapes.c", &format!("shapes.c --cflags {level}"));
        assert_grounds(
            &shapes,
            "ball.mass=small-gain ball.kind=address ball=address given.level=small-gain given.slot=address \
             grid.cells=pointer grid.cells[]=small-gain grid.size=size grown[]=small-gain start=small-gain \
             rounds=loop-exit round=loop-exit drag=small-gain wide=small-gain left=large-gain",
        );
        let expression = |name| named(&shapes["paths"][0]["variables"], name)["error_expression"].clone();
        let expected = ["e_start", "e_mass", "1 - (1 - e_wide)^2", "1 - (1 - e_mass)*(1 - e_gravity)", "0"];
        assert_eq!(
            ["moved.y", "energy:body.mass", "square", "grid.cells[]", "precise"].map(expression),
            expected
        );
        assert_eq!(shapes["summary"]["complete"], true);
    }
}

#[test]
fn containers_threads_and_exceptions_are_followed() {
    let classes = report("classes.cpp", "classes.cpp");
    assert_grounds(
        &classes,
        "main:values=small-gain total=small-gain filter.position=address checked:value=small-gain",
    );
    assert_eq!(named(&classes["paths"][0]["variables"], "total")["error_expression"], "e_values");
    assert_eq!(named(&classes["functions"], "apply")["verdict"], "approximable");
    assert!(list(&classes["paths"]).iter().any(|path| path["condition"].as_str().unwrap().ends_with(" < 0")));
}

#[test]
fn a_makefile_with_a_shared_library_is_analysed() {
    let library = report("library", "--build make --run './program 0.1'");
    assert_grounds(&library, "dot:sum=small-gain dot:n=loop-exit base=large-gain");
    assert_eq!(named(&library["variables"], "dot:sum")["file"], "filter.c");
    assert_eq!(named(&library["paths"][0]["variables"], "dot:sum")["error_expression"], "e_a");
}

#[test]
fn a_callee_without_source_is_tried_by_running_it() {
    let sandbox = Sandbox::with(&["approx/foreign"]);
    sandbox.run("gcc -c elsewhere.c").exits(0);
    let by_value = approx(&sandbox, "calls.c elsewhere.o").exits(0).json();
    assert_grounds(&by_value, "near=large-gain far=small-gain");
    assert_eq!(named(&by_value["functions"], "gentle")["has_source"], false);
    let paths = list(&by_value["paths"]);
    assert_eq!(
        paths.iter().map(|path| &path["condition"]).collect::<Vec<_>>(),
        ["gentle(1, far) >= 4", "gentle(1, far) < 4"]
    );
    let square = named(&paths[1]["variables"], "square");
    assert_eq!(square["error_expression"], "1 - gentle(1, far*(1 - e_far))/gentle(1, far)");
    assert!((0.5..1.5).contains(&number(&square["slope"])), "{square}");
    assert!(number(&paths[0]["inputs"][0]["path_kept"]) < 1.0);

    let by_pointer = approx(&sandbox, "calls.c elsewhere.o -- pointer");
    assert_grounds(
        &by_pointer.summarises("notices", &["`subtract` at calls.c:13"]).json(),
        "pair=large-gain",
    );
}

#[test]
fn a_function_needs_no_marks() {
    let function = |arguments: &str| report("library", &format!("filter.c --function {arguments}"));
    let blend = function("blend --range 1:2 --range 3:4 --range 0:1");
    assert_eq!((list(&blend["paths"]).len(), &blend["summary"]["complete"]), (1, &true.into()));
    assert!((3.0..=4.0).contains(&number(&blend["paths"][0]["witness"]["y"])));
    assert_eq!(list(&function("blend")["paths"]).len(), 2);
    assert_grounds(&function("dot --length 3"), "dot:a[]=small-gain dot:n=loop-exit");
    assert_grounds(
        &function("brighten --range pixels=150:200"),
        "brighten:pixels[]=small-gain amount=small-gain",
    );
    let summary = function("summarise");
    assert_eq!(
        named(&summary["paths"][0]["variables"], "result->mean")["error_expression"],
        "1 - (1 - e_values)^2"
    );
}

#[test]
fn a_tolerance_is_shared_out_in_bits_that_runs_confirm() {
    let bits = |tolerance: f64| {
        let report = report("hard", &format!("cancel.c --tolerance {tolerance} --search-bits"));
        assert!(number(&report["summary"]["error_with_bits"]) <= tolerance);
        ["ahead", "rise"].map(|name| {
            let variable = named(&report["variables"], name);
            assert!(number(&variable["fewest_bits"]) <= number(&variable["bits"]), "{variable}");
            number(&variable["bits"])
        })
    };
    let (loose, tight) = (bits(1e-2), bits(1e-5));
    // The subtraction cancels 20 bits, and a thousandth is 10 more.
    assert!((19.0..=21.0).contains(&(loose[0] - loose[1])), "{loose:?}");
    assert!((9.0..=11.0).contains(&(tight[1] - loose[1])), "{loose:?} {tight:?}");
}

#[test]
fn a_library_that_is_named_with_isystem_keeps_its_variables_to_itself() {
    let sandbox = Sandbox::with(&["approx/library"]);
    sandbox
        .run("mkdir vendor; mv *.hpp vendor; errflow approx main.cpp --cflags -Ivendor")
        .prints("with -isystem instead");
    let report = sandbox.run("errflow approx main.cpp --cflags '-isystem vendor' --json").json();
    let verdict = |own: &serde_json::Value| format!("{} {}", own["name"], own["verdict"]).replace('"', "");
    let mut verdicts: Vec<_> = report["variables"].as_array().unwrap().iter().map(verdict).collect();
    verdicts.sort();
    assert_eq!(verdicts, ["column (integers) critical", "column approximable"]);
}

#[test]
fn the_rarer_functions_of_libc_are_followed_as_their_common_twins_are() {
    let sandbox = Sandbox::with(&[]);
    let grounds = |body: &str| {
        let headers =
            ["errflow", "stdio", "stdlib", "string", "wchar"].map(|name| format!("#include <{name}.h>\n"));
        let start =
            "int main(void) {\ndouble x = 1.5; errflow_input(&x, 1, \"x\");\ndouble near = x - 1.499;";
        sandbox.write("copy.c", &format!("{}{start}\n{body}\n}}\n", headers.concat()));
        approx(&sandbox, "copy.c").exits(0).json()
    };
    for body in [
        r#"double *p = realloc(0, 8); memcpy(p, &near, 8); printf("%.17g\n", *p);"#,
        r#"double *p = reallocarray(0, 1, 8); memcpy(p, &near, 8); wprintf(L"%.17g\n", *p);"#,
    ] {
        let report = grounds(body);
        assert_grounds(&report, "near=small-gain p[]=small-gain");
        assert_eq!(named(&report["variables"], "x")["verdict"], "critical");
        assert_eq!(report["summary"]["complete"], true, "{body}");
    }
    let unprinted = grounds(r#"fwprintf(stderr, L"%.17g\n", near); printf("%.17g\n", x);"#);
    assert_grounds(&unprinted, "x=small-gain");
}
