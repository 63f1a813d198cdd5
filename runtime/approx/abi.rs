//! All that errflow, code instrumented for `approx` and its runtime agree on. Each side includes this file.

#![allow(dead_code, reason = "each side uses a part")]

/// Names a folder that holds the file `request`. Each process writes `tape-N` there, from 0 up.
pub const FOLDER_VARIABLE: &core::ffi::CStr = c"ERRFLOW_APPROX";

pub const MOST_PLACES: usize = 1 << 22;
pub const MOST_MARKS: usize = 1 << 24;
pub const MOST_NODES: usize = 16_000_000;
pub const MOST_LINKS: usize = 1 << 20;
/// How many numbers one call can pass, and return.
pub const MOST_ARGUMENTS: usize = 32;

macro_rules! codes {
    ($(#[$about:meta])* $name:ident { $($(#[$meaning:meta])* $variant:ident),* $(,)? }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum $name { $($(#[$meaning])* $variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// A code that stands for nothing gives the first.
            #[inline]
            pub fn of(code: u8) -> Self {
                Self::ALL.get(code as usize).copied().unwrap_or(Self::ALL[0])
            }
        }
    };
}

/// The position of a [`Node`] on its tape. 0 stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct NodeId(pub u32);

/// Names a variable, a function or a block, in every build alike. 0 stands for none.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct PlaceKey(pub u64);

codes! {
    /// The type of a value. Each is held in 64 bits: an integer extended by its sign, a truth as 0 or 1,
    /// a real as a `double`.
    Kind { None, Truth, I8, I16, I32, I64, F32, F64, F80, Pointer }
}

codes! {
    /// Which integers a variable can hold.
    Sign { Signed, Unsigned, Boolean }
}

codes! {
    /// What a node of the tape does.
    Op {
        Constant,
        /// `site` counts the inputs, and `a` is what the element held before.
        Input,
        /// `site` is a place. Without `a`, the value is a constant.
        Assign,
        /// The branch at `site` went by `a`.
        Decision,
        /// `a` was used at `site` as an address or a size.
        Pin,
        /// The result of code that cannot be followed, at `site`. `a` is a chain of `Argument`s.
        Foreign,
        /// `a` is the argument, and `b` those before it.
        Argument,
        /// `site` says which function of libm.
        Math,
        Add, Sub, Mul, Div, Rem, Neg,
        UnsignedDiv, UnsignedRem, And, Or, Xor, ShiftLeft, ShiftRight, UnsignedShiftRight,
        Convert, UnsignedConvert,
        /// The same bits in another kind.
        Reinterpret,
        Equal, Unequal, Less, LessOrEqual, UnsignedLess, UnsignedLessOrEqual,
    }
}

codes! {
    /// Where a variable's value can flow. The first four leave no room for error.
    Sink {
        Address, Size, LoopExit, Case,
        /// An operation whose derivative does not tell what an error does.
        Step,
        /// The exit of a loop that has no counter.
        Convergence,
    }
}

codes! {
    /// What a [`Link`] leads from.
    Origin { Pointer, Load, Store }
}

codes! {
    /// What a marked value is to the program.
    Role {
        Input,
        /// Symbolic, but without error.
        Precise,
        /// With error, but not symbolic.
        Constant,
        Output,
        /// A number that is printed or written. The name is a site.
        Printed,
        /// Fixed text that is printed. The name is its hash.
        Text,
    }
}

impl Kind {
    /// In bytes.
    pub fn size(self) -> usize {
        match self {
            Self::None | Self::Truth | Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Pointer => 8,
            Self::F80 => 16,
        }
    }

    pub fn bits(self) -> u32 {
        if self == Self::Truth { 1 } else { 8 * self.size() as u32 }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::F80)
    }

    pub fn is_number(self) -> bool {
        !matches!(self, Self::None | Self::Pointer)
    }

    /// The integer with these low bits.
    pub fn wrap(self, value: u64) -> u64 {
        let spare = 64u32.saturating_sub(self.bits());
        if self == Self::Truth { value & 1 } else { ((value << spare) as i64 >> spare) as u64 }
    }

    pub fn unsigned(self, value: u64) -> u64 {
        value & u64::MAX >> 64u32.saturating_sub(self.bits())
    }

    pub fn real(self, number: f64) -> u64 {
        if self == Self::F32 { f64::from(number as f32) } else { number }.to_bits()
    }

    pub fn number(self, sign: Sign, value: u64) -> f64 {
        match sign {
            _ if self.is_real() => f64::from_bits(value),
            Sign::Signed => value as i64 as f64,
            _ => self.unsigned(value) as f64,
        }
    }

    /// The least and the greatest integer.
    pub fn range(self, sign: Sign) -> (i128, i128) {
        match sign {
            Sign::Signed => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            Sign::Unsigned => (0, (1 << self.bits()) - 1),
            Sign::Boolean => (0, 1),
        }
    }

    /// The value nearest to a number.
    pub fn nearest(self, sign: Sign, number: f64) -> u64 {
        if self.is_real() {
            return self.real(number);
        }
        let (least, most) = self.range(sign);
        self.wrap(((number + 0.5f64.copysign(number)) as i128).clamp(least, most) as u64)
    }

    /// Off by a relative `error`, and an integer by at least 1. It turns back at the end of its range.
    pub fn nudge(self, sign: Sign, value: u64, error: f64) -> u64 {
        let number = self.number(sign, value);
        if self.is_real() {
            return self.real(number * (1.0 + error));
        }
        let whole = if sign == Sign::Signed { i128::from(value as i64) } else { self.unsigned(value).into() };
        let step = i128::from(((number * error).abs() as i64).max(1)) * if error < 0.0 { -1 } else { 1 };
        let (least, most) = self.range(sign);
        let moved = if (least..=most).contains(&(whole + step)) { whole + step } else { whole - step };
        self.wrap(moved.clamp(least, most) as u64)
    }
}

/// Rounds to the nearest number that has only so many bits after its leading one.
pub fn shorten(number: f64, bits: u32) -> f64 {
    if bits >= 52 || !number.is_finite() {
        return number;
    }
    let (word, unit) = (number.to_bits(), 1u64 << (52 - bits));
    f64::from_bits((word + unit / 2 - 1 + u64::from(word & unit != 0)) & !(unit - 1))
}

/// SplitMix64's finaliser.
pub fn scramble(mut word: u64) -> u64 {
    word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

/// 1 or -1 for the `count`th disturbance of a run. An odd seed mirrors the even one before it.
pub fn direction(seed: u64, count: u64) -> f64 {
    if (scramble(scramble(seed / 2 + 1).wrapping_add(count)) ^ seed) & 1 == 0 { 1.0 } else { -1.0 }
}

/// The start of the request. The witness's values follow it, and then the disturbances, in order of their keys.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Request {
    /// The one process to act in, counted from 1; 0 for all.
    pub process: u64,
    /// Whether to keep nodes, tables and sinks, and not just marks.
    pub records: u64,
    /// The run ends after this many branches and calls.
    pub most_steps: u64,
    /// The tape ends after this many, since loops are summarised from there on.
    pub most_taped_steps: u64,
    pub seed: u64,
    /// The key of the function or block outside which nothing is disturbed; 0 for none.
    pub region: PlaceKey,
    pub witness_count: u64,
    pub disturbance_count: u64,
}

/// What happens to a place's values. Each part that is 0 does nothing.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Disturbance {
    /// A place, or an instruction in a build that only disturbs.
    pub key: PlaceKey,
    /// Each assignment is nudged by this.
    pub error: f64,
    /// Each read of an integer flips one of its bits with this probability.
    pub flips: f64,
    /// Each real that is assigned is shortened to this.
    pub bits: u64,
}

/// One operation. `a` and `b` are earlier nodes, and node 0 stands for none.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Node<Id = NodeId> {
    pub value: u64,
    pub a: Id,
    pub b: Id,
    pub site: u32,
    pub op: u8,
    pub kind: u8,
    /// The kind of its operands.
    pub from: u8,
    /// Whether a marked input reaches it.
    pub is_symbolic: u8,
}

/// One element of an input or an output.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Mark {
    pub value: u64,
    /// An index into the names, unless the role says otherwise.
    pub name: u32,
    pub node: NodeId,
    pub role: u8,
    pub kind: u8,
    pub sign: u8,
    pub padding: [u8; 5],
}

/// What a run did with a variable, a function or a block.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Use {
    /// Assignments, or entries.
    pub count: u64,
    /// The last symbolic node that it was given.
    pub last: NodeId,
    /// Whether a forked child has read it.
    pub is_read_in_child: u32,
    /// For each [`Sink`], the first site at which its value got there, or 0.
    pub sinks: [u32; 6],
    pub reads: u64,
}

/// Says that a pointer has pointed to a place, or that an instruction has accessed it.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Link {
    /// The pointer's place, or the instruction's key.
    pub from: u64,
    pub place: u32,
    pub origin: u32,
}

/// The start of a tape's file, which says how the run went and how much of each part is filled.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub steps: u64,
    /// How many values were changed on request.
    pub disturbed: u64,
    /// These six say how much of each part is in use.
    pub nodes: u32,
    pub marks: u32,
    pub places: u32,
    pub names: u32,
    pub tables: u32,
    pub links: u32,
    /// A site at which code that cannot be followed was given the program's data, or 0.
    pub escape: u32,
    /// Whether the nodes ran out.
    pub is_cut: u32,
    pub is_endless: u32,
    pub has_forked: u32,
    /// Whether it has inputs that start with no value, as KLEE's do, and whether they broke an assumption.
    pub has_symbols: u32,
    pub is_excluded: u32,
}

/// The file that a process writes. It is sparse, and mapped, so it outlives a crash.
#[repr(C)]
pub struct File {
    pub header: Header,
    /// Each ends in a zero.
    pub names: [u8; 1 << 20],
    /// Places and sites count from 1, through the units in order.
    pub places: [Use; MOST_PLACES],
    /// One line of JSON for each unit.
    pub tables: [u8; 1 << 29],
    pub links: [Link; MOST_LINKS],
    pub marks: [Mark; MOST_MARKS],
    pub nodes: [Node; MOST_NODES],
}

/// Most runs touch only a few pages of this much of the file, and reading ahead would clear many more.
pub const SPARSE_BYTES: usize = core::mem::offset_of!(File, nodes) + (1 << 20);

/// Only so many bytes of a struct count as the data of a pointer to it.
pub const FARTHEST: u32 = 256;

/// The start of what each compiled file holds. Its keys, objects, fields and table follow.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct Unit {
    /// The runtime fills in these two.
    pub first_site: u32,
    pub first_place: u32,
    pub sites: u32,
    pub places: u32,
    pub objects: u32,
    pub fields: u32,
    pub table: u32,
    pub padding: u32,
}

/// The layout of one element of a variable. A unit's objects count from 1.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Object {
    pub stride: u32,
    pub first_field: u32,
    pub fields: u32,
    /// For the runtime's own use.
    pub first_entry: u32,
}

/// A run of numbers or pointers of one kind, or else of `inner` objects.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Field {
    pub offset: u32,
    pub size: u32,
    pub place: u32,
    pub inner: u32,
    /// What a block from the heap holds once this pointer points to it.
    pub pointee: u32,
    /// How many bytes one thing that it points to has, up to [`FARTHEST`].
    pub reach: u32,
    pub kind: u16,
    pub sign: u16,
}

/// Tells `errflow_approx_branch` what kind of branch it is.
pub mod branch {
    pub const EXITS_IF_FALSE: u64 = 1;
    pub const EXITS_IF_TRUE: u64 = 2;
    /// It tests what its loop steps, so it bounds the loop even where another exit is taken.
    pub const COUNTS: u64 = 4;
    pub const IS_SWITCH: u64 = 8;
}
