//! Makes a program report what it stores, reads, decides and computes with a loss.

use super::frames::{self, is_switch};
use crate::llvm::{Builder, Module, Opcode, TypeKind, Value};
use crate::mutate::abi::{self, Event};
use crate::mutate::building::runtime::as_word;
use crate::run::lock;
use crate::toolchain::Unit;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The kind of a traced instruction, which says what an event's three values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Address, value, the value before.
    Store,
    /// Address, value.
    Load,
    /// The way taken.
    Branch,
    /// Value, and the top of the frame.
    Return,
    /// The rest have two operands and a result.
    Multiply,
    Round,
    Logic,
    Clamp,
    Allocate,
    /// A call of a function that is not traced.
    Call,
}

/// An action on a line of source. It is not an instruction, so a mutant's copy of the line has the same sites.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Site {
    pub file: PathBuf,
    pub line: u32,
    pub action: Action,
}

/// The number by which a traced program names a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId(pub u32);

impl Event {
    /// Two runs are in step while they are at the same site in the same frame.
    pub fn place(&self) -> (u32, u32) {
        (self.site, self.stack)
    }

    pub fn action(&self, actions: &[Action]) -> Option<Action> {
        actions.get(self.site as usize).copied()
    }
}

/// The sites of all units, which are numbered as they are first instrumented.
#[derive(Default)]
pub struct Sites(Mutex<(HashMap<Site, u32>, Vec<Site>)>);

impl Sites {
    fn id(&self, site: Site) -> u32 {
        let (ids, all) = &mut *lock(&self.0);
        *ids.entry(site).or_insert_with_key(|site| {
            all.push(site.clone());
            all.len() as u32 - 1
        })
    }

    pub fn get(&self, SiteId(id): SiteId) -> Option<Site> {
        lock(&self.0).1.get(id as usize).cloned()
    }

    pub fn actions(&self) -> Vec<Action> {
        lock(&self.0).1.iter().map(|site| site.action).collect()
    }
}

/// Finds the variable that a value was read from.
fn variable_of(value: Value) -> Option<Value> {
    match value.opcode()? {
        Opcode::LLVMLoad => Some(value.operand(0)),
        Opcode::LLVMSExt | Opcode::LLVMZExt | Opcode::LLVMFPExt => variable_of(value.operand(0)),
        _ => None,
    }
}

/// Whether a comparison chooses between one of its own operands and something else, as in `v > 255 ? 255 : v`.
fn is_clamp(comparison: Value) -> bool {
    let variables: Vec<_> = comparison.operands().into_iter().filter_map(variable_of).collect();
    let is_ours = |value: Value| variable_of(value).is_some_and(|variable| variables.contains(&variable));
    let passes_on = |instruction: Value| match instruction.opcode() {
        Some(Opcode::LLVMStore) => {
            is_ours(instruction.operand(0))
                || variables.contains(&instruction.operand(1)) && instruction.operand(0).is_constant()
        }
        _ => is_ours(instruction) && instruction.users().iter().any(|user| user.is(Opcode::LLVMPHI)),
    };
    let branches = comparison.users().into_iter().filter(|user| user.is(Opcode::LLVMBr));
    let is_ordering = comparison.is(Opcode::LLVMFCmp) || !comparison.is_equality();
    is_ordering
        && branches
            .flat_map(|branch| branch.block().successors())
            .any(|block| block.instructions().take(4).any(passes_on))
}

fn action_of_call(call: Value) -> Option<Action> {
    let name = call.callee_name().filter(|_| !call.callee().is_defined())?;
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    Some(match () {
        () if has(&["fmuladd"]) => Action::Multiply,
        () if has(&["floor", "ceil", "round", "rint", "llvm.trunc"]) => Action::Round,
        () if has(&["fmin", "fmax", "minnum", "maxnum", "llvm.smin", "llvm.smax"]) => Action::Clamp,
        () if has(&["llvm.mem"]) => Action::Call,
        () if has(&["llvm.", "setjmp", "errflow_"]) => return None,
        () if has(&["alloc", "_Znw", "_Zna"]) => Action::Allocate,
        () if has(&["printf"])
            && call.arguments().iter().any(|value| value.ty().kind() == TypeKind::LLVMDoubleTypeKind) =>
        {
            Action::Round
        }
        () => Action::Call,
    })
}

/// Whether it calls a function elsewhere that, by its name, may start or wake a thread.
fn may_wake(instruction: Value) -> bool {
    #[rustfmt::skip]
    const PARTS: [&str; 18] = [
        "thread_create", "thrd_create", "thread_new", "thread_try_new", "start_thread", "unlock", "cond_signal",
        "cnd_signal", "broadcast", "notify_", "sem_post", "barrier", "queue_push", "pool_push", "futex", "syscall",
        "__kmpc_", "GOMP_",
    ];
    let is_named = |name: String| PARTS.iter().any(|part| name.contains(part));
    instruction.is_call()
        && !instruction.is_forced_tail_call()
        && instruction.callee_name().is_some_and(is_named)
        && !instruction.callee().is_defined()
}

fn action_of(instruction: Value) -> Option<Action> {
    use Opcode::*;
    Some(match instruction.opcode()? {
        _ if is_switch(instruction) => return None,
        LLVMStore => Action::Store,
        LLVMLoad if !instruction.users().is_empty() => Action::Load,
        LLVMBr => {
            instruction.condition().filter(|&condition| !is_switch(condition)).map(|_| Action::Branch)?
        }
        LLVMSwitch | LLVMIndirectBr => Action::Branch,
        LLVMRet if !instruction.previous().is_some_and(Value::is_forced_tail_call) => Action::Return,
        LLVMMul | LLVMFMul => Action::Multiply,
        LLVMSDiv | LLVMUDiv | LLVMFDiv | LLVMAShr | LLVMLShr | LLVMFAdd | LLVMFSub => Action::Round,
        LLVMTrunc | LLVMFPTrunc | LLVMFPToSI | LLVMFPToUI | LLVMSIToFP | LLVMUIToFP => Action::Round,
        LLVMICmp | LLVMFCmp if is_clamp(instruction) => Action::Clamp,
        LLVMICmp | LLVMFCmp | LLVMAnd | LLVMOr | LLVMShl | LLVMSRem | LLVMURem | LLVMSelect => Action::Logic,
        LLVMCall if !instruction.is_forced_tail_call() => action_of_call(instruction)?,
        _ => return None,
    })
}

pub fn instrument(module: &Module, unit: &Unit, sites: &Sites) {
    let (builder, word) = (Builder::new(module), module.context.int(64));
    let [note, hash] = [abi::NOTE, abi::HASH].map(|hook| hook.declare(module));
    for name in ["time", "clock"] {
        if let Some(clock) = module.function(name).filter(|function| !function.is_defined()) {
            clock.replace_with(module.declare(&format!("errflow_{name}"), clock.signature()));
        }
    }
    for function in module.definitions() {
        frames::overlay(function);
        let mut place = (function.source_file().unwrap_or_default(), 0);
        // The actions are decided first, since instrumenting gives values more users.
        let instructions = function.instructions();
        let actions: Vec<_> = instructions.iter().filter_map(|&at| Some((at, action_of(at)?))).collect();
        for call in instructions.into_iter().filter(|&instruction| may_wake(instruction)) {
            builder.go_before(call.continuation());
            builder.call(abi::SETTLE.declare(module), &[]);
        }
        for (instruction, action) in actions {
            let location = instruction.locations().next().filter(|location| location.line > 0);
            place = location.map_or(place, |location| (location.file, location.line));
            let site = sites.id(Site { file: Path::new(&unit.folder).join(&place.0), line: place.1, action });
            let is_before = matches!(action, Action::Store | Action::Branch | Action::Return);
            builder.go_before(if is_before { instruction } else { instruction.continuation() });
            let operands =
                if instruction.is_call() { instruction.arguments() } else { instruction.operands() };
            let bits = |value: Option<&Value>| {
                value.and_then(|&value| as_word(&builder, value)).unwrap_or(word.zero())
            };
            let values = match action {
                Action::Store if as_word(&builder, operands[0]).is_none() => continue,
                Action::Store => {
                    let (address, value) = (bits(operands.get(1)), bits(operands.first()));
                    [address, value, bits(Some(&builder.load(operands[0].ty(), operands[1], 1)))]
                }
                Action::Load => [bits(operands.first()), bits(Some(&instruction)), word.zero()],
                Action::Branch if instruction.is(Opcode::LLVMBr) => {
                    [bits(instruction.condition().as_ref()), word.zero(), word.zero()]
                }
                Action::Branch => [bits(operands.first()), word.zero(), word.zero()],
                Action::Return => {
                    let (pointer, level) = (module.context.pointer(), module.context.int(32).zero());
                    let frame = builder.intrinsic("llvm.frameaddress", &[pointer], &[level]);
                    [bits(operands.first()), bits(Some(&frame)), word.zero()]
                }
                // A format's length is no result of its numbers.
                _ => {
                    let rest =
                        operands.iter().skip(1).take(if action == Action::Multiply { 1 } else { usize::MAX });
                    let rest = rest.fold(word.zero(), |all, one| {
                        builder.xor(builder.shl(all, word.integer(7u8)), bits(Some(one)))
                    });
                    [bits(operands.first()), rest, bits(Some(&instruction))]
                }
            };
            let is_state = is_before
                || instruction.is_call() && matches!(action, Action::Call | Action::Allocate | Action::Round);
            builder.call(if is_state { hash } else { note }, &[&[word.integer(site)], &values[..]].concat());
        }
    }
}
