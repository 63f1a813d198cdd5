//! Finds a rewritten expression for a finding's help, from the text of the line at which the error grows.

use crate::float::findings::finding::{Finding, Kind, Role, Type};
use crate::formula::text::{Language, Notation, Operand, formulas_in};
use crate::formula::{self, Expr, Mpfr, Op, Precision};
use crate::toolchain;

/// Only so many findings get a search, so that it takes a moment however many there are.
const MOST_FINDINGS: usize = 5;

fn language(file: &str, line: &str) -> Language {
    match toolchain::Language::of_file(file.as_ref()) {
        toolchain::Language::Rust => Language::Rust,
        toolchain::Language::Fortran => Language::Fortran,
        _ if line.contains("std::") => Language::Cxx,
        _ => Language::C,
    }
}

fn rewritten(finding: &Finding) -> Option<String> {
    let cause = finding.causes.iter().find(|cause| matches!(cause.role, Role::Amplified | Role::Underflowed));
    let (place, operands) = match cause {
        Some(cause) => (&cause.place, cause.operands.map(|operand| operand.0)),
        None if finding.kind == Kind::Nan && finding.native.0.is_infinite() => {
            (&finding.place, [f64::NAN; 2])
        }
        None => return None,
    };
    let precision = match finding.ty {
        Type::Float => Precision::Single,
        Type::Double => Precision::Double,
        Type::LongDouble => return None,
    };
    let (line, column) = (place.source.as_ref()?, (place.column as usize).saturating_sub(1));
    let (language, formulas) = (language(&place.file, line), formulas_in(line));
    // Fortran and Rust give the column at which a statement or an expression starts, and not the operator's.
    let is_candidate = |(at, part): &&(usize, Expr)| match language {
        Language::C | Language::Cxx => *at == column,
        _ => *at >= column && part.op().is_some_and(|op| op.is_sum() || op == Op::Log),
    };
    formulas.iter().find_map(|found| {
        let mut parts = found.operations.iter().filter(is_candidate).rev().take(3);
        let form = parts.find_map(|(_, part)| {
            formula::hint(Mpfr::load().ok()?, &found.formula, part, operands, precision)
        })?;
        let operand = |(index, name): (usize, &String)| Operand {
            formula: Expr::variable(index),
            text: name.clone(),
            is_foreign: false,
        };
        // Which names are integers cannot be told from the line, so every number is a real one.
        let notation = Notation {
            language,
            precision,
            operands: found.names.iter().enumerate().map(operand).collect(),
            has_bare_integers: false,
        };
        let proof = if matches!(language, Language::C | Language::Cxx) {
            "; `errflow fix` makes and proves a patch"
        } else {
            ""
        };
        Some(format!("try `{}` in place of `{}`{proof}", notation.write(&form), &line[found.range.clone()]))
    })
}

/// Gives the first findings a rewritten expression, where one is found.
pub fn add_to(findings: &mut [Finding]) {
    for finding in findings
        .iter_mut()
        .filter(|finding| !finding.is_note() && finding.suppressed.is_none())
        .take(MOST_FINDINGS)
    {
        finding.rewrite = rewritten(finding);
    }
}
