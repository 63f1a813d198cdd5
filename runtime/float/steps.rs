//! Gives each operation of a traced build its result's provenance.
//!
//! Most operations only hand on an operand's provenance, or start one at a site that is known already. The quick
//! steps do that much, and leave all else to the careful one: growth, NaNs, tricks and a site's first error.

use crate::abi::{
    Address, LANES, Lanes, Operation, PINNED, PackedProvenance, Precision, Rule, Site, Verdict, shift,
};
use crate::number::Number;
use crate::process::process;
use crate::provenance::{self, Provenance, Step, Term};
use crate::{quick, sinks, tricks};
use core::arch::x86_64::{__m256d, _mm256_movemask_pd};
use core::mem::transmute;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// This is how an operation is followed. The number is the MPFR engine's precision, or 0.
type Kind = (Rule, Precision, u16);

/// Holds for each constant that is magic in some type, and seldom otherwise.
#[inline(always)]
fn may_be_magic(x: f64) -> bool {
    let hair = 1 << (52 - shift::WIDEST_HAIR);
    x.to_bits().wrapping_add(hair) & ((1 << 51) - 4 * hair) == 0
}

#[inline(always)]
fn newborn(operation: &Operation) -> PackedProvenance {
    // The history is stored last, and a provenance without one does not hold.
    PackedProvenance {
        history: operation.newborn[0].load(Acquire),
        origin: operation.newborn[1].load(Relaxed),
    }
}

/// Only such a sum, and only with a magic term, can be half of a rounding trick.
#[inline(always)]
fn is_large_sum(rule: Rule, [z, x, _]: &[Term; 3]) -> bool {
    matches!(rule, Rule::Add | Rule::Subtract) && x.native.abs() + z.native.abs() >= shift::LEAST_MAGIC / 2.0
}

#[inline(always)]
fn has_magic_term([_, x, y]: &[Term; 3]) -> bool {
    may_be_magic(x.native) & (x.error == 0.0) | may_be_magic(y.native) & (y.error == 0.0)
}

#[cold]
fn beyond_range(
    site: &Site,
    rule: Rule,
    precision: Precision,
    [z, x, y]: &[Term; 3],
) -> Option<PackedProvenance> {
    if let Some(earlier) = [x, y].iter().find(|term| !term.native.is_finite()) {
        return Some(earlier.provenance);
    }
    if z.native.is_finite() {
        return None;
    }
    let log = &process().log;
    let number = log.number(site);
    log.keep_example(number, 1, [x.native, y.native]);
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
        log.observe(number, Verdict::NotFromRounding, f64::INFINITY, || sinks::details(&result));
    }
    Some(Provenance::beyond_range(number, z.native).pack())
}

/// Follows one operation, whose terms are its result and its operands.
#[inline(always)]
fn follow(site: &Site, (rule, precision, bits): Kind, terms: &[Term; 3]) -> Step {
    let [z, x, y] = terms;
    let has_error = z.error.abs() > 0.0 && z.error.abs() < f64::INFINITY;
    if !(z.native + x.native + y.native).is_finite()
        && let Some(provenance) = beyond_range(site, rule, precision, terms)
    {
        return Step { provenance, blame: 0 };
    } else if !has_error {
        return Step { provenance: PackedProvenance::default(), blame: 0 };
    }
    let log = &process().log;
    let number = log.number(site);
    let step = provenance::step(number, rule, precision, bits.into(), terms);
    log.keep_example(number, step.blame, [x.native, y.native]);
    step
}

/// Is as [`follow`], for code that has no [`Operation`].
pub fn at(site: &Site, rule: Rule, precision: Precision, terms: &[Term; 3]) -> PackedProvenance {
    follow(site, (rule, precision, site.mode.bits), terms).provenance
}

/// # Safety
/// The operation's sites must be as the ABI says.
#[inline(always)]
unsafe fn careful(
    operation: &Operation,
    kind @ (rule, precision, _): Kind,
    terms: &[Term; 3],
) -> PackedProvenance {
    // SAFETY: passed on to the caller.
    let (site, trick) = unsafe { (&*operation.site, operation.trick.as_ref()) };
    let (process, [z, x, y], step) = (process(), terms, follow(site, kind, terms));
    if step.blame > 0 && operation.newborn[0].load(Relaxed) == 0 {
        let PackedProvenance { history, origin } =
            Provenance::of_rounding(process.log.number(site), precision).pack();
        operation.newborn[1].store(origin, Relaxed);
        operation.newborn[0].store(history, Release);
    }
    let sign = if rule == Rule::Subtract { -1.0 } else { 1.0 };
    let operands = [[x.native, x.error], [sign * y.native, sign * y.error]];
    let pins =
        |trick| tricks::shift(&process.log, &process.marks, trick, operation.shift, z.native, operands);
    if is_large_sum(rule, terms) && has_magic_term(terms) && trick.is_some_and(pins) {
        PINNED
    } else {
        step.provenance
    }
}

#[inline(always)]
fn terms([z, z_error, x, x_error, y, y_error]: [f64; 6], words: [u64; 4]) -> [Term; 3] {
    let term = |native, error, history, origin| Term {
        native,
        error,
        provenance: PackedProvenance { history, origin },
    };
    [term(z, z_error, 0, 0), term(x, x_error, words[0], words[1]), term(y, y_error, words[2], words[3])]
}

/// This is the signature of the entry point `step`.
type Stepper =
    unsafe extern "C" fn(u64, f64, f64, f64, f64, f64, f64, u64, u64, u64, u64) -> PackedProvenance;

/// Defines a [`Stepper`]. Its body may hand all its arguments on to another.
macro_rules! define_step {
    ($(#[$attribute:meta])* $name:ident |$operation:ident, $terms:ident, $hand_on:ident| $body:expr) => {
        $(#[$attribute])*
        #[allow(clippy::too_many_arguments)]
        pub unsafe extern "C" fn $name(
            address: u64, z: f64, z_error: f64, x: f64, x_error: f64, y: f64, y_error: f64,
            x_history: u64, x_origin: u64, y_history: u64, y_origin: u64,
        ) -> PackedProvenance {
            let $terms = &terms([z, z_error, x, x_error, y, y_error], [x_history, x_origin, y_history, y_origin]);
            // SAFETY: the instrumenter passes what the ABI says.
            unsafe {
                let $operation = &*(address as *const Operation);
                let $hand_on = |other: Stepper| {
                    other(address, z, z_error, x, x_error, y, y_error, x_history, x_origin, y_history, y_origin)
                };
                $body
            }
        }
    };
}

define_step! {
    step |operation, terms, _hand_on| {
        let (rule, precision) = (Rule::from_code(operation.rule.into()), Precision::from_code(operation.precision.into()));
        let follow = |(rule, precision)| careful(operation, (rule, precision, (*operation.site).mode.bits), terms);
        rule.zip(precision).map(follow).unwrap_or_default()
    }
}

/// Has `stepper` step in the lanes that have a bit in `open`.
///
/// # Safety
/// The arguments must be as the ABI says.
#[inline(never)]
unsafe fn in_each_lane(operation: u64, lanes: Address, mut open: u32, stepper: Stepper) {
    // SAFETY: passed on to the caller.
    let Lanes { numbers, provenances } = unsafe { &mut *lanes.cast_mut().cast() };
    while open != 0 {
        let index = open.trailing_zeros() as usize % LANES;
        let [z, z_error, x, x_error, y, y_error] = core::array::from_fn(|part| numbers[part][index]);
        let [x_history, x_origin, y_history, y_origin] =
            core::array::from_fn(|part| provenances[part][index]);
        // SAFETY: passed on to the caller.
        let PackedProvenance { history, origin } = unsafe {
            stepper(operation, z, z_error, x, x_error, y, y_error, x_history, x_origin, y_history, y_origin)
        };
        (provenances[4][index], provenances[5][index]) = (history, origin);
        open &= open - 1;
    }
}

/// Steps in the lanes that have a bit in `active`.
///
/// # Safety
/// The arguments must be as the ABI says.
pub unsafe fn step_lanes(operation: u64, lanes: Address, active: u32) {
    // SAFETY: passed on to the caller.
    unsafe { in_each_lane(operation, lanes, active, step) }
}

/// Makes a quick step in each lane, and gives a bit for each that needs a careful one.
///
/// # Safety
/// The CPU must have AVX2.
#[inline(always)]
unsafe fn quick_lanes(newborn: PackedProvenance, rule: Rule, precision: Precision, lanes: &mut Lanes) -> u32 {
    let lane = |lanes: &Lanes, index: usize| {
        terms(
            core::array::from_fn(|part| lanes.numbers[part][index]),
            core::array::from_fn(|part| lanes.provenances[part][index]),
        )
    };
    // SAFETY: passed on to the caller, and both types are 32 bytes of any bits.
    let bits = |set: [bool; LANES]| unsafe {
        _mm256_movemask_pd(transmute::<[u64; LANES], __m256d>(
            set.map(|is_set| u64::from(is_set).wrapping_neg()),
        )) as u32
    };
    let (mut holds, mut is_large) = ([false; LANES], [false; LANES]);
    for index in 0..LANES {
        let terms = &lane(lanes, index);
        let (PackedProvenance { history, origin }, is_done) = quick::step(newborn, rule, precision, terms);
        (lanes.provenances[4][index], lanes.provenances[5][index]) = (history, origin);
        (holds[index], is_large[index]) = (is_done, is_large_sum(rule, terms));
    }
    let (open, large) = (!bits(holds), bits(is_large));
    if large == 0 {
        open
    } else {
        open | large & bits(core::array::from_fn(|index| has_magic_term(&lane(lanes, index))))
    }
}

macro_rules! define_quick_steps {
    ($($name:ident $rule:ident $precision:ident),*) => {$(const _: () = {
        const KIND: Kind = (Rule::$rule, Precision::$precision, 0);

        define_step!(#[inline(never)] carefully |operation, terms, _hand_on| careful(operation, KIND, terms));

        // This stands apart, so that the usual step has no registers to save.
        define_step!(#[inline(never)] for_large_terms |operation, terms, hand_on| {
            match quick::step(newborn(operation), KIND.0, KIND.1, terms) {
                (provenance, true) if !has_magic_term(terms) => provenance,
                _ => hand_on(carefully),
            }
        });

        define_step!(#[unsafe(export_name = concat!("__errflow_", stringify!($name)))] quickly |operation, terms, hand_on| {
            if is_large_sum(KIND.0, terms) {
                return hand_on(for_large_terms);
            }
            let (provenance, holds) = quick::step(newborn(operation), KIND.0, KIND.1, terms);
            if holds { provenance } else { hand_on(carefully) }
        });

        #[unsafe(export_name = concat!("__errflow_", stringify!($name), "_lanes"))]
        #[target_feature(enable = "avx2")]
        unsafe extern "C" fn in_lanes(operation: u64, lanes: Address, active: u32) {
            // SAFETY: the instrumenter passes what the ABI says, and calls this only from code for AVX2.
            unsafe {
                let newborn = newborn(&*(operation as *const Operation));
                let open = quick_lanes(newborn, KIND.0, KIND.1, &mut *lanes.cast_mut().cast()) & active;
                if open != 0 {
                    in_each_lane(operation, lanes, open, carefully);
                }
            }
        }
    };)*};
}
with_quick_steps!(define_quick_steps);
