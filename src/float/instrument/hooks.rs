//! Shows the runtime the calls that `libraries` has a rule for, and the functions that Python may call.

use super::emitter::Emitter;
use super::libraries::{Rule, When};
use super::number::{holds_numbers, precision};
use super::operation::Operation;
use crate::float::abi::{Frame, Hook, NOT_FLOAT, SLOT_BYTES, TO_PYTHON};
use crate::float::site::Kind;
use crate::llvm::{Module, Opcode::*, Position, Type, Value};
use std::mem::offset_of;

/// A frame has room for this many arguments.
const MOST_ARGUMENTS: usize = 32;

fn first_real(ty: Type) -> Option<Type> {
    precision(ty).map(|_| ty.scalar()).or_else(|| (ty.field_count() > 0).then(|| first_real(ty.field(0)))?)
}

/// NumPy's functions are called through a table, so `PyUFunc_FromFuncAndData` and its kin are known by their types.
fn makes_ufunc(call: Value) -> bool {
    let letter = |value: &Value| match value.ty() {
        ty if ty.is_plain_pointer() => 'p',
        ty if ty.int_bits() == Some(32) => 'i',
        _ => '?',
    };
    let letters: String = [call].iter().chain(&call.arguments()).map(letter).collect();
    call.callee().is(LLVMLoad) && ["", "p", "pp"].iter().any(|more| letters == format!("ppppiiiippi{more}"))
}

pub fn rule_for(call: Value, uses_python: bool) -> Option<Rule> {
    if uses_python && makes_ufunc(call) {
        return Some(Rule::for_ufuncs());
    }
    let rule = Rule::of(&call.callee_name()?).filter(|_| !call.is_forced_tail_call())?;
    // A program may have its own stand-ins for MPI. GoogleTest is often compiled with the tests.
    (!call.callee().is_defined() || rule.hook == Hook::AssertNear).then_some(rule)
}

/// Keeps GoogleTest's comparisons from being inlined before their calls are seen.
pub fn keep_calls(module: &Module) {
    for function in module.definitions().into_iter().filter(|function| Rule::of(&function.name()).is_some()) {
        function.keep_unoptimised();
    }
}

pub fn uses_python(module: &Module) -> bool {
    let is_pythons = |function: &Value| {
        !function.is_defined() && function.name().trim_start_matches('_').starts_with("Py")
    };
    module.functions().iter().any(is_pythons)
}

/// Gives the functions that have the shape of a method or a slot, in a module that uses Python.
pub fn entries_from_python(module: &Module) -> Vec<Value> {
    let is_entry = |function: &Value| {
        let is_word =
            |parameter: &Value| parameter.ty().is_plain_pointer() || parameter.ty().int_bits().is_some();
        function.signature().result().is_plain_pointer()
            && function.parameters().first().is_some_and(|first| first.ty().is_plain_pointer())
            && function.parameters().iter().all(is_word)
            && !function.has_attribute(Position::Function, "alwaysinline")
            && function.users().into_iter().any(|user| !user.is_call() || user.arguments().contains(function))
    };
    module.definitions().into_iter().filter(is_entry).collect()
}

impl Emitter<'_> {
    fn slot(&self, frame: Value, index: usize) -> Value {
        self.b.offset(frame, (size_of::<Frame>() + SLOT_BYTES * index) as u64)
    }

    fn put(&mut self, value: Value, slot: Value) {
        let is_integer = value.ty().int_bits().is_some_and(|bits| bits > 1 && bits < 64);
        let word = match value.ty().int_bits() {
            _ if self.unit.module.size_of(value.ty()) > SLOT_BYTES as u64 => return,
            _ if is_integer => self.b.cast(LLVMSExt, value, self.context.int(64)),
            Some(1) => self.b.resize_integer(value, 64),
            _ => value,
        };
        self.b.store(word, slot, 16);
        if let Some(place) = holds_numbers(value.ty()).then(|| self.place(slot, 16)).flatten() {
            self.store_shadow(value, &self.parts(value), place);
        }
    }

    /// Makes a frame for a call whose result has the type `result`.
    fn frame(
        &mut self,
        callee: Value,
        result: Type,
        arguments: &[Value],
        [detail, ordinal]: [u32; 2],
    ) -> Value {
        let arguments = &arguments[..arguments.len().min(MOST_ARGUMENTS)];
        let resume = self.b.go_before(self.function.entry().start());
        let frame = self.b.stack_slot(
            self.context.int(8).array((size_of::<Frame>() + SLOT_BYTES * (1 + arguments.len())) as u64),
        );
        self.b.go_before(resume);
        self.b.intrinsic("llvm.lifetime.start", &[frame.ty()], &[frame]);
        let real =
            [result].into_iter().chain(arguments.iter().map(|argument| argument.ty())).find_map(first_real);
        let mask = |test: &dyn Fn(Value) -> bool| {
            (0..)
                .zip(arguments)
                .filter(|&(_, &argument)| test(argument))
                .fold(0, |mask, (index, _)| mask | 1 << index)
        };
        let words = [
            (offset_of!(Frame, count), arguments.len() as u32),
            (
                offset_of!(Frame, precision),
                real.and_then(precision).map_or(NOT_FLOAT, |precision| precision as u32),
            ),
            (offset_of!(Frame, reals), mask(&|argument| Some(argument.ty()) == real)),
            (offset_of!(Frame, widened), mask(&|argument| Operation::of(argument) == Some(Operation::Widen))),
            (offset_of!(Frame, detail), detail),
            (offset_of!(Frame, ordinal), ordinal),
        ];
        let fields = [(offset_of!(Frame, callee), callee), (offset_of!(Frame, token), self.size(0))];
        for (offset, value) in words.map(|(offset, word)| (offset, self.word(word))).into_iter().chain(fields)
        {
            self.b.store(value, self.b.offset(frame, offset as u64), 4);
        }
        for (index, &argument) in arguments.iter().enumerate() {
            self.put(argument, self.slot(frame, 1 + index));
        }
        frame
    }

    fn run_hook(&self, site: Value, hook: Hook, is_after: bool, frame: Value) {
        self.runtime("hook", &[site, self.word(hook as u32), self.word(is_after.into()), frame]);
    }

    /// Puts a rule's hook around the call that is being visited.
    pub fn hook_call(&mut self, rule: &Rule) {
        let (call, arguments) = (self.current, self.current.arguments());
        let site = self.site(rule.site_kind(), &rule.operation);
        let ordinal = self.unit.forms.get(&call).map_or(0, |forms| forms.len().saturating_sub(1) as u32);
        let resume = self.b.go_before(call);
        let frame = self.frame(call.callee(), call.ty(), &arguments, [rule.detail, ordinal]);
        if rule.when != When::After {
            self.run_hook(site, rule.hook, false, frame);
        }
        let reals = arguments
            .iter()
            .enumerate()
            .take(MOST_ARGUMENTS)
            .filter(|(_, argument)| holds_numbers(argument.ty()));
        for (index, argument) in reals.filter(|_| rule.when == When::Steering) {
            call.set_operand(index, self.b.load(argument.ty(), self.slot(frame, 1 + index), 16));
        }
        self.b.go_before(resume);
        if matches!(rule.when, When::After | When::Around) {
            let slot = self.slot(frame, 0);
            if call.ty() != self.context.void() {
                self.put(call, slot);
            }
            self.run_hook(site, rule.hook, true, frame);
            if let Some(place) = holds_numbers(call.ty()).then(|| self.place(slot, 16)).flatten() {
                self.shadows.insert(call, self.load_shadow(call, place, None));
            }
        }
        self.b.intrinsic("llvm.lifetime.end", &[frame.ty()], &[frame]);
    }

    /// Puts a hook at both ends of a function that Python may call. `returns` are its own.
    pub fn bracket_for_python(&mut self, returns: &[Value]) {
        let parameters = self.function.parameters();
        let counts_arguments = |&index: &usize| {
            parameters[index].ty() == self.context.int(64) && parameters[index - 1].ty().is_plain_pointer()
        };
        let detail = (2..parameters.len()).find(counts_arguments).unwrap_or(0) as u32;
        // Its return address must be its own.
        self.function.add_attribute(Position::Function, "noinline", 0);
        self.b.go_before(self.function.entry().start());
        let caller = self.b.intrinsic("llvm.returnaddress", &[], &[self.word(0)]);
        let site = self.site(Kind::Output, TO_PYTHON);
        let frame = self.frame(caller, self.context.void(), &parameters, [detail, 0]);
        self.run_hook(site, Hook::FromPython, false, frame);
        for &last in returns {
            self.b.go_before(last);
            self.put(last.operand(0), self.slot(frame, 0));
            self.run_hook(site, Hook::FromPython, true, frame);
        }
    }
}
