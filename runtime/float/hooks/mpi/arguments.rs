//! The arguments of a call to MPI, by their letters in [`crate::abi::MPI_CALLS`], from C and from Fortran alike.

use super::library::Library;
use crate::hooks::call::{Call, peek};
use crate::hooks::symbols::{MOST_WORDS, invoke};

/// These are the arguments of one call.
pub struct Arguments<'a> {
    pub call: &'a Call<'a>,
    pub library: Library,
    pub letters: &'static [u8],
    pub is_fortran: bool,
}

fn is_handle(letter: u8) -> bool {
    b"tToc".contains(&letter)
}

fn is_address(letter: u8) -> bool {
    b"srbaqQ_".contains(&letter)
}

impl Arguments<'_> {
    /// Gives the first argument that has one of these letters, as C would pass it.
    pub fn get(&self, wanted: &[u8]) -> Option<usize> {
        let (index, letter) = wanted
            .iter()
            .find_map(|&letter| Some((self.letters.iter().position(|&known| known == letter)?, letter)))?;
        let word = self.call.word(index);
        Some(match letter {
            b's' | b'r' | b'b' if self.is_fortran => self.library.buffer_for_c(word),
            _ if is_address(letter) => word,
            _ if is_handle(letter) && self.is_fortran => self.library.for_c(letter, peek(word)),
            _ if is_handle(letter) && self.library == Library::Mpich => word as u32 as usize,
            _ if self.is_fortran => peek::<i32>(word) as usize,
            _ => word,
        })
    }

    pub fn integer(&self, wanted: &[u8]) -> Option<i32> {
        self.get(wanted).map(|word| word as i32)
    }

    /// Reads the request at an address as it is stored.
    pub fn stored_request(&self, address: usize) -> usize {
        if self.is_fortran || self.library == Library::Mpich {
            peek::<u32>(address) as usize
        } else {
            peek(address)
        }
    }

    /// Gives C's handle for the request at an address.
    pub fn request_at(&self, address: usize) -> usize {
        let stored = self.stored_request(address);
        if self.is_fortran { self.library.for_c(b'q', stored as u32) } else { stored }
    }

    /// Gives the address of each request that the call takes.
    pub fn requests(&self) -> impl Iterator<Item = usize> + use<> {
        let size = if self.is_fortran { 4 } else { self.library.handle_bytes() };
        let (start, count) = (self.get(b"Q").unwrap_or(0), self.integer(b"n").unwrap_or(1).max(0) as usize);
        (0..count).map(move |index| start + index * size)
    }

    /// Calls the same function with some other arguments, given as in C. Gives its request, if it makes one.
    pub fn repeat(&self, changed: impl Fn(u8) -> Option<usize>) -> Option<usize> {
        let mut words: [usize; MOST_WORDS] = core::array::from_fn(|index| self.call.word(index));
        let mut cells = [0usize; MOST_WORDS];
        let cell = |cells: &mut [usize; MOST_WORDS], index: usize| &raw mut cells[index] as usize;
        for (index, &letter) in self.letters.iter().enumerate() {
            match changed(letter) {
                _ if letter == b'q' => words[index] = cell(&mut cells, index),
                Some(handle) if is_handle(letter) && self.is_fortran => {
                    cells[index] = self.library.for_fortran(letter, handle);
                    words[index] = cell(&mut cells, index);
                }
                Some(word) => words[index] = word,
                None => {}
            }
        }
        // Fortran takes one more argument, for the status.
        words[self.letters.len()] = cell(&mut cells, self.letters.len());
        invoke(self.call.header().callee as usize, &words);
        self.letters.iter().position(|&letter| letter == b'q').map(|index| self.request_at(words[index]))
    }
}
