//! Appends operations to the tape, and notes where values flow.

use crate::abi::{self, Kind, Node, NodeId, Op, Sink, branch};
use crate::shadow::Shadow;
use crate::state::State;

impl State {
    /// Gives 0 once the tape is full.
    #[inline]
    pub fn push(&mut self, op: Op, kinds: [Kind; 2], site: u32, [a, b]: [u32; 2], value: u64) -> u32 {
        let file = self.file();
        let index = file.header.nodes as usize;
        if index >= abi::MOST_NODES || file.header.is_cut != 0 {
            file.header.is_cut = 1;
            return 0;
        }
        let is_symbolic = file.nodes[a as usize].is_symbolic
            | file.nodes[b as usize].is_symbolic
            | u8::from(op == Op::Input);
        let [kind, from] = kinds.map(|kind| kind as u8);
        file.nodes[index] =
            Node { value, a: NodeId(a), b: NodeId(b), site, op: op as u8, kind, from, is_symbolic };
        file.header.nodes += 1;
        index as u32
    }

    /// The node of an operand, which is a constant if it has none.
    #[inline]
    pub fn operand(&mut self, shadow: Shadow, kind: Kind, value: u64) -> u32 {
        if shadow.node() != 0 {
            return shadow.node();
        }
        let slot = (value.wrapping_add(kind as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize;
        let known = self.constants[slot];
        let node = self.file().nodes[known as usize];
        if node.value != value || node.kind != kind as u8 {
            self.constants[slot] = self.push(Op::Constant, [kind; 2], 0, [0; 2], value);
        }
        self.constants[slot]
    }

    /// `kinds` are the result's and the operands'. An integer that no real and no input reaches gets no
    /// node, which keeps counters and indices off the tape.
    #[inline]
    pub fn operate(
        &mut self,
        op: Op,
        kinds: [Kind; 2],
        site: u32,
        operands: &[(Shadow, u64)],
        value: u64,
    ) -> Shadow {
        let (mut label, mut shadows, mut nodes) = (0, [Shadow::default(); 2], [0; 2]);
        for (shadow, operand) in shadows.iter_mut().zip(operands) {
            *shadow = self.unbundle(operand.0, site);
            label = self.labels.union(label, shadow.label());
        }
        if shadows.iter().all(|shadow| shadow.node() == 0) {
            return Shadow::new(label, 0);
        }
        for ((node, shadow), operand) in nodes.iter_mut().zip(shadows).zip(operands) {
            *node = self.operand(shadow, kinds[1], operand.1);
        }
        Shadow::new(label, self.push(op, kinds, site, nodes, value))
    }

    #[inline]
    pub fn reach(&mut self, label: u32, sink: Sink, site: u32) {
        if self.labels.reaches(label, sink as u8) {
            for index in 0..self.labels.places(label).len() {
                let place = self.labels.places(label)[index];
                let first = &mut self.file().places[place as usize].sinks[sink as usize];
                *first = if *first == 0 { site } else { *first };
            }
        }
    }

    /// For an address or a size.
    #[inline]
    pub fn pin(&mut self, shadow: Shadow, sink: Sink, site: u32) {
        let shadow = self.unbundle(shadow, site);
        self.reach(shadow.label(), sink, site);
        if self.file().nodes[shadow.node() as usize].is_symbolic != 0 {
            self.follow(Op::Pin, shadow.node(), site);
        }
    }

    fn follow(&mut self, op: Op, tested: u32, site: u32) {
        let node = self.file().nodes[tested as usize];
        self.push(op, [Kind::of(node.kind); 2], site, [tested, 0], node.value);
    }

    #[inline]
    pub fn decide(&mut self, shadow: Shadow, holds: bool, role: u64, site: u32) {
        let shadow = self.unbundle(shadow, site);
        let mut label = shadow.label();
        self.reach(label, if role & branch::IS_SWITCH != 0 { Sink::Case } else { Sink::Step }, site);
        if role & (branch::EXITS_IF_FALSE | branch::EXITS_IF_TRUE) != 0 {
            label = self.labels.union(self.tested[site as usize], label);
            self.tested[site as usize] = label;
        }
        if role & branch::COUNTS != 0 {
            self.reach(label, Sink::LoopExit, site);
        } else if role & if holds { branch::EXITS_IF_TRUE } else { branch::EXITS_IF_FALSE } != 0 {
            self.reach(label, Sink::Convergence, site);
        }
        if shadow.node() != 0 {
            self.follow(Op::Decision, shadow.node(), site);
        }
    }

    /// Code that cannot be followed has had the program's data.
    pub fn escape(&mut self, site: u32) {
        let header = &mut self.file().header;
        if header.escape == 0 && header.is_cut == 0 {
            header.escape = site;
        }
    }
}
