//! The processes below another, as `/proc` lists them.

use procfs::process::{Process, Stat, all_processes};
use std::collections::HashMap;

/// Children, their children and so on, whatever session they are in. `is_left_out` also leaves out
/// all that is below a process.
pub fn descendants(ancestor: i32, is_left_out: impl Fn(&Stat) -> bool) -> Vec<Stat> {
    let mut children: HashMap<i32, Vec<Stat>> = HashMap::new();
    for process in all_processes().into_iter().flatten().filter_map(|process| process.ok()?.stat().ok()) {
        if !is_left_out(&process) {
            children.entry(process.ppid).or_default().push(process);
        }
    }
    let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
    while let Some(parent) = parents.pop() {
        let family = children.remove(&parent).unwrap_or_default();
        parents.extend(family.iter().map(|child| child.pid));
        found.extend(family);
    }
    found
}

/// Whether a process or thread is below `ancestor`; `None` if there is no such process.
pub fn is_below(process: i32, ancestor: i32) -> Option<bool> {
    let parent_of = |pid: &i32| Some(Process::new(*pid).ok()?.stat().ok()?.ppid);
    Some(std::iter::successors(Some(parent_of(&process)?), parent_of).any(|parent| parent == ancestor))
}

/// The processes of the tasks that are running, without the sandboxes around them.
pub fn of_tasks() -> Vec<Stat> {
    let all = descendants(std::process::id() as i32, |_| false);
    // A supervisor stays in errflow's session, and gives each task one of its own.
    let session = Process::myself().and_then(|errflow| errflow.stat()).map_or(0, |errflow| errflow.session);
    all.into_iter().filter(|process| process.session != session).collect()
}
