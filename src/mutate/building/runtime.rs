//! The parts of the C runtime, and the means to call them and to read what they write.

use crate::failure::{OrCannot, Result};
use crate::llvm::{Builder, Module, Opcode, TypeKind, Value};
use crate::mutate::abi::{HEADER, Hook};
use crate::subject::Harness;
use crate::toolchain::Toolset;
use crate::toolchain::cache::{Entry, Key};
use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;

pub const GUARD: &str = include_str!("../../../runtime/mutate/guard.c");
pub const SURVEY: &str = include_str!("../../../runtime/mutate/survey.c");
pub const TRACE: &str = include_str!("../../../runtime/mutate/trace.c");
const SHARED: &str = include_str!("../../../runtime/mutate/shared.h");
const TURNS: &str = include_str!("../../../runtime/mutate/turns.h");

/// Names each file that is needed to compile one part.
fn files(part: &str) -> [(&str, &str); 4] {
    [("runtime.c", part), ("abi.h", HEADER), ("shared.h", SHARED), ("turns.h", TURNS)]
}

/// Compiles one part to an object.
pub fn compile(harness: &Harness, toolset: &Toolset, part: &str) -> Result<PathBuf> {
    cached(harness, toolset, part, "runtime.o", || {
        Ok(harness.compile_runtime(toolset, ["-O2", "-ftls-model=initial-exec"], &files(part))?.remove(0))
    })
}

/// Gives the file that `make` makes of a source which errflow carries, from the cache if it is there.
pub fn cached(
    harness: &Harness,
    toolset: &Toolset,
    source: &str,
    name: &str,
    make: impl FnOnce() -> Result<PathBuf>,
) -> Result<PathBuf> {
    let key = || Key::of_errflow()?.with(source).with_program(toolset.cc[0].as_ref());
    let Some((cache, key)) = harness.cache().zip(key()) else { return make() };
    if let Some(entry) = cache.get(&key) {
        let file = harness.new_folder()?.join(name);
        return fs::write(&file, entry.product).or_cannot("write", &file).map(|()| file);
    }
    let file = make()?;
    cache.put(&key, &Entry { product: fs::read(&file).or_cannot("read", &file)?, ..Entry::default() });
    Ok(file)
}

impl Hook {
    pub fn declare(&self, module: &Module) -> Value {
        let word = module.context.int(64);
        let result = if self.result == "void" { module.context.void() } else { word };
        module.declare(self.name, result.function(&vec![word; self.parameters.len()]))
    }
}

/// Reads the next `count` records that the runtime wrote.
pub fn read<T: bytemuck::Pod>(file: &mut impl Read, count: usize) -> io::Result<Vec<T>> {
    let mut records = bytemuck::zeroed_vec(count);
    file.read_exact(bytemuck::cast_slice_mut(&mut records)).map(|()| records)
}

/// Gives the bits of a number or a pointer as the word that a hook takes.
pub fn as_word(builder: &Builder, value: Value) -> Option<Value> {
    let context = value.ty().context();
    match value.ty().kind() {
        TypeKind::LLVMIntegerTypeKind => Some(builder.resize_integer(value, 64)),
        TypeKind::LLVMPointerTypeKind => Some(builder.cast(Opcode::LLVMPtrToInt, value, context.int(64))),
        TypeKind::LLVMDoubleTypeKind => Some(builder.bitcast(value, context.int(64))),
        TypeKind::LLVMFloatTypeKind => as_word(builder, builder.bitcast(value, context.int(32))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::abi::{Calls, Event, TraceHeader};

    #[test]
    fn each_part_compiles_against_the_header_with_the_sizes_that_rust_has() {
        let (folder, toolset) =
            (tempfile::tempdir().unwrap(), crate::toolchain::Toolset::native_clang().unwrap());
        let (calls, event, header) = (size_of::<Calls>(), size_of::<Event>(), size_of::<TraceHeader>());
        let sizes = format!(
            "sizeof(Calls) == {calls} && sizeof(Event) == {event} && sizeof(TraceHeader) == {header}"
        );
        for part in [GUARD, SURVEY, TRACE] {
            for (name, text) in files(&format!("{part}_Static_assert({sizes}, \"\");\n")) {
                std::fs::write(folder.path().join(name), text).unwrap();
            }
            let mut clang = std::process::Command::new(&toolset.cc[0]);
            let output = clang
                .args(["-fsyntax-only", "-Wall", "-Werror", "runtime.c"])
                .current_dir(&folder)
                .output()
                .unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
    }
}
