//! What the functions of one module share while they are instrumented, and the tables that it carries.

use super::layout::{Layouts, tidy};
use super::{Mode, Taping, leaves, long};
use crate::approx::abi::{self, PlaceKey};
use crate::approx::recording::table::{Site, Table};
use crate::llvm::{Builder, Module, Value};
use crate::toolchain::is_system;
use std::collections::HashMap;
use std::path::PathBuf;

/// A unit is a module that is being instrumented, with the tables that are gathered for it.
pub struct Unit<'a> {
    pub module: &'a Module,
    pub builder: Builder<'a>,
    /// Stands for the [`abi::Unit`] until that is complete.
    pub header: Value,
    pub layouts: Layouts,
    pub mode: &'a Mode,
    pub counts_lines: bool,
    /// The condition under which the code that is being instrumented calls its hooks.
    pub guard: Option<Value>,
    /// The variables that hold the runtime's order for some keys.
    orders: Vec<(PlaceKey, Value)>,
    /// The object of each thread-local variable.
    thread_locals: HashMap<Value, Option<u32>>,
    /// The lines of the files that have been read.
    pub sources: HashMap<PathBuf, Vec<String>>,
    files: Vec<PathBuf>,
    sites: Vec<Site>,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, taping: &'a Taping) -> Self {
        let header = module.private_global(module.context.int(64).zero(), false);
        let (layouts, guard, orders, thread_locals, sources, files, sites) = Default::default();
        Self {
            module,
            builder: Builder::new(module),
            header,
            layouts,
            mode: &taping.mode,
            counts_lines: taping.counts_lines,
            guard,
            orders,
            thread_locals,
            sources,
            files,
            sites,
        }
    }

    /// Calls `errflow_approx_NAME`, with each argument as a word. A hook that is left out gives 0.
    pub fn hook(&self, name: &str, arguments: &[Value]) -> Value {
        let is_guarded = match self.mode {
            _ if long::RESULT_HOOKS.contains(&name) => false,
            Mode::Disturbing(_) if !long::DISTURBING_HOOKS.contains(&name) => return self.word(0),
            Mode::Disturbing(_) => ["enter", "leave"].contains(&name),
            _ => !long::HEAP_HOOKS.contains(&name),
        };
        let Some(guard) = self.guard.filter(|_| is_guarded) else { return self.call(name, arguments) };
        let fork = self.builder.fork(guard, true);
        let result = self.call(name, arguments);
        self.builder.join(fork, &[result], &[self.word(0)])[0]
    }

    /// Loads what the runtime is to do with a key, which the constructor asks once.
    pub fn order(&mut self, key: PlaceKey) -> Value {
        let variable = self.module.private_global(self.word(0), false);
        self.orders.push((key, variable));
        self.builder.load(self.word(0).ty(), variable, 8)
    }

    /// Tells the runtime of this thread's copy of a variable, which is at `address`.
    pub fn adopt(&mut self, global: Value, address: Value) {
        let describe = || self.layouts.of_variable(&global.variable()?, true);
        if let Some(object) = *self.thread_locals.entry(global).or_insert_with(describe) {
            if global.initialiser().is_some() {
                global.make_writable();
                global.align_to_at_least(16);
            }
            let size = self.word(self.module.size_of(global.signature()));
            self.hook("adopt", &[address, size, self.header, self.word(object)]);
        }
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Value {
        let word = self.module.context.int(64);
        let words: Vec<_> = arguments.iter().map(|&argument| leaves::word(&self.builder, argument)).collect();
        let function =
            self.module.declare(&format!("errflow_approx_{name}"), word.function(&vec![word; words.len()]));
        self.builder.call(function, &words)
    }

    pub fn word(&self, number: impl TryInto<u64>) -> Value {
        self.module.context.int(64).integer(number.try_into().unwrap_or_default())
    }

    /// Gives the site's index in this unit.
    /// Code from a system header is placed at the user's line, if it was inlined.
    pub fn add_site(&mut self, instruction: Value, site: Site) -> usize {
        let place =
            instruction.locations().find(|place| !is_system(&place.file)).or(instruction.locations().next());
        let (path, line, column) =
            place.map(|place| (tidy(&place.file), place.line, place.column)).unwrap_or_default();
        let file = self.files.iter().position(|known| *known == path).unwrap_or_else(|| {
            self.files.push(path);
            self.files.len() - 1
        });
        self.sites.push(Site { file, line, column, ..site });
        self.sites.len() - 1
    }

    /// Writes the tables, and a constructor that hands them and the globals to the runtime.
    pub fn finish(mut self) {
        let is_data = |global: &Value| global.initialiser().is_some() && global.is_ordinary_global();
        let globals = self.module.globals().into_iter().filter(is_data);
        self.builder.go_before(self.module.add_constructor());
        self.guard = None;
        self.hook("register", &[self.header]);
        for &(key, variable) in &self.orders {
            self.builder.store(self.hook("order", &[self.word(key.0)]), variable, 8);
        }
        for variable in globals.filter_map(Value::variable) {
            if let Some(object) = self.layouts.of_variable(&variable, true) {
                let (global, size) = (variable.storage, self.module.size_of(variable.storage.signature()));
                global.make_writable();
                global.align_to_at_least(16);
                let [size, object, no_frame] = [size, object.into(), 0].map(|number| self.word(number));
                self.hook("declare", &[global, size, self.header, object, no_frame]);
            }
        }
        let Layouts { places, objects, fields, .. } = self.layouts;
        let keys: Vec<_> = places.iter().map(|place| place.key).collect();
        let sites = self.sites.len();
        let table = Table { files: self.files, places, sites: self.sites };
        let text = serde_json::json!(table).to_string() + "\n";
        let mut unit = abi::Unit::default();
        [unit.sites, unit.places, unit.objects, unit.fields, unit.table] =
            [sites, keys.len(), objects.len(), fields.len(), text.len()].map(|count| count as u32);
        let parts = [
            bytemuck::bytes_of(&unit),
            bytemuck::cast_slice(&keys),
            bytemuck::cast_slice(&objects),
            bytemuck::cast_slice(&fields),
            text.as_bytes(),
        ];
        self.header
            .replace_with(self.module.private_global(self.module.context.bytes(&parts.concat()), false));
    }
}
