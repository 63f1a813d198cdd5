//! Blame. In a traced build each value carries the provenance of its error: where the largest part was
//! born, and the two places where it grew most. This file is pure.

use crate::abi::{ORIGIN_BITS, PROVENANCE_WORDS, PackedProvenance, Precision, Role, Rule};
use crate::binary::{exponent, exponent_of_ratio, power_of_two};
use core::hint::select_unpredictable as pick;

/// This is a site's index in this process's table.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SiteNumber(pub u32);

impl SiteNumber {
    pub const BITS: u32 = crate::abi::SITE_BITS;
    pub const NONE: Self = Self(0);
}

/// Growth below this many bits waits until there is more, so that slow growth is blamed too.
pub const NOTABLE_BITS: i32 = 3;
const MOST_TRUST: i32 = 1023;
/// A growth takes so many bits of a history. Above the two comes a bit for `single`.
const GROWTH_BITS: u32 = SiteNumber::BITS + 9;
/// A history has the level from this bit on, raised by the bias.
pub const LEVEL_SHIFT: u32 = 56;
pub const LEVEL_BIAS: i32 = 128;
/// Where a `double` has its exponent, an origin has the number of bits by which the trust falls short of this.
pub const USUAL_TRUST: i32 = 52;
/// No more bits are trusted of an error that is worked out from a wider result.
pub const ROUGH_TRUST: i32 = 24;

/// A growth is a site at which the relative error grew, and by how much.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Growth {
    pub site: SiteNumber,
    pub bits: u8,
    /// By many small roundings, not by cancellation.
    pub gradual: bool,
}

/// A provenance says where the error of a value was born, and where it grew most.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Provenance {
    pub born: SiteNumber,
    /// How many bits of the error are themselves right.
    trusted: u16,
    /// log2 of the relative error when growth was last accounted for.
    level: i8,
    /// The error was born in `float` arithmetic.
    single: bool,
    /// The larger first.
    growth: [Growth; 2],
}

impl Default for Provenance {
    /// Its level is far from any error's.
    fn default() -> Self {
        Self::unpack(PackedProvenance::default())
    }
}

/// A term is an operand or a result, with its error and its provenance.
#[derive(Clone, Copy)]
pub struct Term {
    pub native: f64,
    pub error: f64,
    pub provenance: PackedProvenance,
}

/// Gives the greater, or `x` if either is a NaN. That is one instruction, where `f64::max` is several.
pub fn greater(x: f64, y: f64) -> f64 {
    if y > x { y } else { x }
}

/// Gives how many bits of an error lie above its noise. Rounding to the nearest keeps long chains from drifting.
#[inline(always)]
fn right_bits(error: f64, noise: f64) -> i32 {
    pick(noise > 0.0, exponent_of_ratio(error.abs() * core::f64::consts::SQRT_2, noise), MOST_TRUST)
}

impl Term {
    /// How many bits of `error` this operand's noise leaves right, if it reaches the result `slope` times as large.
    #[inline(always)]
    fn spares(&self, error: f64, slope: f64, bits: i32) -> i32 {
        let provenance = Provenance::unpack(self.provenance);
        let (size, trusted) = match bits > 0 && provenance.is_sure() {
            // MPFR's errors have more right bits than a provenance can count.
            true => (self.native, bits),
            false => (self.error, provenance.trusted.into()),
        };
        let spared = right_bits(error, slope * size.abs()) + trusted;
        pick(provenance.born == SiteNumber::NONE, MOST_TRUST, spared)
    }

    fn size(&self) -> f64 {
        greater(self.native.abs(), (self.native + self.error).abs())
    }

    /// At most 2, also where the precise value is zero.
    fn relative_error(&self) -> f64 {
        match self.error {
            0.0 => 0.0,
            error => error.abs() / self.size(),
        }
    }
}

/// A step is what one operation did to the provenance of an error.
pub struct Step {
    pub provenance: PackedProvenance,
    /// 1 more than the bits of accuracy lost, if the provenance now names this operation, and otherwise 0.
    pub blame: u32,
}

impl Provenance {
    pub fn born_at(site: SiteNumber) -> Self {
        Self { born: site, trusted: MOST_TRUST as u16, level: 0, ..Self::default() }
    }

    /// The provenance of a NaN or an infinity. It has no relative error, so `level` says which it is.
    pub fn beyond_range(site: SiteNumber, native: f64) -> Self {
        Self { level: native.signum() as i8, ..Self::born_at(site) }
    }

    /// What the operation gave that [`Self::beyond_range`] was made for.
    pub fn born_as(self) -> f64 {
        f64::from(self.level) * f64::INFINITY
    }

    /// The provenance of one rounding's error.
    pub fn of_rounding(site: SiteNumber, precision: Precision) -> Self {
        Self {
            born: site,
            level: -precision.bits() as i8,
            single: precision == Precision::Single,
            ..Self::default()
        }
    }

    pub fn from_words(words: [u32; PROVENANCE_WORDS]) -> Self {
        let [low, high, origin] = words.map(u64::from);
        Self::unpack(PackedProvenance {
            history: high << 32 | low,
            origin: (origin << 32 | origin) & ORIGIN_BITS,
        })
    }

    pub fn words(self) -> [u32; PROVENANCE_WORDS] {
        let PackedProvenance { history, origin } = self.pack();
        [history, history >> 32, origin >> 32 | origin].map(|word| word as u32)
    }

    /// Reads what the planes hold for a number of this type.
    pub fn from_planes(precision: Precision, plane: impl Fn(usize) -> u64) -> Self {
        match precision {
            Precision::Single => Self::from_words(core::array::from_fn(|index| plane(index) as u32)),
            _ => Self::unpack(PackedProvenance { history: plane(0), origin: plane(1) }),
        }
    }

    pub fn planes(self, precision: Precision) -> [u64; PROVENANCE_WORDS] {
        let PackedProvenance { history, origin } = self.pack();
        if precision == Precision::Single { self.words().map(u64::from) } else { [history, origin, 0] }
    }

    #[inline(always)]
    pub fn unpack(PackedProvenance { history, origin }: PackedProvenance) -> Self {
        let site = |word: u64| SiteNumber(word as u32 & ((1 << SiteNumber::BITS) - 1));
        let growth = |word: u64| Growth {
            site: site(word),
            bits: (word >> SiteNumber::BITS) as u8,
            gradual: word >> (GROWTH_BITS - 1) & 1 == 1,
        };
        Self {
            born: site(origin),
            trusted: (USUAL_TRUST - (origin as i64 >> 52) as i32) as u16,
            level: ((history >> LEVEL_SHIFT) as i32 - LEVEL_BIAS) as i8,
            single: history >> (2 * GROWTH_BITS) & 1 == 1,
            growth: [growth(history), growth(history >> GROWTH_BITS)],
        }
    }

    #[inline(always)]
    pub fn pack(self) -> PackedProvenance {
        let word = |Growth { site, bits, gradual }| {
            u64::from(site.0 | u32::from(bits) << SiteNumber::BITS | u32::from(gradual) << (GROWTH_BITS - 1))
        };
        PackedProvenance {
            history: word(self.growth[0])
                | word(self.growth[1]) << GROWTH_BITS
                | u64::from(self.single) << (2 * GROWTH_BITS)
                | ((i32::from(self.level) + LEVEL_BIAS) as u64) << LEVEL_SHIFT,
            origin: u64::from(self.born.0) | ((USUAL_TRUST - i32::from(self.trusted)) as u64) << 52,
        }
    }

    pub fn is_single(self) -> bool {
        self.single
    }

    /// The error has as many right bits as a provenance can count.
    pub fn is_sure(self) -> bool {
        i32::from(self.trusted) == MOST_TRUST
    }

    /// How far `error`, whose provenance this is, may itself be off.
    pub fn noise(self, error: f64) -> f64 {
        match self.born {
            SiteNumber::NONE => 0.0,
            _ => error.abs() * power_of_two(-i32::from(self.trusted)),
        }
    }

    /// Each place with its role and the bits lost there, most to blame first.
    pub fn causes(self) -> impl Iterator<Item = (SiteNumber, Role, u32)> {
        let role = |growth: Growth| if growth.gradual { Role::Accumulated } else { Role::Amplified };
        let named = self.growth.iter().any(|g| g.bits > 0 && g.gradual && g.site == self.born);
        let growth = self.growth.into_iter().filter(|growth| growth.bits > 0);
        growth
            .map(move |growth| (growth.site, role(growth), u32::from(growth.bits)))
            .chain((self.born != SiteNumber::NONE && !named).then_some((self.born, Role::Born, 0)))
    }

    fn credit(&mut self, site: SiteNumber, bits: u8, gradual: bool) {
        let new = Growth { site, bits, gradual };
        let smaller = self.growth[1].bits;
        match self.growth.iter_mut().find(|growth| growth.site == site) {
            Some(old) => {
                old.gradual = if bits >= old.bits { gradual } else { old.gradual };
                old.bits = old.bits.saturating_add(bits);
            }
            None if bits >= smaller => self.growth[1] = new,
            None => {}
        }
        if self.growth[1].bits > self.growth[0].bits {
            self.growth.swap(0, 1);
        }
    }

    /// The error has shrunk, so earlier growth matters less.
    fn forgive(&mut self, mut bits: u8) {
        for growth in self.growth.iter_mut().rev() {
            let taken = bits.min(growth.bits);
            growth.bits -= taken;
            bits -= taken;
            if i32::from(growth.bits) < NOTABLE_BITS {
                *growth = Growth::default();
            }
        }
    }
}

/// Gives how many bits of the precise result the fast engine has, where it does not work with the errors alone.
#[inline(always)]
pub fn shadow_bits(rule: Rule, precision: Precision) -> Option<i32> {
    match (precision, rule) {
        (Precision::Single, _) => Some(51),
        (_, Rule::Function) => Some(106),
        _ => None,
    }
}

/// The provenance of the finite result `z` of `x` and `y`. `bits` is the MPFR engine's precision, or 0.
#[inline(always)]
pub fn step(site: SiteNumber, rule: Rule, precision: Precision, bits: i32, [z, x, y]: &[Term; 3]) -> Step {
    let shares = shares(rule, precision, z, x, y);
    let rounding = (z.error - shares[0] - shares[1]).abs();
    let (is_first, share) = (shares[0].abs() >= shares[1].abs(), greater(shares[0].abs(), shares[1].abs()));

    let fresh_noise = match shadow_bits(rule, precision) {
        _ if bits > 0 => (z.native + z.error).abs() * power_of_two(-bits),
        Some(bits) => {
            greater(z.native.abs() * power_of_two(-bits), z.error.abs() * power_of_two(-ROUGH_TRUST))
        }
        None => greater(share, rounding) * power_of_two(-USUAL_TRUST),
    };
    let slopes = slopes(rule, z, x, y, shares);
    let carried = x.spares(z.error, slopes[0], bits).min(y.spares(z.error, slopes[1], bits));
    let trusted = right_bits(z.error, fresh_noise).min(carried).clamp(0, MOST_TRUST) as u16;

    let level = exponent_of_ratio(z.error.abs(), z.size()).clamp(-precision.bits(), 1);
    if rounding >= share {
        let provenance =
            Provenance { level: level as i8, trusted, ..Provenance::of_rounding(site, precision) };
        return Step { provenance: provenance.pack(), blame: 1 };
    }
    let largest = if is_first { x } else { y };
    let provenance = Provenance { trusted, ..Provenance::unpack(largest.provenance) };
    if (level - i32::from(provenance.level)).abs() < NOTABLE_BITS {
        return Step { provenance: provenance.pack(), blame: 0 };
    }
    change_level(provenance, site, level, z.relative_error(), largest.relative_error())
}

/// Accounts for an error that has grown or shrunk notably, from the relative size `earlier`.
#[inline(always)]
fn change_level(
    mut provenance: Provenance,
    site: SiteNumber,
    level: i32,
    relative: f64,
    earlier: f64,
) -> Step {
    if provenance.born == SiteNumber::NONE {
        // The error comes from code that is not traced.
        let level = exponent(earlier).clamp(-64, 1) as i8;
        provenance = Provenance { trusted: provenance.trusted, level, ..Provenance::born_at(site) };
    }
    let change = level - i32::from(provenance.level);
    let mut blame = 0;
    if change >= NOTABLE_BITS {
        provenance.credit(site, change as u8, relative < 1.5 * earlier);
        blame = change as u32 + 1;
    } else if change <= -NOTABLE_BITS {
        provenance.forgive(-change as u8);
    }
    if change.abs() >= NOTABLE_BITS {
        provenance.level = level as i8;
    }
    Step { provenance: provenance.pack(), blame }
}

/// How much a small change in each precise operand changes the precise result.
#[inline(always)]
fn slopes(rule: Rule, z: &Term, x: &Term, y: &Term, shares: [f64; 2]) -> [f64; 2] {
    let precise = |term: &Term| term.native + term.error;
    let slopes = match rule {
        Rule::Add | Rule::Subtract => [1.0; 2],
        Rule::Multiply => [precise(y), precise(x)],
        Rule::Divide => [1.0 / precise(y), precise(z) / precise(y)],
        Rule::Function => [shares[0] / x.error, shares[1] / y.error],
    };
    [finite(slopes[0]).abs(), finite(slopes[1]).abs()]
}

/// What each operand's error adds to the result's.
#[inline(always)]
fn shares(rule: Rule, precision: Precision, z: &Term, x: &Term, y: &Term) -> [f64; 2] {
    let shares = match rule {
        Rule::Add => [x.error, y.error],
        Rule::Subtract => [x.error, -y.error],
        Rule::Multiply => [x.error * (y.native + y.error), y.error * x.native],
        Rule::Divide => [x.error, -y.error * z.native].map(|share| share / (y.native + y.error)),
        // Without a derivative: up to an ulp is the function's own, more comes from the worse operand.
        Rule::Function if z.error.abs() <= 2.0 * precision.unit() * z.native.abs() => [0.0; 2],
        Rule::Function if x.error == 0.0 && y.error == 0.0 => [0.0; 2],
        Rule::Function if x.relative_error() >= y.relative_error() => [z.error, 0.0],
        Rule::Function => [0.0, z.error],
    };
    // The operands of a finite sum have finite errors.
    if matches!(rule, Rule::Add | Rule::Subtract) { shares } else { [finite(shares[0]), finite(shares[1])] }
}

fn finite(x: f64) -> f64 {
    if x.abs() < f64::INFINITY { x } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exact(native: f64) -> Term {
        Term { native, error: 0.0, provenance: PackedProvenance::default() }
    }

    fn add(site: u32, x: Term, y: Term) -> Term {
        let native = x.native + y.native;
        let part = native - x.native;
        let rounding = (x.native - (native - part)) + (y.native - part);
        let z = Term { error: rounding + x.error + y.error, ..exact(native) };
        let provenance = step(SiteNumber(site), Rule::Add, Precision::Double, 0, &[z, x, y]).provenance;
        Term { provenance, ..z }
    }

    fn causes(term: Term) -> Vec<(u32, Role)> {
        Provenance::unpack(term.provenance).causes().map(|(site, role, _)| (site.0, role)).collect()
    }

    #[test]
    fn a_cancellation_is_blamed_before_the_rounding_that_it_exposes() {
        let difference = add(2, add(1, exact(1.0), exact(3e-15)), exact(-1.0));
        assert_eq!(causes(difference), [(2, Role::Amplified), (1, Role::Born)]);
    }

    #[test]
    fn many_small_roundings_are_blamed_on_the_sum() {
        let first = add(1, exact(0.1), exact(0.2));
        let total = (0..1_000_000).fold(first, |total, _| add(2, total, exact(0.1)));
        assert_eq!(causes(total)[0], (2, Role::Accumulated));
    }

    #[test]
    fn a_cancellation_whose_result_is_then_swamped_is_not_blamed() {
        let difference = add(2, add(1, exact(1.0), exact(3e-15)), exact(-1.0));
        let swamped = add(3, difference, exact(0.25));
        assert_eq!(causes(add(4, swamped, exact(-0.2499999))), [(4, Role::Amplified), (1, Role::Born)]);
    }

    #[test]
    fn what_is_left_when_errors_cancel_is_not_trusted() {
        let third = add(1, exact(1.0), exact(1e-17));
        let rest = add(2, third, Term { native: -1.0, error: -1.0000000000000003e-17, ..third });
        assert!(
            rest.error != 0.0
                && Provenance::unpack(rest.provenance).noise(rest.error) >= rest.error.abs() / 8.0
        );
        let tiny = add(2, add(1, exact(1.0), exact(1e-40)), exact(-1.0));
        assert!(Provenance::unpack(tiny.provenance).noise(tiny.error) < 1e-50);
    }
}
