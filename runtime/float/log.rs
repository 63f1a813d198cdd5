//! Writes sites and observations to mapped record files.
//!
//! A forked child goes on with its parent's file, so space and counts are claimed atomically.

use crate::abi::{self, FileHeader, Mode, Observation, RecordHeader, Site, ValueRecord, Verdict};
use crate::awaited::Awaited;
use crate::provenance::SiteNumber;
use crate::system::{self, Errno, Lock, Path, Text};
use core::cell::Cell;
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, Ordering::*};

const SLOTS: usize = 1 << SiteNumber::BITS;
const LARGEST_FILE: usize = 1 << 20;

/// What this process knows of one site. Its index is the site's number.
#[repr(C)]
struct Slot {
    id: AtomicU64,
    /// For one strand of a site's events, the site's id. `id` is then the strand's.
    strand_of: AtomicU64,
    observations: [AtomicPtr<Observation>; Verdict::ALL.len()],
    /// The most bits that one execution lost here, and its operands.
    worst_loss: AtomicU32,
    operands: [AtomicU64; 2],
    /// 0 until first asked for; then the `Listed` flags and one more.
    listed: AtomicU32,
    times_steered: AtomicU64,
}

/// This says which of errflow's lists name a site.
#[derive(Clone, Copy)]
pub struct Listed {
    pub no_fix: bool,
    pub detected: bool,
    pub cleared: bool,
    /// Its decisions go the precise way, unless their flips seem harmless.
    pub steered: bool,
    /// All of them do.
    pub always_steered: bool,
}

fn lists(variable: &str, wanted: u64) -> bool {
    system::numbers_in(variable).any(|number| number == wanted)
}

/// This names a record file within its folder.
pub type FileName = Text<64>;

/// This is a record file that stays mapped. All zeros stands for none.
#[derive(Clone, Copy)]
pub struct File {
    pub name: FileName,
    header: *mut FileHeader,
    size: usize,
}

impl File {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping has this size, and is never removed.
        unsafe { core::slice::from_raw_parts(self.header.cast(), self.size) }
    }
}

/// The log is a process's record file, with the table of the sites that it has met.
#[repr(C)]
pub struct Log {
    /// Guards the cells, and the worst values in each observation.
    lock: Lock,
    folder: Path,
    header: Cell<FileHeader>,
    file: Cell<*mut FileHeader>,
    /// The first files. Their headers change when MPI starts, and they may go to another rank when it ends.
    early_files: [Cell<File>; 64],
    /// That of the latest new site.
    mode: Cell<Mode>,
    file_size: Cell<usize>,
    failed: Cell<bool>,
    /// How many more values to record one by one.
    values_left: AtomicU32,
    steer_limit: u64,
    /// How many more NaNs and infinities a steered run may make.
    not_finite_left: AtomicU64,
    awaited: Awaited,
    /// The process that opened the log, and no child of it, ends when they have come.
    opener: u64,
    slots: [Slot; SLOTS],
}

impl Log {
    /// Creates the first file at once: a run that finds nothing must still replace the last one.
    pub fn open(&mut self) {
        let out =
            system::variable(abi::OUT_VARIABLE).map_or(abi::DEFAULT_OUT.as_bytes(), |out| out.to_bytes());
        // The program may change its working folder before it has something to report.
        let base = match out {
            [b'/', ..] => Path::of(&[]),
            _ => Path::of(&[system::current_folder().bytes(), b"/"]),
        };
        self.folder = Path::of(&[base.bytes(), out, b"/", abi::RECORD_FOLDER.as_bytes()]);
        system::make_folders(&self.folder);

        let started = system::nanoseconds_since_1970();
        let run = match system::variable(abi::RUN_VARIABLE) {
            Some(name) => Text::of(&[name.to_bytes()]),
            None => {
                // Programs that this one starts belong to its run.
                let name = Text::of(&[system::decimal(started).bytes()]);
                system::set_variable(abi::RUN_VARIABLE, &name);
                name
            }
        };
        self.header = Cell::new(FileHeader {
            magic: abi::RECORD_MAGIC,
            format: abi::RECORD_FORMAT,
            used: size_of::<FileHeader>() as u32,
            started,
            lost: 0,
            rank: 0,
            run: run.padded(),
            program: system::program_name().padded(),
        });
        self.values_left =
            AtomicU32::new(system::variable(abi::VALUES_VARIABLE).map_or(0, |_| abi::MOST_VALUES));
        let mut limits = system::numbers_in(abi::STEER_LIMIT_VARIABLE);
        self.steer_limit = limits.next().unwrap_or(0);
        self.not_finite_left = AtomicU64::new(limits.next().unwrap_or(u64::MAX));
        (self.awaited, self.opener) =
            (Awaited::new(system::numbers_in(abi::AWAITED_VARIABLE)), system::process_id());
        self.next_file();
    }

    fn next_file(&self) {
        let size = (4 * self.file_size.get()).clamp(system::PAGE, LARGEST_FILE);
        let name = FileName::of(&[
            system::decimal(system::nanoseconds_since_1970()).bytes(),
            b"-",
            system::decimal(system::process_id()).bytes(),
            abi::RECORD_SUFFIX.as_bytes(),
        ]);
        match system::map_new_file(&self.path(&name), size) {
            Ok(file) => {
                // SAFETY: the new mapping is at least a page long.
                unsafe { file.cast::<FileHeader>().write(self.header.get()) };
                let free = self.early_files.iter().find(|early| early.get().header.is_null());
                free.into_iter().for_each(|early| early.set(File { name, header: file.cast(), size }));
                self.file.set(file.cast());
                self.file_size.set(size);
            }
            Err(error) => self.give_up(error),
        }
    }

    fn path(&self, name: &FileName) -> Path {
        Path::of(&[self.folder.bytes(), b"/", name.bytes()])
    }

    pub fn files(&self) -> impl Iterator<Item = File> {
        self.early_files.iter().map(Cell::get).take_while(|file| !file.header.is_null())
    }

    pub fn folder_has(&self, name: &FileName) -> bool {
        system::exists(&self.path(name))
    }

    /// Puts another process's file beside this one's. It may be there already, if a network's folder was slow to show it.
    pub fn add_file(&self, name: &FileName, bytes: &[u8]) {
        match system::write_new_file(&self.path(name), bytes) {
            Err(error) if error != system::EEXIST => self.give_up(error),
            _ => {}
        }
    }

    pub fn run(&self) -> [u8; 64] {
        self.header.get().run
    }

    /// Makes this process one rank of a run.
    pub fn join(&self, run: [u8; 64], rank: u32) {
        self.lock.hold(|| {
            self.header.set(FileHeader { run, rank: rank + 1, ..self.header.get() });
            // SAFETY: each is a mapping that is never removed.
            for header in self.files().map(|file| unsafe { &mut *file.header }) {
                (header.run, header.rank) = (run, rank + 1);
            }
        });
    }

    /// Says how the program was instrumented, for code that has no site of its own.
    pub fn mode(&self) -> Mode {
        self.mode.get()
    }

    /// Records each site's example, since an error that was born here may have been observed by another rank.
    pub fn keep_examples(&self) {
        for (number, slot) in (0..).zip(&self.slots).filter(|_| self.mode().traced != 0) {
            if let bits @ 1.. = slot.worst_loss.load(Relaxed) {
                let (_, native) = self.describe(SiteNumber(number));
                self.observe(SiteNumber(number), Verdict::Example, bits.into(), || Observation {
                    native,
                    ..Observation::default()
                });
            }
        }
    }

    fn give_up(&self, error: Errno) {
        self.failed.set(true);
        // SAFETY: null, or a mapping that is never removed.
        if let Some(header) = unsafe { self.file.get().as_mut() } {
            header.lost = error.0 as u32;
        }
        let reason: &[u8] = match error.0 {
            28 | 122 => b"the disk is full",
            13 | 30 => b"it is not writable",
            _ => b"it cannot be created",
        };
        system::warn(&[
            b"cannot write results to ",
            self.folder.bytes(),
            b": ",
            reason,
            b"; set ERRFLOW_OUT to another folder",
        ]);
    }

    /// Appends a record made of two parts and returns its body. The caller holds the lock.
    fn append<T>(&self, tag: u32, head: T, tail: &[u8]) -> Option<*mut T> {
        let size = (size_of::<RecordHeader>() + size_of::<T>() + tail.len()).next_multiple_of(8);
        while !self.failed.get() && size < LARGEST_FILE / 2 {
            let file = self.file.get();
            // SAFETY: the file is mapped, and the bytes claimed here lie within it.
            unsafe {
                let start =
                    AtomicU32::from_ptr(&raw mut (*file).used).fetch_add(size as u32, Relaxed) as usize;
                if start + size <= self.file_size.get() {
                    let record = file.byte_add(start).cast::<RecordHeader>();
                    (*record).size = size as u32;
                    let body = record.add(1).cast::<T>();
                    body.write(head);
                    body.add(1).cast::<u8>().copy_from(tail.as_ptr(), tail.len());
                    AtomicU32::from_ptr(&raw mut (*record).tag).store(tag, Release);
                    return Some(body);
                }
            }
            self.next_file();
        }
        None
    }

    /// The site's number. The first use writes its text to the log.
    #[inline(always)]
    pub fn number(&self, site: &Site) -> SiteNumber {
        let home = site.id as usize % SLOTS;
        if home != 0 && self.slots[home].id.load(Relaxed) == site.id {
            return SiteNumber(home as u32);
        }
        self.look_up(site)
    }

    #[cold]
    fn look_up(&self, site: &Site) -> SiteNumber {
        self.find_or_add(site.id, || {
            // SAFETY: the instrumenter puts `length` bytes behind every site.
            let text = unsafe {
                core::slice::from_raw_parts(core::ptr::from_ref(site).add(1).cast(), site.length as usize)
            };
            if site.place != 0 {
                self.mode.set(site.mode);
            }
            if site.mode.traced != 0 {
                self.observe(SiteNumber::NONE, Verdict::Traced, 0.0, Observation::default);
            }
            self.lock.hold(|| self.append(abi::SITE_TAG, site.id, text));
        })
    }

    /// Gives a number under which some of a site's events are observed apart from the others, such as those
    /// of one caller. `strand` tells them apart, and is 0 for the site's own.
    pub fn strand(&self, site: &Site, strand: u64) -> SiteNumber {
        let whole = self.number(site);
        if strand == 0 {
            return whole;
        }
        let id = (site.id ^ strand.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)).max(1);
        match self.find_or_add(id, || {}) {
            SiteNumber::NONE => whole,
            number => {
                self.slot(number).strand_of.store(site.id, Relaxed);
                number
            }
        }
    }

    fn find_or_add(&self, wanted: u64, added: impl Fn()) -> SiteNumber {
        let home = wanted as usize % SLOTS;
        // Number 0 stands for "no site", which is also what a full table gives.
        for index in (home..home + 4096).map(|index| index % SLOTS).filter(|&index| index != 0) {
            let id = &self.slots[index].id;
            if id.load(Relaxed) == 0 && id.compare_exchange(0, wanted, Relaxed, Relaxed).is_ok() {
                added();
            }
            if id.load(Relaxed) == wanted {
                return SiteNumber(index as u32);
            }
        }
        SiteNumber::NONE
    }

    /// Whether errflow has asked for the values one by one, and there is room for more.
    pub fn wants_values(&self) -> bool {
        self.values_left.load(Relaxed) != 0
    }

    pub fn keep_value(&self, value: ValueRecord) {
        if self.values_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok() {
            self.lock.hold(|| self.append(abi::VALUE_TAG, value, &[]));
        }
    }

    fn slot(&self, number: SiteNumber) -> &Slot {
        &self.slots[number.0 as usize % SLOTS]
    }

    pub fn listed(&self, site: &Site, number: SiteNumber) -> Listed {
        let known = &self.slot(number).listed;
        if known.load(Relaxed) == 0 {
            let all = [
                (abi::STEER_VARIABLE, abi::STEER_ALL),
                (abi::STEER_VARIABLE, site.id),
                (abi::NO_FIX_VARIABLE, site.place),
                (abi::DETECTED_VARIABLE, site.id),
                (abi::CLEARED_VARIABLE, site.id),
            ];
            known.store(
                all.iter().fold(1, |flags, &(list, wanted)| flags << 1 | u32::from(lists(list, wanted))),
                Relaxed,
            );
        }
        let flags = known.load(Relaxed);
        let [always_steered, steered, no_fix, detected, cleared] =
            [16, 8, 4, 2, 1].map(|flag| flags & flag != 0);
        Listed { no_fix, detected, cleared, steered, always_steered }
    }

    /// Counts one steered decision, unless the site has had all that it may.
    pub fn may_steer(&self, number: SiteNumber) -> bool {
        self.slot(number).times_steered.fetch_add(1, Relaxed) < self.steer_limit
    }

    /// Counts one NaN or infinity, unless the process has had all that it may.
    pub fn may_not_be_finite(&self) -> bool {
        self.observe(SiteNumber::NONE, Verdict::NotFinite, 0.0, Observation::default);
        self.not_finite_left.fetch_sub(1, Relaxed) != 0
    }

    pub fn has_observed(&self, number: SiteNumber, verdict: Verdict) -> bool {
        !self.slot(number).observations[verdict as usize].load(Relaxed).is_null()
    }

    /// Keeps the operands of the execution that loses the most bits at a site. `blame` is as in a `Step`.
    #[inline(always)]
    pub fn keep_example(&self, number: SiteNumber, blame: u32, operands: [f64; 2]) {
        let slot = self.slot(number);
        if blame > slot.worst_loss.load(Relaxed) {
            slot.worst_loss.store(blame, Relaxed);
            for (kept, operand) in slot.operands.iter().zip(operands) {
                kept.store(operand.to_bits(), Relaxed);
            }
        }
    }

    /// A site's id, and the operands kept for it.
    pub fn describe(&self, number: SiteNumber) -> (u64, [f64; 2]) {
        let slot = self.slot(number);
        let operands = slot.operands.each_ref().map(|bits| f64::from_bits(bits.load(Relaxed)));
        (slot.id.load(Relaxed), operands)
    }

    /// Counts one event. `details` is called only if it is the worst so far.
    pub fn observe(
        &self,
        number: SiteNumber,
        verdict: Verdict,
        relative_error: f64,
        details: impl FnOnce() -> Observation,
    ) {
        let slot = self.slot(number);
        let pointer = &slot.observations[verdict as usize];
        let is_worse = |kept: *mut Observation| {
            // SAFETY: null, or a record in a file that stays mapped. A torn read costs one more look.
            kept.is_null() || relative_error > unsafe { (&raw const (*kept).relative_error).read_volatile() }
        };
        if is_worse(pointer.load(Acquire)) {
            let site = match slot.strand_of.load(Relaxed) {
                0 => slot.id.load(Relaxed),
                site => site,
            };
            let rank = self.header.get().rank.into();
            let new = Observation { site, rank, verdict: verdict as u32, relative_error, ..details() };
            self.lock.hold(|| match pointer.load(Acquire) {
                kept if kept.is_null() => {
                    let added = self.append(abi::OBSERVATION_TAG, new, &[]);
                    pointer.store(added.unwrap_or(core::ptr::null_mut()), Release);
                }
                // SAFETY: as above. The copy starts behind the count, which other threads may be raising.
                kept if is_worse(kept) => unsafe {
                    let skip = core::mem::offset_of!(Observation, verdict);
                    let from = (&raw const new).cast::<u8>().add(skip);
                    kept.cast::<u8>().add(skip).copy_from(from, size_of::<Observation>() - skip);
                },
                _ => {}
            });
            if self.awaited.is_last(&new) && system::process_id() == self.opener {
                self.observe(SiteNumber::NONE, Verdict::Enough, 0.0, Observation::default as fn() -> _);
                system::kill_process();
            }
        }
        let kept = pointer.load(Acquire);
        if !kept.is_null() {
            // SAFETY: as above; records are aligned to 8 bytes.
            unsafe { AtomicU64::from_ptr(&raw mut (*kept).count) }.fetch_add(1, Relaxed);
        }
    }
}
