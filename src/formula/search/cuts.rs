//! The places at which a test can part the samples, each with the plainest constant that does so.

use crate::formula::numeric::native::Columns;
use crate::formula::{Expr, Op, Precision, Relation, Test};

const MOST_PARTS: usize = 10;
/// With more variables than this, no test compares two of them.
const MOST_PAIRED: usize = 4;

/// A constant between two neighbouring values of a feature.
#[derive(Clone, Copy)]
pub struct Cut {
    pub limit: f64,
    /// Whether the lower of the two values is the limit itself.
    is_inclusive: bool,
    /// How unwelcome it is to a reader, in digits.
    pub oddness: f64,
}

/// A formula that tests can look at, with the samples in the order of its values.
pub struct Feature {
    pub formula: Expr,
    /// Each sample's index, and the cut before it, if its value is above that of the one before.
    pub order: Vec<(usize, Option<Cut>)>,
    /// The samples at which it is NaN.
    pub unordered: Vec<usize>,
}

impl Feature {
    /// The test that holds on one side of a cut.
    pub fn test(&self, cut: Cut, is_lower: bool) -> Test {
        let relation = match (is_lower, cut.is_inclusive) {
            (true, true) => Relation::AtMost,
            (true, false) => Relation::Below,
            (false, true) => Relation::Above,
            (false, false) => Relation::AtLeast,
        };
        Test { feature: self.formula.clone(), relation, limit: cut.limit }
    }
}

/// The plainest number from `low` to `high`, which are not negative, with its oddness.
fn plainest(low: f64, high: f64, precision: Precision) -> (f64, f64) {
    let high = high.min(precision.largest());
    let decimal = |digits: f64, exponent: i32| {
        precision.round(format!("{digits}e{exponent}").parse().unwrap_or(f64::NAN))
    };
    let fits = |number: &f64| (low..=high).contains(number);
    // Samples are sparse far from 1, so a limit there keeps to landmarks, which leaves a margin.
    let stride = if precision == Precision::Single { 10 } else { 50 };
    let oddness = |number: f64, digits: f64| {
        let exponent = number.log10().abs().round();
        digits
            + exponent / 300.0
            + if exponent > 20.0 && (digits > 0.0 || exponent as i32 % stride != 0) { 12.0 } else { 0.0 }
    };
    if fits(&1.0) {
        return (1.0, 0.0);
    }
    let nearest = if low > 1.0 { low } else { high };
    let exponent = nearest.log10().floor() as i32;
    let landmarks = [0, 1]
        .map(|step| (exponent.div_euclid(stride) + step) * stride)
        .into_iter()
        .filter(|_| exponent.abs() > 20);
    if let Some(power) =
        landmarks.chain([exponent, exponent + 1]).map(|exponent| decimal(1.0, exponent)).find(fits)
    {
        return (power, oddness(power, 0.0));
    }
    let middle = low / 2.0 + high / 2.0;
    let rounded = |digits: usize| precision.round(format!("{middle:.digits$e}").parse().unwrap_or(middle));
    let digits = (0..4).find(|&digits| fits(&rounded(digits))).unwrap_or(17);
    (rounded(digits), oddness(middle, 0.5 + digits as f64))
}

fn cut(low: f64, high: f64, precision: Precision) -> Option<Cut> {
    let (limit, oddness) = match () {
        () if low == high => return None,
        // A test of the sign is plain, but one that parts a zero from the least number above it is not meant.
        () if low <= 0.0 && high >= 0.0 => (0.0, 0.0),
        () if low > 0.0 => plainest(low, high, precision),
        () => Some(plainest(-high, -low, precision)).map(|(limit, oddness)| (-limit, oddness))?,
    };
    Some(Cut { limit, is_inclusive: limit == low, oddness })
}

/// The variables, the formula's smaller parts, their absolute values, and comparisons of two variables.
pub fn features(formula: &Expr, columns: &mut Columns, precision: Precision) -> Vec<Feature> {
    let variables: Vec<_> = formula.variables().into_iter().map(Expr::variable).collect();
    let is_telling = |part: &Expr| {
        let is_monotonic = matches!(
            part.op(),
            Some(Op::Neg | Op::Fabs | Op::Sqrt | Op::Cbrt | Op::Exp | Op::Log | Op::Atan)
        );
        part.size() > 1 && !is_monotonic && part.variables().len() > variables.len().min(2) - 1
    };
    let mut parts: Vec<_> = formula.parts().into_iter().filter(is_telling).collect();
    parts.sort();
    let mut formulas: Vec<_> = variables.iter().cloned().chain(parts.into_iter().take(MOST_PARTS)).collect();
    formulas.extend(formulas.clone().into_iter().map(|part| Expr::apply(Op::Fabs, [part])));
    // These tell where the original cancels or leaves the range, and so where another form can hardly be worse.
    let share = |sum: &Expr| Expr::apply(Op::Fabs, [sum.clone() / sum.operands()[0].clone()]);
    let sums =
        formula.parts().into_iter().rev().filter(|part| part.op().is_some_and(Op::is_sum) && part.size() > 3);
    formulas.extend(sums.take(3).map(|sum| share(&sum)).chain([Expr::apply(Op::Fabs, [formula.clone()])]));
    for (index, one) in variables.iter().enumerate().filter(|_| variables.len() <= MOST_PAIRED) {
        for other in &variables[index + 1..] {
            let [one, other] = [one.clone(), other.clone()];
            formulas.extend([one.clone() - other.clone(), Expr::apply(Op::Fabs, [one / other])]);
        }
    }
    let feature = |formula: Expr| {
        let values = columns.of(&formula);
        let (unordered, mut rows): (Vec<_>, Vec<_>) =
            (0..values.len()).partition(|&row| values[row].is_nan());
        rows.sort_by(|&one, &other| values[one].total_cmp(&values[other]));
        let before = |at: usize| cut(values[rows[at.checked_sub(1)?]], values[rows[at]], precision);
        Feature {
            order: rows.iter().enumerate().map(|(at, &row)| (row, before(at))).collect(),
            formula,
            unordered,
        }
    };
    formulas.into_iter().map(feature).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_has_as_few_digits_as_its_gap_allows() {
        let gaps = [
            (-3.0, 2.0),
            (0.7, 1.2),
            (0.04, 0.3),
            (0.41, 0.47),
            (-6e3, -4.5e3),
            (1e141, 1e160),
            (1e290, f64::INFINITY),
        ];
        let limits = gaps.map(|(low, high)| cut(low, high, Precision::Double).unwrap().limit);
        assert_eq!(limits, [0.0, 1.0, 0.1, 0.44, -5e3, 1e150, 1e300]);
    }
}
