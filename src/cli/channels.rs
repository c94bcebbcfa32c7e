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

const URL_FORMS: &str = "\
URLs are written as for Apprise. Quote them, since a shell reads # and & itself:
  tgram://BOT_TOKEN/CHAT_ID        matrixs://TOKEN@HOST/#ROOM
  gotifys://HOST/TOKEN             pover://USER_KEY@APP_TOKEN
  ntfys://HOST/TOPIC               discord://WEBHOOK_ID/WEBHOOK_TOKEN
  slack://TOKEN_A/TOKEN_B/TOKEN_C  mailtos://USER:PASSWORD@DOMAIN
  jsons://HOST/PATH
Any other is handed to apprise, if that is installed.";

#[derive(Subcommand)]
pub enum ChannelVerb {
    /// Save a channel, encrypted; tasks that name none of their own use them all
    #[command(after_help = URL_FORMS)]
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
    /// Such as tgram://BOT_TOKEN/CHAT_ID; with -, it is read from a hidden prompt or stdin
    #[arg(group = "kind")]
    url: Option<String>,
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
    #[arg(long, conflicts_with_all = ["url", "slack", "discord", "email", "command"])]
    token: bool,
    /// A program that gets each alert as JSON on stdin
    #[arg(last = true, group = "kind")]
    command: Vec<String>,
}

impl AddChannel {
    fn channel(&self) -> Result<Channel, Fault> {
        if let Some(given) = &self.url {
            let url = if given == "-" { input::read_secret("The URL: ")? } else { given.clone().into() };
            return Ok(Channel::from_url(url.expose())?.locating_apprise(crate::files::find_program));
        }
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
            let (name, channel) = (add.name.clone(), add.channel()?);
            let note = match &channel {
                Channel::Apprise { reason, .. } => format!(" It is sent by apprise, since {reason}."),
                _ => String::new(),
            };
            shell.call(request::AddChannel { name: name.clone(), channel }).await?;
            Ok(Output::done(format!("Saved {name}.{note} Try it with `errand channel test {name}`.")))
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
