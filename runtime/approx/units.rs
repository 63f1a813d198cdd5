//! Takes in each compiled file's tables.

use crate::abi::{self, Unit};
use crate::layout::{Parts, parts};
use crate::state::{REGION, State};

impl State {
    pub fn register(&mut self, unit: *mut Unit) {
        let (Parts { keys, table, .. }, first_place) = (parts(unit), self.file().header.places);
        // SAFETY: the unit is in writable memory, and nothing else refers to it.
        let unit = unsafe { &mut *unit };
        (unit.first_site, unit.first_place) = (self.sites, first_place);
        self.sites += unit.sites;
        self.file().header.places += unit.places;
        for (key, place) in keys.iter().zip(first_place as usize..abi::MOST_PLACES) {
            if let Ok(index) = self.disturbances().binary_search_by_key(key, |wanted| wanted.key) {
                self.orders[place] = index as u32 + 1;
            } else if *key == self.request().region {
                self.orders[place] = REGION;
            }
        }
        if self.records {
            let file = self.file();
            file.tables[file.header.tables as usize..][..table.len()].copy_from_slice(table);
            file.header.tables += table.len() as u32;
        }
    }
}
