//! Turns what is heard from a page into steps, and steps into a script.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use url::Url;

use crate::{
    domain::{Element, Fault, FaultKind, Host, Name, RecordedAction, SiteSecret, Step, StepEdit, text},
    policy::security::scrub::Scrubber,
};

const MOST_STEPS: usize = 500;

/// One event, as `assets/page/extras/recorder.js` reports it.
#[derive(Deserialize)]
pub struct RecorderEvent {
    #[serde(rename = "deed")]
    pub recorded_action: RecordedAction,
    pub element: Option<Element>,
    /// The same for one element.
    pub key: u64,
    pub secret: bool,
}

#[derive(Clone)]
pub struct Recording {
    pub start: Url,
    /// The hosts of the frames that were used.
    pub hosts: BTreeSet<Host>,
    steps: Vec<Step>,
    /// By the id of their step.
    passwords: BTreeMap<u32, SiteSecret>,
    /// The browser's tabs, and what the steps call each.
    tabs: BTreeMap<usize, usize>,
    last_key: u64,
    last_id: u32,
}

impl Recording {
    pub fn new(start: Url) -> Self {
        Self {
            start,
            hosts: BTreeSet::new(),
            steps: Vec::new(),
            passwords: BTreeMap::new(),
            tabs: BTreeMap::new(),
            last_key: 0,
            last_id: 0,
        }
    }

    /// `scope` leads from the tab into the frame at `url`.
    pub fn on_event(
        &mut self,
        tab: usize,
        scope: &str,
        url: &str,
        RecorderEvent { recorded_action, element, key, secret }: RecorderEvent,
    ) {
        let host = url.parse().ok().and_then(|url| Host::of(&url));
        self.hosts.extend(host.clone());
        let (recorded_action, password) = match recorded_action {
            RecordedAction::Fill(text) if secret && !text.is_empty() => (RecordedAction::Password, Some(text)),
            recorded_action => (recorded_action, None),
        };
        let (tab, is_same) =
            (self.tabs.get(&tab).copied().unwrap_or(0), std::mem::replace(&mut self.last_key, key) == key);
        let has_room = self.steps.len() < MOST_STEPS;
        let last = self.steps.last_mut().filter(|last| is_same && last.tab == tab && last.opens.is_none());
        match (last.map(|last| &mut last.recorded_action), recorded_action) {
            (Some(RecordedAction::Scroll(sum)), RecordedAction::Scroll(more)) => *sum = sum.saturating_add(more),
            (
                Some(last @ (RecordedAction::Fill(_) | RecordedAction::Password | RecordedAction::Code)),
                recorded_action @ (RecordedAction::Fill(_) | RecordedAction::Password | RecordedAction::Code),
            )
            | (Some(last @ RecordedAction::Click), recorded_action @ RecordedAction::DoubleClick)
            | (Some(last @ RecordedAction::Choose(_)), recorded_action @ RecordedAction::Choose(_)) => {
                *last = recorded_action
            }
            (_, recorded_action) if has_room => {
                let scoped = |element: Element| Element {
                    locator: format!("{scope}{}", element.locator),
                    reading: format!("{scope}{}", element.reading),
                    ..element
                };
                self.last_id += 1;
                self.steps.push(Step {
                    id: self.last_id,
                    tab,
                    recorded_action,
                    element: element.map(scoped),
                    note: String::new(),
                    opens: None,
                    accepts: None,
                    downloads: false,
                });
            }
            _ => return,
        }
        if let Some((value, site)) = password.zip(host.or_else(|| Host::of(&self.start))) {
            self.passwords.insert(self.last_id, SiteSecret { site, value: value.into() });
        }
    }

    /// By the address bar or the history, and not by the page.
    pub fn note_navigation(&mut self, tab: usize, url: &str) {
        if url.starts_with("http") && (url != self.start.as_str() || !self.steps.is_empty()) {
            self.on_event(
                tab,
                "",
                url,
                RecorderEvent { recorded_action: RecordedAction::Go(url.into()), element: None, key: 0, secret: false },
            );
        }
    }

    /// A script cannot open a tab itself, so one that the person opened becomes a move of the tab before it.
    pub fn opened(&mut self, tab: usize, url: &str, follows_a_step: bool) {
        let number = self.tabs.values().max().map_or(1, |highest| highest + 1);
        match self.steps.last_mut() {
            Some(last)
                if follows_a_step
                    && last.opens.is_none()
                    && matches!(last.recorded_action, RecordedAction::Click | RecordedAction::Press(_)) =>
            {
                last.opens = Some(number);
                self.tabs.insert(tab, number);
            }
            _ => self.note_navigation(tab, url),
        }
    }

    pub fn downloaded(&mut self) {
        let cause = self.steps.iter_mut().rfind(|step| {
            !matches!(step.recorded_action, RecordedAction::Scroll(_) | RecordedAction::Read | RecordedAction::ReadList)
        });
        cause.into_iter().filter(|step| step.opens.is_none()).for_each(|step| step.downloads = true);
    }

    pub fn accepted_dialog(&mut self, text: String) {
        self.steps.last_mut().into_iter().for_each(|last| last.accepts = Some(text.clone()));
    }

    pub fn edit(&mut self, id: u32, edit: StepEdit) -> Result<(), Fault> {
        let at = self
            .steps
            .iter()
            .position(|step| step.id == id)
            .ok_or_else(|| FaultKind::NotFound.because("That step is gone."))?;
        let is_needed = self.steps.iter().any(|other| Some(other.tab) == self.steps[at].opens);
        let step = &mut self.steps[at];
        match (edit, &step.recorded_action) {
            (StepEdit::Delete | StepEdit::ToggleRead, _) if is_needed => {
                return Err(Fault::usage("Later steps are in the tab that this one opens. Delete them first."));
            }
            (StepEdit::Delete, _) => _ = self.steps.remove(at),
            (StepEdit::Note(note), _) if note.trim().is_empty() => step.note.clear(),
            (StepEdit::Note(note), _) => step.note = text::one_line(&format!("{} {note}", step.note)),
            (StepEdit::ToggleRead, RecordedAction::Click | RecordedAction::DoubleClick) => {
                (step.recorded_action, step.opens, step.accepts, step.downloads) =
                    (RecordedAction::Read, None, None, false)
            }
            (StepEdit::ToggleRead, RecordedAction::Read) => step.recorded_action = RecordedAction::Click,
            (StepEdit::ToggleRead, _) => return Err(Fault::usage("Only a click can become a read.")),
        }
        self.last_key = u64::MAX;
        Ok(())
    }

    /// Those of the steps that are left, by step.
    pub fn passwords(&self) -> impl Iterator<Item = (u32, &SiteSecret)> {
        let typed = self.steps.iter().filter(|step| step.recorded_action == RecordedAction::Password);
        typed.filter_map(|step| Some((step.id, self.passwords.get(&step.id)?)))
    }

    pub fn scrubber(&self) -> Scrubber {
        let mut scrubber = Scrubber::default();
        // Anything shorter is still being typed, and would mask half of the page.
        self.passwords
            .values()
            .filter(|secret| secret.value.expose().len() > 3)
            .for_each(|secret| scrubber.add(&secret.value));
        scrubber
    }

    /// A password that has found its way into an address, another field or a note is masked.
    pub fn steps(&self) -> Vec<Step> {
        let (mut steps, scrubber) = (self.steps.clone(), self.scrubber());
        for Step { recorded_action, element, note, accepts, .. } in &mut steps {
            let typed = if let RecordedAction::Go(text) | RecordedAction::Fill(text) = recorded_action {
                Some(text)
            } else {
                None
            };
            let shown =
                element.iter_mut().flat_map(|element| [&mut element.text, &mut element.name, &mut element.label]);
            shown.chain(typed).chain(accepts).chain([note]).for_each(|text| scrubber.text(text));
        }
        steps
    }
}

/// The body of a script, up to its end.
#[derive(Clone, Debug, Default)]
pub struct Body {
    lines: Vec<String>,
    /// The variables that hold what was read.
    values: Vec<String>,
    last_tab: usize,
    /// The names of the files that it downloads, as code.
    files: Vec<String>,
    has_workspace: bool,
}

impl Body {
    /// `secrets` has the vault's name for each password, by step.
    pub fn of(steps: &[Step], secrets: &BTreeMap<u32, Name>, has_workspace: bool) -> Self {
        let mut body = Self { has_workspace, ..Self::default() };
        for step in steps {
            body.lines.extend((!step.note.is_empty()).then(|| format!("// {}", text::one_line(&step.note))));
            body.add(step, secrets.get(&step.id));
            body.last_tab = step.opens.unwrap_or(step.tab);
        }
        body
    }

    pub fn reads(&self) -> bool {
        !self.values.is_empty()
    }

    fn add(&mut self, step: &Step, secret: Option<&Name>) {
        let (page, element) = (tab_name(step.tab), step.element.clone().unwrap_or_default());
        let it = format!("{page}.{}", element.locator);
        let call = match &step.recorded_action {
            RecordedAction::Go(url) => format!("{page}.goto({})", quote(url)),
            RecordedAction::Click => format!("{it}.click()"),
            RecordedAction::DoubleClick => format!("{it}.dblclick()"),
            RecordedAction::Fill(text) => format!("{it}.fill({})", quote(text)),
            RecordedAction::Password => {
                format!("{it}.fill(context.secret({}))", quote(secret.map_or("", Name::as_str)))
            }
            RecordedAction::Code => {
                format!("{it}.fill(await context.ask({}))", quote(&format!("The code for \"{}\"?", element.name)))
            }
            RecordedAction::Press(key) if step.element.is_none() => format!("{page}.keyboard.press({})", quote(key)),
            RecordedAction::Press(key) => format!("{it}.press({})", quote(key)),
            RecordedAction::Check(checked) => format!("{it}.{}()", if *checked { "check" } else { "uncheck" }),
            RecordedAction::Choose(labels) => {
                let options: Vec<_> = labels.iter().map(|label| format!("{{ label: {} }}", quote(label))).collect();
                format!("{it}.selectOption([{}])", options.join(", "))
            }
            RecordedAction::Scroll(pixels) => format!("{page}.scroll({pixels})"),
            RecordedAction::Read | RecordedAction::ReadList => {
                return self.read(step, &format!("{page}.{}", element.reading), &element.label);
            }
        };
        self.lines.extend(step.accepts.iter().map(|text| {
            format!(
                "{page}.once('dialog', dialog => dialog.accept({}));",
                if text.is_empty() { String::new() } else { quote(text) }
            )
        }));
        if step.downloads {
            let file = format!("file{}", self.files.len() + 1);
            self.lines.push(format!("const [{file}] = await Promise.all([{page}.waitForEvent('download'), {call}]);"));
            self.lines.extend(self.has_workspace.then(|| format!("await {file}.saveAs({file}.suggestedFilename());")));
            return self.files.push(format!("{file}.suggestedFilename()"));
        }
        self.lines.push(match step.opens {
            Some(tab) => {
                format!("const [{}] = await Promise.all([{page}.waitForEvent('popup'), {call}]);", tab_name(tab))
            }
            None => format!("await {call};"),
        });
    }

    /// The value is named after its note or its label.
    fn read(&mut self, step: &Step, locator: &str, label: &str) {
        let is_list = step.recorded_action == RecordedAction::ReadList;
        let words = Name::from_words(if step.note.is_empty() { label } else { &step.note }).to_string();
        let is_named = words != "task" && !(is_list && step.note.is_empty());
        let stem = if is_named {
            words.split('-').take(3).collect::<Vec<_>>().join("_")
        } else if is_list {
            "items".into()
        } else {
            "value".into()
        };
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        let name =
            [stem.clone()].into_iter().chain(numbered).find(|name| !self.values.contains(name)).unwrap_or_default();
        let is_plain = name.is_ascii() && !name.starts_with(|c: char| c.is_ascii_digit());
        let place = if is_plain { format!("found.{name}") } else { format!("found[{}]", quote(&name)) };
        self.lines.extend(self.values.is_empty().then(|| "const found = {};".into()));
        if is_list {
            self.lines.extend([
                format!("await {locator}.first().waitFor();"),
                format!("{place} = await {locator}.allInnerTexts();"),
            ]);
        } else {
            self.lines.push(format!("{place} = (await {locator}.innerText()).trim();"));
        }
        self.values.push(name);
    }

    fn text(&self) -> String {
        self.lines.iter().map(|line| format!("  {line}\n")).collect()
    }

    /// A script that gives what was read.
    pub fn script(&self) -> String {
        let ending = match self.files.join(", ") {
            _ if self.reads() => "return found;".into(),
            names if names.is_empty() => "return 'done';".into(),
            names => format!(
                "const files = [{names}];\n  await context.notify(`Downloaded ${{files.join(', ')}}`);\n  return files;"
            ),
        };
        format!(
            "async function run(page, context) {{\n  const response = await page.goto(context.url);\n{OPENED}{}  {ending}\n}}\n",
            self.text()
        )
    }

    /// A recipe's script, with the steps between its opening of the page and its reading of it.
    pub fn lead_into(&self, recipe: &str, opening: &str) -> String {
        let switch = if self.last_tab > 0 {
            format!("  page = {};\n  await page.waitForLoadState();\n", tab_name(self.last_tab))
        } else {
            String::new()
        };
        recipe.replacen(opening, &format!("{opening}{}{switch}", self.text()), 1)
    }
}

/// Stops a recorded script on an error page.
const OPENED: &str = "  if (!response.ok()) throw new Error(`The site answered HTTP ${response.status()}.`);\n";

fn tab_name(tab: usize) -> String {
    if tab == 0 { "page".into() } else { format!("tab{tab}") }
}

pub fn quote(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    if text.contains(['\'', '"']) { json } else { format!("'{}'", &json[1..json.len() - 1]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keystrokes_become_steps_and_no_password_is_among_them() {
        let mut recording = Recording::new("https://a.test/".parse().unwrap());
        let fill = |text: &str| RecordedAction::Fill(text.into());
        for (tab, key, recorded_action) in [
            (0, 1, fill("a")),
            (0, 1, fill("it's")),
            (0, 2, fill("ses")),
            (0, 2, fill("sesame")),
            (0, 3, RecordedAction::Click),
            (4, 5, RecordedAction::Click),
        ] {
            let element = Element {
                locator: format!("at({key})"),
                reading: "it()".into(),
                label: "Due:".into(),
                ..Element::default()
            };
            recording.on_event(
                tab,
                "",
                "https://id.a.test/",
                RecorderEvent { recorded_action, element: Some(element), key, secret: key == 2 },
            );
            if key == 3 {
                recording.opened(4, "https://a.test/bill", true);
            }
        }
        recording.note_navigation(0, "https://a.test/?p=sesame");
        recording.edit(4, StepEdit::ToggleRead).unwrap();
        recording.edit(1, StepEdit::Note("who\nelse".into())).unwrap();
        assert!(recording.edit(3, StepEdit::Delete).is_err());
        let (step, password) = recording.passwords().next().unwrap();
        assert_eq!((password.value.expose(), password.site.to_string()), ("sesame", "id.a.test".into()));
        assert_eq!(
            Body::of(&recording.steps(), &[(step, Name::from_words("pw"))].into(), false).lines,
            [
                "// who else",
                "await page.at(1).fill(\"it's\");",
                "await page.at(2).fill(context.secret('pw'));",
                "const [tab1] = await Promise.all([page.waitForEvent('popup'), page.at(3).click()]);",
                "const found = {};",
                "found.due = (await tab1.it().innerText()).trim();",
                "await page.goto('https://a.test/?p=[secret]');",
            ]
        );
    }
}
