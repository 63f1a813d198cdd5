//! What the functions of one module share while they are instrumented.

use super::{aliasing::Aliasing, options::Options, prepare, private};
use crate::float::abi::slot;
use crate::llvm::{Linkage, Module, Value};
use crate::toolchain::Notice;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

/// This function starts an OpenMP region. It takes a location, a count, the region's function, and the
/// arguments that follow the first two of that function.
pub const PARALLEL_REGION: &str = "__kmpc_fork_call";

fn mailboxes(module: &Module) -> HashMap<Value, Value> {
    let calls = module.function(PARALLEL_REGION).map(Value::users).unwrap_or_default();
    let regions =
        calls.into_iter().filter(|call| call.is_call()).filter_map(|call| call.arguments().get(2).copied());
    let contents = module.context.int(8).array(slot::END).zero();
    regions.map(|region| (region, module.private_global(contents, false))).collect()
}

/// A unit is a module that is being instrumented, with what is known about it as a whole.
pub struct Unit<'a> {
    pub module: &'a Module,
    pub options: Options,
    pub aliasing: Aliasing,
    /// The functions in which the program's own multiply-adds are fused.
    pub fusing: HashSet<Value>,
    /// The functions that only instrumented code can call.
    pub sealed: HashSet<Value>,
    /// For each OpenMP parallel region, the memory whose shadow takes its arguments to all threads.
    pub mailboxes: HashMap<Value, Value>,
    /// The pointers into memory that needs no check plane.
    pub private: HashSet<Value>,
    pub sites: RefCell<HashMap<u64, Value>>,
    /// Whether the shadows use instructions that the program itself does not need.
    pub needs_fma: bool,
    unmodelled: RefCell<Vec<Notice>>,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, options: Options) -> Self {
        let functions = module.definitions();
        let is_sealed = |&function: &Value| {
            let only_calls = |user: Value| {
                user.is_call()
                    && !user.arguments().contains(&function)
                    && user.called_signature() == function.signature()
            };
            function.linkage() == Linkage::LLVMInternalLinkage && function.users().into_iter().all(only_calls)
        };
        let sealed = functions.iter().copied().filter(is_sealed).collect();
        let fuses = |function: &Value| prepare::has_feature(*function, "+fma");
        // New memory has only its residuals cleared, so provenance relies on the check.
        Self {
            module,
            private: if options.traced { HashSet::new() } else { private::pointers(module, &sealed) },
            options,
            aliasing: Aliasing::new(module),
            fusing: functions.iter().copied().filter(fuses).collect(),
            sealed,
            mailboxes: mailboxes(module),
            sites: RefCell::default(),
            needs_fma: options.use_fma && prepare::raise_target(module),
            unmodelled: RefCell::default(),
        }
    }

    /// Tells the user that error stops at `what`.
    pub fn unmodelled(&self, what: impl Into<String>) {
        self.unmodelled.borrow_mut().push(Notice::Unmodelled { what: what.into(), count: 1 });
    }

    pub fn finish(self) -> Vec<Notice> {
        Notice::merge(self.unmodelled.into_inner())
    }
}
