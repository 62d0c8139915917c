//! The JavaScript functions that a request calls while it runs.

use std::cell::RefCell;

use lakeloom_core::report::Event;
use wasm_bindgen::prelude::{JsValue, wasm_bindgen};

#[wasm_bindgen]
extern "C" {
    /// A function that is told of each event, as JSON.
    #[wasm_bindgen(typescript_type = "(event: string) => void")]
    pub type Listener;

    #[wasm_bindgen(method)]
    fn call(this: &Listener, context: &JsValue, event: &str);

    /// A function that hands Python a message, and returns its reply.
    #[wasm_bindgen(typescript_type = "(order: string) => string")]
    pub type Caller;

    #[wasm_bindgen(method, catch)]
    fn call(this: &Caller, context: &JsValue, order: &str) -> Result<String, JsValue>;

    /// A function that says whether the user has asked to stop.
    #[wasm_bindgen(typescript_type = "() => boolean")]
    pub type Switch;

    #[wasm_bindgen(method)]
    fn call(this: &Switch, context: &JsValue) -> bool;
}

/// The functions of the request under way.
struct Callbacks {
    on_event: Listener,
    on_call: Caller,
    is_interrupted: Switch,
}

thread_local! {
    /// The callbacks are kept here because a JavaScript function cannot be sent between threads,
    /// as an observer and an interpreter must be able to.
    static CALLBACKS: RefCell<Option<Callbacks>> = const { RefCell::new(None) };
}

pub(crate) fn set(on_event: Listener, on_call: Caller, is_interrupted: Switch) {
    CALLBACKS.set(Some(Callbacks {
        on_event,
        on_call,
        is_interrupted,
    }));
}

pub(crate) fn is_interrupted() -> bool {
    CALLBACKS.with_borrow(|callbacks| match callbacks {
        Some(callbacks) => callbacks.is_interrupted.call(&JsValue::NULL),
        None => false,
    })
}

/// Tells the listener of an event.
pub(crate) fn announce(event: Event) {
    let event = serde_json::json!(event).to_string();
    CALLBACKS.with_borrow(|callbacks| {
        if let Some(callbacks) = callbacks {
            callbacks.on_event.call(&JsValue::NULL, &event);
        }
    });
}

/// Python's reply to a message, unless the call throws.
pub(crate) fn call_python(message: &str) -> Option<String> {
    CALLBACKS.with_borrow(|callbacks| {
        let on_call = &callbacks.as_ref()?.on_call;
        on_call.call(&JsValue::NULL, message).ok()
    })
}
