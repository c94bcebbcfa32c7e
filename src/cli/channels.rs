//! `errand channel`.

use std::path::Path;

use clap::{Args, Subcommand};

use super::{
    Shell, input,
    output::{self, Output},
};
use crate::{
    domain::{Channel, Fault, Name},
    protocol::{ChannelView, request},
};

#[derive(Subcommand)]
pub enum ChannelVerb {
    /// Save a channel, encrypted; tasks that name none of their own use them all
    #[command(
        after_help = "With Apprise:\n  errand channel add chat -- sh -c 'apprise -t \"$ERRAND_TITLE\" -b \"$ERRAND_BODY\"'"
    )]
    Add(Box<AddChannel>),
    /// Send a test alert
    Test { name: Name },
    /// List the channels, and what they have yet to take
    #[command(alias = "list")]
    Ls,
    /// Remove a channel
    Rm { name: Name },
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("kind").required(true))]
pub struct AddChannel {
    name: Name,
    /// A topic, such as https://ntfy.sh/my-topic
    #[arg(long, value_name = "URL", group = "kind")]
    ntfy: Option<String>,
    /// An address that takes plain JSON
    #[arg(long, value_name = "URL", group = "kind")]
    webhook: Option<String>,
    /// An incoming webhook of Slack
    #[arg(long, value_name = "URL", group = "kind")]
    slack: Option<String>,
    /// A webhook of Discord
    #[arg(long, value_name = "URL", group = "kind")]
    discord: Option<String>,
    /// Where to send mail
    #[arg(long, value_name = "ADDRESS", group = "kind", requires = "smtp")]
    email: Option<String>,
    /// The mail server: smtps://USER@HOST, or smtp://USER@HOST for STARTTLS
    #[arg(long, value_name = "URL", requires = "email")]
    smtp: Option<String>,
    /// The sender [default: the recipient]
    #[arg(long, value_name = "ADDRESS", requires = "email")]
    from: Option<String>,
    /// Read a bearer token from a hidden prompt or stdin, as is done for a mail user's password
    #[arg(long, conflicts_with_all = ["slack", "discord", "email", "command"])]
    token: bool,
    /// A program that gets each alert as JSON on stdin
    #[arg(last = true, group = "kind")]
    command: Vec<String>,
}

impl AddChannel {
    fn channel(&self) -> Result<Channel, Fault> {
        if let Some((to, server)) = self.email.as_ref().zip(self.smtp.as_ref()) {
            Channel::email(to, self.from.as_deref(), server, None)?;
            let password = server.contains('@').then(|| input::read_secret("The mail password: ")).transpose()?;
            return Channel::email(to, self.from.as_deref(), server, password);
        }
        if let Some((program, arguments)) = self.command.split_first() {
            return Ok(Channel::Command {
                program: crate::files::find_program(Path::new(program))?,
                arguments: arguments.into(),
            });
        }
        let kinds =
            [("ntfy", &self.ntfy), ("webhook", &self.webhook), ("slack", &self.slack), ("discord", &self.discord)];
        let (kind, address) =
            kinds.into_iter().find_map(|(kind, address)| Some((kind, address.as_deref()?))).unwrap_or_default();
        Channel::posting(kind, address, self.token.then(|| input::read_secret("The token: ")).transpose()?)
    }
}

pub async fn run(shell: &mut Shell, verb: ChannelVerb) -> Result<Output, Fault> {
    match verb {
        ChannelVerb::Add(add) => {
            shell.call(request::AddChannel { name: add.name.clone(), channel: add.channel()? }).await?;
            Ok(Output::done(format!("Saved {0}. Try it with `errand channel test {0}`.", add.name)))
        }
        ChannelVerb::Test { name } => shell.call(request::TestChannel { name }).await.map(Output::done),
        ChannelVerb::Ls => {
            let channels = shell.call(request::Channels).await?;
            let row = |view: &ChannelView| {
                [view.name.to_string(), view.kind.clone(), view.destination.clone(), view.backlog()]
            };
            Ok(Output::new(
                &channels,
                output::table(["name", "kind", "goes to", "backlog"], channels.iter().map(row), ""),
            ))
        }
        ChannelVerb::Rm { name } => {
            shell.call(request::RemoveChannel { name: name.clone() }).await?;
            Ok(Output::done(format!("Removed {name}. Tasks that named only it now use the others.")))
        }
    }
}
