//! Brings the records of all ranks into the first one's folder of results, where they do not share that.

use super::library::{Library, Status, ask};
use crate::hooks::call::{bytes, peek, poke};
use crate::hooks::list::{allocate, release};
use crate::hooks::symbols::call;
use crate::log::FileName;
use crate::process::process;

/// Shadows have the tag 0. A message with this one holds a file's name, and then its bytes.
const TAG: i32 = 1;

/// Every rank of `world` must call this.
pub fn gather(world: usize, library: Library) {
    let (log, byte) = (&process().log, library.byte());
    let mut first = log.files().next().map_or(FileName::of(&[]), |file| file.name);
    call!(c"PMPI_Bcast", &raw mut first, size_of::<FileName>(), byte, 0, world);
    let is_apart = ask!(c"PMPI_Comm_rank", world) as i32 != 0 && !log.folder_has(&first);
    let files = || log.files().filter(|_| is_apart);
    let (count, mut total) = (files().count() as i32, 0i32);
    call!(c"PMPI_Reduce", &raw const count, &raw mut total, 1, library.integer(), library.sum(), 0, world);
    for file in files() {
        let length = size_of::<FileName>() + file.bytes().len();
        let block = allocate(length);
        poke(block, file.name);
        // SAFETY: the block has room for the bytes behind the name.
        unsafe {
            (block as *mut u8).add(size_of::<FileName>()).copy_from(file.bytes().as_ptr(), file.bytes().len())
        };
        call!(c"PMPI_Send", block, length, byte, 0, TAG, world);
        release(block);
    }
    for _ in 0..total {
        let (mut handle, mut status) = (0usize, Status::default());
        call!(c"PMPI_Mprobe", library.any_source(), TAG, world, &raw mut handle, status.as_mut_ptr());
        let length = ask!(c"PMPI_Get_count", status.as_ptr(), byte);
        let block = allocate(length);
        call!(c"PMPI_Mrecv", block, length, byte, &raw mut handle, status.as_mut_ptr());
        log.add_file(&peek(block), &bytes(block, length)[size_of::<FileName>()..]);
        release(block);
    }
}
