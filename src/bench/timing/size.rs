//! How much code a program has.

use crate::subject::Program;
use object::{Object, ObjectKind, ObjectSection, SectionFlags, elf};

/// The bytes of code and constants, which `size` calls text, in the programs and libraries of a build
/// that its runs use.
pub fn of_code(program: &Program) -> Option<u64> {
    let sizes = program.files_in_use().into_iter().filter_map(|file| in_file(&std::fs::read(file).ok()?));
    sizes.reduce(|sum, size| sum + size)
}

fn in_file(bytes: &[u8]) -> Option<u64> {
    let file = object::File::parse(bytes).ok().filter(|file| file.kind() != ObjectKind::Relocatable)?;
    let is_constant = |flags| match flags {
        SectionFlags::Elf { sh_flags, .. } => sh_flags & (elf::SHF_ALLOC | elf::SHF_WRITE) == elf::SHF_ALLOC,
        _ => false,
    };
    Some(file.sections().filter(|section| is_constant(section.flags())).map(|section| section.size()).sum())
}
