//! Works out how much an arena's allocator has handed out, from how it has moved its cursor.

/// An allocator has few cursors, and few ways to its result.
const MOST: usize = 4;

/// A cursor's value before a store and after it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Sweep {
    pub from: usize,
    pub to: usize,
}

/// Turns a cursor that is an index into an address.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Scale {
    pub base: usize,
    pub step: usize,
}

/// What a call that may be an allocator's has done so far, the latest first. Zeros match nothing.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Cutting {
    sweeps: [Sweep; MOST],
    scales: [Scale; MOST],
}

impl Cutting {
    pub fn sweep(&mut self, sweep: Sweep) {
        self.sweeps.rotate_right(1);
        self.sweeps[0] = sweep;
    }

    pub fn scale(&mut self, scale: Scale) {
        self.scales.rotate_right(1);
        self.scales[0] = scale;
    }

    /// Whether the cursor goes through an array of some type, and not just bytes.
    pub fn is_typed(&self) -> bool {
        self.scales.iter().any(|scale| scale.step > 1)
    }

    /// The bytes from `start` to the end of the shortest sweep over it, which may go upwards or downwards.
    pub fn size_at(&self, start: usize) -> Option<usize> {
        let scales = self.scales.into_iter().chain([Scale { base: 0, step: 1 }]);
        let sizes = scales.flat_map(|Scale { base, step }| {
            self.sweeps.into_iter().filter_map(move |Sweep { from, to }| {
                let [low, high] =
                    [from.min(to), from.max(to)].map(|cursor| base.wrapping_add(cursor.wrapping_mul(step)));
                (low != 0 && (low..high).contains(&start)).then(|| high - start)
            })
        });
        sizes.min()
    }
}
