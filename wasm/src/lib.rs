//! The core for a Web Worker: files in memory, JSON in and JSON out.
//!
//! The worker puts a project's files into a [`BrowserEngine`], and runs one request at a time:
//!
//! 1. [`BrowserEngine::start`] runs the request until it has a message for Python.
//! 2. [`BrowserEngine::resume`] takes Python's reply and runs on, until the message is `exit`.
//! 3. [`BrowserEngine::response`] gives the response, and [`BrowserEngine::changes`] the files that
//!    it changed.

mod browser;
mod callbacks;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::sync::Arc;

use browser::{Browser, Exchange};
pub use callbacks::{Caller, Listener, Switch};
use lakeloom_core::host::{Location, Locator};
use lakeloom_core::protocol::Sessions;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, oneshot};
use url::Url;
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

/// The message that tells Python that the request is over.
const EXIT: &str = r#"{"type":"exit"}"#;

/// A request under way, which has the sessions until it gives them back with its response.
type Request = Pin<Box<dyn Future<Output = (String, Sessions)>>>;

/// One project. Its files, the lakehouse among them, are all of its state that outlasts it.
#[wasm_bindgen]
pub struct BrowserEngine {
    /// The runtime that DataFusion needs even on one thread, because it spawns tasks.
    runtime: Runtime,
    host: Arc<Browser>,
    project: Location,
    /// The tag of each file as the caller knows it.
    known_tags: HashMap<String, Option<String>>,
    /// The request under way. It rests whenever it is Python's turn, because `block_on` cannot
    /// nest.
    request: Option<Request>,
    sessions: Sessions,
    /// The messages that the request has for Python.
    exchanges: mpsc::UnboundedReceiver<Exchange>,
    /// Where Python's next reply goes.
    reply_to: Option<oneshot::Sender<String>>,
    /// The response of the last request, until it is taken.
    response: String,
}

#[wasm_bindgen]
impl BrowserEngine {
    /// A project without files.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Result<BrowserEngine, JsError> {
        console_error_panic_hook::set_once();
        let (sender, exchanges) = mpsc::unbounded_channel();
        let host = Arc::new(Browser::new(sender));
        let project = host.locate(&Url::parse("file:///project")?)?;
        Ok(Self {
            runtime: Builder::new_current_thread().build()?,
            host,
            project,
            known_tags: HashMap::new(),
            request: None,
            sessions: Sessions::default(),
            exchanges,
            reply_to: None,
            response: String::new(),
        })
    }

    /// Writes a file. That does not count among the `changes`.
    pub fn put(&mut self, path: &str, bytes: Vec<u8>) -> Result<(), JsError> {
        let file = self.project.join(path)?;
        self.runtime.block_on(file.write(bytes))?;
        let metadata = self.runtime.block_on(file.metadata())?;
        let tag = metadata.and_then(|metadata| metadata.e_tag);
        self.known_tags.insert(path.to_owned(), tag);
        Ok(())
    }

    /// Reads a file.
    pub fn get(&self, path: &str) -> Result<Vec<u8>, JsError> {
        let file = self.project.join(path)?;
        Ok(self.runtime.block_on(file.read())?.into())
    }

    /// Deletes a file. That does not count among the `changes`.
    pub fn remove(&mut self, path: &str) -> Result<(), JsError> {
        self.known_tags.remove(path);
        let file = self.project.join(path)?;
        Ok(self.runtime.block_on(file.delete())?)
    }

    /// The files that requests have `written` and `removed` since the last call, as JSON.
    pub fn changes(&mut self) -> Result<String, JsError> {
        let mut tags = HashMap::new();
        for file in self.runtime.block_on(self.project.list())? {
            if let Some(path) = self.project.relative(&file.location) {
                tags.insert(path.to_owned(), file.e_tag);
            }
        }
        let before = std::mem::replace(&mut self.known_tags, tags);
        let now = &self.known_tags;
        let is_written = |path: &&String| before.get(*path) != now.get(*path);
        let is_removed = |path: &&String| !now.contains_key(*path);
        let written: Vec<_> = now.keys().filter(is_written).collect();
        let removed: Vec<_> = before.keys().filter(is_removed).collect();
        Ok(serde_json::json!({"written": written, "removed": removed}).to_string())
    }

    /// Starts a request, and gives the first message for Python, or `exit` once there is a
    /// response.
    pub fn start(
        &mut self,
        json: String,
        on_event: Listener,
        on_call: Caller,
        is_interrupted: Switch,
    ) -> String {
        callbacks::set(on_event, on_call, is_interrupted);
        let host = Arc::clone(&self.host);
        let project = self.project.clone();
        let observer = Arc::new(callbacks::announce);
        let mut sessions = std::mem::take(&mut self.sessions);
        let request = async move {
            let response = sessions.respond(host, project, &json, observer).await;
            (response, sessions)
        };
        self.request = Some(Box::pin(request));
        self.advance()
    }

    /// Takes Python's message, and gives the next one for it.
    pub fn resume(&mut self, json: String) -> String {
        if let Some(reply_to) = self.reply_to.take() {
            reply_to.send(json).ok();
        }
        self.advance()
    }

    /// Takes the response of the request that has ended.
    pub fn response(&mut self) -> String {
        std::mem::take(&mut self.response)
    }

    /// Runs the request until it ends or waits for Python, and gives the message for Python.
    fn advance(&mut self) -> String {
        let Some(mut request) = self.request.take() else {
            return EXIT.into();
        };
        let step = self.runtime.block_on(async {
            tokio::select! {
                biased;
                response = &mut request => ControlFlow::Break(response),
                Some(exchange) = self.exchanges.recv() => ControlFlow::Continue(exchange),
            }
        });
        match step {
            ControlFlow::Break((response, sessions)) => {
                self.sessions = sessions;
                self.response = response;
                EXIT.into()
            }
            ControlFlow::Continue(Exchange { message, reply_to }) => {
                self.request = Some(request);
                self.reply_to = Some(reply_to);
                message
            }
        }
    }
}
