//! The `mcpServers` files of other clients, and a server given as a command line.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{find_program, read_text, unreadable};
use crate::domain::{Fault, McpServer, Name, Secret, parse_address, text::pattern};

/// It keeps this shell's PATH and folder, which the daemon may not have.
pub fn server_of_command(words: &[String], mut variables: BTreeMap<String, Secret>) -> Result<McpServer, Fault> {
    let (program, arguments) = words.split_first().ok_or_else(|| Fault::usage("Give the server's command."))?;
    variables.entry("PATH".into()).or_insert_with(|| std::env::var("PATH").unwrap_or_default().into());
    let folder = std::env::current_dir().unwrap_or_else(|_| "/".into());
    Ok(McpServer::Program {
        program: find_program(Path::new(program))?,
        arguments: arguments.into(),
        variables,
        folder,
    })
}

/// Each is NAME=VALUE, or NAME for this shell's value.
pub fn variables_in(words: &[String]) -> Result<BTreeMap<String, Secret>, Fault> {
    let variable = |given: &String| {
        let unset = |_| Fault::usage(format!("{given} is not set. Set it, or give {given}=VALUE."));
        Ok(match given.split_once('=') {
            Some((name, value)) => (name.into(), value.to_owned().into()),
            None => (given.clone(), std::env::var(given).map_err(unset)?.into()),
        })
    };
    words.iter().map(variable).collect()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    command: Option<String>,
    args: Vec<Value>,
    env: Map<String, Value>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    headers: Map<String, Value>,
    cwd: Option<Value>,
    disabled: bool,
}

/// Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`.
fn expand(value: &Value) -> Result<String, Fault> {
    let (text, mut unset) = (value.as_str().map_or_else(|| value.to_string(), str::to_owned), None);
    let filled = pattern(r"\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}").replace_all(&text, |found: &regex::Captures| {
        let name =
            [("workspaceFolder", "PWD"), ("userHome", "HOME")].into_iter().find(|(theirs, _)| *theirs == &found[1]);
        let value = std::env::var(name.map_or(&found[1], |(_, ours)| ours))
            .ok()
            .or(found.get(2).map(|default| default.as_str().into()));
        value.unwrap_or_else(|| unset.insert(found[1].to_owned()).clone())
    });
    let filled = filled.into_owned();
    unset.map_or(Ok(filled), |name| {
        Err(Fault::usage(format!("It needs the variable {name}. Set that, and import again.")))
    })
}

fn server_of_entry(mut entry: Value) -> Result<McpServer, Fault> {
    entry.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    let entry: Entry = serde_path_to_error::deserialize(entry).map_err(|error| Fault::usage(format!("{error}.")))?;
    let secrets = |table: &Map<String, Value>| {
        table.iter().map(|(name, value)| Ok((name.clone(), expand(value)?.into()))).collect::<Result<_, Fault>>()
    };
    match (entry.command, entry.url) {
        _ if entry.disabled => Err(Fault::usage("It is disabled there.")),
        _ if entry.kind == "sse" => {
            Err(Fault::usage("It uses the old SSE transport. Add its streamable HTTP address."))
        }
        (Some(command), _) => {
            let words = [command.into()].iter().chain(&entry.args).map(expand).collect::<Result<Vec<_>, _>>()?;
            let mut server = server_of_command(&words, secrets(&entry.env)?)?;
            if let (McpServer::Program { folder, .. }, Some(own)) = (&mut server, &entry.cwd) {
                folder.push(expand(own)?);
            }
            Ok(server)
        }
        (_, Some(url)) => {
            Ok(McpServer::Http { url: parse_address(&expand(&url.into())?)?, headers: secrets(&entry.headers)? })
        }
        _ => Err(Fault::usage("It has neither a command nor a url.")),
    }
}

pub type ImportedServer = (Name, Result<McpServer, Fault>);

/// One that cannot be taken has the reason, and does not stop the rest.
pub fn read_servers(path: &Path) -> Result<Vec<ImportedServer>, Fault> {
    // Editors allow comments and trailing commas in these files.
    let text = read_text(path)?;
    let loose = pattern(r#"("(?:[^"\\]|\\.)*")|//.*|(?s:/\*.*?\*/)"#).replace_all(&text, "$1");
    let strict = pattern(r#"("(?:[^"\\]|\\.)*")|,(\s*[}\]])"#).replace_all(&loose, "$1$2");
    let file: Value =
        serde_json::from_str(&strict).map_err(|error| unreadable(path, &format!("{error}. Correct it")))?;
    let table =
        ["mcpServers", "servers"].into_iter().find_map(|key| file[key].as_object()).filter(|table| !table.is_empty());
    let table = table.ok_or_else(|| unreadable(path, "it has no mcpServers. Give the other client's own file"))?;
    Ok(table.iter().map(|(name, entry)| (Name::from_words(name), server_of_entry(entry.clone()))).collect())
}

/// For the user to review: a file may name any program.
pub fn servers_in_words(servers: &[ImportedServer]) -> String {
    let line = |(name, server): &ImportedServer| match server {
        Ok(McpServer::Program { program, arguments, .. }) => format!("{name}: {program} {}\n", arguments.join(" ")),
        Ok(server) => format!("{name}: {}\n", server.in_words()),
        Err(fault) => format!("{name} is left out. {fault}\n"),
    };
    servers.iter().map(line).collect()
}
