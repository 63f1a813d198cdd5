//! The identities by which formulas are rewritten. Each holds wherever both its sides are defined.
//!
//! `=>` rewrites one way, and `<=>` both ways. After `if` stands what must be positive.

use crate::formula::Expr;
use crate::formula::text::template;

/// These apply only to a sum or a difference whose terms cancel, since they would fit any other too.
const FOR_CANCELLING: &str = "
    a - b => (a * a - b * b) / (a + b)
    a + b => (a * a - b * b) / (a - b)
    cbrt(a) - b => (a - b * b * b) / (cbrt(a) * (cbrt(a) + b) + b * b)
    b - cbrt(a) => (b * b * b - a) / (cbrt(a) * (cbrt(a) + b) + b * b)
    a / b - c / d => (a * d - c * b) / (b * d)
    a / b + c / d => (a * d + c * b) / (b * d)
    a / b - c => (a - c * b) / b
    c - a / b => (c * b - a) / b
    a / b + c => (a + c * b) / b
    a * d - b * c => a * (d - c) - c * (b - a)
    a * b + c => fma(a, b, c)
    a * b - c => fma(a, b, -c)
    c - a * b => fma(-a, b, c)
    exp(a) - exp(b) => exp(b) * expm1(a - b)
    exp(a) - b => expm1(a) + (1 - b)
    b - exp(a) => (b - 1) - expm1(a)
    exp(a) + b => expm1(a) + (1 + b)
    pow(a, c) - pow(b, c) => pow(b, c) * expm1(c * log(a / b)) if b
    log(a) - b => log(a / exp(b))
    sin(a) - sin(b) => 2 * cos((a + b) / 2) * sin((a - b) / 2)
    sin(a) + sin(b) => 2 * sin((a + b) / 2) * cos((a - b) / 2)
    cos(a) - cos(b) => -2 * sin((a + b) / 2) * sin((a - b) / 2)
    cos(a) + cos(b) => 2 * cos((a + b) / 2) * cos((a - b) / 2)
    tan(a) - tan(b) => sin(a - b) / (cos(a) * cos(b))
    atan(a) - atan(b) => atan2(a - b, 1 + a * b)
    atan(a) - atan(b) => atan((a - b) / (1 + a * b)) if 1 + a * b
    sinh(a) - sinh(b) => 2 * cosh((a + b) / 2) * sinh((a - b) / 2)
    cosh(a) - cosh(b) => 2 * sinh((a + b) / 2) * sinh((a - b) / 2)
    tanh(a) - tanh(b) => sinh(a - b) / (cosh(a) * cosh(b))
    erf(a) - erf(b) => erfc(b) - erfc(a)
    a - b => -(b - a)
";

/// These apply only if a value leaves its type's range.
const FOR_RANGE: &str = "
    sqrt(a * b) => sqrt(a) * sqrt(b)
    sqrt(a / b) => sqrt(a) / sqrt(b)
    sqrt(a + b) => hypot(sqrt(a), sqrt(b))
    sqrt(a * a + b) => fabs(a) * sqrt(1 + b / a / a)
    sqrt(a * a - b) => fabs(a) * sqrt(1 - b / a / a)
    sqrt(a * a - b * b) => sqrt(a - b) * sqrt(a + b)
    cbrt(a * b) => cbrt(a) * cbrt(b)
    a / (b + c) => 1 / (b / a + c / a)
    a / (b - c) => 1 / (b / a - c / a)
    a / (b + c) => a / b / (1 + c / b)
    a / (b * b + c) => a / b / (b + c / b)
    (a + b) / c => a / c + b / c
    (a - b) / c => a / c - b / c
    (a + b) * c => a * c + b * c
    a * b / c => a / c * b
    exp(a) * b => exp(a + log(b))
    exp(a) / b => exp(a - log(b))
    b / exp(a) => b * exp(-a)
    pow(a, c) * pow(b, c) => pow(a * b, c)
    pow(a, c) / pow(b, c) => pow(a / b, c)
    cosh(a) => (exp(a) + exp(-a)) / 2
    sinh(a) => (exp(a) - exp(-a)) / 2
";

const GENERAL: &str = "
    exp(a) - 1 => expm1(a)
    1 - exp(a) => -expm1(a)
    exp(a) - exp(-a) => 2 * sinh(a)
    exp(a) + exp(-a) => 2 * cosh(a)
    exp(a) * exp(b) => exp(a + b)
    exp(a) / exp(b) => exp(a - b)
    1 / exp(a) => exp(-a)
    exp(a + b) => exp(a) * exp(b)
    exp(log(a)) => a
    exp(b * log(a)) <=> pow(a, b)
    exp2(a) => exp(a * log(2))
    sqrt(exp(a)) => exp(a / 2)
    log(exp(a)) => a
    log(1 + a) => log1p(a)
    log(a) => log1p(a - 1)
    log(a + b) => log(a) + log1p(b / a)
    log(a - b) => log(a) + log1p(-b / a)
    log(a) - log(b) <=> log(a / b)
    log(a) + log(b) <=> log(a * b)
    log(sqrt(a)) => log(a) / 2
    log(pow(a, b)) => b * log(a)
    log2(a) => log(a) / log(2)
    log10(a) => log(a) / log(10)
    log1p(a) - log1p(-a) => 2 * atanh(a)
    log(a + hypot(a, 1)) => asinh(a)
    log(a + sqrt(a * a - 1)) => acosh(a)
    pow(a, 2) => a * a
    pow(a, 3) => a * a * a
    pow(a, 4) => (a * a) * (a * a)
    pow(a, -1) => 1 / a
    pow(a, 0.5) => sqrt(a)
    pow(a, -0.5) => 1 / sqrt(a)
    pow(a, b) * pow(a, c) => pow(a, b + c)
    pow(a, b) / pow(a, c) => pow(a, b - c)
    sqrt(a * a) => fabs(a)
    sqrt(a * a + b * b) <=> hypot(a, b)
    sqrt(a * a + 1) => hypot(a, 1)
    sqrt(a * a + b) => hypot(a, sqrt(b))
    fabs(a) => a if a
    fabs(a) => -a if -a
    1 - cos(a) => 2 * sin(a / 2) * sin(a / 2)
    cos(a) - 1 => -2 * sin(a / 2) * sin(a / 2)
    1 + cos(a) => 2 * cos(a / 2) * cos(a / 2)
    1 - cos(a) * cos(a) => sin(a) * sin(a)
    1 - sin(a) * sin(a) => cos(a) * cos(a)
    cos(a) * cos(a) - sin(a) * sin(a) => cos(2 * a)
    (1 - cos(a)) / sin(a) => tan(a / 2)
    sin(a + b) => sin(a) * cos(b) + cos(a) * sin(b)
    sin(a - b) => sin(a) * cos(b) - cos(a) * sin(b)
    cos(a + b) => cos(a) * cos(b) - sin(a) * sin(b)
    cos(a - b) => cos(a) * cos(b) + sin(a) * sin(b)
    tan(a + b) => (tan(a) + tan(b)) / (1 - tan(a) * tan(b))
    tan(a) <=> sin(a) / cos(a)
    acos(a) => 2 * asin(sqrt((1 - a) / 2))
    acosh(a) => 2 * asinh(sqrt((a - 1) / 2))
    cosh(a) - 1 => 2 * sinh(a / 2) * sinh(a / 2)
    cosh(a) - sinh(a) => exp(-a)
    sinh(a) / cosh(a) => tanh(a)
    1 - tanh(a) => 2 / (exp(2 * a) + 1)
    1 + tanh(a) => 2 / (exp(-2 * a) + 1)
    expm1(a) / (exp(a) + 1) => tanh(a / 2)
    1 - erf(a) => erfc(a)
    1 + erf(a) => erfc(-a)
    1 - erfc(a) => erf(a)
    a * a - b * b => (a - b) * (a + b)
    a * a - 1 => (a - 1) * (a + 1)
    1 - a * a => (1 - a) * (1 + a)
    a * b + a * c => a * (b + c)
    a * b - a * c => a * (b - c)
    a * b - a => a * (b - 1)
    a - a * b => a * (1 - b)
    a / c - b / c => (a - b) / c
    a / c + b / c => (a + b) / c
    a + b => b + a
    a * b => b * a
    a + -b => a - b
    a - -b => a + b
    -a - b => -(a + b)
    -(a - b) => b - a
    -a * b => -(a * b)
    -a / b => -(a / b)
    (a + b) + c => a + (b + c)
    (a + b) - c <=> a + (b - c)
    (a - b) - c <=> a - (b + c)
    (a - b) - c => (a - c) - b
    a - (b - c) => (a - b) + c
    (a * b) * c => a * (b * c)
    a * b / c <=> a * (b / c)
    a / b / c <=> a / (b * c)
    a / (b / c) => a * c / b
    a * (b + c) => a * b + a * c
    a * (b - c) => a * b - a * c
";

/// Where a rule is worth applying.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Cancelling,
    OutOfRange,
    Always,
}

/// An identity, in one direction.
pub struct Rule {
    pub from: Expr,
    pub to: Expr,
    /// What must be positive.
    pub condition: Option<Expr>,
    pub occasion: Occasion,
}

/// The particular ones come first, since a round may end before all have had their turn.
pub fn all() -> Vec<Rule> {
    let groups = [
        (Occasion::Cancelling, FOR_CANCELLING),
        (Occasion::OutOfRange, FOR_RANGE),
        (Occasion::Always, GENERAL),
    ];
    let mut rules = Vec::new();
    for (occasion, text) in groups {
        for (left, right) in text.lines().filter_map(|line| line.split_once("=>")) {
            let (right, condition) =
                right.split_once(" if ").map_or((right, None), |(to, it)| (to, Some(it)));
            let (from, to) = (template(left.trim_end_matches('<')), template(right));
            let rule = |from: &Expr, to: &Expr| Rule {
                from: from.clone(),
                to: to.clone(),
                condition: condition.map(template),
                occasion,
            };
            rules.push(rule(&from, &to));
            rules.extend(left.ends_with('<').then(|| rule(&to, &from)));
        }
    }
    rules
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::Mpfr;
    use crate::formula::numeric::oracle::exact;

    #[test]
    fn each_rule_holds_wherever_both_sides_are_defined() {
        let (mpfr, mut random) = (Mpfr::load().unwrap(), fastrand::Rng::with_seed(3));
        for rule in all() {
            let mut tried = 0;
            for _ in 0..120 {
                let point = [(); 4].map(|()| (random.f64() * 8.0 - 5.0).exp2().copysign(random.f64() - 0.3));
                let at = |side: &Expr| exact(mpfr, side, &point).map_or(f64::NAN, |exact| exact.value);
                let (from, to) = (at(&rule.from), at(&rule.to));
                if from.is_finite() && to.is_finite() && rule.condition.iter().all(|it| at(it) > 0.0) {
                    assert!((from - to).abs() <= from.abs() * 1e-15, "{:?} at {point:?}", rule.from);
                    tried += 1;
                }
            }
            assert!(tried >= 10, "{:?} is hardly ever defined", rule.from);
            assert!(rule.to.variables().iter().all(|index| rule.from.variables().contains(index)));
        }
    }
}
