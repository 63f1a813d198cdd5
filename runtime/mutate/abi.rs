//! All that errflow and the C runtime of `mutate` agree on.
//!
//! errflow includes this file, and compiles the runtime with [`HEADER`] as its `abi.h`.

/// A function of the runtime that instrumented code calls. Its parameters and its result are 64-bit words.
pub struct Hook {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub result: &'static str,
}

/// Defines each item in Rust, and declares it in C in [`HEADER`]. Values must be valid in both languages.
macro_rules! abi {
    (@field $name:ident [$ty:ty; $length:expr]) => { stringify!($ty $name[$length];) };
    (@field $name:ident $ty:ty) => { stringify!($ty $name;) };
    (
        constants { $($constant:ident: $kind:ty = $value:expr;)* }
        hooks { $($hook:ident: $result:ident $symbol:ident($($parameter:ident),*);)* }
        $($(#[$doc:meta])* struct $name:ident { $($field:ident: $ty:tt),* $(,)? })*
    ) => {
        $(pub const $constant: $kind = $value;)*
        $(pub const $hook: Hook =
            Hook { name: stringify!($symbol), parameters: &[$(stringify!($parameter)),*], result: stringify!($result) };)*
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, PartialEq)]
            #[repr(C)]
            pub struct $name { $(pub $field: $ty),* }
            const _: () = assert!(size_of::<$name>() == 0 $(+ size_of::<$ty>())*);
            // SAFETY: it holds only integers.
            unsafe impl bytemuck::Zeroable for $name {}
            // SAFETY: it holds only integers, and the assertion above rules out padding.
            unsafe impl bytemuck::Pod for $name {}
        )*
        pub const HEADER: &str = concat!(
            "#include <stdint.h>\ntypedef uint8_t u8;\ntypedef uint32_t u32;\ntypedef uint64_t u64;\n",
            $("#define ", stringify!($constant), " (", stringify!($value), ")\n",)*
            $("__attribute__((visibility(\"hidden\"))) ", stringify!($result $symbol($(u64 $parameter),*)), ";\n",)*
            $("typedef struct {", $(abi!(@field $field $ty),)* "} ", stringify!($name), ";\n",)*
        );
    };
}

abi! {
    constants {
        // These variables hold the number of the mutant that is on, and the `Limits` as decimal words.
        MUTANT_VARIABLE: &str = "ERRFLOW_MUTANT";
        LIMITS_VARIABLE: &str = "ERRFLOW_LIMITS";
        // The guard writes one of these lines to the run's results when it stops the run.
        OUT_OF_TIME: &str = "time\n";
        OUT_OF_MEMORY: &str = "memory\n";
        TOO_MANY_FORKS: &str = "forks\n";
        // It marks a run that needed much memory by an empty file with this extension.
        LARGE_EXTENSION: &str = "large";
        // With limits of zero, it adds a byte to this file for each fork.
        FORKS_EXTENSION: &str = "forks";
        // It makes this file if no mutant is named, as in a program that a build runs.
        UNASKED_EXTENSION: &str = "unasked";

        // The survey's file has a `SurveyHeader`, room for the number of each entry that is used, `ENTRIES`
        // entries for probes, and as many for stacks. A second file has each function's `Calls`.
        SURVEY_VARIABLE: &str = "ERRFLOW_SURVEY";
        CALLS_VARIABLE: &str = "ERRFLOW_CALLS";
        ENTRIES: usize = 1 << 20;
        SAMPLES: usize = 1024;

        // The trace's file has a `TraceHeader` with one of these modes, and then the events.
        TRACE_VARIABLE: &str = "ERRFLOW_TRACE";
        KEEP_HASHES: u64 = 0;
        COMPARE_HASHES: u64 = 1;
        KEEP_EVENTS: u64 = 2;
        // The file of hashes has up to `CHUNKS` of them, each taken after `CHUNK` more events.
        HASHES_VARIABLE: &str = "ERRFLOW_HASHES";
        CHUNK: u64 = 256;
        CHUNKS: u64 = 1 << 23;
        // Then a byte for each mutant is `UNREAD` if it is in an element of a table that nothing loads.
        STATES_OFFSET: u64 = 8 * CHUNKS;
        UNREAD: u8 = 1;
        // Then a byte for each site is set if its values vary between runs, and are to be left out.
        MUTES_OFFSET: u64 = STATES_OFFSET + CHUNKS;
    }
    hooks {
        ENTER: u64 errflow_enter(definition);
        CURRENT: u64 errflow_current();
        RESUME: void errflow_resume(context);
        LEAVE: void errflow_leave(caller, function, input, output);
        NOTE: void errflow_note(site, a, b, c);
        HASH: void errflow_hash(site, a, b, c);
        SETTLE: void errflow_settle();
    }
    /// What the guard allows a run. One that is out of time and above `growing_kibibytes` is out of memory.
    struct Limits { milliseconds: u64, large_kibibytes: u64, growing_kibibytes: u64, stack_bytes: u64, forks: u64 }
    /// How many entries of the survey's tables are used, and whether one has found no room.
    struct SurveyHeader { used: u64, is_full: u64 }
    /// A slot of the survey's hash tables. The key's high and low halves are a probe plus one and a depth,
    /// or the caller's slot plus one and a definition plus one.
    struct Entry { key: u64, count: u64, infections: u64 }
    /// One call of a function: a hash of the numbers passed, and the bits returned.
    struct Sample { input: u64, output: u64 }
    /// How often a function was called, with a uniform sample of the calls.
    struct Calls { count: u64, samples: [Sample; SAMPLES] }
    /// How many events of a run were hashed, and to what.
    struct Digest { events: u64, hash: u64 }
    /// The start of a trace's file. errflow sets the first three fields, and the runtime the rest.
    struct TraceHeader {
        mode: u64, first_chunk: u64, capacity: u64,
        digest: Digest, kept: u64, is_stopped: u64, is_keeping: u64, has_threads: u64,
    }
    /// One traced instruction. `stack` is the low half of the stack pointer, and the site's action says what
    /// the values are.
    struct Event { site: u32, stack: u32, values: [u64; 3] }
}

/// Declares what switches and probes use, at the top of a rewritten C or C++ source.
pub const PRELUDE: &str = "extern int errflow_mutant __asm__(\"errflow_mutant\") __attribute__((visibility(\"hidden\")));\n\
                           int errflow_hit(int, int) __asm__(\"errflow_hit\");\n\
                           void errflow_patch(int, const volatile void *, const volatile void *, unsigned long) \
                           __asm__(\"errflow_patch\");\n#line 1\n";
