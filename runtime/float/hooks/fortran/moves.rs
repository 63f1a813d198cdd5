//! Moves shadows along with the elements that assignments, constructors and `RESHAPE` and its kin copy.

use super::descriptor::{self, Descriptor, Element, Part, parts};
use crate::abi::{Mode, assignment};
use crate::hooks::call::{Call, peek, poke};
use crate::hooks::{list, symbols};
use crate::shadow;

/// Visits the stretches of memory that an array's elements take, and then those of their allocated components.
fn stretches(array: Descriptor, visit: &mut dyn FnMut(usize, usize)) {
    fn components(address: usize, element: Element, visit: &mut dyn FnMut(usize, usize)) {
        let Element::Derived(description) = element else { return };
        for part in parts(address, description) {
            match part {
                Part::Allocated(array) => stretches(array, visit),
                Part::Inline { address, element: element @ Element::Derived(_), count, size } => {
                    (0..count).for_each(|index| components(address + index * size, element, visit))
                }
                Part::Inline { .. } => {}
            }
        }
    }
    let (size, element) = (array.header.size, array.element());
    if array.is_contiguous() && !matches!(element, Element::Derived(_)) {
        return visit(array.header.base, array.count() * size);
    }
    for address in array.addresses() {
        visit(address, size);
        components(address, element, visit);
    }
}

/// Copies the shadows of an array's stretches to those of a new block, which starts with their length.
fn saved(mode: Mode, array: Descriptor) -> usize {
    let (mut length, mut done) = (0, 0);
    stretches(array, &mut |_, size| length += size);
    let block = list::allocate(16 + length);
    poke(block, length);
    stretches(array, &mut |address, size| {
        shadow::copy_as(mode, block + 16 + done, address, size);
        done += size;
    });
    block
}

/// Gives the shadows in a block to an array, as often as they fit, and frees the block.
fn restore(mode: Mode, array: Option<Descriptor>, block: usize) {
    let (length, mut done) = (peek::<usize>(block), 0);
    if let Some(array) = array.filter(|_| length > 0) {
        stretches(array, &mut |mut address, mut left| {
            while left > 0 {
                let size = left.min(length - done);
                shadow::copy_as(mode, address, block + 16 + done, size);
                (address, left, done) = (address + size, left - size, (done + size) % length);
            }
        });
    }
    shadow::clear(block + 16, length);
    list::release(block);
}

fn holds_reals(array: &Descriptor) -> bool {
    !matches!(array.element(), Element::Integer | Element::Other)
}

/// Follows an assignment to the first argument from the second.
pub fn assign(call: &Call) {
    let (mode, [to, from]) = (call.site.mode, [0, 1].map(|index| Descriptor::at(call.word(index))));
    let to = to.filter(|_| call.is_after || call.detail() != assignment::MAKES_TARGET as usize);
    if call.is_after && call.kept() != 0 {
        return restore(mode, to, call.kept());
    }
    let Some(from) = from.filter(holds_reals) else { return };
    let overlaps = |to: Descriptor| to.span().start < from.span().end && from.span().start < to.span().end;
    // The call may overwrite or free its source. Otherwise the shadows need no detour.
    let may_vanish = call.detail() == assignment::FREES_SOURCE as usize || to.is_some_and(overlaps);
    match to {
        _ if !call.is_after && (may_vanish || matches!(from.element(), Element::Derived(_))) => {
            call.keep(saved(mode, from))
        }
        Some(to)
            if call.is_after && to.count() == from.count() && to.is_contiguous() && from.is_contiguous() =>
        {
            shadow::copy_as(
                mode,
                to.header.base,
                from.header.base,
                to.count() * to.header.size.min(from.header.size),
            )
        }
        Some(to) if call.is_after => {
            for (position, address) in to.addresses().enumerate() {
                shadow::copy_as(
                    mode,
                    address,
                    from.address_of(position),
                    to.header.size.min(from.header.size),
                );
            }
        }
        _ => {}
    }
}

/// Follows a function that makes a new array of its arguments' elements, by calling it again on each plane.
/// The call's detail has a bit for each argument whose elements it takes.
pub fn rearrange(call: &Call) {
    let Some(result) = Descriptor::at(call.word(0)) else { return };
    let sources = (1..8).filter(|index| call.detail() >> index & 1 == 1);
    let sources = sources.filter_map(|index| Some((index, Descriptor::at(call.word(index))?)));
    if !holds_reals(&result) && !sources.clone().any(|(_, source)| holds_reals(&source)) {
        return;
    }
    for plane in 0..call.site.mode.planes() {
        let mut words: [usize; 8] = core::array::from_fn(|index| call.word(index));
        let mut copies = [[0; descriptor::MOST_WORDS]; 8];
        for (index, source) in sources.clone() {
            copies[index] = source.as_bytes_at(shadow::locate(source.header.base, plane) as usize);
            words[index] = copies[index].as_ptr() as usize;
        }
        copies[0] = result.as_bytes_at(0);
        words[0] = copies[0].as_mut_ptr() as usize;
        symbols::invoke(call.header().callee as usize, &words);
        let moved: usize = peek(words[0]);
        // SAFETY: the call has made a block like the result, and every address has a shadow.
        unsafe {
            shadow::locate(result.header.base, plane)
                .copy_from(moved as *const u8, result.count() * result.header.size)
        };
        list::release(moved);
    }
}

/// Follows a call that appends to an array constructor. Its detail is 1 if it is given a bare scalar.
pub fn construct(call: &Call) {
    let [array, filled] = peek::<[usize; 2]>(call.word(0));
    let (mode, Some(array)) = (call.site.mode, Descriptor::at(array).filter(holds_reals)) else { return };
    let (base, size) = (array.header.base, array.header.size);
    if !call.is_after {
        return call.keep(base);
    }
    let from = (call.detail() == 0).then(|| Descriptor::at(call.word(1)));
    let start = filled - from.map_or(1, |from| from.map_or(0, Descriptor::count));
    if call.kept() != 0 {
        shadow::copy_as(mode, base, call.kept(), start * size);
    }
    for position in start..filled {
        let source = from.flatten().map_or(call.word(1), |from| from.address_of(position - start));
        shadow::copy_as(mode, base + position * size, source, size);
    }
}
