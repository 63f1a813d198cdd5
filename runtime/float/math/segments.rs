//! Any smooth function to about 75 bits in a few nanoseconds, from polynomials that are fitted to
//! its quad-precision version the first time that a stretch of arguments is used.

use super::glibc;
use super::twofold::Twofold;
use crate::abi::Math;
use crate::binary::{exponent, power_of_two};
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

/// Arguments from 2^LOWEST to 2^(LOWEST + BINADES) have segments.
pub const LOWEST: i32 = -40;
const BINADES: usize = 48;
/// Each binade has up to 2^CUT_BITS segments.
const CUT_BITS: i32 = 7;
const TERMS: usize = 10;
/// The first terms need a second double each.
const WIDE_TERMS: usize = 4;
const TOLERANCE: f64 = 1.0 / (1u128 << 75) as f64;
/// A term below this share of the value can be rounded to a double.
const NEGLIGIBLE: f64 = 1.0 / (1 << 19) as f64;
/// Near Chebyshev's nodes, in 256ths, so that every sample's argument is exact.
const NODES: [i16; TERMS] = [-253, 253, -228, 228, -181, 181, -116, 116, -40, 40];

/// The terms that `Segment::at_gentle` gives a second double.
const GENTLE_TERMS: usize = 3;

const EMPTY: u32 = 0;
const UNFIT: u32 = 1;
const READY: u32 = 2;
/// Ready, and its terms fall off so fast that `Segment::at_gentle` is as good as `Segment::at`.
const GENTLE: u32 = 3;

/// A polynomial in the position within the segment, from -1 to 1. Threads that fit the same
/// segment write the same values, so they need no lock.
#[repr(C, align(128))]
struct Segment {
    state: AtomicU32,
    high: [AtomicU64; TERMS],
    low: [AtomicU64; WIDE_TERMS],
}

/// These tables hold the segments of each function, which are fitted on first use.
#[repr(C)]
pub struct Tables([[[[Segment; 1 << CUT_BITS]; BINADES]; 2]; Math::Lgamma as usize + 1]);

/// A segment, and the middle and the inverse of the radius of its arguments.
type Place<'a> = (&'a Segment, f64, f64);

impl Tables {
    #[inline(always)]
    fn find(&self, function: Math, x: f64) -> Option<Place<'_>> {
        use Math::*;
        let binade = exponent(x);
        let segments =
            self.0.get(function as usize)?[(x.to_bits() >> 63) as usize].get((binade - LOWEST) as usize)?;
        // A function that is smooth at zero needs no finer segments there.
        let is_singular = matches!(function, Cbrt | Tgamma | Lgamma | Y0 | Y1 | Log | Log2 | Log10);
        let cut = if is_singular { CUT_BITS } else { (CUT_BITS + 1 + binade).clamp(0, CUT_BITS) };
        let leading = x.to_bits() >> (52 - cut);
        let segment = &segments[leading as usize & ((1 << cut) - 1) & ((1 << CUT_BITS) - 1)];
        Some((segment, f64::from_bits((leading << 1 | 1) << (51 - cut)), power_of_two(cut + 1 - binade)))
    }

    /// `None` where the function has no good polynomial, or is too close to a root.
    #[inline(always)]
    pub fn evaluate<const FMA: bool>(&self, function: Math, x: Twofold<FMA>) -> Option<Twofold<FMA>> {
        let (segment, centre, scale) = self.find(function, x.high)?;
        if segment.state.load(Acquire) < READY && !segment.fit(function, centre, 1.0 / scale) {
            return None;
        }
        let result = segment.at(Twofold::<FMA>::new(x.high - centre, x.low).scaled(scale));
        (result.high.abs() * 16.0 >= read(&segment.high[1]).abs()).then_some(result)
    }

    /// Fits the segment that `shortcut` would use.
    #[inline(always)]
    pub fn prepare(&self, function: Math, x: f64) {
        if let Some((segment, centre, scale)) = self.find(function, x)
            && segment.state.load(Relaxed) == EMPTY
        {
            segment.fit(function, centre, 1.0 / scale);
        }
    }

    /// The usual case, in a third of the instructions: a small error, in a gentle segment that has been fitted.
    #[inline(always)]
    pub fn shortcut(&self, function: Math, x: f64, error: f64) -> Option<Twofold<true>> {
        let (segment, centre, scale) = self.find(function, x)?;
        let position = Twofold::new(x - centre, error).scaled(scale);
        (segment.state.load(Acquire) == GENTLE && position.low.abs() < 1e-7)
            .then(|| segment.at_gentle(position))
    }
}

#[inline(always)]
fn read(coefficient: &AtomicU64) -> f64 {
    f64::from_bits(coefficient.load(Relaxed))
}

impl Segment {
    /// Horner's rule, compensated in its last steps.
    #[inline(always)]
    fn at<const FMA: bool>(&self, position: Twofold<FMA>) -> Twofold<FMA> {
        let fused = Twofold::<FMA>::multiply_add;
        let rounded = position.high + position.low;
        // The small terms go in pairs, which shortens the wait for them.
        let pair = |term: usize| fused(read(&self.high[term + 1]), rounded, read(&self.high[term]));
        let square = rounded * rounded;
        let mut high =
            fused(fused(pair(WIDE_TERMS + 4), square, pair(WIDE_TERMS + 2)), square, pair(WIDE_TERMS));
        let mut low = 0.0;
        for term in (0..WIDE_TERMS).rev() {
            let product = Twofold::<FMA>::product(high, position.high);
            let sum = Twofold::<FMA>::sum(read(&self.high[term]), product.high);
            low =
                fused(low, rounded, fused(high, position.low, product.low + read(&self.low[term])) + sum.low);
            high = sum.high;
        }
        Twofold::ordered_sum(high, low)
    }

    /// Each term outweighs all that follow, so a second FMA gives what the first one lost.
    #[inline(always)]
    fn at_gentle(&self, position: Twofold<true>) -> Twofold<true> {
        let (fused, term) = (Twofold::<true>::multiply_add, |index: usize| read(&self.high[index]));
        let rounded = position.high + position.low;
        let square = rounded * rounded;
        let pair = |index: usize| fused(term(index + 1), rounded, term(index));
        let mut high = (GENTLE_TERMS..TERMS - 1)
            .step_by(2)
            .rev()
            .fold(term(TERMS - 1), |sum, index| fused(sum, square, pair(index)));
        let mut low = 0.0;
        for index in (0..GENTLE_TERMS).rev() {
            let sum = fused(high, position.high, term(index));
            let lost = fused(high, position.high, term(index) - sum)
                + fused(high, position.low, read(&self.low[index]));
            low = if index + 1 == GENTLE_TERMS { lost } else { fused(low, rounded, lost) };
            high = sum;
        }
        Twofold::new(high, low)
    }

    /// Interpolates, and then tests the polynomial where its error is largest: at both ends.
    #[cold]
    #[inline(never)]
    fn fit(&self, function: Math, centre: f64, radius: f64) -> bool {
        type Pair = Twofold<false>;
        if self.state.load(Relaxed) == UNFIT {
            return false;
        }
        let sample = |position: f64| {
            let x = glibc::to_quad(Pair::from(centre + position * radius));
            glibc::in_quad(function, x, x)
        };
        let nodes = NODES.map(|node| f64::from(node) / 256.0);
        // Fitting the differences from the middle value keeps all of quad precision's digits.
        let middle = sample(0.0);
        let mut terms = nodes.map(|node| glibc::from_quad::<false>(glibc::subtract(sample(node), middle)));
        for order in 1..TERMS {
            for index in (order..TERMS).rev() {
                terms[index] =
                    (terms[index] - terms[index - 1]) / Pair::from(nodes[index] - nodes[index - order]);
            }
        }
        // From Newton's form to powers of the position.
        for node in (0..TERMS - 1).rev() {
            for index in node..TERMS - 1 {
                terms[index] = terms[index] - terms[index + 1] * nodes[node].into();
            }
        }
        terms[0] = terms[0] + glibc::from_quad(middle);
        for (index, term) in terms.iter().enumerate() {
            self.high[index].store(term.high.to_bits(), Relaxed);
            if let Some(low) = self.low.get(index) {
                low.store(term.low.to_bits(), Relaxed);
            }
        }
        let size = terms[0].high.abs().max(terms[1].high.abs());
        let is_close = |end: f64| {
            (self.at(Pair::from(end)) - glibc::from_quad(sample(end))).high.abs() <= size * TOLERANCE
        };
        let fits = (1e-250..1e250).contains(&size) && is_close(-1.0) && is_close(1.0);
        let tail = |first: usize| terms[first..].iter().map(|term| term.high.abs()).sum::<f64>();
        let is_negligible = |first: usize| tail(first) <= size * NEGLIGIBLE;
        let leads =
            |index: usize| 2.0 * tail(index + 1) <= terms[index].high.abs() || is_negligible(index + 1);
        let is_gentle = leads(0) && leads(1) && is_negligible(GENTLE_TERMS);
        let state = if is_gentle { GENTLE } else { READY };
        self.state.store(if fits { state } else { UNFIT }, Release);
        fits
    }
}
