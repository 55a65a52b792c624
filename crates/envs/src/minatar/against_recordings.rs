//! Holds the games to digests of the original package's play, made by `scripts/fixtures/minatar_fixture.py`.

use rand_mt::Mt;
use serde::Deserialize;

use super::*;

/// The draws of NumPy's `RandomState`.
impl Chance for Mt {
    fn unit(&mut self) -> f64 {
        let high = f64::from(self.next_u32() >> 5);
        let low = f64::from(self.next_u32() >> 6);
        (high * f64::from(1 << 26) + low) / (1u64 << 53) as f64
    }

    fn below(&mut self, count: usize) -> usize {
        if count == 1 {
            return 0;
        }
        let mut draws = std::iter::repeat_with(|| self.next_u32() as usize % count.next_power_of_two());
        draws.find(|&draw| draw < count).unwrap()
    }
}

#[derive(Deserialize)]
struct Recording {
    game: String,
    version: u8,
    seed: u32,
    sticky: f64,
    ramping: bool,
    /// An index into the plays, or else the actions are random.
    play: Option<usize>,
    steps: usize,
    /// The running CRC-32 of every observation, reward and ending, after each thousand steps and at the end.
    digests: Vec<u32>,
}

#[derive(Deserialize)]
struct Play {
    actions: String,
}

fn replay<G: Game>(recording: &Recording, plays: &[Play]) -> Vec<u32> {
    let settings = MinAtarSettings { sticky_action_probability: recording.sticky, ramping: recording.ramping };
    let mut env = MinAtar::<G>::new(settings, if recording.version == 0 { Action::ALL } else { G::USEFUL_ACTIONS });
    let (mut chance, mut player) = (Mt::new(recording.seed), Mt::new(recording.seed + 1000));
    let mut observation = vec![0.0; env.spec().observations.width()];
    let (mut digest, mut digests) = (crc32fast::Hasher::new(), Vec::new());
    let bytes = |observation: &[f32]| observation.iter().map(|&value| value as u8).collect::<Vec<_>>();
    let mut needs_reset = true;
    for index in 0..recording.steps {
        if needs_reset {
            env.start(&mut chance, &mut observation);
            digest.update(&bytes(&observation));
        }
        let action = match recording.play {
            Some(play) => usize::from(plays[play].actions.as_bytes()[index] - b'0'),
            None => player.below(env.actions.len()),
        };
        let step = env.play(action, &mut chance, &mut observation).unwrap();
        needs_reset = step.terminated;
        digest.update(&bytes(&observation));
        digest.update(&[step.reward as u8, step.terminated.into()]);
        if (index + 1) % 1000 == 0 || index + 1 == recording.steps {
            digests.push(digest.clone().finalize());
        }
    }
    digests
}

#[test]
fn every_observation_reward_and_ending_is_the_originals() {
    let recordings: Vec<Recording> = serde_json::from_str(include_str!("../../tests/fixtures/minatar.json")).unwrap();
    let plays: Vec<Play> = serde_json::from_str(include_str!("../../tests/fixtures/minatar-plays.json")).unwrap();
    assert!(recordings.len() > plays.len());
    for (index, recording) in recordings.iter().enumerate() {
        let digests = match recording.game.as_str() {
            "asterix" => replay::<asterix::Asterix>(recording, &plays),
            "breakout" => replay::<breakout::Breakout>(recording, &plays),
            "freeway" => replay::<freeway::Freeway>(recording, &plays),
            "seaquest" => replay::<seaquest::Seaquest>(recording, &plays),
            _ => replay::<space_invaders::SpaceInvaders>(recording, &plays),
        };
        assert_eq!(digests, recording.digests, "recording {index}, of {}", recording.game);
    }
}
