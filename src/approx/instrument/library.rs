//! The calls whose effect is known: marks, libm, memory and output.

use super::function::Visitor;
use super::layout::place_at;
use super::leaves;
use crate::approx::abi::{Kind, Op, Role, Sign, Sink};
use crate::approx::recording::table::{Nature, Place, Site};
use crate::approx::replay::operation::Function;
use crate::llvm::effects::{Effect, is_among, is_multiply_add, plain_name};
use crate::llvm::{Opcode::*, Value, formatting};

/// The tape records these as calls of unknown code, whatever the table says. A copy of a string does not
/// clear what it copies, and complaints and the system's log are no more a result than stderr is.
const UNFOLLOWED: &str = "strncpy stpncpy syslog err errx error error_at_line";
/// The streams for errors, of C, libstdc++ and libc++.
const STDERR: &str = "stderr _ZSt4cerr _ZSt4clog _ZSt5wcerr _ZSt5wclog _ZNSt3__14cerrE _ZNSt3__14clogE";

/// What `errflow.h` says of a mark's elements: their size, and their class as `__builtin_classify_type` has it.
fn element_kind(code: u64) -> Kind {
    let candidates: &[Kind] = match code % 256 {
        1..=4 => &[Kind::I8, Kind::I16, Kind::I32, Kind::I64],
        8 => &[Kind::F32, Kind::F64, Kind::F80],
        _ => &[],
    };
    candidates.iter().copied().find(|kind| kind.size() as u64 == code / 256).unwrap_or(Kind::None)
}

/// A string literal, or a choice among some.
fn is_literal(value: Value) -> bool {
    match value.opcode() {
        Some(LLVMSelect) => value.operands()[1..].iter().all(|choice| choice.as_text().is_some()),
        Some(LLVMPHI) => value.operands().iter().all(|choice| choice.as_text().is_some()),
        _ => value.as_text().is_some(),
    }
}

fn is_stderr(stream: &Value) -> bool {
    let stream = if stream.is(LLVMLoad) { stream.operand(0) } else { *stream };
    stream.is_constant() && is_among(&stream.name(), STDERR)
        || stream.is_call() && stream.arguments().first().is_some_and(is_stderr)
}

impl Visitor<'_, '_> {
    /// Records what a library call does, and returns whether the function is known.
    pub fn call_library(&mut self, call: Value, symbol: &str) -> bool {
        if !call.callee().is_function() || super::is_users(call.callee()) && call.callee().is_defined() {
            return false;
        }
        let (name, arguments) = (plain_name(symbol), call.arguments());
        let effect = Effect::of(name, Some(arguments.len())).filter(|_| !is_among(name, UNFOLLOWED));
        let position = self.builder().go_before(call.continuation());
        let is_known = self.mark(call, name, &arguments).is_some()
            || self.math(call, symbol, &arguments).is_some()
            || effect.and_then(|effect| self.memory(call, effect, &arguments)).is_some()
            || effect.and_then(|effect| self.output(call, name, effect, &arguments)).is_some();
        if !is_known {
            self.builder().go_before(position);
        } else if name.starts_with("errflow_mark_") {
            call.erase();
        }
        is_known
    }

    fn mark(&mut self, call: Value, name: &str, arguments: &[Value]) -> Option<()> {
        if name.starts_with(formatting::MARK) {
            let site = self.site(call, Site { callee: "format".into(), ..Site::default() });
            // The style and the format come first. An argument of another size is no number.
            for &[start, size] in arguments.get(3..)?.as_chunks().0 {
                if matches!(size.as_integer(), Some(4 | 8 | 16)) && !is_literal(start) {
                    self.unit.hook("write", &[site, start, size]);
                }
            }
            return Some(());
        }
        let role = match (name.strip_prefix("errflow_mark_")?, arguments) {
            ("input", [_, _, _, _]) => Role::Input,
            ("symbolic", [_, _, _, _]) => Role::Precise,
            ("constant", [_, _, _, _]) => Role::Constant,
            ("output", [_, _, _, _]) => Role::Output,
            ("block_begin", [name]) => {
                let (at, name) = (call.locations().next()?, name.as_text().unwrap_or_default());
                let place =
                    self.place(Place { function: at.function.clone(), ..place_at(Nature::Block, name, &at) });
                self.unit.hook("begin", &[place]);
                return Some(());
            }
            ("block_end", []) => {
                self.unit.hook("end", &[self.depth]);
                return Some(());
            }
            _ => return Some(()),
        };
        self.reach(call, Sink::Size, arguments[1]);
        let [role, kind] = [role as u8, element_kind(arguments[3].as_integer().unwrap_or(0)) as u8]
            .map(|code| self.unit.word(code));
        self.unit.hook("mark", &[role, arguments[2], arguments[0], arguments[1], kind]);
        Some(())
    }

    fn math(&mut self, call: Value, symbol: &str, arguments: &[Value]) -> Option<()> {
        let is_like = |argument: &Value| argument.ty() == call.ty();
        if !leaves::kind_of(call.ty().scalar()).is_number() || !leaves::is_followed(call.ty()) {
            return None;
        }
        let shadows = match (plain_name(symbol), arguments) {
            ("expect" | "fence" | "arithmetic", [value, ..]) => self.shadows_of(*value),
            (_, &[x, y, z]) if is_multiply_add(symbol) && arguments.iter().all(is_like) => {
                let product = self.builder().fmul(x, y);
                let shadows = self.operate(Op::Mul, 0, &[x, y], product);
                self.shadows.insert(product, shadows);
                self.operate(Op::Add, 0, &[product, z], call)
            }
            _ => {
                let function = Function::named(symbol)?;
                let operands =
                    arguments.get(..function.arity).filter(|operands| operands.iter().all(is_like))?;
                if function.is_stepwise {
                    operands.iter().for_each(|&operand| self.reach(call, Sink::Step, operand));
                }
                self.operate(Op::Math, function.index, operands, call)
            }
        };
        self.shadows.insert(call, shadows);
        Some(())
    }

    /// Multiplies `factors` as words.
    fn product(&self, factors: impl Iterator<Item = Value>) -> Option<Value> {
        factors.map(|factor| leaves::word(self.builder(), factor)).reduce(|x, y| self.builder().mul(x, y))
    }

    fn memory(&mut self, call: Value, effect: Effect, arguments: &[Value]) -> Option<()> {
        let (none, at) = (self.unit.word(0), |index: usize| arguments.get(index).copied());
        let bytes = |size: &[usize]| self.product(size.iter().filter_map(|&index| at(index)));
        let (hook, words) = match effect {
            Effect::Copy { to, from } => ("copy", vec![at(to)?, at(from)?, at(2)?]),
            Effect::Fill { start, length, .. } => ("clear", vec![at(start)?, at(length)?]),
            Effect::ReadElements => ("clear", vec![at(0)?, self.product([at(1)?, call].into_iter())?]),
            Effect::Allocate { size } => ("allocate", vec![call, bytes(size)?, none]),
            Effect::Reallocate { size } => ("allocate", vec![call, bytes(size)?, at(0)?]),
            Effect::AllocateInto => {
                self.unit.hook("allocate", &[self.builder().load_if_zero(call, at(0)?), at(2)?, none]);
                ("point", vec![at(0)?])
            }
            Effect::Free => ("free", vec![at(0)?]),
            // These fill a variable, which then counts as assigned when it is read.
            Effect::Scan | Effect::Extract => return Some(()),
            _ => return None,
        };
        self.unit.hook(hook, &words);
        let filler = if let Effect::Fill { byte, .. } = effect { byte.and_then(at) } else { None };
        for &argument in arguments {
            self.reach(call, if Some(argument) == filler { Sink::Step } else { Sink::Size }, argument);
        }
        Some(())
    }

    fn output(&mut self, call: Value, name: &str, effect: Effect, arguments: &[Value]) -> Option<()> {
        let printed = match effect {
            Effect::Write { buffer, .. } if arguments[buffer].ty().is_plain_pointer() => &[],
            Effect::InsertComplex { .. } => &[],
            Effect::WriteParts if arguments.len() >= 3 && arguments[1].ty().is_plain_pointer() => &[],
            Effect::ToChars => arguments.get(2..3)?,
            Effect::FromFormat => arguments.get(3..)?,
            Effect::Convert(_) => arguments.get(..1)?,
            Effect::Print => arguments.get(call.called_signature().parameter_count().saturating_sub(1)..)?,
            Effect::Put => arguments.get(..1)?,
            Effect::Insert { .. } => &arguments[1..],
            _ => return None,
        };
        if arguments.iter().any(is_stderr) {
            return Some(());
        }
        let callee = name.trim_end_matches("_unlocked");
        let site = |visitor: &mut Self| visitor.site(call, Site { callee: callee.into(), ..Site::default() });
        if let Effect::Write { buffer, size } = effect {
            let factors = size.iter().map(|&index| arguments[index]);
            factors.clone().for_each(|factor| self.reach(call, Sink::Size, factor));
            let (length, site) = (self.product(factors)?, site(self));
            self.unit.hook("write", &[site, arguments[buffer], length]);
        }
        if let Effect::InsertComplex { bytes } = effect {
            let site = site(self);
            self.unit.hook("write", &[site, arguments[1], self.unit.word(2 * bytes)]);
        } else if effect == Effect::WriteParts {
            let site = site(self);
            self.unit.hook("write_parts", &[site, arguments[1], arguments[2]]);
        }
        for &value in printed {
            let kind = leaves::kind_of(value.ty());
            if is_literal(value) {
                self.unit.hook("say", &[value]);
            } else if kind.is_number() {
                let (site, sign) = (site(self), if kind == Kind::I8 { Sign::Unsigned } else { Sign::Signed });
                let [kind, sign] = [kind as u8, sign as u8].map(|code| self.unit.word(code));
                self.unit.hook("print", &[site, kind, sign, self.shadows_of(value)[0], value]);
            }
        }
        Some(())
    }
}
