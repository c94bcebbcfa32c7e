//! Decides on each paused request, before it leaves the machine.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use url::Url;

use super::model::{Model, Navigation, Response, Setup, SkippedResources};
use crate::{
    browser::{
        PausedRequest, Session,
        cdp::{
            fetch::{self, AuthChallengeResponse, AuthChallengeResponseResponse as Answer, HeaderEntry},
            network::{ErrorReason, ResourceType},
            target::CloseTargetParams,
        },
    },
    domain::{FaultKind, Host},
    policy::security::guard,
};

const LARGEST_BODY: u64 = 16 << 20;

/// None if the request is another visit's.
pub fn guard_document(model: &mut Model, root: &Session, paused: &PausedRequest) -> Option<()> {
    let frame = model.frames.get(&paused.frame_id)?;
    let (tab, is_main, url) = (frame.tab, model.is_main(&paused.frame_id), &paused.request.url);
    let id = paused.request_id.clone();
    if paused.response_status_code.is_some() || paused.response_error_reason.is_some() {
        let response = pass_response(root, paused, model.setup.keeps_bodies);
        match &response {
            // The page stays as it is.
            Some(Response { status: 204 | 205, .. }) => {
                model.frames.get_mut(&paused.frame_id)?.navigation = Navigation::None
            }
            _ => model.tabs[tab.0].response = response,
        }
        return Some(());
    }
    if model.offline {
        let html = vec![HeaderEntry::new("Content-Type", "text/html")];
        let body = Some(String::new().into());
        root.send(fetch::FulfillRequestParams {
            response_headers: Some(html),
            body,
            ..fetch::FulfillRequestParams::new(id, 200)
        });
        return Some(());
    }
    // A page's own frames load freely, but a form that it sends into one is still a form post.
    let is_third_party =
        paused.request.headers.get("Origin").is_some_and(|origin| {
            origin.starts_with("http") && guard::admit_host(&model.setup.grants, origin).is_err()
        });
    let guarded =
        is_main || model.setup.is_relayed || (frame.submits_form || paused.request.method != "GET") && !is_third_party;
    let (posts, is_first) = (paused.request.method != "GET", model.failure.is_none());
    let held = || {
        FaultKind::Blocked
            .because(format!("A form was not sent to {}, as no one had agreed to it.", guard::without_query(url)))
    };
    let is_held = guarded && posts && model.holds_posts && !model.is_lent;
    match if guarded { model.admit(url) } else { Ok(()) }.and_then(|()| if is_held { Err(held()) } else { Ok(()) }) {
        Ok(()) => {
            let frame = model.frames.get_mut(&paused.frame_id)?;
            if frame.navigation == Navigation::Requested {
                frame.navigation = Navigation::Loading;
            }
            if is_main {
                model.visited.insert(guard::without_query(url));
                model.route.insert(guard::without_query(url));
            }
            root.send(fetch::ContinueRequestParams {
                intercept_response: Some(is_main),
                ..fetch::ContinueRequestParams::new(id)
            });
        }
        Err(fault) => {
            root.send(fetch::FailRequestParams::new(id, ErrorReason::Aborted));
            model.frames.get_mut(&paused.frame_id)?.navigation = Navigation::None;
            if is_held || is_main && (model.acted || model.tabs[tab.0].announced) {
                model.block(url, fault);
                model.stopped.iter_mut().filter(|_| is_first).for_each(|stopped| stopped.posts = posts);
                return Some(());
            }
            // A tracker's hidden form, or an advertisement that opens by itself, is no reason to fail the run.
            model.blocked.insert(guard::without_query(url));
            model.note(fault.message);
            if is_main {
                root.send(CloseTargetParams::new(paused.frame_id.clone()));
            }
        }
    }
    Some(())
}

fn pass_response(root: &Session, paused: &PausedRequest, keeps_body: bool) -> Option<Response> {
    let named = paused.response_headers.iter().map(|header| (header.name.to_lowercase(), header.value.clone()));
    let headers: BTreeMap<_, _> = named.filter(|(name, _)| name != "set-cookie").collect();
    let (session, id, as_download) = (root.clone(), paused.request_id.clone(), pdf_as_download(paused, &headers));
    let pass_on = move || match as_download {
        Some(changed) => session.send(changed),
        None => session.send(fetch::ContinueRequestParams::new(id)),
    };
    let response = paused.response_status_code.map(|status| Response {
        status,
        url: paused.request.url.clone(),
        headers,
        body: Default::default(),
    });
    match response.as_ref().filter(|response| keeps_body && fits_in_memory(response)) {
        Some(response) => {
            let (body, asked) =
                (response.body.clone(), root.call(fetch::GetResponseBodyParams::new(paused.request_id.clone())));
            tokio::spawn(async move {
                let decode = |answer: fetch::GetResponseBodyReturns| {
                    if answer.base64_encoded {
                        BASE64_STANDARD.decode(answer.body).ok()
                    } else {
                        Some(answer.body.into())
                    }
                };
                if let Some(bytes) = asked.await.ok().and_then(decode) {
                    body.get_or_init(|| bytes.into());
                }
                pass_on();
            });
        }
        None => pass_on(),
    }
    response
}

/// One of unknown length does if the browser would hold all of it anyway.
fn fits_in_memory(response: &Response) -> bool {
    let header = |name: &str| response.headers.get(name).map_or("", String::as_str);
    let kind = header("content-type");
    let is_shown = ["html", "json", "xml", "text/plain", "image/"].iter().any(|part| kind.contains(part))
        && !header("content-disposition").starts_with("attachment");
    response.status == 200 && header("content-length").parse().map_or(is_shown, |length: u64| length <= LARGEST_BODY)
}

/// A full browser would show a PDF in a viewer that no locator reaches.
fn pdf_as_download(
    paused: &PausedRequest,
    headers: &BTreeMap<String, String>,
) -> Option<fetch::ContinueResponseParams> {
    headers.get("content-type").filter(|kind| kind.starts_with("application/pdf"))?;
    let name = headers.get("content-disposition").and_then(|value| value.find(';').map(|at| &value[at..]));
    let others =
        paused.response_headers.iter().filter(|header| !header.name.eq_ignore_ascii_case("content-disposition"));
    let attachment = HeaderEntry::new("Content-Disposition", format!("attachment{}", name.unwrap_or_default()));
    Some(fetch::ContinueResponseParams {
        response_code: paused.response_status_code.map(i64::from),
        response_headers: Some(others.cloned().chain([attachment]).collect()),
        ..fetch::ContinueResponseParams::new(paused.request_id.clone())
    })
}

fn skipped_types(setup: &Setup) -> &'static [ResourceType] {
    match setup.skipped {
        SkippedResources::None => &[],
        SkippedResources::MediaAndFonts => &[ResourceType::Media, ResourceType::Font],
        SkippedResources::PicturesToo => &[ResourceType::Media, ResourceType::Font, ResourceType::Image],
    }
}

/// Has a tab or a frame pause the requests that `pass_request` must see.
pub fn intercept(setup: &Setup, session: &Session) {
    let (options, skipped) = (&setup.options, skipped_types(setup));
    if !options.headers.is_empty() || options.http_auth.is_some() || options.proxy_auth.is_some() || setup.sees_requests
    {
        session.send(fetch::EnableParams { patterns: None, handle_auth_requests: Some(true) });
    } else if !skipped.is_empty() {
        let pattern =
            |kind: &ResourceType| fetch::RequestPattern { resource_type: Some(kind.clone()), ..Default::default() };
        session.send(fetch::EnableParams {
            patterns: Some(skipped.iter().map(pattern).collect()),
            handle_auth_requests: None,
        });
    }
}

/// A task's extra headers can be tokens, so a page's third parties do not get them.
pub fn pass_request(model: &mut Model, session: &Session, paused: &PausedRequest) {
    if skipped_types(&model.setup).iter().any(|kind| kind.as_ref() == paused.resource_type) {
        return session.send(fetch::FailRequestParams::new(paused.request_id.clone(), ErrorReason::Aborted));
    }
    let extra = &model.setup.options.headers;
    let mut request = fetch::ContinueRequestParams::new(paused.request_id.clone());
    if !extra.is_empty() && guard::admit_host(&model.setup.grants, &paused.request.url).is_ok() {
        let kept =
            paused.request.headers.iter().filter(|(name, _)| !extra.keys().any(|key| key.eq_ignore_ascii_case(name)));
        request.headers = Some(kept.chain(extra).map(|(name, value)| HeaderEntry::new(name, value)).collect());
    }
    if !model.setup.sees_requests {
        return session.send(request);
    }
    let page = model.frames.get(&paused.frame_id).and_then(|frame| Host::of(&frame.url.parse().ok()?)).map(Host::site);
    let is_sites =
        |url: &Url| model.setup.grants.covers_host(url) || page.as_ref().is_some_and(|site| site.covers(url));
    let is_own = Url::parse(&paused.request.url).is_ok_and(|url| is_sites(&url));
    model.hold.screen(paused, is_own, session, request);
}

/// Answers a challenge once, and only one from the secret's own site.
pub fn authenticate(model: &mut Model, session: &Session, request: &str, from_proxy: bool, origin: &str) {
    let credentials = &model.setup.credentials;
    let pair = if from_proxy {
        credentials.proxy.as_ref().map(|(user, password)| (user, password))
    } else {
        let own_site = credentials
            .site
            .as_ref()
            .filter(|(_, secret)| Url::parse(origin).is_ok_and(|url| secret.site.covers(&url)));
        own_site.map(|(user, secret)| (user, &secret.value))
    };
    let response = match pair {
        Some((user, password)) if model.answered_challenges.insert(format!("{request} {from_proxy}")) => {
            AuthChallengeResponse {
                response: Answer::ProvideCredentials,
                username: Some(user.clone()),
                password: Some(password.expose().into()),
            }
        }
        _ => AuthChallengeResponse::new(if model.setup.in_window { Answer::Default } else { Answer::CancelAuth }),
    };
    session.send(fetch::ContinueWithAuthParams::new(request.to_owned(), response));
}
