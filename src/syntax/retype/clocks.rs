//! Keeps readings of a clock wide. A float cannot hold the seconds since 1970, and no judge would notice, since
//! times differ from run to run and so must be ignored.

use super::slots::SlotId;
use super::walker::Walker;
use crate::syntax::items::{Form, Item};
use std::collections::BTreeMap;

const CLOCKS: [&str; 8] =
    ["tv_sec", "time", "clock", "omp_get_wtime", "MPI_Wtime", "glfwGetTime", "time_since_epoch", "__rdtsc"];

impl<'a> Walker<'a> {
    /// Notes what an assignment gives to these slots, if that is from a clock.
    pub fn note_clock(&mut self, targets: &[SlotId], assignment: &'a Item) {
        assignment.each(&mut |part| {
            let is_clock =
                CLOCKS.contains(&&*part.name) && (part.form == Form::Call || part.name == "tv_sec");
            let is_own =
                part.entity.as_ref().is_some_and(|entity| self.functions.contains_key(&entity.identity));
            self.clocks.extend(targets.iter().filter(|_| is_clock && !is_own).map(|&slot| (slot, part)));
        });
    }

    /// Pins those slots, and all that is computed from them.
    pub fn pin_clocks(&mut self) {
        let mut fed = BTreeMap::<_, Vec<_>>::new();
        for [target, source] in self.tricks.flows() {
            fed.entry(self.slots.root(source)).or_default().push(target);
        }
        while let Some((slot, clock)) = self.clocks.pop() {
            self.slots.pin(&[slot], "it is computed from the clock that is read", clock);
            let next = fed.remove(&self.slots.root(slot)).unwrap_or_default();
            self.clocks.extend(next.into_iter().map(|slot| (slot, clock)));
        }
    }
}
