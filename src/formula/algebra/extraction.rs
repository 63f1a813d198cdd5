//! Picks from an e-graph the forms whose rounding error at the witness is least for their cost.

use super::graph::{Graph, Node};
use crate::formula::numeric::condition::{Magnitude, gains};
use crate::formula::{Expr, Op, Precision};
use egg::{Id, Language};

const MOST_PASSES: usize = 12;
/// So many forms are kept for each class.
const KEPT: usize = 3;
/// A form that costs more must have this many times less error, plus a little.
const GAIN: f64 = 2.0;
const SLACK: f64 = 3.0;
const WORST: f64 = 1e200;

/// One form of a class.
#[derive(Clone)]
pub struct Form {
    pub formula: Expr,
    /// A bound on its relative error, in units of one rounding.
    pub error: f64,
    cost: u32,
}

fn is_clearly_less(error: f64, other: f64) -> bool {
    error * GAIN + SLACK < other + SLACK / 2.0
}

/// The forms of one class, from the cheapest to the most accurate.
#[derive(Clone, Default)]
struct Front(Vec<Form>);

impl Front {
    fn wants(&self, error: f64, cost: u32) -> bool {
        self.0.iter().all(|form| {
            cost < form.cost
                || is_clearly_less(error, form.error)
                || cost == form.cost && error < 0.9 * form.error
        })
    }

    fn insert(&mut self, new: Form) {
        self.0.retain(|form| {
            form.cost < new.cost || form.cost > new.cost && is_clearly_less(form.error, new.error)
        });
        self.0.insert(self.0.partition_point(|form| form.cost < new.cost), new);
        if self.0.len() > KEPT {
            self.0.remove(1);
        }
    }
}

/// The error of rounding a value to the type, which is more than one rounding's outside the normal range.
fn rounding(value: Magnitude, precision: Precision) -> f64 {
    match value.log {
        f64::NEG_INFINITY => 0.0,
        log if log > precision.largest().log2() => WORST,
        log => (precision.smallest().log2() - log + precision.bits()).clamp(0.0, precision.bits()).exp2(),
    }
}

/// A node, with what is needed to rate each choice of forms for its operands.
struct Step<'a> {
    class: usize,
    node: &'a Node,
    op: Op,
    gains: [f64; 3],
    rounding: f64,
}

pub fn best_forms(graph: &Graph, root: Id, precision: Precision) -> Vec<Form> {
    let count = graph.classes().map(|class| usize::from(class.id) + 1).max().unwrap_or(0);
    let (mut fronts, mut sizes) = (vec![Front::default(); count], vec![Magnitude::default(); count]);
    graph.classes().for_each(|class| sizes[usize::from(class.id)] = class.data.value.magnitude());
    let mut steps = Vec::new();
    for (class, node) in
        graph.classes().flat_map(|class| class.iter().map(|node| (usize::from(class.id), node)))
    {
        let (size, rounding) = (sizes[class], rounding(sizes[class], precision));
        match node {
            Node::Leaf(leaf) => {
                let is_exact = leaf.as_number().is_none()
                    || Expr::real(precision.round(size.value)).as_ref() == Some(leaf);
                let error = if is_exact { 0.0 } else { rounding };
                fronts[class].insert(Form { formula: leaf.clone(), error, cost: 1 });
            }
            Node::Apply(op, _) => {
                let operands =
                    [0, 1, 2].map(|at| node.children().get(at).map_or(size, |&id| sizes[usize::from(id)]));
                let is_scaling = matches!(op, Op::Mul | Op::Div) && operands[1].log.fract() == 0.0
                    || *op == Op::Mul && operands[0].log.fract() == 0.0;
                let is_exact = rounding <= 1.0 && (is_scaling || matches!(op, Op::Neg | Op::Fabs));
                let gains = gains(*op, operands, size).map(|gain| gain.exp2().min(WORST));
                steps.push(Step {
                    class,
                    node,
                    op: *op,
                    gains,
                    rounding: if is_exact { 0.0 } else { rounding },
                });
            }
        }
    }
    steps.sort_by_key(|step| (graph[Id::from(step.class)].data.smallest.size(), step.class));
    // The pass in which each class last changed.
    let mut changed = vec![0; count];
    for pass in 1..=MOST_PASSES {
        for step in &steps {
            let is_stale = step.node.children().iter().any(|&id| changed[usize::from(id)] + 1 >= pass);
            if is_stale && improve(step, &mut fronts) {
                changed[step.class] = pass;
            }
        }
    }
    std::mem::take(&mut fronts[usize::from(graph.find(root))].0)
}

/// Offers a class each combination of its operands' forms. Returns whether it took one.
fn improve(step: &Step, fronts: &mut [Front]) -> bool {
    let (operands, mut offers) = (step.node.children(), Vec::new());
    let combinations: usize = operands.iter().map(|&id| fronts[usize::from(id)].0.len()).product();
    for mut combination in 0..combinations {
        let (mut error, mut cost, mut chosen) = (step.rounding, 2 + step.op.time() / 2, [None; 3]);
        for (index, &id) in operands.iter().enumerate() {
            let forms = &fronts[usize::from(id)].0;
            let form = &forms[combination % forms.len()];
            combination /= forms.len();
            // What has overflowed stays wrong, however little it weighs.
            error +=
                if form.error >= WORST { WORST } else { (step.gains[index] * form.error).min(WORST / 8.0) };
            // The compiler computes a repeated operand once.
            cost += if operands[..index].contains(&id) { form.cost.div_ceil(2) } else { form.cost };
            chosen[index] = Some(&form.formula);
        }
        if fronts[step.class].wants(error.min(WORST), cost) {
            let formula = Expr::apply(step.op, Vec::from_iter(chosen.into_iter().flatten().cloned()));
            offers.push(Form { formula, error: error.min(WORST), cost });
        }
    }
    let mut is_changed = false;
    for form in offers {
        if fronts[step.class].wants(form.error, form.cost) {
            fronts[step.class].insert(form);
            is_changed = true;
        }
    }
    is_changed
}
