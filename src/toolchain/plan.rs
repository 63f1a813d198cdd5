//! Turns one parsed command line into the clang commands that carry it out. No I/O.

use super::arguments::{CommandLine, Flag, Goal, Input, Item, Step};
use super::{Driver, leniency};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Plan<'a> {
    pub line: &'a CommandLine,
    pub driver: Driver,
    /// A build system's test of the compiler, which is compiled plainly.
    pub probe: bool,
    /// The folder that holds errflow.h.
    pub include: &'a Path,
    /// What the runtime needs.
    pub libraries: &'a [&'a str],
}

fn words<const N: usize>(words: [&str; N]) -> [OsString; N] {
    words.map(OsString::from)
}

impl Plan<'_> {
    /// The start of every command: our own flags, which come first so that the user's override them.
    fn start(&self, marks: bool) -> Vec<OsString> {
        let mut command = Vec::new();
        if self.driver.cxx {
            command.push("--driver-mode=g++".into());
        }
        if self.line.goal() == Goal::Query {
            return command;
        }
        command.extend(words(["--start-no-unused-arguments", "-idirafter"]));
        command.push(self.include.into());
        // Nothing defines the marks, so only code that reaches the instrumenter may see them.
        if marks && !self.probe {
            command.push("-D__ERRFLOW__".into());
        }
        if self.driver.like_gcc {
            command.extend(leniency::opening(self.line, self.probe));
        }
        command.push("--end-no-unused-arguments".into());
        command
    }

    fn push_flag(&self, command: &mut Vec<OsString>, flag: &Flag) {
        if self.driver.like_gcc && !self.probe {
            leniency::push(command, flag);
        } else {
            command.push(flag.word.clone());
            command.extend(flag.value.clone());
        }
    }

    /// The user's own command, with each input passed through `replace`.
    fn whole(&self, mut replace: impl FnMut(&Input) -> Option<Input>) -> Vec<OsString> {
        let mut command = self.start(self.line.goal() == Goal::Preprocess);
        for item in &self.line.items {
            match item {
                Item::Flag(flag) => self.push_flag(&mut command, flag),
                Item::Input(input) => replace(input).iter().for_each(|input| input.push_to(&mut command)),
            }
        }
        // Clang warns about a `-x` after the last input, and `-Werror` would make that fatal.
        if let Some(last) = command.windows(2).rposition(|pair| pair == ["-x", "none"]) {
            let last_is_forced =
                self.line.inputs().filter_map(&mut replace).last().is_some_and(|i| i.forced.is_some());
            if last_is_forced {
                command.drain(last..last + 2);
            }
        }
        if let Some(output) = &self.line.output {
            command.extend(["-o".into(), output.into()]);
        }
        command
    }

    /// The command with nothing instrumented.
    pub fn plain(&self) -> Vec<OsString> {
        self.whole(|input| Some(input.clone()))
    }

    /// What is left of a `-c` command once its C and C++ sources are compiled.
    pub fn other_inputs(&self) -> Vec<OsString> {
        self.whole(|input| (!input.is_source()).then(|| input.clone()))
    }

    /// Links with each source in `compiled` replaced by its object, and then the runtime.
    pub fn link(&self, compiled: &[(&Input, PathBuf)], runtime: &Path) -> Vec<OsString> {
        let mut command = self.whole(|input| {
            // By identity, since one file may be named twice under different `-x`.
            Some(match compiled.iter().find(|(source, _)| std::ptr::eq(*source, input)) {
                Some((_, object)) => Input { path: object.clone(), forced: None },
                None => input.clone(),
            })
        });
        if !compiled.is_empty() {
            command.push("-Qunused-arguments".into());
        }
        if !self.line.has(&["-r", "-Wl,-r"]) {
            command.extend([OsString::from("-Xlinker"), runtime.into()]);
            command.extend(self.libraries.iter().map(Into::into));
        }
        command
    }

    /// Source to unoptimised bitcode.
    pub fn front(&self, source: &Input, bitcode: &Path) -> Vec<OsString> {
        let mut command = self.start(true);
        for flag in self.line.flags().filter(|flag| flag.step != Step::Link) {
            self.push_flag(&mut command, flag);
        }
        if self.line.has(&["-MD", "-MMD"]) {
            let target = self.line.object(source);
            if self.line.values("-MF").is_empty() {
                command.extend(["-MF".into(), target.with_extension("d").into()]);
            }
            if !self.line.has_prefix(&["-MT", "-MQ"]) {
                command.extend(["-MQ".into(), target.into()]);
            }
        }
        command.extend(words(["-c", "-emit-llvm", "-Qunused-arguments"]));
        command.extend(words(["-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-O0-optnone"]));
        // Asking for remarks, even none, makes clang keep lines and columns in the IR without `-g`,
        // and still write no debug info to the object.
        command.push("-Rpass=^$".into());
        command.extend(source.forced.iter().flat_map(|language| ["-x".into(), language.clone()]));
        command.extend([(&source.path).into(), "-o".into(), bitcode.into()]);
        command
    }

    /// Instrumented bitcode to an object.
    pub fn back(&self, bitcode: &Path, object: &Path) -> Vec<OsString> {
        let mut command = Vec::new();
        for flag in self.line.flags().filter(|flag| flag.step == Step::Every) {
            self.push_flag(&mut command, flag);
        }
        // The front end has already marked what may be fused; nothing else may be.
        command.extend(words(["-c", "-w", "-Qunused-arguments", "-ffp-contract=off", "-x", "ir"]));
        command.extend([bitcode.into(), "-o".into(), object.into()]);
        command
    }
}

#[cfg(test)]
mod tests {
    use super::super::arguments::tests::parse;
    use super::super::response;
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};
    use std::os::unix::ffi::OsStringExt;

    fn any_word() -> impl Strategy<Value = OsString> {
        let known = "-[cESxoIDlMO]|-[xo](c|none|a)|-M[DFTQ]|--?|none|c|[ab]\\.(c|cpp|o|h|s)|-Ofast|-flto|-X(clang|linker)\
                     |-Wp(,(-MD|-MF|-MT|-DX|a.d|)){0,3}|-Werror(=x)?|--(output|language)(=c?)?|-ffile-prefix-map=(a=b)?|";
        let bytes = prop::collection::vec(1..=255u8, 0..5);
        prop_oneof![9 => prop::string::string_regex(known).unwrap().prop_map(OsString::from), 1 => bytes.prop_map(OsString::from_vec)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_command_keeps_its_inputs_and_output(words in prop::collection::vec(any_word(), 0..9), like_gcc: bool) {
            let line = CommandLine::parse(&words);
            let driver = Driver { cxx: false, like_gcc };
            let plan = Plan { line: &line, driver, probe: false, include: Path::new("/inc"), libraries: &[] };
            let again = CommandLine::verbatim(&plan.plain());
            prop_assert_eq!(again.inputs().collect::<Vec<_>>(), line.inputs().collect::<Vec<_>>());
            prop_assert_eq!((&again.output, &again.incomplete), (&line.output, &None));
            for source in line.inputs().filter(|input| input.is_source()) {
                let front = CommandLine::verbatim(&plan.front(source, Path::new("t.bc")));
                prop_assert_eq!(front.inputs().collect::<Vec<_>>(), [source]);
                prop_assert_eq!(front.output.unwrap(), Path::new("t.bc"));
            }
        }

        #[test]
        fn any_words_survive_a_response_file(words in prop::collection::vec(any_word(), 0..9)) {
            let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
            prop_assert_eq!(response::split(&response::join(&words)), words);
        }
    }

    fn check(text: &str, probe: bool, step: impl Fn(&Plan, &Input) -> Vec<OsString>) -> String {
        let line = parse(text);
        let driver = Driver { cxx: false, like_gcc: true };
        let plan = Plan { line: &line, driver, probe, include: Path::new("/inc"), libraries: &["-lm"] };
        step(&plan, line.inputs().next().unwrap()).join(" ".as_ref()).into_string().unwrap()
    }

    fn front(text: &str) -> String {
        check(text, false, |plan, source| plan.front(source, Path::new("t.bc")))
    }

    #[test]
    fn dependency_files_name_the_real_object() {
        assert!(front("-MMD -c src/a.c -o obj/a.o").contains("-MF obj/a.d -MQ obj/a.o"));
        assert!(front("-MD -c src/a.b.c").contains("-MF a.b.d -MQ a.b.o"));
        assert!(front("-Wp,-MD,.deps/a.pp -c a.c").contains("-MD -MF .deps/a.pp -c -MQ a.o"));
        assert!(!front("-MD -MT x -MFy -c a.c").contains("-MQ"));
    }

    #[test]
    fn the_back_end_gets_only_code_generation_flags() {
        let back = check("-O2 -DX -I inc -MD -fPIC -lm a.c", false, |plan, _| {
            plan.back("t.bc".as_ref(), "a.o".as_ref())
        });
        assert!(back.starts_with("-O2 -fPIC -c -w"), "{back}");
    }

    #[test]
    fn the_runtime_follows_all_inputs_except_in_a_partial_link() {
        let link =
            |text| check(text, false, |plan, source| plan.link(&[(source, "t.o".into())], "rt.a".as_ref()));
        assert!(
            link("-x c a.txt -x none -lz b.o").ends_with("t.o -lz b.o -Qunused-arguments -Xlinker rt.a -lm")
        );
        assert!(!link("a.c -r").contains("rt.a"));
    }

    #[test]
    fn werror_holds_only_in_probes() {
        assert!(check("-Werror a.c", true, |plan, _| plan.plain()).contains("-Werror"));
        assert!(!front("-Werror -Werror=shadow a.c").contains("-Werror"));
    }

    #[test]
    fn marks_are_defined_only_for_code_that_will_be_instrumented() {
        let defined = |text, probe| check(text, probe, |plan, _| plan.plain()).contains("__ERRFLOW__");
        assert!(defined("-E a.c", false) && !defined("-S a.c", false) && !defined("-E a.c", true));
    }
}
