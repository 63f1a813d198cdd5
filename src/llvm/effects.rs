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
    /// It reads into the `iovec`s that its second and third arguments give, and returns a count of bytes.
    ReadParts,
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
    /// It is `mmap`, which returns a new block that may be part of a file.
    Map,
    /// It is `msync`, or `munmap` if it releases the block.
    Flush { releases: bool },
    /// It reorders the array that its first three arguments describe.
    Sort,
    /// It formats its variadic arguments. The format is the last fixed one.
    Print,
    /// It formats a `va_list`, which comes last, behind the format.
    PrintList,
    /// It is the helper of `std::to_string`, and takes its arguments as [`Print`] does.
    ToString,
    /// It spells its third argument. A `std::chars_format` and a precision may follow.
    ToChars,
    /// It spells its fourth argument by the format that is its third.
    FromFormat,
    /// It spells its first argument as this `printf` conversion does, with the second as the precision.
    Convert(char),
    /// It prints its first argument, a character or a string.
    Put,
    /// It prints its second argument on the C++ stream that is its first.
    Insert { is_libcxx: bool },
    /// It prints the `std::complex` that its second argument points to, whose parts have this many bytes.
    InsertComplex { bytes: u64 },
    /// It writes bytes as they are.
    Write { buffer: usize, size: &'static [usize] },
    /// It writes the `iovec`s that its second and third arguments give.
    WriteParts,
    /// It writes the `msghdr` that its second argument points to.
    WriteMessage,
}

/// Each row has names as [`is_among`] takes them, their number of arguments if that is fixed, and their effect.
#[rustfmt::skip]
const EFFECTS: &[(&str, Option<usize>, Effect)] = &[
    ("memcpy memmove mempcpy", None, Copy { to: 0, from: 1 }),
    ("bcopy", Some(3), Copy { to: 1, from: 0 }),
    ("memset", None, Fill { start: 0, length: 2, byte: Some(1) }),
    ("bzero explicit_bzero", Some(2), Fill { start: 0, length: 1, byte: None }),
    ("strncpy stpncpy", Some(3), Fill { start: 0, length: 2, byte: None }),
    ("_ZNSi4readEPcl _ZNSt3__113basic_istreamIcNS_11char_traitsIcEEE4readEPcl",
        Some(3), Fill { start: 1, length: 2, byte: None }),
    ("read pread pread64 recv recvfrom gzread _ZNSi8readsomeEPcl", None, ReadBytes),
    ("readv preadv preadv64 preadv2 preadv64v2", None, ReadParts),
    ("fread fread_unlocked", Some(4), ReadElements),
    ("*scanf", None, Scan),
    // These are `operator>>`, and what it is inlined to.
    ("_ZNSirsER* _ZNSi10_M_extractI*", None, Extract),
    ("malloc valloc", Some(1), Allocate { size: &[0] }),
    ("*__rust_alloc *__rust_alloc_zeroed", Some(2), Allocate { size: &[0] }),
    ("calloc", Some(2), Allocate { size: &[0, 1] }),
    ("aligned_alloc memalign", Some(2), Allocate { size: &[1] }),
    ("mmap mmap64", Some(6), Map),
    ("msync", Some(3), Flush { releases: false }),
    ("munmap", Some(2), Flush { releases: true }),
    ("qsort qsort_r", None, Sort),
    // These are `operator new` and `operator new[]`.
    ("_Znwm* _Znam*", None, Allocate { size: &[0] }),
    ("posix_memalign", Some(3), AllocateInto),
    ("realloc", Some(2), Reallocate { size: &[1] }),
    ("reallocarray", Some(3), Reallocate { size: &[1, 2] }),
    ("free _ZdlPv* _ZdaPv*", None, Free),
    ("printf fprintf dprintf sprintf snprintf asprintf syslog wprintf fwprintf swprintf", None, Print),
    // These need not return. Other functions with a format are known by their variadic arguments.
    ("err errx error error_at_line", None, Print),
    ("verr verrx obstack_vprintf", Some(3), PrintList),
    ("vwarn vwarnx", Some(2), PrintList),
    ("_ZN9__gnu_cxx12__to_xstring*", None, ToString),
    ("_ZSt8to_charsPcS_* _ZNSt3__18to_charsEPcS0_*", None, ToChars),
    ("strfromf strfromd strfroml strfromf32 strfromf64 strfromf32x strfromf64x", Some(4), FromFormat),
    ("gcvt qgcvt ecvt qecvt ecvt_r qecvt_r", None, Convert('g')),
    ("fcvt qfcvt fcvt_r qfcvt_r", None, Convert('f')),
    ("puts fputs putchar putc fputc fputs_unlocked putchar_unlocked putc_unlocked fputc_unlocked", None, Put),
    // These are `operator<<`, what it is inlined to, and `put`.
    ("_ZNSolsE* _ZNSo9_M_insertI* _ZStlsISt11char_traitsIcEE* _ZNSo3putEc \
      _ZNSt13basic_ostreamIwSt11char_traitsIwEElsE* _ZNSt13basic_ostreamIwSt11char_traitsIwEE9_M_insertI*",
        Some(2), Insert { is_libcxx: false }),
    ("_ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEElsE*", Some(2), Insert { is_libcxx: true }),
    ("_ZStlsIfcSt11char_traits* _ZStlsIfwSt11char_traits*", Some(2), InsertComplex { bytes: 4 }),
    ("_ZStlsIdcSt11char_traits* _ZStlsIdwSt11char_traits*", Some(2), InsertComplex { bytes: 8 }),
    ("_ZStlsIecSt11char_traits* _ZStlsIewSt11char_traits*", Some(2), InsertComplex { bytes: 16 }),
    ("writev pwritev pwritev64 pwritev2 pwritev64v2", None, WriteParts),
    ("sendmsg", Some(3), WriteMessage),
    ("sendto", Some(6), Write { buffer: 1, size: &[2] }),
    ("fwrite fwrite_unlocked gzfwrite", Some(4), Write { buffer: 0, size: &[1, 2] }),
    ("pwrite pwrite64 send", Some(4), Write { buffer: 1, size: &[2] }),
    ("write gzwrite _ZNSo5writeEPKcl _ZNSt3__113basic_ostreamIcNS_11char_traitsIcEEE5writeEPKcl \
      _ZNSt15basic_streambufIcSt11char_traitsIcEE5sputnEPKcl",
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
        let plain = name.strip_prefix('v').filter(|plain| !plain.starts_with("err"));
        if let Some((.., Print)) = plain.and_then(row) {
            return Some(PrintList);
        }
        let is_placement_new = is_among(name, "_Znwm* _Znam*") && name.ends_with("Pv");
        let (_, arity, effect) = row(name).filter(|_| !is_placement_new)?;
        arity.zip(arguments).is_none_or(|(arity, count)| arity == count).then_some(effect)
    }
}

/// Whether a function belongs to a library that computes with the reals that it is given.
pub fn is_numerical(symbol: &str) -> bool {
    const LIBRARIES: &str = "cblas_* LAPACK* gsl_* fftw* mpfr_* mpc_* __gmp* arb_* acb_* mkl_* vml* ipp* bli_* \
        cublas* cusparse* umfpack_* cholmod_* klu_* cs_* N_V* SUN* CVode* IDA* nlopt_* glp_* HYPRE_* Vec* Mat* KSP* \
        __kmpc_* _ZGV* *_";
    const CLASSIFIERS: &str = "__isnan* __isinf* __finite* __fpclassify* __signbit* __issignaling* __iseqsig* \
        isnan* isinf* finite* fromfp* ufromfp* setpayload*";
    is_among(symbol, LIBRARIES) || is_among(symbol, CLASSIFIERS) || MathFunction::named(symbol).is_some()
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
    /// It gives one of two arguments, by their magnitudes.
    ByMagnitude,
    /// It is another function of this many real numbers, whose argument or result is scaled by a constant.
    Rescaled(usize),
    /// It is `1 / sqrt(x)`.
    ReciprocalRoot,
    /// It gives the exponent of its argument, which is exact.
    Exponent,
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
        if let Some(name) = symbol.strip_prefix("_FortranA") {
            return Self::of_flang(name);
        }
        if let Some(intrinsic) = symbol.strip_prefix(CONSTRAINED).or(symbol.strip_prefix("llvm.")) {
            return Self::of_base(intrinsic.split('.').next()?);
        }
        let name = symbol.strip_prefix("__").and_then(|name| name.strip_suffix("_finite")).unwrap_or(symbol);
        let name = name.strip_suffix("_r").filter(|name| name.starts_with("lgamma")).unwrap_or(name);
        // The vector versions of libmvec have names such as `_ZGVdN4v_sin`. Its `sincos` takes vectors of pointers.
        let vector =
            name.strip_prefix("_ZGV").filter(|rest| rest.get(1..2) == Some("N") && !rest.contains("sincos"));
        let name = vector.and_then(|rest| rest.split_once('_')).map_or(name, |(_, scalar)| scalar);
        let suffixes = ["", "f", "l", "f32", "f64", "f32x", "f64x"];
        let found = suffixes.into_iter().find_map(|suffix| Self::of_base(name.strip_suffix(suffix)?));
        found.filter(|found| found.model != Model::MayFuse)
    }

    /// Flang's library has these for some of Fortran's elemental intrinsics, with the kinds at their ends.
    fn of_flang(name: &str) -> Option<Self> {
        let (model, name) =
            match name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_') {
                "ModReal" => (Model::Remainder, "MOD"),
                "ModuloReal" => (Model::Remainder, "MODULO"),
                "Fraction" | "SetExponent" | "Scale" | "RRSpacing" => (Model::Scaled, "SCALE"),
                "Nearest" => (Model::Shifted, "NEAREST"),
                "Exponent" | "Spacing" => (Model::Exponent, "EXPONENT"),
                _ if name.starts_with("FPow") => return Self::of_base("powi"),
                _ => return None,
            };
        Some(Self { model, name })
    }

    fn of_base(name: &'a str) -> Option<Self> {
        let model = match name {
            "sqrt" | "cbrt" | "exp" | "exp2" | "exp10" | "expm1" | "log" | "log2" | "log10" | "log1p"
            | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "asinh"
            | "acosh" | "atanh" | "erf" | "erfc" | "tgamma" | "lgamma" | "j0" | "j1" | "y0" | "y1" => {
                Model::Real(1)
            }
            "logp1" => return Self::of_base("log1p"),
            "pow10" => return Self::of_base("exp10"),
            "sinpi" | "cospi" | "tanpi" | "asinpi" | "acospi" | "atanpi" => Model::Rescaled(1),
            "exp2m1" | "exp10m1" | "log2p1" | "log10p1" => Model::Rescaled(1),
            "atan2pi" => Model::Rescaled(2),
            "rsqrt" => Model::ReciprocalRoot,
            "logb" | "ilogb" | "llogb" => Model::Exponent,
            "pown" | "powr" => Model::Real(2),
            "pow" | "powi" | "atan2" | "hypot" | "cabs" | "fdim" | "jn" | "yn" => Model::Real(2),
            "cexp" | "clog" | "csqrt" | "csin" | "ccos" | "ctan" | "csinh" | "ccosh" | "ctanh" | "casin"
            | "cacos" | "catan" | "casinh" | "cacosh" | "catanh" => Model::Complex(1),
            "cpow" => Model::Complex(2),
            "fabs" => Model::Absolute,
            "copysign" => Model::CopySign,
            "fmax" | "maxnum" | "maximum" | "maximumnum" | "fmaximum" | "fmaximum_num" => Model::Largest,
            "fmin" | "minnum" | "minimum" | "minimumnum" | "fminimum" | "fminimum_num" => Model::Smallest,
            "fmaxmag" | "fmaximum_mag" | "fmaximum_mag_num" => Model::ByMagnitude,
            "fminmag" | "fminimum_mag" | "fminimum_mag_num" => Model::ByMagnitude,
            "fma" => Model::Fused,
            "fmuladd" => return Some(Self { model: Model::MayFuse, name: "multiply-add" }),
            "floor" | "ceil" | "trunc" | "round" | "lround" | "llround" => Model::Whole,
            "rint" | "lrint" | "llrint" | "nearbyint" | "roundeven" => Model::Whole,
            "fmod" | "remainder" | "remquo" | "drem" => Model::Remainder,
            "ldexp" | "scalbn" | "scalbln" | "scalb" | "frexp" | "significand" => Model::Scaled,
            "modf" | "nextafter" | "nexttoward" | "nextup" | "nextdown" | "canonicalize" => Model::Shifted,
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
            Self::Real(count) | Self::Rescaled(count) => (count, 1),
            Self::Complex(count) => (2 * count, 2),
            Self::ComplexDivide => (4, 2),
            Self::SinCos | Self::Whole | Self::Exponent => (1, 0),
            Self::ByMagnitude => (2, 1),
            Self::CopySign | Self::Largest | Self::Smallest | Self::Remainder | Self::Argument => (2, 1),
            Self::Fused | Self::MayFuse => (3, 1),
            Self::Absolute | Self::Scaled | Self::Shifted | Self::ReciprocalRoot => (1, 1),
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
        for symbol in ["", "memcpy_chk", "reader", "llvm.read_register.i64", "vmalloc", "verror", "_ZnwmPv"] {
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
        for symbol in
            ["exp", "expf", "expl", "expf64", "expf32x", "__expf_finite", "llvm.exp.v4f32", "_ZGVdN8v_expf"]
        {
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
