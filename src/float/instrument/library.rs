//! What the C library, and OpenMP's, do to memory that has a shadow.

use super::emitter::Emitter;
use super::unit::PARALLEL_REGION;
use crate::float::site::Kind;
use crate::llvm::effects::{Effect, is_among, plain_name};
use crate::llvm::{Opcode::LLVMSExt, Value};

/// Gives `None` if the call has no such argument, since a program may reuse a library's name.
pub fn pointer_argument(call: Value, index: usize) -> Option<Value> {
    call.arguments().get(index).copied().filter(|argument| argument.ty().is_plain_pointer())
}

/// What a call does as a library's function. The names that programs like to use for their own
/// functions count only if this file does not define them.
pub fn effect_of(call: Value, symbol: &str) -> Option<Effect> {
    let is_common = is_among(symbol, "err* verr* vwarn* send* qsort* readv writev msync munmap strfrom*");
    let is_own = is_common && call.callee().is_defined();
    Effect::of(plain_name(symbol), is_common.then(|| call.arguments().len())).filter(|_| !is_own)
}

/// Flang copies an array's descriptor at each use. It holds no reals, and a copy of its shadow would keep it in memory.
fn copies_descriptor(call: Value) -> bool {
    call.metadata("tbaa").is_some_and(|tag| tag.operand(1).operand(0).metadata_text() == "descriptor member")
}

impl Emitter<'_> {
    /// Multiplies the integer arguments at `indices`.
    pub fn product(&self, call: Value, indices: &[usize]) -> Option<Value> {
        indices.iter().try_fold(self.size(1), |product, &index| {
            let factor = *call.arguments().get(index).filter(|factor| factor.ty().int_bits().is_some())?;
            let factor = self.b.resize_integer(factor, 64);
            Some(if product.as_integer() == Some(1) { factor } else { self.b.mul(product, factor) })
        })
    }

    /// Updates shadow memory behind a call to a library, or to a mark of `errflow.h`.
    pub fn apply_effects(&mut self, call: Value, symbol: &str) -> Option<()> {
        let pointer = |index| pointer_argument(call, index);
        match symbol {
            _ if symbol.starts_with("llvm.lifetime.start") => self.clear_stack_slot(call.operand(0)),
            "errflow_mark_input" | "errflow_mark_symbolic" => {
                self.clear(pointer(0)?, self.product(call, &[1])?)
            }
            "errflow_mark_trick_begin" => {
                let (always, constant) = (self.context.int(1).integer(1u8), self.context.double().zero());
                self.list_trick(self.site(Kind::Trick, "marked"), always, constant);
            }
            // These two are for the driver that `--function` writes.
            "errflow_mark_begin_sample" => _ = self.runtime("begin_sample", &[]),
            "errflow_mark_sample" if call.arguments().len() == 2 => {
                self.hand_over(pointer(0)?, call.operand(1))
            }
            // The shadows' own arithmetic may overflow or divide by zero where the program's does not.
            "feenableexcept" if call.arguments().len() == 1 => {
                call.set_operand(0, call.operand(0).ty().zero())
            }
            PARALLEL_REGION => {
                let mailbox = *self.unit.mailboxes.get(call.arguments().get(2)?)?;
                let resume = self.b.go_before(call);
                self.fill_slots(self.slots_at(mailbox), call, 1);
                self.b.go_before(resume);
            }
            _ => self.follow(call, effect_of(call, symbol)?)?,
        }
        Some(())
    }

    fn follow(&mut self, call: Value, effect: Effect) -> Option<()> {
        let pointer = |index| pointer_argument(call, index);
        let result = Some(call).filter(|call| call.ty().is_plain_pointer());
        let (count, returns_integer) = (call.arguments().len(), call.ty().int_bits().is_some());
        match effect {
            Effect::Copy { .. } if copies_descriptor(call) => {}
            Effect::Copy { to, from } => self.copy(pointer(to)?, pointer(from)?, self.product(call, &[2])?),
            Effect::Fill { start, length, .. } => self.clear(pointer(start)?, self.product(call, &[length])?),
            Effect::ReadBytes if returns_integer => {
                self.clear(pointer(1)?, self.b.cast(LLVMSExt, call, self.context.int(64)));
            }
            Effect::ReadParts if call.ty() == self.context.int(64) => {
                self.runtime("read_parts", &[pointer(1)?, self.product(call, &[2])?, call]);
            }
            Effect::Map => {
                let [length, protection, flags] = [1, 2, 3].map(|index| self.product(call, &[index]));
                let [protection, flags] = [protection?, flags?].map(|word| self.b.resize_integer(word, 32));
                self.runtime(
                    "mapped",
                    &[self.site(Kind::Output, "mmap"), result?, length?, protection, flags],
                );
            }
            Effect::Sort => {
                let (array, bits) = (pointer(0)?, self.unit.options.arithmetic.bits().unwrap_or(0));
                let is_size = |size: &Value| size.ty() == self.context.int(64);
                let [count, size] = [1, 2].map(|index| call.arguments().get(index).copied().filter(is_size));
                let (count, size) = (count?, size?);
                let resume = self.b.go_before(call);
                let earlier = self.runtime(
                    "before_sort",
                    &[array, count, size, self.word(self.planes() as u32), self.word(bits)],
                );
                self.b.go_before(resume);
                self.runtime("after_sort", &[earlier]);
            }
            // A fortified `fread` has one more argument before the size of an element.
            Effect::ReadElements if count >= 4 && call.ty() == self.context.int(64) => {
                self.clear(pointer(0)?, self.b.mul(call, self.product(call, &[count - 3])?));
            }
            Effect::Allocate { size } => _ = self.runtime("allocated", &[result?, self.product(call, size)?]),
            Effect::AllocateInto if returns_integer => {
                let block = self.b.load_if_zero(call, pointer(0)?);
                self.runtime("allocated", &[block, self.product(call, &[2])?]);
            }
            Effect::Reallocate { size } => {
                let length = self.product(call, size)?;
                self.runtime("reallocated", &[result?, pointer(0)?, length, self.word(self.planes() as u32)]);
                self.engine().copy(self, result?, pointer(0)?, length);
            }
            Effect::Extract => self.forget(pointer(1)?),
            Effect::Scan if !call.callee().is_defined() => {
                for index in call.called_signature().parameter_count()..count {
                    self.forget(pointer(index)?);
                }
            }
            _ => {}
        }
        Some(())
    }
}
