//! What libm's functions give for precise arguments.

mod addresses;
mod glibc;
mod kernels;
mod segments;
mod twofold;

pub use addresses::{is_followed, math_code};
pub use glibc::{complex_residual, in_double, in_quad};
pub use segments::Tables;
pub use twofold::Twofold;

use crate::abi::Math;

/// The error of `native`, which libm gave for two `double`s, each passed with its error.
/// If `native` is not finite, this is the precise result instead.
#[inline(always)]
pub fn residual(
    tables: &Tables,
    has_fma: bool,
    function: Math,
    native: f64,
    x: [f64; 2],
    y: [f64; 2],
) -> f64 {
    // With plain numbers as parameters, each of these jumps to the next, and the shortcut needs no stack.
    #[target_feature(enable = "fma")]
    fn usual(tables: &Tables, function: Math, native: f64, x: f64, dx: f64, y: f64, dy: f64) -> f64 {
        match tables.shortcut(function, x, dx) {
            Some(precise) => error_of(function, native, precise),
            None => unusual(tables, function, native, x, dx, y, dy),
        }
    }
    #[target_feature(enable = "fma")]
    #[inline(never)]
    fn unusual(tables: &Tables, function: Math, native: f64, x: f64, dx: f64, y: f64, dy: f64) -> f64 {
        residual_from::<true>(tables, function, native, [x, dx], [y, dy])
    }
    #[inline(never)]
    fn without_fma(tables: &Tables, function: Math, native: f64, x: f64, dx: f64, y: f64, dy: f64) -> f64 {
        residual_from::<false>(tables, function, native, [x, dx], [y, dy])
    }
    if has_fma {
        // SAFETY: the CPU has the feature.
        unsafe { usual(tables, function, native, x[0], x[1], y[0], y[1]) }
    } else {
        without_fma(tables, function, native, x[0], x[1], y[0], y[1])
    }
}

#[inline(always)]
fn residual_from<const FMA: bool>(
    tables: &Tables,
    function: Math,
    native: f64,
    x: [f64; 2],
    y: [f64; 2],
) -> f64 {
    // An argument always takes the same way, so that its shadow does not depend on what ran before.
    if FMA && kernels::is_direct(function, x[0]) {
        tables.prepare(function, x[0]);
        if let Some(precise) = tables.shortcut(function, x[0], x[1]) {
            return error_of(function, native, precise);
        }
    }
    let (x, y) = (Twofold::<FMA>::tracked(x), Twofold::tracked(y));
    let precise = match kernels::evaluate(tables, function, x, y) {
        Some(precise) => precise,
        None => glibc::in_twofold(function, x, y),
    };
    error_of(function, native, precise)
}

#[inline(always)]
fn error_of<const FMA: bool>(function: Math, native: f64, precise: Twofold<FMA>) -> f64 {
    if !native.is_finite() {
        return precise.high;
    }
    let error = (precise.high - native) + precise.low;
    // These have exact results, such as log10(1000), which the tables' own error must not disturb.
    let may_be_exact = matches!(
        function,
        Math::Pow
            | Math::Exp2
            | Math::Exp10
            | Math::Log2
            | Math::Log10
            | Math::Cbrt
            | Math::Tgamma
            | Math::Hypot
    );
    if !error.is_finite() || may_be_exact && error.abs() < native.abs() * 1e-22 { 0.0 } else { error }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::sync::LazyLock;

    // SAFETY: all zeros is a set of empty tables.
    static TABLES: LazyLock<Box<Tables>> = LazyLock::new(|| unsafe { Box::new_zeroed().assume_init() });

    fn assert_matches_quad<const FMA: bool>(function: Math, x: [f64; 2], y: [f64; 2]) {
        let direct = (FMA && kernels::is_direct(function, x[0])).then(|| {
            TABLES.prepare(function, x[0]);
            TABLES.shortcut(function, x[0], x[1]).map(|got| Twofold::new(got.high, got.low))
        });
        let (x, y) = (Twofold::<FMA>::tracked(x), Twofold::tracked(y));
        let expected = glibc::in_twofold(function, x, y);
        for got in kernels::evaluate(&TABLES, function, x, y).into_iter().chain(direct.flatten()) {
            let error = ((got.high - expected.high) + (got.low - expected.low)).abs();
            assert!(
                error <= expected.high.abs() * 2f64.powi(-69),
                "{function:?}({x:?}, {y:?}) is off by {error:e}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn kernels_agree_with_quad_precision(
            fraction in -2.0..2.0f64, scale in -45..22, error in -1e-16..1e-16f64, y in -30.0..30.0f64,
        ) {
            let x = fraction * 2f64.powi(scale);
            for &function in Math::ALL.iter().take_while(|&&function| function <= Math::Hypot) {
                assert_matches_quad::<false>(function, [x, x * error], [y, y * error]);
                if is_x86_feature_detected!("fma") {
                    assert_matches_quad::<true>(function, [x, x * error], [y, y * error]);
                }
            }
        }
    }

    #[test]
    fn the_common_functions_avoid_quad_precision() {
        use Math::*;
        for function in [Exp, Log, Sin, Cos, Tan, Pow, Erfc, Tanh, Atan, Atan2, Hypot, Log10, Lgamma] {
            let (x, y) = (Twofold::<false>::from(0.7), Twofold::from(2.5));
            assert!(kernels::evaluate(&TABLES, function, x, y).is_some(), "{function:?}");
        }
    }

    #[test]
    fn ordinary_arguments_take_the_shortcut() {
        for function in [Math::Exp, Math::Log, Math::Sin, Math::Erfc, Math::Tanh] {
            TABLES.prepare(function, 0.7);
            assert!(TABLES.shortcut(function, 0.7, 1e-15).is_some(), "{function:?}");
            assert!(TABLES.shortcut(function, 0.7, 1e-3).is_none(), "{function:?}");
        }
    }

    #[test]
    fn exact_results_have_no_error_and_tiny_errors_survive() {
        let residual =
            |function, native, x, y| residual_from::<false>(&TABLES, function, native, [x, 0.0], [y, 0.0]);
        assert_eq!(residual(Math::Pow, 100.0, 10.0, 2.0), 0.0);
        assert_eq!(residual(Math::Log10, 3.0, 1000.0, 0.0), 0.0);
        assert_eq!(residual(Math::Log, 0.0, 1.0, 0.0), 0.0);
        assert!((residual(Math::Cos, 1.0, 1e-11, 0.0) / -5e-23 - 1.0).abs() < 1e-6);
        assert!((residual(Math::Cos, 1.0, 1e-22, 0.0) / -5e-45 - 1.0).abs() < 1e-6);
        assert_eq!(residual(Math::Exp, 1.0, 1e-40, 0.0), 1e-40);
        let has_fma = is_x86_feature_detected!("fma");
        assert_eq!(super::residual(&TABLES, has_fma, Math::Log, 0.0, [1.0, 1e-40], [0.0; 2]), 1e-40);
    }
}
