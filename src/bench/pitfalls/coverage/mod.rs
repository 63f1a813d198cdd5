//! What gcc's line counts show: code that never runs, work that was optimised away, and work that only one platform does.

mod assembly;
mod gcov;
mod loops;
mod platform;
mod profile;
mod removal;
mod unexecuted;

use super::inspection::{Baseline, Findings};
use super::warning::{Basis, Warning};
use crate::failure::{Failure, OrCannot, Result, or_notice};
use crate::toolchain::targets::{NATIVE, Target, Targets};
use crate::toolchain::{Compiler, install_help};
use gcov::Counted;
use profile::Profile;
use std::{fs, time::Duration};

/// The first has this machine's sizes, and so differs from it in little but byte order.
const BIG_ENDIAN: [&str; 2] = ["sparc64", "powerpc"];
/// The C library defines this name on every machine, but `#ifdef` means to ask for the byte order.
const ENDIAN_HEADER: &str = "#include_next <endian.h>\n#undef LITTLE_ENDIAN\n";
/// A counted run may take this long, and so many times as long as a timed one.
const ALLOWANCE: Duration = Duration::from_secs(20);
const SLOWDOWN: u32 = 40;
const EMULATOR_SLOWDOWN: u32 = 12;
/// A longer counted run is emulated only if it may test the byte order as it runs, and up to a point.
const QUICK_TO_EMULATE: Duration = Duration::from_secs(1);
const LONGEST_TO_EMULATE: Duration = Duration::from_secs(10);

pub fn inspect(baseline: &Baseline) -> Result<Findings> {
    let (mut findings, targets) = (Findings::default(), Targets::read(&baseline.harness.subject.config)?);
    let native = Counted::build(baseline, targets.named(NATIVE)?, &[])
        .and_then(|program| program.run(|usual| ALLOWANCE + usual * SLOWDOWN));
    if let Some((here, elapsed)) =
        findings.attempt("unexecuted code, removed work or one platform's work", native)?
    {
        findings.transfers = here.busiest_transfer().into_iter().collect();
        findings.warnings.extend(unexecuted::warning(&here));
        let removed =
            findings.attempt("work that the optimiser removed", removal::warning(baseline, &here))?;
        findings.warnings.extend(removed.flatten());
        let compared = compare(baseline, &targets, &here, elapsed, &mut findings.notices);
        let warning = findings.attempt("one platform's work", compared)?;
        findings.warnings.extend(warning.flatten());
    }
    Ok(findings)
}

fn big_endian<'a>(baseline: &Baseline, targets: &'a Targets) -> Result<&'a Target> {
    let needs_cxx = baseline.has_cxx();
    let is_installed = |target: &&Target| {
        let toolset = baseline.harness.toolset(target, &Compiler::gcc());
        toolset.is_ok_and(|toolset| !needs_cxx || std::path::Path::new(&toolset.cxx[0]).is_absolute())
    };
    let help = install_help(targets.named(BIG_ENDIAN[0])?);
    let found = BIG_ENDIAN.iter().flat_map(|name| targets.named(name)).find(is_installed);
    found.ok_or_else(|| Failure::subject(format!("no big-endian target is installed; {help}")))
}

/// Compares with what a big-endian machine executes or, failing that, with what it compiles.
fn compare(
    baseline: &Baseline,
    targets: &Targets,
    here: &Profile,
    elapsed: Duration,
    notices: &mut Vec<String>,
) -> Result<Option<Warning>> {
    let (target, headers) = (big_endian(baseline, targets)?, baseline.harness.new_folder()?);
    fs::write(headers.join("endian.h"), ENDIAN_HEADER).or_cannot("write to", &headers)?;
    let program = Counted::build(baseline, target, &["-isystem", &headers.to_string_lossy()])?;
    let mut executed = None;
    if elapsed <= QUICK_TO_EMULATE || here.mentions_byte_order() {
        let run = match elapsed {
            long if long > LONGEST_TO_EMULATE => Err(Failure::subject("the run is too long to emulate")),
            _ => program.run(|_| ALLOWANCE + elapsed * EMULATOR_SLOWDOWN),
        };
        let consequence = format!("only compiled code was compared with {}", target.name);
        executed = or_notice(run, notices, &consequence)?.map(|(profile, _)| profile);
    }
    let (there, basis) = match executed {
        Some(profile) => (profile, Basis::Executed),
        None => (program.compiled()?, Basis::Compiled),
    };
    Ok(platform::warning(here, &there, &target.name, basis))
}
