//! The places where error is checked: takes each value to its verdict, and that to the log.

use crate::abi::{CauseRecord, Observation, Precision, Purpose, Rounding, Site, ValueRecord, Verdict, slot};
use crate::format::Shown;
use crate::hooks;
use crate::number::Number;
use crate::process::process;
use crate::provenance::{Provenance, SiteNumber};
use crate::shadow;
use crate::system::{self, Text};
use crate::verdict::{self, Rounded, Threshold};
use core::cell::Cell;

fn threshold() -> Threshold {
    Threshold(process().threshold)
}

/// This thread's `slot::CALLER`.
pub fn caller() -> &'static Cell<SiteNumber> {
    // SAFETY: the slot holds nothing else, and zero is a number.
    unsafe { shadow::of_this_thread(slot::CALLER) }
}

/// Records whether a number has left the range of its type. The CPU keeps flags of that for each thread,
/// which shadows can raise too when they near the end of theirs.
pub fn note_range() {
    let (log, flags) = (&process().log, system::control_word());
    for (flag, verdict) in [(1 << 3, Verdict::Overflow), (1 << 4, Verdict::Underflow)] {
        if flags & flag != 0 && !log.has_observed(SiteNumber::NONE, verdict) {
            log.observe(SiteNumber::NONE, verdict, 0.0, Observation::default);
        }
    }
}

/// Records that the program has come to a site.
pub fn reach(site: &Site, verdict: Verdict) {
    let log = &process().log;
    log.observe(log.number(site), verdict, 0.0, || Observation {
        caller: log.describe(caller().get()).0,
        ..Observation::default()
    });
}

pub fn is_wrong(value: &Number) -> bool {
    verdict::output(value, Shown::All, threshold()).is_some()
}

/// Records a blind spot if the byte at `address` is part of a wrong number.
///
/// # Safety
/// The byte must be readable.
pub unsafe fn read_byte(site: &Site, address: usize) {
    // SAFETY: an aligned number lies in one page with each of its bytes.
    let number = |precision: Precision| unsafe {
        shadow::read(address / precision.bytes() * precision.bytes(), precision, site.mode)
    };
    if number(Precision::Double).or_else(|| number(Precision::Single)).as_ref().is_some_and(is_wrong) {
        reach(site, Verdict::Blind);
    }
}

/// The details of an event whose error is that of `value`.
pub fn details(value: &Number) -> Observation {
    let mut causes = [CauseRecord::default(); 3];
    let provenance = value.provenance.filter(|_| value.error != 0.0).unwrap_or_default();
    for (cause, (number, role, bits)) in causes.iter_mut().zip(provenance.causes()) {
        let (id, operands) = process().log.describe(number);
        *cause = CauseRecord {
            site: if id == 0 { number.0.into() } else { id },
            role: role as u32,
            bits,
            operands,
        };
    }
    Observation {
        precision: value.precision as u32,
        native: [value.high + value.low, 0.0],
        precise: [value.precise(), 0.0],
        noise: value.doubt(),
        causes,
        caller: process().log.describe(caller().get()).0,
        test: hooks::current_test(),
        ..Observation::default()
    }
}

fn observe(site: &Site, verdict: Verdict, relative_error: f64, details: impl FnOnce() -> Observation) {
    let log = &process().log;
    log.observe(log.strand(site, caller().get().0.into()), verdict, relative_error, details);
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
            native: [provenance.born_as(), 0.0],
            precise: [provenance.born_as(), 0.0],
            causes,
            ..details(value)
        });
    }
}

/// `index` says which argument or element `value` is.
pub fn output(site: &Site, mut value: Number, shown: Shown, index: usize, name: &[u8]) {
    let log = &process().log;
    let argument = if site.mode.has_arguments == 0 { 0 } else { index as u64 };
    let start = u64::from(caller().get().0) << 32 | argument;
    let strand =
        log.strand(site, name.iter().fold(start, |hash, &byte| hash.rotate_left(7) ^ u64::from(byte)));
    let observe = |verdict, relative_error, value: &Number| {
        log.observe(strand, verdict, relative_error, || Observation {
            index: index as u64,
            name: Text::of(&[name]).padded(),
            ..details(value)
        });
    };
    if log.wants_values() {
        log.keep_value(ValueRecord {
            site: site.id,
            caller: log.describe(caller().get()).0,
            index: index as u64,
            name: Text::of(&[name]).padded(),
            precision: value.precision as u64,
            native: value.high,
            error: value.error,
            last_place: shown.last_place(value.high.abs().min(f64::MAX)),
        });
    }
    if index == 0 {
        note_range();
    }
    // A `float` that was only widened on its way out is held to a float's standard.
    let is_suspect = value.high.is_finite() && verdict::output(&value, shown, threshold()).is_some();
    if value.provenance.is_some_and(Provenance::is_single) && f64::from(value.high as f32) == value.high {
        value.precision = Precision::Single;
    }
    observe(Verdict::Checked, verdict::visible_error(&value, shown), &value);
    if !value.high.is_finite() {
        not_finite(site, &value);
    } else if is_suspect {
        let verdict = verdict::output(&value, shown, threshold()).unwrap_or(Verdict::Dismissed);
        observe(verdict, value.relative_error(), &value);
    } else if value.relative_error() >= 0.5
        && verdict::output(&value, Shown::All, threshold()) == Some(Verdict::Slight)
    {
        observe(Verdict::Hidden, value.relative_error(), &value);
    } else if value.high == 0.0 && value.error == 0.0 {
        observe(Verdict::Zero, 0.0, &value);
    }
}

/// Whether errflow wants this decision taken the precise way.
fn is_steered(site: &Site, verdict: Verdict) -> bool {
    let log = &process().log;
    let number = log.number(site);
    let listed = log.listed(site, number);
    let is_wanted = match verdict {
        Verdict::Wrong | Verdict::Slight | Verdict::Unsure => listed.steered || listed.always_steered,
        Verdict::Convergence | Verdict::Tie => listed.always_steered,
        _ => false,
    };
    is_wanted && log.may_steer(number)
}

/// Says whether the program is to go on with the other answer.
pub fn compare(site: &Site, relations: u32, purpose: Purpose, x: &Number, y: &Number) -> bool {
    // A test that expects `0.1` means a tenth, and no computation can come nearer than that.
    let as_meant = |value: &Number, other: &Number| {
        let rounded = verdict::rounded_to(value, other);
        rounded.filter(|_| verdict::tests_equality(relations) && hooks::current_test() != 0).unwrap_or(*value)
    };
    let (x, y) = (&as_meant(x, y), &as_meant(y, x));
    let Some(verdict) = verdict::comparison(relations, purpose, x, y, threshold()) else { return false };
    let worse = if x.error.abs() >= y.error.abs() { x } else { y };
    observe(site, verdict, worse.relative_error(), || Observation {
        native: [x.high, y.high],
        precise: [x.precise(), y.precise()],
        gap: verdict::gap(x, y),
        ..details(worse)
    });
    is_steered(site, verdict)
}

/// Gives what the program is to add to its whole number, if it is to go on with the precise one.
pub fn convert(site: &Site, rounding: Rounding, value: &Number) -> Option<f64> {
    if !value.high.is_finite() {
        not_finite(site, value);
        return None;
    }
    let Rounded { verdict, native, excess } = verdict::conversion(rounding, value, threshold())?;
    observe(site, verdict, value.relative_error(), || Observation {
        native: [value.high, native],
        precise: [value.precise(), native + excess],
        gap: value.error,
        ..details(value)
    });
    is_steered(site, verdict).then_some(excess)
}

/// Judges a value that goes to code which may decide on its last place. Gives the nearest number to the precise
/// value, if the program is to go on with that.
pub fn correct(site: &Site, value: &Number) -> Option<f64> {
    let nearest = value.nearest();
    (nearest.is_finite() && nearest != value.high && value.error.abs() > value.noise()).then_some(())?;
    observe(site, Verdict::Slight, value.relative_error(), || Observation {
        native: [value.high; 2],
        precise: [nearest; 2],
        gap: value.error,
        ..details(value)
    });
    is_steered(site, Verdict::Slight).then_some(nearest)
}

/// An operation gave `result`, which may not be finite, where precise operands give `precise`.
pub fn birth(site: &Site, precise: f64, result: &Number, x: &Number, y: &Number) {
    if verdict::outgrows_residual(result, y) {
        return observe(site, Verdict::Unreliable, result.relative_error(), || details(result));
    }
    if !result.high.is_finite() && !process().log.may_not_be_finite() {
        system::kill_process();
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
