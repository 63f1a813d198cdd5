//! Takes in each compiled file's tables.

use crate::abi::{self, PlaceKey, Unit};
use crate::layout::{Parts, parts};
use crate::state::{REGION, State};

impl State {
    /// The number of the disturbance with this key from 1, or [`REGION`], or else 0.
    pub fn order(&self, key: PlaceKey) -> u32 {
        match self.disturbances().binary_search_by_key(&key, |wanted| wanted.key) {
            Ok(index) => index as u32 + 1,
            Err(_) if key == self.request().region => REGION,
            Err(_) => 0,
        }
    }

    pub fn register(&mut self, unit: *mut Unit) {
        let (Parts { keys, table, .. }, first_place) = (parts(unit), self.file().header.places);
        // SAFETY: the unit is in writable memory, and nothing else refers to it.
        let unit = unsafe { &mut *unit };
        (unit.first_site, unit.first_place) = (self.sites, first_place);
        self.sites += unit.sites;
        self.file().header.places += unit.places;
        for (key, place) in keys.iter().zip(first_place as usize..abi::MOST_PLACES) {
            self.orders[place] = self.order(*key);
        }
        if self.records {
            let file = self.file();
            file.tables[file.header.tables as usize..][..table.len()].copy_from_slice(table);
            file.header.tables += table.len() as u32;
        }
    }
}
