//! `errflow.toml`, and the flags that say the same things.

use crate::harness::Sandbox;

const SOURCES: &str = "sources = ['echo.c']\n";

#[test]
fn each_data_set_is_run_and_its_outputs_are_kept() {
    let sandbox = Sandbox::with(&["projects/datasets"]);
    sandbox.float("").matches_markers(&sandbox);
    for (name, result) in [("argument", "3\n"), ("stdin", "4\n"), ("file", "2\n"), ("environment", "5\n")] {
        let folder = format!("../out/float/outputs/{name}");
        assert_eq!(sandbox.text(&format!("{folder}/stdout")), format!("{name}\n"));
        assert_eq!(sandbox.text(&format!("{folder}/files/result.txt")), result);
    }
}

#[test]
fn one_data_set_can_be_chosen_and_replaces_the_earlier_run() {
    let sandbox = Sandbox::with(&["projects/datasets"]);
    sandbox.float("--dataset file").matches_markers(&sandbox);
    sandbox.float("--dataset stdin").finds_nothing();
    sandbox.run("errflow report ../out --format json").finds_nothing();
    sandbox.float("--dataset absent").exits(2).complains("absent");
}

#[test]
fn flags_give_stdin_inputs_and_outputs() {
    let sandbox = Sandbox::with(&["projects/datasets/main.c", "projects/datasets/fraction.txt"]);
    for arguments in ["--stdin fraction.txt -- stdin", "--input fraction.txt -- file fraction.txt"] {
        sandbox.float(&format!("main.c --output result.txt {arguments}")).matches_markers(&sandbox);
        assert_eq!(sandbox.text("../out/float/outputs/default/files/result.txt"), "2\n");
    }
}

#[test]
fn a_file_with_a_byte_order_mark_and_crlf_is_read() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox.write("errflow.toml", "\u{feff}sources = ['echo.c']\r\ncflags = '-O1'\r\n");
    sandbox.float("").matches_markers(&sandbox);
}

#[test]
fn the_threshold_comes_from_the_file_unless_a_flag_overrides_it() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox.write("errflow.toml", &format!("{SOURCES}[float]\nthreshold = 0.5\n"));
    sandbox.float("").finds_nothing();
    sandbox.float("--threshold 0.01").matches_markers(&sandbox);
}

#[test]
fn a_mistake_in_the_file_is_named_and_a_mistyped_key_gets_a_suggestion() {
    let sandbox = Sandbox::with(&["echo.c"]);
    for (rest, expected) in [
        ("cflag = '-O2'", "cflags"),
        ("[limits]\ntimeuot = 5", "timeout"),
        ("[float]\ntreshold = 0.1", "threshold"),
        ("[[dataset]]\nname = 'a'\nagrs = []", "args"),
        ("[float]\nthreshold = 'low'", "threshold"),
        ("cflags = 'unclosed", "errflow.toml"),
    ] {
        sandbox.write("errflow.toml", &format!("{SOURCES}{rest}\n"));
        sandbox.float("").exits(2).complains("errflow.toml").complains(expected);
    }
}

#[test]
fn bad_usage_names_what_is_wrong() {
    let sandbox = Sandbox::with(&["echo.c"]);
    for (arguments, expected) in [
        ("", "errflow.toml"),
        ("absent.c", "absent.c"),
        ("echo.c --stdin absent.txt", "absent.txt"),
        ("-C absent --build make --run ./a.out", "absent"),
        ("--build make", "run"),
        ("echo.c --threshold -1", "threshold"),
        ("echo.c --timeout soon", "timeout"),
    ] {
        sandbox.float(arguments).exits(2).complains(expected);
    }
}
