//! Makes a copy of a tree that was configured or built before build again, whole, where it now is.
//!
//! Generated makefiles name the old folder and the compiler by absolute paths. Left alone, they
//! would write to the user's tree, and with the wrong compiler.

use crate::toolchain::{Driver, Language};
use memchr::memmem;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};
use std::{env, fs::File, path::Path};

/// Larger files are data.
const LARGEST_SCRIPT: u64 = 64 << 20;
/// Older than any source, so that products are rebuilt. Those without a rule, such as a vendor's
/// library, stay usable.
const LONG_AGO: Duration = Duration::from_secs(86_400);

pub struct Relocation {
    /// Each old path and its replacement; the folder comes first.
    paths: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Relocation {
    pub fn new(root: &Path, tree: &Path, shims: &Path) -> Self {
        let bytes = |path: &Path| path.as_os_str().as_bytes().to_vec();
        let mut paths = vec![(bytes(root), bytes(tree))];
        let names = shims.read_dir().into_iter().flatten().flatten().map(|shim| shim.file_name());
        for name in names.filter(|name| Driver::from_shim_name(name).is_some()) {
            let installed = env::split_paths(&env::var_os("PATH").unwrap_or_default())
                .map(|folder| folder.join(&name))
                .collect::<Vec<_>>();
            let installed = installed.into_iter().filter(|path| path.is_absolute() && path.exists());
            paths.extend(installed.map(|path| (bytes(&path), bytes(&shims.join(&name)))));
        }
        Self { paths }
    }

    /// A build or run command, which may name the subject's folder by its absolute path.
    pub fn command(&self, command: &str) -> Vec<u8> {
        replace(command.as_bytes(), &self.paths[..1])
    }

    /// Copies a file, and returns the time to give it if not its own.
    pub fn copy(&self, name: &Path, from: &mut File, to: &mut File) -> io::Result<Option<SystemTime>> {
        let mut bytes = Vec::new();
        from.take(4096).read_to_end(&mut bytes)?;
        let extension = name.extension().unwrap_or_default();
        let is_product = [&b"\x7fELF"[..], b"!<arch>\n", b"!<thin>\n", b"BC\xc0\xde"]
            .iter()
            .any(|magic| bytes.starts_with(magic))
            || ["lo", "la", "gch", "pch"].iter().any(|known| extension == *known);
        let is_source = Language::of_file(name) != Language::Other;
        if !is_source && !bytes.contains(&0) && from.metadata()?.len() <= LARGEST_SCRIPT {
            from.read_to_end(&mut bytes)?;
            bytes = replace(&bytes, &self.paths);
        }
        to.write_all(&bytes)?;
        io::copy(from, to)?;
        Ok(is_product.then_some(SystemTime::UNIX_EPOCH + LONG_AGO))
    }
}

/// Replaces whole paths, also behind a flag such as `-I`, and not `/a/b` in `/a/bc` or `/x/a/b`.
fn replace(text: &[u8], paths: &[(Vec<u8>, Vec<u8>)]) -> Vec<u8> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte) || !byte.is_ascii();
    let (mut result, mut done) = (Vec::with_capacity(text.len()), 0);
    let mut found: Vec<_> =
        paths.iter().flat_map(|pair| memmem::find_iter(text, &pair.0).map(move |at| (at, pair))).collect();
    found.sort_by_key(|&(at, _)| at);
    for (at, (old, new)) in found {
        let word = text[..at].rsplit(|byte| !in_name(byte) && *byte != b'/').next().unwrap_or_default();
        let starts = word.is_empty() || word.starts_with(b"-") && !word.contains(&b'/');
        if at >= done && starts && !text.get(at + old.len()).is_some_and(in_name) {
            result.extend([&text[done..at], new].concat());
            done = at + old.len();
        }
    }
    result.extend(&text[done..]);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_move() {
        let paths = [("/a/b", "/new"), ("/bin/cc", "/shim")].map(|(old, new)| (old.into(), new.into()));
        let moved =
            replace(b"cd /a/b && /bin/cc -I/a/b/inc X=/a/b /a/bc /x/a/b /usr/bin/cc /bin/ccache", &paths);
        assert_eq!(
            String::from_utf8(moved).unwrap(),
            "cd /new && /shim -I/new/inc X=/new /a/bc /x/a/b /usr/bin/cc /bin/ccache"
        );
    }
}
