//! Files that the program writes by storing into a shared mapping.
//!
//! Their numbers are checked at `msync`, at `munmap` and at exit, and reported at the call of `mmap`.

use crate::abi::{Address, SitePointer};
use crate::printing::check_bytes;
use crate::shadow;
use crate::system::{self, Errno, PAGE};
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::*};

/// A mapping is a writable part of a file. An entry whose `site` is zero is free.
struct Mapping {
    site: AtomicUsize,
    start: AtomicUsize,
    end: AtomicUsize,
}

/// Linux lets a process have fewer mappings than this, unless it is told otherwise.
const MOST: usize = 1 << 16;
static MAPPINGS: [Mapping; MOST] =
    [const { Mapping { site: AtomicUsize::new(0), start: AtomicUsize::new(0), end: AtomicUsize::new(0) } };
        MOST];
/// The entries from this one on have never been used.
static USED: AtomicUsize = AtomicUsize::new(0);

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn flush_all() {
        flush(0..usize::MAX, true);
    }
    flush_all
};

fn remember(site: usize, range: Range<usize>) {
    let claims = |mapping: &Mapping| mapping.site.compare_exchange(0, site, Acquire, Relaxed).is_ok();
    if let Some(index) = MAPPINGS.iter().position(claims) {
        MAPPINGS[index].start.store(range.start, Relaxed);
        MAPPINGS[index].end.store(range.end, Release);
        USED.fetch_max(index + 1, Release);
    }
}

/// Follows a call of `mmap`, which may have failed.
pub fn mapped(site: SitePointer, address: Address, length: u64, protection: u32, flags: u32) {
    const WRITE: u32 = 2;
    const SHARED: u32 = 1;
    const ANONYMOUS: u32 = 0x20;
    let (start, length) = (address as usize, length as usize);
    if start == usize::MAX {
        return;
    }
    shadow::allocated(start, length);
    if protection & WRITE != 0
        && flags & (SHARED | ANONYMOUS) == SHARED
        && shadow::is_plausible(start, length)
    {
        remember(site as usize, start..start + length);
    }
}

/// Goes before `msync`, and before `munmap`, which `releases` the pages.
pub fn flush_mapping(address: Address, length: u64, releases: u32) {
    let end = (address as usize).saturating_add(length as usize);
    flush(address as usize..end.checked_next_multiple_of(PAGE).unwrap_or(end), releases != 0);
}

fn flush(range: Range<usize>, releases: bool) {
    for mapping in MAPPINGS.iter().take(USED.load(Acquire)) {
        let end = mapping.end.load(Acquire);
        let (site, start) = (mapping.site.load(Relaxed), mapping.start.load(Relaxed));
        let shared = start.max(range.start)..end.min(range.end);
        if site == 0 || shared.is_empty() {
            continue;
        }
        check(site as SitePointer, start, shared.clone());
        if releases {
            mapping.end.store(0, Relaxed);
            mapping.site.store(0, Release);
            let rests = [start..shared.start, shared.end..end];
            rests.into_iter().filter(|rest| !rest.is_empty()).for_each(|rest| remember(site, rest));
        }
    }
}

/// Checks each run of pages that have error. Reading the others would fetch them from the disk.
fn check(site: SitePointer, origin: usize, range: Range<usize>) {
    let matters = |page: usize| !shadow::is_exact(page, PAGE) && is_readable(page);
    let mut page = range.start / PAGE * PAGE;
    while page < range.end {
        let first = page.max(range.start);
        while page < range.end && matters(page) {
            page += PAGE;
        }
        // SAFETY: a site is a constant of this program, and the pages are readable.
        unsafe { check_bytes(&*site, first, page.min(range.end).saturating_sub(first), first - origin, b"") };
        page += PAGE;
    }
}

/// Other code may have unmapped or protected a page, or cut the file short.
fn is_readable(page: usize) -> bool {
    const MADVISE: usize = 28;
    const POPULATE_READ: usize = 22;
    // SAFETY: neither advice changes any contents.
    let advise = |length: usize, advice: usize| unsafe { system::call(MADVISE, [page, length, advice]) };
    // Linux before 5.14 refuses that advice, and can only tell whether the page is mapped.
    let is_known = advise(0, POPULATE_READ) != Err(Errno(22));
    advise(PAGE, if is_known { POPULATE_READ } else { 0 }).is_ok()
}
