//! What to do about a finding. A formula is named only if the causes' operands fit it. This file is pure.

use crate::float::choices::Engine;
use crate::float::findings::finding::{Cause, Experiment, Finding, Kind, Role, Type, Verdict};

fn is_near(value: f64, other: f64) -> bool {
    (value - other).abs() <= other.abs() / 100.0
}

fn has(cause: &Cause, role: Role, operations: &[&str]) -> bool {
    cause.role == role && operations.contains(&&*cause.place.operation)
}

/// Advises on the operation that made the error grow most, given where the error was born.
fn rewrite(causes: &[Cause]) -> Option<&'static str> {
    let grown = causes.iter().find(|cause| cause.role != Role::Born)?;
    let born = causes.iter().find(|cause| cause.role == Role::Born);
    let is_sum = |role| has(grown, role, &["add", "subtract", "multiply-add"]);
    let terms = grown.operands.map(|operand| operand.0.abs());
    // The function's result must be one of the terms that cancel.
    let cancels = |operation, function: fn(f64) -> f64| {
        let born = born.filter(|born| {
            has(born, Role::Born, &[operation]) && born.place.function == grown.place.function
        });
        born.is_some_and(|born| is_near(terms[0], function(born.operands[0].0).abs()))
    };
    Some(match () {
        () if is_sum(Role::Accumulated) => {
            "accumulate in a wider type, in pairs, or with compensated (Kahan) summation"
        }
        () if grown.role == Role::Underflowed => {
            "scale the operands first, as hypot does, or work with their logarithms"
        }
        () if has(grown, Role::Amplified, &["log"]) && is_near(terms[0], 1.0) => {
            "for an argument near 1, use log1p(x) and never form 1 + x"
        }
        () if !is_sum(Role::Amplified) => return None,
        () if terms.contains(&1.0) && cancels("exp", f64::exp) => {
            "for exp(x) - 1 with a small x, use expm1(x)"
        }
        () if terms.contains(&1.0) && cancels("cos", f64::cos) => {
            "for 1 - cos(x) with a small x, use 2 * sin(x/2) * sin(x/2)"
        }
        () if cancels("sqrt", f64::sqrt) => {
            "multiply by the conjugate: sqrt(a) - b is (a - b*b) / (sqrt(a) + b)"
        }
        () => {
            "rearrange the formula so that it does not subtract nearly equal values, or compute them in a wider type"
        }
    })
}

pub fn help(finding: &Finding, engine: Engine) -> Option<&str> {
    let experiment = finding.effect.as_ref().map(|effect| effect.experiment);
    let is_in_doubt = finding.verdict == Verdict::Unreliable
        || finding.doubt.is_some() && finding.causes.iter().all(|cause| cause.role != Role::Disturbed);
    let is_slight = finding.max_relative_error.0 < if finding.ty == Type::Float { 1e-4 } else { 1e-8 };
    Some(match finding.kind {
        _ if finding.verdict == Verdict::Unsure && engine == Engine::Random => {
            "the fast engine finds where it is made"
        }
        _ if finding.verdict == Verdict::Unsure => {
            "a traced run can tell: leave out --no-trace, or build with ERRFLOW_TRACE=1"
        }
        _ if experiment == Some(Experiment::FastMath) => {
            "compile this code without those flags; `errflow matrix` finds the line that they change"
        }
        _ if finding.verdict == Verdict::Unreliable && experiment.is_some() => {
            "`--bits 1200` can tell the precise value"
        }
        _ if finding.is_note() && finding.verdict != Verdict::Unreliable && finding.kind != Kind::Nan => {
            return None;
        }
        _ if is_in_doubt && engine == Engine::Mpfr => "a larger `--bits` can tell the precise value",
        _ if is_in_doubt && engine == Engine::Fast => "`--engine mpfr` can tell the precise value",
        Kind::Nan if finding.is_note() && finding.native.0.is_infinite() && engine == Engine::Fast => {
            "`--engine mpfr` follows the precise value through an overflow"
        }
        _ if finding.is_note() => return None,
        _ if finding.rewrite.is_some() && !(finding.is_flip() && is_slight) => finding.rewrite.as_deref()?,
        Kind::Nan if finding.verdict == Verdict::Escaped => {
            "check the operands before this operation, or its result after it"
        }
        Kind::Branch if is_slight => {
            "compare with a tolerance or count in integers; if either way will do, add `// errflow: ignore`"
        }
        Kind::Conversion if is_slight => {
            "round to the nearest or compute in integers; if either result will do, add `// errflow: ignore`"
        }
        _ => rewrite(&finding.causes)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::findings::finding::Place;
    use crate::report::Real;

    fn advice(causes: [(Role, &str, [f64; 2]); 2]) -> &'static str {
        let cause = |(role, operation, operands): (Role, &str, [f64; 2])| Cause {
            place: Place { operation: operation.into(), ..Place::default() },
            role,
            bits: 9,
            operands: operands.map(Real),
        };
        rewrite(&causes.map(cause)).unwrap_or_default()
    }

    #[test]
    fn a_formula_is_named_only_if_its_operands_fit() {
        let with_exp =
            |terms, x| advice([(Role::Amplified, "subtract", terms), (Role::Born, "exp", [x, 0.0])]);
        assert!(with_exp([1.0000001, 1.0], 1e-7).contains("expm1"));
        assert!(with_exp([7.389, 7.389], 2.0).starts_with("rearrange"));
        let with_root =
            |terms| advice([(Role::Amplified, "subtract", terms), (Role::Born, "sqrt", [16.0, 0.0])]);
        assert!(with_root([4.0, 4.0]).contains("conjugate") && !with_root([9e5, 9e5]).contains("conjugate"));
        assert_eq!(advice([(Role::Accumulated, "multiply", [1.0; 2]), (Role::Born, "add", [1.0; 2])]), "");
    }
}
