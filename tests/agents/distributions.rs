//! The usual mistakes in distributional objectives and noisy layers, each against figures worked out by hand.

use qsweep_core::model::{Architecture, Inputs, Outputs, Stack};
use qsweep_core::{Actions, Observations, Purpose, Snapshot, Spec, Stream, Turn};
use qsweep_dqn::objective::Fit;
use qsweep_dqn::objective::categorical::Categorical;
use qsweep_dqn::objective::quantile::Quantile;
use qsweep_qnet::{Backend, Batch, Network, SimdLevel};

use crate::{agent, step};

#[track_caller]
fn assert_close(ours: &[f32], expected: &[f32]) {
    let is_close = ours.len() == expected.len() && ours.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5);
    assert!(is_close, "{ours:?} against {expected:?}");
}

/// The target on the atoms -2, -1, 0, 1 and 2.
fn projected(reward: f32, discount: f32, next: [f32; 5]) -> [f32; 5] {
    let mut target = [f32::NAN; 5];
    Categorical::new(vec![-2.0, -1.0, 0.0, 1.0, 2.0], 1).td_target(reward, discount, &next.map(f32::ln), &mut target);
    target
}

#[test]
fn mass_that_lands_exactly_on_an_atom_or_beyond_the_ends_is_kept() {
    let next = [0.1, 0.2, 0.3, 0.25, 0.15];
    assert_close(&projected(1.0, 1.0, next), &[0.0, 0.1, 0.2, 0.3, 0.4]);
    assert_close(&projected(-9.0, 1.0, next), &[1.0, 0.0, 0.0, 0.0, 0.0]);
    assert_close(&projected(0.25, 0.0, next), &[0.0, 0.0, 0.75, 0.25, 0.0]);
}

#[test]
fn the_projection_keeps_the_mass_and_unless_it_clamps_the_mean() {
    let mut stream = Stream::new(0, Purpose::Learning);
    let mean = |chances: [f32; 5]| chances.iter().zip(-2..).map(|(chance, atom)| chance * atom as f32).sum::<f32>();
    for _ in 0..1000 {
        let masses = [0; 5].map(|_| stream.between(0.01, 1.0) as f32);
        let next = masses.map(|mass| mass / masses.iter().sum::<f32>());
        let (reward, discount) = (stream.between(-3.0, 3.0) as f32, stream.unit() as f32);
        let target = projected(reward, discount, next);
        assert_close(&[target.iter().sum()], &[1.0]);
        if reward.abs() + 2.0 * discount <= 2.0 {
            assert_close(&[mean(target)], &[reward + discount * mean(next)]);
        }
    }
}

#[test]
fn the_categorical_loss_is_the_cross_entropy() {
    let (mut deltas, mut errors) = ([0.0; 2], [0.0]);
    let predicted = &[0.0, 3f32.ln()];
    let fit = Fit { predicted, targets: &[0.5, 0.5], deltas: &mut deltas, weights: &[1.0], errors: &mut errors };
    let lesson = Categorical::new(vec![0.0, 4.0], 1).loss(fit);
    assert_close(&[lesson.loss, lesson.largest_value], &[-0.5 * (0.25f32.ln() + 0.75f32.ln()), 3.0]);
    assert_close(&deltas, &[-0.25, 0.25]);
}

#[test]
fn quantile_levels_belong_to_the_predictions_which_are_summed() {
    let (mut deltas, mut errors) = ([0.0; 2], [0.0]);
    let fit =
        Fit { predicted: &[0.0, 1.0], targets: &[0.5, 3.0], deltas: &mut deltas, weights: &[1.0], errors: &mut errors };
    // Level 0.25 is too low by 0.5 and by 3. Level 0.75 is too high by 0.5, and too low by 2.
    let expected = (0.25 * 0.125 + 0.25 * 2.5) / 2.0 + (0.25 * 0.125 + 0.75 * 1.5) / 2.0;
    assert_close(&[Quantile::new(2).loss(qsweep_qnet::SimdLevel::best(), fit).loss], &[expected]);
    assert_close(&deltas, &[(0.25 * -0.5 - 0.25) / 2.0, (0.25 * 0.5 - 0.75) / 2.0]);
}

#[test]
fn the_next_action_maximises_the_mean_and_not_each_quantile() {
    let settings = "distribution = 'quantile'\natoms = 2\nbatch_size = 1\nhidden = []";
    let spec = Spec::new(Observations::Discrete(1), 2);
    let given = qsweep_core::settings::Settings::read(&settings.parse().unwrap()).unwrap();
    let blueprint = qsweep_dqn::Blueprint::new(given, &spec, &Default::default()).unwrap();

    /// Gives action 0 the quantiles -10 and 9, and action 1 the quantiles 1 and 2.
    struct Fixed;
    impl qsweep_dqn::NextValues for Fixed {
        fn estimate(
            &mut self,
            _: &mut Network,
            replay: &qsweep_dqn::Replay,
            slots: &[u32],
            targets: &mut qsweep_dqn::Targets,
        ) {
            let next = [-10.0, 9.0, 1.0, 2.0];
            targets.write(replay, slots, &next, &next);
            assert_close(&targets.values, &[5.0 + 0.99, 5.0 + 2.0 * 0.99]);
        }
    }
    let mut dqn = qsweep_dqn::Dqn::new(&blueprint, 0, |_| Fixed);
    assert_eq!(qsweep_core::Agent::learn(&mut dqn, &step(&[0.0], 0, 5.0, &[0.0])).updates, 1);
}

#[test]
fn dueling_subtracts_the_mean_over_actions_for_each_atom() {
    let stack = Stack { dueling: true, ..Stack::default() };
    let architecture = Architecture::stacked(Inputs::Dense(1), 2, Outputs::Quantile { atoms: 2 }, &stack);
    let tensors = [vec![0.0; 6], vec![10.0, 20.0, 1.0, 4.0, 3.0, 8.0]];
    let mut network = Network::new(&architecture, &tensors, Backend::Simd(SimdLevel::best()), 1);
    assert_eq!(network.predict(Batch::one(&[0.0])), [9.0, 18.0, 11.0, 22.0]);
}

#[test]
fn noise_starts_at_its_level_is_redrawn_at_each_update_and_is_off_in_evaluation() {
    let settings = "noisy = true\nhidden = []\nbatch_size = 1\nlearning_rate = 0".parse().unwrap();
    let mut agent = agent("dqn-target", &settings, &Spec::new(Observations::Continuous(vec![[0.0, 1.0]; 4]), 1));
    let Some(Snapshot::Network { tensors, .. }) = agent.snapshot() else { panic!("not a network") };
    assert_eq!((&tensors[2][..], &tensors[3][..]), (&[0.25; 4][..], &[0.25][..]));

    let state = [0.0; 4];
    let mut noises = Vec::new();
    for _ in 0..4000 {
        assert_eq!(agent.learn(&step(&state, 0, 0.0, &state)).updates, 1);
        assert_eq!(agent.values(&state), tensors[1]);
        let noisy = agent.acting_values(Turn {
            environment: 0,
            observation: &state,
            available: Actions::ALL,
            follows_step: true,
        })[0];
        noises.push((noisy - tensors[1][0]) / 0.25);
    }
    // The square of sign(x) sqrt|x| is |x|, whose mean is sqrt(2 / pi).
    let [mean, mean_square] = [1, 2].map(|power| noises.iter().map(|noise| noise.powi(power)).sum::<f32>() / 4000.0);
    assert!(mean.abs() < 0.05 && (mean_square - 0.798).abs() < 0.04, "{mean}, {mean_square}");
}
