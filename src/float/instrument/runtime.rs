//! Declares the runtime's entry points in a module, and packs values for them.

use super::emitter::{Emitter, StackSpace};
use super::number::Number;
use crate::float::abi::{self, NOT_FLOAT, Operand, Precision};
use crate::llvm::{Context, Module, Position, RealPredicate::*, Type, Value};
use std::mem::offset_of;

/// A `precision` that makes the runtime pass over an operand.
const UNREADABLE: u32 = NOT_FLOAT - 1;

enum Effect {
    Pure,
    Reads,
    Private,
    Shadow,
}

struct EntryPoint {
    name: &'static str,
    effect: Effect,
    parameters: &'static [&'static str],
    result: &'static str,
}

macro_rules! describe {
    ($([$effect:ident] $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        &[$(EntryPoint {
            name: stringify!($name),
            effect: Effect::$effect,
            parameters: &[$(stringify!($type)),*],
            result: concat!($(stringify!($result))?),
        }),*]
    };
}
const ENTRY_POINTS: &[EntryPoint] = with_entry_points!(describe);
const MPFR_ENTRY_POINTS: &[EntryPoint] = with_mpfr_entry_points!(describe);

fn lower(context: Context, rust_type: &str) -> Type {
    match rust_type {
        "" => context.void(),
        "u32" | "LoopCode" => context.int(32),
        "u64" => context.int(64),
        "PackedProvenance" => context.structure(&[context.int(64); 2]),
        "f64" => context.double(),
        "Quad" => context.quad(),
        _ => context.pointer(),
    }
}

/// Starts the runtime before any constructor, and keeps it out of a library's exports.
pub fn start_up(needs_fma: bool) -> String {
    let start = if needs_fma { abi::START_FMA } else { abi::START };
    let symbols = ENTRY_POINTS.iter().map(|entry| format!("__errflow_{}", entry.name));
    let symbols: Vec<_> = symbols.chain([abi::START, abi::START_FMA].map(String::from)).collect();
    format!(
        ".hidden {}\n.pushsection .text\n1: endbr64\nmovl ${}, %edi\njmp {start}\n.popsection\n\
         .pushsection .init_array.00000,\"aw\",@init_array\n.p2align 3\n.quad 1b\n.popsection\n",
        symbols.join(", "),
        abi::VERSION
    )
}

pub fn declare(module: &Module, name: &str) -> Value {
    declare_like(module, name, name)
}

/// Declares an entry point that has the signature and the effect of `model`.
pub fn declare_like(module: &Module, name: &str, model: &str) -> Value {
    let symbol = format!("__errflow_{name}");
    module.function(&symbol).unwrap_or_else(|| {
        let mut entries = ENTRY_POINTS.iter().chain(MPFR_ENTRY_POINTS);
        let entry = entries.find(|entry| entry.name == model).expect("abi.rs declares it");
        let parameters: Vec<_> = entry.parameters.iter().map(|ty| lower(module.context, ty)).collect();
        let function = module.declare(&symbol, lower(module.context, entry.result).function(&parameters));
        function.hide();
        let promise = |name, value| function.add_attribute(Position::Function, name, value);
        promise("nounwind", 0);
        promise("willreturn", 0);
        // Two bits, read and write, for arguments' memory and then for inaccessible memory.
        match entry.effect {
            Effect::Pure => promise("memory", 0),
            Effect::Private => promise("memory", 0b1111),
            Effect::Reads => promise("memory", 0b01),
            Effect::Shadow => {}
        }
        function
    })
}

impl Emitter<'_> {
    pub fn runtime(&self, name: &str, arguments: &[Value]) -> Value {
        self.b.call(declare(self.unit.module, name), arguments)
    }

    pub fn word(&self, value: u32) -> Value {
        self.context.int(32).integer(value)
    }

    pub fn size(&self, value: u64) -> Value {
        self.context.int(64).integer(value)
    }

    /// Room on the stack, which all of a function's uses of `space` share.
    pub fn stack_space(&self, space: &StackSpace, bytes: usize) -> Value {
        if let Some((start, _)) = space.get().filter(|&(_, room)| room >= bytes) {
            return start;
        }
        let resume = self.b.go_before(self.function.entry().start());
        let start = self.b.stack_slot(self.context.int(8).array(bytes as u64));
        self.b.go_before(resume);
        space.set(Some((start, bytes)));
        start
    }

    pub fn operand_space(&self, count: usize) -> Value {
        self.stack_space(&self.operand_space, count.max(3) * size_of::<Operand>())
    }

    pub fn operand_field(&self, space: Value, index: usize, offset: usize) -> Value {
        self.b.offset(space, (index * size_of::<Operand>() + offset) as u64)
    }

    /// Whether a `long double` is finite but too large for a `double`.
    pub fn exceeds_double(&self, native: Value) -> Value {
        let large = self.b.fcmp(LLVMRealOGT, self.b.fabs(native), native.ty().real(f64::MAX));
        self.b.and(large, self.is_finite(native))
    }

    pub fn set_operand(&self, space: Value, index: usize, number: Number) {
        let (b, double) = (&self.b, self.context.double());
        let high = b.resize_real(number.native, double);
        let (mut low, mut precision) = (double.zero(), self.word(number.precision() as u32));
        if number.precision() == Precision::Extended {
            let rest = b.fsub(number.native, b.resize_real(high, number.native.ty()));
            low = self.or_zero(b.resize_real(rest, double));
            precision = b.select(self.exceeds_double(number.native), self.word(UNREADABLE), precision);
        }
        let fields = [
            (offset_of!(Operand, high), high),
            (offset_of!(Operand, low), low),
            (offset_of!(Operand, error), b.resize_real(self.error(number), double)),
            (offset_of!(Operand, precision), precision),
        ];
        let provenance = number.provenance.into_iter().flat_map(|[history, origin]| {
            let offset = offset_of!(Operand, provenance);
            [(offset, history), (offset + 8, self.origin_in_one_word(origin))]
        });
        let leading =
            number.digits.zip(self.unit.options.arithmetic.bits()).into_iter().flat_map(|(digits, bits)| {
                let word =
                    move |index: u32| b.resize_integer(b.lshr(digits, digits.ty().integer(64 * index)), 64);
                [
                    (offset_of!(Operand, leading), word(0)),
                    (offset_of!(Operand, leading) + 8, word(bits.div_ceil(64))),
                ]
            });
        for (offset, value) in fields.into_iter().chain(provenance).chain(leading) {
            b.store(value, self.operand_field(space, index, offset), 4);
        }
    }

    /// Packs scalars for the runtime.
    pub fn operands(&self, numbers: &[Number]) -> Value {
        let space = self.operand_space(numbers.len());
        numbers.iter().enumerate().for_each(|(index, &number)| self.set_operand(space, index, number));
        space
    }
}
