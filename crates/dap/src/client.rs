//! Sending to the editor.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use dapts::{IEvent, OutputEvent, OutputEventCategory, Request, Response, event};
use lanedb_session::Result;
use serde_json::{Value as Json, json};

use crate::framing::write_message;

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
        let mut response = json!(match outcome {
            Ok(body) => Response::new(request.seq, true, None, Some(body).filter(|body| !body.is_null())),
            Err(error) => Response::new(request.seq, false, Some(error.to_string()), Some(json!({}))),
        });
        response["command"] = json!(request.command);
        self.send("response", response);
    }

    /// Asks something of the editor. Only a refusal comes back, as a line in the console.
    pub fn request(&self, command: &str, arguments: Json) {
        self.send("request", json!({"command": command, "arguments": arguments}));
    }

    pub fn event(&self, event: dapts::Event) {
        self.send("event", json!(event));
    }

    pub fn output(&self, category: OutputEventCategory, output: String) {
        self.event(event_of::<event::Output>(OutputEvent {
            category: Some(category),
            output,
            ..OutputEvent::default()
        }));
    }

    fn send(&self, kind: &str, mut message: Json) {
        let mut channel = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        channel.sent += 1;
        (message["seq"], message["type"]) = (json!(channel.sent), json!(kind));
        // The inbox sees that the output has closed, and ends the session.
        let _ = write_message(&mut channel.output, &message);
    }
}

/// An event, which gets its sequence number when it is sent.
pub fn event_of<E: IEvent>(body: E::Body) -> dapts::Event {
    dapts::Event::new(0, E::EVENT.to_owned(), body)
}
