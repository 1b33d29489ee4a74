//! Turns a program's output into HTML that looks as it did in a terminal.
//!
//! Colours and weights are kept, a line that was written over shows its last state, and every
//! other escape sequence is dropped. No byte of the output becomes markup.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};

use crate::templates::escape_html;

#[derive(Clone, Copy, PartialEq)]
enum Colour {
    /// One of the sixteen that the stylesheet chooses.
    Named(u8),
    Rgb(u8, u8, u8),
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Style {
    ink: Option<Colour>,
    paper: Option<Colour>,
    bold: bool,
    dim: bool,
    italic: bool,
    underline: bool,
    inverse: bool,
}

#[derive(Default)]
struct Screen {
    style: Style,
    line: Vec<(char, Style)>,
    column: usize,
}

pub fn to_html(output: &str) -> String {
    let (mut screen, mut html) = (Screen::default(), String::with_capacity(output.len()));
    for line in output.split('\n') {
        // A parser to each line, so that a sequence cut in two cannot swallow the rest of the log.
        let mut parser = Parser::<DefaultCharAccumulator>::new();
        line.bytes().for_each(|byte| parser.advance(&mut screen, byte));
        for cells in screen.line.chunk_by(|a, b| a.1 == b.1) {
            let text = escape_html(&cells.iter().map(|cell| cell.0).collect::<String>());
            match cells[0].1 {
                style if style == Style::default() => html += &text,
                style => html += &format!("<span style=\"{}\">{text}</span>", style.css()),
            }
        }
        screen.line.clear();
        screen.column = 0;
        html.push('\n');
    }
    html.trim_matches('\n').to_owned()
}

impl Perform for Screen {
    fn print(&mut self, c: char) {
        match self.line.get_mut(self.column) {
            Some(cell) => *cell = (c, self.style),
            None => self.line.push((c, self.style)),
        }
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.print('\t'),
            b'\r' => self.column = 0,
            0x08 => self.column = self.column.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _ignore: bool, action: u8) {
        let first = params.iter().flatten().next().copied().unwrap_or(0);
        match (action, intermediates, first) {
            (b'm', [], _) => self.style.apply(params),
            (b'G', [], _) => {
                self.column = usize::from(first.saturating_sub(1)).min(self.line.len())
            }
            (b'K', [], 0) => self.line.truncate(self.column),
            (b'K', [], 2) => (self.line, self.column) = (Vec::new(), 0),
            _ => {}
        }
    }
}

impl Style {
    fn apply(&mut self, params: &Params) {
        let mut params = params.iter();
        while let Some([code, parts @ ..]) = params.next() {
            let mut extended = || match *parts {
                [] => Colour::read(&mut params.by_ref().flatten().copied()),
                [2, _colour_space, r, g, b] => Colour::read(&mut [2, r, g, b].into_iter()),
                _ => Colour::read(&mut parts.iter().copied()),
            };
            match *code {
                0 => *self = Self::default(),
                1 => self.bold = true,
                2 => self.dim = true,
                22 => (self.bold, self.dim) = (false, false),
                3 | 23 => self.italic = *code == 3,
                4 | 24 => self.underline = *code == 4 && parts != [0],
                7 | 27 => self.inverse = *code == 7,
                30..=37 => self.ink = Some(Colour::Named(*code as u8 - 30)),
                90..=97 => self.ink = Some(Colour::Named(*code as u8 - 82)),
                40..=47 => self.paper = Some(Colour::Named(*code as u8 - 40)),
                100..=107 => self.paper = Some(Colour::Named(*code as u8 - 92)),
                38 => self.ink = extended(),
                48 => self.paper = extended(),
                // The underline's colour is not drawn, but its numbers must not be read as codes.
                58 => _ = extended(),
                39 => self.ink = None,
                49 => self.paper = None,
                _ => {}
            }
        }
    }

    fn css(self) -> String {
        let (mut ink, mut paper) = (self.ink.map(Colour::css), self.paper.map(Colour::css));
        if self.inverse {
            let was_ink = ink.or_else(|| Some("var(--term-ink)".to_owned()));
            (ink, paper) = (paper.or_else(|| Some("var(--term)".to_owned())), was_ink);
        }
        let mut css = String::new();
        css.extend(ink.map(|ink| format!("color:{ink};")));
        css.extend(paper.map(|paper| format!("background:{paper};")));
        css.extend(self.bold.then_some("font-weight:700;"));
        css.extend(self.dim.then_some("opacity:.7;"));
        css.extend(self.italic.then_some("font-style:italic;"));
        css.extend(self.underline.then_some("text-decoration:underline;"));
        css
    }
}

impl Colour {
    fn read(numbers: &mut dyn Iterator<Item = u16>) -> Option<Self> {
        let mut next = || numbers.next().map(|number| number.min(255) as u8);
        match next()? {
            2 => Some(Self::Rgb(next()?, next()?, next()?)),
            5 => next().map(Self::indexed),
            _ => None,
        }
    }

    /// xterm's palette: sixteen names, a cube of six levels, and a ramp of greys.
    fn indexed(index: u8) -> Self {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        match index {
            0..16 => Self::Named(index),
            16..232 => {
                let cube = index - 16;
                Self::Rgb(level(cube / 36), level(cube / 6 % 6), level(cube % 6))
            }
            232.. => {
                let grey = 8 + 10 * (index - 232);
                Self::Rgb(grey, grey, grey)
            }
        }
    }

    fn css(self) -> String {
        match self {
            Self::Named(index) => format!("var(--ansi{index})"),
            Self::Rgb(r, g, b) => format!("#{r:02x}{g:02x}{b:02x}"),
        }
    }
}
