//! Describes places in the source, as constants that the runtime copies to its log.

use super::{emitter::Emitter, forms, rust, unit::Unit};
use crate::float::abi::Verdict;
use crate::float::site::{self, Kind, Site};
use crate::llvm::Value;
use crate::paths::normalise;
use crate::toolchain::is_system;
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

/// `inlined` is how many of the innermost inlined calls to look out of.
fn describe(instruction: Value, inlined: usize, kind: Kind, operation: &str) -> Site {
    let site = Site { kind, operation: operation.into(), ..Site::default() };
    let function = instruction.block().function();
    let users_location = instruction.locations().skip(inlined).find(|location| !is_system(&location.file));
    let absolute =
        |file: &Path| normalise(&std::path::absolute(file).unwrap_or_default()).to_string_lossy().into();
    match users_location.or_else(|| instruction.locations().next()) {
        Some(place) => Site {
            file: absolute(&place.file),
            line: place.line,
            column: place.column,
            function: place.function,
            ..site
        },
        None => Site {
            file: absolute(&function.source_file().unwrap_or_default()),
            function: function.name(),
            ..site
        },
    }
}

impl Emitter<'_> {
    /// An `abi::Site` for the instruction being visited.
    pub fn site(&self, kind: Kind, operation: &str) -> Value {
        let forms = self.unit.forms.get(&self.current).filter(|_| kind == Kind::Output).cloned();
        self.unit.constant_for(&Site { forms, ..describe(self.current, 0, kind, operation) })
    }

    /// Runs the code that `body` emits only the first time that the program comes here.
    pub fn once(&self, body: impl FnOnce()) {
        let (b, byte) = (&self.b, self.context.int(8));
        let flag = self.unit.module.private_global(byte.zero(), false);
        let fork = b.fork(b.equal(b.load(byte, flag, 1), byte.zero()), true);
        b.store(byte.integer(1u8), flag, 1);
        body();
        b.join(fork, &[], &[]);
    }

    /// Records that the program has come to a site.
    pub fn reach(&self, site: Value, verdict: Verdict) {
        self.once(|| _ = self.runtime("reach", &[site, self.word(verdict as u32)]));
    }

    /// Records that error is not followed through `what`, if the program comes here.
    pub fn blind(&self, what: impl AsRef<str>) {
        self.reach(self.site(Kind::Blind, what.as_ref()), Verdict::Blind);
    }

    /// The site of a trick, in the innermost function that holds both `other` and the instruction
    /// being visited. That is the line which calls `asdouble()`, and not the one inside it.
    pub fn site_beside(&self, other: Value, pattern: &str) -> Value {
        let calls =
            |value: Value| value.locations().skip(1).map(|call| (call.line, call.column)).collect::<Vec<_>>();
        let current_calls = calls(self.current);
        let shared = |other: Value| {
            current_calls.iter().rev().zip(calls(other).iter().rev()).take_while(|(a, b)| a == b).count()
        };
        let computed = self.current.operands().into_iter().filter(|operand| operand.opcode().is_some());
        let depth = computed.chain([other]).map(shared).max();
        self.unit.constant_for(&describe(
            self.current,
            current_calls.len() - depth.unwrap_or(0),
            Kind::Trick,
            pattern,
        ))
    }

    /// Tells the runtime which line has led into a header, where the instruction being visited or its `callee`
    /// is. Only a traced build pays for that on the way to a decision. The result is for [`Self::leave_header`].
    pub fn enter_header(&self, callee: Option<Value>) -> Option<Value> {
        let site = describe(self.current, self.way_into_header(callee)?, Kind::Call, "call");
        Some(self.runtime("call_from", &[self.unit.constant_for(&site)]))
    }

    /// If there is such a line to tell of, gives how many inlined calls lie between it and the instruction.
    pub fn way_into_header(&self, callee: Option<Value>) -> Option<usize> {
        let may_print = |callee| self.unit.printers.contains(&callee) || forms::may_be_output(self.current);
        (self.unit.options.traced || callee.is_some_and(may_print)).then_some(())?;
        let depth = self.current.locations().position(|location| !site::is_header(&location.file))?;
        (depth > 0 || rust::starts_formatting(self.current) || site::is_header(&callee?.source_file()?))
            .then_some(depth)
    }

    pub fn leave_header(&self, earlier: Option<Value>) {
        earlier.into_iter().for_each(|earlier| _ = self.runtime("return_to", &[earlier]));
    }
}

impl Unit<'_> {
    pub fn constant_for(&self, site: &Site) -> Value {
        let options = self.options;
        let (bits, is_disturbed) = (options.arithmetic.bits(), options.arithmetic.is_disturbed());
        let text =
            serde_json::to_vec(&Site { bits, is_disturbed, ..site.clone() }).expect("a site is plain data");
        let id = xxh3_64(&text).max(1);
        *self.sites.borrow_mut().entry(id).or_insert_with(|| {
            let flags = [options.traced, site.forms.is_some()].map(u8::from);
            let bits = (bits.unwrap_or(0) as u16).to_le_bytes();
            let (length, place) =
                ((text.len() as u32).to_le_bytes(), site::place(&site.file, site.line).to_le_bytes());
            let bytes = [&id.to_le_bytes()[..], &length, &flags, &bits, &place, &text].concat();
            self.module.private_global(self.module.context.bytes(&bytes), true)
        })
    }
}
