//! The code that a test depends on: what it executed, and all that a mutant could make it go on to. No I/O.

use crate::mutate::building::listing::Item;
use crate::mutate::source::outline::UnitId;
use std::collections::{BTreeSet, HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Code that calls one of these only makes a case known to its framework.
const REGISTRARS: [&str; 4] =
    ["MakeAndRegisterTestInfo", "5Catch7AutoReg", "6detail7regTest", "6detail12setTestSuite"];

struct Node {
    unit: UnitId,
    item: Item,
    /// It also stands for the name and the unit's flags.
    hash: u64,
}

/// The functions and variables of all units, with what each refers to.
#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Graph {
    pub fn add(&mut self, unit: UnitId, flags: u64, items: Vec<Item>) {
        for item in items {
            // The compiler numbers the functions that initialise variables.
            let name = item
                .name
                .trim_end_matches(|c: char| c.is_ascii_digit())
                .strip_suffix('.')
                .unwrap_or(&item.name);
            let hash = xxh3_64_with_seed(name.as_bytes(), item.hash ^ flags);
            self.by_name.entry(item.name.clone()).or_default().push(self.nodes.len());
            self.nodes.push(Node { unit, item, hash });
        }
    }

    fn named(&self, name: &str) -> impl Iterator<Item = usize> + Clone {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    /// Every case of a program runs these for all the others, and none depends on them.
    fn is_registration(&self, node: usize) -> bool {
        let Item { name, references, .. } = &self.nodes[node].item;
        let registers =
            || references.iter().any(|callee| REGISTRARS.iter().any(|part| callee.contains(part)));
        name.starts_with("_GLOBAL__sub_I_")
            || name.starts_with("_ZN7testing8internal15TestFactoryImpl") && !name.contains("CreateTest")
            || name.starts_with("__cxx_global_var_init") && registers()
    }

    /// Hashes all that can be reached from these functions. It is `None` if one of them is not known.
    pub fn digest<'a>(
        &self,
        executed: impl Iterator<Item = (UnitId, &'a str)> + Clone,
        is_case: bool,
    ) -> Option<u64> {
        let used: HashSet<_> = executed.clone().map(|(unit, _)| unit).collect();
        let find = |(unit, name)| self.named(name).find(|&node| self.nodes[node].unit == unit);
        let mut open: Vec<_> = executed.map(find).collect::<Option<_>>()?;
        open.retain(|&node| !(is_case && self.is_registration(node)));
        open.extend(self.named("").filter(|&node| used.contains(&self.nodes[node].unit)));
        let mut seen: HashSet<_> = open.iter().copied().collect();
        while let Some(node) = open.pop() {
            let Node { unit, item, .. } = &self.nodes[node];
            for name in &item.references {
                let local = self
                    .named(name)
                    .find(|&other| self.nodes[other].unit == *unit && self.nodes[other].item.is_local);
                let shared =
                    self.named(name).filter(|&other| local.is_none() && !self.nodes[other].item.is_local);
                // Of several programs' definitions, the test has the one in a unit that it has run.
                let is_used = |other: &usize| used.contains(&self.nodes[*other].unit);
                let is_known = shared.clone().any(|other| is_used(&other));
                let targets = shared.filter(|other| !is_known || is_used(other)).chain(local);
                open.extend(targets.filter(|&target| seen.insert(target)));
            }
        }
        let hashes: BTreeSet<_> = seen.into_iter().map(|node| self.nodes[node].hash).collect();
        Some(hashes.into_iter().fold(0, |all, hash| xxh3_64_with_seed(&hash.to_le_bytes(), all)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_depends_on_what_its_code_could_call_and_on_nothing_else() {
        let digest = |on_error: u64, unrelated: u64| {
            let item = |name: &str, hash, callee: Option<&str>| Item {
                name: name.into(),
                is_local: false,
                hash,
                references: callee.into_iter().map(Into::into).collect(),
            };
            let mut graph = Graph::default();
            graph.add(UnitId(0), 0, vec![item("main", 1, Some("on_error"))]);
            graph.add(
                UnitId(1),
                0,
                vec![item("on_error", on_error, None), item("unrelated", unrelated, None)],
            );
            assert!(graph.digest([(UnitId(0), "unknown")].into_iter(), false).is_none());
            graph.digest([(UnitId(0), "main")].into_iter(), false).unwrap()
        };
        assert!(digest(1, 1) == digest(1, 2) && digest(1, 1) != digest(2, 1));
    }
}
