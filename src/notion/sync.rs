//! What it takes to make the lessons here and in Notion the same, going by what each side has done since they last were.

use std::collections::BTreeMap;

use crate::domain::{Lesson, LessonContent, LessonId, Synced};

/// A row of one of the databases.
#[derive(Clone, Debug, PartialEq)]
pub struct NotionRow {
    pub page: String,

    pub teaching: LessonContent,
}

#[derive(Debug, PartialEq)]
pub enum Move {
    /// To that page, or else to a new one.
    Push(Lesson, Option<String>),
    /// Into that lesson as it stands, or else into a new one.
    Pull(NotionRow, Option<Lesson>),
    /// Both sides say the same.
    Agree(LessonId, NotionRow),
    Trash(LessonId, String),
    Forget(Lesson),
    /// It is gone on both sides.
    Unlink(LessonId),
}

pub fn plan(lessons: &[Lesson], synced: &BTreeMap<LessonId, Synced>, mut rows: Vec<NotionRow>) -> Vec<Move> {
    let mut moves = Vec::new();
    let mut take = |is_meant: &dyn Fn(&NotionRow) -> bool| rows.iter().position(is_meant).map(|at| rows.remove(at));
    let mut unlinked = Vec::new();
    for (id, Synced { page, digest, .. }) in synced {
        let (lesson, row) = (lessons.iter().find(|lesson| lesson.id == *id).cloned(), take(&|row| row.page == *page));
        let is_old = |teaching: &LessonContent| teaching.digest() == *digest;
        match (lesson, row) {
            (None, None) => moves.push(Move::Unlink(*id)),
            (None, Some(row)) if is_old(&row.teaching) => moves.push(Move::Trash(*id, row.page)),
            (None, Some(row)) => moves.extend([Move::Unlink(*id), Move::Pull(row, None)]),
            (Some(lesson), None) if is_old(&lesson.teaching) => moves.push(Move::Forget(lesson)),
            (Some(lesson), None) => unlinked.push(lesson),
            (Some(lesson), Some(row)) => match (is_old(&lesson.teaching), is_old(&row.teaching)) {
                (true, true) => {}
                _ if lesson.teaching == row.teaching => moves.push(Move::Agree(*id, row)),
                (true, false) => moves.push(Move::Pull(row, Some(lesson))),
                (false, true) => moves.push(Move::Push(lesson, Some(row.page))),
                // A conflict: theirs keeps its page as a new lesson, and ours gets a new page.
                (false, false) => moves.extend([Move::Unlink(*id), Move::Pull(row, None), Move::Push(lesson, None)]),
            },
        }
    }
    for lesson in unlinked.into_iter().chain(lessons.iter().filter(|lesson| !synced.contains_key(&lesson.id)).cloned())
    {
        // Its page may have been made by a request whose answer was lost.
        moves.push(match take(&|row| row.teaching == lesson.teaching) {
            Some(row) => Move::Agree(lesson.id, row),
            None => Move::Push(lesson, None),
        });
    }
    moves.extend(rows.into_iter().filter(|row| !row.teaching.text.trim().is_empty()).map(|row| Move::Pull(row, None)));
    moves
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Level;

    /// The texts here, at the last exchange, and there.
    fn moves(here: Option<&str>, base: Option<&str>, there: Option<&str>) -> String {
        let teaching = |text: &str| LessonContent { level: Level::Tool, subject: "s".into(), text: text.into() };
        let lesson = here.map(|text| Lesson::new(1.into(), teaching(text), true, Default::default()));
        let synced = base
            .map(|text| (1.into(), Synced { page: "p".into(), level: Level::Tool, digest: teaching(text).digest() }));
        let row = there.map(|text| NotionRow { page: "p".into(), teaching: teaching(text) });
        let all = plan(&Vec::from_iter(lesson), &synced.into_iter().collect(), Vec::from_iter(row));
        all.iter().map(|each| format!("{each:?}").split('(').next().unwrap().to_owned()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn no_change_on_either_side_is_lost() {
        let [a, b, c] = ["a", "b", "c"].map(Some);
        for (here, base, there, expected) in [
            (a, a, a, ""),
            (b, a, a, "Push"),
            (a, a, b, "Pull"),
            (b, a, b, "Agree"),
            (b, a, c, "Unlink Pull Push"),
            (None, a, a, "Trash"),
            (None, a, b, "Unlink Pull"),
            (a, a, None, "Forget"),
            (b, a, None, "Push"),
            (a, None, a, "Agree"),
            (a, None, b, "Push Pull"),
        ] {
            assert_eq!(moves(here, base, there), expected, "{here:?} {base:?} {there:?}");
        }
    }
}
