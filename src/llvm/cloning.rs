//! Gives a loop a copy, which runs in its place under a condition.

use super::{Block, Builder, Value};
use llvm_sys::core::*;
use std::collections::HashMap;

impl Builder<'_> {
    /// Copies the blocks of a loop, whose header is the first. They must come in the order of
    /// [`super::flow::order`], and no value of theirs may be used outside them.
    ///
    /// The builder must stand before the one jump that enters the loop, which then leads to the copy if
    /// `condition` holds. Gives the copy of each instruction.
    pub fn copy_loop(&self, blocks: &[Block], condition: Value) -> HashMap<Value, Value> {
        let jump = self.position();
        let twins: HashMap<Block, Block> =
            blocks.iter().map(|&block| (block, self.block_before(blocks[0]))).collect();
        let twin = |block: Block| twins.get(&block).copied().unwrap_or(block);
        let label = |block: Block| Value(ffi!(LLVMBasicBlockAsValue(block.0)));
        let mut copies: HashMap<_, _> = twins.iter().map(|(&old, &new)| (label(old), label(new))).collect();
        let copy_of = |copies: &HashMap<_, Value>, value| copies.get(&value).copied().unwrap_or(value);

        // A builder without a source location leaves those of the instructions alone.
        let copier = Self::new(self.module);
        for &block in blocks {
            ffi!(LLVMPositionBuilderAtEnd(copier.raw, twin(block).0));
            let phis = block.phis();
            copies.extend(phis.iter().map(|&phi| (phi, copier.phi(phi.ty()))));
            for instruction in block.instructions().skip(phis.len()) {
                let operands = instruction.operands().into_iter().map(|value| copy_of(&copies, value));
                let copy = copier.repeat(instruction, &Vec::from_iter(operands));
                copies.insert(instruction, copy);
            }
        }
        for &block in blocks {
            for phi in block.phis() {
                for (value, from) in phi.incoming() {
                    copies[&phi].add_incoming(copy_of(&copies, value), twin(from));
                }
            }
            let exits = block.successors().into_iter().filter(|next| !twins.contains_key(next));
            for phi in exits.flat_map(Block::phis) {
                let edge = phi.incoming().into_iter().find(|&(_, from)| from == block);
                edge.into_iter().for_each(|(value, _)| phi.add_incoming(value, twin(block)));
            }
        }
        let branch = Value(ffi!(LLVMBuildCondBr(self.raw, condition.0, twin(blocks[0]).0, blocks[0].0)));
        self.go_before(branch);
        jump.erase();
        copies
    }
}
