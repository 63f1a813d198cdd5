//! Lets PowerPC's libm run under QEMU before 8.1.
//!
//! glibc uses newer forms of `mffs`, knowing that an older CPU ignores their extra bits. QEMU raises
//! SIGILL instead, in `sin`, `exp` and many more. A private copy of libm gets the plain form.

use crate::failure::{OrCannot, Result};
use crate::toolchain::support;
use object::{Object, ObjectSection, SectionKind, read::archive::ArchiveFile};
use std::ops::Range;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

const MFFS: u32 = 0xfc00_048e;
const RESULT_REGISTER: u32 = 0x03e0_0000;
const EXTRA_BITS: u32 = 0x001f_f800;

/// The folder of the mended copies of the libm in `libraries`.
pub fn mend_libm(libraries: &Path, cache: &Path) -> Result<PathBuf> {
    let read = |name| std::fs::read(libraries.join(name)).or_cannot("read", libraries.join(name));
    let (mut shared, mut archive) = (read("libm.so.6")?, read("libm.a")?);
    let folder = cache.join(format!("powerpc-{:016x}", xxh3_64(&shared)));
    if !folder.join("libm.so.6").exists() {
        mend(&mut shared);
        mend(&mut archive);
        for (name, bytes) in [("libm.a", &archive), ("libm.so", &shared), ("libm.so.6", &shared)] {
            support::provide_file(&folder.join(name), bytes)?;
        }
    }
    Ok(folder)
}

fn mend(file: &mut [u8]) {
    for range in code(file, 0) {
        for bytes in file[range].as_chunks_mut().0 {
            let word = u32::from_be_bytes(*bytes);
            if word & !(RESULT_REGISTER | EXTRA_BITS) == MFFS {
                *bytes = (word & !EXTRA_BITS).to_be_bytes();
            }
        }
    }
}

/// Where the instructions are in a library, an archive or one of its members, which starts at `base`.
fn code(file: &[u8], base: usize) -> Vec<Range<usize>> {
    if let Ok(archive) = ArchiveFile::parse(file) {
        let members = archive
            .members()
            .flatten()
            .filter_map(|member| Some((member.data(file).ok()?, member.file_range().0)));
        return members.flat_map(|(bytes, start)| code(bytes, start as usize)).collect();
    }
    let Ok(object) = object::File::parse(file) else { return Vec::new() };
    let ranges = object
        .sections()
        .filter(|section| section.kind() == SectionKind::Text)
        .filter_map(|section| section.file_range());
    ranges.map(|(start, size)| base + start as usize..base + (start + size) as usize).collect()
}
