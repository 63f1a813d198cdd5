//! Sets of places, each kept once. A value's label is the set of the variables that it has come through.

use crate::abi::scramble;

const WORDS: usize = 1 << 30;
const BUCKETS: usize = 1 << 12;
const REMEMBERED: usize = 1 << 11;

/// The sets of places that values have come from. A label is the index of a set's record, which has the
/// next in its bucket, its sinks, its size, and its places in order. Label 0 is the empty set.
#[repr(C)]
pub struct Labels {
    used: u32,
    buckets: [u32; BUCKETS],
    /// Two labels, and their union.
    unions: [[u32; 3]; REMEMBERED],
    singletons: [u32; crate::abi::MOST_PLACES],
    words: [u32; WORDS],
}

const NEXT: usize = 0;
const SINKS: usize = 1;
const SIZE: usize = 2;
const PLACES: usize = 3;

impl Labels {
    pub fn places(&self, label: u32) -> &[u32] {
        let at = label as usize;
        &self.words[at + PLACES..][..self.words[at + SIZE] as usize]
    }

    /// Whether this is the first time that the label gets to this sink.
    #[inline]
    pub fn reaches(&mut self, label: u32, sink: u8) -> bool {
        let sinks = &mut self.words[label as usize + SINKS];
        let is_new = label != 0 && *sinks & 1 << sink == 0;
        *sinks |= 1 << sink;
        is_new
    }

    /// Where the next record goes.
    fn end(&self) -> usize {
        self.used as usize + PLACES
    }

    /// Keeps the record that is being written at the end, unless there is one like it.
    fn intern(&mut self, size: usize) -> u32 {
        let new = self.end();
        self.words[new + SIZE] = size as u32;
        let places = self.places(new as u32);
        let bucket =
            places.iter().fold(0, |hash, &place| scramble(hash + u64::from(place))) as usize % BUCKETS;
        let mut known = self.buckets[bucket];
        while known != 0 && self.places(known) != places {
            known = self.words[known as usize + NEXT];
        }
        if known != 0 {
            return known;
        }
        self.words[new + SINKS] = 0;
        self.words[new + NEXT] = core::mem::replace(&mut self.buckets[bucket], new as u32);
        self.used += (PLACES + size) as u32;
        new as u32
    }

    pub fn of(&mut self, place: u32) -> u32 {
        if self.singletons[place as usize] == 0 {
            self.words[self.end() + PLACES] = place;
            self.singletons[place as usize] = self.intern(1);
        }
        self.singletons[place as usize]
    }

    #[inline]
    pub fn union(&mut self, one: u32, other: u32) -> u32 {
        if one == other || one == 0 || other == 0 {
            return one.max(other);
        }
        let slot =
            ((u64::from(one) << 32 | u64::from(other)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
        if self.unions[slot % REMEMBERED][..2] != [one, other] {
            self.unions[slot % REMEMBERED] = [one, other, self.merge(one, other)];
        }
        self.unions[slot % REMEMBERED][2]
    }

    fn merge(&mut self, one: u32, other: u32) -> u32 {
        let (mut left, mut right, mut size) = (0, 0, 0);
        loop {
            let head = |label, index| self.places(label).get(index).copied().unwrap_or(u32::MAX);
            let (a, b) = (head(one, left), head(other, right));
            if a.min(b) == u32::MAX {
                return self.intern(size);
            }
            self.words[self.end() + PLACES + size] = a.min(b);
            (left, right, size) = (left + usize::from(a <= b), right + usize::from(b <= a), size + 1);
        }
    }
}
