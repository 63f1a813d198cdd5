//! What the functions of one module share while they are instrumented.

use super::{aliasing::Aliasing, forms, hooks, nests, options::Options, prepare, private, vectorising};
use crate::float::abi::{Precision, slot};
use crate::float::site::Form;
use crate::llvm::{Linkage, Module, Value};
use std::cell::{OnceCell, RefCell};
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

/// These are the two factors by which a disturbed build multiplies the inexact results of one site.
#[derive(Clone, Copy)]
pub struct Factors {
    pub site: Value,
    pub precision: Precision,
    pub is_for_underflow: bool,
    pub memory: Value,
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
    /// The loads whose memory was checked before their loops began.
    pub unchecked: HashSet<Value>,
    pub sites: RefCell<HashMap<u64, Value>>,
    /// Whether the shadows use instructions that the program itself does not need.
    pub needs_fma: bool,
    /// How the arguments of each call that may be an output are computed.
    pub forms: HashMap<Value, Vec<Form>>,
    /// The functions that may print or write a number, themselves or through others of this module.
    pub printers: HashSet<Value>,
    pub uses_python: bool,
    /// The functions that Python may call.
    pub entries_from_python: Vec<Value>,
    /// In a disturbed build, the memory that holds each site's factors.
    pub factors: RefCell<Vec<Factors>>,
    /// And the word by which it hashes operands.
    pub multiplier: OnceCell<Value>,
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
        let always_checks = options.traced || options.arithmetic.is_disturbed();
        let find_private = || if always_checks { HashSet::new() } else { private::pointers(module, &sealed) };
        let (mut private, mut unchecked) = (find_private(), HashSet::new());
        if options.tunes_loops() {
            vectorising::separate_exits(module);
        }
        if options.tunes_loops() && !always_checks {
            unchecked = nests::copy(module, &private);
        }
        if !unchecked.is_empty() {
            private = find_private();
        }
        let uses_python = hooks::uses_python(module);
        Self {
            module,
            private,
            unchecked,
            options,
            aliasing: Aliasing::new(module),
            fusing: functions.iter().copied().filter(fuses).collect(),
            sealed,
            mailboxes: mailboxes(module),
            sites: RefCell::default(),
            needs_fma: options.use_fma && prepare::raise_target(module, options.use_avx512),
            forms: forms::of_calls(module),
            printers: forms::printers(module),
            uses_python,
            entries_from_python: if uses_python { hooks::entries_from_python(module) } else { Vec::new() },
            factors: RefCell::default(),
            multiplier: OnceCell::new(),
        }
    }
}
