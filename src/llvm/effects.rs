//! What the functions of libc, libm and the C++ library, and LLVM's intrinsics, do. This file is pure.
//!
//! Every instrumenter looks a callee up here, and has a rule for each [`Effect`] or [`Model`] that it
//! follows. A program may give a library's name to a function of another shape, so a rule must still
//! check the arguments that it uses.

use Effect::*;

/// The prefix of the intrinsics that `-frounding-math` puts in place of arithmetic.
pub const CONSTRAINED: &str = "llvm.experimental.constrained.";

/// An effect is what a library function does to memory or to the program's output.
///
/// Each number is the position of an argument. A `size` lists the arguments whose product counts the bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Effect {
    /// It copies as many bytes as the third argument says.
    Copy { to: usize, from: usize },
    /// It overwrites memory, with the argument `byte` if there is one.
    Fill { start: usize, length: usize, byte: Option<usize> },
    /// It reads into the second argument, and returns a count of bytes.
    ReadBytes,
    /// It reads into the first argument, and returns a count of elements.
    ReadElements,
    /// It parses text into what its variadic arguments point to.
    Scan,
    /// It parses text into what its second argument points to.
    Extract,
    /// It returns a new block.
    Allocate { size: &'static [usize] },
    /// It stores a new block of the third argument's size through the first, and returns 0 if it could.
    AllocateInto,
    /// It returns a block that takes the place of the first argument.
    Reallocate { size: &'static [usize] },
    /// It releases the first argument.
    Free,
    /// It formats its variadic arguments. The format is the last fixed one.
    Print,
    /// It formats a `va_list`, which comes last, behind the format.
    PrintList,
    /// It is the helper of `std::to_string`, and takes its arguments as [`Print`] does.
    ToString,
    /// It spells its third argument with every digit that matters.
    ToChars,
    /// It prints its first argument, a character or a string.
    Put,
    /// It prints its second argument on the C++ stream that is its first.
    Insert { is_libcxx: bool },
    /// It writes bytes as they are.
    Write { buffer: usize, size: &'static [usize] },
}

/// Each row has names as [`is_among`] takes them, their number of arguments if that is fixed, and their effect.
#[rustfmt::skip]
const EFFECTS: &[(&str, Option<usize>, Effect)] = &[
    ("memcpy memmove mempcpy", None, Copy { to: 0, from: 1 }),
    ("bcopy", Some(3), Copy { to: 1, from: 0 }),
    ("memset", None, Fill { start: 0, length: 2, byte: Some(1) }),
    ("bzero explicit_bzero", Some(2), Fill { start: 0, length: 1, byte: None }),
    ("_ZNSi4readEPcl", Some(3), Fill { start: 1, length: 2, byte: None }),
    ("read pread pread64 recv", None, ReadBytes),
    ("fread fread_unlocked", Some(4), ReadElements),
    ("*scanf", None, Scan),
    // These are `operator>>`, and what it is inlined to.
    ("_ZNSirsER* _ZNSi10_M_extractI*", None, Extract),
    ("malloc valloc", Some(1), Allocate { size: &[0] }),
    ("calloc", Some(2), Allocate { size: &[0, 1] }),
    ("aligned_alloc memalign", Some(2), Allocate { size: &[1] }),
    ("mmap mmap64", Some(6), Allocate { size: &[1] }),
    // These are `operator new` and `operator new[]`.
    ("_Znwm* _Znam*", None, Allocate { size: &[0] }),
    ("posix_memalign", Some(3), AllocateInto),
    ("realloc", Some(2), Reallocate { size: &[1] }),
    ("reallocarray", Some(3), Reallocate { size: &[1, 2] }),
    ("free _ZdlPv* _ZdaPv*", None, Free),
    ("printf fprintf dprintf sprintf snprintf asprintf syslog wprintf fwprintf swprintf", None, Print),
    ("_ZN9__gnu_cxx12__to_xstring*", None, ToString),
    ("_ZSt8to_charsPcS_f _ZSt8to_charsPcS_d _ZSt8to_charsPcS_e", Some(3), ToChars),
    ("puts fputs putchar putc fputc fputs_unlocked putchar_unlocked putc_unlocked fputc_unlocked", None, Put),
    // These are `operator<<`, what it is inlined to, and `put`.
    ("_ZNSolsE* _ZNSo9_M_insertI* _ZStlsISt11char_traitsIcEE* _ZNSo3putEc \
      _ZNSt13basic_ostreamIwSt11char_traitsIwEElsE* _ZNSt13basic_ostreamIwSt11char_traitsIwEE9_M_insertI*",
        Some(2), Insert { is_libcxx: false }),
    ("_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEElsE*", Some(2), Insert { is_libcxx: true }),
    ("fwrite fwrite_unlocked", Some(4), Write { buffer: 0, size: &[1, 2] }),
    ("pwrite pwrite64", Some(4), Write { buffer: 1, size: &[2] }),
    ("write _ZNSo5writeEPKcl _ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5writeEPKcl",
        Some(3), Write { buffer: 1, size: &[2] }),
];

/// Whether `name` is one of the words of `patterns`. A `*` at either end of a word stands for any text.
pub fn is_among(name: &str, patterns: &str) -> bool {
    patterns.split(' ').any(|pattern| match (pattern.strip_suffix('*'), pattern.strip_prefix('*')) {
        (Some(prefix), _) => name.starts_with(prefix),
        (_, Some(suffix)) => name.ends_with(suffix),
        _ => name == pattern,
    })
}

/// Gives `memcpy` for `llvm.memcpy.p0.p0.i64`, and for the `__memcpy_chk` that `_FORTIFY_SOURCE` calls.
pub fn plain_name(symbol: &str) -> &str {
    let intrinsic = symbol.strip_prefix("llvm.").and_then(|name| name.split('.').next());
    intrinsic.or_else(|| symbol.strip_prefix("__")?.strip_suffix("_chk")).unwrap_or(symbol)
}

impl Effect {
    /// Looks up a [`plain_name`]. With a count of `arguments`, a function that takes another number is unknown.
    pub fn of(name: &str, arguments: Option<usize>) -> Option<Self> {
        let row = |name| EFFECTS.iter().find(|(patterns, ..)| is_among(name, patterns)).copied();
        if let Some((.., Print)) = name.strip_prefix('v').and_then(row) {
            return Some(PrintList);
        }
        let is_placement_new = is_among(name, "_Znwm* _Znam*") && name.ends_with("Pv");
        let (_, arity, effect) = row(name).filter(|_| !is_placement_new)?;
        arity.zip(arguments).is_none_or(|(arity, count)| arity == count).then_some(effect)
    }
}

/// A model says how the result of a mathematical function follows from its arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Model {
    /// It is a function of this many real numbers, with no simpler rule.
    Real(usize),
    /// It is a function of this many complex numbers.
    Complex(usize),
    ComplexDivide,
    SinCos,
    Absolute,
    CopySign,
    Largest,
    Smallest,
    /// It computes `x * y + z`, rounded once.
    Fused,
    /// It computes `x * y + z`, rounded once if the target has FMA.
    MayFuse,
    /// It rounds to a whole number.
    Whole,
    Remainder,
    /// It multiplies the first argument by a power of two.
    Scaled,
    /// It adds an exact amount to the first argument.
    Shifted,
    /// It is `carg`, which is `atan2` with its arguments the other way round.
    Argument,
}

/// A math function is an entry of libm, or an intrinsic that stands for one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MathFunction<'a> {
    pub model: Model,
    /// The name of its `double` version, or of the operation that it performs.
    pub name: &'a str,
}

impl<'a> MathFunction<'a> {
    pub fn named(symbol: &'a str) -> Option<Self> {
        if let Some(intrinsic) = symbol.strip_prefix(CONSTRAINED).or(symbol.strip_prefix("llvm.")) {
            return Self::of_base(intrinsic.split('.').next()?);
        }
        let name = symbol.strip_prefix("__").and_then(|name| name.strip_suffix("_finite")).unwrap_or(symbol);
        let name = name.strip_suffix("_r").filter(|name| name.starts_with("lgamma")).unwrap_or(name);
        let found = Self::of_base(name).or_else(|| Self::of_base(name.strip_suffix(['f', 'l'])?));
        found.filter(|found| found.model != Model::MayFuse)
    }

    fn of_base(name: &'a str) -> Option<Self> {
        let model = match name {
            "sqrt" | "cbrt" | "exp" | "exp2" | "exp10" | "expm1" | "log" | "log2" | "log10" | "log1p"
            | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "asinh"
            | "acosh" | "atanh" | "erf" | "erfc" | "tgamma" | "lgamma" | "j0" | "j1" | "y0" | "y1" => {
                Model::Real(1)
            }
            "pow" | "powi" | "atan2" | "hypot" | "cabs" | "fdim" | "jn" | "yn" => Model::Real(2),
            "cexp" | "clog" | "csqrt" | "csin" | "ccos" | "ctan" | "csinh" | "ccosh" | "ctanh" | "casin"
            | "cacos" | "catan" | "casinh" | "cacosh" | "catanh" => Model::Complex(1),
            "cpow" => Model::Complex(2),
            "fabs" => Model::Absolute,
            "copysign" => Model::CopySign,
            "fmax" | "maxnum" | "maximum" | "maximumnum" => Model::Largest,
            "fmin" | "minnum" | "minimum" | "minimumnum" => Model::Smallest,
            "fma" => Model::Fused,
            "fmuladd" => return Some(Self { model: Model::MayFuse, name: "multiply-add" }),
            "floor" | "ceil" | "trunc" | "round" | "lround" | "llround" => Model::Whole,
            "rint" | "lrint" | "llrint" | "nearbyint" | "roundeven" => Model::Whole,
            "fmod" | "remainder" | "remquo" | "drem" => Model::Remainder,
            "ldexp" | "scalbn" | "scalbln" | "frexp" => Model::Scaled,
            "modf" | "nextafter" | "nexttoward" | "canonicalize" => Model::Shifted,
            "sincos" => Model::SinCos,
            "carg" => Model::Argument,
            "__divsc3" | "__divdc3" | "__divxc3" => {
                return Some(Self { model: Model::ComplexDivide, name: "divide" });
            }
            _ => return None,
        };
        Some(Self { model, name })
    }
}

impl Model {
    /// Whether a call has enough real `inputs` and `outputs`, in each lane, to be this function.
    pub fn fits(self, inputs: usize, outputs: usize) -> bool {
        let (takes, gives) = match self {
            Self::Real(count) => (count, 1),
            Self::Complex(count) => (2 * count, 2),
            Self::ComplexDivide => (4, 2),
            Self::SinCos | Self::Whole => (1, 0),
            Self::CopySign | Self::Largest | Self::Smallest | Self::Remainder | Self::Argument => (2, 1),
            Self::Fused | Self::MayFuse => (3, 1),
            Self::Absolute | Self::Scaled | Self::Shifted => (1, 1),
        };
        inputs >= takes && outputs >= gives
    }
}

pub fn is_multiply_add(symbol: &str) -> bool {
    MathFunction::named(symbol).is_some_and(|found| matches!(found.model, Model::Fused | Model::MayFuse))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn effect(symbol: &str) -> Option<Effect> {
        Effect::of(plain_name(symbol), None)
    }

    #[test]
    fn intrinsics_and_fortified_functions_do_what_the_plain_ones_do() {
        for symbol in ["memcpy", "__memcpy_chk", "llvm.memcpy.p0.p0.i64", "llvm.memmove.p0.p0.i64"] {
            assert_eq!(effect(symbol), Some(Copy { to: 0, from: 1 }), "{symbol}");
        }
        assert_eq!(effect("__vfprintf_chk"), Some(PrintList));
        assert_eq!(effect("__isoc99_vsscanf"), Some(Scan));
        assert_eq!(effect("valloc"), Some(Allocate { size: &[0] }));
    }

    #[test]
    fn a_lookalike_is_unknown() {
        for symbol in ["", "memcpy_chk", "reader", "llvm.read_register.i64", "vmalloc", "_ZnwmPv"] {
            assert_eq!(effect(symbol), None, "{symbol}");
        }
        assert_eq!(Effect::of("write", Some(4)), None);
        assert_eq!(Effect::of("write", Some(3)), Some(Write { buffer: 1, size: &[2] }));
    }

    #[test]
    fn no_row_hides_another() {
        for &(patterns, _, expected) in EFFECTS {
            for pattern in patterns.split(' ') {
                assert_eq!(effect(pattern.trim_matches('*')), Some(expected), "{pattern}");
            }
        }
    }

    #[test]
    fn every_spelling_of_a_math_function_has_the_name_of_its_double_version() {
        let name = |symbol| MathFunction::named(symbol).map(|found| found.name);
        for symbol in ["exp", "expf", "expl", "__expf_finite", "llvm.exp.v4f32"] {
            assert_eq!(name(symbol), Some("exp"), "{symbol}");
        }
        assert_eq!(name("llvm.experimental.constrained.exp.f64"), Some("exp"));
        assert_eq!(
            ["erf", "erff", "modf", "lgammaf_r"].map(name),
            ["erf", "erf", "modf", "lgamma"].map(Some)
        );
        assert_eq!(["exp_r", "fmuladd", "llvm.expect.i64"].map(name), [None; 3]);
        assert!(is_multiply_add("llvm.fmuladd.f64") && is_multiply_add("fmaf") && !is_multiply_add("fmax"));
    }

    #[test]
    fn a_complex_number_counts_as_two() {
        assert!(Model::Complex(2).fits(4, 2));
        assert!(!Model::Complex(2).fits(2, 2) && !Model::Complex(1).fits(2, 1));
    }
}
