//! Turns one parsed command line into the commands that carry it out. This file is pure.

use super::{Driver, fortran, leniency};
use crate::toolchain::command_line::{CommandLine, Flag, Goal, Input, Item, Step};
use crate::toolchain::journal::Tool;
use crate::toolchain::{BuildSpec, support};
use std::ffi::OsString;
use std::path::PathBuf;

/// How those of our flags start that gfortran gets too.
const FOR_FORTRAN: [&str; 7] =
    ["-O", "-m", "-ffast-math", "-fno-fast-math", "-ffp-contract=", "-funsafe-math", "-fwrapv"];

/// What a shim needs to turn one call of the compiler into the commands that it really runs.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub spec: &'a BuildSpec,
    pub line: &'a CommandLine,
    /// `None` for Fortran.
    pub driver: Option<Driver>,
    /// A build system's test of the compiler, which is compiled plainly.
    pub is_probe: bool,
}

impl Plan<'_> {
    pub fn tool(&self) -> Tool {
        self.driver.map_or(Tool::Fortran, |driver| if driver.cxx { Tool::Cxx } else { Tool::C })
    }

    pub fn compiler(&self) -> Vec<OsString> {
        self.spec.toolset.compiler(self.tool()).iter().map(Into::into).collect()
    }

    fn is_clang(&self) -> bool {
        self.spec.toolset.is_clang && self.driver.is_some()
    }

    fn is_flang(&self) -> bool {
        self.spec.toolset.is_flang && self.driver.is_none()
    }

    fn stands_in_for_gcc(&self) -> bool {
        self.is_clang() && self.driver.is_some_and(|driver| driver.like_gcc)
    }

    /// The start of every command: those of our flags that the build's may override.
    fn start(&self, defines_marks: bool) -> Vec<OsString> {
        let (spec, mut ours) = (self.spec, Vec::<OsString>::new());
        if self.is_flang() {
            // libtool does not know how to ask flang for code that may go into a shared library.
            return [self.compiler(), ["-Qunused-arguments", "-fPIC"].map(Into::into).into()].concat();
        }
        if self.driver.is_some() {
            ours.extend(support::include_flags(&spec.places.support));
            if spec.places.tree != spec.places.root {
                // `__FILE__` must not tell one copy from another.
                let parts = [
                    "-fmacro-prefix-map=".as_ref(),
                    spec.places.tree.as_os_str(),
                    "=".as_ref(),
                    spec.places.root.as_os_str(),
                ];
                ours.push(parts.into_iter().collect());
            }
        }
        // Nothing defines the marks, so only code that reaches the instrumenter may see them.
        if defines_marks && !self.is_probe && spec.instrumentation.is_some() {
            ours.push(support::MARKS_FLAG.into());
        }
        if self.stands_in_for_gcc() {
            ours.extend(leniency::opening(self.line, self.is_probe));
        }
        if spec.instrumentation.is_some() {
            // A drop-in compiler warns of the user's unused flags as clang does, and never of ours.
            ours =
                [vec!["--start-no-unused-arguments".into()], ours, vec!["--end-no-unused-arguments".into()]]
                    .concat();
        } else if self.is_clang() {
            ours.push("-Qunused-arguments".into());
        } else if spec.toolset.is_known {
            // gcc would quote whatever file a `#line` names.
            ours.push("-fno-diagnostics-show-caret".into());
        }
        [self.compiler(), ours].concat()
    }

    fn push_flag(&self, words: &mut Vec<OsString>, flag: &Flag) {
        let is_plain = self.spec.instrumentation.is_none();
        if self.is_flang() {
            fortran::flags::push(words, flag);
        } else if self.stands_in_for_gcc() && !self.is_probe {
            leniency::push(words, flag);
        } else if is_plain && (flag.word == "-Qunused-arguments" || flag.word == "-Werror" && !self.is_probe)
        {
            // Another target's warnings are no reason for a build to stop.
        } else {
            words.extend([&flag.word].into_iter().chain(&flag.value).cloned());
        }
    }

    /// The compiler, the build's words and then the spec's flags.
    fn words(&self, items: Vec<Item>, defines_marks: bool) -> Vec<OsString> {
        let mut words = self.start(defines_marks);
        let last_input = items.iter().rposition(|item| matches!(item, Item::Input(_)));
        for (index, item) in items.iter().enumerate() {
            match item {
                Item::Flag(flag) => self.push_flag(&mut words, flag),
                Item::Input(input) => {
                    input.push_to(&mut words);
                    // Clang warns about a `-x` after the last input, and `-Werror` would make that fatal.
                    if input.forced.is_some()
                        && Some(index) == last_input
                        && self.spec.instrumentation.is_some()
                    {
                        words.truncate(words.len() - 2);
                    }
                }
            }
        }
        let BuildSpec { flags, fortran_flags, .. } = self.spec;
        let suits_fortran = |flag: &&String| FOR_FORTRAN.iter().any(|start| flag.starts_with(start));
        match self.driver {
            Some(_) => words.extend(flags.iter().map(Into::into)),
            None => {
                let ours: Vec<_> =
                    flags.iter().chain(fortran_flags).filter(suits_fortran).map(Into::into).collect();
                CommandLine::verbatim(&ours).flags().for_each(|flag| self.push_flag(&mut words, flag));
            }
        }
        words
    }

    /// The command for these of the line's items, with nothing instrumented.
    pub fn command(&self, items: Vec<Item>) -> Vec<OsString> {
        let mut words = self.words(items, self.line.goal() == Goal::Preprocess);
        if self.line.goal() == Goal::Link {
            words.extend(self.spec.toolset.ldflags.iter().map(Into::into));
        }
        words.extend(self.line.output.iter().flat_map(|output| ["-o".into(), output.into()]));
        words
    }

    /// The `runtime` comes after all inputs.
    pub fn link(&self, items: Vec<Item>, runtime: &[OsString]) -> Vec<OsString> {
        let mut words = self.command(items);
        if self.is_clang() && !self.is_probe && self.line.inputs().any(Input::is_source) {
            // The flags for the sources have no use once those are objects.
            words.push("-Qunused-arguments".into());
        }
        if !self.line.is_partial_link() {
            if !self.is_probe {
                words.retain(|word| self.spec.linking.dropped.iter().all(|dropped| word != dropped.as_str()));
                words.extend(self.spec.linking.added.iter().cloned());
            }
            words.extend_from_slice(runtime);
        }
        words
    }

    /// What [`crate::toolchain::Unit::words`] is for each of the line's sources.
    pub fn unit_words(&self) -> Vec<OsString> {
        let is_for_unit =
            |flag: &&Flag| flag.step != Step::Link && !flag.is_about_dependencies() && flag.word != "-c";
        self.words(self.line.flags().filter(is_for_unit).cloned().map(Item::Flag).collect(), true)
    }

    /// The flags that list what a source includes, for the build if it asked for that, and else in
    /// `spare`. Also gives the file, if we are to read it and it will have system headers too.
    pub fn listing(&self, source: &Input, spare: Option<PathBuf>) -> (Vec<OsString>, Option<PathBuf>) {
        let mut words = Vec::new();
        for flag in self.line.flags().filter(|flag| flag.is_about_dependencies()) {
            let word = if flag.word == "-MMD" && spare.is_some() { "-MD".into() } else { flag.word.clone() };
            words.extend([word].into_iter().chain(flag.value.clone()));
        }
        if !self.line.has(&["-MD", "-MMD"]) {
            let spare = spare.filter(|_| words.is_empty());
            words.extend(
                spare.iter().flat_map(|file| {
                    ["-MD".into(), "-MF".into(), file.into(), "-MT".into(), "object".into()]
                }),
            );
            return (words, spare);
        }
        let target = self.line.object(source);
        if self.line.values("-MF").is_empty() {
            words.extend(["-MF".into(), target.with_extension("d").into()]);
        }
        if !self.line.has_prefix(&["-MT", "-MQ"]) {
            words.extend(["-MQ".into(), (&target).into()]);
        }
        (words, spare.and(self.line.dependency_file(&target)))
    }

    /// Clang and its flags, for instrumented bitcode.
    pub fn back_end_words(&self) -> Vec<OsString> {
        let mut words = self.spec.toolset.cc.iter().map(Into::into).collect();
        for flag in self.line.flags().filter(|flag| flag.step == Step::Every) {
            self.push_flag(&mut words, flag);
        }
        // The front end has already marked what may be fused; nothing else may be.
        words.push("-ffp-contract=off".into());
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::command_line::tests::parse;
    use crate::toolchain::{Unit, command_line::response};
    use proptest::{prelude::*, test_runner::RngSeed};
    use std::os::unix::ffi::OsStringExt;

    fn any_word() -> impl Strategy<Value = OsString> {
        let known = "-[cESxoIDlMO]|-[xo](c|none|a)|-M[DFTQ]|--?|none|c|[ab]\\.(c|cpp|o|h|s)|-Ofast|-flto|-X(clang|linker)\
                     |-Wp(,(-MD|-MF|-MT|-DX|a.d|)){0,3}|-Werror(=x)?|--(output|language)(=c?)?|-ffile-prefix-map=(a=b)?|";
        let bytes = prop::collection::vec(1..=255u8, 0..5);
        prop_oneof![9 => prop::string::string_regex(known).unwrap().prop_map(OsString::from), 1 => bytes.prop_map(OsString::from_vec)]
    }

    fn spec() -> BuildSpec {
        BuildSpec::instrumented("float", (), 1).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_command_keeps_its_inputs_and_output(words in prop::collection::vec(any_word(), 0..9), like_gcc: bool) {
            let (line, spec) = (CommandLine::parse(&words), spec());
            let plan = Plan { spec: &spec, line: &line, driver: Some(Driver { cxx: false, like_gcc }), is_probe: false };
            let again = CommandLine::verbatim(&plan.command(line.items.clone())[1..]);
            prop_assert_eq!(again.inputs().collect::<Vec<_>>(), line.inputs().collect::<Vec<_>>());
            prop_assert_eq!((&again.output, &again.incomplete), (&line.output, &None));
            for source in line.inputs().filter(|input| input.is_source()) {
                let unit = Unit::new(plan.unit_words(), source, false, "/".as_ref(), &spec.places);
                let front = CommandLine::verbatim(&unit.command("-c", "t.bc".as_ref())[1..]);
                prop_assert_eq!(front.inputs().collect::<Vec<_>>(), [source]);
                prop_assert_eq!(front.output.unwrap(), PathBuf::from("t.bc"));
            }
        }

        #[test]
        fn any_words_survive_a_response_file(words in prop::collection::vec(any_word(), 0..9)) {
            let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
            prop_assert_eq!(response::split(&response::join(&words)), words);
        }
    }

    fn check(text: &str, is_probe: bool, step: impl Fn(&Plan, &Input) -> Vec<OsString>) -> String {
        let (line, spec) = (parse(text), spec());
        let plan =
            Plan { spec: &spec, line: &line, driver: Some(Driver { cxx: false, like_gcc: true }), is_probe };
        step(&plan, line.inputs().next().unwrap()).join(" ".as_ref()).into_string().unwrap()
    }

    fn whole(text: &str, is_probe: bool) -> String {
        check(text, is_probe, |plan, _| plan.command(plan.line.items.clone()))
    }

    #[test]
    fn dependency_files_name_the_real_object() {
        let listing = |text| check(text, false, |plan, source| plan.listing(source, None).0);
        assert_eq!(listing("-MMD -c src/a.c -o obj/a.o"), "-MMD -MF obj/a.d -MQ obj/a.o");
        assert_eq!(listing("-MD -c src/a.b.c"), "-MD -MF a.b.d -MQ a.b.o");
        assert_eq!(listing("-Wp,-MD,.deps/a.pp -c a.c"), "-MD -MF .deps/a.pp -MQ a.o");
        assert_eq!(listing("-MD -MT x -MFy -c a.c"), "-MD -MT x -MFy");
    }

    #[test]
    fn the_cache_learns_of_system_headers_too() {
        let listing = |text| check(text, false, |plan, source| plan.listing(source, Some("t.d".into())).0);
        assert_eq!(listing("-MMD -c a.c"), "-MD -MF a.d -MQ a.o");
        assert_eq!(listing("-c a.c"), "-MD -MF t.d -MT object");
    }

    #[test]
    fn the_back_end_gets_only_code_generation_flags() {
        let back =
            check("-O2 -DX -I inc -MD -fPIC -lm a.c", false, |plan, _| plan.back_end_words()[1..].into());
        assert_eq!(back, "-O2 -fPIC -ffp-contract=off");
    }

    #[test]
    fn the_runtime_follows_all_inputs_except_in_a_partial_link() {
        let link = |text| check(text, false, |plan, _| plan.link(plan.line.items.clone(), &["rt.a".into()]));
        assert!(link("a.o -lz b.o").ends_with("a.o -lz b.o rt.a"));
        assert!(!link("a.o -r").contains("rt.a"));
    }

    #[test]
    fn werror_holds_only_in_probes() {
        assert!(whole("-Werror a.c", true).contains("-Werror"));
        assert!(!check("-Werror -Werror=shadow a.c", false, |plan, _| plan.unit_words()).contains("-Werror"));
    }

    #[test]
    fn marks_are_defined_only_for_code_that_will_be_instrumented() {
        let defined = |text, is_probe| whole(text, is_probe).contains("__ERRFLOW__");
        assert!(defined("-E a.c", false) && !defined("-S a.c", false) && !defined("-E a.c", true));
    }
}
