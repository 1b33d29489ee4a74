//! Lays a run's steps out from top to bottom, for the page to draw.
//!
//! Steps that can run side by side share a layer. A layer wider than the page wraps inside a frame,
//! and its edges join at the frame, so that a wide fan-out stays as legible as a chain.

use serde::Serialize;

const HEIGHT: usize = 46;
const GAP: usize = 10;
const BETWEEN_LAYERS: usize = 26;

#[derive(Debug, Default, Serialize)]
pub struct GraphLayout {
    pub width: usize,
    pub height: usize,
    /// One for each step, in their order.
    pub boxes: Vec<Area>,
    pub frames: Vec<Area>,
    /// SVG paths.
    pub edges: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Area {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

/// `needs` has, for each step, the numbers of the steps that it waits for.
pub fn lay_out(needs: &[Vec<usize>], columns: usize, box_width: usize) -> GraphLayout {
    let depths = depths(needs);
    let width = columns * (box_width + GAP) + GAP + 2;
    let mut layout =
        GraphLayout { width, boxes: vec![Area::default(); needs.len()], ..GraphLayout::default() };
    // Where a step's edges start and end: its box, or the frame around it.
    let mut anchors = layout.boxes.clone();
    let mut top = 1;
    for depth in 0..=depths.iter().copied().max().unwrap_or(0) {
        let layer: Vec<usize> = (0..needs.len()).filter(|&step| depths[step] == depth).collect();
        let rows = layer.len().div_ceil(columns);
        let margin = if rows > 1 { GAP } else { 0 };
        let height = (rows * (HEIGHT + GAP)).saturating_sub(GAP) + 2 * margin;
        let frame = (rows > 1).then_some(Area { x: 1, y: top, width: width - 2, height });
        let left = (width + GAP - layer.len().min(columns) * (box_width + GAP)) / 2;
        for (place, &step) in layer.iter().enumerate() {
            let x = left + place % columns * (box_width + GAP);
            let y = top + margin + place / columns * (HEIGHT + GAP);
            layout.boxes[step] = Area { x, y, width: box_width, height: HEIGHT };
            anchors[step] = frame.unwrap_or(layout.boxes[step]);
        }
        layout.frames.extend(frame);
        layout.height = top + height + 1;
        top += height + BETWEEN_LAYERS;
    }
    for (step, needs) in needs.iter().enumerate() {
        // An edge that skips a layer would cross boxes. The list of steps names every need.
        for &need in needs.iter().filter(|&&need| depths[need] + 1 == depths[step]) {
            let (from, to) = (anchors[need], anchors[step]);
            let (x1, y1) = (from.x + from.width / 2, from.y + from.height);
            let (x2, y2, bend) = (to.x + to.width / 2, to.y, y1 + BETWEEN_LAYERS / 2);
            let edge = format!("M{x1} {y1}V{bend}H{x2}V{y2}m-4 -5l4 5l4 -5");
            if !layout.edges.contains(&edge) {
                layout.edges.push(edge);
            }
        }
    }
    layout
}

/// The longest way to each step. A plan has no circle, and the rounds are counted all the same.
fn depths(needs: &[Vec<usize>]) -> Vec<usize> {
    let mut depths = vec![0; needs.len()];
    for _ in needs {
        let before = depths.clone();
        for (step, needs) in needs.iter().enumerate() {
            depths[step] = needs.iter().map(|&need| depths[need] + 1).max().unwrap_or(0);
        }
        if depths == before {
            break;
        }
    }
    depths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twenty_eight_steps_fit_the_width_with_no_box_on_another_and_few_edges() {
        let mut needs = vec![Vec::new(); 20];
        needs.extend(vec![(0..10).collect(); 5]);
        needs.extend([(0..25).collect(), vec![25], vec![26]]);
        for columns in [2, 5] {
            let GraphLayout { width, height, boxes, edges, .. } = lay_out(&needs, columns, 160);
            for (at, one) in boxes.iter().enumerate() {
                assert!(one.x + one.width <= width && one.y + one.height <= height);
                let is_apart = |other: &Area| {
                    one.x.abs_diff(other.x) > one.width || one.y.abs_diff(other.y) > one.height
                };
                assert!(boxes[..at].iter().all(is_apart));
            }
            assert_eq!(edges.len(), if columns == 2 { 4 } else { 12 });
        }
    }
}
