//! errflow's variables, also for a process that was started without them, as by `env -i`.
//!
//! The supervisor of a run is among the ancestors of its every process, and its command line names a
//! file with the variables. Each runtime includes this file.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::{AtomicIsize, Ordering::Relaxed};

unsafe extern "C" {
    safe fn getppid() -> c_int;
    safe fn close(file: c_int) -> c_int;
    safe fn lseek(file: c_int, offset: i64, whence: c_int) -> i64;
    safe fn __errno_location() -> *mut c_int;
    fn getenv(name: *const c_char) -> *const c_char;
    fn snprintf(text: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn read(file: c_int, bytes: *mut u8, count: usize) -> isize;
    fn mmap(at: usize, length: usize, protection: c_int, flags: c_int, file: c_int, offset: i64) -> isize;
}

/// Every run that errflow drives has it.
const SIGN: &CStr = c"ERRFLOW_BUILD";
const SUPERVISE: &[u8] = b"--supervise";
const NO_FILE: isize = -1;

/// The mapped file, or 0 until it has been sought. Threads that race each map it, which does no harm.
static FILE: AtomicIsize = AtomicIsize::new(0);

/// The start of one of a process's files in `/proc`, with a zero after it.
fn read_proc<'a>(process: c_int, name: &CStr, buffer: &'a mut [u8]) -> &'a [u8] {
    let mut path = [0 as c_char; 48];
    // SAFETY: the path is cut to fit, and the read leaves room for the zero.
    let length = unsafe {
        snprintf(path.as_mut_ptr(), path.len(), c"/proc/%d/%s".as_ptr(), process, name.as_ptr());
        let file = open(path.as_ptr(), 0);
        let length = read(file, buffer.as_mut_ptr(), buffer.len() - 1).max(0) as usize;
        close(file);
        length
    };
    buffer[length] = 0;
    &buffer[..length]
}

fn map_file() -> isize {
    let (mut buffer, mut process) = ([0; 8192], getppid());
    while process > 0 {
        let mut words = read_proc(process, c"cmdline", &mut buffer).split(|&byte| byte == 0).skip(1);
        if let (Some(SUPERVISE), Some(path)) = (words.next(), words.next()) {
            // SAFETY: a zero follows the path, and the mapping is as long as the file.
            return unsafe {
                let file = open(path.as_ptr().cast(), 0);
                let start = mmap(0, lseek(file, 0, 2) as usize, 1, 2, file, 0);
                close(file);
                start
            };
        }
        // The parent's number follows the name, in brackets, and the state.
        let after_name = read_proc(process, c"stat", &mut buffer).rsplit(|&byte| byte == b')').next();
        let digits =
            after_name.and_then(|fields| fields.split(|&byte| byte == b' ').nth(2)).unwrap_or_default();
        process = digits
            .iter()
            .fold(0, |number: c_int, digit| number.wrapping_mul(10).wrapping_add(c_int::from(digit & 15)));
    }
    NO_FILE
}

/// As `getenv`.
pub fn variable(name: &CStr) -> *const c_char {
    // SAFETY: the names are terminated, and so is each entry of the file, which ends with an empty one.
    unsafe {
        let value = getenv(name.as_ptr());
        if !value.is_null() || !getenv(SIGN.as_ptr()).is_null() {
            return value;
        }
        if FILE.load(Relaxed) == 0 {
            let errno = *__errno_location();
            FILE.store(map_file(), Relaxed);
            *__errno_location() = errno;
        }
        let mut entry = FILE.load(Relaxed) as *const c_char;
        while entry as isize != NO_FILE && *entry != 0 {
            let text = CStr::from_ptr(entry).to_bytes();
            if let Some([b'=', ..]) = text.strip_prefix(name.to_bytes()) {
                return entry.add(name.count_bytes() + 1);
            }
            entry = entry.add(text.len() + 1);
        }
        core::ptr::null()
    }
}
