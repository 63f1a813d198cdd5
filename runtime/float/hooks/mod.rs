//! Follows error through the calls of libraries that errflow knows but did not compile.
//!
//! Instrumented code copies a call's arguments into a frame, with their shadows, and calls in here before
//! the call, after it, or both. All of these files trust that the arguments are what the called function takes.

mod assertions;
mod call;
mod fortran;
mod list;
mod mpi;
mod python;
mod rust;
mod symbols;
mod ufuncs;

pub use assertions::{current_test, enter_test};
pub use python::watch_ctypes;
pub use rust::format_real;

use crate::abi::{Address, Hook, SitePointer};
use call::Call;

/// This is what the hooks remember between calls. All zeros is a valid value.
#[repr(C)]
pub struct State {
    statements: fortran::Statements,
    mpi: mpi::State,
    test: assertions::LatestTest,
}

/// # Safety
/// `frame` must be a filled [`crate::abi::Frame`], for a function that `hook` is meant for.
pub unsafe fn hook(site: SitePointer, hook: u32, is_after: u32, frame: Address) {
    // SAFETY: passed on to the caller.
    let call = &unsafe { Call::new(&*site, frame as usize, is_after != 0) };
    let Some(hook) = Hook::from_code(hook) else { return };
    crate::system::keeping_errno(|| match hook {
        Hook::BeginWrite => fortran::begin_write(call),
        Hook::WriteScalar => fortran::write_scalar(call),
        Hook::WriteArray => fortran::write_array(call),
        Hook::WriteNamelist => fortran::write_namelist(call),
        Hook::ReadScalar => crate::shadow::clear(call.word(1), call.detail()),
        Hook::ReadArray => fortran::read_array(call),
        Hook::ReadNamelist => fortran::read_namelist(call),
        Hook::Assign => fortran::assign(call),
        Hook::Rearrange => fortran::rearrange(call),
        Hook::Construct => fortran::construct(call),
        Hook::Reduce => fortran::reduce(call),
        Hook::DotProduct => fortran::dot_product(call),
        Hook::MatrixProduct => fortran::matrix_product(call),
        Hook::ComplexPower => fortran::complex_power(call),
        Hook::Inspect => fortran::inspect(call),
        Hook::Mpi => mpi::follow(call),
        Hook::ToPython => python::hand_over(call),
        Hook::FromPython => python::bracket(call),
        Hook::MakeUfunc => ufuncs::adopt(call),
        Hook::AssertNear => assertions::assert_near(call),
    });
}
