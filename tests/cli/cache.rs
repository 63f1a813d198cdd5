//! Compiles are reused, and never when anything that they depend on has changed.

use crate::harness::Sandbox;

const MAIN: &str = "#include <stdio.h>\n#include <value.h>\nint main(void) { printf(\"%d\\n\", VALUE); }\n";

fn project() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.run("mkdir first second; echo '#define VALUE 1' > second/value.h").exits(0);
    sandbox.write("main.c", MAIN);
    sandbox
}

/// What the program prints, and whether its file came from the cache.
#[track_caller]
fn run(sandbox: &Sandbox, analysis: &str, flags: &str) -> (String, bool) {
    let outcome = sandbox.run(&format!(
        "errflow {analysis} --verbose --build 'cc -Ifirst -Isecond {flags} main.c' --run ./a.out"
    ));
    let is_reused =
        outcome.exits(0).stderr().contains("compiled 0 of its 1 files, and took 1 from the cache");
    let name = analysis.split(' ').next().unwrap();
    (sandbox.run(&format!("cat errflow-out/{name}/outputs/*/stdout")).stdout().trim().into(), is_reused)
}

#[test]
fn a_file_is_compiled_again_only_after_a_change_that_it_can_see() {
    for analysis in ["float", "matrix --target native --compiler gcc --opt 0"] {
        let sandbox = project();
        let after = |change: &str, flags: &str| {
            sandbox.run(change).exits(0);
            run(&sandbox, analysis, flags)
        };
        assert_eq!(after("true", ""), ("1".into(), false));
        assert_eq!(after("touch main.c; echo > unrelated.h", ""), ("1".into(), true));
        assert_eq!(after("echo '#define VALUE 2' > second/value.h", ""), ("2".into(), false));
        assert_eq!(after("echo '#define VALUE (3 + MORE)' > first/value.h", "-DMORE=0"), ("3".into(), false));
        assert_eq!(after("true", "-DMORE=1"), ("4".into(), false));
        assert_eq!(after("echo '#define VALUE 5' > first/value.h", ""), ("5".into(), false));
        assert_eq!(after("rm first/value.h", ""), ("2".into(), true));

        sandbox.write(
            "second/value.h",
            "#if __has_include(<option.h>)\n#define VALUE 7\n#else\n#define VALUE 6\n#endif\n",
        );
        assert_eq!(after("true", "").0, "6");
        assert_eq!(after("touch first/option.h", "").0, "7");
        sandbox.write("second/value.h", "#define VALUE (int)sizeof __TIME__\n");
        assert_eq!([after("true", ""), after("true", "")], [("9".into(), false), ("9".into(), false)]);
        sandbox.write("second/value.h", "#if 0\n__DATE__\n#endif\n#define VALUE 8\n");
        assert_eq!([after("true", ""), after("true", "")], [("8".into(), false), ("8".into(), true)]);
    }
}

#[test]
fn a_finding_moves_with_a_change_that_only_the_preprocessor_sees() {
    let sandbox = Sandbox::with(&["../../examples/roots.c"]);
    let column = || sandbox.float("roots.c").findings()[0]["column"].as_u64().unwrap();
    let before = column();
    sandbox.run("sed -i 's/printf/  printf/' roots.c").exits(0);
    assert_eq!(column(), before + 2);
}

#[test]
fn a_build_that_is_served_from_the_cache_still_gets_its_rules_and_its_warnings() {
    let sandbox = project();
    sandbox.write("main.c", &format!("#warning look\n{MAIN}"));
    let build =
        "cc -Isecond -MMD -c main.c 2> said && grep look said && grep second/value.h main.d && cc main.o";
    for expected in ["took 0 from the cache", "took 1 from the cache"] {
        sandbox
            .run(&format!("errflow float --verbose --build '{build}' --run ./a.out"))
            .exits(0)
            .complains(expected);
    }
}

#[test]
fn the_cache_goes_where_it_is_told_stays_within_its_size_and_survives_damage() {
    let sandbox = project();
    sandbox.run("errflow float main.c --cflags -Isecond --no-cache; test ! -e ../cache").exits(0);
    let script = "errflow float main.c --cflags -Isecond --cache ../mine";
    sandbox.run(&format!("{script}; test ! -e ../cache; touch ../mine/compiled/notes")).exits(0);
    sandbox
        .run(&format!(
            "for entry in ../mine/compiled/????????*; do echo damage >> $entry; done; {script} --verbose"
        ))
        .exits(0)
        .complains("took 0 from");
    let left = sandbox
        .run(&format!("echo >> main.c; ERRFLOW_CACHE_SIZE=0 {script} > /dev/null; ls ../mine/compiled"));
    assert_eq!(left.stdout(), "notes\n");
    sandbox.run(&format!("ERRFLOW_CACHE_SIZE=lots {script}")).exits(2).complains("a number of MiB");
}

#[test]
fn several_errflows_can_share_a_cache_at_once() {
    let sandbox = Sandbox::with(&["../../examples/roots.c"]);
    let script = "for n in 1 2 3 4; do errflow float roots.c --json --out ../out$n > ../json$n & done; wait; cksum < ../json1; cksum < ../json2; cksum < ../json3; cksum < ../json4";
    let sums = sandbox.run(script).stdout();
    assert_eq!(sums.lines().collect::<std::collections::HashSet<_>>().len(), 1, "{sums}");
    assert!(sandbox.text("../json1").contains("no correct digits"));
}

#[test]
fn a_build_is_repeated_only_if_its_jobs_may_have_raced() {
    let sandbox = project();
    let builds = |makefile: &str, analysis: &str| {
        sandbox.write("Makefile", makefile);
        let outcome = sandbox.run(&format!("rm -rf ../log; errflow {analysis} --writable ../log --build 'echo >> ../log/builds; make' --run ./a.out"));
        (outcome.output.status.code(), sandbox.text("../log/builds").len())
    };
    assert_eq!(builds("all:\n\tcc -Isecond -DVALUE=x -Dmain=3 main.c\n", "mutate -j2"), (Some(3), 1));
    let racing =
        "all: header program\nheader:\n\tsleep 1; cp second/value.h first\nprogram:\n\tcc -Ifirst main.c\n";
    assert_eq!(builds(racing, "float -j2"), (Some(0), 2));
    sandbox.write("main.c", &MAIN.replace("VALUE", "VALUE + 2"));
    let plain = "all:\n\tcc -Isecond main.c\n";
    assert_eq!(builds(plain, "mutate -j6 --mutants 6"), builds(plain, "mutate -j1 --mutants 6"));
}
