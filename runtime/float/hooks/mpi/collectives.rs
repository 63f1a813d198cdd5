//! A collective call that only moves data is made again on each plane of shadow memory.

use super::arguments::Arguments;
use super::library::{ask, in_plane, wait};
use super::requests::Work;
use crate::abi::PLANES;

/// Whether this rank's call makes use of a buffer. Where it does not, the buffer's type may be anything.
fn is_used(arguments: &Arguments, letter: u8) -> bool {
    let Some(root) = arguments.integer(b"RX") else { return true };
    let communicator = arguments.get(b"c").unwrap_or(0);
    let is_roots_only = letter == if arguments.get(b"R").is_some() { b'r' } else { b's' };
    match ask!(c"PMPI_Comm_test_inter", communicator) {
        0 => !is_roots_only || ask!(c"PMPI_Comm_rank", communicator) as i32 == root,
        _ => root != arguments.library.nobody() && (letter == b'b' || is_roots_only == (root < 0)),
    }
}

/// Goes before the call. Gives what is left to do once a call that does not block has completed.
pub fn begin(arguments: &Arguments) -> Option<Work> {
    let mut requests = [None; PLANES];
    for (plane, request) in requests.iter_mut().enumerate().take(arguments.call.site.mode.planes()) {
        let is_lost = core::cell::Cell::new(false);
        *request = arguments.repeat(|letter| {
            let buffer = b"srb".contains(&letter).then(|| arguments.get(&[letter]))??;
            (buffer != arguments.library.in_place() && is_used(arguments, letter)).then_some(())?;
            let shadow = in_plane(buffer, arguments.get(if letter == b'r' { b"T" } else { b"t" })?, plane);
            is_lost.set(is_lost.get() || shadow.is_none());
            shadow
        });
        // The other ranks still expect the call. It has been made on the data, which the real one then overwrites.
        if is_lost.get() {
            request.take().into_iter().for_each(wait);
            arguments.call.be_blind();
        }
    }
    requests.iter().any(Option::is_some).then_some(Work::Planes(requests))
}
