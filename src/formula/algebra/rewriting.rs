//! Grows the e-graph of a formula by the rules, until it holds a form that is accurate at the witness.

use super::extraction;
use super::graph::{self, Graph, Node, Witness};
use super::rules::{self, Occasion, Rule};
use crate::formula::numeric::mpfr::Mpfr;
use crate::formula::{Expr, Op, Precision, Term};
use egg::{ENodeOrVar, Id, Language, Pattern, PatternAst, Searcher, Var};
use std::collections::HashSet;
use std::rc::Rc;

const MOST_ROUNDS: usize = 9;
/// One rule may change the graph only so often in a round, so that reordering does not crowd out the rest.
const MOST_USES: usize = 24;
/// A form with no more error than so many roundings ends the search, after one more round to shorten it.
const ACCURATE: f64 = 12.0;

/// The rules, ready to be matched.
pub struct Rewriter {
    rules: Vec<(Rule, Pattern<Node>)>,
    mpfr: Mpfr,
    precision: Precision,
    /// No graph grows beyond so many nodes.
    most_nodes: usize,
}

/// A place where a rule fits, with the class for each of its variables.
struct Match {
    class: Id,
    bindings: [Id; 4],
}

fn pattern(expr: &Expr) -> Pattern<Node> {
    fn add(tree: &mut PatternAst<Node>, expr: &Expr) -> Id {
        let node = match expr.term() {
            Term::Variable(index) => ENodeOrVar::Var(Var::from_u32(*index as u32)),
            _ => ENodeOrVar::ENode(Node::of(expr, |operand| add(tree, operand))),
        };
        tree.add(node)
    }
    let mut tree = PatternAst::default();
    add(&mut tree, expr);
    Pattern::new(tree)
}

/// The oldest classes come first, since they are nearest to what the user wrote.
fn matches(graph: &Graph, pattern: &Pattern<Node>) -> Vec<Match> {
    let mut all = Vec::new();
    for found in pattern.search(graph) {
        all.extend(found.substs.iter().map(|bound| Match {
            class: found.eclass,
            bindings: [0, 1, 2, 3].map(|index| *bound.get(Var::from_u32(index)).unwrap_or(&found.eclass)),
        }));
    }
    all.sort_by_key(|found| (found.class, found.bindings));
    all
}

/// Whether a rule may be applied here, and is worth it.
fn is_fit(graph: &Graph, rule: &Rule, Match { class, bindings }: &Match) -> bool {
    let value =
        |expr: &Expr| graph.analysis.evaluate(expr, &|index| Rc::clone(&graph[bindings[index]].data.value));
    let cancels =
        || value(&rule.from.operands()[0]).magnitude().log > graph[*class].data.value.magnitude().log + 1.0;
    let is_total =
        || rule.to.parts().iter().filter_map(Expr::op).all(Op::is_ring) && rule.condition.is_none();
    // A class that is a variable or a number cannot get any better.
    graph[*class].data.smallest.size() > 1
        && (rule.occasion != Occasion::Cancelling || cancels())
        && rule.condition.iter().all(|condition| value(condition).is_positive())
        && (is_total() && rule.from.op().is_some_and(Op::is_ring)
            || graph::agrees(graph, *class, &value(&rule.to)))
}

impl Rewriter {
    pub fn new(mpfr: Mpfr, precision: Precision, most_nodes: usize) -> Self {
        let rules = rules::all().into_iter().map(|rule| (pattern(&rule.from), rule));
        Self { rules: rules.map(|(pattern, rule)| (rule, pattern)).collect(), mpfr, precision, most_nodes }
    }

    /// The forms that do best at a point, in accuracy or in cost. `bits` is enough to evaluate the formula there.
    pub fn forms(&self, formula: &Expr, point: &[f64], bits: u32) -> Vec<Expr> {
        let witness = Witness { mpfr: self.mpfr, point: point.into(), bits: bits + 128 };
        let normal =
            self.precision.smallest().log2() + self.precision.bits()..self.precision.largest().log2();
        let values: Vec<_> = formula.parts().iter().map(|part| witness.value_of(part)).collect();
        if !values.iter().all(|value| value.is_finite()) {
            return Vec::new();
        }
        let leaves_range =
            values.iter().any(|value| value.is_regular() && !normal.contains(&value.magnitude().log));
        let rules =
            self.rules.iter().filter(|(rule, _)| rule.occasion != Occasion::OutOfRange || leaves_range);
        let rules: Vec<_> = rules.collect();

        let mut graph = Graph::new(witness);
        let root = graph::add(&mut graph, formula, &[]);
        let (mut forms, mut normalised, mut applied) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut was_accurate = false;
        for _ in 0..MOST_ROUNDS {
            graph.rebuild();
            let found: Vec<_> = rules.iter().map(|(_, pattern)| matches(&graph, pattern)).collect();
            for (index, ((rule, _), found)) in rules.iter().zip(found).enumerate() {
                let mut uses = 0;
                for place in found {
                    if uses == MOST_USES || graph.total_size() > self.most_nodes {
                        break;
                    } else if applied.insert((index, place.bindings)) && is_fit(&graph, rule, &place) {
                        let id = graph::add(&mut graph, &rule.to, &place.bindings);
                        uses += usize::from(graph.union(place.class, id));
                    }
                }
            }
            let is_full = graph.total_size() > self.most_nodes;
            Self::normalise(&mut graph, &mut normalised);
            let best = extraction::best_forms(&graph, root, self.precision);
            let is_accurate = best.iter().any(|form| form.error <= ACCURATE);
            // An accurate form is rarely its class's smallest, and may still have factors to cancel.
            for part in best
                .iter()
                .flat_map(|form| form.formula.parts())
                .filter(|part| normalised.insert(part.clone()))
            {
                let class = graph::add(&mut graph, &part, &[]);
                graph::normalise(&mut graph, class, &part);
            }
            forms.extend(best.into_iter().map(|form| form.formula));
            if is_full || was_accurate {
                break;
            }
            was_accurate = is_accurate;
        }
        graph.rebuild();
        forms.extend(
            extraction::best_forms(&graph, root, self.precision).into_iter().map(|form| form.formula),
        );
        forms
    }

    /// Gives each class the normal form of its smallest formula, and of each sum that it has.
    fn normalise(graph: &mut Graph, done: &mut HashSet<Expr>) {
        graph.rebuild();
        let mut work = Vec::new();
        for class in graph.classes().filter(|class| class.data.smallest.size() > 1) {
            let is_cancelling = |node: &&Node| {
                let first = || graph[node.children()[0]].data.value.magnitude().log;
                node.discriminant().is_some_and(Op::is_sum)
                    && first() > class.data.value.magnitude().log + 1.0
            };
            let sums = class.iter().filter(is_cancelling).take(3);
            let sums = sums.map(|node| node.to_expr(|id| graph[id].data.smallest.clone()));
            work.extend(sums.chain([class.data.smallest.clone()]).map(|formula| (class.id, formula)));
        }
        work.sort();
        for (class, formula) in work {
            if done.insert(formula.clone()) {
                graph::normalise(graph, class, &formula);
            }
        }
        graph.rebuild();
    }
}
