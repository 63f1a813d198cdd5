//! Compiles Fortran with flang, in a build that may have been written for gfortran.

mod f08;
pub mod flags;
mod gfortran;
mod mpi;

use super::plan::Plan;
use super::{Call, Driver};
use crate::failure::{OrCannot, Result};
use crate::toolchain::command_line::{CommandLine, Flag, Goal, Input, Item, Step};
use crate::toolchain::journal::Event;
use crate::toolchain::{BuildSpec, Unit, pipeline};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// These are the libraries of other Fortran compilers, which builds name to link Fortran from C.
const RUNTIMES: [&str; 3] = ["gfortran", "flang", "pgmath"];

fn flag(parts: &[&OsStr], step: Step) -> Item {
    Item::Flag(Flag { word: parts.join("".as_ref()), value: None, step })
}

/// Adapts any compiler's command to Fortran objects that flang has made.
pub fn adapt(line: &mut CommandLine, spec: &BuildSpec, is_fortran: bool) -> Result<()> {
    let flang = &spec.toolset.fortran[0];
    let names = |item: &Item, wanted: &[&str]| matches!(item, Item::Flag(flag) if flag.value_of("-l").is_some_and(|name| wanted.iter().any(|known| name == *known)));
    if line.goal() == Goal::Link && line.items.iter().any(|item| names(item, &RUNTIMES)) {
        // An installed library may still need gfortran's own.
        let kept =
            usize::from(which::which_all("gfortran").is_ok_and(|mut all| all.any(|path| is_gfortran(&path))));
        line.items.retain(|item| !names(item, &RUNTIMES[kept..]));
        line.items.extend(runtime(flang)?.iter().map(|word| flag(&[word.as_ref()], Step::Link)));
    }
    if is_fortran && line.inputs().any(Input::is_fortran) {
        let folders = mpi::provide(flang, line, &spec.places.support)?;
        line.items
            .splice(..0, folders.iter().map(|folder| flag(&["-I".as_ref(), folder.as_ref()], Step::Front)));
        // Flang fuses by default, wherever the CPU can.
        if spec.instrumentation.is_some()
            && line.has_prefix(&["-march="])
            && !line.has_prefix(&["-ffp-contract="])
        {
            line.fast_math.push("-ffp-contract=fast".into());
        }
    }
    Ok(())
}

/// Gives the flags with which flang links its own library.
fn runtime(flang: &str) -> Result<Vec<String>> {
    let plan = Command::new(flang).args(["-###", "/dev/null"]).output().or_cannot("start", flang)?.stderr;
    let words = String::from_utf8_lossy(&plan).lines().last().and_then(shlex::split).unwrap_or_default();
    Ok(words
        .into_iter()
        .filter(|word| word.starts_with("-L") || word.contains("flang_rt") || word == "-lm")
        .collect())
}

fn is_gfortran(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real.to_string_lossy().contains("gfortran"))
}

impl Call<'_> {
    /// Is as [`Call::provide`], for Fortran. Flang does not list the modules that it reads, so it always runs.
    pub(super) fn provide_fortran(&mut self, source: &Input, index: usize) -> Result<(u8, PathBuf)> {
        let (plan, object) = (self.plan, self.object_for(source, index)?);
        let unit = Unit::new(plan.unit_words(), source, false, &self.folder, &plan.spec.places);
        let bitcode = self.temporary_file("module.bc")?;
        let mut words = unit.command("-c", &bitcode);
        let lines = (!words.iter().any(|word| word == "-g")).then_some("-gline-tables-only");
        words.extend(pipeline::FORTRAN_FRONT_END.into_iter().chain(lines).map(OsString::from));
        let mut status = self.execute(&words)?;
        if status == 0 {
            mpi::add_code(&bitcode, plan.line)?;
            let is_for_back_end = |word: &&OsString| {
                ["-O", "-march=", "-mtune=", "-mcmodel="]
                    .iter()
                    .any(|start| word.to_string_lossy().starts_with(start))
            };
            status = self.finish_bitcode(
                &bitcode,
                &Vec::from_iter(unit.words.iter().filter(is_for_back_end).cloned()),
                &object,
            )?;
        }
        self.events.push(if status == 0 { Event::Unit(unit) } else { Event::Refused(unit) });
        Ok((status, object))
    }

    /// Is as [`Call::provide`], for a C file that a Fortran compiler is given.
    pub(super) fn provide_c(&mut self, source: &Input, index: usize) -> Result<(u8, PathBuf)> {
        let mut line = self.plan.line.clone();
        line.items.retain(|item| if let Item::Flag(flag) = item { flags::suits_c(flag) } else { true });
        let plan = Plan { line: &line, driver: Some(Driver { cxx: false, like_gcc: true }), ..self.plan };
        let mut call = Call {
            plan,
            folder: self.folder.clone(),
            temporary: self.temporary.take(),
            events: Vec::new(),
            ..*self
        };
        let made = call.provide(source, index);
        self.temporary = call.temporary;
        self.events.append(&mut call.events);
        made
    }
}
