//! What travels beside a value in registers.
//!
//! A shadow is a flat list of parts, so that phis, selects and shuffles need not know what they mean:
//!
//! | Value | Parts |
//! |---|---|
//! | `double`, `long double` | the residual; the provenance's two words if traced; the digits for MPFR |
//! | `float` | the precise value as a `double`; the provenance and the digits likewise |
//! | an integer that may hold their bits | the planes of shadow memory, undecoded |
//! | a struct | the parts of its fields |

use super::emitter::Emitter;
use super::number::{Number, Parts, fields, is_carrier, precision};
use crate::float::abi::{Calculation, Precision};
use crate::llvm::{RealPredicate::*, Type, Value};

impl Emitter<'_> {
    pub fn part_types(&self, ty: Type) -> Vec<Type> {
        let provenance = self.unit.options.traced.then(|| [self.context.int(64); 2]);
        let digits = self.engine().digits_width().map(|width| self.context.int(width));
        let extras = provenance.into_iter().flatten().chain(digits).map(|scalar| ty.with_scalar(scalar));
        match precision(ty) {
            Some(Precision::Single) => {
                [ty.with_scalar(self.context.double())].into_iter().chain(extras).collect()
            }
            Some(_) => [ty].into_iter().chain(extras).collect(),
            None if is_carrier(ty) => vec![ty; self.planes()],
            None => fields(ty).flat_map(|(_, field)| self.part_types(field)).collect(),
        }
    }

    /// Where a field's parts lie among those of the whole.
    pub fn field_range(&self, mut ty: Type, path: &[u32]) -> Option<std::ops::Range<usize>> {
        let mut start = 0;
        for &index in path {
            let earlier = fields(ty).take(index as usize);
            start += earlier.map(|(_, field)| self.part_types(field).len()).sum::<usize>();
            ty = fields(ty).nth(index as usize)?.1;
        }
        Some(start..start + self.part_types(ty).len())
    }

    /// The shadow that says "no error".
    pub fn exact_parts(&self, value: Value) -> Parts {
        let ty = value.ty();
        if ty.field_count() > 0 {
            return fields(ty).flat_map(|(index, _)| self.exact_parts(self.b.field(value, index))).collect();
        }
        let mut parts: Parts = self.part_types(ty).into_iter().map(Type::zero).collect();
        if precision(ty) == Some(Precision::Single) {
            parts[0] = self.widened(value);
        }
        parts
    }

    pub fn parts(&self, value: Value) -> Parts {
        self.shadows.get(&value).cloned().unwrap_or_else(|| self.exact_parts(value))
    }

    pub fn number(&self, value: Value) -> Number {
        Number::new(value, &self.parts(value))
    }

    pub fn exact(&self, value: Value) -> Number {
        Number::new(value, &self.exact_parts(value))
    }

    /// A `float` as a `double`; other types as they are. Errors are worked out in this type.
    pub fn widened(&self, native: Value) -> Value {
        match precision(native.ty()) {
            Some(Precision::Single) => self.b.resize_real(native, self.context.double()),
            _ => native,
        }
    }

    /// Precise value less native value.
    pub fn error(&self, x: Number) -> Value {
        if x.is_wide() { self.b.fsub(x.shadow, self.widened(x.native)) } else { x.shadow }
    }

    /// Gives the precise value, rounded to the type of [`Self::widened`].
    pub fn precise(&self, x: Number) -> Value {
        if x.is_wide() { x.shadow } else { self.sum(&[x.native, x.shadow]) }
    }

    /// A number that has no provenance yet.
    pub fn with_shadow(&self, native: Value, shadow: Value) -> Number {
        let provenance =
            self.unit.options.traced.then(|| [native.ty().with_scalar(self.context.int(64)).zero(); 2]);
        let number = Number { native, shadow, provenance, digits: None };
        Number { digits: self.digits_for_error(|| self.error(number)), ..number }
    }

    pub fn with_error(&self, native: Value, error: Value) -> Number {
        let is_wide = precision(native.ty()) == Some(Precision::Single);
        let number =
            self.with_shadow(native, if is_wide { self.sum(&[self.widened(native), error]) } else { error });
        Number { digits: self.digits_for_error(|| error), ..number }
    }

    /// `x`'s precise value and provenance, for another native value that is close to `x`'s.
    pub fn rebased(&self, x: Number, native: Value) -> Number {
        let shadow =
            if x.is_wide() { x.shadow } else { self.b.fadd(self.b.fsub(x.native, native), x.shadow) };
        self.refined(Calculation::Copy, Number { native, shadow, ..x }, &[x])
    }

    /// Adds from left to right, leaving out constant zeros, which LLVM may not.
    pub fn sum(&self, terms: &[Value]) -> Value {
        let present = terms.iter().copied().filter(|term| !term.is_zero());
        present.reduce(|sum, term| self.b.fadd(sum, term)).unwrap_or(terms[0])
    }

    pub fn is_finite(&self, x: Value) -> Value {
        self.b.fcmp(LLVMRealOLT, self.b.fabs(x), x.ty().real(f64::INFINITY))
    }

    pub fn or_zero(&self, x: Value) -> Value {
        self.b.select(self.is_finite(x), x, x.ty().zero())
    }

    pub fn choose_parts(&self, condition: Value, then: &[Value], otherwise: &[Value]) -> Parts {
        then.iter()
            .zip(otherwise)
            .map(|(&then, &otherwise)| self.b.select(condition, then, otherwise))
            .collect()
    }

    pub fn choose(&self, condition: Value, then: Number, otherwise: Number) -> Number {
        let native = self.b.select(condition, then.native, otherwise.native);
        Number::new(native, &self.choose_parts(condition, &then.parts(), &otherwise.parts()))
    }

    /// The scalars of a vector, or a scalar by itself.
    pub fn lanes(&self, x: Number) -> Vec<Number> {
        let parts: Vec<_> = x.parts().into_iter().map(|part| self.b.lanes(part)).collect();
        let lane = |(index, native): (usize, Value)| {
            Number::new(native, &parts.iter().map(|part| part[index]).collect::<Parts>())
        };
        self.b.lanes(x.native).into_iter().enumerate().map(lane).collect()
    }

    /// Gives `x` the shadows that `rule` makes from each lane's index and scalar.
    pub fn map_lanes(&self, x: Number, rule: impl Fn(usize, Number) -> Number) -> Number {
        let lanes: Vec<_> = self.lanes(x).into_iter().zip(0..).map(|(x, lane)| rule(lane, x)).collect();
        Number::new(x.native, &self.gather(x.native.ty(), &lanes))
    }

    /// The parts of a value of type `ty`, a scalar, a vector or a struct, whose scalars are `lanes`.
    pub fn gather(&self, ty: Type, lanes: &[Number]) -> Parts {
        if ty.field_count() > 0 {
            return lanes.iter().flat_map(|lane| lane.parts()).collect();
        }
        let part = |index: usize| {
            self.b.gather(ty, &lanes.iter().map(|lane| lane.parts()[index]).collect::<Vec<_>>())
        };
        (0..lanes[0].parts().len()).map(part).collect()
    }
}
