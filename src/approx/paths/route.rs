//! The way that a run took through the branches that its inputs decide. This file is pure.

use crate::approx::abi::{Kind, Node, NodeId, Op, scramble};
use crate::approx::recording::inputs::Inputs;
use crate::approx::recording::table::{Site, SiteId, Table, Way};
use crate::approx::replay::numbered;
use crate::approx::symbolic::{Term, Terms};
use std::collections::{BTreeMap, HashSet};

/// Later conditions are neither written nor negated.
const MOST_CONDITIONS: usize = 1000;

/// Another way that a branch could have gone.
pub struct Fork {
    /// How many of the route's conditions come before it.
    pub position: usize,
    pub condition: Term,
    /// Names the start of a route that goes this way.
    pub id: u64,
    pub probability: f64,
    pub site: SiteId,
}

/// The branches that one run took, as conditions on its inputs, and the forks that lead off them.
#[derive(Default)]
pub struct Route {
    pub id: u64,
    /// The product of LLVM's estimates for its branches. A condition that has held before is certain.
    pub probability: f64,
    pub depth: u64,
    pub terms: Terms,
    /// The conditions that hold on it, in order.
    pub conditions: Vec<Term>,
    /// Whether it has more conditions than were kept.
    pub is_cut: bool,
    /// A site at which an input was used as an address or a size, which then is one of the conditions.
    pub pin: Option<SiteId>,
    /// The id of each of its prefixes, and in `ways` the way with which that prefix ends.
    pub starts: Vec<u64>,
    pub ways: Vec<Way>,
    pub forks: Vec<Fork>,
    /// The node at which each way is first taken.
    pub firsts: BTreeMap<Way, NodeId>,
}

fn extend(id: u64, Way { site, index }: Way) -> u64 {
    scramble(id ^ u64::from(site.0) << 32 ^ index as u64)
}

fn condition(terms: &mut Terms, tested: Term, site: &Site, way: usize) -> Term {
    match (&site.cases, way) {
        (None, _) => terms.equals(tested, u64::from(way == 0)),
        (Some(cases), 1..) => terms.equals(tested, cases[way - 1]),
        (Some(cases), 0) => {
            let mut differs = |&case| {
                let equal = terms.equals(tested, case);
                terms.not(equal)
            };
            let all: Vec<_> = cases.iter().map(&mut differs).collect();
            let all = all.into_iter().reduce(|one, other| terms.operate(Op::And, Kind::Truth, 0, one, other));
            all.unwrap_or_else(|| terms.constant(Kind::Truth, 1))
        }
    }
}

impl Route {
    /// Follows a tape's nodes. `is_cut` says that the run went on after the last of them.
    pub fn new(nodes: &[Node], table: &Table, inputs: &Inputs, is_cut: bool) -> Self {
        let mut route = Self { probability: 1.0, ..Self::default() };
        let (mut seen, mut is_full) = (HashSet::new(), false);
        let decides = |node: &Node| node.is_symbolic != 0 && matches!(node.op(), Op::Decision | Op::Pin);
        for (index, node) in numbered(nodes).filter(|(_, node)| decides(node)) {
            let (site, way) = (table.site(SiteId(node.site)), table.way_of(node));
            let tested = (!is_full && route.conditions.len() < MOST_CONDITIONS)
                .then(|| route.terms.import(nodes, node.a, inputs))
                .flatten();
            is_full = tested.is_none();
            if node.op() == Op::Pin {
                route.pin.get_or_insert(way.site);
                let pinned = tested.map(|tested| route.terms.equals(tested, node.value));
                route.conditions.extend(pinned.filter(|&term| seen.insert(term)));
                continue;
            }
            route.firsts.entry(way).or_insert(index);
            let (before, taken) =
                (route.id, tested.map(|tested| condition(&mut route.terms, tested, site, way.index)));
            route.id = extend(before, way);
            if taken.is_some_and(|taken| !seen.insert(taken)) {
                continue;
            }
            if let Some((tested, taken)) = tested.zip(taken) {
                for other in (0..site.ways()).filter(|&other| other != way.index) {
                    route.forks.push(Fork {
                        position: route.conditions.len(),
                        condition: condition(&mut route.terms, tested, site, other),
                        id: extend(before, Way { index: other, ..way }),
                        probability: route.probability * site.chance(other),
                        site: way.site,
                    });
                }
                route.conditions.push(taken);
                route.starts.push(route.id);
                route.ways.push(way);
            }
            (route.probability, route.depth) = (route.probability * site.chance(way.index), route.depth + 1);
        }
        Self { is_cut: is_cut || is_full, ..route }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::Sketch;

    fn route(x: f64, y: f64, repeats: usize) -> Route {
        let mut tape = Sketch::new(x, y);
        for _ in 0..repeats {
            tape.branch(Op::Less, Sketch::X, Sketch::Y);
        }
        Route::new(&tape.nodes, &tape.table, &tape.inputs, false)
    }

    #[test]
    fn a_fork_names_the_route_that_goes_the_other_way() {
        let (less, more) = (route(1.0, 2.0, 1), route(2.0, 1.0, 1));
        assert_ne!(less.id, more.id);
        assert_eq!((less.forks[0].id, less.forks[0].probability), (more.id, 0.25));
    }

    #[test]
    fn a_condition_that_has_held_before_is_certain() {
        let route = route(1.0, 2.0, 3);
        assert_eq!((route.depth, route.probability, route.forks.len()), (1, 0.75, 1));
    }
}
