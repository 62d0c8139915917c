//! The core for a Web Worker: files in memory, JSON in and JSON out.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use lakeloom_core::host::{Host, Interpreter, Location, Locator};
use lakeloom_core::protocol;
use lakeloom_core::report::Event;
use lakeloom_core::table_log::{Journal, TableStore};
use lakeloom_sql::diagnostic::{Kind, Result};
use lakeloom_sql::secrets::Secrets;
use object_store::memory::InMemory;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, oneshot};
use url::Url;
use wasm_bindgen::prelude::*;

const EXIT: &str = r#"{"type":"exit"}"#;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "(event: string) => void")]
    pub type Listener;

    #[wasm_bindgen(method)]
    fn call(this: &Listener, context: &JsValue, event: &str);

    #[wasm_bindgen(typescript_type = "(order: string) => string")]
    pub type Caller;

    #[wasm_bindgen(method, catch)]
    fn call(this: &Caller, context: &JsValue, order: &str) -> Result<String, JsValue>;
}

thread_local! {
    /// A JavaScript function cannot be sent between threads, as an observer and an interpreter must be able to.
    static CALLBACKS: RefCell<Option<(Listener, Caller)>> = const { RefCell::new(None) };
}

/// A message for Python, and where its reply goes.
type Turn = (String, oneshot::Sender<String>);

#[derive(Clone)]
struct Browser {
    files: Arc<InMemory>,
    turns: mpsc::UnboundedSender<Turn>,
}

#[async_trait]
impl Interpreter for Browser {
    async fn exchange(&self, message: String) -> Result<String> {
        let (sender, reply) = oneshot::channel();
        self.turns.send((message, sender)).ok();
        reply
            .await
            .map_err(|_| Kind::Python.error("Python has stopped"))
    }

    fn call(&self, message: String) -> Result<String> {
        let reply = CALLBACKS
            .with_borrow(|callbacks| callbacks.as_ref()?.1.call(&JsValue::NULL, &message).ok());
        reply.ok_or_else(|| Kind::Python.error("Python has stopped"))
    }
}

impl Locator for Browser {
    fn locate(&self, url: &Url) -> Result<Location> {
        match url.scheme() {
            "file" => Location::new(self.files.clone(), url),
            scheme => Err(Kind::Unsupported.error(format!("a browser cannot reach {scheme}://"))),
        }
    }
}

impl Host for Browser {
    fn tables(&self) -> Arc<dyn TableStore> {
        Arc::new(Journal)
    }

    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }

    fn parallelism(&self) -> usize {
        1
    }

    fn can_spill(&self) -> bool {
        false
    }

    fn python(&self, _: &Location, _: &Secrets) -> Result<Box<dyn Interpreter>> {
        Ok(Box::new(self.clone()))
    }
}

/// One project. Its files, the lakehouse among them, are all of its state.
#[wasm_bindgen]
pub struct Engine {
    /// DataFusion spawns tasks, so it needs a runtime even on one thread.
    runtime: Runtime,
    host: Arc<Browser>,
    project: Location,
    /// The tag of each file as the caller knows it.
    known: HashMap<String, Option<String>>,
    /// The request under way. It rests whenever it is Python's turn, because `block_on` cannot nest.
    request: Option<Pin<Box<dyn Future<Output = String>>>>,
    turns: mpsc::UnboundedReceiver<Turn>,
    reply: Option<oneshot::Sender<String>>,
    response: String,
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Result<Engine, JsError> {
        console_error_panic_hook::set_once();
        let (sender, turns) = mpsc::unbounded_channel();
        let host = Arc::new(Browser {
            files: Arc::new(InMemory::new()),
            turns: sender,
        });
        let project = host.locate(&Url::parse("file:///project")?)?;
        Ok(Self {
            runtime: Builder::new_current_thread().build()?,
            host,
            project,
            known: HashMap::new(),
            request: None,
            turns,
            reply: None,
            response: String::new(),
        })
    }

    pub fn put(&mut self, path: &str, bytes: Vec<u8>) -> Result<(), JsError> {
        let file = self.project.join(path)?;
        self.runtime.block_on(file.write(bytes))?;
        self.known.insert(
            path.to_owned(),
            self.runtime
                .block_on(file.metadata())?
                .and_then(|file| file.e_tag),
        );
        Ok(())
    }

    pub fn get(&self, path: &str) -> Result<Vec<u8>, JsError> {
        Ok(self
            .runtime
            .block_on(self.project.join(path)?.read())?
            .into())
    }

    pub fn remove(&mut self, path: &str) -> Result<(), JsError> {
        self.known.remove(path);
        Ok(self.runtime.block_on(self.project.join(path)?.delete())?)
    }

    /// The files that requests have `written` and `removed` since the last call, as JSON.
    pub fn changes(&mut self) -> Result<String, JsError> {
        let files = self.runtime.block_on(self.project.list())?;
        let present = files.iter().filter_map(|file| {
            Some((
                self.project.relative(&file.location)?.to_owned(),
                file.e_tag.clone(),
            ))
        });
        let before = std::mem::replace(&mut self.known, present.collect());
        let written: Vec<_> = self
            .known
            .iter()
            .filter(|(path, tag)| before.get(*path) != Some(tag))
            .map(|(path, _)| path)
            .collect();
        let removed: Vec<_> = before
            .keys()
            .filter(|path| !self.known.contains_key(*path))
            .collect();
        Ok(serde_json::json!({"written": written, "removed": removed}).to_string())
    }

    /// Starts a request, and gives the first message for Python, or `exit` once there is a response.
    pub fn start(&mut self, json: String, on_event: Listener, on_call: Caller) -> String {
        CALLBACKS.set(Some((on_event, on_call)));
        let observer = |event: Event| {
            let event = serde_json::json!(event).to_string();
            CALLBACKS.with_borrow(|callbacks| {
                callbacks
                    .iter()
                    .for_each(|(on_event, _)| on_event.call(&JsValue::NULL, &event))
            });
        };
        let (host, project) = (self.host.clone(), self.project.clone());
        self.request = Some(Box::pin(async move {
            protocol::respond(host, project, &json, Arc::new(observer)).await
        }));
        self.advance()
    }

    /// Takes Python's message, and gives the next one for it.
    pub fn resume(&mut self, json: String) -> String {
        self.reply.take().map(|reply| reply.send(json));
        self.advance()
    }

    pub fn response(&mut self) -> String {
        std::mem::take(&mut self.response)
    }

    fn advance(&mut self) -> String {
        let Some(mut request) = self.request.take() else {
            return EXIT.into();
        };
        let step = self.runtime.block_on(async {
            tokio::select! {
                biased;
                response = &mut request => ControlFlow::Break(response),
                Some(turn) = self.turns.recv() => ControlFlow::Continue(turn),
            }
        });
        match step {
            ControlFlow::Break(response) => {
                self.response = response;
                EXIT.into()
            }
            ControlFlow::Continue((message, reply)) => {
                (self.request, self.reply) = (Some(request), Some(reply));
                message
            }
        }
    }
}
