//! The command line: which command was asked for, with one file for each.

mod cc;

use crate::failure::{Failure, Result};
use std::ffi::OsString;

pub fn dispatch(arguments: Vec<OsString>) -> Result<u8> {
    match cc::recognise(&arguments) {
        Some((driver, rest)) => cc::run(driver, rest),
        None => Err(Failure::usage("expected `errflow cc` or `errflow c++`")),
    }
}
