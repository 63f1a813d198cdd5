//! What the functions of one module share while they are instrumented, and the tables that it carries.

use super::layout::{Layouts, tidy};
use super::leaves;
use crate::approx::abi;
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
    /// The lines of the files that have been read.
    pub sources: HashMap<PathBuf, Vec<String>>,
    files: Vec<PathBuf>,
    sites: Vec<Site>,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module) -> Self {
        let header = module.private_global(module.context.int(64).zero(), false);
        let (layouts, sources, files) = Default::default();
        Self { module, builder: Builder::new(module), header, layouts, sources, files, sites: Vec::new() }
    }

    /// Calls `errflow_approx_NAME`, with each argument as a word.
    pub fn hook(&self, name: &str, arguments: &[Value]) -> Value {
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
        self.hook("register", &[self.header]);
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
