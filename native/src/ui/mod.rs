//! `lakeloom ui`: the playground's page over the native engine. docs/guide/ui.md lists the routes.
//!
//! The server gives out the [`page`] and the project's [`files`]. It passes each call of the page
//! on to the engine, and sends back the events and the response as [`lines`].

mod files;
mod http;
mod lines;
mod page;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use http::{Refusal, body, header, with_header};
use lakeloom_core::Options;
use lakeloom_core::protocol::{Sessions, ShownDiagnostic};
use lakeloom_core::report::{Event, Observer};
use lakeloom_sql::diagnostic::{Kind, Result};
use lines::LineStream;
use page::Page;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tiny_http::{Method, Request, Response, ResponseBox};

use crate::interrupt::Interrupt;
use crate::machine::{self, Machine};
use crate::project_files::ProjectFiles;

/// The folder where the page has the engine write a file to download.
const EXPORTS: &str = ".lakeloom-export";
const THREADS: usize = 8;
/// The headers that keep a browser from framing, sniffing or storing a response.
const GUARD_HEADERS: [(&str, &str); 3] = [
    ("Content-Security-Policy", "frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
];

/// The server of one project, which listens on this machine only.
pub(crate) struct Server {
    listener: tiny_http::Server,
    port: u16,
    /// The secret that each request to `/api` must show.
    token: String,
    page: Page,
    files: ProjectFiles,
    options: Options,
    /// The page's sessions, which the request that the engine is working on has locked.
    sessions: Mutex<Sessions>,
    interrupt: Interrupt,
}

/// How a request is answered.
enum HttpReply {
    /// With a response that is ready.
    Whole(ResponseBox),
    /// With what the engine makes of this call, as it comes.
    FromEngine(String),
}

impl Server {
    /// Takes the port, or a free one if that is 0.
    pub(crate) fn bind(port: u16, files: ProjectFiles, options: Options) -> Result<Self> {
        let page = Page::find()?;
        let listener = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            let error = Kind::Invalid.error(format!("port {port} cannot be used: {error}"));
            error.help("without `--port`, a free one is taken")
        })?;
        let port = match listener.server_addr().to_ip() {
            Some(address) => address.port(),
            None => port,
        };
        Ok(Self {
            listener,
            port,
            token: uuid::Uuid::new_v4().simple().to_string(),
            page,
            files,
            options,
            sessions: Mutex::default(),
            interrupt: Interrupt::default(),
        })
    }

    /// The address for the user to open. A browser sends no server what follows `#`.
    pub(crate) fn address(&self) -> String {
        format!("http://127.0.0.1:{}/#token={}", self.port, self.token)
    }

    /// Answers requests until the process ends.
    pub(crate) fn serve(&self) {
        std::thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| {
                    for request in self.listener.incoming_requests() {
                        self.handle(request);
                    }
                });
            }
        });
    }

    fn handle(&self, mut request: Request) {
        let mut response = match self.route(&mut request) {
            Ok(HttpReply::FromEngine(call)) => return self.stream(&call, request),
            Ok(HttpReply::Whole(response)) => response,
            Err(refusal) => refusal.into_response(),
        };
        for (name, value) in GUARD_HEADERS {
            response = with_header(response, name, value);
        }
        request.respond(response).ok();
    }

    fn route(&self, request: &mut Request) -> Result<HttpReply, Refusal> {
        let path = request.url().split('?').next().unwrap_or_default();
        let path = percent_decode_str(path).decode_utf8_lossy().into_owned();
        self.admit(request, &path)?;
        if let Some(path) = path.strip_prefix("/api/files/") {
            return files::answer(request, &self.file(path)?).map(HttpReply::Whole);
        }
        match (request.method(), path.as_str()) {
            (Method::Post, "/api/request") => self.call_in(request).map(HttpReply::FromEngine),
            (Method::Post, "/api/interrupt") => {
                self.interrupt.request();
                Ok(HttpReply::Whole(Response::empty(204).boxed()))
            }
            (Method::Get, "/api/project") => Ok(HttpReply::Whole(self.describe_project())),
            (Method::Get, path) => self.page.answer(path).map(HttpReply::Whole),
            _ => Err(Refusal::new(404, "there is no such route")),
        }
    }

    /// Refuses a request that is not the page's own. Another site's page can reach this port by
    /// its own name, or from its own origin. It cannot know the token.
    fn admit(&self, request: &Request, path: &str) -> Result<(), Refusal> {
        if !self.is_from_own_site(request) {
            return Err(Refusal::new(403, "the request comes from another site"));
        }
        if path.starts_with("/api") && !self.has_token(request) {
            let reason = "open the address that `lakeloom ui` has printed, with its token";
            return Err(Refusal::new(401, reason));
        }
        Ok(())
    }

    fn is_from_own_site(&self, request: &Request) -> bool {
        let Some(host) = header(request, "Host") else {
            return false;
        };
        let own_hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        let origin = header(request, "Origin");
        own_hosts.iter().any(|own| own == host)
            && origin.is_none_or(|origin| origin == format!("http://{host}"))
    }

    fn has_token(&self, request: &Request) -> bool {
        let authorization = header(request, "Authorization").unwrap_or_default();
        let token = authorization.strip_prefix("Bearer ").unwrap_or_default();
        token.as_bytes().ct_eq(self.token.as_bytes()).into()
    }

    /// The place on disk of a path that the page may use.
    fn file(&self, path: &str) -> Result<PathBuf, Refusal> {
        let refusal = || Refusal::new(403, format!("{path} is not among the project's own files"));
        self.files.find(path, EXPORTS).ok_or_else(refusal)
    }

    /// The project's name and its files, as JSON.
    fn describe_project(&self) -> ResponseBox {
        let name = self.files.folder.file_name().unwrap_or_default();
        let project = json!({"name": name.to_string_lossy(), "files": self.files.list()});
        let response = Response::from_string(project.to_string()).boxed();
        with_header(response, "Content-Type", "application/json")
    }

    /// The call for the engine in a request, with the options that the server was started with.
    fn call_in(&self, request: &mut Request) -> Result<String, Refusal> {
        let Ok(mut call @ Value::Object(_)) = serde_json::from_slice(&body(request)?) else {
            return Err(Refusal::new(400, "the request is not a JSON object"));
        };
        if let Some(path) = call["path"].as_str() {
            self.file(path)?;
        }
        let mut conf = json!(self.options.conf);
        if let Some(overrides) = call["conf"].as_object() {
            for (key, value) in overrides {
                conf[key] = value.clone();
            }
        }
        call["conf"] = conf;
        if call["now"].is_null() {
            call["now"] = json!(self.options.now);
        }
        Ok(call.to_string())
    }

    /// Has the engine work on a call, once it is free, and sends each event and then the response.
    fn stream(&self, call: &str, request: Request) {
        let lines = Arc::new(LineStream::begin(request.into_writer()));
        let events = Arc::clone(&lines);
        let observer = move |event: Event| events.send(&json!({"event": event}).to_string());

        let response = self
            .respond(call, Arc::new(observer))
            .unwrap_or_else(|error| {
                json!({"answer": null, "diagnostics": ShownDiagnostic::all(&[*error])}).to_string()
            });
        lines.end_with(&format!(r#"{{"response":{response}}}"#));
    }

    fn respond(&self, call: &str, observer: Observer) -> Result<String> {
        let sessions = &mut *self.sessions.lock();
        self.interrupt.clear();
        let mut machine = Machine::default();
        machine.interrupt = self.interrupt.clone();
        let folder = machine.folder(&self.files.folder)?;
        machine::block_on(|| sessions.respond(Arc::new(machine), folder, call, observer))
    }
}
