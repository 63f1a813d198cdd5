//! Shadows as they lie in memory: one integer of the value's own width in each plane.

use super::carriers::is_swap;
use super::emitter::{Emitter, Place};
use super::number::{Number, Parts, fields, is_carrier, precision};
use crate::float::abi::{
    CHECK_PLANE, ORIGIN_BITS, PLANE_STRIDE, PLANES, PROVENANCE_PLANE, Precision, RESIDUAL_PLANE,
};
use crate::llvm::{Opcode::*, Type, Value};

impl Emitter<'_> {
    pub fn planes(&self) -> usize {
        if self.unit.options.traced { PLANES } else { PROVENANCE_PLANE }
    }

    /// The integer type that holds a number's bits.
    pub fn bits_type(&self, ty: Type) -> Type {
        precision(ty).map_or(ty, |precision| ty.with_scalar(self.context.int(8 * precision.bytes() as u32)))
    }

    fn check_of(&self, native: Value) -> Value {
        let bits = self.bits_type(native.ty());
        let salt = precision(native.ty()).map_or(0, |precision| precision.salt());
        self.b.xor(self.b.bitcast(native, bits), bits.integer(salt))
    }

    fn high_half(&self, word: Value) -> Value {
        self.b.lshr(word, word.ty().integer(32u8))
    }

    pub fn origin_in_one_word(&self, origin: Value) -> Value {
        self.b.resize_integer(self.b.or(self.high_half(origin), origin), 32)
    }

    /// How many planes a value of this type fills.
    fn planes_of(&self, ty: Type) -> usize {
        match precision(ty) {
            Some(Precision::Double | Precision::Extended) => self.planes().min(PROVENANCE_PLANE + 2),
            _ => self.planes(),
        }
    }

    pub fn encode(&self, value: Value, parts: &[Value]) -> Vec<Value> {
        let Some(precision) = precision(value.ty()) else { return parts.to_vec() };
        let (b, number) = (&self.b, Number::new(value, parts));
        let error = self.error(number);
        let residual = b.bitcast(b.resize_real(error, value.ty().scalar()), self.bits_type(value.ty()));
        let mut planes = vec![self.sticky(residual, error), self.check_of(value)];
        if let Some([history, origin]) = number.provenance {
            let words = match precision {
                Precision::Single => vec![history, self.high_half(history), self.origin_in_one_word(origin)],
                _ => vec![history, origin],
            };
            planes.extend(words.into_iter().map(|word| b.resize_integer(word, 8 * precision.bytes() as u32)));
        }
        planes
    }

    /// Planes that do not belong to this value, or are not `valid`, mean that it is exact.
    pub fn decode(&self, value: Value, planes: &[Value], valid: Option<Value>) -> Parts {
        let b = &self.b;
        let keep = |condition: Value, part: Value| b.select_evenly(condition, part, part.ty().zero());
        let if_valid = |part: Value| valid.map_or(part, |valid| keep(valid, part));
        if precision(value.ty()).is_none() {
            return planes.iter().copied().map(if_valid).collect();
        }
        let fresh = if_valid(b.equal(planes[CHECK_PLANE], self.check_of(value)));
        let residual = b.bitcast(keep(fresh, planes[RESIDUAL_PLANE]), value.ty());
        let word = |index: usize| b.resize_integer(keep(fresh, planes[PROVENANCE_PLANE + index]), 64);
        let joined = |low: Value, high: Value| b.or(low, b.shl(high, high.ty().integer(32u8)));
        let provenance = self.unit.options.traced.then(|| match precision(value.ty()) {
            Some(Precision::Single) => {
                let origin = word(2);
                [joined(word(0), word(1)), b.and(joined(origin, origin), origin.ty().integer(ORIGIN_BITS))]
            }
            _ => [word(0), word(1)],
        });
        Number { provenance, ..self.with_error(value, self.widened(residual)) }.parts()
    }

    /// The shadow of a `bitcast`.
    pub fn reinterpret(&self, result: Value, from: Value) -> Parts {
        let planes = self.encode(from, &self.parts(from));
        let bits = self.bits_type(result.ty());
        let mut planes: Vec<_> =
            planes.into_iter().map(|plane| self.b.cast(LLVMBitCast, plane, bits)).collect();
        planes.resize(self.planes(), bits.zero());
        self.decode(result, &planes, None)
    }

    /// Reverses the bytes of each plane, if `call` does that to an integer that carries a number. Returns whether it does.
    pub fn visit_swap(&mut self, call: Value) -> bool {
        let swaps = self.carriers.contains(&call) && is_swap(call);
        if swaps {
            let swapped = |plane: Value| self.b.intrinsic("llvm.bswap", &[plane.ty()], &[plane]);
            self.shadows.insert(call, self.parts(call.operand(0)).into_iter().map(swapped).collect());
        }
        swaps
    }

    pub fn in_plane(&self, pointer: Value, plane: usize) -> Value {
        self.b.offset(pointer, plane as u64 * PLANE_STRIDE)
    }

    fn describe_access(&self, access: Value, place: Place, plane: usize) -> Value {
        self.unit.aliasing.mark_shadow(access, plane);
        if place.volatile {
            access.make_volatile();
        }
        access
    }

    pub fn load_plane(&self, ty: Type, place: Place, plane: usize) -> Value {
        let load = self.b.load(ty, self.in_plane(place.pointer, plane), place.alignment);
        self.describe_access(load, place, plane)
    }

    pub fn store_plane(&self, value: Value, place: Place, plane: usize) {
        let store = self.b.store(value, self.in_plane(place.pointer, plane), place.alignment);
        self.describe_access(store, place, plane);
    }

    pub fn shifted(&self, place: Place, bytes: u64) -> Place {
        let alignment = 1 << (bytes | u64::from(place.alignment)).trailing_zeros();
        Place { pointer: self.b.offset(place.pointer, bytes), alignment, ..place }
    }

    fn has_planes(ty: Type) -> bool {
        precision(ty).is_some() || is_carrier(ty)
    }

    pub fn load_shadow(&self, value: Value, place: Place, valid: Option<Value>) -> Parts {
        let ty = value.ty();
        if place.is_private {
            let residual = self.load_plane(ty, place, RESIDUAL_PLANE);
            let number = self.with_error(value, self.widened(residual));
            let residual = self.b.bitcast(residual, self.bits_type(ty));
            return self.engine().load(self, number, residual, place).parts();
        }
        if Self::has_planes(ty) {
            let planes: Vec<_> = (0..self.planes_of(ty))
                .map(|plane| self.load_plane(self.bits_type(ty), place, plane))
                .collect();
            let parts = self.decode(value, &planes, valid);
            if precision(ty).is_none() {
                return parts;
            }
            return self
                .engine()
                .load(self, Number::new(value, &parts), planes[RESIDUAL_PLANE], place)
                .parts();
        }
        let field = |(index, _)| {
            let place = self.shifted(place, self.unit.module.offset_of(ty, index));
            self.load_shadow(self.b.field(value, index), place, valid)
        };
        fields(ty).flat_map(field).collect()
    }

    pub fn store_shadow(&self, value: Value, parts: &[Value], place: Place) {
        let ty = value.ty();
        if place.is_private {
            let residual = self.encode(value, parts)[RESIDUAL_PLANE];
            self.store_plane(residual, place, RESIDUAL_PLANE);
            return self.engine().store(self, Number::new(value, parts), residual, place);
        }
        if Self::has_planes(ty) {
            let planes = self.encode(value, parts);
            planes.iter().enumerate().for_each(|(plane, &bits)| self.store_plane(bits, place, plane));
            if precision(ty).is_some() {
                self.engine().store(self, Number::new(value, parts), planes[RESIDUAL_PLANE], place);
            }
        }
        for (index, _) in fields(ty) {
            let parts = &parts[self.field_range(ty, &[index]).unwrap_or_default()];
            let place = self.shifted(place, self.unit.module.offset_of(ty, index));
            self.store_shadow(self.b.field(value, index), parts, place);
        }
    }
}
