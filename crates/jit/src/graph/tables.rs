//! Constants that differ from lane to lane, such as threads' ids. Integer arithmetic on them is done at compile time.

use super::{Class, Graph, Op, Value};

impl Graph {
    /// A constant word for each lane.
    pub fn table(&mut self, word: impl Fn(usize) -> u64) -> Value {
        let words: Vec<u32> = (0..self.lanes as usize).map(|lane| word(lane) as u32).collect();
        if words.iter().all(|&word| word == words[0]) {
            return self.constant(words[0].into());
        }
        let bits = words.iter().fold(0, |bits, &word| bits | u64::from(word));
        self.node(Op::Table(words), &[], Class::Words, bits)
    }

    /// One lane's word or truth, if those of all lanes are constants.
    pub(super) fn known_in(&self, value: Value, lane: usize) -> Option<u64> {
        match (&self[value].op, self[value].class) {
            (Op::Table(words), _) => Some(words[lane].into()),
            (_, Class::Predicate) => Some(self.as_constant(*self.mask_of_predicate.get(&value)?)? >> lane & 1),
            _ => self.as_constant(value),
        }
    }

    /// Each lane's result, if the operands are constants in every lane.
    fn results<const N: usize>(&self, operands: [Value; N], apply: impl Fn([u64; N]) -> u64) -> Option<Vec<u64>> {
        operands.iter().all(|&operand| self.known_in(operand, 0).is_some()).then_some(())?;
        let operands_in = |lane| operands.map(|operand| self.known_in(operand, lane).unwrap_or(0));
        Some((0..self.lanes as usize).map(|lane| apply(operands_in(lane))).collect())
    }

    /// The words that an operation gives, if the operands are constants in every lane.
    pub(super) fn fold<const N: usize>(
        &mut self,
        operands: [Value; N],
        apply: impl Fn([u64; N]) -> u64,
    ) -> Option<Value> {
        let words = self.results(operands, apply)?;
        Some(self.table(|lane| words[lane]))
    }

    /// The same for a truth.
    pub(super) fn fold_truth<const N: usize>(
        &mut self,
        operands: [Value; N],
        holds: impl Fn([u64; N]) -> bool,
    ) -> Option<Value> {
        let truths = self.results(operands, |operands| holds(operands).into())?;
        let mask = self.constant(truths.iter().rev().fold(0, |mask, truth| mask << 1 | truth));
        Some(self.lanes_of(mask))
    }

    /// The word that a table has in all these lanes, if it has only one there.
    pub(super) fn only_word(&self, table: Value, lanes: u64) -> Option<u64> {
        let Op::Table(words) = &self[table].op else { return None };
        let mut chosen = words.iter().zip(0..).filter(|(_, lane)| lanes >> lane & 1 != 0).map(|(&word, _)| word);
        chosen.next().filter(|&first| chosen.all(|word| word == first)).map(u64::from)
    }
}
