//! The text of a first `errflow.toml`. This file is pure.

use toml::Value;

/// How the proposed file builds and runs the program.
pub enum Recipe {
    Sources { files: Vec<String>, cflags: String },
    Commands { build: String, run: String },
}

/// All that varies in the text of a first `errflow.toml`.
pub struct Plan {
    pub recipe: Recipe,
    /// Whether `run` starts tests, which pass or fail.
    pub is_suite: bool,
    /// Whether the source calls `errflow_output`.
    pub has_marks: bool,
    /// Whether the build compiles C or C++, and Fortran. Other analyses than `float` need that.
    pub has_c: bool,
    pub has_fortran: bool,
    /// Whether the source has floating-point numbers.
    pub has_reals: bool,
    /// Whether two runs print different things, so that no comparison of outputs means anything.
    pub varies: bool,
    pub has_gcc: bool,
}

impl Recipe {
    fn text(&self) -> String {
        match self {
            Self::Sources { files, cflags } => {
                format!("sources = {}\ncflags = {}", Value::from(files.clone()), Value::from(&**cflags))
            }
            Self::Commands { build, run } => {
                format!("build = {}\nrun = {}", Value::from(&**build), Value::from(&**run))
            }
        }
    }

    /// One build then runs any command, which comes as the argument.
    pub fn for_trial(&self) -> String {
        match self {
            Self::Commands { build, .. } => {
                Self::Commands { build: build.clone(), run: "sh -c".into() }.text()
            }
            sources => sources.text(),
        }
    }
}

impl Plan {
    /// It is what holds for most projects, until a trial shows more.
    pub fn new(recipe: Recipe) -> Self {
        let (is_suite, has_marks, has_fortran, varies) = Default::default();
        Self { recipe, is_suite, has_marks, has_c: true, has_fortran, has_reals: true, varies, has_gcc: true }
    }

    /// Says which analyses are off that a user may expect, and why.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let without_reals = "`float` is off, since the source has no floating-point numbers";
        let varying = "`matrix` and `mutate` are off, since two runs print different things; \
                       name the lines that vary with `ignore` under [judge], and turn them on";
        [(!self.has_reals).then_some(without_reals), self.varies.then_some(varying)]
            .into_iter()
            .flatten()
            .map(Into::into)
    }

    pub fn text(&self) -> String {
        let unless = |is_on: bool| if is_on { "" } else { "# " };
        let (recipe, approx) = (self.recipe.text(), unless(self.has_marks));
        let (matrix, mutate) =
            (unless((self.has_c || self.has_fortran) && !self.varies), unless(self.has_c && !self.varies));
        let (float, gcc) = (unless(self.has_reals), if self.has_gcc { "\"gcc\", " } else { "" });
        let [matrix_suite, mutate_suite] =
            [matrix, mutate].map(|table| unless(table.is_empty() && self.is_suite));
        let compiler = if self.has_c { "clang" } else { "flang" };
        format!(
            r#"# `errflow check` runs each analysis that has a table here. `errflow schema config` lists every key.

# How to build and run the program. Both happen in a sandbox, and leave this folder as it is.
{recipe}

# Its result is its exit status, what it prints, and the files that are named here.
# outputs = ["result.txt"]

# It runs once for each data set.
# [[dataset]]
# name = "small"
# args = ["100"]
# stdin = "small.txt"

# When two results count as the same.
# [judge]
# rel = 1e-9
# ignore = ["^Elapsed: .*"]

# Rounding error that reaches an output, a branch or a conversion.
{float}[float]
# threshold = 1e-6

# Variables and paths that tolerate error. It needs errflow_input and errflow_output in the source.
{approx}[approx]
# tolerance = 1e-4

# Differences between compilers, flags and platforms. Other targets are i686, powerpc, sparc64,
# aarch64, windows, armhf, riscv64, s390x and musl; `errflow doctor` says what they need.
{matrix}[matrix]
{matrix}targets = ["native"]
{matrix}compilers = [{gcc}"{compiler}"]
{matrix}opt = [0, 2]
{matrix_suite}ignore_stderr = true

# Faults in the source that the run does not notice. Tests, examples and vendored code are left out.
{mutate}[mutate]
{mutate}mutants = 100
# files = ["src/"]
# exclude = ["src/generated/"]
{mutate_suite}judge = "exit"
# fail_under = 80

# Times, and what distorts them.
# [bench]
# opt = [2, 3]
"#
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(is_suite: bool, has_marks: bool) -> toml::Table {
        let recipe = Recipe::Commands { build: "make CC=\"cc -g\"".into(), run: "./it's".into() };
        Plan { is_suite, has_marks, ..Plan::new(recipe) }.text().parse().unwrap()
    }

    #[test]
    fn commands_survive_their_quotes() {
        assert_eq!(table(false, false)["build"].as_str(), Some("make CC=\"cc -g\""));
        assert_eq!(table(false, false)["run"].as_str(), Some("./it's"));
    }

    #[test]
    fn only_a_suite_is_judged_by_its_exit_and_only_marks_turn_approx_on() {
        assert_eq!(table(true, false)["mutate"]["judge"].as_str(), Some("exit"));
        assert!(table(false, true)["mutate"].get("judge").is_none());
        assert!(table(false, true).contains_key("approx") && !table(true, false).contains_key("approx"));
    }
}
