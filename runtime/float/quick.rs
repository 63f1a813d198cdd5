//! The usual case of a traced operation, in as few instructions as can be. This file is pure.
//!
//! As a rule a result only takes over the provenance of its largest share of error, at about the same level.
//! A traced run spends most of its time finding that out. Which share is the largest is as good as random, so
//! nothing here is a branch, and the same code serves four lanes at once. Logarithms are the numbers' own bits.

use crate::abi::{PackedProvenance, Precision, Rule, SITE_BITS};
use crate::provenance::{
    LEVEL_BIAS, LEVEL_SHIFT, NOTABLE_BITS, ROUGH_TRUST, Term, USUAL_TRUST, greater, shadow_bits,
};
use core::hint::select_unpredictable as pick;

/// What doubling a number adds to its bits.
const BIT: i64 = 1 << 52;

#[inline(always)]
fn log(size: f64) -> i64 {
    size.to_bits() as i64
}

/// Gives what each operand's error adds to the result's, and what the second's would add if the first were precise.
#[inline(always)]
fn shares(rule: Rule, precision: Precision, [z, x, y]: &[Term; 3]) -> [f64; 3] {
    match rule {
        Rule::Add => [x.error, y.error, y.error],
        Rule::Subtract => [x.error, -y.error, y.error],
        Rule::Multiply => {
            [x.error * (y.native + y.error), y.error * x.native, y.error * (x.native + x.error)]
        }
        Rule::Divide => {
            let [first, second] = [x.error / (y.native + y.error), -y.error / (y.native + y.error)];
            [first, second * z.native, second * (z.native + z.error)]
        }
        Rule::Function => {
            let is_its_own = (z.error.abs() <= 2.0 * precision.unit() * z.native.abs()) | (x.error == 0.0);
            // With error in a second operand, the result does not hold.
            [pick(is_its_own, 0.0, z.error), pick(y.error == 0.0, 0.0, f64::NAN), 0.0]
        }
    }
}

/// Gives the provenance of a result, and whether it holds. It does not if the error has notably grown or shrunk,
/// or if something is not finite. `newborn` is what a rounding here gets, and with a zero for it no birth holds.
#[inline(always)]
pub fn step(
    newborn: PackedProvenance,
    rule: Rule,
    precision: Precision,
    terms: &[Term; 3],
) -> (PackedProvenance, bool) {
    let ([z, x, y], [first, second, whole_second]) = (terms, shares(rule, precision, terms));
    let (error, rounding) = (z.error.abs(), (z.error - first - second).abs());
    let is_first = first.abs() >= second.abs();
    let is_carried = rounding < greater(first.abs(), second.abs());
    let largest = |first, second, own| pick(is_carried, pick(is_first, first, second), own);
    let history = largest(x.provenance.history, y.provenance.history, newborn.history);
    let born = largest(x.provenance.origin, y.provenance.origin, newborn.origin) & ((1 << SITE_BITS) - 1);

    let noise = |term: &Term, share: f64| log(share.abs()).wrapping_add(term.provenance.origin as i64);
    let mut noise = noise(x, first).max(noise(y, whole_second));
    let wide_bits = shadow_bits(rule, precision);
    if let Some(bits) = wide_bits {
        noise = noise.max(log(z.native.abs()).wrapping_add(i64::from(USUAL_TRUST - bits) * BIT));
    }
    let least_doubt = if wide_bits.is_some() { USUAL_TRUST - ROUGH_TRUST } else { 0 };
    let doubt = (noise.wrapping_sub(log(error)).wrapping_add(BIT / 2))
        .clamp(i64::from(least_doubt) * BIT, i64::from(USUAL_TRUST) * BIT);

    let below =
        (log(greater(z.native.abs(), error)).wrapping_sub(log(error) - (BIT - 1)) as u64 >> 52) as i64;
    let below = below.min(precision.bits().into()) as u64;
    let fall = (below + (history >> LEVEL_SHIFT)).wrapping_sub((LEVEL_BIAS + 1 - NOTABLE_BITS) as u64);
    let is_exact = log(error) == 0;
    let provenance = PackedProvenance {
        history: pick(is_exact, 0, history),
        origin: pick(is_exact, 0, born | (doubt & -BIT) as u64),
    };
    let is_steady = is_exact | (fall < 2 * NOTABLE_BITS as u64 - 1);
    (provenance, is_steady & (rounding + z.native.abs() < f64::INFINITY))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Twofold;
    use crate::provenance::{self, Provenance, SiteNumber};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const RULES: [Rule; 5] = [Rule::Add, Rule::Subtract, Rule::Multiply, Rule::Divide, Rule::Function];

    fn exact(native: f64) -> Term {
        Term { native, error: 0.0, provenance: PackedProvenance::default() }
    }

    /// Gives the terms of an operation. The function is a square root.
    fn calculate(rule: Rule, precision: Precision, x: Term, y: Term) -> [Term; 3] {
        let [wide_x, wide_y] = [x, y].map(|term| Twofold::<false>::tracked([term.native, term.error]));
        let (native, precise, y) = match rule {
            Rule::Add => (x.native + y.native, wide_x + wide_y, y),
            Rule::Subtract => (x.native - y.native, wide_x - wide_y, y),
            Rule::Multiply => (x.native * y.native, wide_x * wide_y, y),
            Rule::Divide => (x.native / y.native, wide_x / wide_y, y),
            Rule::Function => (x.native.sqrt(), wide_x.sqrt(), exact(0.0)),
        };
        let native = if precision == Precision::Single { f64::from(native as f32) } else { native };
        [Term { error: (precise - native.into()).high, ..exact(native) }, x, y]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn where_it_holds_it_blames_what_the_careful_step_does(
            is_single: bool,
            operations in proptest::collection::vec((0..RULES.len(), any::<usize>(), any::<usize>()), 60),
        ) {
            let precision = if is_single { Precision::Single } else { Precision::Double };
            let mut values = [0.1f32, 0.7, 1.0001, 0.9999, 3.0, 1234.5].map(|x| exact(x.into())).to_vec();
            let (mut ordinary, mut held) = (0, 0);
            for ((rule, x, y), site) in operations.into_iter().zip((1..).map(SiteNumber)) {
                let rule = RULES[rule];
                let terms @ [z, ..] = calculate(rule, precision, values[x % values.len()], values[y % values.len()]);
                let (packed, holds) = step(Provenance::of_rounding(site, precision).pack(), rule, precision, &terms);
                if !(z.native + z.error).is_finite() {
                    prop_assert!(!holds);
                    continue;
                } else if z.error == 0.0 {
                    prop_assert!(!holds || packed == PackedProvenance::default());
                    continue;
                }
                let careful = provenance::step(site, rule, precision, 0, &terms).provenance;
                // Where no digit is right, the two may measure the level a bit apart.
                if z.error.abs() < z.native.abs() / 8.0 {
                    let [quick, careful] = [packed, careful].map(Provenance::unpack);
                    let ratio = quick.noise(1.0) / careful.noise(1.0);
                    prop_assert!(!holds || quick.causes().eq(careful.causes()), "{quick:?} {careful:?}");
                    prop_assert!(!holds || (0.25..=4.0).contains(&ratio), "{quick:?} {careful:?}");
                    (ordinary, held) = (ordinary + 1, held + usize::from(holds));
                }
                values.push(Term { provenance: careful, ..z });
            }
            prop_assert!(2 * held >= ordinary, "{held} of {ordinary}");
        }
    }

    #[test]
    fn a_sites_first_birth_does_not_hold() {
        let terms = calculate(Rule::Add, Precision::Double, exact(0.1), exact(0.7));
        let holds = |newborn| step(newborn, Rule::Add, Precision::Double, &terms).1;
        assert!(holds(Provenance::of_rounding(SiteNumber(1), Precision::Double).pack()));
        assert!(!holds(PackedProvenance::default()));
    }
}
