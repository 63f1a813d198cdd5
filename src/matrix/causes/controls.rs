//! Confirms what no flag can change, by controlled experiments: pairs of targets that differ in one trait.
//!
//! Each is built by clang without optimisation and with every other remedy, so that little else
//! tells them apart.

use super::pair::Role::{Cell, Reference};
use super::pair::{Finding, Lead, Pair};
use crate::failure::{Result, tolerate};
use crate::matrix::catalogue::{Kind, Remedies, Remedy};
use crate::matrix::cell::Cause;
use crate::matrix::experiments::lab::Experiment;
use crate::matrix::experiments::trial::Trial;
use crate::matrix::plan::{Position, Setup};
use crate::toolchain::Compiler;
use crate::toolchain::targets::NATIVE;
use std::sync::Arc;

struct Controls<'a, 'lab> {
    pair: &'a Pair<'lab>,
    remedies: &'a Remedies,
}

impl Controls<'_, '_> {
    /// `None` if the target is not installed, or the program does not build there.
    fn neutral(&self, target: &str) -> Result<Option<Arc<Trial>>> {
        for compiler in [Compiler::clang(), Compiler::gcc()] {
            if let Some(trial) =
                tolerate(self.attempt(target, compiler))?.ok().filter(|trial| trial.was_built())
            {
                return Ok(Some(trial));
            }
        }
        Ok(None)
    }

    fn attempt(&self, target: &str, compiler: Compiler) -> Result<Arc<Trial>> {
        let lab = self.pair.lab;
        let position = |target: &str| Position {
            setup: Setup::unoptimised(target, compiler.clone()),
            variable: None,
            dataset: self.pair.positions[Cell].dataset,
        };
        let (native, control) = (position(NATIVE), position(target));
        let against_native = Pair::new(lab, self.pair.judge, [&native, &control])?;
        use Remedy::*;
        let mut remedies = self.remedies
            | &Remedies::from([BinaryFiles, SignedChar, NoFastMath, Sse, NoFusing, ZeroFill, OneLibm]);
        // Unlike clang, gcc takes arguments in another order on x86.
        remedies.extend((!compiler.is_clang()).then_some(LeftToRight));
        // Every control needs the one generator if any does.
        let has_rand = against_native.platforms[Reference].imports.contains("rand");
        let treat = |side| {
            let mut experiment = against_native.treat(side, &remedies);
            experiment.remedies.extend(has_rand.then_some(OneRand));
            experiment
        };
        let recorded = lab.trial(&treat(Reference))?;
        let trial = match target {
            NATIVE => recorded,
            _ => lab.trial(&Experiment { replay: recorded.record.clone(), ..treat(Cell) })?,
        };
        if !trial.is_good() {
            lab.check_tools(&control.setup, crate::toolchain::journal::Tool::C)?;
        }
        Ok(trial)
    }

    fn differ(&self, one: &str, other: &str) -> Result<Option<bool>> {
        let Some(one) = self.neutral(one)? else { return Ok(None) };
        self.neutral(other)?.map(|other| one.is_like(&other, self.pair.judge).map(|same| !same)).transpose()
    }

    fn byte_order(&self) -> Result<Option<Finding>> {
        // These two even share their `long double`.
        let (little, wide) = match self.differ("aarch64", "sparc64")? {
            None => (NATIVE, self.differ(NATIVE, "sparc64")?),
            found => ("aarch64", found),
        };
        let has_narrow_side =
            self.pair.platforms.iter().any(|platform| platform.is_big_endian && platform.pointer == 4);
        let narrow = if has_narrow_side || wide.is_none() { self.differ("i686", "powerpc")? } else { None };
        let pairs = [(wide, format!("{little} and sparc64")), (narrow, "i686 and powerpc".into())];
        let named: Vec<_> = pairs.iter().filter(|pair| pair.0.is_some()).map(|pair| &*pair.1).collect();
        let is_shown = !named.is_empty() && pairs.iter().all(|pair| pair.0 != Some(false));
        let evidence = format!(
            "with other causes removed, targets that differ in byte order still disagree: {}",
            named.join("; ")
        );
        Ok(is_shown.then(|| Cause::confirmed(Kind::ByteOrder, evidence).into()))
    }

    /// An experiment in which the rewrite for a width changes the output, if there is one.
    fn narrowing(&self, remedy: Remedy) -> Result<Option<Lead>> {
        let side = self.pair.changed_by(remedy, self.remedies)?.first().copied();
        side.map(|side| self.pair.lead(side, remedy, self.remedies)).transpose()
    }

    fn widths(&self, differs_in: &Remedies) -> Result<Vec<Finding>> {
        // i686 also aligns 8-byte members to 4, which the second pair rules out.
        let verdicts = [self.differ(NATIVE, "i686")?, self.differ("sparc64", "powerpc")?];
        if verdicts.contains(&Some(false)) || verdicts == [None, None] {
            return Ok(Vec::new());
        }
        let (long, pointer) = (self.narrowing(Remedy::NarrowLong)?, self.narrowing(Remedy::NarrowPointers)?);
        // Only Windows has a short `long` and long pointers.
        let (leaves_wide, leaves_narrow) = (self.differ(NATIVE, "windows")?, self.differ("i686", "windows")?);
        let (is_long, is_pointer, rest) = match (leaves_wide, leaves_narrow) {
            (Some(false), _) => (false, true, "windows, with a 32-bit `long`, stays with the 64-bit ones"),
            (_, Some(false)) => (true, false, "windows, with a 32-bit `long`, goes with the 32-bit ones"),
            (Some(true), _) => (
                long.is_some() || pointer.is_none(),
                pointer.is_some(),
                "windows, with a 32-bit `long`, leaves the 64-bit ones too",
            ),
            (None, _) => {
                (long.is_some(), pointer.is_some(), "narrowing the type in the source changes the output")
            }
        };
        let evidence = format!("with other causes removed, 32-bit and 64-bit targets still disagree; {rest}");
        let found = [(is_long, Remedy::NarrowLong, long), (is_pointer, Remedy::NarrowPointers, pointer)];
        let found =
            found.into_iter().filter(|(is_cause, remedy, _)| *is_cause && differs_in.contains(remedy));
        let finding =
            |remedy: Remedy, lead| Finding { cause: Cause::confirmed(remedy.kind(), &evidence), lead };
        let mut findings: Vec<_> = found.map(|(_, remedy, lead)| finding(remedy, lead)).collect();
        if !is_long && !is_pointer {
            let evidence = "the width of `long` or of pointers matters; the windows target would tell which";
            findings.push(Cause::unknown(evidence).into());
        }
        Ok(findings)
    }
}

/// The traits in which a pair's sides differ, and on which the program's output depends.
pub fn compare(pair: &Pair, remedies: &Remedies) -> Result<Vec<Finding>> {
    let (controls, mut findings) = (Controls { pair, remedies }, Vec::new());
    if !pair.needed([Remedy::SwapBytes]).is_empty() {
        findings.extend(controls.byte_order()?);
    }
    let widths = pair.needed([Remedy::NarrowLong, Remedy::NarrowPointers]);
    if !widths.is_empty() {
        findings.extend(controls.widths(&widths)?);
    }
    Ok(findings)
}
