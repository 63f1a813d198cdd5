//! Terms as people write them. A long part that occurs twice gets a name, so the text grows as the graph does.

use super::{NONE, Symbol, Term, Terms, symbol};
use crate::approx::abi::{Kind, Node, Op};
use crate::approx::recording::inputs::Inputs;
use crate::approx::recording::table::{SiteId, Table};
use crate::approx::replay::operation::Function;
use std::collections::HashMap;

/// In bytes: a part is repeated up to the first length, and stands inline up to the second.
const SHORT: usize = 32;
const LONG: usize = 200;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Logic,
    Comparison,
    Sum,
    Product,
    Sign,
    Power,
    Atom,
}

/// What the symbols and the callees in an expression are called.
pub struct Names<'a> {
    pub inputs: &'a Inputs,
    pub table: &'a Table,
}

impl Names<'_> {
    pub fn symbol(&self, symbol: Symbol) -> String {
        match symbol {
            Symbol::Input(ordinal) => self.inputs.name(ordinal),
            Symbol::Error(source) => format!("e_{}", self.inputs.sources[source]),
        }
    }

    pub fn callee(&self, node: &Node<Term>) -> &str {
        Some(&*self.table.site(SiteId(node.site)).callee).filter(|name| !name.is_empty()).unwrap_or("unknown")
    }
}

fn number(node: &Node<Term>) -> String {
    let number = node.number();
    match node.kind() {
        Kind::Truth => (node.value != 0).to_string(),
        kind if !kind.is_real() => (node.value as i64).to_string(),
        _ if number != 0.0 && !(1e-5..1e15).contains(&number.abs()) => format!("{number:e}").to_lowercase(),
        Kind::F32 => (number as f32).to_string(),
        _ => number.to_string(),
    }
}

struct Writer<'a> {
    terms: &'a Terms,
    names: &'a Names<'a>,
    written: HashMap<Term, (String, Binding)>,
}

impl Writer<'_> {
    fn operand(&self, term: Term, least: Binding) -> String {
        match self.written.get(&term) {
            Some((text, binding)) if *binding < least => format!("({text})"),
            other => other.map(|(text, _)| text.clone()).unwrap_or_default(),
        }
    }

    fn comparison(&self, node: &Node<Term>, holds: bool) -> Option<(String, Binding)> {
        // Each with its mirror image, and then the same for its opposite.
        let signs = match node.op() {
            Op::Equal => ["==", "==", "!=", "!="],
            Op::Unequal => ["!=", "!=", "==", "=="],
            Op::Less | Op::UnsignedLess => ["<", ">", ">=", "<="],
            Op::LessOrEqual | Op::UnsignedLessOrEqual => ["<=", ">=", ">", "<"],
            _ => return None,
        };
        let is_mirrored = self.terms[node.a].op() == Op::Constant;
        let [left, right] = if is_mirrored { [node.b, node.a] } else { [node.a, node.b] }
            .map(|term| self.operand(term, Binding::Sum));
        Some((
            format!("{left} {} {right}", signs[usize::from(is_mirrored) + 2 * usize::from(!holds)]),
            Binding::Comparison,
        ))
    }

    fn write(&self, node: &Node<Term>) -> (String, Binding) {
        use Binding::*;
        let infix = |sign: &str, binding, left, right| {
            (format!("{}{sign}{}", self.operand(node.a, left), self.operand(node.b, right)), binding)
        };
        let call = |name: &str, operands: &[Term]| {
            let operands: Vec<_> = operands
                .iter()
                .filter(|&&term| term != NONE)
                .map(|&term| self.operand(term, Logic))
                .collect();
            (format!("{name}({})", operands.join(", ")), Atom)
        };
        let (kind, from, inner) = (node.kind(), node.operand_kind(), &self.terms[node.a]);
        if let Some(text) = symbol(node)
            .map(|symbol| (self.names.symbol(symbol), Atom))
            .or_else(|| self.comparison(node, true))
        {
            return text;
        }
        match node.op() {
            Op::Constant => (number(node), if node.number() < 0.0 { Sum } else { Atom }),
            Op::Add => infix(" + ", Sum, Sum, Product),
            Op::Sub => infix(" - ", Sum, Sum, Product),
            Op::Mul if node.a == node.b => (format!("{}^2", self.operand(node.a, Atom)), Power),
            Op::Mul => {
                infix("*", Product, Product, if self.terms[node.b].op() == Op::Mul { Product } else { Power })
            }
            Op::Div if kind.is_real() => infix("/", Product, Product, Power),
            Op::Div | Op::UnsignedDiv => (format!("trunc({})", infix("/", Product, Product, Power).0), Atom),
            Op::Rem | Op::UnsignedRem => infix(" % ", Product, Product, Power),
            Op::Neg => (format!("-{}", self.operand(node.a, Power)), Sign),
            Op::Xor if kind == Kind::Truth && self.terms.is(node.b, 1.0) => self
                .comparison(inner, false)
                .unwrap_or_else(|| (format!("!{}", self.operand(node.a, Atom)), Sign)),
            Op::And if kind == Kind::Truth => infix(" && ", Logic, Logic, Comparison),
            Op::And => infix(" & ", Logic, Sign, Sign),
            Op::Or => infix(" | ", Logic, Sign, Sign),
            Op::ShiftLeft => infix(" << ", Logic, Sign, Sign),
            Op::ShiftRight | Op::UnsignedShiftRight => infix(" >> ", Logic, Sign, Sign),
            Op::Math if Function::of(node).name == "pow" => infix("^", Power, Atom, Atom),
            Op::Math => call(Function::of(node).name, &[node.a, node.b]),
            Op::Convert | Op::UnsignedConvert
                if !kind.is_real()
                    && from.is_real()
                    && !(inner.op() == Op::Math && Function::of(inner).name == "round") =>
            {
                call("trunc", &[node.a])
            }
            Op::Convert if !from.is_real() && kind < from => call(&format!("int{}", kind.bits()), &[node.a]),
            Op::Convert | Op::UnsignedConvert => self.written[&node.a].clone(),
            Op::Argument if node.b != NONE => {
                (format!("{}, {}", self.operand(node.b, Logic), self.operand(node.a, Logic)), Logic)
            }
            Op::Argument => self.written[&node.a].clone(),
            Op::Foreign => call(self.names.callee(node), &[node.a]),
            Op::Xor => call("xor", &[node.a, node.b]),
            _ => call("bits", &[node.a]),
        }
    }
}

/// Each root's text, and the definitions of the parts that they name.
pub fn write(terms: &Terms, roots: &[Term], names: &Names) -> (Vec<String>, Vec<String>) {
    let (all, mut uses) = (terms.under(roots.iter().copied()), HashMap::<Term, u32>::new());
    for node in all.iter().map(|&term| &terms[term]) {
        [node.a, if node.b == node.a { NONE } else { node.b }]
            .into_iter()
            .for_each(|operand| *uses.entry(operand).or_default() += 1);
    }
    let (mut writer, mut definitions) = (Writer { terms, names, written: HashMap::new() }, Vec::new());
    for term in all {
        let ((mut text, mut binding), uses) =
            (writer.write(&terms[term]), uses.get(&term).copied().unwrap_or(0));
        let is_long = uses > 1 && text.len() > SHORT || uses > 0 && text.len() > LONG;
        if is_long
            && !matches!(terms[term].op(), Op::Argument | Op::Input)
            && terms[term].kind() != Kind::Truth
        {
            let name = format!("t{}", definitions.len() + 1);
            definitions.push(format!("{name} = {text}"));
            (text, binding) = (name, Binding::Atom);
        }
        writer.written.insert(term, (text, binding));
    }
    (roots.iter().map(|&root| writer.operand(root, Binding::Logic)).collect(), definitions)
}

/// One line that says that all the roots hold, or what a lone root is.
pub fn line(terms: &Terms, roots: &[Term], names: &Names) -> String {
    match write(terms, roots, names) {
        (parts, _) if parts.is_empty() => "true".into(),
        (parts, definitions) if definitions.is_empty() => parts.join(" && "),
        (parts, definitions) => format!("{} where {}", parts.join(" && "), definitions.join("; ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::Sketch;

    #[test]
    fn parentheses_stand_only_where_they_are_needed() {
        let mut tape = Sketch::new(1.0, 2.0);
        let difference = tape.compute(Op::Sub, Sketch::X, Sketch::Y);
        let quotient = tape.compute(Op::Div, difference, Sketch::Y);
        let root = tape.compute(Op::Sub, quotient, Sketch::X);
        let mut terms = Terms::default();
        let root = terms.import(&tape.nodes, root, &tape.inputs).unwrap();
        let text = line(&terms, &[root], &Names { inputs: &tape.inputs, table: &tape.table });
        assert_eq!(text.replace(' ', ""), "(x-y)/y-x");
    }
}
