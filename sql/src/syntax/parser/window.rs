//! Windows, after `OVER` and in the `WINDOW` clause.

use datafusion::logical_expr::WindowFrameUnits;

use super::Parser;
use crate::diagnostic::Result;
use crate::syntax::ast::{Bound, Frame, Window};

const FRAME_UNITS: [(&str, WindowFrameUnits); 2] = [
    ("ROWS", WindowFrameUnits::Rows),
    ("RANGE", WindowFrameUnits::Range),
];

impl Parser {
    /// `ident | ( ident ) | ( [{PARTITION BY | DISTRIBUTE BY} expr, ...] order_by frame )`
    pub(super) fn window(&mut self) -> Result<Window> {
        let mut window = Window::default();
        if !self.eat("(") {
            window.name = Some(self.ident()?);
            return Ok(window);
        }
        if self.is_name(0) && self.peek(1) == ")" {
            window.name = Some(self.ident()?);
        } else {
            if self.eat("PARTITION BY") || self.eat("DISTRIBUTE BY") {
                window.partition_by = self.list(Self::expr)?;
            }
            window.order_by = self.order_by()?;
            window.frame = self.frame()?;
        }
        self.expect(")")?;
        Ok(window)
    }

    /// `[{ROWS | RANGE} {bound | BETWEEN bound AND bound}]`
    fn frame(&mut self) -> Result<Option<Frame>> {
        let Some(units) = self.choose(&FRAME_UNITS) else {
            return Ok(None);
        };
        let has_end = self.eat("BETWEEN");
        let start = self.bound()?;
        let end = if has_end {
            self.expect("AND")?;
            self.bound()?
        } else {
            Bound::CurrentRow
        };
        Ok(Some(Frame { units, start, end }))
    }

    /// `CURRENT ROW | {UNBOUNDED | arithmetic} {PRECEDING | FOLLOWING}`
    fn bound(&mut self) -> Result<Bound> {
        if self.eat("CURRENT ROW") {
            return Ok(Bound::CurrentRow);
        }
        let offset = if self.eat("UNBOUNDED") {
            None
        } else {
            Some(self.arithmetic()?)
        };
        if self.eat("PRECEDING") {
            return Ok(Bound::Preceding(offset));
        }
        self.expect("FOLLOWING")?;
        Ok(Bound::Following(offset))
    }
}
