//! A sign-in by OAuth: the dialog with its link, which also takes a pasted address.

use super::{
    app::{App, Effect, Tone},
    dialog::Dialog,
    form::Form,
};
use crate::{
    domain::{Fault, FaultKind, Service},
    protocol::{AuthorizationOrder, AuthorizationPrompt, Command},
};

impl App {
    pub(super) fn ask_to_authorize(&mut self, prompt: AuthorizationPrompt) {
        let AuthorizationPrompt { service, url, redirect, is_listening } = prompt;
        let how = match is_listening {
            true => t!("oauth-paste-if-elsewhere", redirect),
            false => t!("oauth-paste-as-port-is-taken", redirect),
        };
        let advice = format!("{}\n\n{url}\n\n{how}", t!("oauth-open-link", command = service.login_command()));
        let paste = |values: &[String]| Ok(Command::PasteRedirect { address: values[0].clone().into() });
        let mut form =
            Form::new(&t!("oauth-title", service = service.title()), &advice, &[(t!("oauth-address"), "")], paste);
        form.on_cancel = Some(Box::new(Command::CancelAuthorization));
        (self.dialog, self.toast) = (Some(Dialog::Form(form)), None);
        // In a box and over several lines, the link can be neither clicked nor selected.
        self.cause(Effect::Copy(url.to_string()));
        self.cause(Effect::OpenLink(url));
    }

    pub(super) fn authorization_ended(&mut self, order: &AuthorizationOrder, outcome: Result<(), Fault>) {
        if outcome.as_ref().is_err_and(|fault| fault.kind == FaultKind::Cancelled) {
            return;
        }
        self.dialog.take_if(|dialog| {
            matches!(dialog, Dialog::Form(form) if form.on_cancel.as_deref() == Some(&Command::CancelAuthorization))
        });
        if let Err(fault) = outcome {
            return self.complain(&fault);
        }
        let service = order.service();
        self.tell(Tone::Good, t!("oauth-signed-in", service = service.title()));
        if self.pane == super::app::Pane::Settings {
            self.load_settings();
        }
        if let Service::ChatGpt(model) = service
            && self.config.models.get(&model).is_none_or(|config| config.model.is_empty())
        {
            self.request(Command::ListModels { model: Some(model) });
        }
    }
}
