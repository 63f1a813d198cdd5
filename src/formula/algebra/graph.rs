//! The e-graph of a formula. Each class knows its exact value at one point, the witness, and two classes
//! are joined only if those values agree. So no rule can divide by zero or leave a function's domain there.

use super::polynomial::Polynomial;
use crate::formula::numeric::mpfr::{Big, Mpfr};
use crate::formula::{Expr, Op, Term};
use egg::{Analysis, DidMerge, Id, Language};
use std::rc::Rc;

/// Two values count as equal if they share so many bits.
const SHARED_BITS: u32 = 70;

pub type Graph = egg::EGraph<Node, Witness>;

/// One way to compute a class.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    /// A variable or a number.
    Leaf(Expr),
    /// The operands beyond the operation's number are unused, and zero.
    Apply(Op, [Id; 3]),
}

impl Node {
    /// The top of a formula, with its operands as `convert` numbers them.
    pub fn of(expr: &Expr, mut convert: impl FnMut(&Expr) -> Id) -> Self {
        let Some(op) = expr.op() else { return Self::Leaf(expr.clone()) };
        Self::Apply(op, [0, 1, 2].map(|index| expr.operands().get(index).map_or(Id::from(0), &mut convert)))
    }

    pub fn to_expr(&self, operand: impl Fn(Id) -> Expr) -> Expr {
        match self {
            Self::Leaf(leaf) => leaf.clone(),
            Self::Apply(op, _) => {
                Expr::apply(*op, Vec::from_iter(self.children().iter().map(|&id| operand(id))))
            }
        }
    }
}

impl Language for Node {
    type Discriminant = Option<Op>;

    fn discriminant(&self) -> Option<Op> {
        if let Self::Apply(op, _) = self { Some(*op) } else { None }
    }

    fn matches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Apply(one, _), Self::Apply(other, _)) => one == other,
            _ => self == other,
        }
    }

    fn children(&self) -> &[Id] {
        if let Self::Apply(op, operands) = self { &operands[..op.arity()] } else { &[] }
    }

    fn children_mut(&mut self) -> &mut [Id] {
        if let Self::Apply(op, operands) = self { &mut operands[..op.arity()] } else { &mut [] }
    }
}

/// The point at which the classes are evaluated.
#[derive(Clone)]
pub struct Witness {
    pub mpfr: Mpfr,
    pub point: Vec<f64>,
    pub bits: u32,
}

/// What is known of a class.
#[derive(Debug)]
pub struct Facts {
    pub value: Rc<Big>,
    pub smallest: Expr,
}

impl Witness {
    /// Evaluates a formula whose variables stand for these values.
    pub fn evaluate(&self, expr: &Expr, variable: &impl Fn(usize) -> Rc<Big>) -> Rc<Big> {
        match expr.term() {
            Term::Variable(index) => variable(*index),
            Term::Number(number) => self.mpfr.rational(number, self.bits).into(),
            Term::Apply(op, operands) => {
                let values: Vec<_> =
                    operands.iter().map(|operand| self.evaluate(operand, variable)).collect();
                // An infinity within must not pass, even if the next step makes a number of it.
                if let Some(spoilt) = values.iter().find(|value| !value.is_finite()) {
                    return Rc::clone(spoilt);
                }
                self.mpfr.apply(*op, &Vec::from_iter(values.iter().map(|value| &**value)), self.bits).into()
            }
        }
    }

    pub fn value_of(&self, expr: &Expr) -> Rc<Big> {
        self.evaluate(expr, &|index| self.mpfr.real(self.point[index]).into())
    }
}

fn smallest(graph: &Graph, node: &Node) -> Expr {
    node.to_expr(|id| graph[id].data.smallest.clone())
}

impl Analysis<Node> for Witness {
    type Data = Facts;

    fn make(graph: &mut Graph, node: &Node, _: Id) -> Facts {
        let value = match node {
            Node::Leaf(leaf) => graph.analysis.value_of(leaf),
            Node::Apply(op, _) => {
                let operands: Vec<_> = node.children().iter().map(|&id| &*graph[id].data.value).collect();
                graph.analysis.mpfr.apply(*op, &operands, graph.analysis.bits).into()
            }
        };
        Facts { value, smallest: smallest(graph, node) }
    }

    fn remake(graph: &mut Graph, node: &Node, id: Id) -> Facts {
        Facts { value: Rc::clone(&graph[id].data.value), smallest: smallest(graph, node) }
    }

    fn merge(&mut self, kept: &mut Facts, other: Facts) -> DidMerge {
        let [size, other_size] = [&*kept, &other].map(|facts| facts.smallest.size());
        if other_size < size {
            *kept = other;
        }
        DidMerge(other_size < size, size < other_size)
    }
}

/// Adds a formula whose variables stand for these classes, or without any for themselves.
pub fn add(graph: &mut Graph, expr: &Expr, classes: &[Id]) -> Id {
    if let (Term::Variable(index), [_, ..]) = (expr.term(), classes) {
        return classes[*index];
    }
    let node = Node::of(expr, |operand| add(graph, operand, classes));
    graph.add(node)
}

pub fn agrees(graph: &Graph, class: Id, value: &Big) -> bool {
    graph[class].data.value.agrees_with(value, SHARED_BITS)
}

/// Gives a class the normal form of one of its formulas, unless that is much longer.
pub fn normalise(graph: &mut Graph, class: Id, formula: &Expr) {
    let Some(normal) = Polynomial::of(formula).map(|polynomial| polynomial.to_expr()) else { return };
    if normal != *formula && normal.size() <= formula.size() + 2 {
        let id = add(graph, &normal, &[]);
        if agrees(graph, class, &graph[id].data.value) {
            graph.union(class, id);
        }
    }
}
