//! errflow as a compiler: in a build that it drives, and as `errflow cc` and its kin. The
//! arguments are then the compiler's, and not ours.

use crate::analysis::ANALYSES;
use crate::failure::{Failure, Result};
use crate::float::{self, instrument::Shadowing};
use crate::toolchain::shim::{self, Driver, names};
use crate::toolchain::spec::{Instrumentation, Languages};
use crate::toolchain::targets::{clang::real_compiler, flang, rustc};
use crate::toolchain::{BuildSpec, support};
use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

/// Says which analysis a drop-in compiler instruments for.
const ANALYSIS_VARIABLE: &str = "ERRFLOW_ANALYSIS";

/// `None` unless errflow was called as a compiler.
pub fn stand_in(arguments: &[OsString]) -> Option<Result<u8>> {
    let (program, rest) = arguments.split_first()?;
    let name = Path::new(program).file_name()?;
    let is_rust = |word: &OsString| {
        Path::new(word).file_name().is_some_and(|name| names::RUST_NAMES.iter().any(|known| name == *known))
    };
    if let Some(start) = arguments
        .iter()
        .take(2)
        .position(is_rust)
        .filter(|&start| start == 0 || Driver::from_any_name(name).is_none())
    {
        return Some(compile_rust(program, arguments[start].as_ref(), &arguments[start + 1..]));
    }
    let (driver, rest) = match (Driver::from_any_name(name), rest.split_first()) {
        _ if names::is_fortran(name) => (None, rest),
        (Some(driver), _) => (Some(driver), rest),
        (_, Some((command, rest))) if command == "cc" || command == "c++" => {
            (Some(Driver { cxx: command == "c++", like_gcc: false }), rest)
        }
        (_, Some((command, rest))) if command == "fortran" => (None, rest),
        _ => return None,
    };
    Some(compile(program, driver, rest))
}

/// `tool` is what the caller has asked for: a shim, or the compiler that Cargo hands to its wrapper.
fn compile_rust(program: &OsString, tool: &Path, arguments: &[OsString]) -> Result<u8> {
    let spec = BuildSpec::of_this_process(program)?.map_or_else(drop_in, Ok)?;
    let named =
        env::var_os(names::RUSTC_VARIABLE).map(PathBuf::from).or_else(|| real_compiler(tool.as_os_str()));
    let real = named.map_or_else(rustc::find, Ok)?;
    shim::rust::carry_out(
        &spec,
        &if tool.ends_with("rustdoc") { real.with_file_name("rustdoc") } else { real },
        arguments,
    )
}

fn compile(program: &OsString, driver: Option<Driver>, arguments: &[OsString]) -> Result<u8> {
    let spec = BuildSpec::of_this_process(program)?.map_or_else(drop_in, Ok)?;
    if driver.is_none() && spec.instrumentation.is_some() && !spec.toolset.is_flang {
        flang::find()?;
    }
    let instrumenter = |Instrumentation { analysis, settings }: Instrumentation| {
        let entry = ANALYSES.iter().find(|entry| entry.name == analysis);
        entry.and_then(|entry| (entry.instrumenter)(settings)).ok_or_else(|| {
            Failure::subject(format!("this errflow cannot instrument for `{analysis}` as it is asked to"))
                .help("check that the build calls no other version of errflow")
        })
    };
    let instrumenter = spec
        .instrumentation
        .clone()
        .filter(|_| env::var_os(shim::rust::HOST_VARIABLE).is_none())
        .map(instrumenter)
        .transpose()?;
    shim::carry_out(&spec, instrumenter.as_deref(), driver, arguments)
}

/// How to build when the user drives the build.
fn drop_in() -> Result<BuildSpec> {
    match env::var_os(ANALYSIS_VARIABLE).filter(|name| !name.is_empty() && name != float::NAME) {
        None => {
            let mut spec = BuildSpec::instrumented(float::NAME, Shadowing::from_environment()?, 1)?
                .with_languages(Languages::All);
            spec.places.support = support::provide_in_cache()?;
            Ok(spec)
        }
        Some(name) if ANALYSES.iter().any(|entry| entry.name == name) => {
            let name = name.display();
            Err(Failure::usage(format!(
                "`{name}` runs a program many times, so it must drive the build itself"
            ))
            .help(format!(
                "unset {ANALYSIS_VARIABLE}, and run `errflow {name} --build COMMAND --run COMMAND`"
            )))
        }
        Some(name) => Err(Failure::usage(format!(
            "{ANALYSIS_VARIABLE} is `{}`, which errflow cannot instrument for",
            name.display()
        ))
        .help("set it to `float`, or unset it")),
    }
}
