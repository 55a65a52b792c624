//! Boards as pictures.

use qsweep_core::{Board, Color, Direction, Point, Scene, Shape, Terrain};

use crate::grid::beside;
use qsweep_core::palette::{GREEN, INK, ORANGE, WHITE};

/// Where the squares of a board lie in a picture.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    board: &'a Board,
    /// The side of a square, a whole number of pixels.
    pub side: f32,
    /// The width and height of the picture, with a margin around the board.
    pub size: [u32; 2],
}

impl<'a> Layout<'a> {
    /// The pixels between the board and the picture's edge.
    pub const MARGIN: f32 = 12.0;

    /// Squares as large as suits a page.
    pub fn new(board: &'a Board) -> Self {
        let counts = [board.columns, board.squares.len().div_ceil(board.columns)];
        let side = (768 / counts[0]).min(560 / counts[1]).clamp(3, 96);
        Self { board, side: side as f32, size: counts.map(|count| (count * side) as u32 + 2 * Self::MARGIN as u32) }
    }

    /// The point that lies these shares of a side right of and below a square's top left corner.
    pub fn at(&self, state: usize, [right, down]: [f32; 2]) -> Point {
        let (row, column) = (state / self.board.columns, state % self.board.columns);
        [column as f32 + right, row as f32 + down].map(|sides| Self::MARGIN + sides * self.side)
    }

    /// The whole board in one colour.
    pub fn ground(&self, color: Color) -> Shape {
        Shape::rectangle([Self::MARGIN; 2], self.size.map(|length| length as f32 - Self::MARGIN), color)
    }

    /// A square in one colour. Squares that are large enough leave a thin line between them.
    pub fn tile(&self, state: usize, color: Color) -> Shape {
        let end = if self.side >= 12.0 { 1.0 - 1.0 / self.side } else { 1.0 };
        Shape::rectangle(self.at(state, [0.0, 0.0]), self.at(state, [end, end]), color)
    }

    /// The solid squares, the walls between open squares and the board's border.
    pub fn walls(&self) -> Vec<Shape> {
        let Board { columns, ref squares, moves } = *self.board;
        let reach = (self.side / 16.0).round().clamp(1.0, 6.0) / 2.0;
        let wall = |[left, top]: Point, [right, bottom]: Point| {
            Shape::rectangle([left - reach, top - reach], [right + reach, bottom + reach], INK)
        };
        let solid = |state: usize| squares[state].terrain == Terrain::Block;
        let mut shapes = Vec::new();
        for (state, square) in squares.iter().enumerate() {
            if solid(state) {
                shapes.push(Shape::rectangle(self.at(state, [0.0, 0.0]), self.at(state, [1.0, 1.0]), INK));
                continue;
            }
            for (action, direction) in moves.into_iter().enumerate() {
                let from = match direction {
                    Direction::Right => [1.0, 0.0],
                    Direction::Down => [0.0, 1.0],
                    Direction::Up | Direction::Left => continue,
                };
                let divides = beside(state, direction, columns, squares.len()).is_some_and(|other| !solid(other));
                if divides && !square.available.allows(action) {
                    shapes.push(wall(self.at(state, from), self.at(state, [1.0, 1.0])));
                }
            }
        }
        let (near, [right, bottom]) = (Self::MARGIN, self.size.map(|length| length as f32 - Self::MARGIN));
        shapes.extend([near, bottom].map(|y| wall([near, y], [right, y])));
        shapes.extend([near, right].map(|x| wall([x, near], [x, bottom])));
        shapes
    }

    /// The board with the agent on the square `state`.
    pub(crate) fn scene(&self, state: usize, floor: Color, hazard: Color) -> Scene {
        let tiled = self.side >= 12.0;
        let mut shapes = vec![self.ground(if tiled { floor.map(|level| level - level / 8) } else { floor })];
        for (state, square) in self.board.squares.iter().enumerate() {
            let (color, letter) = match square.terrain {
                Terrain::Floor if tiled => (floor, None),
                Terrain::Floor | Terrain::Block => continue,
                Terrain::Hazard => (hazard, None),
                Terrain::Start => ([250, 232, 190], Some(("S", INK))),
                Terrain::Goal => (GREEN, Some(("G", WHITE))),
            };
            shapes.push(self.tile(state, color));
            if let Some((letter, color)) = letter.filter(|_| tiled) {
                let (centre, height) = (self.at(state, [0.5, 0.5]), (0.4 * self.side).max(11.0));
                shapes.push(Shape::Text { centre, text: letter.into(), height, color });
            }
        }
        shapes.extend(self.walls());
        let (centre, radius) = (self.at(state, [0.5, 0.5]), (0.28 * self.side).max(4.0));
        shapes.push(Shape::Circle { centre, radius: radius + 1.5, color: INK });
        shapes.push(Shape::Circle { centre, radius, color: ORANGE });
        Scene { size: self.size, shapes }
    }
}
