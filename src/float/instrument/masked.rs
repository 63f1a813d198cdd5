//! The intrinsics that move lanes: masked loads and stores, gathers, scatters and permutations.

use super::emitter::{Emitter, Place};
use super::number::{Number, precision};
use crate::llvm::effects::is_among;
use crate::llvm::{Opcode::*, Type, Value};

/// These take lanes from their operands by a control that is no number, and change none.
const PERMUTATIONS: &str = "vpermilvar* vpermi2var* permvar* permps insertps vpermil2p* compress expand";

/// An access is an intrinsic's reading or writing of one number for each lane of its mask that is set.
struct Access {
    /// The numbers that are stored, or those that a load gives where the mask is clear.
    values: Option<Value>,
    mask: Value,
    addresses: Addresses,
}

/// This says where the lanes of an access lie.
#[derive(Clone, Copy)]
enum Addresses {
    Consecutive(Value),
    /// Only the lanes that are set take room.
    Packed(Value),
    Listed(Value),
    Indexed {
        base: Value,
        indices: Value,
        scale: Value,
    },
}

impl Access {
    fn of(name: &str, arguments: &[Value]) -> Option<Self> {
        use Addresses::*;
        let is = |patterns| is_among(name, patterns);
        let (values, mask, addresses) = match *arguments {
            [start, mask] if name.contains(".maskload.") => (None, mask, Consecutive(start)),
            [start, mask, values] if name.contains(".maskstore.") => (Some(values), mask, Consecutive(start)),
            [start, mask, values] if is("llvm.masked.load.*") => (Some(values), mask, Consecutive(start)),
            [values, start, mask] if is("llvm.masked.store.*") => (Some(values), mask, Consecutive(start)),
            [start, mask, values] if is("llvm.masked.expandload.*") => (Some(values), mask, Packed(start)),
            [values, start, mask] if is("llvm.masked.compressstore.*") => (Some(values), mask, Packed(start)),
            [list, mask, values] if is("llvm.masked.gather.*") => (Some(values), mask, Listed(list)),
            [values, list, mask] if is("llvm.masked.scatter.*") => (Some(values), mask, Listed(list)),
            [values, base, indices, mask, scale]
                if is("llvm.x86.avx2.gather.* llvm.x86.avx512.mask.gather*") =>
            {
                (Some(values), mask, Indexed { base, indices, scale })
            }
            [base, mask, indices, values, scale] if is("llvm.x86.avx512.mask.scatter*") => {
                (Some(values), mask, Indexed { base, indices, scale })
            }
            _ => return None,
        };
        Some(Self { values, mask, addresses })
    }
}

impl Emitter<'_> {
    /// Returns whether `call` is to such an intrinsic.
    pub fn visit_masked(&mut self, call: Value, name: &str) -> bool {
        let arguments = call.arguments();
        let is_permutation =
            name.starts_with("llvm.x86.") && name.split('.').any(|word| is_among(word, PERMUTATIONS));
        if is_permutation && precision(call.ty()).is_some() {
            self.permute(call);
            return true;
        }
        let Some(access) = name.starts_with("llvm.").then(|| Access::of(name, &arguments)).flatten() else {
            return false;
        };
        let is_load = call.ty().lanes().is_some();
        let vector = if is_load { call } else { access.values.unwrap_or(call) };
        if precision(vector.ty()).is_none() {
            return false;
        }
        let mut lanes =
            self.lanes(access.values.map_or_else(|| self.exact(call), |values| self.number(values)));
        let places = self.places(&access, vector.ty());
        if !is_load {
            lanes
                .iter()
                .zip(places)
                .for_each(|(x, (_, place))| self.store_shadow(x.native, &x.parts(), place));
            return true;
        }
        for (index, native) in self.b.lanes(call).into_iter().enumerate() {
            // A gather with fewer indices than lanes clears the rest.
            lanes[index] = places.get(index).map_or_else(
                || self.exact(native),
                |&(is_set, place)| {
                    self.choose(
                        is_set,
                        Number::new(native, &self.load_shadow(native, place, None)),
                        lanes[index],
                    )
                },
            );
        }
        self.shadows.insert(call, self.gather(call.ty(), &lanes));
        true
    }

    /// For each lane, whether it is set and where its shadow lies. The others get a place that nothing reads.
    fn places(&self, access: &Access, ty: Type) -> Vec<(Value, Place)> {
        let (b, word) = (&self.b, self.context.int(64));
        let mask = b.bitcast(access.mask, self.bits_type(access.mask.ty()));
        // The top bit of each lane decides.
        let top = mask.ty().integer(mask.ty().int_bits().unwrap_or(1) - 1);
        let mut flags = b.lanes(b.resize_integer(b.lshr(mask, top), 1));
        flags.truncate(ty.lanes().unwrap_or(1) as usize);
        let size = self.size(self.unit.module.size_of(ty.scalar()));
        let from = |start: Value, offset: Value| b.binary(LLVMAdd, b.cast(LLVMPtrToInt, start, word), offset);
        let addresses: Vec<_> = match access.addresses {
            Addresses::Consecutive(start) => {
                (0..flags.len() as u64).map(|lane| from(start, b.mul(size, self.size(lane)))).collect()
            }
            Addresses::Packed(start) => {
                let step = |next: &mut Value, &is_set: &Value| {
                    Some(std::mem::replace(
                        next,
                        b.binary(LLVMAdd, *next, b.select(is_set, size, word.zero())),
                    ))
                };
                flags.iter().scan(from(start, word.zero()), step).collect()
            }
            Addresses::Listed(list) => {
                b.lanes(list).into_iter().map(|pointer| from(pointer, word.zero())).collect()
            }
            Addresses::Indexed { base, indices, scale } => {
                let address =
                    |index| from(base, b.mul(b.cast(LLVMSExt, index, word), b.resize_integer(scale, 64)));
                b.lanes(indices).into_iter().map(address).collect()
            }
        };
        let nowhere = self.operand_space(1);
        let place = |(is_set, address): (Value, Value)| {
            let pointer = self.map(b.select(is_set, b.cast(LLVMIntToPtr, address, nowhere.ty()), nowhere));
            (is_set, Place { pointer, alignment: 1, volatile: false, is_private: false })
        };
        flags.into_iter().zip(addresses).map(place).collect()
    }

    /// The same intrinsic moves each plane of the shadow.
    fn permute(&mut self, call: Value) {
        let (ty, arguments) = (call.ty(), call.arguments());
        let planes = |&value: &Value| (value.ty() == ty).then(|| self.encode(value, &self.parts(value)));
        let encoded: Vec<_> = arguments.iter().map(planes).collect();
        let moved = |plane: usize| {
            let argument = |(&native, planes): (&Value, &Option<Vec<Value>>)| {
                planes.as_ref().map_or(native, |planes| self.b.bitcast(planes[plane], ty))
            };
            let arguments: Vec<_> = arguments.iter().zip(&encoded).map(argument).collect();
            self.b.bitcast(self.b.call(call.callee(), &arguments), self.bits_type(ty))
        };
        let planes: Vec<_> = (0..self.planes()).map(moved).collect();
        self.shadows.insert(call, self.decode(call, &planes, None));
    }
}
