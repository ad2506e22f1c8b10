//! Messages survive the trip, and lengths are not believed.

use lanedb_wire::{LONGEST_MESSAGE, Malformed, Operation, Point, Request, frame, unframe};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn request() -> impl Strategy<Value = Request> {
    let points = vec(any::<(u64, u64)>().prop_map(|(queue, count)| Point { queue, count }), 0..4);
    (any::<u64>(), points, any::<u64>(), vec(any::<u8>(), 0..40), vec(any::<u64>(), 0..4)).prop_map(
        |(queue, after, address, bytes, site)| Request::Enqueue {
            queue,
            after,
            operation: Operation::Write { address, bytes },
            site,
        },
    )
}

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_message_is_read_once_all_of_it_has_come(request in request()) {
        let bytes = frame(&request);
        for length in 0..bytes.len() {
            prop_assert_eq!(unframe::<Request>(&bytes[..length]), Ok(None));
        }
        prop_assert_eq!(unframe(&bytes.repeat(2)), Ok(Some((request, bytes.len()))));
    }
}

#[test]
fn lengths_are_not_believed() {
    assert_eq!(unframe::<Request>(&(LONGEST_MESSAGE as u32 + 1).to_le_bytes()), Err(Malformed));
    assert_eq!(unframe::<Vec<u64>>(&[6, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f]), Err(Malformed));
    assert_eq!(unframe::<u8>(&[2, 0, 0, 0, 1, 1]), Err(Malformed));
}
