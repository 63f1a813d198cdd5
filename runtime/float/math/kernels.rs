//! Argument reduction: brings the common functions into the range that the segments cover.

use super::segments::{LOWEST, Tables};
use super::twofold::Twofold;
use crate::abi::Math;
use crate::binary::{exponent, power_of_two};
use core::f64::consts::{FRAC_PI_2, LN_2, LN_10, SQRT_2};

/// Each is the sum of its parts.
const LOG_2: [f64; 3] = [LN_2, 2.319_046_813_846_299_6e-17, 5.707_708_438_416_212e-34];
const LOG_10: [f64; 3] = [LN_10, -2.170_756_223_382_249_4e-16, -9.984_262_454_465_777e-33];
const HALF_PI: [f64; 3] = [FRAC_PI_2, 6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];

#[inline(always)]
fn constant<const FMA: bool>(parts: [f64; 3]) -> Twofold<FMA> {
    Twofold::new(parts[0], parts[1])
}

/// Whether the function's own segments are worth fitting here. Reduced arguments need far fewer of them.
#[inline(always)]
pub fn is_direct(function: Math, x: f64) -> bool {
    use Math::*;
    match function {
        Sqrt | Pow | Atan2 | Hypot | Fdim | Jn | Yn => false,
        Exp | Exp2 | Exp10 | Sin | Cos | Tan => exponent(x) < 3,
        Log | Log2 | Log10 => (-4..4).contains(&exponent(x)),
        _ => true,
    }
}

/// `None` where only quad precision will do.
#[inline(always)]
pub fn evaluate<const FMA: bool>(
    tables: &Tables,
    function: Math,
    x: Twofold<FMA>,
    y: Twofold<FMA>,
) -> Option<Twofold<FMA>> {
    let is_moderate = |value: Twofold<FMA>| exponent(value.high).abs() < 400;
    if let Some(result) = near_zero(function, x) {
        return Some(result);
    }
    if !is_moderate(x) {
        return None;
    }
    match function {
        Math::Sqrt => (x.high > 0.0).then(|| x.sqrt()),
        Math::Exp => exp(tables, x),
        Math::Exp2 => exp(tables, x * constant(LOG_2)),
        Math::Exp10 => exp(tables, x * constant(LOG_10)),
        Math::Log => log(tables, x),
        Math::Log2 => Some(log(tables, x)? / constant(LOG_2)),
        Math::Log10 => Some(log(tables, x)? / constant(LOG_10)),
        Math::Sin => sine(tables, x, 0),
        Math::Cos => sine(tables, x, 1),
        Math::Tan => Some(sine(tables, x, 0)? / sine(tables, x, 1)?),
        Math::Pow if y.high == 2.0 && y.low == 0.0 => Some(x * x),
        Math::Pow if y.high.abs() < 64.0 => exp(tables, y * log(tables, x)?),
        Math::Hypot if is_moderate(y) => Some((x * x + y * y).sqrt()),
        Math::Atan2 if is_moderate(y) => angle(tables, x, y),
        Math::Pow | Math::Hypot | Math::Atan2 | Math::Fdim | Math::Jn | Math::Yn => None,
        _ => tables.evaluate(function, x),
    }
}

/// The start of a function's series, where that is all of it. Quad precision would lose the second term.
#[inline(always)]
fn near_zero<const FMA: bool>(function: Math, x: Twofold<FMA>) -> Option<Twofold<FMA>> {
    use Math::*;
    if exponent(x.high) >= LOWEST {
        return None;
    }
    let square = x.high * x.high;
    let above_one = |y: f64| Twofold::new(1.0, y + y * y / 2.0);
    let beside_x = |term: f64| Twofold::new(x.high, x.low + term);
    Some(match function {
        Exp => above_one(x.high),
        Exp2 => above_one(x.high * LN_2),
        Exp10 => above_one(x.high * LN_10),
        Cos => above_one(-square / 2.0),
        Cosh => above_one(square / 2.0),
        Expm1 => beside_x(square / 2.0),
        Log1p => beside_x(-square / 2.0),
        Sin | Asinh => beside_x(-square * x.high / 6.0),
        Sinh | Asin => beside_x(square * x.high / 6.0),
        Tan | Atanh => beside_x(square * x.high / 3.0),
        Tanh | Atan => beside_x(-square * x.high / 3.0),
        _ => return None,
    })
}

/// Evaluates a function of an argument that has been reduced.
#[inline(always)]
fn reduced<const FMA: bool>(tables: &Tables, function: Math, x: Twofold<FMA>) -> Option<Twofold<FMA>> {
    // A closure would be compiled without FMA.
    if exponent(x.high) < LOWEST { near_zero(function, x) } else { tables.evaluate(function, x) }
}

/// `x` as a whole number of periods and the rest.
#[inline(always)]
fn reduce<const FMA: bool>(x: Twofold<FMA>, period: [f64; 3]) -> (i32, Twofold<FMA>) {
    let count = (x.high * (1.0 / period[0]) + 0.5f64.copysign(x.high)) as i32;
    if count == 0 {
        return (0, x);
    }
    let whole = f64::from(count);
    let first = Twofold::<FMA>::product(whole, period[0]);
    let rest = Twofold::sum(x.high - first.high, x.low) - first.low.into();
    (count, rest - Twofold::product(whole, period[1]) - (whole * period[2]).into())
}

#[inline(always)]
fn exp<const FMA: bool>(tables: &Tables, x: Twofold<FMA>) -> Option<Twofold<FMA>> {
    if x.high.abs() > 600.0 {
        return None;
    }
    let (count, rest) = reduce(x, LOG_2);
    Some(reduced(tables, Math::Exp, rest)?.scaled(power_of_two(count)))
}

#[inline(always)]
fn log<const FMA: bool>(tables: &Tables, x: Twofold<FMA>) -> Option<Twofold<FMA>> {
    if x.high <= 0.0 {
        return None;
    }
    let count = exponent(x.high * SQRT_2);
    let near_one = x.scaled(power_of_two(-count));
    let rest = reduced(tables, Math::Log1p, Twofold::sum(near_one.high - 1.0, near_one.low))?;
    Some(if count == 0 { rest } else { constant(LOG_2) * f64::from(count).into() + rest })
}

/// The sine of `x` plus some quarter turns.
#[inline(always)]
fn sine<const FMA: bool>(tables: &Tables, x: Twofold<FMA>, quarters: i32) -> Option<Twofold<FMA>> {
    if x.high.abs() > 1e9 {
        return None;
    }
    let (count, rest) = reduce(x, HALF_PI);
    let quarter = count + quarters;
    let value = tables.evaluate(if quarter & 1 == 0 { Math::Sin } else { Math::Cos }, rest)?;
    Some(if quarter & 2 == 0 { value } else { -value })
}

#[inline(always)]
fn angle<const FMA: bool>(tables: &Tables, up: Twofold<FMA>, across: Twofold<FMA>) -> Option<Twofold<FMA>> {
    let quarter = constant(HALF_PI).scaled(1f64.copysign(up.high));
    if up.high.abs() > across.high.abs() {
        return Some(quarter - tables.evaluate(Math::Atan, across / up)?);
    }
    let angle = tables.evaluate(Math::Atan, up / across)?;
    Some(if across.high > 0.0 { angle } else { angle + quarter.scaled(2.0) })
}
