//! The System V `va_list`: finding arguments in it, and giving them their shadows.

use crate::abi::{Precision, RESIDUAL_PLANE, slot};
use crate::format::Class;
use crate::shadow;

const INTEGER_REGISTERS_END: u32 = 48;
const VECTOR_REGISTERS_END: u32 = 176;

/// This is a `va_list`, as the System V ABI lays it out.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct List {
    next_integer: u32,
    next_vector: u32,
    stack: usize,
    registers: usize,
}

impl List {
    /// The address of the next argument.
    pub fn next(&mut self, class: Class) -> usize {
        let (place, size) = match class {
            Class::Word if self.next_integer < INTEGER_REGISTERS_END => (&mut self.next_integer, 8),
            Class::Double if self.next_vector < VECTOR_REGISTERS_END => (&mut self.next_vector, 16),
            _ => {
                let size = if class == Class::LongDouble { 16 } else { 8 };
                self.stack = self.stack.next_multiple_of(size) + size;
                return self.stack - size;
            }
        };
        *place += size;
        self.registers + (*place - size) as usize
    }
}

/// Moves shadows from the call slots at `thread`, from offset `first` on, to where `va_arg` will
/// read. The slots do not say what type each argument has, so numbers are matched by their bits.
///
/// # Safety
/// `list` must be freshly started in the function that the slots were filled for.
pub unsafe fn receive(mut list: List, thread: usize, first: usize, planes: usize) {
    // SAFETY: shadow memory is always readable.
    let end =
        unsafe { *shadow::locate(thread + slot::VARIADIC_END as usize, RESIDUAL_PLANE).cast::<usize>() };
    let end = end.min((slot::END - slot::ARGUMENTS) as usize);
    let registers = (VECTOR_REGISTERS_END - list.next_vector.min(VECTOR_REGISTERS_END)) as usize;
    shadow::clear(list.registers + list.next_vector as usize, registers);
    // No argument takes more room on the stack than in the slots.
    let stack_end = list.stack + end.saturating_sub(first);

    for offset in (first..end).step_by(slot::STEP as usize) {
        let from = thread + slot::ARGUMENTS as usize + offset;
        // SAFETY: `to` lies in the register save area or the callers' frames.
        let holds = |to: usize, precision: Precision| unsafe {
            shadow::read_bits(to as *const u8, precision.bytes()) == shadow::expected_bits(from, precision)
        };
        let in_register = list.registers + list.next_vector as usize;
        let found = if list.next_vector < VECTOR_REGISTERS_END && holds(in_register, Precision::Double) {
            Some((list.next(Class::Double), Precision::Double))
        } else {
            let places = (list.stack..stack_end).step_by(8);
            let mut candidates = places.flat_map(|to| [(to, Precision::Double), (to, Precision::Extended)]);
            candidates.find(|&(to, precision)| holds(to, precision)).inspect(|(to, _)| list.stack = to + 8)
        };
        if let Some((to, precision)) = found {
            shadow::copy(to, from, precision.bytes(), planes);
        }
    }
}
