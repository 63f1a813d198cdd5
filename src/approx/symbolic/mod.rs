//! Expressions over a run's inputs and their errors. These files are pure.

pub mod error;
pub mod notation;
pub mod smt;

use super::abi::{Kind, Node, NodeId, Op, Sign};
use super::recording::inputs::Inputs;
use super::replay::operation::Function;
use std::collections::{BTreeSet, HashMap};

/// An index into [`Terms`]. Operands come before what uses them, and the first stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub u32);

const NONE: Term = Term(0);

/// An `Op::Input` whose site is at least this is an error, and the rest is its source.
const FIRST_ERROR: u32 = 1 << 31;
/// How many of a tape's nodes one expression may have, and all together.
const LARGEST: usize = 20_000;
const MOST: usize = 60_000;

/// A graph in which equal expressions are one. A node's value is the one that it has without error.
#[derive(Clone)]
pub struct Terms {
    pub nodes: Vec<Node<Term>>,
    known: HashMap<Key, Term>,
    /// The term for each node of the tape that has been taken in.
    imported: HashMap<NodeId, Term>,
}

/// What makes two nodes the same term.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    value: u64,
    /// The operands and the site.
    fields: [u32; 3],
    /// The operation, and the kinds of its result and its operands.
    codes: [u8; 3],
}

/// A free variable of an expression: an input by its ordinal, or an error by its source.
pub enum Symbol {
    Input(usize),
    Error(usize),
}

pub fn symbol(node: &Node<Term>) -> Option<Symbol> {
    let error = node.site.checked_sub(FIRST_ERROR).map(|source| Symbol::Error(source as usize));
    (node.op() == Op::Input).then(|| error.unwrap_or(Symbol::Input(node.site as usize)))
}

impl std::ops::Index<Term> for Terms {
    type Output = Node<Term>;

    fn index(&self, term: Term) -> &Node<Term> {
        &self.nodes[term]
    }
}

impl Default for Terms {
    fn default() -> Self {
        Self { nodes: vec![Node::default()], known: HashMap::new(), imported: HashMap::new() }
    }
}

impl Terms {
    pub fn add(&mut self, node: Node<Term>) -> Term {
        let value = if matches!(node.op(), Op::Constant | Op::Foreign) { node.value } else { 0 };
        let key =
            Key { value, fields: [node.a.0, node.b.0, node.site], codes: [node.op, node.kind, node.from] };
        *self.known.entry(key).or_insert_with(|| {
            self.nodes.push(node);
            Term(self.nodes.len() as u32 - 1)
        })
    }

    pub fn constant(&mut self, kind: Kind, value: u64) -> Term {
        let kind = kind as u8;
        self.add(Node { value, op: Op::Constant as u8, kind, from: kind, ..Node::default() })
    }

    pub fn real(&mut self, number: f64) -> Term {
        self.constant(Kind::F64, number.to_bits())
    }

    fn error(&mut self, source: usize) -> Term {
        let (kind, site) = (Kind::F64 as u8, FIRST_ERROR + source as u32);
        self.add(Node { site, op: Op::Input as u8, kind, from: kind, is_symbolic: 1, ..Node::default() })
    }

    pub fn operate(&mut self, op: Op, kind: Kind, site: u32, a: Term, b: Term) -> Term {
        let is_symbolic = self[a].is_symbolic | self[b].is_symbolic;
        let mut node =
            Node { a, b, site, op: op as u8, kind: kind as u8, from: self[a].kind, is_symbolic, value: 0 };
        node.value = node.apply(self[a].value, self[b].value).unwrap_or(0);
        if is_symbolic == 0 { self.constant(kind, node.value) } else { self.add(node) }
    }

    fn call(&mut self, name: &str, a: Term, b: Term) -> Term {
        let site = Function::named(name).map_or(0, |function| function.index as u32);
        self.operate(Op::Math, Kind::F64, site, a, b)
    }

    fn is(&self, term: Term, number: f64) -> bool {
        self[term].op() == Op::Constant && self[term].number() == number
    }

    /// The term for a node of a tape. `None` if it is too large.
    pub fn import(&mut self, tape: &[Node], root: NodeId, inputs: &Inputs) -> Option<Term> {
        let (mut wanted, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(index) = pending.pop() {
            let node = &tape[index];
            if index.0 != 0
                && !self.imported.contains_key(&index)
                && wanted.insert(index)
                && (node.is_symbolic != 0 || node.op() == Op::Argument)
                && node.op() != Op::Input
            {
                pending.extend([node.a, node.b]);
            }
            if wanted.len() > LARGEST || self.imported.len() > MOST {
                return None;
            }
        }
        for index in wanted {
            let Node { value, a, b, site, op, kind, from, is_symbolic } = tape[index];
            let [a, b] = [a, b].map(|operand| self.imported.get(&operand).copied().unwrap_or(NONE));
            let node = Node { value, a, b, site, op, kind, from, is_symbolic };
            let term = match node.op() {
                Op::Input if (node.site as usize) < inputs.elements.len() => {
                    self.add(Node { a: NONE, ..node })
                }
                op if node.is_symbolic == 0 && op != Op::Argument || op == Op::Input => {
                    self.constant(node.kind(), node.value)
                }
                Op::Assign => a,
                _ => self.simplify(node),
            };
            self.imported.insert(index, term);
        }
        self.imported.get(&root).copied()
    }

    fn simplify(&mut self, node: Node<Term>) -> Term {
        let Node { a, b, .. } = node;
        match node.op() {
            Op::Add | Op::Sub if self.is(b, 0.0) => a,
            Op::Add if self.is(a, 0.0) => b,
            Op::Mul | Op::Div if self.is(b, 1.0) => a,
            Op::Mul if self.is(a, 1.0) => b,
            // Clang writes `x - y * z` as a multiply-add with a negated part.
            Op::Mul if self[a].op() == Op::Neg => {
                let product = self.operate(Op::Mul, node.kind(), 0, self[a].a, b);
                self.operate(Op::Neg, node.kind(), 0, product, NONE)
            }
            Op::Neg if self[a].op() == Op::Neg => self[a].a,
            Op::Sub if self[b].op() == Op::Neg => self.operate(Op::Add, node.kind(), 0, a, self[b].a),
            Op::Add if self[b].op() == Op::Neg => self.operate(Op::Sub, node.kind(), 0, a, self[b].a),
            Op::Add if self[a].op() == Op::Neg => self.operate(Op::Sub, node.kind(), 0, b, self[a].a),
            Op::Add
                if self[b].op() == Op::Constant
                    && (-2e9..0.0).contains(&self[b].number())
                    && node.kind() > Kind::I16 =>
            {
                let opposite =
                    self.constant(node.kind(), node.kind().nearest(Sign::Signed, -self[b].number()));
                self.operate(Op::Sub, node.kind(), 0, a, opposite)
            }
            // C turns a truth into an `int`, and back.
            Op::Unequal
                if self.is(b, 0.0)
                    && self[a].op() == Op::UnsignedConvert
                    && self[a].operand_kind() == Kind::Truth =>
            {
                self[a].a
            }
            _ => self.add(node),
        }
    }

    /// The terms that these are made of, themselves included, in order.
    pub fn under(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        self.walk(roots, |_| true)
    }

    /// The same, as far as `enters` lets it go. That is asked at most once for each term that it takes.
    pub fn walk(
        &self,
        roots: impl IntoIterator<Item = Term>,
        mut enters: impl FnMut(Term) -> bool,
    ) -> Vec<Term> {
        let (mut seen, mut pending): (_, Vec<_>) = (BTreeSet::new(), roots.into_iter().collect());
        while let Some(term) = pending.pop() {
            if term != NONE && !seen.contains(&term) && enters(term) {
                seen.insert(term);
                pending.extend([self[term].a, self[term].b]);
            }
        }
        seen.into_iter().collect()
    }

    /// Computes `terms`, which are in order, into `values`. Fails if one traps or cannot be told.
    pub fn evaluate(&self, terms: &[Term], values: &mut [u64], given: impl Fn(Symbol) -> u64) -> Option<()> {
        for &term in terms {
            let node = &self[term];
            let (a, b) = (values[node.a], values[node.b]);
            values[term.0 as usize] = match symbol(node) {
                Some(symbol) => given(symbol),
                None if a == self[node.a].value && b == self[node.b].value => node.value,
                None => node.apply(a, b)?,
            };
        }
        Some(())
    }

    /// That a truth is false.
    pub fn not(&mut self, truth: Term) -> Term {
        let one = self.constant(Kind::Truth, 1);
        let is_negation = self[truth].op() == Op::Xor && self[truth].b == one;
        if is_negation { self[truth].a } else { self.operate(Op::Xor, Kind::Truth, 0, truth, one) }
    }

    /// That a term has this value.
    pub fn equals(&mut self, term: Term, value: u64) -> Term {
        match self[term].kind() {
            Kind::Truth if value == 0 => self.not(term),
            Kind::Truth => term,
            kind => {
                let value = self.constant(kind, value);
                self.operate(Op::Equal, Kind::Truth, 0, term, value)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::Sketch;

    #[test]
    fn equal_expressions_are_one_term() {
        let mut tape = Sketch::new(1.0, 2.0);
        let nodes = [Op::Div, Op::Div, Op::Sub].map(|op| tape.compute(op, Sketch::X, Sketch::Y));
        let mut terms = Terms::default();
        let [first, same, other] = nodes.map(|node| terms.import(&tape.nodes, node, &tape.inputs).unwrap());
        assert!(first == same && first != other);
    }

    #[test]
    fn an_operation_on_constants_is_folded() {
        let mut terms = Terms::default();
        let [two, four] = [2.0, 4.0].map(|number| terms.real(number));
        assert_eq!(terms.operate(Op::Add, Kind::F64, 0, two, two), four);
    }
}
