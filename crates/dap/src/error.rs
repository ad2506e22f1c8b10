//! Why a request failed.

/// A sentence for the user.
#[derive(Debug)]
pub struct Refusal(pub String);

impl<E: std::error::Error> From<E> for Refusal {
    fn from(error: E) -> Refusal {
        Refusal(lanedb_engine::plain_words(error))
    }
}

pub type Result<T = (), E = Refusal> = std::result::Result<T, E>;

pub fn refusal(sentence: impl Into<String>) -> Refusal {
    Refusal(sentence.into())
}
