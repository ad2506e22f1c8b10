//! Random expressions neither crash the evaluator nor mean something else when they are compiled.

use lanedb_expr::{Context, Evaluator, Expression, LanePosition, Store};
use lanedb_machine::{Lane, LaneMask, Register, Space};
use lanedb_symbols::Module;
use lanedb_target::{Builtin, ConditionInputs, LaneValues, WavePosition};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const WAVE: WavePosition = WavePosition {
    agent: 1,
    queue: 1,
    dispatch: 1,
    kernel: 0,
    grid: [5, 4, 1],
    block: [16, 8, 1],
    offset: [0; 3],
    group: [3, 2, 0],
    group_size: [16, 8, 1],
    wave: 1,
    wave_size: 64,
    is_cuda: false,
};

/// One lane of [`WAVE`], with no program.
struct InLane(Lane);

impl Context for InLane {
    fn modules(&self) -> Vec<Module> {
        Vec::new()
    }

    fn lane(&self) -> Option<LanePosition> {
        Some(LanePosition { lane: self.0, used_lanes: 64, wave: WAVE })
    }
}

/// All of [`WAVE`], as a target sees it.
struct Wave;

impl ConditionInputs for Wave {
    fn builtin(&mut self, builtin: Builtin, lanes: LaneMask, values: &mut LaneValues) -> Option<()> {
        for lane in lanes.iter() {
            values[lane as usize] = u64::from(match builtin {
                Builtin::Thread => return None,
                Builtin::Lane => lane,
                Builtin::Wave => WAVE.wave,
                Builtin::ThreadIdx(axis) => WAVE.work_item(lane)[usize::from(axis)],
                Builtin::BlockIdx(axis) => WAVE.group[usize::from(axis)],
                Builtin::BlockDim(axis) => WAVE.block[usize::from(axis)],
                Builtin::GridOffset(_) => 0,
                Builtin::GridDim(axis) => WAVE.grid[usize::from(axis)],
            });
        }
        Some(())
    }

    fn register(&mut self, _: Register, _: u32, _: u32, _: u8, _: LaneMask, _: &mut LaneValues) -> Option<()> {
        None
    }

    fn load(&mut self, _: Space, _: u8, _: LaneMask, _: &mut LaneValues) -> Option<()> {
        None
    }
}

fn words(text: &'static str) -> impl Strategy<Value = String> + Clone {
    select(text.split_whitespace().collect::<Vec<_>>()).prop_map(str::to_owned)
}

fn arithmetic() -> impl Strategy<Value = String> {
    let leaves = words(
        "threadIdx.x threadIdx.y blockIdx.x blockDim.x gridDim.y $_lane $_lane 0 1 3 31 40 255 2147483647 4000000000u \
         0xffffffffffffffff 9007199254740993 0.0 0.1 2.5f 1e30 'a' $_streq($_dispatch_pos,\"(3,2,0)/1\") \
         $_streq($_dispatch_pos,\"(03,2,0)/1\") $_streq($_lane_workgroup_pos,\"[5,4,0]\")",
    );
    leaves.prop_recursive(4, 16, 2, |inner| {
        let infix = words("+ - * / % & | ^ << >> < <= > >= == != && ||");
        let prefix = words("- ~ ! (char) (short) (unsigned) (long) (size_t) (float) (double) isnan fabs isinf");
        prop_oneof![
            3 => (inner.clone(), infix, inner.clone()).prop_map(|(left, operator, right)| format!("({left} {operator} {right})")),
            1 => (prefix, inner).prop_map(|(operator, operand)| format!("{operator}({operand})")),
        ]
    })
}

/// Fixed, so that a failure is not a matter of luck.
fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn a_filter_passes_wherever_its_condition_holds(left in arithmetic(), operator in words("< == >="), right in arithmetic()) {
        let expression = Expression::parse(&format!("{left} {operator} {right}"))?;
        let store = Store::default();
        let filter = Evaluator::new(&InLane(0), &store).compile(&expression);
        for lane in [0, 5, 63] {
            let passes = filter.as_ref().and_then(|filter| filter.holds_in(LaneMask::only(lane), &mut Wave));
            if let (Some(passes), Ok(holds)) = (passes, Evaluator::new(&InLane(lane), &store).holds(&expression)) {
                prop_assert_eq!(passes.contains(lane), holds, "in lane {}", lane);
            }
        }
    }

    #[test]
    fn any_tokens_give_a_value_or_an_error(tokens in prop::collection::vec(words(
        "( ) ( ) [ ] { } < > >> :: : , . -> * & @ # = ++ - ? sizeof typeof static_cast int char unsigned const struct \
         operator not and local generic x threadIdx $a $ $$2 0 1 7 1e308 18446744073709551615 'c' 'a.c' \"s\" \\ é \
         $_streq $_memeq min len size_t",
    ), 1..12)) {
        let text = tokens.join(" ");
        let store = Store::default();
        let evaluator = Evaluator::new(&InLane(0), &store);
        let (start, _) = evaluator.complete(&text);
        prop_assert!(text.is_char_boundary(start));
        if let Ok(expression) = Expression::parse(&text) {
            let described = evaluator.describe(&expression);
            evaluator.compile(&expression);
            prop_assert!(evaluator.value_of(&expression).is_err() || described.is_ok(), "{described:?}");
        }
    }

    #[test]
    fn any_text_parses_or_is_refused_in_words(text in "[ -~é\n]{0,24}") {
        match Expression::parse(&text) {
            Ok(expression) => prop_assert_eq!(expression.text(), text.trim()),
            Err(error) => prop_assert!(error.to_string().ends_with('.')),
        }
    }
}

#[test]
fn deep_expressions_are_refused() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(5000), close.repeat(5000));
    for text in [
        nested("(", ")"),
        nested("-", ""),
        nested("1+", ""),
        nested("", "[0]"),
        nested("(typeof(", "))"),
        nested("{", "}"),
        // No level is too long by itself, but the tree is as high as all of them together.
        (0..40).fold("(".repeat(40) + "1", |text, _| text + &"+1".repeat(40) + ")"),
    ] {
        assert_eq!(Expression::parse(&text).unwrap_err().to_string(), "Expression is too complex.");
    }
}

#[test]
fn a_filter_leaves_out_what_it_cannot_know() {
    let store = Store::default();
    let passing = |text: &str| {
        let filter = Evaluator::new(&InLane(0), &store).compile(&Expression::parse(text).unwrap())?;
        filter.holds_in(LaneMask::first_n(64), &mut Wave)
    };
    assert_eq!(passing("$wanted == 2 && $_lane == 5"), Some(LaneMask::only(5)));
    assert_eq!(passing("$wanted == 2 || $_lane == 5"), None);
    assert_eq!(passing("!($wanted == 2 && $_lane == 5)"), None);
    assert_eq!(passing("$hits++ == 2 && $_lane == 5"), None);
    assert_eq!(passing("$_streq($_dispatch_pos, \"(3,2,0)/0\")"), Some(LaneMask::NONE));
}
