//! The compilers and flags to try, as the command line and `errflow.toml` give them. No I/O.

use crate::config::Words;
use crate::toolchain::{Compiler, sets_optimisation};
use serde::{Deserialize, Deserializer, de::Error};

/// An `-O` flag.
#[derive(Clone, Debug, schemars::JsonSchema)]
#[schemars(with = "Words", inline)]
pub struct Level(String);

impl std::str::FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let level = text.trim().trim_start_matches('-').trim_start_matches('O');
        let is_known = ["0", "1", "2", "3", "s", "z", "g", "fast"].contains(&level);
        is_known.then(|| Self(format!("-O{level}"))).ok_or("expected 0, 1, 2, 3, s, z, g or fast")
    }
}

impl<'de> Deserialize<'de> for Level {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Words::deserialize(deserializer)?.0.join(" ").parse().map_err(D::Error::custom)
    }
}

/// The compilers, optimisation levels and flags whose combinations are built.
#[derive(Clone, Default, clap::Args)]
pub struct Variants {
    /// Compilers, with commas between: gcc, clang, or a version such as gcc-13
    #[arg(long = "compiler", value_name = "LIST", value_delimiter = ',')]
    pub compilers: Vec<Compiler>,
    /// Optimisation levels, with commas between: 0, 1, 2, 3, s, fast
    #[arg(long = "opt", value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true)]
    pub levels: Vec<Level>,
    /// One more variant, whose flags win over the build's. Without an -O it is tried at each level
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub flags: Vec<Words>,
}

impl Variants {
    /// Takes each list that is empty here from `other`.
    pub fn or(&self, other: Self) -> Self {
        Self {
            compilers: given_or(&self.compilers, other.compilers),
            levels: given_or(&self.levels, other.levels),
            flags: given_or(&self.flags, other.flags),
        }
    }

    /// Each set of flags, once. `usual` are the `-O` flags to use if no level was chosen;
    /// with neither, the subject keeps its own.
    pub fn flag_sets(&self, usual: &[&str]) -> Vec<Vec<String>> {
        let chosen: Vec<_> = self.levels.iter().map(|level| &*level.0).collect();
        let levels = given_or(&chosen, usual.to_vec());
        let mut sets = Vec::new();
        for flags in [&[][..]].into_iter().chain(self.flags.iter().map(|flags| &flags.0[..])) {
            let has_level = flags.iter().any(|flag| sets_optimisation(flag.as_ref()));
            for level in levels.iter().map(Some).chain(levels.is_empty().then_some(None)) {
                let level = level.filter(|_| !has_level).map(|level| level.to_string());
                let set: Vec<_> = level.into_iter().chain(flags.iter().cloned()).collect();
                if !sets.contains(&set) {
                    sets.push(set);
                }
            }
        }
        sets
    }
}

/// The list that was given, unless it is empty.
pub fn given_or<T: Clone>(given: &[T], otherwise: Vec<T>) -> Vec<T> {
    if given.is_empty() { otherwise } else { given.to_vec() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_without_a_level_are_tried_at_each() {
        let flags = ["-O3 -ffast-math", "-fwrapv", "-O2"].map(|flags| flags.parse().unwrap()).to_vec();
        let sets = Variants { flags, ..Variants::default() }.flag_sets(&["-O0", "-O2"]);
        let sets: Vec<_> = sets.iter().map(|set| set.join(" ")).collect();
        assert_eq!(sets, ["-O0", "-O2", "-O3 -ffast-math", "-O0 -fwrapv", "-O2 -fwrapv"]);
    }
}
