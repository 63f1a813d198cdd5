//! The known causes of differences, one to a file, each with its advice and its remedies. No I/O.
//!
//! A remedy is an experiment that takes one thing out of the platform's hands.

use super::remedies::rewrite::{Reach, Rewrite};
use super::remedies::stubs::{self, Stub};
use super::{plan::Variable, platform::Platform, topic::Topic};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Declares each cause's module, [`Kind`] and [`Remedy`], and ties each variant to its constant in the cause's file.
macro_rules! causes {
    ($($kind:ident in $file:ident { $($remedy:ident = $rank:literal: $entry:ident),* })*) => {
        $(mod $file;)*

        /// A known cause of differences between platforms.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        #[schemars(rename = "MatrixKind")]
        pub enum Kind { $($kind),* }

        /// An experiment that removes or exposes one cause. Remedies sort by their ranks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Remedy { $($($remedy = $rank,)*)* }

        impl Kind {
            pub fn advice(self) -> Advice { match self { $(Self::$kind => $file::ADVICE),* } }
        }

        impl Remedy {
            const ALL: &[Self] = &[$($(Self::$remedy,)*)*];

            pub fn kind(self) -> Kind { match self { $($(Self::$remedy => Kind::$kind,)*)* } }

            pub fn entry(self) -> Entry { match self { $($(Self::$remedy => $file::$entry,)*)* } }
        }
    };
}

// Each line is `Kind in file { Remedy = rank: CONSTANT }`, and reports name causes in this order.
// Remedies are tried from the lowest rank up. Rank a particular one before a broad one that could hide it.
causes! {
    ByteOrder in byte_order { SwapBytes = 170: SWAP_BYTES, SwapEverywhere = 171: SWAP_EVERYWHERE,
        SwapRecords = 172: SWAP_RECORDS }
    LongWidth in long_width { FitLongFormats = 135: FIT_FORMATS, NarrowLong = 150: NARROW_LONG,
        IntForLong = 175: INT_FOR_LONG }
    PointerWidth in pointer_width { FitSizeFormats = 136: FIT_FORMATS, NarrowPointers = 160: NARROW_POINTERS }
    CharSign in char_sign { SignedChar = 50: SIGNED_CHAR }
    X87 in x87 { Sse = 70: SSE }
    Fma in fma { NoFusing = 80: NO_FUSING }
    FastMath in fast_math { NoFastMath = 60: NO_FAST_MATH }
    LineEndings in line_endings { BinaryFiles = 30: BINARY_FILES }
    Locale in locale { CLocale = 10: C_LOCALE }
    Uninitialised in uninitialised { ZeroFill = 120: ZERO_FILL, PatternFill = 190: PATTERN_FILL,
        MemorySanitizer = 200: MEMORY_SANITIZER }
    SignedOverflow in signed_overflow { Wrapping = 100: WRAPPING }
    Aliasing in aliasing { NoAliasing = 110: NO_ALIASING, TypeSanitizer = 210: TYPE_SANITIZER }
    EvaluationOrder in evaluation_order { LeftToRight = 140: LEFT_TO_RIGHT }
    LibcRand in libc_rand { OneRand = 90: ONE_RAND }
    Libm in libm { OneLibm = 130: ONE_LIBM }
    Nondeterminism in nondeterminism { Pinned = 180: PINNED }
    StackSize in stack_size { LargeStack = 40: LARGE_STACK }
    Alignment in alignment { Unaligned = 132: UNALIGNED, StillAligned = 230: STILL_ALIGNED }
    StructLayout in struct_layout { GccBitFields = 52: GCC_BIT_FIELDS, AlignMembers = 146: ALIGN_MEMBERS,
        AlignUnnamed = 149: ALIGN_UNNAMED }
    TimeWidth in time_width { WideTime = 56: WIDE_TIME, NarrowTime = 147: NARROW_TIME }
    OffsetWidth in offset_width { LargeFiles = 54: LARGE_FILES }
    LongDouble in long_double { AsDouble = 145: AS_DOUBLE }
    FloatToInt in float_to_int { OneConversion = 138: ONE_CONVERSION }
    Shift in shift { FullShifts = 139: FULL_SHIFTS }
    WcharWidth in wchar_width { ShortWchar = 58: SHORT_WCHAR, NarrowWchar = 148: NARROW_WCHAR }
    SortTies in sort_ties { StableSort = 95: STABLE_SORT }
    Format in format { FitFormats = 137: FIT }
    OutOfBounds in out_of_bounds { Padding = 177: PADDING, BoundsSanitizer = 215: BOUNDS_SANITIZER }
    Unknown in unknown { NoVariable = 20: NO_VARIABLE, AddressSanitizer = 220: ADDRESS_SANITIZER }
}

impl Remedy {
    pub fn fix(self) -> &'static str {
        self.entry().fix.unwrap_or(self.kind().advice().fix)
    }

    /// Whether the two are different ways to do one thing, of which an experiment takes one at most.
    pub fn is_rival_of(self, other: Self) -> bool {
        let rivals: [&[Self]; 2] = [
            &[Self::SwapBytes, Self::SwapEverywhere, Self::SwapRecords],
            &[Self::NarrowLong, Self::IntForLong],
        ];
        self != other && rivals.iter().any(|group| group.contains(&self) && group.contains(&other))
    }
}

/// A set of remedies, in the order in which they are tried.
pub type Remedies = BTreeSet<Remedy>;

/// What a report says about a cause.
pub struct Advice {
    pub problem: &'static str,
    pub fix: &'static str,
}

/// When the search for a cause tries a remedy.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// Flags, stubs and variables are tried first.
    Build,
    /// Rewriting the source comes second, since it costs more and may break a program.
    Source,
    /// The search asks for these by name, mostly to show something rather than to cure it.
    OnRequest,
}

impl Stage {
    pub fn remedies(self) -> Remedies {
        Remedy::ALL.iter().copied().filter(|remedy| remedy.entry().stage == self).collect()
    }
}

/// How a remedy is applied, and to which cells.
pub struct Entry {
    /// These words complete "with ..." in the evidence for a cause.
    pub action: &'static str,
    pub stage: Stage,
    pub flags: &'static [&'static str],
    pub link_flags: &'static [&'static str],
    pub stub: Option<Stub>,
    /// Beside the flags or the stub of [`Stage::Build`], the rewrite only finds the line.
    pub rewrite: Option<Rewrite>,
    /// The sanitizer that can name the line, where no rewrite can.
    pub sanitizer: Option<Remedy>,
    /// Whether the remedy counts only if that sanitizer reports an overflow.
    pub needs_report: bool,
    /// A remedy that has the same side effects. If it cures as well, this one proves nothing.
    pub placebo: Option<Remedy>,
    /// A remedy for the same cause, perhaps on the other side, whose rewrite can find the line.
    pub locator: Option<Remedy>,
    /// Where no experiment finds a line, the first that mentions this is shown.
    pub topic: Option<Topic>,
    /// Advice that is more to the point than its kind's.
    pub fix: Option<&'static str>,
    /// Whether the first side needs the remedy, to be like the second.
    pub is_needed: fn(Side, Side) -> bool,
}

impl Entry {
    /// A remedy that every cell gets with its build, and that does nothing until its fields are set.
    const fn new(action: &'static str) -> Self {
        Self {
            action,
            stage: Stage::Build,
            flags: &[],
            link_flags: &[],
            stub: None,
            rewrite: None,
            sanitizer: None,
            needs_report: false,
            placebo: None,
            locator: None,
            topic: None,
            fix: None,
            is_needed: |_, _| true,
        }
    }

    const fn rewrite(action: &'static str, rewrite: Rewrite) -> Self {
        Self { stage: Stage::Source, rewrite: Some(rewrite), ..Self::new(action) }
    }

    const fn sanitizer(name: &'static str, flags: &'static [&'static str]) -> Self {
        Self { stage: Stage::OnRequest, flags, ..Self::new(name) }
    }
}

/// What a remedy may know of one of the two cells that an experiment compares.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub platform: &'a Platform,
    pub variable: Option<&'a Variable>,
    /// Whether its own run went wrong, as by a crash.
    pub has_failed: bool,
}

impl Side<'_> {
    fn calls(&self, names: &[&str]) -> bool {
        let imports = &self.platform.imports;
        names.iter().any(|name| imports.contains(*name) || imports.contains(&format!("{name}f")))
    }

    fn calls_libm(&self) -> bool {
        self.calls(&stubs::UNARY) || self.calls(&stubs::BINARY) || self.calls(&["sincos"])
    }
}

#[cfg(test)]
mod tests {
    use super::{Remedy::*, *};

    #[test]
    fn particular_remedies_are_tried_before_broad_ones() {
        assert!([NoFastMath, Sse, NoFusing, OneLibm].is_sorted());
        assert!([Wrapping, NoAliasing, ZeroFill].is_sorted());
        assert!(Stage::Build.remedies().last() < Stage::Source.remedies().first());
    }

    #[test]
    fn a_remedy_for_the_source_has_a_rewrite_and_a_sanitizer_shares_its_cause() {
        assert!(Stage::Source.remedies().iter().all(|remedy| remedy.entry().rewrite.is_some()));
        for remedy in Remedy::ALL {
            let helpers = [remedy.entry().sanitizer, remedy.entry().locator];
            assert!(helpers.into_iter().flatten().all(|helper| helper.kind() == remedy.kind()));
        }
    }
}
