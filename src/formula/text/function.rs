//! Writes a formula with branches as the statements of a C function.

use super::{Notation, Operand};
use crate::formula::{Expr, Op, Piecewise, Term};

/// How the user's file is laid out.
#[derive(Clone)]
pub struct Layout {
    /// One level of indentation.
    pub indent: String,
    pub width: usize,
}

impl Layout {
    /// Breaks a long statement before an operator late in the line, the outermost and loosest there.
    pub fn wrap(&self, depth: usize, statement: &str) -> Vec<String> {
        let (mut lines, mut rest, mut margin) = (Vec::new(), statement, self.indent.repeat(depth));
        loop {
            let room = self.width.saturating_sub(margin.replace('\t', "    ").len()).max(20);
            let head = rest.get(..room).filter(|_| rest.len() > room).unwrap_or_default();
            let nesting = |at: usize| {
                head[..at].matches('(').count() as isize - head[..at].matches(')').count() as isize
            };
            let signs = [" && ", " || ", " + ", " - ", " * ", " / "].into_iter().zip(0..);
            let places =
                signs.flat_map(|(sign, rank)| head.match_indices(sign).map(move |(at, _)| (at, rank / 2)));
            let best = places
                .filter(|(at, _)| *at > room / 2)
                .min_by_key(|&(at, rank)| (nesting(at), rank, room - at));
            let Some((at, _)) = best else { break };
            lines.push(format!("{margin}{}", &rest[..at]));
            (rest, margin) = (&rest[at + 1..], self.indent.repeat(depth + 1));
        }
        lines.push(format!("{margin}{rest}"));
        lines
    }
}

/// The statements that return one form. What it repeats gets a name first.
fn returning(form: &Expr, notation: &Notation, layout: &Layout, depth: usize) -> Vec<String> {
    let (mut notation, mut lines) = (notation.clone(), Vec::new());
    let mut shared: Vec<Expr> = Vec::new();
    for part in form.parts().into_iter().rev().filter(|part| part.size() > 1 && !part.variables().is_empty())
    {
        // A part that stands only within another shared one is written once already.
        let within: usize = shared.iter().map(|outer| (form.count(outer) - 1) * outer.count(&part)).sum();
        let uses = form.count(&part).saturating_sub(within);
        if uses > 1 && (uses > 2 || part.time() > 4 || part.size() > 5) && part.op() != Some(Op::Neg) {
            shared.push(part);
        }
    }
    for part in shared.into_iter().rev() {
        let square = match part.operands() {
            [left, right]
                if part.op() == Some(Op::Mul)
                    && left == right
                    && matches!(left.term(), Term::Variable(_)) =>
            {
                Some(format!("{}2", notation.write(left)))
                    .filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'))
            }
            _ => None,
        };
        let names = square
            .into_iter()
            .chain(["t", "u", "v", "w"].map(String::from))
            .chain((1..).map(|number| format!("t{number}")));
        let is_free = |name: &String| notation.operands.iter().all(|operand| operand.text != *name);
        let name = names.into_iter().find(is_free).unwrap_or_default();
        lines.extend(layout.wrap(
            depth,
            &format!("const {} {name} = {};", notation.precision.name(), notation.write(&part)),
        ));
        notation.operands.push(Operand { formula: part, text: name, is_foreign: false });
    }
    lines.extend(layout.wrap(depth, &format!("return {};", notation.write(form))));
    lines
}

fn statements(
    form: &Piecewise,
    notation: &Notation,
    layout: &Layout,
    depth: usize,
    is_first: bool,
) -> Vec<String> {
    let margin = layout.indent.repeat(depth);
    if let Piecewise::Plain(form) = form {
        let lines = returning(form, notation, layout, depth);
        // Old C allows a declaration only at the start of a block.
        if is_first || lines[0].trim_start().starts_with("return") {
            return lines;
        }
        return [
            vec![format!("{margin}else {{")],
            returning(form, notation, layout, depth + 1),
            vec![format!("{margin}}}")],
        ]
        .concat();
    }
    let (condition, then, otherwise) = notation.condition(form);
    let (mut lines, inner) = (
        layout.wrap(depth, &format!("if ({condition})")),
        statements(then, notation, layout, depth + 1, true),
    );
    let mut rest = statements(otherwise, notation, layout, depth, false);
    if inner.len() + lines.len() > 2 || rest[0].trim_start().starts_with("else") {
        lines.iter_mut().rev().take(1).for_each(|line| *line += " {");
        let end = if rest[0].trim_start().starts_with("else") {
            format!(" {}", rest.remove(0).trim_start())
        } else {
            String::new()
        };
        rest.insert(0, format!("{margin}}}{end}"));
    }
    [lines, inner, rest].concat()
}

/// The lines between the function's braces.
pub fn function_body(form: &Piecewise, notation: &Notation, layout: &Layout) -> Vec<String> {
    statements(form, notation, layout, 1, true)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::text::{Language, template};
    use crate::formula::{Precision, Relation, Test};

    #[test]
    fn guards_are_joined_and_a_repeated_call_gets_a_name() {
        let [new, old] = ["sin(a) * sin(a)", "1 - a"].map(|text| Piecewise::Plain(template(text)));
        let test = |relation, limit| Test { feature: Expr::variable(0), relation, limit };
        let inner = Piecewise::branch(test(Relation::Below, 1e150), new, old.clone());
        let form = Piecewise::branch(test(Relation::Above, 0.0), inner, old);
        let operands = vec![Operand { formula: Expr::variable(0), text: "t".into(), is_foreign: false }];
        let notation = Notation {
            language: Language::C,
            precision: Precision::Double,
            operands,
            has_bare_integers: true,
        };
        let lines = function_body(&form, &notation, &Layout { indent: "\t".into(), width: 80 });
        let expected = "\tif (t > 0 && t < 1e150) {\n\t\tconst double u = sin(t);\n\t\treturn u * u;\n\t}\n\treturn 1 - t;";
        assert_eq!(lines.join("\n"), expected);
    }
}
