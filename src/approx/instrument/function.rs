//! Visits a function's instructions: its variables, memory and branches. `arithmetic` and `calls` do the rest.

use super::layout::place_at;
use super::long::{self, Counter, Start};
use super::results::{Slot, name_results};
use super::unit::Unit;
use super::{Mode, arenas, exits, is_users, leaves, lines};
use crate::approx::abi::{Kind, Sink, branch};
use crate::approx::recording::table::{DRIVER, Nature, Place, Site};
use crate::llvm::{Builder, Location, Opcode::*, RealPredicate, Value, flow};
use std::collections::{HashMap, HashSet};

/// The visitor holds the state of one function's instrumentation.
pub struct Visitor<'a, 'b> {
    pub unit: &'b mut Unit<'a>,
    pub function: Value,
    /// What the runtime adds to this unit's sites and places.
    first_site: Value,
    first_place: Value,
    /// What the runtime says of the functions, blocks and variables that were there before this call.
    pub depth: Value,
    frame: Value,
    /// The condition under which this call tells the runtime of itself.
    pub guard: Option<Value>,
    /// What counts the calls, in a summary.
    calls: Option<Counter>,
    /// Each value has one shadow for each leaf. A value that is absent has no shadows.
    pub shadows: HashMap<Value, Vec<Value>>,
    named: HashSet<Value>,
}

/// Instruments a function. `chances` are the probabilities of its edges, in the order of its blocks.
pub fn instrument(unit: &mut Unit, function: Value, chances: &[f64]) {
    let mut chances = chances.iter().copied();
    let terminators = function.instructions().into_iter().filter(|last| last.next().is_none());
    let mut chances: HashMap<_, Vec<_>> = terminators
        .map(|last| (last, chances.by_ref().take(last.block().successors().len()).collect()))
        .collect();
    let order = flow::order(function);
    // A library's sort or search ends, whatever its data.
    let roles = if is_users(function) { exits::roles(&order) } else { HashMap::new() };
    let mut lines =
        if unit.counts_lines && is_users(function) { lines::places(&order) } else { HashMap::new() };
    let results = name_results(unit, function);
    let instructions: Vec<_> = order.iter().flat_map(|block| block.instructions()).collect();
    let (is_long, is_summary) =
        (!matches!(unit.mode, Mode::Recording), matches!(unit.mode, Mode::Summarising));
    let slots = is_long.then(|| long::fixed_slots(function));
    let starts = if is_summary { long::starts(&order) } else { HashMap::new() };
    let accesses = if is_long { long::accesses(function, &instructions) } else { HashMap::new() };
    arenas::instrument(unit, function, &order);
    long::disturb(unit, &instructions, &accesses);
    let mut visitor = Visitor::begin(unit, function, results);
    let phis: Vec<_> =
        instructions.iter().copied().filter(|phi| phi.is(LLVMPHI) && leaves::is_followed(phi.ty())).collect();
    for &phi in &phis {
        visitor.builder().go_before(phi);
        let shadows =
            (0..leaves::count(phi.ty())).map(|_| visitor.builder().phi(visitor.depth.ty())).collect();
        visitor.shadows.insert(phi, shadows);
    }
    for instruction in instructions {
        starts.get(&instruction).into_iter().for_each(|&start| visitor.start_block(instruction, start));
        lines.remove(&instruction).into_iter().for_each(|line| visitor.count_line(instruction, line));
        accesses.get(&instruction).into_iter().for_each(|access| access.note(visitor.unit));
        match instruction.condition() {
            Some(condition) => {
                let role = roles.get(&instruction).copied().unwrap_or(0);
                let chances = chances.remove(&instruction).unwrap_or_default();
                visitor.branch(instruction, condition, role, chances);
            }
            None => visitor.visit(instruction),
        }
    }
    for phi in phis {
        for (value, block) in phi.incoming() {
            for (shadow, incoming) in visitor.shadows[&phi].iter().zip(visitor.shadows_of(value)) {
                shadow.add_incoming(incoming, block);
            }
        }
    }
    slots.into_iter().for_each(|slots| long::release(unit, function, slots));
}

impl<'a, 'b> Visitor<'a, 'b> {
    /// Emits the function's prologue, which declares its variables and the `slots` that hold results.
    fn begin(unit: &'b mut Unit<'a>, function: Value, mut slots: Vec<Slot>) -> Self {
        let locals = function.locals();
        let start = function.entry().start();
        unit.builder.go_before(start);
        let context = unit.module.context;
        let header_field =
            |offset| unit.builder.load(context.int(32), unit.builder.offset(unit.header, offset), 4);
        let [first_site, first_place] =
            [0, 4].map(|offset| unit.builder.resize_integer(header_field(offset), 64));
        let (depth, (shadows, named)) = (unit.word(0), Default::default());
        let mut visitor = Self {
            unit,
            function,
            first_site,
            first_place,
            depth,
            frame: depth,
            guard: None,
            calls: None,
            shadows,
            named,
        };
        let is_named = |definition: &Location| {
            let name = &definition.function;
            is_users(function) && !name.is_empty() && !name.starts_with("__") && !name.contains('.')
        };
        let place = function.definition().filter(is_named).map(|definition| {
            let nature =
                if definition.function.starts_with(DRIVER) { Nature::Hidden } else { Nature::Function };
            place_at(nature, definition.function.clone(), &definition)
        });
        visitor.guard = visitor.guard_of_call(place.clone());
        visitor.unit.guard = visitor.guard;
        let place = place.map_or(depth, |place| visitor.place(place));
        visitor.frame =
            visitor.builder().intrinsic("llvm.frameaddress", &[context.pointer()], &[context.int(32).zero()]);
        visitor.depth = visitor.unit.hook("enter", &[place, visitor.own_frames()]);

        let parameters = function.parameters();
        let copied = |storage: Value| {
            function.copied_type(parameters.iter().position(|&parameter| parameter == storage)?)
        };
        let is_in_memory = |storage: Value| storage.is(LLVMAlloca) || copied(storage).is_some();
        for variable in locals.iter().filter(|variable| is_in_memory(variable.storage)) {
            let is_given_a_result = |user: Value| user.is(LLVMStore) && user.operand(0).is_call();
            let is_pointer =
                variable.storage.is(LLVMAlloca) && variable.storage.allocated_type().is_plain_pointer();
            let may_own = !is_pointer || variable.storage.users().into_iter().any(is_given_a_result);
            let object = visitor.unit.layouts.of_variable(variable, may_own);
            slots.extend(object.map(|object| Slot { storage: variable.storage, object }));
        }
        let (on_stack, passed): (Vec<_>, _) = slots.into_iter().partition(|slot| slot.storage.is(LLVMAlloca));
        for Slot { storage: slot, object } in passed {
            let size = copied(slot).map_or(0, |ty| visitor.unit.module.size_of(ty));
            visitor.declare(slot, visitor.unit.word(size), object);
        }
        let object = locals.iter().find_map(|variable| visitor.unit.layouts.of_constructed(variable));
        if let Some((object, &this)) = object.zip(parameters.first()) {
            visitor.unit.hook("construct", &[this, visitor.unit.header, visitor.unit.word(object)]);
        }
        visitor.receive();
        for Slot { storage: slot, object } in on_stack {
            slot.align_to_at_least(8);
            visitor.builder().go_before(slot.continuation());
            let each = visitor.unit.word(visitor.unit.module.size_of(slot.allocated_type()));
            let size = visitor.builder().mul(visitor.builder().resize_integer(slot.operand(0), 64), each);
            visitor.declare(slot, size, object);
        }
        visitor
    }

    /// The highest frame that is surely not the caller's. An optimised build may inline a function into that one.
    pub fn own_frames(&self) -> Value {
        let margin = self.unit.word(u8::from(!matches!(self.unit.mode, Mode::Recording)));
        self.builder().binary(LLVMSub, leaves::word(self.builder(), self.frame), margin)
    }

    fn guard_of_call(&mut self, place: Option<Place>) -> Option<Value> {
        let has_block =
            || self.function.instructions().iter().any(|call| call.calls("errflow_mark_block_begin"));
        match self.unit.mode {
            Mode::Summarising => Some(self.calls.insert(Counter::new(self.unit)).step(self.unit, None)),
            // Only the function to which the errors are confined needs to be seen.
            Mode::Disturbing(_) if !has_block() => {
                let index = place.map(|place| self.unit.layouts.add_place(place) as usize);
                let order = index.map(|index| self.unit.order(self.unit.layouts.places[index].key));
                Some(
                    self.builder()
                        .not(self.builder().equal(order.unwrap_or(self.unit.word(0)), self.unit.word(0))),
                )
            }
            _ => None,
        }
    }

    fn start_block(&mut self, first: Value, start: Start) {
        self.builder().go_before(first);
        if let Some((calls, is_followed)) = self.calls.zip(self.guard)
            && start.may_be_missed
            && is_users(self.function)
        {
            calls.request_sample(self.unit, is_followed);
        }
        let own = start.is_in_loop.then(|| Counter::new(self.unit).step(self.unit, self.guard));
        self.unit.guard = own.or(self.guard);
    }

    fn declare(&mut self, start: Value, size: Value, object: u32) {
        self.named.insert(start);
        self.unit.hook("declare", &[start, size, self.unit.header, self.unit.word(object), self.frame]);
    }

    pub fn builder(&self) -> &Builder<'a> {
        &self.unit.builder
    }

    pub fn place(&mut self, place: Place) -> Value {
        let index = self.unit.layouts.add_place(place);
        self.builder().binary(LLVMAdd, self.first_place, self.unit.word(index))
    }

    pub fn site(&mut self, instruction: Value, site: Site) -> Value {
        let index = self.unit.add_site(instruction, site);
        self.builder().binary(LLVMAdd, self.first_site, self.unit.word(index))
    }

    pub fn shadows_of(&self, value: Value) -> Vec<Value> {
        self.shadows
            .get(&value)
            .cloned()
            .unwrap_or_else(|| vec![self.unit.word(0); leaves::of(self.unit.module, value.ty()).len()])
    }

    /// Each leaf's shadow and value.
    pub fn parts(&self, value: Value) -> Vec<(Value, Value)> {
        self.shadows_of(value).into_iter().zip(leaves::values(self.builder(), value)).collect()
    }

    pub fn reach(&mut self, instruction: Value, sink: Sink, value: Value) {
        for shadow in self.shadows.get(&value).cloned().unwrap_or_default() {
            let site = self.site(instruction, Site::default());
            self.unit.hook("reach", &[site, self.unit.word(sink as u8), shadow]);
        }
    }

    pub fn branch(&mut self, instruction: Value, condition: Value, role: u64, mut chances: Vec<f64>) {
        // LLVM's estimate for C's `==` and `!=` on reals is the wrong way round: it calls equality likely.
        let equal_way = [RealPredicate::LLVMRealOEQ, RealPredicate::LLVMRealUNE]
            .iter()
            .position(|&predicate| condition.is(LLVMFCmp) && condition.real_predicate() == predicate);
        if equal_way.and_then(|way| chances.get(way)) == Some(&0.625) {
            chances.reverse();
        }
        self.builder().go_before(instruction);
        let (kind, is_switch) = (leaves::kind_of(condition.ty()), instruction.is(LLVMSwitch));
        let cases = is_switch.then(|| {
            instruction.cases().iter().map(|case| kind.wrap(case.as_integer().unwrap_or(0))).collect()
        });
        let role = self.unit.word(if is_switch { branch::IS_SWITCH } else { role });
        for (shadow, value) in self.parts(condition) {
            let site = Site { chances: chances.clone(), cases: cases.clone(), ..Site::default() };
            let site = self.site(instruction, site);
            self.unit.hook("branch", &[site, role, shadow, value]);
        }
    }

    fn visit(&mut self, instruction: Value) {
        let is_ordinary = |opcode: &_| !matches!(opcode, LLVMPHI | LLVMLandingPad);
        let Some(opcode) = instruction.opcode().filter(is_ordinary) else { return };
        self.builder().go_before(instruction);
        match opcode {
            LLVMLoad => self.load(instruction),
            LLVMStore => self.store(instruction),
            LLVMGetElementPtr | LLVMIntToPtr => {
                for index in instruction.operands() {
                    self.reach(instruction, Sink::Address, index);
                }
            }
            LLVMAlloca => self.reach(instruction, Sink::Size, instruction.operand(0)),
            LLVMCall | LLVMInvoke => self.call(instruction),
            LLVMRet => self.give_back(instruction),
            // Threads add up their reals this way.
            LLVMAtomicRMW | LLVMAtomicCmpXchg
                if opcode == LLVMAtomicCmpXchg || leaves::kind_of(instruction.ty()).is_real() =>
            {
                let site = self.site(instruction, Site::default());
                self.unit.hook("escape", &[site]);
            }
            _ if instruction.operands().iter().any(|operand| self.shadows.contains_key(operand))
                && instruction.next().is_some() =>
            {
                self.compute(instruction, opcode);
            }
            _ => {}
        }
    }

    fn load(&mut self, load: Value) {
        let (address, unit) = (load.operand(0), &self.unit);
        if leaves::is_followed(load.ty()) && address.ty().is_plain_pointer() {
            let shadow = |leaf: leaves::Leaf| {
                let (kind, size) = (unit.word(leaf.kind as u8), unit.word(leaf.size));
                let hook = || unit.hook("load", &[unit.builder.offset(address, leaf.offset), kind, size]);
                if leaf.kind.is_number() { hook() } else { unit.word(0) }
            };
            let shadows = leaves::of(unit.module, load.ty()).into_iter().map(shadow).collect();
            self.shadows.insert(load, shadows);
        }
    }

    fn store(&mut self, store: Value) {
        let (value, start, unit) = (store.operand(0), store.operand(1), &self.unit);
        unit.builder.go_before(store.continuation());
        let is_temporary = start.is(LLVMAlloca) && !self.named.contains(&start);
        for (leaf, shadow) in leaves::of(unit.module, value.ty()).into_iter().zip(self.shadows_of(value)) {
            let address = unit.builder.offset(start, leaf.offset);
            match leaf.kind {
                _ if !start.ty().is_plain_pointer() => {}
                Kind::Pointer if !is_temporary => _ = unit.hook("point", &[address]),
                Kind::Pointer | Kind::None => {}
                kind => {
                    _ = unit.hook("store", &[address, unit.word(kind as u8), unit.word(leaf.size), shadow])
                }
            }
        }
    }
}
