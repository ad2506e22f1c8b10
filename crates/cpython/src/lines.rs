//! The tables that give each instruction of a code object its line.

/// The line of the instruction with this index, in 3.10's table: pairs of a length in bytes and a change of line.
pub fn in_pairs(table: &[u8], first_line: i32, instruction: i64) -> Option<i32> {
    const NO_LINE: i8 = -128;
    let (mut line, mut end) = (first_line, 0);
    for &[length, change] in table.as_chunks().0 {
        line = line.checked_add(if change as i8 == NO_LINE { 0 } else { (change as i8).into() })?;
        end += i64::from(length);
        if end > 2 * instruction {
            break;
        }
    }
    Some(line)
}

/// The same in later versions' table, each of whose entries starts with a byte that has its top bit set.
pub fn in_locations(table: &[u8], first_line: i32, instruction: i64) -> Option<i32> {
    let (mut line, mut end) = (first_line, 0);
    for (at, &head) in table.iter().enumerate().filter(|(_, byte)| **byte & 0x80 != 0) {
        line = line.checked_add(match (head >> 3) & 15 {
            form @ 10..=12 => i32::from(form - 10),
            13 | 14 => signed_number(&table[at + 1..]),
            _ => 0,
        })?;
        end += i64::from(head & 7) + 1;
        if end > instruction {
            break;
        }
    }
    Some(line)
}

/// Six bits to a byte, the lowest first, with the sign in the lowest of all.
fn signed_number(bytes: &[u8]) -> i32 {
    let length = bytes.iter().take(4).take_while(|&&byte| byte & 0x40 != 0).count() + 1;
    let number = bytes.iter().take(length).rev().fold(0, |number, &byte| number << 6 | i32::from(byte & 0x3f));
    if number & 1 == 1 { -(number >> 1) } else { number >> 1 }
}

#[cfg(test)]
mod tests {
    use super::{in_locations, in_pairs};

    #[test]
    fn pairs_go_forward_and_back() {
        let table = [4, 1, 2, 0x80, 6, 3, 2, 0xfe];
        let lines: Vec<_> = (0..7).map(|instruction| in_pairs(&table, 10, instruction).unwrap_or(0)).collect();
        assert_eq!(lines, [11, 11, 11, 14, 14, 14, 12]);
    }

    #[test]
    fn locations_have_short_and_long_forms() {
        // The same line; the next for two instructions; 100 lines on; 3 lines back.
        let table = [0x80, 0x00, 0xd9, 4, 9, 0xe8, 0x48, 0x03, 0xe8, 0x07];
        let lines: Vec<_> = (0..5).map(|instruction| in_locations(&table, 1, instruction).unwrap_or(0)).collect();
        assert_eq!(lines, [1, 2, 2, 102, 99]);
    }
}
