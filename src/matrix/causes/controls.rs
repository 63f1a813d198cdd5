//! Suggests a cause that no remedy cured, by pairs of targets that differ mainly in one trait.
//!
//! Each is built by clang without optimisation and with every other remedy, so that little else
//! tells them apart. Something else still may, so this never confirms a cause.

use super::pair::Pair;
use super::pair::Role::{Cell, Reference};
use crate::failure::{Result, tolerate};
use crate::matrix::catalogue::{Kind, Remedies, Remedy};
use crate::matrix::cell::Cause;
use crate::matrix::experiments::lab::Experiment;
use crate::matrix::experiments::trial::Trial;
use crate::matrix::plan::{Position, Setup};
use crate::run::Ending;
use crate::toolchain::Compiler;
use crate::toolchain::targets::NATIVE;
use std::sync::Arc;

struct Controls<'a, 'lab> {
    pair: &'a Pair<'lab>,
    remedies: &'a Remedies,
}

impl Controls<'_, '_> {
    /// `None` if the target is not installed, or the program does not build or crashes there.
    fn neutral(&self, target: &str) -> Result<Option<Arc<Trial>>> {
        for compiler in [Compiler::clang(), Compiler::gcc()] {
            if let Some(trial) =
                tolerate(self.attempt(target, compiler))?.ok().filter(|trial| trial.was_built())
            {
                return Ok(matches!(trial.ending, Some(Ending::Exited(0..128))).then_some(trial));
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
        remedies.extend([GccBitFields, WideTime]);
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

    fn byte_order(&self) -> Result<Option<Cause>> {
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
        let evidence = format!("targets that differ in little but byte order disagree: {}", named.join("; "));
        Ok(is_shown.then(|| Cause::suspected(Kind::ByteOrder, evidence)))
    }

    fn widths(&self, differs_in: &Remedies) -> Result<Vec<Cause>> {
        // i686 also aligns 8-byte members to 4, which the second pair rules out.
        let verdicts = [self.differ(NATIVE, "i686")?, self.differ("sparc64", "powerpc")?];
        if verdicts.contains(&Some(false)) || verdicts == [None, None] {
            return Ok(Vec::new());
        }
        // Only Windows has a short `long` and long pointers.
        let (remedy, rest) = match (self.differ(NATIVE, "windows")?, self.differ("i686", "windows")?) {
            (Some(false), _) => (Remedy::NarrowPointers, "stays with the 64-bit ones"),
            (_, Some(false)) => (Remedy::NarrowLong, "goes with the 32-bit ones"),
            _ => return Ok(Vec::new()),
        };
        let evidence = format!("32-bit and 64-bit targets disagree; windows, with a 32-bit `long`, {rest}");
        Ok(Vec::from_iter(differs_in.contains(&remedy).then(|| Cause::suspected(remedy.kind(), evidence))))
    }
}

/// The traits in which a pair's sides differ, and on which the program's output seems to depend.
pub fn compare(pair: &Pair, remedies: &Remedies) -> Result<Vec<Cause>> {
    let is_other =
        |remedy: &Remedy| ![Kind::ByteOrder, Kind::LongWidth, Kind::PointerWidth].contains(&remedy.kind());
    let remedies = &remedies.iter().copied().filter(is_other).collect();
    let (controls, mut causes) = (Controls { pair, remedies }, Vec::new());
    if !pair.needed([Remedy::SwapBytes]).is_empty() {
        causes.extend(controls.byte_order()?);
    }
    let widths = pair.needed([Remedy::NarrowLong, Remedy::NarrowPointers]);
    if !widths.is_empty() {
        causes.extend(controls.widths(&widths)?);
    }
    Ok(causes)
}
