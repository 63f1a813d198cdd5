//! `errflow cc` and `errflow c++`: drop-in compilers, whose arguments are clang's and not ours.

use crate::approx;
use crate::failure::{Failure, Result};
use crate::float::instrument::Shadowing;
use crate::toolchain::journal::JOURNAL_VARIABLE;
use crate::toolchain::plain::{ORDER_VARIABLE, Order};
use crate::toolchain::{self, ANALYSIS_VARIABLE, Driver, shims};
use std::{env, ffi::OsString, path::Path};

/// `None` unless errflow was called as a compiler.
pub fn stand_in(arguments: &[OsString]) -> Option<Result<u8>> {
    let (program, rest) = arguments.split_first()?;
    if Path::new(program).file_name().is_some_and(shims::is_fortran) {
        return Order::from_environment().transpose().map(|order| order?.compile(None, rest));
    }
    recognise(arguments).map(|(driver, rest)| run(driver, rest))
}

fn recognise(arguments: &[OsString]) -> Option<(Driver, &[OsString])> {
    let (program, rest) = arguments.split_first()?;
    let is_plain = env::var_os(ORDER_VARIABLE).is_some();
    let by_name = if is_plain { Driver::from_any_name } else { Driver::from_shim_name };
    if let Some(driver) = Path::new(program).file_name().and_then(by_name) {
        return Some((driver, rest));
    }
    let (command, rest) = rest.split_first()?;
    match command.to_str()? {
        "cc" => Some((Driver { cxx: false, like_gcc: false }, rest)),
        "c++" => Some((Driver { cxx: true, like_gcc: false }, rest)),
        _ => None,
    }
}

fn run(driver: Driver, arguments: &[OsString]) -> Result<u8> {
    if let Some(order) = Order::from_environment()? {
        return order.compile(Some(driver), arguments);
    }
    match env::var_os(ANALYSIS_VARIABLE).filter(|name| !name.is_empty() && name != "float") {
        None => toolchain::compile(driver, arguments, &Shadowing::from_environment()?),
        Some(name) if name == approx::NAME && env::var_os(JOURNAL_VARIABLE).is_some() => {
            toolchain::compile(driver, arguments, &approx::Taping)
        }
        Some(name) if name == approx::NAME => {
            Err(Failure::usage("`approx` runs a program many times, so it must drive the build itself")
                .help("unset ERRFLOW_ANALYSIS, and run `errflow approx --build COMMAND --run COMMAND`"))
        }
        Some(name) => Err(Failure::usage(format!(
            "{ANALYSIS_VARIABLE} is `{}`, which errflow cannot instrument for",
            name.display()
        ))
        .help("set it to `float`, or unset it")),
    }
}
