//! Describes places in the source, as constants that the runtime copies to its log.

use super::function::Emitter;
use crate::float::site::{Kind, Site};
use crate::llvm::Value;
use crate::paths::normalise;
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

pub fn is_system(file: &Path) -> bool {
    let file = normalise(file);
    ["/usr/include", "/usr/lib", "/usr/local/include"].iter().any(|folder| file.starts_with(folder))
        || ["/include/c++/", "/lib/clang/"].iter().any(|part| file.to_string_lossy().contains(part))
}

fn describe(instruction: Value, kind: Kind, operation: &str) -> Site {
    let site = Site { kind, operation: operation.into(), ..Site::default() };
    let function = instruction.block().function();
    let users_own = instruction.locations().find(|location| !is_system(&location.file));
    let absolute =
        |file: &Path| normalise(&std::path::absolute(file).unwrap_or_default()).to_string_lossy().into();
    match users_own.or_else(|| instruction.locations().next()) {
        Some(place) => Site {
            file: absolute(&place.file),
            line: place.line,
            column: place.column,
            function: place.function,
            ..site
        },
        None => Site {
            file: absolute(&function.source_file().unwrap_or_default()),
            function: function.name(),
            ..site
        },
    }
}

impl Emitter<'_> {
    /// An `abi::Site` for the instruction being visited.
    pub fn site(&self, kind: Kind, operation: &str) -> Value {
        let text =
            serde_json::to_vec(&describe(self.current, kind, operation)).expect("a site is plain data");
        let id = xxh3_64(&text).max(1);
        *self.unit.sites.borrow_mut().entry(id).or_insert_with(|| {
            let [length, traced] = [text.len() as u32, self.unit.options.traced.into()].map(u32::to_le_bytes);
            let bytes = [&id.to_le_bytes()[..], &length, &traced, &text].concat();
            self.unit.module.private_global(self.context.bytes(&bytes), true)
        })
    }
}
