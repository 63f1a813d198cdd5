//! Repeats what a library has computed, with errors, and gives the library's own result the error that follows.

use crate::abi::{PROVENANCE_WORDS, Precision, Reduction, Rule, Site};
use crate::math::Twofold;
use crate::number::Number;
use crate::provenance::{Provenance, Term};
use crate::{shadow, steps};

/// A tracked number is a native value with its error. It is plain data, so that a message can hold it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Tracked {
    pub native: f64,
    pub error: f64,
    provenance: [u32; PROVENANCE_WORDS],
}

/// This is a complex number, or a real one with a zero beside it.
pub type Pair = [Tracked; 2];

impl From<Number> for Tracked {
    fn from(number: Number) -> Self {
        let provenance = number.provenance.unwrap_or_default().words();
        Self { native: number.high, error: number.low + number.error, provenance }
    }
}

impl Tracked {
    pub fn exact(native: f64) -> Self {
        Self { native, ..Self::default() }
    }

    /// `factor` must be a power of two, or the negative of one.
    pub fn scaled(self, factor: f64) -> Self {
        Self { native: self.native * factor, error: self.error * factor, ..self }
    }

    /// Gives the one that is precisely the larger, or the smaller. A NaN loses.
    pub fn extreme(self, other: Self, is_largest: bool) -> Self {
        let gap = (other.native - self.native) + (other.error - self.error);
        if self.native.is_nan() || (if is_largest { gap > 0.0 } else { gap < 0.0 }) { other } else { self }
    }

    fn precise(self) -> Twofold<false> {
        Twofold::tracked([self.native, self.error])
    }

    fn term(self) -> Term {
        Term {
            native: self.native,
            error: self.error,
            provenance: Provenance::from_words(self.provenance).pack(),
        }
    }
}

/// A calculator rounds as one type does, and puts the blame on one site.
#[derive(Clone, Copy)]
pub struct Calculator<'a> {
    pub site: &'a Site,
    pub precision: Precision,
    pub is_complex: bool,
}

impl Calculator<'_> {
    fn with_error(self, rule: Rule, native: f64, error: f64, [x, y]: [Tracked; 2]) -> Tracked {
        let z = Tracked { error: if error.is_finite() { error } else { 0.0 }, ..Tracked::exact(native) };
        if self.site.mode.traced == 0 {
            return z;
        }
        let terms = [z, x, y].map(Tracked::term);
        let provenance = Provenance::unpack(steps::at(self.site, rule, self.precision, &terms));
        Tracked { provenance: provenance.words(), ..z }
    }

    fn rounded(self, rule: Rule, native: f64, precise: Twofold<false>, operands: [Tracked; 2]) -> Tracked {
        let native = if self.precision == Precision::Single { f64::from(native as f32) } else { native };
        self.with_error(rule, native, (precise - native.into()).high, operands)
    }

    pub fn add(self, x: Tracked, y: Tracked) -> Tracked {
        self.rounded(Rule::Add, x.native + y.native, x.precise() + y.precise(), [x, y])
    }

    pub fn multiply(self, x: Tracked, y: Tracked) -> Tracked {
        self.rounded(Rule::Multiply, x.native * y.native, x.precise() * y.precise(), [x, y])
    }

    pub fn divide(self, x: Tracked, y: Tracked) -> Tracked {
        self.rounded(Rule::Divide, x.native / y.native, x.precise() / y.precise(), [x, y])
    }

    pub fn square_root(self, x: Tracked) -> Tracked {
        let root = |x: Twofold<false>| if x.high > 0.0 { x.sqrt() } else { 0.0.into() };
        self.rounded(Rule::Function, root(x.native.into()).high, root(x.precise()), [x, Tracked::default()])
    }

    pub fn sum(self, x: Pair, y: Pair) -> Pair {
        [self.add(x[0], y[0]), if self.is_complex { self.add(x[1], y[1]) } else { x[1] }]
    }

    pub fn product(self, [a, b]: Pair, [c, d]: Pair) -> Pair {
        if !self.is_complex {
            return [self.multiply(a, c), b];
        }
        let times = |x, y| self.multiply(x, y);
        [self.add(times(a, c), times(b, d).scaled(-1.0)), self.add(times(a, d), times(b, c))]
    }

    pub fn combine(self, kind: Reduction, x: Pair, y: Pair) -> Pair {
        match kind {
            Reduction::Sum | Reduction::Norm => self.sum(x, y),
            Reduction::Product => self.product(x, y),
            Reduction::Largest | Reduction::Smallest => {
                [x[0].extreme(y[0], kind == Reduction::Largest), x[1]]
            }
        }
    }

    /// Gives `model` as a number whose native value is that of `actual`.
    fn rebased(self, model: Tracked, actual: Number) -> Number {
        let error = (model.native - actual.high) - actual.low + model.error;
        let result = self.with_error(Rule::Add, actual.high, error, [model, Tracked::default()]);
        let provenance = actual.provenance.map(|_| Provenance::from_words(result.provenance));
        Number { error: result.error, provenance, exact: None, ..actual }
    }

    /// Gives the result that a library has stored at `address` the precise value of `model`.
    ///
    /// # Safety
    /// A number of the calculator's type must be readable there.
    pub unsafe fn settle(self, address: usize, model: Pair) {
        let (mode, size) = (self.site.mode, self.precision.bytes().next_power_of_two());
        for (part, &model) in model.iter().enumerate().take(1 + usize::from(self.is_complex)) {
            let at = address + part * size;
            // SAFETY: passed on to the caller.
            unsafe {
                shadow::write(at, &self.rebased(model, shadow::read_any(at, self.precision, mode)), mode)
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::Mode;

    #[test]
    fn each_rounding_is_kept_as_error() {
        let site = &Site { id: 1, length: 0, mode: Mode::default(), place: 0 };
        let [double, single] = [Precision::Double, Precision::Single].map(|precision| Calculator {
            site,
            precision,
            is_complex: true,
        });
        let absorbed = double.add(Tracked::exact(1e17), Tracked::exact(3.0));
        let left = double.add(absorbed, Tracked::exact(-1e17));
        assert_eq!((left.native, left.error), (0.0, 3.0));
        assert_eq!(single.add(Tracked::exact(16777216.0), Tracked::exact(0.5)).error, 0.5);

        let [real, imaginary] = double.product([left, Tracked::exact(2.0)], [Tracked::exact(5.0); 2]);
        assert_eq!([real.native, real.error, imaginary.native, imaginary.error], [-10.0, 15.0, 10.0, 15.0]);
        assert_eq!(left.extreme(Tracked::exact(1.0), true).error, 3.0);
    }
}
