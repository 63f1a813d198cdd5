//! The calls by which numbers leave the program. The runtime checks each number that they print or write.

use super::emitter::Emitter;
use super::library::pointer_argument;
use super::number::precision;
use crate::float::abi::{NOT_FLOAT, Operand, StreamLibrary};
use crate::float::site::Kind;
use crate::llvm::effects::{Effect, plain_name};
use crate::llvm::{Opcode::*, Value};
use std::mem::offset_of;

impl Emitter<'_> {
    /// Checks the numbers that `call` prints or writes. Goes before it.
    pub fn check_output(&self, call: Value, symbol: &str) -> Option<()> {
        let (name, arguments) = (plain_name(symbol), call.arguments());
        if name == "errflow_mark_output" {
            return self.check_write(call, "errflow_output", 0, &[1]);
        }
        let is_pointer = |value: &&Value| value.ty().is_plain_pointer();
        let wide = self.word(name.ends_with("wprintf").into());
        match Effect::of(name, None)? {
            Effect::PrintList => {
                let mut last = arguments.iter().rev().take_while(is_pointer);
                let (&list, &format) = (last.next()?, last.next()?);
                self.runtime("print_list", &[self.site(Kind::Output, name), format, wide, list]);
            }
            effect @ (Effect::Print | Effect::ToString) => {
                let (fixed, values) = arguments.split_at(call.called_signature().parameter_count());
                let name = if effect == Effect::Print { name } else { "to_string" };
                self.check_print(name, *fixed.last().filter(is_pointer)?, wide, values)?;
            }
            Effect::ToChars => {
                let format = self.unit.module.private_global(self.context.bytes(b"%a\0"), true);
                self.check_print("to_chars", format, wide, arguments.get(2..)?)?;
            }
            Effect::Insert { is_libcxx } => {
                let [stream, value] = arguments[..] else { return None };
                precision(value.ty())?;
                let library =
                    self.word(if is_libcxx { StreamLibrary::Llvm } else { StreamLibrary::Gnu } as u32);
                let packed = self.operands(&[self.as_written(value)]);
                self.runtime("print_stream", &[self.site(Kind::Output, "<<"), stream, library, packed]);
            }
            Effect::Write { buffer, size } => {
                self.check_write(call, if name.starts_with("_Z") { "write" } else { name }, buffer, size)?;
            }
            _ => {}
        }
        Some(())
    }

    /// Writes an `Operand` for a function's result, and behind it a slot with its own bits.
    pub fn hand_over(&self, record: Value, value: Value) {
        let number = self.as_written(value);
        self.set_operand(record, 0, number);
        self.fill_slot(self.operand_field(record, 1, 0), number.native, number.digits);
    }

    fn check_print(&self, name: &str, format: Value, wide: Value, values: &[Value]) -> Option<()> {
        let is_number = |value: Value| precision(value.ty()).is_some() && value.ty().lanes().is_none();
        values.iter().find(|&&value| is_number(value))?;
        let space = self.operand_space(values.len());
        for (index, &value) in values.iter().enumerate() {
            if is_number(value) {
                self.set_operand(space, index, self.as_written(value));
                continue;
            }
            // An `int` may be the number of digits for a `*`.
            let (double, is_int) = (self.context.double(), value.ty() == self.context.int(32));
            let high = if is_int { self.b.cast(LLVMSIToFP, value, double) } else { double.zero() };
            let field = |offset| self.operand_field(space, index, offset);
            self.b.store(high, field(offset_of!(Operand, high)), 4);
            self.b.store(self.word(NOT_FLOAT), field(offset_of!(Operand, precision)), 4);
        }
        let count = self.word(values.len() as u32);
        self.runtime("print", &[self.site(Kind::Output, name), format, wide, space, count]);
        Some(())
    }

    fn check_write(&self, call: Value, operation: &str, buffer: usize, size: &[usize]) -> Option<()> {
        let (buffer, length) = (pointer_argument(call, buffer)?, self.product(call, size)?);
        let label = pointer_argument(call, 2).unwrap_or(self.context.pointer().zero());
        self.runtime("write", &[self.site(Kind::Output, operation), buffer, length, label]);
        Some(())
    }
}
