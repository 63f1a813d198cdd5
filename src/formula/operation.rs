//! The operations that a formula can hold.

/// Declares [`Op`], with each variant's name in C, its number of operands and its time.
macro_rules! operations {
    ($($op:ident $name:literal $arity:literal $time:literal,)*) => {
        /// An arithmetic operator, or a function of libm.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op { $($op),* }

        impl Op {
            pub const ALL: &[Self] = &[$(Self::$op),*];

            pub fn name(self) -> &'static str { match self { $(Self::$op => $name),* } }

            pub fn arity(self) -> usize { match self { $(Self::$op => $arity),* } }

            /// Roughly how many additions take as long.
            pub fn time(self) -> u32 { match self { $(Self::$op => $time),* } }
        }
    };
}

operations! {
    Add "+" 2 1, Sub "-" 2 1, Mul "*" 2 1, Div "/" 2 3, Neg "-" 1 0,
    Fabs "fabs" 1 1, Sqrt "sqrt" 1 4, Cbrt "cbrt" 1 25,
    Exp "exp" 1 12, Expm1 "expm1" 1 15, Exp2 "exp2" 1 12,
    Log "log" 1 12, Log1p "log1p" 1 15, Log2 "log2" 1 12, Log10 "log10" 1 16,
    Sin "sin" 1 15, Cos "cos" 1 15, Tan "tan" 1 20, Asin "asin" 1 18, Acos "acos" 1 18, Atan "atan" 1 16,
    Sinh "sinh" 1 22, Cosh "cosh" 1 20, Tanh "tanh" 1 22, Asinh "asinh" 1 25, Acosh "acosh" 1 25,
    Atanh "atanh" 1 25, Erf "erf" 1 20, Erfc "erfc" 1 25,
    Pow "pow" 2 30, Hypot "hypot" 2 16, Atan2 "atan2" 2 32, Fmin "fmin" 2 4, Fmax "fmax" 2 4,
    Copysign "copysign" 2 1, Fma "fma" 3 8,
}

impl Op {
    pub fn is_function(self) -> bool {
        self > Self::Neg
    }

    /// Whether it is defined everywhere, and takes polynomials to a polynomial.
    pub fn is_ring(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Neg | Self::Fma)
    }

    pub fn is_sum(self) -> bool {
        matches!(self, Self::Add | Self::Sub)
    }

    pub fn binary(symbol: &str) -> Option<Self> {
        [Self::Add, Self::Sub, Self::Mul, Self::Div].into_iter().find(|op| op.name() == symbol)
    }

    /// The function of libm with this name, in its version for any type.
    pub fn function(name: &str) -> Option<Self> {
        let find = |name: &str| Self::ALL.iter().copied().find(|op| op.is_function() && op.name() == name);
        find(name).or_else(|| find(name.strip_suffix(['f', 'l'])?)).or((name == "abs").then_some(Self::Fabs))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suffix_for_the_type_is_not_part_of_a_name() {
        let found = ["erf", "erff", "sqrtl", "printf", "+"].map(Op::function);
        assert_eq!(found, [Some(Op::Erf), Some(Op::Erf), Some(Op::Sqrt), None, None]);
    }
}
