//! The calls by which numbers leave the program. The runtime checks each number that they print or write.

use super::emitter::{Emitter, Place};
use super::library::{effect_of, pointer_argument};
use super::number::{Number, holds_numbers, precision};
use crate::float::abi::{NOT_FLOAT, Notation, Operand, Precision, RESIDUAL_PLANE, StreamLibrary, slot};
use crate::float::site::Kind;
use crate::llvm::effects::{Effect, is_numerical, plain_name};
use crate::llvm::formatting::{self, Style};
use crate::llvm::{Opcode::*, RealPredicate::*, Value};
use std::mem::offset_of;

/// Where `msghdr` keeps its `iovec`s, and their number.
const MESSAGE_PARTS: u64 = 16;
const MESSAGE_COUNT: u64 = 24;

fn is_number(value: Value) -> bool {
    precision(value.ty()).is_some() && value.ty().lanes().is_none()
}

impl Emitter<'_> {
    /// Checks the numbers that `call` prints or writes. Goes before it.
    pub fn check_output(&self, call: Value, symbol: &str) -> Option<()> {
        let (name, arguments) = (plain_name(symbol), call.arguments());
        if name == "errflow_mark_output" {
            return self.check_write(call, "errflow_output", 0, &[1]);
        } else if name.starts_with(formatting::MARK) {
            return self.check_formatted(call);
        }
        let is_pointer = |value: &&Value| value.ty().is_plain_pointer();
        let wide = self.word(name.ends_with("wprintf").into());
        match effect_of(call, symbol)? {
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
            Effect::ToChars => self.check_to_chars(arguments.get(2..)?)?,
            Effect::FromFormat => {
                self.check_print(name, pointer_argument(call, 2)?, wide, arguments.get(3..)?)?
            }
            Effect::Convert(conversion) => {
                let format = self.format(&format!("%1$.*2${conversion}"));
                self.check_print(name, format, wide, arguments.get(..2)?)?;
            }
            Effect::Insert { is_libcxx } => {
                let [stream, value] = arguments[..] else { return None };
                precision(value.ty())?;
                let library = if is_libcxx { StreamLibrary::Llvm } else { StreamLibrary::Gnu };
                self.check_stream(stream, library, &[self.as_written(value)]);
            }
            // An instance that has a body sends its parts to a stream of its own, inside the header.
            Effect::InsertComplex { bytes }
                if symbol.contains("St7complex") && !call.callee().is_defined() =>
            {
                let (pointer, ty) = (pointer_argument(call, 1)?, self.context.real_of_size(bytes));
                let place =
                    Place { pointer: self.map(pointer), alignment: 4, volatile: false, is_private: false };
                let parts = [0, bytes].map(|offset| {
                    let part = self.b.load(ty, self.b.offset(pointer, offset), 4);
                    Number::new(part, &self.load_shadow(part, self.shifted(place, offset), None))
                });
                self.check_stream(pointer_argument(call, 0)?, StreamLibrary::Gnu, &parts);
            }
            Effect::Write { buffer, size } => {
                self.check_write(call, if name.starts_with("_Z") { "write" } else { name }, buffer, size)?;
            }
            Effect::WriteParts => {
                let (list, count) = (pointer_argument(call, 1)?, self.product(call, &[2])?);
                self.runtime("write_parts", &[self.site(Kind::Output, name), list, count]);
            }
            Effect::WriteMessage => {
                let message = pointer_argument(call, 1)?;
                let list = self.b.load(message.ty(), self.b.offset(message, MESSAGE_PARTS), 1);
                let count = self.b.load(self.context.int(64), self.b.offset(message, MESSAGE_COUNT), 1);
                self.runtime("write_parts", &[self.site(Kind::Output, name), list, count]);
            }
            Effect::Flush { releases } => {
                let (start, length) = (pointer_argument(call, 0)?, self.product(call, &[1])?);
                self.runtime("flush_mapping", &[start, length, self.word(releases.into())]);
            }
            _ => {}
        }
        Some(())
    }

    /// Checks the numbers that `call` has handed to code without shadows, unless that computes with them.
    ///
    /// It goes behind the call. A callee with shadows has by then taken its tag out of the slots.
    pub fn check_handed_over(&self, call: Value, symbol: &str) -> Option<()> {
        let (callee, arguments) = (call.callee(), call.arguments());
        let (fixed, variadic) = arguments.split_at(call.called_signature().parameter_count());
        let is_disturbed = self.unit.options.arithmetic.is_disturbed();
        let may_be_wrong = |value: &Value| {
            if is_disturbed { !value.is_constant() } else { self.shadows.contains_key(value) }
        };
        let has_error = |values: &[Value]| values.iter().filter(|&&value| is_number(value)).any(may_be_wrong);
        let is_elsewhere = !callee.is_function() || !callee.is_defined() && effect_of(call, symbol).is_none();
        let numbers: Vec<_> = fixed.iter().copied().filter(|&value| is_number(value)).collect();
        let values = match () {
            () if !is_elsewhere || symbol.starts_with("errflow_mark_") => return None,
            () if holds_numbers(call.ty()) || call.is_forced_tail_call() => return None,
            () if has_error(variadic) && (symbol.contains("printf") || !is_numerical(symbol)) => variadic,
            () if has_error(fixed) && !is_numerical(symbol) => &numbers,
            () => return None,
        };
        let is_foreign = if is_disturbed {
            self.b.resize_integer(self.runtime("is_foreign", &[callee]), 1)
        } else {
            let thread = self.b.intrinsic("llvm.thread.pointer", &[self.context.pointer()], &[]);
            let slots =
                Place { pointer: self.map(thread), alignment: 16, volatile: false, is_private: false };
            self.b.equal(
                self.load_plane(callee.ty(), self.shifted(slots, slot::CALLEE), RESIDUAL_PLANE),
                callee,
            )
        };
        let fork = self.b.fork(is_foreign, true);
        // Only a literal is surely a text, and surely still there.
        let is_format =
            |format: &&Value| values == variadic && format.as_text().is_some_and(|text| text.contains('%'));
        let format = fixed.last().filter(is_format).copied();
        let format = format.unwrap_or_else(|| self.format(&"%a".repeat(values.len())));
        let name = if symbol.is_empty() || symbol.starts_with("_Z") { "call" } else { symbol };
        self.check_print(name, format, self.word(0), values);
        self.b.join(fork, &[], &[]);
        Some(())
    }

    /// Writes an `Operand` for a function's result, and behind it a slot with its own bits.
    pub fn hand_over(&self, record: Value, value: Value) {
        let number = self.as_written(value);
        self.set_operand(record, 0, number);
        self.fill_slot(self.operand_field(record, 1, 0), number.native, number.digits);
    }

    /// Whether a number has lost half of its type's digits, in each lane.
    pub fn has_large_error(&self, x: Number) -> Value {
        let size = self.b.fabs(self.widened(x.native));
        let limit = self.b.fmul(size, size.ty().real(x.precision().threshold()));
        self.b.fcmp(LLVMRealOGT, self.b.fabs(self.error(x)), limit)
    }

    /// The runtime judges in the range of `double`, so it cannot report a wrong `long double` outside that.
    fn check_range(&self, x: Number) {
        if x.precision() == Precision::Extended && !x.shadow.is_zero() {
            let error = self.b.fabs(x.shadow);
            let is_tiny = self.b.fcmp(LLVMRealOLT, error, error.ty().real(f64::MIN_POSITIVE));
            let is_beyond = self.b.or(self.exceeds_double(x.native), is_tiny);
            let fork = self.b.fork(self.b.and(is_beyond, self.has_large_error(x)), true);
            self.blind("a `long double` beyond the range of `double`");
            self.b.join(fork, &[], &[]);
        }
    }

    fn format(&self, text: &str) -> Value {
        self.unit.module.private_global(self.context.bytes(&[text.as_bytes(), b"\0"].concat()), true)
    }

    /// The arguments are a number, and perhaps a `std::chars_format` and a precision.
    fn check_to_chars(&self, arguments: &[Value]) -> Option<()> {
        let [_, style, _] = *arguments else {
            return self.check_print("to_chars", self.format("%a"), self.word(0), arguments.get(..1)?);
        };
        style.ty().int_bits()?;
        let format = [(1u8, 'e'), (2, 'f'), (4, 'a')].iter().fold(
            self.format("%1$.*3$g"),
            |other, &(code, conversion)| {
                let format = self.format(&format!("%1$.*3${conversion}"));
                self.b.select(self.b.equal(style, style.ty().integer(code)), format, other)
            },
        );
        self.check_print("to_chars", format, self.word(0), arguments)
    }

    fn check_stream(&self, stream: Value, library: StreamLibrary, numbers: &[Number]) {
        numbers.iter().for_each(|&number| self.check_range(number));
        let [library, count] = [library as u32, numbers.len() as u32].map(|word| self.word(word));
        self.runtime(
            "print_stream",
            &[self.site(Kind::Output, "<<"), stream, library, self.operands(numbers), count],
        );
    }

    fn check_print(&self, name: &str, format: Value, wide: Value, values: &[Value]) -> Option<()> {
        values.iter().find(|&&value| is_number(value))?;
        let space = self.operand_space(values.len());
        for (index, &value) in values.iter().enumerate() {
            if is_number(value) {
                self.check_range(self.as_written(value));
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

    /// Hands the runtime what a mark of `formatting.rs` holds: a style, and then pairs of an address and a length.
    fn check_formatted(&self, mark: Value) -> Option<()> {
        let arguments = mark.arguments();
        let (style, words) = arguments.split_first()?;
        let notation = self.word(match style.as_integer()? {
            code if code == Style::Braces as u64 => Notation::Braces,
            code if code == Style::Percent as u64 => Notation::Percent,
            _ => Notation::Unknown,
        } as u32);
        let space = self.stack_space(&self.operand_space, 8 * words.len());
        for (&word, index) in words.iter().zip(0..) {
            self.b.store(word, self.b.offset(space, 8 * index), 8);
        }
        let count = self.size(words.len() as u64 / 2);
        self.runtime("print_references", &[self.site(Kind::Output, "format"), notation, space, count]);
        Some(())
    }

    fn check_write(&self, call: Value, operation: &str, buffer: usize, size: &[usize]) -> Option<()> {
        let (buffer, length) = (pointer_argument(call, buffer)?, self.product(call, size)?);
        let label = pointer_argument(call, 2).unwrap_or(self.context.pointer().zero());
        self.runtime("write", &[self.site(Kind::Output, operation), buffer, length, label]);
        Some(())
    }
}
