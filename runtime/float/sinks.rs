//! The places where error is checked: takes each value to its verdict, and that to the log.

use crate::abi::{
    CauseRecord, Observation, Precision, Purpose, RESIDUAL_PLANE, Rounding, Rule, Site, Verdict, slot,
};
use crate::format::Shown;
use crate::number::Number;
use crate::process::process;
use crate::provenance::{self, Provenance, SiteNumber, Term};
use crate::shadow;
use crate::system::Text;
use crate::verdict::{self, Threshold};
use core::cell::Cell;

fn threshold() -> Threshold {
    Threshold(process().threshold)
}

/// This thread's `slot::CALLER`.
pub fn caller() -> &'static Cell<SiteNumber> {
    let thread: usize;
    // SAFETY: a control block starts with its own address, and no other thread uses its shadow.
    unsafe {
        core::arch::asm!("mov {}, fs:0", out(reg) thread, options(nostack, pure, readonly));
        &*shadow::locate(thread + slot::CALLER as usize, RESIDUAL_PLANE).cast()
    }
}

/// The details of an event whose error is that of `value`.
fn details(value: &Number) -> Observation {
    let mut causes = [CauseRecord::default(); 3];
    let provenance = value.provenance.filter(|_| value.error != 0.0).unwrap_or_default();
    for (cause, (number, role, bits)) in causes.iter_mut().zip(provenance.causes()) {
        let (site, operands) = process().log.describe(number);
        *cause = CauseRecord { site, role: role as u32, bits, operands };
    }
    Observation {
        precision: value.precision as u32,
        native: [value.high + value.low, 0.0],
        precise: [value.precise(), 0.0],
        noise: value.doubt(),
        causes,
        caller: process().log.describe(caller().get()).0,
        ..Observation::default()
    }
}

fn observe(site: &Site, verdict: Verdict, relative_error: f64, details: impl FnOnce() -> Observation) {
    let log = &process().log;
    log.observe(log.number(site), verdict, relative_error, details);
}

/// A NaN or infinity that reaches a sink is a finding at its birth, which only a provenance knows.
fn not_finite(site: &Site, value: &Number) {
    let Some(provenance) = value.provenance else {
        return observe(site, Verdict::Unsure, 0.0, || details(value));
    };
    observe(site, Verdict::Dismissed, 0.0, || details(value));
    let log = &process().log;
    if provenance.born != SiteNumber::NONE {
        let (_, operands) = log.describe(provenance.born);
        let reached = CauseRecord { site: site.id, operands, ..CauseRecord::default() };
        let causes = [reached, CauseRecord::default(), CauseRecord::default()];
        log.observe(provenance.born, Verdict::Escaped, f64::INFINITY, || Observation {
            causes,
            ..details(value)
        });
    }
}

pub fn output(site: &Site, mut value: Number, shown: Shown, index: usize, name: &[u8]) {
    if !value.high.is_finite() {
        return not_finite(site, &value);
    }
    let Some(mut verdict) = verdict::output(&value, shown, threshold()) else { return };
    // A `float` that was only widened on its way out is held to a float's standard.
    if value.provenance.is_some_and(Provenance::is_single) && f64::from(value.high as f32) == value.high {
        value.precision = Precision::Single;
        verdict = verdict::output(&value, shown, threshold()).unwrap_or(Verdict::Dismissed);
    }
    observe(site, verdict, value.relative_error(), || Observation {
        index: index as u64,
        name: Text::of(&[name]).padded(),
        ..details(&value)
    });
}

pub fn compare(site: &Site, relations: u32, purpose: Purpose, x: &Number, y: &Number) {
    let Some(verdict) = verdict::comparison(relations, purpose, x, y, threshold()) else { return };
    let worse = if x.error.abs() >= y.error.abs() { x } else { y };
    observe(site, verdict, worse.relative_error(), || Observation {
        native: [x.high, y.high],
        precise: [x.precise(), y.precise()],
        gap: verdict::gap(x, y),
        ..details(worse)
    });
}

pub fn convert(site: &Site, rounding: Rounding, value: &Number) {
    if !value.high.is_finite() {
        return not_finite(site, value);
    }
    if let Some((verdict, [native, precise])) = verdict::conversion(rounding, value, threshold()) {
        observe(site, verdict, value.relative_error(), || Observation {
            native: [value.high, native],
            precise: [value.precise(), precise],
            gap: value.error,
            ..details(value)
        });
    }
}

/// An operation gave `result`, which may not be finite, where precise operands give `precise`.
pub fn birth(site: &Site, precise: f64, result: &Number, x: &Number, y: &Number) {
    if verdict::outgrows_residual(result, y) {
        return observe(site, Verdict::Unreliable, result.relative_error(), || details(result));
    }
    if result.high.is_finite() || !x.high.is_finite() || !y.high.is_finite() {
        return;
    }
    let worse = if x.relative_error() >= y.relative_error() { x } else { y };
    let verdict = match verdict::birth(precise, result.precision) {
        Verdict::Wrong if worse.error.abs() <= worse.noise() => Verdict::NotFromRounding,
        Verdict::Wrong if verdict::may_be_shadow_noise(worse) => Verdict::Unsure,
        verdict => verdict,
    };
    observe(site, verdict, f64::INFINITY, || Observation {
        native: [result.high, worse.high],
        precise: [precise, worse.precise()],
        noise: 0.0,
        ..details(worse)
    });
}

/// One operation of a traced build.
#[inline]
pub fn step(site: &Site, rule: Rule, precision: Precision, z: Term, x: Term, y: Term) -> Provenance {
    if !(z.native + x.native + y.native).is_finite()
        && let Some(provenance) = step_beyond_range(site, rule, precision, z, x, y)
    {
        return provenance;
    }
    if z.error == 0.0 || !z.error.is_finite() {
        return Provenance::default();
    }
    let log = &process().log;
    let number = log.number(site);
    let step = provenance::step(number, rule, precision, site.mode.bits.into(), z, x, y);
    if let Some(bits) = step.blamed {
        log.keep_example(number, bits, [x.native, y.native]);
    }
    step.provenance
}

#[cold]
fn step_beyond_range(
    site: &Site,
    rule: Rule,
    precision: Precision,
    z: Term,
    x: Term,
    y: Term,
) -> Option<Provenance> {
    if let Some(earlier) = [x, y].into_iter().find(|term| !term.native.is_finite()) {
        return Some(earlier.provenance);
    }
    if z.native.is_finite() {
        return None;
    }
    let log = &process().log;
    let number = log.number(site);
    log.keep_example(number, 0, [x.native, y.native]);
    // Divisions and functions have a check of their own, which has just run.
    if !matches!(rule, Rule::Divide | Rule::Function) {
        let result = Number {
            high: z.native,
            low: 0.0,
            error: 0.0,
            precision,
            provenance: None,
            bits: 0,
            exact: None,
        };
        log.observe(number, Verdict::NotFromRounding, f64::INFINITY, || details(&result));
    }
    Some(Provenance::born_at(number))
}
