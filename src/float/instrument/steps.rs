//! Has the runtime work out the provenance of each result, in a traced build.

use super::emitter::Emitter;
use super::number::Number;
use super::{prepare, runtime, vectorising};
use crate::float::abi::{LANES, Lanes, Precision, Rule};
use crate::float::site::Kind;
use crate::llvm::{Builder, Module, Opcode::LLVMPtrToInt, Value};
use std::mem::offset_of;

macro_rules! list {
    ($($name:ident $rule:ident $precision:ident),*) => {
        &[$((stringify!($name), Rule::$rule, Precision::$precision)),*]
    };
}
const QUICK_STEPS: &[(&str, Rule, Precision)] = with_quick_steps!(list);

/// Fills in a step's variant for vectors, which hands all lanes to the runtime at once.
fn step_in_lanes(module: &Module, name: &str, b: &Builder, parameters: &[Value], mask: Value) -> Value {
    let (context, words) = (module.context, module.context.int(64).vector(LANES as u32));
    let lanes = b.stack_slot(context.int(8).array(size_of::<Lanes>() as u64));
    lanes.set_alignment(align_of::<Lanes>() as u32);
    let row = |start: usize, index: usize| b.offset(lanes, (start + index * 8 * LANES) as u64);
    let (numbers, provenances) = (offset_of!(Lanes, numbers), offset_of!(Lanes, provenances));
    let places = (0..6).map(|index| row(numbers, index)).chain((0..4).map(|index| row(provenances, index)));
    parameters[1..].iter().zip(places).for_each(|(&value, place)| _ = b.store(value, place, 32));
    let active = b.resize_integer(b.bitcast(mask, context.int(LANES as u32)), 32);
    b.call(
        runtime::declare_like(module, &format!("{name}_lanes"), "step_lanes"),
        &[parameters[0], lanes, active],
    );
    (0..2).fold(context.structure(&[words; 2]).zero(), |result, index| {
        b.with_field(result, b.load(words, row(provenances, 4 + index as usize), 32), index)
    })
}

impl Emitter<'_> {
    /// Gives `z` its provenance, in a traced build.
    pub fn traced(&self, rule: Rule, operation: &str, z: Number, x: Number, y: Number) -> Number {
        if z.provenance.is_some() { self.step(rule, operation, None, [z, x, y]) } else { z }
    }

    /// `trick` is the site and the flags of a sum that may be half of a rounding trick.
    pub fn step(
        &self,
        rule: Rule,
        operation: &str,
        trick: Option<(Value, u32)>,
        numbers: [Number; 3],
    ) -> Number {
        let (b, context, module, [z, x, y]) = (&self.b, self.context, self.unit.module, numbers);
        let site = self.site(Kind::Arithmetic, operation);
        let (trick, flags) = trick.unwrap_or((context.pointer().zero(), 0));
        let [rule_code, precision] =
            [rule as u16, z.precision() as u16].map(|code| context.int(16).integer(code));
        let fields = [site, trick, self.word(flags), rule_code, precision, self.size(0), self.size(0)];
        let described = module.private_global(context.constant_structure(&fields), false);

        let is_its_own = |&&(_, own, precision): &&(_, _, _)| (own, precision) == (rule, z.precision());
        let name = QUICK_STEPS
            .iter()
            .find(is_its_own)
            .filter(|_| z.digits.is_none())
            .map_or("step", |quick| quick.0);
        let entry = runtime::declare_like(module, name, "step");
        let vectorises = self.may_vectorise(&numbers) && prepare::has_feature(self.function, "+avx2");
        let [zs, xs, ys] = numbers.map(|number| self.lanes(number));
        let step = |((z, x), y): ((Number, Number), Number)| {
            let mut arguments = vec![b.cast(LLVMPtrToInt, described, context.int(64))];
            for number in [z, x, y] {
                let mut pair = [number.native, self.error(number)];
                if number.precision() == Precision::Extended {
                    let exceeds = self.exceeds_double(number.native);
                    pair = pair.map(|value| b.select(exceeds, value.ty().zero(), value));
                }
                arguments.extend(pair.map(|value| b.resize_real(value, context.double())));
            }
            arguments.extend([x, y].iter().flat_map(|operand| operand.provenance).flatten());
            let call = b.call(entry, &arguments);
            if vectorises {
                vectorising::offer_variant(module, call, 1, |b, lanes, mask| {
                    Some(step_in_lanes(module, name, b, lanes, mask))
                });
            }
            call
        };
        let calls: Vec<_> = zs.into_iter().zip(xs).zip(ys).map(step).collect();
        let word =
            |index| b.gather(z.native.ty(), &Vec::from_iter(calls.iter().map(|&call| b.field(call, index))));
        self.watch_inflation(site, Number { provenance: Some([0, 1].map(word)), ..z }, x, y)
    }
}
