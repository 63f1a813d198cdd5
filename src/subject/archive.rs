//! Reads and makes static libraries. `ar` would load the compilers' plug-ins each time, which takes as long as a link.

use super::Program;
use crate::failure::{OrCannot, Result};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};
use std::ffi::OsString;
use std::fs;

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;

/// Gives the members of an archive, or else the one file. A thin archive only names others.
pub(super) fn objects_in(bytes: &[u8]) -> Vec<&[u8]> {
    let Ok(archive) = ArchiveFile::parse(bytes) else { return vec![bytes] };
    let members = archive.members().flatten().filter(|member| !member.is_thin());
    members.filter_map(|member| member.data(bytes).ok()).collect()
}

fn append(archive: &mut Vec<u8>, name: &str, content: &[u8]) {
    archive.extend(format!("{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, content.len()).bytes());
    archive.extend(content);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}

/// Writes GNU's format. It is `None` if a member is no machine code, as under LTO, or they are too large.
fn write(members: &[Vec<u8>]) -> Option<Vec<u8>> {
    let (mut body, mut names, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for member in members {
        let file =
            object::File::parse(&**member).ok().filter(|file| file.format() == object::BinaryFormat::Elf)?;
        for symbol in file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined()) {
            // gcc's objects for LTO have their symbols in a section that only its plug-in reads.
            let name = symbol.name_bytes().ok().filter(|name| !name.starts_with(b"__gnu_lto"))?;
            names.extend(name.iter().chain(&[0]));
            places.push(body.len());
        }
        append(&mut body, "member.o/", member);
    }
    let start = MAGIC.len() + HEADER_BYTES + (4 + 4 * places.len() + names.len()).next_multiple_of(2);
    let mut index = Vec::new();
    for number in [places.len()].into_iter().chain(places.iter().map(|place| start + place)) {
        index.extend(u32::try_from(number).ok()?.to_be_bytes());
    }
    let mut archive = MAGIC.to_vec();
    append(&mut archive, "/", &[index, names].concat());
    Some([archive, body].concat())
}

impl Program<'_> {
    /// Gives the bytes of an archive of these objects.
    pub(super) fn archive(&self, members: &[Vec<u8>]) -> Result<Vec<u8>> {
        if let Some(archive) = write(members) {
            return Ok(archive);
        }
        let (folder, mut words) =
            (self.harness.new_folder()?, ["ar", "qcs", "members.a"].map(OsString::from).to_vec());
        let folder = self.harness.sandbox.scratch.adopt(folder);
        for (number, member) in members.iter().enumerate() {
            words.push(format!("{number}.o").into());
            fs::write(folder.path.join(format!("{number}.o")), member).or_cannot("write to", &folder.path)?;
        }
        self.tool(&words, &folder.path)?;
        fs::read(folder.path.join("members.a")).or_cannot("read", &folder.path)
    }
}

#[cfg(test)]
mod tests {
    use object::read::archive::ArchiveFile;

    #[test]
    fn the_index_leads_to_each_symbols_member() {
        let (folder, toolset) =
            (tempfile::tempdir().unwrap(), crate::toolchain::Toolset::native_clang().unwrap());
        let members = ["int one;", "static int hidden; int *other(void) { return &hidden; }"].map(|code| {
            std::fs::write(folder.path().join("a.c"), code).unwrap();
            std::process::Command::new(&toolset.cc[0])
                .args(["-c", "a.c"])
                .current_dir(&folder)
                .status()
                .unwrap();
            std::fs::read(folder.path().join("a.o")).unwrap()
        });
        let bytes = super::write(&members).unwrap();
        let archive = ArchiveFile::parse(&*bytes).unwrap();
        let member = |symbol: object::read::archive::ArchiveSymbol<'_>| {
            (symbol.name().to_vec(), archive.member(symbol.offset()).unwrap().data(&*bytes).unwrap().to_vec())
        };
        let found: Vec<_> = archive.symbols().unwrap().unwrap().flatten().map(member).collect();
        assert_eq!(found, [(b"one".into(), members[0].clone()), (b"other".into(), members[1].clone())]);
        assert!(super::write(&[b"BC".into()]).is_none());
    }
}
