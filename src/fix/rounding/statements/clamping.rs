//! Takes an argument back into its function's domain, but only from as far as rounding can have moved it.
//! A value that is truly outside still gives a NaN.

use crate::fix::proposal::Proposal;
use crate::fix::results::Method;
use crate::fix::rounding::findings::Finding;
use crate::fix::rounding::lifting::Lifter;
use crate::float::document::Kind;
use crate::formula::{Op, Precision};
use crate::patch::Edit;
use crate::syntax::Node;

pub fn propose<'a>(lifter: &Lifter<'a>, call: &'a Node, finding: &Finding) -> Option<Proposal> {
    let (function, source) = (lifter.function, lifter.function.source);
    let ((op, operands), precision) = (lifter.operation(call)?, Precision::of(call.ty.name)?);
    let argument = finding.other.as_ref().filter(|_| finding.kind == Kind::Nan)?;
    let (ty, precise) = (precision.name(), argument.precise.0);
    // About 64 roundings.
    let slack = if precision == Precision::Single { "1e-5f" } else { "1e-14" };
    let (name, remark, parameters, body, edits) = match op {
        Op::Asin | Op::Acos if precise.abs() <= 1.0 && argument.native.0.abs() > 1.0 => {
            let name = source.new_name(&format!("within_one_{ty}").replace("_double", ""));
            let body = vec![
                format!("if (x > 1 && x < 1 + {slack}) return 1;"),
                format!("if (x < -1 && x > -1 - {slack}) return -1;"),
                "return x;".into(),
            ];
            let range = &operands[0].range;
            let edits =
                vec![Edit::insertion(range.start, format!("{name}(")), Edit::insertion(range.end, ")")];
            (
                name,
                "Rounding can take a sine or a cosine just beyond 1 or -1.",
                format!("{ty} x"),
                body,
                edits,
            )
        }
        Op::Sqrt if precise >= 0.0 && argument.native.0 < 0.0 => {
            let held =
                function.variable(operands[0]).and_then(|variable| function.definition(variable, call));
            let difference = held.map_or(operands[0], |definition| definition.value).bare();
            let (_, terms) =
                lifter.operation(difference).filter(|(op, _)| *op == Op::Sub && difference.ty.name == ty)?;
            let name = source.new_name(&format!("excess_{ty}").replace("_double", ""));
            let body = vec![format!("return a < b && b - a < {slack} * (b < 0 ? -b : b) ? 0 : a - b;")];
            let text = format!("{name}({}, {})", source.spelling(terms[0])?, source.spelling(terms[1])?);
            let edits = vec![Edit::new(difference.range.clone(), text)];
            (
                name,
                "Computes a - b, but gives 0 where only rounding has made that negative.",
                format!("{ty} a, {ty} b"),
                body,
                edits,
            )
        }
        _ => return None,
    };
    // The first function that could need the helper gets it, so that all repairs of a file share one.
    let is_kin = |other: Op| other == op || op != Op::Sqrt && matches!(other, Op::Asin | Op::Acos);
    let first = source
        .functions()
        .find(|other| other.nodes.iter().any(|node| other.libm_call(node).is_some_and(is_kin)))?;
    let body: Vec<_> = body.iter().map(|line| first.layout().indent + line).collect();
    let helper = first.helper(remark, &format!("{ty} {name}({parameters})"), &body);
    let description = format!("keep the argument of `{}` within its domain", call.name);
    Proposal::new(Method::Clamp, description, source, call.range.start, [vec![helper], edits].concat())
}
