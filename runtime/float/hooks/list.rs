//! Memory from the C library, for the hooks of libraries that allocate anyway.

use crate::system;

unsafe extern "C" {
    fn realloc(block: *mut u8, size: usize) -> *mut u8;
    fn free(block: *mut u8);
}

fn resized(block: usize, size: usize) -> usize {
    // SAFETY: the block is null or comes from here.
    match unsafe { realloc(block as *mut u8, size.max(1)) } as usize {
        0 => system::die(&[b"out of memory"]),
        block => block,
    }
}

pub fn allocate(size: usize) -> usize {
    resized(0, size)
}

/// `block` must come from `malloc`, and not be used again.
pub fn release(block: usize) {
    // SAFETY: see above.
    unsafe { free(block as *mut u8) }
}

/// A list keeps its order. All zeros is an empty one.
#[repr(C)]
pub struct List<T> {
    items: *mut T,
    length: usize,
    room: usize,
}

impl<T: Copy> List<T> {
    pub fn items(&mut self) -> &mut [T] {
        if self.length == 0 {
            return &mut [];
        }
        // SAFETY: the first `length` items have been written.
        unsafe { core::slice::from_raw_parts_mut(self.items, self.length) }
    }

    pub fn push(&mut self, item: T) {
        if self.length == self.room {
            self.room = 2 * self.room + 8;
            self.items = resized(self.items as usize, self.room * size_of::<T>()) as *mut T;
        }
        // SAFETY: there is room.
        unsafe { self.items.add(self.length).write(item) };
        self.length += 1;
    }

    /// Removes the first item that is `wanted`.
    pub fn take(&mut self, wanted: impl FnMut(&T) -> bool) -> Option<T> {
        let items = self.items();
        let index = items.iter().position(wanted)?;
        let item = items[index];
        items.copy_within(index + 1.., index);
        self.length -= 1;
        Some(item)
    }
}
