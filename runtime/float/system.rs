//! The kernel, called directly: libc's wrappers would change `errno`, and the program may replace them.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::{AtomicU32, Ordering};

pub const PAGE: usize = 4096;
pub const EEXIST: Errno = Errno(17);

/// This is the error number of a system call that failed.
#[derive(Clone, Copy, PartialEq)]
pub struct Errno(pub usize);

unsafe extern "C" {
    fn setenv(name: *const c_char, value: *const c_char, overwrite: c_int) -> c_int;
    fn strtod(text: *const c_char, end: *mut *mut c_char) -> f64;
    safe fn __errno_location() -> *mut c_int;
}

/// # Safety
/// The arguments must suit the call: pointers valid, and no mapping in use replaced.
pub unsafe fn call<const N: usize>(number: usize, arguments: [usize; N]) -> Result<usize, Errno> {
    let at = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let result: isize;
    // SAFETY: this is the x86-64 Linux convention; the caller vouches for the arguments.
    unsafe {
        core::arch::asm!("syscall", inlateout("rax") number => result,
            in("rdi") at(0), in("rsi") at(1), in("rdx") at(2), in("r10") at(3), in("r8") at(4),
            in("r9") at(5), lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    match result {
        -4095..0 => Err(Errno(-result as usize)),
        _ => Ok(result as usize),
    }
}

/// This is a zero-terminated string of bounded length. What does not fit is dropped.
#[derive(Clone, Copy)]
pub struct Text<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

/// A path is a text with room for any file name that Linux takes.
pub type Path = Text<4096>;

impl<const N: usize> Text<N> {
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut text = Self { bytes: [0; N], length: 0 };
        for &byte in parts.iter().copied().flatten().take(N - 1) {
            text.bytes[text.length] = byte;
            text.length += 1;
        }
        text
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub fn padded(&self) -> [u8; N] {
        self.bytes
    }

    fn address(&self) -> usize {
        self.bytes.as_ptr() as usize
    }
}

pub fn decimal(mut number: u64) -> Text<24> {
    let mut digits = [0; 20];
    let mut start = digits.len();
    while number > 0 || start == digits.len() {
        start -= 1;
        digits[start] = b'0' + (number % 10) as u8;
        number /= 10;
    }
    Text::of(&[&digits[start..]])
}

/// Runs `work`, which may call into libc, and puts the program's `errno` back.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let errno = __errno_location();
    // SAFETY: libc gives each thread a valid `errno`.
    let saved = unsafe { *errno };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = saved };
    result
}

/// The value of an environment variable, unless it is unset or empty.
pub fn variable(name: &str) -> Option<&'static CStr> {
    let name = Text::<32>::of(&[name.as_bytes()]);
    // SAFETY: the name is terminated, and the value is null or a terminated string that stays.
    let value = unsafe {
        crate::variables::variable(CStr::from_ptr(name.address() as _))
            .as_ref()
            .map(|value| CStr::from_ptr(value))
    };
    value.filter(|value| !value.is_empty())
}

pub fn set_variable(name: &str, value: &Text<64>) {
    let name = Text::<32>::of(&[name.as_bytes()]);
    // SAFETY: both strings are terminated, and libc copies them.
    unsafe { setenv(name.address() as _, value.address() as _, 1) };
}

/// The whole numbers that a variable lists, with commas between.
pub fn numbers_in(name: &str) -> impl Iterator<Item = u64> {
    let parse = |digits: &[u8]| {
        digits.iter().fold(0u64, |sum, digit| sum.wrapping_mul(10).wrapping_add(u64::from(digit & 15)))
    };
    variable(name).into_iter().flat_map(|list| list.to_bytes().split(|&byte| byte == b',')).map(parse)
}

/// The SSE unit's control and status word.
pub fn control_word() -> u32 {
    let mut word = 0;
    // SAFETY: it only writes the four bytes that it is given.
    unsafe { core::arch::asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack)) };
    word
}

pub fn parse_number(text: &CStr) -> Option<f64> {
    let mut end = core::ptr::null_mut();
    // SAFETY: the text is terminated, and `end` comes back pointing into it.
    unsafe {
        let number = strtod(text.as_ptr(), &mut end);
        (*end == 0).then_some(number)
    }
}

pub fn warn(parts: &[&[u8]]) {
    let message = Path::of(parts);
    let line = Path::of(&[b"errflow: ", message.bytes(), b"\n"]);
    // SAFETY: write(2) reads only the bytes given.
    let _ = unsafe { call(1, [2, line.address(), line.length]) };
}

pub fn die(parts: &[&[u8]]) -> ! {
    warn(parts);
    loop {
        // SAFETY: exit_group(2) takes no pointer.
        let _ = unsafe { call(231, [125]) };
    }
}

pub fn kill_process() {
    // SAFETY: kill(2) takes no pointer.
    let _ = unsafe { call(62, [process_id() as usize, 9]) };
}

pub fn process_id() -> u64 {
    // SAFETY: getpid(2) takes nothing.
    unsafe { call(39, []) }.unwrap_or(0) as u64
}

pub fn nanoseconds_since_1970() -> u64 {
    let mut time = [0u64; 2];
    // SAFETY: clock_gettime(2) fills two words.
    let _ = unsafe { call(228, [0, time.as_mut_ptr() as usize]) };
    time[0] * 1_000_000_000 + time[1]
}

pub fn current_folder() -> Path {
    let mut buffer = [0u8; 4096];
    // SAFETY: getcwd(2) writes at most the length given.
    let length = unsafe { call(79, [buffer.as_mut_ptr() as usize, buffer.len()]) };
    Path::of(&[length.map_or(b".", |length| &buffer[..length - 1])])
}

pub fn program_name() -> Text<160> {
    let mut buffer = [0u8; 4096];
    let link = c"/proc/self/exe".as_ptr() as usize;
    // SAFETY: readlink(2) writes at most the length given.
    let length = unsafe { call(89, [link, buffer.as_mut_ptr() as usize, buffer.len()]) };
    let path = &buffer[..length.unwrap_or(0)];
    Text::of(&[path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)])
}

/// Makes a folder and its parents. A failure shows when a file is created in it.
pub fn make_folders(path: &Path) {
    let ends = (1..=path.length).filter(|&end| matches!(path.bytes[end], b'/' | 0));
    for parent in ends.map(|end| Path::of(&[&path.bytes[..end]])) {
        // SAFETY: mkdir(2) reads a terminated string.
        let _ = unsafe { call(83, [parent.address(), 0o777]) };
    }
}

pub fn exists(path: &Path) -> bool {
    // SAFETY: access only reads the name.
    unsafe { call(21, [path.address(), 0]) }.is_ok()
}

/// With these flags, `open` fails if the file is there.
const CREATE_NEW: usize = 0o2 | 0o100 | 0o200 | 0o2000000;

/// Leaves no file if not all of it can be written.
pub fn write_new_file(path: &Path, bytes: &[u8]) -> Result<(), Errno> {
    // SAFETY: open, write, close and unlink, on a file that only this call knows.
    unsafe {
        let (file, mut written) = (call(2, [path.address(), CREATE_NEW, 0o666])?, Ok(0));
        while let Some(done) = written.ok().filter(|&done| done < bytes.len()) {
            written =
                call(1, [file, bytes[done..].as_ptr() as usize, bytes.len() - done]).map(|more| done + more);
        }
        let _ = call(3, [file]);
        written.map(drop).inspect_err(|_| _ = call(87, [path.address()]))
    }
}

/// Creates a file of zeros and maps it. Every block is written first, so that a full disk is an
/// error here and never a SIGBUS later.
pub fn map_new_file(path: &Path, size: usize) -> Result<*mut u8, Errno> {
    static ZEROS: [u8; PAGE] = [0; PAGE];
    // SAFETY: open, write, mmap, close and unlink, on a file that only this call knows.
    unsafe {
        let file = call(2, [path.address(), CREATE_NEW, 0o666])?;
        let mut written = Ok(0);
        while let Some(done) = written.ok().filter(|&done| done < size) {
            let more = call(1, [file, ZEROS.as_ptr() as usize, PAGE.min(size - done)]);
            written = more.map(|more| done + more);
        }
        let mapped = written.and_then(|_| call(9, [0, size, 3, 1, file, 0]));
        let _ = call(3, [file]);
        if mapped.is_err() {
            let _ = call(87, [path.address()]);
        }
        mapped.map(|address| address as *mut u8)
    }
}

/// Reserves zeroed memory at exactly `address`. False if something is there already.
pub fn reserve(address: usize, length: usize) -> Result<bool, Errno> {
    const PRIVATE_ANONYMOUS_NORESERVE_NOREPLACE: usize = 0x2 | 0x20 | 0x4000 | 0x10_0000;
    let flags = PRIVATE_ANONYMOUS_NORESERVE_NOREPLACE;
    // SAFETY: MAP_FIXED_NOREPLACE leaves existing mappings alone.
    match unsafe { call(9, [address, length, 3, flags, usize::MAX, 0]) } {
        Ok(mapped) => Ok(mapped == address),
        Err(EEXIST) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The end of the heap that `brk` grows.
pub fn heap_end() -> usize {
    // SAFETY: asking for address 0 changes nothing.
    unsafe { call(12, [0; 6]) }.unwrap_or(0)
}

/// Advice tells `madvise` how some pages will be used.
#[derive(Clone, Copy)]
pub enum Advice {
    /// Succeeds only on mapped memory.
    Normal = 0,
    Zero = 4,
    HugePages = 14,
    SmallPages = 15,
    LeaveOutOfCoreDumps = 16,
    /// Succeeds only on memory that can be read, and only since Linux 5.14.
    Read = 22,
}

/// # Safety
/// `Advice::Zero` discards the pages' contents, so they must be the runtime's own.
pub unsafe fn advise(address: usize, length: usize, advice: Advice) -> bool {
    // SAFETY: passed on to the caller.
    unsafe { call(28, [address, length, advice as usize]) }.is_ok()
}

/// Goes on with a hash, by more bytes. It is quick, and good only against chance.
pub fn hash(earlier: u64, bytes: &[u8]) -> u64 {
    let mix = |hash: u64, word: u64| {
        let product = u128::from(hash ^ word ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    let (words, rest) = bytes.as_chunks();
    words
        .iter()
        .map(|&word| u64::from_le_bytes(word))
        .chain(rest.iter().map(|&byte| byte.into()))
        .fold(earlier, mix)
}

/// This is a value behind a lock.
#[repr(C)]
pub struct Guarded<T>(Lock, core::cell::UnsafeCell<T>);

impl<T> Guarded<T> {
    /// `work` must not ask for the same value.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the lock keeps other threads out.
        self.0.hold(|| work(unsafe { &mut *self.1.get() }))
    }
}

/// This lock gives up waiting in the end, since its holder may be a thread that a `fork` left behind,
/// or the code that a signal handler interrupted.
#[repr(transparent)]
pub struct Lock(AtomicU32);

impl Lock {
    pub fn acquire(&self) {
        for attempt in 0..200_000 {
            if self.0.swap(1, Ordering::Acquire) == 0 {
                return;
            }
            if attempt < 100 {
                core::hint::spin_loop();
            } else {
                // SAFETY: sched_yield(2) takes nothing.
                let _ = unsafe { call(24, []) };
            }
        }
    }

    pub fn release(&self) {
        self.0.store(0, Ordering::Release);
    }

    pub fn hold<T>(&self, work: impl FnOnce() -> T) -> T {
        self.acquire();
        let result = work();
        self.release();
        result
    }
}
