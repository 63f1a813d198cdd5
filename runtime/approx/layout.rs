//! Says which field of which variable a byte is in.

use crate::abi::{Field, Kind, Object, PlaceKey, Sign, Unit};
use crate::memory::Owner;

/// One byte of an object. The kind is that of the value that starts there.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Entry {
    pub unit: *mut Unit,
    pub pointee: u32,
    pub place: u32,
    pub reach: u16,
    pub kind: Kind,
    pub sign: Sign,
}

/// The entries that describe each byte of the objects that have been used so far.
#[repr(C)]
pub struct Layouts {
    used: u32,
    pub entries: [Entry; 1 << 30],
}

/// The arrays that follow a unit in memory.
pub struct Parts {
    pub keys: &'static [PlaceKey],
    objects: &'static mut [Object],
    fields: &'static [Field],
    pub table: &'static [u8],
}

pub fn parts(unit: *mut Unit) -> Parts {
    use core::slice::{from_raw_parts, from_raw_parts_mut};
    // SAFETY: the instrumenter laid these out after the unit, in writable memory.
    unsafe {
        let keys: &[PlaceKey] = from_raw_parts(unit.add(1).cast(), (*unit).places as usize);
        let objects = unit.add(1).cast::<u64>().add(keys.len()).cast::<Object>();
        let objects = from_raw_parts_mut(objects, (*unit).objects as usize);
        let fields: &[Field] = from_raw_parts(objects.as_ptr_range().end.cast(), (*unit).fields as usize);
        let table = from_raw_parts(fields.as_ptr_range().end.cast(), (*unit).table as usize);
        Parts { keys, objects, fields, table }
    }
}

impl Layouts {
    /// Object 0 is no variable's.
    pub fn owner(&mut self, unit: *mut Unit, object: u32) -> Owner {
        let Some(layout) = parts(unit).objects.get_mut((object as usize).wrapping_sub(1)) else {
            return Owner::default();
        };
        if layout.first_entry == 0 {
            layout.first_entry = self.used + 1;
            // A word's last three bytes may be in the next element.
            let (first, stride) = (layout.first_entry as usize, layout.stride as usize);
            self.used += layout.stride + 3;
            self.spread(unit, *layout, first);
            (0..3).for_each(|index| {
                self.entries[first + stride + index] = self.entries[first + index % stride]
            });
        }
        Owner { first_entry: layout.first_entry, stride: layout.stride, phase: 0 }
    }

    fn spread(&mut self, unit: *mut Unit, object: Object, first: usize) {
        let Parts { objects, fields, .. } = parts(unit);
        // SAFETY: as in `parts`.
        let first_place = unsafe { (*unit).first_place };
        for field in &fields[object.first_field as usize..][..object.fields as usize] {
            let (kind, sign) = (Kind::of(field.kind as u8), Sign::of(field.sign as u8));
            let inner = objects.get((field.inner as usize).wrapping_sub(1)).copied();
            let (start, step) =
                (first + field.offset as usize, inner.map_or(kind.size(), |inner| inner.stride as usize));
            for at in (start..start + field.size as usize).step_by(step) {
                match inner {
                    Some(inner) => self.spread(unit, inner, at),
                    None => {
                        let (place, reach) = (first_place + field.place, field.reach as u16);
                        self.entries[at] = Entry { unit, pointee: field.pointee, place, reach, kind, sign };
                    }
                }
            }
        }
    }
}
