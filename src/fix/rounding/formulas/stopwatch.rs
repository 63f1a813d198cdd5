//! Compiles a new formula by itself, to see that its text means what the search has tried, and to time it.

use crate::failure::{OrCannot, Result};
use crate::formula::text::{Language, Layout, Notation, Operand, function_body};
use crate::formula::{Expr, Improvement, Piecewise, Precision};
use crate::subject::Harness;
use crate::toolchain::Toolset;
use std::ffi::OsString;
use std::fs;

const RUNTIME: &str = include_str!("../../../../runtime/fix/stopwatch.c");

/// How many times as long the new form takes. It is `None` if the compiled text gives other values.
pub fn time_ratio(
    harness: &Harness,
    formula: &Expr,
    precision: Precision,
    found: &Improvement,
) -> Result<Option<f64>> {
    let (width, ty) = (found.tried[0].len(), precision.name());
    let operand =
        |index| Operand { formula: Expr::variable(index), text: format!("x[{index}]"), is_foreign: false };
    let notation = Notation {
        language: Language::C,
        precision,
        operands: (0..width).map(operand).collect(),
        has_bare_integers: true,
    };
    let function = |name: &str, form: &Piecewise| {
        let body =
            function_body(form, &notation, &Layout { indent: " ".into(), width: usize::MAX }).join("\n");
        format!("static real {name}(const real *x) {{\n{body}\n}}\n")
    };
    let [before, after] =
        [function("before", &Piecewise::Plain(formula.clone())), function("after", &found.form)];
    let header = format!("#include <math.h>\n#define WIDTH {width}\ntypedef {ty} real;\n{before}{after}");
    let (folder, points) = (harness.new_folder()?, found.tried.concat());
    let files = [
        ("formulas.h", header.as_bytes()),
        ("stopwatch.c", RUNTIME.as_bytes()),
        ("points", bytemuck::cast_slice(&points)),
    ];
    for (name, bytes) in files {
        fs::write(folder.join(name), bytes).or_cannot("write to", &folder)?;
    }
    let (toolset, flags) =
        (Toolset::native_clang()?, ["-O2", "-ffp-contract=off", "stopwatch.c", "-lm", "-o", "stopwatch"]);
    harness.tool(
        &Vec::from_iter(toolset.cc.iter().map(OsString::from).chain(flags.map(OsString::from))),
        &folder,
    )?;
    let counts = [found.tried.len(), found.typical].map(|count| OsString::from(count.to_string()));
    let printed = harness
        .tool(&[&[folder.join("stopwatch").into(), "points".into()], &counts[..]].concat(), &folder)?;
    let numbers: Vec<f64> =
        String::from_utf8_lossy(&printed).lines().map(|line| line.parse().unwrap_or(f64::NAN)).collect();
    // The compiler may compute `pow(x, 2)` and its like by itself, and so differ in the last bit of a part.
    let differs = |(point, value): &(&Vec<f64>, &f64)| {
        found.form.form_at(point, precision) != formula
            && precision.wrong_bits(**value, found.form.evaluate(point, precision)) > 3.0
    };
    let is_faithful = numbers.len() == found.tried.len() + 1
        && !found.tried.iter().zip(&numbers).any(|pair| differs(&pair));
    Ok(numbers.last().copied().filter(|_| is_faithful))
}
