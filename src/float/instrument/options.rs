//! All that the instrumentation of one build depends on.

use crate::float::choices::{Arithmetic, Tricks};
use serde::{Deserialize, Serialize};

/// These options say what the instrumenter puts beside the program's own code.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Options {
    /// Each value also carries the provenance of its error.
    pub traced: bool,
    pub arithmetic: Arithmetic,
    pub tricks: Tricks,
    /// Shadows may use AVX2 and FMA even if the program does not.
    pub use_fma: bool,
    /// A disturbed build may use AVX-512 as well, whose masks spare it several instructions.
    pub use_avx512: bool,
    /// The exception flags that shadows raise are cleared again.
    pub hides_flags: bool,
    pub optimised: bool,
}

impl Options {
    /// Whether loops are worth the work that speeds up their shadows. In other builds the runtime takes most of the time.
    pub fn tunes_loops(&self) -> bool {
        self.optimised && self.arithmetic == Arithmetic::Fast
    }
}
