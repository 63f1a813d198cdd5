//! One link of a build, so that it can be made again with other objects.

use crate::toolchain::command_line::CommandLine;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// A link command that a build ran, with the identity of its output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The whole command. A later `-o` overrides its own.
    pub words: Vec<OsString>,
    pub folder: OsString,
    /// The hash and the size are those of the file that the link wrote.
    pub hash: u64,
    pub size: u64,
}

/// A word of a link that names a file, whether by its path or with `-l`.
#[derive(Debug, PartialEq)]
pub struct Mention {
    /// Its place among the [`Link::spelt_out`] words.
    pub word: usize,
    /// The files that it may mean, of which the linker takes the first that exists.
    pub candidates: Vec<PathBuf>,
    /// Whether all members of an archive are linked, and not just those that are needed.
    pub is_whole: bool,
}

impl Link {
    /// What it made, unless that is a library.
    pub fn executable(&self) -> Option<PathBuf> {
        let output =
            self.words.windows(2).rfind(|pair| pair[0] == "-o").map_or("a.out".as_ref(), |pair| &*pair[1]);
        let is_library = self.words.iter().any(|word| word == "-shared" || word == "-r");
        (!is_library).then(|| crate::paths::normalise(&Path::new(&self.folder).join(output)))
    }

    /// Its words, with each option for the linker in a word of its own, and each library in one word.
    pub fn spelt_out(&self) -> Vec<OsString> {
        let (mut spelt, mut words) = (Vec::new(), self.words.iter());
        while let Some(word) = words.next() {
            if let Some(list) = word.as_bytes().strip_prefix(b"-Wl,") {
                let options = list.split(|&byte| byte == b',').map(OsStr::from_bytes);
                spelt.extend(options.flat_map(|option| ["-Xlinker".into(), option.into()]));
            } else {
                spelt.push(
                    [word]
                        .into_iter()
                        .chain((word == "-l").then(|| words.next()).flatten())
                        .map(|part| &**part)
                        .collect(),
                );
            }
        }
        spelt
    }

    pub fn mentions(&self) -> Vec<Mention> {
        let (words, folder) = (self.spelt_out(), Path::new(&self.folder));
        let line = CommandLine::verbatim(&words[1..]);
        let for_linker =
            line.values("-Xlinker").into_iter().filter_map(|option| option.as_bytes().strip_prefix(b"-L"));
        let searched: Vec<_> =
            line.values("-L").into_iter().chain(for_linker.map(OsStr::from_bytes)).collect();
        let (mut mentions, mut is_whole, mut is_static) = (Vec::new(), false, line.has(&["-static"]));
        for (index, word) in words.iter().enumerate().skip(1) {
            let library = |names: &[&[u8]]| {
                let names: Vec<_> = names.iter().map(|name| OsStr::from_bytes(name)).collect();
                searched
                    .iter()
                    .flat_map(|path| names.iter().map(move |name| folder.join(path).join(name)))
                    .collect()
            };
            let mut candidates = Vec::new();
            match word.as_bytes() {
                b"--whole-archive" | b"--no-whole-archive" => is_whole = word == "--whole-archive",
                b"-Bstatic" | b"-Bdynamic" => is_static = word == "-Bstatic",
                [b'-', b'l', b':', name @ ..] => candidates = library(&[name]),
                [b'-', b'l', name @ ..] => {
                    let [shared, archive] =
                        [&b".so"[..], b".a"].map(|ending| [b"lib", name, ending].concat());
                    candidates = library(&[&shared[..], &archive][usize::from(is_static)..]);
                }
                [b'-', ..] => {}
                _ if words[index - 1] == "-Xlinker" || line.inputs().any(|input| input.path == *word) => {
                    candidates.push(folder.join(word))
                }
                _ => {}
            }
            mentions.extend((!candidates.is_empty()).then_some(Mention {
                word: index,
                candidates,
                is_whole,
            }));
        }
        mentions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mentioned(command: &str) -> Vec<String> {
        let link = Link {
            words: command.split(' ').map(Into::into).collect(),
            folder: "/p".into(),
            hash: 0,
            size: 0,
        };
        let describe = |mention: Mention| format!("{:?} {}", mention.candidates, mention.is_whole);
        link.mentions().into_iter().map(describe).collect()
    }

    #[test]
    fn an_archive_is_found_however_it_is_spelt() {
        assert_eq!(mentioned("cc -o x -Lz -l:libs.a"), [r#"["/p/z/libs.a"] false"#]);
        assert_eq!(mentioned("cc -Wl,-Lz -l s"), [r#"["/p/z/libs.so", "/p/z/libs.a"] false"#]);
        assert_eq!(mentioned("cc -Lz -Wl,-Bstatic,-ls"), [r#"["/p/z/libs.a"] false"#]);
        assert_eq!(
            mentioned("cc -Wl,--whole-archive,s.a,--no-whole-archive t.o"),
            [r#"["/p/s.a"] true"#, r#"["/p/t.o"] false"#]
        );
    }
}
