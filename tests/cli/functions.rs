//! `--function`: one function at a time, through a driver that errflow writes.

use crate::harness::{Outcome, Sandbox};
use serde_json::{Value, json};

const THIRD: &str = "3.33333333333333333333333333333";

fn analyse(arguments: &str) -> Outcome {
    Sandbox::with(&["functions"]).float(arguments)
}

fn samples(arguments: &str) -> Vec<Value> {
    analyse(arguments).json()["samples"].as_array().unwrap().clone()
}

fn shadow(sample: &Value) -> &str {
    sample["shadow"].as_str().unwrap()
}

#[test]
fn a_sample_has_its_arguments_the_native_result_and_34_digits() {
    for flags in ["--cflags -O0", "", "--engine mpfr"] {
        let found = samples(&format!("shapes.c --function third --range -1:1 --samples 3 {flags}"));
        assert_eq!(
            found.iter().map(|sample| sample["args"].clone()).collect::<Value>(),
            json!([[-1.0], [0.0], [1.0]])
        );
        assert_eq!(found[2]["native"], 1.0 / 3.0);
        assert!(shadow(&found[2]).starts_with(THIRD) && shadow(&found[2]).ends_with("e-1"), "{}", found[2]);
        assert!(found.iter().all(|sample| shadow(sample).chars().filter(char::is_ascii_digit).count() >= 34));
        assert!((found[2]["ulps"].as_f64().unwrap() - 1.0 / 3.0).abs() < 1e-12, "{}", found[2]);
    }
}

#[test]
fn each_kind_of_signature_gets_a_driver() {
    for (call, args, digits) in [
        ("shapes.c --function third_float --range 1", json!([1.0]), &THIRD[..14]),
        ("shapes.c --function nth_part --range 3 --range 1", json!([3, 1.0]), THIRD),
        ("shapes.c --function nth_part --range 1 --range n=3", json!([3, 1.0]), THIRD),
        ("shapes.c --function third_e --range 1", json!([1.0]), THIRD),
        (
            "shapes.c --function total --range 0.1 --range 3",
            json!([[0.1, 0.1, 0.1], 3]),
            "3.000000000000000166533",
        ),
        (
            "shapes.c --function total --range 0.1 --length 3",
            json!([[0.1, 0.1, 0.1]]),
            "3.000000000000000166533",
        ),
        ("shapes.c --function thirds --range 2 --range 1", json!([2, [1.0, 1.0]]), THIRD),
        ("shapes.c --function 'third(x) + y' --range 1 --range 0", json!([1.0, 0.0]), THIRD),
        ("templates.hpp --function 'parts::third<float>(x)' --range 1", json!([1.0]), &THIRD[..14]),
        ("templates.hpp --function 'parts::ratio(x, y)' --range 1 --range 3", json!([1.0, 3.0]), THIRD),
        ("templates.hpp --function parts::tenth --range 7.1", json!([7.1]), "7.09999999999999964472863"),
    ] {
        let sample = &samples(&format!("{call} --samples 1"))[0];
        assert!(sample["args"] == args && shadow(sample).starts_with(digits), "{call}: {sample}");
    }
}

#[test]
fn a_parameter_is_sampled_as_what_its_type_is_whatever_it_is_called() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write(
        "first.c",
        "typedef double point_t;\ntypedef short real;\ntypedef const point_t *points;\n\
         point_t by_name(const point_t *p, int n) { return p[0]; }\ndouble by_pointer(points p, int n) { return p[0]; }\n\
         double by_array(const point_t p[], int n) { return p[0]; }\ndouble whole(const real *p, int n) { return p[0]; }\n",
    );
    for (name, has_fractions) in
        [("by_name", true), ("by_pointer", true), ("by_array", true), ("whole", false)]
    {
        let report = sandbox
            .float(&format!("first.c --function {name} --range 0.25:2.75 --range 2 --samples 9"))
            .json();
        let mut inputs =
            report["samples"].as_array().unwrap().iter().map(|sample| sample["args"][0][0].as_f64());
        assert_eq!(inputs.any(|input| input.unwrap().fract() != 0.0), has_fractions, "{name}");
    }
    sandbox.write("broken.h", "double f(const unknown_t *p);\n");
    sandbox.float("first.c broken.h --function f --range 1").exits(3).complains("unknown_t");
}

#[test]
fn a_function_is_found_in_what_a_build_command_makes() {
    let sandbox = Sandbox::with(&["functions/shapes.c"]);
    sandbox.write("shapes.h", "double nth_part(int n, double x);\n");
    for build in ["cc -c shapes.c && ar rc libshapes.a shapes.o", "cc -shared -fPIC shapes.c -o libshapes.so"]
    {
        let report = sandbox
            .float(&format!("--build '{build}' --function nth_part --range 3 --range 1"))
            .exits(0)
            .json();
        assert!(shadow(&report["worst"]).starts_with(THIRD), "{report}");
    }
}

#[test]
fn a_function_is_read_with_the_flags_that_its_build_gave_it() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run("mkdir src api base").exits(0);
    sandbox.write("base/real.h", "typedef double real;\n");
    sandbox.write("api/part.h", "#include <real.h>\nreal part(real x);\n");
    sandbox.write(
        "src/part.c",
        "#include \"part.h\"\nstatic real hidden(real x) { return x / PARTS; }\nint threads(void);\nreal part(real x) { return hidden(x) * threads(); }\n",
    );
    let threads = "extern \"C\" int omp_in_parallel();\nextern \"C\" int threads() { return *new int(!omp_in_parallel()); }";
    sandbox.write("src/threads.cpp", threads);
    let build = "--build 'cd src && cc -std=c89 -I../api -I ../base -DPARTS=3 -c part.c && c++ -fopenmp -c threads.cpp'";
    for name in ["part", "hidden"] {
        let report = sandbox.float(&format!("{build} --function {name} --range 1")).exits(0).json();
        assert!(shadow(&report["worst"]).starts_with(THIRD), "{report}");
    }
}

#[test]
fn a_wrong_result_is_a_finding_at_the_function_with_its_cause_and_can_be_shown_again() {
    let sandbox = Sandbox::with(&["functions"]);
    let report = sandbox.float("shapes.c --function gap --range 1:1e15 --sampling exponent").exits(1).json();
    assert_eq!(
        [&report["findings"][0]["file"], &report["findings"][0]["line"]],
        [&json!("shapes.c"), &json!(12)]
    );
    assert_eq!(report["findings"][0]["function"], "gap");
    assert_eq!(report["findings"][0]["causes"][0]["operation"], "subtract");
    assert!(
        report["worst"]["args"][0].as_f64().unwrap() > 1e13
            && report["worst"]["relative_error"].as_f64().unwrap() > 0.01
    );
    assert_eq!(sandbox.run("errflow report ../out --format json").json(), report);
    sandbox.run("errflow report ../out").prints("Worst input: gap(").prints("ulps");
}

#[test]
fn the_traced_run_has_the_last_word_on_a_result() {
    let report = analyse("shapes.c --function product_log --range 1e-30").exits(0).json();
    assert_eq!(report["notes"][0]["verdict"], "unreliable");
    let report =
        analyse("shapes.c --function product_log --range 1e-30 --engine mpfr --bits 300").exits(1).json();
    // The same five steps in mpmath.
    assert!(
        (report["findings"][0]["precise"].as_f64().unwrap() / 1.0020236360774725e-30 - 1.0).abs() < 1e-12
    );
    assert_eq!(report["findings"][0]["causes"][0]["operation"], "subtract");
}

#[test]
fn max_ulps_is_a_gate() {
    analyse("shapes.c --function third --range 1:2 --max-ulps 0.5").exits(0);
    analyse("shapes.c --function third --range 1:2 --max-ulps 0.3").exits(1);
    analyse("shapes.c --function gap --range 1:1e12 --max-ulps 1e15").exits(0);
}

#[test]
fn random_samples_follow_the_seed() {
    let [first, again, other] = [1, 1, 2].map(|seed| {
        samples(&format!("shapes.c --function third --range 1:2 --sampling random --samples 5 --seed {seed}"))
    });
    assert!(first == again && first != other);
}

#[test]
fn a_search_adds_an_input_worse_than_every_sample() {
    let report = analyse("shapes.c --function cubic --range 0:5 --search --search-time 2 --no-trace").json();
    let errors: Vec<_> = report["samples"]
        .as_array()
        .unwrap()
        .iter()
        .map(|sample| sample["relative_error"].as_f64().unwrap())
        .collect();
    assert_eq!(report["worst"]["relative_error"], errors[1000]);
    assert!(errors[..1000].iter().all(|&error| error < errors[1000]), "{}", report["worst"]);
}

#[test]
fn a_crash_or_a_hang_is_named_and_the_other_samples_are_kept() {
    let outcome = analyse("shapes.c --function brittle --range 0:4 --samples 5 --timeout 60");
    let report = outcome.exits(3).complains("brittle(1.0) was killed by SIGABRT").json();
    assert_eq!(
        report["samples"]
            .as_array()
            .unwrap()
            .iter()
            .map(|sample| sample["args"][0].clone())
            .collect::<Value>(),
        json!([0.0, 3.0, 4.0])
    );
    assert_eq!(
        report["summary"]["function"]["failed"][1],
        json!({"args": [2.0], "reason": "did not return in time"})
    );
}

#[test]
fn what_cannot_be_sampled_is_explained() {
    for (arguments, expected) in [
        ("shapes.c --function thrid --range 0:1", "did you mean `third`"),
        ("shapes.c --function parse --range 0:1", "const char *"),
        ("shapes.c --function apply --range 0:1", "not supported"),
        ("shapes.c --function main --range 0:1", "takes no argument"),
        ("shapes.c --function third --range 1:0", "reversed"),
        ("shapes.c --function third --range :", "empty"),
        ("shapes.c --function third --range 0:inf", "finite"),
        ("shapes.c --function nth_part --range 0.2:0.8 --range 1", "empty"),
        ("shapes.c --function nth_part --range 0:1", "int n, double x"),
        ("shapes.c --function third", "--range"),
        ("shapes.c --range 0:1", "--function"),
        ("templates.hpp --function parts::ratio --range 0:1", "overloaded"),
        ("templates.hpp --function parts::third --range 0:1", "template"),
    ] {
        analyse(arguments).exits(2).complains(expected);
    }
}

#[test]
fn samples_that_an_underflow_ruins_have_their_true_error() {
    let sandbox = Sandbox::with(&[]);
    sandbox
        .write("mean.c", "#include <math.h>\ndouble mean(double a, double b) { return sqrt(a * b) + a; }\n");
    let report = sandbox.float("mean.c --function mean --range 1e-200 --range 9e-200").exits(1).json();
    let sample = &report["samples"][0];
    assert!((sample["relative_error"].as_f64().unwrap() - 0.75).abs() < 1e-9, "{sample}");
}

#[test]
fn a_sample_says_whether_its_call_left_the_range() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("area.c", "double area(double a) { return a * a + 1; }\n");
    let report = sandbox.float("area.c --function area --range 1e-200:0.3 --samples 2").exits(0).json();
    let flags = [0, 1].map(|index| report["samples"][index]["out_of_range"].as_bool());
    assert_eq!(flags, [Some(true), None]);
}
