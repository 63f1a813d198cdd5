//! Everything that instrumented code, the runtime and the errflow command agree on.
//!
//! Both sides include this file, and each uses only part of it.
#![allow(dead_code, unused_macros)]

const fn hash_text(mut text: &[u8], mut hash: u32) -> u32 {
    while let [byte, rest @ ..] = text {
        (text, hash) = (rest, (hash ^ *byte as u32).wrapping_mul(0x0100_0193));
    }
    hash
}

/// A hash of the ABI's text, so that code and runtimes of different versions refuse each other.
pub const VERSION: u32 =
    hash_text(include_bytes!("hooks/abi.rs"), hash_text(include_bytes!("abi.rs"), 0x811c_9dc5));

// ---- Shadow memory ----

/// The shadow of address `a` in plane `p` is at `SHADOW_BASE + (a & ADDRESS_MASK) + p * PLANE_STRIDE`.
///
/// Masking gives every address a shadow wherever the kernel puts the heap and the stack, also under
/// `ulimit -s unlimited`. Addresses 4 TiB apart share one, so the runtime keeps such pairs unused.
pub const ADDRESS_MASK: u64 = (1 << 42) - 1;
/// Room around each plane, since code maps a base pointer and then indexes from it.
pub const SLACK: u64 = 1 << 38;
/// The odd bytes here and in the stride keep a value and its shadows in different cache sets.
pub const SHADOW_BASE: u64 = PROCESS_STATE + 2 * SLACK + 0x540;
pub const PLANE_STRIDE: u64 = (1 << 42) + SLACK + 0x540;
/// Where the runtime's own state lies, below the planes.
pub const PROCESS_STATE: u64 = 0x3000_0000_0000;

/// Precise value less native value, in the native type.
pub const RESIDUAL_PLANE: usize = 0;
/// The native bits, salted. A mismatch means that other code has overwritten the value.
pub const CHECK_PLANE: usize = 1;
/// The first of the planes that hold a provenance. Only traced builds use them. A `float` has one of its three
/// 32-bit words in each, and a wider type its history in the first and its origin in the second.
pub const PROVENANCE_PLANE: usize = 2;
pub const PROVENANCE_WORDS: usize = 3;
pub const PLANES: usize = PROVENANCE_PLANE + PROVENANCE_WORDS;

/// The MPFR engine keeps each precise value in a cell behind the planes: a check word, then its digits.
pub const CELL_BASE: u64 = (SHADOW_BASE + PLANES as u64 * PLANE_STRIDE).next_multiple_of(1 << 30);
/// One region holds the cells of `float`s, and a second those of wider types.
pub const CELL_REGION: u64 = 1 << 41;
pub const SHADOW_END: u64 = CELL_BASE + 2 * CELL_REGION;

pub const DEFAULT_BITS: u32 = 120;

/// A precise value of the MPFR engine is a header word and then limbs. A zero header means that it
/// is the native value plus the `double` in the first limb.
pub const fn digit_words(bits: u32) -> usize {
    1 + if bits <= 128 { 2 } else { bits.div_ceil(64) as usize }
}

/// Any other header holds these two flags, and above them MPFR's exponent.
pub const HEADER_PRESENT: u64 = 1;
pub const HEADER_NEGATIVE: u64 = 2;
/// Exponents up to this one stand for zero, NaN and infinity.
pub const SPECIAL_EXPONENT: i64 = -(1 << 40);

/// The word that ties a cell to its number is the native bits XOR the residual's bits times this.
pub const CELL_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// This lays out the cells: that of the residual at `a` is at `base + (a >> shift & mask) * bytes`.
pub struct Cells {
    pub base: u64,
    pub shift: u32,
    pub mask: u64,
    pub bytes: u64,
}

impl Cells {
    pub const fn at(&self, residual: u64) -> *mut u64 {
        (self.base + (residual >> self.shift & self.mask) * self.bytes) as *mut u64
    }
}

pub const fn cells(precision: Precision, bits: u32) -> Cells {
    let (bytes, wide) = (8 * (1 + digit_words(bits) as u64), !matches!(precision, Precision::Single));
    let mask = CELL_REGION / bytes.next_power_of_two() - 1;
    Cells { base: CELL_BASE + wide as u64 * CELL_REGION, shift: 2 + wide as u32, mask, bytes }
}

/// MPFR operations work on a frame of three slots: the result and two operands. Each has the native
/// value in this many bytes, and then its digits.
pub const NATIVE_BYTES: usize = 16;

/// Calls pass shadows through the shadow of the thread's control block, which holds no numbers.
/// These are offsets from the thread pointer.
pub mod slot {
    /// The address of the function that the arguments are for.
    pub const CALLEE: u64 = 0;
    /// The address of the function that the result is from.
    pub const RETURNER: u64 = 8;
    /// How many bytes of `ARGUMENTS` the last variadic call filled.
    pub const VARIADIC_END: u64 = 16;
    /// The number of the site that called the header's code that is running. Only the runtime uses it.
    pub const CALLER: u64 = 24;
    /// The SSE control word that a disturbed call into foreign code has replaced, or 0. Also the runtime's own.
    pub const CONTROL_WORD: u64 = 28;
    /// The id of the site that names the thread's running test, or 0. Also the runtime's own.
    pub const TEST: u64 = 32;
    pub const RESULT: u64 = 64;
    pub const ARGUMENTS: u64 = 320;
    /// Arguments start at multiples of this.
    pub const STEP: u64 = 16;
    pub const END: u64 = 2048;
}

/// Declares a fieldless enum that crosses the ABI as a `u32`.
macro_rules! codes {
    ($(#[$outer:meta])* $name:ident { $($(#[$inner:meta])* $variant:ident),* $(,)? }) => {
        $(#[$outer])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u32)]
        pub enum $name { $($(#[$inner])* $variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn from_code(code: u32) -> Option<Self> {
                Self::ALL.get(code as usize).copied()
            }
        }
    };
}

codes!(
    /// `float`, `double` or x87 `long double`.
    Precision { Single, Double, Extended }
);

impl Precision {
    /// Bits in the significand.
    pub const fn bits(self) -> i32 {
        [24, 53, 64][self as usize]
    }

    pub const fn bytes(self) -> usize {
        [4, 8, 10][self as usize]
    }

    /// The relative error from which a value is wrong by default: half of its digits.
    pub const fn threshold(self) -> f64 {
        1.0 / (1u64 << (self.bits() / 2)) as f64
    }

    /// XORed into the check, so that a buffer of unknown types tells where its numbers start.
    pub const fn salt(self) -> u128 {
        [0x7fa3_5c96, 0x7ff4_c1e2_8b37_d069, 0x7fff_2e71_b8d4_059a_63cb][self as usize]
    }
}

/// Whether a wrong value is as small as a residual is, and its error negligible beside 1.
pub fn is_slight(size: f64, error: f64, precision: Precision) -> bool {
    size <= 1.0 / f64::from(1 << (precision.bits() / 5)) && error <= precision.threshold()
}

// ---- Values on their way to the runtime ----

/// This says where an error came from. It is zero for a number without one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct PackedProvenance {
    /// How the error has grown.
    pub history: u64,
    /// Where it was born, and how far it can be trusted.
    pub origin: u64,
}

/// An origin has only these bits, so that its two halves can be joined in one word.
pub const ORIGIN_BITS: u64 = 0xfff << 52 | ((1 << SITE_BITS) - 1);

/// A step gives this for a sum that is a trick, and is to be taken as exact. It differs from no provenance only in a
/// spare bit, and its history is also a normal `double`.
pub const PINNED: PackedProvenance = PackedProvenance { history: 1 << 55, origin: 0 };

/// This describes one arithmetic instruction of a traced build.
#[repr(C)]
pub struct Operation {
    pub site: SitePointer,
    /// The site of the rounding trick that the sum may be half of, or null.
    pub trick: SitePointer,
    /// What [`shift`] says of that sum.
    pub shift: u32,
    pub rule: u16,
    pub precision: u16,
    /// Once the runtime has an example of the site's operands, it keeps here the provenance of what is born there.
    pub newborn: [core::sync::atomic::AtomicU64; 2],
}

/// So many `double`s fit in a register of AVX2.
pub const LANES: usize = 4;

/// These are the arguments of a step in each lane of a vectorised loop, and then its results.
#[repr(C, align(32))]
pub struct Lanes {
    /// The result and the operands, each followed by its error.
    pub numbers: [[f64; LANES]; 6],
    /// The history and the origin of each operand, and then of the result.
    pub provenances: [[u64; LANES]; 6],
}

/// An operand is a number with its shadow, in the form that the runtime takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Operand {
    pub high: f64,
    /// What a `long double` has beyond `high`.
    pub low: f64,
    /// Precise value less native value.
    pub error: f64,
    pub provenance: [u32; PROVENANCE_WORDS],
    /// A `Precision`, or `NOT_FLOAT` for the other arguments of `printf`.
    pub precision: u32,
    /// In the MPFR engine, the header and the highest limb of the digits.
    pub leading: [u64; 2],
}

pub const NOT_FLOAT: u32 = u32::MAX;

/// A provenance knows a site by this many of its id's bits, unless two sites share those.
pub const SITE_BITS: u32 = 18;

/// A site is a place in the source. `length` bytes follow that only the errflow command interprets.
#[repr(C)]
pub struct Site {
    /// A hash of those bytes, never zero.
    pub id: u64,
    pub length: u32,
    pub mode: Mode,
    /// A hash of the file's name and the line, or 0 for a site that the runtime has named.
    pub place: u64,
}

/// A mode says how the code around a site was instrumented.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Mode {
    /// 1 if values carry their provenance.
    pub traced: u8,
    /// 1 for an output that takes its numbers as arguments, each of which is judged by itself.
    pub has_arguments: u8,
    /// The MPFR engine's precision; 0 for the fast engine.
    pub bits: u16,
}

impl Mode {
    pub const fn planes(self) -> usize {
        if self.traced == 0 { PROVENANCE_PLANE } else { PLANES }
    }
}

codes!(
    /// What the MPFR engine can do. `Function` and the codes after it are those of `Math`.
    Calculation {
        Add,
        Subtract,
        Multiply,
        Divide,
        Copy,
        Absolute,
        /// By the power of two, and the sign, that turn the native operand into the native result.
        Scale,
        Function,
    }
);

/// What the instrumenter knows about an addition that may be half of a rounding trick.
pub mod shift {
    /// The low byte is a `Precision`.
    pub const BITS_ARE_READ: u32 = 1 << 8;
    /// The first operand is an accumulator; shifted left by one, the second.
    pub const ACCUMULATES: u32 = 1 << 9;
    /// The sum goes on as a `float`.
    pub const NARROWED: u32 = 1 << 11;
    /// Later sums of this site with small terms will not be shown.
    pub const LAST_MARK: u32 = 1 << 12;
    /// No smaller constant counts as magic.
    pub const LEAST_MAGIC: f64 = (1 << 22) as f64;
    /// A magic `float`'s significand is right to this many binary places.
    pub const WIDEST_HAIR: i32 = 15;
}

/// Whether a constant's significand is 1 or 1.5, or within a hair of that.
pub fn is_magic(constant: f64, precision: Precision) -> bool {
    const HALF: u64 = 1 << 51;
    let hair: u64 = if precision == Precision::Single { 1 << (52 - shift::WIDEST_HAIR) } else { 1 << 20 };
    (shift::LEAST_MAGIC..f64::INFINITY).contains(&constant.abs())
        && constant.to_bits().wrapping_add(hair) % HALF <= 2 * hair
}

codes!(
    /// How a traced operation weighs its operands' errors.
    Rule { Add, Subtract, Multiply, Divide, Function }
);

codes!(
    /// What a loop that may be vectorised has the runtime look at.
    Check { Quotient, Compare, Convert }
);

codes!(
    /// What a comparison decides, as far as the code around it shows.
    Purpose {
        General,
        LoopExit,
        /// It keeps one of the two compared values, as a maximum or a clamp does.
        Picks,
        /// It holds a difference against a tiny multiple of another value.
        RelativeTolerance,
    }
);

codes!(
    /// How a conversion reaches a whole number.
    Rounding { TowardZero, Down, Up, HalfAway, HalfEven }
);

/// The outcomes for which a comparison holds: the low bits of LLVM's `fcmp` predicates.
pub mod relation {
    pub const EQUAL: u32 = 1;
    pub const GREATER: u32 = 2;
    pub const LESS: u32 = 4;
}

codes!(
    /// Whose `std::ios_base` layout a stream has.
    StreamLibrary { Gnu, Llvm }
);

codes!(
    /// How a format marks its fields: as `std::format` does, as `printf` does, or it is not in sight.
    Notation { Braces, Percent, Unknown }
);

/// What `math_code` gives for a function that is not libm's.
pub const NOT_MATH: u32 = u32::MAX;

/// Calls `$then!` with the libm functions that the runtime can evaluate precisely.
macro_rules! with_math_functions {
    ($then:ident) => {
        $then! {
            one: Sqrt "sqrt", Cbrt "cbrt", Exp "exp", Exp2 "exp2", Exp10 "exp10", Expm1 "expm1",
                Log "log", Log2 "log2", Log10 "log10", Log1p "log1p", Sin "sin", Cos "cos",
                Tan "tan", Asin "asin", Acos "acos", Atan "atan", Sinh "sinh", Cosh "cosh",
                Tanh "tanh", Asinh "asinh", Acosh "acosh", Atanh "atanh", Erf "erf", Erfc "erfc",
                Tgamma "tgamma", J0 "j0", J1 "j1", Y0 "y0", Y1 "y1";
            two: Pow "pow", Atan2 "atan2", Hypot "hypot", Fdim "fdim";
            order: Jn "jn", Yn "yn";
            sign: Lgamma "lgamma";
            complex: Cexp "cexp", Clog "clog", Csqrt "csqrt", Csin "csin", Ccos "ccos", Ctan "ctan",
                Csinh "csinh", Ccosh "ccosh", Ctanh "ctanh", Casin "casin", Cacos "cacos",
                Catan "catan", Casinh "casinh", Cacosh "cacosh", Catanh "catanh";
            complex_two: Cpow "cpow";
        }
    };
}

macro_rules! declare_math {
    ($($group:ident: $($variant:ident $name:literal),*;)*) => {
        codes!(
            /// A libm function, whatever its precision.
            Math { $($($variant),*),* }
        );

        impl Math {
            /// The name of the `double` version.
            pub fn name(self) -> &'static str {
                [$($($name),*),*][self as usize]
            }
        }
    };
}
with_math_functions!(declare_math);

/// This is an IEEE binary128 number. The C ABI passes it as it does this vector.
pub type Quad = core::arch::x86_64::__m128i;

/// These bytes stand before each instrumented function that other code can call.
pub const PREFIX: [u8; 16] = *b"errflow analysed";

codes!(
    /// Which way a disturbed run moves each inexact result.
    Bias {
        /// A hash of the operands and the seed decides.
        None,
        AwayFromZero,
        TowardZero,
    }
);

#[path = "hooks/abi.rs"]
mod hooks;
#[allow(unused_imports)]
pub use hooks::*;

// ---- Entry points ----

/// Run before the program's constructors. They take the `VERSION` of the code that calls them.
/// The second also checks that the CPU has AVX2 and FMA.
pub const START: &str = "__errflow_start";
pub const START_FMA: &str = "__errflow_start_fma";

/// Calls `$then!` with every function that instrumented code calls. The symbol is the name behind
/// `__errflow_`. The word in brackets is what the optimiser may assume: `Pure` touches no memory,
/// `Reads` only reads its arguments, `Private` touches those and the runtime's own, `Shadow` anything.
macro_rules! with_entry_points {
    ($then:ident) => {
        $then! {
            [Shadow] clear(address: Address, length: u64);
            [Shadow] allocated(address: Address, length: u64);
            [Shadow] reallocated(new: Address, old: Address, length: u64, planes: u32);
            [Shadow] copy(to: Address, from: Address, length: u64, planes: u32);
            [Shadow] receive_variadic(list: Address, thread: Address, first: u64, planes: u32);
            [Shadow] read_parts(list: Address, count: u64, length: u64);
            [Shadow] before_sort(array: Address, count: u64, size: u64, planes: u32, bits: u32) -> Address;
            [Shadow] after_sort(earlier: Address);
            [Shadow] exchange_flags(kept: u32, raised: u32) -> u32;
            [Shadow] lock(address: Address);
            [Shadow] unlock(address: Address);
            [Shadow] is_fresh(address: u64, count: u64, precision: u32) -> u32;

            [Pure] math(function: u32, native: f64, x: f64, x_error: f64, y: f64, y_error: f64) -> f64;
            [Pure] math_wide(function: u32, x: f64, y: f64) -> f64;
            [Pure] math_quad(function: u32, x: Quad, y: Quad) -> Quad;
            [Pure] math_code(function: Address, precision: u32, arity: u32) -> u32;
            [Private] math_complex(function: u32, parts: Operands);

            [Private] step(operation: u64, z: f64, z_error: f64, x: f64, x_error: f64, y: f64, y_error: f64,
                x_history: u64, x_origin: u64, y_history: u64, y_origin: u64) -> PackedProvenance;
            [Private] step_lanes(operation: u64, lanes: Address, active: u32);

            [Private] shift(site: SitePointer, flags: u32, z: f64, x: f64, x_error: f64, y: f64, y_error: f64) -> u32;
            [Private] trick(site: SitePointer, constant: f64) -> u32;
            [Private] inflation(site: SitePointer, result_and_operands: Operands) -> u32;
            [Private] begin_sample();
            [Private] call_from(site: SitePointer) -> u32;
            [Private] return_to(earlier: u32);

            [Private] birth(site: SitePointer, precise: f64, result_and_operands: Operands);
            [Private] compare(site: SitePointer, relations: u32, purpose: u32, both: Operands) -> u32;
            [Private] convert(site: SitePointer, rounding: u32, value: Operands) -> f64;
            [Private] quotient_in_loop(site: u64, code: LoopCode, z: f64, z_error: f64, x: f64, x_error: f64,
                y: f64, y_error: f64);
            [Private] compare_in_loop(site: u64, code: LoopCode, x: f64, x_error: f64, y: f64, y_error: f64) -> u32;
            [Private] convert_in_loop(site: u64, code: LoopCode, x: f64, x_error: f64) -> f64;
            [Private] traced_in_loop(site: u64, code: LoopCode, a: f64, a_error: f64, b: f64, b_error: f64,
                c: f64, c_error: f64, a_history: u64, a_origin: u64, b_history: u64, b_origin: u64,
                c_history: u64, c_origin: u64) -> f64;
            [Private] reach(site: SitePointer, verdict: u32);
            [Shadow] call_out(site: SitePointer, callee: Address);
            [Shadow] read_byte(site: SitePointer, address: Address);
            [Shadow] hook(site: SitePointer, code: u32, is_after: u32, frame: Address);
            [Shadow] enter_test(site: SitePointer);
            [Shadow] format_real(site: SitePointer, value: Address, formatter: Address, precision: u32,
                has_exponent: u32, index: u32);

            [Shadow] arm(site: SitePointer, precision: u32, is_for_underflow: u32, factors: Address) -> u32;
            [Shadow] enter_foreign(callee: Address, factor: f64);
            [Shadow] leave_foreign();
            [Pure] is_foreign(callee: Address) -> u32;
            [Shadow] marked_elements(site: SitePointer, address: Address, length: u64, name: Address, ty: u32);

            [Private] print(site: SitePointer, format: Address, wide: u32, arguments: Operands, count: u32);
            [Shadow] print_list(site: SitePointer, format: Address, wide: u32, list: Address);
            [Shadow] print_stream(site: SitePointer, stream: Address, library: u32, values: Operands, count: u32);
            [Shadow] write(site: SitePointer, address: Address, length: u64, name: Address);
            [Shadow] write_parts(site: SitePointer, list: Address, count: u64);
            [Shadow] print_references(site: SitePointer, notation: u32, format_and_arguments: Address, count: u64);
            [Shadow] mapped(site: SitePointer, address: Address, length: u64, protection: u32, flags: u32);
            [Shadow] flush_mapping(address: Address, length: u64, releases: u32);
        }
    };
}

/// Calls `$then!` with the commonest operations of the fast engine. Each has an entry point that is a quicker `step`,
/// and with `_lanes` after its name a quicker `step_lanes`, which needs AVX2.
macro_rules! with_quick_steps {
    ($then:ident) => {
        $then! {
            step_add Add Double, step_subtract Subtract Double,
            step_multiply Multiply Double, step_divide Divide Double, step_function Function Double,
            step_add_floats Add Single, step_subtract_floats Subtract Single,
            step_multiply_floats Multiply Single, step_divide_floats Divide Single,
            step_function_floats Function Single
        }
    };
}

/// This is [`with_entry_points`] for the MPFR engine, whose code is a separate object. `code` has a `Calculation` in its
/// low byte, and the `Precision`s of the result and the operands in the next two.
macro_rules! with_mpfr_entry_points {
    ($then:ident) => {
        $then! {
            [Private] calculate(code: u32, bits: u32, frame: Address);
            [Private] add_doubles(subtracts: u32, bits: u32, frame: Address);
            [Private] multiply_doubles(bits: u32, frame: Address);
            [Reads] error_of(precision: u32, bits: u32, slot: Address) -> f64;
            [Shadow] copy_cells(to: Address, from: Address, length: u64, bits: u32);
        }
    };
}

/// Exports each function under the name and the signature that the ABI gives it.
macro_rules! export {
    ($([$effect:ident] $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("__errflow_", stringify!($name)))]
            #[allow(improper_ctypes_definitions, unused_unsafe, clippy::too_many_arguments)]
            unsafe extern "C" fn exported($($argument: $type),*) $(-> $result)? {
                // SAFETY: the instrumenter passes what the ABI says.
                unsafe { $name($($argument),*) }
            }
        };
    )*};
}

/// An address points into the program's memory.
pub type Address = *const u8;
/// This points to the constant that describes a site.
pub type SitePointer = *const Site;
/// Its low two bytes are what the entry point's twin takes after the site. Two bits follow for each number's `Precision`.
/// For `traced_in_loop`, which stands for all three with provenances, the top byte is a [`Check`].
pub type LoopCode = u32;
/// This points to an array of operands, whose length the entry point implies or is given.
pub type Operands = *mut Operand;

// ---- Record files ----

/// The folder for results, and within it the one for record files.
pub const OUT_VARIABLE: &str = "ERRFLOW_OUT";
pub const DEFAULT_OUT: &str = "errflow-out";
pub const RECORD_FOLDER: &str = "float-records";
pub const RECORD_SUFFIX: &str = ".rec";
/// Processes that share a value of this variable belong to one run.
pub const RUN_VARIABLE: &str = "ERRFLOW_RUN";
pub const THRESHOLD_VARIABLE: &str = "ERRFLOW_THRESHOLD";
/// Set to `baseline`, it keeps errflow from using AVX2 and FMA.
pub const CPU_VARIABLE: &str = "ERRFLOW_CPU";

/// These list numbers, with commas between. First the `place`s at which no trick is to be fixed.
pub const NO_FIX_VARIABLE: &str = "ERRFLOW_NO_FIX";
/// The `id`s of the sites that the paper's detector has found, and of those that it has cleared.
pub const DETECTED_VARIABLE: &str = "ERRFLOW_DETECTED";
pub const CLEARED_VARIABLE: &str = "ERRFLOW_CLEARED";
/// The `id`s of the comparisons and conversions that are to go the precise way, or [`STEER_ALL`].
pub const STEER_VARIABLE: &str = "ERRFLOW_STEER";
/// How often one site may be steered, since a loop that waits for an exact result would never end the precise way.
/// And how many [`Verdict::NotFinite`] results a process may have, since a loop that meets a NaN may not end either.
pub const STEER_LIMIT_VARIABLE: &str = "ERRFLOW_STEER_LIMIT";
/// In the list of `id`s, this stands for every decision, also for those whose flips seem harmless.
pub const STEER_ALL: u64 = 0;
/// A seed, and perhaps a [`Bias`] and the least and the greatest `id` of the sites to disturb.
pub const DISTURB_VARIABLE: &str = "ERRFLOW_DISTURB";
/// A traced run ends once it has made all of these observations, of which there are at most [`MOST_AWAITED`].
/// Each takes four numbers: the site, the verdict, and the bits of the native value and of the relative error.
pub const AWAITED_VARIABLE: &str = "ERRFLOW_AWAITED";
pub const MOST_AWAITED: usize = 64;
/// The `place`s that a disturbed run leaves alone, since tricks have run there.
pub const SPARE_VARIABLE: &str = "ERRFLOW_SPARE";
/// Among those `place`s, this stands for all results that have underflowed.
pub const SPARE_UNDERFLOW: u64 = 0;
/// If it is set, a process records its first [`MOST_VALUES`] outputs one by one.
pub const VALUES_VARIABLE: &str = "ERRFLOW_VALUES";
pub const MOST_VALUES: u32 = 1 << 18;
/// The paper's thresholds: for inflation, for the native and the precise value of an error term, and for the
/// inflation after which the rest of an execution is dropped.
pub const PAPER_VARIABLES: [&str; 4] =
    ["ERRFLOW_PAPER_E", "ERRFLOW_PAPER_VO", "ERRFLOW_PAPER_VH", "ERRFLOW_PAPER_DROP"];

pub const RECORD_MAGIC: [u8; 8] = *b"errflow\0";
/// The version of the structures below. Users keep these files, so old versions must stay readable.
/// The second version added tags and verdicts, and fields where the first has zeros or has ended.
pub const RECORD_FORMAT: u32 = 2;

/// This starts a record file, which the program keeps mapped, so that its findings outlive a crash.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FileHeader {
    pub magic: [u8; 8],
    pub format: u32,
    /// Bytes handed out so far; it may pass the end of the file.
    pub used: u32,
    /// Nanoseconds since 1970 at which the process started.
    pub started: u64,
    /// The `errno` that kept later records from being written, or 0.
    pub lost: u32,
    /// 1 more than the process's rank in MPI, or 0.
    pub rank: u32,
    /// Both are padded with zeros.
    pub run: [u8; 64],
    pub program: [u8; 160],
}

/// This starts each record, at a multiple of 8 bytes. `tag` stays 0 until the record is whole.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RecordHeader {
    pub size: u32,
    pub tag: u32,
}

/// A site's id and then its text, padded with zeros.
pub const SITE_TAG: u32 = 1;
/// An `Observation`.
pub const OBSERVATION_TAG: u32 = 2;
/// A `ValueRecord`.
pub const VALUE_TAG: u32 = 3;

codes!(
    /// What the runtime made of a value that differs from its shadow.
    Verdict {
        Wrong,
        /// Rounding noise where the precise result is zero.
        NoiseAroundZero,
        /// A loop stopped a step earlier or later because of the last bits.
        Convergence,
        /// One of two nearly equal values was picked.
        Tie,
        /// A NaN or infinity that precise arithmetic gives too.
        NotFromRounding,
        /// A NaN or infinity born here reached the sink named as its first cause.
        Escaped,
        /// Only a traced run can tell.
        Unsure,
        /// A traced run showed that nothing is wrong.
        Dismissed,
        /// The shadow has lost its own accuracy.
        Unreliable,
        /// A precision-specific operation ran. `native` has its constant, the first cause its other half.
        Trick,
        /// For the paper's detector: an operation ran, inflated the error, or gave a tiny result.
        Ran,
        Inflated,
        Tiny,
        /// It is wrong, but by little: a small output, or a whole number beyond its type's last place.
        Slight,
        /// It has no correct digits, but its format shows none of them.
        Hidden,
        /// An output was checked, or a decision reached. The error is that of the worst value.
        Checked,
        /// A zero that has no error, though a term may have vanished from the shadow too.
        Zero,
        /// The CPU has flagged an underflow, or an overflow. It does not say where, so there is no site.
        Underflow,
        Overflow,
        /// Error could not be followed here.
        Blind,
        /// A division or a function gave a NaN or an infinity. These are only counted, so there is no site.
        NotFinite,
        /// `native` has the operands with which a site lost the most bits, and `relative_error` those bits.
        Example,
        /// The process has ended itself, since it has made all the awaited observations.
        Enough,
        /// Traced code has run.
        Traced,
    }
);

codes!(
    /// What an operation did to an error.
    Role { Born, Amplified, Accumulated }
);

/// This records one operation that is to blame for an observation.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct CauseRecord {
    /// 0 for an unused entry. For a site that only another rank has run, it is the id's last [`SITE_BITS`] bits.
    pub site: u64,
    pub role: u32,
    /// How many bits of accuracy were lost here.
    pub bits: u32,
    /// The operands of the execution that lost the most.
    pub operands: [f64; 2],
}

/// An observation counts all events with one verdict at one site, and has the values of the worst.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Observation {
    pub site: u64,
    pub count: u64,
    pub verdict: u32,
    pub precision: u32,
    pub relative_error: f64,
    /// The value, and then a comparison's other side, a conversion's result or a birth's operand.
    pub native: [f64; 2],
    pub precise: [f64; 2],
    /// How far `precise[0]` may itself be off.
    pub noise: f64,
    /// A difference too small to show in `precise`: between the two sides of a comparison, or
    /// between the precise and the native input of a conversion.
    pub gap: f64,
    /// Which argument or element of an output it was, from 0.
    pub index: u64,
    /// The name given to `errflow_output`, padded with zeros.
    pub name: [u8; 32],
    /// Most to blame first.
    pub causes: [CauseRecord; 3],
    /// The id of the site that called into a header, or 0.
    pub caller: u64,
    /// The id of the site that names the running test, or 0.
    pub test: u64,
    /// As in the [`FileHeader`].
    pub rank: u64,
}

/// This records one value that left the program.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ValueRecord {
    pub site: u64,
    pub caller: u64,
    /// As in an `Observation`.
    pub index: u64,
    pub name: [u8; 32],
    pub precision: u64,
    pub native: f64,
    pub error: f64,
    /// The worth of the last digit that was shown; 0 if all were.
    pub last_place: f64,
}
