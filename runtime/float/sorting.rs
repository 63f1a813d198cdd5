//! Moves shadows along with the elements that `qsort` reorders.
//!
//! The array is copied, with its shadow, before the call. Afterwards each element finds its earlier
//! self by its bytes. Equal elements are taken to have kept their order.

use crate::abi::{Address, Mode, PROVENANCE_PLANE};
use crate::{shadow, system};
use core::slice::{from_raw_parts, from_raw_parts_mut};

const MMAP: usize = 9;
const MUNMAP: usize = 11;

/// This starts the memory that holds an array's earlier state. The words for an [`Index`] and the elements follow.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Earlier {
    array: usize,
    count: usize,
    size: usize,
    planes: usize,
    bits: u32,
}

impl Earlier {
    fn words(self) -> usize {
        2 * self.buckets() + self.count.next_multiple_of(2)
    }

    fn buckets(self) -> usize {
        (2 * self.count).next_power_of_two()
    }

    fn elements_at(self) -> usize {
        size_of::<Self>() + self.words() * size_of::<usize>()
    }

    fn length(self) -> usize {
        self.elements_at() + self.count * self.size
    }

    fn copy_shadow(self, to: usize, from: usize, length: usize) {
        let mode = Mode {
            traced: (self.planes > PROVENANCE_PLANE).into(),
            has_arguments: 0,
            bits: self.bits as u16,
        };
        shadow::copy_as(mode, to, from, length);
    }
}

/// This is a hash table from an element's bytes to its positions. Positions count from 1, and 0 is none.
struct Index<'a> {
    elements: &'a [u8],
    size: usize,
    /// For each bucket, a position with its bytes, and the first such position that is not yet taken.
    buckets: &'a mut [[usize; 2]],
    /// For each position, the next one with the same bytes.
    next: &'a mut [usize],
}

impl<'a> Index<'a> {
    /// `words` are zeros: two for each of a power of two of buckets, and then one for each element.
    fn new(elements: &'a [u8], size: usize, words: &'a mut [usize], buckets: usize) -> Self {
        let (buckets, next) = words.split_at_mut(2 * buckets);
        let index = Self { elements, size, buckets: buckets.as_chunks_mut().0, next };
        for (position, element) in elements.chunks(size).enumerate().rev() {
            let bucket = index.bucket(element);
            index.next[position] = index.buckets[bucket][1];
            index.buckets[bucket] = [position + 1; 2];
        }
        index
    }

    fn bucket(&self, element: &[u8]) -> usize {
        let hash = element
            .iter()
            .fold(0usize, |hash, &byte| (hash ^ usize::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut bucket = (hash >> 24) % self.buckets.len();
        while let Some(position) = self.buckets[bucket][0].checked_sub(1)
            && self.elements[position * self.size..][..self.size] != *element
        {
            bucket = (bucket + 1) % self.buckets.len();
        }
        bucket
    }

    /// Gives the first position, from 0, that has these bytes and has not been given before.
    fn take(&mut self, element: &[u8]) -> Option<usize> {
        let bucket = self.bucket(element);
        let position = self.buckets[bucket][1].checked_sub(1)?;
        self.buckets[bucket][1] = self.next[position];
        Some(position)
    }
}

/// Gives what [`after_sort`] needs, which is null if the array has no error.
///
/// # Safety
/// The array must be readable.
pub unsafe fn before_sort(array: Address, count: u64, size: u64, planes: u32, bits: u32) -> Address {
    const PRIVATE_ANONYMOUS: usize = 0x22;
    let earlier = Earlier {
        array: array as usize,
        count: count as usize,
        size: size as usize,
        planes: planes as usize,
        bits,
    };
    let length = earlier.count.saturating_mul(earlier.size);
    let is_worthwhile = count > 1
        && size >= 4
        && shadow::is_plausible(earlier.array, length)
        && (earlier.planes > PROVENANCE_PLANE || !shadow::is_exact(earlier.array, length));
    // SAFETY: the new mapping has room for all that is written to it.
    unsafe {
        let map = || system::call(MMAP, [0, earlier.length(), 3, PRIVATE_ANONYMOUS, usize::MAX, 0]).ok();
        let Some(start) = is_worthwhile.then(map).flatten() else { return core::ptr::null() };
        let elements = start + earlier.elements_at();
        (start as *mut Earlier).write(earlier);
        (elements as *mut u8).copy_from_nonoverlapping(array, length);
        earlier.copy_shadow(elements, earlier.array, length);
        start as Address
    }
}

/// # Safety
/// `start` must come from [`before_sort`], and its array must still be readable.
pub unsafe fn after_sort(start: Address) {
    // SAFETY: passed on to the caller.
    unsafe {
        let Some(&earlier) = start.cast::<Earlier>().as_ref() else { return };
        let (size, length, elements) =
            (earlier.size, earlier.count * earlier.size, start.add(earlier.elements_at()));
        let words = from_raw_parts_mut(start.add(size_of::<Earlier>()).cast_mut().cast(), earlier.words());
        let mut index = Index::new(from_raw_parts(elements, length), size, words, earlier.buckets());
        for element in from_raw_parts(earlier.array as Address, length).chunks(size) {
            match index.take(element) {
                Some(from) => {
                    earlier.copy_shadow(element.as_ptr() as usize, elements as usize + from * size, size)
                }
                None => shadow::clear(element.as_ptr() as usize, size),
            }
        }
        shadow::clear(elements as usize, length);
        let _ = system::call(MUNMAP, [start as usize, earlier.length()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_elements_are_given_in_their_order_and_once() {
        let mut words = [0; 2 * 8 + 4];
        let mut index = Index::new(b"bbaabbcc", 2, &mut words, 8);
        let taken = [b"aa", b"bb", b"bb", b"bb", b"cc", b"dd"].map(|element| index.take(element));
        assert_eq!(taken, [Some(1), Some(0), Some(2), None, Some(3), None]);
    }
}
