//! The rows of the list of tasks, which may be grouped by tag.

use std::collections::{BTreeMap, BTreeSet};

use crate::{domain::Name, protocol::TaskView};

/// A task is known by its index among all.
pub enum Entry {
    Task(usize),
    Group(Group),
}

pub struct Group {
    /// None for the tasks that have no tag.
    pub tag: Option<Name>,
    pub tasks: Vec<usize>,
    pub is_folded: bool,
}

impl Group {
    pub fn name(&self) -> String {
        self.tag.as_ref().map_or_else(|| t!("tasks-no-tag").into(), |tag| format!("#{tag}"))
    }
}

impl Entry {
    pub fn task(&self) -> Option<usize> {
        if let Self::Task(at) = self { Some(*at) } else { None }
    }

    pub fn group(&self) -> Option<&Group> {
        if let Self::Group(group) = self { Some(group) } else { None }
    }

    pub fn tasks(&self) -> &[usize] {
        match self {
            Self::Task(at) => std::slice::from_ref(at),
            Self::Group(group) => &group.tasks,
        }
    }
}

/// With no `folded`, there are no groups.
pub fn arrange(all: &[TaskView], shown: Vec<usize>, folded: Option<&BTreeSet<Option<Name>>>) -> Vec<Entry> {
    let Some(folded) = folded else { return shown.into_iter().map(Entry::Task).collect() };
    let (mut tagged, mut untagged) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for at in shown {
        let tags = &all[at].task.task_options.tags;
        untagged.extend(tags.is_empty().then_some(at));
        for tag in tags {
            tagged.entry(Some(tag.clone())).or_default().push(at);
        }
    }
    let mut entries = Vec::new();
    for (tag, tasks) in tagged.into_iter().chain([(None, untagged)]).filter(|(_, tasks)| !tasks.is_empty()) {
        let is_folded = folded.contains(&tag);
        entries.push(Entry::Group(Group { tag, tasks: tasks.clone(), is_folded }));
        entries.extend(tasks.into_iter().filter(|_| !is_folded).map(Entry::Task));
    }
    entries
}
