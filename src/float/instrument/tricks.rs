//! The shadows of precision-specific tricks, which mean what the native arithmetic gives.
//!
//! Their results are pinned: taken as exact. Only an edit of a sign or an exponent carries error on.

use super::emitter::Emitter;
use super::number::{Number, Parts};
use super::operation::Operation;
use super::shapes;
use crate::float::abi::{PINNED, Precision, Rule, is_magic, shift};
use crate::float::choices::Tricks;
use crate::float::site::Kind;
use crate::llvm::{Opcode::*, RealPredicate::*, Value};

/// No smaller factor splits a number.
const LEAST_FACTOR: f64 = 16.0;

/// How many sums of one addition of a literal get marks of their own.
const MOST_MARKS: u32 = 4096;

#[derive(Clone, Copy)]
struct Asking {
    goes_on: Value,
    counter: Value,
    next: Value,
}

/// If one term is a literal magic constant, gives that and the other term.
fn magic_literal(x: Number, y: Number) -> Option<(f64, Value)> {
    let magic = |term: Number| term.native.as_real().filter(|&constant| is_magic(constant, term.precision()));
    magic(y).map(|constant| (constant, x.native)).or(magic(x).map(|constant| (constant, y.native)))
}

impl Emitter<'_> {
    fn pinned_if(&self, condition: Value, z: Number) -> Number {
        Number { native: z.native, ..self.choose(condition, self.exact(z.native), z) }
    }

    fn is_set(&self, word: Value) -> Value {
        self.b.not(self.b.equal(word, word.ty().zero()))
    }

    /// Lists the trick at `site` when `happens` first holds. Gives whether to fix it now.
    pub fn list_trick(&self, site: Value, happens: Value, constant: Value) -> Value {
        const FIX: u32 = 2;
        let (b, state) = (&self.b, self.unit.module.private_global(self.word(0), false));
        let known = b.load(self.context.int(32), state, 4);
        let fork = b.fork(b.and(happens, b.equal(known, self.word(0))), true);
        let answer = b.binary(LLVMAdd, self.runtime("trick", &[site, constant]), self.word(FIX - 1));
        b.store(answer, state, 4);
        b.and(happens, b.equal(b.join(fork, &[answer], &[known])[0], self.word(FIX)))
    }

    /// Gives what the runtime is to know of a sum that may be half of a rounding trick.
    fn shift_flags(&self, x: Number, y: Number) -> u32 {
        // A `float` sum may meet its constant as a `double` literal, and then the narrowing rounds.
        let precision = self.as_written(x.native).precision().min(self.as_written(y.native).precision());
        let is_narrowed =
            self.current.users().into_iter().any(|user| Operation::of(user) == Some(Operation::Narrow));
        precision as u32
            | (u32::from(is_narrowed) * shift::NARROWED)
            | (u32::from(shapes::bits_are_read(self.current)) * shift::BITS_ARE_READ)
            | (u32::from(shapes::accumulates(x.native)) * shift::ACCUMULATES)
            | (u32::from(shapes::accumulates(y.native)) * 2 * shift::ACCUMULATES)
    }

    /// Whether a step has given [`PINNED`]. The back end makes a branch of a choice by integers, which a running total
    /// need not wait for. But hundreds of them take it quadratic time, and a choice by reals makes none.
    fn is_pinned(&self, history: Value) -> Value {
        let (b, reals) = (&self.b, history.ty().with_scalar(self.context.double()));
        if self.shapes.is_crowded {
            b.fcmp(LLVMRealOEQ, b.bitcast(history, reals), reals.real(f64::from_bits(PINNED.history)))
        } else {
            b.equal(history, history.ty().integer(PINNED.history))
        }
    }

    /// Traces a sum or a difference, and watches it for tricks.
    pub fn watch_sum(&self, rule: Rule, operation: &str, z: Number, x: Number, y: Number) -> Number {
        if !self.shapes.shifts.contains(&self.current) {
            return self.watch_split(self.traced(rule, operation, z, x, y));
        }
        let (site, flags) = (self.site(Kind::Trick, "rounding"), self.shift_flags(x, y));
        if self.unit.options.traced && magic_literal(x, y).is_none() {
            // The step has all the numbers, so it can look for the trick as well.
            let z = self.step(rule, operation, Some((site, flags)), [z, x, y]);
            let pinned = |[history, _]: [Value; 2]| self.pinned_if(self.is_pinned(history), z);
            return self.watch_split(Number { provenance: z.provenance, ..z.provenance.map_or(z, pinned) });
        }
        let z = self.watch_split(self.traced(rule, operation, z, x, y));
        let (b, double, subtracts) = (&self.b, self.context.double(), rule == Rule::Subtract);
        let asking = self.keep_asking(x, y);
        let either = || b.or(self.may_be_magic(x), self.may_be_magic(y));
        let fork = b.fork(asking.map_or_else(either, |asking| asking.goes_on), true);
        let last = asking.map_or(self.word(0), |Asking { counter, next, .. }| {
            b.store(next, counter, 4);
            b.select(b.equal(next, self.word(MOST_MARKS)), self.word(shift::LAST_MARK), self.word(0))
        });
        let start = [site, b.or(last, self.word(flags))];
        let second = [y.native, self.error(y)].map(|value| if subtracts { b.fneg(value) } else { value });
        let values = [z.native, x.native, self.error(x), second[0], second[1]]
            .map(|value| b.lanes(b.resize_real(value, double)));
        let ask = |lane: usize| {
            let arguments: Vec<_> = start.into_iter().chain(values.iter().map(|lanes| lanes[lane])).collect();
            self.is_set(self.runtime("shift", &arguments))
        };
        let pins = b.gather(z.native.ty(), &(0..values[0].len()).map(ask).collect::<Vec<_>>());
        Number::new(z.native, &b.join(fork, &self.pinned_if(pins, z).parts(), &z.parts()))
    }

    /// Holds for all that [`is_magic`], and seldom otherwise. Size alone would not do: audio is full of large numbers.
    pub fn may_be_magic(&self, term: Number) -> Value {
        let (b, ty) = (&self.b, term.native.ty());
        let is_large = b.fcmp(LLVMRealOGE, b.fabs(term.native), ty.real(shift::LEAST_MAGIC));
        if term.precision() == Precision::Extended {
            return is_large;
        }
        let (bits, width) = (self.bits_type(ty), term.precision().bits());
        let hair = 1u64 << (width - 1 - shift::WIDEST_HAIR);
        let raised = b.binary(LLVMAdd, b.bitcast(term.native, bits), bits.integer(hair));
        let middle = b.and(raised, bits.integer((1 << (width - 2)) - 4 * hair));
        b.and(b.equal(middle, bits.zero()), is_large)
    }

    /// An addition of a literal magic constant to something small only leaves a mark. In a hot loop
    /// that would cost more than all the rest, so after a while the constant stands for its sums.
    fn keep_asking(&self, x: Number, y: Number) -> Option<Asking> {
        let (constant, other) = magic_literal(x, y)?;
        other.ty().lanes().is_none().then_some(())?;
        let (b, counter) = (&self.b, self.unit.module.private_global(self.word(0), false));
        let count = b.load(self.context.int(32), counter, 4);
        let is_small = b.fcmp(LLVMRealOLT, b.fabs(other), other.ty().real(constant.abs() / 4.0));
        let is_done = b.equal(count, self.word(MOST_MARKS));
        let step = b.resize_integer(b.and(is_small, b.not(is_done)), 32);
        Some(Asking {
            goes_on: b.not(b.and(is_small, is_done)),
            counter,
            next: b.binary(LLVMAdd, count, step),
        })
    }

    /// Veltkamp's factor is a power of two plus one; `(x + w) - w` splits with a plain power.
    fn watch_split(&self, z: Number) -> Number {
        let Some(&(product, index)) = self.shapes.splits.get(&self.current) else { return z };
        let b = &self.b;
        let factor = b.resize_real(b.lanes(product.operand(index))[0], self.context.double());
        let is_power = |value: Value| {
            let significand = b.shl(b.bitcast(value, self.context.int(64)), self.size(12));
            b.and(
                b.equal(significand, self.size(0)),
                b.fcmp(LLVMRealOGE, value, value.ty().real(LEAST_FACTOR)),
            )
        };
        let splits = b.or(is_power(factor), is_power(b.fsub(factor, factor.ty().real(1.0))));
        self.pinned_if(self.list_trick(self.site(Kind::Trick, "split"), splits, factor), z)
    }

    /// The shadow of a number made from another's edited bits; `None` if `z` is no such number.
    pub fn edited(&mut self, z: Value) -> Option<Parts> {
        let Some(edit) = self.shapes.edits.get(&z) else { return self.edited_vector(z) };
        let sources: Vec<_> =
            edit.sources.iter().take(2).map(|source| self.number(source.operand(0))).collect();
        let (site, mut result) = (self.site_beside(edit.nearest, "bits"), self.exact(z));
        if self.unit.options.tricks == Tricks::Paper {
            // The paper's shadow misses the edit, and still holds the old value.
            let source = *sources.first()?;
            let stale = self.with_error(z, self.b.fsub(self.precise(source), self.widened(z)));
            self.ask_paper(site, [stale, source, source]);
            return Some(result.parts());
        }
        let b = &self.b;
        let fixes = self.list_trick(site, self.context.int(1).integer(1u8), self.context.double().zero());
        let bits = self.bits_type(z.ty());
        for source in sources.into_iter().rev() {
            let changed = b.xor(b.bitcast(z, bits), b.bitcast(source.native, bits));
            let significand = bits.integer((1u128 << (source.precision().bits() - 1)) - 1);
            let is_kept = b.equal(b.and(changed, significand), bits.zero());
            result = self.choose(b.and(fixes, is_kept), self.scaled(z, source), result);
            // Scaling would lose the error of a zero.
            let is_negated = b.equal(changed, bits.integer(1u128 << (8 * source.precision().bytes() - 1)));
            result = self.choose(b.and(fixes, is_negated), self.negate(z, source), result);
        }
        Some(result.parts())
    }

    /// Gives whether the paper's detector fixes this operation, in each lane.
    fn ask_paper(&self, site: Value, numbers: [Number; 3]) -> Value {
        let [zs, xs, ys] = numbers.map(|number| self.lanes(number));
        let ask = |lane: usize| {
            self.is_set(self.runtime("inflation", &[site, self.operands(&[zs[lane], xs[lane], ys[lane]])]))
        };
        self.b.gather(numbers[0].native.ty(), &(0..zs.len()).map(ask).collect::<Vec<_>>())
    }

    pub fn watch_inflation(&self, site: Value, z: Number, x: Number, y: Number) -> Number {
        match self.unit.options.tricks {
            Tricks::Paper => self.pinned_if(self.ask_paper(site, [z, x, y]), z),
            Tricks::Auto | Tricks::Off => z,
        }
    }
}
