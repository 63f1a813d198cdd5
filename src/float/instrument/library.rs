//! What the C library, and OpenMP's, do to memory that has a shadow.

use super::emitter::Emitter;
use super::unit::PARALLEL_REGION;
use crate::float::site::Kind;
use crate::llvm::Value;
use crate::llvm::effects::{Effect, plain_name};

/// Gives `None` if the call has no such argument, since a program may reuse a library's name.
pub fn pointer_argument(call: Value, index: usize) -> Option<Value> {
    call.arguments().get(index).copied().filter(|argument| argument.ty().is_plain_pointer())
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
            PARALLEL_REGION => {
                let mailbox = *self.unit.mailboxes.get(call.arguments().get(2)?)?;
                let resume = self.b.go_before(call);
                self.fill_slots(self.slots_at(mailbox), call, 1);
                self.b.go_before(resume);
            }
            _ => self.follow(call, Effect::of(plain_name(symbol), None)?)?,
        }
        Some(())
    }

    fn follow(&mut self, call: Value, effect: Effect) -> Option<()> {
        let pointer = |index| pointer_argument(call, index);
        let result = Some(call).filter(|call| call.ty().is_plain_pointer());
        let (count, returns_integer) = (call.arguments().len(), call.ty().int_bits().is_some());
        match effect {
            Effect::Copy { to, from } => self.copy(pointer(to)?, pointer(from)?, self.product(call, &[2])?),
            Effect::Fill { start, length, .. } => self.clear(pointer(start)?, self.product(call, &[length])?),
            Effect::ReadBytes if returns_integer => self.clear(pointer(1)?, call),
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
