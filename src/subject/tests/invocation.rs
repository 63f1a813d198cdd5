//! Reads a shell command that is no more than one program with its arguments. This file is pure.

use super::command::Command;
use std::path::{Path, PathBuf};

const REDIRECTIONS: [&str; 5] = [">&2", "1>&2", "2>&1", ">/dev/null", "2>/dev/null"];

/// A run command that does nothing but start one program, perhaps in another folder.
#[derive(Debug, PartialEq)]
pub struct Invocation {
    pub folder: PathBuf,
    variables: Vec<(String, String)>,
    pub words: Vec<String>,
}

/// A call of `make`, `ninja` or `cmake --build` for one target.
pub struct Goal<'a> {
    pub folder: PathBuf,
    pub target: &'a str,
}

impl Invocation {
    pub fn parse(script: &str) -> Option<Self> {
        let script = script.trim().replace("$(nproc)", "1");
        let (mut words, mut folder) = (shlex::split(&script)?, PathBuf::new());
        words.retain(|word| !REDIRECTIONS.contains(&&**word));
        while let [cd, place, and, ..] = &words[..]
            && cd == "cd"
            && and == "&&"
        {
            folder.push(place);
            words.drain(..3);
        }
        // Within single quotes a shell leaves everything alone.
        let unquoted = script.split('\'').step_by(2).collect::<String>();
        let unquoted = REDIRECTIONS.iter().fold(unquoted, |text, word| text.replace(word, ""));
        let has_second_command = words.iter().any(|word| word.contains('&'));
        if has_second_command || unquoted.contains(['|', ';', '`', '$', '(', '<', '>', '\n', '~']) {
            return None;
        }
        let is_prefix = |word: &&String| ["exec", "env"].contains(&word.as_str()) || word.contains('=');
        let prefix: Vec<_> = words.drain(..words.iter().take_while(is_prefix).count()).collect();
        let variables = prefix.iter().filter_map(|word| word.split_once('='));
        let variables = variables.map(|(name, value)| (name.into(), value.into())).collect();
        words.first().is_some_and(|program| !program.starts_with('-')).then_some(Self {
            folder,
            variables,
            words,
        })
    }

    pub fn program(&self) -> &str {
        self.words[0].rsplit('/').next().unwrap_or_default()
    }

    pub fn command(&self) -> Command {
        let words = self.words.iter().map(Into::into).collect();
        Command { words, folder: self.folder.clone(), variables: self.variables.clone() }
    }

    pub fn command_in(&self, folder: &Path) -> Command {
        Command { folder: folder.into(), ..self.command() }
    }

    /// `None` if it has more targets than one, or sets a variable that may choose other tests.
    pub fn goal(&self) -> Option<Goal<'_>> {
        if !["make", "gmake", "ninja", "cmake"].contains(&self.program()) {
            return None;
        }
        let (mut folder, mut targets) = (self.folder.clone(), Vec::new());
        let mut words = self.words[1..].iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word {
                "-C" | "--build" => folder.push(words.next()?),
                "--target" | "-t" | "-s" | "--silent" | "-k" | "-v" | "V=1" | "VERBOSE=1" => {}
                _ if word.starts_with("-j") || word.parse::<u32>().is_ok() => {}
                _ if word.starts_with("-C") => folder.push(&word[2..]),
                _ => targets.push(word),
            }
        }
        let [target] = targets[..] else { return None };
        Some(Goal { folder, target })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_variables_and_redirections_are_understood() {
        let found = Invocation::parse("cd b && A=1 exec ctest -j$(nproc) -R 'a|b' >&2").unwrap();
        assert_eq!((found.folder.to_str().unwrap(), found.variables.len()), ("b", 1));
        assert_eq!(found.words, ["ctest", "-j1", "-R", "a|b"]);
    }

    #[test]
    fn anything_more_is_left_to_the_shell() {
        for script in
            ["ctest && ./other", "ctest | tee log", "ctest; true", "./t < input", "$RUN", "env -i ./t", ""]
        {
            assert_eq!(Invocation::parse(script), None, "{script}");
        }
    }

    #[test]
    fn a_goal_is_one_target_in_one_folder() {
        let goal = |script| {
            let invocation = Invocation::parse(script).unwrap();
            invocation.goal().map(|goal| format!("{} {}", goal.folder.display(), goal.target))
        };
        assert_eq!(goal("cd a && make -j 4 -C b check").unwrap(), "a/b check");
        assert_eq!(goal("cmake --build b --target test").unwrap(), "b test");
        assert_eq!(
            [goal("make check lint"), goal("make check TESTS=a"), goal("./check")],
            [None, None, None]
        );
    }
}
