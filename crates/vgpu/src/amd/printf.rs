//! Formats a device's `printf`, which arrives as 8-byte words: the format, then each argument, with strings inline.

use std::ffi::{CString, c_char, c_int};

use nix::libc;

/// The widest field and the longest precision that are honoured.
const WIDEST: i64 = 1 << 16;
/// Formatting stops after this many bytes.
const LONGEST: usize = 16 << 20;

/// The text of a message. It ends early, as ROCm's does, where the arguments run out.
pub(super) fn format(words: &[u64]) -> Vec<u8> {
    let mut arguments = Arguments(words);
    let format = arguments.string().unwrap_or_default();
    let (mut rest, mut text) = (format.as_bytes(), Vec::new());
    while let Some(&byte) = rest.split_off_first()
        && text.len() < LONGEST
    {
        if byte != b'%' {
            text.push(byte);
        } else if let Some(converted) = convert(&mut rest, &mut arguments) {
            text.extend(converted);
        } else {
            break;
        }
    }
    text
}

struct Arguments<'a>(&'a [u64]);

impl Arguments<'_> {
    fn word(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    fn string(&mut self) -> Option<CString> {
        self.0.first()?;
        let bytes: Vec<u8> = self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        self.0 = self.0.get(bytes.len() / 8 + 1..).unwrap_or_default();
        CString::new(bytes).ok()
    }
}

enum Value {
    Integer(u64),
    Float(f64),
    Text(CString),
}

/// Formats the conversion at the start of `rest`, which follows a `%`.
fn convert(rest: &mut &[u8], arguments: &mut Arguments<'_>) -> Option<Vec<u8>> {
    let given = take_while(rest, |byte| b"-+ #0".contains(&byte));
    let flags: String = "-+ #0".chars().filter(|&flag| given.contains(&(flag as u8))).collect();
    let width = number(rest, arguments)?;
    let precision = if skip(rest, b'.') { number(rest, arguments)? } else { -1 };
    // OpenCL's vectors come as a word for each element.
    let count = if skip(rest, b'v') { number(rest, arguments)?.clamp(1, 16) } else { 1 };
    let length = match take_while(rest, |byte| b"hljztL".contains(&byte)) {
        b"" | b"hl" => "",
        b"h" => "h",
        b"hh" => "hh",
        _ => "ll",
    };
    let conversion = char::from(*rest.split_off_first()?);
    let elements = (0..count).map(|_| print_one(&flags, [width, precision], length, conversion, arguments));
    Some(elements.collect::<Option<Vec<_>>>()?.join(&b','))
}

fn print_one(
    flags: &str,
    [width, precision]: [c_int; 2],
    length: &str,
    conversion: char,
    arguments: &mut Arguments<'_>,
) -> Option<Vec<u8>> {
    let (length, value) = match conversion {
        '%' => return Some(vec![b'%']),
        'd' | 'i' | 'o' | 'u' | 'x' | 'X' => (length, Value::Integer(arguments.word()?)),
        'c' | 'p' => ("", Value::Integer(arguments.word()?)),
        'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' => ("", Value::Float(f64::from_bits(arguments.word()?))),
        's' => ("", Value::Text(arguments.string()?)),
        'n' => return arguments.word().map(|_| Vec::new()),
        other => return Some(vec![b'%', other as u8]),
    };
    let specification = CString::new(format!("%{flags}*.*{length}{conversion}")).ok()?;
    let print = |buffer: &mut [u8]| {
        let (to, size, specification) = (buffer.as_mut_ptr().cast::<c_char>(), buffer.len(), specification.as_ptr());
        // SAFETY: the specification was built from fixed alphabets, takes two ints and one value of the type
        // that is passed (on x86-64 any integer or pointer is one register), and can't be `%n`.
        unsafe {
            match &value {
                Value::Integer(value) => libc::snprintf(to, size, specification, width, precision, *value),
                Value::Float(value) => libc::snprintf(to, size, specification, width, precision, *value),
                Value::Text(value) => libc::snprintf(to, size, specification, width, precision, value.as_ptr()),
            }
        }
    };
    let mut text = vec![0; usize::try_from(print(&mut [])).ok()? + 1];
    print(&mut text);
    text.pop();
    Some(text)
}

/// A width or precision: digits, none for 0, or `*`.
fn number(rest: &mut &[u8], arguments: &mut Arguments<'_>) -> Option<c_int> {
    let number = if skip(rest, b'*') {
        i64::from(arguments.word()? as i32)
    } else {
        let digits = take_while(rest, |byte| byte.is_ascii_digit());
        digits.iter().fold(0, |number, digit| (number * 10 + i64::from(digit - b'0')).min(WIDEST))
    };
    Some(number.clamp(-WIDEST, WIDEST) as c_int)
}

fn skip(rest: &mut &[u8], byte: u8) -> bool {
    rest.first() == Some(&byte) && rest.split_off_first().is_some()
}

fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let count = rest.iter().take_while(|&&byte| wanted(byte)).count();
    rest.split_off(..count).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    fn string(text: &str) -> Vec<u64> {
        let mut bytes = text.as_bytes().to_vec();
        bytes.resize((text.len() / 8 + 1) * 8, 0);
        bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
    }

    fn printed(format: &str, arguments: &[u64]) -> String {
        String::from_utf8(super::format(&[&string(format), arguments].concat())).unwrap()
    }

    #[test]
    fn conversions_follow_c() {
        assert_eq!(printed("%d %u %lld %hhx%%", &[0xffff_ffff, u64::MAX, u64::MAX, 0x1ab]), "-1 4294967295 -1 ab%");
        assert_eq!(printed("[%-6.2f|%+e]", &[1.5f64.to_bits(), 0.25f64.to_bits()]), "[1.50  |+2.500000e-01]");
        assert_eq!(printed("%*d|%05d|%c|%p", &[4, 7, 42, 65, 0x10]), "   7|00042|A|0x10");
        assert_eq!(printed("%#v2hlx|%3v2d", &[u64::MAX, 10, 1, 2]), "0xffffffff,0xa|  1,  2");
        assert_eq!(printed("%s=%d", &[string("8 bytes!"), vec![3]].concat()), "8 bytes!=3");
    }

    #[test]
    fn a_hostile_format_is_harmless() {
        assert_eq!(printed("a%nb%d", &[0x1000]), "ab");
        assert_eq!(printed("%1$s %", &[]), "%$s ");
        assert_eq!(printed("%99999999999999999999d", &[1]).len(), 1 << 16);
    }
}
