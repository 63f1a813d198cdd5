//! What builds and runs can and cannot do to the machine, under each kind of protection.

use crate::harness::{Machine, Protection, Sandbox, wait_until};
use Protection::{Landlock, Namespaces, Overlays};

const PROTECTED: [Protection; 3] = [Overlays, Namespaces, Landlock];

/// The names, modes, times and contents of the user's files.
const STATE: &str =
    "find ../project ../home ../beside -printf '%p %m %T@\\n' -type f -exec cksum {} ';' | sort";

#[test]
fn a_build_changes_nothing_however_it_names_the_users_files() {
    for machine in Machine::each(&PROTECTED) {
        let makefile = "all:\n\t$(CC) cancel.c -o $(BY_VARIABLE)/program\n\
                        clean:\n\trm -f $(BY_VARIABLE)/program %s/results/*\n\
                        \t-rm -f `cat ../beside/name`/cancel.o; chmod 0 `cat ../beside/name`/notes\n\
                        \t-touch `cat ../beside/name`/notes $(HOME)/settings ../beside/name\n\
                        \t-echo more >> $(HOME)/settings\n\t-echo more >> ../beside/name\n";
        machine.sandbox.write("../makefile", makefile);
        machine
            .run(r#"ln -s project ../link; cd ../link; mkdir results ../beside; pwd -P > ../beside/name
                    printf "$(cat ../makefile)\n" "$PWD" > Makefile
                    for file in results/first program notes cancel.o ../home/settings; do echo kept > $file; done"#)
            .exits(0);
        let before = machine.run(STATE).stdout();
        for analysis in
            ["float --no-trace", "matrix --target native --compiler gcc --opt 0", "mutate --mutants 2"]
        {
            let outcome = machine.run(&format!(
                r#"cd ../link; BY_VARIABLE=$(pwd -P) errflow {analysis} --build 'make clean && make' --run ./program --out ../out"#
            ));
            outcome.exits(analysis.starts_with("float").into());
        }
        assert_eq!(machine.run(STATE).stdout(), before);
    }
}

#[test]
fn a_build_can_use_git_the_folder_above_and_sparse_files() {
    for machine in Machine::each(&PROTECTED) {
        machine
            .run(
                "git init -q .; git add cancel.c; mkdir ../include; echo '#define ONE 1' > ../include/one.h
                  truncate -s 300M data; chmod -R a-w cancel.c",
            )
            .exits(0);
        let build = "git ls-files | grep cancel.c && mkdir ../build && echo >> cancel.c && cc -include ../include/one.h cancel.c -o ../build/program";
        let run =
            "../build/program > /dev/null; test $(stat -c %s data) = 314572800 -a $(stat -c %b data) -lt 999";
        machine
            .run(&format!("errflow float --no-trace --build '{build}' --run '{run}'; test ! -e ../build"))
            .exits(1);
        machine.run("test ! -e ../build").exits(0);
    }
}

#[test]
fn what_a_run_writes_beside_the_tree_succeeds_and_is_gone_for_the_next_run() {
    for machine in Machine::each(&[Overlays]) {
        let run = "./program; for f in ../mark ~/mark /tmp/errflow-mark /var/tmp/errflow-mark /dev/shm/errflow-mark mark; \
                   do test ! -e $f || exit 7; mkdir $f || exit 8; done; rm -r ../home; mkdir ../home";
        let outcome = machine.run(&format!("errflow mutate --build 'cc cancel.c -o program' --run '{run}' --function scale --operators numeric --json"));
        assert_eq!(
            outcome.json()["summary"]["outcomes"],
            serde_json::json!({"output-changed": 5}),
            "{outcome}"
        );
        machine.run("test ! -e ../mark -a ! -e /tmp/errflow-mark -a ! -e /dev/shm/errflow-mark").exits(0);
    }
}

#[test]
fn only_a_writable_folder_takes_writes_and_a_denial_names_the_flag() {
    for machine in Machine::each(&PROTECTED) {
        let script = r#"errflow float --no-trace --build 'cc cancel.c -o program' --run "./program > $(dirname "$PWD")/home/log""#;
        if machine.protection != Overlays {
            machine.run(script).exits(3).prints("--writable DIR");
        }
        machine.run(&format!("{script} --writable ../home")).exits(1);
        assert!(machine.sandbox.text("../home/log").starts_with("61 "));
    }
}

#[test]
fn a_folder_of_another_owner_can_be_built() {
    for machine in Machine::each(&[Overlays]) {
        machine
            .sandbox
            .run("mkdir src; echo > src/old; chmod -R a-w src; chmod 755 .; chown -R $(id -u):$(id -g) .")
            .exits(0);
        machine.run("errflow float --no-trace --out ../out --build 'cc cancel.c -o src/program; date >> src/old' --run src/program").exits(1);
        machine
            .run("errflow float --no-trace --out ../out cancel.c --cflags '-MD -MF src/cancel.d'")
            .exits(1);
    }
}

#[test]
fn mutants_come_out_the_same_in_a_copy_whose_build_knows_its_own_path() {
    for machine in Machine::each(&[Overlays, Landlock]) {
        machine.sandbox.write("main.c", "#include <stdio.h>\nint twice(int);\nint main(void) { printf(\"%d %s\\n\", twice(4), __FILE__); }\n");
        machine.sandbox.write("twice.c", "#include \"two.h\"\nint twice(int n) { return n * TWO + 0; }\n");
        let build = "mkdir b && cd b && echo \"#define TWO 2\" > two.h && cc -I. -shared -fPIC ../twice.c -o libt.so \
                     && cc $PWD/../main.c -L. -lt -Wl,-rpath,$PWD -o program";
        for engine in ["schemata", "rebuild"] {
            let outcome = machine.run(&format!(
                "env -i PATH=\"$PATH\" TMPDIR=\"$TMPDIR\" errflow mutate -j2 --no-cache --build '{build}' --run 'pwd; env -i b/program' \
                 --files twice.c --operators arithmetic --engine {engine} --json"
            ));
            assert_eq!(
                outcome.json()["summary"]["outcomes"],
                serde_json::json!({"identical-object": 1, "output-changed": 5, "arithmetic-fault": 2}),
                "{outcome}"
            );
        }
    }
}

#[test]
fn a_run_can_signal_nothing_outside() {
    for machine in Machine::each(&PROTECTED) {
        let script = r#"sleep 600 & victim=$!
            errflow float --no-trace --build 'cc cancel.c -o program' --run "kill -KILL $victim \$PPID; ./program" || status=$?
            kill $victim; wait $victim || echo "status $status, and the victim's $?""#;
        machine.run(script).prints("status 1, and the victim's 143");
    }
}

#[test]
fn the_memory_limit_holds_in_a_new_session() {
    for machine in Machine::each(&[Overlays, Landlock]) {
        machine.sandbox.write("errflow.toml", "[limits]\nmemory = 150\n");
        let run = |size| {
            machine.run(&format!("errflow float --no-trace --build 'cc cancel.c -o program' --run 'setsid --fork --wait ./program {size} 2'"))
        };
        run(300).exits(3).prints("used more memory than 150 MiB");
        run(10).exits(1);
    }
}

#[test]
fn no_process_outlives_an_errflow_that_is_killed() {
    for machine in Machine::each(&[Overlays, Landlock, Protection::None]) {
        let script = "mkdir ../tmp; TMPDIR=$PWD/../tmp exec errflow float --no-sandbox --build 'cc cancel.c -o program' \
                      --run 'setsid --fork ./program 1 600; sleep 600'";
        let mut errflow = machine.start(script);
        assert!(wait_until(|| machine.sandbox.processes().iter().any(|name| name == "holding")));
        errflow.kill().unwrap();
        machine.sandbox.finish(script, errflow);
    }
}

#[test]
fn without_any_protection_errflow_refuses_unless_told_to_go_on() {
    for machine in Machine::each(&[Protection::None]) {
        let script = "errflow float --no-trace --build 'cc cancel.c -o program' --run ./program";
        machine.run(script).exits(3).complains("--no-sandbox");
        machine.run(&format!("{script} --no-sandbox")).exits(1);
        machine.run("test ! -e program").exits(0);
    }
}

#[test]
fn a_kernel_that_does_not_say_what_is_opened_is_named() {
    for machine in Machine::each(&[Overlays]).take(1) {
        let script = "deny seccomp -- errflow mutate cancel.c --mutants 2 --json --resume";
        machine.run(script).exits(0).complains("does not say which files");
        assert_eq!(machine.run(script).json()["summary"]["resumed"], 2);
        assert_eq!(machine.run(&format!("touch data; {script}")).json()["summary"]["resumed"], 0);
    }
}

#[test]
fn a_comparing_command_cannot_write_to_the_subject() {
    let sandbox = Sandbox::with(&["confinement/cancel.c"]);
    let before = sandbox.snapshot();
    sandbox
        .run("errflow mutate cancel.c --function scale --operators numeric --mutants 2 --out ../out --compare 'rm cancel.c; cmp'")
        .prints("2 killed");
    assert!(sandbox.snapshot() == before);
}

#[test]
fn an_input_in_a_large_folder_and_one_from_a_pipe_are_read() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write(
        "copy.c",
        "#include <stdio.h>\nint main(void) { return !fopen(\"settings\", \"r\") || getchar() != 'x'; }\n",
    );
    sandbox.run("truncate -s 200M large; touch settings").exits(0);
    sandbox
        .run("echo x | errflow matrix copy.c --stdin /dev/stdin --target native")
        .exits(0)
        .prints("4 identical");
}

#[test]
fn a_failure_can_be_looked_into() {
    let sandbox = Sandbox::with(&["confinement/cancel.c"]);
    let script = "mkdir ../tmp; TMPDIR=$PWD/../tmp errflow float --build 'cc cancel.c -o program; false' --run ./program --verbose --keep-scratch";
    sandbox
        .run(script)
        .exits(3)
        .complains("cancel.c -o program; false")
        .complains("-emit-llvm")
        .complains("the scratch files are in");
    sandbox
        .run("find ../tmp -name program; cat errflow-out/errflow-debug.log; chmod -R u+rwx ../tmp")
        .prints("/project/program\n")
        .prints("it exited with status 1");
}

#[test]
fn a_file_that_the_user_saves_meanwhile_is_not_what_the_program_wrote() {
    let sandbox = Sandbox::with(&["experiments/consequences.c"]);
    let script = "(while [ ! -e ../stop ]; do date +%N > notes.txt; done) &
        errflow float --build 'cc consequences.c -lm' --run 'sleep 0.1; ./a.out' --no-trace --keep-scratch >&2 || true
        touch ../stop; wait; find \"$TMPDIR\" -path '*/outputs/files/*' -printf '%f\\n' | sort -u
        rm -rf \"$TMPDIR\"/*";
    assert_eq!(sandbox.run(script).stdout(), "bin.txt\n");
}
