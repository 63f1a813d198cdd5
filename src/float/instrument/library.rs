//! What the C library, and OpenMP's, do to memory that has a shadow.

use super::function::Emitter;
use crate::float::abi::slot;
use crate::float::site::Kind;
use crate::llvm::{Module, Value};
use std::collections::HashMap;

/// Its arguments are a location, a count, the region's function, and what that function gets after
/// two of its own.
const PARALLEL_REGION: &str = "__kmpc_fork_call";

/// `memcpy` for the `__memcpy_chk` that `_FORTIFY_SOURCE` calls in its place.
pub fn unfortified(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("_chk")).unwrap_or(name)
}

pub fn mailboxes(module: &Module) -> HashMap<Value, Value> {
    let calls = module.function(PARALLEL_REGION).map(Value::users).unwrap_or_default();
    let regions =
        calls.into_iter().filter(|call| call.is_call()).filter_map(|call| call.arguments().get(2).copied());
    let contents = module.context.int(8).array(slot::END).zero();
    regions.map(|region| (region, module.private_global(contents, false))).collect()
}

impl Emitter<'_> {
    /// `None` if the call has no such argument: a program may use a library's name for its own function.
    pub fn pointer_argument(&self, call: Value, index: usize) -> Option<Value> {
        call.arguments().get(index).copied().filter(|argument| argument.ty().is_plain_pointer())
    }

    pub fn product_of_arguments(&self, call: Value, indices: &[usize]) -> Option<Value> {
        indices.iter().try_fold(self.size(1), |product, &index| {
            let factor = *call.arguments().get(index).filter(|factor| factor.ty().int_bits().is_some())?;
            let factor = self.b.resize_integer(factor, 64);
            Some(if product.as_integer() == Some(1) { factor } else { self.b.mul(product, factor) })
        })
    }

    pub fn apply_effects(&mut self, call: Value, name: &str) -> Option<()> {
        let name = match name.strip_prefix("llvm.") {
            Some(intrinsic) if intrinsic.starts_with("lifetime.start") => {
                self.clear_stack_slot(call.operand(0));
                return Some(());
            }
            Some(intrinsic) => intrinsic.split('.').next().filter(|name| name.starts_with("mem"))?,
            None => unfortified(name),
        };
        let pointer = |this: &Self, index| this.pointer_argument(call, index);
        let length = |this: &Self, indices: &[usize]| this.product_of_arguments(call, indices);
        let result = Some(call).filter(|call| call.ty().is_plain_pointer());
        let count = call.arguments().len();
        match name {
            "memcpy" | "memmove" | "mempcpy" => {
                self.copy(pointer(self, 0)?, pointer(self, 1)?, length(self, &[2])?)
            }
            "bcopy" => self.copy(pointer(self, 1)?, pointer(self, 0)?, length(self, &[2])?),
            "memset" => self.clear(pointer(self, 0)?, length(self, &[2])?),
            "bzero" | "explicit_bzero" | "errflow_mark_input" | "errflow_mark_symbolic" => {
                self.clear(pointer(self, 0)?, length(self, &[1])?)
            }
            "read" | "pread" | "pread64" | "recv" if call.ty().int_bits().is_some() => {
                self.clear(pointer(self, 1)?, call);
            }
            "fread" | "fread_unlocked" if count >= 4 && call.ty() == self.context.int(64) => {
                self.clear(pointer(self, 0)?, self.b.mul(call, length(self, &[count - 3])?));
            }
            "_ZNSi4readEPcl" => self.clear(pointer(self, 1)?, length(self, &[2])?),
            "malloc" | "valloc" => _ = self.runtime("allocated", &[result?, length(self, &[0])?]),
            "calloc" => _ = self.runtime("allocated", &[result?, length(self, &[0, 1])?]),
            "aligned_alloc" | "memalign" | "mmap" | "mmap64" => {
                _ = self.runtime("allocated", &[result?, length(self, &[1])?])
            }
            "posix_memalign" if call.ty().int_bits().is_some() => {
                let block = self.b.load(self.context.pointer(), pointer(self, 0)?, 1);
                let block = self.b.select(self.b.equal(call, call.ty().zero()), block, block.ty().zero());
                self.runtime("allocated", &[block, length(self, &[2])?]);
            }
            "realloc" | "reallocarray" => {
                let length = length(self, &[1, 2][..if name == "realloc" { 1 } else { 2 }])?;
                self.runtime(
                    "reallocated",
                    &[result?, pointer(self, 0)?, length, self.word(self.planes() as u32)],
                );
                self.copy_digits(result?, pointer(self, 0)?, length);
            }
            "errflow_mark_trick_begin" => {
                self.list_trick(
                    self.site(Kind::Trick, "marked"),
                    self.context.int(1).integer(1u8),
                    self.context.double().zero(),
                );
            }
            // These two are for the driver that `--function` writes.
            "errflow_mark_begin_sample" => _ = self.runtime("begin_sample", &[]),
            "errflow_mark_sample" if count == 2 => self.hand_over(pointer(self, 0)?, call.operand(1)),
            PARALLEL_REGION => {
                let mailbox = *self.unit.mailboxes.get(call.arguments().get(2)?)?;
                let resume = self.b.go_before(call);
                self.fill_slots(self.slots_at(mailbox), call, 1);
                self.b.go_before(resume);
            }
            // `operator new` and `operator new[]`.
            _ if name.starts_with("_Znwm") || name.starts_with("_Znam") => {
                let is_placement = name.ends_with("Pv");
                (!is_placement).then_some(())?;
                self.runtime("allocated", &[result?, length(self, &[0])?]);
            }
            // `operator>>`, and what it is inlined to.
            _ if name.starts_with("_ZNSirsER") || name.starts_with("_ZNSi10_M_extractI") => {
                self.forget(pointer(self, 1)?)
            }
            _ if name.ends_with("scanf") && !call.callee().is_defined() => {
                for index in call.called_signature().parameter_count()..count {
                    self.forget(pointer(self, index)?);
                }
            }
            _ => {}
        }
        Some(())
    }
}
