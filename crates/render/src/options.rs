/// How to print a value. The fields follow GDB's `set print` settings, and have its defaults.
#[derive(Clone, Debug)]
pub struct Options {
    /// How to show numbers, if not as their types say.
    pub format: Option<Format>,
    /// How to show integers when there is no `format`, if not in decimal.
    pub radix: Option<Format>,
    /// The most elements and characters to show of one value.
    pub max_elements: Option<usize>,
    /// The most characters to show of a string, if that is not `max_elements`. The inner `None` is no limit.
    pub max_characters: Option<Option<usize>>,
    /// Whether binary digits come in groups of four.
    pub nibbles: bool,
    /// Whether a reference that is inside no other value shows what it refers to.
    pub follow_references: bool,
    /// Whether `...` stands for any struct or array.
    pub summary: bool,
    /// Runs of equal elements that are longer than this become `<repeats N times>`.
    pub repeat_threshold: Option<usize>,
    /// How many levels of structs and arrays to show.
    pub max_depth: Option<usize>,
    /// Whether each member has a line of its own.
    pub pretty: bool,
    /// Whether each element has a line of its own.
    pub pretty_arrays: bool,
    /// Whether each element is shown with its index.
    pub array_indexes: bool,
    /// Whether an array of characters ends at its first zero.
    pub null_stop: bool,
    /// Whether narrow strings are ASCII, rather than UTF-8.
    pub ascii: bool,
    /// Whether pointers show their addresses.
    pub addresses: bool,
    /// Whether pointers show the symbols that they point to.
    pub symbols: bool,
    /// Whether objects show their static members.
    pub static_members: bool,
    /// Whether unions inside other values are shown.
    pub unions: bool,
    /// Whether an object is shown as its most derived class.
    pub dynamic_types: bool,
    /// Whether library types and those with a pretty printer are shown by their members, like any other struct.
    pub raw: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            format: None,
            radix: None,
            max_elements: Some(200),
            max_characters: None,
            nibbles: false,
            follow_references: true,
            summary: false,
            repeat_threshold: Some(10),
            max_depth: Some(20),
            pretty: false,
            pretty_arrays: false,
            array_indexes: false,
            null_stop: false,
            ascii: false,
            addresses: true,
            symbols: true,
            static_members: true,
            unions: true,
            dynamic_types: false,
            raw: false,
        }
    }
}

impl Options {
    /// The most characters to show of a string.
    pub fn character_limit(&self) -> Option<usize> {
        self.max_characters.unwrap_or(self.max_elements)
    }
}

/// One of GDB's format letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// `x`.
    Hexadecimal,
    /// `z`: hexadecimal with leading zeros.
    PaddedHexadecimal,
    /// `o`.
    Octal,
    /// `t`.
    Binary,
    /// `d`.
    Signed,
    /// `u`.
    Unsigned,
    /// `c`.
    Character,
    /// `a`.
    Address,
    /// `f`.
    Float,
    /// `s`.
    String,
}

impl Format {
    /// The format that `letter` stands for.
    pub fn from_letter(letter: char) -> Option<Format> {
        Some(match letter {
            'x' => Format::Hexadecimal,
            'z' => Format::PaddedHexadecimal,
            'o' => Format::Octal,
            't' => Format::Binary,
            'd' => Format::Signed,
            'u' => Format::Unsigned,
            'c' => Format::Character,
            'a' => Format::Address,
            'f' => Format::Float,
            's' => Format::String,
            _ => return None,
        })
    }
}
