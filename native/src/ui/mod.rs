//! `lakeloom ui`: the playground's page over the native engine. docs/guide/ui.md lists the routes.

mod files;
mod page;

use std::io::{Read, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;

use lakeloom_core::report::Event;
use lakeloom_core::{Options, protocol};
use lakeloom_sql::diagnostic::{Kind, Result};
use page::Page;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tiny_http::{Header, Method, Request, Response, ResponseBox};

use crate::machine::{self, Machine};
use crate::project_files::ProjectFiles;

const MAX_BODY_BYTES: usize = 256 << 20;
/// Where the page has the engine write a file to download.
const EXPORTS: &str = ".lakeloom-export";
const THREADS: usize = 8;

/// A status, and a sentence that gives the reason.
type Refusal = (u16, String);

pub(crate) struct Server {
    listener: tiny_http::Server,
    port: u16,
    token: String,
    page: Page,
    files: ProjectFiles,
    options: Options,
    /// Held by the request that the engine is working on.
    engine: Mutex<()>,
}

impl Server {
    pub(crate) fn bind(port: u16, files: ProjectFiles, options: Options) -> Result<Self> {
        let page = Page::find()?;
        let listener = tiny_http::Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Kind::Invalid
                .error(format!("port {port} cannot be used: {error}"))
                .help("without `--port`, a free one is taken")
        })?;
        let port = listener
            .server_addr()
            .to_ip()
            .map_or(port, |address| address.port());
        let token = uuid::Uuid::new_v4().simple().to_string();
        Ok(Self {
            listener,
            port,
            token,
            page,
            files,
            options,
            engine: Mutex::default(),
        })
    }

    /// A browser sends no server what follows `#`.
    pub(crate) fn address(&self) -> String {
        format!("http://127.0.0.1:{}/#token={}", self.port, self.token)
    }

    pub(crate) fn serve(&self) -> Result<()> {
        std::thread::scope(|scope| {
            for _ in 0..THREADS {
                scope.spawn(|| {
                    self.listener
                        .incoming_requests()
                        .for_each(|request| self.handle(request))
                });
            }
        });
        Ok(())
    }

    fn handle(&self, mut request: Request) {
        let path = request.url().split('?').next().unwrap_or_default();
        let path = percent_decode_str(path).decode_utf8_lossy().into_owned();
        let response = match (
            self.admit(&request, &path),
            request.method().clone(),
            path.as_str(),
        ) {
            (Err(refusal), ..) => Err(refusal),
            (_, Method::Post, "/api/request") => match self.call_in(&mut request) {
                Ok(call) => return self.stream(&call, request.into_writer()),
                Err(refusal) => Err(refusal),
            },
            (_, Method::Get, "/api/project") => {
                let name = self
                    .files
                    .folder
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy();
                let project = json!({"name": name, "files": self.files.list()}).to_string();
                Ok(with(
                    Response::from_string(project).boxed(),
                    "Content-Type",
                    "application/json",
                ))
            }
            _ if let Some(path) = path.strip_prefix("/api/files/") => self
                .file(path)
                .and_then(|file| files::answer(&mut request, &file)),
            (_, Method::Get, path) => self.page.answer(path),
            _ => Err((404, "there is no such route".into())),
        };
        let response = response.unwrap_or_else(|(status, why)| {
            Response::from_string(why).with_status_code(status).boxed()
        });
        let guards = [
            ("Content-Security-Policy", "frame-ancestors 'none'"),
            ("X-Content-Type-Options", "nosniff"),
            ("Cache-Control", "no-store"),
        ];
        request
            .respond(
                guards
                    .into_iter()
                    .fold(response, |response, (name, value)| {
                        with(response, name, value)
                    }),
            )
            .ok();
    }

    /// Another site's page can reach this port by its own name, or from its own origin. It cannot know the token.
    fn admit(&self, request: &Request, path: &str) -> Result<(), Refusal> {
        let own = ["127.0.0.1", "localhost"].map(|host| format!("{host}:{}", self.port));
        let host = header(request, "Host").filter(|host| own.iter().any(|own| own == host));
        if host.is_none_or(|host| {
            header(request, "Origin").is_some_and(|origin| origin != format!("http://{host}"))
        }) {
            return Err((403, "the request comes from another site".into()));
        }
        let token = header(request, "Authorization")
            .and_then(|it| it.strip_prefix("Bearer "))
            .unwrap_or_default();
        if path.starts_with("/api") && !bool::from(token.as_bytes().ct_eq(self.token.as_bytes())) {
            return Err((
                401,
                "open the address that `lakeloom ui` has printed, with its token".into(),
            ));
        }
        Ok(())
    }

    fn file(&self, path: &str) -> Result<std::path::PathBuf, Refusal> {
        self.files
            .find(path, EXPORTS)
            .ok_or_else(|| (403, format!("{path} is not among the project's own files")))
    }

    /// The engine's request, with the options that the server was started with.
    fn call_in(&self, request: &mut Request) -> Result<String, Refusal> {
        let call = serde_json::from_slice(&body(request)?)
            .ok()
            .filter(Value::is_object);
        let mut call = call.ok_or((400, "the request is not a JSON object".to_owned()))?;
        call["path"]
            .as_str()
            .map(|path| self.file(path))
            .transpose()?;
        let mut conf = json!(self.options.conf);
        call["conf"]
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| conf[key] = value.clone());
        call["conf"] = conf;
        if call["now"].is_null() {
            call["now"] = json!(self.options.now);
        }
        Ok(call.to_string())
    }

    /// Written by hand, because the library would hold events back until it has a chunk of them.
    fn stream(&self, call: &str, output: Box<dyn Write + Send>) {
        let output = Mutex::new(output);
        let send = Arc::new(move |text: &str| {
            let mut output = output.lock();
            output
                .write_all(text.as_bytes())
                .and_then(|()| output.flush())
                .ok();
        });
        send(
            "HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\nTransfer-Encoding: chunked\r\n\r\n",
        );
        let chunk = |line: String| format!("{:x}\r\n{line}\n\r\n", line.len() + 1);
        let events = send.clone();
        let observer =
            Arc::new(move |event: Event| events(&chunk(json!({"event": event}).to_string())));
        let (_turn, machine) = (self.engine.lock(), Arc::new(Machine::default()));
        let response = machine.folder(&self.files.folder).and_then(|folder| {
            machine::block_on(|| protocol::respond(machine.clone(), folder, call, observer))
        });
        let response = response.unwrap_or_else(|error| {
            json!({"answer": null, "diagnostics": [protocol::diagnostic(&error)]}).to_string()
        });
        send(&(chunk(format!(r#"{{"response":{response}}}"#)) + "0\r\n\r\n"));
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request
        .headers()
        .iter()
        .find(|header| header.field.equiv(name))
        .map(|header| header.value.as_str())
}

fn with(response: ResponseBox, name: &str, value: &str) -> ResponseBox {
    Header::from_bytes(name, value)
        .into_iter()
        .fold(response, Response::with_header)
}

fn body(request: &mut Request) -> Result<Vec<u8>, Refusal> {
    let (mut bytes, declared) = (Vec::new(), request.body_length().unwrap_or(0));
    if declared <= MAX_BODY_BYTES {
        let mut reader = request.as_reader().take(MAX_BODY_BYTES as u64 + 1);
        reader
            .read_to_end(&mut bytes)
            .map_err(|error| (400, error.to_string()))?;
    }
    match bytes.len() {
        length if length.max(declared) > MAX_BODY_BYTES => Err((
            413,
            format!("that is more than {} MB", MAX_BODY_BYTES >> 20),
        )),
        length if length < declared => Err((400, "the request was cut off".into())),
        _ => Ok(bytes),
    }
}
