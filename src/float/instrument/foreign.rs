//! Tells calls into code that errflow did not compile, where the shadow is blind.
//!
//! Only the running program knows what a name is bound to. So each analysed function has a prefix, and
//! the first call from each place looks for it.

use super::emitter::Emitter;
use super::libraries::is_of_runtime;
use super::number::holds_numbers;
use super::unit::Unit;
use crate::float::abi::PREFIX;
use crate::float::site::Kind;
use crate::llvm::Value;
use crate::llvm::effects::is_among;
use libloading::Library;
use std::sync::LazyLock;

/// These belong to the compiler's own libraries or to fmt, or are not in a shared one.
const SYSTEM_NAMES: &str =
    "llvm.* errflow_* __* _Unwind_* omp_* _ZSt* _ZNSt* _ZNKSt* _ZN3fmt* atexit at_quick_exit pthread_atfork";

fn is_system_function(name: &str) -> bool {
    static LIBRARIES: LazyLock<Vec<Library>> = LazyLock::new(|| {
        // SAFETY: libLLVM has loaded them all already.
        let open = |file| unsafe { Library::new(file) }.ok();
        ["libc.so.6", "libm.so.6", "libstdc++.so.6"].into_iter().filter_map(open).collect()
    });
    // The procedures of gfortran's modules are named `__module_MOD_name`.
    is_among(name, SYSTEM_NAMES) && !name.contains("_MOD_")
        || is_of_runtime(name)
        // SAFETY: the symbol is not used.
        || LIBRARIES.iter().any(|library| unsafe { library.get::<*const u8>(name) }.is_ok())
}

/// Whether a call may hand numbers to foreign code that computes with them.
pub fn may_be_foreign(call: Value) -> bool {
    if !call.is_call() || call.callee().is_assembly() || call.is_forced_tail_call() || call.calls("llvm.*") {
        return false;
    }
    let arguments = call.arguments();
    let [takes, gives] =
        [&arguments[..], &[call]].map(|values| values.iter().any(|value| holds_numbers(value.ty())));
    match call.callee_name() {
        _ if !call.callee().is_function() => takes || gives,
        _ if call.callee().is_defined() => false,
        Some(name) if is_system_function(&name) => takes && gives,
        _ => takes || gives || arguments.iter().any(|argument| argument.ty().is_plain_pointer()),
    }
}

pub fn mark_as_analysed(unit: &Unit) {
    let prefix = unit.module.context.bytes(&PREFIX);
    let open = unit.module.definitions().into_iter().filter(|function| !unit.sealed.contains(function));
    open.for_each(|function| function.set_prefix(prefix));
}

impl Emitter<'_> {
    /// Records a blind spot if `call` goes to foreign code. It goes before the call.
    pub fn check_call_out(&self, call: Value) {
        if !may_be_foreign(call) {
            return;
        }
        let (b, callee) = (&self.b, call.callee());
        let what = match call.callee_name().filter(|_| callee.is_function()) {
            Some(name) => format!("a call to {}", crate::llvm::demangled(&name)),
            None => "a call through a pointer".into(),
        };
        let ask = || _ = self.runtime("call_out", &[self.site(Kind::Blind, &what), callee]);
        if callee.is_function() {
            return self.once(ask);
        }
        // A pointer may lead elsewhere each time. The first callee is remembered.
        let (pointer, known) =
            (self.context.pointer(), self.unit.module.private_global(callee.ty().zero(), false));
        let first = b.load(pointer, known, 8);
        let fork = b.fork(b.not(b.equal(first, callee)), true);
        ask();
        let unset = b.fork(b.equal(first, pointer.zero()), true);
        b.store(callee, known, 8);
        b.join(unset, &[], &[]);
        b.join(fork, &[], &[]);
    }
}
