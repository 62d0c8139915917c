//! Values that come from the clock. Each reading is noted in the query's [`super::Effects`].

use datafusion::arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;

use super::{Clock, Resolver};
use crate::kernels::calendar::{self, SpecialDate};
use crate::syntax::ast::{Expr, ExprKind};
use crate::types;
use crate::value::Value;

impl Resolver<'_> {
    /// The statement's time, as a constant timestamp.
    pub fn now(&mut self) -> Value {
        self.effects.clock = self.effects.clock.max(Clock::Instant);
        Value::literal(types::timestamp_value(
            self.environment.now.timestamp_micros(),
        ))
    }

    /// The statement's date in its time zone, as a constant.
    pub(super) fn today(&mut self) -> Value {
        self.days_from_today(0)
    }

    fn days_from_today(&mut self, days: i32) -> Value {
        self.effects.clock = self.effects.clock.max(Clock::Date);
        let local = self
            .dialect
            .zone
            .to_local(self.environment.now.timestamp_micros());
        let today = local.and_then(calendar::datetime).map(|time| time.date());
        self.effects.dates.extend(today);
        let date = today.map(|today| calendar::days(today) + days);
        Value::literal(ScalarValue::Date32(date))
    }

    /// The date or time of type `to` that a constant such as `'today'` or `'10:30'` stands for.
    /// None for any other expression.
    pub(super) fn special_time(&mut self, text: &Expr, to: &DataType) -> Option<Value> {
        let ExprKind::Literal(ScalarValue::Utf8(Some(text))) = &*text.kind else {
            return None;
        };
        if !types::is_datetime(to) {
            return None;
        }
        let to_instant = *to == types::timestamp();
        let value = match SpecialDate::parse(text) {
            Some(SpecialDate::Epoch) if to_instant => Value::literal(types::timestamp_value(0)),
            Some(SpecialDate::Epoch) => Value::literal(ScalarValue::Date32(Some(0))),
            Some(SpecialDate::Now) if *to == DataType::Date32 => self.today(),
            Some(SpecialDate::Now) => self.now(),
            Some(SpecialDate::DaysFromToday(days)) => self.days_from_today(days),
            None if to_instant && calendar::is_time_of_day(text) => {
                // The cast adds today's date, so the query reads it.
                self.today();
                Value::literal(text.as_str())
            }
            None => return None,
        };
        Some(value.cast(to, self.dialect))
    }
}
