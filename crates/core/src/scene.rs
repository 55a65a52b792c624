//! A frame as plain shapes, so that environments need no graphics library.

/// Red, green and blue.
pub type Color = [u8; 3];

/// Pixels right of and below the top left corner.
pub type Point = [f32; 2];

/// One picture on a white ground. Later shapes cover earlier ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    /// Width and height in pixels, the same in every frame of an environment.
    pub size: [u32; 2],
    /// What to draw.
    pub shapes: Vec<Shape>,
}

/// Something to draw.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields' names say all")]
pub enum Shape {
    /// A filled polygon.
    Polygon { corners: Vec<Point>, color: Color },
    /// A filled circle.
    Circle { centre: Point, radius: f32, color: Color },
    /// Straight lines through the points.
    Line { points: Vec<Point>, width: f32, color: Color },
    /// One line of text, `height` pixels high.
    Text { centre: Point, text: String, height: f32, color: Color },
}

impl Shape {
    /// A filled upright rectangle between two opposite corners.
    pub fn rectangle([left, top]: Point, [right, bottom]: Point, color: Color) -> Self {
        Self::Polygon { corners: vec![[left, top], [right, top], [right, bottom], [left, bottom]], color }
    }
}
