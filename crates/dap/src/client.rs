//! Sending to the editor.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value as Json, json};

use crate::error::{Refusal, Result};
use crate::framing::{Request, write_message};

/// The editor, for any thread to send to.
#[derive(Clone)]
pub struct Client(Arc<Mutex<Channel>>);

struct Channel {
    output: Box<dyn Write + Send>,
    sent: u64,
}

impl Client {
    pub fn new(output: impl Write + Send + 'static) -> Client {
        Client(Arc::new(Mutex::new(Channel { output: Box::new(output), sent: 0 })))
    }

    pub fn respond(&self, request: &Request, outcome: Result<Json>) {
        let mut response = match outcome {
            Ok(body) => json!({"success": true, "body": body}),
            Err(Refusal(message)) => json!({"success": false, "message": message, "body": {}}),
        };
        (response["request_seq"], response["command"]) = (json!(request.seq), json!(request.command));
        self.send("response", response);
    }

    pub fn event(&self, name: &str, body: Json) {
        self.send("event", json!({"event": name, "body": body}));
    }

    fn send(&self, kind: &str, mut message: Json) {
        let mut channel = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        channel.sent += 1;
        (message["seq"], message["type"]) = (json!(channel.sent), json!(kind));
        drop_nulls(&mut message);
        // An editor that has gone has closed its requests too, which ends the session.
        let _ = write_message(&mut channel.output, &message);
    }
}

/// The protocol leaves out what is absent, and strict clients refuse a null. `dataId` is its one exception.
fn drop_nulls(json: &mut Json) {
    match json {
        Json::Object(fields) => {
            fields.retain(|name, field| !field.is_null() || name == "dataId");
            fields.values_mut().for_each(drop_nulls);
        }
        Json::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
