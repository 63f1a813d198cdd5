//! NumPy's ufuncs. Only NumPy calls their loops, so the runtime stands in for the function by which Python calls one.

use super::call::{Call, peek, poke, text};
use super::python::{Exit, arrays_in, be_blind, has_interpreter};
use super::symbols::invoke;
use crate::process::process;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// These are offsets in an object and in its type, which are the same in every CPython.
const TYPE: usize = 8;
const NAME_OF_TYPE: usize = 24;
const VECTORCALL_OFFSET_OF_TYPE: usize = 56;

/// This is NumPy's own function for a call, which all ufuncs share.
static ORIGINAL: AtomicUsize = AtomicUsize::new(0);

extern "C" fn call_and_check(ufunc: usize, arguments: usize, count: usize, keywords: usize) -> usize {
    let result = invoke(ORIGINAL.load(Relaxed), &[ufunc, arguments, count, keywords]);
    if result != 0 && has_interpreter() {
        let exit = Exit::here(process().log.mode());
        arrays_in(result, 0, &mut |array| {
            // NumPy has copied the loop's results, or stored them itself.
            if array.lacks_shadows() {
                be_blind("a ufunc whose results NumPy stores");
            }
            exit.check_array(array);
        });
    }
    result
}

/// Goes after a call that may have made a ufunc.
pub fn adopt(call: &Call) {
    let object: usize = peek(call.result());
    let ty: usize = if object == 0 { return } else { peek(object + TYPE) };
    if text(peek(ty + NAME_OF_TYPE)) != b"numpy.ufunc" {
        return;
    }
    // The log takes its mode from this site.
    process().log.number(call.site);
    match peek::<usize>(ty + VECTORCALL_OFFSET_OF_TYPE) {
        0 => call.be_blind(),
        offset => {
            ORIGINAL.store(peek(object + offset), Relaxed);
            poke(object + offset, call_and_check as *const () as usize);
        }
    }
}
