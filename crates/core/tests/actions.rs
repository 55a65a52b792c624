//! The choice among actions, against its plain definition.

use std::collections::BTreeSet;

use qsweep_core::{Actions, Purpose, Stream};

#[test]
fn every_count_and_mask_chooses_as_the_definition_says() {
    let mut stream = Stream::new(0, Purpose::Exploration);
    for count in [1, 2, 3, 4, 5, 63, 64, 65, 130] {
        for chance_of_blocking in [0.0, 0.5].repeat(20) {
            // So few different values make ties common.
            let values: Vec<f32> = (0..count).map(|_| stream.below(3) as f32 - 2.0).collect();
            let kept = stream.below(count);
            let allowed: Vec<usize> =
                (0..count).filter(|&action| action == kept || stream.unit() >= chance_of_blocking).collect();
            let mut blocked = vec![0; count.div_ceil(64)];
            for action in (0..count).filter(|action| !allowed.contains(action)) {
                blocked[action / 64] |= 1 << (action % 64);
            }
            let actions = Actions::all_but(&blocked);

            let largest = allowed.iter().map(|&action| values[action]).fold(f32::MIN, f32::max);
            let best: Vec<usize> = allowed.iter().copied().filter(|&action| values[action] == largest).collect();
            assert_eq!(actions.max(&values), largest);
            assert_eq!(actions.first_best(&values), best[0]);
            let greedy: BTreeSet<_> = (0..30 * count).map(|_| actions.greedy(&values, &mut stream)).collect();
            assert_eq!(Vec::from_iter(greedy), best);
            let random: BTreeSet<_> = (0..30 * count).map(|_| actions.random(count, &mut stream)).collect();
            assert_eq!(Vec::from_iter(random), allowed);
        }
    }
}
