//! Makes a program report what it stores, reads, decides and computes with a loss.

use super::frames::{self, is_switch};
use super::lead::{Shape, Signature};
use crate::llvm::{Builder, Linkage, Module, Opcode, TypeKind, Value};
use crate::mutate::abi::{self, Event};
use crate::mutate::building::runtime::as_word;
use crate::mutate::survey::calls::{demangled, number_type};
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
    /// The numbers that a function was given, just before it returns.
    Arguments,
    /// Nothing: a call has come back to a test's own code.
    Resume,
    /// Nothing, and the address of a variable that is about to be used.
    Address,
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
    /// For a return from the subject's own code, the function.
    pub signature: Option<Signature>,
}

/// Whose code a function is.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Subject,
    Test,
    Library,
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

    /// Says for each site whether it returns a result that is worth reporting.
    pub fn results(&self) -> Vec<bool> {
        lock(&self.0).1.iter().map(|site| site.signature.is_some()).collect()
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
        () if has(&["errflow_fopen"]) => Action::Call,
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

fn shape(module: &Module, value: Value) -> Option<Shape> {
    match value.ty().int_bits() {
        Some(1) => Some(Shape::Boolean),
        Some(65..) => None,
        _ if value.ty().is_plain_pointer() => Some(Shape::Pointer),
        _ => number_type(module, value).map(Shape::Number),
    }
}

fn signature(module: &Module, function: Value) -> Option<Signature> {
    let result = Some(function.signature().result()).filter(|ty| ty.kind() != TypeKind::LLVMVoidTypeKind)?;
    let as_number = |parameter| shape(module, parameter).filter(|&shape| shape != Shape::Pointer);
    let parameters = function.parameters().into_iter().map(as_number).collect::<Option<Vec<_>>>();
    let whole = demangled(&function.name()).replace("(anonymous namespace)::", "");
    // A template's name starts with its result, and goes on with its arguments.
    let name = whole.split(['(', '<']).next()?.rsplit(' ').next()?.into();
    let (line, result) = (function.definition()?.line, shape(module, result.zero())?);
    Some(Signature { name, line, result, parameters: parameters.filter(|all| all.len() <= 3) })
}

/// Gives the variable that an operand is or lies in, if it is one that a mutant may move.
fn movable(operand: Value) -> Option<Value> {
    let is_array =
        operand.is(Opcode::LLVMAlloca) && operand.allocated_type().kind() == TypeKind::LLVMArrayTypeKind;
    match operand.initialiser() {
        None if operand.is_constant() && operand.is_indexing() => movable(operand.operand(0)),
        None => is_array.then_some(operand),
        Some(_) => (operand.linkage() != Linkage::LLVMPrivateLinkage && operand.is_ordinary_global())
            .then_some(operand),
    }
}

/// `owner` is asked with a function's file and its symbol.
pub fn instrument(module: &Module, unit: &Unit, sites: &Sites, owner: &dyn Fn(&Path, &str) -> Owner) {
    let (builder, word) = (Builder::new(module), module.context.int(64));
    let [note, hash] = [abi::NOTE, abi::HASH].map(|hook| hook.declare(module));
    for name in ["time", "clock", "open", "open64", "fopen", "fopen64", "getrandom"] {
        if let Some(source) = module.function(name).filter(|function| !function.is_defined()) {
            source.replace_with(
                module.declare(&format!("errflow_{}", name.trim_end_matches("64")), source.signature()),
            );
        }
    }
    for function in module.definitions() {
        frames::overlay(function);
        let mut place = (function.source_file().unwrap_or_default(), 0);
        // The actions are decided first, since instrumenting gives values more users.
        let instructions = function.instructions();
        let actions: Vec<_> = instructions.iter().filter_map(|&at| Some((at, action_of(at)?))).collect();
        let (file, zero) = (Path::new(&unit.folder).join(&place.0), word.zero());
        let owner = owner(&file, &function.name());
        let signature = (owner == Owner::Subject).then(|| signature(module, function)).flatten();
        let mark = |at: Value, action, values: [Value; 3]| {
            let line = at.locations().next().map_or(0, |location| location.line);
            let site = sites.id(Site { file: file.clone(), line, action, signature: None });
            builder.call(note, &[&[word.integer(site)], &values[..]].concat());
        };
        let must_be_first = |at: &Value| at.is(Opcode::LLVMPHI) || at.is(Opcode::LLVMLandingPad);
        for &at in instructions.iter().filter(|at| owner != Owner::Library && !must_be_first(at)) {
            let is_real_call = at.is_call()
                && !at.is_forced_tail_call()
                && !at.callee_name().is_some_and(|name| name.starts_with("llvm."));
            for variable in
                at.operands().into_iter().filter(|_| is_real_call || !at.is_call()).filter_map(movable)
            {
                builder.go_before(at);
                mark(at, Action::Address, [zero, as_word(&builder, variable).unwrap_or(zero), zero]);
            }
            if is_real_call && owner == Owner::Test {
                builder.go_before(at.continuation());
                mark(at, Action::Resume, [zero; 3]);
            } else if action_of(at) == Some(Action::Return)
                && signature.as_ref().is_some_and(|known| known.parameters.is_some())
            {
                builder.go_before(at);
                let parameter =
                    |index| function.parameters().get(index).and_then(|&value| as_word(&builder, value));
                mark(at, Action::Arguments, std::array::from_fn(|index| parameter(index).unwrap_or(zero)));
            }
        }
        for call in instructions.into_iter().filter(|&instruction| may_wake(instruction)) {
            builder.go_before(call.continuation());
            builder.call(abi::SETTLE.declare(module), &[]);
        }
        for (instruction, action) in actions {
            let location = instruction.locations().next().filter(|location| location.line > 0);
            place = location.map_or(place, |location| (location.file, location.line));
            let site = sites.id(Site {
                file: Path::new(&unit.folder).join(&place.0),
                line: place.1,
                action,
                signature: signature.clone().filter(|_| action == Action::Return),
            });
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
                    // Within one word, an address that has only moved could not be told from a change.
                    let rest = rest
                        .filter(|value| !instruction.is_call() || !value.ty().is_plain_pointer())
                        .fold(word.zero(), |all, one| {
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
