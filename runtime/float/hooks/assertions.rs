//! Which test is running, and GoogleTest's assertions on reals.

use super::call::{Call, set_number};
use crate::abi::{Purpose, SitePointer, Verdict, relation, slot};
use crate::binary::{exponent, power_of_two};
use crate::number::Number;
use crate::process::process;
use crate::{shadow, sinks};
use core::cell::Cell;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// This is the id of the test that began last. Threads that a test starts belong to that one.
pub type LatestTest = AtomicU64;

fn test_of_this_thread() -> &'static Cell<u64> {
    // SAFETY: the slot holds nothing else.
    unsafe { shadow::of_this_thread(slot::TEST) }
}

/// # Safety
/// `site` must name a test, or be null at a test's end.
pub unsafe fn enter_test(site: SitePointer) {
    // SAFETY: passed on to the caller.
    let id = unsafe { site.as_ref() }.map_or(0, |site| process().log.describe(process().log.number(site)).0);
    test_of_this_thread().set(id);
    process().hooks.test.store(id, Relaxed);
}

/// Gives the id of the site that names the running test, or 0.
pub fn current_test() -> u64 {
    let known = [test_of_this_thread().get(), process().hooks.test.load(Relaxed)];
    known.into_iter().find(|&id| id != 0).or_else(super::python::current_test).unwrap_or(0)
}

/// Judges the assertion that two reals are near each other: within a third argument, or else within four last places.
pub fn assert_near(call: &Call) {
    let mut reals = call.reals();
    let (Some((at, x)), Some((_, y)), Some(precision)) = (reals.next(), reals.next(), call.precision())
    else {
        return;
    };
    let last_place = power_of_two(exponent(x.high.abs().max(y.high.abs())) + 1 - precision.bits());
    let by_places = Number { high: 4.0 * last_place, low: 0.0, error: 0.0, exact: None, ..x };
    let tolerance = reals.next().map_or(by_places, |(_, tolerance)| tolerance);
    let (gap, worse) = (x.high - y.high, if x.error.abs() >= y.error.abs() { x } else { y });
    let error = (gap + (x.error - y.error)).abs() - gap.abs();
    let distance = Number { high: gap.abs(), low: 0.0, error, exact: None, ..worse };

    sinks::reach(call.site, Verdict::Checked);
    let relations = relation::LESS | relation::EQUAL;
    if distance.high.is_finite()
        && sinks::compare(call.site, relations, Purpose::General, &distance, &tolerance)
    {
        let passes = distance.high <= tolerance.high;
        set_number(call.slot(at), precision, if passes { f64::NAN } else { y.high });
    }
}
