//! Text that comes from outside: people's files, and the system's errors.

use std::fmt::Display;

/// The text of a file, however an editor saved it, with no byte-order mark and `\n` after each line. Windows tools save
/// UTF-16, with such a mark.
pub fn saved_text(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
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
    }

    #[test]
    fn error_numbers_are_left_out() {
        let denied = std::io::Error::from_raw_os_error(13);
        assert_eq!(plain_words(format_args!("a (b): {denied}.")), "a (b): Permission denied.");
    }
}
