//! Skills: folders of instructions, which the model knows by their descriptions and loads when it needs them.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::{Call, Done, at},
    writing,
};
use crate::{
    domain::{Fault, FaultKind, Skill, text},
    policy::job::skill::{SkillFile, is_name},
    workspace::{TextFormat, Workspace},
};

pub const LOAD: &str = "load_skill";
const FILE: &str = "SKILL.md";
/// New ones go in the first.
const IN_WORKSPACE: [&str; 2] = [".skills", ".claude/skills"];
const BUNDLED: [&str; 3] = [
    include_str!("../../assets/skills/notion.md"),
    include_str!("../../assets/skills/read-page.md"),
    include_str!("../../assets/skills/wikipedia.md"),
];
const LARGEST: u64 = 256 << 10;

pub struct Found {
    pub skill: Skill,
    pub file: SkillFile,
    /// Nothing outside the first can be read; the second is the skill's folder in it.
    home: Option<(Workspace, PathBuf)>,
}

fn read(root: &Workspace, path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let size = root.place(path)?.open()?.take(LARGEST + 1).read_to_end(&mut bytes)?;
    let text = TextFormat::decode(&bytes).filter(|_| size as u64 <= LARGEST);
    text.map(|(text, _)| text.replace("\r\n", "\n")).ok_or_else(|| io::Error::other("it is not a text of up to 256 KB"))
}

/// None for a folder that is not meant as a skill.
fn examine(root: Workspace, folder: PathBuf) -> Option<Found> {
    let whole = root.path().join(&folder);
    let parsed = match read(&root, &folder.join(FILE)) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => return None,
        text => text.map_err(|error| error.to_string()).and_then(|text| SkillFile::parse(&text)),
    };
    let (problem, file) = (parsed.as_ref().err().cloned(), parsed.unwrap_or_default());
    let of_folder = whole.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let name = file.name.clone().filter(|name| is_name(name)).unwrap_or(of_folder);
    let problem = problem.or_else(|| (!is_name(&name)).then(|| "its name must be letters, digits, - and _".into()));
    let description = text::shorten(&text::one_line(&file.description), 1024);
    Some(Found { skill: Skill { name, description, folder: Some(whole), problem }, file, home: Some((root, folder)) })
}

/// Of two with one name, the workspace's wins over that in `own_folder`.
pub fn all(workspace: Option<&Workspace>, own_folder: &Path) -> Vec<Found> {
    let of_workspace = workspace.into_iter().flat_map(|workspace| {
        let folders = IN_WORKSPACE.iter().flat_map(|top| workspace.walk(top, 1)).flatten();
        folders.filter_map(|entry| examine(workspace.try_clone().ok()?, entry.path))
    });
    // The user's own may be links into their dotfiles.
    let mut own: Vec<PathBuf> =
        own_folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    own.sort();
    let own = own.iter().filter_map(|folder| examine(Workspace::open(folder, &[]).ok()?, PathBuf::new()));
    let mut found: Vec<Found> = of_workspace.chain(own).collect();
    for file in BUNDLED.into_iter().flat_map(SkillFile::parse) {
        let skill =
            Skill { name: text::list(&file.name), description: file.description.clone(), folder: None, problem: None };
        found.extend(found.iter().all(|other| other.skill.name != skill.name).then_some(Found {
            skill,
            file,
            home: None,
        }));
    }
    found.sort_by(|a, b| a.skill.name.cmp(&b.skill.name));
    for at in 1..found.len() {
        if found[at].skill.name == found[at - 1].skill.name {
            found[at].skill.problem = Some("another skill has that name, and goes first".into());
        }
    }
    found
}

pub fn find(name: &str, workspace: Option<&Workspace>, own_folder: &Path) -> Result<Found, Fault> {
    let none = || FaultKind::NotFound.because(format!("There is no skill {name:?}. `errand skills` lists them."));
    let found = all(workspace, own_folder).into_iter().find(|found| found.skill.name == name).ok_or_else(none)?;
    match &found.skill.problem {
        Some(problem) => Err(Fault::usage(format!("The skill {name} cannot be used: {problem}. Correct its {FILE}."))),
        None => Ok(found),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Load {
    name: String,
    /// What it is to be used on.
    #[serde(default)]
    arguments: String,
    /// A file in the skill's folder that its instructions refer to.
    file: Option<String>,
}

pub fn load(call: &mut Call, Load { name, arguments, file }: Load) -> Done {
    let found = find(&name, call.workspace().ok(), &call.places.skills)?;
    call.say(match file.zip(found.home) {
        Some((file, (root, folder))) => read(&root, &folder.join(&file)).map_err(at(&file))?,
        None => found.file.applied_to(&arguments),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    /// Such as file-invoices. The user can then call it as /file-invoices.
    name: String,
    /// When to use it, in a sentence.
    description: String,
    /// Markdown, in which $ARGUMENTS stands for what it is called with.
    instructions: String,
}

pub fn write(call: &mut Call, Write { name, description, instructions }: Write) -> Done {
    if !is_name(&name) {
        return Err(Fault::usage(format!("{name:?} cannot be a skill's name. Use letters, digits, - and _.")));
    }
    let workspace = call.workspace()?;
    let old = all(Some(workspace), Path::new("")).into_iter().find(|found| found.skill.name == name);
    let folder =
        old.and_then(|old| old.home).map_or_else(|| Path::new(IN_WORKSPACE[0]).join(&name), |(_, folder)| folder);
    let path = folder.join(FILE).to_string_lossy().into_owned();
    let content = Some(SkillFile { name: Some(name), description, instructions }.text());
    writing::write(call, writing::Content { path, content, exact: false })
}
