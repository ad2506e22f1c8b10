//! A kernel's arguments that the host never set, which still have the [pattern](crate::host::pattern).

use std::ops::Range;
use std::sync::Arc;

use lanedb_machine::Address;
use lanedb_target::{Annotator, NamedRange, Padding};

use crate::access::{Inspection, Stretch};
use crate::{Dispatch, UNWRITTEN_WORD};

/// The address of each such word, and its parameter.
#[derive(Clone, Default)]
pub struct UnsetArguments(Vec<(u64, Arc<NamedRange>)>);

impl UnsetArguments {
    /// Padding is left out, as following it would only cost time.
    pub fn of(dispatch: &Dispatch, annotator: &dyn Annotator) -> UnsetArguments {
        let (mut all, mut declared, mut bytes) = (Vec::new(), None, Vec::new());
        for (index, &Range { start, end }) in dispatch.parameters.iter().enumerate() {
            bytes.resize((end - start) as usize, 0);
            let words = if dispatch.memory.load(start, &mut bytes) { bytes.as_chunks::<4>().0 } else { &[] };
            let unset = words.iter().zip((start..).step_by(4)).filter(|it| u32::from_le_bytes(*it.0) == UNWRITTEN_WORD);
            let mut parameter = None;
            for (_, address) in unset {
                let parameter = parameter.get_or_insert_with(|| {
                    let declared =
                        declared.get_or_insert_with(|| annotator.parameters(&dispatch.module, dispatch.entry));
                    let own = declared
                        .get(index)
                        .filter(|it| declared.len() == dispatch.parameters.len() && it.size == end - start);
                    let padding = if end - start > 8 { Padding::ANYWHERE } else { Padding::NONE };
                    let (name, padding) = own
                        .map_or((format!("number {}", index + 1), padding), |it| (it.name.clone(), it.padding.clone()));
                    Arc::new(NamedRange {
                        name: format!("the argument {name}"),
                        address: Address::global(start),
                        size: end - start,
                        padding,
                    })
                });
                all.extend((!parameter.may_pad(address, 0xf)).then(|| (address, parameter.clone())));
            }
        }
        UnsetArguments(all)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Inspection<'_> {
    /// Marks what the lanes of `stretch` load of such words.
    #[cold]
    pub fn load_arguments(&mut self, stretch: Stretch) {
        for part in stretch.split() {
            let bytes = part.address..part.address + u64::from(self.access.size);
            let mut words =
                self.run.unset_arguments.0.iter().filter(|(word, _)| bytes.start < word + 4 && *word < bytes.end);
            let Some((first, parameter)) = words.clone().next().cloned() else { continue };
            let unset = words.by_ref().flat_map(|&(word, _)| word..word + 4).filter(|byte| bytes.contains(byte));
            let bits = unset.fold(0, |bits, byte| bits | 1 << (byte - bytes.start));
            self.is_suspicious = true;
            // One load may have several arguments, and the finding is to name the right one.
            self.mark_loaded(
                Stretch { address: first.max(part.address), ..part },
                bits,
                parameter.size > 8,
                Some(parameter),
            );
        }
    }
}
