//! The calls whose effect is known: marks, libm, memory and output.

use super::function::Visitor;
use super::layout::tidy;
use super::leaves;
use crate::approx::abi::{Kind, Op, Role, Sign, Sink};
use crate::approx::recording::table::{Nature, Place, Site};
use crate::approx::replay::operation::Function;
use crate::llvm::{Opcode::*, Value};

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
        Some(LLVMSelect) => value.operands()[1..].iter().all(|own| own.as_text().is_some()),
        Some(LLVMPHI) => value.operands().iter().all(|own| own.as_text().is_some()),
        _ => value.as_text().is_some(),
    }
}

fn is_stderr(stream: &Value) -> bool {
    let stream = if stream.is(LLVMLoad) { stream.operand(0) } else { *stream };
    stream.is_constant() && ["stderr", "_ZSt4cerr", "_ZSt4clog"].contains(&&*stream.name())
        || stream.is_call() && stream.arguments().first().is_some_and(is_stderr)
}

impl Visitor<'_, '_> {
    /// Returns whether it knew the function.
    pub fn call_library(&mut self, call: Value, symbol: &str) -> bool {
        if !call.callee().is_function() || super::is_users(call.callee()) && call.callee().is_defined() {
            return false;
        }
        let name = symbol.strip_prefix("llvm.").map_or(symbol, |own| own.split('.').next().unwrap_or(own));
        let name = name.strip_suffix("_chk").map_or(name, |own| own.trim_start_matches('_'));
        let (name, arguments) = (name.trim_end_matches("_unlocked"), call.arguments());
        let position = self.builder().go_before(call.continuation());
        let is_known = self.mark(call, name, &arguments).is_some()
            || self.math(call, name, &arguments).is_some()
            || self.memory(call, name, &arguments).is_some()
            || self.output(call, name, &arguments).is_some();
        if !is_known {
            self.builder().go_before(position);
        } else if name.starts_with("errflow_mark_") {
            call.erase();
        }
        is_known
    }

    fn mark(&mut self, call: Value, name: &str, arguments: &[Value]) -> Option<()> {
        let role = match (name.strip_prefix("errflow_mark_")?, arguments) {
            ("input", [_, _, _, _]) => Role::Input,
            ("symbolic", [_, _, _, _]) => Role::Precise,
            ("constant", [_, _, _, _]) => Role::Constant,
            ("output", [_, _, _, _]) => Role::Output,
            ("block_begin", [name]) => {
                let (at, name) = (call.locations().next()?, name.as_text().unwrap_or_default());
                let place = Place {
                    nature: Nature::Block,
                    name,
                    function: at.function,
                    file: tidy(&at.file),
                    line: at.line,
                    ..Place::default()
                };
                let place = self.place(place);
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

    fn math(&mut self, call: Value, name: &str, arguments: &[Value]) -> Option<()> {
        let is_like = |argument: &Value| argument.ty() == call.ty();
        if !leaves::kind_of(call.ty().scalar()).is_number() || !leaves::is_followed(call.ty()) {
            return None;
        }
        let shadows = match (name, arguments) {
            ("expect" | "fence" | "arithmetic", [value, ..]) => self.shadows_of(*value),
            ("fmuladd" | "fma" | "fmaf" | "fmal", &[x, y, z]) if arguments.iter().all(is_like) => {
                let product = self.builder().fmul(x, y);
                let shadows = self.operate(Op::Mul, 0, &[x, y], product);
                self.shadows.insert(product, shadows);
                self.operate(Op::Add, 0, &[product, z], call)
            }
            _ => {
                let (index, function) = Function::named(name)?;
                let operands = arguments.get(..function.arity).filter(|own| own.iter().all(is_like))?;
                if function.is_stepwise {
                    operands.iter().for_each(|&operand| self.reach(call, Sink::Step, operand));
                }
                self.operate(Op::Math, index, operands, call)
            }
        };
        self.shadows.insert(call, shadows);
        Some(())
    }

    fn memory(&mut self, call: Value, name: &str, arguments: &[Value]) -> Option<()> {
        let (none, is_new) = (self.unit.word(0), name.starts_with("_Znwm") || name.starts_with("_Znam"));
        let product = |x: Value, y: Value| {
            self.builder().mul(leaves::word(self.builder(), x), leaves::word(self.builder(), y))
        };
        let (hook, words) = match (name, arguments) {
            ("memcpy" | "memmove" | "mempcpy", &[to, from, length, ..]) => ("copy", vec![to, from, length]),
            ("memset", &[start, _, length, ..]) | ("bzero" | "explicit_bzero", &[start, length]) => {
                ("clear", vec![start, length])
            }
            ("fread", &[start, size, _, _]) => ("clear", vec![start, product(size, call)]),
            ("malloc", &[size]) | ("aligned_alloc" | "memalign", &[_, size]) => {
                ("allocate", vec![call, size, none])
            }
            (_, &[size, ..]) if is_new && !name.ends_with("Pv") => ("allocate", vec![call, size, none]),
            ("calloc", &[count, size]) => ("allocate", vec![call, product(count, size), none]),
            ("realloc", &[earlier, size]) => ("allocate", vec![call, size, earlier]),
            ("posix_memalign", &[result, _, size]) => {
                let start = self.builder().load(result.ty(), result, 1);
                let start = self.builder().select(
                    self.builder().equal(call, call.ty().zero()),
                    start,
                    start.ty().zero(),
                );
                self.unit.hook("allocate", &[start, size, none]);
                ("point", vec![result])
            }
            (_, &[start, ..])
                if name == "free" || name.starts_with("_ZdlPv") || name.starts_with("_ZdaPv") =>
            {
                ("free", vec![start])
            }
            // These fill a variable, which then counts as assigned when it is read.
            _ if name.ends_with("scanf") || name.starts_with("_ZNSirsER") => return Some(()),
            _ => return None,
        };
        self.unit.hook(hook, &words);
        let filler = (name == "memset").then(|| arguments[1]);
        for &argument in arguments {
            self.reach(call, if Some(argument) == filler { Sink::Step } else { Sink::Size }, argument);
        }
        Some(())
    }

    fn output(&mut self, call: Value, name: &str, arguments: &[Value]) -> Option<()> {
        let is_stream = name.starts_with("_ZNSolsE")
            || name.starts_with("_ZStlsISt11char_traitsIcEE")
            || name == "_ZNSo3putEc";
        let (printed, written) = match (name, arguments) {
            ("fwrite", &[start, size, count, _]) => (&[][..], Some((start, vec![size, count]))),
            ("write" | "_ZNSo5writeEPKcl", &[_, start, length]) => (&[][..], Some((start, vec![length]))),
            ("printf" | "fprintf" | "dprintf" | "sprintf" | "snprintf", _) => {
                (arguments.get(call.called_signature().parameter_count().saturating_sub(1)..)?, None)
            }
            ("puts" | "fputs" | "putchar" | "putc" | "fputc", [first, ..]) => {
                (std::slice::from_ref(first), None)
            }
            (_, [_, _]) if is_stream => (&arguments[1..], None),
            _ => return None,
        };
        if arguments.iter().any(is_stderr) {
            return Some(());
        }
        let site = |visitor: &mut Self| visitor.site(call, Site { callee: name.into(), ..Site::default() });
        if let Some((start, factors)) = written {
            factors.iter().for_each(|&factor| self.reach(call, Sink::Size, factor));
            let length = factors
                .iter()
                .map(|&factor| leaves::word(self.builder(), factor))
                .reduce(|x, y| self.builder().mul(x, y))?;
            let site = site(self);
            self.unit.hook("write", &[site, start, length]);
        }
        for &value in printed {
            let kind = leaves::kind_of(value.ty());
            if is_literal(value) {
                self.unit.hook("say", &[value]);
            } else if kind.is_number() {
                let (site, sign) = (site(self), if kind == Kind::I8 { Sign::Unsigned } else { Sign::Signed });
                self.unit.hook(
                    "print",
                    &[
                        site,
                        self.unit.word(kind as u8),
                        self.unit.word(sign as u8),
                        self.shadows_of(value)[0],
                        value,
                    ],
                );
            }
        }
        Some(())
    }
}
