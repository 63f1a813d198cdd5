//! Makes a program tell the survey's runtime of each call and return, before any inlining.

use super::entropy::Number;
use super::reach::{Definition, Function};
use crate::llvm::{Builder, Module, Opcode, TypeKind, Value};
use crate::mutate::abi;
use crate::mutate::building::runtime::as_word;
use crate::mutate::source::omission::is_framework;
use crate::mutate::source::outline::UnitId;
use crate::run::lock;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::Path;
use std::sync::Mutex;

/// Things that are numbered as they are first met.
pub struct Numbered<T>(Mutex<(Vec<T>, HashMap<T, usize>)>);

/// The functions of all units.
#[derive(Default)]
pub struct Catalogue {
    pub functions: Numbered<Function>,
    pub definitions: Numbered<Definition>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    /// Starts with the numbers that an earlier campaign gave.
    pub fn of(list: Vec<T>) -> Self {
        let numbers = list.iter().cloned().zip(0..).collect();
        Self(Mutex::new((list, numbers)))
    }

    fn number(&self, item: T) -> usize {
        let (list, numbers) = &mut *lock(&self.0);
        *numbers.entry(item).or_insert_with_key(|item| {
            list.push(item.clone());
            list.len() - 1
        })
    }

    pub fn list(&self) -> Vec<T> {
        lock(&self.0).0.clone()
    }
}

pub fn demangled(symbol: &str) -> String {
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    parsed.and_then(|parsed| parsed.demangle().ok()).unwrap_or(symbol.into())
}

/// Gives the type of a value that is a number of at most a word.
pub fn number_type(module: &Module, value: Value) -> Option<Number> {
    let is_float = matches!(value.ty().kind(), TypeKind::LLVMFloatTypeKind | TypeKind::LLVMDoubleTypeKind);
    (is_float || value.ty().int_bits().is_some())
        .then(|| Number { is_float, bits: 8 * module.size_of(value.ty()) as u32 })
}

/// Adds the functions that may write to `address`, or through a pointer that is kept there.
fn add_writers(address: Value, follows_pointers: bool, writers: &mut HashSet<Value>) {
    for user in address.users() {
        match user.opcode() {
            _ if user.is_indexing() => add_writers(user, follows_pointers, writers),
            Some(Opcode::LLVMLoad) if !(follows_pointers && user.ty().is_plain_pointer()) => {}
            Some(_) => _ = writers.insert(user.block().function()),
            None => {}
        }
    }
}

fn writers_of_globals(module: &Module) -> HashSet<Value> {
    let mut writers = HashSet::new();
    for global in module.globals().into_iter().filter(|global| !global.is_constant_global()) {
        let name = global.name();
        let is_foreign = ["_ZSt", "_ZN7testing", "__dso_handle"].iter().any(|start| name.starts_with(start));
        if !is_foreign {
            add_writers(global, !["stdin", "stdout", "stderr"].contains(&&*name), &mut writers);
        }
    }
    writers
}

pub fn instrument(module: &Module, unit: UnitId, catalogue: &Catalogue, name_of: impl Fn(&Path) -> String) {
    let (builder, word, writers) = (Builder::new(module), module.context.int(64), writers_of_globals(module));
    let mut names = HashMap::new();
    for function in module.definitions() {
        let (Some(file), instructions) = (function.source_file(), function.instructions()) else { continue };
        let (symbol, file) =
            (function.name(), names.entry(file).or_insert_with_key(|file| name_of(file)).clone());
        let inputs: Vec<_> =
            function.parameters().into_iter().filter(|&input| number_type(module, input).is_some()).collect();
        let result = Some(function.signature().result()).filter(|ty| ty.kind() != TypeKind::LLVMVoidTypeKind);
        let result = result.and_then(|ty| number_type(module, ty.zero()));
        // What runs before `main` is the same for every case.
        let is_own =
            Path::new(&file).is_relative() && !is_framework(&file) && !symbol.starts_with("__cxx_global_");
        let line = function.definition().map_or(0, |location| location.line);
        let described =
            Function { name: demangled(&symbol), file, line, has_inputs: !inputs.is_empty(), result };
        let (number, writes_globals) =
            (catalogue.functions.number(described), is_own && writers.contains(&function));
        let definition =
            catalogue.definitions.number(Definition { unit, symbol, function: number, writes_globals });

        builder.go_before(function.entry().start());
        let caller = builder.call(abi::ENTER.declare(module), &[word.integer(definition as u64)]);
        let context = builder.call(abi::CURRENT.declare(module), &[]);
        let mix = |hash, input| {
            let scaled = builder.mul(hash, word.integer(0x9e37_79b9_7f4a_7c15_u64));
            builder.binary(Opcode::LLVMAdd, scaled, as_word(&builder, input).unwrap_or(word.zero()))
        };
        let input = inputs.into_iter().fold(word.zero(), mix);
        for instruction in instructions {
            let returns_twice = instruction.is(Opcode::LLVMCall)
                && instruction.callee_name().is_some_and(|name| name.ends_with("setjmp"));
            if instruction.is(Opcode::LLVMLandingPad) || returns_twice {
                builder.go_before(instruction.continuation());
                builder.call(abi::RESUME.declare(module), &[context]);
            } else if instruction.is(Opcode::LLVMRet)
                && !instruction.previous().is_some_and(Value::is_forced_tail_call)
            {
                builder.go_before(instruction);
                let output = result.and_then(|_| as_word(&builder, instruction.operand(0)));
                let arguments = [caller, word.integer(number as u64), input, output.unwrap_or(word.zero())];
                builder.call(abi::LEAVE.declare(module), &arguments);
            }
        }
    }
}
