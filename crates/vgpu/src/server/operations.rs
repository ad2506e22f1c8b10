//! What each operation does when its turn comes.

use lanedb_target::Dim3;
use lanedb_wire::{Operation, Span, Strided, ValueWait};

use super::queues::MOST_OBJECTS;
use super::session::Session;
use crate::{Completion, Error, HostCall, Launch, QueueId, Result, lock};

/// How far an operation got when it started.
pub(super) enum Outcome {
    Ended,
    /// It ends with its kernel.
    Launched,
    /// It ends when the program has run this callback.
    Callback(u64),
    /// It ends when a value has arrived.
    Held(ValueWait),
}

impl Session {
    pub fn perform(&mut self, name: u64, id: QueueId, operation: Operation, call: HostCall) -> Result<Outcome> {
        match operation {
            Operation::Marker => {}
            Operation::Launch { launch } => return self.launch(name, id, launch, None, call),
            Operation::PartialLaunch { launch, items } => return self.launch(name, id, launch, Some(items), call),
            Operation::Callback { token } => return Ok(Outcome::Callback(token)),
            Operation::WaitValue { wait } => return Ok(Outcome::Held(wait)),
            Operation::Copy { to, from, extent } => {
                self.for_each_piece([to, from], extent, |[to, from], size| {
                    let copied = self.context.copy(to, from, size, &call);
                    copied.inspect_err(|error| self.transfer_failed(&call, &[to, from], size, error))
                })?;
            }
            Operation::Fill { to, extent, value, width } => {
                let value = value.to_le_bytes();
                let pattern = &value[..usize::from(width).clamp(1, value.len())];
                self.for_each_piece([to], extent, |[to], size| {
                    let filled = self.context.fill(to, pattern, size / pattern.len() as u64, &call);
                    filled.inspect_err(|error| self.transfer_failed(&call, &[to], size, error))
                })?;
            }
            Operation::Write { address, bytes } => {
                self.split([address], bytes.len() as u64, |[to], size| {
                    let written = self.context.write(to, &bytes[(to - address) as usize..][..size as usize], &call);
                    written.inspect_err(|error| self.transfer_failed(&call, &[to], size, error))
                })?;
            }
            Operation::Allocate { address } => drop(self.context.check(|it| it.allocated_in_order(&call, address))),
            Operation::Retire { address } => drop(self.context.check(|it| it.retired(&call, address))),
            Operation::Map { span: Span { address, size }, writes } => {
                self.context
                    .check(|checker| checker.mapping_began(&call, address..address.saturating_add(size), writes));
            }
            Operation::Unmap { span: Span { address, size }, writes } => {
                self.context.check(|checker| checker.mapping_ended(address..address.saturating_add(size), writes));
            }
            Operation::Free { address } => {
                self.context.check(|checker| checker.freed_in_order(&call, address));
                self.context.free(address, call.callers)?;
            }
            Operation::Stamp { .. } if self.stamps.len() == MOST_OBJECTS => return Err(Error::OutOfMemory),
            Operation::Stamp { event } => drop(self.stamps.insert(event, now())),
        }
        Ok(Outcome::Ended)
    }

    /// Calls `visit` for the rows of a box, as [`split`](Session::split) cuts them.
    fn for_each_piece<const N: usize>(
        &self,
        places: [Strided; N],
        extent: [u64; 3],
        mut visit: impl FnMut([u64; N], u64) -> Result<()>,
    ) -> Result<()> {
        for_each_row(places, extent, |addresses, size| self.split(addresses, size, &mut visit))
    }

    /// Calls `visit` for `size` bytes at each of `addresses`, cut wherever one runs from a mapping into the next.
    fn split<const N: usize>(
        &self,
        mut addresses: [u64; N],
        mut size: u64,
        mut visit: impl FnMut([u64; N], u64) -> Result<()>,
    ) -> Result<()> {
        while size > 0 {
            let piece = addresses.iter().fold(size, |size, &at| self.context.memory().before_next_mapping(at, size));
            visit(addresses, piece)?;
            (addresses, size) = (addresses.map(|address| address.wrapping_add(piece)), size - piece);
        }
        Ok(())
    }

    fn launch(
        &mut self,
        name: u64,
        id: QueueId,
        launch: lanedb_wire::Launch,
        items: Option<Dim3>,
        call: HostCall,
    ) -> Result<Outcome> {
        let lanedb_wire::Launch {
            kernel,
            grid,
            block,
            shared_size,
            stack_size,
            cooperative,
            multi_grid,
            arguments,
            range,
        } = launch;
        let (kernel, callers) = (self.code.kernel(kernel)?, call.callers);
        let launch = Launch {
            kernel,
            grid,
            block,
            dynamic_shared: shared_size,
            arguments,
            cooperative,
            multi_grid,
            callers,
            range,
        };
        let session = self.this.clone();
        let completion: Completion = Box::new(move |outcome| {
            let Some(session) = session.upgrade() else { return };
            let mut session = lock(&session);
            if let Err(fault) = outcome {
                session.fail(&fault);
            }
            session.queues.end(name, None);
            session.advance();
        });
        self.context.set_stack_size(stack_size);
        self.context.submit_items(id, launch, items, completion).map(|()| Outcome::Launched)
    }
}

/// Calls `visit` with where each row of a box is in each of `places`, and its size. Rows that adjoin count as one.
fn for_each_row<const N: usize>(
    places: [Strided; N],
    [mut width, mut rows, mut slices]: [u64; 3],
    mut visit: impl FnMut([u64; N], u64) -> Result<()>,
) -> Result<()> {
    // With no two rows on the same bytes, the work is bounded by the memory that is there.
    let is_sound = |place: &Strided| {
        let slice = rows.checked_sub(1)?.checked_mul(place.row_pitch)?.checked_add(width)?;
        place.address.checked_add(slices.checked_sub(1)?.checked_mul(place.slice_pitch)?.checked_add(slice)?)?;
        Some((1..=place.row_pitch).contains(&width) && (slices == 1 || slice <= place.slice_pitch))
    };
    if !places.iter().all(|place| is_sound(place) == Some(true)) {
        return Err(Error::Address("the rows of a copy or fill overlap".into()));
    }
    if places.iter().all(|place| place.row_pitch == width) {
        width *= std::mem::replace(&mut rows, 1);
        if places.iter().all(|place| place.slice_pitch == width) {
            width *= std::mem::replace(&mut slices, 1);
        }
    }
    let mut all = (0..slices).flat_map(|slice| (0..rows).map(move |row| (slice, row)));
    all.try_for_each(|(slice, row)| {
        visit(places.map(|place| place.address + slice * place.slice_pitch + row * place.row_pitch), width)
    })
}

/// Nanoseconds of `CLOCK_MONOTONIC`.
fn now() -> u64 {
    nix::time::ClockId::CLOCK_MONOTONIC.now().map_or(0, |time| std::time::Duration::from(time).as_nanos() as u64)
}
