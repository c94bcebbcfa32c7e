//! The commands that take a script from a file: checking it, porting it, and settling its page and grants.

use std::path::Path;

use serde_json::json;

use super::{
    Shell,
    flags::{GrantFlags, InputFlags},
    input,
    option_flags::PageFlags,
    output::{self, Output},
    runs,
};
use crate::{
    domain::{Abilities, Fault, FaultKind, Grant, Grants, text},
    files,
    policy::{
        script::{api, declarations::declarations},
        security::guard::missing_grants,
    },
    protocol::{PageSpec, request},
};

pub fn reference() -> Output {
    let text = format!("{}\n{}", api::REFERENCE, api::PLAYWRIGHT_REFERENCE);
    Output::new(&json!({"text": text}), text).verbatim()
}

pub fn types() -> Output {
    let text = declarations();
    Output::new(&json!({"text": text}), text).verbatim()
}

/// A refusal ends with the offer of a port.
pub async fn check_new(shell: &mut Shell, file: &Path, source: String) -> Result<Abilities, Fault> {
    shell.call(request::Check { source, is_new: true }).await.map_err(|mut fault| {
        if fault.kind == FaultKind::Refused && fault.line.is_some() {
            fault.message +=
                &format!("\n`errand check {} --port` has your model rewrite that, as a diff.", file.display());
        }
        fault
    })
}

pub async fn check(shell: &mut Shell, file: &Path) -> Result<Output, Fault> {
    let abilities = check_new(shell, file, files::read_text(file)?).await?;
    let actions = abilities.verbs().map(str::to_owned);
    let actions = text::list(actions.chain(abilities.secrets.iter().map(|name| format!("use the secret {name}"))));
    let mut grants = flags(&missing_grants(&abilities, None, &Grants::default()));
    grants.extend(abilities.uses.files.then(|| "--workspace DIR".into()));
    let needs = if grants.is_empty() { String::new() } else { format!("\nIt needs: {}", grants.join(" ")) };
    Ok(Output::done(format!("{} passes. It can {actions}.{needs}", file.display()))
        .with("abilities", &abilities)
        .with("grants", &grants)
        .with("error", &()))
}

/// The port goes into a file beside the original, which may still be Playwright's to run.
pub async fn port(shell: &mut Shell, file: &Path) -> Result<Output, Fault> {
    let source = files::read_text(file)?;
    let ported = shell.call_with_progress(request::Port { source: source.clone() }).await?;
    if ported == source {
        return check(shell, file).await;
    }
    let copy = file.with_extension(format!("errand.{}", file.extension().unwrap_or("js".as_ref()).display()));
    let diff = text::diff(&source, &ported);
    output::tell(&diff);
    shell.confirm(&format!("{} {}?", if copy.exists() { "Replace" } else { "Save this as" }, copy.display()))?;
    std::fs::write(&copy, ported).map_err(|error| {
        Fault::usage(format!("Cannot write {}: {error}. Copy the file to a folder of yours.", copy.display()))
    })?;
    let done = format!("Saved {0}. It passes the check, but has not been run: try `errand exec {0}`.", copy.display());
    Ok(Output::done(done).with("file", &copy.to_string_lossy()).with("diff", &diff))
}

pub async fn exec(
    shell: &mut Shell,
    file: &Path,
    url: Option<String>,
    inputs: &InputFlags,
    grants: &GrantFlags,
    page: &PageFlags,
) -> Result<Output, Fault> {
    let (source, rows, inputs) = (files::read_text(file)?, inputs.rows()?.unwrap_or_default(), inputs.inputs()?);
    // A script that is refused is reported as a run, with its status.
    let abilities = match shell.call(request::Check { source: source.clone(), is_new: false }).await {
        Err(_) if url.is_some() => Abilities::default(),
        checked => checked?,
    };
    let mut page = settle_page(&abilities, url.as_deref(), grants, page)?;
    let seen = missing_grants(&abilities, Some(&page.url), &page.grants);
    loop {
        let command =
            request::Exec { source: source.clone(), page: page.clone(), inputs: inputs.clone(), rows: rows.clone() };
        let run = runs::run_to_end(shell, command).await?;
        // Where a click leads cannot be seen in the source.
        let wanted = run.error.as_ref().and_then(|fault| fault.grant.clone());
        let Some(grant) = wanted.filter(|grant| input::has_terminal() && !seen.contains(grant)) else {
            return Ok(runs::outcome(shell, &run));
        };
        let again = if run.acted { "do its clicks and typing again" } else { "run it again" };
        if !agrees(&format!("Grant {} and {again}?", grant.flag()))? {
            return Ok(runs::outcome(shell, &run));
        }
        page.grants.add(grant);
    }
}

fn agrees(question: &str) -> Result<bool, Fault> {
    Ok(input::ask(&format!("{question} [y/N] "))?.to_lowercase().starts_with('y'))
}

fn flags(grants: &[Grant]) -> Vec<String> {
    grants.iter().map(Grant::flag).collect()
}

/// The script's page, which without `url` is the first that it names, with the grants that the user agrees to add.
/// `--yes` adds none: a program that runs a script of another's making relies on that.
pub fn settle_page(
    abilities: &Abilities,
    url: Option<&str>,
    grants: &GrantFlags,
    page: &PageFlags,
) -> Result<PageSpec, Fault> {
    let first = abilities.uses.addresses.first().map(String::as_str).filter(|address| address.starts_with("http"));
    let no_page = || Fault::usage("The script does not spell out the address of its first page. Give it with --url.");
    let mut spec = page.spec(url.or(first).ok_or_else(no_page)?, grants)?;
    let missing = missing_grants(abilities, Some(&spec.url), &spec.grants);
    if !missing.is_empty() {
        let needs = format!("The script needs grants that it lacks: {}", flags(&missing).join(" "));
        if !input::has_terminal() {
            output::tell(&needs);
        } else if agrees(&format!("{needs}\nGrant them?"))? {
            spec.grants = spec.grants.with(&missing);
        }
    }
    if abilities.uses.files && spec.grants.workspace.is_none() {
        output::tell("The script uses files, for which it needs a folder: --workspace DIR");
    }
    Ok(spec)
}
