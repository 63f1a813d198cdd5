//! What a process keeps, at a fixed address so that every library's copy of the runtime shares it.

use crate::abi::{self, Disturbance, File, Request};
use crate::marks::Symbol;
use crate::{blocks::Heap, labels::Labels, layout::Layouts, memory::Memory, memory::Moved, thread::Thread};
use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

const ADDRESS: usize = 0x3000_0000_0000;
const THREADS: usize = 1021;

unsafe extern "C" {
    safe static __libc_single_threaded: AtomicBool;
    safe fn sched_yield() -> c_int;
    safe fn close(file: c_int) -> c_int;
    safe fn lseek(file: c_int, offset: i64, whence: c_int) -> i64;
    safe fn ftruncate(file: c_int, length: i64) -> c_int;
    safe fn __errno_location() -> *mut c_int;
    pub safe fn _exit(status: c_int) -> !;
    fn snprintf(text: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    fn dprintf(file: c_int, format: *const c_char, ...) -> c_int;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn mmap(at: usize, length: usize, protection: c_int, flags: c_int, file: c_int, offset: i64) -> isize;
    fn madvise(start: *mut File, length: usize, advice: c_int) -> c_int;
    fn pthread_atfork(before: *const c_void, parent: *const c_void, child: extern "C" fn()) -> c_int;
}

const READ_WRITE: c_int = 3;
const SHARED: c_int = 1;
const PRIVATE: c_int = 2;
/// Private, anonymous and unreserved.
const RESERVED: c_int = PRIVATE | 0x20 | 0x4000;
/// The same, and here or nowhere.
const RESERVED_HERE: c_int = RESERVED | 0x10_0000;
/// For reading and writing, created, and only if it is new.
const NEW_FILE: c_int = 2 | 0o100 | 0o200;
const NO_READAHEAD: c_int = 1;
const EXISTS: c_int = 17;

/// All the runtime's data. It starts as zeros, so pages that are never touched cost nothing.
#[repr(C)]
pub struct State {
    is_active: AtomicBool,
    holder: AtomicUsize,
    file: *mut File,
    /// In a forked child, the file of the process that is recorded.
    parent: *mut File,
    request: *const Request,
    pub records: bool,
    pub sites: u32,
    pub inputs: usize,
    pub random: u64,
    pub constants: [u32; 1 << 10],
    /// The latest of KLEE's symbolic objects.
    pub symbols: [Symbol; 256],
    pub symbol_count: usize,
    /// For each hash of a link, its number from 1.
    pub linked: [u32; crate::links::SLOTS],
    pub labels: Labels,
    pub layouts: Layouts,
    pub heap: Heap,
    /// The id of the thread that was here last, and its index.
    last_thread: [usize; 2],
    thread_ids: [usize; THREADS],
    threads: [Thread; THREADS],
    /// For each place, the number of its disturbance from 1, or [`REGION`].
    pub orders: [u32; abi::MOST_PLACES],
    /// For each exit of a loop, what it has tested.
    pub tested: [u32; 1 << 26],
    pub moved: [Moved; 1 << 30],
    pub memory: Memory,
}

pub const REGION: u32 = u32::MAX;

/// The address of the thread's control block.
#[inline(always)]
fn thread_id() -> usize {
    let address;
    // SAFETY: on x86-64 Linux the block starts with its own address.
    unsafe {
        core::arch::asm!("mov {}, fs:[0]", out(reg) address, options(nostack, pure, readonly, preserves_flags))
    };
    address
}

pub fn give_up(reason: &str) -> ! {
    // SAFETY: the format takes a length and that many bytes.
    unsafe { dprintf(2, c"errflow: %.*s\n".as_ptr(), reason.len() as c_int, reason.as_ptr()) };
    _exit(125)
}

/// Does nothing in a process that errflow has not asked for, or within a signal that interrupts a hook.
#[inline(always)]
pub fn with<T: Default>(work: impl FnOnce(&mut State) -> T) -> T {
    let state = ADDRESS as *mut State;
    // SAFETY: a unit's constructor has mapped the state before any of its code runs.
    let (is_active, holder) = unsafe { (&(*state).is_active, &(*state).holder) };
    let is_alone = __libc_single_threaded.load(Ordering::Relaxed);
    if !is_active.load(Ordering::Relaxed) || !is_alone && !acquire(holder) {
        return T::default();
    }
    // SAFETY: this is the only thread, or it holds the lock.
    let result = work(unsafe { &mut *state });
    if !is_alone {
        holder.store(0, Ordering::Release);
    }
    result
}

#[cold]
fn acquire(holder: &AtomicUsize) -> bool {
    loop {
        match holder.compare_exchange(0, thread_id(), Ordering::Acquire, Ordering::Relaxed) {
            Ok(_) => return true,
            Err(thread) if thread == thread_id() => return false,
            Err(_) => _ = sched_yield(),
        }
    }
}

/// A forked child would write over its parent's tape, so it gets a file that nobody reads.
extern "C" fn leave_the_tape() {
    // SAFETY: `start` mapped the state before it registered this, the child has one thread, and the
    // mapping is checked.
    unsafe {
        let (state, errno) = (&mut *(ADDRESS as *mut State), *__errno_location());
        state.file().header.has_forked = 1;
        state.holder.store(0, Ordering::Relaxed);
        let copy = mmap(0, size_of::<File>(), READ_WRITE, RESERVED, -1, 0);
        state.is_active.fetch_and(copy != -1, Ordering::Relaxed);
        if copy != -1 {
            (*(copy as *mut File)).header = state.file().header;
            state.parent = if state.parent.is_null() { state.file } else { state.parent };
            (state.file, state.records) = (copy as *mut File, false);
        }
        *__errno_location() = errno;
    }
}

pub fn start() {
    // SAFETY: the mapping replaces nothing, zeros are a valid state, and `errno` is this thread's.
    unsafe {
        let errno = *__errno_location();
        if mmap(ADDRESS, size_of::<State>(), READ_WRITE, RESERVED_HERE, -1, 0) == ADDRESS as isize {
            (*(ADDRESS as *mut State)).attach();
        } else if *__errno_location() != EXISTS {
            give_up("cannot reserve address space; lift the limit with `ulimit -v unlimited`");
        }
        *__errno_location() = errno;
    }
}

impl State {
    fn attach(&mut self) {
        let mut path = [0 as c_char; 4200];
        // SAFETY: the paths fit or are cut, and each mapping is checked and as long as its file.
        unsafe {
            let folder = crate::environment::variable(abi::FOLDER_VARIABLE);
            if folder.is_null() {
                return;
            }
            let map = |file: c_int, length: usize, flags: c_int| {
                let start = mmap(0, length, READ_WRITE, flags, file, 0);
                close(file);
                if start == -1 {
                    give_up("cannot map its files; check TMPDIR and `ulimit -f`")
                } else {
                    start
                }
            };
            snprintf(path.as_mut_ptr(), path.len(), c"%s/request".as_ptr(), folder);
            let file = open(path.as_ptr(), 0);
            self.request = map(file, lseek(file, 0, 2) as usize, PRIVATE) as *const Request;
            let (mut file, mut process) = (-1, 0u64);
            while file < 0 && (process == 0 || *__errno_location() == EXISTS) {
                snprintf(path.as_mut_ptr(), path.len(), c"%s/tape-%lu".as_ptr(), folder, process);
                (file, process) = (open(path.as_ptr(), NEW_FILE, 0o600), process + 1);
            }
            if ![0, process].contains(&self.request().process) {
                close(file);
                return;
            }
            let length = if ftruncate(file, size_of::<File>() as i64) == 0 { size_of::<File>() } else { 0 };
            self.file = map(file, length, SHARED) as *mut File;
            madvise(self.file, abi::SPARSE_BYTES, NO_READAHEAD);
            pthread_atfork(core::ptr::null(), core::ptr::null(), leave_the_tape);
        }
        self.records = self.request().records != 0;
        self.random = abi::scramble(self.request().seed);
        (self.file().header.nodes, self.file().header.places, self.sites) = (1, 1, 1);
        self.is_active.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn file(&mut self) -> &mut File {
        // SAFETY: an active process has mapped it.
        unsafe { &mut *self.file }
    }

    /// Tells the recorded process what its forked child reads, since nothing follows the value from there.
    #[inline]
    pub fn note_read_in_child(&mut self, place: u32) {
        // SAFETY: it is null, or the shared mapping that the child has inherited.
        if let Some(parent) = unsafe { self.parent.as_mut() } {
            parent.places[place as usize].is_read_in_child = 1;
        }
    }

    pub fn request(&self) -> &'static Request {
        // SAFETY: as for the file. It is never unmapped.
        unsafe { &*self.request }
    }

    pub fn witness(&self) -> &'static [u64] {
        // SAFETY: errflow wrote this many after the request.
        unsafe {
            core::slice::from_raw_parts(self.request.add(1).cast(), self.request().witness_count as usize)
        }
    }

    pub fn disturbances(&self) -> &'static [Disturbance] {
        let (start, count) = (self.witness().as_ptr_range().end, self.request().disturbance_count);
        // SAFETY: errflow wrote this many after the witness.
        unsafe { core::slice::from_raw_parts(start.cast(), count as usize) }
    }

    #[inline]
    pub fn thread(&mut self) -> &mut Thread {
        if self.last_thread[0] != thread_id() {
            self.find_thread();
        }
        &mut self.threads[self.last_thread[1]]
    }

    /// A new thread often has the address of one that ended, and then takes its place.
    #[cold]
    fn find_thread(&mut self) {
        let current = thread_id();
        let index =
            self.thread_ids.iter().position(|&id| id == current || id == 0).unwrap_or(current % THREADS);
        (self.thread_ids[index], self.last_thread) = (current, [current, index]);
    }

    /// Ends a run that has gone on for too long. Unlike a clock, this does not depend on the machine's load.
    #[inline]
    pub fn step(&mut self) {
        let Request { most_steps: most, most_taped_steps: most_taped, .. } = *self.request();
        let header = &mut self.file().header;
        header.steps += 1;
        if header.steps > most {
            header.is_endless = 1;
            _exit(124);
        }
        header.is_cut |= u32::from(header.steps > most_taped);
    }
}
