//! What instrumented code keeps beside each value.

/// What is known of a value: its label and its node, either of which may be 0.
///
/// A small struct passes through one integer. Its shadow is a bundle: where in memory its fields were.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Shadow(u64);

impl Shadow {
    pub fn new(label: u32, node: u32) -> Self {
        Self(u64::from(label) << 32 | u64::from(node))
    }

    pub fn bundle(address: usize, size: usize) -> Self {
        Self(1 << 63 | (size as u64) << 48 | address as u64)
    }

    pub fn as_bundle(self) -> Option<(usize, usize)> {
        (self.0 >> 63 != 0).then_some(((self.0 << 16 >> 16) as usize, (self.0 >> 48) as u8 as usize))
    }

    pub fn label(self) -> u32 {
        (self.0 >> 32) as u32
    }

    pub fn node(self) -> u32 {
        self.0 as u32
    }
}
