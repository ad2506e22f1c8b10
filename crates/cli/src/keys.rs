//! Turns a terminal's bytes into keys.

/// A key. Home and End are given as the Emacs keys that do the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Character(char),
    Control(char),
    Meta(char),
    Enter,
    Delete,
    Arrow(Direction),
    /// Page Down is 1, and Page Up -1.
    Page(isize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

/// No key's sequence is longer, so the bytes are noise.
const LONGEST: usize = 16;

#[derive(Default)]
pub struct Keys {
    pending: Vec<u8>,
}

impl Keys {
    /// The key that `byte` completes, if any. A sequence that means nothing here is dropped.
    pub fn feed(&mut self, byte: u8) -> Option<Key> {
        self.pending.push(byte);
        let key = match &self.pending[..] {
            bytes if bytes.len() > LONGEST => None,
            [0x1b] | [0x1b, b'[' | b'O'] | [0x1b, b'[', .., 0x20..0x40] => return None,
            [0x1b, b'[' | b'O', sequence @ ..] => special(sequence),
            &[0x1b, byte] => Some(Key::Meta(byte.into())),
            [b'\r' | b'\n'] => Some(Key::Enter),
            [0x7f] => Some(Key::Control('h')),
            &[byte @ ..0x20] => Some(Key::Control((byte | 0x60).into())),
            bytes => match std::str::from_utf8(bytes) {
                Ok(text) => text.chars().next().map(Key::Character),
                Err(error) if error.error_len().is_none() => return None,
                Err(_) => None,
            },
        };
        self.pending.clear();
        key
    }
}

fn special(sequence: &[u8]) -> Option<Key> {
    Some(match sequence {
        b"A" => Key::Arrow(Direction::Up),
        b"B" => Key::Arrow(Direction::Down),
        b"C" => Key::Arrow(Direction::Right),
        b"D" => Key::Arrow(Direction::Left),
        b"H" | b"1~" | b"7~" => Key::Control('a'),
        b"F" | b"4~" | b"8~" => Key::Control('e'),
        b"5~" => Key::Page(-1),
        b"6~" => Key::Page(1),
        b"3~" => Key::Delete,
        b"1;5C" | b"1;3C" => Key::Meta('f'),
        b"1;5D" | b"1;3D" => Key::Meta('b'),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_become_keys_and_noise_is_dropped() {
        let mut keys = Keys::default();
        let read: Vec<Key> =
            "é\x1b[A\x1b[200~\x1b[1;5D\x17\r".bytes().chain([0xff]).filter_map(|byte| keys.feed(byte)).collect();
        assert_eq!(
            read,
            [Key::Character('é'), Key::Arrow(Direction::Up), Key::Meta('b'), Key::Control('w'), Key::Enter]
        );
    }
}
