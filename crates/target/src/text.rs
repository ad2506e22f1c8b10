//! Text that comes from outside: people's files, and the system's errors.

use std::fmt::Display;

/// The text of a user's file, which is UTF-8 unless a byte-order mark says UTF-16. Every line ending becomes `\n`.
pub fn saved_text(bytes: &[u8]) -> String {
    // `iconv` puts its own mark before the one that a file already has.
    encoding_rs::UTF_8.decode(bytes).0.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// An error's message, less the `(os error 13)` that Rust puts after the system's own words.
pub fn plain_words(error: impl Display) -> String {
    let message = error.to_string();
    let mut pieces = message.split(" (os error ");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + piece.split_once(')').map_or(piece, |(_, rest)| rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_ending_is_one_newline() {
        assert_eq!(saved_text(b"\xef\xbb\xbfa\r\n\rb\n"), "a\n\nb\n");
        assert_eq!(saved_text(b"\xfe\xff\0a\0\r\0\n"), "a\n");
        assert_eq!(saved_text(b"\xff\xfe\xe9\0\n\0"), "é\n");
    }

    #[test]
    fn error_numbers_are_left_out() {
        let denied = std::io::Error::from_raw_os_error(13);
        assert_eq!(plain_words(format_args!("a (b): {denied}.")), "a (b): Permission denied.");
    }
}
