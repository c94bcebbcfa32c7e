//! Typing into a page's fields.

use crate::{
    domain::{PageId, text},
    protocol::{Command, Item, ItemKind, PageInput},
    tui::{app::App, dialog::Dialog, form::Form},
};

use super::Page;

fn takes_text(item: &Item) -> bool {
    matches!(item.kind, ItemKind::Field | ItemKind::Password)
}

impl Page {
    /// The one-line fields that no button parts from the item `at`.
    fn fields_around(&self, at: usize) -> Vec<usize> {
        let items = &self.view.items;
        let is_inside = |index: &usize| items[*index].kind != ItemKind::Button;
        let start = (0..at).rev().take_while(is_inside).last().unwrap_or(at);
        let around = (start..items.len()).take_while(is_inside);
        around.filter(|index| takes_text(&items[*index]) && !items[*index].takes_lines).collect()
    }

    /// Where signing in begins: at the form with the password, or else, as for a code, at the last form of the page.
    pub(super) fn first_sign_in_field(&self) -> Option<usize> {
        let items = &self.view.items;
        let password = items.iter().position(|item| item.kind == ItemKind::Password);
        let fields = self.fields_around(password.or_else(|| items.iter().rposition(takes_text))?);
        fields.iter().find(|at| items[**at].value.is_empty()).or(fields.first()).copied()
    }
}

impl App {
    /// The fields of a sign-in form are asked for together, so that Tab moves between them.
    pub(super) fn ask_for_text(&mut self, page: PageId, at: usize) {
        let (items, around) = (&self.page.view.items, self.page.fields_around(at));
        let is_secret = |at: &usize| items[*at].kind == ItemKind::Password;
        let is_sign_in = around.contains(&at) && (self.page.is_signing_in() || around.iter().any(is_secret));
        let asked = if is_sign_in { around } else { vec![at] };
        let name = |at: usize, otherwise: &str| match items[at].text.trim_end_matches([':', ' ', '*']) {
            "" => otherwise.to_owned(),
            name => text::shorten(name, 50),
        };
        let label = |at: &usize| if asked.len() > 1 { name(*at, t!("page-text")) } else { t!("page-text").into() };
        let labels: Vec<String> = asked.iter().map(label).collect();
        let shown = |at: &usize| if is_secret(at) { "" } else { items[*at].value.as_str() };
        let fields: Vec<(&str, &str)> = labels.iter().map(String::as_str).zip(asked.iter().map(shown)).collect();
        // Of the others, only those that have been changed are typed.
        let before: Vec<_> = asked
            .iter()
            .map(|each| (items[*each].spot.clone(), (*each != at).then(|| shown(each).to_owned())))
            .collect();
        let fill = move |values: &[String]| {
            let changed = before.iter().zip(values).filter(|((_, old), new)| old.as_ref() != Some(new));
            let texts = changed.map(|((spot, _), text)| (spot.clone(), text.clone().into())).collect();
            Ok(Command::Touch { page, gesture: PageInput::Type(texts) })
        };
        let advice = if asked.iter().any(is_secret) && self.page.is_recording() {
            t!("page-password-goes-vault")
        } else if items[at].takes_lines {
            t!("page-ctrl-j-breaks")
        } else {
            t!("page-back-on-page")
        };
        let title = if asked.len() > 1 { t!("page-fill-in-form").into() } else { name(at, t!("page-type")) };
        let form = Form::new(&title, advice, &fields, fill)
            .starting_at(asked.iter().position(|each| *each == at).unwrap_or(0))
            .hiding(|field| is_secret(&asked[field]));
        self.dialog = Some(Dialog::Form(if items[at].takes_lines { form.taking_lines() } else { form }));
    }
}
