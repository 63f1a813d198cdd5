//! Each ABI has its own rules for the padding in a struct, and for the storage of bit-fields.

use super::{Advice, Entry, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "the output depends on how a struct is padded, or its bit-fields are packed",
    fix: "write and read the members one by one; or spell out the padding, and give all bit-fields one type",
};

pub const ALIGN_MEMBERS: Entry = Entry {
    is_needed: |side, other| side.platform.packs_doubles && !other.platform.packs_doubles,
    ..Entry::rewrite("8-byte members aligned to 8", Rewrite::AlignMembers)
};

pub const ALIGN_UNNAMED: Entry = Entry {
    is_needed: |side, other| other.platform.is_arm && !side.platform.is_arm,
    ..Entry::rewrite("Arm's rule for bit-fields without a name", Rewrite::AlignUnnamed)
};

pub const GCC_BIT_FIELDS: Entry = Entry {
    flags: &["-mno-ms-bitfields"],
    rewrite: Some(Rewrite::GccLayout),
    is_needed: |side, other| side.platform.is_windows && !other.platform.is_windows,
    ..Entry::new("`-mno-ms-bitfields`")
};
