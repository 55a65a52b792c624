//! Decodes the GIFs and looks at what they show.

use qsweep_animation::{Error, ValueMap, film};
use qsweep_core::settings::Table;
use qsweep_core::{
    Agent, Env, EnvError, EpisodeRules, Lesson, Observations, Purpose, Scene, Shape, Spec, Step, Stream, Transition,
};
use qsweep_envs::{Layout, MAX_MAP_SIDE, catalog};

const CAPTION_BAND: usize = 34;
const MOST_BYTES: usize = 2_000_000;

/// Answers with a function of the observation's first number, and counts the questions.
struct Oracle<F> {
    answer: F,
    values: Vec<f32>,
    asked: usize,
}

fn oracle<F: FnMut(usize) -> Vec<f32>>(answer: F) -> Oracle<F> {
    Oracle { answer, values: Vec::new(), asked: 0 }
}

impl<F: FnMut(usize) -> Vec<f32>> Agent for Oracle<F> {
    fn values(&mut self, observation: &[f32]) -> &[f32] {
        (self.values, self.asked) = ((self.answer)(observation[0] as usize), self.asked + 1);
        &self.values
    }
    fn learn(&mut self, _: &Transition) -> Lesson {
        unreachable!("an animation teaches nothing")
    }
}

struct Picture {
    width: usize,
    pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// The colour at a point of a scene that is as wide as the picture.
    fn at(&self, [x, y]: [f32; 2]) -> [u8; 3] {
        self.pixels[(y as usize + CAPTION_BAND) * self.width + x as usize]
    }
}

/// Plays a GIF as a viewer would. Returns the number of frames and the last picture.
fn view(bytes: &[u8], mut each: impl FnMut(&Picture)) -> (usize, Picture) {
    assert!(bytes.len() < MOST_BYTES, "{} bytes", bytes.len());
    let mut decoder = gif::DecodeOptions::new().read_info(bytes).unwrap();
    let width = usize::from(decoder.width());
    let (mut picture, mut count) =
        (Picture { width, pixels: vec![[1, 2, 3]; width * usize::from(decoder.height())] }, 0);
    while let Some(frame) = decoder.read_next_frame().unwrap() {
        let palette = frame.palette.as_ref().unwrap().as_chunks::<3>().0;
        for (y, row) in frame.buffer.chunks(frame.width.into()).enumerate() {
            let start = (y + usize::from(frame.top)) * width + usize::from(frame.left);
            for (x, &index) in row.iter().enumerate().filter(|pixel| Some(*pixel.1) != frame.transparent) {
                picture.pixels[start + x] = palette[usize::from(index)];
            }
        }
        each(&picture);
        count += 1;
    }
    (count, picture)
}

fn maze(map: Option<&str>) -> Box<dyn Env> {
    let settings: Table = map.into_iter().map(|map| ("map".to_owned(), map.into())).collect();
    catalog().iter().find(|kind| kind.name == "Maze").unwrap().make(&settings).unwrap()
}

#[test]
fn a_film_shows_each_step_of_a_short_episode() {
    let env = maze(Some("S...G"));
    let board = env.board().unwrap();
    let gif = film(env, EpisodeRules::plain(100), &mut oracle(|_| vec![0.0, 1.0, 0.0, 0.0]), 0.0, 0, 2).unwrap();
    let mut walk = Vec::new();
    view(&gif, |picture| {
        walk.extend((0..5).filter(|&state| picture.at(Layout::new(&board).at(state, [0.5; 2])) == [230, 159, 0]))
    });
    assert_eq!(walk, [0, 1, 2, 3, 4, 0, 1, 2, 3, 4]);
}

#[test]
fn every_environment_can_be_filmed_for_any_number_of_episodes() {
    for kind in catalog() {
        let env = kind.make(&Table::new()).unwrap();
        let rules = EpisodeRules::plain(env.spec().max_episode_steps.unwrap_or(EpisodeRules::DEFAULT_MAX_STEPS));
        let gif = film(env, rules, &mut oracle(|_| unreachable!()), 1.0, 0, u32::MAX).unwrap();
        assert!((100..300).contains(&view(&gif, |_| {}).0), "{}", kind.name);
    }
}

/// Draws whatever it is given, and never ends.
struct Painter(fn(&mut Stream) -> Option<Scene>, Stream);

impl Env for Painter {
    fn spec(&self) -> Spec {
        Spec::new(Observations::Discrete(1), 1)
    }
    fn reset(&mut self, _: &mut Stream, _: &mut [f32]) -> Result<(), EnvError> {
        Ok(())
    }
    fn step(&mut self, _: usize, stream: &mut Stream, _: &mut [f32]) -> Result<Step, EnvError> {
        self.1 = stream.fork();
        Ok(Step::new(0.0, false))
    }
    fn draw(&self) -> Option<Scene> {
        self.0(&mut self.1.clone())
    }
}

fn film_of(draw: fn(&mut Stream) -> Option<Scene>, steps: u32) -> Result<Vec<u8>, Error> {
    let env = Box::new(Painter(draw, Stream::new(0, Purpose::Dynamics)));
    film(env, EpisodeRules::plain(steps), &mut oracle(|_| vec![0.0]), 0.0, 0, 1)
}

#[test]
fn an_environment_that_does_not_draw_is_refused() {
    assert!(matches!(film_of(|_| None, u32::MAX), Err(Error::NotDrawable)));
}

#[test]
fn a_scene_of_noise_stays_small() {
    let noise = |stream: &mut Stream| {
        let dot = |_| {
            let color = std::array::from_fn(|_| stream.bits() as u8);
            Shape::Circle { centre: std::array::from_fn(|_| stream.between(0.0, 5000.0) as f32), radius: 150.0, color }
        };
        Some(Scene { size: [5000, 5000], shapes: (0..300).map(dot).collect() })
    };
    assert!(view(&film_of(noise, 200).unwrap(), |_| {}).0 > 5);
}

#[test]
fn wild_shapes_do_no_harm() {
    let wild = |_: &mut Stream| {
        let (color, mut shapes) = ([0; 3], Vec::new());
        for odd in [f32::NAN, f32::INFINITY, -1e30, 1e30, 1e9, 29_000.0, -29_000.0, -5.0, 0.0] {
            shapes.extend([
                Shape::rectangle([odd, odd], [9.0, 9.0], color),
                Shape::Polygon { corners: vec![[odd, 0.0], [5.0, odd], [9.0, 9.0]], color },
                Shape::Circle { centre: [odd, 0.0], radius: odd, color },
                Shape::Line { points: vec![[odd, 0.0], [5.0, 5.0], [5.0, 5.0]], width: odd, color },
                Shape::Line { points: Vec::new(), width: 1.0, color },
                Shape::Text { centre: [odd, odd], text: "타깃\n".into(), height: odd, color },
            ]);
        }
        shapes.push(Shape::rectangle([300.0, 0.0], [400.0, 50.0], [9, 99, 199]));
        Some(Scene { size: [400, 50], shapes })
    };
    assert_eq!(view(&film_of(wild, 1).unwrap(), |_| {}).1.at([350.0, 25.0]), [9, 99, 199]);
}

#[test]
fn a_value_map_ends_on_the_final_values_of_available_moves() {
    let board = maze(None).board().unwrap();
    let (mut map, layout) = (ValueMap::new(board.clone()), Layout::new(&board));
    (0..=3).for_each(|episode| map.record(episode, &mut oracle(|_| vec![0.0; 4])));
    // Up and left are walls in state 0.
    let mut trained = oracle(|state| match state {
        0 => vec![99.0, -1.0, 1.0, f32::NAN],
        1 => vec![-1.0; 4],
        2 => vec![f32::NAN; 4],
        _ => vec![0.0; 4],
    });
    let (frames, last) = view(&map.gif(3, &mut trained).unwrap(), |_| {});
    assert_eq!(frames, 4);
    let ground = |state| last.at(layout.at(state, [0.8, 0.8]));
    assert_eq!([ground(0), ground(1), ground(2)], [[34, 94, 168], [255, 255, 217], [235, 170, 200]]);
    let has_arrow = |place| last.at(layout.at(0, place)) != ground(0);
    assert_eq!([[0.5, 0.13], [0.87, 0.5], [0.5, 0.87], [0.13, 0.5]].map(has_arrow), [false, false, true, false]);
}

#[test]
fn a_million_episodes_on_the_largest_maze_stay_bounded() {
    let floor = vec![".".repeat(MAX_MAP_SIDE); MAX_MAP_SIDE].join("\n");
    let mut map = ValueMap::new(maze(Some(&format!("SG{}", &floor[2..]))).board().unwrap());
    let mut stream = Stream::new(0, Purpose::Weights);
    let mut agent = oracle(|_| vec![stream.unit() as f32; 4]);
    (0..=1_000_000).for_each(|episode| map.record(episode, &mut agent));
    assert!(agent.asked < 50 * MAX_MAP_SIDE * MAX_MAP_SIDE);
    assert!(view(&map.gif(1_000_000, &mut agent).unwrap(), |_| {}).0 >= 4);
}
