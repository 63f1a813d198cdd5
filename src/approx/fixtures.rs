//! Small tapes of doubles and reported variables, for unit tests.

use super::abi::{Kind, Mark, Node, NodeId, Op, Role};
use super::options::{Options, Settings};
use super::recording::inputs::Inputs;
use super::recording::table::{Site, Table};
use super::results::Variable;

pub fn settings() -> Settings {
    Options::default().over(Options::default(), 0).unwrap()
}

pub fn mark(role: Role, name: u32, number: f64) -> Mark {
    Mark { value: number.to_bits(), name, role: role as u8, kind: Kind::F64 as u8, ..Mark::default() }
}

/// The node of the input with this ordinal.
pub fn input<Id: Default>(site: u32, number: f64) -> Node<Id> {
    let (value, op, kind) = (number.to_bits(), Op::Input as u8, Kind::F64 as u8);
    Node { value, site, op, kind, from: kind, is_symbolic: 1, ..Node::default() }
}

/// A variable of `main` that is critical if its gain is above 30.
pub fn variable(name: &str, holds: &str, gain: f64) -> Variable {
    let (verdict, ground) =
        if gain > 30.0 { ("critical", "large-gain") } else { ("approximable", "small-gain") };
    let fields = serde_json::json!({
        "function": "main", "name": name, "file": "main.c", "line": 1, "holds": holds,
        "verdict": verdict, "ground": ground, "reason": "", "gain": gain,
    });
    serde_json::from_value(fields).unwrap()
}

/// A tape under construction.
pub struct Sketch {
    pub nodes: Vec<Node>,
    pub inputs: Inputs,
    /// Its site 1 is a branch that is true three times in four.
    pub table: Table,
}

impl Sketch {
    /// The nodes of the inputs `x` and `y`.
    pub const X: NodeId = NodeId(1);
    pub const Y: NodeId = NodeId(2);

    pub fn new(x: f64, y: f64) -> Self {
        let marks = [mark(Role::Input, 0, x), mark(Role::Input, 1, y)];
        let sites = vec![Site::default(), Site { chances: vec![0.75, 0.25], ..Site::default() }];
        Self {
            nodes: vec![Node::default(), input(0, x), input(1, y)],
            inputs: Inputs::new(&marks, &["x".into(), "y".into()], &settings()),
            table: Table { sites, ..Table::default() },
        }
    }

    fn push(&mut self, op: Op, kind: Kind, site: u32, a: NodeId, b: NodeId) -> NodeId {
        let [first, second] = [a, b].map(|operand| self.nodes[operand]);
        let node = Node { a, b, site, op: op as u8, kind: kind as u8, from: first.kind, ..first };
        self.nodes.push(Node { value: node.apply(first.value, second.value).unwrap(), ..node });
        NodeId(self.nodes.len() as u32 - 1)
    }

    pub fn compute(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        self.push(op, Kind::F64, 0, a, b)
    }

    pub fn assign(&mut self, place: u32, a: NodeId) -> NodeId {
        self.push(Op::Assign, Kind::F64, place, a, NodeId(0))
    }

    /// Branches on a comparison.
    pub fn branch(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        let truth = self.push(op, Kind::Truth, 0, a, b);
        self.push(Op::Decision, Kind::Truth, 1, truth, NodeId(0))
    }
}
